"""dafast alone, at ten times the rows, features and classes, and on 64 threads."""

from argparse import Namespace

from .. import functions, scaling
from ..cases import call, job, tenfold, threads
from ..contest import Case
from ..data import Table

WORST_FIRST = True
BUDGET = 0.3

_ALLOWANCE = 1.1  # Over the growth that the mathematics needs.


def needed_growth(case: Case, axis: str) -> float:
    """Of the arithmetic or of the bytes moved, whichever grows more."""
    large, small = case.contest(case.table), case.contest(scaling.tenth(case.table, axis))
    return max(large.flops / small.flops, large.nbytes / small.nbytes)


def cases(_: Namespace) -> list[Case]:
    # Each is the larger shape of its pair.
    by_axis = {
        "rows": [
            *(
                call(name, Table(2_000_000, 50, 10))
                for name in ("lda-fit", "lda-transform", "lda-predict_proba", "qda-fit")
            ),
            call("qda-predict", Table(500_000, 50, 10)),
            call("lda-fit", Table(2_000, 20_000, 10)),
            job("gram", functions.gram, Table(8_000, 50, 10), None),
            call("gda-fit", Table(10_000, 50, 10)),
            call("gda-fit", Table(300_000, 50, 10), landmarks=500),
            call("gda-predict", Table(100_000, 50, 10)),
        ],
        "features": [
            *(call(name, Table(100_000, 1_000, 10)) for name in ("lda-fit", "lda-transform")),
            call("lda-fit", Table(300, 100_000, 10)),
            call("qda-fit", Table(100_000, 500, 10)),
            call("qda-predict", Table(20_000, 500, 10)),
            job("gram", functions.gram, Table(3_000, 1_000, 10), None),
            call("gda-fit", Table(3_000, 1_000, 10)),
        ],
        "classes": [
            call("lda-fit", Table(500_000, 100, 1_000)),
            call("lda-fit", Table(500_000, 100, 20_000)),
            call("lda-predict", Table(50_000, 100, 2_000)),
            call("lda-predict_proba", Table(50_000, 100, 500)),
            call("qda-fit", Table(500_000, 50, 1_000)),
            call("qda-predict", Table(20_000, 50, 200)),
            call("gda-fit", Table(3_000, 50, 300)),
        ],
    }
    crowded = [
        call("lda-fit", Table(200_000, 128, 10)),
        call("lda-fit", Table(50_000, 1_000, 10)),
        call("lda-fit", Table(100_000, 256, 2_000)),
        call("lda-fit", Table(300, 10_000, 5)),
        call("lda-predict_proba", Table(500_000, 100, 10)),
        call("qda-fit", Table(200_000, 200, 50)),
        call("qda-predict_proba", Table(200_000, 64, 10)),
        job("gram", functions.gram, Table(4_000, 64, 10), None),
        call("gda-fit", Table(4_000, 64, 10)),
        call("gda-fit", Table(50_000, 64, 10), landmarks=1_000),
    ]
    return [
        *(
            tenfold(case, axis, _ALLOWANCE * needed_growth(case, axis))
            for axis, each in by_axis.items()
            for case in each
        ),
        *(threads(case, 64, 2, None) for case in crowded),
    ]
