"""The end of the process, forks, and saving where the file system gets in the way."""

import errno
import os
import resource
import stat
import struct
import subprocess
import sys
import tempfile
import threading
import traceback
from pathlib import Path

import pytest
from scenarios import overlapping

import dafast
from dafast import LDA, QDA

LINUX_ONLY = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
ROOT_ONLY = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's file")
# Two users without privileges. Neither needs an account.
USER = 54321
OTHER_USER = 54322


def run(script):
    """What a script prints, errors included. It must succeed."""
    child = subprocess.run(
        [sys.executable, "-u", "-c", script],
        cwd=Path(__file__).parent,
        env=os.environ | {"OMP_NUM_THREADS": "2"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )
    assert child.returncode == 0, child.stdout
    return child.stdout.strip()


# The end of the process

DAEMON = """
import ctypes, os, threading, time, numpy as np
from dafast import GDA, LDA, QDA
from scenarios import overlapping
X, y = overlapping(20000, 50)
under_way = threading.Event()

def repeat(call):
    while True:
        call()
        under_way.set()

def stall(*arguments):
    under_way.set()
    while True:
        time.sleep(0.001)

{work}

# Keep the process alive after Python has shut down, so that the thread is sure to notice.
libc = ctypes.CDLL(None)
libc.__cxa_atexit(libc.usleep, ctypes.c_void_p(500_000), None)
threading.Thread(target=work, daemon=True).start()
assert under_way.wait(200)
"""
DAEMON_WORK = {
    "scoring": """
model = QDA().fit(X, y)
def work():
    repeat(lambda: model.predict_proba(X))
""",
    "fitting": """
def work():
    repeat(lambda: LDA().fit(X, y))
""",
    "failing": """
import contextlib
model = QDA().fit(X, y)
X[-1] = np.nan
def fail():
    with contextlib.suppress(ValueError):
        model.predict(X)
def work():
    repeat(fail)
""",
    "serializing": """
import pickle
model = QDA().fit(*overlapping(3000, 200))
def work():
    repeat(lambda: pickle.loads(pickle.dumps(model)))
""",
    "checking for Ctrl-C": """
model = GDA().fit(X[:2000], y[:2000])
def work():
    threading.Timer(0.3, under_way.set).start()
    model.predict(np.broadcast_to(X[0], (10**7, 50)))
""",
    "drawing a progress bar": """
import io, sys, tqdm.auto
sys.stderr = io.StringIO()
tqdm.auto.tqdm.update = stall
tqdm.auto.tqdm.set_lock(threading.RLock())
def work():
    GDA(verbose=True).fit(X[:6000], y[:6000])
""",
    "reading rows for a second pass": """
import dask, dask.array as da
dask.config.set(scheduler="synchronous")
passes = []
def read(block):
    passes.append(block)
    return block if len(passes) == 1 else stall()
rows = da.from_array(X, chunks=-1).map_blocks(read, meta=X[:0])
def work():
    LDA(shrinkage="ledoit_wolf").fit(rows, da.from_array(y, chunks=-1))
""",
}


@LINUX_ONLY
@pytest.mark.parametrize("activity", DAEMON_WORK)
def test_the_process_exits_quietly_while_a_daemon_thread_is(activity):
    assert run(DAEMON.format(work=DAEMON_WORK[activity])) == ""


def test_an_exit_handler_can_wait_for_a_daemon_thread_and_call_the_library():
    script = """
import atexit, threading

@atexit.register  # Before the import, so that it runs after any handler of the library's.
def finish():
    stop.set()
    thread.join()
    print(model.score(X, y) > 0.6)

from dafast import QDA
from scenarios import overlapping
X, y = overlapping(20000, 50)
model = QDA().fit(X, y)
stop = threading.Event()

def serve():
    while not stop.is_set():
        model.predict(X)

thread = threading.Thread(target=serve, daemon=True)
thread.start()
"""
    assert run(script) == "True"


# Forks

USE_LIBGOMP = """
import ctypes
gomp = ctypes.CDLL("libgomp.so.1")
gomp.GOMP_parallel(ctypes.CDLL(None).getpid, None, 2, 0)  # A parallel region of two threads.
"""
FORK = """
import os, signal, sys
if child := os.fork():
    sys.exit(os.waitpid(child, 0)[1] != 0)
signal.alarm(60)  # A child that hangs must not outlive the test.
"""
IMPORT_AND_FIT = """
import dafast
from scenarios import overlapping
X, y = overlapping(30000, 40)
assert dafast.QDA().fit(X, y).score(X, y) > 0.6
dafast.show_config()
"""


@pytest.fixture
def libgomp():
    probe = subprocess.run([sys.executable, "-c", USE_LIBGOMP], capture_output=True)
    if probe.returncode != 0:
        pytest.skip("needs GCC's OpenMP")


def test_import_in_a_child_whose_parent_used_openmp(libgomp):
    run(USE_LIBGOMP + FORK + IMPORT_AND_FIT)


def test_neither_a_fork_alone_nor_openmp_alone_costs_the_threads(libgomp):
    configuration = run(IMPORT_AND_FIT)
    assert run(FORK + IMPORT_AND_FIT) == configuration
    assert run(USE_LIBGOMP + IMPORT_AND_FIT) == configuration


def test_children_forked_while_another_thread_is_inside_calls():
    script = """
import os, signal, threading, time, warnings, numpy as np
from dafast import QDA
from scenarios import overlapping
warnings.simplefilter("ignore", DeprecationWarning)  # Python warns of such forks.
X, y = overlapping(30000, 40)
shared = QDA().fit(X, y)
expected = shared.predict_proba(X)

def is_right():
    models = shared, QDA().fit(X, y)
    return all(np.allclose(m.predict_proba(X), expected, rtol=0, atol=1e-10) for m in models)

def keep_busy():
    while not stop.is_set():
        QDA().fit(X, y)
        shared.predict_proba(X)

stop = threading.Event()
thread = threading.Thread(target=keep_busy)
thread.start()
statuses = set()
for attempt in range(10):
    time.sleep(0.003 * attempt)  # Each fork meets the thread at another point.
    if (child := os.fork()) == 0:
        signal.alarm(20)
        os._exit(not is_right())
    statuses.add(os.waitpid(child, 0)[1])
stop.set()
thread.join()
print(statuses, is_right())
"""
    assert run(script) == "{0} True"


# Saving


@pytest.fixture(scope="module")
def model():
    return LDA().fit(*overlapping())


@pytest.fixture(scope="module")
def saved(model, tmp_path_factory):
    """The bytes of the model's file."""
    path = tmp_path_factory.mktemp("plain") / "model"
    model.save(path)
    return path.read_bytes()


@pytest.fixture
def folder():
    """A directory that every user can reach and write to, which `tmp_path` is not."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o777)
        yield Path(name)


def old_file(path, mode=0o666, owner=None, contents=b"old"):
    path.write_bytes(contents)
    if owner is not None:
        os.chown(path, owner, owner)
    path.chmod(mode)
    return path


def attributes(path):
    status = path.stat()
    return status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)


def errno_as_a_user(action):
    """Runs `action` in a child without root's privileges. Gives its error number, or 0."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    try:
        if os.geteuid() == 0:
            os.setgroups([])
            os.setgid(USER)
            os.setuid(USER)
        action()
        os._exit(0)
    except OSError as error:
        os._exit(error.errno)
    finally:
        traceback.print_exc()
        os._exit(255)


def test_saving_follows_dangling_links_each_from_its_own_directory(model, saved, folder):
    (folder / "runs").mkdir()
    (folder / "latest").symlink_to("runs/best")
    (folder / "runs" / "best").symlink_to("seventh")
    model.save(folder / "latest")
    assert (folder / "latest").is_symlink()
    assert (folder / "runs" / "best").is_symlink()
    assert (folder / "runs" / "seventh").read_bytes() == saved


@pytest.mark.parametrize(
    "name",
    [
        "loop",
        "astray",
        "file/model",
        "absent/model",
        "absent/",
        ".",
        pytest.param("n" * 256, id="long"),
    ],
)
def test_saving_fails_as_open_does(model, folder, name):
    old_file(folder / "file")
    (folder / "loop").symlink_to("loop")
    (folder / "astray").symlink_to("absent/model")
    path = f"{folder}/{name}"
    with pytest.raises(OSError) as expected:
        open(path, "w").close()
    with pytest.raises(OSError, match=str(folder)) as raised:
        model.save(path)
    assert raised.value.errno == expected.value.errno
    assert sorted(os.listdir(folder)) == ["astray", "file", "loop"]


def test_a_null_character_does_not_cut_the_path_short(model, folder):
    with pytest.raises(ValueError, match="null"):
        model.save(f"{folder}/model\0.dafast")
    assert os.listdir(folder) == []


def test_a_pipe_is_neither_replaced_nor_waited_for(model, folder):
    os.mkfifo(folder / "pipe")
    for call in (model.save, dafast.load):
        with pytest.raises(ValueError, match="not a regular file"):
            call(folder / "pipe")
    assert (folder / "pipe").is_fifo()


def assert_replaced_atomically(model, saved, path):
    before = attributes(path)
    with path.open("rb") as early_reader:
        model.save(path)
        assert early_reader.read() == b"old"
    assert path.read_bytes() == saved
    assert attributes(path) == before
    assert os.listdir(path.parent) == [path.name]


def test_the_longest_name(model, saved, folder):
    path = folder / ("n" * os.pathconf(folder, "PC_NAME_MAX"))
    assert_replaced_atomically(model, saved, old_file(path))


def test_the_longest_path(model, saved, folder):
    longest = os.pathconf(folder, "PC_PATH_MAX") - 1
    while len(str(folder)) < longest - 250:
        folder /= "d" * 200
    folder /= "d" * (longest - len(f"{folder}//m"))
    folder.mkdir(parents=True)
    assert_replaced_atomically(model, saved, old_file(folder / "m"))


def test_a_new_file_has_the_attributes_that_open_gives(model, folder):
    (folder / "opened").write_bytes(b"")
    model.save(folder / "saved")
    assert attributes(folder / "saved") == attributes(folder / "opened")


def test_a_read_only_file_is_refused(model, folder):
    path = old_file(folder / "model", 0o444, USER if os.geteuid() == 0 else None)
    assert errno_as_a_user(lambda: model.save(path)) == errno.EACCES
    assert path.read_bytes() == b"old"
    assert os.listdir(folder) == ["model"]


@ROOT_ONLY
def test_another_owners_file_is_refused_unless_it_is_writable(model, folder):
    path = old_file(folder / "model", 0o644, OTHER_USER)
    assert errno_as_a_user(lambda: model.save(path)) == errno.EACCES
    assert path.read_bytes() == b"old"


@ROOT_ONLY
@pytest.mark.parametrize("mode", [0o640, 0o444])
def test_root_replaces_another_owners_file_and_leaves_it_theirs(model, saved, folder, mode):
    assert_replaced_atomically(model, saved, old_file(folder / "model", mode, OTHER_USER))


@ROOT_ONLY
@pytest.mark.parametrize("old_size", [0, 3, 100_000])
def test_a_user_overwrites_another_owners_file_and_leaves_it_theirs(model, saved, folder, old_size):
    path = old_file(folder / "model", 0o666, OTHER_USER, bytes(old_size))
    assert errno_as_a_user(lambda: model.save(path)) == 0
    assert path.read_bytes() == saved
    assert attributes(path) == (OTHER_USER, OTHER_USER, 0o666)
    assert os.listdir(folder) == ["model"]


def test_a_read_only_directory_allows_its_writable_files_and_no_new_ones(model, saved, folder):
    path = old_file(folder / "model")
    folder.chmod(0o555)
    assert errno_as_a_user(lambda: model.save(folder / "new")) == errno.EACCES
    assert errno_as_a_user(lambda: model.save(path)) == 0
    assert path.read_bytes() == saved


@LINUX_ONLY
def test_a_directory_that_cannot_be_listed_takes_a_new_file(model, saved, folder):
    folder.chmod(0o333)
    assert errno_as_a_user(lambda: model.save(folder / "model")) == 0
    assert (folder / "model").read_bytes() == saved


def test_every_name_of_a_file_gets_the_new_model(model, saved, folder):
    os.link(old_file(folder / "model"), folder / "alias")
    model.save(folder / "model")
    assert (folder / "alias").read_bytes() == saved


@pytest.mark.parametrize("old_size", [3, 100_000])
def test_overwriting_finds_a_lack_of_room_before_it_loses_anything(model, saved, folder, old_size):
    path = old_file(folder / "model", contents=bytes(old_size))
    os.link(path, folder / "alias")

    def save_under_a_limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(saved) // 2,) * 2)
        model.save(path)

    assert errno_as_a_user(save_under_a_limit) == errno.EFBIG
    assert path.read_bytes() == bytes(old_size)


@LINUX_ONLY
def test_a_file_without_a_name(model, saved, folder):
    with tempfile.TemporaryFile(dir=folder) as file:
        model.save(f"/proc/self/fd/{file.fileno()}")
        assert file.read() == saved
    assert os.listdir(folder) == []


@LINUX_ONLY
def test_access_lists_and_extended_attributes_are_kept(model, saved, folder):
    # In Linux's encoding: the owner may read and write, USER may read, and nobody else may either.
    entries = [(0x01, 6, -1), (0x02, 4, USER), (0x04, 0, -1), (0x10, 4, -1), (0x20, 0, -1)]
    access_list = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *e) for e in entries)
    extended = {"user.origin": b"trial 7", "system.posix_acl_access": access_list}
    path = old_file(folder / "model")
    try:
        for name, value in extended.items():
            os.setxattr(path, name, value)
    except OSError:
        pytest.skip("the file system has no extended attributes")
    assert_replaced_atomically(model, saved, path)
    assert {name: os.getxattr(path, name) for name in extended} == extended


def test_loading_during_saves_always_finds_a_whole_model(model, folder):
    models = [model, QDA().fit(*overlapping())]
    path = folder / "model"
    model.save(path)

    def keep_saving(one):
        for _ in range(50):
            one.save(path)

    writers = [threading.Thread(target=keep_saving, args=(one,)) for one in models]
    for writer in writers:
        writer.start()
    while any(writer.is_alive() for writer in writers):
        assert type(dafast.load(path)) in (LDA, QDA)
    assert os.listdir(folder) == ["model"]
