"""Saving, loading and pickling from Python."""

import json
import os
import pickle
import struct
import zlib

import numpy as np
import pandas as pd
import pytest
from helpers import run_python
from numpy.testing import assert_array_equal, assert_equal
from scenarios import assert_same_bits, assert_same_posteriors, overlapping, with_redundant_columns
from scipy import sparse
from sklearn import model_selection as ms
from sklearn.base import clone
from sklearn.covariance import OAS
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import rbf_kernel

import dafast
from dafast import GDA, LDA, QDA, RDA, ClassStatistics, _core

MODELS = [
    LDA(),
    LDA("lsqr", "auto", [0.2, 0.3, 0.5], 1, n_predict_components=1),
    QDA(reg_param=0.1, store_covariance=True),
    RDA(0.3, 0.1, shrinkage_target="diagonal", unbiased=True),
    GDA(),
    GDA(kernel="poly", degree=2, n_landmarks=20, random_state=0),
    dafast.LinearDiscriminantAnalysisCV((None, "oas", 0.5), cv=2),
    dafast.RegularizedDiscriminantAnalysisCV([0.5], [0.1, 0.3], cv=2, scoring="f1_macro"),
    dafast.KernelDiscriminantAnalysisCV([0.1, 1], cv=2),
]
ATTRIBUTES = "classes_ n_features_in_ priors_ means_ coef_ intercept_ scalings_ covariance_ rank_ \
shrinkage_ eigenvalues_ centroids_ gamma_ temperature_ cv_results_ best_params_ best_score_"


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.dafast"


@pytest.fixture
def through_file(path):
    return lambda model: model.save(path) or dafast.load(path)


@pytest.fixture(params=["file", "pickle"])
def round_trip(request, through_file):
    return through_file if request.param == "file" else lambda m: pickle.loads(pickle.dumps(m))


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
@pytest.mark.parametrize("shape", ["tall", "wide", "float32", "redundant", "sparse and wide"])
def test_the_same_bits(model, shape, round_trip):
    X, y = overlapping(45, 80 if "wide" in shape else 4)
    if shape == "sparse and wide":
        X = sparse.csr_array(X * (X > 1))
    X = with_redundant_columns(X) if shape == "redundant" else X
    X = X.astype(np.float32) if shape == "float32" else X
    fitted = clone(model).fit(X, y)
    twin = round_trip(fitted)
    assert type(twin) is type(fitted)
    assert twin.get_params() == fitted.get_params()
    assert_same_bits(twin, fitted, X)
    for name in ATTRIBUTES.split():
        needs_scatter = name == "covariance_" or (
            name == "scalings_" and not hasattr(twin, "transform")
        )
        if shape == "sparse and wide" and needs_scatter:
            continue  # The file leaves it out: see test_privacy.py.
        assert_equal(getattr(twin, name, None), getattr(fitted, name, None), err_msg=name)


@pytest.mark.parametrize(
    "classes",
    [
        np.array([-(2**63), 0, 2**63 - 1]),
        np.array([0, 1, 2**64 - 1], np.uint64),
        np.array([-3, 5, 7], np.int8),
        np.array([False, True]),
        np.array([-1.0, 0.0, 1e30]),
        np.array([1, 2, 3], np.float32),
        np.array(["", "größer", "雪 \n"]),
        np.array(["a", "b"], "U20"),
        np.array(["1", "10", "2\0"], object),
        np.array([b"a", b"\xff\xfe"]),
        np.array(["2020-01-01", "2021-06-01"], "datetime64[D]"),
    ],
    ids=lambda classes: str(classes.dtype),
)
def test_labels(classes, round_trip):
    X, y = overlapping(n_classes=len(classes))
    model = LDA().fit(X, classes[y])
    assert_same_bits(round_trip(model), model, X)


@pytest.mark.parametrize("model", MODELS[::2], ids=lambda model: type(model).__name__)
def test_feature_names(model, round_trip):
    X, y = overlapping(60, 3)
    frame = pd.DataFrame(X, columns=["höhe", "", "a b"])
    twin = round_trip(clone(model).fit(frame, y))
    assert list(twin.feature_names_in_) == list(frame)
    with pytest.raises(ValueError, match="same order"):
        twin.predict(frame.iloc[:, ::-1])


