"""The speed and memory targets."""

from argparse import Namespace

from sklearn.model_selection import LeaveOneOut

from .. import functions, scaling
from ..cases import FASHION, IRIS, at_most, call, job, tenfold, threads
from ..contest import Case
from ..data import Table
from ..models import lda

WORST_FIRST = False
BUDGET = 0.5


def cases(_: Namespace) -> list[Case]:
    tall, square = Table(1_000_000, 32, 4), Table(200_000, 128, 10)
    scored, row = Table(500_000, 100, 10), Table(1, 100, 10)
    quadratic = Table(200_000, 64, 10)
    qda_proba = call("qda-predict_proba", quadratic, 6)
    gda_fit = call("gda-fit", Table(4_000, 64, 10), 2.5)
    gda_transform = call("gda-transform", Table(20_000, 64, 10), 4, trained_on=4_000)
    loo = {"model": lda, "cv": LeaveOneOut()}
    batches = {"model": lda, "size": 10_000, "against_itself": True}
    return [
        call("lda-fit", IRIS, 20),
        call("lda-fit", tall, 20),
        call("lda-fit", square, 9),
        call("lda-fit", Table(200_000, 128, 10, dtype="float32"), 10),
        call("lda-fit", FASHION, 2.8),
        call("lda-fit", Table(100_000, 256, 2_000), 16),
        call("lda-fit", Table(300, 10_000, 5), 8),
        call("lda-fit", Table(300, 3_000, 5), 150, shrinkage=0.2),
        call("lda-fit", Table(2_000, 306, 2), 6, shrinkage="auto"),
        call("lda-transform", scored, 6),
        call("lda-predict", scored, 5),
        call("lda-predict_proba", scored, 5),
        call("lda-transform", row, 50),
        call("lda-predict", row, 50),
        call("qda-fit", quadratic, 10),
        qda_proba,
        job("gram", functions.gram, Table(8_000, 64, 10), 4, kernel="rbf"),
        call("gda-fit", gda_fit.table, gda_fit.target, kda=True),
        gda_transform,
        call("gda-fit", FASHION, 3, landmarks=2_000),
        # Neighbours of the shapes above, with features that fill no vector.
        call("qda-fit", Table(180_000, 57, 8), 10),
        call("lda-predict", Table(450_000, 93, 8), 5),
        call("gda-fit", Table(4_300, 57, 8), 2.5),
        call("gda-fit", FASHION.with_rows(45_000), 3, landmarks=1_700),
        *(
            job("gram", functions.gram, Table(3_000, 47, 7), 1.3, kernel=kernel, against=2_500)
            for kernel in ("linear", "cosine")
        ),
        *(
            threads(case, 2, 1, 1.7)
            for case in (call("lda-fit", FASHION), qda_proba, gda_fit, gda_transform)
        ),
        # Even the tenth is too large for a cache, which would flatter it.
        tenfold(call("lda-fit", Table(4_000_000, 32, 4)), "rows", 11),
        tenfold(call("lda-predict", Table(4_000_000, 32, 4)), "rows", 11),
        tenfold(call("qda-fit", Table(2_000_000, 64, 10)), "rows", 11),
        job("lda-leave_one_out", functions.cross_validate, Table(1_000, 40, 4), 500, **loo),
        job("lda-search", functions.shrinkage_search, Table(20_000, 100, 10), 50),
        job("gda-search", functions.kernel_search, Table(2_000, 64, 10), 5),
        job("lda-stream", scaling.stream, Table(100_000_000, 32, 4), None),
        at_most(job("lda-partial_fit", scaling.batches, tall, 1.3, **batches)),
        at_most(job("lda-partial_fit-one_row", scaling.one_row_update, Table(1_000, 32, 4), 3)),
        job("lda-fit", scaling.sparse, Table(200_000, 2_000, 10, "sparse"), 10),
        job("lda-fit-dask", scaling.dask_workers, Table(1_000_000, 256, 10), 1.6),
    ]
