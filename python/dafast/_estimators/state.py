"""What a fitted estimator holds: a solved model, or a stream that is solved on demand.

An estimator holds one of the two in one attribute. A call reads that attribute once, so it works
on one model with that model's labels, whatever another thread does meanwhile. There is no lock,
which a forked child could inherit in its locked state.
"""

import copy
from typing import Any

from .._data.arrays import Array
from .._predictor.predictor import Predictor
from .custom_kernel import CustomKernel, CustomKernelPredictor
from .statistics import ClassStatistics


class Solved:
    """A core model with all that gives it meaning. Only what is cached ever changes.

    `findings` are what the fit found that the core model does not hold. They go into its file.
    """

    __slots__ = (
        "_predictor",
        "cache",
        "classes",
        "custom",
        "dtype",
        "findings",
        "model",
        "n_features",
        "names",
    )

    def __init__(
        self,
        model: Any,
        classes: Array,
        names: list[str] | None,
        dtype: Any,
        custom: CustomKernel | None = None,
        findings: dict[str, Any] | None = None,
    ) -> None:
        self.findings = findings or {}
        self.model = model
        self.classes = classes
        self.names = names
        self.dtype = dtype
        self.custom = custom
        self.cache: dict[str, Any] = {}
        self.n_features = model.n_features if custom is None else custom[1].shape[1]
        self._predictor: Predictor | None = None

    def predictor(self) -> Predictor:
        """Made on first use, which a small fit would notice."""
        if self._predictor is None:
            plain = Predictor._of(self.model.predictor(), self.classes, self.names)
            self._predictor = CustomKernelPredictor(plain, *self.custom) if self.custom else plain
        return self._predictor

    def with_model(self, model: Any) -> Solved:
        return Solved(model, self.classes, self.names, self.dtype, self.custom, self.findings)

    def __deepcopy__(self, memo: dict[int, Any]) -> Solved:
        """The core model never changes, so the copy shares it."""
        classes, names, custom = copy.deepcopy((self.classes, self.names, self.custom), memo)
        return Solved(self.model, classes, names, self.dtype, custom, self.findings)


class Stream:
    """Statistics that `partial_fit` adds to in place, and the model that a reader made of them.

    A reader sets `is_read` and then copies the statistics. The writer adds a batch and then, if
    `is_read` is set, gives the estimator a new `Stream`. So a model that lacks the batch can
    only land in a `Stream` that the estimator has let go.
    """

    __slots__ = ("classes", "is_read", "n_features", "names", "solved", "statistics")

    def __init__(self, statistics: ClassStatistics, solved: Solved | None = None) -> None:
        self.statistics = statistics
        self.classes = statistics.classes
        self.names = statistics.feature_names
        self.n_features = statistics.n_features
        self.is_read = solved is not None
        self.solved = solved

    def read(self) -> ClassStatistics:
        self.is_read = True
        return copy.copy(self.statistics)

    def __deepcopy__(self, memo: dict[int, Any]) -> Stream:
        return Stream(copy.copy(self.statistics), copy.deepcopy(self.solved, memo))


def statistics_of(solved: Solved) -> ClassStatistics:
    """The statistics behind a Gaussian model."""
    return ClassStatistics._of(
        solved.model.statistics(), solved.classes, solved.names, solved.dtype
    )
