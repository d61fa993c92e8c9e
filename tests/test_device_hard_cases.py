"""All the hard cases again, with the rows of every fit, batch and score on a device."""

import numpy as np
import places
import pytest
from scipy import sparse
from test_distances import (  # noqa: F401
    test_a_distant_class_costs_the_near_ones_no_digits,
    test_a_perfect_separator_counts,
    test_a_row_at_its_class_mean_is_wholly_typical,
    test_awkward_data_gives_the_same_distances,
    test_float32_rows_far_from_zero,
    test_many_classes_with_an_empty_one_and_with_bad_rows,
    test_nearly_collinear_columns_in_extreme_units,
    test_typicality_is_hotellings_test,
)
from test_hard_cases import *  # noqa: F403
from test_rank_policy import *  # noqa: F403

from dafast import ClassStatistics
from dafast._estimators.base import Discriminant
from dafast._estimators.distances import Measuring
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

    def scoring_there(score):
        def wrapper(self, method, X):
            if sparse.issparse(X):
                return score(self, method, X)
            return place.fetch(score(self, method, place.put(X)))

        return wrapper

    monkeypatch.setattr(Gaussian, "fit", taking_rows_there(Gaussian.fit))
    monkeypatch.setattr(ClassStatistics, "update", taking_rows_there(ClassStatistics.update))
    monkeypatch.setattr(Discriminant, "_apply", scoring_there(Discriminant._apply))
    monkeypatch.setattr(Measuring, "_measure", scoring_there(Measuring._measure))
