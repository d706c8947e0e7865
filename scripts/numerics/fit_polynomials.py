#!/usr/bin/env python3
"""Fits the polynomials of the kernels' functions, and writes polynomials.inc."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Function = Callable[[float], float]
ROOT = Path(__file__).resolve().parents[2]


@dataclass
class Fit:
    name: str
    meaning: str
    function: Function
    low: float
    high: float
    degree: int
    weight: Function = lambda _: 1.0


def series(term: Callable[[int], float], terms: int = 60) -> Function:
    """A power series, where the closed form would cancel."""
    return lambda x: math.fsum(term(k) * x**k for k in range(terms))


def normal_tail(t: float) -> float:
    return math.erfc(t / math.sqrt(2)) / 2


def scaled_tail(u: float) -> float:
    t = 4 * (1 / u - 1)
    return normal_tail(t) * math.exp(t * t / 2) / u


EIGHTH_TURN_SQUARED = 0.63
FITS = [
    Fit("EXP", "(e^x - 1 - x) / x^2", series(lambda k: 1 / math.factorial(k + 2)), -0.35, 0.35, 5),
    Fit("LOG", "(log(1 + x) - x + x^2 / 2) / x^3", series(lambda k: (-1) ** k / (k + 3)), -0.293, 0.415, 8),
    Fit("ATANH", "(atanh(s) - s) / s^3, of x = s^2", series(lambda k: 1 / (2 * k + 3)), 0, 0.0295, 3),
    Fit(
        "SIN",
        "(sin(s) - s) / s^3, of x = s^2",
        series(lambda k: (-1) ** (k + 1) / math.factorial(2 * k + 3)),
        0,
        EIGHTH_TURN_SQUARED,
        3,
    ),
    Fit(
        "COS",
        "(cos(s) - 1) / s^2, of x = s^2",
        series(lambda k: (-1) ** (k + 1) / math.factorial(2 * k + 2)),
        0,
        EIGHTH_TURN_SQUARED,
        3,
    ),
    Fit(
        "ASIN",
        "(asin(s) - s) / s^3, of x = s^2",
        series(lambda k: math.comb(2 * k + 2, k + 1) / 4 ** (k + 1) / (2 * k + 3)),
        0,
        0.25,
        5,
    ),
    Fit(
        "ATAN", "(atan(s) - s) / s^3, of x = s^2", lambda x: (math.atan(x**0.5) / x**0.5 - 1) / x, 1e-5, 1, 8
    ),
    Fit("ERF", "(erf(s) - s) / s, of x = s^2", lambda x: math.erf(x**0.5) / x**0.5 - 1, 1e-9, 1, 6),
    Fit(
        "TAIL",
        "P(Z > t) e^(t^2 / 2) / u, of x = u - 0.6 and u = 4 / (4 + t)",
        lambda x: scaled_tail(x + 0.6),
        -0.39,
        0.4,
        9,
        lambda x: 1 / scaled_tail(x + 0.6),
    ),
    Fit(
        "F16_TAIL",
        "log2(P(Z > x)), for f16 results, which lose their digits beyond 4",
        lambda x: math.log2(normal_tail(x)),
        0,
        6,
        6,
        lambda x: 1 if x < 4 else x * normal_tail(x) / (4 * normal_tail(4)) + 1e-3,
    ),
    Fit(
        "SHORT_TAIL",
        "log2(16 P(Z > x)), for 16-bit results; only bf16 sees beyond 6",
        lambda x: math.log2(16 * normal_tail(x)),
        0,
        14,
        9,
        lambda x: 1 if x < 6 else 1 / 8,
    ),
    Fit(
        "SHORT_LOG",
        "log(1 + x) / x, for 16-bit results",
        lambda x: math.log1p(x) / x,
        1e-9,
        1,
        5,
    ),
]


def minimax(
    fit: Fit, x: NDArray[np.float64], y: NDArray[np.float64], weights: NDArray[np.float64]
) -> list[float]:
    """Rounds one coefficient at a time to f32, and lets the higher ones make up for it."""
    reach = max(abs(fit.low), abs(fit.high))
    rounded: list[float] = []
    for first in range(fit.degree + 1):
        basis = np.vander(x / reach, fit.degree + 1, increasing=True)[:, first:] * weights[:, None]
        wanted = (y - np.polyval(rounded[::-1], x)) * weights
        # Lawson's iteration: least squares, weighted ever more towards the worst points.
        emphasis = np.ones_like(x)
        for _ in range(100):
            root = np.sqrt(emphasis)
            solution = np.linalg.lstsq(basis * root[:, None], wanted * root, rcond=None)[0]
            emphasis *= np.abs(basis @ solution - wanted) + 1e-30
            emphasis /= emphasis.max()
        rounded.append(float(np.float32(solution[0] / reach**first)))
    return rounded


def definition(fit: Fit) -> str:
    x = fit.low + (fit.high - fit.low) * (1 - np.cos(np.linspace(0, math.pi, 400))) / 2
    y, weights = (
        np.array([function(float(point)) for point in x]) for function in (fit.function, fit.weight)
    )
    coefficients = minimax(fit, x, y, weights)
    error = np.abs((np.polyval(coefficients[::-1], x) - y) * weights).max()
    lines = [
        f"// {fit.meaning}; from {fit.low:.3f} to {fit.high:.3f}, within {error:.0e}.",
        f"INLINE float {fit.name.lower()}_polynomial(float x) {{",
        f"  float sum = {coefficients[-1]:.8e}f;",
        *(f"  sum = sum * x {'-' if c < 0 else '+'} {abs(c):.8e}f;" for c in coefficients[-2::-1]),
        "  return sum;\n}\n",
    ]
    return "\n".join(lines)


def main() -> None:
    heading = "// Written by scripts/numerics/fit_polynomials.py.\n\n"
    heading += "#if (defined(EXPONENTIALS) || defined(TRIGONOMETRY) || defined(INLINE_MATHS))"
    heading += " && !defined(POLYNOMIALS)\n#define POLYNOMIALS\n\n"
    text = "\n".join(definition(fit) for fit in FITS)
    path = ROOT / "portable/map/polynomials.inc"
    release_mark = path.read_text().splitlines()[-1]
    path.write_text(f"{heading}{text}#endif\n\n{release_mark}\n")


if __name__ == "__main__":
    main()
