"""`decode` beside scikit-learn, in MNE or in a loop, and beside NumPy batched by hand."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

import mne.decoding
import numpy as np
from scipy.special import softmax
from scipy.stats import rankdata
from sklearn.covariance import OAS
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.model_selection import StratifiedKFold, cross_val_score

import dafast

from .contest import NUMPY, OURS, Contender, Contest, Run, block_bytes
from .data import Table
from .memory import Measured

_FOLDS = 5
_NOTE = (
    "scikit-learn's time is scaled up from a part of the slices or permutations, and so is NumPy's "
    "for permutations, which leaves out the AUC. With oas, scikit-learn shrinks each class "
    "towards the identity, so it is only timed."
)


class Study(NamedTuple):
    """A table's rows and features at each time. Quick mode's smaller tables have fewer of all."""

    X: np.ndarray
    y: np.ndarray
    splits: list[tuple[np.ndarray, np.ndarray]]
    classes: int
    shrinkage: float | str

    def decode(self, **options: Any) -> Any:
        model = dafast.LDA(shrinkage=self.shrinkage)
        return dafast.decode(model, self.X, self.y, cv=_FOLDS, scoring=self.scoring, **options)

    @property
    def scoring(self) -> str:
        return "roc_auc" if self.classes == 2 else "roc_auc_ovr"

    def peer(self) -> LinearDiscriminantAnalysis:
        if self.shrinkage == "oas":
            return LinearDiscriminantAnalysis(
                "lsqr", covariance_estimator=OAS(store_precision=False)
            )
        return LinearDiscriminantAnalysis("lsqr", self.shrinkage)

    def in_mne(self, kind: Any, X: np.ndarray, y: np.ndarray) -> np.ndarray:
        model = kind(self.peer(), scoring=self.scoring, verbose=False)
        return mne.decoding.cross_val_multiscore(model, X, y, cv=self.splits, verbose=False)


@lru_cache(maxsize=1)
def _study(table: Table, shrinkage: float | str, times: int | None) -> Study:
    """Correlated channels, with a difference between the classes that comes and goes."""
    generator = np.random.default_rng(table.seed)
    n, d, K = table.rows, table.features, table.classes
    y = generator.permutation(np.arange(n) % K)
    X = generator.normal(size=(n, d, times or 1))
    X += 0.5 * np.roll(X, 1, axis=1) + generator.normal(size=(n, 1, times or 1))
    course = np.sin(np.linspace(0.3, 3, times or 1))
    X += 0.15 * generator.normal(size=(K, d, 1))[y] * course
    splits = list(StratifiedKFold(_FOLDS).split(y, y))
    return Study(X if times else X[:, :, 0], y, splits, K, shrinkage)


def _fit_stack(rows: np.ndarray, y: np.ndarray, study: Study) -> tuple[np.ndarray, np.ndarray]:
    """The weights and biases of each matrix in a stack: of each class, less those of the first."""
    n, d = rows.shape[1:]
    counts = np.bincount(y)
    means = (np.eye(study.classes)[y] / counts).T @ rows
    residuals = rows - means[:, y]
    covariance = residuals.transpose(0, 2, 1) @ residuals / n
    variances = np.einsum("sii->si", covariance)  # A view.
    if study.shrinkage == "oas":
        norm = np.einsum(
            "si,si->s", (covariance**2 @ (1 / variances)[..., None])[..., 0], 1 / variances
        )
        amount = np.minimum((norm + d * d) / ((n + 1) * (norm - d)), 1)[:, None]
        ridge = amount * variances
    else:
        amount = np.full((1, 1), study.shrinkage)
        ridge = amount * variances.mean(axis=1, keepdims=True)
    covariance *= 1 - amount[..., None]
    variances += ridge
    weights = np.linalg.solve(covariance, (means[:, 1:] - means[:, :1]).transpose(0, 2, 1))
    middles = (means[:, 1:] + means[:, :1]) / 2
    return weights, np.log(counts[1:] / counts[0]) - np.einsum("sdk,skd->sk", weights, middles)


def _auc(scores: np.ndarray, y: np.ndarray) -> np.ndarray:
    """From scores whose last axes are the rows and the classes but the first."""

    def area(values: np.ndarray, members: np.ndarray) -> np.ndarray:
        count = members.sum()
        ranks = rankdata(values, axis=-1)[..., members].sum(axis=-1)
        return (ranks - count * (count + 1) / 2) / (count * (len(members) - count))

    if scores.shape[-1] == 1:
        return area(scores[..., 0], y == 1)
    shares = softmax(np.concatenate([np.zeros_like(scores[..., :1]), scores], axis=-1), axis=-1)
    return np.mean([area(shares[..., k], y == k) for k in range(shares.shape[-1])], axis=0)


def _numpy_scores(stack: np.ndarray, study: Study, generalize: bool = False) -> np.ndarray:
    found = []
    for train, test in study.splits:
        weights, biases = _fit_stack(stack[:, train], study.y[train], study)
        if generalize:
            scores = np.tensordot(weights, stack[:, test], (1, 2)).transpose(0, 2, 3, 1)
            scores += biases[:, None, None]
        else:
            scores = stack[:, test] @ weights + biases[:, None]
        found.append(_auc(scores, study.y[test]))
    return np.array(found)


def _numpy_null(rows: np.ndarray, indicators: list[Any], study: Study) -> list[np.ndarray]:
    """For one slice, each split's test scores: permutations x rows x classes but the first."""
    found = []
    for (train, test), (members, counts) in zip(study.splits, indicators, strict=True):
        centre = rows[train].mean(axis=0)
        centred = rows[train] - centre
        n, d = centred.shape
        if study.shrinkage == "oas":
            sums = (members @ centred).transpose(1, 0, 2)
            means = sums / counts[..., None]
            scatter = centred.T @ centred - sums.transpose(0, 2, 1) @ means
            variances = np.einsum("sii->si", scatter)
            norm = ((scatter**2 @ (1 / variances)[..., None])[..., 0] / variances).sum(axis=1)
            amount = np.minimum((norm + d * d) / ((n + 1) * (norm - d)), 1)[:, None]
            ridge = amount * variances
            scatter *= 1 - amount[..., None]
            variances += ridge
            contrasts = (means[:, 1:] - means[:, :1]).transpose(0, 2, 1)
            weights = n * np.linalg.solve(scatter, contrasts).transpose(0, 2, 1)
            tested = rows[test] - centre
        else:  # One decomposition, and Woodbury's formula.
            values, axes = np.linalg.eigh(centred.T @ centred)
            sums = (members[1:] @ (centred @ axes)).transpose(1, 0, 2)
            means = np.concatenate([-sums.sum(axis=1, keepdims=True), sums], 1) / counts[..., None]
            within = values.sum() - np.einsum("pk,pkd,pkd->p", counts, means, means)
            kept = 1 - float(study.shrinkage)
            solved = sums / (values + ((1 - kept) / kept / d * within)[:, None])[:, None]
            rest = counts[:, 1:, None]
            system = rest * (np.eye(study.classes - 1) - rest.transpose(0, 2, 1) / n)
            weights = n / kept * np.linalg.inv(system - solved @ sums.transpose(0, 2, 1)) @ solved
            tested = (rows[test] - centre) @ axes
        ends = np.einsum("pkd,pkd->pk", weights, means[:, 1:] + means[:, :1])
        scores = (weights.reshape(-1, d) @ tested.T).reshape(len(counts), -1, len(test))
        scores += (np.log(counts[:, 1:] / counts[:, :1]) - ends / 2)[..., None]
        found.append(scores.transpose(0, 2, 1))
    return found


