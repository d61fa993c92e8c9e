"""Awkward data, against long double arithmetic on the same rounded input."""

import numpy as np
import pytest
from helpers import assert_close, exact_proba, exact_truncated_proba, gaussians, held_out
from sklearn.datasets import load_breast_cancer

from dafast import LDA, QDA, RDA

TALL, WIDE = (1500, 8), (36, 90)
DIAGONAL = {"shrinkage": 0.3, "shrinkage_target": "diagonal"}

# An estimator, its arguments, and the shape of data that it is given.
UNIT_FREE = {
    "lda": (LDA, {}, TALL),
    "qda": (QDA, {}, TALL),
    "rda": (RDA, {"pooling": 0.5}, TALL),
    "lda-diagonal": (LDA, DIAGONAL, TALL),
    "lda-wide-diagonal": (LDA, DIAGONAL, WIDE),
    "qda-wide-diagonal": (QDA, DIAGONAL, WIDE),
    "rda-wide-diagonal": (RDA, {"pooling": 0.5, **DIAGONAL}, WIDE),
}
MODELS = UNIT_FREE | {
    "lda-identity": (LDA, {"shrinkage": 0.3}, TALL),
    "lda-wide-identity": (LDA, {"shrinkage": 0.3}, WIDE),
    "qda-wide-identity": (QDA, {"shrinkage": 0.3}, WIDE),
    "rda-wide-identity": (RDA, {"pooling": 0.5, "shrinkage": 0.3}, WIDE),
}
ESTIMATED = {
    f"{name}-{rule}-{shape[1]}": (estimator, {"shrinkage": rule}, shape)
    for name, estimator, rules in [
        ("lda", LDA, ["auto", "ledoit_wolf", "oas"]),
        ("qda", QDA, ["auto"]),
    ]
    for rule in rules
    for shape in (TALL, WIDE)
} | {"lda-wide": (LDA, {}, WIDE)}


def each(models):
    return pytest.mark.parametrize("model", models.values(), ids=models.keys())


def proba(model, X, y, T):
    return model[0](**model[1]).fit(X, y).predict_proba(T)


def assert_exact(model, X, y, T, tolerance=1e-6):
    arguments = {"pooling": float(model[0] is LDA)} | model[1]
    assert_close(proba(model, X, y, T), exact_proba(X, y, T, **arguments), tolerance)


@each(MODELS)
@pytest.mark.parametrize("offset", [1e8, -1e12])
@pytest.mark.parametrize("by_class", [False, True])
def test_large_offset(model, offset, by_class):
    X, y, T = held_out(*model[2])
    order = np.argsort(y) if by_class else slice(None)
    assert_exact(model, X[order] + offset, y[order], T + offset)


@each({name: MODELS[name] for name in ("lda", "qda", "rda")})
@pytest.mark.parametrize("shape", [(60_000, 8), (40_000, 24)])
def test_float32_offset(model, shape):
    X, y, T = held_out(*shape)
    assert_exact(model, np.float32(X + 1e4), y, np.float32(T + 1e4), 1e-4)


@each(UNIT_FREE | ESTIMATED)
@pytest.mark.parametrize(
    "exponents", [(-12, 12), (160, 160), (-170, -170), (-290, 290), (-2.3, -2.3)]
)
def test_units_do_not_matter(model, exponents):
    X, y, T = held_out(*model[2])
    units = np.logspace(*exponents, X.shape[1])
    assert_close(proba(model, X * units, y, T * units), proba(model, X, y, T))


@each(MODELS)
@pytest.mark.parametrize("unit", [1e160, 1e-170, 1e-31, 1e31])
def test_one_unit_for_all_columns(model, unit):
    X, y, T = held_out(*model[2])
    assert_exact(model, X * unit, y, T * unit, 1e-9)


@each(MODELS)
@pytest.mark.parametrize("unit", [1e30, 1e-30, 1e-18])
def test_float32_units(model, unit):
    X, y, T = held_out(*model[2])
    assert_exact(model, np.float32(X * unit), y, np.float32(T * unit), 1e-4)


@each(MODELS)
def test_graded_columns(model):
    X, y, T = held_out(*model[2])
    units = np.logspace(-12, 12, X.shape[1])
    assert_exact(model, X * units, y, T * units)


@pytest.mark.parametrize("name", ["lda", "qda", "rda"])
def test_breast_cancer(name):
    X, y = load_breast_cancer(return_X_y=True)
    assert_exact(MODELS[name], X, y, X)


