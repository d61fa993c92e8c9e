"""Sends models from Python to the C or C++ programs and back, and checks that the answers agree.

Usage: python compare.py DIRECTORY_OF_THE_PROGRAMS
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from numpy.typing import NDArray
from sklearn.datasets import load_iris

import dafast

iris = load_iris()
X = iris.data


def run(program: str, *arguments: str | Path, rows: NDArray[np.float64]) -> str:
    text = "".join(" ".join(map(repr, row)) + "\n" for row in rows.tolist())
    return subprocess.check_output([Path(sys.argv[1], program), *arguments], input=text, text=True)


def check_projection(path: Path) -> None:
    """The program and Python give the same classes and scores from the same file."""
    model = dafast.load(path)
    table = np.array([line.split("\t") for line in run("project", path, rows=X).splitlines()])
    assert_array_equal(table[:, 0], model.predict(X).astype(str))
    assert_allclose(table[:, 1:].astype(float), model.transform(X), rtol=0, atol=1e-11)


with tempfile.TemporaryDirectory() as directory:
    path = Path(directory, "model.dafast")
    for model in (dafast.LDA(), dafast.LDA(shrinkage="auto", n_components=1), dafast.GDA()):
        model.fit(X, iris.target_names[iris.target]).save(path)
        check_projection(path)
        print(f"{model!r}, trained in Python, gives the same scores in the program")

    y = 10 * iris.target - 5
    for kind, twin in {
        "linear": dafast.LDA(),
        "quadratic": dafast.QDA(),
        "kernel": dafast.GDA(),
    }.items():
        run("train", kind, path, rows=np.column_stack([y, X]))
        loaded = dafast.load(path)
        assert type(loaded) is type(twin)
        assert_array_equal(loaded.predict(X), twin.fit(X, y).predict(X))
        assert_allclose(loaded.predict_proba(X), twin.predict_proba(X), rtol=0, atol=1e-9)
        if kind != "quadratic":
            check_projection(path)
        print(f"A {kind} model, trained by the program, equals {twin!r} in Python")
