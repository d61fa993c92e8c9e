"""Which rows and columns a plot shows."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._data.arrays import Array, SparseRows, as_rows, for_users
from .._data.frames import column_names
from .._data.labels import encode, positions, union
from .._reports.layout import feature_names, format_list

#: More points than this hide one another, and only make drawing slow.
MAX_POINTS = 5000
# A rare class keeps this many rows, so that it still shows its shape.
_LEAST_OF_A_CLASS = 30
# Beyond this, the panels of all pairs are too small to read.
_MOST_FEATURES = 10


class Sample(NamedTuple):
    """The rows to draw, out of `n_rows`, and the position of each one's label in `classes`."""

    rows: Array
    codes: Array
    classes: Array
    n_rows: int

    @property
    def caption(self) -> str | None:
        drawn = len(self.rows)
        return None if drawn == self.n_rows else f"{drawn:,} of {self.n_rows:,} rows"


def draw_sample(X: Any, y: Any, max_points: int | None, known: Array | None = None) -> Sample:
    """The same share of each class, and the same rows at every call.

    The `known` classes of a model keep their positions, and so their colours, if `y` lacks some.
    """
    if max_points is not None and not (isinstance(max_points, Integral) and max_points > 0):
        raise ValueError(f"max_points must be a positive integer or None, got {max_points!r}")
    labels, codes = encode(y)
    n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
    if len(codes) != n_rows:
        raise ValueError(f"X has {n_rows} rows but y has {len(codes)} labels")
    rows = np.arange(n_rows)
    if max_points is not None and n_rows > max_points:
        generator = np.random.default_rng(0)
        by_class = np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
        least = min(_LEAST_OF_A_CLASS, max(max_points // len(labels), 1))
        sizes = [min(len(r), max(len(r) * max_points // n_rows, least)) for r in by_class]
        chosen = [
            generator.choice(members, size, replace=False)
            for members, size in zip(by_class, sizes, strict=True)
        ]
        rows = np.sort(np.concatenate(chosen))
    classes = labels if known is None else union(known, labels)
    return Sample(rows, positions(labels, classes)[codes[rows]], classes, n_rows)


def without_offset(X: Any) -> Any:
    """A copy near the origin: scikit-learn's variances lose their digits to a large offset."""
    values = for_users(as_rows(X)).astype(np.float64)
    if isinstance(values, np.ndarray):
        values -= values[0].copy()
    return values


def select_features(X: Any, features: Sequence[int | str] | None) -> tuple[Array, list[str]]:
    """The chosen columns as a dense array, and their names."""
    rows = as_rows(X)
    _core.check_finite(rows)
    names = feature_names(column_names(X), rows.shape[1])
    if features is None and len(names) > _MOST_FEATURES:
        raise ValueError(
            f"X has {len(names)} features, too many to draw every pair; choose some with features="
        )
    columns = [_column(f, names) for f in (range(len(names)) if features is None else features)]
    if len(columns) < 2:
        raise ValueError(f"a plot of pairs needs at least 2 features, got {len(columns)}")
    values = for_users(rows)[:, columns]
    return values.toarray() if isinstance(rows, SparseRows) else values, [names[j] for j in columns]


def _column(feature: int | str, names: list[str]) -> int:
    if isinstance(feature, Integral) and -len(names) <= int(feature) < len(names):
        return int(feature)
    if feature not in names:
        raise ValueError(f"X has no feature {feature!r}; it has {format_list(names)}")
    return names.index(str(feature))
