"""A landmark fit on a Dask collection."""

from functools import reduce
from operator import add
from typing import Any

import dask
import numpy as np
from sklearn.base import clone

from . import _core
from ._dask import Blocks, numbered, tree
from ._input import Array, SparseRows, as_rows, for_users, result_dtype, take_rows
from ._labels import Dataset, encode, positions, union
from ._landmarks import LandmarkFit
from ._statistics import ClassStatistics


def fit_landmarks(estimator: Any, X: Any, y: Any) -> tuple[Any, Array, Any, Any]:
    """The core model, classes, landmarks and dtype of the fit that one machine would make."""
    if estimator.n_landmarks is None or estimator.kernel == "precomputed":
        raise ValueError("a kernel fit on Dask needs n_landmarks and a kernel function")
    blocks = Blocks(X, y)
    surveys = dask.compute(*blocks.map(_survey, blocks.labels))
    classes = reduce(union, (own for own, _, _ in surveys))
    sizes = np.zeros((len(surveys), len(classes)), dtype=np.int64)
    for row, (own, counts, _) in zip(sizes, surveys, strict=True):
        row[positions(own, classes)] = counts
    if sizes.sum() == 0:
        raise ValueError("X has 0 sample(s) while a minimum of 1 is required.")

    seed, resolved = estimator._seed(), clone(estimator)
    if estimator.gamma == "scale":
        entries = reduce(add, (entries for _, _, entries in surveys))
        variance = entries.within.item() / entries.counts.item()
        resolved.gamma = 1 / (X.shape[1] * variance) if variance > 0 else 1.0
    chosen = _core.landmark_rows(int(sizes.sum()), estimator.n_landmarks, seed)
    ends = sizes.sum(axis=1).cumsum()
    parts = np.split(chosen, chosen.searchsorted(ends[:-1]))
    own_rows = [rows - start for rows, start in zip(parts, [0, *ends[:-1]], strict=True)]
    context = blocks.labels, blocks.shared(classes)
    earlier = list(sizes.cumsum(axis=0) - sizes)
    samples = blocks.map(_calibration_sample, *context, blocks.shared(sizes.sum(axis=0)), earlier)
    # The sample stays on the workers. In one graph with the next pass, which needs all of it,
    # it would keep every block in memory.
    stacked, sample = dask.persist(
        dask.delayed(_stack)(*blocks.map(_take, own_rows)), dask.delayed(_join)(*samples)
    )
    landmarks = stacked.compute()

    fit = blocks.shared(LandmarkFit(resolved, landmarks, seed))
    statistics = tree(add, blocks.map(_landmark_statistics, *context, fit))
    copies = tree(add, blocks.map(_count_copies, *context, [sample] * len(surveys)))
    stored = dask.delayed(_solve_landmarks)(fit[0], statistics, sample, copies).compute()
    return _core.ModelFile.from_bytes(stored).content, classes, landmarks, result_dtype(landmarks)


def _survey(X: Any, y: Any) -> tuple[Array, Array, ClassStatistics]:
    """A block's classes, their sizes, and the statistics of all its entries as one column."""
    rows = as_rows(X, allow_empty=True)
    _core.check_finite(rows)
    classes, codes = encode(y)
    values = rows.data if isinstance(rows, SparseRows) else rows.ravel(order="K")
    entries = ClassStatistics().update(values[:, np.newaxis], np.zeros(len(values), np.uint8))
    if zeros := rows.shape[0] * rows.shape[1] - len(values):
        entries.update([[0.0]], [0], [zeros])
    return classes, np.bincount(codes, minlength=len(classes)), entries


def _take(X: Any, rows: Array) -> Any:
    return take_rows(as_rows(X, allow_empty=True), rows)


def _stack(*parts: Any) -> Any:
    if not isinstance(parts[0], SparseRows):
        return np.concatenate(parts)
    from scipy.sparse import vstack

    return as_rows(vstack([for_users(part) for part in parts]), allow_empty=True)


def _landmark_statistics(X: Any, y: Any, classes: Array, fit: LandmarkFit) -> ClassStatistics:
    if X.shape[0] == 0:
        return ClassStatistics(per_class=False)
    core = fit.statistics(numbered(X, y, None, classes))
    return ClassStatistics._of(core, classes, None, np.float64)


def _calibration_sample(X: Any, y: Any, classes: Array, sizes: Array, earlier: Array) -> Dataset:
    data = numbered(X, y, None, classes)
    return data.take(_core.calibration_rows(data.codes, sizes, earlier))


def _join(*samples: Dataset) -> Dataset:
    codes = np.concatenate([sample.codes for sample in samples])
    return Dataset(_stack(*(sample.X for sample in samples)), codes, samples[0].n_classes)


def _realigned(sample: Dataset) -> Dataset:
    """A copy, because arrays that come off a network may be unaligned."""
    return sample.take(np.arange(len(sample.codes)))


def _count_copies(X: Any, y: Any, classes: Array, sample: Dataset) -> Array:
    if X.shape[0] == 0 or len(sample.codes) == 0:
        return np.zeros(len(sample.codes))
    return _core.count_copies(_realigned(sample), numbered(X, y, None, classes))


def _solve_landmarks(
    fit: LandmarkFit, statistics: ClassStatistics, sample: Dataset, copies: Array
) -> bytes:
    model = fit.solve(statistics._core, _realigned(sample), np.array(copies))
    return _core.ModelFile(model, [], [], {}).to_bytes()
