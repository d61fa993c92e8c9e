"""The estimators inside scikit-learn's tools, and on the containers that users hold."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
import skops.io
from numpy.testing import assert_allclose, assert_array_equal
from scenarios import assert_same_bits, methods_of, overlapping
from sklearn import discriminant_analysis as peer
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import BaggingClassifier
from sklearn.feature_selection import RFE
from sklearn.model_selection import GridSearchCV, cross_validate
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import dafast
from dafast import GDA, LDA, QDA, RDA

EVERY_MODEL = pytest.mark.parametrize(
    "model",
    [LDA(), QDA(), RDA(), GDA(), dafast.LinearDiscriminantAnalysisCV([0, 0.5], cv=2)],
    ids=lambda model: type(model).__name__,
)
COLUMNS = list("abcde")
TOOLS = {
    "pipeline": lambda model: make_pipeline(StandardScaler(), model),
    "calibration": lambda model: CalibratedClassifierCV(model, cv=3),
    "one against the rest": OneVsRestClassifier,
}


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("kind", [LDA, QDA])
def test_tools_give_what_they_give_over_scikit_learn(kind, tool):
    X, y = overlapping(150)
    pair = kind(), getattr(peer, kind.__name__)()
    got, expected = (TOOLS[tool](model).fit(X, y) for model in pair)
    assert_allclose(got.predict_proba(X), expected.predict_proba(X), atol=1e-6)


@EVERY_MODEL
def test_calibration_and_bagging_keep_the_accuracy(model):
    X, y = overlapping(600)
    plain = clone(model).fit(X[:300], y[:300]).score(X[300:], y[300:])
    for tool in (CalibratedClassifierCV(model, cv=3), BaggingClassifier(model, random_state=0)):
        assert tool.fit(X[:300], y[:300]).score(X[300:], y[300:]) > plain - 0.05


def test_feature_elimination_reads_the_coefficients():
    X, y = overlapping()
    got, expected = (RFE(own()).fit(X, y) for own in (LDA, peer.LinearDiscriminantAnalysis))
    assert_array_equal(got.ranking_, expected.ranking_)


@pytest.mark.parametrize("projector", [LDA(), GDA()], ids=repr)
@pytest.mark.parametrize(("output", "frame"), [("pandas", pd.DataFrame), ("polars", pl.DataFrame)])
def test_a_projection_inside_a_pipeline(projector, output, frame):
    X, y = overlapping()
    rows = frame(dict(zip(COLUMNS, X.T, strict=True)))
    pipeline = make_pipeline(clone(projector), QDA()).set_output(transform=output).fit(rows, y)
    scores = clone(projector).fit(X, y).transform(X)
    assert isinstance(pipeline[0].transform(rows), frame)
    assert_array_equal(pipeline[1].feature_names_in_, pipeline[0].get_feature_names_out())
    assert_allclose(pipeline.predict_proba(rows), QDA().fit(scores, y).predict_proba(scores))


def test_a_grid_search_in_two_processes():
    X, y = overlapping()
    pipeline = make_pipeline(GDA(), RDA())
    grid = {"kerneldiscriminantanalysis__alpha": [0.1, 1]}
    serial, parallel = (
        GridSearchCV(pipeline, grid, scoring="neg_log_loss", n_jobs=jobs).fit(X, y).cv_results_
        for jobs in (1, 2)
    )
    assert_allclose(parallel["mean_test_score"], serial["mean_test_score"], rtol=1e-10)


def test_weights_are_routed():
    X, y = overlapping()
    weights, train = np.arange(120) % 3, np.arange(80)
    with sklearn.config_context(enable_metadata_routing=True):
        model = LDA().set_fit_request(sample_weight=True).set_score_request(sample_weight=False)
        arguments = {"params": {"sample_weight": weights}, "cv": [(train, train + 40)]}
        (fitted,) = cross_validate(model, X, y, return_estimator=True, **arguments)["estimator"]
    assert_same_bits(fitted, LDA().fit(X[:80], y[:80], weights[:80]), X)


def mixed_table():
    """Columns of fractions, whole numbers and truth values."""
    X, y = overlapping()
    X[:, 1:3], X[:, 3] = np.round(3 * X[:, 1:3]), X[:, 3] > 0
    return X, y


def pandas_of(*dtypes):
    return lambda X: pd.DataFrame(X, columns=COLUMNS).astype(
        dict(zip(COLUMNS, dtypes, strict=True))
    )


def polars_of(*dtypes):
    return lambda X: pl.DataFrame(X, schema=COLUMNS).cast(dict(zip(COLUMNS, dtypes, strict=True)))


FRAMES = {
    "pandas mixed": pandas_of(float, "int8", "int64", bool, float),
    "pandas nullable": pandas_of("Float64", "Int32", "Int64", "boolean", float),
    "pandas arrow": pandas_of("double[pyarrow]", "int64[pyarrow]", int, "bool[pyarrow]", float),
    "pandas categorical": pandas_of(float, "category", object, float, float),
    "polars": polars_of(*[pl.Float64] * 5),
    "polars mixed": polars_of(pl.Float64, pl.Int8, pl.Int64, pl.Boolean, pl.Float64),
}


@EVERY_MODEL
@pytest.mark.parametrize("kind", FRAMES)
def test_frames(model, kind):
    X, y = mixed_table()
    frame = FRAMES[kind](X)
    fitted, expected = clone(model).fit(frame, y), clone(model).fit(X, y)
    assert list(fitted.feature_names_in_) == COLUMNS
    assert_allclose(fitted.predict_proba(frame), expected.predict_proba(X), atol=1e-12)
    for method in methods_of(model):
        with pytest.raises(ValueError, match="same order"):
            getattr(fitted, method)(frame[COLUMNS[::-1]])
    with pytest.raises(ValueError, match="missing:\n- e"):
        fitted.predict(frame[COLUMNS[:4]])


NAMES = np.array(["oak", "ash", "elm"])
LABELS = {
    "pandas str": lambda y: pd.Series(NAMES[y], dtype="str"),
    "pandas string": lambda y: pd.Series(NAMES[y], dtype="string[python]"),
    "pandas object": lambda y: pd.Series(NAMES[y], dtype=object),
    "pandas other index": lambda y: pd.Series(NAMES[y], index=np.arange(len(y))[::-1]),
    "pandas index": lambda y: pd.Index(NAMES[y]),
    "pandas unused category": lambda y: pd.Series(pd.Categorical(NAMES[y], [*NAMES, "fir"])),
    "pandas numbered categories": lambda y: pd.Categorical(5 - y),
    "pandas Int64": lambda y: pd.Series(y, dtype="Int64"),
    "pandas boolean": lambda y: pd.Series(y > 0, dtype="boolean"),
    "polars str": lambda y: pl.Series(NAMES[y]),
    "polars categorical": lambda y: pl.Series(NAMES[y], dtype=pl.Categorical),
    "polars enum": lambda y: pl.Series(NAMES[y], dtype=pl.Enum([*NAMES, "fir"])),
    "polars int": lambda y: pl.Series(y, dtype=pl.Int8),
    "polars bool": lambda y: pl.Series(y > 0),
}


@pytest.mark.parametrize("kind", LABELS)
def test_labels_in_frame_columns(kind):
    X, y = overlapping()
    labels = LABELS[kind](y)
    expected = LDA().fit(X, np.array(list(labels)))
    for model in (LDA().fit(X, labels), LDA().partial_fit(X, labels)):
        assert model.predict(X).tolist() == expected.predict(X).tolist()
        assert model.score(X, labels) == expected.score(X, np.array(list(labels)))


@pytest.mark.parametrize(
    "column",
    [
        lambda values: pd.Series(values, dtype="Int64"),
        lambda values: pd.Series(values, dtype="category"),
        lambda values: pd.Series(values, dtype=object).fillna(pd.NA),
        lambda values: (
            pd.Series(values, dtype="Int64").astype("str").where(lambda text: text != "<NA>")
        ),
        pl.Series,
        lambda values: pl.Series(values).cast(pl.String),
    ],
)
def test_a_missing_value_in_a_frame_is_located(column):
    X, y = overlapping()
    holed = column([None if row == 17 else label for row, label in enumerate(y.tolist())])
    with pytest.raises(ValueError, match="row 17"):
        LDA().fit(X, holed)
    frame = pd.DataFrame if isinstance(holed, pd.Series) else pl.DataFrame
    with pytest.raises(ValueError, match="row 17, column 1"):
        LDA().fit(frame({"a": X[:, 0], "b": holed}), y)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_columns_that_are_not_numbers_are_named(frame):
    X, y = overlapping()
    dates = np.datetime64("2020-01-01", "ms") + y.astype("timedelta64[ms]")
    for column in (NAMES[y], dates):
        with pytest.raises(ValueError, match=r"column (1|'b')"):
            LDA().fit(frame({"a": X[:, 0], "b": column}), y)


@EVERY_MODEL
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint8])
@pytest.mark.parametrize("order", "CF")
def test_memory_mapped_input_that_cannot_be_written(model, dtype, order, tmp_path):
    X, y = overlapping()
    X = (20 * X + 128).astype(dtype, order=order)
    np.save(tmp_path / "X.npy", X)
    np.save(tmp_path / "y.npy", y)
    rows, labels = (np.load(tmp_path / name, mmap_mode="r") for name in ("X.npy", "y.npy"))
    fitted = clone(model).fit(rows, labels)
    assert type(fitted.predict_proba(rows)) is np.ndarray
    assert_same_bits(fitted, clone(model).fit(X, y), rows)


@EVERY_MODEL
def test_the_model_and_the_callers_arrays_stay_apart(model):
    X, y = overlapping()
    rows, labels = X.copy(), y.copy()
    fitted = clone(model).fit(rows, labels)
    assert_same_bits(fitted, clone(model).fit(X, y), rows)
    assert_array_equal(rows, overlapping()[0])
    assert_array_equal(labels, overlapping()[1])
    rows[:], labels[:], fitted.predict(X)[:] = 0, 0, 7
    assert_same_bits(fitted, clone(model).fit(X, y), X)


MISSHAPEN = {
    "no rows": (np.empty((0, 5)), "0 sample"),
    "no columns": (np.empty((4, 0)), "0 feature"),
    "empty list": ([], "2D"),
    "none": (None, "2D"),
    "text": ("rows", "2D"),
    "vector": (np.ones(4), "2D"),
    "cube": (np.ones((4, 5, 2)), "2D"),
    "ragged": ([[1.0] * 5, [1.0] * 4] * 2, "differ in length"),
    "complex": (np.ones((4, 5), complex), "Complex"),
    "words": ([["1", "2", "x", "4", "5"]] * 4, "row 0, column 2"),
    "holes": ([[1, 2, None, 4, 5]] * 4, "row 0, column 2"),
    "masked": (np.ma.masked_equal(np.arange(20).reshape(4, 5), 7), "row 1, column 2"),
    "empty frame": (pd.DataFrame(), "0 sample"),
}


@EVERY_MODEL
@pytest.mark.parametrize("fault", MISSHAPEN)
@pytest.mark.filterwarnings("ignore:X has feature names")
def test_misshapen_rows_are_refused_and_leave_the_model_whole(model, fault):
    X, y = overlapping()
    rows, message = MISSHAPEN[fault]
    fitted = clone(model).fit(X, y)
    with pytest.raises(ValueError, match=message):
        fitted.fit(rows, [0, 1, 0, 1])
    for method in methods_of(model):
        with pytest.raises(ValueError, match=message):
            getattr(fitted, method)(rows)
    assert_same_bits(fitted, clone(model).fit(X, y), X)


@EVERY_MODEL
def test_a_fit_that_fails_late_leaves_the_model_whole(model):
    X, y = overlapping()
    frame = pd.DataFrame(X, columns=COLUMNS)
    fitted = clone(model).fit(frame, y)
    for labels, message in [(0 * y, "class"), (y[1:], "119"), (np.eye(3)[y], "1d")]:
        with pytest.raises(ValueError, match=message):
            fitted.fit(X[:, :3], labels)
    assert list(fitted.feature_names_in_) == COLUMNS
    assert_same_bits(fitted, clone(model).fit(frame, y), frame)


def test_a_series_of_lists_is_not_labels():
    with pytest.raises(ValueError, match="y holds list"):
        LDA().fit(np.eye(4), pd.Series([[0], [1], [0], [1]]))


def test_column_names_of_mixed_types_are_refused():
    X, y = overlapping(n_features=2)
    mixed = pd.DataFrame(X, columns=["a", 1])
    for call in (LDA().fit, LDA().partial_fit, LDA().fit(X, y).score):
        with pytest.raises(TypeError, match=r"astype\(str\)"):
            call(mixed, y)


@EVERY_MODEL
def test_skops_needs_to_trust_the_estimator_alone(model):
    X, y = overlapping()
    model = clone(model).fit(X, y)
    loaded = skops.io.loads(skops.io.dumps(model), trusted=[f"dafast.{type(model).__name__}"])
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
