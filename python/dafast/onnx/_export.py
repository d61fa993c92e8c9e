"""A predictor as a whole ONNX model."""

import json

import numpy as np
from numpy.typing import DTypeLike
from onnx import ModelProto, helper

from .._functions import __version__
from .._predictor.predictor import Predictor
from ._graph import OPSET, element_type
from ._models import build_graph, exported_labels


def export(predictor: Predictor, dtype: DTypeLike) -> ModelProto:
    if dtype is None or dtype not in ("float32", "float64", np.float32, np.float64):
        raise ValueError(f"dtype must be 'float32' or 'float64', got {dtype!r}")
    labels = exported_labels(predictor.classes)
    results: dict[str, tuple[np.dtype, list[int]]] = {}
    if len(labels) > 0:
        results["label"] = labels.dtype, []
        results["probabilities"] = np.dtype(dtype), [len(labels)]
    if predictor.n_components > 0:
        results["scores"] = np.dtype(dtype), [predictor.n_components]
    graph = build_graph(predictor, labels, "X", dtype, {name: name for name in results})

    values = [
        helper.make_tensor_value_info(name, element_type(kind), ["N", *row_shape])
        for name, (kind, row_shape) in {"X": (dtype, [predictor.n_features]), **results}.items()
    ]
    model = helper.make_model_gen_version(
        helper.make_graph(graph.nodes, "dafast", values[:1], values[1:], graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="dafast",
        producer_version=__version__,
    )
    described = {"classes": labels.tolist(), "feature_names": predictor.feature_names}
    helper.set_model_props(model, {key: json.dumps(v) for key, v in described.items() if v})
    return model
