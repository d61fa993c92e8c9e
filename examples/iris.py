"""LDA against QDA on two pairs of iris species: summaries, confusion reports and pictures.

The measurements are Edgar Anderson's, as R. A. Fisher published them in 1936 and as
scikit-learn bundles them. Needs matplotlib and pandas.

    python examples/iris.py [directory for the pictures]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_iris

import dafast
from dafast import LDA, QDA, plot

# The training rows among the 100 flowers of two species. The other 25 are held out.
TRAIN = np.array([
    0, 1, 2, 3, 5, 6, 9, 10, 11, 12, 13, 14, 16, 18, 19, 20, 22, 23, 24, 25, 26, 27, 28, 29, 30,
    31, 32, 33, 34, 38, 39, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52, 54, 55, 57, 59, 60, 61,
    62, 64, 66, 67, 68, 69, 70, 71, 72, 73, 77, 78, 79, 81, 83, 85, 86, 87, 90, 91, 92, 94, 95, 96,
    97, 98,
])  # fmt: skip
TEST = np.setdiff1d(np.arange(100), TRAIN)


def compare(X, y, directory):
    """Fit both models to two species, with R's divisors so that the figures are R's."""
    first, second = np.unique(y)
    X_train, y_train = X.iloc[TRAIN], y[TRAIN]
    figure = plt.figure(figsize=(15, 5.4), layout="constrained")
    models = {"LDA": LDA(unbiased=True), "QDA": QDA(unbiased=True)}
    for row, (name, model) in zip(figure.subfigures(2), models.items(), strict=True):
        title = f"{name}, {first} against {second}"
        print(f"\n===== {title} =====\n\n{model.fit(X_train, y_train).summary()}")
        for part, rows in {"training": TRAIN, "test": TEST}.items():
            report = dafast.confusion_report(y[rows], model.predict(X.iloc[rows]))
            print(f"\n----- {title}, {part} rows -----\n\n{report}")
        plot.partitions(model, X_train, y_train, axes=row.subplots(1, 6))
        row.suptitle(title, fontweight="bold")
    figure.savefig(directory / f"iris-{first}-{second}.png")


def main(directory):
    iris = load_iris(as_frame=True)
    X, y = iris.data, iris.target_names[iris.target]
    compare(X.iloc[:100], y[:100], directory)
    compare(X.iloc[50:], y[50:], directory)

    plot.pairs(X, y)
    plt.savefig(directory / "iris-pairs.png")
    plot.projection(LDA().fit(X, y), X, y, ellipses=True, regions=True, arrows=True)
    plt.savefig(directory / "iris-projection.png")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
