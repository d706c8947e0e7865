"""Golden cases at the ends of f32's range. Their answers come from NumPy, in f64."""

from collections.abc import Iterator

import numpy as np
from golden_data import Golden


def extremes() -> Iterator[Golden]:
    # A row each of subnormals, of those beside small normal numbers, and of values whose sum overflows.
    rows = np.array(
        [[1e-45, 3e-45, 0, 7e-45], [1e-39, 3e-38, 2e-45, 5e-37], [3e38, 2e38, 1e38, 1]], np.float32
    )
    wide = rows.astype(np.float64)
    for p in (1, 2):
        normalised = wide / np.linalg.norm(wide, p, axis=1, keepdims=True)
        yield "lp_normalization", {"p": p}, [rows], [normalised.astype(np.float32)]
    yield "reduce_log_sum", {"axes": [1]}, [rows], [np.log(wide.sum(1, keepdims=True)).astype(np.float32)]
    planes = np.array([[[3e20, 4e20], [3e-25, 4e-25]]], np.float32)
    yield "global_lp_pool", {}, [planes], [np.array([[[5e20], [5e-25]]], np.float32)]

    # Parameters that carry a subnormal into the normal range, or a normal number out of it.
    x = np.array([-1e-39, 1e-39, -1e-44, -1e-3, -1e-30, -0.0], np.float32)
    wide = x.astype(np.float64)
    elu = np.where(wide < 0, 2 * np.expm1(wide), wide)
    yield "elu", {"alpha": 2e38}, [x], [np.where(wide < 0, 1e38 * elu, wide).astype(np.float32)]
    yield "selu", {"alpha": 2, "gamma": 1e38}, [x], [(1e38 * elu).astype(np.float32)]
    celu = np.where(wide < 0, 1e36 * np.expm1(wide / 1e36), wide)
    yield "celu", {"alpha": 1e36}, [x], [celu.astype(np.float32)]
    yield (
        "hard_sigmoid",
        {"alpha": 1e38, "beta": 0.5},
        [x],
        [np.clip(1e38 * wide + 0.5, 0, 1).astype(np.float32)],
    )
    x = np.array([-1e-38, np.inf], np.float32)
    yield "selu", {"alpha": 3e38, "gamma": 2}, [x], [np.array([-6, np.inf], np.float32)]
    yield "hard_sigmoid", {"alpha": 0}, [x], [np.array([0.5, np.nan], np.float32)]

    # The exponential is beyond f32, and the result is not.
    x = np.array([-44.5, -44.6, -30], np.float32)
    yield "celu", {"alpha": -0.5}, [x], [(-0.5 * np.expm1(-2 * x.astype(np.float64))).astype(np.float32)]

    # Between pixels the cubic filter has weights of both signs, also where they all fall on one pixel.
    params = {"sizes": [2], "mode": "cubic", "coordinate_transformation_mode": "asymmetric"}
    yield "resize", params, [np.array([np.inf], np.float32)], [np.array([np.inf, np.nan], np.float32)]
