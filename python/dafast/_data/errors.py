"""The core's errors, in the user's terms."""

from collections.abc import Callable
from typing import Any

from .. import _core
from .arrays import Array


def with_names[T](
    classes: Array | None, names: list[str] | None, call: Callable[..., T], *arguments: Any
) -> T:
    """``call(*arguments)``, whose error gives the labels of classes and the names of columns."""
    try:
        return call(*arguments)
    except ValueError as error:
        # From the end, so that the positions still to come stay right.
        for mention in reversed(vars(error).pop("mentions", [])):
            text, start = error.args[0], mention.position
            end = start + mention.length
            error.args = (
                text[:start] + _name(mention, text[start:end], classes, names) + text[end:],
            )
        raise


def _name(
    mention: _core.Mention, number: str, classes: Array | None, names: list[str] | None
) -> str:
    if mention.kind == _core.Mention.Kind.label and classes is not None:
        return str(classes[mention.index])
    if mention.kind == _core.Mention.Kind.column and names is not None:
        return f"{number} ({names[mention.index]!r})"
    return number
