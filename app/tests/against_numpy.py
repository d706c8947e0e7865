"""Checks the tensorop on the path against NumPy, in the working directory. Takes a check's name."""

import io
import json
import struct
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
TYPES = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"]


def tensorop(*words: str) -> bytes:
    return subprocess.run(["tensorop", *words], stdout=subprocess.PIPE, check=True).stdout


def copied(*words: str) -> bytes:
    return tensorop("run", "copy", *words, "-d", "ref", "-o", "-", "-q")


def saved(array: Array) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, array)
    # ml_dtypes gives bfloat16 a byte order, which NumPy's own void type lacks.
    return buffer.getvalue().replace(b"'|V2'", b"'<V2'", 1)


def any_bits(code: str, shape: tuple[int, ...]) -> Array:
    size = int(np.prod(shape)) * np.dtype(code).itemsize
    data = np.random.default_rng(size).integers(0, 2 if code == "?" else 256, size, np.uint8)
    return data.view(code).reshape(shape)


def output_bytes() -> None:
    ranks = [(12, 3, 1, 2, 2, 1, 3, 2)[:rank] for rank in range(9)]
    cases = [(code, shape) for code in [*TYPES, "V2"] for shape in ranks]
    # These headers cross the 64-byte boundary at which NumPy's padding starts again.
    cases += [("u1", (0, 10**digits, *(1,) * 10)) for digits in range(12)]
    cases += [("f4", (1,) * 32)]
    for code, shape in cases:
        array = any_bits(code, shape)
        Path("x.npy").write_bytes(saved(array))
        assert copied("x.npy") == saved(array), (code, shape)


def inputs() -> None:
    for code in TYPES:
        array = any_bits(code, (35, 2, 3, 37))
        swapped = np.asfortranarray(array.byteswap().view(array.dtype.newbyteorder()))
        for version in ((1, 0), (2, 0), (3, 0)):
            with Path("x").open("wb") as file:
                np.lib.format.write_array(file, swapped, version)  # type: ignore[no-untyped-call]
            assert copied("x") == saved(array), (code, version)
    array = any_bits("f4", (5, 7))
    members: dict[str, Any] = {"other": array.T, "dense/kernel:0": array}
    np.savez("s.npz", **members)
    np.savez_compressed("d.npz", np.asfortranarray(array))
    zipfile.ZIP64_LIMIT = 0  # type: ignore[misc]  # Gives a small file every zip64 record.
    np.savez("big.npz", a=array.T, b=array)
    assert b"PK\x06\x06" in Path("big.npz").read_bytes()
    entry = {"dtype": "F32", "shape": [5, 7], "data_offsets": [4, 144]}
    header = json.dumps({"__metadata__": {}, "w": entry}).encode()
    Path("m").write_bytes(struct.pack("<Q", len(header)) + header + bytes(4) + array.tobytes())
    array.tofile("a:b")
    for source in ("s.npz:dense/kernel:0", "d.npz", "big.npz:b", "m", "m:w", "raw:f32:5x7:a:b"):
        assert copied(source) == saved(array), source


def splitmix(state: int, index: int) -> int:
    z = (state + (index + 1) * 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def random_values() -> None:
    """The definition in docs/tensors.md, written out again."""
    assert splitmix(0, 0) == 0xE220A8397B1DCDAF  # SplitMix64's first output.
    count, seed = 600_001, 7
    sample = [*range(20), *range(20, count, 997), count - 1]
    integers = [("u8", 0, 255, 8), ("i32", -4, 3, 8), ("i8", -5, 5, 32), ("u16", 0, 65535, 32)]
    integers += [("i64", -(2**63), 2**63 - 1, 64), ("u32", 5, 10**9, 64), ("bool", 0, 1, 8)]
    floats = [("f16", -1, 1, 16), ("f32", -1, 1, 32), ("f32", 3, 1000, 32), ("f64", -1, 1, 64)]
    for name, low, high, width in integers + floats:
        got = np.load(io.BytesIO(copied(f"rand:{name}:{count}:{low}..{high}", f"--seed={seed}")))
        for i in sample:
            field = splitmix(splitmix(seed, 0), i * width // 64) >> i * width % 64 & 2**width - 1
            u = field / 2**width if width < 64 else (field >> 11) / 2**53
            whole = low + (field * (high - low + 1) >> width)
            assert got[i] == got.dtype.type(low * (1 - u) + high * u if name[0] == "f" else whole)
    for name in ("f16", "bf16", "f32"):
        report = json.loads(tensorop("show", f"rand:{name}:99999:-0.3..0.1", "--json"))["tensors"][0]
        assert -0.3 <= report["min"] < -0.29 and 0.09 < report["max"] <= 0.1, report


def show() -> None:
    rng = np.random.default_rng(0)
    arrays: list[Array] = [
        rng.uniform(1, 9, (40, 50)).astype("f4"),
        rng.normal(size=(9, 20, 30)) * 1e-7,
        rng.uniform(-9, 9, 40).round(2).astype("f2"),
        rng.integers(-999, 999, (2, 3, 40)),
        np.array([[1.5, np.nan, 0], [-np.inf, 20, -0.125]], "f4"),
        np.array([1e-9, 1.25, 3e100, np.inf]),
        np.array([True, False]),
    ]
    for array in arrays:
        np.save("x.npy", array)
        text = tensorop("show", "x.npy").decode()
        assert text.endswith(f"\n{array}\n"), f"{text}\n{array}"
        report = json.loads(tensorop("show", "x.npy", "--json"))["tensors"][0]
        finite = array[np.isfinite(array)].astype("f8")
        wanted = [finite.min(), finite.max(), finite.mean(), finite.std()]
        assert np.allclose([report[k] for k in ("min", "max", "mean", "std")], wanted, 1e-9, 0)
        assert (report["nans"], report["zeros"]) == (np.isnan(array).sum(), (array == 0).sum())
        assert sum(report["histogram"]["counts"]) == finite.size


if __name__ == "__main__":
    {f.__name__: f for f in (output_bytes, inputs, random_values, show)}[sys.argv[1]]()
