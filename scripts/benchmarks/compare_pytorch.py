#!/usr/bin/env python3
"""Times a suite in PyTorch (eager and torch.compile) and in tensorop, and prints a Markdown table.

    scripts/benchmarks/compare_pytorch.py testdata/bench/core.json -d cl -d gles
    scripts/benchmarks/compare_pytorch.py testdata/bench/tail.json -d cl -d vk --jobs 16

Needs torch and numpy, unless every PyTorch timing is already in --timings.
"""

import argparse
import csv
import fnmatch
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from typing import Any

from pytorch_workers import Worker, call_side_by_side

Json = dict[str, Any]
MODES = ("eager", "compile")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("suite", type=Path, help="a case file")
    add(
        "-d",
        dest="devices",
        action="append",
        default=[],
        help="a tensorop device, such as cl, gles or vk; repeats (default: auto)",
    )
    add("--device", default="cuda", help="PyTorch's device: cuda (default) or cpu")
    add("--filter", default="*", metavar="GLOB", help="only the cases whose names match")
    add(
        "--timings", type=Path, metavar="FILE", help="keeps PyTorch's timings; those already in it are reused"
    )
    add(
        "--report",
        type=Path,
        metavar="FILE",
        help="a `tensorop bench --json` report to read instead of running",
    )
    add("--save-report", type=Path, metavar="FILE", help="where to keep tensorop's report")
    add("--csv", type=Path, metavar="FILE", help="replaces these cases' rows in such a file, or adds them")
    add("--hot", action="store_true", help="both sides reuse one set of buffers, as in `bench --hot`")
    add("--no-compile", action="store_true", help="leave torch.compile out")
    add("--jobs", type=int, default=1, metavar="N", help="compile both sides first, in N processes")
    add(
        "--check",
        action="store_true",
        help="time nothing; test PyTorch's answers against tensorop's reference",
    )
    add(
        "--tensorop",
        default=str(Path(__file__).resolve().parents[2] / "build" / "tensorop"),
        help="the program",
    )
    return parser.parse_args()


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def check_forms(cases: list[Json], arguments: argparse.Namespace) -> int:
    with tempfile.TemporaryDirectory() as name, closing(Worker()) as worker:
        folder = Path(name)
        saved, failed = [], False
        for number, case in enumerate(cases):
            try:
                saved.append(
                    worker.call(
                        "save_case", case, arguments.suite.parent, arguments.device, folder / str(number)
                    )
                )
            except NotImplementedError as error:
                note(f"{case['name']}: not checked: {error}")
            except RuntimeError as error:
                failed = True
                note(f"{case['name']}: failed: {error}")
        (folder / "cases.json").write_text(json.dumps({"cases": saved}))
        return subprocess.run([arguments.tensorop, "test", name, "-d", "ref"], check=False).returncode or int(
            failed
        )


def case_key(case: Json, arguments: argparse.Namespace) -> str:
    caches = "hot" if arguments.hot else "cold"
    call = [case["op"], case.get("params", {}), case["inputs"]]
    return json.dumps([arguments.device, caches, *call], sort_keys=True)


def kept_timings(arguments: argparse.Namespace) -> Json:
    file: Path | None = arguments.timings
    timings: Json = json.loads(file.read_text()) if file and file.exists() else {}
    return timings


def fill_caches(cases: list[Json], arguments: argparse.Namespace) -> None:
    """Errors are left for the timing to report."""
    program = Path(shutil.which(arguments.tensorop) or arguments.tensorop).resolve()

    def run_once(case: Json, device: list[str]) -> None:
        inputs = [source if isinstance(source, str) else json.dumps(source) for source in case["inputs"]]
        command = [
            str(program),
            "run",
            case["op"],
            *inputs,
            "-p",
            json.dumps(case.get("params", {})),
            *device,
        ]
        subprocess.run(command, cwd=arguments.suite.parent, capture_output=True, check=False)

    if not arguments.report:
        note(f"compiling tensorop's programs in {arguments.jobs} processes")
        with ThreadPoolExecutor(arguments.jobs) as pool:
            for device in [["-d", name] for name in arguments.devices] or [[]]:
                for case in cases:
                    pool.submit(run_once, case, device)
    timings = kept_timings(arguments)
    wanted = [case for case in cases if "compile" not in timings.get(case_key(case, arguments), {})]
    if wanted and not arguments.no_compile:
        note(f"compiling PyTorch's forms in {arguments.jobs} processes")
        # Otherwise each process would start a compiler of its own for every core.
        os.environ.setdefault("TORCHINDUCTOR_COMPILE_THREADS", "1")
        calls = [(case, arguments.suite.parent, arguments.device) for case in wanted]
        call_side_by_side("compile_case", calls, arguments.jobs)


def time_pytorch(cases: list[Json], arguments: argparse.Namespace, worker: Worker) -> Json:
    """By case_key: what it ran on, and microseconds (or None) for each mode."""
    timings = kept_timings(arguments)
    for mode in MODES[:1] if arguments.no_compile else MODES:
        for case in cases:
            entry = timings.setdefault(case_key(case, arguments), {})
            if mode in entry:
                continue
            entry["on"] = worker.call("describe", arguments.device)
            try:
                entry[mode] = worker.call(
                    "time_case",
                    case,
                    arguments.suite.parent,
                    arguments.device,
                    mode == "compile",
                    arguments.hot,
                )
                note(f"{case['name']}: {mode} {entry[mode]:.1f} us")
            except NotImplementedError as error:
                entry[mode] = None
                note(f"{case['name']}: no {mode} timing: {error}")
            except RuntimeError as error:
                note(f"{case['name']}: {mode} failed: {error}")
            if arguments.timings:
                arguments.timings.write_text(json.dumps(timings, indent=1))
    return timings


