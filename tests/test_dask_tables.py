"""Rows and labels cut from one Dask table stay paired, and Parquet tables work throughout."""

import time

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.dataframe.io.parquet.arrow import ArrowDatasetEngine
from numpy.testing import assert_allclose, assert_array_equal
from scenarios import assert_same_posteriors, overlapping
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.pipeline import make_pipeline

import dafast
from dafast import GDA, LDA, QDA, LinearDiscriminantAnalysisCV

COLUMNS = ["u", "v", "w"]
X, y = overlapping(900, 3)
X = X + 2 * np.eye(3)[y]
WHOLE = pd.DataFrame(X, columns=COLUMNS).assign(
    label=np.array(["ash", "elm", "oak"])[y],
    site=np.random.default_rng(2).integers(30, size=900),
    weight=1.0 + np.arange(900) % 4,
    unused="text",
)
SITES = pd.DataFrame({"site": range(30), "region": np.arange(30) % 3})
REORDERINGS = {
    "shuffle": lambda table: table.shuffle("site"),
    "merge": lambda table: table.merge(dd.from_pandas(SITES, npartitions=5), on="site"),
    "sort": lambda table: table.sort_values("site"),
    "index": lambda table: table.set_index("site", drop=False),
}


def after_a_random_pause(partition):
    time.sleep(np.random.default_rng().uniform(0, 0.003))
    return partition


@pytest.fixture(params=REORDERINGS)
def reordered(request):
    table = dd.from_pandas(WHOLE, npartitions=6)
    table = table.map_partitions(after_a_random_pause, meta=table._meta)
    with dask.config.set(scheduler="threads", num_workers=4):
        yield REORDERINGS[request.param](table)


@pytest.fixture
def stored(tmp_path):
    dd.from_pandas(WHOLE, npartitions=6).to_parquet(tmp_path)
    return dd.read_parquet(tmp_path)


def test_fits_on_values(reordered):
    expected = QDA().fit(X, WHOLE.label, WHOLE.weight)
    rows = reordered[COLUMNS].values
    assert_same_posteriors(QDA().fit(rows, reordered.label, reordered.weight), expected, X)
    assert_same_posteriors(QDA().fit(rows, reordered.label, reordered.weight.values), expected, X)
    assert expected.score(rows, reordered.label) == expected.score(X, WHOLE.label)


def test_pipelines_scores_and_reports(reordered):
    rows, local = reordered[COLUMNS], WHOLE[COLUMNS]
    fitted = make_pipeline(LDA(), QDA()).fit(rows, reordered.label)
    expected = make_pipeline(LDA(), QDA()).fit(local, WHOLE.label)
    assert_same_posteriors(fitted, expected, local)
    assert fitted.score(rows, reordered.label, reordered.weight) == pytest.approx(
        expected.score(local, WHOLE.label, WHOLE.weight)
    )
    assert_array_equal(
        dafast.confusion_report(reordered.label, fitted.predict(rows)).matrix,
        dafast.confusion_report(WHOLE.label, expected.predict(local)).matrix,
    )


def test_searches_and_cross_validation(reordered):
    def results(table):
        data, folds = (table[COLUMNS], table.label), LeaveOneGroupOut()
        search = LinearDiscriminantAnalysisCV([0.1, 0.9], cv=folds)
        yield search.fit(*data, groups=table.site % 3).cv_results_["mean_test_score"]
        for model in (QDA(), make_pipeline(LDA())):
            options = {"groups": table.site % 3, "cv": folds, "method": "predict_proba"}
            yield np.sort(dafast.cross_val_predict(model, *data, **options), axis=0)

    for got, expected in zip(results(reordered), results(WHOLE), strict=True):
        assert_allclose(got, expected, atol=1e-10)


