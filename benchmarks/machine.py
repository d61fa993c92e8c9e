"""The hardware, the libraries, and the limits from which a call's floor is computed."""

import ctypes
import os
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from time import perf_counter, sleep
from typing import NamedTuple

import numpy as np
import psutil
from cpuinfo import get_cpu_info

from dafast import _core

THREADS: int = _core.build_info().threads
PAUSE = 0.2  # Seconds. Idle BLAS threads spin for about half of this.
_CACHED_BYTES = 32e6  # Less data than this may never leave the caches.


class Limits(NamedTuple):
    """For one thread while all are busy, a second."""

    flops: float
    memory_bytes: float
    cache_bytes: float


def _rate(work: Callable[[int], float]) -> float:
    rates = []
    with ThreadPoolExecutor(THREADS) as pool:
        for _ in range(8):
            start = perf_counter()
            rates.append(sum(pool.map(work, range(THREADS))) / (perf_counter() - start))
    return max(rates) / THREADS


_MEASURED: list[Limits] = []


def limits() -> Limits:
    """The best that `measure_limits` has seen. A slow spell must not flatter a call."""
    return Limits(*map(max, zip(*_MEASURED, strict=True)))


def measure_limits() -> None:
    with tempfile.TemporaryDirectory() as directory:
        path, source = f"{directory}/limits.so", str(Path(__file__).with_name("limits.cpp"))
        flags = ["-O3", "-march=native", "-ffp-contract=fast", "-shared", "-fPIC"]
        subprocess.run([os.environ.get("CXX", "c++"), *flags, source, "-o", path], check=True)
        library = ctypes.CDLL(path)
    library.multiply_add.restype = library.read_all.restype = ctypes.c_double
    library.multiply_add.argtypes = [ctypes.c_size_t]
    library.read_all.argtypes = [ctypes.c_size_t] * 3
    parts = np.ones((THREADS, max(2**26 // THREADS, 2**22)))

    def read(count: int, passes: int) -> float:
        return _rate(lambda i: library.read_all(-(-parts[i].ctypes.data // 64) * 64, count, passes))

    sleep(PAUSE)
    flops = _rate(lambda _: library.multiply_add(20_000_000))
    _MEASURED.append(Limits(flops, read(parts.shape[1], 2), read(2**15, 10_000)))


def floor(flops: float, nbytes: float, dtype: str, threads: int) -> float:
    """The seconds that the arithmetic or the memory traffic takes, whichever is more."""
    limit = limits()
    rate = limit.flops * (2 if dtype == "float32" else 1)
    bandwidth = limit.cache_bytes if nbytes < _CACHED_BYTES else limit.memory_bytes
    return max(flops / rate, nbytes / bandwidth) / min(threads, THREADS)


def describe() -> list[str]:
    build, limit = _core.build_info(), limits()
    libraries = ", ".join(f"{name} {version(name)}" for name in ("scikit-learn", "numpy", "scipy"))
    return [
        f"{get_cpu_info().get('brand_raw', 'Unknown processor')}, {THREADS} threads, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB; measured limits "
        f"{THREADS * limit.flops / 1e9:.0f} GF/s in float64, "
        f"{THREADS * limit.memory_bytes / 1e9:.0f} GB/s from memory",
        f"dafast {build.version} ({build.instruction_set}, {build.compiler}), {libraries}",
    ]
