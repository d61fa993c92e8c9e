"""The check that new rows have the columns that a model was fitted on."""

import warnings
from typing import NamedTuple

from .. import _core
from .arrays import Rows


class Columns(NamedTuple):
    """The columns that a model expects. Messages call the model `owner`.

    With `warns`, it is worth a warning if only one of the model and the rows has names.
    """

    owner: str
    n_features: int
    names: list[str] | None
    warns: bool = True

    def check_names(self, names: list[str] | None) -> None:
        check_names(names, self.names)
        if self.warns and (names is None) != (self.names is None):
            has, was = ("does not have valid", "with") if names is None else ("has", "without")
            text = f"X {has} feature names, but {self.owner} was fitted {was} feature names"
            warnings.warn(text, UserWarning, stacklevel=7)

    def check_width(self, rows: Rows) -> None:
        if rows.shape[1] != self.n_features:
            _core.check_finite(rows)  # scikit-learn's checks expect this complaint first.
            raise ValueError(
                f"X has {rows.shape[1]} features, but {self.owner} is expecting "
                f"{self.n_features} features as input."
            )


def check_names(names: list[str] | None, expected: list[str] | None) -> None:
    if names is None or expected is None or names == expected:
        return
    problem = "The feature names should match those that were passed during fit.\n"
    unseen, missing = sorted(set(names) - set(expected)), sorted(set(expected) - set(names))
    for heading, listed in (
        ("Feature names unseen at fit time", unseen),
        ("Feature names seen at fit time, yet now missing", missing),
    ):
        shown = listed[:5] + ["..."] * (len(listed) > 5)
        problem += f"{heading}:\n" * bool(listed) + "".join(f"- {name}\n" for name in shown)
    if not unseen and not missing:
        problem += "Feature names must be in the same order as they were in fit.\n"
    raise ValueError(problem)
