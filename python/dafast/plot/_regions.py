"""Decision regions with smooth borders, from a classifier's labels alone.

Probabilities would be easier to contour, but not every classifier has them, and with costs the
most probable class is not the one predicted.
"""

from collections.abc import Callable

import numpy as np
from contourpy import contour_generator
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.path import Path

from .._data.arrays import Array
from ._style import colour

_BORDER_COLOUR = "0.4"
_BORDER_WIDTH = 0.6
_OPACITY = 0.16
# Cells along each side of the view. A region narrower than one may be missed.
_CELLS = 300
# These place a border to 1/128 of a cell, which no print resolves.
_BISECTIONS = 6

type Classify = Callable[[Array], Array]


def shade_regions(ax: Axes, classify: Classify) -> None:
    """Tint the whole view by the code that `classify` gives each point, and trace the borders."""
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())  # The view must no longer grow.
    low, high = ax.viewLim.get_points()

    def to_data(nodes: Array) -> Array:
        # The grid starts a cell outside the view, where the outlines along its rim are hidden.
        return low + (nodes - 1) * (high - low) / _CELLS

    outlines = _trace(lambda nodes: classify(to_data(nodes)), _CELLS + 3)
    regions = PathCollection(
        [Path(to_data(np.asarray(path.vertices)), path.codes) for path in outlines.values()],
        facecolors=[to_rgba(colour(code), _OPACITY) for code in outlines],
        edgecolors=_BORDER_COLOUR,
        linewidths=_BORDER_WIDTH,
        zorder=0,
    )
    ax.add_collection(regions, autolim=False)


def border_key() -> Line2D:
    return Line2D([], [], color=_BORDER_COLOUR, linewidth=_BORDER_WIDTH)


def _trace(classify: Classify, size: int) -> dict[int, Path]:
    """The outline of each code's region, on a square grid whose nodes are the whole numbers."""
    x, y = np.meshgrid(np.arange(size), np.arange(size))
    grid = classify(np.column_stack([x.ravel(), y.ravel()])).reshape(size, size)
    codes = np.unique(grid)
    rough = [_staircase(grid == code) for code in codes]
    lengths = [len(path) for path in rough]
    vertices = np.concatenate([path.vertices for path in rough])
    exact = _move_to_border(vertices, codes.repeat(lengths), grid, classify)
    parts = np.split(exact, np.cumsum(lengths)[:-1])
    return {
        code: Path(part, path.codes)
        for code, part, path in zip(codes.tolist(), parts, rough, strict=True)
    }


def _staircase(is_inside: Array) -> Path:
    """An outline that passes halfway between each node inside and its neighbours outside."""
    contours = contour_generator(z=is_inside, fill_type="ChunkCombinedCode")
    (vertices,), (commands,) = contours.filled(0.5, 1.5)  # type: ignore[misc]
    return Path(np.asarray(vertices), commands)


def _move_to_border(vertices: Array, codes: Array, grid: Array, classify: Classify) -> Array:
    """Bisect between the two nodes beside each vertex, for the place where its code ends."""
    before, after = np.floor(vertices), np.ceil(vertices)
    column, row = before.astype(np.intp).T
    starts_inside = grid[row, column] == codes
    for _ in range(_BISECTIONS):
        middle = (before + after) / 2
        is_before_border = (classify(middle) == codes) == starts_inside
        before[is_before_border] = middle[is_before_border]
        after[~is_before_border] = middle[~is_before_border]
    return (before + after) / 2
