"""Time dafast on rows that are on a CUDA device, beside scikit-learn and hand-written PyTorch.

"host" is dafast on this machine's CPU, once the rows are there. Times are in milliseconds.
"""

import argparse
import os
import time
from collections.abc import Callable
from typing import Any, NamedTuple

os.environ["SCIPY_ARRAY_API"] = "1"  # scikit-learn's dispatch needs it before SciPy loads.

import numpy as np
import pandas as pd
import sklearn
import torch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import dafast

from .contest import disagreement
from .data import Table, Unavailable, fashion

_ALPHA = 0.3
_PROBE_ROWS = 200


class Case(NamedTuple):
    model: str
    method: str
    table: Table
    target: float  # Milliseconds, on an H100.
    landmarks: int | None = None

    def __str__(self) -> str:
        return f"{self.model}{self.landmarks or ''}-{self.method}-{self.table}"


CASES = [
    Case("lda", "fit", Table(10_000_000, 32, 4), 20),
    Case("lda", "fit", Table(2_000_000, 128, 10, dtype="float32"), 10),
    Case("lda", "fit", Table(60_000, 784, 10), 12),
    Case("lda", "fit", Table(1_000_000, 512, 1000, dtype="float32"), 70),
    Case("lda", "fit", Table(1_280_000, 2048, 1000, dtype="float32"), 650),
    Case("lda", "transform", Table(2_000_000, 128, 10, dtype="float32"), 1),
    Case("lda", "transform", Table(1_000_000, 512, 1000, dtype="float32"), 12),
    Case("qda", "predict_proba", Table(1_000_000, 64, 10), 14),
    Case("gda", "fit", Table(40_000, 784, 10, "fashion"), 1000),
    Case("gda", "fit", Table(60_000, 784, 10, "fashion"), 1000, landmarks=5000),
]


def rows_of(table: Table) -> tuple[torch.Tensor, torch.Tensor]:
    """Made on the device, like `data.generate`'s, because the largest take 10 GB."""
    if table.is_real:
        X, y = fashion("train", table.rows)
        return torch.asarray(X, device="cuda"), torch.asarray(y, device="cuda")
    torch.manual_seed(table.seed)
    options = {"dtype": getattr(torch, table.dtype), "device": "cuda"}
    y = torch.randint(table.classes, (table.rows,), device="cuda")
    means = torch.randn(table.classes, table.features, **options) * 2.5 / table.features**0.5
    return torch.randn(table.rows, table.features, **options).add_(means[y]), y


# By hand. These check nothing, and the kernel models stop at the ridge regression.


def class_means(X: torch.Tensor, y: torch.Tensor, K: int) -> torch.Tensor:
    return X.new_zeros(K, X.shape[1]).index_add_(0, y, X) / y.bincount(minlength=K)[:, None]


def lda_fit(X: torch.Tensor, y: torch.Tensor, K: int) -> torch.Tensor:
    means = class_means(X, y, K)
    residuals = X - means[y]
    root = torch.linalg.cholesky((residuals.T @ residuals).double() / len(X))
    centred = (means - means.mean(dim=0)).double()
    whitened = torch.linalg.solve_triangular(root, centred.T, upper=False)
    if X.shape[1] < K:
        directions = torch.linalg.eigh(whitened @ whitened.T)[1]
    else:
        directions = whitened @ torch.linalg.eigh(whitened.T @ whitened)[1]
    return torch.linalg.solve_triangular(root.T, directions, upper=True)


def lda_transform(model: Any, X: torch.Tensor) -> Callable[[], torch.Tensor]:
    axes = torch.tensor(model.scalings_, device="cuda")
    bias = -torch.tensor(model.xbar_, device="cuda") @ axes
    return lambda: torch.addmm(bias, X, axes)


def qda_predict_proba(model: Any, X: torch.Tensor) -> Callable[[], torch.Tensor]:
    means = torch.tensor(model.means_, device="cuda")
    pairs = zip(model.rotations_, model.scalings_, strict=True)
    whiteners = torch.tensor(np.stack([axes / np.sqrt(v) for axes, v in pairs]), device="cuda")
    bias = torch.tensor(np.log(model.priors_) - np.log(model.scalings_).sum(1) / 2, device="cuda")

    def call() -> torch.Tensor:
        distances = [((X - m) @ W).square().sum(1) for m, W in zip(means, whiteners, strict=True)]
        return (bias - torch.stack(distances, dim=1) / 2).softmax(dim=1)

    return call


