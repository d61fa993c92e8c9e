"""Decoding over time, generalization, permutation tests and searchlights."""

from argparse import Namespace
from dataclasses import replace

from .. import decoding
from ..cases import job
from ..contest import Case
from ..data import Table

WORST_FIRST = False
BUDGET = 0.5


def _tasks(epochs: Table, shrinkage: float | str, times: int, count: int, size: int) -> list[Case]:
    voxels = replace(epochs, features=5_000)
    tasks = [  # Each ends in its targets over scikit-learn and over NumPy.
        ("sliding", decoding.over_time, epochs, {"times": times, "generalize": False}, 200, 6),
        ("generalizing", decoding.over_time, epochs, {"times": times, "generalize": True}, 60, 10),
        ("permutations", decoding.permutations, epochs, {"times": times, "count": count}, 5_000, 2),
        ("searchlight", decoding.searchlight, voxels, {"size": size}, 600, 8),
    ]
    return [
        replace(job(name, make, table, target, shrinkage=shrinkage, **options), numpy_target=numpy)
        for name, make, table, options, target, numpy in tasks
    ]


def cases(_: Namespace) -> list[Case]:
    found = []
    for classes, shrinkage in ((2, 0.1), (4, 0.1), (2, "oas"), (4, "oas")):
        found += _tasks(Table(300, 64, classes), shrinkage, times=250, count=1_000, size=27)
    # A neighbouring shape, which nothing was tuned to.
    for classes, shrinkage in ((2, 0.2), (2, "oas"), (4, "oas")):
        found += _tasks(Table(347, 58, classes), shrinkage, times=281, count=1_201, size=33)
    for epochs, times in ((Table(300, 64, 2), 250), (Table(347, 58, 2), 281)):
        referenced = job("referenced", decoding.average_referenced, epochs, 200, times=times)
        found.append(replace(referenced, numpy_target=6))
    return found
