#!/usr/bin/env python3
"""Times whole networks on a GPU, with torch.compile and with `tensorop bench --fuse`.

PyTorch's side has frozen weights, is channels-last, and is replayed as a CUDA graph. tensorop gets the
default ONNX export of the same module. The networks are prepared side by side, and timed one at a time.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import tempfile
import time
from multiprocessing.queues import Queue
from multiprocessing.synchronize import Barrier, Lock
from pathlib import Path
from typing import Any

import torch
from networks import NETWORKS, SETS

Row = dict[str, Any]


def as_cuda_graph(network: torch.nn.Module, x: torch.Tensor) -> torch.cuda.CUDAGraph:
    if x.ndim == 4:
        network = network.to(memory_format=torch.channels_last)
    compiled = torch.compile(network, options={"freezing": True})
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            compiled(x)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        compiled(x)
    return graph


def replay_us(graph: torch.cuda.CUDAGraph) -> float:
    times = []
    for _ in range(40):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        # The device is still busy while the host queues the rest.
        torch.cuda._sleep(2_000_000)
        start.record()
        graph.replay()
        end.record()
        end.synchronize()
        times.append(1e3 * start.elapsed_time(end))
    return float(statistics.median(times[10:]))


def measure(name: str, arguments: argparse.Namespace, ready: Barrier, turn: Lock, rows: "Queue[Row]") -> None:
    torch.set_grad_enabled(False)
    torch.set_num_threads(1)
    torch.backends.mha.set_fastpath_enabled(False)
    torch.backends.cudnn.benchmark = True
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"{name}.onnx"
        command = [arguments.program, "bench", str(path), "-d", arguments.device, "--hot", "--fuse", "--json"]
        try:
            network, x = NETWORKS[name]("cuda")
            torch.onnx.export(network, (x,), path, verbose=False)
            with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
                graph = as_cuda_graph(network, x)
        finally:
            ready.wait()
        with turn:
            row: Row = {"name": name, "pytorch_us": replay_us(graph)}
            start = time.monotonic()
            report = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout
            row["bench_s"] = time.monotonic() - start
            row |= next(iter(json.loads(report)["summary"].values()))
            if arguments.reports:
                (arguments.reports / f"{name}.json").write_bytes(report)
            print(
                f"| {name} | {row['launches']} | {row['latency_us']:,.0f} | {row['wall_us']:,.0f} | "
                f"{row['pytorch_us']:,.0f} | {row['pytorch_us'] / row['latency_us']:.2f} | "
                f"{row['bench_s']:.0f} |",
                flush=True,
            )
            rows.put({key: row[key] for key in ("name", "pytorch_us", "latency_us")})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*", help=f"by default all: {', '.join(NETWORKS)}")
    parser.add_argument("-d", "--device", default="cl")
    parser.add_argument("--program", default=str(Path(__file__).resolve().parents[2] / "build" / "tensorop"))
    parser.add_argument("--reports", type=Path, help="a folder for tensorop's JSON reports")
    arguments = parser.parse_args()
    names = arguments.networks or list(NETWORKS)
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "2"
    context = multiprocessing.get_context("fork")
    shared = (context.Barrier(len(names)), context.Lock(), context.Queue())
    workers = [context.Process(target=measure, args=(name, arguments, *shared)) for name in names]
    print("| Network | Launches | Latency µs | Wall µs | PyTorch µs | Ratio | `bench` s |", flush=True)
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    rows = [shared[2].get() for worker in workers if worker.exitcode == 0]
    for title, members in SETS.items():
        if ratios := [row["pytorch_us"] / row["latency_us"] for row in rows if row["name"] in members]:
            print(f"The {title} set: geometric mean {statistics.geometric_mean(ratios):.2f} of {len(ratios)}")
    raise SystemExit(len(rows) < len(names))


if __name__ == "__main__":
    main()
