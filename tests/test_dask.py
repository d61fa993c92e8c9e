"""Fits and predictions on Dask collections equal those on the same rows in memory."""

import os
import pickle
import signal
from pathlib import Path

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from scenarios import assert_same_posteriors, methods_of, overlapping, with_redundant_columns
from scipy import sparse
from sklearn.base import clone
from sklearn.covariance import OAS
from sklearn.metrics.pairwise import rbf_kernel

import dafast
from dafast import GDA, LDA, QDA, RDA, ClassStatistics

UNEVEN = (0, 1, 70, 0, 0, 9, 100, 2, 3, 40, 75, 0)
LANDMARKS = GDA(n_landmarks=30, random_state=0)
MODELS = [LDA(), QDA(), LANDMARKS]


@pytest.fixture(scope="module")
def client():
    with (
        # On a busy machine, a killed worker may take a while to come back.
        dask.config.set({"distributed.deploy.lost-worker-timeout": "10 minutes"}),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(params=["threads", "cluster"])
def scheduler(request):
    if request.param == "cluster":
        context = request.getfixturevalue("client").as_current()
    else:
        context = dask.config.set(scheduler="threads")
    with context:
        yield


def in_blocks(values, lengths=UNEVEN):
    return da.from_array(values, chunks=(lengths, *values.shape[1:]))


def sorted_by_class():
    """Most blocks then lack a class."""
    X, y = overlapping(300)
    order = (-y).argsort(kind="stable")
    return X[order] + 100, np.array(["ash", "elm", "oak"])[y[order]]


def table():
    X, y = sorted_by_class()
    return pd.DataFrame(X, columns=list("abcde")).assign(label=y, weight=np.arange(300) % 3)


@pytest.mark.usefixtures("scheduler")
@pytest.mark.parametrize(
    "model",
    [*MODELS, RDA(0.3, 0.1), LDA(shrinkage="auto"), LDA(shrinkage="ledoit_wolf")],
    ids=repr,
)
def test_uneven_and_empty_blocks(model):
    X, y = sorted_by_class()
    fitted = clone(model).fit(in_blocks(X), in_blocks(y))
    assert_same_posteriors(fitted, clone(model).fit(X, y), X)


@pytest.mark.usefixtures("scheduler")
@pytest.mark.parametrize("model", [LDA(shrinkage="auto"), QDA()], ids=repr)
def test_weights_that_leave_out_a_block_and_a_class(model):
    X, y = overlapping(300)
    weights = np.random.default_rng(0).uniform(0, 3, 300)
    y[[100, 200]] = -1, 9
    weights[[100, 200]] = weights[71:80] = 0
    fitted = clone(model).fit(in_blocks(X), in_blocks(y), da.from_array(weights, 64))
    assert_same_posteriors(fitted, clone(model).fit(X, y, weights), X)


@pytest.mark.usefixtures("scheduler")
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_filtered_frame_from_parquet(model, tmp_path):
    whole = table()
    dd.from_pandas(whole, npartitions=6).to_parquet(tmp_path)
    lazy = dd.read_parquet(tmp_path)
    # Every partition of the middle class is left empty.
    lazy, whole = (frame[frame.label != "elm"] for frame in (lazy, whole))
    columns = list("abcde")
    fitted = clone(model).fit(lazy[columns], lazy.label)
    expected = clone(model).fit(whole[columns], whole.label)
    assert list(fitted.feature_names_in_) == columns
    assert_same_posteriors(fitted, expected, whole[columns])
    assert_array_equal(fitted.predict(lazy[columns]).compute(), expected.predict(whole[columns]))
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(lazy[columns[::-1]])


@pytest.mark.parametrize("rows", ["array", "cut columns", "unknown", "frame"])
@pytest.mark.parametrize(
    "labels", ["list", "other blocks", "as many blocks", "unknown", "series", "categorical"]
)
@pytest.mark.filterwarnings("ignore:Dask currently has limited support")
def test_labels_need_not_be_cut_like_the_rows(rows, labels):
    X, y = sorted_by_class()
    everything = da.ones(300, dtype=bool, chunks=100)
    lazy_rows = {
        "array": in_blocks(X),
        "cut columns": da.from_array(X, (100, 2)),
        "unknown": da.from_array(X, (100, 5))[everything],
        "frame": dd.from_pandas(pd.DataFrame(X), npartitions=3),
    }[rows]
    lazy_labels = {
        "list": y.tolist(),
        "other blocks": da.from_array(y, 41),
        "as many blocks": in_blocks(y, (10, 20, 270)),
        "unknown": da.from_array(y, 100)[everything],
        "series": dd.from_pandas(pd.Series(y), npartitions=4),
        "categorical": dd.from_pandas(pd.Series(y, dtype="category"), npartitions=3),
    }[labels]
    assert_same_posteriors(QDA().fit(lazy_rows, lazy_labels), QDA().fit(X, y), X)


@pytest.mark.usefixtures("scheduler")
@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_predictions(model, n_classes):
    X, y = overlapping(300, n_classes=n_classes)
    fitted = clone(model).fit(X, y + 10)
    for method in methods_of(fitted):
        lazy, expected = getattr(fitted, method)(in_blocks(X)), getattr(fitted, method)(X)
        assert isinstance(lazy, da.Array)
        assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
        assert_allclose(lazy.compute(), expected, atol=1e-10)


@pytest.mark.filterwarnings("error")
def test_frames_with_nullable_columns():
    X, y = overlapping(300)
    frame = pd.DataFrame(X, columns=list("abcde")).assign(e=X[:, 4] > 0).convert_dtypes()
    lazy = dd.from_pandas(frame, npartitions=3)
    expected = LDA().fit(frame, y).predict_proba(frame)
    assert_allclose(LDA().fit(lazy, y).predict_proba(lazy).compute(), expected, atol=1e-8)


def test_predictions_are_lazy_and_outlive_a_new_fit():
    X, y = overlapping(300)
    reads = []
    rows = in_blocks(X).map_blocks(lambda block: reads.append(1) or block, meta=X[:0])
    model = LDA().partial_fit(X, y)
    expected, lazy = model.predict_proba(X), model.predict_proba(rows)
    assert reads == []
    model.partial_fit(X + 5, y)
    assert_allclose(lazy.compute(), expected, atol=1e-12)


def test_one_pass_serves_both_rows_and_labels():
    X, y = overlapping(300)
    reads = []
    both = in_blocks(np.column_stack([X, y]), (100,) * 3)
    both = both.map_blocks(lambda block: reads.append(1) or block, meta=X[:0])
    LDA().fit(both[:, :5], both[:, 5])
    assert len(reads) == 3


@pytest.mark.parametrize(
    "model",
    [
        GDA(n_landmarks=40, random_state=1, kernel="poly", gamma="auto", n_components=1),
        GDA(n_landmarks=40, random_state=2, kernel=rbf_kernel),
        GDA(n_landmarks=40, random_state=3, kernel="laplacian", priors=[0.2, 0.3, 0.5]),
    ],
    ids=["poly", "callable", "laplacian"],
)
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_landmark_fits_with_a_sampled_calibration(model, convert):
    X, y = overlapping(1500, 12)
    X[X < 0] = 0
    X[-300:], y[-300:] = X[:300], y[:300]  # Copies in another block count in the calibration.
    rows = in_blocks(X, (700, 0, 1, 799)).map_blocks(convert, meta=convert(X[:0]))
    fitted, expected = clone(model).fit(rows, y), clone(model).fit(X, y)
    assert fitted.temperature_ == pytest.approx(expected.temperature_, rel=1e-8)
    assert_same_posteriors(fitted, expected, X)
    assert_allclose(fitted.transform(rows).compute(), expected.transform(X), atol=1e-8)


def test_a_callable_kernel_gives_the_landmark_model_of_the_named_one():
    X, y = overlapping(200, 12)
    X, y = X.repeat(2, axis=0), y.repeat(2)
    named = GDA(gamma="auto", n_landmarks=40, random_state=0).fit(X, y)
    assert_same_posteriors(clone(named).set_params(kernel=rbf_kernel).fit(X, y), named, X)


def test_more_landmarks_than_rows():
    X, y = overlapping(30)
    model = GDA(n_landmarks=100, random_state=0)
    assert_same_posteriors(clone(model).fit(da.from_array(X, 7), y), model.fit(X, y), X)


@pytest.mark.parametrize("shape", ["redundant", "wide", "sparse", "ill-conditioned"])
def test_awkward_data(shape):
    X, y = overlapping(300, 400 if shape == "wide" else 5)
    model = LDA(shrinkage="auto") if shape == "wide" else LDA()
    if shape == "ill-conditioned":
        X[:, 0], model = X[:, 1] + 1e-6 * X[:, 0], QDA()
    X = with_redundant_columns(X) if shape == "redundant" else X
    rows = in_blocks(X).map_blocks(sparse.csr_array if shape == "sparse" else np.asarray)
    assert_same_posteriors(clone(model).fit(rows, y), model.fit(X, y), X)


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_float32_gives_float32(model):
    X, y = overlapping(300)
    rows = in_blocks(X.astype(np.float32))
    fitted = clone(model).fit(rows, y)
    lazy = fitted.predict_proba(rows)
    assert fitted.priors_.dtype == lazy.dtype == lazy.compute().dtype == np.float32
    assert_allclose(lazy.compute(), clone(model).fit(X, y).predict_proba(X), atol=1e-4)


def test_statistics_and_streams_take_dask_batches():
    whole = table()
    lazy, columns = dd.from_pandas(whole, npartitions=4), list("abcde")
    batch, local = ((frame[columns], frame.label, frame.weight) for frame in (lazy, whole))
    expected = dafast.scatter_matrices(*local)
    assert_allclose(dafast.scatter_matrices(*batch).within, expected.within)
    assert_allclose(ClassStatistics().update(*local).update(*batch).within, 2 * expected.within)
    streamed = QDA().partial_fit(*batch[:2], sample_weight=batch[2])
    assert_same_posteriors(streamed, QDA().fit(*local), local[0])


def test_errors_name_their_cause():
    X, y = overlapping(300)
    rows, faulty = in_blocks(X), X.copy()
    faulty[75, 3] = np.nan
    for model, arguments, message in [
        (LDA(), (in_blocks(faulty), y), "block 5.*row 4, column 3"),
        (LANDMARKS, (in_blocks(faulty), y), "block 5.*row 4, column 3"),
        (LDA(), (rows, y[1:]), "300 rows but y has 299"),
        (LDA(), (rows, None), "y is None"),
        (LDA(), (rows[:, 0], y), "2D"),
        (LDA(), (rows[:0], y[:0]), "0 classes"),
        (LANDMARKS, (rows[:0], y[:0]), "0 sample"),
        (LANDMARKS, (rows, 0 * y), "class"),
        (LDA(), (rows, y, np.zeros(300)), "weight|0 classes"),
        (GDA(), (rows, y), "n_landmarks"),
        (LDA(solver="lsqr", covariance_estimator=OAS()), (rows, y), "needs all the rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            clone(model).fit(*arguments)
    with pytest.raises(ValueError, match=r"block 5.*row 4, column 3"):
        LDA().fit(X, y).predict(in_blocks(faulty)).compute()
    with pytest.raises(ValueError, match="expecting 5 features"):
        LDA().fit(X, y).predict(rows[:, :4])


@pytest.mark.parametrize("model", [LDA(shrinkage="auto"), LANDMARKS], ids=repr)
def test_rows_stay_on_the_workers(model, client, monkeypatch):
    X, y = overlapping(6000)
    received, gather = [], client.gather

    def recorded(*arguments, **options):
        received.append(gather(*arguments, **options))
        return received[-1]

    monkeypatch.setattr(client, "gather", recorded)
    with client.as_current():
        clone(model).fit(da.from_array(X, (2000, 5)), y)
    assert received and len(pickle.dumps(received)) < X.nbytes / 10


@pytest.mark.parametrize("model", [QDA(), LANDMARKS], ids=repr)
def test_a_worker_that_dies_during_the_fit(model, client, tmp_path):
    X, y = sorted_by_class()
    client.wait_for_workers(2, timeout=120)
    marker, this_process = str(tmp_path / "died"), os.getpid()

    def die_once(block):
        if len(block) == 40 and os.getpid() != this_process and not Path(marker).exists():
            Path(marker).touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    with client.as_current():
        undisturbed = clone(model).fit(in_blocks(X), y)
        disturbed = clone(model).fit(in_blocks(X).map_blocks(die_once, meta=X[:0]), y)
    assert Path(marker).exists()
    assert_array_equal(disturbed.predict_proba(X), undisturbed.predict_proba(X))
    assert_same_posteriors(disturbed, clone(model).fit(X, y), X)
