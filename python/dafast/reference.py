"""The mathematics of dafast in plain NumPy, written to be read.

Nothing here shares code with the compiled core, which is tested against it. Input is taken to be
valid and well conditioned: there are no checks, and no care for speed or rounding.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Array = NDArray[Any]


class ScatterMatrices(NamedTuple):
    """Sums of squares and products, with the class means and weights behind them."""

    within: Array
    between: Array
    means: Array
    counts: Array
    classes: Array


class _Class(NamedTuple):
    mean: Array
    residuals: Array
    weights: Array

    def scatter(self) -> Array:
        return (self.weights * self.residuals.T) @ self.residuals


def _split(
    X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None
) -> tuple[Array, list[_Class]]:
    rows, labels = np.asarray(X, float), np.asarray(y)
    weights = np.ones(len(rows)) if sample_weight is None else np.asarray(sample_weight, float)
    classes, groups = np.unique(labels[weights > 0]), []
    for label in classes:
        members = labels == label
        mean = np.average(rows[members], axis=0, weights=weights[members])
        groups.append(_Class(mean, rows[members] - mean, weights[members]))
    return classes, groups


def scatter_matrices(
    X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
) -> ScatterMatrices:
    """Sw sums (x - m_k)(x - m_k)' over rows, and Sb sums n_k (m_k - m)(m_k - m)' over classes."""
    classes, groups = _split(X, y, sample_weight)
    counts = np.array([group.weights.sum() for group in groups])
    means = np.array([group.mean for group in groups])
    offsets = means - counts @ means / counts.sum()
    within = np.sum([group.scatter() for group in groups], axis=0)
    return ScatterMatrices(within, (counts * offsets.T) @ offsets, means, counts, classes)


def _eigh(A: Array) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(A)
    return values[::-1], vectors[:, ::-1]


def generalized_eigh(
    A: ArrayLike, B: ArrayLike, n_components: int | None = None
) -> tuple[Array, Array]:
    """A v = value B v: descending, with v'Bv = 1 and each vector's largest entry positive."""
    whiten = np.linalg.inv(np.linalg.cholesky(np.asarray(B, float)))
    values, vectors = _eigh(whiten @ np.asarray(A, float) @ whiten.T)
    vectors = whiten.T @ vectors
    vectors *= np.sign(vectors[np.abs(vectors).argmax(axis=0), np.arange(len(values))])
    return values[:n_components], vectors[:, :n_components]


def shrink(covariance: Array, amount: float, target: str = "identity") -> Array:
    """Move a covariance towards its diagonal, or towards its mean variance times the identity."""
    variances = np.diag(covariance)
    goal = variances if target == "diagonal" else np.full_like(variances, variances.mean())
    return (1 - amount) * covariance + amount * np.diag(goal)


def shrinkage_amount(rule: str, residuals: Array, weights: Array) -> float:
    """The "ledoit_wolf" or "oas" estimate for the correlation matrix R of centred rows."""
    shares, d = weights / weights.sum(), residuals.shape[1]
    n = max(weights.sum(), 1 / np.sum(shares**2))  # Small weights do not make the rows fewer.
    Z = residuals / np.sqrt(shares @ residuals**2)
    R = (shares * Z.T) @ Z
    dispersion = np.sum((R - np.eye(d)) ** 2)
    if rule == "oas":
        error = (np.sum(R**2) + d**2) / (n + 1)
    else:
        error = (shares @ np.sum(Z**2, axis=1) ** 2 - np.sum(R**2)) / n
    return min(error / dispersion, 1.0) if d > 1 else 0.0


@dataclass
class Classifier:
    """Bayes' rule for Gaussian classes."""

    classes: Array
    priors: Array

    def log_likelihoods(self, X: ArrayLike) -> Array:
        """Of each row under each class, up to a constant for the row."""
        raise NotImplementedError

    def predict_log_proba(self, X: ArrayLike) -> Array:
        with np.errstate(divide="ignore"):
            scores = self.log_likelihoods(X) + np.log(self.priors)
        return scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)

    def predict_proba(self, X: ArrayLike) -> Array:
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: ArrayLike, costs: ArrayLike | None = None) -> Array:
        """The most probable class, or that whose expected ``costs[true, predicted]`` is least."""
        if costs is None:
            return self.classes[self.predict_log_proba(X).argmax(axis=1)]
        return self.classes[(self.predict_proba(X) @ np.asarray(costs)).argmin(axis=1)]


