"""`decode` against MNE, against refitting, and against what a permutation test must satisfy."""

import _thread
import pickle
import signal
import threading
import warnings

import mne.decoding
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import log_expit
from sklearn.base import clone
from sklearn.covariance import OAS
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import get_scorer, make_scorer
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from threadpoolctl import threadpool_limits

import dafast
from dafast import LDA, QDA, RDA, decode, reference

SCORES = ("accuracy", "balanced_accuracy", "roc_auc", "neg_log_loss")
# Enough that a fold's permutations share one decomposition.
MANY = 30


def epochs(n=90, d=7, times=5, shares=(1, 1), effect=0.5, seed=0):
    generator = np.random.default_rng(seed)
    y = generator.permutation(np.resize(np.repeat(np.arange(len(shares)), shares), n))
    X = generator.normal(size=(n, d, times)) + generator.normal(size=(n, 1, times))
    X += effect * generator.normal(size=(len(shares), d, times))[y]
    return X * generator.uniform(0.5, 3, (d, 1)) + generator.normal(size=(d, times)), y


def in_volts(X):
    return 1e-6 * (X - X.mean(axis=1, keepdims=True))


def scaled(model):
    return make_pipeline(StandardScaler(), model)


def log_loss_of(estimator, X, y, splits):
    """splits x slices, by ordinary fits. Unlike scikit-learn's scorer, it takes any test set."""
    found = np.empty((len(splits), X.shape[2]))
    for (i, t), _ in np.ndenumerate(found):
        train, test = splits[i]
        model = clone(estimator).fit(X[train, :, t], y[train])
        own = model.predict_proba(X[test, :, t])[np.arange(len(test)), y[test]]
        found[i, t] = np.log(np.maximum(own, np.finfo(own.dtype).eps)).mean()
    return found


def check_against_refits(estimator, X, y, tolerance=1e-9, n_permutations=MANY, **options):
    """The scores, and the first and last permutation's."""
    options = {"cv": 3, "scoring": "neg_log_loss", "random_state": 0} | options
    result = decode(estimator, X, y, n_permutations=n_permutations, **options)
    close = {"rtol": tolerance, "atol": tolerance}
    assert np.isfinite(result.null_scores).all()
    np.testing.assert_allclose(
        result.scores, log_loss_of(estimator, X, y, result.splits()), **close
    )
    for p in (0, -1):
        expected = log_loss_of(estimator, X, y[result.permutations[p]], result.splits(p))
        np.testing.assert_allclose(result.null_scores[p], expected.mean(axis=0), **close)
    return result


def with_mne(kind, estimator, X, y, scoring, cv=3):
    model = kind(estimator, scoring=scoring, verbose=False)
    with threadpool_limits(1, "blas"):  # On a busy machine its threads take seconds to meet.
        return mne.decoding.cross_val_multiscore(model, X, y, cv=StratifiedKFold(cv), verbose=False)


def log_loss_from_odds(y, log_odds):
    """scikit-learn takes the first class's probability as 1 - p, which loses its digits."""
    return np.maximum(log_expit(np.where(y, log_odds, -log_odds)), np.log(2.0**-52)).mean()


DATA = {
    "plain": lambda: epochs(times=3),
    "average reference": lambda: (in_volts(epochs(times=3)[0]), epochs(times=3)[1]),
    "unbalanced": lambda: epochs(times=3, shares=(5, 1)),
    "wide": lambda: epochs(n=30, d=40, times=3, effect=0.2),
    "very wide": lambda: epochs(n=30, d=150, times=3, effect=0.1),
}


