import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, stats
from sklearn.covariance import OAS
from sklearn.datasets import load_digits, load_wine
from sklearn.exceptions import NotFittedError

from dafast import LDA, QDA, RDA, LinearDiscriminantAnalysisCV

R = json.loads((Path(__file__).parent / "data" / "r_iris.json").read_text())
X, y = load_wine(return_X_y=True)
WIDE = np.random.default_rng(0).normal(size=(12, 40)), np.arange(12) % 3
NEARLY_SINGULAR = np.c_[X, X[:, 0] + 1e-7 * np.random.default_rng(0).normal(size=len(y))]


def residuals(values, labels):
    return values - np.array([values[labels == k].mean(axis=0) for k in np.unique(labels)])[labels]


def assert_same_tests(summary, expected):
    assert_allclose(summary.wilks_lambda, expected.wilks_lambda, rtol=1e-8)
    assert_allclose(summary.bartlett, expected.bartlett, rtol=1e-7)
    assert_allclose(summary.rao, expected.rao, rtol=1e-7)


@pytest.mark.parametrize("unbiased", [False, True])
@pytest.mark.parametrize("split", R)
def test_equals_manova(split, unbiased):
    X, y, train = (np.array(R[split][key]) for key in ("X", "y", "train"))
    summary, manova = LDA(unbiased=unbiased).fit(X[train], y[train]).summary(), R[split]["manova"]
    assert_allclose(summary.eigenvalues, manova["eigenvalues"], rtol=1e-8)
    assert_allclose(summary.wilks_lambda[0], manova["wilks"], rtol=1e-8)
    assert_allclose(summary.rao.statistic[0], manova["f"], rtol=1e-8)
    assert_allclose(summary.rao.p_value[0], manova["p"], rtol=1e-8)


@pytest.mark.parametrize("split", R)
def test_equals_mass(split):
    X, y, train = (np.array(R[split][key]) for key in ("X", "y", "train"))
    summary, mass = LDA(unbiased=True).fit(X[train], y[train]).summary(), R[split]["lda"]
    assert_allclose(summary.priors, mass["prior"], rtol=1e-8)
    assert_allclose(summary.means, mass["means"], rtol=1e-8)
    signs = np.sign(summary.coefficients[0] * mass["scaling"][0])
    assert_allclose(summary.coefficients * signs, mass["scaling"], rtol=1e-8)
    traces = np.square(mass["svd"])
    assert_allclose(summary.proportion_of_trace, traces / traces.sum(), rtol=1e-8)


def test_wilks_and_bartlett_follow_their_definitions():
    summary, within, centred = LDA().fit(X, y).summary(), residuals(X, y), X - X.mean(axis=0)
    # Within over total scatter, of which the two smallest belong to the axes.
    ratios = linalg.eigvalsh(within.T @ within, centred.T @ centred)[:2]
    wilks = [ratios.prod(), ratios[1]]
    chi_square = -(178 - 1 - (13 + 3) / 2) * np.log(wilks)
    assert_allclose(summary.wilks_lambda, wilks)
    assert_allclose(summary.bartlett, [chi_square, [26, 12], stats.chi2.sf(chi_square, [26, 12])])
    assert_allclose(summary.canonical_correlations, np.sqrt(1 - ratios))
    assert summary.why_no_tests is None


def test_one_feature_gives_the_analysis_of_variance():
    rao = LDA().fit(X[:, :1], y).summary().rao
    anova = stats.f_oneway(*(X[y == k, 0] for k in range(3)))
    assert_allclose(np.ravel(rao), [anova.statistic, 2, 175, anova.pvalue])