@dataclass
class Linear(Classifier):
    """Fisher's axes, on which each class is a unit sphere about its centroid."""

    centre: Array
    axes: Array
    eigenvalues: Array
    centroids: Array
    covariance: Array
    n_predict_components: int | None = None

    def transform(self, X: ArrayLike) -> Array:
        return (np.asarray(X, float) - self.centre) @ self.axes

    def log_likelihoods(self, X: ArrayLike) -> Array:
        gaps = self.transform(X)[:, None, :] - self.centroids
        return -np.sum(gaps[:, :, : self.n_predict_components] ** 2, axis=2) / 2


def _priors(priors: ArrayLike | None, counts: Array) -> Array:
    shares = counts if priors is None else np.asarray(priors, float)
    return shares / shares.sum()


def _fisher(classes: Array, priors: Array, means: Array, covariance: Array) -> Linear:
    centre = priors @ means
    offsets = means - centre
    n_axes = int(np.count_nonzero(priors)) - 1
    values, axes = generalized_eigh((priors * offsets.T) @ offsets, covariance, n_axes)
    # On each axis, the first class whose centroid is not zero lies on the negative side.
    centroids = offsets @ axes
    first = np.argmax(np.abs(centroids) > 1e-9 * np.abs(centroids).max(axis=0), axis=0)
    signs = -np.sign(centroids[first, np.arange(len(values))])
    return Linear(classes, priors, centre, axes * signs, values, centroids * signs, covariance)


def lda(
    X: ArrayLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    solver: str = "svd",
    shrinkage: float | str | None = None,
    shrinkage_target: str = "identity",
    priors: ArrayLike | None = None,
    unbiased: bool = False,
    n_predict_components: int | None = None,
) -> Linear:
    """Linear discriminant analysis, with the arguments of the estimator."""
    classes, groups = _split(X, y, sample_weight)
    counts = np.array([group.weights.sum() for group in groups])
    n, freedom, shares = counts.sum(), counts - unbiased, _priors(priors, counts)

    scatters = np.array([group.scatter() for group in groups])
    if shrinkage == "auto":
        for k, group in enumerate(groups):
            amount = shrinkage_amount("ledoit_wolf", group.residuals, group.weights)
            scatters[k] = shrink(scatters[k], amount, "diagonal")
    if solver != "svd" and priors is not None:
        covariance = np.tensordot(shares / freedom, scatters, axes=1)
    else:
        covariance = scatters.sum(axis=0) / freedom.sum()
    if not isinstance(shrinkage, str):
        covariance = shrink(covariance, shrinkage or 0.0, shrinkage_target)
    elif shrinkage != "auto":
        residuals = np.concatenate([group.residuals for group in groups])
        weights = np.concatenate([group.weights for group in groups])
        covariance = shrink(covariance, shrinkage_amount(shrinkage, residuals, weights), "diagonal")

    model = _fisher(classes, shares, np.array([group.mean for group in groups]), covariance)
    model.eigenvalues *= n / freedom.sum()  # A ratio of scatters, whatever the divisor.
    model.n_predict_components = n_predict_components
    return model


@dataclass
class Quadratic(Classifier):
    """A mean and a covariance for each class."""

    means: Array
    covariances: Array

    def log_likelihoods(self, X: ArrayLike) -> Array:
        distances = mahalanobis(X, self.means, self.covariances)
        return -(distances + np.linalg.slogdet(self.covariances)[1]) / 2


