"""Projecting and labelling embeddings, beside one bare affine map in onnxruntime and in NumPy."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from typing import Any

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

import dafast

from .contest import OURS, Contender, Contest, Run, block_bytes
from .data import Table, load
from .machine import THREADS

_TRAINING_ROWS_PER_CLASS = 10
_INT8_STEPS = 20  # In a standard deviation.


@cache
def fitted(table: Table) -> dafast.LDA:
    rows = max(_TRAINING_ROWS_PER_CLASS * table.classes, 10 * table.features)
    return dafast.LDA().fit(*load(replace(table, rows=rows, seed=1))[:2])


def affine_map(model: dafast.LDA, method: str) -> tuple[np.ndarray, np.ndarray]:
    """The weights, with a column for each output, and the bias."""
    if method == "predict":
        return np.ascontiguousarray(model.coef_.T), model.intercept_
    weights = np.ascontiguousarray(model.scalings_)
    return weights, -model.xbar_ @ weights


def with_numpy(weights: np.ndarray, bias: np.ndarray, method: str) -> Callable[[Any], Any]:
    def call(X: np.ndarray) -> np.ndarray:
        scores = X @ weights
        scores += bias
        return scores.argmax(axis=1) if method == "predict" else scores

    return call


def with_onnxruntime(weights: np.ndarray, bias: np.ndarray, method: str) -> Callable[[Any], Any]:
    nodes = [helper.make_node("Gemm", ["X", "weights", "bias"], ["scores"])]
    result = helper.make_tensor_value_info("scores", onnx.TensorProto.FLOAT, [None, len(bias)])
    if method == "predict":
        nodes.append(helper.make_node("ArgMax", ["scores"], ["labels"], axis=1, keepdims=0))
        result = helper.make_tensor_value_info("labels", onnx.TensorProto.INT64, [None])
    rows = helper.make_tensor_value_info("X", onnx.TensorProto.FLOAT, [None, len(weights)])
    constants = [numpy_helper.from_array(weights, "weights"), numpy_helper.from_array(bias, "bias")]
    graph = helper.make_graph(nodes, method, [rows], [result], constants)
    model = helper.make_model_gen_version(graph, opset_imports=[helper.make_opsetid("", 17)])
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    return lambda X: session.run(None, {"X": X})[0]


def _costs(table: Table, method: str) -> dict[str, Any]:
    n, d, K = table.rows, table.features, table.classes
    outputs = K if method == "predict" else min(K - 1, d)
    written = 8 * n if method == "predict" else 4 * n * outputs
    return {"flops": 2 * n * d * outputs, "nbytes": table.nbytes + written, "tolerance": 1e-3}


def against_peers(table: Table, method: str) -> Contest:
    def prepare(peer: Any, _: ExitStack) -> Run:
        model = fitted(table.with_rows(0))
        call = peer(*affine_map(model, method), method) if peer else getattr(model, method)
        return Run(partial(call, load(table).X))

    peers = {OURS: None, "onnxruntime": with_onnxruntime, "NumPy": with_numpy}
    contenders = {name: Contender(partial(prepare, peer)) for name, peer in peers.items()}
    limit = block_bytes() + 8 * table.features * table.classes  # The weights, packed twice.
    return Contest(contenders, memory_limit=limit, **_costs(table, method))


def against_float32(table: Table, method: str, dtype: str) -> Contest:
    """Rows of a narrower type, and the same values in float32."""

    def prepare(as_float32: bool, _: ExitStack) -> Run:
        X = load(table).X
        if dtype == "int8":
            X = np.clip(_INT8_STEPS * X, -128, 127)
        X = X.astype(ml_dtypes.bfloat16 if dtype == "bfloat16" else dtype)
        call = getattr(fitted(table.with_rows(0)), method)
        return Run(partial(call, X.astype(np.float32) if as_float32 else X))

    pair = {OURS: Contender(partial(prepare, False)), "float32": Contender(partial(prepare, True))}
    return Contest(pair, against_itself=True, **_costs(table, method))
