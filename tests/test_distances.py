"""mahalanobis, typicality and score_samples."""

import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, figures, gaussians, held_out
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from dafast import LDA, QDA, RDA, LinearDiscriminantAnalysisCV, reference

IRIS, R = figures("r_iris"), figures("inference_iris")
METHODS = ("mahalanobis", "typicality", "score_samples")
TALL, WIDE = (300, 7, 4), (40, 150, 4)
SHRUNKEN = [
    LDA("eigen", 0.2),
    LDA("eigen", "auto"),
    LDA("eigen", "oas"),
    QDA(shrinkage=0.2, store_covariance=True),
    QDA(reg_param=0.1, store_covariance=True),
    RDA(0.5, 0.1),
]
PLAIN = [LDA("eigen"), QDA(store_covariance=True), RDA(), RDA(1.0)]


@pytest.mark.parametrize("split", R)
@pytest.mark.parametrize("kind", [LDA, QDA])
def test_equals_r(split, kind):
    X, y, train = (np.array(IRIS[split][key]) for key in ("X", "y", "train"))
    expected = R[split][f"{'lda' if kind is LDA else 'qda'}_squared_distances_of_first_20_rows"]
    assert_allclose(kind(unbiased=True).fit(X[train], y[train]).mahalanobis(X[:20]), expected, 1e-8)


@pytest.mark.parametrize(
    ("shape", "model"),
    [*((TALL, model) for model in PLAIN + SHRUNKEN), *((WIDE, model) for model in SHRUNKEN)],
    ids=repr,
)
def test_equals_the_reference(shape, model):
    X, y, new = held_out(*shape)
    model = clone(model).fit(X, y)
    gaussian = model.means_, np.array(model.covariance_)
    assert_close(model.mahalanobis(new), reference.mahalanobis(new, *gaussian))
    assert_close(model.score_samples(new), reference.log_density(new, *gaussian, model.priors_))


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-10), (np.float32, 1e-5)])
@pytest.mark.parametrize("classes", [8, 13, 16, 17, 30, 49])
@pytest.mark.parametrize("d", [1, 6, 29])
def test_many_classes_equal_the_reference(d, classes, dtype, tolerance):
    X, y = gaussians(1000, d, classes)
    lda = LDA("eigen").fit(X, y)
    rows = np.r_[lda.means_, X].astype(dtype)
    expected = reference.mahalanobis(rows.astype(np.float64), lda.means_, lda.covariance_)
    for count in (1, 3, 50, len(rows)):
        found = lda.mahalanobis(rows[:count])
        assert found.dtype == dtype
        assert not np.signbit(found).any()
        assert_close(found, expected[:count], tolerance)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_many_classes_with_an_empty_one_and_with_bad_rows(dtype):
    X, y = gaussians(600, 5, 20)
    rows = X.astype(dtype)
    stream = LDA().partial_fit(X, y, classes=np.arange(21))
    found = stream.mahalanobis(rows)
    assert (found[:, 20] == np.inf).all()
    assert_close(found[:, :20], LDA().fit(X, y).mahalanobis(rows), 1e-5)
    rows[401, 2] = np.nan
    with pytest.raises(ValueError, match="row 401, column 2"):
        stream.mahalanobis(rows)
    with pytest.raises(ValueError, match="row 0, column 2"):
        stream.mahalanobis(rows[401:402])
    assert_close(stream.mahalanobis(rows[:1])[:, :20], found[:1, :20], 1e-5)
    X[401, 2] = 1e200
    with pytest.raises(ValueError, match="row 401 are not finite"):
        stream.mahalanobis(X)
    with pytest.raises(ValueError, match="row 0 are not finite"):
        LDA().fit(X[:400], y[:400]).mahalanobis(X[401:402])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("model", PLAIN[:2], ids=repr)
def test_a_few_long_rows_equal_the_reference(model, dtype):
    X, y = gaussians(1500, 311, 2)
    model, rows = clone(model).fit(X, y), X[:60].astype(dtype)
    expected = reference.mahalanobis(rows.astype(float), model.means_, np.array(model.covariance_))
    for count in (1, 3, 5, 9, 13, 17, 25, 37, 60):
        found = model.mahalanobis(rows[:count])
        assert_close(found, expected[:count], 1e-10 if dtype == np.float64 else 1e-5)


def test_distances_give_the_probabilities_whatever_the_axes_kept():
    X, y, new = held_out()
    full = LDA().fit(X, y)
    distances = LDA(n_components=1, n_predict_components=1).fit(X, y).mahalanobis(new)
    assert_close(softmax(np.log(full.priors_) - distances / 2, axis=1), full.predict_proba(new))


