"""A model for each time or neighbourhood, in each fold, for each permutation: all in one call."""

import contextlib
import itertools
import warnings
from collections.abc import Callable
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from .. import _core
from .._data.arrays import Array
from .._data.dataset import Dataset, as_dataset
from .._data.errors import with_names
from .._data.groups import number_groups
from .._data.slices import Slices
from .._data.sources import in_memory
from .._estimators.costs import cost_matrix
from .._estimators.linear import LDA
from .._estimators.outliers import seed_of
from .._estimators.progress import progress_bar
from .._estimators.quadratic import QDA, RDA
from .._estimators.sklearn_private import InvalidParameterError
from .decoding_result import Decoding, moved_splits
from .folds import Split, index_splits

_SCORES = _core.DecodeOptions.Score.__members__


def decode(
    estimator: Any,
    X: ArrayLike,
    y: ArrayLike,
    cv: Any = 5,
    groups: ArrayLike | None = None,
    scoring: Any = "accuracy",
    generalize: bool = False,
    neighbourhoods: Any = None,
    n_permutations: int = 0,
    random_state: Any = None,
    verbose: bool = False,
) -> Decoding:
    """Cross-validate a model on each slice of X, and test its scores by permutation.

    Parameters
    ----------
    estimator : LDA, QDA or RDA, alone or in a pipeline after ``StandardScaler``
    X : array-like of shape (n_samples, n_features, n_times) or (n_samples, n_features)
        Each time is a slice, and a matrix is one. float32 and float64 are read in place.
    y : array-like of shape (n_samples,)
    cv : int, splitter or iterable of splits, default=5
        As for ``cross_val_score``. An int gives stratified folds.
    groups : array-like of shape (n_samples,), optional
        For splitters such as ``GroupKFold``. Labels are permuted within groups.
    scoring : str or callable, default="accuracy"
        "accuracy", "balanced_accuracy", "roc_auc", "roc_auc_ovr" and "neg_log_loss" are computed
        in the core. Any other scorer of scikit-learn works too, in a much slower Python loop.
    generalize : bool, default=False
        Test the model of each time at every time.
    neighbourhoods : list of lists of columns, or sparse matrix, optional
        Each list, or the non-zero columns of each row of the matrix, is a slice at each time.
    n_permutations : int, default=0
    random_state : int, RandomState or None, default=None
        For the permutations.
    verbose : bool, default=False
        Show a progress bar.

    Returns
    -------
    Decoding
        With ``scores``, ``p_values``, ``corrected_p_values``, ``patterns`` and more. A slice that
        cannot be fitted scores NaN, with a warning.
    """
    model, standardize = _model_in(estimator)
    scoring = "accuracy" if scoring is None else scoring
    _check_arguments(scoring, n_permutations)
    plan = model._plan()
    X, y, groups = in_memory(X, y, groups)
    slices = Slices(X, neighbourhoods)
    if generalize and neighbourhoods is not None and not slices.has_times:
        raise ValueError(
            "generalize tests a model at other times, and a matrix has none; a neighbourhood's "
            "model cannot be tested on the columns of another"
        )
    classes, data = as_dataset(slices.X[:, :, 0], y)
    labels = classes[data.codes]
    if groups is not None:
        data = data._replace(groups=number_groups(groups, len(labels))[1])
    with warnings.catch_warnings():
        if n_permutations:
            warnings.filterwarnings("ignore", "The groups parameter is ignored")
        splits = index_splits(check_cv(cv, labels, classifier=True), X, labels, groups, len(labels))
    seed = seed_of(random_state) if n_permutations else 0

    job = _Job(slices, classes, data, splits, bool(generalize), int(n_permutations), seed)
    with progress_bar(verbose, "Decoding") as progress:
        if isinstance(scoring, str) and scoring in _SCORES and model.covariance_estimator is None:
            options = plan.options(classes)
            found = job.in_core(model, options, standardize, _SCORES[scoring], progress)
            _warn_of_few_rows(model, job)
        else:
            scorer = check_scoring(estimator, scoring)
            with warnings.catch_warnings():  # The one warning below says so for every fit.
                warnings.filterwarnings("ignore", "Only one class is present")
                found = job.in_python(clone(estimator), scorer, progress)
    _warn_of_failures(slices, found.failures)

    shape = (*slices.shape, slices.n_times) if generalize else slices.shape
    tested = found.p_values
    return Decoding(
        scores=found.scores.reshape(-1, *shape),
        permutations=found.permutations,
        null_scores=found.null_scores.reshape(-1, *shape),
        p_values=tested.uncorrected().reshape(shape) if n_permutations else None,
        corrected_p_values=tested.corrected().reshape(shape) if n_permutations else None,
        chance=_chance(scoring, np.bincount(data.codes) / len(labels)),
        scoring=scoring,
        generalize=bool(generalize),
        _estimator=clone(estimator),
        _slices=slices,
        _y=labels,
        _splits=splits,
        _move_splits=found.move_splits,
    )