def qda(
    X: ArrayLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None = None,
    *,
    pooling: float = 0.0,
    shrinkage: float | str | None = None,
    shrinkage_target: str = "identity",
    reg_param: float = 0.0,
    priors: ArrayLike | None = None,
    unbiased: bool = False,
) -> Quadratic:
    """Quadratic discriminant analysis; with `pooling`, Friedman's regularized one."""
    classes, groups = _split(X, y, sample_weight)
    counts = np.array([group.weights.sum() for group in groups])
    pooled = np.sum([group.scatter() for group in groups], axis=0) / np.sum(counts - unbiased)
    covariances = []
    for group, count in zip(groups, counts, strict=True):
        C = (1 - pooling) * group.scatter() / (count - unbiased) + pooling * pooled
        if isinstance(shrinkage, str):
            amount = shrinkage_amount("ledoit_wolf", group.residuals, group.weights)
            C = shrink(C, amount, "diagonal")
        else:
            C = shrink(C, shrinkage or 0.0, shrinkage_target)
        covariances.append((1 - reg_param) * C + reg_param * np.eye(len(C)))
    means = np.array([group.mean for group in groups])
    return Quadratic(classes, _priors(priors, counts), means, np.array(covariances))


def gram_matrix(
    X: ArrayLike,
    Y: ArrayLike | None = None,
    kernel: str = "rbf",
    gamma: float | None = None,
    degree: float = 3,
    coef0: float = 1.0,
) -> Array:
    """The kernel of each row of `X` with each row of `Y`."""
    left, right = np.asarray(X, float), np.asarray(X if Y is None else Y, float)
    g = 1 / left.shape[1] if gamma is None else gamma

    def unit(rows: Array) -> Array:
        lengths = np.linalg.norm(rows, axis=-1, keepdims=True)
        return rows / np.where(lengths > 0, lengths, 1)

    kernels: dict[str, Callable[[Array], Array]] = {
        "linear": lambda x: right @ x,
        "poly": lambda x: (g * (right @ x) + coef0) ** degree,
        "sigmoid": lambda x: np.tanh(g * (right @ x) + coef0),
        "cosine": lambda x: unit(right) @ unit(x),
        "rbf": lambda x: np.exp(-g * np.sum((right - x) ** 2, axis=1)),
        "laplacian": lambda x: np.exp(-g * np.sum(np.abs(right - x), axis=1)),
    }
    return np.array([kernels[kernel](x) for x in left])


@dataclass
class Kernel:
    """Fisher's axes in the feature space of a kernel. Probabilities also need a temperature."""

    features: Callable[[ArrayLike], Array]
    linear: Linear

    def transform(self, X: ArrayLike) -> Array:
        return self.linear.transform(self.features(X))

    def predict_proba(self, X: ArrayLike, temperature: float) -> Array:
        scores = self.linear.log_likelihoods(self.features(X)) / temperature
        weights = self.linear.priors * np.exp(scores - scores.max(axis=1, keepdims=True))
        return weights / weights.sum(axis=1, keepdims=True)


