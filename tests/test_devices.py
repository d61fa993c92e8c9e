"""Rows on a device give what the same rows give on the host."""

import pickle
from contextlib import contextmanager

import numpy as np
import places
import pytest
from helpers import KERNELS, assert_close, gaussians, held_out, run_python
from numpy.testing import assert_array_equal
from scenarios import assert_same_posteriors, methods_of, with_redundant_columns
from scipy import sparse
from sklearn.base import clone

import dafast
from dafast import GDA, LDA, QDA, RDA, ClassStatistics, Predictor, _core
from dafast._data import device_rows, device_scores, placement
from dafast._data.memory_rows import MemoryRows
from dafast._predictor import device_model

TOLERANCE = {np.float64: 1e-9, np.float32: 1e-4}
DISTANCES = ("mahalanobis", "typicality", "score_samples")
GAUSSIAN = [LDA(), LDA(shrinkage="auto"), LDA(shrinkage="ledoit_wolf"), QDA(), RDA(shrinkage=0.1)]


@pytest.fixture(params=places.SIMULATED + places.CUDA)
def place(request, monkeypatch):
    yield from places.enter(request.param, monkeypatch)


@pytest.fixture(params=places.WITHOUT_FLOAT64)
def small_place(request, monkeypatch):
    yield from places.enter(request.param, monkeypatch)


@pytest.fixture(params=["torch-cpu", "torch-cuda"])
def torch_place(request, monkeypatch):
    yield from places.enter(request.param, monkeypatch)


@pytest.fixture(params=["jax-cpu", "jax-cuda"])
def jax_place(request, monkeypatch):
    yield from places.enter(request.param, monkeypatch)


@contextmanager
def rows_stay():
    """Fails if a fit or a score falls back on a copy of the rows, which would agree trivially."""

    def refuse(*arguments):
        pytest.fail("the rows were copied to the host")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(device_rows, "memory_rows", refuse)
        patch.setattr(device_scores, "as_rows", refuse)
        patch.setattr(ClassStatistics, "_add_rows", refuse)
        patch.setattr(device_rows.DeviceRows, "sum_over_blocks", refuse)
        yield


def assert_scores_as_host(place, model, T, tolerance=None):
    for method in methods_of(model):
        expected = getattr(model, method)(T)
        with rows_stay():
            actual = place.fetch(getattr(model, method)(place.put(T)))
        assert actual.dtype == expected.dtype or method == "predict"
        assert_close(actual, expected, tolerance or TOLERANCE[T.dtype.type])


def assert_fits_as_host(place, estimator, X, y, **options):
    with rows_stay():
        model = clone(estimator).fit(place.put(X), place.put(y), **options)
    expected = clone(estimator).fit(X, y, **options)
    assert_same_posteriors(model, expected, X[:200], TOLERANCE[X.dtype.type])
    assert model.priors_.dtype == expected.priors_.dtype
    return model, expected


# LDA, QDA and RDA


@pytest.mark.parametrize("estimator", GAUSSIAN, ids=repr)
@pytest.mark.parametrize("dtype", TOLERANCE)
def test_gaussian_models(place, estimator, dtype):
    X, y = gaussians(9001, 9)
    X = (X + 50).astype(dtype)
    model, expected = assert_fits_as_host(place, estimator, X, y)
    assert_close(model.means_, expected.means_, 10 * np.finfo(dtype).eps)
    assert_scores_as_host(place, model, X)


@pytest.mark.parametrize("estimator", GAUSSIAN, ids=repr)
def test_weights(place, estimator):
    X, y = gaussians(9001, 9, 4)
    weights = np.random.default_rng(0).integers(4, size=len(y)) / 2 * (y != 1)
    model, _ = assert_fits_as_host(place, estimator, X, y, sample_weight=place.put(weights))
    assert model.classes_.tolist() == [0, 2, 3]


def test_many_classes(place):
    X, y = gaussians(3000, 5, 700)
    assert_scores_as_host(place, assert_fits_as_host(place, LDA(), X, y)[0], X[:50])


