import subprocess
import sys
from itertools import combinations

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.colors import to_hex, to_rgb
from matplotlib.patches import StepPatch
from matplotlib.text import Text
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

import dafast
from dafast import GDA, LDA, QDA, RDA, plot

IRIS = load_iris(as_frame=True)
FRAME, X, y = IRIS.data, IRIS.data.to_numpy(), IRIS.target_names[IRIS.target]
SPECIES = IRIS.target_names.tolist()
EVERYTHING = {"ellipses": True, "regions": True, "arrows": True}


@pytest.fixture(autouse=True)
def figures(monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: pytest.fail("a plot called show"))
    yield
    plt.close("all")


def blobs(n_rows, n_classes, n_features):
    generator, codes = np.random.default_rng(0), np.arange(n_rows) % n_classes
    means = 3 * generator.normal(size=(n_classes, n_features))
    return means[codes] + generator.normal(size=(n_rows, n_features)), codes


def awkward_names(n_features):
    """26 classes and some columns with long names, which would be errors as mathtext."""
    values, codes = blobs(520, 26, n_features)
    columns = [rf"$\oops$ a column with a very long name, number {j}" for j in range(n_features)]
    labels = np.array([rf"_$\oops$ a class with a very long name, {k:02}" for k in range(26)])
    return pd.DataFrame(1e6 * values + 1e9, columns=columns), labels[codes]


def points(collections):
    return np.concatenate([collection.get_offsets() for collection in collections])


def legend_of(ax):
    return ax.get_legend() or ax.figure.legends[0]


def texts(items):
    return [item.get_text() for item in items]


def regions_of(ax):
    return min(ax.collections, key=lambda collection: collection.get_zorder())


def assert_regions_show(ax, places, labels):
    """In the pixels, with all but the regions hidden. Only a border may cover a place."""
    legend, regions = legend_of(ax), regions_of(ax)
    colours = [to_rgb(handle.get_color()) for handle in legend.legend_handles]
    colours = dict(zip(texts(legend.get_texts()), colours, strict=True))
    expected = 1 - regions.get_facecolor()[0, 3] * (1 - np.array([colours[k] for k in labels]))
    for artist in [*ax.collections, *ax.lines]:
        artist.set_visible(artist is regions)
    ax.figure.canvas.draw()
    pixels = np.asarray(ax.figure.canvas.buffer_rgba())[::-1, :, :3] / 255
    at = ax.transData.transform(places)
    borders = ax.transData.transform(border_points(ax))
    is_clear = KDTree(borders).query(at)[0] > 3
    assert is_clear.mean() > 0.8
    column, row = at[is_clear].astype(int).T
    assert_allclose(pixels[row, column], expected[is_clear], atol=0.01)


def border_points(ax):
    vertices = np.concatenate([path.vertices for path in regions_of(ax).get_paths()])
    low, high = ax.viewLim.get_points()
    return vertices[((low < vertices) & (vertices < high)).all(axis=1)]


def arrows_of(ax):
    """Each label's correlations, as the scales at the top and on the right give them."""
    ax.figure.draw_without_rendering()
    top, right = (scale.transData.inverted() for scale in ax.child_axes)
    tips = {t.get_text(): ax.transData.transform(t.xy) for t in ax.texts if t.get_text()}
    return {name: (top.transform(at)[0], right.transform(at)[1]) for name, at in tips.items()}


def assert_arrows_are(ax, names, correlations):
    arrows = arrows_of(ax)
    assert set(arrows) == set(names)
    assert_allclose([arrows[name] for name in names], correlations, atol=1e-6)


def total_correlations(values, scores):
    return np.corrcoef(np.transpose(values), scores.T)[:-2, -2:]


def assert_legible(figure, monkeypatch):
    """No text that is drawn overlaps another or leaves the figure, and no legend covers a panel."""
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    boxes, draw = [], Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            boxes.append((text.get_text(), Text.get_window_extent(text, renderer)))

    monkeypatch.setattr(Text, "draw", record)
    figure.draw_without_rendering()
    assert boxes
    for text, box in boxes:
        assert figure.bbox.padded(1).count_contains(box.corners()) == 4, f"{text!r} is clipped"
    for (first, a), (second, b) in combinations(boxes, 2):
        assert not a.overlaps(b), f"{first!r} overlaps {second!r}"
    for legend in filter(None, [*figure.legends, *(ax.get_legend() for ax in figure.axes)]):
        assert not any(legend.get_window_extent().overlaps(ax.bbox) for ax in figure.axes)


