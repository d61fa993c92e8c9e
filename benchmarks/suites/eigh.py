"""The generalized eigen-solve beside SciPy's, at the orders with targets and their neighbours."""

from argparse import Namespace

from .. import eigenproblems, functions
from ..cases import job
from ..contest import Case
from ..data import Table

WORST_FIRST = False
BUDGET = 0.5

_TARGETS = {16: 2, 21: 2, 50: 2, 64: 2, 256: 1.3, 300: 1.3, 701: 1.3, 1_024: 1.3, 2_000: 1.3}
_FEW = 6


def cases(_: Namespace) -> list[Case]:
    found = []
    for order, target in _TARGETS.items():
        table = Table(4 * order, order, 2)
        found.append(job("generalized_eigh", functions.eigh, table, target))
        found.append(job("generalized_eigh", functions.eigh, table, target, n_components=_FEW))
    for table in (Table(8_000, 2_000, 10), Table(8_000, 1_777, 100)):
        found.append(job("generalized_eigh-scatter", eigenproblems.scatter_pair, table, 4))
    return found
