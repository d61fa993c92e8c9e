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
RECORDED = json.loads((FOLDER / "version-1.json").read_text())
EVERY_FORM = pytest.mark.parametrize("form", ["dafast", "pickle"])


def opened(name, form):
    path = FOLDER / f"{name}.{form}"
    return dafast.load(path) if form == "dafast" else pickle.loads(path.read_bytes())


@EVERY_FORM
@pytest.mark.parametrize("name", RECORDED["models"])
def test_a_model_predicts_what_it_did(name, form):
    model, recorded = opened(name, form), RECORDED["models"][name]
    assert type(model).__name__ == recorded["estimator"]
    assert recorded["parameters"].items() <= model.get_params().items()
    X = np.array(recorded["X"])
    if "columns" in recorded:
        assert list(model.feature_names_in_) == recorded["columns"]
        X = pd.DataFrame(X, columns=recorded["columns"])
    assert model.predict(X).tolist() == recorded["predict"]
    assert getattr(model, "best_params_", None) == recorded.get("best_params")
    # The last bits depend on the processor.
    for method, expected in recorded["outputs"].items():
        assert_allclose(getattr(model, method)(X), expected, rtol=1e-10, atol=1e-10)


@EVERY_FORM
@pytest.mark.parametrize("name", ["stream-unsolved", "stream-halfway"])
def test_a_stream_goes_on(name, form):
    X, y, seen = (RECORDED["streams"][key] for key in ("X", "y", name))
    model = opened(name, form).partial_fit(X[seen:], y[seen:])
    assert_same_posteriors(model, dafast.QDA().fit(X, y), X)


def test_statistics_go_on():
    X, y, seen = (RECORDED["streams"][key] for key in ("X", "y", "statistics"))
    statistics = opened("statistics", "pickle").update(X[seen:], y[seen:])
    assert_same_posteriors(dafast.LDA().fit_statistics(statistics), dafast.LDA().fit(X, y), X)
