"""Writes a starting corpus for each fuzz target into the folder given."""

import io
import json
import struct
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx_writer as onnx

CALLS = [
    "max_pool\nkernel_shape=3,3\nstrides=[2,2]\npads=1\nceil_mode=true\ndilations=1",
    'AveragePool\n{"kernel_shape": [2], "auto_pad": "SAME_UPPER", "layout": "nhwc"}',
    "strided_slice\nindex=None, ..., 1:-1:2, ::-1",
    "strided_slice\nbegin=0,1\nend=(2,3)\nstrides=1,-1\nellipsis_mask=1\nshrink_axis_mask=2",
    "slice\nstarts=0\nends=-1\naxes=1\nsteps=2",
    "pad\npads=1\nmode=reflect\nconstant_value=-inf\naxes=0",
    "crop_and_resize\ncrop_size=2,2\nextrapolation_value=.5",
    "copy\noffset=0,1",
]
SOURCES = [
    "rand:f16:2x3:-0.1..1e2",
    "rand:u64:8:0..18446744073709551615",
    "rand:i8:scalar:-3..4",
    "raw:f32:2x3:dump.bin",
    "a.npz:key",
    '{"dtype": "f32", "shape": [3], "data": [1e-9, "nan", -0]}',
    '{"dtype": "int64", "shape": [2, 2], /* filled */ "data": -7}',
]


def png(depth: int, colour: int, row_bytes: int) -> bytes:
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", 2, 2, depth, colour, 0, 0, 0),
        *([b"PLTE" + bytes(6)] if colour == 3 else []),
        b"IDAT" + zlib.compress(bytes(2 + 2 * row_bytes)),
        b"IEND",
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks
    )


def tensor_files() -> Iterator[bytes]:
    cube = np.arange(12).reshape(2, 3, 2)
    for array in (cube.astype("<f4"), np.asfortranarray(cube.astype(">i2")), cube > 3):
        buffers = io.BytesIO(), io.BytesIO(), io.BytesIO()
        np.save(buffers[0], array)
        np.savez(buffers[1], a=array, b=array)
        np.savez_compressed(buffers[2], a=array)
        yield from (buffer.getvalue() for buffer in buffers)
    header = json.dumps({"w": {"dtype": "BF16", "shape": [2], "data_offsets": [0, 4]}}).encode()
    yield struct.pack("<Q", len(header)) + header + bytes(4)
    yield from (png(16, 2, 12), png(1, 0, 1), png(8, 3, 2))
    with np.load(Path(__file__).parents[3] / "testdata" / "jpeg.npz") as jpegs:
        yield from (jpegs[f"{kind}_file"].tobytes() for kind in ("progressive", "full_chroma", "grey"))


def case_texts() -> Iterator[bytes]:
    yield from (call.encode() for call in CALLS)
    text = """// comment\r\n{"version": 1, "cases": [{"name": "a", "op": "lp_pool", "seed": 1,
      "params": {"kernel_shape": [2, 2], "p": 3}, "inputs": ["x.npy"], "expect": [{}],
      "atol": 0, "rtol": 1e-3, "ulp": 2, "refused": false, "xfail": ["gles"]}]}"""
    yield from (text.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16"))


def model_files() -> Iterator[bytes]:
    node, port, tensor = onnx.node, onnx.port, onnx.tensor
    x, y = [port("x", "f4", ["n", 2, 4, 4])], [port("y")]
    weights = [
        tensor("w", np.ones((2, 2, 1, 1), "f4")),
        tensor("s", [1, 1, 2, 2], "f4"),
        tensor("i", [1, -1]),
    ]
    body = onnx.graph([node("Add", "v,x", "u")], [port("n"), port("c"), port("v")], [port("c"), port("u")])
    branch = onnx.graph([node("Neg", "x", "z")], [], [port("z")])
    for nodes in (
        [node("Conv", "x,w", "c", pads=[0, 1, 0, 1], group=1), node("Clip", "c,,", "y", "clip")],
        [node("Shape", "x", "t"), node("Gather", "t,i", "g", axis=0), node("Expand", "x,g", "y")],
        [node("Upsample", "x,s", "u", mode="linear"), node("Softmax", "u", "y", axis=1)],
        [node("Constant", "", "k", value_ints=[2, -1]), node("Reshape", "x,k", "y")],
        [node("Add", "x,s", "a", broadcast=1, axis=2), node("Pad", "a", "y", pads=[1] * 8, value=0.5)],
        [
            node("Constant", "", "b", value=tensor("", True)),
            node("If", "b", "y", then_branch=branch, else_branch=branch),
        ],
        [node("Loop", "i,,x", "y", body=body), node("Scan", "x,x,x", "p,q", body=body, num_scan_inputs=1)],
        [
            node("Split", "x", "a,b", axis=1),
            node("Concat", "a,b", "c", axis=-1),
            node("Cast", "c", "y", to=10),
        ],
    ):
        yield from (onnx.model(onnx.graph(nodes, x, y, weights), version) for version in (6, 18))
    leaky = onnx.function("Leaky", "a", "b", [node("LeakyRelu", "a", "b", alpha=onnx.Reference("slope"))])
    stored = [onnx.external("e", "f4", [2], location="e.bin", offset=0, length=8)]
    typed = [onnx.header("t", "f4", [2]) + onnx.field(4, [1.0, 2.0])]
    spread = [onnx.sparse(tensor("p", [1, 2], "f4"), [0, 3], [2, 2])]
    calls = [node("local.Leaky", "t", "l", slope=0.1), node("MatMul", "l,p", "y")]
    yield from (
        onnx.model(onnx.graph(calls, [], y, [*typed, *more], spread), 18, [leaky]) for more in ([], stored)
    )


def main() -> None:
    corpora = {
        "tensor_file": list(tensor_files()),
        "source_text": [source.encode() for source in SOURCES],
        "case_text": list(case_texts()),
        "model_file": list(model_files()),
    }
    for target, seeds in corpora.items():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        for index, seed in enumerate(seeds):
            (folder / f"seed-{index}").write_bytes(seed)


if __name__ == "__main__":
    main()
