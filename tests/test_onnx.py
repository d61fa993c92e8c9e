"""Exported models give dafast's answers in onnxruntime."""

import json

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pytest
import skl2onnx
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import discriminant_analysis
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler

import dafast
from dafast import GDA, LDA, QDA, RDA, Predictor

TOLERANCES = {"float32": 1e-4, "float64": 1e-9}
NAMES = np.array(["gnu", "ant", "émeu", "bee", "yak"])
KERNELS = ["rbf", "poly", "linear", "sigmoid", "laplacian", "cosine"]
MODELS = [
    LDA(),
    LDA(shrinkage="auto", n_components=1),
    LDA(n_predict_components=1),
    QDA(),
    QDA(reg_param=0.1),
    RDA(shrinkage=0.2),
    *(GDA(kernel=kernel) for kernel in KERNELS),
    GDA(kernel="poly", n_landmarks=40, random_state=0),
    GDA(n_components=1, n_landmarks=40, random_state=0),
]

each_dtype = pytest.mark.parametrize("dtype", TOLERANCES)


def blobs(n_classes=3, n_features=6, n_rows=300, offset=0.0):
    """Training rows, their labels, and new rows. The classes overlap."""
    random = np.random.default_rng(n_classes)
    codes = np.arange(2 * n_rows) % n_classes
    spreads = 1 + 0.2 * codes[:, np.newaxis]
    X = random.normal(size=(2 * n_rows, n_features)) * spreads
    X += 2 * random.normal(size=(n_classes, n_features))[codes] / np.sqrt(n_features)
    X = X + 0.5 * X[:, ::-1] + offset
    return X[:n_rows], NAMES[codes[:n_rows]], X[n_rows:]


def run(model, X):
    onnx.checker.check_model(model, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, {"X": X}), strict=True))


def check(predictor, X, dtype):
    """Compare with dafast's float64 results for the same rows."""
    X = X.astype(dtype)
    exact = X.astype(np.float64)
    results = run(predictor.to_onnx(dtype), X)
    expected = {}
    if len(predictor.classes):
        assert_array_equal(results.pop("label"), predictor.predict(exact))
        expected["probabilities"] = predictor.predict_proba(exact)
    if predictor.n_components:
        expected["scores"] = predictor.transform(exact)
    assert list(results) == list(expected)
    for name, values in results.items():
        assert values.dtype == dtype
        assert_allclose(values, expected[name], rtol=0, atol=TOLERANCES[dtype])


def with_arrays(predictor, **changes):
    arrays = predictor.arrays | {name: np.asarray(a) for name, a in changes.items()}
    return Predictor._of(dafast._core.Predictor.from_arrays(arrays), predictor.classes, None)


def computes_in_float64(model):
    return any(node.op_type == "Cast" for node in model.graph.node)


@each_dtype
@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("offset", [0, 1e3])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_agreement(model, n_classes, offset, dtype):
    X, y, new = blobs(n_classes, offset=offset)
    priors = np.arange(1, n_classes + 1) / np.arange(1, n_classes + 1).sum()
    check(clone(model).set_params(priors=priors).fit(X, y).predictor(), new, dtype)


@pytest.mark.parametrize("offset", [10, 30, 100, 300, 1e3, 1e5])
@pytest.mark.parametrize(("degree", "coef0"), [(1, 1), (1.5, 0), (2, 0), (2.5, 1), (3, 1), (3, -1)])
def test_polynomial_kernels_under_any_offset(degree, coef0, offset):
    X, y, new = blobs(4, offset=offset)
    model = GDA(kernel="poly", degree=degree, coef0=coef0)
    check(model.fit(X, y).predictor(), new, "float64")


@each_dtype
@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("n_landmarks", [None, 40])
@pytest.mark.parametrize("degree", [0.5, 2.5, 4, 7.5, 12, 20])
def test_polynomials_of_any_degree_under_a_large_offset(degree, n_landmarks, n_classes, dtype):
    X, y, new = blobs(n_classes, offset=1e3)
    model = GDA(kernel="poly", degree=degree, n_landmarks=n_landmarks, random_state=0)
    check(model.fit(X, y).predictor(), new, dtype)


@pytest.mark.parametrize("offset", [10, 30, 100])
def test_a_fractional_degree_where_the_kernel_is_zero(offset):
    X, y, _ = blobs(offset=offset)
    X[:6] = np.eye(6)
    predictor = GDA(kernel="poly", degree=1.5, coef0=0).fit(X, y).predictor()
    check(predictor, np.r_[np.zeros((1, 6)), np.eye(6)], "float64")


