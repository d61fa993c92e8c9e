"""The CV estimators agree with GridSearchCV over the plain estimators."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scenarios import assert_same_bits, overlapping, with_redundant_columns
from scipy import sparse
from sklearn import model_selection as ms
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils.estimator_checks import check_estimator

from dafast import GDA, LDA, RDA, KernelDiscriminantAnalysisCV, LinearDiscriminantAnalysisCV
from dafast import RegularizedDiscriminantAnalysisCV as RegularizedCV

SEARCHES = {
    LDA: LinearDiscriminantAnalysisCV,
    RDA: RegularizedCV,
    GDA: KernelDiscriminantAnalysisCV,
}
GRIDS = {
    LDA: {"shrinkage": [0.0, 0.1, 0.5, 1.0]},
    RDA: {"pooling": [0.0, 0.5, 1.0], "shrinkage": [0.01, 0.4]},
    GDA: {"alpha": [0.1, 1.0], "gamma": [0.05, "scale"]},
}
EVERY_KIND = pytest.mark.parametrize("kind", SEARCHES, ids=["LDA", "RDA", "GDA"])


def search_over(kind, grid=None, **arguments):
    grids = {f"{name}s": values for name, values in (grid or GRIDS[kind]).items()}
    return SEARCHES[kind](**grids, **arguments)


def tie_breaker(kind, X, y, grid, cv, groups, fixed):
    """For GridSearchCV's refit: the best score, then the log loss, then the regularization."""

    def choose(results):
        scores = results["mean_test_score"]
        tied = np.flatnonzero(np.isclose(scores, np.nanmax(scores), rtol=1e-12, atol=0))
        if len(tied) == 1:
            return tied[0]
        losses = ms.GridSearchCV(kind(**fixed), grid, cv=cv, scoring=minus_log_loss, refit=False)
        losses = -losses.fit(X, y, groups=groups).cv_results_["mean_test_score"][tied]
        tied = tied[losses <= losses.min() + 1e-12]
        return max(tied, key=lambda i: smoothness(kind(**fixed, **results["params"][i]).fit(X, y)))

    return choose


def minus_log_loss(model, X, y):
    of_truth = model.predict_proba(X)[y[:, None] == model.classes_]
    return np.log(np.maximum(of_truth, np.finfo(float).eps)).sum() / len(y)


def smoothness(model):
    if isinstance(model, GDA):
        return model.alpha, -(model.gamma_ or 0)
    return np.mean(model.shrinkage_), getattr(model, "pooling", 0)


def compare(kind, X, y, grid=None, cv=3, scoring="neg_log_loss", groups=None, **fixed):
    search = search_over(kind, grid, cv=cv, scoring=scoring, **fixed).fit(X, y, groups=groups)
    grid = grid or GRIDS[kind]
    refit = tie_breaker(kind, X, y, grid, cv, groups, fixed)
    expected = ms.GridSearchCV(kind(**fixed), grid, cv=cv, scoring=scoring, refit=refit)
    expected.fit(X, y, groups=groups)
    assert list(search.cv_results_) == list(expected.cv_results_)
    for key, column in expected.cv_results_.items():
        if key.startswith("param"):
            assert list(search.cv_results_[key]) == list(column)
        elif key.endswith("_time"):
            assert search.cv_results_[key].shape == column.shape
        else:
            assert_allclose(search.cv_results_[key], column, rtol=1e-8, atol=1e-8, err_msg=key)
    for name in ("best_params_", "best_index_", "n_splits_"):
        assert getattr(search, name) == getattr(expected, name)
    best_score = expected.cv_results_["mean_test_score"][expected.best_index_]
    assert search.best_score_ == pytest.approx(best_score, abs=1e-8)
    best = expected.best_estimator_
    if kind is GDA and groups is not None:  # GridSearchCV keeps the groups for its splitter.
        best.fit(X, y, groups)
    assert_same_bits(search, best, X)
    return search


def true_class_probability(model, X, y):
    return model.predict_proba(X)[np.arange(len(y)), model.classes_.searchsorted(y)].mean()


@EVERY_KIND
@pytest.mark.parametrize("scoring", [None, "f1_macro", "roc_auc_ovr", true_class_probability])
def test_scoring(kind, scoring):
    X, y = overlapping(90)
    compare(kind, X, np.array(["c", "a", "b"])[y], scoring=scoring)


