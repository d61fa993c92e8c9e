"""Distances, top classes, costs, stepwise selection, robust fits and Box's M."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter, itemgetter
from typing import Any

import numpy as np
from scipy import special, stats
from sklearn import discriminant_analysis as sklearn
from sklearn.covariance import EmpiricalCovariance, MinCovDet

import dafast

from .contest import OURS, Contender, Contest, Run, block_bytes
from .data import Table, load
from .functions import contenders

Array = np.ndarray


def training_rows(table: Table, quadratic: bool = False) -> tuple[Array, Array]:
    by_features = 3 * table.features * (table.classes if quadratic else 1)
    return load(table.with_rows(max(2000, 5 * table.classes, by_features)))[:2]


def scoring(
    table: Table, makers: dict[str, Callable[[], Any]], answer: Any, flops: float, width: int
) -> Contest:
    """Each maker fits a model, and returns the call that is timed on the table's rows.

    `flops` is for one row, and is two for each of the weights that a call must read.
    """

    def prepare(make: Callable[[], Any], _: Any) -> Run:
        return Run(partial(make(), load(table).X), answer)

    single = table.dtype == "float32"
    return Contest(
        {name: Contender(partial(prepare, make)) for name, make in makers.items()},
        flops=table.rows * flops,
        nbytes=table.nbytes + (table.rows * width + flops / 2) * (4 if single else 8),
        memory_limit=block_bytes() + 40 * table.features * (table.features + table.classes),
        tolerance=1e-2 if single else 1e-6,
    )


def _pooled_distances(means: Array, covariance: Array) -> Callable[[Array], Array]:
    """One whitening of the rows, and the expansion of the squares."""
    whiten = np.linalg.inv(np.linalg.cholesky(covariance)).T
    centre = means.mean(axis=0)
    points = (means - centre) @ whiten
    twice, lengths = -2 * points.T, np.sum(points**2, axis=1)

    def call(X: Array) -> Array:
        whitened = (X - centre) @ whiten
        distances = whitened @ twice
        distances += np.einsum("ij,ij->i", whitened, whitened)[:, None]
        distances += lengths
        return distances

    return call


def _own_distances(means: Array, covariances: Array) -> Callable[[Array], Array]:
    whiteners = np.linalg.inv(np.linalg.cholesky(covariances))

    def call(X: Array) -> Array:
        parts = ((X - mean) @ whiten.T for mean, whiten in zip(means, whiteners, strict=True))
        return np.column_stack([np.einsum("ij,ij->i", part, part) for part in parts])

    return call


def distances(table: Table, model: str, method: str) -> Contest:
    """`method` is "mahalanobis", "typicality" or "score_samples"."""
    d, K, pooled = table.features, table.classes, model == "lda"

    def fit() -> Any:
        estimator = dafast.LDA("eigen") if pooled else dafast.QDA(store_covariance=True)
        return estimator.fit(*training_rows(table, not pooled))

    def by_hand() -> Callable[[Array], Array]:
        fitted, counts = fit(), np.bincount(training_rows(table, not pooled)[1])
        covariance = np.array(fitted.covariance_)
        measure = (_pooled_distances if pooled else _own_distances)(fitted.means_, covariance)
        if method == "score_samples":
            peaks = np.log(fitted.priors_) - np.linalg.slogdet(2 * np.pi * covariance)[1] / 2
            return lambda X: special.logsumexp(peaks - measure(X) / 2, axis=1)
        rows, freedom = (counts.sum(), counts.sum() - K) if pooled else (counts, counts - 1)
        to_f = counts / (counts + 1) * (freedom - d + 1) / d / rows
        if method == "typicality":
            return lambda X: stats.f.sf(measure(X) * to_f, d, freedom - d + 1)
        return measure

    def by_class() -> Callable[[Array], Array]:
        fitted, estimates = fit(), []
        covariances = np.broadcast_to(fitted.covariance_, (K, d, d))
        for mean, covariance in zip(fitted.means_, covariances, strict=True):
            estimate = EmpiricalCovariance()
            estimate.location_, estimate.precision_ = mean, np.linalg.inv(covariance)
            estimates.append(estimate)
        return lambda X: np.column_stack([estimate.mahalanobis(X) for estimate in estimates])

    makers = {OURS: lambda: getattr(fit(), method), "NumPy": by_hand}
    if method == "mahalanobis" and table.rows * K * d * d < 1e9:  # It runs no faster than that.
        makers["EmpiricalCovariance"] = by_class
    flops = d * d + 2 * K * d if pooled else K * d * d
    return scoring(table, makers, lambda found: found[:200].copy(), flops, K)


def top_classes(table: Table, k: int) -> Contest:
    k = min(k, table.classes)  # Quick mode has few.

    def by_hand() -> Callable[[Array], tuple[Array, Array]]:
        fitted = dafast.LDA().fit(*training_rows(table))
        weights, bias = np.ascontiguousarray(fitted.coef_.T), fitted.intercept_

        def call(X: Array) -> tuple[Array, Array]:
            scores = X @ weights
            scores += bias
            top = np.argpartition(scores, -k, axis=1)[:, -k:]
            top = np.take_along_axis(top, np.argsort(-np.take_along_axis(scores, top, 1)), 1)
            scores -= np.take_along_axis(scores, top[:, :1], 1)
            np.exp(scores, out=scores)
            return top, np.take_along_axis(scores, top, 1) / scores.sum(axis=1, keepdims=True)

        return call

    def ours() -> Any:
        return partial(dafast.LDA().fit(*training_rows(table)).predict_top, k=k)

    flops = 2 * table.features * table.classes
    return scoring(table, {OURS: ours, "NumPy": by_hand}, itemgetter(1), flops, 3 * k)


def least_cost(table: Table) -> Contest:
    K = table.classes
    costs = np.random.default_rng(0).uniform(1, 5, (K, K)) * (1 - np.eye(K))

    def peer() -> Callable[[Array], Array]:
        fitted = sklearn.LinearDiscriminantAnalysis("lsqr").fit(*training_rows(table))
        return lambda X: (fitted.predict_proba(X) @ costs).argmin(axis=1)

    makers = {
        OURS: lambda: dafast.LDA(costs=costs).fit(*training_rows(table)).predict,
        "lsqr": peer,
    }
    return scoring(table, makers, np.asarray, 2 * K * (table.features + K), 1)


def stepwise(table: Table, columns: int) -> Contest:
    """Beside one fit of LDA on all the columns."""
    calls = {OURS: dafast.StepwiseLDA(1, 1, columns).fit, "LDA.fit": dafast.LDA().fit}
    entrants = contenders(calls, lambda: load(table)[:2], attrgetter("classes_"))
    return Contest(entrants, nbytes=table.nbytes, against_itself=True)


def robust(table: Table, model: str) -> Contest:
    """A twentieth of the rows are ten times too large."""

    def spoiled() -> tuple[Array, Array]:
        X, y = load(table)[:2]
        return np.where(np.arange(len(X))[:, None] % 20 == 19, 10 * X, X), y

    def ours(X: Array, y: Array) -> Array:
        return (dafast.LDA if model == "lda" else dafast.QDA)(robust=True).fit(X, y).means_

    def peer(X: Array, y: Array) -> Array:
        return np.array([MinCovDet(random_state=0).fit(X[y == k]).location_ for k in np.unique(y)])

    entrants = contenders({OURS: ours, "MinCovDet": peer}, spoiled, np.asarray)
    return Contest(entrants, tolerance=0.5, note="two robust estimates, so their means differ")


def box_m(table: Table) -> Contest:
    calls = {OURS: lambda X, y: dafast.box_m(X, y).m, "NumPy": dafast.reference.box_m}
    entrants = contenders(calls, lambda: load(table)[:2], np.asarray)
    return Contest(entrants, table.rows * table.features**2, table.nbytes)
