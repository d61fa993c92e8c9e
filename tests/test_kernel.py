"""Kernel discriminant analysis."""

from decimal import Context, Decimal, localcontext
from functools import partial

import numpy as np
import pytest
from helpers import KERNELS, assert_close, gaussians, held_out
from scipy import sparse
from sklearn.datasets import load_digits, load_wine, make_circles
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from dafast import GDA, LDA, gram_matrix, reference

PRIORS = [0.1, 0.2, 0.3, 0.4]
ROUTES = {
    "cholesky": {},
    "small-alpha": {"alpha": 1e-3},
    "no-alpha": {"alpha": 0},
    "indefinite": {"kernel": "sigmoid", "coef0": 0},
    "landmarks": {"n_landmarks": 60, "random_state": 0},
    "landmarks-no-alpha": {"n_landmarks": 60, "random_state": 0, "alpha": 0},
    "landmarks-indefinite": {"n_landmarks": 60, "random_state": 0, "kernel": "sigmoid", "coef0": 0},
    "landmarks-all-rows": {"n_landmarks": 10_000, "alpha": 0},
}
every_route = pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES.keys())


def assert_equals_reference(X, y, T, tolerance=1e-9, n_landmarks=None, **arguments):
    model, expected = GDA(**arguments, n_landmarks=n_landmarks), reference.gda(X, y, **arguments)
    assert_close(model.fit_transform(X, y), expected.transform(X), tolerance)
    assert_close(model.transform(T), expected.transform(T), tolerance)
    assert_close(model.eigenvalues_, expected.linear.eigenvalues, tolerance)
    assert_close(model.centroids_, expected.linear.centroids, tolerance)
    assert_close(model.predict_proba(T), expected.predict_proba(T, model.temperature_), tolerance)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"priors": PRIORS},
        {"alpha": 0.01, "gamma": 0.4, "degree": 2, "coef0": 0.5},
        {"alpha": 50},
    ],
    ids=str,
)
def test_equals_the_reference(kernel, arguments):
    assert_equals_reference(*held_out(120, 5, 4), kernel=kernel, **arguments)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("alpha", [0.3, 1e-3])
def test_all_rows_as_landmarks_give_the_exact_axes(kernel, alpha):
    assert_equals_reference(*held_out(120, 5, 4), 1e-7, 120, kernel=kernel, alpha=alpha)


@pytest.mark.parametrize(
    "arguments",
    [
        {"kernel": "poly", "alpha": 0},
        {"kernel": "cosine", "alpha": 0},
        {"kernel": "poly", "coef0": -1},
        {"gamma": "auto"},
    ],
    ids=str,
)
def test_further_settings_equal_the_reference(arguments):
    assert_equals_reference(*held_out(120, 4, 4), **arguments)


@pytest.mark.parametrize("n_landmarks", [None, 120])
def test_large_alpha(n_landmarks):
    assert_equals_reference(*held_out(120, 5, 4), 1e-8, n_landmarks, alpha=1e6)


@pytest.mark.parametrize("n_landmarks", [None, 30])
@pytest.mark.parametrize("priors", [None, PRIORS])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_linear_kernel_without_alpha_is_lda(n_landmarks, priors, offset):
    X, y, T = held_out(150, 5, 4)
    X, T = X + offset, T + offset
    model = GDA(kernel="linear", alpha=0, priors=priors, n_landmarks=n_landmarks, random_state=0)
    lda = LDA(priors=priors).fit(X, y)
    assert_close(model.fit(X, y).transform(T), lda.transform(T))
    assert_close(model.eigenvalues_, lda.eigenvalues_)


def test_squared_kernel_is_lda_on_the_monomials():
    def monomials(X):
        return np.c_[X[:, 0] ** 2, np.sqrt(2) * X[:, 0] * X[:, 1], X[:, 1] ** 2]

    X, y, T = held_out(150, 2, 3)
    model = GDA(kernel="poly", degree=2, gamma=1, coef0=0, alpha=0).fit(X, y)
    assert_close(model.transform(T), LDA().fit(monomials(X), y).transform(monomials(T)))


