"""Project and classify two data sets that scikit-learn bundles, and time both libraries.

The irises are Edgar Anderson's (Fisher, 1936); the digits are E. Alpaydin and C. Kaynak's.

    python examples/quickstart.py
"""

import time
import timeit

import numpy as np
from sklearn.datasets import load_digits, load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as ScikitLearnLDA
from sklearn.model_selection import train_test_split

from dafast import LDA

REPEATS = 30
# Idle BLAS threads spin for a while after a call, and would slow whoever is timed next.
PAUSE_SECONDS = 0.2


def best_milliseconds(model, X_train, y_train, X_test):
    def fit_and_predict():
        model.fit(X_train, y_train).predict(X_test)

    time.sleep(PAUSE_SECONDS)
    return 1000 * min(timeit.repeat(fit_and_predict, number=1, repeat=REPEATS))


def fastest_solver(*data):
    """The time and the name of scikit-learn's fastest solver, of those that can fit the data."""
    times = []
    for solver in ("svd", "lsqr", "eigen"):
        try:
            times.append((best_milliseconds(ScikitLearnLDA(solver), *data), solver))
        except np.linalg.LinAlgError:
            continue  # "eigen" refuses the digits, some of whose pixels are always blank.
    return min(times)


def show(name, X, y):
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
    lda = LDA().fit(X_train, y_train)
    scores = lda.transform(X_test)
    share = lda.explained_variance_ratio_[:2].sum()
    print(f"{name}: {len(X)} rows, {X.shape[1]} features, {len(lda.classes_)} classes")
    print(f"  projected onto {scores.shape[1]} axes; two hold {share:.1%} of the separation")
    print(f"  test accuracy {lda.score(X_test, y_test):.3f}")

    ours = best_milliseconds(LDA(), X_train, y_train, X_test)
    theirs, solver = fastest_solver(X_train, y_train, X_test)
    print(
        f"  fit and predict, best of {REPEATS}: dafast {ours:.3f} ms, "
        f"scikit-learn {theirs:.3f} ms (its fastest solver, {solver})"
    )


if __name__ == "__main__":
    show("Iris", *load_iris(return_X_y=True))
    show("Digits", *load_digits(return_X_y=True))
