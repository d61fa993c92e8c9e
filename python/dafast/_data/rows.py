"""The interface for labelled rows, wherever they are, and the fits that are made of its steps."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import numpy as np

from .. import _core
from .arrays import Array, Rows
from .dataset import Dataset
from .errors import with_names
from .statistics import LabelledStatistics

#: Takes the share of the work that is done.
type Progress = Callable[[float], Any] | None
#: A value that may stay where the rows are. Only the rows that gave it can use it.
type Held = Any


class GaussianPlan(Protocol):
    """What LDA, QDA or RDA wants of a fit."""

    per_class: bool

    def options(self, classes: Array) -> Any: ...


class LandmarkPlan(Protocol):
    """What GDA wants of a fit with landmarks."""

    n_landmarks: int
    seed: int
    kernel_is_callable: bool

    def options(self, rows: LabelledRows, n_features: int) -> _core.KernelOptions: ...

    def problem(self, rows: LabelledRows, landmarks: Rows) -> Any:
        """An object that pickles, with the steps that `fit_landmarks` calls."""


class LabelledRows(ABC):
    """X, y, the weights and the groups of one fit.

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
    def measure(self, request: _core.SecondPass) -> Array:
        """Answer a solver's request for another pass."""

    @abstractmethod
    def whole(self, purpose: str, remedy: str) -> Dataset:
        """All the rows at once, or a ValueError that names the `purpose` and the `remedy`."""

    @abstractmethod
    def class_sizes(self) -> Array:
        """The number of rows of each class, all of which are checked to be finite."""

    @abstractmethod
    def gamma(self, rule: str) -> float:
        """The value of "scale", or of "spread" for a kernel of distance. Follows `class_sizes`."""

    @abstractmethod
    def fold_groups(self) -> int:
        """Deal the groups into folds, and return how many, or 0 if there are no groups.

        Follows `class_sizes`. From then on the ``groups`` of every `Dataset` are its rows' folds.
        """

    @abstractmethod
    def draw(self, positions: Array) -> tuple[Rows, Held]:
        """The rows at sorted `positions`, and the calibration sample. Follows `class_sizes`."""

    @abstractmethod
    def sum_over_blocks(self, function: Callable[..., Any], *arguments: Held) -> Held:
        """The sum of ``function(block, *arguments)``, where each block is a `Dataset`."""

    @abstractmethod
    def finish(self, solve: Callable[..., Any], *arguments: Held) -> Any:
        """The core model that ``solve(*arguments)`` returns."""

    def first_statistics(self, per_class: bool) -> LabelledStatistics:
        """`statistics` for a fit, which checks them, so that products may be taken in float32."""
        return self.statistics(per_class)

    def ridge_solver(self, progress: Progress) -> Callable[..., Any] | None:
        """What solves the core's ``RidgeSystem`` where the rows are, if the core should not."""
        return None

    def beside_rows(self, scores: Array) -> Any:
        """The scores of the rows, where a user expects them."""
        return scores

    def landmark_statistics(self, problem: Any, progress: Progress) -> Held:
        return self.sum_over_blocks(partial(problem.statistics, progress=progress))

    def fold_statistics(self, problem: Any, n_folds: int, progress: Progress) -> Held:
        return self.sum_over_blocks(
            partial(problem.fold_statistics, n_folds=n_folds, progress=progress)
        )

    def count_copies(self, sample: Held) -> Held:
        return self.sum_over_blocks(_count_copies, sample)

    def fit_gaussian(self, plan: GaussianPlan) -> Any:
        """The core model of LDA, QDA or RDA."""
        first = self.first_statistics(plan.per_class)

        def statistics(per_class: bool, allow_float32: bool) -> _core.Statistics:
            is_first = allow_float32 and per_class == first.per_class
            return (first if is_first else self.statistics(per_class))._core

        fit = plan.options(self.classes).fit_source
        return with_names(self.classes, self.names, fit, statistics, self.measure)

    def fit_landmarks(self, plan: LandmarkPlan, progress: Progress) -> tuple[Any, Rows | None]:
        """The core model of GDA, and the landmarks if a callable kernel will need them."""
        n_rows = int(self.class_sizes().sum())
        n_folds = self.fold_groups()
        landmarks, sample = self.draw(_core.landmark_rows(n_rows, plan.n_landmarks, plan.seed))
        problem = plan.problem(self, landmarks)
        if n_folds:
            folds = self.fold_statistics(problem, n_folds, progress)
            model = self.finish(problem.solve_grouped, folds, sample)
        else:
            statistics = self.landmark_statistics(problem, progress)
            model = self.finish(problem.solve, statistics, sample, self.count_copies(sample))
        return model, landmarks if plan.kernel_is_callable else None


def _count_copies(block: Dataset, sample: Dataset) -> Array:
    """How often each row of the sample occurs in each class of the block."""
    if len(block.codes) == 0 or len(sample.codes) == 0:
        return np.zeros((len(sample.codes), block.n_classes))
    return _core.copies_by_class(sample.copy(), block)
