"""Which of the candidates with the best score wins a search."""

import json
import os
import pickle

import numpy as np
import pytest
from scenarios import overlapping
from sklearn.base import clone

import dafast
from dafast import _core

SEARCHES = {
    "LDA": (dafast.LinearDiscriminantAnalysisCV([0.1, 0.6, "oas", 0.3]), None),
    "RDA": (
        dafast.RegularizedDiscriminantAnalysisCV([0.2, 0.9, 0.5], [0.1, 0.7, 0.3]),
        {"pooling": 0.9, "shrinkage": 0.7},
    ),
    "GDA": (dafast.KernelDiscriminantAnalysisCV([0.1, 2.0, 0.5], [0.01, 0.3]), None),
}


def always_one(model, X, y):
    return 1.0


@pytest.mark.parametrize("kind", SEARCHES)
def test_the_lower_log_loss_wins(kind):
    X, y = overlapping(60, 25)
    tied = clone(SEARCHES[kind][0]).set_params(scoring=always_one).fit(X, y)
    by_loss = clone(tied).set_params(scoring="neg_log_loss").fit(X, y)
    assert tied.best_params_ == by_loss.best_params_
    assert (tied.cv_results_["rank_test_score"] == 1).all()


def far_apart():
    X, y = overlapping(60, 3)
    return X + 1000 * np.eye(3)[y], y


def test_then_more_regularization_wins():
    search, expected = SEARCHES["RDA"]
    assert clone(search).fit(*far_apart()).best_params_ == expected
    search = dafast.LinearDiscriminantAnalysisCV([None, 0.999, "ledoit_wolf", 0.3])
    assert search.fit(*far_apart()).best_params_ == {"shrinkage": 0.999}


def test_a_stored_search_keeps_its_winner(tmp_path):
    path = tmp_path / "search"
    search = dafast.LinearDiscriminantAnalysisCV([0.1, 0.8, 0.3]).fit(*far_apart())
    search.save(path)
    assert dafast.load(path).best_index_ == pickle.loads(pickle.dumps(search)).best_index_ == 1

    # A file that names no winner is from a release in which the first of the tied won.
    file = _core.ModelFile.load(os.fsencode(path))
    record = json.loads(file.attributes["search"])
    del record["dict"]["best"]
    attributes = file.attributes | {"search": json.dumps(record)}
    _core.ModelFile(file.content, file.labels, [], attributes, False).save(os.fsencode(path))
    assert pickle.loads(pickle.dumps(dafast.load(path))).best_params_ == {"shrinkage": 0.1}
