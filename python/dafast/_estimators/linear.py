"""Linear discriminant analysis."""

import warnings
from collections.abc import Callable
from functools import partial
from numbers import Integral, Real
from operator import attrgetter
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from .._data.arrays import Array, as_rows
from .._reports.summary import LinearSummary, summarize_linear
from .base import fitted
from .gaussian import COMMON_CONSTRAINTS, SHARE, Gaussian, common_parameters, core_shrinkage
from .priors import PriorsLike
from .projector import Projector
from .sklearn_private import HasMethods, Interval, StrOptions


class LinearDiscriminantAnalysis(Projector, Gaussian):
    """Fisher's linear discriminant: a projection, and a classifier with one shared covariance.

    Takes the arguments of scikit-learn's class of this name. The algorithm is chosen from the
    data's shape, so every feature works with every `solver`.

    Parameters
    ----------
    solver : {"svd", "lsqr", "eigen"}, default="svd"
        With the last two, explicit `priors` also weight the class covariances, and
        ``covariance_`` always exists.
    shrinkage : float in [0, 1], {"auto", "ledoit_wolf", "oas"} or None, default=None
        A float shrinks towards `shrinkage_target`. "auto" is Ledoit-Wolf for each class, as in
        scikit-learn. "ledoit_wolf" and "oas" estimate one amount from the pooled residuals. All
        three work on standardized columns, so they shrink towards the diagonal.
    priors : array-like of shape (n_classes,), dict, Series or "equal", default=None
        A dict or Series goes by label. By default the class proportions.
    n_components : int, default=None
        The most axes that ``transform`` returns. It does not affect prediction.
    store_covariance : bool, default=False
        Provide ``covariance_``.
    tol : float, default=1e-4
        Within-class directions with a smaller singular value, after standardizing, are dropped.
    covariance_estimator : estimator, default=None
        Has ``fit`` and ``covariance_``, and estimates each class's covariance.
    unbiased : bool, default=False
        Divide the scatter by n - K, as R's MASS does, instead of n.
    shrinkage_target : {"identity", "diagonal"}, default="identity"
        The second does not depend on units.
    n_predict_components : int, default=None
        Classify in this many leading axes, like ``dimen`` in MASS.

    Attributes
    ----------
    classes_, n_features_in_, feature_names_in_, priors_, means_, xbar_, coef_, intercept_, \
scalings_, explained_variance_ratio_, covariance_
        As in scikit-learn with ``solver="svd"``.
    eigenvalues_, centroids_, rank_, shrinkage_
        See each attribute.

    References
    ----------
    R. A. Fisher (1936). The use of multiple measurements in taxonomic problems.
    """

    __module__ = "dafast"

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        **COMMON_CONSTRAINTS,
        "solver": [StrOptions({"svd", "lsqr", "eigen"})],
        "shrinkage": [StrOptions({"auto", "ledoit_wolf", "oas"}), SHARE, None],
        "n_components": [Interval(Integral, 1, 2**31, closed="left"), None],
        "store_covariance": ["boolean"],
        "tol": [Interval(Real, 0, None, closed="left")],
        "covariance_estimator": [HasMethods("fit"), None],
        "n_predict_components": [Interval(Integral, 1, 2**31, closed="left"), None],
    }
    _parameter_values = attrgetter(*_parameter_constraints)

    def __init__(
        self,
        solver: str = "svd",
        shrinkage: float | str | None = None,
        priors: PriorsLike = None,
        n_components: int | None = None,
        store_covariance: bool = False,
        tol: float = 1e-4,
        covariance_estimator: Any = None,
        *,
        unbiased: bool = False,
        shrinkage_target: str = "identity",
        n_predict_components: int | None = None,
    ) -> None:
        self.solver = solver
        self.shrinkage = shrinkage
        self.priors = priors
        self.n_components = n_components
        self.store_covariance = store_covariance
        self.tol = tol
        self.covariance_estimator = covariance_estimator
        self.unbiased = unbiased
        self.shrinkage_target = shrinkage_target
        self.n_predict_components = n_predict_components

    def _options_maker(self) -> Callable[..., Any]:
        return partial(
            _core.LinearOptions,
            shrinkage=core_shrinkage(self.shrinkage, self.shrinkage_target),
            n_components=self.n_components or 0,
            n_predict_components=self.n_predict_components or 0,
            tol=self.tol,
            unbiased=self.unbiased,
            pool_by_priors=self.solver != "svd",
        )

    def _review(self, model: _core.LinearModel) -> None:
        if model.wants_shrinkage():
            warnings.warn(
                f"X has too few rows for its {model.n_features} columns, so LDA without shrinkage "
                'will predict new rows poorly; set shrinkage="oas"',
                UserWarning,
                stacklevel=3,
            )

    @staticmethod
    def _parameters_of(options: _core.LinearOptions) -> dict[str, Any]:
        return common_parameters(options) | {
            "solver": "lsqr" if options.pool_by_priors else "svd",
            "n_components": options.n_components or None,
            "n_predict_components": options.n_predict_components or None,
            "tol": options.tol,
        }

    def reconstruct(self, X: ArrayLike) -> Array:
        """Points in feature space whose ``transform`` is `X`, in the span of the class means.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_components)

        Returns
        -------
        ndarray of shape (n_samples, n_features)
        """
        return self._model.reconstruct(as_rows(X))

    def summary(self) -> LinearSummary:
        """Priors, means, coefficients, eigenvalues and Wilks' tests, as text, HTML or figures."""
        solved = self._solved()
        return summarize_linear(
            type(self).__name__,
            solved.model,
            solved.classes,
            solved.names,
            self.covariance_estimator is not None,
        )

    def _for_decision(self, by_class: Array) -> Array:
        return self._typed(np.diff(by_class, axis=0) if len(by_class) == 2 else by_class)

    @fitted
    def coef_(self) -> Array:
        """Weights of ``decision_function``: shape (n_classes, n_features), or one row for two."""
        return self._for_decision(self._model.coefficients())

    @fitted
    def intercept_(self) -> Array:
        """Its intercepts, one for each row of ``coef_``."""
        return self._for_decision(self._model.intercepts())

    @fitted
    def scalings_(self) -> Array:
        """All discriminant axes, one a column: ``transform`` is ``(X - xbar_) @ scalings_``."""
        return self._typed(self._model.axes().T)

    @fitted
    def xbar_(self) -> Array:
        """The class means averaged by the priors, of shape (n_features,)."""
        return self._typed(self._model.centre())

    @fitted
    def covariance_(self) -> Array:
        """The within-class covariance that the model used, of shape (n_features, n_features)."""
        if self.solver == "svd" and not self.store_covariance:
            raise AttributeError("covariance_ needs store_covariance=True")
        return self._typed(self._model.covariance())

    @fitted
    def rank_(self) -> int:
        """The number of within-class directions kept."""
        return self._model.rank()

    @fitted
    def shrinkage_(self) -> float | Array:
        """The amount of shrinkage used; with "auto", one for each class."""
        amounts = self._model.shrinkage()
        return amounts if len(amounts) > 1 else float(amounts[0])


LDA = LinearDiscriminantAnalysis
