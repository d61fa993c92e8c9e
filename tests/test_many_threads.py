"""Work that is cut for more threads than the machine has."""

import sys

import numpy as np
import pytest
import scipy.sparse
from helpers import assert_close, gaussians, run_python
from numpy.testing import assert_array_equal
from threadpoolctl import threadpool_limits

import dafast
from dafast import reference

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def on_threads(threads, function, *arguments):
    with threadpool_limits(threads, "openmp"):
        return function(*arguments)


@pytest.fixture(scope="module")
def tall():
    X, y = gaussians(4500, 1060, 4)
    X = X.astype(np.float32).astype(np.float64)
    return X, y, reference.lda(X, y).predict_proba(X[:100] / 4)


@pytest.mark.parametrize("threads", [2, 16, 64])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-9), (np.float32, 1e-4)])
def test_a_tall_fit_of_over_1024_features_is_the_references(tall, threads, dtype, tolerance):
    X, y, expected = tall
    model = on_threads(threads, dafast.LDA().fit, X.astype(dtype), y)
    assert_close(model.predict_proba(X[:100] / 4), expected, tolerance)
    again = on_threads(threads, dafast.LDA().fit, X.astype(dtype), y)
    assert_array_equal(again.coef_, model.coef_)


@pytest.mark.parametrize("threads", [3, 64])
@pytest.mark.parametrize("per_class", [False, True])
@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, scipy.sparse.csr_array])
def test_weighted_scatters_that_threads_share(threads, per_class, layout):
    X, y = gaussians(5000, 530, 2)
    rng = np.random.default_rng(1)
    X[:, 3:] *= rng.random((5000, 527)) < 0.04
    weights = rng.uniform(0.5, 2, 5000)
    statistics = dafast.ClassStatistics(per_class)
    on_threads(threads, statistics.update, layout(X), y, weights)
    means = np.array([np.average(X[y == k], 0, weights[y == k]) for k in (0, 1)])
    residuals = X - means[y]
    assert_close(statistics.means, means, 1e-12)
    assert_close(statistics.within, residuals.T * weights @ residuals, 1e-12)


COUNT_THREADS = """
import os, numpy as np, dafast
from concurrent.futures import ThreadPoolExecutor
def threads():
    return set(os.listdir("/proc/self/task"))
X = np.random.default_rng(0).normal(size=(20000, 100))
y = np.arange(len(X)) % 3
dafast.LDA().fit(X[:30, :2], y[:30])  # Some of its imports start threads.
before = threads()
"""


@linux_only
def test_calls_of_any_size_keep_the_same_threads():
    program = """
dafast.LDA().fit(X, y)
dafast.LDA().fit(X, y)
first = threads()
for rows in (300, 20000, 1500, 5000):
    dafast.QDA(shrinkage=0.1).fit(X[:rows], y[:rows]).predict(X[:rows])
assert threads() <= first and len(threads() - before) <= 16
"""
    run_python("-c", COUNT_THREADS + program, OMP_NUM_THREADS="16", OPENBLAS_NUM_THREADS="1")


@linux_only
def test_threads_that_call_at_once_share_one_team_and_get_the_same_bits():
    program = """
expected = dafast.LDA().fit(X, y).coef_
with ThreadPoolExecutor(8) as pool:
    models = list(pool.map(lambda _: dafast.LDA().fit(X, y), range(32)))
    assert len(threads() - before) <= 8 + 16 + max(16, os.cpu_count())
assert all(np.array_equal(model.coef_, expected) for model in models)
"""
    run_python("-c", COUNT_THREADS + program, OMP_NUM_THREADS="16", OPENBLAS_NUM_THREADS="1")
