"""Kernel functions by name."""

from .. import _core

KERNELS = _core.Kernel.Kind.__members__
#: Offsets do not change these, so "spread" leaves offsets out of their gamma.
OF_DISTANCE = ("rbf", "laplacian")
OF_PRODUCT_WITH_GAMMA = ("poly", "polynomial", "sigmoid")


def core_kernel(name: str, gamma: float | None, degree: float, coef0: float) -> _core.Kernel:
    name = "poly" if name == "polynomial" else name
    if not isinstance(name, str) or name not in KERNELS:
        known = ", ".join(kernel for kernel in KERNELS if kernel != "precomputed")
        raise ValueError(f"kernel must be one of {known}; got {name!r}")
    try:
        return _core.Kernel(KERNELS[name], gamma, degree, coef0)
    except TypeError:
        raise ValueError(
            f"gamma, degree and coef0 must be numbers; got {gamma!r}, {degree!r} and {coef0!r}"
        ) from None
