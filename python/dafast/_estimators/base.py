"""What every estimator shares: prediction, and going to and from a file."""

import copy
import inspect
import os
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score

from .. import _core
from .._data.arrays import Array
from .._data.columns import Columns
from .._data.labels import encode
from .._data.sources import in_memory
from .._data.weights import as_weights
from .._predictor import files
from .._predictor.predictor import Method, Predictor
from .costs import CostsLike, cost_matrix
from .custom_kernel import CustomKernel
from .sklearn_private import output_setting
from .state import Solved, Stream

_CHECKED_SETTINGS: dict[tuple[Any, ...], Any] = {}
_MOST_SETTINGS = 4096


class fitted[T]:
    """A read-only attribute that is computed from the core model when first read."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute = compute
        self.__doc__ = compute.__doc__

    def __get__(self, estimator: Any, owner: type) -> T:
        if estimator is None:
            return self  # type: ignore[return-value]
        cache = estimator._solved().cache
        name = self._compute.__name__
        if name not in cache:
            value = cache[name] = self._compute(estimator)
            for part in value if isinstance(value, list) else [value]:
                if isinstance(part, np.ndarray):
                    part.flags.writeable = False  # A change would not reach the core model.
        return cache[name]

    def __set__(self, estimator: Any, value: T) -> None:
        raise AttributeError(
            f"{self._compute.__name__} is computed by fit and cannot be set; to use weights from "
            "elsewhere, call dafast.Predictor.from_linear(coef, intercept, classes)"
        )


class Discriminant(ClassifierMixin, BaseEstimator):
    """A classifier over a core model."""

    costs: CostsLike
    classes_: Array
    n_features_in_: int
    _state: Solved | Stream | None = None
    #: Returns the values of all the parameters, sooner than ``get_params``.
    _parameter_values: ClassVar[Any]

    def _once_per_setting[T](self, check: Callable[[], T]) -> T:
        """Checking the parameters takes longer than fitting iris, so remember the outcome."""
        values = type(self)._parameter_values(self)
        key = (type(self), values, *map(type, values))
        try:
            return _CHECKED_SETTINGS[key]
        except KeyError, TypeError:
            outcome = check()
        if all(value is None or isinstance(value, str | int | float) for value in values):
            if len(_CHECKED_SETTINGS) >= _MOST_SETTINGS:
                _CHECKED_SETTINGS.clear()
            _CHECKED_SETTINGS[key] = outcome
        return outcome

    def _solved(self) -> Solved:
        """The model as it is now. Read it once in a call: `partial_fit` may replace it."""
        state = self._state
        if state is None:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            )
        return state if isinstance(state, Solved) else self._model_of(state)

    def _model_of(self, stream: Stream) -> Solved:
        if stream.solved is None:
            stream.solved = self._solve_stream(stream.read())
        return stream.solved

    def _solve_stream(self, statistics: Any) -> Solved:
        raise NotImplementedError

    @property
    def _model(self) -> Any:
        return self._solved().model

    def _with_costs(self, solved: Solved, *, subset: bool = False) -> Solved:
        """A model that has just been solved, with this estimator's costs."""
        if self.costs is None:
            return solved
        costs = cost_matrix(self.costs, solved.classes, subset=subset)
        return solved.with_model(solved.model.with_costs(costs))

    def _adopt(self, state: Solved | Stream) -> Self:
        """Become the estimator of a model or a stream. Nothing here can fail halfway."""
        self._state = state
        self.classes_ = state.classes
        self.n_features_in_ = state.n_features
        if state.names is not None:
            self.feature_names_in_ = np.array(state.names, dtype=object)
        else:
            self.__dict__.pop("feature_names_in_", None)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        if tags.transformer_tags:
            tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _typed(self, values: Array) -> Array:
        return values.astype(self._solved().dtype, copy=False)

    @fitted
    def priors_(self) -> Array:
        """Class priors, of shape (n_classes,)."""
        return self._typed(self._model.priors())

    def predict(self, X: ArrayLike) -> Array:
        """The most probable class of each row or, with `costs`, the least costly to expect."""
        return self._apply("predict", X)

    def predict_top(self, X: ArrayLike, k: int) -> tuple[Array, Array]:
        """The `k` most probable classes of each row, from the first down, and their probabilities.

        Both have shape (n_samples, k). No array with a column for every class is made.
        """
        return self._solved().predictor()._rank(X, k, type(self).__name__)

    def predict_proba(self, X: ArrayLike) -> Array:
        """Posterior probabilities, of shape (n_samples, n_classes)."""
        return self._apply("predict_proba", X)

    def predict_log_proba(self, X: ArrayLike) -> Array:
        """Their logarithms, accurate where the probabilities underflow."""
        return self._apply("predict_log_proba", X)

    def decision_function(self, X: ArrayLike) -> Array:
        """Log posteriors up to a constant for each row, of shape (n_samples, n_classes).

        With two classes, the log odds of ``classes_[1]``, of shape (n_samples,).
        """
        return self._apply("decision_function", X)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of the rows, or of their weight, that ``predict`` gets right."""
        predicted, y, sample_weight = in_memory(self.predict(X), y, sample_weight)
        classes, codes = encode(y)
        weights = as_weights(sample_weight, len(codes))
        return accuracy_score(classes[codes], predicted, sample_weight=weights)

    def _apply(self, method: Method, X: Any) -> Any:
        solved = self._state
        if type(solved) is not Solved:
            solved = self._solved()
        predictor = solved._predictor or solved.predictor()  # One row would notice the call.
        return predictor._score(method, X, None, type(self).__name__)

    def predictor(self) -> Predictor:
        """The model as plain data, without the rows' statistics, and free of scikit-learn."""
        solved = self._solved()
        if solved.custom is not None:
            raise ValueError("a Predictor holds no code, so it cannot hold a callable kernel")
        return Predictor._of(solved.model.predictor(), solved.classes.copy(), solved.names)

    def _columns(self, state: Solved | Stream) -> Columns:
        return Columns(type(self).__name__, state.n_features, state.names)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file that ``dafast.load`` and C++ can open.

        It holds the class statistics, so that fitting can go on. ``predictor().save`` does not.
        """
        for name, value in self.get_params(deep=False).items():
            if not files.is_storable(value):
                raise ValueError(
                    f"a model file holds no code, so it cannot hold {name}={value!r}; use pickle"
                )
        self._to_file(self._state or self._solved()).save(os.fsencode(path))

    def _file_attributes(self, dtype: Any) -> dict[str, Any]:
        parameters = self.get_params(deep=False).items()
        known = next(base for base in type(self).__mro__ if base.__module__ == "dafast")
        return {
            "estimator": known.__name__,
            "parameters": {name: value for name, value in parameters if files.is_storable(value)},
            "dtype": np.dtype(dtype).name,
            "output": output_setting(self),
        }

    def _to_file(self, state: Any) -> _core.ModelFile:
        attributes = self._file_attributes(state.dtype)
        if state.findings:
            attributes["findings"] = state.findings
        return files.pack(state.model, state.classes, state.names, attributes)

    def _restore(self, stored: files.Stored, custom: CustomKernel | None = None) -> Self:
        findings = stored.attributes.get("findings")
        return self._adopt(
            Solved(stored.content, stored.classes, stored.names, stored.dtype, custom, findings)
        )

    def __getstate__(self) -> dict[str, Any]:
        """The bytes of a model file, and whatever else the object holds."""
        rest = vars(self).copy()
        if (state := rest.pop("_state", None)) is None:
            return {"rest": rest}
        for name in ("classes_", "n_features_in_", "feature_names_in_"):
            rest.pop(name, None)  # The file has them, as they were for the model in it.
        if isinstance(state, Solved) and state.custom is not None:
            rest["_custom"] = state.custom
        return {"file": self._to_file(state).to_bytes(), "rest": rest}

    def __setstate__(self, state: dict[str, Any]) -> None:
        rest = dict(state["rest"])
        custom = rest.pop("_custom", None)
        # Defaults first, for parameters that are newer than the pickle.
        self.__dict__.update(_defaults(type(self)) | rest)
        if "file" in state:
            self._restore(files.unpack(_core.ModelFile.from_bytes(state["file"])), custom)
            self.__dict__.update(rest)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Not by way of a file, which may leave rows out."""
        twin = memo[id(self)] = type(self).__new__(type(self))
        twin.__dict__.update(copy.deepcopy(vars(self), memo))
        return twin if twin._state is None else twin._adopt(twin._state)


def _defaults(estimator: type) -> dict[str, Any]:
    parameters = inspect.signature(estimator).parameters.values()
    return {p.name: p.default for p in parameters if p.default is not p.empty}
