import pickle

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from helpers import assert_close, figures, gaussians, held_out
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import dafast
from dafast import LDA, Predictor, StepwiseLDA, reference

IRIS, R = figures("r_iris"), figures("inference_iris")
METHODS = ("transform", "predict_proba", "mahalanobis", "typicality", "score_samples")


def with_a_proxy(seed):
    """Column 0 blurs the sum of the next two. It enters first, and leaves once they are in."""
    X, y = gaussians(400, 12, 3, seed)
    rng = np.random.default_rng(seed)
    X[:, 1:3] = rng.normal(size=(400, 2)) + y[:, None]
    X[:, 0] = X[:, 1] + X[:, 2] + 0.7 * rng.normal(size=400)
    return X, y


def assert_steps(model, expected, tolerance=1e-8):
    for name, values in zip(model.steps_, zip(*expected, strict=True), strict=True):
        assert_allclose(model.steps_[name], values, rtol=tolerance, err_msg=name)


@pytest.mark.parametrize("split", R)
def test_equals_klar(split):
    X, y, train = (np.array(IRIS[split][key]) for key in ("X", "y", "train"))
    model, expected = StepwiseLDA(p_remove=None).fit(X[train], y[train]), R[split]["forward"]
    assert_array_equal(model.selected_, expected["columns"])
    assert_allclose(model.steps_["wilks_lambda"], expected["wilks"], rtol=1e-8)
    assert_allclose(model.steps_["f"], expected["f_to_enter"], rtol=1e-8)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("p_remove", [None, 0.1])
def test_equals_the_reference(seed, p_remove):
    X, y = with_a_proxy(seed)
    assert_steps(StepwiseLDA(p_remove=p_remove).fit(X, y), reference.stepwise(X, y, 0.05, p_remove))


def test_a_column_leaves_once_others_stand_for_it():
    model = StepwiseLDA().fit(*with_a_proxy(0))
    assert model.steps_["entered"][model.steps_["column"] == 0].tolist() == [True, False]
    assert {1, 2} <= set(model.selected_) and not model.get_support()[0]
    assert_array_equal(model.get_support(indices=True), np.flatnonzero(model.get_support()))


@pytest.mark.parametrize("as_rows", [np.asarray, sparse.csr_array])
def test_wide_data_equals_the_reference(as_rows):
    X, y = gaussians(40, 120, 3)
    X[:, :3] += y[:, None]
    model = StepwiseLDA(p_enter=0.002).fit(as_rows(X), y)
    assert_steps(model, reference.stepwise(X, y, 0.002))


def test_very_wide_data_needs_no_square():
    X, y = np.random.default_rng(0).normal(size=(30, 200_000)), np.arange(30) % 2
    X[:, 123_456] += 10 * y
    model = StepwiseLDA(max_features=3).fit(X, y)
    assert len(model.selected_) == 3 and model.selected_[0] == 123_456


def test_without_a_limit_wide_data_stops_in_time_and_warns():
    X, y = gaussians(30, 500, 2)
    with pytest.warns(UserWarning, match="set max_features"):
        model = StepwiseLDA().fit(X, y)
    assert len(model.selected_) <= 28 and np.isfinite(model.predict_proba(X)).all()


@pytest.mark.parametrize("shape", [(400, 12, 3), (40, 120, 3)])
@pytest.mark.parametrize("as_rows", [np.asarray, sparse.csr_array, lambda X: da.from_array(X, 25)])
def test_is_lda_on_the_selected_columns(shape, as_rows):
    X, y, new = held_out(*shape)
    options = {"priors": [0.5, 0.2, 0.3], "unbiased": True, "n_components": 1}
    model = StepwiseLDA(max_features=4, **options).fit(as_rows(X), y)
    selected = model.selected_
    plain = LDA(**options).fit(X[:, selected], y)
    for method in METHODS:
        assert_close(getattr(model, method)(as_rows(new)), getattr(plain, method)(new[:, selected]))
    assert_close(new @ model.coef_.T + model.intercept_, model.decision_function(new))
    assert_close(model.scalings_[selected], plain.scalings_)
    new[:, ~model.get_support()] = np.nan  # They need not be measured.
    assert_array_equal(model.predict(new), plain.predict(new[:, selected]))


