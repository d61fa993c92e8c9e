"""How classes and users' text look."""

import textwrap
from typing import Any

from matplotlib.axis import Axis
from matplotlib.ticker import MaxNLocator

# For colour-blind readers: Okabe and Ito's colours, with three of Paul Tol's in place of their
# yellow, which is faint on white.
COLOURS = (
    *("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00"),
    *("#332288", "#DDCC77", "#882255", "#000000"),
)
# Seven and ten share no factor, so every colour meets every marker before a style repeats.
MARKERS = ("o", "s", "^", "D", "v", "P", "X")
N_STYLES = len(COLOURS) * len(MARKERS)

#: Properties of any text that holds a user's labels, in which "$" and "_" are not markup.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def colour(code: int) -> str:
    return COLOURS[code % len(COLOURS)]


def marker(code: int) -> str:
    return MARKERS[code % len(MARKERS)]


def shorten(label: Any, width: int = 32) -> str:
    """On one line, and cut in the middle, as long names tend to differ at either end."""
    text = " ".join(str(label).split())
    return text if len(text) <= width else f"{text[: width // 2]}…{text[1 - width // 2 :]}"


def set_feature_axis(axis: Axis, name: str | None) -> None:
    """Name and number one side of a small panel; without a name, leave only the tick marks."""
    axis.set_major_locator(MaxNLocator(4, steps=(1, 2, 5, 10)))
    axis.set_tick_params(labelsize="small", label1On=name is not None)
    axis.get_offset_text().set(fontsize="small", visible=name is not None)
    if name is None:
        return
    axis.set_label_text(textwrap.fill(shorten(name, 36), 22), fontsize=9, **LITERAL)
    formatter = axis.get_major_formatter()
    formatter.set_locs(axis.get_majorticklocs().tolist())
    if formatter.get_offset() and axis is axis.axes.xaxis:
        axis.labelpad += 10  # Make way for the "1e9" under the ticks.
