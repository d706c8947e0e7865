#!/usr/bin/env python3
"""Gives tensorop the results of PyTorch and ONNX Runtime as goldens, for every operator that rounds floats.

The data is realistic: masks, outliers, large means and long sums, in f32, f16 and bf16. A golden may fail the
default tolerance only where it is really wrong, by PyTorch's own result in f64. Anything else is a false
alarm, and the exit code is then 1. Needs torch, onnx and onnxruntime.
"""

import argparse
import contextlib
import fnmatch
import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from verdict_forms import Call, Shape, all_calls
from verdict_onnx import run_in_onnx_runtime

TYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
KINDS = ("normal", "wide", "relu", "outliers", "large mean", "masked")
# A golden is really wrong where it is off by this share of the result and of the results' median size.
REALLY_WRONG = {"f32": 1e-3, "f16": 1e-2, "bf16": 8e-2}
# These only move, select, compare or convert, and are exact.
EXACT_GROUPS = ("Movement", "Types")
EXACT = (
    "max_pool global_max_pool is_nan is_inf clip max min where equal less less_or_equal "
    "greater greater_or_equal reduce_max reduce_min arg_max arg_min"
)


def draw(kind: str, shape: Shape, dtype: torch.dtype, of: str) -> Tensor:
    """`of` is the call's own kind of data, from which some others derive."""
    x = torch.randn(shape, dtype=torch.float64)
    chance = torch.rand(shape, dtype=torch.float64)
    if kind == "indices":
        return torch.zeros(shape, dtype=torch.int32)
    if kind == "boxes":
        return (0.05 + 0.9 * chance).float()
    if kind in ("magnitudes", "above one"):
        return draw(of, shape, dtype, of).abs() + (kind == "above one")
    forms = {
        "normal": lambda: x,
        "wide": lambda: 8 * x,
        "relu": x.relu,
        "outliers": lambda: torch.where(chance < 0.002, 1000 * x, x),
        "large mean": lambda: x + 300,
        "masked": lambda: torch.where(chance < 0.25 / max(1, shape[-1] / 64), torch.finfo(dtype).min, x),
        "fractions": x.tanh,
        "scales": lambda: 1 + 0.1 * x,
        "weights": lambda: 0.05 * x,
        "probabilities": lambda: (2 * x).softmax(-1),
    }
    return forms[kind]().to(dtype)


def save(tensor: Tensor, path: Path) -> str:
    bare = tensor.contiguous()
    np.save(path, bare.view(torch.int16).numpy().view("V2") if bare.dtype == torch.bfloat16 else bare.numpy())
    return path.name


def goldens(call: Call, inputs: list[Tensor]) -> Iterator[tuple[str, Tensor]]:
    with contextlib.suppress(NotImplementedError):
        yield "PyTorch", call.pytorch(*inputs)
    # NumPy, and so ONNX Runtime's interface to it, has no bf16.
    if call.onnx and inputs[0].dtype != torch.bfloat16:
        result = run_in_onnx_runtime(call.op, call.params, [x.numpy() for x in inputs])
        if result is not None:
            yield "ONNX Runtime", torch.from_numpy(result)


def how_wrong(golden: Tensor, true: Tensor) -> float:
    """The worst error over the true size plus the median size; infinite for a wrong NaN or infinity."""
    rounded = true.to(golden.dtype)
    finite = rounded.isfinite()
    if not torch.equal(
        golden[~finite].nan_to_num(0, 1, -1), rounded[~finite].nan_to_num(0, 1, -1)
    ) or not torch.equal(golden.isfinite(), finite):
        return float("inf")
    size = true[finite].abs()
    return float(((golden.double() - true)[finite].abs() / (size + size.median())).nan_to_num(0).max())


def try_call(call: Call, options: argparse.Namespace, folder: Path, counts: Counter[str]) -> None:
    cases, evidence = [], {}
    for name in options.types.split(","):
        for kind in KINDS:
            stem = f"{name}-{kind}"
            described: list[Any] = [x if isinstance(x[0], str) else (kind, x) for x in call.inputs]
            inputs = [draw(own, shape, TYPES[name], kind) for own, shape in described]
            files = [save(x, folder / f"{stem}-{i}.npy") for i, x in enumerate(inputs)]
            for tool, golden in goldens(call, inputs):
                title = f"{tool}: {call.op} {call.params or ''} of {name} {list(inputs[0].shape)}, {kind}"
                expect = [save(golden, folder / f"{stem}-{tool}.npy")]
                cases.append(
                    {"name": title, "op": call.op, "params": call.params, "inputs": files, "expect": expect}
                )
                evidence[title] = (name, inputs, golden)
    (folder / "cases.json").write_text(json.dumps({"cases": cases}))
    command = [options.program, "test", str(folder / "cases.json"), "-d", options.device, "--json"]
    for case in json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["cases"]:
        outcome = "passed"
        if case["status"] != "passed":
            name, inputs, golden = evidence[case["name"]]
            error = how_wrong(golden, call.pytorch(*(x.double() for x in inputs)).double())
            outcome = "really wrong" if error > REALLY_WRONG[name] else "FALSE ALARM"
            print(f"{outcome}: {case['name']}: off by {error:.2g}")
            if options.verbose or outcome == "FALSE ALARM":
                print("  " + case["message"])
        counts[outcome] += 1


def untried(program: str, calls: list[Call]) -> set[str]:
    listed = json.loads(subprocess.run([program, "ops", "--json"], capture_output=True, check=True).stdout)
    rounding = {
        op["name"] for op in listed["ops"] if "f32" in op["types"] and op["group"] not in EXACT_GROUPS
    }
    return rounding - set(EXACT.split()) - {call.op for call in calls}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operators", nargs="*", default=["*"], help="such as conv or 'reduce_*'")
    parser.add_argument("-d", "--device", default="ref")
    parser.add_argument("--types", default=",".join(TYPES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--program", default=str(Path(__file__).resolve().parent.parent / "build/tensorop"))
    parser.add_argument("--verbose", action="store_true", help="also show why really wrong goldens failed")
    options = parser.parse_args()
    calls = all_calls()
    if missing := untried(options.program, calls):
        sys.exit(f"scripts/verdict_forms.py has no call of {', '.join(sorted(missing))}")
    counts: Counter[str] = Counter()
    for call in calls:
        if any(fnmatch.fnmatch(call.op, pattern) for pattern in options.operators):
            torch.manual_seed(options.seed)
            with tempfile.TemporaryDirectory() as folder:
                try_call(call, options, Path(folder), counts)
    print(", ".join(f"{outcome}: {counts[outcome]}" for outcome in ("passed", "really wrong", "FALSE ALARM")))
    sys.exit(1 if counts["FALSE ALARM"] or not counts["passed"] else 0)


if __name__ == "__main__":
    main()