def sum_of_shares(X):
    shares = np.exp(X) / np.exp(X).sum(axis=1, keepdims=True)
    total = np.cumsum(shares, axis=1)[:, -1]
    assert np.ptp(total) > 0
    return total


USELESS = {
    "constant": lambda X: np.full(len(X), 0.3, X.dtype),
    "zero": lambda X: np.zeros(len(X), X.dtype),
    "huge": lambda X: np.full(len(X), 1.1e25, X.dtype),
    "shares": lambda X: sum_of_shares(X[:, :8]),
    "many-shares": lambda X: sum_of_shares(np.tile(X[:, :8], 12)),
}
REDUNDANT = {
    "duplicate": lambda X: X[:, 2],
    "multiple": lambda X: 0.1 * X[:, 2] + 100,
    "sum": lambda X: X[:, 0] - 3 * X[:, 5],
}


def assert_column_changes_nothing(model, column, dtype):
    X, y, T = held_out(*model[2])
    X, T = X.astype(dtype), T.astype(dtype)
    more = proba(model, np.c_[X, column(X)], y, np.c_[T, column(T)])
    assert_close(more, proba(model, X, y, T), 1e-9 if dtype == np.float64 else 1e-4)


@each(
    {name: UNIT_FREE[name] for name in UNIT_FREE if name != "qda"}
    | {name: ESTIMATED[name] for name in ("lda-wide", "lda-oas-90", "lda-ledoit_wolf-8")}
)
@pytest.mark.parametrize("column", USELESS)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_constant_column(model, column, dtype):
    assert_column_changes_nothing(model, USELESS[column], dtype)


@pytest.mark.parametrize("shape", [TALL, WIDE])
@pytest.mark.parametrize("value", [1e15, 1.7e18])
def test_large_constant_column_keeps_the_axes(shape, value):
    X, y = gaussians(*shape)
    small, large = (np.c_[X, np.full(len(X), each)] for each in (0, value))
    model = LDA(shrinkage=0.1)
    assert_close(model.fit_transform(large, y), model.fit_transform(small, y))


@each({"lda": MODELS["lda"], "rda": MODELS["rda"], "lda-long": (LDA, {}, (40_000, 24))})
@pytest.mark.parametrize("column", REDUNDANT)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_redundant_column(model, column, dtype):
    assert_column_changes_nothing(model, REDUNDANT[column], dtype)


