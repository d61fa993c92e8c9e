"""A predictor's calls, beside those of a fitted LDA of scikit-learn."""

import pickle
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import onnxruntime
import skl2onnx
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import dafast

from .analysis import scoring, training_rows
from .contest import OURS, Contest
from .data import Table, load


def _peer(table: Table) -> Any:
    return LinearDiscriminantAnalysis().fit(*training_rows(table))


def imported(table: Table, with_out: bool) -> Contest:
    """The probabilities from scikit-learn's own weights."""

    def ours() -> Any:
        out = np.empty((table.rows, table.classes), table.dtype) if with_out else None
        return partial(dafast.Predictor.from_sklearn(_peer(table)).predict_proba, out=out)

    makers = {OURS: ours, "svd": lambda: _peer(table).predict_proba}
    flops = 2 * table.features * table.classes
    return scoring(table, makers, lambda found: found[:200].copy(), flops, table.classes)


def projected(table: Table) -> Contest:
    """The transform from scikit-learn's own axes."""

    def ours() -> Any:
        peer = _peer(table)
        return dafast.Predictor.from_projection(peer.scalings_, peer.xbar_).transform

    makers = {OURS: ours, "svd": lambda: _peer(table).transform}
    axes = min(table.classes - 1, table.features)
    return scoring(table, makers, lambda found: found[:200].copy(), 2 * table.features * axes, axes)


def exported(table: Table) -> Contest:
    """From a fitted model to its ONNX graph. The rows only show that the graphs agree."""

    def ours() -> Any:
        predictor = dafast.LDA().fit(*training_rows(table)).predictor()
        return lambda X: predictor.to_onnx()

    def peer() -> Any:
        return partial(convert, _peer(table))

    def convert(model: Any, X: np.ndarray) -> Any:
        return skl2onnx.to_onnx(model, X[:1].astype(np.float32), options={"zipmap": False})

    def labels(graph: Any) -> np.ndarray:
        session = onnxruntime.InferenceSession(graph.SerializeToString())
        return session.run(["label"], {"X": load(table).X.astype(np.float32)})[0]

    return replace(scoring(table, {OURS: ours, "skl2onnx": peer}, labels, 0, 0), nbytes=0)


def from_moments(table: Table) -> Contest:
    """From counts, means and scatter to the labels of the rows, beside the same in NumPy."""

    def moments() -> tuple[np.ndarray, ...]:
        X, y = training_rows(table)
        classes, counts = np.unique(y, return_counts=True)
        means = np.array([X[y == k].mean(axis=0) for k in classes])
        return classes, counts, means, (X - means[y]).T @ (X - means[y])

    def ours(given: tuple[np.ndarray, ...], X: np.ndarray) -> np.ndarray:
        return dafast.LDA().fit_statistics(dafast.ClassStatistics.from_moments(*given)).predict(X)

    def by_hand(given: tuple[np.ndarray, ...], X: np.ndarray) -> np.ndarray:
        _, counts, means, within = given
        weights = np.linalg.solve(within / counts.sum(), means.T)
        return np.argmax(X @ weights + np.log(counts) - np.sum(means.T * weights, 0) / 2, axis=1)

    makers = {OURS: lambda: partial(ours, moments()), "NumPy": lambda: partial(by_hand, moments())}
    return scoring(table, makers, np.asarray, 2 * table.features * table.classes, 1)


def unpickled(table: Table) -> Contest:
    """From a model's bytes to the labels of the rows."""

    def from_bytes(model: Any) -> Any:
        stored = pickle.dumps(model)
        return lambda X: pickle.loads(stored).predict(X)

    makers = {
        OURS: lambda: from_bytes(dafast.LDA().fit(*training_rows(table)).predictor()),
        "svd": lambda: from_bytes(_peer(table)),
    }
    return scoring(table, makers, np.asarray, 2 * table.features * table.classes, 1)
