"""Contests between functions, and between searches."""

from collections.abc import Callable
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
import scipy.linalg
from sklearn import model_selection
from sklearn.covariance import empirical_covariance
from sklearn.metrics import pairwise_kernels

import dafast

from . import handwritten
from .contest import NUMPY, OURS, Contender, Contest, Run, block_bytes
from .data import Table, load
from .models import Family, gaussian_memory, lda
from .peers import OneHotRidge


def contenders(
    calls: dict[str, Any], arguments: Callable[[], tuple], answer: Callable[[Any], Any]
) -> dict[str, Contender]:
    def prepare(call: Any, _: Any) -> Run:
        return Run(partial(call, *arguments()), answer)

    return {name: Contender(partial(prepare, call)) for name, call in calls.items()}


def gram(table: Table, kernel: str = "rbf", against: int = 0) -> Contest:
    """The rows with themselves, or with `against` others."""
    n, d = table.rows, table.features
    calls = {
        OURS: partial(dafast.gram_matrix, kernel=kernel),
        "pairwise_kernels": partial(pairwise_kernels, metric=kernel),
        NUMPY: partial(handwritten.gram_matrix, kernel=kernel),
    }

    def arguments() -> tuple:
        return load(table).X, load(table.with_rows(against)).X if against else None

    single = table.dtype == "float32"
    return Contest(
        contenders(calls, arguments, lambda G: G[-200:].copy()),
        flops=n * d * (2 * against or n),
        nbytes=table.nbytes + n * (against or n) * (4 if single else 8),
        memory_limit=block_bytes() + 8 * (against or n) * d,  # One side, packed.
        tolerance=1e-4 if single else 1e-9,
    )


def scatter(table: Table) -> Contest:
    def ours(X: Any, y: Any) -> tuple:
        found = dafast.scatter_matrices(X, y)
        return found.within, found.between

    def by_class(X: Any, y: Any) -> tuple:
        """As scikit-learn's "eigen" solver does."""
        parts = (X[y == label] for label in np.unique(y))
        within = sum(len(part) * empirical_covariance(part) for part in parts)
        return within, len(X) * empirical_covariance(X) - within

    n, d, K = table.rows, table.features, table.classes
    calls = {OURS: ours, "empirical_covariance": by_class, NUMPY: handwritten.scatter_matrices}
    entrants = contenders(calls, lambda: load(table)[:2], np.array)
    return Contest(entrants, n * d * d, table.nbytes, gaussian_memory(table, d * (d + K)))


def eigh(table: Table, n_components: int | None = None) -> Contest:
    d = table.features
    count = min(n_components or d, d)

    def pair() -> tuple:
        A, B = np.split(load(table).X[: table.rows // 2 * 2], 2)
        return A.T @ A, B.T @ B

    def peer(A: Any, B: Any, **options: Any) -> tuple:
        values, vectors = scipy.linalg.eigh(A, B, **options)
        return values[::-1][:count], vectors[:, ::-1][:, :count]

    calls = {OURS: partial(dafast.generalized_eigh, n_components=count), "scipy-gvd": peer}
    if count < d:
        calls["scipy-gvx"] = partial(peer, subset_by_index=(d - count, d - 1))
    # Factor, reduce and tridiagonalize; then take each vector back through the last two.
    flops = (1 / 3 + 1 + 4 / 3) * d**3 + 3 * d * d * count
    entrants = contenders(calls, pair, lambda pairs: pairs[0] * pairs[1] ** 2)
    return Contest(entrants, flops, 16 * d * d)


def cross_validate(table: Table, model: Callable[..., Family], cv: Any, **settings: Any) -> Contest:
    family = model(table, "fit", **settings)

    def predict(name: str, X: Any, y: Any) -> Any:
        library: Any = dafast if name == OURS else model_selection
        return library.cross_val_predict(family.makers[name](), X, y, cv=cv, method="predict_proba")

    calls = {name: partial(predict, name) for name in family.makers if name != NUMPY}
    entrants = contenders(calls, lambda: load(table)[:2], np.asarray)
    return Contest(entrants, family.fit_flops + table.rows * family.row_flops, table.nbytes)


def _search(table: Table, searches: dict[str, Any], tolerance: float) -> Contest:
    calls = {name: search.fit for name, search in searches.items()}
    scores = itemgetter("mean_test_score")
    entrants = contenders(calls, lambda: load(table)[:2], lambda found: scores(found.cv_results_))
    return Contest(entrants, tolerance=tolerance)


def shrinkage_search(table: Table) -> Contest:
    grid = list(np.linspace(0.01, 0.96, 20))
    searches: dict[str, Any] = {OURS: dafast.LinearDiscriminantAnalysisCV(grid, cv=5)}
    for name, make in lda(table, "fit", shrinkage=grid[0]).makers.items():
        if name not in (OURS, NUMPY):
            searches[name] = model_selection.GridSearchCV(make(), {"shrinkage": grid}, cv=5)
    return _search(table, searches, 1e-6)


def kernel_search(table: Table) -> Contest:
    alphas, gammas = [0.01, 0.03, 0.1, 0.3, 1.0, 3.0], [0.5 / table.features, 1 / table.features]
    grid = {"alpha": alphas, "gamma": gammas}
    searches = {
        OURS: dafast.KernelDiscriminantAnalysisCV(alphas, gammas, cv=5),
        "KernelRidge": model_selection.GridSearchCV(OneHotRidge(), grid, cv=5),
    }
    return _search(table, searches, 0.05)  # The accuracies of two related models.
