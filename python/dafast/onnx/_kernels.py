"""The axes of a kernel model, from the kernel's values between the input and the support rows."""

from collections.abc import Mapping

import numpy as np
from onnx import helper
from scipy import sparse

from .. import _core
from .._data.arrays import Array
from .._predictor.expansion import ExpandedAxes
from ._graph import Graph, Result, check_size, element_type

# |x|^2 + |y|^2 - 2 x.y is off by the rounding of its terms. Past this, the core too takes exact
# differences instead.
_LARGEST_EXPONENT = 1e4


def kernel_axes(graph: Graph, X: str, arrays: Mapping[str, Array]) -> str:
    if "expansion_origin" in arrays:
        axes = ExpandedAxes(arrays, _dense_support(arrays), graph.put, Result.where)
        return str(axes(Result(graph, X)).name)
    return graph.affine(_kernel_values(graph, X, arrays), arrays["axes"], arrays["axis_bias"])


def _kernel_values(graph: Graph, X: str, arrays: Mapping[str, Array]) -> str:
    """A column for each support row."""
    kind = _core.Kernel.Kind(int(arrays["kernel"])).name
    if kind == "precomputed":
        return graph.add("Gather", X, arrays["support_columns"], axis=1)
    gamma, coef0 = float(arrays["gamma"]), float(arrays["coef0"])
    rows = graph.add("Sub", X, arrays["origin"])
    support = _dense_support(arrays) - arrays["origin"]
    match kind:
        case "linear":
            return graph.add("MatMul", rows, support.T)
        case "poly":
            products = graph.affine(rows, gamma * support, coef0)
            return graph.add("Pow", products, arrays["degree"])
        case "sigmoid":
            return graph.add("Tanh", graph.affine(rows, gamma * support, coef0))
        case "cosine":
            return _cosine(graph, rows, support)
        case "laplacian":
            return _decay(graph, rows, support, gamma, squared=False)
        case "rbf":
            return _rbf(graph, rows, support, gamma)
    raise ValueError(f"the {kind} kernel cannot be exported")


def _dense_support(arrays: Mapping[str, Array]) -> Array:
    if "support" in arrays:
        return arrays["support"]
    parts = arrays["support_values"], arrays["support_indices"], arrays["support_offsets"]
    n_rows, n_columns = len(parts[2]) - 1, len(arrays["origin"])
    check_size(8 * n_rows * n_columns)
    return sparse.csr_array(parts, shape=(n_rows, n_columns)).toarray()


def _cosine(graph: Graph, rows: str, support: Array) -> str:
    least = np.finfo(np.float64).tiny  # With it, a row of zeros has a cosine of 0.
    directions = support / np.maximum(np.linalg.norm(support, axis=1, keepdims=True), least)
    lengths = graph.add("Max", graph.add("Sqrt", graph.squared_norms(rows)), least)
    return graph.add("MatMul", graph.add("Div", rows, lengths), directions.T)


def _rbf(graph: Graph, rows: str, support: Array, gamma: float) -> str:
    norms = np.square(support).sum(axis=1)
    if not gamma * norms.max() < _LARGEST_EXPONENT:
        return _decay(graph, rows, support, gamma, squared=True)
    with_support = graph.affine(rows, 2 * gamma * support, -gamma * norms)
    own = graph.add("Mul", graph.squared_norms(rows), gamma)
    return graph.add("Exp", graph.add("Sub", with_support, own))


def _decay(graph: Graph, rows: str, support: Array, gamma: float, squared: bool) -> str:
    """exp(-gamma * the sum of the absolute or the squared differences).

    It adds one feature at a time. All at once would take rows x support x features of memory.
    """
    step = Graph(graph.dtype, f"{graph.prefix}step_")
    total, column, support_column = (step.prefix + name for name in ("total", "x", "support"))
    difference = step.add("Sub", column, support_column)
    term = step.add("Mul", difference, difference) if squared else step.add("Abs", difference)
    shapes: dict[str, list[int | None]] = {
        total: [None, len(support)],
        column: [None, 1],
        support_column: [len(support)],
        step.add("Add", total, term): [None, len(support)],
    }
    real = element_type(graph.dtype)
    values = [helper.make_tensor_value_info(name, real, shape) for name, shape in shapes.items()]
    body = helper.make_graph(step.nodes, "add_one_feature", values[:3], values[3:])

    zeros = graph.add("Mul", graph.add("Gather", rows, [0], axis=1), np.zeros(len(support)))
    columns = graph.add("Unsqueeze", graph.add("Transpose", rows), [2])
    distances = graph.add("Scan", zeros, columns, support.T, body=body, num_scan_inputs=2)
    return graph.add("Exp", graph.add("Mul", distances, -gamma))
