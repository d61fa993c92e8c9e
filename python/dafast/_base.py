"""What every estimator shares: prediction, projection, and going to and from a file."""

import inspect
import os
import warnings
from collections.abc import Callable
from functools import cached_property
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)
from sklearn.exceptions import NotFittedError

from . import _core, _files
from ._input import Array, Rows, as_rows, check_names, column_names, is_dask, stored_dtype
from ._methods import DECISION_FUNCTION, PREDICT, PREDICT_LOG_PROBA, PREDICT_PROBA, TRANSFORM

T = TypeVar("T")

_CHECKED_SETTINGS: dict[tuple[Any, ...], Any] = {}
_MOST_SETTINGS = 4096


class fitted(Generic[T]):
    """A read-only attribute that is computed from the core model when first read."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, estimator: Any, owner: type) -> T:
        if estimator is None:
            return self  # type: ignore[return-value]
        estimator._model  # noqa: B018 (raises unless fitted)
        name = self._compute.__name__
        if name not in estimator._cache:
            value = estimator._cache[name] = self._compute(estimator)
            for part in value if isinstance(value, list) else [value]:
                if isinstance(part, np.ndarray):
                    part.flags.writeable = False  # A change would not reach the core model.
        return estimator._cache[name]

    def __set__(self, estimator: Any, value: T) -> None:
        raise AttributeError(f"{self._compute.__name__} is computed by fit and cannot be set")


def as_priors(priors: ArrayLike | None) -> list[float]:
    if priors is None:
        return []
    values = np.asarray(priors, dtype=np.float64)
    if values.ndim != 1 or values.size == 0:
        raise ValueError(f"priors must have one entry for each class, got shape {values.shape}")
    if (values >= 0).all() and values.any() and abs(values.sum() - 1) > 1e-5:
        warnings.warn("The priors do not sum to 1. Renormalizing", UserWarning, stacklevel=5)
    return values.tolist()


class Discriminant(ClassifierMixin, BaseEstimator):
    """A classifier over a core model."""

    classes_: Array
    n_features_in_: int
    _names: list[str] | None = None
    _cache: dict[str, Any]
    _dtype: Any
    #: What `partial_fit` adds to. After `fit`, the model holds the statistics instead.
    _stream: Any = None
    #: With a callable kernel, the function and the rows that the core's precomputed model needs.
    _custom: tuple[Callable[..., Any], Any] | None = None
    #: Returns the values of all the parameters, sooner than ``get_params``.
    _parameter_values: ClassVar[Any]

    def _once_per_setting(self, check: Callable[[], T]) -> T:
        """Checking the parameters takes longer than fitting iris, so remember the outcome."""
        values = type(self)._parameter_values(self)
        key = (type(self), values, *map(type, values))
        try:
            return _CHECKED_SETTINGS[key]
        except (KeyError, TypeError):
            outcome = check()
        if all(value is None or isinstance(value, str | int | float) for value in values):
            if len(_CHECKED_SETTINGS) >= _MOST_SETTINGS:
                _CHECKED_SETTINGS.clear()
            _CHECKED_SETTINGS[key] = outcome
        return outcome

    @cached_property
    def _model(self) -> Any:
        return self._solve_pending()

    def _solve_pending(self) -> Any:
        raise NotFittedError(
            f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
        )

    def _adopt(self, model: Any, classes: Array, names: list[str] | None, dtype: Any) -> Self:
        """Become the estimator of a core model. Nothing here can fail halfway."""
        self._model, self._stream = model, None
        return self._describe(classes, model.n_features, names, dtype)

    def _describe(
        self, classes: Array, n_features: int, names: list[str] | None, dtype: Any
    ) -> Self:
        self.classes_ = classes
        self.n_features_in_ = n_features
        if names is not None:
            self.feature_names_in_ = np.array(names, dtype=object)
        elif self._names is not None:
            del self.feature_names_in_
        self._names = names
        self._dtype = dtype
        self._cache = {}
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return "classes_" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        if tags.transformer_tags:
            tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _typed(self, values: Array) -> Array:
        return values.astype(self._dtype, copy=False)

    @fitted
    def priors_(self) -> Array:
        """Class priors, of shape (n_classes,)."""
        return self._typed(self._model.priors())

    def predict(self, X: ArrayLike) -> Array:
        """The most probable class of each row, of shape (n_samples,)."""
        return self._apply(PREDICT, X)

    def predict_proba(self, X: ArrayLike) -> Array:
        """Posterior probabilities, of shape (n_samples, n_classes)."""
        return self._apply(PREDICT_PROBA, X)

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """Their logarithms, accurate where the probabilities underflow."""
        return self._apply(PREDICT_LOG_PROBA, X)

    def decision_function(self, X: ArrayLike) -> Array:
        """Log posteriors up to a constant for each row, of shape (n_samples, n_classes).

        With two classes, the log odds of ``classes_[1]``, of shape (n_samples,).
        """
        return self._apply(DECISION_FUNCTION, X)

    def _apply(self, method: int, X: Any) -> Any:
        model = self._model
        # The core takes a plain array as it is, and declines one that needs converting.
        plain = type(X) is np.ndarray and self._names is None and self._custom is None
        result = model.apply(method, X) if plain else None
        if result is None:
            self._check_names(X)
            if is_dask(X):
                from . import _dask

                return _dask.apply(self, method, X)
            result = self._apply_to_rows(method, self._checked_rows(X))
        return self._labels_of(result) if method == PREDICT else result

    def _apply_to_rows(self, method: int, rows: Rows) -> Array:
        return self._model.apply(method, rows)

    def _labels_of(self, codes: Array) -> Array:
        classes = self.classes_
        # Labels 0, 1, ... are their own codes, which spares a large call a second array.
        numbered = len(codes) > len(classes) + 1000 and classes.dtype == codes.dtype
        if numbered and (classes == np.arange(len(classes))).all():
            return codes
        return classes.take(codes)

    def _check_names(self, X: Any) -> None:
        names = column_names(X)
        check_names(names, self._names)
        if (names is None) != (self._names is None):
            has, was = ("does not have valid", "with") if names is None else ("has", "without")
            text = (
                f"X {has} feature names, but {type(self).__name__} was fitted {was} feature names"
            )
            warnings.warn(text, UserWarning, stacklevel=4)

    def _checked_rows(self, X: Any, *, allow_empty: bool = False) -> Rows:
        rows = as_rows(X, allow_empty=allow_empty)
        if rows.shape[1] != self.n_features_in_:
            _core.check_finite(rows)  # scikit-learn's checks expect this complaint first.
            raise ValueError(
                f"X has {rows.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input."
            )
        return rows

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file that ``dafast.load`` and C++ can open. Saving is atomic."""
        for name, value in self.get_params(deep=False).items():
            if not _files.is_storable(value):
                raise ValueError(
                    f"a model file holds no code, so it cannot hold {name}={value!r}; use pickle"
                )
        self._to_file().save(os.fsencode(path))

    def _file_content(self) -> Any:
        return self._model

    def _file_attributes(self) -> dict[str, Any]:
        parameters = self.get_params(deep=False).items()
        known = next(base for base in type(self).__mro__ if base.__module__ == "dafast")
        return {
            "estimator": known.__name__,
            "parameters": {name: value for name, value in parameters if _files.is_storable(value)},
            "dtype": np.dtype(self._dtype).name,
            "output": vars(self).get("_sklearn_output_config", {}).get("transform"),
        }

    def _to_file(self) -> Any:
        content = self._file_content()
        return _files.pack(content, self.classes_, self._names, self._file_attributes())

    def _restore(
        self, content: Any, classes: Array, names: list[str] | None, attributes: dict[str, Any]
    ) -> Self:
        return self._adopt(content, classes, names, stored_dtype(attributes))

    def __getstate__(self) -> dict[str, Any]:
        """The bytes of a model file, and whatever else the object holds."""
        state = {}
        if self.__sklearn_is_fitted__():
            state["file"] = self._to_file().to_bytes()
        in_file = ("_model", "_stream", "_cache", "_names", "_dtype")
        return state | {"rest": {k: v for k, v in vars(self).items() if k not in in_file}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Defaults first, for parameters that are newer than the pickle.
        self.__dict__.update(_defaults(type(self)) | state["rest"])
        if "file" in state:
            self._restore(*_files.unpack(_core.ModelFile.from_bytes(state["file"])))
            self.__dict__.update(state["rest"])


def _defaults(estimator: type) -> dict[str, Any]:
    parameters = inspect.signature(estimator).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty}


