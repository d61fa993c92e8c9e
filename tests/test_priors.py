"""Priors by label, and equal priors."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scenarios import assert_same_posteriors, overlapping
from sklearn.base import clone
from sklearn.model_selection import KFold, LeaveOneOut

import dafast
from dafast import GDA, LDA, QDA, RDA

X, codes = overlapping(100, 3)
codes[:15] = 0
y = np.array([30, 10, 20])[codes]
BY_LABEL = {30: 0.5, 10: 0.2, 20: 0.3}
FORMS = {
    "dict": (BY_LABEL, [0.2, 0.3, 0.5]),
    "Series": (pd.Series(BY_LABEL), [0.2, 0.3, 0.5]),
    "equal": ("equal", [1 / 3] * 3),
}
LANDMARKS = GDA(n_landmarks=20, random_state=0)
SEARCHES = [
    dafast.LinearDiscriminantAnalysisCV([0.1, 0.5]),
    dafast.RegularizedDiscriminantAnalysisCV([0.5], [0.1, 0.5]),
    dafast.KernelDiscriminantAnalysisCV([0.1, 1], [0.3]),
]
MODELS = [LDA(), LDA("lsqr"), QDA(), RDA(), GDA(), LANDMARKS, *SEARCHES]
EVERY_FORM = pytest.mark.parametrize("form", FORMS)


def both(model, form):
    return [clone(model).set_params(priors=priors) for priors in FORMS[form]]


@EVERY_FORM
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_fits_files_and_pickles(model, form, tmp_path):
    fitted, expected = (each.fit(X, y) for each in both(model, form))
    fitted.save(tmp_path / "model")
    for twin in (fitted, dafast.load(tmp_path / "model"), pickle.loads(pickle.dumps(fitted))):
        assert_allclose(twin.priors_, FORMS[form][1])
        assert_same_posteriors(clone(twin).fit(X, y), expected, X)


@EVERY_FORM
@pytest.mark.parametrize("model", [LDA("lsqr"), QDA(), LANDMARKS], ids=repr)
def test_dask(model, form):
    lazy, local = both(model, form)
    assert_same_posteriors(lazy.fit(da.from_array(X, (30, 3)), y), local.fit(X, y), X)


@EVERY_FORM
@pytest.mark.parametrize("model", [LDA("lsqr"), QDA()], ids=repr)
def test_a_class_that_comes_late(model, form):
    streamed, expected = both(model, form)
    early, shares = y != 10, np.array(FORMS[form][1][1:])
    assert_allclose(streamed.partial_fit(X[early], y[early]).priors_, shares / shares.sum())
    streamed = pickle.loads(pickle.dumps(streamed)).partial_fit(X[~early], y[~early])
    assert_same_posteriors(streamed, expected.fit(X, y), X)


@EVERY_FORM
@pytest.mark.parametrize("cv", [4, LeaveOneOut()], ids=str)
def test_cross_validation(form, cv):
    got, expected = (
        dafast.cross_val_predict(each, X, y, cv=cv, method="predict_proba")
        for each in both(QDA(), form)
    )
    assert_allclose(got, expected)


@pytest.mark.filterwarnings("error")
def test_a_fold_that_lacks_a_class():
    labels = np.where(np.arange(100) < 10, 5, y)
    priors = {5: 0.5, 30: 0.25, 10: 0.1, 20: 0.15}
    got = dafast.cross_val_predict(
        LDA(priors=priors), X, labels, cv=KFold(4), method="predict_proba"
    )
    assert_allclose(got[:25, 1:], LDA(priors=BY_LABEL).fit(X[25:], y[25:]).predict_proba(X[:25]))
    for search in SEARCHES:
        search = clone(search).set_params(priors=priors, cv=KFold(4)).fit(X, labels)
        assert np.isfinite(search.cv_results_["mean_test_score"]).all()


def test_dates_as_labels():
    days = pd.Series(pd.to_datetime(y, unit="D"))
    fitted = LDA(priors=days.value_counts(normalize=True)).fit(X, days)
    assert_allclose(fitted.priors_, LDA().fit(X, y).priors_)


@pytest.mark.parametrize("model", [LDA(), GDA(), *SEARCHES], ids=repr)
@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ({10: 0.5, 20: 0.5}, "no entry for class 30"),
        (pd.Series([0.2, 0.3, 0.5]), "goes by label"),
        ({**BY_LABEL, 40: 0}, "an entry for 40"),
        (pd.Series([0.2, 0.3, 0.5], [10, 10, 20]), "more than once"),
        ({**BY_LABEL, 10: "low"}, "must be numbers"),
        ("uniform", "'equal'"),
    ],
)
def test_bad_priors(model, priors, message):
    with pytest.raises(ValueError, match=message):
        clone(model).set_params(priors=priors).fit(X, y)
