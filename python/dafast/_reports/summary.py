"""What ``summary()`` tells of a fitted model."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._data.arrays import Array
from .layout import Report, Table, feature_names, format_list
from .wilks import ChiSquareTest, FTest, NotValid, has_own_priors, wilks_tests


@dataclass(frozen=True, eq=False, repr=False)
class _Summary(Report):
    classes: Array
    feature_names: list[str]
    counts: Array
    priors: Array
    means: Array
    _model_name: str

    def _opening(self, **more_by_class: Array) -> Iterator[Table | str]:
        counts = self.counts if (self.counts % 1).any() else self.counts.astype(np.int64)
        n_classes, n_features = self.means.shape
        features = "1 feature" if n_features == 1 else f"{n_features} features"
        yield f"{self._model_name}: {n_classes} classes, {features}"
        by_class = {"count": counts, "prior": self.priors, **more_by_class}
        yield Table.of_columns("Classes", self.classes, by_class)
        yield Table("Group means", self.feature_names, self.classes, self.means.T)


@dataclass(frozen=True, eq=False, repr=False)
class QuadraticSummary(_Summary):
    """A fitted QDA or RDA. Prints as text, and shows as HTML in a notebook.

    Attributes
    ----------
    classes, feature_names, counts, priors, means
        As in `LinearSummary`.
    log_determinants : ndarray of shape (n_classes,)
        Of the covariance that the model used for each class.
    """

    log_determinants: Array

    def _parts(self) -> Iterator[Table | str]:
        return self._opening(**{"log determinant": self.log_determinants})


@dataclass(frozen=True, eq=False, repr=False)
class LinearSummary(_Summary):
    """A fitted LDA, with all its axes. Prints as text, and shows as HTML in a notebook.

    Attributes
    ----------
    classes, counts, priors : ndarray of shape (n_classes,)
    feature_names : list of str
    means : ndarray of shape (n_classes, n_features)
    coefficients : ndarray of shape (n_features, n_axes)
        The estimator's ``scalings_``.
    standardized_coefficients : ndarray of shape (n_features, n_axes)
        Those times each feature's within-class standard deviation.
    structure_correlations : ndarray of shape (n_features, n_axes)
        The within-class correlation of each feature with each axis; NaN for a constant feature.
    centroids : ndarray of shape (n_classes, n_axes)
    eigenvalues, proportion_of_trace, canonical_correlations : ndarray of shape (n_axes,)
    wilks_lambda : ndarray of shape (n_axes,) or None
        Entry i is for axes i onward. Classes count by their sizes, whatever the priors.
    bartlett : (statistic, df, p_value) or None
        Bartlett's chi-square test of each lambda.
    rao : (statistic, df_numerator, df_denominator, p_value) or None
        Rao's F test of each lambda. The first is that of R's ``manova``.
    why_no_tests : str or None
        The reason, where the last three are None.
    constant_columns : list of str
        The features that are constant within every class.
    redundant_columns : list of str
        The features that take part in an exact linear relation. Shrinkage hides such relations,
        and in wide data they are not sought.
    """

    coefficients: Array
    standardized_coefficients: Array
    structure_correlations: Array
    centroids: Array
    eigenvalues: Array
    proportion_of_trace: Array
    canonical_correlations: Array
    constant_columns: list[str]
    redundant_columns: list[str]
    _own_priors: bool
    wilks_lambda: Array | None = None
    bartlett: ChiSquareTest | None = None
    rao: FTest | None = None
    why_no_tests: str | None = None

    def _parts(self) -> Iterator[Table | str]:
        yield from self._opening()
        if len(self.eigenvalues) > 0:
            yield from self._axis_tables()
            yield from self._tests()
        else:
            yield "The class means are equal, so there is no discriminant axis."
        if self.constant_columns:
            yield f"Constant within every class: {format_list(self.constant_columns)}."
        if self.redundant_columns:
            yield f"Redundant, being linearly related: {format_list(self.redundant_columns)}."

    def _axis_tables(self) -> Iterator[Table]:
        axes, features = _axis_names(len(self.eigenvalues)), self.feature_names
        yield Table("Coefficients of the discriminants", features, axes, self.coefficients)
        yield Table("Standardized coefficients", features, axes, self.standardized_coefficients)
        yield Table("Structure correlations", features, axes, self.structure_correlations)
        yield Table("Centroids", self.classes, axes, self.centroids)
        strengths = {
            "eigenvalue": self.eigenvalues,
            "proportion of trace": self.proportion_of_trace,
            "canonical correlation": self.canonical_correlations,
        }
        yield Table.of_columns("Discriminants", axes, strengths)

    def _tests(self) -> Iterator[Table | str]:
        if self.wilks_lambda is None or self.bartlett is None or self.rao is None:
            yield f"Wilks' tests are left out: {self.why_no_tests}."
            return
        tests = {
            "Wilks' lambda": self.wilks_lambda,
            "df": self.bartlett.df,
            "Bartlett's chi-square": self.bartlett.statistic,
            "p (Bartlett)": self.bartlett.p_value,
            "Rao's F": self.rao.statistic,
            "p (Rao)": self.rao.p_value,
        }
        rows = [f"{axis} onward" for axis in _axis_names(len(self.wilks_lambda))]
        yield Table.of_columns("Tests that the class means are equal", rows, tests)
        if self._own_priors:
            yield "The tests weight the classes by their sizes, and the tables above by the priors."


def summarize_quadratic(
    title: str, model: Any, classes: Array, columns: list[str] | None
) -> QuadraticSummary:
    """The summary of a core model, given its labels and any names of its columns."""
    common = _class_figures(title, model, classes, columns)
    return QuadraticSummary(**common, log_determinants=model.log_determinants())


def summarize_linear(
    title: str, model: Any, classes: Array, columns: list[str] | None, own_covariance: bool
) -> LinearSummary:
    """Likewise. `own_covariance` says that the covariance came from a ``covariance_estimator``."""
    common = _class_figures(title, model, classes, columns)
    names, eigenvalues, spreads = common["feature_names"], model.eigenvalues(), model.spreads()
    return LinearSummary(
        **common,
        coefficients=model.axes().T,
        standardized_coefficients=(model.axes() * spreads).T,
        structure_correlations=(model.loadings() / np.where(spreads > 0, spreads, np.nan)).T,
        centroids=model.centroids(),
        eigenvalues=eigenvalues,
        proportion_of_trace=eigenvalues / eigenvalues.sum(),
        canonical_correlations=np.sqrt(eigenvalues / (1 + eigenvalues)),
        constant_columns=[names[j] for j in model.constant_columns()],
        redundant_columns=[names[j] for j in model.collinear_columns()],
        _own_priors=has_own_priors(model),
        **_test_figures(model, own_covariance),
    )


def _class_figures(
    title: str, model: Any, classes: Array, columns: list[str] | None
) -> dict[str, Any]:
    return {
        "_model_name": title,
        "classes": classes,
        "feature_names": feature_names(columns, model.n_features),
        "counts": model.statistics().counts(),
        "priors": model.priors(),
        "means": model.statistics().means(),
    }


def _test_figures(model: Any, own_covariance: bool) -> dict[str, Any]:
    try:
        wilks_lambda, bartlett, rao = wilks_tests(model, own_covariance)
    except NotValid as reason:
        return {"why_no_tests": str(reason)}
    return {"wilks_lambda": wilks_lambda, "bartlett": bartlett, "rao": rao}


def _axis_names(count: int) -> list[str]:
    return [f"LD{i + 1}" for i in range(count)]
