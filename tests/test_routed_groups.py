"""Groups reach the splitter of cross_val_predict when metadata routing is on."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scenarios import overlapping
from sklearn import config_context
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dafast import GDA, LDA, QDA, cross_val_predict


@pytest.mark.parametrize("model", [LDA(), GDA(), make_pipeline(StandardScaler(), QDA())], ids=repr)
@pytest.mark.parametrize("options", [{}, {"groups": np.arange(120) % 7, "cv": GroupKFold(3)}])
def test_routing_changes_nothing(model, options):
    expected = cross_val_predict(model, *overlapping(), **options)
    with config_context(enable_metadata_routing=True):
        assert_array_equal(cross_val_predict(model, *overlapping(), **options), expected)
