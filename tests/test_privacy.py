"""The file of a Gaussian model is a function of the class counts, means and scatter matrices."""

import copy
import pickle
import struct
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_close
from scenarios import assert_same_posteriors, overlapping
from scipy import sparse
from scipy.linalg import null_space
from sklearn.base import clone

import dafast
from dafast import LDA, QDA, RDA, ClassStatistics
from dafast._data import transport

VERSION_1 = Path(__file__).parent / "data" / "models"


def arrays_in(stored):
    """The arrays of the model file in these bytes, read as docs/file-format.md describes."""
    stream = memoryview(stored[stored.index(b"\x89dafast\n") + 24 :])

    def take(size):
        nonlocal stream
        part, stream = stream[:size], stream[size:]
        return bytes(part)

    def count():
        return struct.unpack("<q", take(8))[0]

    def texts(number):
        return [take(count()).decode() for _ in range(number)]

    count()
    texts(count()) if count() == 2 else take(8 * count())
    texts(count())
    texts(2 * count())
    arrays = {}
    for _ in range(count()):
        (name,), dtype = texts(1), np.dtype(("<f8", "<f4", "<i8")[take(1)[0]])
        shape = [count() for _ in range(take(1)[0])]
        arrays[name] = np.frombuffer(take(int(np.prod(shape)) * dtype.itemsize), dtype).reshape(
            shape
        )
    return arrays


def with_rotated_residuals(X, y):
    """Other rows, with the same mean and scatter in each class."""
    rng, other = np.random.default_rng(1), X.copy()
    for label in np.unique(y):
        rows = X[y == label]
        contrasts = null_space(np.ones((1, len(rows))))
        rotation = np.linalg.qr(rng.normal(size=(len(rows) - 1,) * 2))[0]
        other[y == label] = rows.mean(axis=0) + contrasts @ rotation @ contrasts.T @ rows
    assert np.abs(other - X).mean() > 0.3
    return other


def stream_of(model, X, y):
    for start in range(0, len(y), 7):
        model.partial_fit(X[start : start + 7], y[start : start + 7])
    return model


MODELS = [
    LDA(),
    LDA(shrinkage="oas"),
    LDA("lsqr", 0.3, [0.2, 0.3, 0.5]),
    QDA(reg_param=0.2),
    RDA(0.5, 0.1),
    RDA(0.0, 0.3, shrinkage_target="diagonal"),
]
SHAPES = {"tall": (120, 5), "small classes": (60, 30), "wide": (30, 80)}


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("route", ["fit", "stream", "predictor", "statistics"])
def test_other_rows_with_the_same_moments_give_the_same_file(model, shape, route):
    def stored(X, y):
        if route == "statistics":
            return pickle.dumps(ClassStatistics().update(X, y))
        fitted = stream_of(clone(model), X, y) if route == "stream" else clone(model).fit(X, y)
        return pickle.dumps(fitted.predictor() if route == "predictor" else fitted)

    X, y = overlapping(*SHAPES[shape])
    first, second = stored(X, y), stored(with_rotated_residuals(X, y), y)
    assert len(first) == len(second)
    expected = arrays_in(first)
    assert len(expected) > 6
    for name, values in arrays_in(second).items():
        np.testing.assert_allclose(values, expected[name], rtol=1e-7, atol=1e-8, err_msg=name)


def roots_of(stored):
    return arrays_in(stored)["scatter_roots"]


@pytest.mark.parametrize("model", [LDA(shrinkage="auto"), QDA(shrinkage="auto")], ids=repr)
def test_with_estimated_shrinkage_the_scatter_is_in_the_same_form(model):
    X, y = overlapping(30, 80)
    expected = roots_of(pickle.dumps(ClassStatistics().update(with_rotated_residuals(X, y), y)))
    assert_close(roots_of(pickle.dumps(model.fit(X, y))), expected, 1e-7)


@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("shape", SHAPES)
def test_a_loaded_model_goes_on(model, shape):
    X, y = overlapping(*SHAPES[shape])
    loaded = pickle.loads(pickle.dumps(clone(model).fit(X[:21], y[:21])))
    assert_same_posteriors(loaded.partial_fit(X[21:], y[21:]), clone(model).fit(X, y), X)


def wide_sparse():
    X, y = overlapping(30, 200)
    return sparse.csr_array(X * (X > 1)), y


SPARSE_MODELS = pytest.mark.parametrize(
    "model", [LDA(shrinkage=0.3, store_covariance=True), RDA(0.5, 0.1)], ids=repr
)


@SPARSE_MODELS
def test_wide_sparse_rows_are_left_out_after_fit(model):
    X, y = wide_sparse()
    fitted = clone(model).fit(X, y)
    stored = pickle.dumps(fitted)
    assert not any(name.startswith(("sparse_root", "scatter_roots")) for name in arrays_in(stored))
    loaded = pickle.loads(stored)
    for use in (lambda: loaded.partial_fit(X, y), lambda: loaded.covariance_):
        with pytest.raises(ValueError, match="wide sparse rows"):
            use()
    assert_same_posteriors(pickle.loads(pickle.dumps(loaded)), fitted, X, 0)
    assert str(loaded.summary()) == str(fitted.summary())


@SPARSE_MODELS
@pytest.mark.parametrize("route", ["stream", "stream saved twice", "deep copy"])
def test_a_stream_or_a_copy_keeps_wide_sparse_rows(model, route):
    X, y = wide_sparse()
    if route == "deep copy":
        twin = copy.deepcopy(clone(model).fit(X[:20], y[:20]))
    else:
        twin = pickle.loads(pickle.dumps(clone(model).partial_fit(X[:20], y[:20])))
        twin = pickle.loads(pickle.dumps(twin)) if route == "stream saved twice" else twin
    assert_same_posteriors(twin.partial_fit(X[20:], y[20:]), clone(model).fit(X, y), X)


def test_statistics_that_came_from_a_worker_show_no_row_when_saved():
    X, y = overlapping(30, 80)
    statistics = ClassStatistics().update(X, y)
    in_transit = transport.to_bytes(statistics._core)
    expected = roots_of(pickle.dumps(statistics))
    assert not np.allclose(roots_of(in_transit), expected)
    statistics._hold(transport.from_bytes(in_transit), statistics.classes)
    assert_close(roots_of(pickle.dumps(RDA(0.5, 0.1).fit_statistics(statistics))), expected, 1e-7)


@pytest.mark.parametrize("name", ["lda-wide", "qda-wide", "lda-sparse"])
def test_saving_a_version_1_model_again_drops_its_rows(name):
    old = (VERSION_1 / f"{name}.dafast").read_bytes()
    model = dafast.load(VERSION_1 / f"{name}.dafast")
    arrays = arrays_in(pickle.dumps(model))
    assert ("scatter_roots" in arrays) == (name != "lda-sparse")
    # The scatter of a class of two rows has only one root, which is their difference.
    pairs = np.count_nonzero(arrays.get("scatter_forms", np.empty(0)) == 1)
    for name in ("scatter_roots", "whiteners"):
        assert sum(row.tobytes() in old for row in arrays.get(name, [])) <= pairs