@pytest.mark.parametrize("scoring", SCORES)
@pytest.mark.parametrize("data", DATA)
def test_equals_mne_with_scikit_learn(data, scoring):
    X, y = DATA[data]()
    peer, same = LinearDiscriminantAnalysis("lsqr", 0.1), scoring
    if scoring == "neg_log_loss" and "wide" in data:
        same = make_scorer(log_loss_from_odds, response_method="decision_function")
    expected = with_mne(mne.decoding.GeneralizingEstimator, peer, X, y, same)
    found = decode(LDA(shrinkage=0.1), X, y, cv=3, scoring=scoring, generalize=True)
    np.testing.assert_allclose(found.scores, expected, rtol=0, atol=1e-9)
    expected = with_mne(mne.decoding.SlidingEstimator, peer, X, y, same)
    found = decode(LDA(shrinkage=0.1), X, y, cv=3, scoring=scoring)
    np.testing.assert_allclose(found.scores, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("scoring", ["balanced_accuracy", "roc_auc_ovr", "neg_log_loss"])
@pytest.mark.parametrize(
    "estimator",
    [LDA(), scaled(LDA(shrinkage=0.3, n_predict_components=1)), scaled(RDA(0.5, 0.1)), QDA()],
    ids=repr,
)
def test_generalizes_as_mne_with_four_classes(estimator, scoring):
    X, y = epochs(n=150, d=5, times=3, shares=(2, 3, 3, 4))
    X = in_volts(X)
    expected = with_mne(mne.decoding.GeneralizingEstimator, estimator, X, y, scoring)
    found = decode(estimator, X, y, cv=3, scoring=scoring, generalize=True)
    np.testing.assert_allclose(found.scores, expected, rtol=0, atol=1e-9)


def test_generalizes_over_many_times_with_large_offsets():
    X, y = epochs(d=4, times=53)
    found = decode(LDA(), X, y, cv=2, scoring="neg_log_loss", generalize=True)
    train, test = found.splits()[1]
    for t, u in ((0, 52), (52, 0), (24, 23), (47, 48)):
        own = reference.lda(X[train, :, t], y[train]).predict_proba(X[test, :, u])
        assert found.scores[1, t, u] == pytest.approx(np.log(own[range(45), y[test]]).mean(), 1e-9)
    offsets = 1e9 * np.arange(53)
    X = (X + offsets) - offsets  # So that adding them is exact.
    far = decode(LDA(), X + offsets, y, cv=2, scoring="neg_log_loss", generalize=True)
    near = decode(LDA(), X, y, cv=2, scoring="neg_log_loss")
    np.testing.assert_allclose(far.scores.diagonal(axis1=1, axis2=2), near.scores, rtol=1e-9)


PRIORS = [0.2, 0.5, 0.3]
SETTINGS = [
    LDA(),
    LDA(shrinkage=0.2),
    LDA(shrinkage=1.0),
    LDA(shrinkage=1e-9),
    LDA(shrinkage=0.2, unbiased=True, priors=PRIORS, n_components=1),
    LDA(shrinkage=0.2, shrinkage_target="diagonal"),
    LDA(shrinkage="oas", unbiased=True),
    LDA(shrinkage="ledoit_wolf"),
    LDA(shrinkage="auto"),
    LDA("lsqr", "auto", priors=PRIORS, unbiased=True),
    LDA("lsqr", 0.2, priors=PRIORS),
    LDA("lsqr", "oas", priors="equal"),
    LDA(priors=[0, 0.5, 0.5]),
    LDA(tol=0.5),
    LDA(n_predict_components=1),
    scaled(LDA(shrinkage=0.2)),
    scaled(LDA("eigen", 0.2, priors=PRIORS)),
    scaled(LDA(shrinkage="auto")),
    make_pipeline(StandardScaler(with_std=False), LDA(shrinkage=0.2)),
    make_pipeline(StandardScaler(with_mean=False), LDA(shrinkage=0.2)),
    QDA(),
    scaled(QDA(reg_param=0.3)),
    QDA(reg_param=0.3, shrinkage=0.2, unbiased=True, priors=PRIORS),
    QDA(shrinkage=1.0),
    QDA(shrinkage="auto"),
    QDA(priors=[0, 0.5, 0.5]),
    scaled(QDA(shrinkage=0.2)),
    scaled(QDA(reg_param=0.1, shrinkage=0.2, shrinkage_target="diagonal")),
    RDA(pooling=0.4, shrinkage=0.1),
    RDA(pooling=0.4, shrinkage=0.1, shrinkage_target="diagonal"),
    RDA(pooling=0.3, shrinkage=0, unbiased=True),
    RDA(pooling=1.0, shrinkage=0),
]


@pytest.mark.parametrize("has_flat_channel", [False, True])
@pytest.mark.parametrize("estimator", SETTINGS, ids=lambda e: " ".join(repr(e).split()))
def test_every_setting_equals_refitting(estimator, has_flat_channel):
    X, y = epochs(n=120, times=3, shares=(2, 3, 4))
    if has_flat_channel:
        X[:, 2] = 0.25
    check_against_refits(estimator, X, y)


@pytest.mark.parametrize("shrinkage", [None, 0.1, "oas"])
@pytest.mark.parametrize("data", DATA)
def test_permutations_equal_refitting(data, shrinkage):
    check_against_refits(LDA(shrinkage=shrinkage), *DATA[data]())


TOWARDS_THE_DIAGONAL = [
    LDA(shrinkage="oas"),
    scaled(LDA(shrinkage="oas", unbiased=True, priors=PRIORS)),
    *(LDA(shrinkage=amount, shrinkage_target="diagonal") for amount in (1e-5, 0.2, 1.0)),
]


@pytest.mark.parametrize(("n", "d"), [(48, 19), (48, 100), (300, 33)])
@pytest.mark.parametrize("common", [0, 1, 100])  # From white noise to nearly one factor.
@pytest.mark.parametrize("estimator", TOWARDS_THE_DIAGONAL, ids=lambda e: " ".join(repr(e).split()))
def test_permutations_that_share_an_inverse_equal_refitting(estimator, common, n, d):
    generator = np.random.default_rng(d)
    X = generator.normal(size=(n, d, 2)) + common * generator.normal(size=(n, 1, 2))
    X[:, 2, 1] = 0.25
    check_against_refits(estimator, X, np.resize([0, 1, 1, 2, 2, 2], n), cv=KFold(4))


@pytest.mark.parametrize(
    "cv", [2, 5, 13, ShuffleSplit(3, test_size=0.2, random_state=0)], ids=lambda cv: str(cv)[:7]
)
@pytest.mark.parametrize("outlier", [0, 1e3, 1e9])
def test_class_sums_are_right_whether_or_not_the_splits_pool_them(outlier, cv):
    X, y = epochs(n=130, d=27, times=2, shares=(1, 2, 2, 3))
    X += 1e3
    X[5, 3, 0] += outlier
    check_against_refits(LDA(shrinkage="oas"), X, y, cv=cv, n_permutations=50)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(
    "estimator",
    [LDA(), scaled(LDA(shrinkage=0.1)), QDA(), RDA(1.0)],
    ids=["lda", "scaled", "qda", "pooled"],
)
def test_robust_fits_equal_refitting(estimator, dtype):
    X, y = epochs(n=150, d=4, times=2, shares=(1, 1, 1))
    X[::17] *= 10
    X = X.astype(dtype)
    plain = decode(estimator, X, y, cv=3, scoring="neg_log_loss")
    estimator = clone(estimator)
    last = estimator[-1] if hasattr(estimator, "steps") else estimator
    last.set_params(robust=True, random_state=0)
    tolerance = 1e-9 if dtype is np.float64 else 1e-4  # `fit` computes in float32.
    result = check_against_refits(estimator, X, y, tolerance, n_permutations=2)
    assert np.abs(result.scores - plain.scores).max() > 0.01
    moved = decode(estimator, X, y, cv=3, scoring="neg_log_loss", generalize=True)
    np.testing.assert_allclose(moved.scores.diagonal(axis1=1, axis2=2), result.scores, rtol=1e-9)


def test_robust_fits_generalize_as_in_mne():
    X, y = epochs(times=2)
    X[::15] *= 30
    scorer = make_scorer(log_loss_from_odds, response_method="decision_function")
    expected = with_mne(mne.decoding.GeneralizingEstimator, LDA(robust=True), X, y, scorer)
    found = decode(LDA(robust=True), X, y, cv=3, scoring="neg_log_loss", generalize=True)
    np.testing.assert_allclose(found.scores, expected, rtol=0, atol=1e-9)


def test_neighbourhoods_of_unequal_length_pool_their_class_sums():
    X, y = epochs(d=30, times=2, shares=(1, 1, 1))
    lists = [list(range(30)), list(range(29, 12, -1)), list(range(3, 26))]
    options = {"scoring": "neg_log_loss", "n_permutations": MANY, "random_state": 0}
    found = decode(LDA(shrinkage="oas"), X, y, neighbourhoods=lists, **options)
    for i, columns in enumerate(lists):
        alone = check_against_refits(LDA(shrinkage="oas"), X[:, columns], y, cv=5)
        np.testing.assert_allclose(found.null_scores[:, i], alone.null_scores, rtol=0, atol=1e-9)


@pytest.mark.parametrize("gap", [0, 1e-11])
def test_roc_auc_orders_scores_that_float32_would_tie(gap):
    X, y = epochs(n=60, d=20, times=1)
    X[1::2] = X[::2] + gap * np.random.default_rng(1).normal(size=X[::2].shape)
    model = LDA(shrinkage="oas")
    result = decode(
        model, X, y, cv=KFold(3), scoring="roc_auc", n_permutations=MANY, random_state=0
    )
    for sources, found in zip(result.permutations, result.null_scores, strict=True):
        scores = cross_val_score(model, X[:, :, 0], y[sources], cv=KFold(3), scoring="roc_auc")
        assert found[0] == pytest.approx(scores.mean(), abs=1e-12)


def test_permutations_of_wide_rows_with_little_shrinkage_equal_refitting():
    """The scores are huge, so only a few of many permutations have a row whose loss shows them."""
    X, y = np.random.default_rng(0).normal(size=(120, 150, 1)), np.arange(120) % 4
    model = LDA(shrinkage=1e-4, shrinkage_target="diagonal")
    result = decode(model, X, y, scoring="neg_log_loss", n_permutations=MANY, random_state=0)
    for sources, found in zip(result.permutations, result.null_scores, strict=True):
        expected = log_loss_of(model, X, y[sources], result.splits()).mean(axis=0)
        np.testing.assert_allclose(found, expected, rtol=1e-9)


@pytest.mark.parametrize("kept", [1, 2, 4])
@pytest.mark.parametrize("priors", [None, [0.1, 0.4, 0.2, 0.2, 0.1], [0, 0.5, 0.2, 0.2, 0.1]])
@pytest.mark.parametrize("shrinkage", [None, 0.2, "auto"])
def test_leading_axes_equal_refitting(shrinkage, priors, kept):
    model = LDA(shrinkage=shrinkage, priors=priors, n_predict_components=kept)
    check_against_refits(model, *epochs(n=150, d=4, shares=(1, 1, 2, 2, 3)))


@pytest.mark.parametrize("estimator", [QDA(shrinkage=0.2), scaled(RDA(0.5, 0.1))], ids=repr)
def test_quadratic_models_generalize_to_a_channel_that_they_saw_flat(estimator):
    X, y = epochs(times=6, shares=(1, 1, 1))
    X[:, 2, 1:3] = 0.25
    expected = with_mne(mne.decoding.GeneralizingEstimator, estimator, X, y, "neg_log_loss")
    found = decode(estimator, X, y, cv=3, scoring="neg_log_loss", generalize=True)
    np.testing.assert_allclose(found.scores, expected, rtol=0, atol=1e-9)


def test_null_scores_equal_the_reference():
    X, y = epochs(times=1, shares=(1, 2, 2, 3, 3))
    result = decode(
        LDA(shrinkage=0.1), X, y, cv=2, scoring="neg_log_loss", n_permutations=MANY, random_state=0
    )
    for sources, found in zip(result.permutations, result.null_scores, strict=True):
        labels, losses = y[sources], []
        for train, test in result.splits():
            model = reference.lda(X[train, :, 0], labels[train], shrinkage=0.1)
            losses += [np.log(model.predict_proba(X[test, :, 0])[range(45), labels[test]]).mean()]
        assert found[0] == pytest.approx(np.mean(losses), 1e-9)


def edited(edit, d=7):
    X, y = epochs(d=d, times=2, shares=(1, 1, 1))
    edit(X, y)
    return X, y


def set_column(values):
    return lambda X, y: X[:, 0].__setitem__(..., values(X, y))


AWKWARD = {
    "separator": set_column(lambda X, y: y[:, None]),
    "far apart": set_column(lambda X, y: X[:, 0] + 1e3 * y[:, None]),
    "constant in a class": set_column(lambda X, y: X[:, 0] * (y[:, None] > 0)),
    "rare dummy": set_column(lambda X, y: np.arange(90)[:, None] == 0),
    "copy": set_column(lambda X, y: X[:, 1]),
    "near copy": set_column(lambda X, y: X[:, 1] + 1e-5 * X[:, 0]),
    "copy but in one row": set_column(lambda X, y: X[:, 1] + (np.arange(90)[:, None] == 0)),
    "tiny unit": set_column(lambda X, y: 1e-170 * X[:, 0]),
    "offset": set_column(lambda X, y: X[:, 0] + 1e6),
    "missing-value code": lambda X, y: X[3].fill(-999),
    "huge unit": lambda X, y: np.multiply(X, 1e120, out=X),
    "rounded relation": lambda X, y: np.round(X - X.mean(axis=1, keepdims=True), 2, out=X),
    "float16 relation": lambda X, y: np.copyto(X, (X - X.mean(1, keepdims=True)).astype("f2")),
}


@pytest.mark.parametrize("shrinkage", [None, 0.1, "auto"])
@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_data_gets_the_model_of_fit(case, shrinkage):
    check_against_refits(LDA(shrinkage=shrinkage), *edited(AWKWARD[case]))


@pytest.mark.parametrize("kept", [None, 1])
@pytest.mark.parametrize("case", AWKWARD)
def test_oas_of_awkward_data_is_that_of_fit(case, kept):
    check_against_refits(
        LDA(shrinkage="oas", n_predict_components=kept), *edited(AWKWARD[case], d=20)
    )


@pytest.mark.parametrize("estimator", [RDA(0.5, 0), RDA(0.5, 0.1), QDA(shrinkage="auto")], ids=repr)
@pytest.mark.parametrize("case", [*AWKWARD, *DATA])
def test_quadratic_models_of_awkward_data_are_those_of_fit(case, estimator):
    X, y = edited(AWKWARD[case]) if case in AWKWARD else DATA[case]()
    check_against_refits(estimator, X, y, n_permutations=2)


@pytest.mark.parametrize("estimator", [LDA(), scaled(LDA(shrinkage=0.1)), scaled(QDA())], ids=repr)
def test_float32_drops_the_rounding_of_an_average_reference(estimator):
    X, y = epochs(times=2)
    check_against_refits(estimator, in_volts(X).astype(np.float32), y, tolerance=1e-4)


def without_components(X, count):
    """As after ICA or a projection: the same directions are missing at every time."""
    missing = np.linalg.qr(np.random.default_rng(1).normal(size=(X.shape[1], count)))[0]
    return X - missing @ (missing.T @ X)


def referenced_at_first(X):
    return np.concatenate([1e6 * in_volts(X[:, :, :1]), X[:, :, 1:]], axis=2)


def with_huge_rows(X, step):
    """They make every column look like a copy of the first."""
    X = X.copy()
    X[::step] += 1e8
    return X


RELATED = {
    "average reference": in_volts,
    "with a flat channel": lambda X: np.pad(in_volts(X), [(0, 0), (1, 0), (0, 0)]),
    "in other units": lambda X: (in_volts(X) + 1e-4) * np.geomspace(1e-9, 1e9, 14)[:, None],
    "once in float32": lambda X: in_volts(X).astype(np.float32).astype(np.float64),
    "nearly": lambda X: in_volts(X) + 1e-12 * X[::-1],
    "three components": lambda X: without_components(X, 3),
    "ten components": lambda X: without_components(X, 10),
    "at one time": referenced_at_first,
    "a total of counts": lambda X: np.concatenate([X.round(), X.round().sum(1, keepdims=True)], 1),
    "some huge rows": lambda X: with_huge_rows(X, 10),
}


@pytest.mark.parametrize(
    "estimator",
    [LDA(), scaled(LDA(n_predict_components=1)), LDA(priors=PRIORS, unbiased=True)],
    ids=repr,
)
@pytest.mark.parametrize("case", RELATED)
def test_related_channels_get_the_model_of_fit(case, estimator):
    X, y = epochs(d=14, times=9, shares=(1, 2, 1), effect=0.3)
    tolerance = 1e-6 if case == "some huge rows" else 1e-9  # They leave the rest eight digits.
    check_against_refits(estimator, RELATED[case](X), y, tolerance, n_permutations=3)


@pytest.mark.parametrize("d", [95, 400])
def test_wide_copies_of_a_coarse_column_get_the_model_of_fit(d):
    """The one other direction is near to the rounding of all those columns together."""
    generator = np.random.default_rng(0)
    y = np.arange(21) % 2
    X = np.repeat(100 * generator.normal(size=(21, 1, 24)), d, axis=1)
    X[:, 0] += np.geomspace(0.8, 4, 24) * generator.normal(size=(21, 24))
    check_against_refits(LDA(), X.round(), y)


@pytest.mark.parametrize("blur", [0, 1e-13, 1e-10, 1e-8, 3e-7])
def test_a_model_of_related_channels_generalizes_to_unrelated_ones(blur):
    X, y = epochs(d=14, times=3, shares=(1, 2, 1), effect=0.3)
    X = referenced_at_first(X) + blur * np.random.default_rng(1).normal(size=X.shape)
    expected = with_mne(mne.decoding.GeneralizingEstimator, LDA(), X, y, "neg_log_loss")
    found = decode(LDA(), X, y, cv=3, scoring="neg_log_loss", generalize=True)
    np.testing.assert_allclose(found.scores, expected, rtol=0, atol=1e-9)


SPLITTERS = {
    "unstratified": KFold(4, shuffle=True, random_state=0),
    "repeated": RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0),
    "often repeated": RepeatedStratifiedKFold(n_splits=3, n_repeats=5, random_state=0),
    "leave one out": LeaveOneOut(),
    "shuffled": ShuffleSplit(3, test_size=0.2, train_size=0.5, random_state=0),
    "time series": TimeSeriesSplit(2),
    "repeated rows": [(np.r_[0:30, 0:10], np.r_[25:42, 41])],
    "masks": [(np.arange(42) % 3 > 0, np.arange(42) % 3 == 0)],
}


