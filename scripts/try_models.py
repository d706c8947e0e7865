#!/usr/bin/env python3
"""Holds tensorop against ONNX Runtime on real networks.

For each model and device: `run` agrees on the outputs; `test --expect` passes ONNX Runtime's dump of every
value; and with one layer of that dump spoiled by 2%, that layer fails first.
Needs onnx, onnxruntime and huggingface_hub, and to export the first time, torchvision and safetensors.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from real_models import MODELS, Tensors, make

LAYERS = {"Conv", "ConvTranspose", "Gemm", "MatMul", "MatMulInteger", "QLinearConv"}
# A quantiser turns a last-bit difference at a tie into a whole step, which the later layers spread. So the
# outputs of such a model are held to this ratio; its layers still have their usual tolerances.
QUANTISED_SNR_DB = 30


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


def spoil(path: Path, values: Tensors, seed: int) -> tuple[str, Tensors]:
    layers = [node for node in onnx.load(path).graph.node if node.op_type in LAYERS]
    layers = [node for node in layers if values[node.output[0]].any()]
    node = layers[np.random.default_rng(seed).integers(len(layers))]
    right = values[node.output[0]]
    # Smaller, so that no integer wraps around.
    return node.name or node.output[0], values | {node.output[0]: (right * 0.98).astype(right.dtype)}


def save(path: Path, tensors: dict[str, Any]) -> Path:
    np.savez(path, **tensors)
    return path


def report(program: str, *words: object) -> Any:  # noqa: ANN401
    command = [program, *map(str, words), "--json"]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if done.returncode not in (0, 1, 3) or not done.stdout:
        sys.exit(f"exit {done.returncode}: {' '.join(command)}")
    return json.loads(done.stdout)


def try_model(name: str, arguments: argparse.Namespace) -> bool:
    path, inputs = make(name, arguments.folder)
    values = every_value(path, inputs)
    dump = save(path.with_suffix(".npz"), values)
    layer, spoiled_values = spoil(path, values, arguments.seed)
    spoiled = save(path.with_suffix(".spoiled.npz"), spoiled_values)
    quantised = any(node.op_type.endswith("QuantizeLinear") for node in onnx.load(path).graph.node)
    least_snr = QUANTISED_SNR_DB if quantised else np.inf
    held = True
    for device in arguments.device or ["ref", "cl", "gles"]:
        run = report(arguments.program, "run", path, "--inputs", dump, "--expect", dump, "-d", device)
        clean, marred = (
            report(arguments.program, "test", path, "--expect", file, "-d", device)["cases"]
            for file in (dump, spoiled)
        )
        alarms = [case for case in clean if case["status"] != "passed"]
        first = next((case["name"] for case in marred if case["status"] == "failed"), None)
        outputs = ", ".join(
            f"{check['name']} {'agrees' if check['match'] else 'differs'} at {float(check['snr_db']):.0f} dB"
            for check in run["checks"]
        )
        print(f"{name} on {device}: {outputs}; {len(alarms)} alarms in {len(clean)} nodes; ", end="")
        print(f"spoiled {layer}, and {'that' if first == layer else first} fails first", flush=True)
        for case in alarms[:10]:
            print(f"  {case['name']} ({case['op']}): {case['message']}")
        agree = all(check["match"] or float(check["snr_db"]) >= least_snr for check in run["checks"])
        held &= agree and not alarms and first == layer
    return held


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the models and their dumps are kept")
    parser.add_argument("models", nargs="*", help=f"by default all: {', '.join(MODELS)}")
    parser.add_argument("-d", "--device", action="append", help="by default ref, cl and gles")
    parser.add_argument("--program", default=str(Path(__file__).parent.parent / "build" / "tensorop"))
    parser.add_argument("--seed", type=int, default=0, help="picks the layer to spoil")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    held = [try_model(name, arguments) for name in arguments.models or MODELS]
    sys.exit(not all(held))


if __name__ == "__main__":
    main()
