#!/usr/bin/env python3
"""Times whole commands on ResNet-50, and its profile beside PyTorch's eager mode. The weights are drawn.

Also gives the device's peak memory, and how the time of `run` grows with the number of nodes.
Needs torch, torchvision and onnx.
"""

import argparse
import json
import math
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnx
import onnx_writer
import torch
import torchvision
from real_models import export, images

sys.path.append(str(Path(__file__).resolve().parents[1] / "benchmarks"))
from file_to_file import SCRIPTS, build_starter, median, run

MIB = 1 << 20


def drawn_resnet() -> torch.nn.Module:
    torch.manual_seed(0)
    network = torchvision.models.resnet50()
    # Statistics that match keep the values in their usual range.
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    with torch.no_grad():
        network.train()(torch.from_numpy(images(224, 1, 4)))
    return network.eval()


def microseconds(call: Callable[[], object]) -> float:
    times = []
    for _ in range(60):
        start = time.perf_counter()
        call()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return statistics.median(times[10:]) * 1e6


def pytorch_times(network: torch.nn.Module, batch: int) -> tuple[float, float]:
    """In eager mode, and as a CUDA graph, which leaves out Python's share."""
    torch.backends.cudnn.benchmark = True
    torch.backends.cudnn.allow_tf32 = False
    network, x = network.cuda(), torch.from_numpy(images(224, 0, batch)).cuda()
    with torch.no_grad():
        eager = microseconds(lambda: network(x))
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            network(x)
    return eager, microseconds(graph.replay)


def needed_bytes(path: str, batch: int) -> int:
    """The weights, and the most values that are alive at once."""
    model = onnx.load(path)
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_value = batch
    graph = onnx.shape_inference.infer_shapes(model).graph
    sizes = {
        value.name: 4 * math.prod(extent.dim_value or batch for extent in value.type.tensor_type.shape.dim)
        for value in [*graph.input, *graph.value_info, *graph.output]
    }
    last_use = {name: number for number, node in enumerate(graph.node) for name in node.input}
    alive, most = {"x"}, 0
    for number, node in enumerate(graph.node):
        alive |= set(node.output)
        most = max(most, sum(sizes[name] for name in alive))
        alive = {name for name in alive if last_use.get(name, math.inf) > number}
    return most + sum(4 * int(math.prod(weight.dims)) for weight in graph.initializer)


def write_chain(path: str, count: int) -> None:
    nodes = [
        onnx_writer.node("Add", f"v{i},v0", f"v{i + 1}")
        if i % 2
        else onnx_writer.node("Tanh", f"v{i}", f"v{i + 1}")
        for i in range(count)
    ]
    ports = [onnx_writer.port("v0", shape=[1024])], [onnx_writer.port(f"v{count}")]
    onnx_writer.save(path, onnx_writer.graph(nodes, *ports))


def time_resnet(program: str, starter: str, device: str, network: torch.nn.Module) -> None:
    command = [program, "run", "resnet50.onnx", "x1.npy", "-o", "y.npy", "-d", device, "--json"]
    print(f"{device}: the first run takes {run(command).seconds:.1f} s")
    # In turn, since a driver's start drifts.
    pairs = [(run([starter, device]), run(command)) for _ in range(7)]
    bare, whole = (statistics.median(pair[i].seconds for pair in pairs) for i in (0, 1))
    print(f"  run {whole:.3f} s; the driver alone {bare:.3f} s; {json.loads(pairs[-1][1].output)['time_ms']}")
    for batch in (1, 32):
        model = ["resnet50.onnx", f"x{batch}.npy", "-d", device, "--json"]
        peak = json.loads(run([program, "run", *model]).output)["peak_device_bytes"]
        needed = needed_bytes(model[0], batch)
        print(f"  batch {batch}: peak {peak / MIB:.0f} MiB, for {needed / MIB:.0f} MiB needed")
        bench = run([program, "bench", *model])
        (summary,) = json.loads(bench.output)["summary"].values()
        print(f"    bench {bench.seconds:.1f} s; profile {summary['total_us']:.0f} us")
        if torch.cuda.is_available():
            print(
                "    PyTorch eager {:.0f} us, as a CUDA graph {:.0f} us".format(
                    *pytorch_times(network, batch)
                )
            )


def time_chains(program: str, device: str) -> None:
    for count in (100, 1_000, 10_000):
        write_chain("chain.onnx", count)
        timing = median([program, "run", "chain.onnx", "rand:f32:1024", "-o", "y.npy", "-d", device], 3)
        print(f"  a chain of {count} nodes: {timing.seconds:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-d", "--device", action="append", help="repeats; by default cl")
    parser.add_argument(
        "--tensorop", type=os.path.abspath, default=str(SCRIPTS.parents[1] / "build" / "tensorop")
    )
    parser.add_argument("--starter", type=os.path.abspath, help="start_driver.c, already compiled")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        starter = options.starter or build_starter()
        network = drawn_resnet()
        export(network, images(224), Path("resnet50.onnx"), dynamic_axes={"x": {0: "batch"}})
        for batch in (1, 32):
            np.save(f"x{batch}.npy", images(224, 0, batch))
        for device in options.device or ["cl"]:
            time_resnet(options.tensorop, starter, device, network)
            time_chains(options.tensorop, device)


if __name__ == "__main__":
    main()