@pytest.mark.parametrize("shrinkage", [0.1, "oas"])
@pytest.mark.parametrize("cv", SPLITTERS)
def test_any_splitter(cv, shrinkage):
    X, y = epochs(n=42, d=3, times=2)
    result = check_against_refits(LDA(shrinkage=shrinkage), X, y, cv=SPLITTERS[cv])
    expected = cross_val_score(LDA(shrinkage=shrinkage), X[:, :, 1], y, cv=SPLITTERS[cv])
    found = decode(LDA(shrinkage=shrinkage), X[:, :, 1], y, cv=SPLITTERS[cv])
    assert found.scores[:, 0].tolist() == expected.tolist()
    assert (y[result.permutations] != y).mean() > 0.3


@pytest.mark.parametrize(
    "estimator", [LDA(), LDA(shrinkage="auto"), RDA(0.5, 0.1, unbiased=True)], ids=repr
)
def test_a_training_set_may_lack_a_class(estimator):
    X, y = epochs(times=2, shares=(1, 1, 1))
    splits = [(np.flatnonzero(y != k)[:50], np.arange(70, 90)) for k in range(3)]
    expected = [cross_val_score(estimator, X[:, :, t], y, cv=splits) for t in range(2)]
    assert np.array_equal(decode(estimator, X, y, cv=splits).scores.T, expected)
    everywhere = decode(estimator, X, y, cv=splits, generalize=True).scores
    assert np.array_equal(everywhere.diagonal(axis1=1, axis2=2).T, expected)

    losses = decode(estimator, X, y, cv=splits, scoring="neg_log_loss").scores
    for lacking, (train, test) in enumerate(splits):
        shares = clone(estimator).fit(X[train, :, 0], y[train]).predict_proba(X[test, :, 0])
        own = np.insert(shares, lacking, 0, axis=1)[range(len(test)), y[test]]
        assert losses[lacking, 0] == pytest.approx(np.log(np.maximum(own, 2.0**-52)).mean(), 1e-9)


