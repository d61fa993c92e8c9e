"""Other libraries' tensors in the CPU's memory, and bfloat16, as NumPy arrays without a copy."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _core

#: NumPy has no bfloat16. The core reads the bits in such records.
BFLOAT16 = np.dtype([("bfloat16", np.uint16)], align=True)


def as_numpy(X: Any) -> NDArray[Any]:
    """As ``np.asarray``, but with DLPack where that alone can view `X`."""
    if hasattr(type(X), "__dlpack__") and not isinstance(X, np.ndarray):
        if str(getattr(X, "dtype", "")).endswith("bfloat16"):
            return _core.bfloat16_bits(X.__dlpack__()).view(BFLOAT16)
        if not hasattr(type(X), "__array__"):
            return np.from_dlpack(X)
    values = np.asarray(X)
    is_from_ml_dtypes = values.dtype.type.__name__ == "bfloat16"
    return values.view(BFLOAT16) if is_from_ml_dtypes else values


def without_bfloat16(values: NDArray[Any]) -> NDArray[Any]:
    """bfloat16 as float32, which is exact, and anything else as it is."""
    if values.dtype != BFLOAT16:
        return values
    return np.left_shift(values["bfloat16"], 16, dtype=np.uint32).view(np.float32)