def gda_fit(X: torch.Tensor, y: torch.Tensor, landmarks: int | None) -> torch.Tensor:
    gamma, targets = 1 / X.var(dim=0).sum(), torch.nn.functional.one_hot(y).double()

    def rbf(A: torch.Tensor, B: torch.Tensor) -> torch.Tensor:
        gram = torch.addmm(B.square().sum(1), A, B.T, alpha=-2).add_(A.square().sum(1)[:, None])
        return gram.mul_(-gamma).exp_()

    if landmarks is None:
        matrix = rbf(X, X)
        matrix.diagonal().add_(_ALPHA)
    else:
        support = X[torch.randperm(len(X), device="cuda")[:landmarks]]
        features = rbf(X, support)
        matrix = features.T @ features + _ALPHA * rbf(support, support)
        targets = features.T @ targets
    return torch.cholesky_solve(targets, torch.linalg.cholesky(matrix))


def best_time(call: Callable[[], Any], budget: float) -> tuple[float, Any]:
    """The least of the calls that fit in `budget` seconds, in milliseconds, and their result."""
    time.sleep(0.2)  # Idle BLAS threads spin for a while.
    times: list[float] = []
    # The first call loads the device's kernels, so it counts only if it is very slow anyway.
    while sum(times) < 5 and (len(times) < 4 or sum(times[1:]) < budget):
        result = None
        torch.cuda.synchronize()
        start = time.perf_counter()
        result = call()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return 1e3 * min(times), result


def time_sklearn(case: Case, X: torch.Tensor, y: torch.Tensor, budget: float) -> float | str:
    if case.model != "lda":
        return "not supported"
    with sklearn.config_context(array_api_dispatch=True):
        peer = LinearDiscriminantAnalysis()
        try:
            if case.method == "fit":
                return best_time(lambda: peer.fit(X, y), budget)[0]
            peer.fit(X, y)
            return best_time(lambda: peer.transform(X), budget)[0]
        except RuntimeError:  # cuSOLVER refuses the SVD of so many entries.
            return "fails"


def run(case: Case, budget: float, alone: bool) -> dict[str, Any]:
    X, y = rows_of(case.table)
    estimator = getattr(dafast, case.model.upper())()
    if case.model == "gda":
        estimator.set_params(alpha=_ALPHA, n_landmarks=case.landmarks, random_state=0)
    probe = ((X[:_PROBE_ROWS] + X[-_PROBE_ROWS:]) / 2).cpu().numpy()

    def time_dafast(X: Any, y: Any) -> tuple[float, np.ndarray]:
        if case.method == "fit":
            return best_time(lambda: estimator.fit(X, y), budget)[0], estimator.predict_proba(probe)
        milliseconds, result = best_time(lambda: getattr(estimator, case.method)(X), budget)
        return milliseconds, torch.as_tensor(result[:_PROBE_ROWS]).cpu().numpy()

    if case.method != "fit":
        estimator.fit(X, y)
    torch.cuda.reset_peak_memory_stats()
    held = torch.cuda.memory_allocated()
    ours, answer = time_dafast(X, y)
    row = {"case": str(case), "dafast": ours, "target": case.target}
    row["device MB"] = (torch.cuda.max_memory_allocated() - held) / 1e6
    if alone:
        return row

    if case.model == "gda":
        row["by hand"] = best_time(lambda: gda_fit(X, y, case.landmarks), budget)[0]
    elif case.method == "fit":
        row["by hand"] = best_time(lambda: lda_fit(X, y, case.table.classes), budget)[0]
    else:
        prepare = lda_transform if case.model == "lda" else qda_predict_proba
        row["by hand"] = best_time(prepare(estimator, X), budget)[0]
    row["scikit-learn"] = time_sklearn(case, X, y, budget)
    row["host"], expected = time_dafast(X.cpu().numpy(), y.cpu().numpy())
    row["off host by"] = disagreement(answer, expected)
    return row


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu", description=__doc__)
    parser.add_argument("-k", default="", metavar="TEXT", help="only cases whose names have it")
    parser.add_argument("--budget", type=float, default=0.5, help="seconds for each contender")
    parser.add_argument("--alone", action="store_true", help="time only dafast on the device")
    options = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("PyTorch finds no CUDA device")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, ", end="")
    print(f"scikit-learn {sklearn.__version__}")
    dafast.show_config()
    rows, agree = [], True
    for case in (case for case in CASES if options.k in str(case)):
        try:
            rows.append(run(case, options.budget, options.alone))
        except Unavailable as reason:
            print(f"{case}: {reason}")
            continue
        agree &= rows[-1].get("off host by", 0) <= (1e-4 if case.table.dtype == "float32" else 1e-6)
        torch.cuda.empty_cache()
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.4g}".format))
    return 0 if agree else 1


if __name__ == "__main__":
    raise SystemExit(main())