@pytest.mark.parametrize("generalize", [False, True])
@pytest.mark.parametrize("scoring", ["accuracy", "balanced_accuracy"])
@pytest.mark.parametrize("kind", [LDA, QDA])
def test_costs_decide_as_in_predict(kind, scoring, generalize):
    X, y = epochs(d=3, times=2, shares=(1, 1, 2))
    labels = np.array(["a", "b", "c"])[y]
    options = {"cv": 2, "generalize": generalize, "n_permutations": 17, "random_state": 0}
    costly = kind(costs={("a", "c"): 6, ("b", "a"): 3})
    found = decode(costly, X, labels, scoring=scoring, **options)
    expected = decode(costly, X, labels, scoring=get_scorer(scoring), **options)
    np.testing.assert_allclose(found.scores, expected.scores, rtol=0, atol=1e-12)
    np.testing.assert_allclose(found.null_scores, expected.null_scores, rtol=0, atol=1e-12)
    assert (found.scores != decode(kind(), X, labels, scoring=scoring, **options).scores).any()


@pytest.mark.parametrize("n", [60, 1200])  # Pairs are compared, or sorted.
@pytest.mark.parametrize("scoring", [*SCORES, "roc_auc_ovr"])
def test_scores_with_ties_and_uneven_folds_equal_scikit_learn(scoring, n):
    X, y = epochs(n=n, d=2, times=2, shares=(2, 1), effect=1)
    X = np.round(X / 2)
    options = {"cv": KFold(2), "n_permutations": 17, "random_state": 0}
    found = decode(LDA(shrinkage=0.1), X, y, scoring=scoring, **options)
    expected = decode(LDA(shrinkage=0.1), X, y, scoring=get_scorer(scoring), **options)
    np.testing.assert_allclose(found.scores, expected.scores, rtol=0, atol=1e-12)
    np.testing.assert_allclose(found.null_scores, expected.null_scores, rtol=0, atol=1e-12)
    assert np.array_equal(found.corrected_p_values, expected.corrected_p_values)


