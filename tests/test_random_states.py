"""A RandomState of any bit generator goes through files and pickles."""

import pickle

import numpy as np
import pytest
from scenarios import assert_same_bits, overlapping
from sklearn.model_selection import KFold

import dafast


@pytest.mark.parametrize("name", ["MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64"])
@pytest.mark.filterwarnings("error")
def test_the_draws_go_on_where_they_were(name, tmp_path):
    X, y = overlapping(60)
    random = np.random.RandomState(getattr(np.random, name)(5))
    cv = KFold(3, shuffle=True, random_state=random)
    for model in (
        dafast.GDA(n_landmarks=10, random_state=random),
        dafast.LinearDiscriminantAnalysisCV([0.1, 0.9], cv=cv),
    ):
        model.fit(X, y).save(tmp_path / "model")
        twins = dafast.load(tmp_path / "model"), pickle.loads(pickle.dumps(model))
        model.fit(X, y)
        for twin in twins:
            assert_same_bits(twin.fit(X, y), model, X)
