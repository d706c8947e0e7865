"""Makes a case's inputs in PyTorch, and times its form there."""

import math
import statistics
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pytorch_forms import DTYPES, FORMS, Function
from pytorch_layers import LAYER_FORMS
from torch import Tensor

Case = dict[str, Any]

LAUNCHES = 15
BEYOND_CACHE_BYTES = 256 << 20


def random_tensor(source: str, device: str) -> Tensor:
    """The distribution of tensorop's rand:, though not its bits."""
    _, name, extents, *bounds = source.split(":")
    if name not in DTYPES:
        raise NotImplementedError(f"PyTorch hardly supports {name}")
    shape = [] if extents in ("", "scalar") else [int(extent) for extent in extents.split("x")]
    tensor = torch.empty(shape, dtype=DTYPES[name], device=device)
    low, high = bounds[0].split("..") if bounds else (None, None)
    if tensor.is_floating_point():
        return tensor.uniform_(float(low or -1), float(high or 1))
    if low and high:
        return tensor.random_(int(low), int(high) + 1)
    return tensor.random_() if name == "bool" else tensor.random_(torch.iinfo(tensor.dtype).min, None)


def load_input(source: object, folder: Path, device: str) -> Tensor:
    if not isinstance(source, str):
        raise NotImplementedError("inline tensors are too small to time")
    if source.startswith("rand:"):
        return random_tensor(source, device)
    path, _, key = source.partition(":")
    loaded = np.load(folder / path)
    array = loaded if isinstance(loaded, np.ndarray) else loaded[key or loaded.files[0]]
    return torch.from_numpy(array.copy(order="C")).to(device)


def prepare(case: Case, folder: Path, device: str) -> tuple[Function, list[Tensor]]:
    """Raises NotImplementedError where PyTorch has no form for the case."""
    forms = {name.replace("_", ""): form for name, form in (FORMS | LAYER_FORMS).items()}
    form = forms.get(case["op"].replace("_", "").lower())
    if form is None:
        raise NotImplementedError(f"there is no form for {case['op']}")
    torch.manual_seed(case.get("seed", 0))
    inputs = [load_input(source, folder, device) for source in case["inputs"]]
    return form(case.get("params", {}), inputs), inputs


def median_microseconds(function: Function, inputs: Sequence[Tensor]) -> float:
    """Like tensorop bench, takes copies of small inputs in turn so that no launch finds its data in cache."""
    size = sum(tensor.numel() * tensor.element_size() for tensor in inputs)
    copies = min(math.ceil(BEYOND_CACHE_BYTES / max(size, 1)), LAUNCHES)
    sets = [inputs] + [[tensor.clone() for tensor in inputs] for _ in range(copies - 1)]
    for launch in range(max(3, copies)):
        function(*sets[launch % copies])

    if not inputs[0].is_cuda:
        seconds = []
        for launch in range(LAUNCHES):
            start = time.perf_counter()
            function(*sets[launch % copies])
            seconds.append(time.perf_counter() - start)
        return statistics.median(seconds) * 1e6

    events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(LAUNCHES)]
    # Stall the GPU while the launches are queued, so that Python's overhead is not counted against PyTorch.
    torch.cuda._sleep(40_000_000)
    for launch, (before, after) in enumerate(events):
        before.record()
        function(*sets[launch % copies])
        after.record()
    torch.cuda.synchronize()
    return float(statistics.median(before.elapsed_time(after) for before, after in events)) * 1e3


def time_case(case: Case, folder: Path, device: str, compiled: bool) -> float:
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    function, inputs = prepare(case, folder, device)
    if compiled:
        # Forms share their code, so without this a later case would hit the limit on recompiles.
        torch.compiler.reset()
        function = torch.compile(function, dynamic=False, fullgraph=True)
    try:
        with torch.no_grad():
            return median_microseconds(function, inputs)
    finally:
        torch.cuda.empty_cache()


def save_case(case: Case, folder: Path, device: str, prefix: Path) -> Case:
    """The case with PyTorch's inputs and answer as files, for `tensorop test`."""

    def save(tensor: Tensor, name: str) -> str:
        path = prefix.with_name(f"{prefix.name}-{name}.npy")
        host = tensor.cpu()
        np.save(
            path, host.view(torch.int16).numpy().view("V2") if host.dtype == torch.bfloat16 else host.numpy()
        )
        return path.name

    function, inputs = prepare(case, folder, device)
    sources = [save(tensor, str(position)) for position, tensor in enumerate(inputs)]
    result = function(*inputs)
    if not result.is_contiguous():
        raise RuntimeError("the form's result is not contiguous")
    return {**case, "inputs": sources, "expect": [save(result, "expected")]}


def describe(device: str) -> str:
    hardware = (
        torch.cuda.get_device_name(device) if device != "cpu" else f"{torch.get_num_threads()} CPU threads"
    )
    return f"PyTorch {torch.__version__} on {hardware}"
