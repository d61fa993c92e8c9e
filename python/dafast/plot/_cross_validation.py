"""The scores of a grid search: a curve for one parameter, a map for two."""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.patches import Rectangle
from sklearn.utils.validation import check_is_fitted

from .._data.arrays import Array
from ._layout import Panels
from ._style import COLOURS, LITERAL, shorten

_PANEL = (6.4, 4.4)
_MOST_TICKS = 16
# The figures fit in the cells of a map up to this many across or down.
_MOST_ANNOTATED = 9
# Tick labels of more characters than this, all told, are slanted.
_UPRIGHT_CHARACTERS = 48


class _Parameter(NamedTuple):
    """A searched parameter's values, evenly spaced, and where each candidate stands among them."""

    name: str
    labels: list[str]
    places: Array

    def name_axis(self, axis: Axis) -> None:
        step = math.ceil(len(self.labels) / _MOST_TICKS)
        labels = self.labels[::step]
        crowded = len(labels) * max(map(len, labels)) > _UPRIGHT_CHARACTERS
        slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        look: dict[str, Any] = slant if crowded and axis is axis.axes.xaxis else {}
        axis.set_ticks(range(0, len(self.labels), step), labels, **look, **LITERAL)
        axis.set_label_text(self.name, **LITERAL)


def cross_validation(search: Any, *, ax: Axes | None = None) -> Axes:
    """The mean test score of each candidate, with the best one marked.

    One varying parameter gives a curve, with a band of one standard deviation over the folds.
    Two give a map. The values are evenly spaced, as a grid is seldom linear or logarithmic.

    Parameters
    ----------
    search : fitted CV estimator of dafast, or ``GridSearchCV`` with one score
    ax : Axes, optional
        By default those of a new figure.

    Returns
    -------
    Axes
    """
    check_is_fitted(search)
    results = getattr(search, "cv_results_", {})
    if "mean_test_score" not in results:
        raise TypeError(f"expected a search with one score, got {type(search).__name__}")
    parameters = [_parameter(name, results["params"]) for name in results["params"][0]]
    varying = [parameter for parameter in parameters if len(parameter.labels) > 1] or parameters[:1]
    if len(varying) > 2:
        names = ", ".join(parameter.name for parameter in varying)
        raise ValueError(f"a plot can show two parameters, but the search varies {names}")

    (ax,) = Panels(ax, 1, _PANEL).axes
    scores, best = results["mean_test_score"], search.best_index_
    scoring = search.scoring or "accuracy"
    score_name = f"cross-validated {scoring if isinstance(scoring, str) else 'score'}"
    if len(varying) == 1:
        _draw_curve(ax, varying[0], scores, results["std_test_score"], best)
        ax.set_ylabel(score_name, **LITERAL)
    else:
        _draw_map(ax, varying[0], varying[1], scores, best, score_name)
    choice = ", ".join(f"{shorten(p.name, 16)}={p.labels[p.places[best]]}" for p in varying)
    ax.set_title(f"best {scores[best]:.4g} at {choice}", fontsize="medium", **LITERAL)
    return ax


def _parameter(name: str, candidates: list[dict[str, Any]]) -> _Parameter:
    """Words such as "auto" come first, and then the numbers in ascending order."""
    values = [candidate[name] for candidate in candidates]
    keys = [(1, value) if isinstance(value, Real) else (0, str(value)) for value in values]
    distinct = sorted(set(keys))
    labels = [f"{v:.3g}" if isinstance(v, float) else shorten(v, 16) for _, v in distinct]
    return _Parameter(name, labels, np.array([distinct.index(key) for key in keys]))


def _draw_curve(ax: Axes, parameter: _Parameter, scores: Array, spreads: Array, best: int) -> None:
    order = parameter.places.argsort()
    places, means, spreads = parameter.places[order], scores[order], spreads[order]
    ax.fill_between(places, means - spreads, means + spreads, color=COLOURS[0], alpha=0.15, lw=0)
    ax.plot(places, means, marker="o", markersize=4, color=COLOURS[0])
    ax.plot(parameter.places[best], scores[best], "*", markersize=16, color=COLOURS[1], mec="black")
    parameter.name_axis(ax.xaxis)


def _draw_map(
    ax: Axes, down: _Parameter, across: _Parameter, scores: Array, best: int, score_name: str
) -> None:
    table = np.full((len(down.labels), len(across.labels)), np.nan)
    table[down.places, across.places] = scores
    image = ax.imshow(table, cmap="cividis", origin="lower", aspect="auto", interpolation="none")
    ax.figure.colorbar(image, ax=ax).set_label(score_name, **LITERAL)
    if max(table.shape) <= _MOST_ANNOTATED:
        middle = np.mean(image.get_clim())
        for (i, j), score in np.ndenumerate(table):
            text = "failed" if np.isnan(score) else f"{score:#.3g}"
            ink = "white" if score < middle else "black"
            ax.text(j, i, text, ha="center", va="center", fontsize="small", color=ink)
    corner = (across.places[best] - 0.5, down.places[best] - 0.5)
    ax.add_patch(Rectangle(corner, 1, 1, fill=False, color="black", linewidth=2.5, clip_on=False))
    across.name_axis(ax.xaxis)
    down.name_axis(ax.yaxis)
