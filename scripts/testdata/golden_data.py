"""What the makers of golden cases share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Params = dict[str, Any]
# Operator, parameters, inputs, outputs.
Golden = tuple[str, Params, list[Array], list[Array]]

RANDOM = np.random.default_rng(0)


def random(dtype: str, *shape: int) -> Array:
    if dtype == "bool":
        return np.asarray(RANDOM.random(shape) < 0.5)
    if dtype.startswith("float"):
        return RANDOM.uniform(-1, 1, shape).astype(dtype)
    limits = np.iinfo(dtype)
    return np.asarray(RANDOM.integers(limits.min, limits.max, shape, dtype=np.dtype(dtype), endpoint=True))
