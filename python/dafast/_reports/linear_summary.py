"""What ``summary()`` tells of LDA."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist

from .. import _core
from .._data.arrays import Array
from .layout import Table, feature_names, format_list
from .significance import ChiSquareTest, FTest, MultivariateTest, multivariate_tests
from .summary import Summary, as_counts, class_figures

# Fisher's functions take the solve again, which beyond this many features a summary would notice.
_MOST_FOR_FUNCTIONS = 2000
# The distances among more classes than this take longer than the rest of a summary.
_MOST_FOR_DISTANCES = 2000
# Here Bartlett's test finds noise significant 7% of the time; at 4 rows for 3 columns, 38%.
_FEWEST_ROWS_PER_COLUMN = 2


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class LinearSummary(Summary):
    """A fitted LDA, with all its axes. Prints as text, and shows as HTML in a notebook.

    Attributes
    ----------
    classes, counts, priors : ndarray of shape (n_classes,)
    feature_names : list of str
    means : ndarray of shape (n_classes, n_features)
    deviations : ndarray of shape (n_classes, n_features) or None
        Each class's standard deviations. LDA has them only from ``summary(X, y)``.
    pooled_deviations : ndarray of shape (n_features,) or None
    univariate : (statistic, df_numerator, df_denominator, p_value) or None
        The F test of each feature alone.
    coefficients : ndarray of shape (n_features, n_axes)
        The estimator's ``scalings_``.
    constants : ndarray of shape (n_axes,)
        The scores are ``X @ coefficients + constants``.
    standardized_coefficients : ndarray of shape (n_features, n_axes)
        The coefficients times each feature's within-class standard deviation.
    structure_correlations : ndarray of shape (n_features, n_axes)
        The within-class correlation of each feature with each axis; NaN for a constant feature.
    centroids : ndarray of shape (n_classes, n_axes)
    eigenvalues, proportion_of_trace, canonical_correlations : ndarray of shape (n_axes,)
    classification_coefficients : ndarray of shape (n_features, n_classes) or None
    classification_constants : ndarray of shape (n_classes,) or None
        Fisher's classification functions, of which the highest gives the most probable class.
    distances : ndarray of shape (n_classes, n_classes)
        The squared Mahalanobis distances between the class means.
    wilks_lambda : ndarray of shape (n_axes,) or None
        Entry i is for axes i onward. Classes count by their sizes, whatever the priors.
    bartlett : (statistic, df, p_value) or None
        Bartlett's chi-square test of each lambda.
    rao : (statistic, df_numerator, df_denominator, p_value) or None
        Rao's F test of each lambda. The first is that of R's ``manova``.
    pillai, hotelling_lawley, roy : tuple or None
        The other three tests of ``manova``, with the fields of `rao` and a ``value``.
    why_no_tests : str or None
        The reason, where the last six are None.
    constant_columns : list of str
        The features that are constant within every class.
    redundant_columns : list of str
        The features that take part in an exact linear relation. Shrinkage hides such relations,
        and in wide data they are not sought.
    """

    coefficients: Array
    constants: Array
    standardized_coefficients: Array
    structure_correlations: Array
    centroids: Array
    eigenvalues: Array
    proportion_of_trace: Array
    canonical_correlations: Array
    constant_columns: list[str]
    redundant_columns: list[str]
    classification_coefficients: Array | None = None
    classification_constants: Array | None = None
    wilks_lambda: Array | None = None
    bartlett: ChiSquareTest | None = None
    rao: FTest | None = None
    pillai: MultivariateTest | None = None
    hotelling_lawley: MultivariateTest | None = None
    roy: MultivariateTest | None = None
    why_no_tests: str | None = None
    _own_priors: bool
    _has_few_rows: bool
    _why_optimistic: str | None
    _steps: Table | None

    @cached_property
    def distances(self) -> Array:
        return cdist(self.centroids, self.centroids, "sqeuclidean")

    def _strengths(self) -> tuple[str, Array]:
        largest = abs(self.standardized_coefficients).max(axis=1, initial=0)
        return super()._strengths() or ("standardized coefficients", largest)

    def _parts(self) -> Iterator[Table | str]:
        yield from self._opening()
        if self._steps is not None:
            yield self._steps
        if len(self.eigenvalues) > 0:
            yield from self._axis_tables()
            yield from self._strength_of_axes()
            yield from self._class_tables()
            yield from self._tests()
        else:
            yield "The class means are equal, so there is no discriminant axis."
        if self.constant_columns:
            yield f"Constant within every class: {format_list(self.constant_columns)}."
        if self.redundant_columns:
            yield f"Redundant, being linearly related: {format_list(self.redundant_columns)}."

    def _why_only_pooled(self) -> str:
        if self._steps is None:
            return super()._why_only_pooled()
        return "A stepwise model keeps only the pooled ones."

    def _with_constants(self, title: str, columns: Any, weights: Array, constants: Array) -> Table:
        shown = self._strongest()
        if shown is not None:
            shown = np.append(shown, len(weights))
        rows = [*self.feature_names, "(constant)"]
        return Table(title, rows, columns, np.vstack([weights, constants]), shown)

    def _axis_tables(self) -> Iterator[Table | str]:
        axes = _axis_names(len(self.eigenvalues))
        title = "Coefficients of the discriminants"
        yield self._with_constants(title, axes, self.coefficients, self.constants)
        yield self._by_feature("Standardized coefficients", axes, self.standardized_coefficients)
        yield self._by_feature("Structure correlations", axes, self.structure_correlations)
        if np.isnan(self.structure_correlations).any():
            yield "NaN: a feature that is constant within every class has no correlation."
        yield Table("Centroids", self.classes, axes, self.centroids)

    def _strength_of_axes(self) -> Iterator[Table | str]:
        figures = {"eigenvalue": self.eigenvalues, "proportion of trace": self.proportion_of_trace}
        if self._why_optimistic is None:
            figures["canonical correlation"] = self.canonical_correlations
        yield Table.of_columns("Discriminants", _axis_names(len(self.eigenvalues)), figures)
        if self._why_optimistic is not None:
            yield (
                f"Canonical correlations are left out, because {self._why_optimistic}. Like the "
                "eigenvalues and distances, they describe the training rows and can be large for "
                "pure noise. Judge the model by cross-validation."
            )

    def _class_tables(self) -> Iterator[Table]:
        weights, constants = self.classification_coefficients, self.classification_constants
        if weights is not None and constants is not None:
            title = "Fisher's classification functions"
            yield self._with_constants(title, self.classes, weights, constants)
        if len(self.classes) <= _MOST_FOR_DISTANCES:
            title = "Squared distances between the groups"
            yield Table(title, self.classes, self.classes, self.distances)

    def _tests(self) -> Iterator[Table | str]:
        if self.wilks_lambda is None or self.bartlett is None or self.rao is None:
            yield f"Wilks' tests are left out, as are the others: {self.why_no_tests}."
            return
        tests = {
            "Wilks' lambda": self.wilks_lambda,
            "df": self.bartlett.df,
            "Bartlett's chi-square": self.bartlett.statistic,
            "p (Bartlett)": self.bartlett.p_value,
            "Rao's F": self.rao.statistic,
            "p (Rao)": self.rao.p_value,
        }
        if self._has_few_rows:
            del tests["df"], tests["Bartlett's chi-square"], tests["p (Bartlett)"]
        rows = [f"{axis} onward" for axis in _axis_names(len(self.wilks_lambda))]
        yield Table.of_columns("Tests that the class means are equal", rows, tests)
        if self._has_few_rows:
            yield "Bartlett's test is left out. With so few rows it finds differences in noise."
        f, df1, df2, p, value = np.array([self.pillai, self.hotelling_lawley, self.roy]).T
        others = {"value": value, "F": f, "df1": as_counts(df1), "df2": as_counts(df2), "p": p}
        rows = ["Pillai's trace", "Hotelling-Lawley trace", "Roy's largest root"]
        yield Table.of_columns("Other tests of the same", rows, others)
        if len(self.wilks_lambda) > 1:
            yield "Roy's F is an upper bound, and so its p-value a lower one."
        if np.isnan(f).any():
            yield "NaN: there are too few rows for that test's approximation."
        if self._own_priors:
            yield "The tests weight the classes by their sizes, and the tables above by the priors."


def summarize_linear(
    title: str,
    model: _core.LinearModel,
    classes: Array,
    columns: list[str] | None,
    why_no_tests: str | None,
    steps: dict[str, Array] | None = None,
) -> LinearSummary:
    """The summary of a core model. `why_no_tests` is any reason that the model does not show."""
    common = class_figures(title, model, classes, columns, with_tests=why_no_tests is None)
    names, eigenvalues, spreads = common["feature_names"], model.eigenvalues(), model.spreads()
    axes, counts = model.axes(), common["counts"]
    has_few_rows = counts.sum() - np.count_nonzero(counts) < _FEWEST_ROWS_PER_COLUMN * len(names)
    return LinearSummary(
        **common,
        coefficients=axes.T,
        constants=-axes @ model.centre(),
        standardized_coefficients=(axes * spreads).T,
        structure_correlations=(model.loadings() / np.where(spreads > 0, spreads, np.nan)).T,
        centroids=model.centroids(),
        eigenvalues=eigenvalues,
        proportion_of_trace=eigenvalues / eigenvalues.sum(),
        canonical_correlations=np.sqrt(eigenvalues / (1 + eigenvalues)),
        constant_columns=[names[j] for j in model.constant_columns()],
        redundant_columns=[names[j] for j in model.collinear_columns()],
        _own_priors=len(model.options.priors) > 0,
        _has_few_rows=bool(has_few_rows),
        _why_optimistic=_why_optimistic(model, has_few_rows),
        _steps=None
        if steps is None
        else _table_of(steps, feature_names(columns, model.n_features)),
        **_classification_functions(model),
        **_test_figures(model, why_no_tests),
    )


def _why_optimistic(model: _core.LinearModel, has_few_rows: bool) -> str | None:
    if len(model.columns()) > 0:
        return "the columns were selected to make them large"
    if has_few_rows or model.wants_shrinkage():
        return "the rows are few for so many columns"
    return "the model has shrinkage" if model.shrinkage().any() else None


def _classification_functions(model: _core.LinearModel) -> dict[str, Any]:
    statistics = model.statistics()
    if statistics.n_features > _MOST_FOR_FUNCTIONS or not _core.saves_scatter(statistics):
        return {}
    try:
        functions = _core.classification_functions(model)
    except _core.RowsNeeded:  # The data is too near to singular.
        return {}
    return {
        "classification_coefficients": functions[:, :-1].T,
        "classification_constants": functions[:, -1],
    }


def _test_figures(model: _core.LinearModel, why_no_tests: str | None) -> dict[str, Any]:
    try:
        return {"why_no_tests": why_no_tests} if why_no_tests else multivariate_tests(model)
    except ValueError as reason:
        return {"why_no_tests": str(reason)}


def _table_of(steps: dict[str, Array], names: list[str]) -> Table:
    """Without the p-values, which the selection has made too small."""
    rows = [
        f"{'+' if entered else '-'} {names[column]}"
        for column, entered in zip(steps["column"], steps["entered"], strict=True)
    ]
    figures = {"Wilks' lambda": steps["wilks_lambda"], "F to enter or remove": steps["f"]}
    return Table.of_columns("Steps", rows, figures)


def _axis_names(count: int) -> list[str]:
    return [f"LD{i + 1}" for i in range(count)]