def test_alpha_is_a_ridge_on_the_within_class_scatter():
    X, y = gaussians(100, 5, 4)
    model = GDA(kernel="linear", alpha=7).fit(X, y)
    W = model.transform(np.eye(5)) - model.transform(np.zeros((1, 5)))
    within = reference.scatter_matrices(X, y).within
    assert_close(W.T @ (within + 7 * np.eye(5)) @ W, 100 * np.eye(3))


@pytest.mark.parametrize("kernel", ["rbf", "sigmoid"])
@pytest.mark.parametrize("arguments", [{}, {"n_landmarks": 25, "random_state": 0}], ids=str)
@pytest.mark.parametrize("form", ["precomputed", "matrices", "rows"])
def test_precomputed_and_callable_kernels_equal_the_named_ones(kernel, arguments, form):
    X, y, T = held_out(60, 4, 3, extra=9)
    named = GDA(kernel=kernel, gamma=0.2, **arguments).fit(X, y)
    expected = named.transform(T), named.predict_proba(T)
    gram = partial(gram_matrix, kernel=kernel, gamma=0.2)
    forms = {"matrices": gram, "rows": lambda a, b: gram([a], [b]).item()}
    if form == "precomputed":
        X, T = gram(X), gram(T, X)
    model = GDA(kernel=forms.get(form, form), **arguments).fit(X, y)
    assert_close(model.transform(T), expected[0], 1e-8)
    assert_close(model.predict_proba(T), expected[1], 1e-8)


@every_route
def test_a_row_does_not_depend_on_its_batch(route):
    X, y, T = held_out(150, 12, 3)
    model = GDA(**route).fit(X, y)
    for method in (model.transform, model.predict_proba):
        assert_close(np.vstack([method(row[None]) for row in T]), method(T), 1e-12)
        assert_close(method(np.r_[T[:7], 1e3 + T])[:7], method(T)[:7], 1e-12)


def exact_polynomial_scores(model, T):
    """The scores to 60 digits, and the rounding that a plain sum in float64 has."""
    arrays = model.predictor().arrays
    exactly = np.vectorize(Decimal, otypes=[object])
    gamma, coef0, degree = (Decimal(arrays[name].item()) for name in ("gamma", "coef0", "degree"))
    with localcontext(Context(prec=60)):
        values = (gamma * (exactly(T) @ exactly(arrays["support"]).T) + coef0) ** degree
        scores = values @ exactly(arrays["axes"]).T + exactly(arrays["axis_bias"])
    rounding = np.finfo(float).eps * np.abs(values.astype(float)) @ np.abs(arrays["axes"]).T
    return scores.astype(float), rounding


def counts_with_disjoint_rows(mean, seed):
    """The first two rows have a product of zero, and lie far below the rest."""
    y = np.arange(60) % 3
    X = np.random.default_rng(seed).poisson(mean * (1 + 0.1 * y[:, None]), (60, 4)).astype(float)
    X[:2] = np.eye(4)[:2]
    return X, y


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("mean", [30, 1000])
@pytest.mark.parametrize("degree", [0.25, 1.5])
def test_a_fractional_power_of_zero_is_zero(degree, mean, seed):
    X, y = counts_with_disjoint_rows(mean, seed)
    T = np.r_[X, 1e-3 * np.eye(4), 1e6 * np.eye(4)]
    model = GDA(kernel="poly", degree=degree, coef0=0).fit(X, y)
    expected, rounding = exact_polynomial_scores(model, T)
    allowed = 8 * (rounding + rounding[2]) + 1e-11 * np.abs(expected)
    assert (np.abs(model.transform(T) - expected) <= allowed).all()


