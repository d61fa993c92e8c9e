"""`ClassStatistics` and the scatter matrices. Neither needs scikit-learn."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._data.arrays import Array, as_dense, as_rows, result_dtype
from .._data.errors import with_names
from .._data.frames import column_names
from .._data.labels import encode
from .._data.sources import add_rows, labelled_rows
from .._data.statistics import LabelledStatistics
from .._predictor import files


class ClassStatistics(LabelledStatistics):
    """Counts, means and scatter of each class: all that LDA, QDA and RDA need of the rows.

    ``a + b`` gives the statistics of the rows of both. ``estimator.fit_statistics(statistics)``
    fits a model. A call that raises leaves the statistics as they were.

    Parameters
    ----------
    per_class : bool, default=True
        With False only the pooled scatter is kept, which is enough for LDA.

    Attributes
    ----------
    classes : ndarray of shape (n_classes,)
    feature_names : list of str or None
    """

    __module__ = "dafast"

    @classmethod
    def from_moments(
        cls,
        classes: ArrayLike,
        counts: ArrayLike,
        means: ArrayLike,
        within: ArrayLike | None = None,
        scatters: ArrayLike | None = None,
    ) -> Self:
        """Statistics that were computed elsewhere. Give either `within` or `scatters`.

        Parameters
        ----------
        classes, counts : array-like of shape (n_classes,)
            The labels in any order, and the number or weight of each one's rows.
        means : array-like of shape (n_classes, n_features)
            A frame also gives the features' names.
        within : array-like of shape (n_features, n_features), optional
            The sums of squares and products about the class means, which is enough for LDA.
        scatters : array-like of shape (n_classes, n_features, n_features), optional
            The same for each class alone: its covariance times its count.
        """
        if (within is None) == (scatters is None):
            raise ValueError("give either within or scatters, and not both")
        labels, codes = encode(classes)
        if len(labels) < len(codes):
            raise ValueError(f"classes has {labels[np.bincount(codes).argmax()]} more than once")
        names, centres = column_names(means), as_dense(as_rows(means, "means"))
        n_classes, width = len(labels), centres.shape[1]
        _check_shape("counts", counts, (n_classes,))
        _check_shape("means", centres, (n_classes, width))
        order = codes.argsort()
        if scatters is None:
            _check_shape("within", within, (width, width))
            scatter = as_rows(within, "within")
        else:
            _check_shape("scatters", scatters, (n_classes, width, width))
            scatter = as_rows(np.asanyarray(scatters)[order].reshape(-1, width), "scatters")
        sizes = np.asarray(counts, np.float64)[order]
        core = with_names(
            labels, names, _core.Statistics.from_scatter, sizes, centres[order], scatter
        )
        return cls._of(core, labels, names, result_dtype(centres))

    @classmethod
    def _from_stored(cls, stored: files.Stored) -> Self:
        return cls._of(stored.content, stored.classes, stored.names, stored.dtype)

    def update(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Add a batch of rows, which may bring new classes. Returns these statistics."""
        if type(X) is np.ndarray:
            self._add_rows(X, y, sample_weight, None)
        else:
            add_rows(self, X, y, sample_weight)
        return self

    def __getstate__(self) -> bytes:
        attributes = {"dtype": np.dtype(self._dtype).name}
        return files.pack(self._core, self.classes, self.feature_names, attributes).to_bytes()

    def __setstate__(self, state: bytes) -> None:
        stored = files.unpack(_core.ModelFile.from_bytes(state))
        vars(self).update(vars(self._from_stored(stored)))

    def __repr__(self) -> str:
        return (
            f"<ClassStatistics of {self.counts.sum():g} rows, {self.n_features} features and "
            f"{len(self.classes)} classes, per_class={self.per_class}>"
        )


def _check_shape(name: str, values: Any, shape: tuple[int, ...]) -> None:
    if np.shape(values) != shape:
        raise ValueError(f"{name} has shape {np.shape(values)}, but it must have shape {shape}")


class ScatterMatrices(NamedTuple):
    """``within + between`` is the scatter of all rows about their mean."""

    within: Array
    between: Array
    means: Array
    counts: Array
    classes: Array


def scatter_matrices(
    X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
) -> ScatterMatrices:
    """The within-class and between-class sums of squares and products.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
    y : array-like of shape (n,)
    sample_weight : array-like of shape (n,), optional
        Integer weights equal repeated rows.

    Returns
    -------
    ScatterMatrices
        ``within`` and ``between`` of shape (d, d), ``means`` of shape (n_classes, d), and
        ``counts`` and ``classes`` of shape (n_classes,).
    """
    statistics = labelled_rows(X, y, sample_weight).statistics(per_class=False)
    core, classes, dtype = statistics._core, statistics.classes, statistics._dtype
    within, between, means = (
        part.astype(dtype, copy=False) for part in (core.within(), core.between(), core.means())
    )
    if not (np.isfinite(within.trace()) and np.isfinite(between.trace())):
        raise ValueError(f"the scatter of X overflows {np.dtype(dtype)}; rescale X")
    return ScatterMatrices(within, between, means, core.counts(), classes)
