"""Linear, quadratic, regularized and kernel discriminant analysis on a compiled core."""

import importlib
from typing import TYPE_CHECKING, Any

from ._functions import __version__, generalized_eigh, gram_matrix, show_config
from ._statistics import ClassStatistics, ScatterMatrices, scatter_matrices

if TYPE_CHECKING:
    from . import plot as plot
    from . import reference as reference
    from ._confusion import confusion_report
    from ._cross_validation import cross_val_predict
    from ._kernel import GDA, KernelDiscriminantAnalysis
    from ._linear import LDA, LinearDiscriminantAnalysis
    from ._loading import load
    from ._quadratic import QDA, RDA, QuadraticDiscriminantAnalysis, RegularizedDiscriminantAnalysis
    from ._search import (
        KernelDiscriminantAnalysisCV,
        LinearDiscriminantAnalysisCV,
        RegularizedDiscriminantAnalysisCV,
    )

# Importing scikit-learn takes a second, so whatever needs it loads on first use.
_HOMES = {
    "LDA": "_linear",
    "LinearDiscriminantAnalysis": "_linear",
    "QDA": "_quadratic",
    "QuadraticDiscriminantAnalysis": "_quadratic",
    "RDA": "_quadratic",
    "RegularizedDiscriminantAnalysis": "_quadratic",
    "GDA": "_kernel",
    "KernelDiscriminantAnalysis": "_kernel",
    "KernelDiscriminantAnalysisCV": "_search",
    "LinearDiscriminantAnalysisCV": "_search",
    "RegularizedDiscriminantAnalysisCV": "_search",
    "confusion_report": "_confusion",
    "cross_val_predict": "_cross_validation",
    "load": "_loading",
}

__all__ = [
    "GDA",
    "LDA",
    "QDA",
    "RDA",
    "ClassStatistics",
    "KernelDiscriminantAnalysis",
    "KernelDiscriminantAnalysisCV",
    "LinearDiscriminantAnalysis",
    "LinearDiscriminantAnalysisCV",
    "QuadraticDiscriminantAnalysis",
    "RegularizedDiscriminantAnalysis",
    "RegularizedDiscriminantAnalysisCV",
    "ScatterMatrices",
    "__version__",
    "confusion_report",
    "cross_val_predict",
    "generalized_eigh",
    "gram_matrix",
    "load",
    "scatter_matrices",
    "show_config",
]


def __getattr__(name: str) -> Any:
    if name in ("plot", "reference"):
        return importlib.import_module(f".{name}", __name__)
    if name not in _HOMES:
        raise AttributeError(f"module 'dafast' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f".{_HOMES[name]}", __name__), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "plot", "reference"]
