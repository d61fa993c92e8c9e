"""Class statistics that were computed elsewhere."""

import numpy as np
import pytest
from helpers import assert_close
from scenarios import assert_same_posteriors, overlapping
from sklearn.base import clone

import dafast
from dafast import LDA, QDA, ClassStatistics


@pytest.mark.parametrize("form", ["within", "scatters"])
def test_moments_from_elsewhere_give_the_same_model(form):
    X, y = overlapping()
    order = [2, 0, 1]
    counts, means = np.bincount(y)[order], [X[y == k].mean(axis=0) for k in order]
    scatters = np.array([np.cov(X[y == k].T, bias=True) * (y == k).sum() for k in order])
    given = {"within": scatters.sum(axis=0)} if form == "within" else {"scatters": scatters}
    statistics = ClassStatistics.from_moments(order, counts, means, **given)
    assert statistics.per_class == (form == "scatters")
    assert_close(statistics.within, dafast.scatter_matrices(X, y).within)
    model = LDA() if form == "within" else QDA()
    assert_same_posteriors(clone(model).fit_statistics(statistics), clone(model).fit(X, y), X)
    doubled = clone(model).fit(np.r_[X, X + 1], np.r_[y, y])
    assert_same_posteriors(model.fit_statistics(statistics.update(X + 1, y)), doubled, X)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"within": None}, "either within or scatters"),
        ({"scatters": [np.eye(2)] * 2}, "not both"),
        ({"classes": ["a", "a"]}, "a more than once"),
        ({"counts": [5]}, r"counts has shape \(1,\)"),
        ({"counts": [5, -1]}, "count"),
        ({"means": np.ones((3, 2))}, "means has shape"),
        ({"means": [[0, np.nan], [1, 1]]}, "NaN"),
        ({"within": np.eye(3)}, "within has shape"),
        ({"within": [[1, 0.5], [0, 1]]}, "symmetric"),
        ({"within": [[1, 2], [2, 1]]}, "semidefinite"),
        ({"within": None, "scatters": [np.eye(2), -np.eye(2)]}, "class b"),
    ],
)
def test_wrong_moments_are_refused(changes, message):
    moments = {"classes": ["a", "b"], "counts": [5, 5], "means": np.eye(2), "within": np.eye(2)}
    with pytest.raises(ValueError, match=message):
        ClassStatistics.from_moments(**moments | changes)
