"""The Predictor: an estimator's model as plain data, and weights from elsewhere."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, gaussians, run_python
from numpy.testing import assert_array_equal
from scenarios import METHODS, methods_of, overlapping
from scipy import sparse
from scipy.special import softmax
from sklearn import discriminant_analysis as peer
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import pairwise_kernels, rbf_kernel
from sklearn.model_selection import KFold

import dafast
from dafast import GDA, LDA, QDA, RDA, Predictor, _core

MODELS = [
    LDA(),
    LDA(shrinkage="oas", n_components=1, priors=[0.2, 0.3, 0.5]),
    QDA(reg_param=0.1),
    RDA(0.3, 0.1),
    GDA(),
    GDA(1, kernel="poly", degree=2, n_landmarks=20, random_state=0),
    dafast.LinearDiscriminantAnalysisCV((0.1, 0.5), cv=2),
]
EVERY_MODEL = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
NAMES = np.array(["oak", "ash", "elm"])
X, y = overlapping()


def assert_same_results(predictor, model, rows):
    for method in methods_of(model):
        got, expected = getattr(predictor, method)(rows), getattr(model, method)(rows)
        assert_array_equal(got, expected, strict=True, err_msg=method)


@EVERY_MODEL
@pytest.mark.parametrize("kind", ["tall", "wide", "float32", "sparse"])
@pytest.mark.parametrize("route", ["direct", "pickle", "own file", "estimator's file", "load"])
def test_it_gives_the_estimators_bits(model, kind, route, tmp_path):
    rows, labels = overlapping(60, 80 if kind == "wide" else 4)
    rows = rows.astype(np.float32) if kind == "float32" else rows
    rows = sparse.csr_array(rows * (rows > 0)) if kind == "sparse" else rows
    fitted = clone(model).fit(rows, NAMES[labels])
    predictor, path = fitted.predictor(), tmp_path / "model"
    (fitted if route == "estimator's file" else predictor).save(path)
    if route == "pickle":
        predictor = pickle.loads(pickle.dumps(predictor))
    elif route != "direct":
        predictor = dafast.load(path) if route == "load" else Predictor.load(path)
    assert type(predictor) is Predictor
    assert_array_equal(predictor.classes, fitted.classes_, strict=True)
    assert_same_results(predictor, fitted, rows)


def scores_by_the_manual(arrays, rows):
    """The formulas of docs/predictor.md. Returns the class scores, and any projection."""
    a = arrays
    if a["form"] == 1:
        distances = []
        for k, metric in enumerate(a["metrics"]):
            u = (rows - a["means"][k] - a["mean_corrections"][k]) * a["scales"][k]
            W = a["whiteners"][a["whitener_offsets"][k] : a["whitener_offsets"][k + 1]]
            length = ((u @ W.T) ** 2).sum(axis=1)
            distances.append((u**2).sum(axis=1) - length if metric == 2 else length)
        return a["class_bias"] - np.transpose(distances) / 2, None
    u = rows - a["origin"]
    if a["form"] == 2:
        name = ("rbf", "poly", "linear", "sigmoid", "laplacian", "cosine")[a["kernel"]]
        parameters = {key: float(a[key]) for key in ("gamma", "degree", "coef0")}
        u = pairwise_kernels(u, a["support"] - a["origin"], name, filter_params=True, **parameters)
    z = u @ a["axes"].T + a["axis_bias"]
    scores = (z if a["form"] == 2 else u) @ a["coefficients"].T + a["class_bias"]
    return scores, z[:, : a["n_components"]]


@pytest.mark.parametrize(
    "model",
    MODELS + [GDA(kernel=name) for name in ("linear", "sigmoid", "laplacian", "cosine")],
    ids=repr,
)
@pytest.mark.parametrize("width", [4, 80])
def test_the_arrays_define_the_model(model, width):
    rows, labels = overlapping(60, width)
    predictor = clone(model).fit(rows + 3, labels).predictor()
    new = overlapping(30, width, seed=1)[0] + 3
    scores, projection = scores_by_the_manual(predictor.arrays, new)
    assert_close(predictor.predict_proba(new), softmax(scores, axis=1))
    if projection is not None:
        assert_close(predictor.transform(new), projection)


def test_costs_and_a_selection_of_columns_are_honoured_and_saved(tmp_path):
    plain = LDA().fit(X[:, [3, 0]], y).predictor()
    costs = np.array([[0, 1, 1], [9, 0, 9], [1, 1, 0]], float)
    more = {"n_features": np.array(5), "columns": np.array([3, 0]), "costs": costs}
    model = _core.Predictor.from_arrays(dict(plain.arrays) | more)
    Predictor._of(model, np.arange(3), None).save(tmp_path / "model")
    predictor = Predictor.load(tmp_path / "model")
    probabilities = plain.predict_proba(X[:, [3, 0]])
    assert_close(predictor.predict_proba(X), probabilities)
    assert_array_equal(predictor.predict(X), (probabilities @ costs).argmin(axis=1))


def test_nothing_about_it_can_be_changed():
    model = LDA().fit(pd.DataFrame(X, columns=list("abcde")), y)
    predictor = model.predictor()
    expected = predictor.predict(X)
    with pytest.raises(TypeError):
        predictor.arrays["axes"] = 0
    for array in (predictor.arrays["axes"], predictor.classes):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 7
    predictor.feature_names.clear()
    model.classes_[:] = 7
    model.fit(-X, y)
    assert predictor.feature_names == list("abcde")
    assert_array_equal(predictor.predict(X), expected)


@pytest.mark.filterwarnings("error")
def test_a_frame_must_have_its_columns_and_an_array_is_trusted():
    frame = pd.DataFrame(X, columns=list("abcde"))
    predictor = LDA().fit(frame, y).predictor()
    assert_array_equal(predictor.predict(frame), predictor.predict(X.tolist()))
    with pytest.raises(ValueError, match="same order"):
        predictor.predict(frame.iloc[:, ::-1])
    with pytest.raises(ValueError, match="X has 4 features, but Predictor is expecting 5"):
        predictor.predict(X[:, :4])
    with pytest.raises(ValueError, match=r"row 3, column 2 \('c'\)"):
        predictor.predict(frame.mask((frame == X[3, 2]), np.inf))


def test_dask_rows_give_a_lazy_result():
    predictor = QDA().fit(X, y).predictor()
    lazy = predictor.predict_proba(da.from_array(X, (50, 5)))
    assert_close(lazy.compute(), predictor.predict_proba(X))
    with pytest.raises(ValueError, match="lazy"):
        predictor.predict_proba(da.from_array(X), out=np.empty((120, 3)))


@EVERY_MODEL
@pytest.mark.parametrize("layout", ["C", "F", "strided", "reversed", "swapped bytes", "float32"])
@pytest.mark.parametrize("container", [np.asarray, pd.DataFrame, sparse.csr_array, lambda X: X[:1]])
def test_out_is_filled_and_returned(model, layout, container):
    fitted, rows = clone(model).fit(X, y), container(X)
    for method in methods_of(fitted)[1:]:
        expected = getattr(fitted, method)(rows)
        n, width = expected.shape
        out = {
            "F": np.empty((n, width), order="F"),
            "strided": np.empty((2 * n, 3 * width))[::2, ::3],
            "reversed": np.empty((n, width))[::-1, ::-1],
            "swapped bytes": np.empty((n, width), ">f8"),
            "float32": np.empty((n, width), np.float32),
        }.get(layout, np.empty((n, width)))
        assert getattr(fitted.predictor(), method)(rows, out=out) is out
        assert_close(out, expected, 1e-6 if layout == "float32" else 1e-12)


def test_out_may_overlap_the_rows():
    rows, labels = gaussians(5000, 6, 3)
    predictor = LDA().fit(rows, labels).predictor()
    expected = predictor.transform(rows)
    assert_close(predictor.transform(rows, out=rows[::-1, :2]), expected, 1e-12)


def test_two_classes_have_a_flat_out():
    predictor, out = LDA().fit(X, y == 0).predictor(), np.empty(2 * len(X))[::2]
    assert_array_equal(predictor.decision_function(X, out), predictor.decision_function(X))


@pytest.mark.parametrize(
    ("out", "error", "message"),
    [
        (np.zeros((120, 3)), ValueError, r"shape \(120, 3\), but the result has shape \(120, 2\)"),
        (np.zeros(240), ValueError, "shape"),
        (np.zeros((120, 2), int), ValueError, "float32 or float64"),
        (np.broadcast_to(0.0, (120, 2)), ValueError, "read-only"),
        ([[0.0, 0.0]] * 120, TypeError, "NumPy array, got list"),
    ],
)
def test_a_wrong_out_is_refused(out, error, message):
    with pytest.raises(error, match=message):
        LDA().fit(X, y).predictor().transform(X, out=out)
    assert not np.any(out)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_from_linear(n_classes, tmp_path):
    rows, labels = overlapping(n_classes=n_classes)
    trained = LogisticRegression().fit(rows, NAMES[labels])
    Predictor.from_linear(trained.coef_, trained.intercept_, trained.classes_).save(tmp_path / "m")
    predictor = Predictor.load(tmp_path / "m")
    assert_array_equal(predictor.predict(rows), trained.predict(rows))
    for method in METHODS[1:]:
        assert_close(getattr(predictor, method)(rows), getattr(trained, method)(rows), 1e-12)
    with pytest.raises(ValueError, match="no discriminant axes"):
        predictor.transform(rows)


def test_from_linear_keeps_the_order_of_the_classes():
    predictor = Predictor.from_linear(np.eye(3), 0, ["c", "a", "b"])
    assert predictor.predict(np.eye(3)).tolist() == ["c", "a", "b"]
    assert Predictor.from_linear([1, -1], 0.5).decision_function([[3, 1]]).tolist() == [2.5]


@pytest.mark.parametrize("centre", [None, np.arange(5) + 1e6])
def test_from_projection(centre, tmp_path):
    axes, shift = np.random.default_rng(0).normal(size=(5, 2)), 0 if centre is None else centre
    Predictor.from_projection(axes, centre).save(tmp_path / "model")
    predictor = dafast.load(tmp_path / "model")
    assert_close(predictor.transform(X + shift), (X + shift - shift) @ axes, 1e-13)
    assert (len(predictor.classes), predictor.n_components) == (0, 2)
    for method in METHODS:
        with pytest.raises(ValueError, match="without classes"):
            getattr(predictor, method)(X)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Predictor.from_linear(np.eye(3), [0, 0]), "3 rows but intercept has 2"),
        (lambda: Predictor.from_linear([[1, np.nan]], [0]), "coef.*row 0, column 1"),
        (lambda: Predictor.from_linear(np.eye(2), [0, np.nan]), "intercept is not finite"),
        (lambda: Predictor.from_linear(np.eye(3), 0, ["a", "b"]), "2 labels.*for 3"),
        (lambda: Predictor.from_linear(np.eye(2), 0, ["a", "a"]), "a more than once"),
        (lambda: Predictor.from_projection(np.eye(3), [0, 0]), "3 features but centre has 2"),
        (lambda: Predictor.from_projection(np.ones(3)), "2D array for axes"),
        (lambda: GDA(kernel=rbf_kernel).fit(X, y).predictor(), "callable kernel"),
    ],
)
def test_wrong_weights_are_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize(
    "trained",
    [
        peer.LinearDiscriminantAnalysis(),
        peer.LinearDiscriminantAnalysis(n_components=1),
        peer.LinearDiscriminantAnalysis("eigen", 0.2),
        peer.LinearDiscriminantAnalysis("lsqr", "auto"),
        peer.QuadraticDiscriminantAnalysis(),
        peer.QuadraticDiscriminantAnalysis(reg_param=0.3),
    ],
    ids=repr,
)
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_from_sklearn(trained, n_classes, dtype):
    rows, labels = overlapping(n_classes=n_classes)
    frame = pd.DataFrame(rows.astype(dtype) + 2, columns=list("abcde"))
    trained = clone(trained).fit(frame, NAMES[labels])
    predictor = pickle.loads(pickle.dumps(Predictor.from_sklearn(trained)))
    assert predictor.feature_names == list("abcde")
    assert_array_equal(predictor.predict(frame), trained.predict(frame))
    has_axes = hasattr(trained, "transform") and trained.solver != "lsqr"
    for method in ("predict_proba", "decision_function") + ("transform",) * has_axes:
        expected, tolerance = (
            getattr(trained, method)(frame),
            1e-11 if dtype == np.float64 else 1e-5,
        )
        assert_close(getattr(predictor, method)(frame), expected, tolerance)


def test_from_sklearn_refuses_anything_else():
    with pytest.raises(NotFittedError):
        Predictor.from_sklearn(peer.LinearDiscriminantAnalysis())
    with pytest.raises(TypeError, match="from_linear"):
        Predictor.from_sklearn(LogisticRegression().fit(X, y))


def test_assigning_weights_points_to_from_linear():
    with pytest.raises(AttributeError, match=r"Predictor\.from_linear"):
        LDA().coef_ = np.ones((1, 5))


def test_a_file_of_statistics_holds_no_predictor(tmp_path):
    QDA().partial_fit(X[:1], y[:1]).save(tmp_path / "stream")
    with pytest.raises(ValueError, match="no fitted model"):
        Predictor.load(tmp_path / "stream")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_its_file_is_little_more_than_its_weights(dtype, tmp_path):
    rows, labels = gaussians(6000, 512, 10)
    LDA().fit(rows.astype(dtype), labels).predictor().save(tmp_path / "model")
    weights = (9 + 10 + 1) * 512 * np.dtype(dtype).itemsize  # Axes, classes and the centre.
    assert (tmp_path / "model").stat().st_size < 1.05 * weights


def test_loading_and_scoring_import_neither_scikit_learn_nor_scipy(tmp_path):
    search = dafast.LinearDiscriminantAnalysisCV(cv=KFold(2)).fit(X, NAMES[y])
    search.save(tmp_path / "estimator")
    search.predictor().save(tmp_path / "predictor")
    script = """
import sys, dafast
for path in sys.argv[1:]:
    print(dafast.Predictor.load(path).predict([[0, 0, 0, 0, 0]])[0])
print(*{"sklearn", "scipy", "narwhals"} & set(sys.modules))
"""
    output = run_python("-c", script, tmp_path / "estimator", tmp_path / "predictor")
    assert output.split() == [search.predict(np.zeros((1, 5)))[0]] * 2


def test_it_has_no_constructor():
    with pytest.raises(TypeError, match="from_linear"):
        Predictor()
