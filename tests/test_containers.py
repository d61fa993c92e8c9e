"""Missing values, odd bytes and wrappers in what users hold."""

import subprocess
import sys

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray
from numpy.testing import assert_allclose, assert_array_equal
from scenarios import assert_same_posteriors, overlapping
from scipy import sparse
from sklearn.base import clone

import dafast
from dafast import GDA, LDA, QDA, LinearDiscriminantAnalysisCV

X, y = overlapping(90, 2)
LEVELS = [None if row == 41 else 10 * (row % 4) for row in range(90)]
TEXTS = [None if level is None else str(level) for level in LEVELS]
HOLED = {
    "pandas categories": (pd.DataFrame, pd.Series(LEVELS, dtype="Int64").astype("category")),
    "pandas text categories": (pd.DataFrame, pd.Series(TEXTS, dtype="category")),
    "pandas dictionary": (
        pd.DataFrame,
        pd.Series(pd.arrays.ArrowExtensionArray(pa.array(LEVELS).dictionary_encode())),
    ),
    "pandas boolean": (pd.DataFrame, pd.Series(LEVELS, dtype="Int64") > 10),
    "polars categories": (pl.DataFrame, pl.Series(TEXTS, dtype=pl.Categorical)),
    "polars enum": (pl.DataFrame, pl.Series(TEXTS, dtype=pl.Enum(["0", "10", "20", "30"]))),
    "arrow numbers": (pa.table, pa.array(LEVELS)),
    "arrow dictionary": (pa.table, pa.chunked_array([pa.array(LEVELS).dictionary_encode()])),
    "arrow null entry": (pa.table, pa.array(TEXTS).dictionary_encode(null_encoding="encode")),
    "arrow batch": (pa.record_batch, pa.array(LEVELS).dictionary_encode()),
}


@pytest.mark.parametrize("kind", HOLED)
@pytest.mark.filterwarnings("ignore:X has feature names")
def test_a_missing_value_is_refused_with_its_place(kind):
    make, column = HOLED[kind]
    frame, fitted = make({"size": X[:, 0], "dose": column}), LDA().fit(X, y)
    for call in (LDA().fit, LDA().partial_fit, fitted.score):
        with pytest.raises(ValueError, match=r"row 41, column (1|'dose')"):
            call(frame, y)
        with pytest.raises(ValueError, match="row 41"):
            call(X, column)
        with pytest.raises(ValueError, match=r"sample_weight .* row 41"):
            call(X, y, sample_weight=column)
    with pytest.raises(ValueError, match="row 41"):
        dafast.confusion_report(column, column)


@pytest.mark.parametrize("kind", HOLED)
def test_the_same_columns_without_the_hole_are_their_values(kind):
    make, column = HOLED[kind]
    values = np.array(LEVELS[:40])
    values = values > 10 if "boolean" in kind else values
    frame = make({"size": X[:40, 0], "dose": column[:40]})
    expected = LDA().fit(np.c_[X[:40, 0], values], y[:40])
    assert_allclose(LDA().fit(frame, y[:40]).coef_, expected.coef_)
    assert_allclose(LDA().fit(X[:40], column[:40]).coef_, LDA().fit(X[:40], values).coef_)


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array], ids=["memory", "Dask"])
def test_masked_weights(wrap):
    weights = np.ma.array(1.0 + y, mask=np.arange(90) == 12)
    for call in (QDA().fit, QDA().partial_fit, dafast.scatter_matrices, QDA().fit(X, y).score):
        with pytest.raises(ValueError, match=r"sample_weight .* row 12"):
            call(wrap(X), y, sample_weight=weights)
    weights.mask = False
    assert_same_posteriors(QDA().fit(wrap(X), y, weights), QDA().fit(X, y, 1.0 + y), X)


@pytest.mark.parametrize("wrap", [np.asarray, np.asfortranarray, pd.DataFrame, sparse.csr_array])
def test_every_nonzero_byte_is_true(wrap):
    rng = np.random.default_rng(1)
    raw = rng.choice(np.uint8([0, 0, 1, 2, 255]), (200, 7))
    odd, plain = raw.view(bool), raw != 0
    expected = QDA().fit(plain[:, 1:], plain[:, 0])
    fitted = QDA().fit(wrap(odd[:, 1:]), odd[:, 0])
    assert_same_posteriors(fitted, expected, plain[:, 1:])
    assert_allclose(expected.predict_proba(wrap(odd[:, 1:])), expected.predict_proba(plain[:, 1:]))
    assert raw.max() == 255


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(
    "model", [QDA(), GDA(n_landmarks=20, random_state=0), LinearDiscriminantAnalysisCV()], ids=repr
)
def test_an_xarray_is_its_values(model, chunked):
    rows, labels = xarray.DataArray(X, dims=("trial", "band")), xarray.DataArray(y, dims="trial")
    if chunked:
        rows, labels = rows.chunk(trial=25), labels.chunk(trial=40)
    fitted, expected = clone(model).fit(rows, labels), clone(model).fit(X, y)
    assert_same_posteriors(fitted, expected, X)
    assert_array_equal(fitted.predict(rows), expected.predict(X))
    assert fitted.score(rows, labels) == expected.score(X, y)
    assert_same_posteriors(LDA().partial_fit(rows, labels), LDA().fit(X, y), X)


def test_the_lower_layers_import_no_heavy_library():
    script = """
import sys, dafast._data.sources, dafast._predictor.files
print({"sklearn", "scipy", "narwhals", "dask"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