@pytest.mark.parametrize("unbiased", [False, True])
@pytest.mark.parametrize("model", [LDA(), QDA(), RDA(0.0), RDA(1.0)], ids=repr)
@pytest.mark.parametrize("n", [40, 30_000])
def test_typicality_is_hotellings_test(model, unbiased, n):
    X, y, new = held_out(n, 5)
    new[:20] *= np.geomspace(1, 10, 20)[:, None]  # Far tails keep their digits.
    model = clone(model).set_params(unbiased=unbiased).fit(X, y)
    expected = reference.typicality(X, y, new, pooled=getattr(model, "pooling", 1) == 1)
    assert_allclose(model.typicality(new), expected, rtol=1e-8, atol=1e-290)


def share_under_five_percent(model, rows, d, draws):
    rng = np.random.default_rng(0)
    mixing = np.eye(d) + rng.normal(size=(d, d)) / np.sqrt(d)
    y, truth = np.arange(3 * rows) % 3, np.arange(60) % 3
    means, shares = rng.normal(size=(3, d)), []
    for _ in range(draws):
        X, new = (rng.normal(size=(len(each), d)) @ mixing + means[each] for each in (y, truth))
        shares.append(np.mean(model.fit(X, y).typicality(new)[np.arange(60), truth] < 0.05))
    return np.mean(shares)


@pytest.mark.parametrize("model", [LDA(), QDA()], ids=repr)
@pytest.mark.parametrize("d", [4, 20])
def test_one_new_row_in_twenty_is_atypical_at_five_percent(model, d):
    assert share_under_five_percent(model, 30, d, 500) == pytest.approx(0.05, abs=0.007)


@pytest.mark.parametrize("model", [*SHRUNKEN, RDA(0.5, 1e-3)], ids=repr)
@pytest.mark.parametrize("d", [4, 20, 150])
def test_shrunken_models_come_near_that(model, d):
    assert share_under_five_percent(clone(model), 30, d, 25 if d > 100 else 80) == pytest.approx(
        0.05, abs=0.025
    )


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("copies", [1, 20])
@pytest.mark.parametrize("model", [*PLAIN, *SHRUNKEN], ids=repr)
def test_a_row_at_its_class_mean_is_wholly_typical(model, copies, dtype):
    X = np.array([[-1], [0], [1], [4], [5], [6]], dtype)
    model = clone(model).fit(X, [0, 0, 0, 1, 1, 1])
    means = np.tile(X[[1, 4]], (copies, 1))
    assert not np.signbit(model.mahalanobis(means)).any()
    own = model.typicality(means)[np.arange(2 * copies), [0, 1] * copies]
    assert_allclose(own, 1, atol=1e-7 if dtype == np.float64 else 2e-3)


def test_a_row_from_no_class_is_certain_but_atypical():
    X, y = gaussians()
    lda = LDA().fit(X, y)
    stranger = 40 * lda.means_[:1]
    assert lda.predict_proba(stranger).max() > 0.9999
    assert lda.typicality(stranger).max() < 1e-30


@pytest.mark.parametrize("model", [LDA(), QDA(), RDA()], ids=repr)
@pytest.mark.parametrize(
    "change",
    [
        lambda X: X + 1e6,
        lambda X: X * np.geomspace(1e-170, 1e160, 8),
        lambda X: np.c_[X, np.full(len(X), 3.0)],
        lambda X: np.c_[X, X[:, 0] - X[:, 1]],
        sparse.csr_array,
        np.asfortranarray,
    ],
    ids=["offset", "units", "constant", "redundant", "sparse", "fortran"],
)
def test_awkward_data_gives_the_same_distances(model, change):
    X, y, new = held_out()
    plain, changed = clone(model).fit(X, y), clone(model).fit(change(X), y)
    for method in ("mahalanobis", "typicality"):
        assert_close(getattr(changed, method)(change(new)), getattr(plain, method)(new), 1e-8)


@pytest.mark.parametrize("model", [LDA(), QDA(), RDA()], ids=repr)
def test_a_constant_column_leaves_the_density_alone(model):
    X, y, new = held_out()
    padded = clone(model).fit(np.pad(X, [(0, 0), (0, 1)]), y)
    expected = clone(model).fit(X, y).score_samples(new)
    assert_close(padded.score_samples(np.pad(new, [(0, 0), (0, 1)])), expected)


@pytest.mark.parametrize("shape", [TALL, WIDE])
def test_a_distant_class_costs_the_near_ones_no_digits(shape):
    X, y = gaussians(*shape)
    X[y == 0] += 1e6
    lda = LDA("eigen", 0.1).fit(X, y)
    assert_allclose(lda.mahalanobis(X), reference.mahalanobis(X, lda.means_, lda.covariance_), 1e-7)