@pytest.mark.parametrize("model", [LDA(), GDA(), MODELS[6]], ids=lambda model: type(model).__name__)
def test_the_choice_of_output(model, round_trip):
    X, y = overlapping()
    fitted = clone(model).set_output(transform="pandas").fit(X, y)
    pd.testing.assert_frame_equal(round_trip(fitted).transform(X), fitted.transform(X))


@pytest.mark.parametrize(
    "model",
    [
        LDA(priors=np.array([0.2, 0.3, 0.5]), shrinkage=np.float64(0.5)),
        LDA(solver="lsqr", covariance_estimator=OAS(store_precision=False)),
        dafast.KernelDiscriminantAnalysisCV(range(1, 3), np.array([0.1, 1]), cv=ms.KFold(2)),
        dafast.LinearDiscriminantAnalysisCV(cv=ms.RepeatedKFold(n_repeats=2, random_state=0)),
        dafast.LinearDiscriminantAnalysisCV(cv=ms.PredefinedSplit(np.arange(120) % 2)),
        dafast.LinearDiscriminantAnalysisCV(cv=[(np.arange(60), np.arange(60, 120))]),
        GDA(n_landmarks=10, random_state=np.random.RandomState(0)),
    ],
    ids=lambda model: type(model).__name__,
)
def test_parameters_that_are_objects_fit_the_same_model_again(model, round_trip):
    X, y = overlapping()
    fitted = clone(model).fit(X, y)
    twin = round_trip(fitted)
    assert_same_bits(twin.fit(X, y), fitted.fit(X, y), X)


@pytest.mark.parametrize(
    "model",
    [
        GDA(kernel=rbf_kernel),
        GDA(kernel=rbf_kernel, n_landmarks=20),
        dafast.KernelDiscriminantAnalysisCV([0.1, 1], kernel=rbf_kernel, cv=2),
    ],
    ids=["exact", "landmarks", "search"],
)
def test_a_callable_kernel_pickles_but_is_not_saved(model, path):
    X, y = overlapping()
    model.fit(X, y)
    assert_same_bits(pickle.loads(pickle.dumps(model)), model, X)
    with pytest.raises(ValueError, match=r"cannot hold kernel.*pickle"):
        model.save(path)
    assert not path.exists()


def test_a_precomputed_kernel(round_trip):
    X, y = overlapping()
    model = GDA(kernel="precomputed").fit(rbf_kernel(X), y)
    assert_same_bits(round_trip(model), model, rbf_kernel(X[:9], X))


def test_a_pickle_carries_the_file_once(path):
    model = dafast.KernelDiscriminantAnalysisCV([1], [1], cv=2).fit(*overlapping(200, 20))
    model.save(path)
    assert path.read_bytes() in pickle.dumps(model)
    assert len(pickle.dumps(model)) < 1.2 * path.stat().st_size


class Tagged(LDA):
    pass


def test_a_subclass_pickles_as_itself_and_saves_as_its_base(through_file):
    model = Tagged().fit(*overlapping())
    model.note = "kept"
    twin = pickle.loads(pickle.dumps(model))
    assert (type(twin), twin.note) == (Tagged, "kept")
    assert type(through_file(model)) is LDA


@pytest.mark.parametrize("model", MODELS[::2], ids=lambda model: type(model).__name__)
def test_an_unfitted_model_pickles_but_is_not_saved(model, path):
    assert pickle.loads(pickle.dumps(model)).get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        model.save(path)


@pytest.mark.parametrize("model", MODELS[:6], ids=lambda model: type(model).__name__)
def test_a_file_without_attributes_as_cpp_writes_it(model, path):
    X, y = overlapping()
    fitted = clone(model).fit(X, y)
    _core.ModelFile(fitted._model, [], [], {}, False).save(os.fsencode(path))
    twin = dafast.load(path)
    assert type(twin) is type(fitted)
    assert_same_bits(twin, fitted, X)
    if getattr(model, "n_landmarks", None) is None:
        assert_same_posteriors(twin.fit(X, y), fitted, X)


@pytest.mark.parametrize("content", ["model", "statistics"])
def test_a_stream_goes_on_from_a_file_whose_labels_are_not_sorted(content, path):
    X, y = overlapping()
    names = np.array(["oak", "ash", "elm"])
    model = QDA().fit(X[:60], y[:60])._model
    held = model if content == "model" else model.statistics()
    _core.ModelFile(held, names.tolist(), [], {}, False).save(os.fsencode(path))
    loaded = dafast.load(path)
    if content == "model":
        streamed = loaded.partial_fit(X[60:], names[y[60:]])
    else:
        streamed = QDA().fit_statistics(loaded + ClassStatistics().update(X[60:], names[y[60:]]))
    assert_array_equal(streamed.predict(X), QDA().fit(X, names[y]).predict(X))


