"""The core's models and statistics as bytes, to send them to another process of a fit."""

from typing import Any

from .. import _core


def to_bytes(content: Any) -> bytes:
    file = _core.ModelFile(content, [], [], {}, True)
    file.shows_rows = True
    return file.to_bytes()


def from_bytes(stored: bytes) -> Any:
    return _core.ModelFile.from_bytes(stored).content
