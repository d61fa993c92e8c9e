"""The scores and times of a grid search, and the table that ``GridSearchCV`` makes of them."""

import warnings
from collections.abc import Callable
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring

from .._data.arrays import Array, Rows, for_users


class Scoreboard:
    def __init__(self, estimator: Any, scoring: Any, n_candidates: int, n_splits: int) -> None:
        if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
            raise ValueError(f"scoring must be one name or one callable, got {scoring!r}")
        if n_splits == 0:
            raise ValueError("cv gave no splits")
        plain = scoring in (None, "accuracy")
        self._scorer = _accuracy if plain else check_scoring(estimator, scoring)
        self._scores = np.full((n_candidates, n_splits), np.nan)
        self._fit_times, self._score_times = np.zeros((2, n_candidates, n_splits))
        self._errors: list[ValueError] = []
        self._done = 0

    @property
    def share_done(self) -> float:
        return self._done / self._scores.size

    def run(
        self, fit: Callable[..., list[Any]], group: list[int], fold: int, rows: Rows, truth: Array
    ) -> None:
        """Fit a group of candidates together, and score each. One that fails scores NaN."""
        start = perf_counter()
        try:
            estimators = fit(group)
        except ValueError as error:
            if len(group) > 1:
                for position in group:
                    self.run(fit, [position], fold, rows, truth)
            else:
                self._errors.append(error)
                self._done += 1
            return
        self._fit_times[group, fold] = (perf_counter() - start) / len(group)
        X = for_users(rows)
        for position, estimator in zip(group, estimators, strict=True):
            start = perf_counter()
            try:
                self._scores[position, fold] = self._scorer(estimator, X, truth)
            except ValueError as error:
                self._errors.append(error)
            self._score_times[position, fold] = perf_counter() - start
        self._done += len(group)

    def finish(self, candidates: list[dict[str, Any]]) -> dict[str, Any]:
        """The arguments of `results_table`."""
        if np.isnan(self._scores).any(axis=1).all():
            raise self._errors[0] if self._errors else ValueError("every candidate scored NaN")
        if self._errors:
            text = f"{len(self._errors)} of {self._scores.size} fits failed and score NaN: "
            warnings.warn(text + str(self._errors[0]), FitFailedWarning, stacklevel=3)
        return {
            "candidates": candidates,
            "scores": self._scores,
            "fit_times": self._fit_times,
            "score_times": self._score_times,
        }


def _accuracy(estimator: Any, X: Any, y: Array) -> float:
    """scikit-learn's takes longer to check the labels than a model takes to predict them."""
    return np.count_nonzero(estimator.predict(X) == y) / len(y)


def results_table(
    candidates: list[dict[str, Any]], scores: Array, fit_times: Array, score_times: Array
) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for name, values in (("fit_time", fit_times), ("score_time", score_times)):
        table |= {f"mean_{name}": values.mean(axis=1), f"std_{name}": values.std(axis=1)}
    for name in candidates[0]:
        column = [candidate[name] for candidate in candidates]
        numeric = not any(value is None or isinstance(value, str) for value in column)
        table[f"param_{name}"] = np.ma.array(column, None if numeric else object, mask=False)
    table["params"] = candidates
    table |= {f"split{fold}_test_score": column for fold, column in enumerate(scores.T)}
    means = scores.mean(axis=1)
    table |= {"mean_test_score": means, "std_test_score": scores.std(axis=1)}
    losses = np.where(np.isnan(means), np.inf, -means)
    table["rank_test_score"] = (np.sort(losses).searchsorted(losses) + 1).astype(np.int32)
    return table