@pytest.mark.parametrize("solver", ["svd", "lsqr", "eigen"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("n", [1500, 150_000])
def test_full_set_of_one_hot_columns(solver, dtype, n):
    X, y = gaussians(n)
    X = np.c_[X, np.eye(5)[(np.arange(n) % 4 + (y == 1)) % 5]].astype(dtype)
    model = LDA(solver).fit(X, y)
    assert model.rank_ == 12
    expected = LDA().fit(np.float64(X[:, :-1]), y).predict_proba(np.float64(X[:200, :-1]))
    assert_close(model.predict_proba(X[:200]), expected, 1e-9 if dtype == np.float64 else 1e-4)


SEPARATORS = {
    "column": lambda X, y: np.c_[X, y],
    "alone": lambda X, y: y[:, None],
    "combination": lambda X, y: np.c_[X, X[:, 0] - X[:, 1] + y],
    "small-step": lambda X, y: np.c_[X, X[:, 0] + 0.01 * y],
    "tiny-units": lambda X, y: np.c_[X, 1e-20 * y],
    "offset": lambda X, y: np.c_[X, 1e4 + 0.1 * y],
    "one-hot": lambda X, y: np.c_[X, np.eye(3)[y]],
}


@pytest.mark.parametrize(
    "estimator", [LDA(), LDA("eigen"), LDA(**DIAGONAL | {"shrinkage": 1e-9}), RDA()], ids=repr
)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("kind", SEPARATORS)
def test_perfect_separator_is_used(estimator, dtype, kind):
    X, y = gaussians()
    X = SEPARATORS[kind](X, y).astype(dtype)
    assert estimator.fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) == 1


def test_separator_of_one_class_leaves_the_others_as_they_were():
    X, y = gaussians()
    pair = LDA().fit(np.c_[X, y == 2], y).predict_proba(np.c_[X, np.zeros(len(X))])[:, :2]
    plain = exact_proba(X, y, X, 1.0)[:, :2]
    assert_close(pair, plain / plain.sum(axis=1, keepdims=True), 1e-6)


@pytest.mark.parametrize("repeats", [1, 5])
def test_wide_data_has_no_separators(repeats):
    X, y, T = held_out(*WIDE)
    model = LDA().fit(np.tile(X, (repeats, 1)), np.tile(y, repeats))
    assert_close(model.predict_proba(T), exact_truncated_proba(X, y, T), 1e-6)


@each(MODELS)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_far_class_leaves_the_near_ones_apart(model, dtype):
    X, y, T = held_out(*model[2])
    X[y == 0] += 1e5
    assert_exact(model, X.astype(dtype), y, T.astype(dtype), 1e-4)


@each(MODELS)
@pytest.mark.parametrize("rows", [[0], [-1], [0, 1, 2, 3, -3, -2, -1]], ids=str)
def test_outlying_rows(model, rows):
    X, y, T = held_out(*model[2])
    X[rows] = 1e5
    assert_exact(model, X, y, T)


def mixed(condition, d):
    rng = np.random.default_rng(1)
    left, right = np.linalg.qr(rng.normal(size=(2, d, d)))[0]
    return left * np.geomspace(1, 1 / condition, d) @ right


@pytest.mark.parametrize(
    ("name", "condition"),
    [("qda", 1e3), ("qda", 1e6), ("qda", 1e8), ("lda", 1e3), ("rda", 1e3), ("rda", 1e6)],
)
@pytest.mark.parametrize("offset", [0, 1e3])
def test_ill_conditioned(name, condition, offset):
    X, y, T = held_out()
    mix = mixed(condition, 8)
    assert_exact(MODELS[name], X @ mix + offset, y, T @ mix + offset)


@pytest.mark.parametrize("tol", [1e-2, 1e-4, 1e-9])
@pytest.mark.parametrize(("n", "d"), [(40, 600), (300, 20), (40, 38), (40, 37)])
def test_decaying_spectrum(n, d, tol):
    rank = min(n, d)
    X, y, T = held_out(n, rank)
    basis = np.linalg.qr(np.random.default_rng(1).normal(size=(d, rank)))[0]
    mix = (basis * np.geomspace(1, 1e-8, rank)).T
    X, T = X @ mix, T @ mix
    assert_close(LDA(tol=tol).fit(X, y).predict_proba(T), exact_truncated_proba(X, y, T, tol), 1e-6)


@pytest.mark.parametrize("estimator", [LDA, QDA])
@pytest.mark.parametrize("shrinkage", [1e-4, 1e-8, 1e-12])
def test_slight_shrinkage_of_wide_data(estimator, shrinkage):
    X, y, T = held_out(*WIDE)
    assert_exact((estimator, {"shrinkage": shrinkage}), X, y, T)


@pytest.mark.parametrize("shrinkage", [1e-5, 1e-7, 1e-10])
@pytest.mark.parametrize("repeated", [0, 4])
def test_slight_shrinkage_of_wide_data_on_its_own_rows(shrinkage, repeated):
    """They lie in the rows' span, where nearly all of a standardized distance cancels."""
    X, y = gaussians(24, 90)
    X, y = np.r_[X, X[:repeated]], np.r_[y, y[:repeated]]
    between = (X + X[::-1]) / 2
    model = RDA(0.5, shrinkage).fit(X, y)
    assert_close(model.predict_proba(between), exact_proba(X, y, between, 0.5, shrinkage), 1e-7)


@pytest.mark.parametrize("solver", ["svd", "eigen"])
@pytest.mark.parametrize("rows", [2, 5, 8, 9])
@pytest.mark.parametrize("unit", [1, 1e4])
def test_qda_small_class_with_reg_param(solver, rows, unit):
    X, y, T = held_out()
    y[:rows] = 3
    X, T = unit * X, unit * np.r_[T, X[:rows]]
    model = QDA(solver=solver, reg_param=0.1).fit(X, y)
    assert_close(model.predict_proba(T), exact_proba(X, y, T, 0.0, reg_param=0.1), 1e-6)


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        (lambda X: 0.1 * X[:, 1] + X[:, 4], "Columns 1, 4, 6 are linearly dependent"),
        (lambda X: X[:, 1] + 1000, "Columns 1, 6 are linearly dependent"),
        (USELESS["constant"], "Column 6 is constant"),
        (USELESS["shares"], "Column 6 is constant"),
    ],
)
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_qda_names_a_singular_class(column, cause, dtype):
    X, y = gaussians()
    X = X.astype(dtype)
    X[y == 1, 6] = column(X[y == 1])
    with pytest.raises(np.linalg.LinAlgError, match=f"oak.*{cause}.*shrinkage or reg_param"):
        QDA().fit(X, np.array(["ash", "oak", "yew"])[y])


