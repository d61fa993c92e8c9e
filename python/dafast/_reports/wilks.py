"""Wilks' tests of how many discriminant axes the class means need."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from .. import _core
from .._data.arrays import Array


class NotValid(Exception):
    """The tests do not apply to a model. The message says why."""


class ChiSquareTest(NamedTuple):
    statistic: Array
    df: Array
    p_value: Array


class FTest(NamedTuple):
    statistic: Array
    df_numerator: Array
    df_denominator: Array
    p_value: Array


def wilks_tests(
    model: _core.LinearModel, own_covariance: bool
) -> tuple[Array, ChiSquareTest, FTest]:
    """Wilks' lambda for axes i onward, with Bartlett's and Rao's approximations."""
    model = _manova_model(model, own_covariance)
    eigenvalues, counts = model.eigenvalues(), model.statistics().counts()
    n_classes = np.count_nonzero(counts)
    minus_log_lambda = np.log1p(eigenvalues)[::-1].cumsum()[::-1]
    earlier_axes = np.arange(len(eigenvalues))
    p, q = model.rank() - earlier_axes, n_classes - 1 - earlier_axes
    df = p * q
    multiplier = counts.sum() - 1 - (model.rank() + n_classes) / 2

    chi_square = multiplier * minus_log_lambda
    bartlett = ChiSquareTest(chi_square, df, stats.chi2.sf(chi_square, df))

    root = np.sqrt(np.divide(df**2 - 4, p**2 + q**2 - 5, out=np.ones(len(df)), where=df > 2))
    df_denominator = multiplier * root - df / 2 + 1
    f = np.expm1(minus_log_lambda / root) * df_denominator / df
    rao = FTest(f, df, df_denominator, stats.f.sf(f, df, df_denominator))
    return np.exp(-minus_log_lambda), bartlett, rao


def has_own_priors(model: _core.LinearModel) -> bool:
    """Whether a core model weights the classes otherwise than the analysis of variance does."""
    return len(model.options.priors) > 0


def _manova_model(model: _core.LinearModel, own_covariance: bool) -> _core.LinearModel:
    """The core model whose eigenvalues are those of the one-way analysis of variance."""
    counts = model.statistics().counts()
    residual_df = counts.sum() - np.count_nonzero(counts)
    if own_covariance:
        raise NotValid("they need the sample covariance, and this model has a covariance_estimator")
    if model.shrinkage().any():
        raise NotValid("they need the sample covariance, and this model has shrinkage")
    if (counts % 1).any():
        raise NotValid("they count rows, and the sample weights are not whole numbers")
    if residual_df < model.n_features:
        raise NotValid(
            f"the data is wide, with {model.n_features} features but only {residual_df:.0f} "
            "within-class degrees of freedom"
        )
    if has_own_priors(model):
        try:
            model = _plain_options(model.options.tol).solve(model.statistics())
        except ValueError as error:
            raise NotValid("this data is so near to singular that they need priors=None") from error
    if _has_separator(model):
        raise NotValid("the classes are perfectly separated where nothing varies within them")
    return model


def _plain_options(tol: float) -> _core.LinearOptions:
    return _core.LinearOptions(
        shrinkage=_core.Shrinkage(),
        priors=[],
        n_components=0,
        n_predict_components=0,
        tol=tol,
        unbiased=False,
        pool_by_priors=False,
    )


def _has_separator(model: _core.LinearModel) -> bool:
    """An ordinary axis has a within-class variance of one, and a perfect separator has none."""
    if model.rank() == model.n_features:
        return False
    axes = model.axes()
    return bool(np.vdot(axes, model.loadings()) < len(axes) - 0.5)