def test_small_classes_beside_large_ones(place):
    X, y = gaussians(600, 12)
    y[:4], y[4:6] = 3, 4
    weights = np.linspace(0.5, 2, len(y))
    model, _ = assert_fits_as_host(place, QDA(reg_param=0.1), X, y, sample_weight=weights)
    assert_scores_as_host(place, model, X)


@pytest.mark.parametrize("estimator", [LDA(), QDA()], ids=repr)
def test_ill_conditioned_rows_are_measured_again_on_the_device(place, estimator, monkeypatch):
    X, y = gaussians()
    X[:, 1] = X[:, 0] + 1e-3 * X[:, 1]
    X[:, 2] = X[:, 0] + (1e-3 if type(estimator) is LDA else 1e-6) * X[:, 2]
    measured, measure = [], device_rows.device_sums.measure
    monkeypatch.setattr(
        device_rows.device_sums, "measure", lambda *given: measured.append(1) or measure(*given)
    )
    with rows_stay():
        model = clone(estimator).fit(place.put(X), y)
    assert measured
    assert_same_posteriors(model, estimator.fit(X, y), X, 1e-7)


def test_float32_products_give_way_to_float64(place):
    X, y = gaussians(9001, 9)
    X[:, 1] = X[:, 0] + 1e-3 * X[:, 1]
    assert_fits_as_host(place, LDA(), np.float32(X), y)


@pytest.mark.parametrize("estimator", [LDA(), QDA()], ids=repr)
def test_a_relation_that_was_rounded_to_decimals_is_dropped(place, estimator):
    X, y = gaussians()
    X = np.c_[X, X.sum(axis=1)].round(2)
    model, _ = assert_fits_as_host(place, estimator, X, y)
    assert getattr(model, "rank_", 8) == 8


def test_a_row_of_missing_value_codes(place):
    X, y = gaussians()
    X[7] = -99999
    with rows_stay():
        model = LDA().fit(place.put(X), y)
    assert model.rank_ == 8
    assert_same_posteriors(model, LDA().fit(X, y), X[8:], 1e-6)


def test_outliers_where_the_shifts_are_taken(place):
    X, y = gaussians(9001, 9)
    X[np.flatnonzero(y == 0)[[0, -1]], 2] = 1e7
    with rows_stay():
        statistics = ClassStatistics().update(place.put(X), y)
    expected = ClassStatistics().update(X, y)
    assert_close(statistics.means, expected.means, 1e-14)
    assert_close(statistics.within, expected.within, 1e-14)


@pytest.mark.parametrize("estimator", [LDA(), QDA(), RDA()], ids=repr)
def test_stream_from_both_sides(place, estimator):
    X, y = gaussians(3000)
    X, y = with_redundant_columns(X)[np.argsort(y == 2)], y[np.argsort(y == 2)]
    model = clone(estimator).partial_fit(X[:1000], y[:1000])
    with rows_stay():
        for rows in (slice(1000, 2000), slice(2000, 3000)):
            model.partial_fit(place.put(X[rows]), place.put(y[rows]))
    model.partial_fit(place.put(X[:0]), place.put(y[:0]))
    model.partial_fit(place.put(X), place.put(y), sample_weight=place.put(np.zeros(3000)))
    assert_same_posteriors(model, estimator.fit(X, y), X)


def test_stream_keeps_what_a_separator_needs(place):
    X, y = gaussians()
    X = np.c_[X, y]
    with rows_stay():
        model = LDA().partial_fit(place.put(X[:700]), y[:700])
        model.partial_fit(place.put(X[700:]), y[700:])
    assert model.score(X, y) == 1


