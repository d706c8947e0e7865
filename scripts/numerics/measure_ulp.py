#!/usr/bin/env python3
"""Prints each function's worst error, in units in the last place, as a Markdown table.

It covers every f16 and bf16 value and a dense sample of f32. The true value is the reference's, in f64.
"""

import argparse
import io
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]

FUNCTIONS = [
    *("sqrt", "rsqrt", "reciprocal", "exp", "log", "sin", "cos", "tan", "asin", "acos", "atan"),
    *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf"),
    *("leaky_relu", "elu", "selu", "celu", "sigmoid", "hard_sigmoid", "hard_swish"),
    *("gelu", "gelu approximate=tanh", "softplus", "softsign", "mish", "swish"),
]
# The defaults that f32 cannot hold, as it rounds them, so that f64 computes the same function.
F32_PARAMETERS = {
    "leaky_relu": f"alpha={float(np.float32(0.01))}",
    "hard_sigmoid": f"alpha={float(np.float32(0.2))}",
}


@dataclass
class Format:
    name: str
    fraction_bits: int
    least_exponent: int
    may_flush: bool

    def values(self, bits: NDArray[np.uint32]) -> Doubles:
        if self.name == "f16":
            return bits.astype(np.uint16).view(np.float16).astype(np.float64)
        return (bits << np.uint32(23 - self.fraction_bits)).view(np.float32).astype(np.float64)

    @property
    def word(self) -> str:
        return "<u4" if self.name == "f32" else "<u2"


FORMATS = [Format("f16", 10, -14, False), Format("bf16", 7, -126, True), Format("f32", 23, -126, True)]


def sample_of_f32(count: int) -> NDArray[np.uint32]:
    """Even steps through all bit patterns, then where functions bend, underflow and cross zero."""
    spread = np.arange(0, 2**32, 2**33 // count + 1).astype(np.uint32)
    generator = np.random.default_rng(0)
    bends = [generator.uniform(-reach, reach, count // 6) for reach in (1.5, 16, 110)]
    marks = np.concatenate([np.arange(1, 2000) * np.pi / 2, 2.0 ** np.arange(-149, 128), [0, 3, np.inf]])
    steps = np.arange(-4, 5).astype(np.uint32)
    near_marks = (np.concatenate([marks, -marks]).astype(np.float32).view(np.uint32)[:, None] + steps).ravel()
    return np.concatenate([spread, np.concatenate(bends).astype(np.float32).view(np.uint32), near_marks])


def errors(actual: Doubles, true: Doubles, form: Format) -> Doubles:
    """A wrong NaN or sign of zero counts as infinite. Infinity counts as the value after the greatest."""
    beyond = 2.0 ** (2 - form.least_exponent)
    wanted = np.clip(true, -beyond, beyond)
    exponent = np.clip(np.frexp(wanted)[1] - 1, form.least_exponent, 1 - form.least_exponent)
    exponent[wanted == 0] = form.least_exponent
    distance: Doubles = np.abs(np.clip(actual, -beyond, beyond) - wanted) / 2.0 ** (
        exponent - form.fraction_bits
    )
    if form.may_flush:
        tiny = 2.0 ** (form.least_exponent + 1)
        distance[(np.abs(true) < tiny) & (np.abs(actual) < tiny)] = 0
    distance[(true == 0) & (np.signbit(true) != np.signbit(actual))] = np.inf
    distance[np.isnan(true) | np.isnan(actual)] = np.inf
    distance[np.isnan(true) & np.isnan(actual)] = 0
    return distance


@dataclass
class Meter:
    program: str
    devices: list[str]
    formats: list[Format]
    folder: Path
    verbose: bool

    def run(self, function: str, source: str, device: str) -> NDArray[np.generic]:
        op, *params = [*function.split(), *F32_PARAMETERS.get(function, "").split()]
        command = [self.program, "run", op, source, "-d", device, "-o", "-", "-q"]
        command += [word for param in params for word in ("-p", param)]
        done = subprocess.run(command, capture_output=True, check=False)
        if done.returncode != 0:
            sys.exit(done.stderr.decode())
        result: NDArray[np.generic] = np.load(io.BytesIO(done.stdout))
        return result

    def worst(self, function: str, form: Format) -> list[float]:
        """For each device."""
        x = np.load(self.folder / f"{form.name}.npy")
        true = self.run(function, str(self.folder / f"{form.name}.npy"), "ref").astype(np.float64)
        found = []
        for device in self.devices:
            result = self.run(function, f"raw:{form.name}:{x.size}:{self.folder / form.name}", device)
            with np.errstate(all="ignore"):
                actual = form.values(result.view(form.word).astype(np.uint32))
                distance = errors(actual, true, form)
            at = int(distance.argmax())
            found.append(float(distance[at]))
            if self.verbose:
                where = f"{function} {form.name} {device}: {distance[at]:.2f} at {x[at]:.9g}"
                print(f"{where}: {actual[at]:.9g} for {true[at]:.9g}", file=sys.stderr)
        return found

    def table(self, functions: list[str], samples: int) -> list[list[float]]:
        for form in self.formats:
            bits = sample_of_f32(samples) if form.name == "f32" else np.arange(2**16, dtype=np.uint32)
            bits.astype(form.word).tofile(self.folder / form.name)
            with np.errstate(invalid="ignore"):
                np.save(self.folder / f"{form.name}.npy", form.values(bits))
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            rows = [
                [pool.submit(self.worst, function, form) for form in self.formats] for function in functions
            ]
        return [[cell.result()[i] for i in range(len(self.devices)) for cell in row] for row in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("functions", nargs="*", default=FUNCTIONS, help="such as tanh, or 'elu alpha=2'")
    parser.add_argument("-d", "--device", action="append", required=True, help="may be repeated")
    parser.add_argument("--types", default="f16,bf16,f32")
    parser.add_argument("--samples", type=int, default=2_000_000, help="of f32")
    parser.add_argument("--program", default=str(Path(__file__).resolve().parents[2] / "build/tensorop"))
    parser.add_argument("--verbose", action="store_true", help="also say where each worst error is")
    arguments = parser.parse_args()
    formats = [form for form in FORMATS if form.name in arguments.types.split(",")]
    with tempfile.TemporaryDirectory() as folder:
        meter = Meter(arguments.program, arguments.device, formats, Path(folder), arguments.verbose)
        rows = meter.table(arguments.functions, arguments.samples)
    columns = [f"{device} {form.name}" for device in arguments.device for form in formats]
    print(f"| Function | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for function, row in zip(arguments.functions, rows, strict=True):
        print(f"| `{function}` | {' | '.join(f'{error:.2f}' for error in row)} |")


if __name__ == "__main__":
    main()
