"""How far rows lie from the classes of a Gaussian model."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._data.arrays import Array, Rows
from .._data.columns import Columns
from .._data.errors import with_names
from .._data.placement import on_host
from .._data.sources import score_rows
from .._predictor import files
from .base import Discriminant


class Measuring(Discriminant):
    """A classifier whose classes are Gaussians."""

    def mahalanobis(self, X: ArrayLike) -> Array:
        """Squared distances from each class's mean, of shape (n_samples, n_classes).

        They are measured with the covariances that the model used, in every direction that it
        kept, and not only along the discriminant axes.
        """
        return self._measure("mahalanobis", X)

    def typicality(self, X: ArrayLike) -> Array:
        """The chance that a new row of each class lies as far out, of shape (n_samples, n_classes).

        A row whose typicalities are all small belongs to no known class, however sure its
        probabilities are. Without shrinkage they are exact for Gaussian classes of any size.
        """
        return self._measure("typicality", X)

    def score_samples(self, X: ArrayLike) -> Array:
        """The log density under the mixture of the classes, of shape (n_samples,)."""
        return self._measure("score_samples", X)

    def _measure(self, method: str, X: Any) -> Any:
        solved = self._solved()
        if "distances" not in solved.cache:
            solved.cache["distances"] = _Distances(solved.model, solved.classes, solved.names)
        distances = solved.cache["distances"]
        if type(X) is np.ndarray and solved.names is None:
            # The core takes a plain array as it is, and declines one that needs converting.
            result = getattr(distances.core, method)(X)
            if result is not None:
                return result
        columns = Columns(type(self).__name__, solved.n_features, solved.names)
        row_shape = () if method == "score_samples" else (len(solved.classes),)
        on_device = partial(distances.score_on_device, method)
        return score_rows(X, partial(distances.score, method), columns, row_shape, on_device)


class _Distances:
    """The core's distances, in a form that can travel to Dask's workers."""

    def __init__(self, model: Any, classes: Array, names: list[str] | None) -> None:
        self._model, self._classes, self._names = model, classes, names
        self.core = with_names(classes, names, _core.ClassDistances, model)

    def score(self, method: str, rows: Rows, out: None = None) -> Array:
        return with_names(self._classes, self._names, getattr(self.core, method), rows)

    def score_on_device(self, method: str, device: Any, X: Any, dtype: str) -> Any:
        """None if the rows must come to the host."""
        from .._predictor.device_model import copy_on

        model = copy_on(device, self, self.core, self._classes)
        if method != "typicality":
            return model.score(method, X, dtype)
        # The standard has no F distribution, so the core turns the distances into chances.
        if (distances := model.score("mahalanobis", X, dtype)) is None:
            return None
        chances_of = partial(self.core.typicality_of, on_host(distances), dtype == "float32")
        return device.put(with_names(self._classes, self._names, chances_of), dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        file = files.pack(self._model, self._classes, self._names, {}, is_stream=True)
        return _distances_from, (file.to_bytes(),)


def _distances_from(data: bytes) -> _Distances:
    stored = files.unpack(_core.ModelFile.from_bytes(data))
    return _Distances(stored.content, stored.classes, stored.names)
