"""Threads, forks, interrupts and limits on memory."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scenarios import assert_same_bits, assert_same_posteriors, overlapping
from sklearn.base import clone
from threadpoolctl import threadpool_limits

import dafast
from dafast import GDA, LDA, QDA, ClassStatistics

# Each is large enough for the core to use several threads.
CASES = {
    "LDA": (LDA(), (30000, 40, 5)),
    "wide LDA": (LDA(shrinkage="ledoit_wolf"), (200, 3000, 4)),
    "QDA": (QDA(), (10000, 50, 5)),
    "GDA": (GDA(), (900, 20, 3)),
    "landmarks": (GDA(n_landmarks=100, random_state=0), (5000, 20, 3)),
}
EVERY_CASE = pytest.mark.parametrize("case", CASES)
PRELUDE = """
import os, sys, numpy as np
from dafast import GDA, LDA, QDA
from scenarios import overlapping
"""


def start(script):
    return subprocess.Popen(
        [sys.executable, "-u", "-c", PRELUDE + script],
        cwd=Path(__file__).parent,
        env=os.environ | {"OMP_NUM_THREADS": "2"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def output_of(child):
    try:
        return child.communicate(timeout=300)[0].strip()
    finally:
        child.kill()


@EVERY_CASE
@pytest.mark.parametrize("threads", [3, 64])
def test_any_thread_count_is_right_and_repeats_its_bits(case, threads):
    model, shape = CASES[case]
    X, y = overlapping(*shape)
    with threadpool_limits(1, "openmp"):
        expected = clone(model).fit(X, y).predict_proba(X)
    with threadpool_limits(threads, "openmp"):
        first, second = (clone(model).fit(X, y).predict_proba(X) for _ in range(2))
    assert_array_equal(first, second)
    assert_allclose(first, expected, rtol=0, atol=1e-9)


def test_threadpoolctl_sets_the_thread_count(capsys):
    with threadpool_limits(3, "openmp"):
        dafast.show_config()
    assert capsys.readouterr().out.endswith((" 3\n", " 1 (built without OpenMP)\n"))


@EVERY_CASE
def test_python_threads_fit_and_share_a_model_beside_numpy(case):
    model, shape = CASES[case]
    X, y = overlapping(*shape)
    shared = clone(model).fit(X, y)
    expected, product = shared.predict_proba(X), X[:200] @ X[:200].T

    def work(task):
        assert_allclose(X[:200] @ X[:200].T, product)
        return (clone(model).fit(X, y) if task % 4 == 0 else shared).predict_proba(X)

    with ThreadPoolExecutor(8) as pool:
        for result in pool.map(work, range(16)):
            assert_array_equal(result, expected)


def test_python_threads_share_a_stream_that_is_not_solved_yet():
    X, y = overlapping(3000, 30)
    model, expected = QDA().partial_fit(X, y), QDA().partial_fit(X, y)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda row: assert_same_bits(model, expected, X[[row]]), range(200)))


def test_statistics_from_python_threads_add_up():
    X, y = overlapping(8000, 30)
    with ThreadPoolExecutor(8) as pool:
        parts = pool.map(lambda i: ClassStatistics().update(X[i::8], y[i::8]), range(8))
    assert_same_posteriors(QDA().fit_statistics(sum(parts)), QDA().fit(X, y), X)


def test_a_child_forked_after_a_threaded_fit():
    script = """
import signal
X, y = overlapping(30000, 40)
expected = QDA().fit(X, y).predict_proba(X)
if (child := os.fork()) == 0:
    signal.alarm(200)  # A child that hangs must not outlive the test.
    os._exit(not np.allclose(QDA().fit(X, y).predict_proba(X), expected, rtol=0, atol=1e-10))
print(os.waitpid(child, 0)[1], (QDA().fit(X, y).predict_proba(X) == expected).all())
"""
    assert output_of(start(script)).endswith("0 True")


@pytest.mark.skipif(sys.platform != "linux", reason="asks Linux which pages were read")
@pytest.mark.parametrize(
    "call",
    [
        "linear.fit(*endless)",
        "quadratic.partial_fit(*endless)",
        "landmarks.fit(*endless)",
        "landmarks_of_given_width.fit(*endless)",
        "kernel.predict(endless[0])",
    ],
)
def test_ctrl_c_stops_a_long_call_early_and_changes_nothing(call):
    script = f"""
import ctypes, mmap, pickle, signal, threading, time
signal.signal(signal.SIGINT, signal.default_int_handler)
X, y = overlapping(600, 1500, 2)
linear, quadratic, kernel = LDA(shrinkage=0.5), QDA(reg_param=0.5), GDA()
landmarks = GDA(n_landmarks=500, random_state=0)
landmarks_of_given_width = GDA(n_landmarks=500, random_state=0, gamma=0.001)
models = linear, quadratic, kernel, landmarks, landmarks_of_given_width
for model in models:
    model.fit(X, y)

def state():
    return [(model.predict_proba(X[:9]).tobytes(), pickle.dumps(model)) for model in models]

# Untouched memory reads as zeros and takes no room, and the system knows which pages were read.
n_rows = 8_000_000
memory = mmap.mmap(-1, n_rows * 1500, mmap.MAP_PRIVATE, mmap.PROT_READ)
memory.madvise(mmap.MADV_NOHUGEPAGE)
rows = np.frombuffer(memory, "u1").reshape(n_rows, 1500)
endless = rows, np.resize(np.uint8([0, 1]), n_rows)

def share_read():
    pages = np.empty(-(-rows.size // mmap.PAGESIZE), "u1")
    assert ctypes.CDLL(None).mincore(rows.ctypes, ctypes.c_size_t(rows.size), pages.ctypes) == 0
    return np.count_nonzero(pages & 1) / len(pages)

def press_ctrl_c_once_under_way():
    while share_read() < 0.003:
        time.sleep(0.01)
    os.kill(os.getpid(), signal.SIGINT)

before = state()
threading.Thread(target=press_ctrl_c_once_under_way, daemon=True).start()
try:
    {call}
except KeyboardInterrupt:
    print(state() == before, share_read())
"""
    unchanged, share_read = output_of(start(script)).split(maxsplit=1)
    assert unchanged == "True", share_read
    assert float(share_read) < 0.1


@pytest.mark.skipif(sys.platform != "linux", reason="reads the address space from /proc")
def test_a_limit_on_memory_gives_memory_errors_with_a_remedy():
    script = """
import resource
from threadpoolctl import threadpool_limits
X, y = overlapping(60000, 20)
expected = LDA().fit(X, y).predict_proba(X)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 300 * 2**20,) * 2)
try:
    GDA().fit(X[:20000], y[:20000])
except MemoryError as error:
    print("n_landmarks" in str(error))
print(GDA(n_landmarks=100).fit(X, y).score(X, y) > 0.6)
# The stacks of this many threads would pass the limit.
with threadpool_limits(256, "openmp"):
    print(np.allclose(QDA().fit(X, y).means_, LDA().fit(X, y).means_))
print((LDA().fit(X, y).predict_proba(X) == expected).all())
"""
    assert output_of(start(script)).split() == ["True"] * 4
