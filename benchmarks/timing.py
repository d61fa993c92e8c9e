"""The one benchmark, which pytest runs for every contender of every case."""

import time
import timeit
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np
import pytest
from threadpoolctl import ThreadpoolController

from .contest import NUMPY, OURS, disagreement
from .data import Unavailable
from .machine import PAUSE, THREADS
from .memory import Measured, measure
from .report import Entry

_SLOW = 2.0  # Seconds. A peer that takes longer gets one round.
_FEWEST_ROUNDS = 4  # The first touch of fresh memory can slow two rounds running.
_SHORTEST_ROUND = 1e-3  # Seconds. Quicker calls are looped.
_POOLS = ThreadpoolController()


def best_time(benchmark: Any, call: Callable[[], Any], first: float, budget: float) -> float:
    """The best of a warm call's rounds."""
    estimate = min(timeit.repeat(call, number=1, repeat=3)) if first < 0.02 else first
    loops = max(int(_SHORTEST_ROUND / estimate), 1)
    rounds = max(int(budget / (estimate * loops)), _FEWEST_ROUNDS if estimate < _SLOW else 1)
    benchmark.pedantic(call, rounds=rounds, iterations=loops)
    return min(first, benchmark.stats.stats.min)


def test_call(request: pytest.FixtureRequest, entry: Entry, name: str, budget: float) -> None:
    contender = entry.contest.contenders[name]
    with ExitStack() as stack:
        if threads := contender.threads or entry.case.threads:
            limits = {"openmp": threads, "blas": min(threads, THREADS)}
            stack.enter_context(_POOLS.limit(limits=limits))
        try:
            run = contender.prepare(stack)
        except Unavailable as reason:
            pytest.skip(str(reason))
        time.sleep(min(PAUSE, budget))
        result, seconds, memory = measure(run.call)
        if isinstance(result, Measured):
            result, seconds, memory = result
        elif name in (OURS, NUMPY) or not (seconds > _SLOW or entry.is_out_of_reach(name, seconds)):
            seconds = best_time(request.getfixturevalue("benchmark"), run.call, seconds, budget)
        entry.record(name, seconds, memory)
        if run.answer is None or not (name == OURS or contender.compared):
            return
        answer = np.asarray(run.answer(result))
    if name == OURS:
        entry.answer = answer
    elif entry.answer is not None:
        difference = disagreement(entry.answer, answer)
        entry.record_disagreement(name, difference)
        assert difference <= entry.contest.tolerance, f"{name} disagrees with dafast"
