"""The core equals the reference on each instruction set, with one thread and with two."""

import json
from pathlib import Path

import pytest
from helpers import run_python

from dafast import _core

ORDER = ["baseline", "avx2", "avx512"]
IN_USE = _core.build_info().instruction_set
AVAILABLE = ORDER[: ORDER.index(IN_USE) + 1]


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("instruction_set", AVAILABLE)
def test_agreement_with_the_reference(instruction_set, threads):
    output = run_python(
        Path(__file__).with_name("agreement.py"),
        DAFAST_ISA=instruction_set,
        OMP_NUM_THREADS=str(threads),
        # Otherwise NumPy's idle threads and the core's spin against each other.
        OPENBLAS_NUM_THREADS="1",
        OMP_WAIT_POLICY="passive",
    )
    report = json.loads(output)
    assert report["instruction_set"] == instruction_set
    assert report["threads"] == (threads if report["openmp"] else 1)
    assert report["failures"] == []
