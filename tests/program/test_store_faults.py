"""Kills, full disks, write protection and damage: the store ends in its old state or its new one."""

import json
import os
import random
import resource
import shutil
import signal
import sqlite3
import struct
import subprocess
from contextlib import closing

import pytest
from program import PINNA, pinna
from simulated import queries, sweep
from stores import flip_bit_within, listed, on_failing_disk, recordings, small_store, sql, unprivileged

MOMENTS = int(os.environ.get("PINNA_FAULT_MOMENTS", 4))  # of each fault in each command


def contents(db):
    """All that a sound store holds, but for the times. A store that was never filled is as good as none."""
    if not db.exists() or not sql(db, "SELECT * FROM sqlite_schema") or not sql(db, "SELECT * FROM sweeps"):
        return None
    assert sql(db, "PRAGMA integrity_check") == [("ok",)] and sql(db, "PRAGMA foreign_key_check") == []
    tables = ["id FROM sweeps", "* FROM clouds", "id, cloud FROM takes", "* FROM sounds", "id, in_use FROM models"]
    return [sql(db, f"SELECT {table}") for table in tables + ["model, length(bytes) FROM model_data"]]


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    folder = tmp_path_factory.mktemp("start")
    shutil.copy(small_store(folder), folder / "old.db")
    pinna("import", "--db", folder / "s.db", recordings(folder, 4, first_seed=10, seconds=1))
    recordings(folder, 6, first_seed=20, seconds=1)
    pinna("import", "--db", folder / "trained.db", sweep(folder / "room", range(0, 12, 2), 3, seconds=0.25))
    pinna("train", "--db", folder / "trained.db")
    queries(folder / "query", [4])
    return folder


@pytest.mark.parametrize("fault", ["DISK_KILLS_AT", "DISK_FULL_AT"])
@pytest.mark.parametrize(
    "command, changed",
    [
        ("import --db new.db from20.csv", "new.db"),
        ("import --db s.db from20.csv", "s.db"),
        ("train --db trained.db", "trained.db"),
        ("drop --db s.db sweep 1", "s.db"),
        ("backup --db s.db --replace old.db", "old.db"),
    ],
)
def test_a_fault_leaves_the_old_state_or_the_new(start, tmp_path, command, changed, fault):
    folder = shutil.copytree(start, tmp_path / "whole")
    old = contents(folder / changed)
    assert on_failing_disk(folder, command.split(), DISK_COUNT="count").returncode == 0
    new, calls = contents(folder / changed), int((folder / "count").read_text())
    assert new != old
    failures = 0
    for moment in random.Random(1).sample(range(1, calls + 1), min(MOMENTS, calls)):
        folder = shutil.copytree(start, tmp_path / str(moment))
        done = on_failing_disk(folder, command.split(), **{fault: moment})
        state = contents(shutil.copytree(folder, tmp_path / f"{moment}-seen") / changed)
        if fault == "DISK_KILLS_AT":
            assert done.returncode == -signal.SIGKILL and state in (old, new)
        elif done.returncode:
            assert done.returncode == 1 and "the disk is full" in done.stderr and state == old, done.stderr
        else:
            assert state == new
        if state == old:
            failures += 1
            pinna(*command.split(), cwd=folder)
            assert contents(folder / changed) == new and not list(folder.glob("*.db?*"))
    assert failures


@pytest.mark.parametrize("moment", [10, 25, 90])
def test_a_backup_can_replace_a_store_whose_writer_was_killed(start, tmp_path, moment):
    on_failing_disk(tmp_path, ["import", "--db=new.db", start / "from20.csv"], DISK_KILLS_AT=moment)
    assert (tmp_path / "new.db-journal").exists()
    pinna("backup", "--db", start / "s.db", "--replace", tmp_path / "new.db")
    assert contents(tmp_path / "new.db") == contents(start / "s.db")


def assert_located(done, model=1):
    line = json.loads(done.stdout or pytest.fail(done.stderr))
    assert line["model"] == model and line["azimuth_deg"] == pytest.approx(4, abs=0.5)


def test_a_store_on_a_full_disk_still_locates(start):
    assert_located(on_failing_disk(start, ["locate", "--db=trained.db", "query/00000.wav"], DISK_FULL_AT=0))


def test_an_export_that_does_not_fit_leaves_no_manifest(tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (40000, 40000))

    pinna("import", "--db", tmp_path / "s.db", recordings(tmp_path, 2, seconds=2))
    arguments = "export", "--db", tmp_path / "s.db", tmp_path / "out"
    done = pinna(*arguments, preexec_fn=limit_files, restore_signals=False, status=1)  # Python ignores SIGXFSZ
    assert "take-000001.wav: File too large" in done.stderr and not list((tmp_path / "out").iterdir())