@pytest.mark.parametrize(
    "model",
    [LDA(), GDA(), dafast.LinearDiscriminantAnalysisCV(), make_pipeline(StandardScaler(), LDA())],
    ids=lambda model: type(model).__name__,
)
def test_projection_draws_the_scores_and_centroids(model):
    ax = plot.projection(model.fit(FRAME, y), FRAME, y)
    scores = model.transform(FRAME)
    assert_allclose(points(ax.collections[:3]), scores)
    assert_allclose(points(ax.collections[3:]), scores.reshape(3, 50, 2).mean(axis=1), atol=1e-8)
    assert texts(ax.get_legend().get_texts()) == [*SPECIES, "centroid"]


def test_the_legend_explains_each_mark():
    legend = plot.projection(LDA().fit(X, y), X, y, **EVERYTHING).get_legend()
    keys = ["centroid", "95% of class,\nif Gaussian", "border on\nthese axes"]
    assert texts(legend.get_texts()) == SPECIES + keys
    assert plot.projection(LDA().fit(X, y), X, y, **EVERYTHING, legend=False).get_legend() is None


def test_a_choice_of_axes():
    values, codes = blobs(600, 6, 8)
    lda = LDA().fit(values, codes)
    ax = plot.projection(lda, values, codes, components=(3, 1), regions=True, arrows=True)
    scores, centroids = lda.transform(values)[:, [3, 1]], lda.centroids_[:, [3, 1]]
    assert_allclose(points(ax.collections[:6]), scores[codes.argsort(kind="stable")])
    assert_allclose(points(ax.collections[6:12]), centroids)
    assert ax.get_xlabel().startswith(f"Discriminant 4 ({lda.explained_variance_ratio_[3]:.1%}")
    assert ax.get_ylabel().startswith("Discriminant 2")
    summary = lda.summary()
    assert_arrows_are(ax, summary.feature_names, summary.structure_correlations[:, [3, 1]])
    ax = plot.projection(lda, values, codes, components=np.array([3, 1]), regions=True)
    assert_regions_show(ax, scores, LDA().fit(scores, codes).predict(scores).astype(str))


def test_a_choice_of_one_axis_gives_histograms():
    lda = LDA().fit(X, y)
    ax = plot.projection(lda, X, y, components=[1])
    assert ax.get_xlabel().startswith("Discriminant 2 (0.9%")
    assert_allclose(points(ax.collections)[:, 0], lda.centroids_[:, 1])
    assert texts(ax.get_yticklabels()) == SPECIES
    assert texts(ax.get_legend().get_texts()) == ["centroid"]


def test_projection_gives_each_axis_its_share():
    ax = plot.projection(LDA().fit(X, y), X, y)
    assert "99.1%" in ax.get_xlabel() and "0.9%" in ax.get_ylabel()


@pytest.mark.parametrize("convert", [np.ndarray.tolist, sparse.coo_array, pl.DataFrame, np.float32])
def test_containers(convert):
    data = convert(X)
    lda = LDA().fit(data, y)
    ax = plot.projection(lda, data, list(y), **EVERYTHING)
    assert_allclose(points(ax.collections[:3]), lda.transform(data), atol=1e-5)
    assert plot.compare_with_pca(lda, data, pd.Categorical(y)).shape == (2,)
    ax = plot.pairs(data, pl.Series(y), features=[0, -1])[1, 0]
    assert_allclose(points(ax.collections), X[:, [0, 3]], rtol=1e-6)
    (ax,) = plot.partitions(LDA(), data, pd.Series(y), features=[2, 3])
    assert ax.get_title() == "error rate 4.0%"


def test_a_class_keeps_its_colour_when_others_are_absent():
    lda = LDA().fit(X, y)
    whole, part = plot.projection(lda, X, y), plot.projection(lda, X[100:], y[100:])
    assert texts(part.get_legend().get_texts()) == ["virginica", "centroid"]
    assert to_hex(part.collections[0].get_facecolor()) == to_hex(
        whole.collections[2].get_facecolor()
    )


