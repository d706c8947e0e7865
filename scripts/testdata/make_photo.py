#!/usr/bin/env python3
"""Writes testdata/photo.jpg from testdata/image.npy, and other kinds of JPEG with Pillow's pixels for each.

Needs Pillow. In testdata/jpeg.npz, KIND holds the pixels and KIND_file the file's bytes.
"""

import io
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

TESTDATA = Path(__file__).resolve().parents[2] / "testdata"


def main() -> None:
    planes = np.load(TESTDATA / "image.npy")[0]
    photo = Image.fromarray(np.round(planes.transpose(1, 2, 0) * 255).astype(np.uint8))
    photo.save(TESTDATA / "photo.jpg", quality=90)
    arrays: dict[str, Any] = {"photo": np.asarray(Image.open(TESTDATA / "photo.jpg"))}
    part = photo.crop((55, 20, 92, 49))  # No whole number of blocks either way.
    kinds: list[tuple[str, str, dict[str, Any]]] = [
        ("progressive", "RGB", {"progressive": True}),
        ("full_chroma", "RGB", {"subsampling": 0, "restart_marker_rows": 1}),
        ("grey", "L", {}),
        ("cmyk", "CMYK", {}),
    ]
    for kind, mode, options in kinds:
        file = io.BytesIO()
        part.convert(mode).save(file, "JPEG", **options)
        arrays[f"{kind}_file"] = np.frombuffer(file.getvalue(), np.uint8)
        arrays[kind] = np.asarray(Image.open(file))
    # The last byte of Adobe's marker says that the same numbers are YCCK.
    ycck = bytearray(arrays["cmyk_file"])
    ycck[ycck.index(b"Adobe") + 11] = 2
    arrays["ycck_file"] = np.frombuffer(ycck, np.uint8)
    arrays["ycck"] = np.asarray(Image.open(io.BytesIO(ycck)))
    np.savez_compressed(TESTDATA / "jpeg.npz", **arrays)


if __name__ == "__main__":
    main()
