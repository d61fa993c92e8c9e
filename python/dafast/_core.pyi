# The compiled module is private; cpp/bindings defines it.
from typing import Any

def __getattr__(name: str) -> Any: ...
