"""The main calls on a shape of the user's."""

from argparse import Namespace

from ..cases import call
from ..contest import Case
from ..data import Table

WORST_FIRST = False
BUDGET = 0.5


def cases(options: Namespace) -> list[Case]:
    n, d, K = options.shape
    table = Table(n, d, K, dtype=options.dtype)
    found = [call("lda-fit", table)]
    for method in ("transform", "predict", "predict_proba"):
        found.append(call(f"lda-{method}", table, **({"trained_on": n} if d > n else {})))
    if n >= 2 * d * K:  # Else a class's covariance may be singular.
        found += [call("qda-fit", table), call("qda-predict_proba", table)]
    return [*found, call("gda-fit", table, **({"landmarks": 500} if n > 5_000 else {}))]
