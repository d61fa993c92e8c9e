"""The core's tests, as named figures."""

from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from .. import _core
from .._data.arrays import Array
from .._data.errors import with_names
from .._data.sources import labelled_rows


class ChiSquareTest(NamedTuple):
    statistic: Array
    df: Array
    p_value: Array


class FTest(NamedTuple):
    statistic: Array
    df_numerator: Array
    df_denominator: Array
    p_value: Array


class MultivariateTest(NamedTuple):
    """`statistic` is the F that approximates the criterion, whose own size is `value`."""

    statistic: float
    df_numerator: float
    df_denominator: float
    p_value: float
    value: float


class BoxM(NamedTuple):
    """Box's M, and the chi-square that approximates it."""

    m: float
    chi_square: float
    df: int
    p_value: float

    def __repr__(self) -> str:
        return (
            f"BoxM(m={self.m:.5g}, chi_square={self.chi_square:.5g}, df={self.df}, "
            f"p_value={self.p_value:.5g})"
        )


def box_m(X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> BoxM:
    """Box's test that the classes have one covariance, as LDA assumes and QDA does not.

    It also rejects rows that are not Gaussian, and in large samples differences too small to
    matter. Columns that are redundant in every class are left out.

    Parameters
    ----------
    X : array-like, sparse matrix or Dask collection of shape (n_samples, n_features)
    y : array-like of shape (n_samples,)
    sample_weight : array-like of shape (n_samples,), optional
        Whole numbers, which count as repeated rows.

    Returns
    -------
    BoxM
        With ``m``, ``chi_square``, ``df`` and ``p_value``.
    """
    rows = labelled_rows(X, y, sample_weight)
    statistics = rows.statistics(per_class=True)._core
    m, chi_square, df, p_value = with_names(rows.classes, rows.names, _core.box_m, statistics)[0]
    return BoxM(float(m), float(chi_square), int(df), float(p_value))


def univariate_tests(statistics: _core.Statistics) -> FTest:
    """Raises ValueError, with the reason, where they do not hold."""
    return FTest(*_core.univariate_tests(statistics).T[1:])


def multivariate_tests(model: _core.LinearModel) -> dict[str, Any]:
    """By their names in a summary. Raises ValueError, with the reason, where they do not hold."""
    tests = _core.MultivariateTests(model)
    wilks_lambda, chi_square, df, p_value = tests.bartlett().T
    figures = {
        "wilks_lambda": wilks_lambda,
        "bartlett": ChiSquareTest(chi_square, df.astype(int), p_value),
        "rao": FTest(*tests.rao().T[1:]),
    }
    names = "pillai", "hotelling_lawley", "roy"
    for name, (value, *test) in zip(names, tests.pillai_hotelling_roy().tolist(), strict=True):
        figures[name] = MultivariateTest._make([*test, value])
    return figures
