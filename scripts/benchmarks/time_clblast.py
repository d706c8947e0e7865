#!/usr/bin/env python3
"""Times CLBlast's SGEMM on square matrices, on the first OpenCL GPU, for comparison with `mat_mul`.

    scripts/benchmarks/time_clblast.py [SIDE]

Needs NumPy and libclblast.so.1 (Debian's libclblast-dev).
"""

import ctypes
import statistics
import sys
import time
from ctypes import byref, c_float, c_size_t, c_uint, c_ulong, c_void_p

import numpy as np

GPU = c_ulong(1 << 2)
COPY_HOST_POINTER = c_ulong(1 << 5)
ROW_MAJOR, NO_TRANSPOSE = 101, 111
LAUNCHES = 15

opencl = ctypes.CDLL("libOpenCL.so.1")
clblast = ctypes.CDLL("libclblast.so.1")


def create(what: str, *arguments: object) -> c_void_p:
    function = getattr(opencl, f"clCreate{what}")
    function.restype = c_void_p
    handle = function(*arguments, None)
    if not handle:
        sys.exit(f"clCreate{what} failed")
    return c_void_p(handle)


def first_gpu() -> c_void_p:
    platforms, count, device = (c_void_p * 16)(), c_uint(), c_void_p()
    opencl.clGetPlatformIDs(len(platforms), platforms, byref(count))
    for platform in platforms[: count.value]:
        if opencl.clGetDeviceIDs(c_void_p(platform), GPU, 1, byref(device), None) == 0:
            return device
    sys.exit("there is no OpenCL GPU")


def main() -> None:
    side = int(sys.argv[1]) if len(sys.argv) > 1 else 4096
    device = first_gpu()
    context = create("Context", None, 1, byref(device), None, None)
    queue = create("CommandQueue", context, device, c_ulong(0))
    data = np.random.default_rng(0).uniform(-1, 1, (side, side)).astype(np.float32)
    start, size, extent = c_void_p(data.ctypes.data), c_size_t(data.nbytes), c_size_t(side)
    a, b, c = (
        (create("Buffer", context, COPY_HOST_POINTER, size, start), c_size_t(0), extent) for _ in range(3)
    )
    form = (ROW_MAJOR, NO_TRANSPOSE, NO_TRANSPOSE, extent, extent, extent)
    seconds = []
    for _ in range(LAUNCHES):
        before = time.perf_counter()
        status = clblast.CLBlastSgemm(*form, c_float(1), *a, *b, c_float(0), *c, byref(queue), None)
        if status != 0 or opencl.clFinish(queue) != 0:
            sys.exit(f"CLBlastSgemm failed with {status}")
        seconds.append(time.perf_counter() - before)
    print(f"CLBlast SGEMM, {side} cubed: {statistics.median(seconds) * 1e6:,.0f} µs by the host's clock")


if __name__ == "__main__":
    main()