def test_ellipses_hold_95_percent():
    values, codes = blobs(4500, 3, 4)
    lda = LDA().fit(values, codes)
    ax = plot.projection(lda, values, codes, ellipses=True)
    assert len(ax.patches) == 3
    for k, ellipse in enumerate(ax.patches):
        inside = ellipse.get_path().contains_points(lda.transform(values[codes == k]))
        assert inside.mean() == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize(
    "model",
    [
        LDA(priors=[0.01, 0.01, 0.98]),
        LDA(n_predict_components=1),
        GDA(alpha=30, priors=[0.01, 0.01, 0.98]),
        GDA(kernel=rbf_kernel),
    ],
)
def test_regions_of_three_classes_are_the_predictions(model):
    ax = plot.projection(model.fit(X, y), X, y, regions=True)
    assert_regions_show(ax, model.transform(X), model.predict(X))


def test_regions_of_more_classes_are_the_predictions_on_two_axes():
    values, codes = blobs(600, 6, 8)
    ax = plot.projection(LDA().fit(values, codes), values, codes, regions=True)
    reduced = LDA(n_components=2, n_predict_components=2).fit(values, codes)
    assert_regions_show(ax, reduced.transform(values), reduced.predict(values).astype(str))


def test_a_class_with_a_prior_of_zero_has_no_region():
    values, codes = blobs(400, 4, 2)
    lda = LDA(priors=[0.3, 0, 0.3, 0.4]).fit(values, codes)
    ax = plot.projection(lda, values, codes, regions=True)
    assert len(regions_of(ax).get_paths()) == 3
    assert_regions_show(ax, lda.transform(values), lda.predict(values).astype(str))


def test_regions_follow_costs():
    model = LDA(costs=(1 - np.eye(3)) * [[1], [1], [200]]).fit(X, y)
    assert (model.predict(X) != LDA().fit(X, y).predict(X)).sum() >= 5
    ax = plot.projection(model, X, y, regions=True)
    assert_regions_show(ax, model.transform(X), model.predict(X))
    (ax,) = plot.partitions(model, X[:, 2:], y)
    assert_regions_show(ax, X[:, 2:], model.fit(X[:, 2:], y).predict(X[:, 2:]))


@pytest.mark.parametrize("n_components", [1, 2])
def test_borders_of_a_projection_lie_where_the_prediction_changes(n_components):
    lda = LDA(n_components=n_components, n_predict_components=1).fit(X, y)
    borders = border_points(plot.projection(lda, X, y, regions=True))[:, 0]
    midpoints = (lda.centroids_[1:, 0] + lda.centroids_[:-1, 0]) / 2
    assert_allclose(np.unique(borders), np.sort(midpoints), atol=1e-3)


def test_curved_borders_are_exact_to_a_fiftieth_of_a_pixel():
    """One class surrounds the other, so its region has a hole."""
    values = np.random.default_rng(0).normal(size=(400, 2)) * np.repeat([1, 4], 200)[:, None]
    labels = np.repeat(["core", "halo"], 200)
    (ax,) = plot.partitions(QDA(), values, labels)
    qda, borders = QDA().fit(values, labels), border_points(ax)
    outwards = borders / np.hypot(*borders.T)[:, None]
    step = outwards * np.ptp(ax.get_xlim()) / ax.bbox.width / 50
    assert len(borders) > 100
    assert set(qda.predict(borders - step)) == {"core"}
    assert set(qda.predict(borders + step)) == {"halo"}
    assert_regions_show(ax, values, qda.predict(values))


@pytest.mark.parametrize("shrinkage", [None, 0.4])
def test_arrows_of_lda_are_the_summarys_whatever_the_rows_drawn(shrinkage):
    lda = LDA(shrinkage=shrinkage).fit(FRAME, y)
    ax = plot.projection(lda, FRAME[::7], y[::7], arrows=True)
    assert_arrows_are(ax, list(FRAME), lda.summary().structure_correlations)
    top, right = ax.child_axes
    assert top.get_xlabel() == right.get_ylabel() == "Arrows: within-class correlation"
    assert abs(np.r_[top.get_xticks(), right.get_yticks()]).max() <= 1