@pytest.mark.parametrize(
    ("X", "y", "options"),
    [(X, y, {}), (X, y, {"unbiased": True}), (X, y, {"priors": [0.7, 0.2, 0.1]}), (*WIDE, {})],
    ids=["plain", "unbiased", "priors", "wide"],
)
def test_structure_correlations_are_those_of_the_residuals(X, y, options):
    lda = LDA(**options).fit(X, y)
    expected = np.corrcoef(residuals(X, y).T, residuals(lda.transform(X), y).T)[:-2, -2:]
    assert_allclose(lda.summary().structure_correlations, expected, atol=1e-9)


def test_standardized_coefficients_are_those_of_standardized_data():
    standardized = LDA().fit(X / residuals(X, y).std(axis=0), y)
    assert_allclose(LDA().fit(X, y).summary().standardized_coefficients, standardized.scalings_)


def test_shows_all_axes_whatever_n_components():
    assert_allclose(LDA(n_components=1).fit(X, y).summary().centroids, LDA().fit(X, y).centroids_)


@pytest.mark.parametrize("solver", ["svd", "eigen"])
@pytest.mark.parametrize("priors", [[0.7, 0.2, 0.1], [0.5, 0.5, 0]])
def test_priors_change_the_axes_but_not_the_tests(priors, solver):
    lda = LDA(solver, priors=priors).fit(X, y)
    assert_allclose(lda.summary().eigenvalues, lda.eigenvalues_)
    assert_same_tests(lda.summary(), LDA().fit(X, y).summary())
    assert "weight the classes by their sizes" in str(lda.summary())


def test_whole_weights_count_as_rows():
    weights = 1 + np.arange(len(y)) % 3
    repeated = LDA().fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_same_tests(LDA().fit(X, y, weights).summary(), repeated.summary())


def test_a_class_without_rows_does_not_count():
    stream = LDA().partial_fit(X, y, classes=[0, 1, 2, 3])
    assert_same_tests(stream.summary(), LDA().fit(X, y).summary())


@pytest.mark.parametrize(
    ("options", "data", "reason"),
    [
        ({"shrinkage": 0.1}, (X, y), "shrinkage"),
        ({"shrinkage": "auto"}, (X, y), "shrinkage"),
        ({"covariance_estimator": OAS()}, (X, y), "covariance_estimator"),
        ({"robust": True}, (X, y), "robust fit chooses"),
        ({}, WIDE, "40 features but only 9 within-class"),
        ({}, (X, y, np.full(len(y), 0.7)), "not whole numbers"),
        ({}, (np.c_[X, y], y), "perfectly separated"),
        ({}, (1e160 * np.c_[X, y], y), "perfectly separated"),
        ({}, (np.c_[X, X[:, 0] - X[:, 1] + y], y), "perfectly separated"),
        ({"priors": [0.2, 0.2, 0.6]}, (np.c_[X, y], y), "perfectly separated"),
        ({"priors": [0.2, 0.2, 0.6], "tol": 1e-12}, (NEARLY_SINGULAR, y), "priors=None"),
    ],
)
def test_invalid_tests_are_left_out_with_the_reason(options, data, reason):
    summary = LDA(**options).fit(*data).summary()
    assert summary.wilks_lambda is summary.bartlett is summary.rao is None
    assert summary.pillai is summary.hotelling_lawley is summary.roy is None
    assert reason in summary.why_no_tests
    assert "Wilks' tests are left out" in str(summary)


@pytest.mark.filterwarnings("ignore:X has too few rows")
@pytest.mark.parametrize(("n", "d", "is_shown"), [(40, 36, False), (60, 45, False), (60, 20, True)])
def test_figures_that_noise_inflates_are_not_printed_for_few_rows(n, d, is_shown):
    noise = np.random.default_rng(0).normal(size=(n, d))
    summary = LDA().fit(noise, np.arange(n) % 3).summary()
    headings = {heading for table in summary.tables().values() for heading in table.columns}
    assert "p (Rao)" in headings and summary.bartlett is not None
    assert ("p (Bartlett)" in headings) == ("canonical correlation" in headings) == is_shown
    assert ("Bartlett's test is left out" in str(summary)) != is_shown


