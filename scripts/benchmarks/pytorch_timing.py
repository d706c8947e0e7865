"""Makes a case's inputs in PyTorch, and times its form there."""

import json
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
from pytorch_narrow import NARROW_WAYS, Way
from pytorch_quantization import QUANTIZATION_FORMS
from pytorch_recurrent import RECURRENT_FORMS
from pytorch_selection import SELECTION_FORMS
from pytorch_signals import SIGNAL_FORMS
from pytorch_transformers import TRANSFORMER_FORMS
from pytorch_vision import VISION_FORMS
from torch import Tensor

Case = dict[str, Any]

EVERY_FORM = {
    **FORMS,
    **LAYER_FORMS,
    **QUANTIZATION_FORMS,
    **RECURRENT_FORMS,
    **SELECTION_FORMS,
    **SIGNAL_FORMS,
    **TRANSFORMER_FORMS,
    **VISION_FORMS,
}
# torch.compile cannot trace these whole, or only calls the same library.
EAGER_ONLY = {*RECURRENT_FORMS, *SIGNAL_FORMS, "det", "non_max_suppression", "non_zero", "unique"}

# As in tensorop bench.
BEYOND_CACHE_BYTES = 256 << 20
MOST_SETS = 1024
WARM_UP_SECONDS = 0.03
SAMPLING_SECONDS = 0.15
FEWEST_SAMPLES = 15
# More than any GPU's clock, so that a hold is at least as long as meant.
CYCLES_A_SECOND = 3e9


def random_tensor(source: str, device: str) -> Tensor:
    """The distribution of tensorop's rand:, though not its bits."""
    _, name, extents, *bounds = source.split(":")
    if name not in DTYPES:
        raise NotImplementedError(f"PyTorch hardly supports {name}")
    shape = [] if extents in ("", "scalar") else [int(extent) for extent in extents.split("x")]
    if name.startswith("f8"):
        return random_tensor(source.replace(name, "f32"), device).to(DTYPES[name])
    tensor = torch.empty(shape, dtype=DTYPES[name], device=device)
    low, high = bounds[0].split("..") if bounds else (None, None)
    if tensor.is_floating_point():
        return tensor.uniform_(float(low or -1), float(high or 1))
    if low and high:
        return tensor.random_(int(low), int(high) + 1)
    return tensor.random_() if name == "bool" else tensor.random_(torch.iinfo(tensor.dtype).min, None)


def is_literal(source: object) -> bool:
    try:
        return isinstance(json.loads(str(source)), int | float | list)
    except ValueError:
        return False


def load_input(source: object, folder: Path, device: str) -> Tensor:
    if is_literal(source):
        return torch.tensor(json.loads(str(source)), device=device)
    if not isinstance(source, str):
        raise NotImplementedError("inline tensors are too small to time")
    if source.startswith("rand:"):
        return random_tensor(source, device)
    path, _, key = source.partition(":")
    loaded = np.load(folder / path)
    array = loaded if isinstance(loaded, np.ndarray) else loaded[key or loaded.files[0]]
    return torch.from_numpy(array.copy(order="C")).to(device)


def prepare(case: Case, folder: Path, device: str) -> list[Way]:
    """Raises NotImplementedError where PyTorch has no form for the case."""
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    torch.manual_seed(case.get("seed", 0))
    params, inputs = case.get("params", {}), [load_input(source, folder, device) for source in case["inputs"]]
    if case["op"] in NARROW_WAYS:
        return NARROW_WAYS[case["op"]](params, inputs)
    forms = {name.replace("_", ""): form for name, form in EVERY_FORM.items()}
    form = forms.get(case["op"].replace("_", "").lower())
    if form is None:
        raise NotImplementedError(f"there is no form for {case['op']}")
    # A form without inputs learns its device from this.
    with torch.device(device):
        return [(form(params, inputs), inputs)]


def prepare_compiled(case: Case, folder: Path, device: str, backend: object = "inductor") -> list[Way]:
    if case["op"] in EAGER_ONLY:
        raise NotImplementedError("torch.compile has nothing to add")
    # Forms share their code, so without this a later case would hit the limit on recompiles.
    torch.compiler.reset()
    return [
        (torch.compile(function, dynamic=False, fullgraph=True, backend=backend), inputs)
        for function, inputs in prepare(case, folder, device)
    ]


