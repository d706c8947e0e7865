#!/usr/bin/env python3
"""Times every operator at a small and a large size, and lists them by their share of the device's limit.

    scripts/benchmarks/survey.py -d cl -d gles --worst 40

Each call runs in a process of its own, so one that a device refuses or fails does not stop the rest.
"""

import argparse
import fnmatch
import json
import re
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from survey_calls import CALLS

Row = dict[str, Any]


def words_of(call: str, dtype: str, factor: int) -> list[str]:
    call = re.sub(r"\{n(?:\*(\d+))?\}", lambda match: str(factor * int(match[1] or 1)), call)
    words = []
    for word in re.sub(r"\bT\b", dtype, call).split():
        words += ["-p", word] if "=" in word else [f"rand:{word}" if ":" in word else word]
    return words


def calls(dtypes: Sequence[str], factors: Sequence[int]) -> Iterator[tuple[str, list[str]]]:
    """Each with a name, such as softmax#2-f16-x256, and with the operator as its first word."""
    forms: Counter[str] = Counter()
    for line in filter(None, CALLS.splitlines()):
        operators, call = line.split(": ")
        for operator in operators.split():
            forms[operator] += 1
            form = operator if forms[operator] == 1 else f"{operator}#{forms[operator]}"
            is_typed = re.search(r"\bT\b", call) is not None
            for dtype in dtypes if is_typed else dtypes[:1]:
                for factor in factors:
                    name = f"{form}-{dtype}-x{factor}" if is_typed else f"{form}-x{factor}"
                    yield name, [operator, *words_of(call, dtype, factor)]


def rows_for(name: str, words: list[str], arguments: argparse.Namespace) -> list[Row]:
    devices = [word for device in arguments.devices for word in ("-d", device)]
    command = [arguments.tensorop, "bench", *words, *devices, "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if not done.stdout:
        return [{"name": name, "status": "refused", "message": done.stderr.strip()}]
    return [row | {"name": name} for row in json.loads(done.stdout)["cases"]]


def print_table(rows: list[Row], most: int) -> None:
    print("| Call | Device | Share of the limit | Time | Kernels |\n|---|---|--:|--:|---|")
    for row in sorted(rows, key=lambda row: row["of_limit"])[:most]:
        kernels = ", ".join(dict.fromkeys(row["kernels"]))
        device = row["device"]["id"]
        print(
            f"| {row['name']} | {device} | {row['of_limit']:.1%} | {row['median_us']:,.1f} µs | {kernels} |"
        )


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("-d", dest="devices", action="append", default=[], help="a tensorop device; repeats (default: auto)")
    add("--types", nargs="+", default=["f32", "f16"], metavar="TYPE", help="default: f32 f16")
    add(
        "--sizes",
        nargs="+",
        type=int,
        default=[1, 256],
        metavar="N",
        help="1 is about 200,000 elements (default: 1 256)",
    )
    add("--filter", default="*", metavar="GLOB", help="only the calls whose names match")
    add("--worst", type=int, default=sys.maxsize, metavar="N", help="list only so many")
    add("--list", action="store_true", help="print the calls, and time nothing")
    add(
        "--tensorop",
        default=str(Path(__file__).resolve().parents[2] / "build" / "tensorop"),
        help="the program",
    )
    arguments = parser.parse_args()
    rows = []
    for name, words in calls(arguments.types, arguments.sizes):
        if not fnmatch.fnmatchcase(name, arguments.filter):
            continue
        print(name, *words, file=sys.stdout if arguments.list else sys.stderr, flush=True)
        rows += [] if arguments.list else rows_for(name, words, arguments)
    if rows:
        print_table([row for row in rows if row.get("of_limit")], arguments.worst)
    for row in rows:
        if row["status"] != "passed":
            print(f"\n{row['name']}: {row['status']}: {row['message']}")
    return int(any(row["status"] == "failed" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
