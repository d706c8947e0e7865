#!/usr/bin/env python3
"""Times real networks with `bench --fuse` and in ONNX Runtime on the same cores, and prints a Markdown table.

    scripts/models/time_onnxruntime.py FOLDER resnet50 dinov2 minilm-128 minilm

The models are made in FOLDER, unless they are there. Needs onnxruntime, and what real_models.py does.
"""

import argparse
import json
import statistics
import subprocess
import time
from pathlib import Path

import numpy as np
import onnxruntime
from real_models import MODELS, Tensors, make


def their_microseconds(model: Path, inputs: Tensors) -> float:
    session = onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"])
    times = []
    for _ in range(30):
        start = time.perf_counter()
        session.run(None, inputs)
        times.append(time.perf_counter() - start)
    return statistics.median(times[5:]) * 1e6


def our_microseconds(model: Path, inputs: Tensors, program: str, device: str) -> float:
    archive = model.with_suffix(".in.npz")
    np.savez(archive, allow_pickle=False, **inputs)
    command = [program, "bench", str(model), "--inputs", str(archive), "--fuse", "-d", device, "--json"]
    report = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return float(next(iter(report["summary"].values()))["latency_us"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="+", choices=list(MODELS), metavar="NAME")
    parser.add_argument("-d", dest="device", default="cl", help="a tensorop device (default: cl)")
    parser.add_argument("--program", default=str(Path(__file__).resolve().parents[2] / "build" / "tensorop"))
    arguments = parser.parse_args()
    arguments.folder.mkdir(exist_ok=True)
    print(f"| Model | tensorop | ONNX Runtime {onnxruntime.__version__} | Ratio |\n|---|--:|--:|--:|")
    for name in arguments.names:
        model, inputs = make(name, arguments.folder)
        ours = our_microseconds(model, inputs, arguments.program, arguments.device)
        theirs = their_microseconds(model, inputs)
        print(f"| {name} | {ours / 1000:.1f} ms | {theirs / 1000:.1f} ms | {theirs / ours:.2f} |", flush=True)


if __name__ == "__main__":
    main()
