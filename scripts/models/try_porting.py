#!/usr/bin/env python3
"""Tries on real networks what one who ports a model needs, beside ONNX Runtime.

dumps     right dumps of MobileNetV2 pass in each foreign form, and a layer that is spoiled by 5% fails first
autocast  the written f16 files pass ONNX's full check, and ONNX Runtime runs them at 40 dB or more
bisect    a fault that needs two of MiniLM's nodes is taken to those two, with ONNX Runtime in the command
compare   the layers of the int8 MiniLM that lose most are its quantised ones
Needs what try_models.py does, and to export the first time, transformers and onnxscript.
"""

import argparse
import re
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper
from real_models import Tensors, make
from try_models import add_trial_flags, every_value, in_f16, report, save, spoil

LEAST_SNR = 40
MOST_TRIES = 25

Form = Callable[[Path, Tensors], Path]


def each(change: Callable[[np.typing.NDArray[np.generic]], np.typing.ArrayLike]) -> Form:
    return lambda path, values: save(path, {name: change(value) for name, value in values.items()})


def as_type(dtype: str) -> Form:
    return each(lambda value: value.astype(dtype) if value.dtype.kind == "f" else value)


def renamed(path: Path, values: Tensors) -> Path:
    return save(path, {re.sub(r"\W", "_", name) + ":0": value for name, value in values.items()})


def raw_files(path: Path, values: Tensors) -> Path:
    folder = path.with_suffix("")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for name, value in values.items():
        value.tofile(folder / (re.sub(r"\W", "_", name) + ".raw"))
    return folder


def try_dumps(arguments: argparse.Namespace) -> bool:
    path, inputs = make("mobilenet", arguments.folder)
    values = every_value(path, inputs)
    half = every_value(in_f16(path) or path, inputs)
    forms: dict[str, tuple[Tensors, Form, list[str]]] = {
        "channels-last": (values, each(lambda one: one.transpose(0, 2, 3, 1) if one.ndim == 4 else one), []),
        "stored in f16": (values, as_type("f2"), []),
        "an f16 run": (half, as_type("f2"), []),
        "an f16 run saved as f32": (half, as_type("f4"), ["--float", "f16"]),
        "renamed": (values, renamed, []),
        "raw files": (values, raw_files, []),
    }
    held = True
    for device in arguments.device or ["ref"]:
        for name, (right, form, flags) in forms.items():
            layer, wrong = spoil(path, right, 0.05, arguments.seed)
            whole, marred = (
                report(
                    arguments.program, "test", path, "--expect", form(path.with_suffix(".form.npz"), dump),
                    "-d", device, *flags, *arguments.fuse,
                )["cases"]
                for dump in (right, wrong)
            )  # fmt: skip
            alarms = [case["name"] for case in whole if case["status"] != "passed"]
            first = next((case["name"] for case in marred if case["status"] == "failed"), None)
            print(f"{name} on {device}: {len(alarms)} alarms in {len(whole)} nodes {alarms[:3]}; ", end="")
            print(f"spoiled {layer}, and {'that' if first == layer else first} fails first", flush=True)
            held &= not alarms and first == layer
    return held


def first_output(path: Path, inputs: Tensors) -> np.typing.NDArray[np.float64]:
    return np.asarray(onnxruntime.InferenceSession(path).run(None, inputs)[0], np.float64)


def try_autocast(arguments: argparse.Namespace) -> bool:
    held = True
    for name in ("minilm", "whisper", "smollm"):
        path, inputs = make(name, arguments.folder)
        sample, written = save(path.with_suffix(".inputs.npz"), inputs), path.with_suffix(".autocast.onnx")
        start = time.monotonic()
        cast = report(arguments.program, "autocast", path, "--inputs", sample, "-o", written)
        seconds = time.monotonic() - start
        onnx.checker.check_model(written, full_check=True)
        right = first_output(path, inputs)
        snr = 10 * np.log10(np.sum(right**2) / np.sum((first_output(written, inputs) - right) ** 2))
        print(
            f"{name}: {len(cast['kept'])} nodes kept and {cast['narrow_nodes']} in f16, with "
            f"{cast['product_share']:.1%} of the products' work; {cast['runs']} runs in {seconds:.0f} s; "
            f"{cast['outputs'][0]['snr_db']:.1f} dB, and {snr:.1f} dB in ONNX Runtime",
            flush=True,
        )
        held &= snr >= LEAST_SNR and cast["product_share"] >= 0.95
    return held


def faulty_runtime(folder: Path, first: str, second: str) -> None:
    """ONNX Runtime, with a fusion that loses the second node's bias. Exits with 1 if an output shows that."""
    model = onnx.load(folder / "model.onnx")
    nodes = {node.name: node for node in model.graph.node}
    if first in nodes and second in nodes:
        for weights in model.graph.initializer:
            if weights.name in nodes[second].input:
                weights.raw_data = bytes(len(weights.raw_data))
    inputs, outputs = (
        {tensor.name: numpy_helper.to_array(tensor) for tensor in map(onnx.load_tensor, folder.glob(files))}
        for files in ("*/input_*.pb", "*/output_*.pb")
    )
    results = onnxruntime.InferenceSession(model.SerializeToString()).run(list(outputs), inputs)
    pairs = zip(results, outputs.values(), strict=True)
    sys.exit(not all(np.allclose(result, right, rtol=1e-3, atol=1e-3) for result, right in pairs))


def try_bisect(arguments: argparse.Namespace) -> bool:
    path, inputs = make("minilm", arguments.folder)
    layer = f"/encoder/layer.{arguments.seed % 6}/intermediate/dense"
    pair = [f"{layer}/MatMul", f"{layer}/Add"]
    sample, folder = save(path.with_suffix(".inputs.npz"), inputs), arguments.folder / "smallest"
    command = [sys.executable, __file__, "--as-runtime", "{}", *pair]
    flags = ["--inputs", sample, "-o", folder, "--force", "--quiet"]
    found = report(arguments.program, "bisect", path, *flags, after=["--", *command])
    onnx.checker.check_model(folder / "model.onnx", full_check=True)
    print(f"bisect: {found['nodes']} in {found['tries']} tries", flush=True)
    return bool(found["nodes"] == pair and found["tries"] <= MOST_TRIES)


def try_compare(arguments: argparse.Namespace) -> bool:
    path, inputs = make("minilm", arguments.folder)
    quantised, _ = make("minilm-int8", arguments.folder)
    sample = save(path.with_suffix(".inputs.npz"), inputs)
    losses = report(arguments.program, "compare", path, quantised, "--inputs", sample)["losses"]
    print("compare:", ", ".join(f"{loss['node']} {loss['alone_snr_db']:.0f} dB" for loss in losses[:3]))
    return bool(losses) and all(loss["op"] in ("MatMul", "Gather") for loss in losses)


TRIALS = {"dumps": try_dumps, "autocast": try_autocast, "bisect": try_bisect, "compare": try_compare}


def main() -> None:
    if sys.argv[1:2] == ["--as-runtime"]:
        faulty_runtime(Path(sys.argv[2]), *sys.argv[3:])
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, help="where the models and their dumps are kept")
    parser.add_argument("trials", nargs="*", help=f"by default all: {', '.join(TRIALS)}")
    add_trial_flags(parser)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    sys.exit(not all([TRIALS[name](arguments) for name in arguments.trials or TRIALS]))  # noqa: C419


if __name__ == "__main__":
    main()
