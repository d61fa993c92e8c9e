"""Errors name a frame's columns and the user's labels, by whatever route the rows came."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scenarios import overlapping
from sklearn.model_selection import LeaveOneOut

import dafast
from dafast import GDA, LDA, QDA, ClassStatistics, cross_val_predict

X, CODES = overlapping(60, 3)
COLUMNS = ["höhe", "class #0", "column 1"]
y = np.array(["ash", "größer", "oak"])[CODES]
ROUTES = {
    "fit": lambda X: QDA().fit(X, y),
    "stream": lambda X: QDA().partial_fit(X, y).predict(X),
    "statistics": lambda X: QDA().fit_statistics(ClassStatistics().update(X, y)),
    "dask": lambda X: QDA().fit(dd.from_pandas(X, npartitions=1), y),
    "folds": lambda X: cross_val_predict(QDA(), X, y, cv=3),
    "leave one out": lambda X: cross_val_predict(QDA(), X, y, cv=LeaveOneOut()),
    "search": lambda X: dafast.RegularizedDiscriminantAnalysisCV([0], [0], cv=2).fit(X, y),
}
READERS = {
    "predict": lambda bad: LDA().fit(pd.DataFrame(X, columns=COLUMNS), y).predict(bad),
    "scatter": lambda X: dafast.scatter_matrices(X, y),
    "kernel": lambda X: GDA().fit(X, y),
    "landmarks": lambda X: GDA(gamma="scale", n_landmarks=9).fit(X, y),
    "callable": lambda X: GDA(kernel=lambda A, B: A @ B.T).fit(X, y),
}


@pytest.mark.parametrize("route", ROUTES | READERS)
def test_a_value_that_is_not_finite(route):
    frame = pd.DataFrame(X, columns=COLUMNS, copy=True)
    frame.iloc[41, 1] = np.inf
    with pytest.raises(ValueError, match=r"row 41, column 1 \('class #0'\)"):
        (ROUTES | READERS)[route](frame)


@pytest.mark.parametrize("route", ROUTES)
def test_a_column_that_is_constant_in_one_class(route):
    frame = pd.DataFrame(X, columns=COLUMNS, copy=True)
    frame.loc[CODES == 1, "höhe"] = 2.0
    with pytest.raises(ValueError, match=r"class größer .*Column 0 \('höhe'\)"):
        ROUTES[route](frame)