class _Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin):
    """scikit-learn wraps this ``transform`` to honour ``set_output``."""

    _apply: Callable[[int, Any], Any]

    def transform(self, X: ArrayLike) -> Array:
        return self._apply(TRANSFORM, X)


class _Shortcut:
    """That wrapper takes longer than projecting a row, so go round it when it would do nothing."""

    _apply: Callable[[int, Any], Any]

    def transform(self, X: ArrayLike) -> Array:
        """Project onto the discriminant axes.

        Returns centred scores with unit within-class covariance, of shape
        (n_samples, n_components).
        """
        if "_sklearn_output_config" in vars(self) or get_config()["transform_output"] != "default":
            return super().transform(X)  # type: ignore[misc]
        return self._apply(TRANSFORM, X)


class Projector(_Shortcut, _Transformer, Discriminant):
    """A classifier with discriminant axes."""

    @property
    def _n_features_out(self) -> int:
        return self._model.n_components

    @fitted
    def eigenvalues_(self) -> Array:
        """Fisher's criterion, between over within scatter, of each axis of ``transform``."""
        return self._typed(self._model.eigenvalues()[: self._n_features_out])

    @fitted
    def explained_variance_ratio_(self) -> Array:
        """Each axis's share of the sum of all the eigenvalues."""
        values = self._model.eigenvalues()
        return self._typed(values[: self._n_features_out] / values.sum())

    @fitted
    def centroids_(self) -> Array:
        """The class means after ``transform``, of shape (n_classes, n_components)."""
        return self._typed(self._model.centroids()[:, : self._n_features_out])
