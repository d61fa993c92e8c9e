"""Changes to the data that must not change the posteriors."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scenarios import overlapping
from sklearn.base import clone

from dafast import GDA, LDA, QDA, RDA

AFFINE = [LDA(), LDA(n_predict_components=1), QDA(unbiased=True), RDA()]
UNIT_FREE = [
    *AFFINE,
    *(LDA(shrinkage=rule) for rule in ("auto", "ledoit_wolf", "oas")),
    QDA(shrinkage="auto"),
    *(kind(shrinkage=0.3, shrinkage_target="diagonal") for kind in (LDA, QDA, RDA)),
]
GAUSSIAN = [*UNIT_FREE, LDA(shrinkage=0.3, unbiased=True), QDA(reg_param=0.2), RDA(0.2, 0.4)]
ALL = [*GAUSSIAN, GDA(), GDA(kernel="laplacian")]
SEEDS = st.integers(0, 2**32 - 1)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=120)


def draw(seed):
    rng = np.random.default_rng(seed)
    n_features, n_classes = rng.integers(1, 12), rng.integers(2, 6)
    return *overlapping(n_classes * rng.integers(30, 60), n_features, n_classes, seed), rng


def posteriors(model, X, y):
    return clone(model).fit(X, y).predict_proba(X)


def assert_close(got, expected):
    assert_allclose(got, expected, rtol=0, atol=1e-8)


@seeded
@given(st.sampled_from(UNIT_FREE), SEEDS, st.sampled_from([1, 12, 200]))
def test_units(model, seed, decades):
    X, y, rng = draw(seed)
    units = rng.choice([-1, 1], X.shape[1]) * 10 ** rng.uniform(-decades, decades, X.shape[1])
    assert_close(posteriors(model, X * units, y), posteriors(model, X, y))


@seeded
@given(st.sampled_from(AFFINE), SEEDS)
def test_mixing_the_columns(model, seed):
    X, y, rng = draw(seed)
    left, _, right = np.linalg.svd(rng.normal(size=(X.shape[1],) * 2))
    mix = left * rng.uniform(0.1, 10, X.shape[1]) @ right
    assert_close(posteriors(model, X @ mix, y), posteriors(model, X, y))


@seeded
@given(st.sampled_from([*GAUSSIAN, GDA(gamma=0.2)]), SEEDS, st.sampled_from([1, 1e4, 1e8]))
def test_offsets(model, seed, size):
    X, y, rng = draw(seed)
    offsets = size * rng.uniform(-1, 1, X.shape[1])
    moved = X + offsets
    # Moving back is exact, so both fits see the same rounded rows.
    assert_close(posteriors(model, moved, y), posteriors(model, moved - offsets, y))


@seeded
@given(st.sampled_from(ALL), SEEDS)
def test_order_of_rows_and_columns(model, seed):
    X, y, rng = draw(seed)
    rows, columns = rng.permutation(len(y)), rng.permutation(X.shape[1])
    assert_close(posteriors(model, X[rows][:, columns], y[rows]), posteriors(model, X, y)[rows])


@seeded
@given(
    st.sampled_from(ALL),
    SEEDS,
    st.lists(st.text("abAé 1", max_size=3), min_size=5, max_size=5, unique=True)
    | st.lists(st.integers(-(2**63), 2**63 - 1), min_size=5, max_size=5, unique=True),
)
def test_names_of_labels(model, seed, names):
    X, y, _ = draw(seed)
    names = np.array(names[: y.max() + 1])
    renamed, numbered = clone(model).fit(X, names[y]), clone(model).fit(X, y)
    assert_close(renamed.predict_proba(X), numbered.predict_proba(X)[:, names.argsort()])
    assert_array_equal(renamed.predict(X), names[numbered.predict(X)])


@seeded
@given(st.sampled_from(GAUSSIAN), SEEDS)
def test_weights_against_repeated_rows(model, seed):
    X, y, rng = draw(seed)
    weights = rng.integers(0, 6, len(y))
    repeated = clone(model).fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_close(clone(model).fit(X, y, weights).predict_proba(X), repeated.predict_proba(X))