def test_wide_rows(place):
    X, y, T = held_out(36, 90)
    for estimator in (LDA(shrinkage=0.3), QDA(shrinkage=0.3)):
        model = clone(estimator).fit(place.put(X), place.put(y))
        assert_same_posteriors(model, estimator.fit(X, y), T, 0)
        assert_scores_as_host(place, model, T)


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.bool_])
def test_rows_of_integers(place, dtype):
    X, y = gaussians()
    X = X > 0 if dtype is np.bool_ else np.rint(100 + 9 * X).astype(dtype)
    with rows_stay():
        proba = LDA().fit(place.put(X), y).predict_proba(place.put(X))
    assert_close(place.fetch(proba), LDA().fit(X, y).predict_proba(X))


@pytest.mark.parametrize(
    "labels", [[-5, 7, 2**40], [1.0, 2.0, 4.0], [False, True], np.uint8([3, 200, 9])], ids=str
)
def test_labels_on_either_side(place, labels):
    X, y = gaussians(k=len(labels))
    y = np.asarray(labels)[y]
    expected = LDA().fit(X, y)
    for rows, given in ((place.put(X), y), (place.put(X), place.put(y)), (X, place.put(y))):
        model = LDA().fit(rows, given)
        assert_array_equal(model.classes_, expected.classes_, strict=True)
        predicted = place.fetch(model.predict(place.put(X)))
        assert_array_equal(predicted, expected.predict(X), strict=True)


def test_text_labels_are_predicted_on_the_host(place):
    X, y = gaussians()
    y = np.array(["oak", "ash", "yew"])[y]
    with rows_stay():
        predicted = QDA().fit(place.put(X), list(y)).predict(place.put(X))
    assert_array_equal(predicted, QDA().fit(X, y).predict(X), strict=True)


# Kernels


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("dtype", TOLERANCE)
def test_gram_matrix(place, kernel, dtype, monkeypatch):
    X, Y = np.split((gaussians(400, 7)[0] + 3).astype(dtype), [270])
    X[5] = 0
    expected = dafast.gram_matrix(X, Y, kernel), dafast.gram_matrix(X, None, kernel)
    gram = _core.gram
    monkeypatch.setattr(_core, "gram", lambda A, *rest: len(A) == 1 and gram(A, *rest))
    for left, right in ((place.put(X), place.put(Y)), (place.put(X), Y), (X, place.put(Y))):
        actual = place.fetch(dafast.gram_matrix(left, right, kernel))
        assert actual.dtype == dtype
        assert_close(actual, expected[0], TOLERANCE[dtype] / 10)
    own = place.fetch(dafast.gram_matrix(place.put(X), None, kernel))
    assert_close(own, expected[1], TOLERANCE[dtype] / 10)
    assert_array_equal(own, own.T)


@pytest.mark.parametrize("dtype", TOLERANCE)
def test_gram_matrix_of_clusters_that_lie_far_apart(place, dtype):
    X, y = gaussians(200, 3)
    X = (X + 1e6 * y[:, None]).astype(dtype)
    actual = place.fetch(dafast.gram_matrix(place.put(X)))
    assert_close(actual, dafast.gram_matrix(X), TOLERANCE[dtype] / 10)


@pytest.fixture
def solved(monkeypatch):
    """Whether each of the device's ridge solves gave a solution."""
    outcomes, solve = [], device_rows.solve_ridge

    def recorded(*arguments):
        solution = solve(*arguments)
        outcomes.append(solution is not None)
        return solution

    monkeypatch.setattr(device_rows, "solve_ridge", recorded)
    return outcomes


@pytest.mark.parametrize("kernel", KERNELS)
def test_exact_kernel_fit(place, kernel, solved):
    n_rows = 1400 if kernel == "rbf" else 200  # More than are held out, or fewer.
    X, y, T = held_out(n_rows, 5)
    model, expected = GDA(kernel=kernel), GDA(kernel=kernel)
    scores = place.fetch(model.fit_transform(place.put(X + 2), place.put(y)))
    assert solved == ([] if kernel == "sigmoid" else [True])
    assert_close(scores, expected.fit_transform(X + 2, y), 1e-8)
    assert_same_posteriors(model, expected, T + 2)
    assert_scores_as_host(place, model, T + 2)