@pytest.mark.parametrize("estimator", [LDA, QDA])
@pytest.mark.parametrize("shape", [(150, 8), WIDE])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_auto_shrinkage_with_a_column_flat_in_one_class(estimator, shape, unit):
    X, y, T = held_out(*shape)
    X[y == 1, 3] = 0.7
    model = estimator, {"shrinkage": "auto"}
    assert_close(proba(model, X * unit, y, T * unit), proba(model, X, y, T))


@pytest.mark.parametrize("shrinkage", [0.1, 0.9, "auto", "ledoit_wolf", "oas"])
def test_explained_variance_with_three_rows_a_class(shrinkage):
    X = np.random.default_rng(0).normal(size=(15, 20))
    ratios = LDA("eigen", shrinkage).fit(X, np.arange(15) % 5).explained_variance_ratio_
    assert ((ratios >= 0) & (ratios <= 1)).all()
    assert_close(ratios.sum(), 1)


def with_means(means):
    X, y = gaussians()
    for k, mean in enumerate(means):
        X[y == k] += mean - X[y == k].mean(axis=0)
    return X, y


@pytest.mark.parametrize("n_components", [None, 2])
def test_collinear_means_give_as_many_names_as_columns(n_components):
    X, y = with_means([0, 1, 3])
    model = LDA(n_components=n_components).set_output(transform="pandas")
    assert list(model.fit_transform(X, y).columns) == list(model.get_feature_names_out())
    assert_close(model.predict_proba(X), exact_proba(X, y, X, 1.0))


@pytest.mark.parametrize("estimator", [LDA, QDA, RDA])
@pytest.mark.parametrize("distance", [15, 1000])
def test_log_probabilities_of_a_far_point(estimator, distance):
    X, y = gaussians(k=2)
    model = estimator().fit(X, y)
    far = distance * np.diff(model.means_, axis=0) * [[1], [-1]]
    odds = model.decision_function(far)
    expected = -np.logaddexp(0, np.c_[odds, -odds])
    np.testing.assert_allclose(model.predict_log_proba(far), expected, rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize("estimator", [LDA, QDA, RDA])
def test_bad_classes_and_priors(estimator):
    X, y = gaussians(100)
    with pytest.raises(ValueError, match="number of classes"):
        estimator().fit(X, np.zeros(100))
    with pytest.raises(ValueError, match="non-negative"):
        estimator(priors=[0.7, 0.5, -0.2]).fit(X, y)
    with pytest.raises(ValueError, match="2 entries but y has 3 classes"):
        estimator(priors=[0.5, 0.5]).fit(X, y)


@pytest.mark.parametrize("estimator", [LDA, QDA, RDA])
@pytest.mark.parametrize("priors", [[0, 0.4, 0.6], [0, 1, 0]])
def test_prior_of_zero(estimator, priors):
    X, y = gaussians()
    expected = estimator(priors=np.full(3, 1 / 3)).fit(X, y).predict_proba(X) * priors
    expected /= expected.sum(axis=1, keepdims=True)
    assert_close(estimator(priors=priors).fit(X, y).predict_proba(X), expected)


@each({name: MODELS[name] for name in MODELS if not name.startswith("qda")})
def test_class_of_one_row(model):
    X, y, T = held_out(*model[2])
    y[5] = 3
    assert_exact(model, X, y, T, 1e-9)


def test_identical_means():
    X, y = with_means([0, 0, 0])
    model = LDA().fit(X, y)
    assert_close(model.predict_proba(X[:1])[0], model.priors_)
    assert model.transform(X).shape[1] == len(model.get_feature_names_out())
    assert np.isfinite(model.explained_variance_ratio_).all()


def test_ten_thousand_classes():
    rng = np.random.default_rng(0)
    y = np.arange(30_000) % 10_000
    means = 5 * rng.normal(size=(10_000, 8))
    X = means[y] + rng.normal(size=(30_000, 8))
    model = LDA().fit(X, y)
    centres = X.reshape(3, 10_000, 8).mean(axis=0)
    precision = np.linalg.inv(np.cov((X - centres[y]).T, bias=True))
    gaps = X[:5, None] - centres
    expected = np.exp(-np.sum(gaps @ precision * gaps, axis=2) / 2)
    assert_close(model.predict_proba(X[:5]), expected / expected.sum(axis=1, keepdims=True))


@each(MODELS)
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf])
def test_value_that_is_not_finite_is_located(model, value):
    X, y = gaussians(*model[2])
    fitted = model[0](**model[1]).fit(X, y)
    X[33, 6] = value
    for call in (lambda X: fitted.fit(X, y), fitted.predict, fitted.predict_proba):
        with pytest.raises(ValueError, match="row 33, column 6"):
            call(X)
