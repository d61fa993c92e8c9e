"""Every feature against every other."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._data.arrays import Array
from ._layout import Panels
from ._marks import limits, scatter, stack_histograms
from ._sample import MAX_POINTS, draw_sample, select_features
from ._style import set_feature_axis

_PANEL_INCHES = 2.0
_LEAST_FIGURE_INCHES = 6.0


def pairs(
    X: ArrayLike,
    y: ArrayLike,
    *,
    features: Sequence[int | str] | None = None,
    axes: Any = None,
    legend: bool = True,
    max_points: int | None = MAX_POINTS,
) -> Array:
    """A scatter plot for each pair of features, and each feature's histograms on the diagonal.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n_samples, n_features)
    y : array-like of shape (n_samples,)
    features : sequence of int or str, optional
        The positions or names of the d features to show. By default all, of at most ten.
    axes : d x d Axes, optional
        By default those of a new figure.
    legend, max_points
        As for `projection`.

    Returns
    -------
    ndarray of Axes, of shape (d, d)
    """
    values, names = select_features(X, features)
    sample = draw_sample(values, y, max_points)
    values, d = values[sample.rows], len(names)
    side = max(_PANEL_INCHES, _LEAST_FIGURE_INCHES / d)
    panels = Panels(axes, d * d, (side, side), columns=d)
    grid = panels.axes.reshape(d, d)
    for (i, j), ax in np.ndenumerate(grid):
        if i == j:
            stack_histograms(ax, values[:, j], sample.codes)
        else:
            scatter(ax, values[:, [j, i]], sample.codes, small=True)
        ax.set(xlim=limits(values[:, j]), ylim=limits(values[:, i]))
        set_feature_axis(ax.xaxis, names[j] if i == d - 1 else None)
        set_feature_axis(ax.yaxis, names[i] if j == 0 else None)
    if legend:
        panels.add_legend(sample)
    return grid
