"""Fit LDA on rows made batch by batch: ``python -m benchmarks.stream ROWS FEATURES CLASSES``.

It imports nothing that a user's program would not, so that its peak memory is theirs.
"""

import json
import sys
from time import perf_counter

import numpy as np

from dafast import LDA

from .memory import status

_BATCH = 20_000


def main(n: int, d: int, K: int) -> None:
    rng = np.random.default_rng(0)
    means, labels = rng.standard_normal((K, d)), rng.integers(K, size=2 * _BATCH)
    pool = rng.standard_normal((len(labels), d)) + means[labels]
    model, start = LDA(), perf_counter()
    for done in range(0, n, _BATCH):
        # Drawing every number anew would take many times as long as the fit.
        first = rng.integers(len(labels) - _BATCH)
        rows = slice(first, first + min(_BATCH, n - done))
        model.partial_fit(pool[rows] + rng.normal(scale=0.01), labels[rows])
    np.testing.assert_allclose(model.means_, means, atol=0.01 + 6 * np.sqrt(K / min(n, _BATCH)))
    seconds = perf_counter() - start
    print(json.dumps({"seconds": seconds, "memory": status("VmHWM"), "answer": []}))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
