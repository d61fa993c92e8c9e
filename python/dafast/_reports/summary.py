"""What ``summary()`` tells of any Gaussian model, and of QDA and RDA."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._data.arrays import Array
from .layout import MOST_SHOWN, Report, Table, feature_names
from .significance import FTest, univariate_tests

_STRONGEST_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Summary(Report):
    """The figures of each class and each feature."""

    classes: Array
    feature_names: list[str]
    counts: Array
    priors: Array
    means: Array
    deviations: Array | None
    pooled_deviations: Array | None
    univariate: FTest | None
    _model_name: str

    def _strengths(self) -> tuple[str, Array] | None:
        """What ranks the features, where they are too many to print."""
        return None if self.univariate is None else ("F", self.univariate.statistic)

    def _strongest(self) -> Array | None:
        strengths = self._strengths()
        if strengths is None or len(self.feature_names) <= MOST_SHOWN:
            return None
        return np.argsort(-strengths[1], kind="stable")[:_STRONGEST_SHOWN]  # NaN comes last.

    def _by_feature(self, title: str, columns: Any, values: Array) -> Table:
        return Table(title, self.feature_names, columns, values, self._strongest())

    def _opening(self, **more_by_class: Array) -> Iterator[Table | str]:
        n_classes, n_features = self.means.shape
        features = "1 feature" if n_features == 1 else f"{n_features} features"
        yield f"{self._model_name}: {n_classes} classes, {features}"
        if self._strongest() is not None and (strengths := self._strengths()):
            yield (
                f"The tables show the {_STRONGEST_SHOWN} features with the largest {strengths[0]}. "
                "tables() has them all."
            )
        by_class = {"count": as_counts(self.counts), "prior": self.priors, **more_by_class}
        yield Table.of_columns("Classes", self.classes, by_class)
        yield self._by_feature("Group means", self.classes, self.means.T)
        yield from self._deviations()
        yield from self._univariate_tests()

    def _deviations(self) -> Iterator[Table | str]:
        if self.pooled_deviations is None:
            return
        title = "Group standard deviations"
        if self.deviations is None:
            yield self._by_feature(title, ["pooled"], self.pooled_deviations[:, None])
            yield self._why_only_pooled()
            return
        values = np.column_stack([self.deviations.T, self.pooled_deviations])
        yield self._by_feature(title, [*self.classes, "pooled"], values)
        if np.isnan(self.deviations).any():
            yield "NaN: a class needs two rows to have a standard deviation."

    def _why_only_pooled(self) -> str:
        return "LDA keeps only the pooled ones. summary(X, y) adds those of each class."

    def _univariate_tests(self) -> Iterator[Table | str]:
        if self.univariate is None:
            return
        f, df1, df2, p_value = self.univariate
        figures = {
            "Wilks' lambda": df2 / (df2 + df1 * f),
            "F": f,
            "df1": as_counts(df1),
            "df2": as_counts(df2),
            "p": p_value,
        }
        title = "Tests of each feature alone"
        yield Table.of_columns(title, self.feature_names, figures)._replace(shown=self._strongest())
        if np.isnan(f).any():
            yield "NaN: a feature that is the same in every row has no test."
        if self._strongest() is not None:
            yield f"These p-values are not corrected for being the least of {len(f)}."


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class QuadraticSummary(Summary):
    """A fitted QDA or RDA. Prints as text, and shows as HTML in a notebook.

    Attributes
    ----------
    classes, feature_names, counts, priors, means, deviations, pooled_deviations, univariate
        As in `LinearSummary`.
    log_determinants : ndarray of shape (n_classes,)
        Of the covariance that the model used for each class.
    """

    log_determinants: Array

    def _parts(self) -> Iterator[Table | str]:
        return self._opening(**{"log determinant": self.log_determinants})


def summarize_quadratic(
    title: str, model: Any, classes: Array, columns: list[str] | None, why_no_tests: str | None
) -> QuadraticSummary:
    """The summary of a core model, given its labels and any names of its columns."""
    common = class_figures(title, model, classes, columns, with_tests=why_no_tests is None)
    return QuadraticSummary(**common, log_determinants=model.log_determinants())


def class_figures(
    title: str, model: Any, classes: Array, columns: list[str] | None, with_tests: bool
) -> dict[str, Any]:
    """The fields of a `Summary`."""
    statistics, names = model.statistics(), feature_names(columns, model.n_features)
    # A file may leave the scatter out, and a summary must be the same after loading.
    has_scatter = _core.saves_scatter(statistics)
    counts = statistics.counts()
    has_spread = has_scatter and counts.sum() > np.count_nonzero(counts)
    is_by_class = has_spread and statistics.per_class
    is_testable = has_spread and with_tests and not (counts % 1).any()
    return {
        "_model_name": title,
        "classes": classes,
        "feature_names": [names[j] for j in model.columns()] or names,
        "counts": counts,
        "priors": model.priors(),
        "means": statistics.means(),
        "deviations": _core.class_deviations(statistics) if is_by_class else None,
        "pooled_deviations": _core.pooled_deviations(statistics) if has_spread else None,
        "univariate": univariate_tests(statistics) if is_testable else None,
    }


def as_counts(values: Array) -> Array:
    """As integers if they are whole, so that they print without decimals."""
    return values if (values % 1).any() else values.astype(np.int64)
