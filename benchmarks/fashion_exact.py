"""Fit kernel discriminant analysis on Fashion-MNIST once, and score it on the test set."""

import argparse
from time import perf_counter
from typing import Any

from sklearn.metrics import log_loss
from sklearn.svm import SVC

import dafast

from . import machine
from .data import Unavailable, fashion
from .memory import measure


def score(name: str, model: Any, training: tuple, test: tuple) -> None:
    _, seconds, memory = measure(lambda: model.fit(*training))
    beyond = "" if memory is None else f", peak {memory / 2**30:.2f} GiB beyond the data"
    print(f"{name} on {len(training[1]):,} rows: fit {seconds:.1f} s{beyond}", flush=True)
    (X, y), start = test, perf_counter()
    accuracy, seconds = model.score(X, y), perf_counter() - start
    line = f"  {len(y):,} test rows: predict {seconds:.1f} s, accuracy {accuracy:.4f}"
    if hasattr(model, "predict_proba"):
        line += f", log loss {log_loss(y, model.predict_proba(X)):.3f}"
    print(line, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fashion_exact", description=__doc__)
    parser.add_argument("--rows", type=int, help="train on the first ROWS; by default all 60,000")
    parser.add_argument("--landmarks", type=int, help="by default the fit is exact")
    parser.add_argument("--svc", action="store_true", help="also score scikit-learn's default SVC")
    options = parser.parse_args()
    try:
        data = fashion("train", options.rows), fashion("t10k")
    except Unavailable as reason:
        parser.error(str(reason))
    machine.measure_limits()
    print(*machine.describe(), sep="\n")
    name = f"GDA, {options.landmarks:,} landmarks," if options.landmarks else "Exact GDA"
    score(name, dafast.GDA(n_landmarks=options.landmarks, random_state=0), *data)
    if options.svc:
        score("SVC", SVC(), *data)


if __name__ == "__main__":
    main()