@pytest.mark.parametrize("rows", ["frame", "values", "other cuts"])
def test_a_parquet_table_in_a_pipeline(stored, rows):
    kept = WHOLE[WHOLE.site > 3]
    table = stored[stored.site > 3]
    lazy, local = table[COLUMNS], kept[COLUMNS]
    if rows == "values":
        lazy, local = lazy.values, local.values
    if rows == "other cuts":
        lazy = lazy.repartition(npartitions=4)
    fitted = make_pipeline(LDA(), QDA()).fit(lazy, table.label)
    expected = make_pipeline(LDA(), QDA()).fit(local, kept.label)
    assert_same_posteriors(fitted, expected, local)
    assert fitted.score(lazy, table.label) == expected.score(local, kept.label)


@pytest.mark.parametrize("model", [QDA(), GDA(n_landmarks=20, random_state=0)], ids=repr)
def test_as_many_partitions_of_other_lengths(model):
    table = dd.from_pandas(WHOLE, npartitions=3)
    labels = table.label.repartition(divisions=[0, 10, 700, 899])
    got = model.fit(table[COLUMNS], labels).predict_proba(WHOLE[COLUMNS])
    expected = model.fit(WHOLE[COLUMNS], WHOLE.label).predict_proba(WHOLE[COLUMNS])
    assert_allclose(got, expected, atol=1e-8)


@pytest.mark.parametrize("reorder", REORDERINGS)
def test_a_reordered_parquet_table_is_paired_or_refused(stored, reorder):
    """Dask joins the files of a narrow read, so .values has a shuffle into fewer partitions."""
    table, expected = REORDERINGS[reorder](stored), QDA().fit(X, WHOLE.label)
    fitted = QDA().fit(table[COLUMNS], table.label)
    assert_allclose(fitted.means_, expected.means_)
    if reorder == "shuffle":  # It fixes the number of partitions.
        assert_same_posteriors(QDA().fit(table[COLUMNS].values, table.label), expected, X)
        return
    for call in (QDA().fit, expected.score, LinearDiscriminantAnalysisCV().fit):
        with pytest.raises(ValueError, match=r"cannot be paired.*without \.values"):
            call(table[COLUMNS].values, table.label)
    table = table.persist()
    assert_same_posteriors(QDA().fit(table[COLUMNS].values, table.label), expected, X)


def test_arrays_that_were_indexed_alike_may_be_cut_differently():
    order = np.random.default_rng(0).permutation(900)
    fitted = QDA().fit(da.from_array(X, (200, 2))[order], da.from_array(y, 350)[order])
    assert_same_posteriors(fitted, QDA().fit(X, y), X)


def test_categorical_columns_from_parquet(tmp_path):
    whole = WHOLE.assign(site=WHOLE.site.astype(str)).astype({"site": "category"})
    dd.from_pandas(whole.astype({"label": "category"}), npartitions=4).to_parquet(tmp_path)
    table, columns = dd.read_parquet(tmp_path), [*COLUMNS, "site"]
    fitted, expected = (
        LDA().fit(table[columns], table.label),
        LDA().fit(WHOLE[columns], WHOLE.label),
    )
    got = fitted.predict_proba(table[columns]).compute()
    assert_allclose(got, expected.predict_proba(WHOLE[columns]), atol=1e-10)
    assert fitted.score(table[columns], table.label) == expected.score(WHOLE[columns], WHOLE.label)


def test_only_the_columns_in_use_are_read(stored, monkeypatch):
    read, original = set(), ArrowDatasetEngine.read_partition

    def recorded(*arguments, **options):
        partition = original(*arguments, **options)
        read.update(partition.columns)
        return partition

    monkeypatch.setattr(ArrowDatasetEngine, "read_partition", staticmethod(recorded))
    LDA().fit(stored[COLUMNS], stored.label).score(stored[COLUMNS], stored.label)
    LinearDiscriminantAnalysisCV([0.5]).fit(stored[COLUMNS], stored.label)
    assert read == {*COLUMNS, "label"}
