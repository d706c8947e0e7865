#!/usr/bin/env python3
"""Gives tensorop the results of PyTorch and ONNX Runtime as goldens, for every operator that rounds floats.

The data is realistic: masks, outliers, large means and long sums, in f32, f16 and bf16. A golden may fail the
default tolerance only where it is really wrong, by PyTorch's own result in f64, or where its call says how
PyTorch defines it otherwise. It may be inconclusive only on data that is not ordinary. Anything else is a
false alarm, and the exit code is then 1. Needs torch, torchvision, onnx and onnxruntime.
"""

import argparse
import fnmatch
import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from verdicts import forms, sampling, signals, statistics, transformers
from verdicts.calls import KINDS, Call, draw
from verdicts.onnx_runtime import run_in_onnx_runtime

TYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
FAMILIES = (forms, sampling, signals, statistics, transformers)
# A golden is really wrong where it is off by this share of the result and of the results' typical size.
REALLY_WRONG = {"f32": 1e-3, "f16": 1e-2, "bf16": 8e-2}
# These only move, select, compare or convert, and are exact.
EXACT_GROUPS = ("Movement", "Types")
EXACT = (
    "max_pool global_max_pool is_nan is_inf clip max min where equal less less_or_equal "
    "greater greater_or_equal reduce_max reduce_min arg_max arg_min "
    "max_unpool tensor_scatter trilu reverse_sequence center_crop_pad one_hot non_zero compress unique "
    "shape size constant_of_shape eye_like identity dropout cast_like bit_cast"
)
# No two runtimes draw the same numbers.
RANDOM = "random_uniform random_uniform_like random_normal random_normal_like bernoulli multinomial"


def save(tensor: Tensor, path: Path) -> str:
    bare = tensor.contiguous()
    np.save(path, bare.view(torch.int16).numpy().view("V2") if bare.dtype == torch.bfloat16 else bare.numpy())
    return path.name


def goldens(call: Call, inputs: list[Tensor], name: str) -> Iterator[tuple[str, Tensor]]:
    try:
        yield "PyTorch", call.in_pytorch(inputs, TYPES[name])
    except RuntimeError as error:
        # For a type that it lacks, torchvision raises no NotImplementedError.
        if not isinstance(error, NotImplementedError) and "not implemented" not in str(error):
            raise
    # NumPy, and so ONNX Runtime's interface to it, has no bf16.
    if call.onnx and name != "bf16":
        result = run_in_onnx_runtime(call.op, call.params, [x.numpy() for x in inputs], name)
        if result is not None:
            yield "ONNX Runtime", torch.from_numpy(result)


def how_wrong(call: Call, golden: Tensor, true: Tensor) -> float:
    """The worst error over the true size plus the typical size; infinite for a wrong NaN or infinity."""
    if golden.shape != true.shape:
        return float("inf")
    rounded = true.to(golden.dtype)
    finite = rounded.isfinite()
    if not torch.equal(
        golden[~finite].nan_to_num(0, 1, -1), rounded[~finite].nan_to_num(0, 1, -1)
    ) or not torch.equal(golden.isfinite(), finite):
        return float("inf")
    if not finite.any():
        return 0
    size = true[finite].abs()
    return float(((golden.double() - true)[finite].abs() / (size + call.typical(size))).nan_to_num(0).max())


def try_call(call: Call, options: argparse.Namespace, folder: Path, counts: Counter[str]) -> None:
    cases, evidence = [], {}
    for name in (name for name in call.types if name in options.types.split(",")):
        params = call.params | ({call.type_param: name} if call.type_param else {})
        for kind in call.kinds():
            stem = f"{name}-{kind}"
            inputs = [draw(x, TYPES[name], kind) for x in call.inputs]
            files = [save(x, folder / f"{stem}-{i}.npy") for i, x in enumerate(inputs)]
            for tool, golden in goldens(call, inputs, name):
                shapes = [list(x.shape) for x in inputs]
                title = f"{tool}: {call.op} {call.params or ''} of {name} {shapes}, {kind}"
                expect = [save(golden, folder / f"{stem}-{tool}.npy")]
                cases.append(
                    {"name": title, "op": call.op, "params": params, "inputs": files, "expect": expect}
                )
                evidence[title] = (tool, name, inputs, golden)
    if not cases:
        return
    (folder / "cases.json").write_text(json.dumps({"cases": cases}))
    command = [options.program, "test", str(folder / "cases.json"), "-d", options.device, "--json"]
    for case in json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["cases"]:
        outcome = "passed"
        if case["status"] not in ("passed", "failed", "inconclusive"):
            sys.exit(f"{case['name']}: {case['message']}")
        if case["status"] != "passed":
            tool, name, inputs, golden = evidence[case["name"]]
            wide = [x.double() if x.is_floating_point() else x for x in inputs]
            error = how_wrong(call, golden, call.in_pytorch(wide, torch.float64).double())
            reason = call.otherwise if tool == "PyTorch" and name != "f32" else ""
            outcome = (
                "really wrong"
                if error > REALLY_WRONG[name]
                else "defined otherwise"
                if reason
                else "inconclusive"
                if case["status"] == "inconclusive" and not case["name"].endswith(KINDS[0])
                else "FALSE ALARM"
            )
            print(f"{outcome}: {case['name']}: off by {error:.2g}{reason and '; ' + reason}")
            if options.verbose or outcome == "FALSE ALARM":
                print("  " + case["message"])
        counts[outcome] += 1


def untried(program: str, calls: list[Call]) -> set[str]:
    listed = json.loads(subprocess.run([program, "ops", "--json"], capture_output=True, check=True).stdout)
    rounding = {
        op["name"] for op in listed["ops"] if "f32" in op["types"] and op["group"] not in EXACT_GROUPS
    }
    return rounding - {*EXACT.split(), *RANDOM.split()} - {call.op for call in calls}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operators", nargs="*", default=["*"], help="such as conv or 'reduce_*'")
    parser.add_argument("-d", "--device", default="ref")
    parser.add_argument("--types", default=",".join(TYPES))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--program", default=str(Path(__file__).resolve().parent.parent / "build/tensorop"))
    parser.add_argument("--verbose", action="store_true", help="also show why really wrong goldens failed")
    options = parser.parse_args()
    calls = [call for family in FAMILIES for call in family.calls()]
    if missing := untried(options.program, calls):
        sys.exit(f"scripts/verdicts/*.py have no call of {', '.join(sorted(missing))}")
    counts: Counter[str] = Counter()
    for call in calls:
        if any(fnmatch.fnmatch(call.op, pattern) for pattern in options.operators):
            torch.manual_seed(options.seed)
            with tempfile.TemporaryDirectory() as folder:
                try_call(call, options, Path(folder), counts)
    print(
        ", ".join(
            f"{outcome}: {counts[outcome]}"
            for outcome in ("passed", "really wrong", "defined otherwise", "inconclusive", "FALSE ALARM")
        )
    )
    sys.exit(1 if counts["FALSE ALARM"] or not counts["passed"] else 0)


if __name__ == "__main__":
    main()
