"""Which directions count: real ones, rounding, and perfect separators."""

import pickle
import warnings

import dask.array as da
import numpy as np
import pytest
from helpers import assert_close, exact_proba, gaussians, held_out
from scipy.special import softmax
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.model_selection import cross_val_predict as refitting

from dafast import LDA, QDA, RDA, ClassStatistics, cross_val_predict

GAUSSIAN = pytest.mark.parametrize("model", [LDA(), QDA(), RDA()], ids=repr)
SEEDS = pytest.mark.parametrize("seed", range(12))


def has_separator(model):
    """Its spread is 1e-4 of that between the classes, so Fisher's criterion is 1e8."""
    return model.eigenvalues_.max(initial=0) > 1e6


def random_wide(seed):
    """Noise with more columns than independent rows, where some direction always separates."""
    rng = np.random.default_rng(seed)
    n, k = rng.integers(8, 40), rng.integers(2, 5)
    X = rng.normal(size=(n, n + rng.integers(2, 30))) * rng.lognormal(size=1)
    return rng, X.astype(np.float32) if seed % 3 == 0 else X, np.arange(n) % k


def interpolated(rng, X, y):
    a = rng.integers(len(y), size=6 * X.shape[1])
    b = np.array([rng.choice(np.flatnonzero(y == label)) for label in y[a]])
    u = rng.random((len(a), 1)).astype(X.dtype)
    return np.r_[X, u * X[a] + (1 - u) * X[b]], np.r_[y, y[a]], None


CHANGES = {
    "redundant column": lambda rng, X, y: (np.c_[X, X[:, 0] - 3 * X[:, 1], X[:, 2]], y, None),
    "repeated rows": lambda rng, X, y: (X.repeat(20, axis=0), y.repeat(20), None),
    "interpolated rows": interpolated,
    "large weights": lambda rng, X, y: (X, y, np.full(len(y), 1e4)),
    "small weights": lambda rng, X, y: (X, y, rng.uniform(1, 2, len(y)) * 1e-4),
    "widened float32": lambda rng, X, y: (X.astype(np.float32).astype(float), y, None),
    "widened float16": lambda rng, X, y: (X.astype(np.float16).astype(float), y, None),
    "interpolated and widened": lambda rng, X, y: (
        (made := interpolated(rng, X.astype(np.float32), y))[0].astype(float),
        *made[1:],
    ),
}


@SEEDS
@pytest.mark.parametrize("change", CHANGES)
def test_no_change_that_adds_no_evidence_creates_a_separator(change, seed):
    rng, X, y = random_wide(seed)
    assert not has_separator(LDA().fit(X, y))
    assert not has_separator(LDA().fit(*CHANGES[change](rng, X, y)))


@SEEDS
@pytest.mark.parametrize("change", CHANGES)
def test_nor_does_it_remove_a_separator(change, seed):
    rng, X, _ = random_wide(seed)
    X, y = rng.normal(size=(36, X.shape[1] + 30)), np.arange(36) % 2
    X[:, 5] = 2 * y
    assert has_separator(LDA().fit(*CHANGES[change](rng, X, y)))


def awkward(seed):
    """Tall or wide rows with one or two of the things that make a direction doubtful."""
    rng = np.random.default_rng(seed)
    X, y = gaussians(rng.choice([45, 400]), rng.choice([4, 12, 60]), 3, seed)
    for trouble in rng.choice(7, 2):
        if trouble == 0:
            X = np.c_[X, X[:, :3].sum(axis=1)]
        elif trouble == 1:
            X = (X - X.mean(axis=1, keepdims=True)).round(rng.integers(3, 8))
        elif trouble == 2:
            X[rng.integers(len(X))] = -(10.0 ** rng.integers(3, 10))
        elif trouble == 3:
            X = np.c_[X, y == 1]
        elif trouble == 4:
            X = np.c_[X, X[:, 0] + 10.0 ** -rng.integers(3, 9) * rng.normal(size=len(X))]
        elif trouble == 5:
            X = X.astype(np.float32).astype(float)
        else:
            X = X * 10.0 ** rng.integers(-6, 7, X.shape[1])
    return X, y


