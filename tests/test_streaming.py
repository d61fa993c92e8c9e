"""ClassStatistics, fit_statistics and partial_fit give the model of one fit on all the rows."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scenarios import assert_same_bits, assert_same_posteriors, overlapping, with_redundant_columns
from sklearn.base import clone
from sklearn.covariance import OAS
from sklearn.exceptions import NotFittedError

import dafast
from dafast import LDA, QDA, RDA, ClassStatistics

MODELS = [LDA(), QDA(), RDA()]
REGULARIZED = [LDA(shrinkage=0.2), LDA(shrinkage="oas"), QDA(reg_param=0.1), RDA(0.3, 0.2)]
OPTIONS = [
    LDA(solver="lsqr", priors=[0.2, 0.3, 0.5]),
    LDA(unbiased=True, n_predict_components=1),
    QDA(shrinkage=0.3, shrinkage_target="diagonal", unbiased=True),
]
EVERY_MODEL = pytest.mark.parametrize("model", MODELS, ids=repr)


def stream(model, X, y, size):
    for start in range(0, len(y), size):
        model.partial_fit(X[start : start + size], y[start : start + size])
    return model


def assert_streams(model, X, y, size, tolerance=1e-8):
    assert_same_posteriors(stream(clone(model), X, y, size), clone(model).fit(X, y), X, tolerance)


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(
    model=st.sampled_from(MODELS + REGULARIZED + OPTIONS),
    cuts=st.lists(st.integers(0, 120), max_size=12),
    by_class=st.booleans(),
    weighted=st.booleans(),
    offset=st.sampled_from([0, 1e4, -1e6, 1e8]),
    seed=st.integers(0, 2**16),
)
def test_any_split_and_order(model, cuts, by_class, weighted, offset, seed):
    rng = np.random.default_rng(seed)
    X, y = overlapping(seed=seed)
    X += offset
    weights = rng.uniform(0.5, 3, len(y)) if weighted else None
    batches = np.split(y.argsort() if by_class else np.arange(len(y)), sorted(cuts))
    streamed, parts = clone(model), []
    for position in rng.permutation(len(batches)):
        rows = batches[position]
        own = weights[rows] if weighted else None
        streamed.partial_fit(X[rows], y[rows], sample_weight=own)
        parts.append(ClassStatistics().update(X[rows], y[rows], own))
    expected = clone(model).fit(X, y, weights)
    assert_same_posteriors(streamed, expected, X)
    assert_same_posteriors(clone(model).fit_statistics(sum(parts)), expected, X)


@pytest.mark.parametrize("per_class", [True, False])
def test_statistics_match_their_definition(per_class):
    X, y = overlapping()
    statistics = ClassStatistics(per_class)
    assert statistics.update(X[:50], y[:50]) is statistics
    total = statistics + ClassStatistics(per_class).update(X[50:], y[50:])
    assert statistics.counts.sum() == 50
    total = pickle.loads(pickle.dumps(total))
    means = np.array([X[y == k].mean(axis=0) for k in range(3)])
    assert total.per_class == per_class
    assert_array_equal(total.counts, [40, 40, 40])
    assert_allclose(total.means, means, atol=1e-14)
    assert_allclose(total.within, (X - means[y]).T @ (X - means[y]), atol=1e-11)
    assert_allclose(total.within + total.between, 119 * np.cov(X.T), atol=1e-11)


def test_pooled_statistics_are_enough_for_lda_only():
    X, y = overlapping(600, 20, 10)
    pooled, full = ClassStatistics(per_class=False).update(X, y), ClassStatistics().update(X, y)
    assert len(pickle.dumps(pooled)) < len(pickle.dumps(full)) / 2
    for statistics in (pooled, pooled + full, full + pooled):
        assert_same_posteriors(LDA().fit_statistics(statistics), LDA().fit(X, y), X)
        with pytest.raises(ValueError, match="per_class"):
            QDA().fit_statistics(statistics)


def test_statistics_that_do_not_match_are_not_merged():
    X, y = overlapping()
    frame = pd.DataFrame(X, columns=list("abcde"))
    statistics = ClassStatistics().update(frame, y)
    for rows, labels, message in [
        (X[:, :3], y, "features"),
        (frame[list("edcba")], y, "same order"),
        (frame, y.astype(str), "text and numbers"),
    ]:
        with pytest.raises(ValueError, match=message):
            statistics + ClassStatistics().update(rows, labels)


def test_a_model_and_its_statistics_are_independent():
    X, y = overlapping()
    statistics = ClassStatistics().update(X, y)
    model = QDA().fit_statistics(statistics)
    statistics.update(X[:1] + 9, y[:1])
    assert_same_posteriors(model.partial_fit(X, y), QDA().fit(X, y), X)
    assert statistics.counts.sum() == 121


@pytest.mark.parametrize("model", MODELS + REGULARIZED, ids=repr)
@pytest.mark.parametrize("offset", [0, 1e8])
def test_one_row_at_a_time(model, offset):
    X, y = overlapping(300)
    assert_streams(model, X + offset, y, 1)


@EVERY_MODEL
@pytest.mark.parametrize("size", [1, 25])
def test_new_classes_that_sort_before_the_old(model, size):
    X, y = overlapping()
    order = (-y).argsort()
    streamed = clone(model)
    labels = [["aardvark", "bee", "c"][k] for k in y[order]]
    stream(streamed, X[order].tolist(), labels, size)
    assert_same_posteriors(streamed, clone(model).fit(X[order], labels), X)


@EVERY_MODEL
def test_declared_classes_have_probability_zero_until_they_have_rows(model):
    X, y = overlapping()
    early = y != 1
    streamed = clone(model).partial_fit(X[early], y[early], classes=[2, 1, 0])
    expected = clone(model).fit(X[early], y[early]).predict_proba(X)
    assert_allclose(streamed.predict_proba(X), np.insert(expected, 1, 0, axis=1), atol=1e-8)
    streamed.partial_fit(X[~early], y[~early])
    assert_same_posteriors(streamed, clone(model).fit(X, y), X)


@EVERY_MODEL
def test_the_solve_waits_until_the_model_is_used(model):
    X, y = overlapping()
    streamed = clone(model).partial_fit(X[:1], y[:1])
    with pytest.raises(ValueError, match="class"):
        streamed.predict(X)
    for start, stop in [(1, 60), (60, 61), (61, 120)]:
        streamed.partial_fit(X[start:stop], y[start:stop])
        expected = clone(model).fit(X[:stop], y[:stop])
        assert_same_posteriors(streamed, expected, X)
        assert_allclose(streamed.means_, expected.means_, atol=1e-13)


@EVERY_MODEL
def test_partial_fit_goes_on_from_fit_and_fit_starts_again(model):
    X, y = overlapping()
    streamed = clone(model).fit(X[:60], y[:60]).partial_fit(X[60:], y[60:])
    assert_same_posteriors(streamed, clone(model).fit(X, y), X)
    assert_same_bits(streamed.fit(X[:60], y[:60]), clone(model).fit(X[:60], y[:60]), X)


ROW = [[1.0, 2, 3, 4, 5]]
REJECTED = {
    "NaN in one row": ([[1.0, np.nan, 3, 4, 5]], [0], {}),
    "infinity with a new class": ([*ROW, [np.inf, 2, 3, 4, 5]], [7, 0], {}),
    "too narrow": ([[1.0, 2]], [0], {}),
    "too narrow with declared classes": ([[1.0, 2]], [0], {"classes": [0, 1, 2, 3]}),
    "too many labels": (ROW, [0, 1], {}),
    "too few labels": (ROW * 2, [0], {}),
    "text among numbers": (ROW, ["a"], {}),
    "fraction": (ROW, [0.5], {}),
    "missing label": (ROW, [None], {}),
    "negative weight": (ROW * 2, [0, 9], {"sample_weight": [1, -1]}),
}


@EVERY_MODEL
@pytest.mark.parametrize("fault", REJECTED)
def test_a_rejected_batch_changes_nothing(model, fault):
    X, y = overlapping()
    rows, labels, arguments = REJECTED[fault]
    streamed = clone(model).partial_fit(X[:60], y[:60])
    with pytest.raises(ValueError):
        streamed.partial_fit(np.array(rows), np.array(labels), **arguments)
    assert_same_bits(streamed.partial_fit(X[60:], y[60:]), stream(clone(model), X, y, 60), X)


def test_a_rejected_first_batch_leaves_the_model_unfitted():
    model = LDA()
    with pytest.raises(ValueError, match="NaN"):
        model.partial_fit([[np.nan]], [0])
    with pytest.raises(NotFittedError):
        model.predict([[0.0]])


@EVERY_MODEL
def test_a_batch_of_no_weight_is_no_batch(model):
    X, y = overlapping()
    streamed = clone(model).partial_fit(X, y)
    streamed.partial_fit(X[:2] + 1e9, [0, 7], sample_weight=[0, 0])
    assert_same_posteriors(streamed, clone(model).fit(X, y), X)


def saved(model, folder):
    model.save(folder / "stream.dafast")
    return dafast.load(folder / "stream.dafast")


@EVERY_MODEL
@pytest.mark.parametrize("stop", [1, 4, 60])
@pytest.mark.parametrize("way", ["pickle", "file", "copy", "deepcopy"])
def test_a_stream_goes_on_from_a_copy(model, stop, way, tmp_path):
    X, y = overlapping()
    original = stream(clone(model), X[:stop], y[:stop], 1)
    twin = {
        "pickle": lambda: pickle.loads(pickle.dumps(original)),
        "file": lambda: saved(original, tmp_path),
        "copy": lambda: copy.copy(original),
        "deepcopy": lambda: copy.deepcopy(original),
    }[way]()
    for each in (twin, original):
        stream(each, X[stop:], y[stop:], 7)
    assert_same_bits(twin, original, X)
    assert_same_posteriors(twin, clone(model).fit(X, y), X)


@pytest.mark.parametrize("model", [LDA(), RDA(), *REGULARIZED], ids=repr)
@pytest.mark.parametrize("size", [1, 17])
def test_constant_one_hot_and_collinear_columns(model, size):
    X, y = overlapping(300)
    assert_streams(model, with_redundant_columns(X), y, size)


@pytest.mark.parametrize("size", [1, 17])
def test_a_column_that_equals_the_class(size):
    X, y = overlapping(300)
    X = np.column_stack([X, y])
    assert stream(LDA(), X, y, size).score(X, y) == 1


@pytest.mark.parametrize("size", [1, 500])
def test_redundant_columns_in_float32(size):
    X, y = overlapping(3000)
    rows = with_redundant_columns(X).astype(np.float32)
    streamed = stream(LDA(), rows, y, size)
    assert streamed.coef_.dtype == np.float32
    assert_same_posteriors(streamed, LDA().fit(rows, y), rows, 1e-4)


@EVERY_MODEL
@pytest.mark.parametrize("size", [1, 30])
@pytest.mark.parametrize("units", [1e160, 1e-170, [1e-200, 1e-12, 1, 1e12, 1e200]], ids=str)
def test_extreme_units(model, units, size):
    X, y = overlapping()
    got = stream(clone(model), X * units, y, size).predict_proba(X * units)
    assert_allclose(got, clone(model).fit(X, y).predict_proba(X), atol=1e-8)


@EVERY_MODEL
@pytest.mark.parametrize("sizes", [(1e-170, 1, 1e160), (1e160, 0, 1e-170), (0, 1e-170, 1e-175)])
def test_batches_of_very_different_sizes(model, sizes):
    X, y = overlapping()
    assert_streams(model, X * np.repeat(sizes, 40)[:, np.newaxis], y, 40)


@pytest.mark.parametrize("model", [LDA(), *REGULARIZED], ids=repr)
@pytest.mark.parametrize("size", [1, 7])
@pytest.mark.parametrize("n_features", [35, 300])
def test_wide_streams(model, size, n_features):
    X, y = overlapping(60, n_features)
    streamed = stream(clone(model), X[:36], y[:36], size)
    assert_same_posteriors(streamed, clone(model).fit(X[:36], y[:36]), X)


def test_a_wide_stream_holds_no_square_matrix():
    X, y = overlapping(30, 3000)
    statistics = ClassStatistics().update(X[:15], y[:15]).update(X[15:], y[15:])
    assert len(pickle.dumps(statistics)) < 2 * X.nbytes


@pytest.mark.parametrize(
    "model",
    [
        LDA(shrinkage="auto"),
        LDA(shrinkage="ledoit_wolf"),
        QDA(shrinkage="auto"),
        LDA(solver="lsqr", covariance_estimator=OAS()),
    ],
    ids=repr,
)
def test_settings_that_need_the_rows_say_so(model):
    X, y = overlapping()
    with pytest.raises(ValueError, match="needs all the rows"):
        model.partial_fit(X, y)
    with pytest.raises(ValueError, match="needs all the rows"):
        model.fit_statistics(ClassStatistics().update(X, y))


def mixed(condition):
    X, y = overlapping(600, 6)
    rotation = np.linalg.qr(np.random.default_rng(1).normal(size=(6, 6)))[0]
    return X * np.geomspace(1, 1 / condition, 6) @ rotation, y


@pytest.mark.parametrize("model", [LDA(), QDA(), RDA()], ids=repr)
@pytest.mark.parametrize("condition", [1e2, 1e3, 1e4, 1e5])
def test_poor_conditioning_costs_at_most_four_digits(model, condition):
    assert_streams(model, *mixed(condition), 100, tolerance=1e-4)


@pytest.mark.parametrize("model", [LDA(tol=1e-12), QDA()], ids=repr)
@pytest.mark.parametrize("condition", [1e7, 1e9])
def test_hopeless_conditioning_says_so(model, condition):
    X, y = mixed(condition)
    assert clone(model).fit(X, y).score(X, y) > 0.5
    with pytest.raises(ValueError, match=r"one pass|singular"):
        stream(clone(model), X, y, 100).predict(X)


def test_frames_keep_their_names_and_order():
    X, y = overlapping()
    frame = pd.DataFrame(X, columns=list("abcde"))
    model = stream(LDA(), frame, y, 50)
    assert list(model.feature_names_in_) == list("abcde")
    with pytest.raises(ValueError, match="same order"):
        model.partial_fit(frame[list("edcba")], y)


def test_statistics_without_rows_cannot_be_fitted():
    with pytest.raises(ValueError, match=r"class|rows"):
        LDA().fit_statistics(ClassStatistics())
    with pytest.raises(TypeError, match="ClassStatistics"):
        LDA().fit_statistics(np.eye(2))


@pytest.mark.parametrize("model", [LDA(), QDA(reg_param=0.1), RDA()], ids=repr)
@pytest.mark.parametrize("size", [2, 7, 40])
@pytest.mark.parametrize("weighted", [False, True])
def test_tiny_batches_among_many_classes(model, size, weighted):
    X, y = overlapping(1200, 4, 150)
    y = 2 * y + 1  # The even classes are declared and never seen.
    weights = np.random.default_rng(0).choice([0, 0.5, 1, 30], 1200, p=[0.05, 0.3, 0.6, 0.05])
    streamed = clone(model).partial_fit(X[:0], y[:0], classes=np.arange(300))
    for rows in np.array_split(np.arange(1200), 1200 // size):
        own = weights[rows] if weighted else None
        streamed.partial_fit(X[rows], y[rows], sample_weight=own)
        if 600 in rows:
            spoiled = np.r_[X[rows[:-1]], [[0, 0, np.nan, 0]]]
            with pytest.raises(ValueError, match=f"row {len(rows) - 1}, column 2"):
                streamed.partial_fit(spoiled, y[rows], sample_weight=np.ones(len(rows)))
    expected = clone(model).fit(X, y, weights if weighted else None).predict_proba(X[:50])
    assert_allclose(streamed.predict_proba(X[:50])[:, 1::2], expected, atol=1e-8)
    assert not streamed.predict_proba(X[:50])[:, ::2].any()


def test_a_batch_of_some_classes_leaves_copies_and_models_alone():
    X, y = overlapping()
    statistics = ClassStatistics().update(X, y)
    twin, model = copy.copy(statistics), QDA().fit_statistics(statistics)
    statistics.update(X[y == 2][:3], [2, 2, 2], [1, 2, 3]).update(X[y > 0], y[y > 0])
    assert_array_equal(statistics.counts, [40, 80, 86])
    assert_array_equal(twin.counts, [40, 40, 40])
    assert_allclose(model.means_, QDA().fit(X, y).means_)


def test_a_first_batch_of_no_weight_leaves_the_width_open():
    X, y = overlapping()
    model = LDA().partial_fit(X[:5], y[:5], classes=[0, 1, 2], sample_weight=np.zeros(5))
    with pytest.raises(ValueError, match="continuous"):
        model.partial_fit(X, y + 0.5)
    assert model.partial_fit(X, y).n_features_in_ == 5
    assert_same_posteriors(model, LDA().fit(X, y), X.tolist())


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        (np.array([b"0", b"1"]), [0, 1], "numbers and bytes"),
        (np.array([b"0", b"1"]), ["0", "1"], "text and bytes"),
        (np.array([0, 1], "datetime64[D]"), [0, 1], "numbers and dates"),
        (np.array([0, 2**63], np.uint64), [-1, 1], "no integer type"),
    ],
)
def test_labels_of_different_kinds_are_not_merged(first, second, message):
    with pytest.raises(ValueError, match=message):
        ClassStatistics().update(np.eye(2), first).update(np.eye(2), second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (np.array([2**60, 2**60 + 2], np.uint64), np.array([2**60 + 1, 2**60 + 3])),
        (np.array([1, 2**64 - 1], np.uint64), np.array([2**60 + 1, 2**60 + 3])),
        (np.array([2**60 + 1, 2**60 + 2]), np.array([-1.0, 4.0])),
    ],
)
def test_large_labels_of_different_types_stay_exact(first, second):
    statistics = ClassStatistics().update([[0], [1]], first).update([[2], [3]], second)
    means = dict(zip(statistics.classes.tolist(), statistics.means.ravel(), strict=True))
    assert means == {label: i for i, label in enumerate(first.tolist() + second.tolist())}


@pytest.mark.parametrize("make", [dafast.LDA, lambda: dafast.QDA(shrinkage=0.2)])
@pytest.mark.parametrize("name", [int, float, lambda k: "c" * (k // 50) + str(k)])
def test_a_stream_of_many_new_classes_is_the_fit_of_all_its_rows(make, name):
    rng = np.random.default_rng(0)
    arrivals = rng.permutation(200)
    # Each batch brings a class, and most also have rows of an earlier one.
    batches = [[k] * 5 + [arrivals[i // 2]] * (i % 3) for i, k in enumerate(arrivals)]
    batches.insert(150, list(arrivals[:3]))
    labels = [np.array([name(int(k)) for k in batch]) for batch in batches]
    rows = [rng.normal(size=(len(batch), 4)) + np.sin(batch)[:, None] for batch in batches]
    stream, watched = make(), make()
    for count, (X, y) in enumerate(zip(rows, labels, strict=True), 1):
        stream.partial_fit(X, y)
        watched.partial_fit(X, y)
        if count in (99, 100, 177):
            so_far = make().fit(np.vstack(rows[:count]), np.concatenate(labels[:count]))
            assert_same_posteriors(watched, so_far, X)
            assert_same_posteriors(pickle.loads(pickle.dumps(watched)), so_far, X)
            with pytest.raises(ValueError, match="NaN"):
                watched.partial_fit(X * np.nan, [name(999)] * len(X))
            with pytest.raises(ValueError, match="features"):
                watched.partial_fit(X[:, :3], [name(999)] * len(X))
    X = np.vstack(rows)
    assert_same_posteriors(stream, make().fit(X, np.concatenate(labels)), X)
    assert_same_posteriors(watched, stream, X)
