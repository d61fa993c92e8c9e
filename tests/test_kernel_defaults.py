"""GDA's default width, and its probabilities for rows in groups and for copied rows."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, gaussians
from scipy import sparse
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn import config_context
from sklearn.metrics import log_loss
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GroupKFold, cross_validate

from dafast import GDA, KernelDiscriminantAnalysisCV

ROUTES = pytest.mark.parametrize("n_landmarks", [None, 150])
CONTAINERS = {
    "array": np.asarray,
    "sparse": sparse.csr_array,
    "dask": lambda X: da.from_array(X, (70, -1)),
    "sparse dask": lambda X: da.from_array(X, (70, -1)).map_blocks(sparse.csr_matrix),
}


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "poly", "sigmoid"])
@pytest.mark.parametrize("gamma", ["spread", "scale"])
def test_the_value_of_gamma(gamma, kernel, container):
    X, y = gaussians(200, 4)
    X = np.maximum(X + np.array([0, 1, 2, 0]), 0)
    model = GDA(kernel=kernel, gamma=gamma, n_landmarks=10, random_state=0)
    ignores_offsets = gamma == "spread" and kernel in ("rbf", "laplacian")
    expected = 1 / (X.var(axis=0).sum() if ignores_offsets else 4 * X.var())
    assert model.fit(CONTAINERS[container](X), y).gamma_ == pytest.approx(expected, rel=1e-12)


@ROUTES
def test_offsets_change_nothing(n_landmarks):
    X, y = gaussians(300, 3)
    model, offsets = GDA(n_landmarks=n_landmarks, random_state=0), [-33.9, 151.2, 1e4]
    expected = model.fit(X, y).predict_proba(X)
    assert_close(model.fit(X + offsets, y).predict_proba(X + offsets), expected, 1e-7)


def speakers(n_speakers, seed):
    """Each speaker says each of four sounds in a way of their own, six times much alike."""
    rng = np.random.default_rng(seed)
    sounds = np.random.default_rng(0).normal(size=(4, 8)) * 0.6
    manners = sounds + rng.normal(size=(n_speakers, 4, 8))
    X = manners.reshape(-1, 8).repeat(6, axis=0) + 0.15 * rng.normal(size=(24 * n_speakers, 8))
    return X, np.tile(np.arange(4).repeat(6), n_speakers), np.arange(n_speakers).repeat(24)


def overconfidence(model, X, y):
    return model.predict_proba(X).max(axis=1).mean() - model.score(X, y)


@ROUTES
def test_groups_make_the_probabilities_suit_new_groups(n_landmarks):
    (X, y, groups), (T, truth, _) = speakers(60, 1), speakers(200, 2)
    plain, grouped = (GDA(n_landmarks=n_landmarks, random_state=0) for _ in range(2))
    assert overconfidence(plain.fit(X, y), T, truth) > 0.2
    assert overconfidence(grouped.fit(X, y, groups=groups), T, truth) < 0.03
    losses = [log_loss(truth, model.predict_proba(T)) for model in (grouped, plain)]
    assert losses[0] < np.log(4) < losses[1]  # Only with groups does it beat guessing.
    assert_close(grouped.transform(T), plain.transform(T), 1e-7)


def test_the_temperature_is_the_best_for_refits_without_each_group():
    X, y, groups = speakers(5, 1)
    scores = np.empty((len(y), 4))
    for train, test in GroupKFold(5).split(X, y, groups):
        refit = GDA(gamma=0.1).fit(X[train], y[train])
        scores[test] = refit.decision_function(X[test]) * refit.temperature_
    best = minimize_scalar(lambda t: log_loss(y, softmax(scores / t, axis=1)), bounds=(1, 500)).x
    assert GDA(gamma=0.1).fit(X, y, groups).temperature_ == pytest.approx(best, rel=0.15)


@pytest.mark.parametrize("route", ["names", "dask", "dask groups", "callable", "fit_transform"])
def test_every_route_calibrates_alike(route):
    X, y, groups = speakers(8, 1)
    model = GDA(gamma=0.1, n_landmarks=40, random_state=0)
    expected = model.fit(X, y, groups).temperature_
    if route == "names":
        model.fit(X, y, pd.Series(np.array(list("abcdefgh"))[groups]))
    elif route == "callable":
        model.set_params(kernel=lambda A, B: rbf_kernel(A, B, gamma=0.1)).fit(X, y, groups)
    elif route == "fit_transform":
        model.fit_transform(X, y, groups=groups)
    else:
        lazy = da.from_array(groups, 33) if route == "dask groups" else groups
        model.fit(da.from_array(X, (50, -1)), y, lazy)
    assert model.temperature_ == pytest.approx(expected, rel=1e-6)


def test_groups_reach_the_best_estimator_of_a_search_and_can_be_routed():
    X, y, groups = speakers(8, 1)
    search = KernelDiscriminantAnalysisCV([0.3], [0.1], cv=GroupKFold(2)).fit(X, y, groups)
    assert search.temperature_ == GDA(gamma=0.1).fit(X, y, groups).temperature_
    with config_context(enable_metadata_routing=True):
        model = GDA().set_fit_request(groups=True)
        options = {"params": {"groups": groups}, "return_estimator": True, "return_indices": True}
        folds = cross_validate(model, X, y, cv=GroupKFold(2), **options)
    rows = folds["indices"]["train"][0]
    assert (
        folds["estimator"][0].temperature_ == GDA().fit(X[rows], y[rows], groups[rows]).temperature_
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda groups, y: groups[1:], "96 rows but groups has 95"),
        (lambda groups, y: 0 * groups, "two or more groups"),
        (lambda groups, y: y, "two groups or more"),
        (lambda groups, y: np.where(groups == 1, np.nan, groups), "missing value at row 24"),
        (lambda groups, y: np.c_[groups, groups], "1d array"),
    ],
)
def test_wrong_groups_are_refused(change, message):
    X, y, groups = speakers(4, 1)
    with pytest.raises(ValueError, match=message):
        GDA().fit(X, y, change(groups, y))


@ROUTES
@pytest.mark.parametrize(("copies", "flipped"), [(2, 0), (5, 0), (4, 0.04)])
def test_copied_rows_make_it_no_surer(copies, flipped, n_landmarks):
    X, y = gaussians(3200, 6, 2, seed=3)
    labels = y[:200].repeat(copies) ^ (np.random.default_rng(0).random(200 * copies) < flipped)
    model = GDA(n_landmarks=n_landmarks, random_state=0).fit(X[:200].repeat(copies, axis=0), labels)
    assert overconfidence(model, X[200:], y[200:]) < 0.08