def outcome(compute):
    try:
        return compute()
    except ValueError:
        return None


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("model", [LDA(), RDA(), QDA(reg_param=0.01)], ids=repr)
def test_every_source_of_rows_agrees_with_fit_or_a_stream_refuses(model, seed):
    X, y = awkward(seed)
    expected = outcome(lambda: clone(model).fit(X, y).predict_proba(X))
    on_dask = outcome(lambda: clone(model).fit(da.from_array(X, (25, -1)), y).predict_proba(X))
    assert (on_dask is None) == (expected is None)
    if expected is None:
        return
    assert_close(on_dask, expected, 1e-4)

    def streamed(through_files):
        stream = clone(model)
        for rows in np.array_split(np.arange(len(y)), 4):
            stream.partial_fit(X[rows], y[rows])
            stream = pickle.loads(pickle.dumps(stream)) if through_files else stream
        return stream.predict_proba(X)

    def from_statistics():
        return clone(model).fit_statistics(ClassStatistics().update(X, y)).predict_proba(X)

    for result in map(outcome, (lambda: streamed(False), lambda: streamed(True), from_statistics)):
        if result is not None:
            assert_close(result, expected, 1e-3)

    folds = {"cv": 3, "method": "predict_proba"}
    refitted = outcome(lambda: refitting(model, X, y, **folds))
    shortcut = outcome(lambda: cross_val_predict(model, X, y, **folds))
    assert (refitted is None) == (shortcut is None)
    if refitted is not None:
        assert_close(shortcut, refitted, 1e-4)


@pytest.mark.parametrize(("size", "is_believed"), [(1, False), (2, False), (12, True)])
def test_a_dummy_of_a_tiny_class_is_no_separator(size, is_believed):
    X, y = gaussians(300, 5, 3)
    y[:size] = 3
    assert has_separator(LDA().fit(np.c_[X, y == 3], y)) == is_believed


@pytest.mark.parametrize(("rows", "is_believed"), [(6, False), (10, False), (30, True)])
def test_a_column_equal_to_the_label_needs_more_rows_than_chance_gives(rows, is_believed):
    y = np.arange(rows) % 2
    X = np.c_[np.random.default_rng(0).normal(size=(rows, 500)), y]
    assert has_separator(LDA().fit(X, y)) == is_believed


@pytest.mark.parametrize("code", [-9999, 1e6, -1e8])
@pytest.mark.parametrize("rows", [[3], [3, 70, 150]])
@pytest.mark.parametrize(("model", "pooling"), [(LDA(), 1.0), (RDA(), 0.5)], ids=repr)
def test_rows_of_missing_value_codes_give_the_exact_model(model, pooling, rows, code):
    clean, y = load_wine(return_X_y=True)
    X = clean.copy()
    X[rows] = code
    assert_close(
        clone(model).fit(X, y).predict_proba(clean), exact_proba(X, y, clean, pooling), 1e-4
    )


def test_codes_that_swamp_float64_are_refused():
    X, y = load_wine(return_X_y=True)
    X[3] = 9.96921e36
    with pytest.raises(ValueError, match="codes for missing data"):
        LDA().fit(X, y)


@GAUSSIAN
@pytest.mark.parametrize(("centre", "spread"), [(-122.42, 4e-5), (1.6e9, 500), (2451545, 1.5)])
def test_float32_places_and_times_are_as_in_float64(model, centre, spread):
    X, y, T = held_out(3000, 3)
    X, T = (np.c_[centre + spread * rows[:, 0], rows[:, 1:]].astype("f4") for rows in (X, T))
    expected = clone(model).fit(X.astype(float), y).predict_proba(T.astype(float))
    assert_close(clone(model).fit(X, y).predict_proba(T), expected, 1e-4)
    assert np.abs(expected - clone(model).fit(X[:, 1:], y).predict_proba(T[:, 1:])).max() > 0.1


def as_bfloat16(X):
    return ((X.astype(np.float32).view(np.uint32) + 0x8000) & 0xFFFF0000).view(np.float32)


@pytest.mark.parametrize("store", [lambda X: X.astype("f2"), as_bfloat16], ids=["f2", "bf16"])
@pytest.mark.parametrize("widen", [lambda X: X, lambda X: X.astype(float)], ids=["as is", "f8"])
def test_half_precision_rounding_of_low_rank_rows_is_dropped(store, widen):
    X, y = gaussians(3000, 12, 20)
    embedded = X @ np.random.default_rng(0).normal(size=(12, 48))
    assert LDA().fit(widen(store(embedded)), y).rank_ == 12