def compile_case(case: Case, folder: Path, device: str) -> None:
    """Fills torch.compile's caches. Its kernels are not run: they would tune themselves on a busy device."""

    def compile_only(graph: torch.fx.GraphModule, examples: list[Tensor]) -> Function:
        torch._dynamo.lookup_backend("inductor")(graph, examples)
        return lambda *_: (None,)

    with torch.no_grad():
        for function, inputs in prepare_compiled(case, folder, device, compile_only):
            function(*inputs)


class Sampler:
    """Times one call at a time, as tensorop bench does: on sets of buffers in turn, behind a held queue.

    A form whose result's size depends on the data waits for the device midway, and that is in its time.
    """

    def __init__(self, function: Function, inputs: Sequence[Tensor], hot: bool) -> None:
        self.function = function
        first = function(*inputs)
        self.on_gpu = first.is_cuda
        size = sum(tensor.numel() * tensor.element_size() for tensor in [*inputs, first])
        count = 1 if hot else min(math.ceil(BEYOND_CACHE_BYTES / max(size, 1)), MOST_SETS)
        self.sets = [inputs] + [[tensor.clone() for tensor in inputs] for _ in range(count - 1)]
        # Results that are kept make the allocator rotate the outputs too.
        self.results: list[Tensor | None] = [None] * count
        self.turn = 0
        self.submitting = 0.0

    def seconds(self) -> float:
        self.turn = (self.turn + 1) % len(self.sets)
        inputs = self.sets[self.turn]
        self.results[self.turn] = None
        if not self.on_gpu:
            start = time.perf_counter()
            self.results[self.turn] = self.function(*inputs)
            return time.perf_counter() - start

        before, after = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        torch.cuda._sleep(int(min(50e-6 + 2 * self.submitting, 20e-3) * CYCLES_A_SECOND))
        start = time.perf_counter()
        before.record()
        self.results[self.turn] = self.function(*inputs)
        after.record()
        self.submitting = time.perf_counter() - start
        torch.cuda.synchronize()
        return float(before.elapsed_time(after)) / 1e3

    def sample(self, fewest: int, seconds: float) -> list[float]:
        end = time.perf_counter() + seconds
        samples: list[float] = []
        while len(samples) < fewest or time.perf_counter() < end:
            samples.append(self.seconds())
        return samples


def median_microseconds(function: Function, inputs: Sequence[Tensor], hot: bool) -> float:
    sampler = Sampler(function, inputs, hot)
    sampler.sample(max(len(sampler.sets), 3), WARM_UP_SECONDS)
    return statistics.median(sampler.sample(FEWEST_SAMPLES, SAMPLING_SECONDS)) * 1e6


def time_case(case: Case, folder: Path, device: str, compiled: bool, hot: bool) -> float:
    ways = (prepare_compiled if compiled else prepare)(case, folder, device)
    try:
        with torch.no_grad():
            return min(median_microseconds(function, inputs, hot) for function, inputs in ways)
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

    if case["op"] in NARROW_WAYS:
        raise NotImplementedError("PyTorch takes its inputs in other types and layouts")
    function, inputs = prepare(case, folder, device)[0]
    sources = [
        source if is_literal(source) else save(tensor, str(position))
        for position, (source, tensor) in enumerate(zip(case["inputs"], inputs, strict=True))
    ]
    result = function(*inputs)
    if not result.is_contiguous():
        raise RuntimeError("the form's result is not contiguous")
    saved = {**case, "inputs": sources, "expect": [save(result, "expected")]}
    if case["op"] == "random_normal":
        # The generators differ, so only the shape and the type can agree.
        saved["atol"] = 1e30
    if case["op"] == "resize" and case["params"].get("antialias"):
        # PyTorch drops the taps beyond the border: the same work, with other weights there.
        saved["params"] = {**case["params"], "exclude_outside": 1}
    return saved


def device_works() -> bool:
    try:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
    except RuntimeError:
        return False
    return True


def describe(device: str) -> str:
    hardware = (
        torch.cuda.get_device_name(device) if device != "cpu" else f"{torch.get_num_threads()} CPU threads"
    )
    return f"PyTorch {torch.__version__} on {hardware}"