@pytest.mark.parametrize("coef0", [0, 1])
@pytest.mark.parametrize("degree", [0.1, 0.5, 1, 1.5, 2.5, 3, 8, 12])
def test_a_polynomial_under_an_offset_scores_distant_rows(degree, coef0):
    X, y, T = held_out(60, 4, 3)
    X = X + 10
    X[0, 0] = 0  # With the row of the identity below, its kernel value can be zero.
    T = np.r_[np.zeros((1, 4)), np.eye(4)[:1], np.abs(T[:3]), np.abs(T[:3]) * 30 + 10]
    model = GDA(kernel="poly", degree=degree, coef0=coef0).fit(X, y)
    expected, rounding = exact_polynomial_scores(model, T)
    at_centre = exact_polynomial_scores(model, X[1:2])[1]
    errors = np.abs(model.transform(T) - expected)
    assert (errors <= 4 * degree * (rounding + at_centre) + 1e-11 * np.abs(expected)).all()


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
@pytest.mark.parametrize("n_landmarks", [None, 25])
@pytest.mark.parametrize("degree", [0.5, 1, 2, 2.5, 3, 5, 12])
def test_a_polynomial_under_an_offset_is_that_of_exact_arithmetic(degree, n_landmarks, form):
    X, y, T = held_out(60, 4, 3)
    X, T = X + 100, T[:6] + 100
    model = GDA(kernel="poly", degree=degree, n_landmarks=n_landmarks, random_state=0)
    expected, rounding = exact_polynomial_scores(model.fit(X, y), T)

    # The plain sum is off by `rounding` in every row. Here that is one constant for them all.
    errors = model.transform(form(T)) - expected
    assert (np.abs(errors) <= 4 * rounding + 1e-12).all()
    assert (np.abs(errors - errors[0]) <= rounding / 5 + 1e-12).all()
    alone = np.vstack([model.transform(form(row[None])) for row in T])
    assert_close(alone, model.transform(T), 1e-9)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array], ids=["dense", "sparse"])
@pytest.mark.parametrize("degree", [2, 3])
def test_landmarks_keep_the_digits_of_a_polynomial_under_an_offset(degree, form):
    X, y, T = held_out(60, 4, 3)
    X, T = X + 10, T + 10
    settings = {"kernel": "poly", "degree": degree}
    with_all_rows = GDA(**settings, n_landmarks=len(X)).fit(form(X), y)
    assert_close(with_all_rows.transform(T), GDA(**settings).fit(X, y).transform(T), 1e-5)


@every_route
@pytest.mark.parametrize("k", [2, 4])
def test_methods_agree(route, k):
    X, y, T = held_out(150, 12, k)
    model = GDA(1, **route)
    assert_close(model.fit_transform(X, y), model.transform(X))
    assert_close(model.transform(T), GDA(**route).fit(X, y).transform(T)[:, :1])
    probabilities, decision = model.predict_proba(T), model.decision_function(T)
    assert_close(probabilities.sum(axis=1), np.ones(len(T)))
    assert_close(np.exp(model.predict_log_proba(T)), probabilities)
    assert (model.predict(T) == probabilities.argmax(axis=1)).all()
    odds = np.exp(np.c_[np.zeros(len(T)), decision] if k == 2 else decision)
    assert_close(odds / odds.sum(axis=1, keepdims=True), probabilities)


AWKWARD = {
    "duplicates": lambda X, y: (np.r_[X, X[:40]], np.r_[y, y[:40]]),
    "conflicting": lambda X, y: (np.r_[X, X[:10]], np.r_[y, (y[:10] + 1) % 3]),
    "one-row-class": lambda X, y: (X, np.r_[3, y[1:]]),
    "sorted": lambda X, y: (X[np.argsort(y)], np.sort(y)),
}


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize("kernel", ["rbf", "sigmoid"])
def test_awkward_rows_equal_the_reference(kind, kernel):
    X, y, T = held_out(100, 5)
    assert_equals_reference(*AWKWARD[kind](X, y), T, kernel=kernel)


@every_route
@pytest.mark.parametrize("kind", AWKWARD)
def test_awkward_rows_on_every_route(route, kind):
    X, y = gaussians(400, 12)
    X += 1.5 * np.eye(12)[y]
    model = GDA(**route).fit(*AWKWARD[kind](X[:200], y[:200]))
    assert np.isfinite(model.predict_log_proba(X)).all()
    assert model.score(X[200:], y[200:]) > 0.7


