"""The `priors` parameter."""

import warnings

import numpy as np
from numpy.typing import ArrayLike


def as_priors(priors: ArrayLike | None) -> list[float]:
    if priors is None:
        return []
    values = np.asarray(priors, dtype=np.float64)
    if values.ndim != 1 or values.size == 0:
        raise ValueError(f"priors must have one entry for each class, got shape {values.shape}")
    if (values >= 0).all() and values.any() and abs(values.sum() - 1) > 1e-5:
        warnings.warn("The priors do not sum to 1. Renormalizing", UserWarning, stacklevel=5)
    return values.tolist()
