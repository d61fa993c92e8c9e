"""Checks an installed dafast: it has its notice and its C library, and every model works."""

import ctypes
import importlib.metadata
import importlib.resources
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

import dafast

assert Path(dafast.__file__).is_relative_to(sys.prefix), dafast.__file__
assert (importlib.resources.files("dafast") / "py.typed").is_file()
assert "Mozilla" in (importlib.metadata.distribution("dafast").read_text("licenses/NOTICE") or "")
assert Path(dafast.get_include(), "dafast", "dafast.h").is_file()
assert Path(dafast.get_cmake_dir(), "dafastConfig.cmake").is_file()
c_library = ctypes.CDLL(str(next(Path(dafast.get_library_dir()).glob("libdafast_c.*"))))
c_library.dafast_version.restype = ctypes.c_char_p
assert c_library.dafast_version().decode() == dafast.__version__
dafast.show_config()

X, y = load_digits(return_X_y=True)
with tempfile.TemporaryDirectory() as directory:
    for model in (dafast.LDA(), dafast.QDA(reg_param=0.5), dafast.RDA(), dafast.GDA()):
        for rows in (X, X.astype(np.float32)):
            accuracy = model.fit(rows[::2], y[::2]).score(rows[1::2], y[1::2])
            print(f"{model!r} on {rows.dtype}: accuracy {accuracy:.3f}")
            assert accuracy > 0.9
            model.save(path := Path(directory, "model.dafast"))
            assert np.array_equal(dafast.load(path).predict_proba(rows), model.predict_proba(rows))
