"""The interface for labelled rows, wherever they are, and the fits that are made of its steps."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import numpy as np

from .. import _core
from .arrays import Array, Rows
from .dataset import Dataset
from .labels import naming_classes
from .statistics import LabelledStatistics

#: Takes the share of the work that is done.
Progress = Callable[[float], Any] | None
#: A value that may stay where the rows are. Only the rows that gave it can use it.
Held = Any


class GaussianPlan(Protocol):
    """What LDA, QDA or RDA wants of a fit."""

    per_class: bool

    def options(self, classes: Array) -> Any: ...


class LandmarkPlan(Protocol):
    """What GDA wants of a fit with landmarks."""

    n_landmarks: int
    seed: int
    kernel_is_callable: bool

    def options(self, classes: Array, n_features: int) -> Any: ...

    def problem(self, rows: "LabelledRows", landmarks: Rows) -> Any:
        """An object that pickles, with ``statistics`` and ``solve``."""


class LabelledRows(ABC):
    """X, y and the weights of one fit.

    A new home for rows implements the abstract steps, and `sources` learns to recognize it.

    Attributes
    ----------
    names : list of str or None
    classes : ndarray
        The sorted labels that have any weight.
    dtype : np.float32 or np.float64
        Of the fitted attributes. It and `classes` may take a pass over the rows to find, so
        read them only after `statistics`, `class_sizes`, `whole` or a fit.
    """

    names: list[str] | None
    classes: Array
    dtype: Any

    @abstractmethod
    def statistics(self, per_class: bool) -> LabelledStatistics:
        """The first pass over the rows."""

    @abstractmethod
    def measure(self, request: Any) -> Array:
        """Answer a solver's request for another pass."""

    @abstractmethod
    def whole(self, purpose: str, remedy: str) -> Dataset:
        """All the rows at once, or a ValueError that names the `purpose` and the `remedy`."""

    @abstractmethod
    def class_sizes(self) -> Array:
        """The number of rows of each class, all of which are checked to be finite."""

    @abstractmethod
    def scale_gamma(self) -> float:
        """The value of ``gamma="scale"``. Follows `class_sizes`."""

    @abstractmethod
    def draw(self, positions: Array) -> tuple[Rows, Held]:
        """The rows at sorted `positions`, and the calibration sample. Follows `class_sizes`."""

    @abstractmethod
    def sum_over_blocks(self, function: Callable[..., Any], *arguments: Held) -> Held:
        """The sum of ``function(block, *arguments)``, where each block is a `Dataset`."""

    @abstractmethod
    def finish(self, solve: Callable[..., Any], *arguments: Held) -> Any:
        """The core model that ``solve(*arguments)`` returns."""

    def fit_gaussian(self, plan: GaussianPlan) -> Any:
        """The core model of LDA, QDA or RDA."""
        statistics = self.statistics(plan.per_class)
        options = plan.options(self.classes)
        return naming_classes(self.classes, options.solve, statistics._core, self.measure)

    def fit_landmarks(self, plan: LandmarkPlan, progress: Progress) -> tuple[Any, Rows | None]:
        """The core model of GDA, and the landmarks if a callable kernel will need them."""
        n_rows = int(self.class_sizes().sum())
        landmarks, sample = self.draw(_core.landmark_rows(n_rows, plan.n_landmarks, plan.seed))
        problem = plan.problem(self, landmarks)
        statistics = self.sum_over_blocks(partial(problem.statistics, progress=progress))
        copies = self.sum_over_blocks(_count_copies, sample)
        model = self.finish(problem.solve, statistics, sample, copies)
        return model, landmarks if plan.kernel_is_callable else None


def _count_copies(block: Dataset, sample: Dataset) -> Array:
    """How often each row of the sample occurs in the block."""
    if len(block.codes) == 0 or len(sample.codes) == 0:
        return np.zeros(len(sample.codes))
    return _core.count_copies(sample.copy(), block)
