#!/usr/bin/env python3
"""Measures gemm_wgmma's candidates on a Hopper GPU, and fits the constants of its cost model to the times."""

import argparse
import csv
import json
import os
import re
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
HEADER = ROOT / "lib/families/gemm/wgmma_constants.hpp"
CONSTANT = re.compile(r"double (\w+) = ([\d.e]+);")
COLUMNS = ["call", "candidate", "compute_units", "median_us"]
# What moving a constant by a factor of e costs, beside the mean squared error of the logarithms. It keeps the
# constants that the timings say little about where they are.
RIDGE = 1e-3

Vector = NDArray[np.float64]
Model = Callable[[Vector], Vector]


def call_of(case: dict[str, Any]) -> str:
    inputs = [f"rand:{one['dtype']}:{'x'.join(map(str, one['shape']))}" for one in case["inputs"]]
    params = [
        f"{key}={value if isinstance(value, str) else json.dumps(value, separators=(',', ':'))}"
        for key, value in case["params"].items()
    ]
    return " ".join([case["op"], *inputs, *params])


def measure(arguments: argparse.Namespace) -> None:
    def report(key: str, *words: str) -> list[dict[str, Any]]:
        done = subprocess.run([arguments.program, *words, "--json"], stdout=subprocess.PIPE, check=True)
        return list(json.loads(done.stdout)[key])

    def tune(names: list[str]) -> list[dict[str, Any]]:
        filters = [word for name in names for word in ("--filter", name)]
        return report("cases", "bench", arguments.suite, "-d", "cl", "--hot", "--tune", *filters)

    names = [case["name"] for case in json.loads(Path(arguments.suite).read_text())["cases"]][
        :: arguments.every
    ]
    # The first round only fills the cache of programs, side by side.
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(tune, [[name] for name in names]))
    units = {
        one["id"]: one["limits"].get("compute_units")
        for one in report("devices", "devices")
        if "limits" in one
    }
    rows = [
        [call_of(case), trial["candidate"], units[case["device"]["id"]], f"{trial['median_us']:.2f}"]
        for case in tune(names)
        for trial in case["candidates"]
        if trial["candidate"].startswith("gemm_wgmma ")
        and ";" not in trial["candidate"]
        and trial["verified"]
    ]
    if not rows:
        sys.exit("no case ran gemm_wgmma; it needs a Hopper GPU")
    with arguments.timings.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([COLUMNS, *rows])
    print(f"wrote {len(rows)} timings to {arguments.timings}")


def start_model(program: str, rows: list[dict[str, str]]) -> Model:
    """From the logarithms of the constants to those of the estimates."""
    child = subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    questions, answers = child.stdin, child.stdout
    assert questions is not None and answers is not None
    questions.write("".join(";".join(row[key] for key in COLUMNS[:3]) + "\n" for row in rows) + "\n")

    def estimates(logarithms: Vector) -> Vector:
        print(*np.exp(logarithms), file=questions, flush=True)
        answer = answers.readline()
        if not answer:
            sys.exit(child.wait())
        return np.asarray(np.log([float(word) for word in answer.split()]), dtype=np.float64)

    return estimates


def least_squares(model: Model, start: Vector, measured: Vector) -> Vector:
    """By Gauss-Newton steps, each halved until it helps."""

    def residuals(point: Vector) -> Vector:
        return np.concatenate(
            [(model(point) - measured) / len(measured) ** 0.5, RIDGE**0.5 * (point - start)]
        )

    best = start
    for _ in range(20):
        now = residuals(best)
        slopes = np.column_stack([(residuals(best + 1e-3 * unit) - now) / 1e-3 for unit in np.eye(len(best))])
        step = np.linalg.lstsq(slopes, -now, rcond=None)[0]
        tries = (best + step / 2**halvings for halvings in range(8))
        better = next((one for one in tries if np.linalg.norm(residuals(one)) < np.linalg.norm(now)), None)
        if better is None:
            break
        best = better
    return best


def quality(rows: list[dict[str, str]], estimated: Vector, measured: Vector) -> str:
    calls: dict[str, list[int]] = defaultdict(list)
    for index, row in enumerate(rows):
        calls[row["call"]].append(index)
    lost = np.array(
        [measured[own][np.argmin(estimated[own])] - measured[own].min() for own in calls.values()]
    )
    error = np.sqrt(np.mean((estimated - measured) ** 2))
    return (
        f"estimates are off by {np.expm1(error):.1%}; the first choice is {np.expm1(lost.mean()):.1%} slower "
        f"than the best, and {np.expm1(lost.max()):.1%} at worst"
    )


def fit(arguments: argparse.Namespace) -> None:
    with arguments.timings.open(newline="") as file:
        rows = list(csv.DictReader(file))
    text = HEADER.read_text()
    old = {name: float(value) for name, value in CONSTANT.findall(text)}
    start = np.log(list(old.values()))
    measured = np.log([float(row["median_us"]) for row in rows])
    model = start_model(arguments.estimator, rows)
    best = least_squares(model, start, measured)
    new = {name: f"{value:.3g}".replace("e+0", "e") for name, value in zip(old, np.exp(best), strict=True)}
    for name, value in new.items():
        print(f"{name:28} {old[name]:10.3g} {value:>10}")
    print("as they are:", quality(rows, model(start), measured))
    print("fitted:     ", quality(rows, model(best), measured))
    if arguments.write:
        HEADER.write_text(CONSTANT.sub(lambda match: f"double {match[1]} = {new[match[1]]};", text))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    measuring = commands.add_parser("measure", help="time a suite's candidates, and write the timings")
    measuring.add_argument("suite")
    measuring.add_argument("timings", type=Path, help="the CSV file to write")
    measuring.add_argument("--every", type=int, default=1, metavar="N", help="take only every Nth case")
    measuring.add_argument("--program", default=str(ROOT / "build/tensorop"))
    measuring.set_defaults(run=measure)
    fitting = commands.add_parser("fit", help="print the constants that fit the timings best")
    fitting.add_argument("timings", type=Path)
    fitting.add_argument("--write", action="store_true", help=f"put them into {HEADER.name}")
    fitting.add_argument("--estimator", default=str(ROOT / "build/wgmma_estimates"))
    fitting.set_defaults(run=fit)
    arguments = parser.parse_args()
    arguments.run(arguments)


if __name__ == "__main__":
    main()
