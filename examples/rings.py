"""Three rings around one centre: LDA cannot separate them, and a kernel can. Needs matplotlib.

python examples/rings.py [directory for the picture]
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from dafast import GDA, LDA, plot


def make_rings(n_rows, generator):
    ring = np.arange(n_rows) % 3
    radius = 1 + ring + generator.normal(scale=0.15, size=n_rows)
    angle = generator.uniform(0, 2 * np.pi, n_rows)
    X = np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])
    return X, np.array(["inner", "middle", "outer"])[ring]


def main(directory):
    generator = np.random.default_rng(0)
    X, y = make_rings(450, generator)
    X_test, y_test = make_rings(450, generator)
    lda, gda = LDA().fit(X, y), GDA().fit(X, y)

    figure, axes = plt.subplots(1, 3, figsize=(12.5, 4.1), layout="constrained")
    for ax, (name, model) in zip(axes[:2], {"LDA": lda, "GDA": gda}.items(), strict=True):
        print(f"{name}: test accuracy {model.score(X_test, y_test):.3f}")
        plot.partitions(model, X, y, axes=ax, legend=False)
        ax.set_title(f"{name}: training {ax.get_title()}")
    plot.projection(gda, X_test, y_test, ax=axes[2], regions=True)
    axes[2].set_title("New rows on GDA's axes")
    figure.savefig(directory / "rings.png")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
