"""The scores of `decode`: a curve over time, or a map of generalization."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import CenteredNorm
from numpy.typing import ArrayLike

from .._data.arrays import Array
from ._layout import LARGE_PANEL, Panels
from ._style import COLOURS, LITERAL

if TYPE_CHECKING:  # Annotations quote it, since inspect.signature evaluates them.
    from .._selection.decoding_result import Decoding

_CURVE_PANEL = (7.2, 4.0)
_GUIDE: dict[str, Any] = {"color": "0.35", "linewidth": 0.9}


def decoding(
    result: "Decoding",  # noqa: UP037
    times: ArrayLike | None = None,
    *,
    alpha: float = 0.05,
    ax: Axes | None = None,
) -> Axes:
    """The mean score of each slice, with one standard deviation over the folds, and chance.

    After a permutation test, bars mark the stretches whose corrected p-value is at most `alpha`.
    Generalization, or neighbourhoods at several times, give a map with those places outlined.

    Parameters
    ----------
    result : Decoding
        From ``dafast.decode``.
    times : array-like of shape (n_times,), optional
        Increasing, such as MNE's ``epochs.times``. By default the slices are numbered.
    alpha : float, default=0.05
    ax : Axes, optional
        By default those of a new figure.

    Returns
    -------
    Axes
    """
    if not hasattr(result, "corrected_p_values"):
        raise TypeError(f"expected the result of dafast.decode, got {type(result).__name__}")
    means = result.scores.mean(axis=0)
    if means.ndim > 2:
        raise ValueError(
            "a plot cannot show the generalization of many neighbourhoods; decode one of them"
        )
    places = _places(times, means.shape[-1])
    chance = result.chance
    if chance is None and np.isfinite(result.null_scores).any():
        chance = float(np.nanmean(result.null_scores))
    tested = result.corrected_p_values
    significant = None if tested is None else tested <= alpha
    verdict = f"corrected p ≤ {alpha:g}"
    score_name = result.scoring if isinstance(result.scoring, str) else "score"
    unit = "slice" if times is None else "time"

    (ax,) = Panels(ax, 1, _CURVE_PANEL if means.ndim == 1 else LARGE_PANEL).axes
    if means.ndim == 1:
        _draw_curve(ax, places, means, result.scores.std(axis=0), chance)
        if significant is not None:
            _draw_stretches(ax, _edges(places), significant, verdict)
        ax.set_xlabel(unit)
        ax.set_ylabel(score_name, **LITERAL)
        above: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 3}
        ax.legend(frameon=False, fontsize="small", columnspacing=1, **above)
        return ax

    down = places if result.generalize else np.arange(len(means))
    _draw_map(ax, _edges(places), _edges(down), means, chance, score_name)
    if significant is not None:
        _draw_outlines(ax, _edges(places), _edges(down), significant)
        ax.set_title(f"outlined: {verdict}", fontsize="medium")
    if result.generalize:
        ax.axline((places[0], places[0]), slope=1, linestyle=":", **_GUIDE)
        ax.set(xlabel=f"test {unit}", ylabel=f"training {unit}")
    else:
        ax.set(xlabel=unit, ylabel="neighbourhood")
        ax.yaxis.get_major_locator().set_params(integer=True)
    return ax


def _places(times: ArrayLike | None, count: int) -> Array:
    places = np.arange(count, dtype=float) if times is None else np.asarray(times, dtype=float)
    if places.shape != (count,):
        raise ValueError(f"times has shape {places.shape}, but the result has {count} slices")
    if not (np.isfinite(places).all() and (np.diff(places) > 0).all()):
        raise ValueError("times must be finite and increasing")
    return places


def _edges(places: Array) -> Array:
    """Of the cells that have these centres."""
    halves = np.diff(places) / 2 if len(places) > 1 else np.array([0.5])
    return np.r_[places[0] - halves[0], places[:-1] + halves, places[-1] + halves[-1]]


def _draw_curve(
    ax: Axes, places: Array, means: Array, spreads: Array, chance: float | None
) -> None:
    label = "mean ± SD over folds"
    if len(places) == 1:  # A line through one point would not show.
        ax.errorbar(places, means, spreads, marker="o", color=COLOURS[0], label=label)
        ax.set_xticks(places)
    else:
        band = means - spreads, means + spreads
        ax.fill_between(places, *band, color=COLOURS[0], alpha=0.2, linewidth=0)
        ax.plot(places, means, color=COLOURS[0], label=label)
    if chance is not None:
        ax.axhline(chance, linestyle="--", label="chance", **_GUIDE)
    if places[0] < 0 < places[-1]:
        ax.axvline(0, linestyle=":", **_GUIDE)
    ax.set_xlim(*_edges(places)[[0, -1]])


def _draw_stretches(ax: Axes, edges: Array, significant: Array, label: str) -> None:
    """Bars along the foot of the axes, in room that is made for them."""
    ends = edges[np.flatnonzero(np.diff(significant, prepend=False, append=False))]
    bottom, top = ax.get_ylim()
    ax.set_ylim(bottom - 0.05 * (top - bottom), top)
    bars = [[(first, 0.03), (last, 0.03)] for first, last in ends.reshape(-1, 2)]
    look: dict[str, Any] = {"color": COLOURS[1], "linewidth": 5, "capstyle": "butt"}
    label = label if bars else f"{label}: nowhere"
    lines = LineCollection(bars, transform=ax.get_xaxis_transform(), label=label, **look)
    ax.add_collection(lines, autolim=False)


def _draw_map(
    ax: Axes, across: Array, down: Array, means: Array, chance: float | None, score_name: str
) -> None:
    colours: dict[str, Any] = {"cmap": "cividis"}
    if chance is not None:
        # A loss can fall far further below chance than it can rise, which would wash out the gains.
        gain = np.nanmax(means, initial=chance) - chance
        reach = gain if chance < 0 and gain > 0 else None
        colours = {"cmap": "RdBu_r", "norm": CenteredNorm(chance, reach)}
    mesh = ax.pcolormesh(across, down, np.ma.masked_invalid(means), rasterized=True, **colours)
    ax.set_facecolor("0.7")  # Shows where there is no score.
    ax.figure.colorbar(mesh, ax=ax).set_label(score_name, **LITERAL)


def _draw_outlines(ax: Axes, across: Array, down: Array, significant: Array) -> None:
    """Along the sides of the cells, so that a single one shows."""
    upright = np.argwhere(np.diff(significant, axis=1, prepend=False, append=False))
    level = np.argwhere(np.diff(significant, axis=0, prepend=False, append=False))
    sides = [[(across[j], down[i]), (across[j], down[i + 1])] for i, j in upright]
    sides += [[(across[j], down[i]), (across[j + 1], down[i])] for i, j in level]
    lines = LineCollection(sides, color="black", linewidth=0.8, capstyle="projecting")
    ax.add_collection(lines, autolim=False)
