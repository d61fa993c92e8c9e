"""Short ways to write a case, for the suites."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from . import models, scaling
from .contest import Case, Contest
from .data import Table

IRIS = Table(150, 4, 3, "iris")
DIGITS = Table(1797, 64, 10, "digits")
FASHION = Table(60_000, 784, 10, "fashion")

_MODELS: dict[str, dict[str, Any]] = {
    "lda": {"model": models.lda},
    "qda": {"model": models.qda},
    "rda": {"model": models.qda, "pooling": 0.5, "shrinkage": 0.1},
    "gda": {"model": models.gda},
}


def job(
    name: str, make: Callable[..., Contest], table: Table, target: float | None, **options: Any
) -> Case:
    """Options that are numbers or words become part of the name."""
    words = [
        value if isinstance(value, str) else f"{key}{value}"
        for key, value in options.items()
        if type(value) in (str, int, float)
    ]
    return Case("-".join([name, *words]), make, table, target, options)


def call(name: str, table: Table, target: float | None = None, **options: Any) -> Case:
    """An estimator's method, such as "lda-fit" or "qda-predict_proba"."""
    model, method = name.split("-")
    case = job(name, models.fit if method == "fit" else models.apply, table, target, **options)
    fixed = _MODELS[model] | ({} if method == "fit" else {"method": method})
    return replace(case, options=fixed | options)


def threads(case: Case, many: int, few: int, target: float | None) -> Case:
    options = {"case": case, "many": many, "few": few}
    return Case(f"{many}threads-{case.name}", scaling.threads, case.table, target, options)


def tenfold(case: Case, axis: str, target: float) -> Case:
    options = {"case": case, "axis": axis}
    return Case(f"10x{axis}-{case.name}", scaling.tenfold, case.table, target, options, True)


def at_most(case: Case) -> Case:
    return replace(case, ceiling=True)
