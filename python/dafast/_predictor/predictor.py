"""A fitted model as plain data."""

import os
from collections.abc import Mapping
from functools import partial
from numbers import Integral
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import _core
from .._data.arrays import Array, Rows
from .._data.columns import Columns
from .._data.errors import with_names
from .._data.sources import rank_rows, score_rows
from . import files, weights

if TYPE_CHECKING:  # Annotations quote it, since inspect.signature evaluates them.
    from onnx import ModelProto

type Method = Literal[
    "transform", "predict", "predict_proba", "predict_log_proba", "decision_function"
]

# Below this, looking the labels up is quicker than finding out that there is no need.
_MANY_ROWS = 1000


class Predictor:
    """A fitted model and nothing else: no rows, no statistics, no scikit-learn.

    Get one from a fitted estimator's ``predictor()``, from `load`, or from weights that were
    trained elsewhere. It never changes, so threads may share it.

    The scoring methods take what the estimators take. A frame must have the model's columns, if
    they are known; a plain array is taken to have them. `out` is an array of float32 or float64,
    with the shape of the result, to fill and return. A call that raises may have filled part of it.
    """

    __module__ = "dafast"

    _model: _core.Predictor
    _classes: Array
    _names: list[str] | None

    def __init__(self) -> None:
        raise TypeError(
            "get a Predictor from an estimator's predictor(), or from Predictor.load, from_linear, "
            "from_projection or from_sklearn"
        )

    @classmethod
    def _of(cls, model: _core.Predictor, classes: Array, names: list[str] | None) -> Self:
        predictor = cls.__new__(cls)
        predictor._model = model
        predictor._classes = classes
        predictor._names = names
        return predictor

    @classmethod
    def from_linear(
        cls, coef: ArrayLike, intercept: ArrayLike, classes: ArrayLike | None = None
    ) -> Self:
        """The classifier whose ``decision_function`` is ``X @ coef.T + intercept``.

        Parameters
        ----------
        coef : array-like of shape (n_classes, n_features)
            With two classes, it may be one row: the log odds of the second.
        intercept : array-like of shape (n_classes,)
            One for each row of `coef`, or one number for all.
        classes : array-like of shape (n_classes,), optional
            The labels, in the order of the rows. By default 0, 1, and so on.
        """
        model = weights.linear_model(coef, intercept)
        return cls._of(model, weights.class_labels(classes, model.n_classes), None)

    @classmethod
    def from_projection(cls, axes: ArrayLike, centre: ArrayLike | None = None) -> Self:
        """The projection ``(X - centre) @ axes``. It has no classes, so it only transforms.

        Parameters
        ----------
        axes : array-like of shape (n_features, n_components)
        centre : array-like of shape (n_features,), optional
        """
        return cls._of(weights.projection_model(axes, centre), np.empty(0, np.int64), None)

    @classmethod
    def from_sklearn(cls, estimator: Any) -> Self:
        """The model of a fitted LDA or QDA of scikit-learn."""
        model = weights.sklearn_model(estimator)
        classes = weights.class_labels(estimator.classes_, model.n_classes)
        names = getattr(estimator, "feature_names_in_", None)
        return cls._of(model, classes, None if names is None else names.tolist())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Open any model file that holds a model, a predictor's or an estimator's."""
        return cls._from_file(_core.ModelFile.load(os.fsencode(path)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the arrays, labels and feature names to a model file."""
        self._to_file().save(os.fsencode(path))

    def to_onnx(self, dtype: DTypeLike = "float32") -> "ModelProto":  # noqa: UP037
        """The model as a graph of ONNX's standard operators. It needs the onnx package.

        The input is "X", with any number of rows. The outputs are "label" and "probabilities" if
        the model has classes, and "scores", its `transform`, if it has axes.

        Parameters
        ----------
        dtype : {"float32", "float64"}
            The type of the input and the outputs. Where float32 would cost more than 1e-4, the
            graph computes in float64 between them.
        """
        from ..onnx._export import export

        return export(self, dtype)

    @classmethod
    def _from_file(cls, file: _core.ModelFile) -> Self:
        return cls._of(file.predictor(), files.classes_of(file), file.feature_names or None)

    def _to_file(self) -> _core.ModelFile:
        return files.pack(self._model, self._classes, self._names, {})

    def __getstate__(self) -> Any:
        return self._to_file().to_bytes()

    def __setstate__(self, state: Any) -> None:
        vars(self).update(vars(self._from_file(_core.ModelFile.from_bytes(state))))

    @property
    def classes(self) -> Array:
        """The labels, in the order of the columns of `predict_proba`. Empty for a projection."""
        return _read_only(self._classes.view())

    @property
    def feature_names(self) -> list[str] | None:
        """The names of the columns, if the model was fitted on a frame."""
        return None if self._names is None else list(self._names)

    @property
    def n_features(self) -> int:
        """The width of `X`."""
        return self._model.n_features

    @property
    def n_components(self) -> int:
        """The width of `transform`, or 0 for a model without axes."""
        return self._model.n_components

    @property
    def arrays(self) -> Mapping[str, Array]:
        """A read-only copy of the arrays that define the model. docs/predictor.md lists them."""
        arrays = self._model.arrays()
        return MappingProxyType({name: _read_only(array) for name, array in arrays.items()})

    def __repr__(self) -> str:
        return (
            f"<Predictor of {self.n_features} features, {len(self._classes)} classes and "
            f"{self.n_components} components>"
        )

    def transform(self, X: ArrayLike, out: Array | None = None) -> Array:
        """The rows on the discriminant axes, of shape (n_samples, n_components)."""
        return self._score("transform", X, out)

    def predict(self, X: ArrayLike) -> Array:
        """The most probable class of each row or, with costs, the least costly to expect."""
        return self._score("predict", X)

    def predict_proba(self, X: ArrayLike, out: Array | None = None) -> Array:
        """Posterior probabilities, of shape (n_samples, n_classes)."""
        return self._score("predict_proba", X, out)

    def predict_log_proba(self, X: ArrayLike, out: Array | None = None) -> Array:
        """Their logarithms, accurate where the probabilities underflow."""
        return self._score("predict_log_proba", X, out)

    def decision_function(self, X: ArrayLike, out: Array | None = None) -> Array:
        """Log posteriors up to a constant for each row, of shape (n_samples, n_classes).

        With two classes, the log odds of ``classes[1]``, of shape (n_samples,).
        """
        return self._score("decision_function", X, out)

    def predict_top(self, X: ArrayLike, k: int) -> tuple[Array, Array]:
        """The `k` most probable classes of each row, from the first down, and their probabilities.

        Both have shape (n_samples, k). No array with a column for every class is made.
        """
        return self._rank(X, k)

    def _rank(self, X: Any, k: int, owner: str | None = None) -> tuple[Any, Any]:
        n_classes = len(self._classes)
        if not isinstance(k, Integral) or not 1 <= k <= n_classes:
            raise ValueError(f"k must be from 1 to the number of classes, {n_classes}; got {k!r}")
        found = self._rank_plain(X, k) if owner is None or self._names is None else None
        if found is not None:
            return self._classes.take(found[0]), found[1]
        top = partial(self._rank_rows, k)
        on_device = partial(self._score_on_device, "predict_top", k=int(k))
        return rank_rows(X, top, self._columns(owner), k, on_device, self._classes)

    def _rank_plain(self, X: Any, k: int) -> tuple[Array, Array] | None:
        """None unless the core takes X as it is."""
        return self._model.predict_top(X, k) if type(X) is np.ndarray else None

    def _rank_rows(self, k: int, rows: Rows) -> tuple[Array, Array]:
        found = with_names(self._classes, self._names, self._model.predict_top, rows, k)
        assert found is not None  # The rows have been converted.
        return found

    def _columns(self, owner: str | None) -> Columns:
        return Columns(owner or "Predictor", self.n_features, self._names, warns=bool(owner))

    def _score(self, method: Method, X: Any, out: Any = None, owner: str | None = None) -> Any:
        """Score any container of rows. `owner` is the estimator that this is done for, if any."""
        if type(X) is np.ndarray and (owner is None or self._names is None):
            # The core takes a plain array as it is, and declines one that needs converting.
            result = getattr(self._model, method)(X, out)
            if result is not None:
                return self._labels_of(result) if method == "predict" else result
        return self._convert_and_score(method, X, out, owner)

    def _convert_and_score(self, method: Method, X: Any, out: Any, owner: str | None = None) -> Any:
        columns = self._columns(owner)
        classes = self._classes if method == "predict" else None
        score, on_device = partial(self._score_rows, method), partial(self._score_on_device, method)
        return score_rows(X, score, columns, self._row_shape(method), on_device, classes, out)

    def _score_on_device(self, method: str, device: Any, X: Any, dtype: str, k: int = 1) -> Any:
        """None if the rows must come to the host."""
        from .device_model import copy_on

        return copy_on(device, self, self._model, self._classes).score(method, X, dtype, k)

    def _row_shape(self, method: Method) -> tuple[int, ...]:
        """The shape of one row's result."""
        if method == "transform":
            return (self.n_components,)
        if method == "predict" or (method == "decision_function" and len(self._classes) == 2):
            return ()
        return (len(self._classes),)

    def _score_rows(self, method: Method, rows: Rows, out: Array | None = None) -> Array:
        score = getattr(self._model, method)
        result = with_names(self._classes, self._names, score, rows, out)
        if result is None and out is not None:  # It overlaps the rows, or is laid out oddly.
            out[...] = self._score_rows(method, rows)
            return out
        return self._labels_of(result) if method == "predict" else result

    def _labels_of(self, codes: Array) -> Array:
        classes = self._classes
        if len(codes) <= len(classes) + _MANY_ROWS:
            return classes[codes]  # For few rows, twice as quick as `take`.
        # Labels 0, 1, ... are their own codes, which spares a large call a second array.
        if classes.dtype == codes.dtype and (classes == np.arange(len(classes))).all():
            return codes
        return classes.take(codes)


def _read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array