@pytest.mark.parametrize(("model", "arrows"), [(GDA(), True), (LDA(), "input")])
def test_other_arrows_are_total_correlations(model, arrows):
    frame = FRAME + 1e8
    ax = plot.projection(model.fit(frame, y), frame, y, arrows=arrows)
    assert_arrows_are(ax, list(FRAME), total_correlations(X, model.transform(frame)))
    assert ax.child_axes[0].get_xlabel() == "Arrows: total correlation"


@pytest.mark.parametrize("model", [LDA(), GDA()])
def test_a_constant_feature_has_no_arrow(model):
    frame = FRAME.assign(flat=0.3) + 1e8
    assert set(arrows_of(plot.projection(model.fit(frame, y), frame, y, arrows=True))) == set(FRAME)


@pytest.mark.parametrize("sparse_threshold", [0, 1])
@pytest.mark.parametrize("last", [LDA(), GDA()], ids=["LDA", "GDA"])
def test_arrows_after_a_one_hot_step(last, sparse_threshold):
    soil = np.random.default_rng(0).choice(["clay", "peat", "sand"], len(y))
    frame = FRAME.assign(soil=soil)
    encoder = make_column_transformer(
        (OneHotEncoder(), ["soil"]), remainder="passthrough", sparse_threshold=sparse_threshold
    )
    model = GridSearchCV(make_pipeline(encoder, make_pipeline(last)), {}, cv=2).fit(frame, y)
    ax = plot.projection(model, frame[frame.columns[::-1]], y, arrows=True)
    encoded = pd.get_dummies(frame[["soil"]], dtype=float).join(FRAME)
    if isinstance(last, LDA):
        expected = model.best_estimator_[-1][-1].summary().structure_correlations
    else:
        expected = total_correlations(encoded, model.transform(frame))
    assert_arrows_are(ax, list(encoded), expected)


def test_arrows_of_a_pipeline_are_named_for_the_columns_that_they_show():
    model = make_pipeline(PCA(3), LDA()).fit(FRAME, y)
    assert set(arrows_of(plot.projection(model, FRAME, y, arrows=True))) == {"pca0", "pca1", "pca2"}
    ax = plot.projection(model, FRAME, y, arrows="input")
    assert_arrows_are(ax, list(FRAME), total_correlations(X, model.transform(FRAME)))
    nameless = make_pipeline(FunctionTransformer(lambda X: np.asarray(X)[:, 2:]), LDA())
    ax = plot.projection(nameless.fit(FRAME, y), FRAME, y, arrows=True)
    assert set(arrows_of(ax)) == {"x0", "x1"}


def test_wide_data_gets_the_eight_strongest_arrows_at_a_size_to_read():
    values, codes = blobs(30, 3, 500)
    lda = LDA(shrinkage=0.5).fit(values, codes)
    ax = plot.projection(lda, values, codes, arrows=True)
    correlations = lda.summary().structure_correlations
    strongest = np.hypot(*correlations.T).argsort()[-8:]
    assert_arrows_are(ax, [f"x{j}" for j in strongest], correlations[strongest])
    assert np.ptp(ax.child_axes[0].get_xlim()) < 4 * abs(correlations).max()


def test_one_axis_gives_a_histogram_for_each_class():
    lda = LDA().fit(X[50:], y[50:])
    ax = plot.projection(lda, X[50:], y[50:], **EVERYTHING)
    assert texts(ax.get_yticklabels()) == SPECIES[1:]
    for patch, scores in zip(ax.patches, lda.transform(X[50:]).reshape(2, 50), strict=True):
        tops, edges, base = patch.get_data()
        counts, _ = np.histogram(scores, edges)
        assert counts.sum() == 50
        assert_allclose((tops - base) / (tops - base).max(), counts / counts.max())


@pytest.mark.parametrize("offset", [0, 2.0**30])
def test_compare_with_pca(offset):
    X = np.round(10 * FRAME.to_numpy()) + offset
    lda = LDA().fit(X, y)
    left, right = plot.compare_with_pca(lda, X, y)
    assert_allclose(points(left.collections), PCA(2).fit_transform(X - offset), atol=1e-9)
    assert_allclose(points(right.collections[:3]), lda.transform(X))
    assert "92.5%" in left.get_xlabel()


