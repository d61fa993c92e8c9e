"""Contests of dafast with itself: more threads, more data, batches and workers."""

import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any
from unittest import mock

import numpy as np

import dafast

from .contest import NUMPY, OURS, Case, Contender, Contest, Run, block_bytes, self_timed
from .data import Table, generate, load
from .models import Family, fit, lda, model_answer


def threads(table: Table, case: Case, many: int, few: int) -> Contest:
    contest = case.contest(table)
    ours = contest.contenders[OURS]
    pair = {OURS: replace(ours, threads=many), f"{few}-thread": replace(ours, threads=few)}
    limit = contest.memory_limit and contest.memory_limit - block_bytes() + block_bytes(many)
    return replace(contest, contenders=pair, memory_limit=limit, note="", against_itself=True)


def tenth(table: Table, axis: str) -> Table:
    least = 200 if axis == "rows" else 2  # Only the quick mode's shapes reach these.
    return replace(table, **{axis: max(getattr(table, axis) // 10, least)})


def tenfold(table: Table, case: Case, axis: str) -> Contest:
    """The case against itself on a tenth of the rows, features or classes."""
    large, small = case.contest(table), case.contest(tenth(table, axis))
    pair = {OURS: large.contenders[OURS], "tenth": replace(small.contenders[OURS], compared=False)}
    limit = small.memory_limit
    return replace(large, contenders=pair, peer_memory_limit=limit, note="", against_itself=True)


def batches(
    table: Table, model: Callable[..., Family], size: int, against_itself: bool = False
) -> Contest:
    """``partial_fit`` on all the rows, and the solve, against ``fit``."""
    family, contest = model(table, "fit"), fit(table, model)

    def prepare(_: ExitStack) -> Run:
        X, y = load(table)[:2]

        def call() -> Any:
            estimator = family.makers[OURS]()
            for start in range(0, len(y), size):
                estimator.partial_fit(X[start : start + size], y[start : start + size])
            estimator.predict(X[:1])  # The solve waits for the first use.
            return estimator

        return Run(call, model_answer(table, family))

    others = {"fit": contest.contenders[OURS]} if against_itself else contest.contenders
    others = {name: other for name, other in others.items() if name not in (OURS, NUMPY)}
    contenders = {OURS: Contender(prepare), **others}
    return replace(contest, contenders=contenders, against_itself=against_itself)


def one_row_update(table: Table) -> Contest:
    def prepare(update: bool, _: ExitStack) -> Run:
        X, y = load(table)[:2]
        model = dafast.LDA().partial_fit(X, y)
        if update:
            return Run(partial(model.partial_fit, X[:1], y[:1]), None)
        return Run(partial(model.predict, X[:1]), None)

    pair = {OURS: partial(prepare, True), "predict": partial(prepare, False)}
    return Contest({name: Contender(each) for name, each in pair.items()}, against_itself=True)


def sparse(table: Table) -> Contest:
    contest = fit(table, lda)
    peers = {solver: contest.contenders[solver] for solver in ("lsqr", "eigen")}
    return Contest(
        {OURS: fit(replace(table, layout="csr"), lda).contenders[OURS], **peers},
        memory_limit=contest.memory_limit,
        note="1% dense; the peers get a dense copy; svd left out: several times slower",
    )


def stream(table: Table) -> Contest:
    n, d, K = table.rows, table.features, table.classes
    command = [sys.executable, "-m", "benchmarks.stream", str(n), str(d), str(K)]
    note = "time includes making the batches; memory is the whole of a fresh process"
    return Contest(
        {OURS: Contender(lambda _: self_timed(command))}, n * d * d, memory_limit=300e6, note=note
    )


def dask_workers(table: Table) -> Contest:
    blocks = [replace(table, rows=table.rows // 16, seed=seed) for seed in range(16)]
    n, d = blocks[0].rows, table.features

    def prepare(workers: int, stack: ExitStack) -> Run:
        import dask
        import dask.array as da
        from distributed import Client, LocalCluster, wait

        stack.enter_context(mock.patch.dict(os.environ))  # Dask sets OMP_NUM_THREADS=1 in it.
        cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
        )
        client = stack.enter_context(Client(stack.enter_context(cluster)))
        parts = [dask.delayed(generate)(block) for block in blocks]
        X = da.concatenate([da.from_delayed(part[0], (n, d), float) for part in parts])
        y = da.concatenate([da.from_delayed(part[1], (n,), np.int64) for part in parts])
        X, y = client.persist([X, y])
        wait([X, y])
        return Run(partial(dafast.LDA().fit, X, y), lambda model: model.coef_)

    pair = {OURS: Contender(partial(prepare, 2)), "1-worker": Contender(partial(prepare, 1))}
    note = "two one-thread worker processes; memory is the client's"
    return Contest(pair, table.rows * d * d, table.nbytes, note=note, against_itself=True)
