"""Stores that earlier versions made must open. Each release that changes the schema adds one to kept/.

Commit 49331b7 wrote version-1.db.xz. Its first sweep is a simulated arc, with two takes at each degree from 0 to 6 and
a pivot at every other one, and its model was trained on that. The second sweep holds five sounds to locate, and there
are examples of clicks. version-1.answers.jsonl is what that commit's `locate` said of every exported take.
"""

import json
import lzma
from pathlib import Path

import pytest
from program import json_lines, pinna
from stores import listed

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


def test_all_of_it_is_there(kept):
    assert listed(kept, "sweeps", "takes", "clouds", "pivots", "in_use") == [(14, 7, 4, True), (5, 5, 0, False)]
    assert listed(kept, "models", "model", "in_use") == [(1, True)]
    assert listed(kept, "transients", "name", "seconds") == [("clicks", 1.5)]
    pinna("backup", "--db", kept, kept.with_name("copy.db"))  # which checks every checksum


def test_its_model_gives_the_azimuths_that_it_gave(kept):
    for now, then in zip(located(kept, [line["file"] for line in ANSWERS]), ANSWERS, strict=True):
        assert (now["model"], now["status"]) == (1, then["status"])
        assert now["azimuth_deg"] == pytest.approx(then["azimuth_deg"], abs=0.01)


def test_its_takes_train_a_new_model(kept):
    pinna("train", "--db", kept)
    for line in located(kept, QUERIES_DEG):
        assert (line["model"], line["azimuth_deg"]) == (2, pytest.approx(QUERIES_DEG[line["file"]], abs=0.5))