def test_pairs():
    grid = plot.pairs(FRAME, y)
    assert [ax.get_xlabel() for ax in grid[-1]] == [ax.get_ylabel() for ax in grid[:, 0]]
    assert [ax.get_xlabel() for ax in grid[-1]] == list(FRAME)
    for (i, j), ax in np.ndenumerate(grid):
        if i == j:
            assert [type(patch) for patch in ax.patches] == [StepPatch] * 3
        else:
            assert_array_equal(points(ax.collections), X[:, [j, i]])


@pytest.mark.parametrize("estimator", [QDA(), KNeighborsClassifier(15)])
def test_partitions_refit_on_each_pair(estimator):
    axes = plot.partitions(estimator, FRAME, y, features=list(FRAME)[:3])
    assert not hasattr(estimator, "classes_")
    for ax, columns in zip(axes, combinations(range(3), 2), strict=True):
        pair = X[:, columns]
        wrong = estimator.fit(pair, y).predict(pair) != y
        assert [ax.get_xlabel(), ax.get_ylabel()] == list(FRAME.columns[list(columns)])
        assert ax.get_title() == f"error rate {wrong.mean():.1%}"
        assert_array_equal(ax.lines[0].get_xydata(), pair[wrong])
    assert_regions_show(ax, pair, estimator.predict(pair))


def test_partitions_name_the_pair_that_cannot_be_fitted():
    redundant_in_one_class = np.where(y == SPECIES[0], 2 * X[:, 0], X[:, 1] * X[:, 2])
    with pytest.raises(ValueError, match="features 'x0' and 'x4'"):
        plot.partitions(QDA(), np.c_[X, redundant_in_one_class], y)


def test_a_million_rows_are_sampled_and_a_rare_class_shows():
    values, codes = blobs(1_000_000, 25, 2)
    codes[:5] = 25
    lda = LDA().fit(values, codes)
    ax = plot.projection(lda, values, codes)
    sizes = [len(collection.get_offsets()) for collection in ax.collections[:26]]
    assert 4900 < sum(sizes) < 5100 and sizes[-1] == 5
    assert ax.get_legend().get_title().get_text() == f"{sum(sizes):,} of 1,000,000 rows"
    (ax,) = plot.partitions(lda, values, codes)
    assert ax.get_title() == f"error rate {1 - lda.score(values, codes):.1%}"


def test_max_points_none_draws_every_row():
    values, codes = blobs(6000, 3, 2)
    assert len(points(plot.pairs(values, codes, max_points=None)[0, 1].collections)) == 6000


def test_26_classes_look_different_and_keep_their_labels():
    frame, labels = awkward_names(2)
    legend = plot.projection(LDA().fit(frame, labels), frame, labels).get_legend()
    assert len({(h.get_color(), h.get_marker()) for h in legend.legend_handles[:26]}) == 26
    for k, text in enumerate(texts(legend.get_texts())[:26]):
        assert text.startswith(r"_$\oops$") and text.endswith(f"{k:02}")


def test_too_many_classes_to_list():
    values, codes = blobs(900, 300, 3)
    ax = plot.projection(LDA().fit(values, codes), values, codes)
    assert texts(ax.get_legend().get_texts()) == ["centroid"]
    assert len(points(ax.collections)) == 900 + 300