def _scaled(call: Callable[[], Any], factor: float, rounds: int = 2) -> Callable[[], Measured]:
    """A part of the work, which reports the time that the whole would take."""

    def timed() -> Measured:
        seconds = []
        for _ in range(rounds):
            start = time.perf_counter()
            answer = call()
            seconds.append(time.perf_counter() - start)
        return Measured(answer, factor * min(seconds), None)

    return timed


def _contest(
    table: Table, shrinkage: float | str, results: float, **runs: Callable[[], Run]
) -> Contest:
    def prepare(name: str, _: ExitStack) -> Run:
        return runs[name]()

    contenders = {
        OURS: Contender(partial(prepare, "ours")),
        "scikit-learn": Contender(partial(prepare, "peer"), compared=shrinkage != "oas"),
        NUMPY: Contender(partial(prepare, "numpy")),
    }
    return Contest(contenders, memory_limit=block_bytes() + results, tolerance=1e-9, note=_NOTE)


def _fewer_if_quick(table: Table, count: int) -> int:
    return count if table.features > 20 else count // 25


def over_time(table: Table, shrinkage: float | str, times: int, generalize: bool) -> Contest:
    times = _fewer_if_quick(table, times)
    study = partial(_study, table, shrinkage, times)
    part = max(times // 10, 2)
    if generalize:  # With two classes MNE scores many pairs at once, so a part would not scale.
        part = times if table.classes == 2 else max(times // 25, 2)
    window = (slice(None), *[slice(part)] * (1 + generalize))

    def answer(scores: np.ndarray) -> np.ndarray:
        return scores[window]

    def ours() -> Run:
        s = study()
        return Run(lambda: s.decode(generalize=generalize).scores, answer)

    def peer() -> Run:
        s = study()
        kind = mne.decoding.GeneralizingEstimator if generalize else mne.decoding.SlidingEstimator
        call = partial(s.in_mne, kind, s.X[:, :, :part], s.y)
        return Run(_scaled(call, (times / part) ** (1 + generalize), 1 if generalize else 2))

    def numpy() -> Run:
        s = study()
        return Run(lambda: _numpy_scores(s.X.transpose(2, 0, 1).copy(), s, generalize), answer)

    models = 8 * _FOLDS * times * table.features * table.classes * generalize
    return _contest(table, shrinkage, models, ours=ours, peer=peer, numpy=numpy)


def quadratic(table: Table, times: int, pooling: float) -> Contest:
    """QDA or RDA at each time. scikit-learn has no pooling, so then it is only timed."""
    study = partial(_study, table, 0.0, times)

    def ours(_: ExitStack) -> Run:
        s, model = study(), dafast.RDA(pooling, 0.1) if pooling else dafast.QDA(reg_param=0.1)
        return Run(lambda: dafast.decode(model, s.X, s.y, cv=_FOLDS).scores)

    def peer(_: ExitStack) -> Run:
        s = study()
        model = QuadraticDiscriminantAnalysis(reg_param=0.1, solver="svd")
        sliding = mne.decoding.SlidingEstimator(model, verbose=False)
        score = partial(mne.decoding.cross_val_multiscore, cv=s.splits, verbose=False)
        return Run(partial(score, sliding, s.X, s.y))

    contenders = {OURS: Contender(ours), "scikit-learn": Contender(peer, compared=pooling == 0)}
    return Contest(contenders, memory_limit=block_bytes(), tolerance=1e-9)


def average_referenced(table: Table, times: int) -> Contest:
    """LDA's defaults at each time, on channels that sum to zero. NumPy leaves the last one out."""
    times = _fewer_if_quick(table, times)
    part = max(times // 10, 2)

    def study() -> Study:
        s = _study(table, 0.0, times)
        return s._replace(X=1e-6 * (s.X - s.X.mean(axis=1, keepdims=True)))

    def answer(scores: np.ndarray) -> np.ndarray:
        return scores[:, :part]

    def ours() -> Run:
        s = study()
        return Run(lambda: s.decode().scores, answer)

    def peer() -> Run:
        s = study()
        call = partial(s.in_mne, mne.decoding.SlidingEstimator, s.X[:, :, :part], s.y)
        return Run(_scaled(call, times / part))

    def numpy() -> Run:
        s = study()
        return Run(lambda: _numpy_scores(s.X[:, :-1].transpose(2, 0, 1).copy(), s), answer)

    return _contest(table, 0.0, 0, ours=ours, peer=peer, numpy=numpy)


def patterns(table: Table, times: int) -> Contest:
    """Of two classes, up to scale."""
    study = partial(_study, table, 0.0, times)

    def directions(found: np.ndarray) -> np.ndarray:
        found = np.reshape(found, (times, -1))
        return found / np.linalg.norm(found, axis=1, keepdims=True)

    def ours(_: ExitStack) -> Run:
        result = study().decode()
        return Run(lambda: replace(result).patterns, directions)  # A copy has none cached.

    def peer(_: ExitStack) -> Run:
        s = study()
        model = mne.decoding.LinearModel(s.peer())
        return Run(
            lambda: [model.fit(s.X[:, :, t], s.y).patterns_ for t in range(times)], directions
        )

    contenders = {OURS: Contender(ours), "scikit-learn": Contender(peer)}
    return Contest(contenders, memory_limit=block_bytes(), tolerance=1e-9)


def permutations(table: Table, shrinkage: float | str, times: int, count: int) -> Contest:
    times, count = _fewer_if_quick(table, times), _fewer_if_quick(table, count)
    study = partial(_study, table, shrinkage, times)
    part = 2

    def labels(s: Study) -> np.ndarray:
        first = s._replace(X=s.X[:, :1, :1]).decode(n_permutations=count, random_state=0)
        return s.y[first.permutations]

    def ours() -> Run:
        call = partial(study().decode, n_permutations=count, random_state=0)
        return Run(lambda: call().null_scores, lambda null: null[0, :part])

    def peer() -> Run:
        s = study()
        call = partial(
            s.in_mne, mne.decoding.SlidingEstimator, s.X[:, :, : times // 10 + 1], labels(s)[0]
        )
        factor = (1 + count) * times / (times // 10 + 1)
        return Run(_scaled(call, factor), lambda scores: scores.mean(axis=0)[:part])

    def numpy() -> Run:
        s = study()
        permuted = labels(s)
        members = [
            np.array([permuted[:, train] == k for k in range(s.classes)], float)
            for train, _ in s.splits
        ]
        indicators = [(each, each.sum(axis=2).T) for each in members]  # All the slices share them.

        def call() -> list[Any]:
            return [_numpy_null(s.X[:, :, t].copy(), indicators, s) for t in range(part)]

        def answer(found: list[Any]) -> np.ndarray:
            tests = [permuted[0, test] for _, test in s.splits]
            areas = [[_auc(f[0], y) for f, y in zip(one, tests, strict=True)] for one in found]
            return np.mean(areas, axis=1)

        return Run(_scaled(call, times / part), answer)

    held = 12 * count * table.rows  # The permutations, and those of one split as lists of rows.
    return _contest(table, shrinkage, held, ours=ours, peer=peer, numpy=numpy)


def searchlight(table: Table, shrinkage: float | str, size: int) -> Contest:
    """A neighbourhood for each column: three runs of columns, as in a volume."""
    study = partial(_study, table, shrinkage, None)
    d = table.features
    size = min(size, d // 3)
    offsets = np.concatenate([run * (d // 7) + np.arange(size // 3) for run in range(3)])
    lists = list((np.arange(d)[:, None] + offsets) % d)
    part = min(d, 20)

    def answer(scores: np.ndarray) -> np.ndarray:
        return scores[:, :part]

    def ours() -> Run:
        s = study()
        return Run(lambda: s.decode(neighbourhoods=lists).scores, answer)

    def peer() -> Run:
        s = study()
        score = partial(cross_val_score, s.peer(), y=s.y, cv=s.splits, scoring=s.scoring)
        return Run(_scaled(lambda: np.array([score(s.X[:, c]) for c in lists[:part]]).T, d / part))

    def numpy() -> Run:
        s = study()

        def call() -> np.ndarray:
            blocks = np.array_split(np.array(lists), max(d // 100, 1))  # These stay in cache.
            stacks = (s.X[:, block].transpose(1, 0, 2).copy() for block in blocks)
            return np.hstack([_numpy_scores(stack, s) for stack in stacks])

        return Run(call, answer)

    return _contest(table, shrinkage, 40 * d * size, ours=ours, peer=peer, numpy=numpy)
