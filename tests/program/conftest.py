"""Whole-program tests run pinna as a user would: the sanitized build, unless they are marked as optimised."""

import fcntl
import os
import signal
from contextlib import nullcontext

import pytest

from program import optimised, pinna
from simulated import BOARD, sweep

# A sanitizer's report must not pass for an orderly failure, and the machine's own configuration must not leak in.
os.environ.update(
    ASAN_OPTIONS="exitcode=99", UBSAN_OPTIONS="exitcode=99", PINNA_CONFIG=os.devnull, OPENBLAS_NUM_THREADS="1"
)
# A background job ignores Ctrl-C, and pinna would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def chosen_build(request):
    with optimised() if request.node.get_closest_marker("optimised") else nullcontext():
        yield


def trained_once(tmp_path_factory, name, azimuths_deg, **settings):
    """A store that all of pytest's workers share. Tests that would change it take a copy."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "trained.db").exists():
            pinna("import", "--db", folder / "new.db", sweep(folder / "takes", azimuths_deg, **settings))
            pinna("train", "--db", folder / "new.db")
            (folder / "new.db").rename(folder / "trained.db")
    return folder / "trained.db"


@pytest.fixture(scope="session")
def circle(tmp_path_factory):
    """The simulated room of seed 1, calibrated every 2 degrees."""
    with optimised():
        return trained_once(tmp_path_factory, "circle", range(0, 360, 2))


@pytest.fixture(scope="session")
def arc(tmp_path_factory):
    """The same from 10 to 50 degrees."""
    return trained_once(tmp_path_factory, "arc", range(10, 52, 2))


@pytest.fixture(scope="session")
def board(tmp_path_factory):
    """Four capsules in the room of seed 1, calibrated every 5 degrees."""
    return trained_once(tmp_path_factory, "board", range(0, 360, 5), passes=2, **BOARD)