def gda(
    X: ArrayLike,
    y: ArrayLike,
    *,
    kernel: str = "rbf",
    gamma: float | str = "spread",
    degree: float = 3,
    coef0: float = 1.0,
    alpha: float = 0.3,
    priors: ArrayLike | None = None,
) -> Kernel:
    """Generalized discriminant analysis, by the five steps of Baudat and Anouar (2000).

    The paper has ``alpha = 0``. The within-class covariance in feature space is
    ``(Sw + alpha I) / n``, and that of the scores is the identity.
    """
    rows = np.asarray(X, float)
    n, d = rows.shape
    scale = 1 / (d * rows.var())
    spread = 1 / rows.var(axis=0).sum() if kernel in ("rbf", "laplacian") else scale
    g = (
        {"spread": spread, "scale": scale, "auto": 1 / d}[gamma]
        if isinstance(gamma, str)
        else gamma
    )
    classes, codes, counts = np.unique(np.asarray(y), return_inverse=True, return_counts=True)

    # 1. Compute the centred Gram matrix Kc, and W, which averages over each class.
    K = gram_matrix(rows, rows, kernel, g, degree, coef0)

    def centred(values: Array) -> Array:
        return values - values.mean(axis=1, keepdims=True) - K.mean(axis=0) + K.mean()

    Kc = centred(K)
    W = (codes[:, None] == codes) / counts[codes]

    # 2. Decompose Kc = P G P'. Only the positive part spans a feature space.
    G, P = _eigh(Kc)
    positive = 1e-13 * np.linalg.norm(K) < G
    G, P = G[positive], P[:, positive]

    # 3. Take the leading eigenvectors b of P'WP. The ridge damps each direction by D, which is 1
    #    without it. The eigenvalues are between over total scatter.
    D = np.sqrt(G / (G + alpha))
    ratios, b = _eigh((P * D).T @ W @ (P * D))
    ratios, b = ratios[: len(classes) - 1], b[:, : len(classes) - 1]

    # 4. Set a = P G^-1 b, and normalize: of a unit total scatter, 1 - ratio lies within classes.
    a = (P * D / G) @ b * np.sqrt(n / (1 - ratios))

    # 5. Project rows through their kernel values with the training rows.
    def project(Z: ArrayLike) -> Array:
        return centred(gram_matrix(Z, rows, kernel, g, degree, coef0)) @ a

    # Centre, order and turn the axes as LDA does. Without explicit priors only the signs change.
    means = scatter_matrices(Kc @ a, codes).means
    return Kernel(project, _fisher(classes, _priors(priors, counts), means, np.eye(len(ratios))))


def mahalanobis(X: ArrayLike, means: Array, covariances: Array) -> Array:
    """Squared distances from each mean, under one covariance for each or one for all."""
    gaps = np.asarray(X, float).T - means[:, :, None]
    return np.sum(gaps * np.linalg.solve(covariances, gaps), axis=1).T


def log_density(X: ArrayLike, means: Array, covariances: Array, priors: Array) -> Array:
    """Under the mixture of these Gaussians."""
    log_volumes = np.linalg.slogdet(2 * np.pi * covariances)[1]
    by_class = np.log(priors) - (mahalanobis(X, means, covariances) + log_volumes) / 2
    return np.logaddexp.reduce(by_class, axis=1)


def typicality(X: ArrayLike, y: ArrayLike, new: ArrayLike, *, pooled: bool) -> Array:
    """Hotelling's test of each `new` row against each class of the sample, without shrinkage."""
    from scipy import stats

    groups = _split(X, y, None)[1]
    counts = np.array([len(group.weights) for group in groups])
    scatters = np.array([group.scatter() for group in groups])
    freedom = (counts - 1).sum() if pooled else counts - 1
    if pooled:
        scatters = scatters.sum(axis=0)
    leverages = mahalanobis(new, np.array([group.mean for group in groups]), scatters)
    d = scatters.shape[-1]
    spare = freedom - d + 1
    return stats.f.sf(leverages * counts / (counts + 1) * spare / d, d, spare)


def manova(X: ArrayLike, y: ArrayLike) -> dict[str, float]:
    """The four criteria of the one-way analysis of variance."""
    within, between, *_ = scatter_matrices(X, y)
    values = generalized_eigh(between, within)[0]
    return {
        "wilks": np.prod(1 / (1 + values)),
        "pillai": np.sum(values / (1 + values)),
        "hotelling_lawley": np.sum(values),
        "roy": values[0],
    }


def box_m(X: ArrayLike, y: ArrayLike) -> float:
    """How far the classes' log determinants fall short of the pooled one, summed over the rows."""
    groups = _split(X, y, None)[1]
    freedom = np.array([len(group.weights) - 1 for group in groups])
    scatters = np.array([group.scatter() for group in groups])
    pooled = np.linalg.slogdet(scatters.sum(axis=0) / freedom.sum())[1]
    return freedom @ (pooled - np.linalg.slogdet(scatters / freedom[:, None, None])[1])


