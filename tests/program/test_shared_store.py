"""Several programs on one store at once."""

import shutil

import pytest
from card import Card
from program import BUILD, pinna
from rig import Rig, stored, there_and_back
from service import SOURCE_DEG, Service, noisy_card, phases, unbroken
from stores import listed, sql


def test_a_sweep_a_training_and_a_backup_go_on_beside_the_locator(arc, tmp_path):
    db = shutil.copy(arc, tmp_path / "s.db")
    before = stored(db)
    with Service(db, noisy_card(tmp_path / "live")) as service, Rig(Card(BUILD, tmp_path), db, passes=4) as rig:
        service.until(status="ok", model=1)
        with rig.launch() as sweeping:
            while (line := sweeping.stderr.readline()) and "Stored" not in line:
                pass
            pinna("use", "--db", db, "sweep", 1)
            pinna("train", "--db", db)
            pinna("backup", "--db", db, tmp_path / "copy.db")
            said = sweeping.stderr.read()
        assert sweeping.returncode == 0, said
        service.until(status="ok", model=2)
    assert unbroken(service.lines) and phases(service.lines, "model")[-2:] == [1, 2]
    answers = [line["azimuth_deg"] for line in service.lines if line["status"] == "ok"]
    assert answers == pytest.approx([SOURCE_DEG] * len(answers), abs=1)
    assert stored(db)[len(before) :][:16] == there_and_back([0, 2, 4, 6], 4)
    assert listed(tmp_path / "copy.db", "models", "takes") == [(len(before),)] * 2
    assert sql(db, "PRAGMA integrity_check") == sql(tmp_path / "copy.db", "PRAGMA integrity_check") == [("ok",)]
