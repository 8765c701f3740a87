"""list, drop, use and backup."""

import sqlite3
from contextlib import closing

import pytest
from program import pinna
from stores import listed, recordings, small_store, sql


@pytest.fixture
def db(tmp_path):
    return small_store(tmp_path)


def test_the_table_lines_up_and_leaves_out_empty_columns(db):
    sql(db, "UPDATE clouds SET name = 'Tür oben', azimuth_deg = NULL WHERE name = 'c0'")
    assert pinna("list", "--db", db, "Clouds").stdout.splitlines() == [
        "cloud     sweep  azimuth_deg  takes",
        "c1        1      2.5          2",
        "Tür oben  1      -            2",
    ]
    summary = pinna("list", "--db", db).stdout
    assert "imported" in summary and "microphone" not in summary and summary.endswith("No models.\n")


def test_sweeps_are_combined_only_on_request(db, tmp_path):
    assert "leaves out 1 other sweep" in pinna("import", "--db", db, recordings(tmp_path, 2, first_seed=10)).stdout
    assert listed(db, "sweeps", "in_use") == [(False,), (True,)]
    assert "sweeps 1, 2: 6 takes in 3 clouds" in pinna("use", "--db", db, "sweeps", 1, 2).stdout
    assert "no sweep 3" in pinna("use", "--db", db, "sweep", 3, status=1).stderr
    assert listed(db, "sweeps", "in_use") == [(True,), (True,)]


def test_dropping_is_all_or_nothing_and_frees_the_disk(db, tmp_path):
    assert "no take 9" in pinna("drop", "--db", db, "takes", 1, 9, status=1).stderr
    pinna("drop", "--db", db, "takes", 1, 2)
    assert listed(db, "clouds", "cloud", "takes") == [("c1", 2)]
    size = db.stat().st_size
    pinna("import", "--db", db, recordings(tmp_path, 4, first_seed=10, seconds=5))
    assert "has a cloud 'c1'" in pinna("drop", "--db", db, "cloud", "c5", "c1", status=1).stderr
    pinna("drop", "--db", db, "cloud", "c5")
    assert listed(db, "takes", "take") == [(3,), (4,), (7,), (8,)]
    assert "Training will use sweep 1" in pinna("drop", "--db", db, "sweep", 2).stdout
    assert sql(db, "SELECT take FROM sounds") == [(3,), (4,)] and db.stat().st_size <= size + 16384


@pytest.mark.parametrize("call", ["list things", "drop 1 2", "drop take one", "use take 1", "use model 1 2", "use x"])
def test_a_wrong_call_opens_no_store(call):
    assert "no store" not in pinna(*call.split(), "--db", "none.db", status=2).stderr


def test_a_backup_holds_what_is_still_in_the_log_and_replaces_nothing_unasked(db, tmp_path):
    copy = tmp_path / "file:copy?.db"
    db.chmod(0o600)
    assert sql(db, "PRAGMA journal_mode") == [("wal",)]
    with closing(sqlite3.connect(db, isolation_level=None)) as writer:
        writer.execute("UPDATE clouds SET name = 'late' WHERE name = 'c0'")
        pinna("backup", "--db", db, copy.name, cwd=tmp_path)
        assert "is in use" in pinna("backup", "--db", copy, "--replace", db, status=1).stderr
    assert listed(copy, "clouds", "cloud") == [("late",), ("c1",)] and copy.stat().st_mode & 0o777 == 0o600
    assert "exists already" in pinna("backup", "--db", db, copy, status=1).stderr
    assert "a file that this command reads" in pinna("backup", "--db", db, "--replace", db, status=1).stderr
    pinna("drop", "--db", copy, "take", 1)
    assert sql(copy, "PRAGMA journal_mode") == [("wal",)]
