"""Export to ONNX. `Predictor.to_onnx` exports one model; `register` is for whole pipelines."""

__all__ = ["register"]

try:
    import onnx  # noqa: F401
except ImportError as error:
    raise ImportError("export to ONNX needs the onnx package: pip install onnx") from error


def register() -> None:
    """Let skl2onnx convert dafast's estimators, alone or in pipelines.

    An estimator gives labels and probabilities, or its ``transform`` where a pipeline, a feature
    union or a column transformer uses it as a transformer. The option ``{"transform": True}`` asks
    for that anywhere. It needs skl2onnx.
    """
    from ._skl2onnx import register_converters

    register_converters()
