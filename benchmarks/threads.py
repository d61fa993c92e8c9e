"""Count what large calls do on many threads, which a small machine cannot time.

Each call runs in two fresh processes. In the first, OpenMP's threads run as usual and are counted.
In the second, the work is cut for as many threads but OpenMP may start none, so that the time
outside parallel loops and the time inside them are both those of one undisturbed core.
It needs Linux and a build with GCC's OpenMP.
"""

import argparse
import ctypes
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

import dafast
from dafast import _core

from .data import Table, load

_WIDE = Table(100_000, 2_048, 100, dtype="float32")
_EMBEDDINGS = Table(200_000, 512, 129, dtype="float32")
_SQUARE = Table(1_000_000, 128, 10)


def _fit(model: Any, table: Table) -> Callable[[], Any]:
    return partial(model.fit, *load(table)[:2])


def _apply(model: Any, method: str, table: Table) -> Callable[[], Any]:
    X, y = load(table)[:2]
    return partial(getattr(model.fit(X[:3_000], y[:3_000]), method), X)


def _on_dask_threads(table: Table) -> Callable[[], Any]:
    import dask
    import dask.array as da

    dask.config.set(scheduler="threads", num_workers=16)
    X, y = (da.from_array(part, table.rows // 32, name=False) for part in load(table)[:2])
    return partial(dafast.LDA().fit, X.rechunk({1: -1}), y)


CALLS = {
    "lda-fit": lambda: _fit(dafast.LDA(), _SQUARE),
    "lda-fit-784": lambda: _fit(dafast.LDA(), Table(60_000, 784, 10)),
    "lda-fit-2048": lambda: _fit(dafast.LDA(), _WIDE),
    "lda-fit-sparse": lambda: _fit(
        dafast.LDA(), Table(1_000_000, 2_000, 10, "sparse", layout="csr")
    ),
    "qda-fit": lambda: _fit(dafast.QDA(), _SQUARE),
    "gda-fit": lambda: _fit(dafast.GDA(), Table(6_000, 64, 10)),
    "gda-fit-landmarks": lambda: _fit(dafast.GDA(n_landmarks=1_000), Table(100_000, 64, 10)),
    "lda-transform": lambda: _apply(dafast.LDA(), "transform", _EMBEDDINGS),
    "lda-predict": lambda: _apply(dafast.LDA(), "predict", _EMBEDDINGS),
    "qda-predict": lambda: _apply(dafast.QDA(), "predict", _SQUARE.with_rows(200_000)),
    "gda-predict": lambda: _apply(dafast.GDA(), "predict", Table(50_000, 64, 10)),
    "lda-fit-dask": lambda: _on_dask_threads(_SQUARE),
}


def _counters() -> np.ndarray:
    names = ("threads_started", "regions_entered")
    return np.array([ctypes.c_long.in_dll(ctypes.CDLL(None), name).value for name in names])


def count(name: str) -> dict[str, float]:
    """The threads and regions are those of the process's life, without Python's imports."""
    dafast.LDA()  # It imports scikit-learn.
    imported = _counters()
    call = CALLS[name]()
    before, start = np.array(_core.loop_counts()), perf_counter()
    call()
    seconds = perf_counter() - start
    loops, inside, shared = _core.loop_counts() - before
    started, regions = (_counters() - imported).tolist()
    return {
        "started": started,
        "alive": len(os.listdir("/proc/self/task")),
        "regions": regions,
        "loops": loops,
        "alone": 1 - inside / seconds,
        "bound": seconds / (seconds - inside + shared),
    }


def _in_new_process(name: str, **settings: str) -> dict[str, float]:
    command = [sys.executable, "-m", "benchmarks.threads", "--count", name]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "POLARS_MAX_THREADS": "1"} | settings
    return json.loads(subprocess.check_output(command, env=environment))


def report(names: list[str], thread_counts: list[int], counter: str) -> None:
    print("| Call | Threads | Started | Alive | Regions | Loops | Alone | Speed-up at most |")
    print("| --- | --: | --: | --: | --: | --: | --: | --: |")
    for name in names:
        for threads in thread_counts:
            run = partial(_in_new_process, name, LD_PRELOAD=counter, OMP_NUM_THREADS=str(threads))
            usual = run()
            cells = [name, threads, usual["started"], usual["alive"], usual["regions"], "", "", ""]
            if usual["loops"] and "dask" not in name:  # Dask's loops are on its own threads.
                solo = run(OMP_THREAD_LIMIT="1")
                cells[-3:] = int(solo["loops"]), f"{solo['alone']:.1%}", f"{solo['bound']:.1f}"
            print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.threads", description=__doc__)
    parser.add_argument("--calls", nargs="+", choices=CALLS, default=list(CALLS))
    parser.add_argument("--threads", nargs="+", type=int, default=[16, 64])
    parser.add_argument("--count", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.count:
        print(json.dumps(count(options.count)))
        return
    with tempfile.TemporaryDirectory() as directory:
        counter, source = f"{directory}/counting.so", Path(__file__).with_name("counting.c")
        flags = ["-shared", "-fPIC", "-Wl,--no-as-needed", "-lgomp"]
        subprocess.run([os.environ.get("CC", "cc"), source, *flags, "-o", counter], check=True)
        report(options.calls, options.threads, counter)


if __name__ == "__main__":
    main()
