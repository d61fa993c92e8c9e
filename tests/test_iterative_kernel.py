"""Exact GDA by conjugate gradients is the model that a factorization gives."""

import os
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import scipy.linalg
from helpers import assert_close, gaussians, held_out, run_python
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import log_loss
from test_agreement import AVAILABLE
from threadpoolctl import threadpool_limits

from dafast import GDA, KernelDiscriminantAnalysisCV, gram_matrix
from dafast._data.rows import LabelledRows

N = 3100  # Near the least for which the core iterates, on the smooth problems below.


def factored(model, X, y, groups=None):
    """The same fit, with SciPy's Cholesky factorization in place of the core's solve."""

    def solve(system):
        kernel = system.kernel
        K = gram_matrix(
            np.asarray(X, float)[system.rows()] - system.origin(),
            kernel=kernel.kind.name,
            gamma=kernel.gamma,
            degree=kernel.degree,
            coef0=kernel.coef0,
        )
        L = scipy.linalg.cholesky(K + system.alpha * np.eye(len(K)), lower=True)
        tail = L[len(K) - system.held_out :, len(K) - system.held_out :]
        diagonal = (np.linalg.inv(tail) ** 2).sum(axis=0)
        return scipy.linalg.cho_solve((L, True), system.sides().T).T, diagonal, np.trace(K)

    with mock.patch.object(LabelledRows, "ridge_solver", return_value=solve):
        return clone(model).fit(X, y, groups)


def assert_iterated(model, expected, tolerance=0.05):
    """Only conjugate gradients estimate the leverages, and so get another temperature."""
    assert 1e-10 < abs(model.temperature_ / expected.temperature_ - 1) < tolerance


@pytest.mark.parametrize(
    "arguments",
    [
        {},
        {"alpha": 100, "priors": [0.2, 0.3, 0.5]},
        {"kernel": "poly"},
        {"kernel": "laplacian", "alpha": 3},
    ],
    ids=str,
)
def test_scores_are_those_of_a_factorization(arguments):
    X, y, T = held_out(N, 4)
    model = GDA(**arguments)
    scores, expected = model.fit_transform(X, y), factored(model, X, y)
    assert_close(scores, expected.transform(X))
    assert_close(model.transform(T), expected.transform(T))
    assert_close(model.eigenvalues_, expected.eigenvalues_)
    if "kernel" not in arguments:  # The preconditioner leaves nothing of a cubic to estimate.
        assert_iterated(model, expected)
    assert model.temperature_ == pytest.approx(expected.temperature_, rel=0.05)


@pytest.mark.parametrize("rows", [N + 1, 3700, 4000])
def test_the_last_step_leaves_nine_digits_wherever_it_falls(rows):
    X, y, T = held_out(rows, 4)
    assert_close(GDA().fit(X, y).transform(T), factored(GDA(), X, y).transform(T))


@pytest.mark.parametrize("threads", [1, 7, 64])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-8), (np.float32, 1e-4)])
def test_any_number_of_threads_gives_those_scores_repeatably(threads, dtype, tolerance):
    X, y, T = held_out(N, 4)
    X = X.astype(dtype)
    with threadpool_limits(threads, "openmp"):
        first, second = (GDA(alpha=3).fit(X, y) for _ in range(2))
    expected = factored(first, X, y)
    assert_iterated(first, expected)
    assert_close(first.transform(T), expected.transform(T), tolerance)
    assert np.array_equal(first.transform(T), second.transform(T))


def test_a_kernel_of_low_rank_gains_no_axes():
    X, y, T = held_out(N, 2, 5)
    model = GDA(kernel="linear").fit(X + 100, y)
    expected = factored(model, X + 100, y)
    assert model.transform(T).shape == (100, 2)
    assert_close(model.transform(T + 100), expected.transform(T + 100))


def test_sparse_rows_and_a_precomputed_kernel_give_the_same_model():
    X, y, T = held_out(N, 4)
    expected = GDA(gamma=0.2).fit(X, y).predict_proba(T)
    assert_close(GDA(gamma=0.2).fit(sparse.csr_array(X), y).predict_proba(T), expected, 1e-7)
    model = GDA(kernel="precomputed").fit(gram_matrix(X, gamma=0.2), y)
    assert_close(model.predict_proba(gram_matrix(T, X, gamma=0.2)), expected, 1e-7)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
def test_float32_rows_keep_four_digits(kernel):
    X, y, T = held_out(N, 4)
    X = (X + 50).astype(np.float32)
    model = GDA(kernel=kernel).fit(X, y)
    expected = factored(model, X.astype(float), y)
    assert_close(model.transform(T + 50), expected.transform(T + 50), 1e-4)
    assert_iterated(model, expected)


def test_a_weak_axis_is_not_left_to_float32():
    X, y, T = held_out(N, 4, 2)
    y[::2] += 2 * y[::2]  # Two of the three classes are alike.
    X = X.astype(np.float32)
    model = GDA(alpha=30).fit(X, y)
    assert_close(model.transform(T), GDA(alpha=30).fit(X.astype(float), y).transform(T), 1e-6)