@pytest.mark.parametrize(
    "record",
    [np.asarray, lambda X: X.round(3), lambda X: X.astype("f4"), lambda X: (X + 1e3).astype("f4")],
    ids=["exact", "decimals", "float32", "offset"],
)
@pytest.mark.parametrize("n", [200, 30_000])
def test_never_enters_a_redundant_column(record, n):
    X, y = gaussians(n, 10)
    X = np.c_[X, X[:, :10] @ np.random.default_rng(0).normal(size=(10, 20)), X[:, 0], np.ones(n)]
    assert len(StepwiseLDA(p_enter=1, p_remove=None).fit(record(X), y).selected_) == 10


def test_enters_a_perfect_separator_but_not_a_rare_dummy():
    X, y = gaussians(200, 4)
    y[0] = 3
    model = StepwiseLDA().fit(np.c_[X, y == 3, y], y)
    assert model.selected_[0] == 5 and 4 not in model.selected_
    assert model.score(np.c_[X, y == 3, y], y) == 1


def test_units_weights_and_a_distant_class():
    X, y = with_a_proxy(1)
    expected = reference.stepwise(X, y)
    assert_steps(StepwiseLDA().fit((X + 1e3) * np.geomspace(1e-170, 1e160, 12), y), expected)
    weights = 1 + np.arange(len(y)) % 3
    repeated = reference.stepwise(X.repeat(weights, axis=0), y.repeat(weights))
    assert_steps(StepwiseLDA().fit(X, y, weights), repeated)
    X[y == 0, 5] += 1e3
    assert_steps(StepwiseLDA().fit(X, y), reference.stepwise(X, y), 1e-6)


def test_with_no_column_it_predicts_from_the_priors():
    X, y = np.random.default_rng(0).normal(size=(90, 3)), np.arange(90) % 3 == 0
    with pytest.warns(UserWarning, match="no column passes"):
        model = pickle.loads(pickle.dumps(StepwiseLDA(p_enter=1e-6).fit(X, y)))
    assert len(model.selected_) == len(model.steps_["column"]) == model.get_support().sum() == 0
    assert_close(model.predict_proba(X), np.tile([2 / 3, 1 / 3], (90, 1)))
    assert model.transform(X).shape == (90, 0)


def test_files_keep_all_of_it(tmp_path):
    X, y = with_a_proxy(0)
    frame = pd.DataFrame(X).add_prefix("v")
    model = StepwiseLDA().fit(frame, y)
    model.save(path := tmp_path / "model")
    loaded = dafast.load(path)
    assert type(loaded) is StepwiseLDA and str(loaded.summary()) == str(model.summary())
    assert pd.DataFrame(loaded.steps_).equals(pd.DataFrame(model.steps_))
    assert_array_equal(Predictor.load(path).predict_proba(frame), model.predict_proba(frame))


def test_the_summary_has_the_steps_and_no_tests():
    model = StepwiseLDA().fit(*with_a_proxy(0))
    summary = model.summary()
    assert summary.feature_names == [f"x{j}" for j in model.selected_]
    assert summary.univariate is summary.rao is summary.pillai is None
    assert "selected" in summary.why_no_tests
    assert "summary(X, y)" not in str(summary)  # Only LDA's takes rows.
    tables = summary.tables()
    assert "- x0" in tables["Steps"].index
    headings = {heading for table in tables.values() for heading in table.columns}
    assert not headings & {"p", "p (Rao)", "p (Bartlett)", "canonical correlation"}


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"p_enter": 0.2}, "raise p_remove"),
        ({"p_enter": -1}, "p_enter"),
        ({"max_features": 0}, "max_features"),
    ],
)
def test_bad_parameters(options, complaint):
    with pytest.raises(ValueError, match=complaint):
        StepwiseLDA(**options).fit(*gaussians())


@pytest.mark.filterwarnings("ignore:.*columns were selected")
def test_copies_of_few_rows_make_no_separators():
    X, y = gaussians(12, 40, 3)
    copied = StepwiseLDA().fit(X.repeat(5, axis=0), y.repeat(5))
    weighted = StepwiseLDA().fit(X, y, sample_weight=np.full(12, 5))
    assert copied.get_support().sum() == 12 - 3
    assert_array_equal(copied.get_support(), weighted.get_support())
