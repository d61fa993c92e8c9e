"""Contests between a C++ call, timed by the program in cpp/, and the same call from Python."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import numpy as np

import dafast

from .contest import OURS, Contender, Contest, Run, self_timed
from .data import Table, load

_TRAINING_ROWS = 2_000  # Of the models that are applied.
_ANSWER_VALUES = 200  # As in cpp/main.cpp.


def _arrays(table: Table, method: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The training rows, their labels, and the rows to apply a model to."""
    X, y = load(table)[:2]
    if method == "generalized_eigh":
        A, B = X[::2], X[1::2]
        return A.T @ A, y[: table.features], B.T @ B
    if method in ("fit", "gram_matrix", "scatter_matrices"):
        return X, y, load(table).probe
    return *load(table.with_rows(_TRAINING_ROWS))[:2], X


def _cpp(executable: Path, table: Table, model: str, method: str, stack: ExitStack) -> Run:
    training, _, X = arrays = _arrays(table, method)
    file = stack.enter_context(NamedTemporaryFile())  # noqa: SIM115
    for array in arrays:
        array.astype(np.float64, copy=False).tofile(file)
    sizes = len(training), *X.shape, table.classes
    return self_timed([executable.resolve(), model, method, file.name, *map(str, sizes)])


def _first(values: Any) -> np.ndarray:
    return values.ravel()[:_ANSWER_VALUES].astype(np.float64)


def _python(table: Table, model: str, method: str, _: ExitStack) -> Run:
    training, y, X = _arrays(table, method)
    if method == "gram_matrix":
        return Run(partial(dafast.gram_matrix, training), _first)
    if method == "scatter_matrices":
        return Run(partial(dafast.scatter_matrices, training, y), lambda s: _first(s.within))
    if method == "generalized_eigh":
        return Run(partial(dafast.generalized_eigh, training, X), lambda pairs: _first(pairs[0]))
    fit = partial(getattr(dafast, model.upper())().fit, training, y)
    if method == "fit":
        return Run(fit, lambda fitted: _first(fitted.predict_proba(X)))
    return Run(partial(getattr(fit(), method), X), _first)


def against_python(table: Table, executable: Path, model: str, method: str) -> Contest:
    cpp = Contender(partial(_cpp, executable, table, model, method))
    python = Contender(partial(_python, table, model, method))
    return Contest({OURS: cpp, "Python": python}, against_itself=True)


def c_against_cpp(table: Table, executable: Path, method: str) -> Contest:
    c, cpp = (Contender(partial(_cpp, executable, table, api, method)) for api in ("c", "lda"))
    return Contest({OURS: c, "C++": cpp}, against_itself=True)


def against_eigen(table: Table, executable: Path) -> Contest:
    calls = {
        OURS: ("lda", "transform"),
        **{name: ("function", name) for name in ("eigen_row_major", "eigen_column_major")},
    }
    return Contest({k: Contender(partial(_cpp, executable, table, *v)) for k, v in calls.items()})
