"""The devices that the tests use: simulated ones everywhere, and CUDA where there is any."""

import importlib
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pytest

from dafast._data import placement

SIMULATED = ["strict-device1", "torch-cpu", "jax-cpu"]
CUDA = ["torch-cuda", "cupy-cuda", "jax-cuda"]
WITHOUT_FLOAT64 = ["strict-no_float64"]


class Place(NamedTuple):
    name: str
    move: Callable[[np.ndarray], Any]

    def put(self, values):
        if self.name.startswith("strict") and np.asarray(values).dtype == np.float16:
            pytest.skip("the standard has no float16")
        return self.move(np.array(values, order="C"))

    def fetch(self, result):
        """A result on the host, which must have been on this device and in its library."""
        example = self.put(np.zeros(1, np.float32))
        assert type(result) is type(example)
        assert result.device == example.device
        return placement.on_host(result)


def _mover(library, device):
    if library == "strict":
        xp = importlib.import_module("array_api_strict")
        return partial(xp.asarray, device=xp.Device(device))
    xp = pytest.importorskip(library)
    if library == "torch" and (device == "cpu" or xp.cuda.is_available()):
        return partial(xp.asarray, device=device)
    if library == "cupy" and xp.cuda.is_available():
        return xp.asarray
    if library == "jax" and (device == "cpu" or xp.default_backend() == "gpu"):
        return partial(xp.device_put, device=xp.devices(device)[0])
    pytest.skip(f"{library} has no {device} device")


def enter(name, monkeypatch):
    """Yields a `Place` whose arrays take the device's path, in several blocks however small."""
    from dafast._data import device, device_kernels, device_rows

    library, where = name.split("-")
    place = Place(name, _mover(library, where))
    if where == "cpu":
        monkeypatch.setattr(placement, "_is_cpu", lambda device: False)
    monkeypatch.setattr(device_rows, "FEWEST_ENTRIES", 0)
    monkeypatch.setattr(device, "BLOCK_BYTES", 2**17)
    monkeypatch.setattr(device_kernels, "PANEL_COLUMNS", 160)
    if library != "jax":
        yield place
        return
    with importlib.import_module("jax").enable_x64(True):
        yield place