@pytest.mark.parametrize("unit", [1e160, 1e-170])
def test_units_do_not_change_the_tests(unit):
    scaled = LDA().fit(unit * np.c_[X, np.ones(len(y))], y)
    assert_same_tests(scaled.summary(), LDA().fit(X, y).summary())


def test_a_distant_class_is_not_a_perfect_separation():
    distant = np.c_[X + 1e5 * (y == 0)[:, None], np.ones(len(y))]
    assert LDA().fit(distant, y).summary().why_no_tests is None


def test_names_constant_and_redundant_columns_and_does_not_count_them():
    frame = pd.DataFrame(X[:, :3], columns=["a", "b", "c"])
    summary = LDA().fit(frame.assign(flat=0.3, total=frame.a + frame.c), y).summary()
    assert summary.constant_columns == ["flat"]
    assert summary.redundant_columns == ["a", "c", "total"]
    assert np.isnan(summary.structure_correlations[3]).all()
    assert_same_tests(summary, LDA().fit(frame, y).summary())
    assert "class: flat." in str(summary) and "related: a, c, total." in str(summary)


def test_many_features_are_abridged_only_in_print():
    summary = LDA().fit(*load_digits(return_X_y=True)).summary()
    assert summary.constant_columns == ["x0", "x32", "x39"]
    assert summary.coefficients.shape == (64, 9)
    strongest, weakest = np.nanargmax(summary.univariate.statistic), 56
    assert f"\nx{strongest} " in str(summary) and f"\nx{weakest} " not in str(summary)
    assert summary.tables()["Group means"].shape == (64, 10)
    assert max(map(len, str(summary).splitlines())) <= 100


def test_equal_means():
    summary = LDA().fit([[0], [1], [0], [1]], [0, 0, 1, 1]).summary()
    assert summary.coefficients.shape == (1, 0)
    assert "no discriminant axis" in str(summary)


def test_text():
    lines = str(LDA().fit(R["iris"]["X"], R["iris"]["y"]).summary()).splitlines()
    start = lines.index("Discriminants")
    assert lines[start + 1 : start + 4] == [
        "     eigenvalue  proportion of trace  canonical correlation",
        "LD1    32.192              0.99121                  0.98482",
        "LD2     0.28539            0.0087874                0.47120",
    ]


@pytest.mark.parametrize("estimator", [LDA(), RDA(shrinkage=0.1)])
def test_html_escapes_labels_and_names(estimator):
    frame = pd.DataFrame({"<i>": X[:, 0], "b": X[:, 1], "<u>": 1.0})
    html = estimator.fit(frame, np.array(["<b>", "a&b", "c"])[y]).summary()._repr_html_()
    assert all(f"<th>{text}</th>" in html for text in ("&lt;i&gt;", "&lt;b&gt;", "a&amp;b"))
    assert not any(tag in html for tag in ("<i>", "<b>", "<u>"))


@pytest.mark.parametrize("estimator", [QDA(store_covariance=True), RDA(0.3, 0.1)])
def test_quadratic(estimator):
    summary = estimator.fit(X, y).summary()
    assert_array_equal(summary.counts, [59, 71, 48])
    assert_allclose(summary.priors, summary.counts / 178)
    assert_allclose(summary.means, X[[0, 59, 130]] - residuals(X, y)[[0, 59, 130]])
    assert_allclose(summary.log_determinants, np.linalg.slogdet(estimator.covariance_)[1])
    assert f"{summary.log_determinants[0]:#.5g}" in str(summary)


def test_a_search_gives_its_best_model():
    search = LinearDiscriminantAnalysisCV().fit(X, y)
    assert str(search.summary()) == str(search.best_estimator_.summary())


@pytest.mark.parametrize("estimator", [LDA(), QDA()])
def test_needs_a_fit(estimator):
    with pytest.raises(NotFittedError):
        estimator.summary()
