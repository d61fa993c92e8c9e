"""A predictor's arrays as ONNX nodes. docs/predictor.md defines the arrays."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import DTypeLike

from .._data.arrays import Array
from .._predictor.predictor import Predictor
from ._graph import Graph, element_type
from ._kernels import kernel_axes

type Arrays = Mapping[str, Array]

# Values of the arrays "form" and "metrics".
_QUADRATIC_FORM, _KERNEL_FORM = 1, 2
_LOW_RANK_METRIC = 2


def build_graph(
    predictor: Predictor,
    labels: Array,
    X: str,
    dtype: DTypeLike,
    outputs: Mapping[str, str],
    prefix: str = "",
) -> Graph:
    """The nodes from `X` to the results, all of `dtype` but the labels.

    `outputs` has the names to give to "scores", to "label" and "probabilities", or to all three.
    """
    arrays = predictor._model.arrays() | predictor._model.expansion()
    arrays = {name: a.astype(float) if a.dtype.kind == "f" else a for name, a in arrays.items()}
    transforms, predicts = "scores" in outputs, "label" in outputs
    # The fit has found out whether float32 keeps the results within 1e-4.
    needs_float64 = (
        arrays["form"] == _KERNEL_FORM
        or (transforms and not arrays.get("float32_transform"))
        or (predicts and not arrays.get("float32_predict"))
    )
    graph = Graph(np.float64 if needs_float64 else dtype, prefix)

    def give(result: str, name: str) -> None:
        if graph.dtype == dtype:
            graph.add("Identity", result, output=name)
        else:
            graph.add("Cast", result, to=element_type(dtype), output=name)

    if "columns" in arrays:
        X = graph.add("Gather", X, arrays["columns"], axis=1)
    if graph.dtype != dtype:
        X = graph.add("Cast", X, to=element_type(graph.dtype))
    if arrays["form"] == _QUADRATIC_FORM:
        scores, class_scores = "", _quadratic(graph, X, arrays)
    elif arrays["form"] == _KERNEL_FORM:
        scores, class_scores = _kernel(graph, X, arrays, transforms, predicts)
    else:
        scores, class_scores = _linear(graph, X, arrays, transforms, predicts)

    if predicts:
        probabilities = graph.add("Softmax", class_scores, axis=1)
        if "costs" in arrays:
            class_scores = graph.add("MatMul", probabilities, -arrays["costs"])
        numbers = graph.add("ArgMax", class_scores, axis=1, keepdims=0)
        graph.add("Gather", graph.constant(labels), numbers, output=outputs["label"])
        give(probabilities, outputs["probabilities"])
    if transforms:
        give(scores, outputs["scores"])
    return graph


def _split(values: Array, dtype: np.dtype) -> tuple[Array, Array]:
    """The nearest values of `dtype`, and what they leave. An offset needs both."""
    rounded = values.astype(dtype).astype(np.float64)
    return rounded, values - rounded


def _linear(
    graph: Graph, X: str, arrays: Arrays, transforms: bool, predicts: bool
) -> tuple[str, str]:
    """The scores on the axes and those of the classes, or "" for one that is not wanted."""
    origin, rest = _split(arrays["origin"], graph.dtype)
    centred = graph.add("Sub", X, origin)

    def apply(weights: Array, bias: Array) -> str:
        return graph.affine(centred, weights, bias - weights @ rest)

    return (
        apply(arrays["axes"], arrays["axis_bias"]) if transforms else "",
        apply(arrays["coefficients"], arrays["class_bias"]) if predicts else "",
    )


def _kernel(
    graph: Graph, X: str, arrays: Arrays, transforms: bool, predicts: bool
) -> tuple[str, str]:
    """As `_linear`. The classes are scored on all the axes."""
    axes = kernel_axes(graph, X, arrays)
    kept = np.arange(int(arrays["n_components"]))
    return (
        graph.add("Gather", axes, kept, axis=1) if transforms else "",
        graph.affine(axes, arrays["coefficients"], arrays["class_bias"]) if predicts else "",
    )


def _quadratic(graph: Graph, X: str, arrays: Arrays) -> str:
    """The scores of the classes."""
    offsets = arrays["whitener_offsets"]
    distances = []
    for k, metric in enumerate(arrays["metrics"]):
        mean, rest = _split(arrays["means"][k], graph.dtype)
        centred = graph.add("Sub", graph.add("Sub", X, mean), rest + arrays["mean_corrections"][k])
        scaled = graph.add("Mul", centred, arrays["scales"][k])
        whitener = arrays["whiteners"][offsets[k] : offsets[k + 1]]
        if len(whitener) == 0:  # Not every runtime takes an empty product.
            whitener = np.zeros((1, len(mean)))
        distance = graph.squared_norms(graph.add("MatMul", scaled, whitener.T))
        if metric == _LOW_RANK_METRIC:
            distance = graph.add("Sub", graph.squared_norms(scaled), distance)
        distances.append(distance)
    halved = graph.add("Mul", graph.add("Concat", *distances, axis=1), 0.5)
    return graph.add("Sub", arrays["class_bias"], halved)


def exported_labels(classes: Array) -> Array:
    """The labels in a type that ONNX has: text, bool, float64, int64, or uint64 if they are so."""
    labels = np.array(classes.tolist()) if classes.dtype.kind == "O" else classes
    match labels.dtype.kind:
        case "U":
            return labels.astype(object)
        case "S":
            try:
                return np.char.decode(labels, "utf-8").astype(object)
            except UnicodeDecodeError:
                raise ValueError("ONNX's text is UTF-8, but these byte labels are not") from None
        case "b":
            return labels
        case "f":
            return labels.astype(np.float64)
        case "i" | "u":
            return labels.astype(np.int64 if np.can_cast(labels.dtype, np.int64) else np.uint64)
    raise ValueError(
        f"ONNX has no type for labels of dtype {labels.dtype}; fit with numbers or text as labels"
    )
