"""Projecting and labelling float32 embeddings, and narrower ones."""

from argparse import Namespace

from .. import embeddings
from ..cases import at_most, job
from ..contest import Case
from ..data import Table

WORST_FIRST = False
BUDGET = 0.3

# For each number of rows, the targets for 9 axes and for 128.
_TARGETS = {1: (2, 1.2), 32: (1.2, 1.2), 1_000: (1.05, 1.05), 200_000: (1.5, 1.05)}
# The same targets are set for these many rows of 384 features, on 7 and 150 axes.
_NEAR_ROWS = (1, 45, 1_301, 170_003)


def cases(_: Namespace) -> list[Case]:
    targets = {
        Table(rows, 512, classes, dtype="float32"): target
        for rows, pair in _TARGETS.items()
        for classes, target in zip((10, 129), pair, strict=True)
    }
    neighbours = {
        Table(near, 384, classes, dtype="float32"): target
        for near, pair in zip(_NEAR_ROWS, _TARGETS.values(), strict=True)
        for classes, target in zip((8, 151), pair, strict=True)
    }
    crowded = Table(10_000, 512, 2_400, "correlated", "float32")
    return [
        *(
            job("lda", embeddings.against_peers, table, target, method=method)
            for table, target in (targets | neighbours).items()
            for method in ("transform", "predict")
        ),
        job("lda", embeddings.against_peers, crowded, 1.1, method="predict"),
        *(
            at_most(
                job("lda", embeddings.against_float32, table, 1, method="transform", dtype=name)
            )
            for table in targets
            for name in ("float16", "bfloat16", "int8")
        ),
    ]