RECORDINGS = {
    "float32": lambda X: X.astype(np.float32).astype(float),
    "4 decimals": lambda X: X.round(4),
    "8 decimals": lambda X: X.round(8),
    "5 decimals, a few rows 7": lambda X: np.where(
        np.arange(len(X))[:, None] % 9, X.round(5), X.round(7)
    ),
}


@GAUSSIAN
@pytest.mark.parametrize("record", RECORDINGS)
def test_rounding_of_shares_that_sum_to_one_is_dropped(model, record):
    X, y = gaussians(900, 6)
    shares = RECORDINGS[record](softmax(X / 2, axis=1))
    expected = clone(model).fit(shares[:, 1:], y).predict_proba(shares[:, 1:])
    assert_close(clone(model).fit(shares, y).predict_proba(shares), expected, 1e-2)


@pytest.mark.parametrize("record", ["float32", "8 decimals"])
def test_ill_conditioned_data_keeps_its_directions(record):
    X, y = load_breast_cancer(return_X_y=True)
    assert LDA().fit(RECORDINGS[record](X), y).rank_ == 30


def test_a_small_difference_that_tells_the_classes_apart_is_kept():
    rng, y = np.random.default_rng(0), np.arange(2000) % 2
    admitted = rng.integers(0, 1000, len(y))
    stay = rng.random(len(y)) < 0.2 + 0.6 * y
    assert (
        LDA().fit(np.c_[admitted, admitted + stay], y).score(np.c_[admitted, admitted + stay], y)
        > 0.75
    )


def test_qda_drops_a_full_set_of_dummies_and_refuses_a_column_flat_in_one_class():
    X, y, T = held_out()
    X, T = (np.c_[rows, np.eye(3)[np.arange(len(rows)) % 7 % 3]] for rows in (X, T))
    assert_close(QDA().fit(X, y).predict_proba(T), QDA().fit(X[:, :-1], y).predict_proba(T[:, :-1]))
    X[y == 1, 2] = 4
    with pytest.raises(np.linalg.LinAlgError, match=r"class 1.*Column 2"):
        QDA().fit(X, y)


def test_qda_principal_axes_give_the_model_in_any_units():
    X, y = gaussians(400, 7)
    X *= np.logspace(-8, 8, 7)[[3, 0, 6, 1, 5, 2, 4]]
    model = QDA().fit(X, y)
    parts = zip(model.scalings_, model.means_, model.rotations_, model.priors_, strict=True)
    scores = [
        np.log(prior) - (np.log(values).sum() + (((X - mean) @ axes) ** 2 / values).sum(axis=1)) / 2
        for values, mean, axes, prior in parts
    ]
    assert_close(softmax(scores, axis=0).T, model.predict_proba(X), 1e-6)


@pytest.mark.parametrize("model", [LDA, QDA])
def test_an_indefinite_estimate_of_the_covariance_is_refused(model):
    class Clipped:
        def fit(self, X):
            self.covariance_ = np.where(np.eye(X.shape[1]), 1, -0.5)

    with pytest.raises(ValueError, match="definite"):
        model(covariance_estimator=Clipped()).fit(*gaussians(100, 5))


@pytest.mark.parametrize(
    ("model", "rows", "warns"),
    [(LDA(), 30, True), (LDA(), 110, True), (LDA(), 140, False), (LDA(shrinkage=0.1), 30, False)],
)
def test_too_few_rows_for_plain_lda_give_one_warning(model, rows, warns):
    X, y = gaussians(rows, 100)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(X, y).predict(X)
    assert ['shrinkage="oas"' in str(each.message) for each in caught] == [True] * warns
    assert all(each.filename == __file__ for each in caught)


@pytest.mark.parametrize("model", [LDA(shrinkage="oas"), QDA(shrinkage="auto"), RDA(unbiased=True)])
def test_small_weights_count_rows_by_how_even_they_are(model):
    X, y = gaussians(90, 12)
    weights = np.random.default_rng(0).uniform(0.5, 1.5, len(y))
    shares = clone(model).fit(X, y, weights / weights.sum()).predict_proba(X)
    assert_close(clone(model).fit(X, y, weights * 1e-9).predict_proba(X), shares)
    equal = clone(model).fit(X, y, np.full(len(y), 0.01)).predict_proba(X)
    assert_close(equal, clone(model).fit(X, y).predict_proba(X))