AWKWARD = {
    "projection": lambda X, y: plot.projection(LDA().fit(X, y), X, y, **EVERYTHING),
    "one axis": lambda X, y: plot.projection(LDA(n_components=1).fit(X, y), X, y, **EVERYTHING),
    "pca": lambda X, y: plot.compare_with_pca(GDA().fit(X, y), X, y),
    "pca, one axis": lambda X, y: plot.compare_with_pca(LDA(n_components=1).fit(X, y), X, y),
    "pairs": lambda X, y: plot.pairs(X, y, features=range(3)),
    "partitions": lambda X, y: plot.partitions(LDA(), X, y, features=range(4)),
    "one partition": lambda X, y: plot.partitions(LDA(), X, y, features=range(2)),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_legible_with_26_long_labels(name, monkeypatch):
    assert_legible(np.ravel(AWKWARD[name](*awkward_names(12)))[0].figure, monkeypatch)


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_draws_on_the_axes_given(layout, monkeypatch):
    figure, axes = plt.subplots(1, 2, figsize=(12, 5), layout=layout)
    assert plot.projection(LDA().fit(FRAME, y), FRAME, y, ax=axes[0], **EVERYTHING) is axes[0]
    assert list(plot.partitions(LDA(), X[:, :2], y, axes=axes[1])) == [axes[1]]
    assert len(plt.get_fignums()) == 1
    assert figure.get_size_inches().tolist() == [12, 5]
    assert_legible(figure, monkeypatch)


def test_cross_validation_curve(monkeypatch):
    search = dafast.LinearDiscriminantAnalysisCV([0.9, "auto", 0.0, 0.3]).fit(X, y)
    ax = plot.cross_validation(search)
    curve, best = ax.lines
    assert texts(ax.get_xticklabels()) == ["auto", "0", "0.3", "0.9"]
    assert_array_equal(curve.get_ydata(), search.cv_results_["mean_test_score"][[1, 2, 3, 0]])
    assert best.get_ydata() == [search.best_score_]
    assert_legible(ax.figure, monkeypatch)


@pytest.mark.parametrize(
    "search",
    [
        dafast.RegularizedDiscriminantAnalysisCV([0, 0.5, 1], [0.1, 0.9]),
        GridSearchCV(RDA(), {"pooling": [0, 0.5, 1], "shrinkage": [0.1, 0.9], "unbiased": [True]}),
    ],
    ids=lambda search: type(search).__name__,
)
def test_cross_validation_map(search, monkeypatch):
    ax = plot.cross_validation(search.fit(X, y))
    assert (ax.get_ylabel(), ax.get_xlabel()) == ("pooling", "shrinkage")
    table = ax.images[0].get_array()
    assert_array_equal(table, search.cv_results_["mean_test_score"].reshape(3, 2))
    j, i = np.add(ax.patches[0].get_xy(), 0.5).astype(int)
    assert table[i, j] == search.best_score_
    assert_legible(ax.figure, monkeypatch)


def project(**options):
    return plot.projection(LDA().fit(X, y), X, y, **options)


THREE_PARAMETERS = {"pooling": [0, 1], "shrinkage": [0, 1], "unbiased": [False, True]}


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: plot.projection(LDA(), X, y), NotFittedError, "not fitted"),
        (lambda: plot.projection(QDA().fit(X, y), X, y), TypeError, "LDA or GDA, got Quadratic"),
        (lambda: plot.projection(LDA().fit(X, y), X, y[1:]), ValueError, "150 rows but y has 149"),
        (lambda: plot.projection(LDA().fit(X, y), X, IRIS.target), ValueError, "mix text and"),
        (lambda: project(components=(0, 2)), ValueError, "axis 2, but axes count from 0.* 2$"),
        (lambda: project(components=(-1, 0)), ValueError, "axis -1"),
        (lambda: project(components=(1, 1)), ValueError, "two different axes"),
        (lambda: project(components=2), ValueError, "must list one or two.*got 2"),
        (lambda: project(components=(0.0, 1.0)), ValueError, "must list"),
        (lambda: project(components=(0, 1, 2)), ValueError, "must list"),
        (lambda: project(arrows="all"), ValueError, "arrows must be.*got 'all'"),
        (lambda: plot.pairs(X, y, max_points=0), ValueError, "max_points"),
        (lambda: plot.pairs(np.tile(X, 3), y), ValueError, "12 features.*features="),
        (lambda: plot.pairs(X[:, :1], y), ValueError, "at least 2 features, got 1"),
        (lambda: plot.pairs(FRAME, y, features=[0, "size"]), ValueError, "no feature 'size'"),
        (lambda: plot.pairs(X, y, features=[0, 4]), ValueError, "no feature 4"),
        (lambda: plot.pairs(np.where(X == 4.9, np.nan, X), y), ValueError, "row 1, column 0"),
        (lambda: plot.pairs(X, y, axes=[]), ValueError, "needs 16 axes, got 0"),
        (lambda: plot.cross_validation(LDA().fit(X, y)), TypeError, "expected a search"),
        (
            lambda: plot.cross_validation(dafast.LinearDiscriminantAnalysisCV()),
            NotFittedError,
            "not fitted",
        ),
        (
            lambda: plot.cross_validation(GridSearchCV(RDA(), THREE_PARAMETERS, cv=2).fit(X, y)),
            ValueError,
            "varies pooling, shrinkage, unbiased",
        ),
    ],
)
def test_bad_input_leaves_no_figure(call, error, message):
    with pytest.raises(error, match=message):
        call()
    assert not plt.get_fignums()


