"""Stores that earlier versions made must open. Each release that changes the schema adds one to kept/.

version-1.db.xz is a simulated arc, imported and trained once: clouds at 0, 2, 4, 6 and 8 degrees with two takes each.
"""

import lzma
from pathlib import Path

import pytest
from program import json_lines, pinna
from stores import listed


@pytest.mark.parametrize("kept", sorted(Path(__file__).parent.glob("kept/*.db.xz")), ids=lambda path: path.name)
def test_a_kept_store_is_read_and_trained_on(kept, tmp_path):
    db = tmp_path / "s.db"
    db.write_bytes(lzma.decompress(kept.read_bytes()))
    assert listed(db, "clouds", "azimuth_deg", "takes") == [(azimuth, 2) for azimuth in (0, 2, 4, 6, 8)]
    assert listed(db, "models", "model", "in_use") == [(1, True)]
    pinna("backup", "--db", db, tmp_path / "copy.db")  # which checks every checksum
    pinna("export", "--db", db, tmp_path)
    for model in 1, 2:  # the kept one, then one trained now
        (line,) = json_lines("locate", "--db", db, tmp_path / "take-000003.wav")
        assert (line["model"], line["azimuth_deg"]) == (model, pytest.approx(4, abs=0.5))
        pinna("train", "--db", db)