def test_classes_that_collapse_to_points_are_separators():
    X, y = gaussians(80, 10)
    model = GDA(alpha=0).fit(X, y)
    assert_close(model.transform(X), model.centroids_[y])
    assert_close(model.eigenvalues_, [1e8, 1e8])


@pytest.mark.parametrize("route", [ROUTES["cholesky"], ROUTES["landmarks"]])
@pytest.mark.parametrize(("unit", "offset"), [(1, 1e9), (1e-100, 0), (1e100, 0)])
def test_default_kernel_ignores_offset_and_unit(route, unit, offset):
    X, y, T = (np.round(a * 1024) / 1024 for a in held_out(150, 5))
    moved = GDA(**route).fit(X * unit + offset, y).predict_proba(T * unit + offset)
    assert_close(moved, GDA(**route).fit(X, y).predict_proba(T))


def digits():
    return train_test_split(*load_digits(return_X_y=True), train_size=400, random_state=0)


def overlapping():
    return train_test_split(*gaussians(2400, 12), train_size=400, random_state=0)


def imbalanced():
    X, y = gaussians(2400, 12, 8)
    return train_test_split(X, y == 0, train_size=400, random_state=0)


def many_classes():
    rng = np.random.default_rng(0)
    y = np.arange(2400) % 100
    X = rng.normal(size=(2400, 12)) + 1.4 * rng.normal(size=(100, 12))[y]
    return X[:400], X[400:], y[:400], y[400:]


@every_route
@pytest.mark.parametrize("data", [digits, overlapping, imbalanced, many_classes])
def test_probabilities_are_honest(route, data):
    X, T, y, truth = data()
    model = GDA(**route).fit(X - X.mean(axis=0), y)
    logs = model.predict_log_proba(T - X.mean(axis=0))
    accuracy = np.mean(logs.argmax(axis=1) == truth)
    overconfidence = np.exp(logs.max(axis=1)).mean() - accuracy
    assert overconfidence < 0.06
    # Leaving out one of four rows makes a worse model, so such classes err on the side of doubt.
    assert overconfidence > -0.06 or data is many_classes

    def loss(sharpness):
        scores = sharpness * (logs - np.log(model.priors_)) + np.log(model.priors_)
        return log_loss(truth, np.exp(scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)))

    # No other temperature would have done much better, even in hindsight.
    assert loss(1) < 1.1 * min(map(loss, np.geomspace(1 / 8, 8, 13))) + 0.02


@pytest.mark.parametrize("route", [ROUTES["cholesky"], {"n_landmarks": 200, "random_state": 0}])
def test_repeated_rows_do_not_inflate_confidence(route):
    X, T, y, truth = overlapping()
    model = GDA(**route).fit(np.tile(X, (3, 1)), np.tile(y, 3))
    assert abs(model.predict_proba(T).max(axis=1).mean() - model.score(T, truth)) < 0.06


@pytest.mark.parametrize("n_landmarks", [None, 30])
def test_a_weak_kernel_still_classifies(n_landmarks):
    X, T, y, truth = overlapping()
    model = GDA(kernel="linear", n_landmarks=n_landmarks, random_state=0).fit(1e-4 * X, y)
    nearest_mean = LDA(shrinkage=1.0).fit(X, y)
    assert model.score(1e-4 * T, truth) > nearest_mean.score(T, truth) - 0.02


def test_a_far_class_does_not_blur_the_others():
    X, y = gaussians(300, 5)
    X[y == 0] += 1e3
    assert GDA(kernel="linear").fit(X, y).score(X, y) > LDA().fit(X, y).score(X, y) - 0.02


