"""Weights that were trained elsewhere, as the core's predictor."""

from typing import Any

import numpy as np

from .. import _core
from .._data.arrays import Array, as_dense, as_rows
from .._data.labels import encode

# Values of the arrays "form" and "metrics"; see docs/predictor.md.
_QUADRATIC_FORM = 1
_GENERAL_METRIC = 1


def linear_model(coef: Any, intercept: Any) -> _core.Predictor:
    rows = as_rows(np.atleast_2d(coef) if np.ndim(coef) == 1 else coef, "coef")
    if np.ndim(intercept) == 0:
        intercept = np.full(rows.shape[0], intercept)
    return _core.Predictor.from_linear(rows, _as_vector(intercept, "intercept"))


def projection_model(axes: Any, centre: Any) -> _core.Predictor:
    one_a_row = as_dense(as_rows(axes, "axes")).T
    origin = np.zeros(one_a_row.shape[1]) if centre is None else _as_vector(centre, "centre")
    return _core.Predictor.from_projection(one_a_row, origin)


def _as_vector(values: Any, name: str) -> Array:
    if np.ndim(values) != 1:
        raise ValueError(f"{name} must be a 1d array, got shape {np.shape(values)}")
    return as_dense(as_rows(np.asanyarray(values)[np.newaxis], name))[0]


def class_labels(classes: Any, n_classes: int) -> Array:
    if classes is None:
        return np.arange(n_classes)
    distinct, codes = encode(classes)
    if len(codes) != n_classes:
        raise ValueError(f"classes has {len(codes)} labels, but the weights are for {n_classes}")
    if len(distinct) < n_classes:
        raise ValueError(f"classes has {distinct[np.bincount(codes).argmax()]} more than once")
    return distinct[codes]


def sklearn_model(estimator: Any) -> _core.Predictor:
    from sklearn import discriminant_analysis
    from sklearn.utils.validation import check_is_fitted

    if isinstance(estimator, discriminant_analysis.LinearDiscriminantAnalysis):
        check_is_fitted(estimator)
        return _from_lda(estimator)
    if isinstance(estimator, discriminant_analysis.QuadraticDiscriminantAnalysis):
        check_is_fitted(estimator)
        return _from_qda(estimator)
    kind = type(estimator)
    raise TypeError(
        f"expected scikit-learn's LDA or QDA, got {kind.__module__}.{kind.__name__}; dafast's "
        "estimators have predictor(), and other linear models go through from_linear"
    )


def _from_lda(lda: Any) -> _core.Predictor:
    classifier = linear_model(lda.coef_, lda.intercept_)
    if lda.solver == "lsqr":  # It has no axes.
        return classifier
    axes = lda.scalings_[:, : len(lda.get_feature_names_out())]
    if axes.size == 0:
        return classifier
    projection = projection_model(axes, lda.xbar_ if lda.solver == "svd" else None)
    arrays = classifier.arrays() | projection.arrays()
    # Both maps now take x - origin.
    arrays["class_bias"] += arrays["coefficients"].astype(np.float64) @ arrays["origin"]
    return _core.Predictor.from_arrays(arrays)


def _from_qda(qda: Any) -> _core.Predictor:
    variances = [np.asarray(values, np.float64) for values in qda.scalings_]
    for label, values in zip(qda.classes_, variances, strict=True):
        if not (values > 0).all():
            raise ValueError(f"the covariance of class {label} is singular; refit with reg_param")
    whiteners = [(axes / np.sqrt(v)).T for axes, v in zip(qda.rotations_, variances, strict=True)]
    with np.errstate(divide="ignore"):
        log_priors = np.log(qda.priors_, dtype=np.float64)
    means = np.asarray(qda.means_, np.float64)
    arrays = {
        "form": _QUADRATIC_FORM,
        "n_features": means.shape[1],
        "means": means,
        "mean_corrections": np.zeros_like(means),
        "scales": np.ones_like(means),
        "whiteners": np.concatenate(whiteners),
        "whitener_offsets": np.cumsum([0, *map(len, whiteners)]),
        "metrics": np.full(len(means), _GENERAL_METRIC),
        "class_bias": log_priors - [np.log(values).sum() / 2 for values in variances],
    }
    return _core.Predictor.from_arrays({name: np.asarray(a) for name, a in arrays.items()})
