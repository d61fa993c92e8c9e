"""The same answers as scikit-learn, and as MASS and klaR in R."""

import numpy as np
import pytest
from helpers import assert_close, figures, gaussians
from sklearn import datasets
from sklearn import discriminant_analysis as peer
from sklearn.covariance import OAS
from sklearn.utils.estimator_checks import check_estimator

from dafast import GDA, LDA, QDA, RDA, StepwiseLDA

DATA = {
    "iris": datasets.load_iris(return_X_y=True),
    "wine": datasets.load_wine(return_X_y=True),
    "two": gaussians(300, 6, 2),
    "digits": datasets.load_digits(return_X_y=True),
    "wide": gaussians(45, 80),
}
TALL = ["iris", "wine", "two"]
REGULARIZED = [{"shrinkage": 0.3}, {"shrinkage": "auto"}, {"covariance_estimator": OAS()}]


def fit_both(ours, theirs, name, arguments, with_priors):
    X, y = DATA[name]
    sizes = np.arange(1, y.max() + 2)
    arguments = arguments | {"priors": sizes / sizes.sum() if with_priors else None}
    pair = [each(store_covariance=True, **arguments) for each in (ours, theirs)]
    pair = [model.fit(X, y) for model in pair]
    assert_same(pair, X, "predict", "predict_proba", "classes_", "priors_", "means_")
    return X, pair


def assert_same(pair, X, *names):
    for name in names:
        values = [getattr(model, name) for model in pair]
        assert_close(*(value(X) if callable(value) else value for value in values))


def aligned(columns, like):
    return columns * np.sign(np.sum(columns * like, axis=0))


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [(LDA, peer.LinearDiscriminantAnalysis), (QDA, peer.QuadraticDiscriminantAnalysis)],
)
def test_same_defaults_and_attributes(ours, theirs):
    assert theirs().get_params().items() <= ours().get_params().items()
    model, other = (each().fit(*DATA["iris"]) for each in (ours, theirs))
    public = [name for name in dir(other) if not name.startswith("_") and hasattr(other, name)]
    assert [name for name in public if not hasattr(model, name)] == []
    assert not hasattr(model, "covariance_")


@pytest.mark.parametrize("name", DATA)
@pytest.mark.parametrize("with_priors", [False, True])
@pytest.mark.parametrize("n_components", [None, 1])
def test_lda_svd(name, with_priors, n_components):
    arguments = {"n_components": n_components}
    X, pair = fit_both(LDA, peer.LinearDiscriminantAnalysis, name, arguments, with_priors)
    assert_same(pair, X, "coef_", "intercept_", "xbar_", "explained_variance_ratio_")
    assert_same(pair, X, "decision_function")
    if not with_priors:  # Else the peer's is not the one that it used.
        assert_same(pair, X, "covariance_")
    ours, theirs = pair
    assert_close(ours.scalings_, aligned(theirs.scalings_, ours.scalings_))
    assert_close(ours.transform(X), aligned(theirs.transform(X), ours.transform(X)))
    assert list(ours.get_feature_names_out()) == list(theirs.get_feature_names_out())


@pytest.mark.parametrize(
    ("name", "arguments"),
    [(name, {}) for name in TALL]
    + [(name, each) for name in [*TALL, "wide"] for each in REGULARIZED]
    + [("digits", REGULARIZED[0])],
    ids=str,
)
@pytest.mark.parametrize("solver", ["lsqr", "eigen"])
@pytest.mark.parametrize("with_priors", [False, True])
def test_lda_other_solvers(name, arguments, solver, with_priors):
    arguments = arguments | {"solver": solver}
    X, pair = fit_both(LDA, peer.LinearDiscriminantAnalysis, name, arguments, with_priors)
    assert_same(pair, X, "covariance_")


