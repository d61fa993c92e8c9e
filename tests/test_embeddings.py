"""Rows of float32, float16, bfloat16 and int8, as arrays and as tensors."""

import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from helpers import assert_close, run_python
from numpy.testing import assert_array_equal
from scenarios import assert_same_bits, methods_of, overlapping

import dafast

TYPES = (np.float32, np.float16, ml_dtypes.bfloat16, np.int8)
each_type = pytest.mark.parametrize("dtype", TYPES)


def embeddings(dtype, *shape):
    X, y = overlapping(*shape)
    return (15 * X).clip(-128, 127).astype(dtype), y


def affine(coef, intercept, X):
    return X.astype(np.float64) @ coef.astype(np.float64).T + intercept


@each_type
@pytest.mark.parametrize("features", [3, 16, 37, 64, 131, 256, 1100])
@pytest.mark.parametrize("outputs", [3, 4, 10, 17, 31, 128, 251])
def test_every_shape_is_an_affine_map(dtype, features, outputs):
    rng = np.random.default_rng([features, outputs])
    coef = rng.normal(size=(outputs, features)).astype(np.float32) / np.float32(features)
    centre, intercept = rng.normal(size=features), rng.normal(size=outputs)
    projection = dafast.Predictor.from_projection(coef.T, centre)
    classifier = dafast.Predictor.from_linear(coef, intercept)
    rows = embeddings(dtype, 203, features + 2)[0]
    inner = np.ascontiguousarray(rows[:, :-2])
    for X in (*(inner[:n] for n in (1, 2, 5, 9, 51, 203)), rows[:, 1:-1], np.asfortranarray(inner)):
        scores, projected = affine(coef, intercept, X), affine(coef, -coef @ centre, X)
        assert projection.transform(X).dtype == classifier.predict_proba(X).dtype == np.float32
        assert_close(projection.transform(X), projected, 1e-5)
        assert_close(projection.transform(X, np.empty(projected.shape)), projected, 1e-12)
        assert_close(classifier.decision_function(X), scores, 1e-5)
        assert_array_equal(classifier.predict(X), scores.argmax(axis=1))


@pytest.mark.parametrize("instruction_set", ["baseline", "avx2", "avx512"])
def test_every_value_of_the_narrow_types_is_read_exactly(instruction_set):
    program = """
import ml_dtypes, numpy as np, dafast
bits = np.arange(2**16, dtype=np.uint16)
for values in (bits.view(np.float16), bits.view(ml_dtypes.bfloat16), bits.view(np.int8)):
    values = values[np.isfinite(values.astype(np.float32))]
    for width in (1, 8, 32):
        X = values[: len(values) // width * width].reshape(-1, width)
        for identity in (np.eye(width), np.eye(width, dtype=np.float32)):
            model = dafast.Predictor.from_projection(identity)
            for rows in (X, np.asfortranarray(X)):
                assert np.array_equal(model.transform(rows), X.astype(np.float32))
"""
    run_python("-c", program, DAFAST_ISA=instruction_set)


@each_type
@pytest.mark.parametrize("model", [dafast.LDA(), dafast.QDA(), dafast.GDA()], ids=repr)
def test_each_model_scores_them_as_it_scores_float64(dtype, model):
    X, y = embeddings(dtype, 300, 20)
    exact = X.astype(np.float64)
    model.fit(exact, y)
    assert_array_equal(model.predict(X), model.predict(exact))
    for method in methods_of(model)[1:]:
        scores = getattr(model, method)(X)
        assert scores.dtype == np.float32
        assert_close(scores, getattr(model, method)(exact), 1e-5)


@pytest.mark.parametrize("dtype", [np.float16, np.int8])
@pytest.mark.parametrize("make", [dafast.LDA, dafast.QDA, dafast.GDA])
def test_a_fit_in_place_is_the_fit_of_the_same_values_in_float64(dtype, make):
    X, y = embeddings(dtype, 300, 20)
    exact = X.astype(np.float64)
    assert_same_bits(make().fit(X, y), make().fit(exact, y), exact)


@pytest.mark.parametrize("dtype", TYPES[:3])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("classes", [3, 40])
@pytest.mark.parametrize("rows", [1, 100])
def test_a_value_that_is_not_finite_is_named(dtype, bad, classes, rows):
    X, y = embeddings(dtype, 900, 70, classes)
    model = dafast.LDA().fit(X, y)
    X[rows - 1, 69] = bad
    for method in methods_of(model):
        with pytest.raises(ValueError, match=f"at row {rows - 1}, column 69"):
            getattr(model, method)(X[:rows])


