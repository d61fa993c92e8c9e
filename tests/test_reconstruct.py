import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_wine
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dafast import LDA, LinearDiscriminantAnalysisCV

X, y = load_wine(return_X_y=True)
DATA = {
    "wine": (X, y),
    "wide": (np.random.default_rng(0).normal(size=(12, 40)), np.arange(12) % 3),
    "redundant": (np.c_[X, X[:, 0] + X[:, 1], np.full(len(y), 0.3)], y),
    "separator": (np.c_[X, y], y),
    "hidden separator": (np.c_[X, X[:, 0] + y], y),
    "units": (X * np.logspace(-12, 12, 13), y),
    "huge": (X * 1e160, y),
    "one feature": (X[:, :1], y),
}
OPTIONS = [
    {},
    {"unbiased": True},
    {"n_components": 1},
    {"n_predict_components": 1},
    {"shrinkage": 0.3},
    {"shrinkage": "auto"},
    {"shrinkage": 0.3, "shrinkage_target": "diagonal", "n_components": 1},
    {"priors": [0.7, 0.2, 0.1]},
    {"priors": [0.7, 0.2, 0.1], "solver": "eigen"},
    {"priors": [0.5, 0, 0.5]},
]


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("data", DATA)
def test_transform_returns_the_scores(data, options):
    lda = LDA(**options).fit(*DATA[data])
    scores = 3 * np.random.default_rng(1).normal(size=(20, len(lda.eigenvalues_)))
    assert_allclose(lda.transform(lda.reconstruct(scores)), scores, atol=1e-8)


@pytest.mark.parametrize("options", [{}, {"shrinkage": "auto"}, {"priors": [0.7, 0.2, 0.1]}])
@pytest.mark.parametrize("data", DATA)
def test_centroids_go_to_the_class_means_and_zero_to_their_centre(data, options):
    lda = LDA(**options).fit(*DATA[data])
    points = lda.reconstruct(np.r_[lda.centroids_, 0 * lda.centroids_[:1]])
    scale = abs(lda.means_).max(axis=0)
    assert_allclose(points / scale, np.r_[lda.means_, [lda.xbar_]] / scale, atol=1e-8)


def test_a_round_trip_keeps_the_posteriors():
    lda = LDA().fit(X, y)
    points = lda.reconstruct(lda.transform(X))
    assert_allclose(lda.predict_log_proba(points), lda.predict_log_proba(X), atol=1e-9)


def test_float32_stays_float32():
    lda = LDA().fit(X.astype(np.float32), y)
    points = lda.reconstruct(lda.centroids_)
    assert points.dtype == np.float32
    assert_allclose(points, lda.means_, rtol=1e-5)


def test_in_a_pipeline_of_frames():
    frame = pd.DataFrame(X).add_prefix("column ")
    pipeline = make_pipeline(StandardScaler(), LDA()).set_output(transform="pandas").fit(frame, y)
    scores = pipeline.transform(frame)
    points = pd.DataFrame(
        pipeline[0].inverse_transform(pipeline[1].reconstruct(scores)), columns=frame.columns
    )
    assert_allclose(pipeline.transform(points), scores, atol=1e-9)


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        (np.zeros((4, 3)), r"\b3\b.*\b2\b"),
        (np.zeros(2), "2D array"),
        ([[0, 0], [0, np.nan]], "row 1, column 1"),
    ],
)
def test_bad_scores(scores, message):
    with pytest.raises(ValueError, match=message):
        LDA().fit(X, y).reconstruct(scores)


def test_needs_a_fit():
    with pytest.raises(NotFittedError):
        LDA().reconstruct([[0.0]])


@pytest.mark.parametrize("model", [LDA(), LinearDiscriminantAnalysisCV()], ids=["LDA", "search"])
def test_mne_takes_weights_back_through_the_steps_before(model):
    from mne.decoding import get_coef

    pipeline = make_pipeline(StandardScaler(), model).fit(X, y)
    assert not hasattr(model, "inverse_transform")
    assert model.reconstruct(model.centroids_).shape == model.means_.shape
    expected = pipeline[0].inverse_transform(model.coef_)
    assert_allclose(get_coef(pipeline, "coef_", inverse_transform=True), expected)