@pytest.mark.parametrize(
    ("estimator", "scoring"),
    [
        (LDA(), "f1_macro"),
        (LDA(covariance_estimator=OAS()), "accuracy"),
        (LDA(costs=[[0, 1], [20, 0]]), "f1"),
    ],
    ids=["scorer", "covariance_estimator", "costs"],
)
def test_python_code_in_the_loop(estimator, scoring):
    X, y = epochs(times=2)
    X[::15] *= 30
    expected = with_mne(mne.decoding.GeneralizingEstimator, estimator, X, y, scoring)
    found = decode(estimator, X, y, cv=3, scoring=scoring, generalize=True)
    np.testing.assert_allclose(found.scores, expected, rtol=0, atol=1e-9)
    assert not hasattr(estimator, "classes_")


@pytest.mark.parametrize("estimator", [LDA(shrinkage=0.1), QDA()], ids=repr)
@pytest.mark.parametrize(
    "scoring", ["neg_log_loss", get_scorer("neg_log_loss")], ids=["core", "py"]
)
def test_permutations_of_a_generalization_with_moving_splits(estimator, scoring):
    X, y = epochs(n=30, d=2, times=2)
    cv = RepeatedStratifiedKFold(n_splits=3, n_repeats=4, random_state=0)
    result = decode(
        estimator, X, y, cv, scoring=scoring, generalize=True, n_permutations=1, random_state=0
    )
    assert result.p_values.shape == (2, 2)
    assert not np.array_equal(result.splits(0)[0][1], result.splits()[0][1])
    labels = y[result.permutations[0]]
    again = decode(estimator, X, labels, result.splits(0), scoring="neg_log_loss", generalize=True)
    np.testing.assert_allclose(result.null_scores[0], again.scores.mean(axis=0), rtol=1e-9)


