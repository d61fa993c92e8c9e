"""An ONNX graph under construction."""

from functools import partialmethod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

#: The oldest operator set in which every node here means what it does today.
OPSET = 13
_MOST_BYTES = 2**31  # Protocol Buffers can hold no more in one message.


def element_type(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def check_size(n_bytes: int) -> None:
    if n_bytes >= _MOST_BYTES:
        raise ValueError(
            f"this model takes {n_bytes / 2**30:.1f} GiB as dense arrays, but an ONNX model holds "
            "less than 2 GiB; use fewer landmarks or columns, or deploy it through the C API"
        )


class Graph:
    """Nodes that compute in `dtype`. Every name that it makes starts with `prefix`."""

    def __init__(self, dtype: DTypeLike, prefix: str) -> None:
        self.dtype = np.dtype(dtype)
        self.prefix = prefix
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._n_bytes = 0

    def add(self, operator: str, *inputs: Any, output: str | None = None, **attributes: Any) -> str:
        """Add a node, and return the name of its result. An input is a name, or else numbers."""
        names = [each if isinstance(each, str) else self._numbers(each) for each in inputs]
        name = f"{self.prefix}{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output or name], name, **attributes))
        return output or name

    def constant(self, values: np.ndarray) -> str:
        """The name of an array that keeps its own type."""
        self._n_bytes += values.nbytes
        check_size(self._n_bytes)
        name = f"{self.prefix}constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(values, name))
        return name

    def _numbers(self, values: Any) -> str:
        array = np.asarray(values)
        return self.constant(array.astype(self.dtype if array.dtype.kind == "f" else np.int64))

    def put(self, values: np.ndarray) -> Result:
        return Result(self, self._numbers(values))

    def affine(self, rows: str, weights: np.ndarray, bias: np.ndarray | float) -> str:
        """``rows @ weights.T + bias``"""
        return self.add("Add", self.add("MatMul", rows, weights.T), bias)

    def squared_norms(self, rows: str) -> str:
        """One column."""
        return self.add("ReduceSum", self.add("Mul", rows, rows), [1])


class Result:
    """A value in a graph. Arithmetic on it adds nodes, so code for arrays can build a graph."""

    def __init__(self, graph: Graph, name: str) -> None:
        self.graph, self.name = graph, name

    def _apply(self, operator: str, *others: Result | float) -> Result:
        inputs = [other.name if isinstance(other, Result) else float(other) for other in others]
        return Result(self.graph, self.graph.add(operator, self.name, *inputs))

    __abs__ = partialmethod(_apply, "Abs")
    __add__ = partialmethod(_apply, "Add")
    __lt__ = partialmethod(_apply, "Less")
    __matmul__ = partialmethod(_apply, "MatMul")
    __mul__ = partialmethod(_apply, "Mul")
    __pow__ = partialmethod(_apply, "Pow")
    __sub__ = partialmethod(_apply, "Sub")
    __truediv__ = partialmethod(_apply, "Div")
    where = partialmethod(_apply, "Where")