@pytest.mark.parametrize("alpha", [0, 1e-18])
def test_exact_fit_without_a_ridge_is_left_to_the_core(place, alpha):
    X, y = gaussians(200, 5)
    estimator = GDA(kernel="linear", alpha=alpha)
    assert_same_posteriors(clone(estimator).fit(place.put(X), y), estimator.fit(X, y), X, 0)


def test_exact_fit_with_groups(place, solved):
    X, y = gaussians(200, 5)
    groups = np.arange(200) % 4
    model = GDA().fit(place.put(X), y, groups=place.put(groups))
    assert solved == [True] * 5
    assert_same_posteriors(model, GDA().fit(X, y, groups=groups), X)


@pytest.mark.parametrize(
    "options", [{"kernel": kernel} for kernel in KERNELS] + [{"alpha": 1e-6}], ids=str
)
def test_landmarks(place, options):
    X, y = gaussians(1200, 40)
    estimator = GDA(n_landmarks=30, random_state=0, **options)
    model, expected = assert_fits_as_host(place, estimator, X + 2, y)
    assert_close(model.gamma_, expected.gamma_, 1e-12)
    assert_scores_as_host(place, model, np.float32(X + 2))


def test_landmarks_with_copied_rows_and_with_groups(place):
    X, y = gaussians(600, 5)
    X, y = np.r_[X, X], np.r_[y, np.roll(y[:30], 1), y[30:]]
    estimator = GDA(n_landmarks=30, random_state=0)
    assert_fits_as_host(place, estimator, X, y)
    assert_fits_as_host(place, estimator, X, y, groups=np.arange(1200) % 600 // 100)


@pytest.mark.parametrize("degree", [1, 2, 2.5, 3, 4, 9])
def test_a_polynomial_kernel_under_an_offset(place, degree):
    X, y, T = held_out(200, 5)
    assert_scores_as_host(place, GDA(kernel="poly", degree=degree).fit(X + 1e3, y), T + 1e3)


def test_precomputed_and_callable_kernels(place):
    X, y = gaussians(200, 5)
    gram = dafast.gram_matrix(X)
    model = GDA(kernel="precomputed").fit(place.put(gram), y)
    assert_scores_as_host(place, model, gram)
    called = GDA(kernel=dafast.gram_matrix).fit(place.put(X), y)
    assert_close(place.fetch(called.predict_proba(place.put(X))), model.predict_proba(gram))
    assert_array_equal(place.fetch(called.predict(place.put(X))), model.predict(gram))
    top = called.predict_top(place.put(X), 2)[0]
    assert_array_equal(place.fetch(top), model.predict_top(gram, 2)[0])


# Any model scores there


def test_models_from_elsewhere(place):
    X, y = gaussians(300, 6, 2)
    assert_scores_as_host(place, GDA().fit(sparse.csr_array(X * (X > 0)), y), X)
    arrays = dict(LDA().fit(X, y).predictor().arrays)
    extras = {"columns": [5, 0, 1, 2, 3, 7], "n_features": 8, "costs": [[0.0, 1], [5, 0]]}
    arrays |= {name: np.array(values) for name, values in extras.items()}
    selective = Predictor._of(_core.Predictor.from_arrays(arrays), np.arange(2), None)
    assert_scores_as_host(place, selective, np.c_[X, X[:, :2]])
    projection = Predictor.from_projection(X[:6, :3], 1e6 + X[0])
    moved = place.fetch(projection.transform(place.put(X + 1e6)))
    assert_close(moved, projection.transform(X + 1e6), 1e-14)
    with pytest.raises(ValueError, match="without classes"):
        projection.predict(place.put(X))


def test_a_model_is_copied_once_and_pickles_without_the_copy(place, monkeypatch):
    X, y = gaussians()
    model = LDA().fit(place.put(X), place.put(y))
    before = pickle.dumps(model)
    model.transform(place.put(X))
    monkeypatch.setattr(device_model, "maps_of", None)
    model.predict(place.put(X))
    assert pickle.dumps(model) == before
    assert type(model.coef_) is np.ndarray


def test_out(torch_place):
    X, y = gaussians()
    predictor = LDA().fit(X, y).predictor()
    rows, out = torch_place.put(X), torch_place.put(np.zeros((len(X), 3), np.float32))
    assert predictor.predict_proba(rows, out=out) is out
    assert_close(torch_place.fetch(out), predictor.predict_proba(X), 1e-7)
    with pytest.raises(TypeError, match="same library"):
        predictor.predict_proba(rows, out=np.zeros((len(X), 3)))
    with pytest.raises(ValueError, match="out has shape"):
        predictor.transform(rows, out=out)


# Types and settings


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_half_types_and_gradients(torch_place, dtype):
    torch = pytest.importorskip("torch")
    X, y = gaussians(9001, 9)
    rows = torch_place.put(X).to(getattr(torch, dtype)).requires_grad_()
    same = rows.detach().cpu().float().numpy()
    for estimator in (LDA(), QDA(), GDA(n_landmarks=30, random_state=0)):
        with rows_stay():
            proba = clone(estimator).fit(rows, y).predict_proba(rows)
        assert proba.dtype == torch.float32
        assert not proba.requires_grad
        assert_close(torch_place.fetch(proba), estimator.fit(same, y).predict_proba(same), 1e-4)


def assert_float32_is_kept(place):
    X, y = gaussians(8192, 256, 64)
    X = np.float32(X)
    with rows_stay():
        model = LDA(store_covariance=True).fit(place.put(X), y)
        scores = place.fetch(model.transform(place.put(X)))
    gram = place.fetch(dafast.gram_matrix(place.put(X[:256]), kernel="linear"))
    exact = np.float64(X)
    assert_close(model.covariance_, LDA(store_covariance=True).fit(exact, y).covariance_, 2e-6)
    assert_close(scores, model.transform(exact), 2e-6)
    assert_close(gram, exact[:256] @ exact[:256].T, 2e-6)


def test_autocast_costs_no_accuracy(torch_place):
    torch = pytest.importorskip("torch")
    with torch.autocast(torch_place.name.removeprefix("torch-")):
        assert_float32_is_kept(torch_place)


def test_tf32_costs_no_accuracy_and_stays_set(torch_place):
    torch = pytest.importorskip("torch")
    torch.set_float32_matmul_precision("high")
    try:
        assert_float32_is_kept(torch_place)
        assert torch.get_float32_matmul_precision() == "high"
    finally:
        torch.set_float32_matmul_precision("highest")


def test_jax_with_its_defaults(jax_place):
    jax = pytest.importorskip("jax")
    X, y = gaussians(300)
    with jax.enable_x64(False):
        assert_float32_is_kept(jax_place)
        rows = jax_place.put(np.float32(X + 1e3))
        model = QDA().fit(rows, jax_place.put(y))
        assert model.predict(rows).dtype == np.int32
        assert model.predict_proba(rows.astype("bfloat16")).dtype == np.float32
        assert not jax.config.jax_enable_x64


def test_device_without_float64(small_place):
    X, y = gaussians(9001, 9)
    X, y = np.float32(X + 50), np.int32(y)
    for estimator in (LDA(), QDA()):
        model, _ = assert_fits_as_host(small_place, estimator, X, y)
        assert_scores_as_host(small_place, model, X)
    X, y = X[:300], y[:300]
    X[:, 1] = X[:, 0] + 1e-2 * X[:, 1]
    rows = small_place.put(X)
    for estimator in (*GAUSSIAN, GDA(), GDA(n_landmarks=30, random_state=0)):
        proba = small_place.fetch(clone(estimator).fit(rows, y).predict_proba(rows))
        assert_close(proba, clone(estimator).fit(X, y).predict_proba(X), 1e-4)
    assert_close(small_place.fetch(dafast.gram_matrix(rows)), dafast.gram_matrix(X), 1e-5)
    assert_same_posteriors(QDA().partial_fit(rows, y), QDA().partial_fit(X, y), X)


def test_tensors_on_the_cpu_go_to_the_core():
    torch = pytest.importorskip("torch")
    X, y = gaussians()
    rows = torch.asarray(X).requires_grad_()
    assert type(dafast._data.sources.labelled_rows(rows, y)) is MemoryRows
    proba = LDA().fit(rows, torch.asarray(y)).predict_proba(rows)
    assert_array_equal(proba, LDA().fit(X, y).predict_proba(X), strict=True)


def test_array_api_compat_is_needed_only_for_devices():
    program = """
import sys, array_api_strict as xp, numpy as np, dafast
sys.modules["array_api_compat"] = None
dafast.gram_matrix(xp.eye(2))
try:
    dafast.gram_matrix(xp.eye(2, device=xp.Device("device1")))
except ImportError as error:
    print(error)
"""
    assert "dafast[gpu]" in run_python("-c", program)


# What goes to the host, and what is refused


def test_calls_without_a_device_path(place):
    X, y = gaussians(300)
    rows, labels = place.put(X), place.put(y)
    expected = dafast.cross_val_predict(LDA(), X, y, cv=3)
    assert_array_equal(dafast.cross_val_predict(LDA(), rows, labels, cv=3), expected)
    search = dafast.LinearDiscriminantAnalysisCV().fit(rows, labels)
    assert_scores_as_host(place, search, X)
    accuracy = np.mean(search.predict(X) == y)
    assert search.score(rows, labels) == pytest.approx(accuracy)
    assert dafast.confusion_report(labels, search.predict(rows)).accuracy == pytest.approx(accuracy)
    assert_close(dafast.scatter_matrices(rows, labels).within, dafast.scatter_matrices(X, y).within)


def test_plots(place):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    X, y = gaussians(60, 3)
    rows, labels, model = place.put(X), place.put(y), LDA().fit(X, y)
    drawn = [dafast.plot.projection(model, *data) for data in ((rows, labels), (X, y))]
    assert_array_equal(*(ax.collections[0].get_offsets() for ax in drawn))
    assert len(dafast.plot.compare_with_pca(model, rows, labels)) == 2
    assert len(dafast.plot.partitions(LDA(), rows, labels)) == 3
    assert dafast.plot.pairs(rows, labels).size >= 3
    pyplot.close("all")


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize(
    "estimator", [LDA(), QDA(reg_param=0.1), GDA(), GDA(n_landmarks=30)], ids=repr
)
@pytest.mark.parametrize("row", [1, 133])
def test_values_that_are_not_finite_are_located(place, estimator, value, word, row):
    X, y = gaussians(200, 5)
    y[:2] = 3
    model = clone(estimator).fit(X, y)
    X[row, 3] = value
    rows = place.put(X)
    calls = [lambda X: model.fit(X, y), dafast.gram_matrix, lambda X: model.predict_top(X, 2)]
    methods = methods_of(model) + DISTANCES * hasattr(model, "mahalanobis")
    for call in calls + [getattr(model, method) for method in methods]:
        with pytest.raises(ValueError, match=f"{word} at row {row}, column 3"):
            call(rows)


def test_bad_input(place):
    X, y = gaussians(200, 5)
    rows, model = place.put(X), LDA().fit(X, y)
    weights, spoiled = np.ones(200), X.copy()
    weights[9], spoiled[9, 1] = 0, np.nan
    refusals = {
        "inconsistent numbers": lambda: LDA().fit(rows, place.put(y[1:])),
        "Expected a 2D array": lambda: LDA().fit(rows[:, 0], y),
        "Complex": lambda: LDA().fit(place.put(X * 1j), y),
        "continuous": lambda: LDA().fit(rows, rows[:, 0]),
        "is -1 at row 0": lambda: LDA().fit(rows, y, place.put(-weights)),
        "zero for every row": lambda: LDA().fit(rows, y, place.put(0 * weights)),
        "NaN at row 9, column 1": lambda: LDA().fit(place.put(spoiled), y, weights),
        "LinearDiscriminantAnalysis is expecting 5": lambda: model.predict(rows[:, :4]),
        "X has 4 features": lambda: model.partial_fit(rows[:, :4], y),
        "X has 5 features but Y has 4": lambda: dafast.gram_matrix(rows, rows[:, :4]),
        "gamma is -1": lambda: dafast.gram_matrix(rows, gamma=-1),
        "too large for this model": lambda: QDA().fit(X, y).predict(place.put(X * 1e200)),
    }
    for cause, call in refusals.items():
        with pytest.raises(ValueError, match=cause):
            call()


def test_a_full_device_gives_the_remedy(torch_place, monkeypatch):
    torch = pytest.importorskip("torch")

    def exhausted(*arguments):
        raise torch.OutOfMemoryError("out of memory")

    X, y = gaussians(200, 5)
    monkeypatch.setattr(device_rows, "solve_ridge", exhausted)
    with pytest.raises(MemoryError, match=r"ran out of memory.*n_landmarks"):
        GDA().fit(torch_place.put(X), y)


@pytest.mark.parametrize("name", places.CUDA)
def test_a_result_too_large_for_a_gpu(name, monkeypatch):
    for place in places.enter(name, monkeypatch):
        monkeypatch.setattr("dafast._data.device.BLOCK_BYTES", 2**42)
        rows = place.put(np.random.default_rng(0).normal(size=(500_000, 2)))
        assert placement.is_on_device(rows)
        with pytest.raises(MemoryError, match="pass fewer rows"):
            dafast.gram_matrix(rows)


def test_costs_and_a_selection_of_columns_stay_on_the_device(place):
    X, y, new = held_out()
    estimator = dafast.StepwiseLDA(max_features=4, costs=[[0, 1, 1], [8, 0, 1], [1, 3, 0]])
    with rows_stay():
        model = clone(estimator).fit(place.put(X), y)
    assert_array_equal(model.selected_, estimator.fit(X, y).selected_)
    assert_scores_as_host(place, model, new)


def test_a_robust_fit_goes_by_the_host(place):
    X, y, new = held_out()
    model = LDA(robust=True, random_state=0)
    assert_same_posteriors(clone(model).fit(place.put(X), y), model.fit(X, y), new, 0)


# Distances, top classes and close calls


def assert_measures_as_host(place, model, T):
    for method in DISTANCES:
        expected = getattr(model, method)(T)
        with rows_stay():
            actual = place.fetch(getattr(model, method)(place.put(T)))
        assert actual.dtype == expected.dtype
        is_finite = np.isfinite(expected)
        assert_array_equal(actual[~is_finite], expected[~is_finite])
        assert_close(actual[is_finite], expected[is_finite], TOLERANCE[T.dtype.type])


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize(
    ("estimator", "shape"),
    [(estimator, (3000, 9)) for estimator in (*GAUSSIAN, dafast.StepwiseLDA(max_features=4))]
    + [(kind(shrinkage=0.3), (36, 90)) for kind in (LDA, QDA)],
    ids=repr,
)
def test_distances(place, estimator, shape, dtype):
    X, y, T = held_out(*shape)
    model = clone(estimator).fit(X + 1e3, y)
    assert_measures_as_host(place, model, (np.r_[X, T] + 1e3).astype(dtype))


@pytest.mark.parametrize("kind", [LDA, QDA])
def test_distances_with_a_prior_of_zero_and_a_class_without_rows(place, kind):
    X, y, T = held_out()
    assert_measures_as_host(place, kind(priors=[0.5, 0.5, 0]).fit(X, y), T)
    assert_measures_as_host(place, kind().partial_fit(X, y, classes=[0, 1, 2, 3]), T)


def test_distances_where_no_column_varies_within_a_class(place):
    y = np.arange(30) % 3
    X = np.c_[y, np.ones(30)]
    assert_measures_as_host(place, LDA().fit(X, y), X + 0.25)


def assert_ranks_as_host(place, model, T, k):
    with rows_stay():
        labels, chances = model.predict_top(place.put(T), k)
    expected = model.predict_top(T, k)
    is_text = expected[0].dtype.kind == "U"
    assert_array_equal(labels if is_text else place.fetch(labels), expected[0], strict=True)
    assert place.fetch(chances).dtype == expected[1].dtype
    assert_close(place.fetch(chances), expected[1], TOLERANCE[T.dtype.type])


@pytest.mark.parametrize("k", [1, 3, 12])
@pytest.mark.parametrize(
    "estimator", [LDA(), LDA(priors=[0.5, 0.5] + [0] * 10), QDA(), GDA(n_landmarks=30)], ids=repr
)
def test_top_classes(place, estimator, k):
    X, y = gaussians(3000, 5, 12)
    model = clone(estimator).fit(X, 10 * y)
    assert_ranks_as_host(place, model, np.r_[X, 1e3 * X[:20]], k)
    assert_ranks_as_host(place, model, np.float32(X[:100]), k)


def test_top_classes_of_text_and_of_equal_scores(place):
    predictor = Predictor.from_linear(np.eye(2)[[0, 1, 0, 1]], 0, ["oak", "ash", "yew", "elm"])
    assert_ranks_as_host(place, predictor, gaussians(50, 2)[0], 3)


def rows_near_borders(model, X, y):
    """float32 rows of which most lie on the border between two classes, but for rounding."""
    low, high = X[y == 0][:1000], X[y == 1][:1000]
    for _ in range(40):
        middle = (low + high) / 2
        is_low = (model.predict(middle) == 0)[:, None]
        low, high = np.where(is_low, middle, low), np.where(is_low, high, middle)
    return np.float32(np.r_[X[:100], low])


def assert_close_calls_are_exact(place, estimator):
    X, y = gaussians(9001, 40)
    model = clone(estimator).fit(X, y)
    assert model.predictor().arrays["float32_predict"]
    T = rows_near_borders(model, X, y)
    expected = model.predict(np.float64(T))
    with rows_stay():
        assert_array_equal(place.fetch(model.predict(place.put(T))), expected)
        assert_array_equal(place.fetch(model.predict_top(place.put(T), 2)[0])[:, 0], expected)


@pytest.mark.parametrize("estimator", [LDA(), QDA()], ids=repr)
def test_close_calls_in_float32_get_the_labels_of_float64(place, estimator):
    assert_close_calls_are_exact(place, estimator)


def test_close_calls_and_distances_without_float64(small_place):
    assert_close_calls_are_exact(small_place, LDA())
    X, y, T = held_out()
    assert_measures_as_host(small_place, LDA().fit(X, y), np.float32(T))


# Waiting


@pytest.mark.parametrize("dtype", TOLERANCE)
@pytest.mark.parametrize("estimator", [LDA(), LDA(shrinkage="ledoit_wolf"), QDA()], ids=repr)
def test_more_blocks_take_no_more_waits(torch_place, estimator, dtype, monkeypatch):
    torch = pytest.importorskip("torch")

    class Waits(torch.overrides.TorchFunctionMode):
        count = 0

        def __torch_function__(self, function, types, arguments=(), options=None):
            waiting = ("cpu", "item", "nonzero", "__bool__", "__int__", "__float__")
            self.count += function.__name__ in waiting
            return function(*arguments, **(options or {}))

    def waits_of(call, *arguments):
        with Waits() as waits:
            call(*arguments)
        return waits.count

    X, y = gaussians(40_000, 9)
    rows, labels = torch_place.put(X.astype(dtype)), torch_place.put(y)
    model = clone(estimator)
    in_many_blocks = waits_of(model.fit, rows, labels)
    for method in ("predict_proba", "decision_function", "mahalanobis", "score_samples"):
        assert waits_of(getattr(model, method), rows) == 1
    monkeypatch.setattr("dafast._data.device.BLOCK_BYTES", 2**28)
    assert waits_of(model.fit, rows, labels) == in_many_blocks