@pytest.mark.parametrize("protected", ["file", "folder"])
def test_a_read_only_store_can_be_read_and_stays_as_it_is(start, tmp_path, protected):
    (tmp_path / "kept").mkdir()
    db = shutil.copy(start / "trained.db", tmp_path / "kept/s.db")
    (db if protected == "file" else db.parent).chmod(0o555)
    assert_located(unprivileged("locate", "--db", db, start / "query/00000.wav"))
    assert unprivileged("backup", "--db", db, tmp_path / "copy.db").returncode == 0
    for arguments in ["import", start / "from20.csv"], ["train"]:
        done = unprivileged(*arguments, "--db", db)
        assert done.returncode == 1 and "read-only" in done.stderr
    assert list(db.parent.iterdir()) == [db] and db.read_bytes() == (start / "trained.db").read_bytes()
    assert len(listed(tmp_path / "copy.db", "takes")) == 18


def test_a_damaged_model_locates_nothing_and_an_earlier_one_takes_over(start, tmp_path):
    db, query = shutil.copy(start / "trained.db", tmp_path / "s.db"), start / "query/00000.wav"
    pinna("drop", "--db", db, "take", 1)
    pinna("train", "--db", db)
    (first,), (second,) = sql(db, "SELECT bytes FROM model_data ORDER BY model")
    content = db.read_bytes()
    pieces = (second[at : at + 64] for at in range(0, len(second), 64))
    flip_bit_within(db, next(piece for piece in pieces if piece not in first and piece in content))
    done = pinna("locate", "--db", db, query, status=1)
    assert "model 2 is damaged" in done.stderr and not done.stdout
    assert "model 2 is damaged" in pinna("backup", "--db", db, tmp_path / "copy.db", status=1).stderr
    assert "model 2 is in use" in pinna("drop", "--db", db, "model", 2, status=1).stderr
    pinna("use", "--db", db, 1)
    assert "model 2 is damaged" in pinna("use", "--db", db, "model", 2, status=1).stderr
    pinna("drop", "--db", db, "model", 2)
    assert_located(pinna("locate", "--db", db, query))


def test_a_damaged_take_is_named_and_can_be_dropped(tmp_path):
    db = small_store(tmp_path)
    flip_bit_within(db, sql(db, "SELECT bytes FROM sounds WHERE take = 3")[0][0])
    for command in "export", "backup":
        assert "take 3 (2.wav) is damaged" in pinna(command, "--db", db, tmp_path / command, status=1).stderr
    assert not (tmp_path / "backup").exists() and not (tmp_path / "export/takes.csv").exists()
    pinna("drop", "--db", db, "take", 3)
    assert "Added 1 take to sweep 1" in pinna("import", "--db", db, tmp_path / "from0.csv").stdout
    pinna("backup", "--db", db, tmp_path / "backup")


def test_a_damaged_azimuth_is_not_trained_on(tmp_path):
    db = tmp_path / "s.db"
    pinna("import", "--db", db, recordings(tmp_path, 8))
    db.write_bytes(db.read_bytes().replace(b"c1" + struct.pack(">d", 2.5), b"c1" + struct.pack(">d", 3.5)))
    assert "s.db is damaged" in pinna("train", "--db", db, status=1).stderr


@pytest.mark.parametrize(
    "script, cause",
    [
        ("CREATE TABLE notes (text)", "another program's database"),
        ("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)", "another program's database"),
        ("PRAGMA application_id = 7", "another program's database"),
        ("PRAGMA application_id = 0x70696e61; PRAGMA user_version = 99", "from a newer pinna"),
        (None, "is not a pinna store"),
    ],
)
def test_what_is_not_our_store_is_refused_untouched(start, tmp_path, script, cause):
    db = tmp_path / "other.db"
    if script:
        with closing(sqlite3.connect(db)) as connection:
            connection.executescript(script)
    else:
        shutil.copy(start / "0.wav", db)
    before = db.read_bytes()
    for arguments in ["import", start / "from0.csv"], ["list"]:
        assert cause in pinna(*arguments, "--db", db, status=1).stderr
    assert db.read_bytes() == before and list(tmp_path.iterdir()) == [db]


def test_imports_that_race_for_a_new_store_all_arrive(start, tmp_path):
    manifests = ["from0.csv", "from10.csv", "from20.csv", "from20.csv"]
    runs = [subprocess.Popen([PINNA, "import", "--db", tmp_path / "s.db", start / name]) for name in manifests]
    assert [run.wait() for run in runs] == [0] * 4
    assert sorted(listed(tmp_path / "s.db", "sweeps", "takes")) == [(4,), (4,), (6,)]
