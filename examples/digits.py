"""PCA against LDA against kernel discriminant analysis (GDA) on handwritten digits.

The 8 x 8 images are E. Alpaydin and C. Kaynak's, as scikit-learn bundles them. Needs matplotlib.

    python examples/digits.py [directory for the pictures]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.datasets import load_digits
from sklearn.decomposition import PCA
from sklearn.model_selection import train_test_split
from sklearn.neighbors import NearestCentroid

from dafast import LDA, KernelDiscriminantAnalysisCV, plot


def main(directory):
    X, y = load_digits(return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y, random_state=0)
    pca = PCA(n_components=9).fit(X_train)
    lda = LDA().fit(X_train, y_train)
    gda = KernelDiscriminantAnalysisCV().fit(X_train, y_train)

    print("Test accuracy of the nearest centroid\n     2 axes  9 axes")
    for name, model in {"PCA": pca, "LDA": lda, "GDA": gda}.items():
        train, test = model.transform(X_train), model.transform(X_test)
        two, nine = (
            NearestCentroid().fit(train[:, :n], y_train).score(test[:, :n], y_test) for n in (2, 9)
        )
        print(f"{name}  {two:6.3f}  {nine:6.3f}")

    # Held-out rows, because a kernel model draws its own training rows onto the centroids.
    figure, axes = plt.subplots(1, 3, figsize=(12.5, 4.1), layout="constrained")
    plot.compare_with_pca(lda, X_test, y_test, axes=axes[:2], legend=False)
    plot.projection(gda, X_test, y_test, ax=axes[2])
    for ax, title in zip(axes, ("PCA", "LDA", "Kernel discriminant analysis (GDA)"), strict=True):
        ax.set_title(title)
    figure.savefig(directory / "digits.png")

    plot.cross_validation(gda)
    plt.savefig(directory / "digits-cross-validation.png")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
