"""The contest for Fisher's eigenproblem, whose A has a low rank."""

from functools import partial
from typing import Any

import scipy.linalg

import dafast

from .contest import OURS, Contest
from .data import Table, load
from .functions import contenders


def scatter_pair(table: Table) -> Contest:
    """Every discriminant axis, from the between-class and within-class scatter."""
    d = table.features
    count = min(table.classes - 1, d)

    def pair() -> tuple:
        scatter = dafast.scatter_matrices(*load(table)[:2])
        return scatter.between, scatter.within

    def peer(A: Any, B: Any) -> tuple:
        values, vectors = scipy.linalg.eigh(A, B, subset_by_index=(d - count, d - 1))
        return values[::-1], vectors[:, ::-1]

    calls = {OURS: partial(dafast.generalized_eigh, n_components=count), "scipy-gvx": peer}
    # Factor B, check the root of A, and take each vector through the factor and back.
    flops = d**3 / 3 + 3 * d * d * count
    entrants = contenders(calls, pair, lambda pairs: pairs[0] * pairs[1] ** 2)
    return Contest(entrants, flops, 16 * d * d)
