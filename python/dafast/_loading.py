"""Opening a model file."""

import os
from typing import Any

from . import _core, _files
from ._input import stored_dtype
from ._kernel import GDA
from ._linear import LDA
from ._quadratic import QDA, RDA
from ._search import (
    KernelDiscriminantAnalysisCV,
    LinearDiscriminantAnalysisCV,
    RegularizedDiscriminantAnalysisCV,
)
from ._statistics import ClassStatistics

# The estimators that may own each kind of content. The first owns a file written from C++.
_OWNERS: dict[type, tuple[Any, ...]] = {
    _core.LinearModel: (LDA, LinearDiscriminantAnalysisCV),
    _core.QuadraticModel: (QDA, RDA, RegularizedDiscriminantAnalysisCV),
    _core.KernelModel: (GDA, KernelDiscriminantAnalysisCV),
    _core.Statistics: (LDA, QDA, RDA),
}


def load(path: str | os.PathLike[str]) -> Any:
    """Open a file written by an estimator's ``save``, or by ``dafast::save`` in C++.

    Loading runs no code from the file. It returns the estimator, or `ClassStatistics` for a file
    from C++ that holds only those.

    Raises
    ------
    ValueError
        If the file is truncated, damaged, or of a newer format.
    """
    content, classes, names, attributes = _files.unpack(_core.ModelFile.load(os.fsencode(path)))
    owners = _OWNERS[type(content)]
    with _files.reading_metadata():
        if "estimator" in attributes:
            owner = {owner.__name__: owner for owner in owners}[attributes["estimator"]]
            parameters = {**attributes["parameters"]}
        elif isinstance(content, _core.Statistics):
            return ClassStatistics._of(content, classes, names, stored_dtype(attributes))
        else:
            owner = RDA if getattr(content.options, "pooling", 0) else owners[0]
            parameters = owner._parameters_of(content.options)
        known = owner._get_param_names()
        estimator = owner(**{name: parameters[name] for name in known if name in parameters})
        if output := attributes.get("output"):
            if output not in ("default", "pandas", "polars"):
                raise ValueError(f"{output!r} is no kind of output")
            estimator.set_output(transform=output)
        return estimator._restore(content, classes, names, attributes)
