"""Costs, and the most probable classes."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, gaussians, held_out
from numpy.testing import assert_array_equal
from scipy import sparse
from scipy.special import softmax
from sklearn import model_selection
from sklearn.base import clone
from sklearn.metrics.pairwise import rbf_kernel

import dafast
from dafast import GDA, LDA, QDA, RDA, Predictor, StepwiseLDA, reference

NAMES = np.array(["ant", "bee", "cat"])
COSTS = np.array([[0, 1, 1], [8, 0, 1], [1, 3, 0]])
X, CODES, NEW = held_out(400)
y = NAMES[CODES]
SEARCHES = [
    dafast.LinearDiscriminantAnalysisCV([0.01, 0.9]),
    dafast.RegularizedDiscriminantAnalysisCV([0.5], [0.01, 0.9]),
    dafast.KernelDiscriminantAnalysisCV([0.1, 3], [0.1]),
]
MODELS = [LDA(), QDA(), RDA(), GDA(), GDA(n_landmarks=30, random_state=0), StepwiseLDA()]


def name_of(model):
    return repr(model).partition("<function")[0]  # An address would differ from run to run.


def least_costly(model, rows):
    return model.classes_[(model.predict_proba(rows) @ COSTS).argmin(axis=1)]


def test_equals_the_reference():
    expected = reference.lda(X, y).predict(NEW, COSTS)
    assert_array_equal(LDA(costs=COSTS).fit(X, y).predict(NEW), expected)


@pytest.mark.parametrize("model", [*MODELS, GDA(kernel=rbf_kernel)], ids=name_of)
def test_costs_change_predict_and_nothing_else(model):
    plain, costly = clone(model).fit(X, y), clone(model).set_params(costs=COSTS).fit(X, y)
    assert_array_equal(costly.predict_proba(NEW), plain.predict_proba(NEW))
    assert_array_equal(costly.predict_top(NEW, 1)[0][:, 0], plain.predict(NEW))
    assert (costly.predict(NEW) != plain.predict(NEW)).sum() > 10
    for rows in (NEW, NEW[:1], NEW.astype(np.float32)):
        assert_array_equal(costly.predict(rows), least_costly(plain, rows))


@pytest.mark.parametrize("model", MODELS + SEARCHES, ids=name_of)
@pytest.mark.parametrize(
    "costs",
    [
        COSTS,
        {("bee", "ant"): 8, ("cat", "bee"): 3},
        pd.DataFrame(COSTS, NAMES, NAMES).iloc[::-1, [1, 2, 0]],
    ],
    ids=["array", "dict", "frame"],
)
def test_costs_reach_files(model, costs, tmp_path):
    model = clone(model).set_params(costs=costs).fit(X, y)
    expected = least_costly(model, NEW)
    model.save(path := tmp_path / "model")
    loaded = dafast.load(path)
    for each in (model, loaded, Predictor.load(path), pickle.loads(pickle.dumps(model))):
        assert_array_equal(each.predict(NEW), expected)
    assert_array_equal(clone(loaded).fit(X, y).predictor().arrays["costs"], COSTS)


def test_costs_reach_streams_statistics_and_small_fits():
    expected = LDA(costs=COSTS).fit(X, y).predict(NEW)
    stream = LDA(costs={("bee", "ant"): 8, ("cat", "bee"): 3})
    stream.partial_fit(X[CODES < 2], y[CODES < 2]).predict(NEW)
    assert_array_equal(stream.partial_fit(X[CODES == 2], y[CODES == 2]).predict(NEW), expected)
    statistics = dafast.ClassStatistics().update(X, y)
    assert_array_equal(LDA(costs=COSTS).fit_statistics(statistics).predict(NEW), expected)
    assert_array_equal(NAMES[LDA(costs=COSTS).fit(X, CODES).predict(NEW)], expected)


@pytest.mark.parametrize("kind", [LDA, QDA])
@pytest.mark.parametrize("cv", [5, model_selection.LeaveOneOut()], ids=name_of)
def test_costs_reach_cross_validation(kind, cv):
    arguments = kind(costs=COSTS), X[:120], y[:120]
    expected = model_selection.cross_val_predict(*arguments, cv=cv)
    assert_array_equal(dafast.cross_val_predict(*arguments, cv=cv), expected)


@pytest.mark.parametrize("search", SEARCHES, ids=name_of)
@pytest.mark.parametrize("scoring", [None, "accuracy"])
def test_a_search_with_costs_scores_the_costly_predictions(search, scoring):
    def minus_mean_cost(model, rows, labels):
        return -COSTS[NAMES.searchsorted(labels), NAMES.searchsorted(model.predict(rows))].mean()

    search = clone(search).set_params(costs=COSTS, scoring=scoring).fit(X, y)
    scores = model_selection.cross_val_score(
        search.best_estimator_, X, y, scoring=scoring or minus_mean_cost
    )
    assert search.best_score_ == pytest.approx(scores.mean())


@pytest.mark.parametrize(
    ("costs", "complaint"),
    [
        (np.ones((2, 2)), r"shape \(2, 2\), but y has 3 classes"),
        ([[0, 1, 1], [1, 0, np.inf], [1, 1, 0]], "predicting 'cat' for 'bee' is not finite"),
        ([[0, 1], [1, 0, 1], [1]], "matrix of numbers"),
        ({"ant": 3}, "pairs, got 'ant'"),
        ({("ant", "dog"): 3}, r"\('ant', 'dog'\), which is not"),
        (pd.DataFrame(COSTS), "goes by label"),
        ("high", "costs"),
    ],
)
@pytest.mark.parametrize("model", [LDA(), GDA(), SEARCHES[0]], ids=name_of)
def test_bad_costs_are_refused_and_the_old_model_kept(model, costs, complaint):
    model = clone(model).fit(X, y)
    before = model.predict(NEW)
    with pytest.raises(ValueError, match=complaint):
        model.set_params(costs=costs).fit(X, y)
    assert_array_equal(model.predict(NEW), before)


@pytest.mark.parametrize("model", [*MODELS, GDA(kernel=rbf_kernel), SEARCHES[0]], ids=name_of)
@pytest.mark.parametrize("k", [1, 3, 9])
def test_predict_top_sorts_the_probabilities(model, k):
    X, y, new = held_out(500, 6, 9)
    model = clone(model).fit(X, 10 * y)
    probabilities = model.predict_proba(new)
    order = np.argsort(-probabilities, axis=1)[:, :k]
    labels, top = model.predict_top(new, k)
    assert_array_equal(labels, 10 * order)
    assert_close(top, np.take_along_axis(probabilities, order, axis=1))


def test_predict_top_of_other_containers():
    predictor = LDA().fit(X, y).predictor()
    labels, top = predictor.predict_top(NEW, 2)
    for rows in (sparse.csr_array(NEW), NEW.tolist(), da.from_array(NEW, 30)):
        found = predictor.predict_top(rows, 2)
        assert_array_equal(np.asarray(found[0]), labels)
        assert_close(np.asarray(found[1]), top)


def test_predict_top_ranks_classes_whose_probabilities_underflow():
    predictor = Predictor.from_linear([[0.0], [-3], [-2], [-1], [-1]], 0)
    labels, top = predictor.predict_top([[1e4]], 5)
    assert labels.tolist() == [[0, 3, 4, 2, 1]] and top.tolist() == [[1, 0, 0, 0, 0]]


@pytest.mark.parametrize("n_classes", [7, 1100])
def test_predict_top_puts_impossible_classes_last(n_classes):
    generator = np.random.default_rng(0)
    weights, rows = generator.normal(size=(n_classes, 3)), generator.normal(size=(50, 3))
    biases = np.where(np.arange(n_classes) % 3 == 0, -np.inf, 0)
    scores = rows @ weights.T + biases
    for k in (2, n_classes):
        order = np.argsort(-scores, axis=1, kind="stable")[:, :k]
        labels, top = Predictor.from_linear(weights, biases).predict_top(rows, k)
        assert_array_equal(labels, order)
        assert_close(top, np.take_along_axis(softmax(scores, axis=1), order, axis=1))


def test_predict_top_calls_a_kernel_that_has_as_many_rows_as_columns():
    X, y, new = held_out(30, 30, 3)
    model = GDA(kernel=rbf_kernel).fit(X, y)
    assert_close(model.predict_top(new, 1)[1][:, 0], model.predict_proba(new).max(axis=1))


def test_the_first_of_float32_rows_is_what_predict_gives():
    X, y = gaussians(4000, 40, 2)
    lda = LDA().fit(X.astype(np.float32), y)
    weights = lda.coef_[0].astype(float)
    on_border = (X - np.outer(lda.decision_function(X), weights) / (weights @ weights)).astype("f4")
    labels, top = lda.predict_top(on_border, 2)
    assert top.dtype == np.float32
    assert_array_equal(labels[:, 0], lda.predict(on_border))


@pytest.mark.parametrize("k", [1, 5, 16])
@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int8])
def test_top_among_many_classes_of_embeddings(dtype, k):
    generator = np.random.default_rng(0)
    weights = (generator.integers(-64, 64, (203, 37)) / 256).astype(np.float32)
    weights[150:160] = weights[:10]  # Ties, at any place.
    biases = np.where(np.arange(203) % 7 == 6, -np.inf, 0)
    rows = generator.integers(-9, 9, (301, 37)).astype(dtype)
    scores = rows.astype(float) @ weights.T + biases  # Exact, in float32 too.
    order = np.argsort(-scores, axis=1, kind="stable")[:, :k]
    predictor = Predictor.from_linear(weights, biases)
    labels, top = predictor.predict_top(rows, k)
    assert_array_equal(labels, order)
    assert_close(top, np.take_along_axis(softmax(scores, axis=1), order, axis=1), 1e-6)

    rows = rows.astype(np.float32)
    rows[250, 3] = np.nan
    with pytest.raises(ValueError, match="NaN at row 250, column 3"):
        predictor.predict_top(rows, k)


@pytest.mark.parametrize("k", [0, 4, 1.5, None])
def test_k_must_count_classes(k):
    with pytest.raises(ValueError, match="from 1 to the number of classes, 3"):
        LDA().fit(X, y).predict_top(NEW, k)


@pytest.mark.parametrize("kind", [LDA, QDA])
@pytest.mark.parametrize(("shift", "scale"), [(0, 1), (-1e9, 1), (0, 1e-200), (0, 1e300)])
def test_float32_rows_get_the_decisions_of_float64(kind, shift, scale):
    costs = np.array(COSTS) * scale + shift
    model = kind(costs=costs).fit(X, y)
    decisions = model.predict(NEW)
    inside, outside = NEW[decisions == decisions[0]][:10], NEW[decisions != decisions[0]][:10]
    for _ in range(30):  # Close in on the border.
        middle = (inside + outside) / 2
        is_inside = (model.predict(middle) == decisions[0])[:, None]
        inside, outside = np.where(is_inside, middle, inside), np.where(is_inside, outside, middle)
    jitter = np.random.default_rng(0).normal(size=(300, *inside.shape))
    near = inside + jitter * np.logspace(-7, 1, 300)[:, None, None]
    rows = near.reshape(-1, X.shape[1]).astype(np.float32)
    assert_array_equal(model.predict(rows), model.predict(rows.astype(np.float64)))