@pytest.mark.parametrize("name", TALL)
@pytest.mark.parametrize(
    "arguments",
    [{}, {"reg_param": 0.2}, *({"solver": "eigen", **each} for each in [{}, *REGULARIZED])],
    ids=str,
)
@pytest.mark.parametrize("with_priors", [False, True])
def test_qda(name, arguments, with_priors):
    X, pair = fit_both(QDA, peer.QuadraticDiscriminantAnalysis, name, arguments, with_priors)
    assert_same(pair, X, "decision_function", "predict_log_proba", "covariance_", "scalings_")
    for ours, theirs in zip(*(model.rotations_ for model in pair), strict=True):
        assert_close(ours[:, :2], aligned(theirs, ours)[:, :2])


def failed_checks(estimator):
    results = check_estimator(estimator, on_skip=None, on_fail=None)
    assert len(results) > 40
    return {r["check_name"]: str(r["exception"]) for r in results if r["status"] == "failed"}


@pytest.mark.parametrize(
    "estimator",
    [
        LDA(),
        LDA("lsqr", "auto"),
        LDA("eigen", "oas"),
        LDA(robust=True),
        StepwiseLDA(p_enter=1, p_remove=None),
        QDA(reg_param=0.1),
        QDA(shrinkage=0.1),
        RDA(),
        GDA(),
        GDA(n_landmarks=30, random_state=0),
    ],
    ids=repr,
)
def test_check_estimator(estimator):
    assert failed_checks(estimator) == {}


def test_check_estimator_on_plain_qda():
    """The checks of sample weights fit singular classes, which QDA has to refuse."""
    for name, error in failed_checks(QDA()).items():
        assert "sample_weight" in name
        assert "is not full rank" in error


def test_check_estimator_on_a_precomputed_kernel():
    """One check ignores the pairwise tag, and passes rows in place of a Gram matrix."""
    for name, error in failed_checks(GDA(kernel="precomputed")).items():
        assert name == "check_decision_proba_consistency"
        assert "must be square" in error


R, KLAR = figures("r_iris"), figures("klar_iris")


def fit_like_r(model, split):
    X, y, train = (np.array(R[split][key]) for key in ("X", "y", "train"))
    return model.set_params(unbiased=True).fit(X[train], y[train]), X


@pytest.mark.parametrize("split", KLAR)
def test_klar(split):
    model, X = fit_like_r(RDA(KLAR[split]["lambda"], KLAR[split]["gamma"]), split)
    assert_close(model.predict_proba(X), KLAR[split]["posterior"], 1e-8)


SPLITS = ["iris", "setosa_versicolor", "versicolor_virginica"]


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize(
    ("estimator", "method", "key"),
    [
        (LDA(), "lda", "posterior"),
        (LDA(n_predict_components=1), "lda", "posterior_dimen_1"),
        (QDA(), "qda", "posterior"),
    ],
)
def test_mass_posteriors(split, estimator, method, key):
    model, X = fit_like_r(estimator, split)
    np.testing.assert_allclose(model.predict_proba(X), R[split][method][key], rtol=1e-8)


@pytest.mark.parametrize("split", SPLITS)
def test_mass_axes(split):
    (model, X), mass = fit_like_r(LDA(), split), R[split]["lda"]
    signs = np.sign(np.sum(model.scalings_ * mass["scaling"], axis=0))
    for actual, expected in [
        (model.priors_, mass["prior"]),
        (model.means_, mass["means"]),
        (model.scalings_ * signs, mass["scaling"]),
        (model.transform(X) * signs, mass["scores"]),
        (model.eigenvalues_, R[split]["manova"]["eigenvalues"]),
    ]:
        np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-8)
    assert split == "iris" or signs == 1


@pytest.mark.parametrize(("estimator", "errors"), [(LDA, 2), (QDA, 3)])
def test_mass_error_counts(estimator, errors):
    split = "versicolor_virginica"
    model, X = fit_like_r(estimator(), split)
    wrong = model.predict(X) != R[split]["y"]
    assert wrong.sum() == wrong[R[split]["train"]].sum() == errors
