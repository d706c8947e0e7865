#!/usr/bin/env python3
"""Times the host reference beside PyTorch in f64, on one core, for each call of survey.py that both have.

    scripts/benchmarks/compare_reference.py --size 8 --worst 20

The reference reads f32 and computes in f64; PyTorch is given f64. Both times are processor time, so other
load counts for little. The reference's is the `kernel` phase of `run -d ref`, which leaves the bounds out.
"""

import argparse
import fnmatch
import json
import os
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import torch
from pytorch_timing import prepare
from survey import calls


def reference_run(program: str, words: list[str]) -> tuple[float, dict[str, Any]]:
    """Its seconds, and the parameters as it read them."""

    def used() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before, start = used(), time.perf_counter()
    done = subprocess.run([program, "run", *words, "-d", "ref", "--json"], capture_output=True, check=True)
    share_of_core = (used() - before) / (time.perf_counter() - start)
    report = json.loads(done.stdout)
    return report["time_ms"]["kernel"] / 1e3 * share_of_core, report["params"]


def pytorch_seconds(words: list[str], params: dict[str, Any]) -> float:
    inputs = [word.replace(":f32:", ":f64:") for word in words[1:] if word != "-p" and "=" not in word]
    # A form refuses an option that PyTorch lacks, even at its default.
    names = {word.partition("=")[0] for word in words if "=" in word}
    given = {name: value for name, value in params.items() if name in names}
    if given.get("dtype") == "f32":
        given["dtype"] = "f64"
    times = []
    for function, tensors in prepare({"op": words[0], "params": given, "inputs": inputs}, Path(), "cpu"):
        for _ in range(3):
            start = time.process_time()
            function(*tensors)
            times.append(time.process_time() - start)
    return min(times)


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--size", type=int, default=8, metavar="N", help="1 is about 200,000 elements (default: 8)")
    add("--filter", default="*", metavar="GLOB", help="only the calls whose names match")
    add("--worst", type=int, default=sys.maxsize, metavar="N", help="list only so many")
    add(
        "--tensorop",
        default=str(Path(__file__).resolve().parents[2] / "build" / "tensorop"),
        help="the program",
    )
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    rows = []
    for name, words in calls(["f32"], [arguments.size]):
        if not fnmatch.fnmatchcase(name, arguments.filter):
            continue
        ours, params = reference_run(arguments.tensorop, words)
        try:
            theirs = pytorch_seconds(words, params)
        except (RuntimeError, LookupError, OSError, TypeError, ValueError) as error:
            print(f"{name}: {ours * 1e3:.1f} ms, and no time for PyTorch: {error}", file=sys.stderr)
            continue
        rows.append((ours / theirs, name, ours, theirs))
    print("| Call | Reference, ms | PyTorch, ms | Times as long |\n|---|--:|--:|--:|")
    for ratio, name, ours, theirs in sorted(rows, reverse=True)[: arguments.worst]:
        print(f"| {name} | {ours * 1e3:.1f} | {theirs * 1e3:.2f} | {ratio:.1f} |")
    ratios = [row[0] for row in rows]
    print(f"\nGeometric mean {statistics.geometric_mean(ratios):.1f}, over {len(ratios)} calls.")
    print(f"{sum(ratio <= 6 for ratio in ratios)} take at most 6 times as long.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
