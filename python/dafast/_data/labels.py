"""Labels of any type to class numbers."""

import warnings
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from .. import _core
from .arrays import Array, zeros_and_ones
from .frames import as_series, first_missing
from .placement import on_host

_INT64 = np.dtype(np.int64)


def encode(y: Any) -> tuple[Array, Array]:
    """Return the sorted distinct labels, and each label's position among them as int32."""
    if type(y) is not np.ndarray or y.ndim != 1:
        if (numbered := _category_numbers(y)) is not None:
            keys, pick = numbered
            return _core.encode(keys, partial(_rank, pick))
        y = as_vector(y)
    if y.dtype == _INT64:
        return _core.encode_integers(y)
    if y.dtype.kind == "b":
        y = zeros_and_ones(y).view(bool)
    if y.dtype.kind == "T":
        y = y.astype(object)
    try:
        return _core.encode(y, partial(_rank, y.take))
    except TypeError:  # Lists and the like cannot be hashed.
        _check_objects(y, np.arange(len(y)))
        raise


def union(classes: Array, others: Array) -> Array:
    """The sorted labels of both, which must be of one kind."""
    if len(classes) == 0 or len(others) == 0:
        return np.sort(classes if len(others) == 0 else others)
    if len(kinds := {_kind_of(classes), _kind_of(others)}) > 1:
        mixed = " and ".join(sorted(kinds, reverse=True))
        raise ValueError(f"labels mix {mixed}: {classes[0]!r} and {others[0]!r}")
    both = np.union1d(classes, others)
    if both.dtype.kind != "f" or classes.dtype.kind == others.dtype.kind:
        return both
    # NumPy takes uint64 with int64, or either with floats, to float64, which rounds large labels.
    exact = sorted({int(label) for label in (*classes.tolist(), *others.tolist())})
    if "f" in (classes.dtype.kind, others.dtype.kind) and both.tolist() == exact:
        return both
    for dtype in (np.int64, np.uint64):
        if np.iinfo(dtype).min <= exact[0] and exact[-1] <= np.iinfo(dtype).max:
            return np.array(exact, dtype)
    raise ValueError(f"no integer type holds labels from {exact[0]} to {exact[-1]}")


def _kind_of(labels: Array) -> str:
    if isinstance(labels[0], str):
        return "text"
    return {"S": "bytes", "M": "dates", "m": "durations"}.get(labels.dtype.kind, "numbers")


def positions(classes: Array, among: Array) -> Array:
    if among.dtype.kind in "iu":
        classes = classes.astype(among.dtype, copy=False)  # Mixed types would meet as floats.
    return among.searchsorted(classes).astype(np.int32)


def _category_numbers(y: Any) -> tuple[Array, Callable[[Array], Array]] | None:
    """Numbers that stand for a column's texts, and a function that gives the texts of some rows.

    Making a Python string of every label would take longer than the fit.
    """
    if hasattr(y, "factorize") and y.ndim == 1:
        # narwhals has no call that is as fast as these two of pandas.
        if y.dtype.kind != "O" or y.dtype == object:
            return None
        values = getattr(y, "array", y)
        keys = values.codes if hasattr(values, "codes") else values.factorize()[0]
        return np.asarray(keys), lambda rows: np.asarray(values.take(rows))
    series = None if hasattr(type(y), "columns") else as_series(y)
    if series is None or len(series) == 0:
        return None
    import narwhals as nw

    if series.dtype not in (nw.String, nw.Categorical, nw.Enum):
        return None
    _refuse_missing(series)
    distinct = list(dict.fromkeys(series.unique().to_list()))
    keys = series.replace_strict(distinct, range(len(distinct)), return_dtype=nw.Int32)
    return keys.to_numpy(), lambda rows: series[rows].to_numpy()


def _refuse_missing(y: Any) -> None:
    if (row := first_missing(y)) is not None:
        raise ValueError(f"y has a missing label (NaN) at row {row}; label the row or drop it")


def as_vector(y: Any) -> Array:
    """The labels as a 1-D array."""
    if y is None:
        raise ValueError("fitting requires y to be passed, but the target y is None")
    _refuse_missing(y)
    labels = np.asarray(on_host(y))
    if labels.dtype.kind == "U" and isinstance(y, list | tuple) and labels.ndim == 1:
        # NumPy turns a NaN or a number among texts into text.
        _check_objects(np.asarray(y, dtype=object), np.arange(len(y)))
    if labels.ndim == 2 and labels.shape[1] == 1:
        from sklearn.exceptions import DataConversionWarning

        text = "A column-vector y was passed when a 1d array was expected. Use y.ravel()."
        warnings.warn(text, DataConversionWarning, stacklevel=2)
        return labels.ravel()
    if labels.ndim != 1:
        raise ValueError(f"y should be a 1d array of labels, got shape {labels.shape}")
    return labels


def _rank(pick: Callable[[Array], Array], rows: Array) -> tuple[Array, Array]:
    """Sort the labels at `rows`, which are one of each distinct bit pattern."""
    labels = pick(rows)
    if labels.dtype == object:
        _check_objects(labels, rows)
        values = labels.tolist()
        ranks = {label: k for k, label in enumerate(sorted(set(values)))}
        classes = np.fromiter(ranks, object, len(ranks))
        if len(classes) and isinstance(classes[0], Real | np.bool_):
            classes = np.array(classes.tolist())
        return classes, np.fromiter(map(ranks.__getitem__, values), np.int32, len(values))
    if labels.dtype.kind in "fcmM":
        _check_numbers(labels, rows)
    order = labels.argsort()
    classes = labels[order]
    repeated = classes[1:] == classes[:-1]
    if repeated.any():
        classes = classes[np.r_[True, ~repeated]]
    return classes, classes.searchsorted(labels)


def _check_numbers(labels: Array, rows: Array) -> None:
    if not (finite := np.isfinite(labels)).all():
        at = finite.argmin()
        what = "infinity" if np.isinf(labels[at]) else "NaN"
        raise ValueError(f"Input y contains {what} at row {rows[at]}; label the row or drop it")
    if labels.dtype.kind == "c" or (labels.dtype.kind == "f" and (labels % 1).any()):
        raise ValueError(
            "Unknown label type: continuous. Labels must be whole numbers, text or booleans."
        )


def _check_objects(labels: Array, rows: Array) -> None:
    if all(issubclass(kind, str) for kind in set(map(type, labels))):
        return
    for row, label in zip(rows, labels, strict=True):
        if label is None or (str(label) in ("nan", "<NA>", "NaT") and not isinstance(label, str)):
            raise ValueError(f"y has a missing label (NaN) at row {row}; label the row or drop it")
    if not all(isinstance(label, Real | np.bool_) for label in labels):
        kinds = ", ".join(sorted({type(label).__name__ for label in labels}))
        raise ValueError(
            f"Unknown label type: y holds {kinds}. Labels must be all numbers or all text."
        )
    _check_numbers(labels.astype(np.float64), rows)
