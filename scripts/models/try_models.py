#!/usr/bin/env python3
"""Holds tensorop against ONNX Runtime on real networks.

For each model, type and device: `run --expect` and `test --expect` raise no alarm on ONNX Runtime's outputs
alone; `test --expect` passes its dump of every value; and with one layer of that dump spoiled, by 2% in f32
and 5% in f16, that layer fails first.
Needs onnx, onnxruntime and huggingface_hub, and to export the first time, torchvision and safetensors.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from real_models import MODELS, Tensors, make

LAYERS = {"Conv", "ConvTranspose", "Gemm", "MatMul", "MatMulInteger", "QLinearConv"}
LAYERS |= {"MatMulNBits", "Attention", "DynamicQuantizeMatMul", "MatMulIntegerToFloat"}
SPOILED_BY = {"f32": 0.02, "f16": 0.05}


def in_f16(path: Path) -> Path | None:
    """With f32 inputs and outputs. None for a quantised or optimised model, or where the converter fails."""
    from onnxruntime.transformers.float16 import convert_float_to_float16
    from onnxruntime.transformers.onnx_model import OnnxModel

    half = path.with_name(f"{path.stem}-f16.onnx")
    if not half.exists():
        model = onnx.load(path)
        if any(node.domain or node.op_type.endswith("QuantizeLinear") for node in model.graph.node):
            return None
        converted = OnnxModel(convert_float_to_float16(model, keep_io_types=True))
        try:
            converted.topological_sort()
        except RuntimeError as error:
            print(f"{path.stem}: ONNX Runtime cannot make it f16: {error}")
            return None
        onnx.save(converted.model, half)
    return half


def outputs_of(path: Path, inputs: Tensors) -> Tensors:
    """As it is deployed: with its nodes fused."""
    options = onnxruntime.SessionOptions()
    # By default it would round what a 4-bit QDQ model multiplies to 8 bits, which the file does not ask for.
    options.add_session_config_entry("session.qdq_matmulnbits_accuracy_level", "0")
    if path.stem.endswith("-f16"):
        # The further fusions of ONNX Runtime 1.24 break on the converter's casts.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    session = onnxruntime.InferenceSession(path, options)
    names = [output.name for output in session.get_outputs()]
    return inputs | dict(zip(names, session.run(None, inputs), strict=True))


def every_value(path: Path, inputs: Tensors) -> Tensors:
    model = onnx.load(path)
    declared = {output.name for output in model.graph.output}
    made = [name for node in model.graph.node for name in node.output if name and name not in declared]
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in made)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [output.name for output in session.get_outputs()]
    return inputs | dict(zip(names, session.run(None, inputs), strict=True))


def spoil(path: Path, values: Tensors, share: float, seed: int) -> tuple[str, Tensors]:
    layers = [node for node in onnx.load(path).graph.node if node.op_type in LAYERS]
    layers = [node for node in layers if values[node.output[0]].any()]
    node = layers[np.random.default_rng(seed).integers(len(layers))]
    right = values[node.output[0]]
    # Smaller, so that no integer wraps around.
    return node.name or node.output[0], values | {node.output[0]: (right * (1 - share)).astype(right.dtype)}


def save(path: Path, tensors: dict[str, Any]) -> Path:
    np.savez(path, **tensors)
    return path


def report(program: str, *words: object, after: Sequence[str] = ()) -> Any:  # noqa: ANN401
    command = [program, *map(str, words), "--json", *after]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode not in (0, 1, 3) or not done.stdout:
        sys.exit(f"exit {done.returncode}: {' '.join(command)}")
    return json.loads(done.stdout)


def try_model(path: Path, inputs: Tensors, share: float, arguments: argparse.Namespace) -> bool:
    values = every_value(path, inputs)
    dump = save(path.with_suffix(".npz"), values)
    ends = save(path.with_suffix(".outputs.npz"), outputs_of(path, inputs))
    layer, spoiled_values = spoil(path, values, share, arguments.seed)
    spoiled = save(path.with_suffix(".spoiled.npz"), spoiled_values)
    held = True
    for device in arguments.device or ["ref", "cl", "gles", "vk"]:
        flags = ["-d", device, *arguments.fuse]
        checks = report(arguments.program, "run", path, "--inputs", ends, "--expect", ends, *flags)["checks"]
        whole, alone, marred = (
            report(arguments.program, "test", path, "--expect", file, *flags)["cases"]
            for file in (dump, ends, spoiled)
        )
        alarms = [case for case in whole if case["status"] != "passed" and not case.get("checked_later")]
        # Outputs alone may be inconclusive: a quantiser turns a last bit at a tie into a whole step.
        # Nor need Kokoro's be finite on a device, where the phase of a silent bin may be 0 / 0.
        judged = alone if path.stem.startswith("kokoro") else alone + checks
        alarms += [case for case in judged if case["status"] not in ("passed", "inconclusive")]
        failed: dict[str, Any] = next((case for case in marred if case["status"] == "failed"), {})
        first = layer if layer in failed.get("nodes", []) else failed.get("name")
        outputs = ", ".join(
            f"{check['name']} {check['status']} at {float(check['snr_db']):.0f} dB" for check in checks[:3]
        )
        print(f"{path.stem} on {device}: {outputs}; {len(alarms)} alarms in {len(whole)} nodes; ", end="")
        print(f"spoiled {layer}, and {'that' if first == layer else first} fails first", flush=True)
        for case in alarms[:10]:
            print(f"  {case['name']} ({case['status']}): {case['message']}")
        held &= not alarms and first == layer
    return held


def add_trial_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-d", "--device", action="append", help="by default ref, cl, gles and vk")
    parser.add_argument("--program", default=str(Path(__file__).resolve().parents[2] / "build" / "tensorop"))
    parser.add_argument("--fuse", action="store_const", const=["--fuse"], default=[])
    parser.add_argument("--seed", type=int, default=0, help="picks the layer to spoil, or the calls")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the models and their dumps are kept")
    parser.add_argument("models", nargs="*", help=f"by default all: {', '.join(MODELS)}")
    parser.add_argument("--types", default=",".join(SPOILED_BY))
    add_trial_flags(parser)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    held = True
    for name in arguments.models or MODELS:
        path, inputs = make(name, arguments.folder)
        for dtype in arguments.types.split(","):
            if typed := path if dtype == "f32" else in_f16(path):
                held &= try_model(typed, inputs, SPOILED_BY[dtype], arguments)
    sys.exit(not held)


if __name__ == "__main__":
    main()
