"""cross_val_predict returns what refitting on each training set returns."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from helpers import figures
from numpy.testing import assert_allclose, assert_array_equal
from scenarios import METHODS, overlapping, with_redundant_columns
from scipy import sparse
from sklearn import model_selection as ms
from sklearn.covariance import OAS
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dafast import GDA, LDA, QDA, RDA, cross_val_predict
from dafast._data.dataset import as_dataset
from dafast._estimators.gaussian import Gaussian

PRIORS = [0.2, 0.5, 0.3]
WITH_UPDATES = [
    LDA(),
    LDA(unbiased=True, priors=PRIORS),
    LDA(shrinkage=0.3),
    LDA(shrinkage=1.0, n_components=1),
    LDA(solver="lsqr"),
    QDA(),
    QDA(unbiased=True, priors=PRIORS),
    QDA(reg_param=0.2),
    QDA(shrinkage=0.3, reg_param=0.1),
    RDA(),
    RDA(0.3, 0.2, unbiased=True),
    RDA(1.0, 0.1),
]
OTHERS = [
    LDA(shrinkage="auto"),
    LDA(shrinkage="ledoit_wolf"),
    LDA(shrinkage="oas"),
    LDA(shrinkage=0.4, shrinkage_target="diagonal"),
    LDA(solver="eigen", priors=PRIORS),
    LDA(n_predict_components=1),
    QDA(shrinkage="auto"),
    RDA(0.4, 0.3, shrinkage_target="diagonal"),
]
FOLDS_AND_ROWS = pytest.mark.parametrize("cv", [4, ms.LeaveOneOut()], ids=["folds", "rows"])


def assert_equals_refitting(model, X, y, methods=("predict_proba",), **arguments):
    for method in methods:
        got = cross_val_predict(model, X, y, method=method, **arguments)
        expected = ms.cross_val_predict(model, X, y, method=method, **arguments)
        assert got.shape == expected.shape
        if method == "predict":
            assert_array_equal(got, expected)
        else:
            assert_allclose(got, expected, atol=1e-8, rtol=0 if method == METHODS[1] else 1e-8)


def refitted_rows(model, X, y):
    """The rows for which leave-one-out takes a solve of their own."""
    classes, data = as_dataset(X, y)
    return model._plan().options(classes).leave_one_out(data)[1].tolist()


@FOLDS_AND_ROWS
@pytest.mark.parametrize("model", WITH_UPDATES + OTHERS, ids=repr)
def test_every_option_and_method(model, cv):
    assert_equals_refitting(model, *overlapping(42, 4), METHODS, cv=cv)


@FOLDS_AND_ROWS
@pytest.mark.parametrize("model", [LDA(), QDA(), RDA(1.0)], ids=repr)
def test_two_named_classes_in_a_frame(model, cv):
    X, y = overlapping(30, 3, 2)
    frame, labels = pd.DataFrame(X, columns=list("abc")), pd.Series(np.array(["up", "down"])[y])
    assert_equals_refitting(model, frame, labels, METHODS, cv=cv)


@pytest.mark.parametrize(
    "cv",
    [
        None,
        ms.KFold(2),
        ms.KFold(23, shuffle=True, random_state=0),
        ms.StratifiedKFold(7, shuffle=True, random_state=1),
        ms.GroupKFold(3),
        ms.StratifiedGroupKFold(3),
        ms.LeaveOneGroupOut(),
        ms.LeavePOut(1),
        ms.PredefinedSplit(np.arange(60) % 3),
        [(np.arange(60) % 3 != k, np.flatnonzero(np.arange(60) % 3 == k)) for k in range(3)],
        # Training sets that are not the complements of the test sets, one with repeated rows.
        [(np.r_[35:60], np.r_[0:30]), (np.r_[0:25, 0:10], np.r_[30:60])],
    ],
    ids=lambda cv: type(cv).__name__,
)
@pytest.mark.parametrize("model", [LDA(), LDA(shrinkage="auto"), RDA()], ids=repr)
@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
def test_every_kind_of_splitter(model, cv):
    assert_equals_refitting(model, *overlapping(60, 3), cv=cv, groups=np.arange(60) // 7)


@FOLDS_AND_ROWS
@pytest.mark.parametrize("model", WITH_UPDATES, ids=repr)
def test_ordinary_data_is_never_refitted(model, cv, monkeypatch):
    X, y = overlapping(150)
    monkeypatch.delattr(Gaussian, "fit")
    result = cross_val_predict(model, X, y, cv=cv, method="predict_proba")
    assert_allclose(result.sum(axis=1), 1)
    assert refitted_rows(model, X, y) == []


@pytest.mark.parametrize("model", [LDA(shrinkage=0.2), QDA(reg_param=0.1), RDA(0.5, 0.1)], ids=repr)
def test_regularized_wide_data_is_never_refitted(model):
    assert refitted_rows(model, *overlapping(30, 200)) == []


def test_only_the_outlier_is_refitted():
    X, y = overlapping(150)
    X[7, 0] = 1e7
    assert refitted_rows(LDA(), X, y) == [7]


@FOLDS_AND_ROWS
@pytest.mark.parametrize(
    "model",
    [
        LDA(),
        LDA(shrinkage=0.2),
        LDA(shrinkage=1e-4, unbiased=True),
        LDA(shrinkage="auto"),
        LDA(shrinkage="ledoit_wolf"),
        LDA(shrinkage="oas"),
        LDA(shrinkage=0.5, shrinkage_target="diagonal"),
        QDA(reg_param=0.3),
        QDA(shrinkage=0.3),
        RDA(),
        RDA(1.0),
        RDA(0.5, 0.2),
    ],
    ids=repr,
)
@pytest.mark.parametrize("shape", ["wide", "nearly square", "redundant", "sparse"])
def test_singular_scatter(shape, model, cv):
    X, y = overlapping(36, {"wide": 90, "nearly square": 34}.get(shape, 4))
    if shape in ("redundant", "sparse"):
        X = with_redundant_columns(X)
    X = sparse.csr_array(X) if shape == "sparse" else X
    assert_equals_refitting(model, X, y, ["predict_proba", "decision_function"], cv=cv)


@FOLDS_AND_ROWS
@pytest.mark.parametrize("model", [LDA(), LDA(shrinkage=0.2), QDA(), RDA(0.5, 0.1)], ids=repr)
@pytest.mark.parametrize("size", [1e2, 1e4, 1e9])
def test_an_outlier_that_dominates_the_scatter(size, model, cv):
    X, y = overlapping(60, 4)
    X[5, 1] = size
    assert_equals_refitting(model, X, y, cv=cv)


@FOLDS_AND_ROWS
@pytest.mark.parametrize("model", [LDA(), QDA(), RDA()], ids=repr)
@pytest.mark.parametrize("change", ["offset", "units", "huge", "ill-conditioned", "far class"])
def test_awkward_numbers(change, model, cv):
    X, y = overlapping(60, 4)
    X = {
        "offset": X + 1e6,
        "units": X * [1e-12, 1, 1e6, 1e12],
        "huge": X * 1e160,
        "ill-conditioned": np.column_stack([X[:, :3], X[:, 0] + 1e-3 * X[:, 3]]),
        "far class": X + 1e3 * (y == 0)[:, np.newaxis],
    }[change]
    assert_equals_refitting(model, X, y, cv=cv)


@FOLDS_AND_ROWS
def test_a_column_that_varies_in_one_row_only(cv):
    X, y = overlapping(40, 3)
    assert_equals_refitting(LDA(), np.column_stack([X, np.arange(40) == 9]), y, cv=cv)


@pytest.mark.filterwarnings("ignore:Number of classes in training fold")
@pytest.mark.parametrize("cv", [ms.KFold(4), ms.LeaveOneOut()], ids=["folds", "rows"])
@pytest.mark.parametrize("model", [LDA(), LDA(shrinkage="ledoit_wolf"), RDA(0.5, 0.1)], ids=repr)
def test_a_class_missing_from_a_training_set(model, cv):
    X, y = overlapping(40, 3)
    y = 2 * y
    y[0] = 1
    assert_equals_refitting(model, X, y, METHODS, cv=cv)


def test_two_classes_of_three_give_no_decision_function():
    X, y = overlapping(40, 3, 2)
    y[0] = 2
    with pytest.raises(ValueError, match="only 2 of the 3 classes"):
        cross_val_predict(LDA(), X, y, cv=ms.KFold(4), method="decision_function")


@FOLDS_AND_ROWS
def test_float32_gives_float32(cv):
    X, y = overlapping(60)
    X = X.astype(np.float32)
    got = cross_val_predict(LDA(), X, y, cv=cv, method="predict_proba")
    assert got.dtype == np.float32
    expected = ms.cross_val_predict(LDA(), X.astype(float), y, cv=cv, method="predict_proba")
    assert_allclose(got, expected, atol=1e-5)


@pytest.mark.parametrize(
    "model",
    [GDA(), LDA(solver="lsqr", covariance_estimator=OAS()), make_pipeline(StandardScaler(), QDA())],
    ids=["kernel", "covariance_estimator", "pipeline"],
)
def test_other_estimators_are_refitted(model):
    assert_equals_refitting(model, *overlapping(60), cv=3)


@pytest.mark.parametrize("name", ["iris", "setosa_versicolor", "versicolor_virginica"])
@pytest.mark.parametrize(("kind", "key"), [(LDA, "lda"), (QDA, "qda")])
def test_leave_one_out_posteriors_of_mass(kind, key, name):
    case = figures("r_iris")[name]
    X, y = np.array(case["X"])[case["train"]], np.array(case["y"])[case["train"]]
    model = kind(unbiased=True, priors=case["lda"]["prior"])
    got = cross_val_predict(model, X, y, cv=ms.LeaveOneOut(), method="predict_proba")
    assert_allclose(got, case[key]["leave_one_out_posterior"], rtol=0, atol=1e-8)


@FOLDS_AND_ROWS
def test_the_estimator_stays_unfitted(cv):
    model = LDA()
    cross_val_predict(model, *overlapping(), cv=cv)
    assert not hasattr(model, "classes_")


@FOLDS_AND_ROWS
def test_errors_name_the_row_and_the_class(cv):
    X, y = overlapping(40)
    labels = np.array(["ash", "elm", "oak"])[y]
    X[y == 1, 2] = 0
    with pytest.raises(np.linalg.LinAlgError, match="class elm"):
        cross_val_predict(QDA(), X, labels, cv=cv)
    X[31, 2] = np.nan
    with pytest.raises(ValueError, match="row 31, column 2"):
        cross_val_predict(LDA(), X, labels, cv=cv)


def test_test_sets_must_be_a_partition():
    with pytest.raises(ValueError, match="partitions"):
        cross_val_predict(LDA(), *overlapping(), cv=ms.ShuffleSplit(3, random_state=0))


def test_many_groups_do_not_keep_every_training_set():
    X, y = overlapping(20_000, 2)
    groups = np.arange(len(y)) % 150
    tracemalloc.start()
    try:
        got = cross_val_predict(LDA(), X, y, groups=groups, cv=ms.LeaveOneGroupOut())
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 150 * y.nbytes / 5
    test = groups == 77
    assert_array_equal(got[test], LDA().fit(X[~test], y[~test]).predict(X[test]))