def stepwise(
    X: ArrayLike, y: ArrayLike, p_enter: float = 0.05, p_remove: float | None = 0.10
) -> list[tuple[int, bool, float, float, float]]:
    """Each step's column, whether it entered, Wilks' lambda after it, its F and its p-value."""
    from scipy import stats

    within, between, _, counts, _ = scatter_matrices(X, y)
    contrasts = len(counts) - 1

    def wilks(columns: list[int]) -> float:
        part = np.ix_(columns, columns)
        return np.linalg.det(within[part]) / np.linalg.det((within + between)[part])

    def test(column: int, selected: list[int]) -> tuple[float, float, int]:
        others = [j for j in selected if j != column]
        freedom = counts.sum() - len(counts) - len(others)
        f = (wilks(others) / wilks([*others, column]) - 1) * freedom / contrasts
        return f, stats.f.sf(f, contrasts, freedom), column

    selected: list[int] = []
    steps = []
    while rest := [j for j in range(len(within)) if j not in selected]:
        f, p, column = max(test(j, selected) for j in rest)
        if p > p_enter:
            break
        selected.append(column)
        steps.append((column, True, wilks(selected), f, p))
        while p_remove is not None:
            f, p, column = min(test(j, selected) for j in selected)
            if p <= p_remove:
                break
            selected.remove(column)
            steps.append((column, False, wilks(selected), f, p))
    return steps


def _least_scattered(rows: Array, labels: Array, share: float) -> Array:
    """A mask of that share of each class, concentrated from the rows nearest to its median."""
    classes, codes = np.unique(labels, return_inverse=True)
    members = [np.flatnonzero(labels == label) for label in classes]
    residuals = rows - np.array([np.median(rows[each], axis=0) for each in members])[codes]
    distances = np.sum((residuals / np.median(abs(residuals), axis=0)) ** 2, axis=1)
    subset = np.zeros(len(rows), bool)
    while True:
        nearest = [each[distances[each].argsort()[: round(share * len(each))]] for each in members]
        previous, subset = subset, np.isin(np.arange(len(rows)), np.concatenate(nearest))
        if (subset == previous).all():
            return subset
        within, _, means, *_ = scatter_matrices(rows[subset], labels[subset])
        distances = mahalanobis(rows, means, within)[np.arange(len(rows)), codes]


def outliers(X: ArrayLike, y: ArrayLike) -> Array:
    """A mask of the rows that lie too far from their class under the pooled covariance.

    The least scattered half takes in the rows that Hotelling's test accepts at 0.001, again and
    again. Outliers are those that it then rejects at 0.01 / n. There are no random starts here.
    """
    from scipy import stats

    rows, labels = np.asarray(X, float), np.asarray(y)
    (n, d), n_classes = rows.shape, len(np.unique(labels))
    half = (n + n_classes + d + 1) / (2 * n)
    core = _least_scattered(rows, labels, half)

    def grown(kept: Array, share: float, level: float) -> Array:
        """`kept` is taken to be the nearest `share` of a Gaussian, whose scatter is too small."""
        widening = share / stats.chi2.cdf(stats.chi2.ppf(share, d), d + 2)
        spare = kept.sum() - n_classes - d
        limit = widening * stats.f.isf(level, d, spare) * d / spare
        accepted = []
        for i, row in enumerate(rows):
            others = kept & (np.arange(n) != i)
            within, _, means, counts, classes = scatter_matrices(rows[others], labels[others])
            k = classes.searchsorted(labels[i])
            leverage = mahalanobis([row], means[[k]], within).item()
            accepted.append(leverage * counts[k] / (counts[k] + 1) <= limit)
        return core | accepted

    kept = grown(core, half, 0.001)
    for _ in range(30):  # Two close calls can take turns for ever.
        previous, kept = kept, grown(kept, 0.999, 0.001)
        if (kept == previous).all():
            break
    return ~grown(kept, 0.999, 0.01 / n)
