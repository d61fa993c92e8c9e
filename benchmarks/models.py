"""Contests between the methods of estimators."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from sklearn import discriminant_analysis as sklearn
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline

import dafast

from . import handwritten
from .contest import NUMPY, OURS, Contender, Contest, Run, block_bytes
from .data import Table, load
from .peers import OneHotRidge, ScikitKDA

type Makers = dict[str, Callable[[], Any]]
ALPHA = 0.3
# The statistics, the threads' partial sums of them, and the model: a factor, axes and coefficients.
_STATISTICS_COPIES = 5


class Family(NamedTuple):
    """One model in each library, for one training table."""

    makers: Makers
    fit_flops: float
    fit_memory: float
    row_flops: float  # To score one row.
    same_model: bool = True  # If not, only the predicted labels can agree, and only mostly.
    stand_ins: tuple[str, ...] = ()  # Peers whose times count, though their answers differ.
    note: str = ""


def gaussian_memory(table: Table, statistics: float) -> float:
    return 16 * table.rows + _STATISTICS_COPIES * 8 * statistics + block_bytes()


def lda(table: Table, method: str, shrinkage: Any = None) -> Family:
    n, d, K = table.rows, table.features, table.classes
    solvers, note = ["lsqr", "eigen", "svd"][: 2 if shrinkage else 3], ""
    stand_ins: tuple[str, ...] = ()
    if d > n and not shrinkage:
        solvers, note = ["svd"], "d x d solvers left out: many times slower on wide data"
    elif table.is_singular and not shrinkage:
        solvers, stand_ins = ["svd", "lsqr"], ("lsqr",)
        note = "singular: eigen refuses it; lsqr may invert rounding errors, so is timed only"
    if method == "transform":
        solvers = [solver for solver in solvers if solver != "lsqr"]  # It has none.
    elif method != "fit":
        solvers = solvers[:1]  # They share the code that predicts.
    makers: Makers = {
        OURS: partial(dafast.LDA, shrinkage=shrinkage),
        **{s: partial(sklearn.LinearDiscriminantAnalysis, s, shrinkage) for s in solvers},
        NUMPY: partial(handwritten.LDA, shrinkage, table.is_singular),
    }
    r = min(n, d)
    scatters = K if shrinkage == "auto" else 1
    # Wide data's statistics are its residuals.
    memory = gaussian_memory(table, K * d + scatters * r * r) + 8 * n * d * (d > n)
    flops = n * d * r + r**3 / 3 + 2 * K * d * r
    outputs = min(K - 1, d) if method == "transform" else K - 1
    return Family(makers, flops, memory, 2 * d * outputs, stand_ins=stand_ins, note=note)


def qda(table: Table, method: str, shrinkage: float = 0.0, pooling: float = 0.0) -> Family:
    n, d, K = table.rows, table.features, table.classes
    peer = partial(sklearn.QuadraticDiscriminantAnalysis, shrinkage=shrinkage or None)
    # Only "eigen" shrinks, and the two share the code that predicts.
    solvers = ["eigen", "svd"] if method == "fit" and not shrinkage else ["eigen"]
    ours: Any = partial(dafast.RDA, pooling) if pooling else dafast.QDA
    makers: Makers = {
        OURS: partial(ours, shrinkage=shrinkage),
        **{solver: partial(peer, solver=solver) for solver in solvers},
        NUMPY: partial(handwritten.QDA, pooling, shrinkage),
    }
    return Family(
        makers,
        n * d * d + K * d**3 / 3,
        gaussian_memory(table, K * d * (d + 1)),
        K * d * d,
        stand_ins=tuple(solvers) if pooling else (),
        note="scikit-learn has no RDA: the peer is its QDA" if pooling else "",
    )


@cache
def scale_gamma(table: Table) -> float:
    return float(1 / (table.features * load(table).head.var()))


def gda(
    table: Table, method: str, kernel: str = "rbf", landmarks: int = 0, kda: bool = False
) -> Family:
    n, d, K = table.rows, table.features, table.classes
    m = min(landmarks, n // 4) or None  # Fewer in quick mode.

    def with_gamma(make: Callable[..., Any]) -> Callable[[], Any]:
        return lambda: make(gamma=scale_gamma(table))

    def nystroem(solver: str, gamma: float) -> Any:
        features = Nystroem(kernel, gamma=gamma, n_components=m, random_state=0)
        return make_pipeline(features, sklearn.LinearDiscriminantAnalysis(solver))

    stand_ins: tuple[str, ...] = ()
    common = {"kernel": kernel, "alpha": ALPHA}
    makers: dict[str, Any] = {OURS: partial(dafast.GDA, n_landmarks=m, random_state=0, **common)}
    if m:
        solvers = ["eigen"] if method != "fit" else ["eigen", "lsqr"]
        makers |= {f"Nystroem+{solver}": partial(nystroem, solver) for solver in solvers}
        flops, memory = 2 * n * m * d + n * m * m, gaussian_memory(table, m * m) + 8 * m * d
        note = "Nystroem+svd left out: several times slower"
    else:
        makers["KernelRidge"] = partial(OneHotRidge, **common)
        solving = min(n**3 / 3, 20 * 2 * n * n * K)  # A factorization, or twenty steps.
        flops, memory, note = (
            n * n * (d + 2 * K) + solving,
            max(0.62 * 8 * n * n, block_bytes()),
            "",
        )
    if kda:
        makers["scikit-kda"] = partial(ScikitKDA, alpha=ALPHA)
    if kernel == "sigmoid":
        stand_ins = ("KernelRidge",)
        note = "indefinite: no Cholesky factor, and KernelRidge's answer is unstable, so timed only"
    else:
        makers[NUMPY] = partial(handwritten.GDA, n_landmarks=m, **common)
    makers = {name: with_gamma(make) for name, make in makers.items()}
    row_flops = 2 * (m or n) * (d + K - 1)
    return Family(
        makers, flops, memory, row_flops, same_model=False, stand_ins=stand_ins, note=note
    )


def tolerance(table: Table, family: Family) -> float:
    return 0.1 if not family.same_model else 1e-2 if table.dtype == "float32" else 1e-6


def model_answer(table: Table, family: Family) -> Callable[[Any], np.ndarray]:
    data = load(table)
    if family.same_model:
        return lambda model: model.predict_proba(data.probe)
    return lambda model: model.predict(data.typical)


def fit(table: Table, model: Callable[..., Family], **settings: Any) -> Contest:
    family, weighted = model(table, "fit", **settings), table.weights == "weighted"

    def prepare(name: str, _: ExitStack) -> Run:
        (X, y, options, _head), estimator = load(table), family.makers[name]()
        call = partial(estimator.fit, X, y, **(options if name in (OURS, NUMPY) else {}))
        return Run(call, model_answer(table, family))

    contenders = {
        name: Contender(
            partial(prepare, name),
            compared=name == NUMPY or not (weighted or name in family.stand_ins),
        )
        for name in family.makers
    }
    note = "scikit-learn takes no weights: it fits without" if weighted else family.note
    return Contest(
        contenders,
        family.fit_flops,
        table.nbytes,
        family.fit_memory,
        tolerance(table, family),
        note,
    )


def _comparable(method: str, result: Any) -> np.ndarray:
    """The first rows of a result, less what the libraries leave to convention."""
    values = np.asarray(result)[:200]
    if method == "transform":  # Signs and origin.
        values = values - values.mean(axis=0)
        return values @ values.T
    if method == "decision_function":  # A constant for each row; one column for two classes.
        return values[:, None] if values.ndim == 1 else values[:, 1:] - values[:, :1]
    return np.exp(values) if method == "predict_log_proba" else values


def apply(
    table: Table, model: Callable[..., Family], method: str, trained_on: int = 0, **settings: Any
) -> Contest:
    """`method` on the table, by a model fitted on `trained_on` other rows."""
    n, d, K = table.rows, table.features, table.classes
    enough = max(2000, 5 * K, 3 * d * (K if model is qda else 1))
    training = table if table.is_real else table.with_rows(trained_on or enough)
    family = model(training, method, **settings)

    def prepare(name: str, _: ExitStack) -> Run:
        known = load(training)
        estimator = family.makers[name]().fit(known.X, known.y)
        bound, X = getattr(estimator, method), load(table).X

        def answer(result: Any) -> np.ndarray:
            if not family.same_model:
                return model_answer(training, family)(estimator)
            return _comparable(method, result if n > 1 else bound(known.head))

        return Run(partial(bound, X), answer)

    contenders = {
        name: Contender(partial(prepare, name), compared=name not in family.stand_ins)
        for name in family.makers
    }
    width = {"predict": 1, "transform": min(K - 1, d) if model is lda else K - 1}.get(method, K)
    nbytes = table.nbytes + n * width * (4 if table.dtype == "float32" else 8)
    return Contest(
        contenders,
        n * family.row_flops,
        nbytes,
        block_bytes(),
        tolerance(table, family),
        family.note,
    )
