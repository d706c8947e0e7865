#!/usr/bin/env python3
"""Times whole commands, from file to file, and checks results beyond 32-bit indices.

pool    an 822 MB max pool, beside cp and, with --pytorch, a script that does the same
tiny    a tiny run beside a process that only starts the driver, and the commands that need none
memory  peak memory and time under --max-memory 256M, for 0.4 GB and 4 GB
large   results for a u8 tensor of --side squared elements, against NumPy
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

SCRIPTS = Path(__file__).resolve().parent
POOL = ["-p", "kernel_shape=3", "-p", "strides=2", "-p", "pads=1"]
PYTORCH_POOL = """
import numpy as np, torch
x = torch.from_numpy(np.load('x.npy')).to('cuda' if torch.cuda.is_available() else 'cpu')
np.save('torch.npy', torch.nn.functional.max_pool2d(x, 3, 2, 1).cpu().numpy())
"""
# The greatest value comes once, near the end, so that its position takes more than 32 bits.
MARK_MAXIMUM = "x = np.load('x.npy', mmap_mode='r+'); x[-1, -3] = 255; x.flush()"
LARGE_CASES = {
    "strided_slice x.npy -p index=::-1,::-1": "same_rows(y, x[::-1, ::-1])",
    "max_pool x.npy -p kernel_shape=2,1 -p strides=2,1": "same_rows(y, np.maximum(x[:-1:2], x[1::2]))",
    "arg_max raw:u8:{elements}:x.bin": "y.item() == x.size - 3",
    "reduce_sum x.npy": "y.item() == x.sum(dtype=np.uint8)",
}
LARGE_CHECK = """
x, y = np.load('x.npy', mmap_mode='r'), np.load('{output}', mmap_mode='r')
def same_rows(a, b):
    return a.shape == b.shape and all(a[i].tobytes() == b[i].tobytes() for i in range(len(a)))
print({holds})
"""


@dataclass
class Timing:
    seconds: float
    peak_mib: float
    output: str


def run(command: Sequence[str]) -> Timing:
    """A child's peak memory starts at its parent's, which is why this script never imports NumPy."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        sys.exit(f"exit {process.returncode} from {' '.join(command)}\n{output}")
    return Timing(time.perf_counter() - start, usage.ru_maxrss / 1024, output)


