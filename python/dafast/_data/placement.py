"""Whether an array is on a device such as a GPU, and the way back to the host.

This and `device.Device.working` hold all that differs among PyTorch, CuPy and JAX. None of them
is imported: a user who has such an array has imported its library.
"""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

_ARRAY_TYPES = {"torch": "Tensor", "cupy": "ndarray", "jax": "Array"}


def library_of(X: Any) -> str | None:
    """The name of one of those three, "other" for any other array but NumPy's, or None."""
    if isinstance(X, np.ndarray) or not hasattr(type(X), "__dlpack__"):
        return None
    for library, name in _ARRAY_TYPES.items():
        if isinstance(X, getattr(sys.modules.get(library), name, ())):
            return library
    return "other" if hasattr(type(X), "__array_namespace__") else None


def is_on_device(X: Any) -> bool:
    """Whether `X` lies on one device other than the CPU."""
    library = library_of(X)
    if library == "jax" and not hasattr(getattr(X, "device", None), "platform"):
        return False  # It is spread over several, or is being traced.
    return library is not None and not _is_cpu(X.device)


def is_device_matrix(X: Any) -> bool:
    """Whether `X` is rows of real numbers on a device. The host says what is wrong with others."""
    return is_on_device(X) and X.ndim == 2 and 0 not in X.shape and "complex" not in dtype_name(X)


def _is_cpu(device: Any) -> bool:
    return "cpu" in str(device).lower()


def dtype_name(X: Any) -> str:
    """Such as "float32", whatever the library."""
    return str(X.dtype).rpartition(".")[2]


def is_narrow_float(X: Any) -> bool:
    """Whether `X` holds float32, or a shorter type all of whose values float32 has."""
    return dtype_name(X).startswith(("float32", "float16", "bfloat16", "float8"))


def on_host(X: Any) -> Any:
    """Another library's array as a NumPy array; anything else as it is."""
    library = library_of(X)
    return X if library is None else _to_numpy(X, library)


def _to_numpy(X: Any, library: str) -> NDArray[Any]:
    if library == "torch":
        X = X.detach().cpu()
        return (X.float() if is_narrow_float(X) else X).numpy(force=True)
    if library == "cupy":
        values = X.get()
    elif library == "jax" or _is_cpu(X.device):
        values = np.asarray(X)
    else:
        values = np.from_dlpack(X, device="cpu")
    return values.astype(np.float32, copy=False) if is_narrow_float(X) else values