def test_a_save_that_fails_halfway_leaves_the_old_file(path):
    LDA().fit(*overlapping()).save(path)
    before = path.read_bytes()
    script = """
import resource, sys, numpy as np, dafast
model = dafast.GDA().fit(np.random.rand(200, 50), np.arange(200) % 2)
resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
try:
    model.save(sys.argv[1])
except OSError as error:
    print(error.strerror)
"""
    assert "File too large" in run_python("-c", script, path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_saving_replaces_the_file_and_does_not_write_into_it(path):
    X, y = overlapping()
    LDA().fit(X, y).save(str(path))
    before = path.read_bytes()
    with path.open("rb") as reader:
        QDA().fit(X, y).save(path)
        assert reader.read() == before
    assert type(dafast.load(str(path))) is QDA


def test_faults_of_the_file_system(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"):
        dafast.load(tmp_path / "nowhere")
    with pytest.raises(FileNotFoundError, match="nowhere"):
        LDA().fit(*overlapping()).save(tmp_path / "nowhere" / "model")
    with pytest.raises(IsADirectoryError):
        dafast.load(tmp_path)


@pytest.fixture
def whole(path):
    LDA().fit(*overlapping(20, 2, 2)).save(path)
    return path.read_bytes()


def test_every_truncation_and_every_changed_byte_is_refused(whole, path):
    for position in range(len(whole)):
        changed = whole[:position] + bytes([whole[position] ^ 16]) + whole[position + 1 :]
        for content, message in [(whole[:position], "truncated"), (changed, "model file")]:
            path.unlink()
            path.write_bytes(content)
            with pytest.raises(ValueError, match=message):
                dafast.load(path)


def test_the_header(whole, path):
    assert struct.unpack("<IIQ", whole[8:24]) == (2, zlib.crc32(whole[24:]), len(whole) - 24)
    for content, message in [
        (whole[:8] + struct.pack("<I", 3) + whole[12:], "version 3, newer"),
        (whole + b"\0", "damaged"),
        (pickle.dumps([1.0] * 20), "not a dafast model file"),
    ]:
        path.write_bytes(content)
        with pytest.raises(ValueError, match=message):
            dafast.load(path)


def call_of(module, name, **arguments):
    call = {"module": module, "class": name, "arguments": {"dict": arguments}}
    return json.dumps({"dict": {"priors": call}})


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("parameters", call_of("subprocess", "Popen", args=["touch", "ran"])),
        ("parameters", call_of("io", "FileIO", file="ran", mode="w")),
        ("parameters", call_of("planted", "Anything")),
        ("parameters", call_of("sklearn.covariance", "__class__")),
        ("parameters", call_of("sklearn.covariance", "empirical_covariance", X=[[1.0]])),
        ("parameters", '{"dict": {"priors": {"array": [1], "dtype": "O"}}}'),
        ("parameters", '{"dict": {"priors": {"array": [1000], "dtype": "int8"}}}'),
        ("parameters", '{"dict": {"priors": {"random_state": 3}}}'),
        ("parameters", "[" * 100000),
        ("parameters", "7"),
        ("parameters", "[]"),
        ("estimator", '"planted.Anything"'),
        ("estimator", '"QuadraticDiscriminantAnalysis"'),
        ("estimator", '"LinearDiscriminantAnalysisCV"'),
        ("label_dtype", '"no such type"'),
        ("output", '"planted"'),
        ("dtype", "{"),
    ],
    ids=lambda text: text[:70],
)
def test_invalid_metadata_is_refused_and_runs_nothing(key, text, whole, path, monkeypatch):
    monkeypatch.chdir(path.parent)
    monkeypatch.syspath_prepend(path.parent)
    (path.parent / "planted.py").write_text("open('ran', 'w')")
    file = _core.ModelFile.from_bytes(whole)
    changed = _core.ModelFile(file.content, file.labels, [], file.attributes | {key: text}, False)
    path.write_bytes(changed.to_bytes())
    with pytest.raises(ValueError, match="metadata is invalid"):
        dafast.load(path)
    assert not (path.parent / "ran").exists()