@pytest.mark.parametrize("shape", [(900, 77, 3), WIDE])
@pytest.mark.parametrize("model", SHRUNKEN, ids=repr)
def test_a_row_does_not_depend_on_its_batch(model, shape):
    X, y, new = held_out(*shape)
    measure = clone(model).fit(X, y).mahalanobis
    for count in (1, 2, 3, 13, 25):
        assert_close(measure(new[:count]), measure(new)[:count], 1e-12)


@pytest.mark.parametrize("shape", [TALL, WIDE])
def test_float32_rows_far_from_zero(shape):
    X, y, new = held_out(*shape)
    model = LDA(shrinkage=0.2).fit(X + 1e5, y)
    new = (new + 1e5).astype(np.float32)
    assert_close(model.mahalanobis(new), model.mahalanobis(new.astype(np.float64)), 1e-5)


@pytest.mark.parametrize("unit", [1e-304, 1e-150, 1e150, 1e300])
def test_nearly_collinear_columns_in_extreme_units(unit):
    X, y, new = held_out()
    for rows in (X, new):
        rows[:, 0] = rows[:, 1] + 1e-3 * rows[:, 0]
    expected = LDA().fit(X, y).mahalanobis(new)
    assert_close(LDA().fit(unit * X, y).mahalanobis(unit * new), expected, 1e-7)


def test_a_perfect_separator_counts():
    X, y = gaussians()
    separated = np.c_[X, y]
    distances = LDA().fit(separated, y).mahalanobis(separated)
    own = np.arange(len(y)), y
    assert_close(distances[own], LDA().fit(X, y).mahalanobis(X)[own])
    assert (np.sort(distances, axis=1)[:, 1] > 1e7).all()


@pytest.mark.parametrize("model", [LDA(), QDA(), RDA(0.5, 0.1), LDA(shrinkage=0.1)], ids=repr)
@pytest.mark.parametrize("method", METHODS)
def test_weights_float32_files_streams_and_dask(model, method):
    X, y, new = held_out()
    weights = 1 + np.arange(len(y)) % 3
    repeated = X.repeat(weights, axis=0), y.repeat(weights)
    fitted = clone(model).fit(*repeated)
    expected = getattr(fitted, method)(new)
    for other in (
        clone(model).fit(X, y, weights),
        clone(model).partial_fit(*repeated),
        pickle.loads(pickle.dumps(fitted)),
    ):
        assert_close(getattr(other, method)(new), expected)
    single = getattr(fitted, method)(new.astype(np.float32))
    assert single.dtype == np.float32
    assert_close(single, expected, 1e-4)
    lazy = getattr(fitted, method)(da.from_array(new, 30))
    assert_close(pickle.loads(pickle.dumps(lazy)).compute(), expected)


@pytest.mark.parametrize("kind", [LDA, QDA])
def test_a_prior_of_zero_keeps_its_distance_and_a_class_without_rows_has_none(kind):
    X, y, new = held_out()
    plain = kind().fit(X, y)
    assert_close(kind(priors=[0.5, 0.5, 0]).fit(X, y).mahalanobis(new), plain.mahalanobis(new))
    stream = kind().partial_fit(X, y, classes=[0, 1, 2, 3])
    assert (stream.mahalanobis(new)[:, 3] == np.inf).all()
    assert_close(stream.typicality(new), np.c_[plain.typicality(new), np.zeros(len(new))])
    assert_close(stream.score_samples(new), plain.score_samples(new))


def test_a_search_measures_as_its_best_model():
    X, y, new = held_out()
    search = LinearDiscriminantAnalysisCV().fit(X, y)
    assert_close(search.typicality(new), search.best_estimator_.typicality(new), 0)


@pytest.mark.filterwarnings("ignore:X has too few rows")
@pytest.mark.parametrize("model", [LDA(), RDA()], ids=repr)
def test_typicality_of_wide_data_needs_shrinkage(model):
    X, y = gaussians(*WIDE)
    with pytest.raises(ValueError, match="40 rows for 150 columns; set shrinkage"):
        model.fit(X, y).typicality(X)


@pytest.mark.parametrize("method", METHODS)
def test_bad_input(method):
    X, y = gaussians(d=3)
    with pytest.raises(NotFittedError):
        getattr(LDA(), method)(X)
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    measure = getattr(LDA().fit(frame, y), method)
    with pytest.raises(ValueError, match=r"row 0, column 1 \('b'\)"):
        measure(frame.assign(b=np.nan))
    with pytest.raises(ValueError, match="same order"):
        measure(frame[["b", "a", "c"]])
    with pytest.raises(ValueError, match="too large"):
        measure(frame * 1e200)