@pytest.mark.parametrize("estimator", [LDA(shrinkage=0.1), QDA()], ids=repr)
def test_layouts_types_and_labels_give_the_same_scores(estimator):
    X, y = epochs(times=11)
    X = np.round(8 * X)
    options = {"scoring": "roc_auc", "generalize": True}
    expected = decode(estimator, X, y, **options).scores
    X.flags.writeable = False
    for same in (
        np.asfortranarray(X),
        np.moveaxis(np.moveaxis(X, 2, 0).copy(), 0, 2),
        X[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1],
        X.repeat(2, axis=2)[:, :, ::2],
        *(X.astype(dtype) for dtype in ("f4", "f2", ">f8", "i2")),
        X.tolist(),
    ):
        assert np.array_equal(decode(estimator, same, y, **options).scores, expected)
    named = pd.Series(np.array(["face", "house"])[y], dtype="category")
    found = decode(estimator, pd.DataFrame(X[:, :, 3]), named, scoring="roc_auc")
    assert np.array_equal(found.scores, expected[:, 3, 3:4])


@pytest.mark.parametrize(
    "estimator", [scaled(LDA(shrinkage=0.3)), LDA("lsqr", "auto"), QDA()], ids=repr
)
def test_neighbourhoods_are_slices(estimator):
    X, y = epochs(d=12, times=3)
    lists = [[0], [3, 1, 2], range(12), [11, 4], [5, 6, 7, 8]]
    options = {"scoring": "neg_log_loss", "n_permutations": MANY, "random_state": 0, "cv": 2}
    found = decode(estimator, X, y, neighbourhoods=lists, **options)
    moving = decode(estimator, X, y, 2, None, "neg_log_loss", True, lists)
    assert found.scores.shape == (2, 5, 3) and moving.scores.shape == (2, 5, 3, 3)
    for h, columns in enumerate(lists):
        alone = decode(estimator, X[:, columns], y, **options)
        np.testing.assert_allclose(found.scores[:, h], alone.scores, rtol=1e-9)
        np.testing.assert_allclose(found.null_scores[:, h], alone.null_scores, rtol=1e-9)
        alone = decode(estimator, X[:, columns], y, 2, None, "neg_log_loss", True)
        np.testing.assert_allclose(moving.scores[:, h], alone.scores, rtol=1e-9)

    masks = np.array([np.isin(range(12), columns) for columns in lists])
    with_stored_zeros = sparse.csr_array(np.ones((5, 12)))
    with_stored_zeros.data[:] = masks.ravel()
    for adjacency in (masks, sparse.lil_matrix(masks), sparse.coo_array(masks), with_stored_zeros):
        same = decode(estimator, X[:, :, 1], y, neighbourhoods=adjacency, **options)
        np.testing.assert_allclose(same.scores, found.scores[:, :, 1], rtol=1e-9)
    assert with_stored_zeros.nnz == 60


@pytest.mark.parametrize("shrinkage", [0.1, "oas"])
def test_threads_do_not_change_the_result(shrinkage):
    X, y = epochs(n=200, d=20, times=3)
    found = []
    for threads in (1, 7):
        with threadpool_limits(threads, "openmp"):
            found += [decode(LDA(shrinkage=shrinkage), X, y, n_permutations=300, random_state=1)]
    assert np.array_equal(found[0].null_scores, found[1].null_scores)


def test_more_permutations_than_are_held_at_once():
    X, y = epochs(times=1)
    check_against_refits(LDA(), X, y, n_permutations=1100, cv=2)


def test_labels_stay_within_groups_and_stratified_test_sets():
    X, y = epochs(times=1)
    groups = np.array(list("abc"))[np.arange(90) % 3]
    with warnings.catch_warnings(action="error"):
        result = decode(LDA(), X, y, groups=groups, n_permutations=50, random_state=0)
    assert (np.sort(result.permutations) == np.arange(90)).all()
    assert (groups[result.permutations] == groups).all()
    for _, test in result.splits():
        assert np.isin(result.permutations[:, test], test).all()
    by_group = decode(LDA(), X, y, GroupKFold(3), groups, n_permutations=50, random_state=0)
    assert (groups[by_group.permutations] == groups).all()
    free = decode(LDA(), X, y, LeaveOneOut(), n_permutations=900, random_state=0)
    assert len(set(free.permutations[:, 0])) == 90
    with pytest.raises(ValueError, match="each group has one class"):
        decode(LDA(), X, y, groups=y, n_permutations=5)


