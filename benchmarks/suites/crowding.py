"""Busy cores, streams of new classes, and slight shrinkage."""

from argparse import Namespace

from .. import crowding
from ..cases import DIGITS, at_most, job
from ..contest import Case
from ..data import Table

WORST_FIRST = False
BUDGET = 0.3


def cases(_: Namespace) -> list[Case]:
    found = [
        job("lda-fit-predict-beside", crowding.busy, DIGITS, 1.5, beside="dafast"),
        job("lda-fit-predict-beside", crowding.busy, DIGITS, 1.5, beside="loops"),
        job("lda-partial_fit-new_classes", crowding.new_classes, Table(60_000, 128, 3_000), 12),
        job("rda-fit-shrinkage1e-6", crowding.slight_shrinkage, Table(63, 1_000, 4), 5),
    ]
    return [at_most(case) for case in found]
