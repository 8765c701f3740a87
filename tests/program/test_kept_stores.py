"""Stores that earlier versions made must open. Each release that changes the schema adds one to kept/.

Commit 49331b7 wrote version-1.db.xz. Its first sweep is a simulated arc, with two takes at each degree from 0 to 6 and
a pivot at every other one, and its model was trained on that. The second sweep holds five sounds to locate, and there
are examples of clicks. version-1.answers.jsonl is what that commit's `locate` said of every exported take.

Commit 653c242 wrote version-2.db.xz and its answers. Its model is of three simulated capsules, and the takes of that
were dropped. The sweep that is left holds three sounds from another room.
"""

import json
import lzma
import shutil
import signal
from pathlib import Path

import pytest
from program import json_lines, pinna
from stores import flip_bit_within, listed, on_failing_disk, sql, unprivileged

KEPT = Path(__file__).parent / "kept"
ANSWERS = [json.loads(line) for line in (KEPT / "version-1.answers.jsonl").read_text().splitlines()]
QUERIES_DEG = {"take-000015.wav": 0.7, "take-000016.wav": 2.5, "take-000017.wav": 3.1, "take-000018.wav": 5.4}


@pytest.fixture
def kept(tmp_path):
    db = tmp_path / "s.db"
    db.write_bytes(lzma.decompress((KEPT / "version-1.db.xz").read_bytes()))
    return db


def located(db, files):
    pinna("export", "--db", db, db.parent / "takes")
    return json_lines("locate", "--db", db, *files, cwd=db.parent / "takes")


def assert_as_released(lines):
    for now, then in zip(lines, ANSWERS, strict=True):
        assert (now["model"], now["status"]) == (1, then["status"])
        assert now["azimuth_deg"] == pytest.approx(then["azimuth_deg"], abs=0.01)


def test_all_of_it_is_there(kept):
    assert listed(kept, "sweeps", "takes", "clouds", "pivots", "in_use") == [(14, 7, 4, True), (5, 5, 0, False)]
    assert listed(kept, "models", "model", "in_use") == [(1, True)]
    assert listed(kept, "transients", "name", "seconds") == [("clicks", 1.5)]
    pinna("backup", "--db", kept, kept.with_name("copy.db"))  # which checks every checksum


def test_its_model_gives_the_azimuths_that_it_gave(kept):
    old_bytes = sql(kept, "SELECT bytes FROM model_data")
    assert_as_released(located(kept, [line["file"] for line in ANSWERS]))
    assert sql(kept, "PRAGMA user_version") == [(2,)] and sql(kept, "SELECT bytes FROM model_data") != old_bytes


def test_an_arrays_model_of_version_2_goes_on_without_its_takes(tmp_path):
    db = tmp_path / "s.db"
    db.write_bytes(lzma.decompress((KEPT / "version-2.db.xz").read_bytes()))
    answers = [json.loads(line) for line in (KEPT / "version-2.answers.jsonl").read_text().splitlines()]
    for now, then in zip(located(db, [line["file"] for line in answers]), answers, strict=True):
        assert (now["model"], now["status"], now["cue"]) == (1, "ok", "array")
        assert now["azimuth_deg"] == pytest.approx(then["azimuth_deg"], abs=2 * then["sigma_deg"])
    pinna("backup", "--db", db, tmp_path / "copy.db")  # which checks every checksum
    pinna("report", "--db", db, tmp_path / "report.html")


def test_its_takes_train_a_new_model(kept):
    pinna("train", "--db", kept)
    for line in located(kept, QUERIES_DEG):
        assert (line["model"], line["azimuth_deg"]) == (2, pytest.approx(QUERIES_DEG[line["file"]], abs=0.5))


def test_write_protected_it_is_read_as_it_is(kept, tmp_path):
    before, upgraded = kept.read_bytes(), shutil.copy(kept, tmp_path / "upgraded.db")
    kept.chmod(0o444)
    for kind in "sweeps", "clouds", "takes", "models", "transients":
        assert unprivileged("list", "--db", kept, kind).stdout == pinna("list", "--db", upgraded, kind).stdout
    assert unprivileged("export", "--db", kept, tmp_path / "takes").returncode == 0
    done = unprivileged("locate", "--db", kept, *(line["file"] for line in ANSWERS), cwd=tmp_path / "takes")
    assert_as_released(map(json.loads, done.stdout.splitlines()))
    assert unprivileged("backup", "--db", kept, tmp_path / "copy.db").returncode == 0
    assert kept.read_bytes() == before and not list(tmp_path.glob("s.db?*"))
    (tmp_path / "copy.db").chmod(0o644)
    assert listed(tmp_path / "copy.db", "takes", "take") == listed(upgraded, "takes", "take")


def everything(db):
    assert sql(db, "PRAGMA integrity_check") == [("ok",)]
    tables = sql(db, "SELECT name, sql FROM sqlite_schema WHERE type = 'table'")
    return sql(db, "PRAGMA user_version"), tables, [sql(db, f"SELECT * FROM {name}") for name, _ in tables]


@pytest.mark.parametrize("fault", ["DISK_KILLS_AT", "DISK_FULL_AT"])
def test_a_fault_during_the_upgrade_loses_nothing(kept, tmp_path, fault):
    def attempt(name, **settings):
        shutil.copy(kept, tmp_path / name)
        return on_failing_disk(tmp_path, ["list", "--db", name], **settings), everything(tmp_path / name)

    old, (whole, new) = everything(kept), attempt("whole.db", DISK_COUNT="count")
    calls, states = int((tmp_path / "count").read_text()), []
    for moment in range(1, calls + 1, max(calls // 8, 1)):
        done, state = attempt(f"{moment}.db", **{fault: moment})
        if fault == "DISK_KILLS_AT":
            assert done.returncode == -signal.SIGKILL
        else:  # the first calls make the index of the log, without which this reader cannot even begin
            assert done.stdout == whole.stdout or (moment == 1 and "the disk is full" in done.stderr)
        states.append([old, new].index(state))
        pinna("list", "--db", tmp_path / f"{moment}.db")
        assert everything(tmp_path / f"{moment}.db") == new
    assert set(states) == {0, 1}


def test_a_damaged_model_does_not_hold_up_the_upgrade_or_pass_for_sound(kept):
    flip_bit_within(kept, sql(kept, "SELECT bytes FROM model_data")[0][0])
    assert "model 1 is damaged" in pinna("backup", "--db", kept, kept.with_name("copy.db"), status=1).stderr
    assert sql(kept, "PRAGMA user_version") == [(2,)]


def test_the_upgrade_spells_names_as_an_import_now_does(kept):
    sql(kept, "UPDATE clouds SET name = ? WHERE id = 1", "Tu\u0308r\u00a01")
    assert listed(kept, "clouds", "cloud")[0] == ("T\u00fcr 1",)