@pytest.mark.parametrize(("offset", "tolerance"), [(0, 1e-9), (10, 1e-4), (30, 1e-6), (1e3, 1e-9)])
@pytest.mark.parametrize("degree", [4, 5, 8, 12])
def test_high_degrees_keep_the_digits_that_the_manual_states(degree, offset, tolerance):
    """At a moderate offset the fit uses terms of high order, and those of order 2 cancel too."""
    X, y, new = blobs(4, offset=offset)
    predictor = GDA(kernel="poly", degree=degree).fit(X, y).predictor()
    scores = run(predictor.to_onnx("float64"), new)["scores"]
    assert_allclose(scores, predictor.transform(new), rtol=0, atol=tolerance)


@pytest.mark.parametrize("model", [LDA(), QDA(), RDA()], ids=repr)
def test_an_offset_needs_no_float64(model):
    X, y, new = blobs(offset=1e5)
    for rows in (X, X.astype(np.float32)):
        predictor = clone(model).fit(rows, y).predictor()
        assert not computes_in_float64(predictor.to_onnx())
        check(predictor, new, "float32")


@pytest.mark.parametrize("model", [LDA(), QDA()], ids=repr)
def test_nearly_collinear_columns_are_computed_in_float64(model):
    X, y, new = blobs()
    for rows in (X, new):
        rows[:, 1] = rows[:, 0] + 3e-4 * rows[:, 1]
    predictor = clone(model).fit(X, y).predictor()
    assert computes_in_float64(predictor.to_onnx())
    check(predictor, new, "float32")


@each_dtype
@pytest.mark.parametrize("model", [LDA(shrinkage=0.5), QDA(reg_param=0.5), RDA(0.5, 0.3)], ids=repr)
def test_more_columns_than_rows(model, dtype):
    X, y, new = blobs(n_features=80, n_rows=24)
    check(clone(model).fit(X, y).predictor(), new, dtype)


@each_dtype
@pytest.mark.parametrize("model", [LDA(), QDA(), GDA()], ids=repr)
def test_a_prior_of_zero(model, dtype):
    X, y, new = blobs()
    check(clone(model).set_params(priors=[0.5, 0, 0.5]).fit(X, y).predictor(), new, dtype)


@each_dtype
@pytest.mark.parametrize("kernel", KERNELS)
def test_sparse_support_and_rows_of_zeros(kernel, dtype):
    X, y, new = blobs()
    for rows in (X, new):
        rows[rows < 1] = 0
        rows[0] = 0
    predictor = GDA(kernel=kernel).fit(sparse.csr_array(X), y).predictor()
    assert "support_values" in predictor.arrays
    check(predictor, new, dtype)


def test_rbf_on_clusters_that_lie_far_apart():
    X, y, new = blobs()
    for rows in (X, new):
        rows[::2] += 1e6
    check(GDA(gamma=0.1).fit(X, y).predictor(), new, "float64")


@each_dtype
@pytest.mark.parametrize("n_landmarks", [None, 30])
def test_precomputed_kernel(n_landmarks, dtype):
    X, y, new = blobs()
    model = GDA(kernel="precomputed", n_landmarks=n_landmarks, random_state=0)
    check(model.fit(dafast.gram_matrix(X), y).predictor(), dafast.gram_matrix(new, X), dtype)


@each_dtype
def test_weights_from_elsewhere(dtype):
    X, y, new = blobs(2, offset=1e3)
    lda = discriminant_analysis.LinearDiscriminantAnalysis().fit(X, y)
    qda = discriminant_analysis.QuadraticDiscriminantAnalysis().fit(X, y)
    check(Predictor.from_sklearn(lda), new, dtype)
    check(Predictor.from_sklearn(qda), new, dtype)
    check(Predictor.from_linear(lda.coef_, lda.intercept_, lda.classes_), new, dtype)
    check(Predictor.from_projection(lda.scalings_, lda.xbar_), new, dtype)


@each_dtype
@pytest.mark.parametrize("model", [LDA(), QDA(), GDA()], ids=repr)
def test_columns_and_costs(model, dtype):
    X, y, new = blobs()
    columns = [4, 0, 2]
    plain = clone(model).fit(X[:, columns], y).predictor()
    costs = [[0.0, 1, 9], [1, 0, 2], [5, 1, 0]]
    predictor = with_arrays(plain, n_features=6, columns=columns, costs=costs)
    assert (predictor.predict(new) != plain.predict(new[:, columns])).any()
    check(predictor, new, dtype)


@pytest.mark.parametrize("model", [LDA(), QDA(), GDA(), GDA(kernel="laplacian")], ids=repr)
def test_any_number_of_rows(model):
    X, y, new = blobs()
    predictor = clone(model).fit(X, y).predictor()
    check(predictor, new[:1], "float32")
    assert run(predictor.to_onnx("float64"), new[:0])["probabilities"].shape == (0, 3)