@pytest.mark.parametrize(("kernel", "alpha"), [("rbf", 0.3), ("rbf", 1e-5), ("linear", 0)])
@pytest.mark.parametrize("k", [3, 12])
@pytest.mark.parametrize("copies", [0, 20])
def test_temperature_is_that_of_refitting_without_each_row(kernel, alpha, k, copies):
    X, y = gaussians(60, 6, k)
    X += 2 * np.random.default_rng(0).normal(size=(k, 6))[y] / np.sqrt(k)
    X, y = np.r_[X, X[:copies]], np.r_[y, y[:copies]]
    n, likelihoods = len(y), []
    for row in X:
        rest = (row != X).any(axis=1)
        refit = reference.gda(X[rest], y[rest], kernel=kernel, gamma=0.1, alpha=alpha)
        likelihoods.append(refit.linear.log_likelihoods(refit.features([row]))[0] * n / rest.sum())

    def loss(temperature):
        scores = np.array(likelihoods) / temperature + np.log(np.bincount(y))
        right = scores[np.arange(n), y] - np.logaddexp.reduce(scores, axis=1)
        doubt = 1 / (n / 2 + 2)
        return -np.sum((1 - doubt) * right + doubt * np.log(1 - np.exp(right) + 1e-6))

    for n_landmarks in (None, n):
        model = GDA(kernel=kernel, gamma=0.1, alpha=alpha, n_landmarks=n_landmarks).fit(X, y)
        others = model.temperature_ * np.array([0.1, 0.999, 1.001, 10])
        assert loss(model.temperature_) < min(map(loss, others))


def test_a_sample_without_errors_leaves_some_doubt():
    X, y = make_circles(200, noise=0.03, factor=0.3, random_state=0)
    model = GDA().fit(X[:60], y[:60])
    assert model.score(X[60:], y[60:]) == 1
    assert 0.9 < model.predict_proba(X[60:]).max(axis=1).mean() < 0.999


def wine():
    X, y = load_wine(return_X_y=True)
    return train_test_split(scale(X), y, random_state=0)


@pytest.mark.parametrize("data", [digits, wine])
def test_defaults_keep_up_with_svc(data):
    X, T, y, truth = data()
    assert GDA().fit(X, y).score(T, truth) >= SVC().fit(X, y).score(T, truth) - 0.01


def test_random_state_chooses_the_landmarks():
    X, y = gaussians(200)
    a, b, c = (GDA(n_landmarks=20, random_state=seed).fit_transform(X, y) for seed in (0, 0, 1))
    assert (a == b).all()
    assert np.abs(a - c).max() > 0.01


@pytest.mark.parametrize("arguments", [{}, {"alpha": 0}, {"kernel": lambda A, B: A @ B.T}])
def test_too_large_an_exact_fit_is_refused(arguments):
    n = 2_000_000
    with pytest.raises(MemoryError, match=r"\d.* [GT]i?B.*n_landmarks"):
        GDA(**arguments).fit(np.arange(float(n))[:, None], np.arange(n) % 2)


@pytest.mark.parametrize("n_landmarks", [None, 20])
def test_only_verbose_shows_progress(n_landmarks, capfd):
    X, y = gaussians(100)
    GDA(n_landmarks=n_landmarks).fit(X, y)
    assert capfd.readouterr() == ("", "")
    GDA(n_landmarks=n_landmarks, verbose=True).fit(X, y)
    assert "100%" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "X", "message"),
    [
        ({"n_components": 3}, np.eye(9), "n_components"),
        ({"kernel": "precomputed"}, np.ones((9, 4)), "must be square"),
        ({"kernel": "precomputed"}, np.tri(9), "must be symmetric"),
        ({"kernel": "poly", "gamma": 1e200}, np.eye(9), "not finite"),
        ({"priors": [0.5, 0.5]}, np.eye(9), "2 entries but y has 3"),
    ],
)
def test_bad_input(arguments, X, message):
    with pytest.raises(ValueError, match=message):
        GDA(**arguments).fit(X, np.arange(9) % 3)


@pytest.mark.parametrize("n_landmarks", [None, 20])
def test_a_callable_kernel_names_the_place_of_a_nan(n_landmarks):
    X, y = gaussians(100)
    model = GDA(kernel=lambda A, B: A @ B.T, n_landmarks=n_landmarks).fit(X, y)
    X[70, 2] = np.nan
    for call in (partial(model.fit, y=y), model.predict):
        with pytest.raises(ValueError, match="row 70, column 2"):
            call(X)