def test_p_values_count_ties_and_the_observed_labels():
    X, y = epochs(n=60, times=12, effect=0.25)
    result = decode(LDA(), X, y, n_permutations=99, random_state=0)
    hits, null = np.round(60 * result.scores.mean(axis=0)), np.round(60 * result.null_scores)
    assert (null == hits).any()
    assert np.array_equal(result.p_values, (1 + (null >= hits).sum(axis=0)) / 100)
    highest = null.max(axis=1, keepdims=True)
    assert np.array_equal(result.corrected_p_values, (1 + (highest >= hits).sum(axis=0)) / 100)
    again = decode(LDA(), X, y, n_permutations=99, random_state=np.random.RandomState(0))
    assert np.array_equal(again.permutations, result.permutations)
    assert np.array_equal(pickle.loads(pickle.dumps(result)).p_values, result.p_values)
    plain = decode(LDA(), X, y)
    assert plain.p_values is None and plain.null_scores.shape == (0, 12)


@pytest.mark.parametrize(
    "cv",
    [4, RepeatedStratifiedKFold(n_splits=4, n_repeats=4, random_state=0), GroupKFold(2)],
    ids=["stratified", "repeated", "groups"],
)
def test_noise_is_significant_one_time_in_twenty(cv):
    generator = np.random.default_rng(0)
    groups = np.arange(40) // 10 if isinstance(cv, GroupKFold) else None
    p_values, corrected = [], []
    for seed in range(300):
        X, y = generator.normal(size=(40, 3, 8)), np.arange(40) % 2
        if groups is not None:  # Groups that differ in both X and y are no evidence.
            X += groups[:, None, None] % 2
            y = (np.arange(40) % 10 < np.where(groups % 2, 8, 2)).astype(int)
        options = {"scoring": "neg_log_loss", "n_permutations": 19, "random_state": seed}
        result = decode(LDA(shrinkage=0.1), X, y, cv, groups, **options)
        p_values.append(result.p_values)
        corrected.append(result.corrected_p_values.min())
    # Three standard errors.
    assert np.mean(np.array(p_values) <= 0.05) == pytest.approx(0.05, abs=0.0135)
    assert np.mean(np.array(corrected) <= 0.05) == pytest.approx(0.05, abs=0.038)


def test_the_null_accuracy_of_stratified_folds_is_a_half():
    X, y = epochs(n=40, d=3, times=20, effect=0)
    result = decode(LDA(), X, y, n_permutations=200, random_state=0)
    assert result.null_scores.mean() == pytest.approx(0.5, abs=0.005)


@pytest.mark.parametrize("estimator", [LDA(), scaled(LDA(shrinkage=0.3))], ids=repr)
def test_patterns_equal_those_of_mne(estimator):
    X, y = epochs(times=3, shares=(2, 1))
    X = in_volts(X)
    patterns = decode(estimator, X, y).patterns
    assert patterns.shape == (3, 1, 7)
    for t in range(3):
        has_scaler = hasattr(estimator, "steps")
        units = X[:, :, t].std(axis=0) if has_scaler else 1
        peer = mne.decoding.LinearModel(estimator[-1] if has_scaler else estimator)
        ratios = patterns[t, 0] / (peer.fit(X[:, :, t] / units, y).patterns_ * units)
        assert ratios[0] > 0
        np.testing.assert_allclose(ratios, ratios[0], rtol=1e-9)


def test_patterns_invert_the_axes():
    X, y = epochs(times=2, shares=(1, 1, 1))
    patterns = decode(LDA(shrinkage=0.2), X, y, neighbourhoods=[[4, 0, 2], [1]]).patterns
    assert patterns.shape == (2, 2, 2, 3)
    axes = LDA(shrinkage=0.2).fit(X[:, [4, 0, 2], 1], y).scalings_
    np.testing.assert_allclose(patterns[0, 1] @ axes, np.eye(2), atol=1e-12)
    assert np.isfinite(patterns[1, 0]).tolist() == [[True, False, False], [False] * 3]
    with pytest.raises(AttributeError, match="axes of LDA"):
        _ = decode(QDA(), X, y).patterns


@pytest.mark.parametrize("generalize", [False, True])
@pytest.mark.parametrize(
    ("estimator", "scoring"),
    [(LDA(), "accuracy"), (scaled(QDA()), "roc_auc"), (LDA(), "f1")],
    ids=["lda", "qda", "python"],
)
def test_slices_that_fail_score_nan_with_one_warning(estimator, scoring, generalize):
    X, y = epochs(times=4)
    count = 1 if scoring == "f1" else MANY
    options = {"scoring": scoring, "generalize": generalize, "n_permutations": count, "cv": 2}
    good = decode(estimator, X[:, :, ::2], y, random_state=0, **options)
    X[7, 3, 1], X[80, 0, 3] = np.nan, np.inf
    with pytest.warns(FitFailedWarning, match=r"2 of 4 slices.*: 1, 3\. In slice 1: .*NaN") as seen:
        result = decode(estimator, X, y, random_state=0, **options)
    assert len(seen) == 1 and seen[0].filename == __file__
    assert scoring == "f1" or "row 7, column 3" in str(seen[0].message)
    kept = (..., *[slice(None, None, 2)] * (1 + generalize))
    for name in ("scores", "null_scores", "p_values", "corrected_p_values"):
        found, expected = getattr(result, name), getattr(good, name)
        assert np.array_equal(found[kept], expected)
        if name == "scores" and generalize:  # A fold may still train or test on a slice.
            found, expected = found.mean(axis=0), expected[0]
        assert np.isfinite(found).sum() == expected.size