@pytest.mark.parametrize(
    "classes",
    [
        np.array([-7, 2**40]),
        np.array([3, 200], np.uint8),
        np.array([1, 2**63 + 1], np.uint64),
        np.array([False, True]),
        np.array([1.0, 2.0], np.float32),
        np.array(["no", "yes"], object),
    ],
    ids=lambda classes: classes.dtype.name,
)
def test_labels(classes):
    check(Predictor.from_linear([1.0, -1.0], 0.0, classes), blobs(n_features=2)[0], "float64")


def test_names_are_in_the_metadata():
    X, y, _ = blobs(n_features=2)
    model = LDA().fit(pd.DataFrame(X, columns=["a", "b"]), y).predictor().to_onnx()
    described = {entry.key: json.loads(entry.value) for entry in model.metadata_props}
    assert described == {"classes": ["ant", "gnu", "émeu"], "feature_names": ["a", "b"]}
    assert {opset.domain for opset in model.opset_import} == {""}


def test_what_cannot_be_exported_says_why():
    X, y, _ = blobs(n_rows=30)
    with pytest.raises(ValueError, match="dtype must be"):
        LDA().fit(X, y).predictor().to_onnx("float16")
    with pytest.raises(ValueError, match="callable kernel"):
        GDA(kernel=lambda a, b: a @ b.T).fit(X, y).predictor().to_onnx()
    days = np.array(["2020-01-01", "2021-01-01"], "datetime64[D]")
    with pytest.raises(ValueError, match="labels of dtype datetime64"):
        Predictor.from_linear([1.0], 0.0, days).to_onnx()
    with pytest.raises(ValueError, match="UTF-8"):
        Predictor.from_linear([1.0], 0.0, [b"a", b"\xff"]).to_onnx()
    X, y, _ = blobs()
    wide = sparse.hstack([X, sparse.csr_array((len(X), 1_000_000))], format="csr")
    with pytest.raises(ValueError, match="less than 2 GiB"):
        GDA().fit(wide, y).predictor().to_onnx()


@each_dtype
@pytest.mark.parametrize(
    "model",
    [
        LDA(),
        make_pipeline(StandardScaler(), LDA()),
        make_pipeline(StandardScaler(), RDA()),
        make_pipeline(StandardScaler(), GDA(kernel="laplacian")),
        make_pipeline(dafast.LinearDiscriminantAnalysisCV()),
        make_pipeline(LDA(), QDA()),
        make_pipeline(make_pipeline(StandardScaler(), GDA()), LogisticRegression()),
        make_pipeline(make_union(LDA(), GDA(kernel="laplacian")), LDA()),
        make_pipeline(make_column_transformer((LDA(), [0, 1, 2]), (LDA(), [3, 4, 5])), QDA()),
    ],
    ids=lambda model: "".join(repr(model).split())[-60:],
)
def test_pipelines(model, dtype):
    dafast.onnx.register()
    X, y, new = blobs()
    model = clone(model).fit(X, y)
    new = new.astype(dtype)
    results = run(skl2onnx.to_onnx(model, new[:1], options={"zipmap": False}), new)
    exact = new.astype(np.float64)
    assert_array_equal(results["label"], model.predict(exact))
    assert_allclose(
        results["probabilities"], model.predict_proba(exact), rtol=0, atol=TOLERANCES[dtype]
    )


def test_options_of_skl2onnx():
    dafast.onnx.register()
    X, y, new = blobs(2)
    new = new.astype(np.float32)
    model = make_pipeline(StandardScaler(), LDA()).fit(X, y == "gnu")
    results = run(skl2onnx.to_onnx(model, new[:1]), new)
    assert_array_equal(results["output_label"], model.predict(new))
    positive = [row[1] for row in results["output_probability"]]
    assert_allclose(positive, model.predict_proba(new)[:, 1], rtol=0, atol=1e-4)

    exported = skl2onnx.to_onnx(model, new[:1], options={LDA: {"transform": True}})
    assert_allclose(run(exported, new)["scores"], model.transform(new), rtol=0, atol=1e-4)
    with pytest.raises(ValueError, match="no axes"):
        skl2onnx.to_onnx(QDA().fit(X, y), new[:1], options={"transform": True})
    with pytest.raises(ValueError, match="target_opset=13"):
        skl2onnx.to_onnx(model, new[:1], target_opset=12)


@each_dtype
@pytest.mark.parametrize("kind", [LDA, QDA, GDA, dafast.StepwiseLDA])
def test_costs_and_selected_columns_are_exported(kind, dtype):
    X, y, new = blobs()
    model = kind(costs=[[0, 1, 1], [8, 0, 1], [1, 3, 0]]).fit(X, y)
    assert_array_equal(
        run(model.predictor().to_onnx(dtype), new.astype(dtype))["label"], model.predict(new)
    )
