"""The core's models and statistics as bytes, to send them to another process."""

from typing import Any

from .. import _core


def to_bytes(content: Any) -> bytes:
    return _core.ModelFile(content, [], [], {}).to_bytes()


def from_bytes(stored: bytes) -> Any:
    return _core.ModelFile.from_bytes(stored).content
