"""Kernel probabilities on discrete rows, oversampled rows and rare classes."""

import numpy as np
import pytest
from helpers import assert_close, gaussians
from sklearn.svm import SVC

from dafast import GDA, LDA, _core

both_routes = pytest.mark.parametrize("n_landmarks", [None, 150])


def fit(X, y, n_landmarks, **arguments):
    return GDA(n_landmarks=n_landmarks, random_state=0, **arguments).fit(X, y)


def jittered(X):
    return X + 1e-9 * np.random.default_rng(1).normal(size=X.shape)


def count_copies(X, y):
    data = (np.asarray(X, float), np.asarray(y, np.int32), 2, None, None)
    return _core.copies_by_class(data, data).tolist()


def test_different_binary_rows_are_not_copies():
    every_row = np.arange(1024)[:, None] >> np.arange(10) & 1
    assert count_copies(every_row, np.zeros(1024)) == [[1, 0]] * 1024


def test_copies_with_another_label_are_counted_apart():
    X, y = [[1], [1], [2], [2], [2], [3]], [0, 0, 0, 0, 1, 1]
    assert count_copies(X, y) == [[2, 0], [2, 0], [2, 1], [2, 1], [2, 1], [0, 1]]


def one_hot(n, columns):
    rng = np.random.default_rng(0)
    X = np.eye(4)[rng.integers(4, size=(n, columns))].reshape(n, -1)
    return X, X @ rng.normal(size=X.shape[1]) + rng.normal(size=n)


@both_routes
def test_distinct_one_hot_rows_are_calibrated_as_any_others(n_landmarks):
    X, score = one_hot(800, 20)
    y = score > np.median(score)
    expected = fit(jittered(X), y, n_landmarks).temperature_
    assert_close(fit(X, y, n_landmarks).temperature_, expected, 1e-6)


def test_equal_weights_leave_wide_one_hot_lda_as_it_is():
    X, _ = one_hot(50, 20)
    y = np.arange(50) % 2
    assert_close(LDA().fit(X, y, sample_weight=3).eigenvalues_, LDA().fit(X, y).eigenvalues_)


def survey(n, columns, seed):
    rng = np.random.default_rng(seed)
    answers = rng.integers(3, size=(n, columns))
    odds = np.exp((answers - 1) @ np.linspace(1.5, 0.7, columns) - 0.3)
    return answers.astype(float), rng.random(n) < odds / (1 + odds)


@both_routes
@pytest.mark.parametrize(("n", "columns"), [(1200, 2), (1200, 4), (300, 3)])
def test_survey_answers_with_noisy_labels(n_landmarks, n, columns):
    (X, y), (T, truth) = survey(n, columns, 0), survey(2000, columns, 1)
    model = fit(X, y, n_landmarks)
    assert model.score(T, truth) > SVC().fit(X, y).score(T, truth) - 0.02
    assert abs(model.predict_proba(T).max(axis=1).mean() - model.score(T, truth)) < 0.06


@both_routes
def test_exclusive_or(n_landmarks):
    X = np.random.default_rng(0).integers(2, size=(400, 2))
    y = X[:, 0] ^ X[:, 1]
    assert fit(X, y, n_landmarks).predict_proba(X)[np.arange(400), y].min() > 0.95


@both_routes
def test_checkerboard(n_landmarks):
    X = np.random.default_rng(0).integers(5, size=(1000, 2))
    y = X.sum(axis=1) % 2
    assert fit(X, y, n_landmarks, gamma=2.0).predict_proba(X)[np.arange(1000), y].min() > 0.9


@both_routes
@pytest.mark.parametrize("times", [[5, 5, 5], [1, 1, 8]], ids=str)
def test_oversampled_rows_stay_calibrated(n_landmarks, times):
    gaps = []
    for seed in range(4):  # One draw of 300 rows is up to 0.05 off even without copies.
        X, y = gaussians(2300, 12, seed=seed)
        rows = np.arange(300).repeat(np.take(times, y[:300]))
        # Equal priors, so that oversampling one class does not tilt Bayes' rule.
        model = fit(X[rows], y[rows], n_landmarks, priors=[1 / 3] * 3)
        gaps.append(model.predict_proba(X[300:]).max(axis=1).mean() - model.score(X[300:], y[300:]))
    assert abs(np.mean(gaps)) < 0.06


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ([5000, 20, 3000], [490, 20, 490]),
        ([2000, 2000], [500, 500]),
        ([300, 1, 40], [300, 0, 40]),
    ],
)
def test_the_sample_takes_classes_as_equally_as_it_can(sizes, expected):
    y = np.random.default_rng(0).permutation(np.arange(len(sizes), dtype=np.int32).repeat(sizes))
    rows = _core.calibration_rows(y, np.array(sizes), np.zeros(len(sizes), np.int64))
    assert list(np.bincount(y[rows])) == expected


def rare(n, positives, gap, seed):
    y = np.arange(n) % (n // positives) == 7
    return np.random.default_rng(seed).normal(size=(n, 5)) + gap * y[:, None], y


def test_a_rare_class_is_found():
    (X, y), (T, truth) = rare(100_000, 50, 3, 0), rare(200_000, 100, 3, 1)
    found = fit(X, y, 100).predict(T)
    assert found[truth].mean() > 0.6
    assert truth[found].mean() > 0.8


@both_routes
def test_a_rare_class_gets_nearly_the_best_temperature(n_landmarks):
    (X, y), (T, truth) = rare(2000, 20, 2, 0), rare(8000, 80, 2, 1)
    prior_odds = np.log(0.01 / 0.99)
    evidence = fit(X, y, n_landmarks).decision_function(T) - prior_odds

    def loss(sharpness):
        return np.logaddexp(0, np.where(truth, -1, 1) * (sharpness * evidence + prior_odds)).mean()

    assert loss(1) < 1.25 * min(map(loss, np.geomspace(1e-3, 1e3, 61)))
