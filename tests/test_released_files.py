"""Files and pickles that a release wrote open in every later release. Never rewrite them."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scenarios import assert_same_posteriors

import dafast

FOLDER = Path(__file__).parent / "data" / "models"
FOLDERS = {1: FOLDER, 2: FOLDER / "version-2"}
RECORDED = {n: json.loads((FOLDERS[n] / f"version-{n}.json").read_text()) for n in FOLDERS}
MODELS = [(version, name) for version in FOLDERS for name in RECORDED[version]["models"]]
EVERY_VERSION = pytest.mark.parametrize("version", FOLDERS)
EVERY_FORM = pytest.mark.parametrize("form", ["dafast", "pickle"])


def opened(version, name, form):
    path = FOLDERS[version] / f"{name}.{form}"
    return dafast.load(path) if form == "dafast" else pickle.loads(path.read_bytes())


def assert_predicts_as_recorded(model, recorded):
    X = np.array(recorded["X"])
    if "columns" in recorded:
        X = pd.DataFrame(X, columns=recorded["columns"])
    if "predict" in recorded:
        assert model.predict(X).tolist() == recorded["predict"]
    # The last bits depend on the processor.
    for method, expected in recorded["outputs"].items():
        assert_allclose(getattr(model, method)(X), expected, rtol=1e-10, atol=1e-10)


@EVERY_FORM
@pytest.mark.parametrize(("version", "name"), MODELS)
@pytest.mark.parametrize("saved_again", [False, True])
def test_a_model_predicts_what_it_did(version, name, form, saved_again):
    model, recorded = opened(version, name, form), RECORDED[version]["models"][name]
    if saved_again:
        model = pickle.loads(pickle.dumps(model))
    assert type(model).__name__ == recorded["estimator"]
    assert_predicts_as_recorded(model, recorded)
    if isinstance(model, dafast.Predictor):
        assert model.feature_names == recorded.get("columns")
        return
    assert recorded["parameters"].items() <= model.get_params().items()
    assert list(getattr(model, "feature_names_in_", [])) == recorded.get("columns", [])
    assert getattr(model, "best_params_", None) == recorded.get("best_params")


@pytest.mark.parametrize(("version", "name"), MODELS)
def test_every_file_of_a_model_opens_as_a_predictor(version, name):
    predictor = dafast.Predictor.load(FOLDERS[version] / f"{name}.dafast")
    assert_predicts_as_recorded(predictor, RECORDED[version]["models"][name])


@EVERY_FORM
def test_a_kernel_model_keeps_the_gamma_that_was_the_default(form):
    assert opened(1, "gda", form).gamma == "scale"


@EVERY_FORM
@EVERY_VERSION
@pytest.mark.parametrize("name", ["stream-unsolved", "stream-halfway"])
def test_a_stream_goes_on(version, name, form):
    X, y, seen = (RECORDED[version]["streams"][key] for key in ("X", "y", name))
    model = opened(version, name, form).partial_fit(X[seen:], y[seen:])
    assert_same_posteriors(model, dafast.QDA().fit(X, y), X)


@EVERY_FORM
def test_a_stream_of_wide_sparse_rows_goes_on(form):
    X, y, seen = (RECORDED[2]["sparse stream"][key] for key in ("X", "y", "seen"))
    model = opened(2, "stream-sparse", form).partial_fit(X[seen:], y[seen:])
    assert_same_posteriors(model, dafast.LDA(shrinkage=0.2).fit(X, y), X)


@EVERY_VERSION
def test_statistics_go_on(version):
    X, y, seen = (RECORDED[version]["streams"][key] for key in ("X", "y", "statistics"))
    statistics = opened(version, "statistics", "pickle").update(X[seen:], y[seen:])
    assert_same_posteriors(dafast.LDA().fit_statistics(statistics), dafast.LDA().fit(X, y), X)
