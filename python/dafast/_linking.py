"""Where C and C++ programs find the library that came with this package."""

import sys
from pathlib import Path

from . import _core

# Not the directory of this file, which an editable install leaves in the checkout.
_PREFIX = Path(_core.__file__).resolve().parent


def get_include() -> str:
    """The directory that holds ``dafast/dafast.h`` and ``dafast/dafast.hpp``."""
    return str(_PREFIX / "include")


def get_cmake_dir() -> str:
    """The directory of the CMake package. Pass it as ``dafast_DIR``."""
    return str(_PREFIX / "lib" / "cmake" / "dafast")


def get_library_dir() -> str:
    """The directory of the shared libraries: the core, ``dafast``, and the C API, ``dafast_c``."""
    return str(_PREFIX if sys.platform == "win32" else _PREFIX / "lib")