def test_without_matplotlib_the_error_names_the_extra():
    code = "import sys; sys.modules['matplotlib'] = None; import dafast.plot"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "ImportError: dafast.plot needs matplotlib: pip install 'dafast[plot]'" in result.stderr


def decoded(n_times=12, **options):
    """The classes differ at times 3 to 5, and at time 9."""
    generator, labels = np.random.default_rng(0), np.arange(60) % 2
    epochs = generator.normal(size=(60, 3, n_times))
    epochs[labels == 1] += 3 * np.isin(np.arange(n_times), (3, 4, 5, 9))
    return dafast.decode(LDA(), epochs, labels, random_state=0, **options)


def test_decoding_shows_the_mean_chance_and_significant_stretches():
    result, times = decoded(n_permutations=99), 0.1 * np.arange(12) + 1
    ax = plot.decoding(result, times, alpha=0.01)
    curve, chance = ax.lines
    band, bars = ax.collections
    means, spreads = result.scores.mean(axis=0), result.scores.std(axis=0)
    assert_allclose(curve.get_xydata(), np.c_[times, means])
    assert band.get_paths()[0].vertices[:, 1].min() == (means - spreads).min()
    assert chance.get_ydata()[0] == 0.5
    assert_allclose([bar[:, 0] for bar in bars.get_segments()], [[1.25, 1.55], [1.85, 1.95]])
    assert len(plot.decoding(decoded()).collections) == 1
    assert plot.decoding(decoded(1)).get_xlim() == (-0.5, 0.5)


def test_decoding_maps_generalization_and_neighbourhoods():
    result = decoded(generalize=True, n_permutations=99)
    ax = plot.decoding(result, alpha=0.01)
    mesh, outlines = ax.collections
    assert_allclose(mesh.get_array(), result.scores.mean(axis=0))
    assert (ax.get_ylabel(), mesh.norm(0.5)) == ("training slice", 0.5)
    # A side parts a significant cell from one that is not.
    inside = np.pad(result.corrected_p_values <= 0.01, 1)
    for ends in outlines.get_segments():
        across, down = ends.mean(axis=0) + 1
        assert inside[int(down), int(across)] != inside[int(down + 0.5), int(across + 0.5)]
    perimeter = np.diff(inside, axis=0).sum() + np.diff(inside, axis=1).sum()
    assert len(outlines.get_segments()) == perimeter > 0
    ax = plot.decoding(decoded(neighbourhoods=[[0], [1, 2]], scoring="f1", cv=2))
    assert ax.collections[0].get_array().shape == (2, 12)
    ax.figure.canvas.draw()


def test_the_colours_of_a_loss_end_at_the_best_score():
    result = decoded(generalize=True, scoring="neg_log_loss")
    norm = plot.decoding(result).collections[0].norm
    assert_allclose([norm.vcenter, norm.vmax], [result.chance, result.scores.mean(axis=0).max()])


def test_decoding_refuses_what_it_cannot_show():
    with pytest.raises(ValueError, match="result has 12 slices"):
        plot.decoding(decoded(), np.arange(11))
    with pytest.raises(ValueError, match="increasing"):
        plot.decoding(decoded(), np.zeros(12))
    with pytest.raises(ValueError, match="many neighbourhoods"):
        plot.decoding(decoded(neighbourhoods=[[0], [1]], generalize=True))
    with pytest.raises(TypeError, match=r"dafast\.decode"):
        plot.decoding(np.zeros((5, 12)))
    assert plt.get_fignums() == []
