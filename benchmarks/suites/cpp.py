"""The C++ API: one row against plain Eigen and C, and every call against itself from Python."""

from argparse import Namespace

from .. import native
from ..cases import at_most, job
from ..contest import Case
from ..data import Table

WORST_FIRST = False
BUDGET = 0.3


def cases(options: Namespace) -> list[Case]:
    row, small = Table(1, 100, 10), Table(301, 11, 3)
    large, kernel = Table(200_000, 100, 10), Table(4_000, 64, 10)
    applied = ("transform", "predict", "predict_proba")
    calls = [
        ("lda", ["fit"], [small, large]),
        ("lda", applied, [row, small, large]),
        ("qda", ["fit", *applied[1:]], [small, Table(100_000, 64, 10)]),
        ("rda", ["fit", *applied[1:]], [small, Table(100_000, 64, 10)]),
        ("gda", ["fit", *applied], [small, kernel]),
        ("function", ["gram_matrix"], [small, kernel]),
        ("function", ["scatter_matrices"], [small, large]),
        ("function", ["generalized_eigh"], [small, Table(2_000, 500, 2)]),
    ]
    path = {"executable": options.executable}
    return [
        at_most(job("cpp-eigen-lda-transform", native.against_eigen, row, 1.2, **path)),
        *(
            at_most(job("c", native.c_against_cpp, table, 1.1, method=method, **path))
            for table in (row, Table(1, 47, 7), Table(1, 331, 23))
            for method in ("transform", "predict_proba")
        ),
        *(
            job("cpp", native.against_python, table, 1, model=model, method=method, **path)
            for model, methods, tables in calls
            for method in methods
            for table in tables
        ),
    ]