class _Found(NamedTuple):
    """As the core gives it: the tables have one column for each score of a split."""

    scores: Array
    null_scores: Array
    p_values: _core.PValues
    permutations: Array
    move_splits: bool
    #: For each slice with a score of NaN, the first cause.
    failures: dict[int, str]


class _Job(NamedTuple):
    slices: Slices
    classes: Array
    data: Dataset
    splits: list[Split]
    generalize: bool
    n_permutations: int
    seed: int

    def in_core(
        self, estimator: Any, model: Any, standardize: bool, score: Any, progress: Any
    ) -> _Found:
        slices = self.slices
        options = _core.DecodeOptions(
            score, standardize, self.generalize, self.n_permutations, self.seed
        )
        if estimator.costs is not None:
            options.set_costs(cost_matrix(estimator.costs, self.classes))
        if estimator.robust:
            options.set_robust(estimator._shares_one_covariance(), seed_of(estimator.random_state))
        arrays = self.data, slices.X, slices.columns, slices.starts
        found = _core.decode(*arrays, self.splits, model, options, progress)
        failures = {}
        for failure in found.failures:
            try:
                with_names(self.classes, None, failure.raise_error)
            except ValueError as error:
                failures[failure.slice] = str(error)
        drawn = found.permutations
        sources = drawn.take_sources().reshape(-1, len(self.data.codes))
        tables = found.take_scores(), found.take_null_scores()
        return _Found(*tables, found.p_values, sources, drawn.move_splits, failures)

    def in_python(self, estimator: Any, scorer: Callable[..., float], progress: Any) -> _Found:
        """The same, for a scorer or a setting that the core's loop lacks."""
        if not self.splits:
            raise ValueError("there are no splits")
        drawn = _core.draw_permutations(self.data, self.splits, self.n_permutations, self.seed)
        rows = np.arange(len(self.data.codes))
        sources = drawn.take_sources().reshape(-1, len(rows))
        tests = self.slices.n_times if self.generalize else 1
        scores = np.empty((len(self.splits), len(self.slices), tests))
        null_scores = np.zeros((len(sources), len(self.slices), tests))
        failures: dict[int, str] = {}
        steps = itertools.count(1)

        for p, source in enumerate([rows, *sources], start=-1):
            y = self.classes[self.data.codes[source]]
            folds = moved_splits(self.splits, source if drawn.move_splits else rows)
            for i, fold in enumerate(folds):
                for number in range(len(self.slices)):
                    found = self._fit_and_score(estimator, scorer, number, y, fold, failures)
                    if p < 0:
                        scores[i, number] = found
                    else:
                        null_scores[p, number] += found / len(self.splits)
                    if progress:
                        progress(next(steps) / (scores.size // tests * (1 + len(sources))))
        tables = [table.reshape(-1, scores[0].size) for table in (scores, null_scores)]
        tested = _core.p_values(tables[0], tables[1])
        return _Found(tables[0], tables[1], tested, sources, drawn.move_splits, failures)

    def _fit_and_score(
        self,
        estimator: Any,
        scorer: Callable[..., float],
        number: int,
        y: Array,
        fold: tuple[Array, Array],
        failures: dict[int, str],
    ) -> Array:
        train, test = fold
        first = number - number % self.slices.n_times
        tested = range(first, first + self.slices.n_times) if self.generalize else [number]
        scores = np.full(len(tested), np.nan)
        try:
            estimator.fit(self.slices[number][train], y[train])
        except ValueError as error:
            failures.setdefault(number, str(error))
            return scores
        for i, other in enumerate(tested):
            try:
                scores[i] = scorer(estimator, self.slices[other][test], y[test])
                if np.isnan(scores[i]):
                    failures.setdefault(other, "the scorer gave NaN; a test set may lack a class")
            except ValueError as error:
                failures.setdefault(other, str(error))
        return scores


def _model_in(estimator: Any) -> tuple[Any, bool]:
    """The classifier, and whether a scaler changes the units of its columns."""
    steps = [estimator]
    if type(estimator) is Pipeline:
        steps = [step for _, step in estimator.steps if step not in (None, "passthrough")]
    kinds = [type(step) for step in steps]
    # A subclass may fit in its own way, so only these very classes will do.
    if not kinds or kinds[-1] not in (LDA, QDA, RDA) or kinds[:-1] not in ([], [StandardScaler]):
        names = " then ".join(f"{k.__module__.partition('.')[0]}'s {k.__name__}" for k in kinds)
        raise InvalidParameterError(
            "decode takes dafast.LDA, dafast.QDA or dafast.RDA, alone or in a pipeline after "
            f"StandardScaler, but got {names}. Use one of those; for any other estimator, use "
            "mne.decoding.SlidingEstimator or scikit-learn's permutation_test_score"
        )
    return steps[-1], len(steps) == 2 and bool(steps[0].with_std)


def _check_arguments(scoring: Any, n_permutations: Any) -> None:
    if not (isinstance(scoring, str) or callable(scoring)):
        raise ValueError(f"scoring must be one name or one callable, got {scoring!r}")
    if not isinstance(n_permutations, Integral) or not 0 <= int(n_permutations) < 2**31:
        raise ValueError(
            f"n_permutations must be a whole number from 0 to 2**31 - 1, got {n_permutations!r}"
        )


def _chance(scoring: Any, shares: Array) -> float | None:
    known = {
        "accuracy": shares.max(),
        "balanced_accuracy": 1 / len(shares),
        "neg_log_loss": shares @ np.log(shares),
    }
    if not isinstance(scoring, str):
        return None
    if scoring.startswith("roc_auc"):
        return 0.5
    return float(known[scoring]) if scoring in known else None


def _warn_of_few_rows(model: Any, job: _Job) -> None:
    """Where ``fit`` might advise shrinkage, let it judge one of the widest slices."""
    slices, codes = job.slices, job.data.codes
    train = job.splits[0].training_rows(len(codes))
    if type(model) is not LDA or model.shrinkage or len(train) > 2 * slices.widest:
        return
    widest = int(np.diff(slices.starts).argmax()) * slices.n_times if len(slices.starts) else 0
    with contextlib.suppress(ValueError):
        LDA().fit(slices[widest][train], codes[train])


def _warn_of_failures(slices: Slices, failures: dict[int, str]) -> None:
    if not failures:
        return
    numbers = sorted(failures)
    warnings.warn(
        f"{len(numbers)} of {len(slices)} slices could not be fitted or scored in some fold, and "
        f"score NaN there: {slices.listed(numbers)}. In slice {slices.listed(numbers[:1])}: "
        f"{failures[numbers[0]]}",
        FitFailedWarning,
        stacklevel=3,
    )