@pytest.mark.parametrize("classes", [6, 300])
@pytest.mark.parametrize("twins", [2, 6])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_close_calls_get_the_labels_of_float64(classes, twins, dtype):
    """Some classes differ by less than float32's rounding of their scores."""
    rng = np.random.default_rng(0)
    coef = rng.normal(size=(classes // twins, 96)).repeat(twins, axis=0)
    coef = (coef * (1 + 1e-7 * rng.normal(size=coef.shape))).astype(dtype)
    X = rng.normal(size=(500, 96)).astype(np.float32)
    expected = affine(coef, 0, X).argmax(axis=1)
    assert ((X @ coef.T.astype(np.float32)).argmax(axis=1) != expected).mean() > 0.1
    model = dafast.Predictor.from_linear(coef, 0)
    assert_array_equal(model.predict(X), expected)
    assert_array_equal([model.predict(row[np.newaxis])[0] for row in X[:50]], expected[:50])


def test_scores_that_cancel_in_float32_get_the_labels_of_float64():
    rng = np.random.default_rng(0)
    shared = 1e6 * rng.normal(size=128)
    coef, intercept = shared + rng.normal(size=(200, 128)), rng.normal(size=200)
    X = rng.normal(size=(300, 128)).astype(np.float32)
    X[::3] /= 1000
    predicted = dafast.Predictor.from_linear(coef, intercept).predict(X)
    assert_array_equal(predicted, affine(coef, intercept, X).argmax(axis=1))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_of_equal_scores_the_first_class_wins(dtype):
    coef = np.tile(np.random.default_rng(0).normal(size=(21, 64)).astype(np.float32), (3, 1))
    intercept = np.r_[np.full(21, -np.inf), np.zeros(42)]
    X = overlapping(200, 64)[0].astype(dtype)
    predicted = dafast.Predictor.from_linear(coef, intercept).predict(X)
    assert_array_equal(predicted, 21 + affine(coef[:21], 0, X).argmax(axis=1))


@pytest.mark.parametrize("classes", [3, 40])
def test_a_row_that_overflows_float32_leaves_the_others_alone(classes):
    X, y = embeddings(np.float32, 2000, 70, classes)
    model = dafast.LDA().fit(X / 1000, y)
    X /= 1000
    before = model.predict_proba(X)
    X[0] = 3e38
    assert_array_equal(model.predict_proba(X)[1000:], before[1000:])
    assert_array_equal(model.predict(X), model.predict(X.astype(np.float64)))


def traced_peak(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@each_type
def test_arrays_are_not_copied(dtype):
    X, y = embeddings(dtype, 2000, 200)
    model = dafast.LDA().fit(X, y)
    assert traced_peak(lambda: model.transform(X)) < X.nbytes / 4


class OnlyDlpack:
    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


def test_anything_with_dlpack_is_read():
    X, y = embeddings(np.float16, 300, 20)
    model = dafast.LDA().fit(OnlyDlpack(X), y)
    assert_array_equal(model.transform(OnlyDlpack(X)), dafast.LDA().fit(X, y).transform(X))


@each_type
def test_tensors_of_pytorch_are_read_in_place(dtype):
    torch = pytest.importorskip("torch")
    X, y = embeddings(dtype, 2000, 200)
    tensor = torch.from_numpy(X.astype(np.float32)).to(getattr(torch, np.dtype(dtype).name))
    model = dafast.LDA().fit(tensor, torch.from_numpy(y))
    assert_same_bits(model, dafast.LDA().fit(X, y), X)
    for rows in (slice(None), slice(7, 8), slice(5, None, 3)):
        assert_array_equal(model.transform(tensor[rows]), model.transform(X[rows]), strict=True)
    by_columns = tensor.T.contiguous().T
    assert_array_equal(model.predict(by_columns), model.predict(X))
    assert traced_peak(lambda: model.transform(tensor)) < X.nbytes / 4
    with pytest.raises(ValueError, match="Expected a 2D array"):
        model.transform(tensor[0])


def test_a_callable_kernel_gets_bfloat16_as_numbers():
    X, y = embeddings(ml_dtypes.bfloat16, 100, 5)
    model = dafast.GDA(kernel=lambda A, B: A @ B.T).fit(X, y)
    assert_array_equal(model.transform(X), model.transform(X.astype(np.float32)), strict=True)