def median(command: Sequence[str], repeats: int, output: str = "y.npy") -> Timing:
    """Each run writes a new file. The peak is the greatest of all runs."""
    timings = []
    for _ in range(repeats):
        Path(output).unlink(missing_ok=True)
        timings.append(run(command))
    middle = sorted(timings, key=lambda timing: timing.seconds)[repeats // 2]
    return Timing(middle.seconds, max(timing.peak_mib for timing in timings), middle.output)


def build_starter() -> str:
    run(["cc", "-O2", "-o", "start_driver", str(SCRIPTS / "start_driver.c"), "-ldl"])
    return "./start_driver"


def numpy(code: str) -> str:
    return run([sys.executable, "-c", "import numpy as np\n" + code]).output.strip()


def phases(timing: Timing) -> str:
    report = json.loads(timing.output)
    times = ", ".join(f"{phase} {ms:.1f}" for phase, ms in report["time_ms"].items() if ms > 0)
    return f"{report['windows']} shards; ms: {times}"


class Benchmarks:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.devices: list[str] = options.device or ["cl", "gles"]

    def tensorop(self, *words: str) -> list[str]:
        return [self.options.tensorop, *words]

    def make(self, source: str, *outputs: str) -> None:
        for output in outputs:
            run(self.tensorop("run", "copy", source, "-o", output, "-d", self.devices[0]))

    def pool(self) -> None:
        self.make("rand:f32:256x64x112x112", "x.npy")
        print(f"cp: {median(['cp', 'x.npy', 'y.npy'], 3).seconds:.3f} s")
        peer = median([sys.executable, "-c", PYTORCH_POOL], 3, "torch.npy") if self.options.pytorch else None
        if peer:
            print(f"PyTorch: {peer.seconds:.3f} s")
        for device in self.devices:
            command = self.tensorop("run", "max_pool", "x.npy", *POOL, "-o", "y.npy", "-d", device, "--json")
            run(command)
            timing = median(command, 5)
            print(f"{device}: {timing.seconds:.3f} s ({phases(timing)})")
            if peer:
                run(["cmp", "y.npy", "torch.npy"])
                print(f"  {peer.seconds / timing.seconds:.1f} times as fast as PyTorch, with the same bytes")

    def tiny(self) -> None:
        starter = self.options.starter or build_starter()
        self.make("rand:f32:1x1x8x8", "x.npy")
        pool = ["run", "max_pool", "x.npy", *POOL, "-o", "y.npy"]
        for device in self.devices:
            command = self.tensorop(*pool, "-d", device, "--json")
            run(command)
            # In turn, since a driver's start drifts by more than is being measured.
            pairs = [(run([starter, device]), run(command)) for _ in range(self.options.repeats)]
            bare, whole = (statistics.median(pair[i].seconds for pair in pairs) * 1e3 for i in (0, 1))
            print(f"{device}: {whole:.1f} ms; driver alone {bare:.1f} ms ({phases(pairs[-1][1])})")
        for words in (
            ["--help"],
            ["ops"],
            ["compare", "x.npy", "x.npy"],
            ["show", "x.npy"],
            [*pool, "--dry-run"],
            [*pool, "-d", "ref"],
        ):
            print(f"{' '.join(words)}: {median(self.tensorop(*words), 11).seconds * 1e3:.1f} ms")

    def memory(self) -> None:
        images = {"tiny.npy": "1x1x8x8", "small.npy": "125x64x112x112", "large.npy": "1250x64x112x112"}
        for name, shape in images.items():
            self.make(f"rand:f32:{shape}", name)
        limit = ["--max-memory", "256M", "--json"]
        for device in self.devices:
            commands = [
                self.tensorop("run", "max_pool", name, *POOL, "-o", "y.npy", "-d", device, *limit)
                for name in images
            ]
            for command in commands[:2]:
                run(command)
            tiny, small, large = (median(command, 1 if device == "ref" else 3) for command in commands)
            print(
                f"{device}: peak {large.peak_mib - tiny.peak_mib:.0f} MiB above {tiny.peak_mib:.0f} MiB; "
                f"0.4 GB {small.seconds:.2f} s, 4 GB {large.seconds:.2f} s, "
                f"ratio {large.seconds / small.seconds:.1f} ({phases(large)})"
            )
        for words in (["compare", "large.npy", "large.npy"], ["show", "large.npy"]):
            timing = run(self.tensorop(*words, *limit))
            print(f"{words[0]}: {timing.seconds:.2f} s, peak {timing.peak_mib:.0f} MiB")

    def large(self) -> None:
        side = self.options.side
        self.make(f"rand:u8:{side}x{side}:0..254", "x.npy")
        numpy(MARK_MAXIMUM)
        self.make("x.npy", "x.bin")

        def outcome(number: int, device: str, call: str) -> str:
            output = f"y{number}.npy"
            words = call.format(elements=side * side).split()
            report = json.loads(
                run(self.tensorop("run", *words, "-o", output, "-d", device, "--json")).output
            )
            right = numpy(LARGE_CHECK.format(output=output, holds=LARGE_CASES[call])) == "True"
            Path(output).unlink()
            return f"{device} {words[0]}: {'right' if right else 'WRONG'}, {report['windows']} shards"

        jobs = [(device, call) for device in self.devices for call in LARGE_CASES]
        with ThreadPoolExecutor(max((os.cpu_count() or 1) // 2, 1)) as threads:
            lines = list(threads.map(lambda number: outcome(number, *jobs[number]), range(len(jobs))))
        print(f"{side * side} elements", *lines, sep="\n")
        if any("WRONG" in line for line in lines):
            sys.exit(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", nargs="+", choices=["pool", "tiny", "memory", "large"])
    parser.add_argument("-d", "--device", action="append", help="repeats; by default cl and gles")
    parser.add_argument(
        "--tensorop", type=os.path.abspath, default=str(SCRIPTS.parents[1] / "build" / "tensorop")
    )
    parser.add_argument(
        "--folder", type=os.path.abspath, default="/dev/shm", help="where the files go (default: %(default)s)"
    )
    parser.add_argument("--pytorch", action="store_true", help="time the PyTorch script too")
    parser.add_argument("--starter", type=os.path.abspath, help="start_driver.c, already compiled")
    parser.add_argument("--repeats", type=int, default=11, help="of each tiny run (default: %(default)s)")
    parser.add_argument(
        "--side", type=int, default=65537, help="default: %(default)s, for over 2^32 elements"
    )
    options = parser.parse_args()
    for part in options.part:
        print(f"== {part}", flush=True)
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            os.chdir(folder)
            getattr(Benchmarks(options), part)()


if __name__ == "__main__":
    main()
