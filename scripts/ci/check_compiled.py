#!/usr/bin/env python3
"""For scripts/ci/check-drivers: judges a driver whose compiler runs, and whose kernels do not.

check_compiled.py DRIVER DEVICE COMMAND...     COMMAND runs tensorop on that driver
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

WITHOUT_SPILLS = {"mali-g52", "mali-g610", "v3d"}
# Any result is wrong here, and says nothing. Nor does a reset, which Adreno's shim reports after every job.
REAL_FAULT = re.compile(r"could not compile|^crashed|^hung|ended the process|driver failed(?!.*was reset)")


def tensor(*extents: int) -> str:
    return "rand:f32:" + "x".join(map(str, extents))


def conv(inputs: int, outputs: int, side: int, stride: int = 1, groups: int = 1) -> str:
    weights = tensor(outputs, inputs // groups, side, side)
    return f"conv {weights} {tensor(outputs)} -p strides={stride} -p pads={side // 2} -p group={groups}"


def classifier(channels: int) -> Iterator[str]:
    yield from ("global_average_pool", "flatten")
    yield from (f"gemm {tensor(1000, channels)} {tensor(1000)} -p transB=1", "softmax")


def resnet(bottlenecks: bool) -> Iterator[str]:
    """ResNet-50 or 18, with two blocks a stage, since the others repeat the second."""
    yield from (conv(3, 64, 7, 2), "relu", "max_pool -p kernel_shape=3 -p strides=2 -p pads=1")
    channels = 64
    for width, side in ((64, 56), (128, 28), (256, 14), (512, 7)):
        for stride in (1 if width == 64 else 2, 1):
            if bottlenecks:
                yield from (
                    conv(channels, width, 1),
                    conv(width, width, 3, stride),
                    conv(width, 4 * width, 1),
                )
            else:
                yield conv(channels, width, 3, stride)
            channels = 4 * width if bottlenecks else width
            yield from (f"add {tensor(1, channels, side, side)}", "relu")
    yield from classifier(channels)


def shortcuts() -> Iterator[str]:
    """The projections beside ResNet's blocks."""
    yield from (conv(3, 64, 7, 4), conv(64, 256, 1))
    for channels in (256, 512, 1024):
        yield conv(channels, 2 * channels, 1, 2)


def mobilenet() -> Iterator[str]:
    """MobileNetV2, likewise."""
    yield from (conv(3, 32, 3, 2), "clip -p min=0 -p max=6", conv(32, 32, 3, groups=32), conv(32, 16, 1))
    channels = 16
    for outputs, first_stride in ((24, 2), (32, 2), (64, 2), (96, 1), (160, 2), (320, 1)):
        for stride in (first_stride, 1)[: 1 if outputs == 320 else 2]:
            wide = 6 * channels
            yield from (conv(channels, wide, 1), conv(wide, wide, 3, stride, wide), conv(wide, outputs, 1))
            channels = outputs
    yield conv(channels, 1280, 1)
    yield from classifier(1280)


def spills(command: list[str], device: str, name: str, layers: Iterator[str]) -> list[str]:
    """The programs of a chain of layers that spill, by Mesa's statistics."""
    operator, *rest = " --then ".join(layers).split()
    settings = {
        "BIFROST_MESA_DEBUG": "shaderdb",
        "V3D_DEBUG": "shaderdb",
        "MESA_SHADER_CACHE_DISABLE": "true",
    }
    with tempfile.TemporaryDirectory(dir="build") as folder:
        flags = ["-d", device, "--no-cache", "--dump-kernels", folder]
        run = subprocess.run(
            [*command, "run", operator, tensor(1, 3, 224, 224), *rest, *flags],
            env=os.environ | settings,
            capture_output=True,
            text=True,
            check=False,
        )
        programs = sorted(Path(folder).iterdir(), key=lambda path: path.stat().st_mtime_ns)
    statistics = [line for line in run.stderr.splitlines() if "spills:fills" in line]
    if run.returncode != 0 or len(statistics) != len(programs) or not programs:
        return [f"{name}: statistics for {len(statistics)} of {len(programs)} programs", run.stderr[-2000:]]
    pairs = zip(programs, statistics, strict=True)
    faults = [f"{name}: {program.name}: {line}" for program, line in pairs if " 0:0 spills" not in line]
    print(f"check-drivers: {name}: {len(faults)} of {len(programs)} programs spill", flush=True)
    return faults


def refusals(command: list[str], device: str, driver: str) -> list[str]:
    """The self-test's cases that the driver did not build and launch."""
    run = subprocess.run(
        [*command, "selftest", "-d", device, "--timeout", "900", "--json"], capture_output=True, check=False
    )
    if not run.stdout:
        return [run.stderr.decode(errors="replace")[-2000:]]
    every = json.loads(run.stdout)["cases"]
    # No probe can pass where nothing runs.
    cases = [case for case in every if "did not pass its probe" not in case["message"]]
    faults = [case for case in cases if case["status"] == "unsupported" or REAL_FAULT.search(case["message"])]
    compiled = f"{len(cases) - len(faults)} of {len(cases)} cases compiled"
    print(f"check-drivers: {driver}: {compiled}; {len(every) - len(cases)} more need a probe", flush=True)
    return [f"{case['name']}: {case['message']}" for case in faults]


def main() -> int:
    driver, device, *command = sys.argv[1:]
    faults = []
    if driver in WITHOUT_SPILLS:
        networks = {
            "ResNet-18": resnet(bottlenecks=False),
            "ResNet-50": resnet(bottlenecks=True),
            "their shortcuts": shortcuts(),
            "MobileNetV2": mobilenet(),
        }
        for name, layers in networks.items():
            faults += spills(command, device, f"{driver}: {name}", layers)
    faults += refusals(command, device, driver)
    for fault in faults:
        print(fault)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