def time_tensorop(arguments: argparse.Namespace) -> list[Json]:
    if arguments.report:
        text = arguments.report.read_text()
    else:
        command = [arguments.tensorop, "bench", str(arguments.suite), "--json", "--filter", arguments.filter]
        command += [word for device in arguments.devices for word in ("-d", device)]
        command += ["--hot"] if arguments.hot else []
        finished = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        text = finished.stdout
        if not text:
            sys.exit(finished.returncode)
    if arguments.save_report:
        arguments.save_report.write_text(text)
    rows: list[Json] = json.loads(text)["cases"]
    return rows


def microseconds(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}"


def print_table(cases: list[Json], peers: list[Json], rows: list[Json], compiled: bool) -> None:
    devices = {row["device"]["id"]: row["device"] for row in rows}
    ours = {(row["name"], row["device"]["id"]): row for row in rows}
    modes = MODES if compiled else MODES[:1]
    rivals = {"eager": "vs eager", "best": "vs the faster"} if compiled else {"eager": "vs eager"}
    ratios: dict[tuple[str, str], list[float]] = {(device, name): [] for device in devices for name in rivals}

    def line(cells: list[str]) -> None:
        print("| " + " | ".join(cells) + " |")

    headings = ["Eager µs", "`torch.compile` µs"][: len(modes)]
    for device in devices:
        headings += [f"{device} µs", *rivals.values()]
    line(["Case", *headings])
    print("|---|" + "--:|" * len(headings))
    for case, peer in zip(cases, peers, strict=True):
        best = min((peer[mode] for mode in MODES if peer.get(mode)), default=None)
        cells = [case["name"], *(microseconds(peer.get(mode)) for mode in modes)]
        for device in devices:
            row = ours.get((case["name"], device), {"verified": False, "status": "-"})
            cells.append(microseconds(row["median_us"]) if row["verified"] else row["status"])
            for name in rivals:
                theirs = best if name == "best" else peer.get("eager")
                if theirs and row["verified"] and row["median_us"]:
                    ratios[device, name].append(theirs / row["median_us"])
                    cells.append(f"{ratios[device, name][-1]:.2f}")
                else:
                    cells.append("-")
        line(cells)

    def mean(values: list[float]) -> str:
        if not values:
            return "-"
        partial = f" ({len(values)} of {len(cases)})" if len(values) < len(cases) else ""
        return f"**{statistics.geometric_mean(values):.2f}**{partial}"

    means = [cell for device in devices for cell in ("", *(mean(ratios[device, name]) for name in rivals))]
    line(["Geometric mean", *("" for _ in modes), *means])
    print("\nRatios above 1 mean that tensorop is faster.\n")
    for platform in sorted({peer["on"] for peer in peers}):
        print(f"- {platform}")
    for device, info in devices.items():
        rate = max(row["copy_gb_per_s"] or 0 for row in rows if row["device"]["id"] == device)
        print(f"- {device}: {info['name']}{'' if info['gpu'] else ' (not a GPU)'}, copies {rate:,.0f} GB/s")


def update_csv(file: Path, suite: str, peers: dict[str, Json], rows: list[Json]) -> None:
    """The ratio is against the faster of PyTorch's modes."""
    columns = ["suite", "case", "backend", "tensorop_us", "eager_us", "compile_us", "ratio"]
    older = list(csv.reader(file.read_text().splitlines()))[1:] if file.exists() else []
    table = {tuple(line[:3]): line[3:] for line in older}
    for row in rows:
        if not row["verified"] or row["name"] not in peers:
            continue
        theirs = [peers[row["name"]].get(mode) for mode in MODES]
        best = min(filter(None, theirs), default=None)
        times = [f"{time:.1f}" if time else "" for time in (row["median_us"], *theirs)]
        ratio = f"{best / row['median_us']:.2f}" if best else ""
        table[suite, row["name"], row["device"]["backend"]] = [*times, ratio]
    with file.open("w", newline="") as output:
        lines = ([*key, *figures] for key, figures in table.items())
        csv.writer(output, lineterminator="\n").writerows([columns, *lines])


def main() -> int:
    arguments = parse_arguments()
    cases = json.loads(arguments.suite.read_text())["cases"]
    cases = [
        case
        for case in cases
        if fnmatch.fnmatchcase(case["name"], arguments.filter) and not case.get("refused")
    ]
    if not cases:
        note(f"{arguments.suite}: no case matches {arguments.filter}")
        return 2
    if arguments.check:
        return check_forms(cases, arguments)
    if arguments.jobs > 1:
        fill_caches(cases, arguments)
    rows = time_tensorop(arguments)
    with closing(Worker()) as worker:
        timings = time_pytorch(cases, arguments, worker)
    peers = {case["name"]: timings[case_key(case, arguments)] for case in cases}
    print_table(cases, list(peers.values()), rows, not arguments.no_compile)
    if arguments.csv:
        update_csv(arguments.csv, arguments.suite.stem, peers, rows)
    return int(any(row["status"] == "failed" for row in rows))


if __name__ == "__main__":
    sys.exit(main())
