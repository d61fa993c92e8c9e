"""Contests on a machine that is busy with something else, and cliffs that a fit once had."""

import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

import dafast

from .contest import OURS, Contender, Contest, Run
from .data import Table, load
from .machine import THREADS
from .memory import Measured

_SECONDS = 2  # Hundreds of time slices, so that the mean settles.
_LOOP = """
print(flush=True)
while True: pass
"""
_FITS = """
import dafast
from sklearn.datasets import load_digits
X, y = load_digits(return_X_y=True)
print(flush=True)
while True: dafast.LDA().fit(X, y).predict(X)
"""
_NEIGHBOURS = {"dafast": [_FITS], "loops": [_LOOP] * THREADS}


def _start(program: str, stack: ExitStack) -> None:
    process = subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE)
    stack.enter_context(process)
    stack.callback(process.kill)
    assert process.stdout is not None
    process.stdout.readline()


def _mean_time(call: Callable[[], Any], seconds: float) -> Measured:
    start, calls = perf_counter(), 0
    while (elapsed := perf_counter() - start) < seconds or not calls:
        result, calls = call(), calls + 1
    return Measured(result, elapsed / calls, None)


def busy(table: Table, beside: str) -> Contest:
    """Fitting and predicting with the default threads, and on one."""

    def prepare(stack: ExitStack) -> Run:
        X, y = load(table)[:2]
        for program in _NEIGHBOURS[beside]:
            _start(program, stack)
        return Run(partial(_mean_time, lambda: dafast.LDA().fit(X, y).predict(X), _SECONDS))

    pair = {OURS: Contender(prepare), "1-thread": Contender(prepare, threads=1)}
    note = "mean times, beside another process that does the same, or a busy loop for each core"
    return Contest(pair, note=note, against_itself=True)


def new_classes(table: Table) -> Contest:
    """A stream whose every batch is a new class, against one with a tenth of the classes."""
    size = table.rows // table.classes

    def prepare(classes: int, _: ExitStack) -> Run:
        batches = load(table).X[: classes * size].reshape(classes, size, -1)
        labels = np.arange(classes).repeat(size).reshape(classes, size)

        def call() -> None:
            model = dafast.LDA()
            for X, y in zip(batches, labels, strict=True):
                model.partial_fit(X, y)

        return Run(call, None)

    counts = {OURS: table.classes, "tenth": max(table.classes // 10, 1)}
    pair = {name: Contender(partial(prepare, count)) for name, count in counts.items()}
    return Contest(pair, against_itself=True)


def slight_shrinkage(table: Table) -> Contest:
    def prepare(shrinkage: float, _: ExitStack) -> Run:
        return Run(partial(dafast.RDA(shrinkage=shrinkage).fit, *load(table)[:2]), None)

    pair = {OURS: Contender(partial(prepare, 1e-6)), "1e-5": Contender(partial(prepare, 1e-5))}
    return Contest(pair, against_itself=True)
