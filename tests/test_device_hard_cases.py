"""All the hard cases again, with the rows of every fit, batch and score on a device."""

import numpy as np
import places
import pytest
from test_hard_cases import *  # noqa: F403
from test_rank_policy import *  # noqa: F403

from dafast import ClassStatistics
from dafast._estimators.base import Discriminant
from dafast._estimators.gaussian import Gaussian

# It checks that the warning names its caller, which here is a wrapper.
del test_too_few_rows_for_plain_lda_give_one_warning  # noqa: F821


# JAX compiles each operation for each shape, which for all these cases would take too long.
@pytest.fixture(params=["strict-device1", "torch-cpu", "torch-cuda", "cupy-cuda"])
def place(request, monkeypatch):
    yield from places.enter(request.param, monkeypatch)


@pytest.fixture(autouse=True)
def on_a_device(place, monkeypatch):
    def taking_rows_there(method):
        def wrapper(self, X, y, sample_weight=None):
            return method(self, place.put(X) if type(X) is np.ndarray else X, y, sample_weight)

        return wrapper

    def apply_there(self, method, X, apply=Discriminant._apply):
        return place.fetch(apply(self, method, place.put(X)))

    monkeypatch.setattr(Gaussian, "fit", taking_rows_there(Gaussian.fit))
    monkeypatch.setattr(ClassStatistics, "update", taking_rows_there(ClassStatistics.update))
    monkeypatch.setattr(Discriminant, "_apply", apply_there)
