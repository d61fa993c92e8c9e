"""dafast's estimators as operators of skl2onnx."""

import functools
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from onnx import helper
from skl2onnx import get_model_alias, update_registered_converter, update_registered_parser
from skl2onnx._parse import _parse_sklearn_classifier, sklearn_parsers_map
from skl2onnx.common.data_types import (
    DoubleTensorType,
    FloatTensorType,
    Int64TensorType,
    StringTensorType,
)
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline

import dafast

from .._estimators.base import Discriminant
from ._graph import OPSET
from ._models import build_graph, exported_labels

_OPTIONS = {
    "transform": [True, False],
    "zipmap": [True, False, "columns"],
    "output_class_labels": [False, True],
    "nocl": [False],  # skl2onnx reads it from every classifier.
}

# The parts of each container that transform.
_TRANSFORMERS_OF: dict[type, Callable[[Any], list[Any]]] = {
    Pipeline: lambda pipeline: pipeline.steps[:-1],
    FeatureUnion: lambda union: union.transformer_list,
    ColumnTransformer: lambda columns: columns.transformers_,
}

# For each conversion under way, the ids of the estimators that stand where a transformer must.
_TRANSFORMERS: WeakKeyDictionary[Any, set[int]] = WeakKeyDictionary()


@functools.cache
def register_converters() -> None:
    for name in dafast.__all__:
        kind = getattr(dafast, name)
        if isinstance(kind, type) and issubclass(kind, Discriminant):
            alias = f"Dafast{kind.__name__}"
            update_registered_converter(
                kind, alias, _set_shapes, _convert, parser=_parse, options=_OPTIONS
            )
    for container in _TRANSFORMERS_OF:
        update_registered_parser(container, _noting_transformers(container))


def _noting_transformers(container: type) -> Callable[..., Any]:
    """skl2onnx does not tell a step where it stands, and LDA and GDA can stand anywhere."""
    usual_parser = sklearn_parsers_map[container]

    def parse(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
        for _, part, *_ in _TRANSFORMERS_OF[container](model):
            while isinstance(part, Pipeline):
                part = part[-1]
            _TRANSFORMERS.setdefault(scope, set()).add(id(part))
        return usual_parser(scope, model, inputs, custom_parsers=custom_parsers)

    return parse


def _parse(scope: Any, model: Any, inputs: Any, custom_parsers: Any = None) -> Any:
    if len(inputs) != 1 or not isinstance(inputs[0].type, FloatTensorType | DoubleTensorType):
        raise ValueError(f"{type(model).__name__} converts with one input, of float32 or float64")
    options = {"transform": id(model) in _TRANSFORMERS.get(scope, ())}
    if not scope.get_options(model, options)["transform"]:
        return _parse_sklearn_classifier(scope, model, inputs, custom_parsers=custom_parsers)
    if model.predictor().n_components == 0:
        raise ValueError(f"this {type(model).__name__} has no axes, so it cannot transform")
    operator = scope.declare_local_operator(get_model_alias(type(model)), model)
    operator.inputs = inputs
    operator.outputs.append(scope.declare_local_variable("scores", type(inputs[0].type)()))
    return operator.outputs


def _labels_of(estimator: Any) -> np.ndarray:
    """Text or int64, which are all that skl2onnx's other operators know."""
    labels = exported_labels(estimator.classes_)
    if labels.dtype.kind == "O":
        return labels
    if (labels.astype(np.int64) != labels).any():
        raise ValueError("skl2onnx takes text or int64 as labels; use predictor().to_onnx()")
    return labels.astype(np.int64)


def _set_shapes(operator: Any) -> None:
    estimator, X = operator.raw_operator, operator.inputs[0]
    n_rows, real_type = X.get_first_dimension(), type(X.type)
    if len(operator.outputs) == 1:
        operator.outputs[0].type = real_type([n_rows, estimator.predictor().n_components])
        return
    labels = _labels_of(estimator)
    label_type = StringTensorType if labels.dtype.kind == "O" else Int64TensorType
    operator.outputs[0].type = label_type([n_rows])
    operator.outputs[1].type = real_type([n_rows, len(labels)])


def _convert(scope: Any, operator: Any, container: Any) -> None:
    if container.target_opset < OPSET:
        raise ValueError(f"dafast's models need target_opset={OPSET} or later")
    estimator, X = operator.raw_operator, operator.inputs[0]
    transforms = len(operator.outputs) == 1
    results = ["scores"] if transforms else ["label", "probabilities"]
    graph = build_graph(
        estimator.predictor(),
        np.empty(0) if transforms else _labels_of(estimator),
        X.onnx_name,
        np.float64 if isinstance(X.type, DoubleTensorType) else np.float32,
        dict(zip(results, operator.output_full_names, strict=True)),
        prefix=f"{operator.onnx_name}_",
    )
    for constant in graph.constants:
        # Given a tensor, skl2onnx copies its raw bytes alone, and text has none.
        values = list(constant.string_data) or constant
        container.add_initializer(constant.name, constant.data_type, list(constant.dims), values)
    for node in graph.nodes:
        attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        container.add_node(
            node.op_type, list(node.input), list(node.output), name=node.name, **attributes
        )
