"""The rows on a model's discriminant axes, and on their principal components."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances_argmin
from sklearn.pipeline import Pipeline

from .._data.arrays import Array
from .._data.labels import positions
from .._data.placement import on_host
from .._estimators.projector import Projector
from .._estimators.sklearn_private import take_from_container
from ._arrows import draw_arrows
from ._layout import LARGE_PANEL, Panels
from ._marks import (
    baselines,
    draw_ellipses,
    mark_centroids,
    scatter,
    shade_regions,
    stack_histograms,
)
from ._sample import MAX_POINTS, Sample, draw_sample, without_offset
from ._style import LITERAL, N_STYLES, shorten

_RESOLUTION = 500
_HISTOGRAM_INCHES = 0.25


def projection(
    model: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    ax: Axes | None = None,
    ellipses: bool = False,
    regions: bool = False,
    arrows: bool = False,
    legend: bool = True,
    max_points: int | None = MAX_POINTS,
) -> Axes:
    """The rows on the first two discriminant axes, with the model's centroids outlined.

    A model with one axis gives a histogram for each class, without ellipses or arrows.

    Parameters
    ----------
    model : fitted LDA or GDA, or a search or pipeline that ends in one
    X : array-like or sparse matrix of shape (n_samples, n_features)
    y : array-like of shape (n_samples,)
    ax : Axes, optional
        By default those of a new figure.
    ellipses : bool, default=False
        Draw the ellipse that would hold 95% of each class if it were Gaussian.
    regions : bool, default=False
        Shade the class that the axes shown would predict, were there no others.
    arrows : bool, default=False
        Draw each feature's correlations with the two axes, for the eight strongest.
    legend : bool, default=True
    max_points : int or None, default=5000
        Of more rows, draw a sample of about this size in which every class shows.

    Returns
    -------
    Axes
    """
    view = _View(model, X, y, max_points)
    panels = Panels(ax, 1, LARGE_PANEL)
    (ax,) = panels.axes
    view.draw(ax)
    if ellipses and view.n_axes == 2:
        draw_ellipses(ax, view.scores, view.sample.codes)
        ax.autoscale_view()
    if regions:
        shade_regions(ax, view.classify, _RESOLUTION)
    view.name_classes(panels, legend)
    if arrows and view.n_axes == 2:
        draw_arrows(ax, view.scores, view.X, avoid=view.centroids)
    return ax


def compare_with_pca(
    model: Any,
    X: ArrayLike,
    y: ArrayLike,
    *,
    axes: Any = None,
    legend: bool = True,
    max_points: int | None = MAX_POINTS,
) -> Array:
    """The rows on the principal components of `X`, beside their `projection`.

    Parameters
    ----------
    model, X, y, legend, max_points
        As for `projection`. If the model has one axis, PCA gets one too.
    axes : two Axes, optional
        By default those of a new figure.

    Returns
    -------
    ndarray of two Axes
    """
    view = _View(model, X, y, max_points)
    values = without_offset(X)
    pca = PCA(min(view.n_axes, values.shape[1]), random_state=0).fit(values)
    scores = np.asarray(pca.transform(values[view.sample.rows]))
    panels = Panels(axes, 2, LARGE_PANEL)
    left, right = panels.axes
    titles = _titles("Component", pca.explained_variance_ratio_, "variance")
    _draw_scores(left, scores, view.sample, titles)
    view.draw(right)
    left.set_title("PCA")
    right.set_title(type(view.projector).__name__)
    if view.n_axes == 1:
        right.tick_params(labelleft=False)
        right.set_ylabel("")
    view.name_classes(panels, legend)
    return panels.axes


class _View:
    """A sample of the rows on the one or two leading axes of a model."""

    def __init__(self, model: Any, X: Any, y: Any, max_points: int | None) -> None:
        self.projector = _projector_in(model)
        self.centroids = self.projector.centroids_[:, :2]
        self.n_axes = self.centroids.shape[1]
        if self.n_axes == 0:
            raise ValueError("the model has no discriminant axis, as its class means are equal")
        self.sample = draw_sample(X, y, max_points, self.projector.classes_)
        self.model_codes = positions(self.projector.classes_, self.sample.classes)
        rows = X.tocsr() if sparse.issparse(X) else on_host(X)
        self.X = take_from_container(rows, self.sample.rows)
        self.scores = np.asarray(model.transform(self.X))[:, :2]

    def draw(self, ax: Axes) -> None:
        shares = self.projector.explained_variance_ratio_[:2]
        _draw_scores(ax, self.scores, self.sample, _titles("Discriminant", shares, "separation"))
        shown = np.isin(self.model_codes, self.sample.codes)
        centroids, codes = self.centroids[shown], self.model_codes[shown]
        if self.n_axes == 1:
            present = np.unique(self.sample.codes)
            heights = baselines(len(present))[present.searchsorted(codes)]
            centroids = np.column_stack([centroids, heights])
        mark_centroids(ax, centroids, codes)

    def name_classes(self, panels: Panels, legend: bool) -> None:
        if self.n_axes == 1:
            # The histograms are named on the left, and only need the room for it.
            n_named = min(len(np.unique(self.sample.codes)), N_STYLES)
            panels.grow(least_height=1 + _HISTOGRAM_INCHES * n_named)
        elif legend:
            panels.add_legend(self.sample)

    def classify(self, points: Array) -> Array:
        """Bayes' rule on these axes: the nearest centroid, each lifted off them by its prior."""
        priors = self.projector.priors_
        possible = priors > 0
        temperature = getattr(self.projector, "temperature_", 1.0)
        heights = np.sqrt(-2 * temperature * np.log(priors[possible]))
        nearest = pairwise_distances_argmin(
            np.column_stack([points[:, : self.n_axes], np.zeros(len(points))]),
            np.column_stack([self.centroids[possible], heights]),
        )
        return self.model_codes[possible][nearest]


def _projector_in(model: Any) -> Any:
    if hasattr(model, "best_estimator_"):
        return _projector_in(model.best_estimator_)
    if isinstance(model, Pipeline):
        return _projector_in(model[-1])
    if not isinstance(model, Projector):
        raise TypeError(
            f"a projection needs dafast's LDA or GDA, got {type(model).__name__}; "
            "dafast.plot.partitions takes any classifier"
        )
    return model


def _titles(axis: str, shares: Array, whole: str) -> list[str]:
    return [f"{axis} {i + 1} ({share:.1%} of {whole})" for i, share in enumerate(shares)]


def _draw_scores(ax: Axes, scores: Array, sample: Sample, titles: list[str]) -> None:
    ax.set_xlabel(titles[0])
    if scores.shape[1] == 2:
        ax.set_ylabel(titles[1])
        scatter(ax, scores, sample.codes)
    else:
        stack_histograms(ax, scores[:, 0], sample.codes)
        _name_histograms(ax, sample)


def _name_histograms(ax: Axes, sample: Sample) -> None:
    present = np.unique(sample.codes)
    labels = [shorten(label, 24) for label in sample.classes[present]]
    if len(labels) <= N_STYLES:
        ax.set_yticks(baselines(len(labels)) + 0.4 / len(labels), labels, **LITERAL)
    ax.tick_params(left=False, labelleft=len(labels) <= N_STYLES)
    ax.set_ylim(0, 1)
    ax.set_ylabel(sample.caption or "", fontsize="small")