@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
@pytest.mark.parametrize("rows", [512, 529, 1201])
@pytest.mark.parametrize("gamma", [1e-3, 0.03, 0.15])
def test_a_factorization_in_float32_keeps_four_digits(kernel, rows, gamma):
    X, y, T = held_out(rows, 30)
    X = X.astype(np.float32)
    model = GDA(kernel=kernel, gamma=gamma).fit(X, y)
    expected = factored(model, X.astype(float), y)
    assert_close(model.transform(T), expected.transform(T), 1e-4)
    assert_close(model.predict_proba(T), expected.predict_proba(T), 1e-4)


@pytest.mark.parametrize("rows", [520, N])
@pytest.mark.parametrize("alpha", [0.04, 0.1])
def test_a_smooth_kernel_on_overlapping_classes_keeps_four_digits_in_float32(rows, alpha):
    rng = np.random.default_rng(rows)
    y = rng.integers(4, size=rows)
    X = (rng.normal(size=(rows, 4)) + 0.3 * rng.normal(size=(4, 4))[y]).astype(np.float32)
    model = GDA(kernel="laplacian", gamma=0.005, alpha=alpha).fit(X, y)
    T = rng.normal(size=(100, 4))
    assert_close(model.transform(T), factored(model, X.astype(float), y).transform(T), 1e-4)


@pytest.mark.parametrize("alpha", [1e-3, 1e-7])
def test_a_small_alpha_goes_on_to_the_factorization(alpha):
    X, y, T = held_out(N, 12)
    model = GDA(alpha=alpha).fit(X, y)
    assert_close(model.predict_proba(T), factored(model, X, y).predict_proba(T), 1e-6)


def test_steps_that_prove_too_slow_go_on_to_the_factorization():
    # Each row has one near twin, which a sample of the rows hardly shows.
    X, y, T = held_out(N + 200, 30, 2)
    rng = np.random.default_rng(1)
    X = np.vstack([X, X + rng.normal(size=X.shape) * np.geomspace(1e-3, 0.3, len(X))[:, None]])
    y = np.concatenate([y, rng.permutation(y)])
    model = GDA(alpha=1e-5, gamma=0.3).fit(X, y)
    expected = factored(model, X, y)
    assert_close(model.transform(T), expected.transform(T), 1e-7)
    assert_close(model.temperature_, expected.temperature_, 1e-7)


@pytest.mark.parametrize("kind", ["copies", "copies in a row", "rare class", "few values"])
def test_the_temperature_serves_new_rows_as_well_as_the_exact_one(kind):
    n = 4500  # These take more probes.
    X, y = gaussians(n + 2000, 4)
    if kind == "few values":
        X = np.round(2 * X)
    if kind == "rare class":
        y[::150] = 3
        X[::150, 0] += 4
    rows = np.arange(n)
    if kind.startswith("copies"):
        rows = rows // 5 if kind == "copies in a row" else rows % (n // 5)
    model = GDA(alpha=1).fit(X[rows], y[rows])
    expected = factored(model, X[rows], y[rows])
    assert_iterated(model, expected)
    losses = [log_loss(y[n:], each.predict_proba(X[n:])) for each in (model, expected)]
    assert losses[0] < 1.002 * losses[1]


def test_groups_need_no_leverages():
    X, y, T = held_out(N, 4)
    groups = np.arange(N) // 100
    y[groups == 0] = 3  # One fold lacks this class.
    model = GDA(alpha=3).fit(X, y, groups)
    assert_close(model.predict_proba(T), factored(model, X, y, groups).predict_proba(T), 1e-7)


def test_a_search_takes_each_alpha_by_its_own_route():
    X, y = gaussians(N + 300, 4)
    alphas, split = [1e-5, 3, 0.3, 1e-4], (np.arange(N), np.arange(N, N + 300))
    search = KernelDiscriminantAnalysisCV(alphas, [0.2], [split], "neg_log_loss").fit(X, y)
    for alpha, score in zip(alphas, search.cv_results_["mean_test_score"], strict=True):
        model = GDA(alpha=alpha, gamma=0.2).fit(X[:N], y[:N])
        assert -score == pytest.approx(log_loss(y[N:], model.predict_proba(X[N:])), rel=1e-7)


@pytest.mark.parametrize("instruction_set", AVAILABLE[:-1])
def test_each_instruction_set_gives_the_same_scores(instruction_set, tmp_path):
    X, y, T = held_out(N, 4)
    script = f"""
import numpy as np
from dafast import GDA
from helpers import held_out
X, y, T = held_out({N}, 4)
np.save({str(tmp_path / "scores")!r}, [GDA().fit(X.astype(t), y).transform(T) for t in "df"])
"""
    path = os.pathsep.join([str(Path(__file__).parent), os.environ.get("PYTHONPATH", "")])
    run_python("-c", script, DAFAST_ISA=instruction_set, OMP_NUM_THREADS="3", PYTHONPATH=path)
    double, single = np.load(tmp_path / "scores.npy")
    expected = GDA().fit(X, y).transform(T)
    assert_close(double, expected)
    assert_close(single, expected, 1e-4)


def test_progress_moves_on_through_the_steps_and_can_stop_them():
    X, y = gaussians(9000, 5)
    options = GDA(alpha=0.03).fit(X[:99], y[:99])._model.options
    shares = []

    def stop_during_the_steps(share):
        shares.append(share)
        if share > 0.2:  # The Gram matrix is a twentieth of the work.
            raise KeyboardInterrupt

    with threadpool_limits(1), pytest.raises(KeyboardInterrupt):
        options.fit((X, y.astype(np.int32), 3, None, None), stop_during_the_steps)
    assert shares == sorted(shares)