def test_the_warning_gives_the_cause():
    X, y = epochs(times=2)
    X[y == 1, 0, 1] = 0
    with pytest.warns(FitFailedWarning, match=r"In slice 1: .*class house"):
        decode(QDA(), X, np.array(["face", "house"])[y])
    with pytest.warns(FitFailedWarning, match=r"\(1, 0\), \(1, 1\)\..*no columns"):
        result = decode(LDA(), X, y, neighbourhoods=[[1], []])
    assert np.isnan(result.patterns[1]).all() and np.isfinite(result.patterns[0]).all()
    for scoring in ("roc_auc", "roc_auc_ovo"):  # The second is scored in Python.
        with pytest.warns(FitFailedWarning, match="2 of 2 slices.*lacks? a class") as seen:
            assert np.isnan(decode(LDA(), X, y, LeaveOneOut(), scoring=scoring).scores).all()
        assert len(seen) == 1
    with pytest.warns(UserWarning, match="too few rows") as seen:
        decode(LDA(), *DATA["wide"]())
    assert len(seen) == 1


@pytest.mark.parametrize(
    ("options", "text"),
    [
        (
            {"estimator": LinearDiscriminantAnalysis()},
            "dafast.LDA.*got sklearn's.*SlidingEstimator",
        ),
        ({"estimator": dafast.GDA()}, "got dafast's KernelDisc"),
        ({"estimator": make_pipeline(MinMaxScaler(), LDA())}, "MinMaxScaler then"),
        ({"estimator": LDA(shrinkage=2)}, "shrinkage"),
        ({"estimator": LDA(priors=[0.5, 0.5])}, "priors has 2 entries"),
        ({"estimator": LDA(n_components=3)}, "at most n_classes - 1 = 2"),
        ({"X": np.zeros((90, 2, 2, 2))}, "got shape"),
        ({"X": np.zeros((90, 2, 0))}, "not empty"),
        ({"X": np.zeros((89, 2, 2))}, "89 rows but y has 90"),
        ({"X": sparse.eye(90)}, "toarray"),
        ({"y": np.zeros(90)}, "greater than one"),
        ({"groups": [1, 2]}, "groups has 2"),
        ({"cv": []}, "no splits"),
        ({"cv": [], "scoring": "f1_macro"}, "no splits"),
        ({"cv": [(np.arange(90), np.arange(0))]}, "0 test rows"),
        ({"scoring": "roc_auc"}, "use roc_auc_ovr"),
        ({"scoring": "nonsense"}, "nonsense"),
        ({"scoring": ["accuracy"]}, "one name"),
        ({"n_permutations": -1}, "n_permutations"),
        ({"n_permutations": 2.5}, "n_permutations"),
        ({"neighbourhoods": []}, "is empty"),
        ({"neighbourhoods": 3}, "list of column lists"),
        ({"neighbourhoods": [0, 1]}, "neighbourhood 0 must be a list"),
        ({"neighbourhoods": [[0], [0.5]]}, "neighbourhood 1 must be a list"),
        ({"neighbourhoods": [[0], [7]]}, "neighbourhood 1 has column 7, but X has 7"),
        ({"neighbourhoods": np.eye(7, dtype=int)}, "more than once"),
        ({"neighbourhoods": sparse.eye(6)}, "each of the 7 features"),
        ({"X": np.eye(90), "neighbourhoods": [[0]], "generalize": True}, "a matrix has none"),
    ],
)
def test_bad_arguments(options, text):
    X, y = epochs(shares=(1, 1, 1))
    with pytest.raises(ValueError, match=text):
        decode(**{"estimator": LDA(), "X": X, "y": y} | options)


def test_results_too_large_for_memory_are_refused():
    X, y = epochs(n=20, d=1, times=3000)
    with pytest.raises(MemoryError, match="fewer slices or permutations"):
        decode(LDA(), X, y, generalize=True, n_permutations=100_000)


def test_fit_points_epochs_to_decode():
    for model in (LDA(), QDA(), dafast.GDA()):
        with pytest.raises(ValueError, match=r"dafast\.decode"):
            model.fit(*epochs())


@pytest.mark.parametrize("scoring", ["accuracy", "f1"])
def test_progress_bar(scoring, capsys):
    decode(LDA(), *epochs(times=1), scoring=scoring)
    assert capsys.readouterr() == ("", "")
    decode(LDA(), *epochs(times=1), scoring=scoring, verbose=True)
    assert "Decoding: 100%" in capsys.readouterr().err


@pytest.mark.parametrize("estimator", [LDA(), LDA(shrinkage="auto"), QDA()], ids=repr)
def test_ctrl_c_stops_a_long_run(estimator, request):
    # A job in the background starts with the signal ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, before))
    X, y = epochs(n=200, d=30, times=1)
    X = np.broadcast_to(X, (200, 30, 1000))
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        decode(estimator, X, y, LeaveOneOut(), n_permutations=2000)
