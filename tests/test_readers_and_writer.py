"""Predicting, pickling and forking while another thread works on a stream."""

import copy
import os
import pickle
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scenarios import assert_same_posteriors, overlapping

from dafast import QDA, RDA

X, y = overlapping(200, 3, 4)
EARLY = y > 0  # The late class sorts first, so it renumbers the others.


class Paused(QDA):
    """Waits at the end of its first solve."""

    def _solve_stream(self, statistics):
        solved = super()._solve_stream(statistics)
        if not SOLVING.is_set():
            SOLVING.set()
            assert RESUME.wait(60)
        return solved


SOLVING, RESUME = threading.Event(), threading.Event()


@pytest.fixture
def pool():
    SOLVING.clear()
    RESUME.clear()
    with ThreadPoolExecutor(1) as pool:
        yield pool
        RESUME.set()


@pytest.mark.parametrize("first", [EARLY, np.arange(200) < 190], ids=["new class", "more rows"])
@pytest.mark.parametrize("read", ["predict", "pickle"])
def test_a_reader_that_is_overtaken_gets_the_earlier_model(read, first, pool):
    model = Paused().partial_fit(X[first], y[first])
    reading = (
        pool.submit(model.predict, X) if read == "predict" else pool.submit(pickle.dumps, model)
    )
    assert SOLVING.wait(60)
    model.partial_fit(X[~first], y[~first])
    RESUME.set()
    before = QDA().fit(X[first], y[first])
    if read == "predict":
        assert (reading.result() == before.predict(X)).all()
    else:
        assert_same_posteriors(pickle.loads(reading.result()), before, X)
    assert_same_posteriors(model, QDA().fit(X, y), X)


def test_labels_match_while_classes_keep_coming():
    noise = np.random.default_rng(0).normal(size=(6, 2))
    model = RDA().partial_fit(np.r_[noise + 5000, noise + 5050], [100] * 6 + [101] * 6)

    def write():
        for label in range(99, -1, -1):
            model.partial_fit(noise + 50 * label, [label] * 6)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(1) as pool:
            writing = pool.submit(write)
            while not writing.done():
                for reader in (model, copy.copy(model), pickle.loads(pickle.dumps(model))):
                    assert reader.predict(noise + 5000).tolist() == [100] * 6
            writing.result()
    finally:
        sys.setswitchinterval(interval)
    assert model.predict_proba(noise).shape == (6, 102)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_during_a_solve_can_solve(pool):
    model = Paused().partial_fit(X, y)
    pool.submit(model.predict, X)
    assert SOLVING.wait(60)
    if (child := os.fork()) == 0:
        status = 1
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(30)
            status = int((model.predict(X) != QDA().partial_fit(X, y).predict(X)).any())
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