@EVERY_KIND
@pytest.mark.parametrize(
    "cv",
    [
        ms.GroupKFold(3),
        ms.ShuffleSplit(2, train_size=0.5, test_size=0.3, random_state=0),
        ms.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0),
        ms.TimeSeriesSplit(2),
    ],
    ids=lambda cv: type(cv).__name__,
)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_splitters(kind, cv):
    compare(kind, *overlapping(90), cv=cv, groups=np.arange(90) // 10)


@EVERY_KIND
def test_leave_one_out(kind):
    compare(kind, *overlapping(18, 2), cv=ms.LeaveOneOut(), scoring=true_class_probability)


@EVERY_KIND
@pytest.mark.parametrize("shape", ["wide", "redundant", "sparse", "frame", "outlier"])
def test_kinds_of_data(kind, shape):
    X, y = overlapping(45, 100 if shape == "wide" else 4)
    if shape == "outlier":
        X[3, 0] = 1e4
    change = {
        "redundant": with_redundant_columns,
        "sparse": sparse.coo_matrix,
        "frame": lambda X: pd.DataFrame(X, columns=list("abcd")),
    }.get(shape, np.asarray)
    compare(kind, change(X), y)


@pytest.mark.parametrize(
    ("kind", "grid", "fixed"),
    [
        (LDA, {"shrinkage": [None, "auto", "ledoit_wolf", "oas", 0.2]}, {}),
        (LDA, {"shrinkage": np.linspace(0, 1, 12)}, {"shrinkage_target": "diagonal"}),
        (LDA, {"shrinkage": np.linspace(0, 1, 12)}, {"priors": [0.2, 0.3, 0.5], "unbiased": True}),
        (LDA, {"shrinkage": [0.3]}, {"n_components": 1}),
        (RDA, None, {"priors": [0.2, 0.3, 0.5], "unbiased": True, "shrinkage_target": "diagonal"}),
        (GDA, None, {"kernel": "poly", "degree": 2, "coef0": 0.5, "n_components": 1}),
        (GDA, None, {"n_landmarks": 20, "random_state": 3}),
        (GDA, {"alpha": [0.1, 1], "gamma": [0.1]}, {"kernel": lambda A, B: rbf_kernel(A, B)}),
        (
            GDA,
            {"alpha": [0.1], "gamma": [0.1, 1]},
            {"n_landmarks": 20, "random_state": np.random.RandomState(0)},
        ),
    ],
)
def test_options(kind, grid, fixed):
    compare(kind, *overlapping(90), grid, **fixed)


def test_precomputed_kernel():
    X, y = overlapping(60)
    compare(GDA, rbf_kernel(X), y, {"alpha": [0.1, 1], "gamma": ["scale"]}, kernel="precomputed")
    with pytest.raises(ValueError, match="square"):
        KernelDiscriminantAnalysisCV(kernel="precomputed").fit(X, y)


@EVERY_KIND
def test_a_class_missing_from_a_training_set(kind):
    X, y = overlapping(60)
    y[:3] = -1
    compare(kind, X, y, cv=ms.KFold(3), scoring=None)


@pytest.mark.filterwarnings("ignore")
def test_a_candidate_that_cannot_be_fitted_scores_nan_and_ranks_last():
    X, y = overlapping(30, 12)
    grid = {"pooling": [0.0, 0.5], "shrinkage": [0.0, 0.3]}
    compare(RDA, X, y, grid)
    with pytest.warns(FitFailedWarning, match="3 of 12 fits failed.*not full rank"):
        results = search_over(RDA, grid, cv=3).fit(X, y).cv_results_
    assert np.isnan(results["mean_test_score"][0]) and results["rank_test_score"][0] == 4


@pytest.mark.filterwarnings("ignore")
def test_a_candidate_that_cannot_be_scored_scores_nan():
    def picky(model, X, y):
        if model.shrinkage == 0.1:
            raise ValueError("not this one")
        return true_class_probability(model, X, y)

    compare(LDA, *overlapping(), scoring=picky)
    with pytest.warns(FitFailedWarning, match="not this one"):
        search_over(LDA, scoring=picky).fit(*overlapping())


def test_a_failed_search_raises_the_cause_and_keeps_the_earlier_model():
    X, y = overlapping()
    search = RegularizedCV([0.0], [0.0]).fit(X, y)
    before = search.predict_proba(X)
    with pytest.raises(np.linalg.LinAlgError, match="not full rank"):
        search.fit(*overlapping(30, 12))
    assert_array_equal(search.predict_proba(X), before)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"shrinkages": []}, "shrinkages must be a list"),
        ({"shrinkages": 0.5}, "shrinkages must be a list"),
        ({"shrinkages": [0.5, 2]}, "shrinkage"),
        ({"scoring": ["accuracy", "f1"]}, "scoring"),
        ({"scoring": "luck"}, "scoring"),
        ({"cv": []}, "no splits"),
        ({"cv": [(np.arange(120), np.arange(0))]}, "empty"),
        ({"cv": "five"}, "cv"),
    ],
)
def test_bad_parameters(arguments, message):
    with pytest.raises(ValueError, match=message):
        LinearDiscriminantAnalysisCV(**arguments).fit(*overlapping())


@EVERY_KIND
def test_progress_is_shown_only_on_request(kind, capfd):
    search_over(kind).fit(*overlapping())
    assert capfd.readouterr() == ("", "")
    search_over(kind, verbose=True).fit(*overlapping())
    assert "100%" in capfd.readouterr().err


def test_default_gammas_follow_the_units():
    X, y = overlapping()
    plain, scaled = (KernelDiscriminantAnalysisCV().fit(X * unit, y) for unit in (1, 1024))
    assert_allclose(scaled.predict_proba(X * 1024), plain.predict_proba(X), atol=1e-8)
    factors = plain.cv_results_["param_gamma"][:5] * X.var(axis=0).sum()
    assert_allclose(factors, [0.25, 0.5, 1, 2, 4])


def test_a_search_has_the_attributes_of_its_best_estimator():
    search = LinearDiscriminantAnalysisCV()
    with pytest.raises(NotFittedError):
        search.predict([[0.0]])
    assert not hasattr(search, "coef_")
    X, y = overlapping()
    search.set_output(transform="pandas").fit(X, y)
    assert search.shrinkage_ == search.best_params_["shrinkage"]
    assert_array_equal(search.coef_, search.best_estimator_.coef_)
    assert list(search.transform(X).columns) == list(search.get_feature_names_out())


@EVERY_KIND
@pytest.mark.filterwarnings("ignore")
def test_conventions_of_scikit_learn(kind):
    results = check_estimator(search_over(kind, cv=3), on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
