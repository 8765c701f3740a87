"""No slip in a command's arguments costs a file."""

import os
import shutil
import signal

import numpy as np
import pytest
import soundfile as sf
from program import pinna
from stores import failing_disk, listed, sql


@pytest.fixture
def folder(arc, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(arc, "store.db")
    shutil.copy(arc, "second.db")
    sql(tmp_path / "other.db", "CREATE TABLE addresses (name)")
    sf.write("in.wav", np.random.default_rng(0).normal(0, 0.01, 4000), 8000)
    (tmp_path / "thesis.html").write_text('<!DOCTYPE html>\n<html lang="en">\n<p>Chapter 1')
    (tmp_path / "notes").write_text('{"important": true}\n')
    (tmp_path / "takes").mkdir()
    shutil.copy("in.wav", "takes/take-000001.wav")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("command, words", [
    ("suppress --events second.db in.wav o.wav", "second.db exists and is not a list of events"),
    ("suppress --events notes in.wav o.wav", "not a list of events"),
    ("suppress in.wav notes", "not a sound file"),
    ("suppress --residual in.wav - o.wav", "in.wav is a file that this command reads"),
    ("suppress --examples - takes/take-000001.wav in.wav", "in.wav is a file that this command reads"),
    ("suppress --report thesis.html in.wav o.wav", "not a pinna report"),
    ("report --db store.db thesis.html", "not a pinna report"),
    ("report --db store.db store.db", "store.db"),
    ("backup --db store.db --replace other.db", "not a pinna store"),
    ("backup --db store.db --replace notes", "not a pinna store"),
    ("export --db store.db takes", "take-000001.wav exists already"),
])
def test_an_output_replaces_only_its_own_kind_and_never_an_input(folder, command, words):
    clicks = np.random.default_rng(0).normal(0, 0.001, 8000)
    clicks[1000::2000] = 0.5
    sf.write("in.wav", clicks, 8000)
    before = contents(folder)
    with open("in.wav", "rb") as sound:
        assert words in pinna(*command.split(), stdin=sound, status=1).stderr
    assert contents(folder) == before


def test_a_command_can_be_repeated(folder):
    for _ in range(2):
        pinna(*"suppress --events e --residual r.flac --report r.html in.wav o.wav".split())
        pinna(*"report --db store.db r.html".split())
        pinna(*"backup --db store.db --replace second.db".split())


def test_standard_output_may_not_be_the_input(folder):
    before = contents(folder)
    with open("in.wav", "ab") as sound:
        pinna("suppress", "in.wav", "-", stdout=sound, capture_output=False, status=1)
    assert contents(folder) == before


@pytest.mark.parametrize("source", ["c.db.pinna-partial", "second.db"])
def test_a_users_file_is_not_taken_for_an_unfinished_one(folder, source):
    os.rename("store.db", "c.db.pinna-partial")
    takes = listed(folder / source, "takes", "take")
    pinna("backup", "--db", source, "c.db")
    assert takes == listed(folder / "c.db.pinna-partial", "takes", "take") == listed(folder / "c.db", "takes", "take")


def test_what_a_killed_run_left_goes_with_the_next(folder):
    pinna("suppress", "in.wav", "o.wav", env=os.environ | failing_disk(DISK_KILLS_AT=1), status=-signal.SIGKILL)
    assert len(list(folder.glob("o.wav*"))) == 1
    pinna("suppress", "in.wav", "o.wav")
    assert [path.name for path in folder.glob("o.wav*")] == ["o.wav"]
    assert os.stat("o.wav").st_mode == os.stat("in.wav").st_mode
