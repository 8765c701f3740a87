"""The boards that people buy, with their own names, formats and quirks on the stand-in card."""

import pytest

from card import BOARDS, Card
from program import BUILD, json_lines, pinna
from rig import Rig, stored

pytestmark = pytest.mark.optimised


def errors_deg(db):
    """Of each cloud within an arc, when it is left out."""
    return [cloud["cloud_error_deg"] for cloud in json_lines("train", "--db", db, "--json")[0]["clouds"][1:-1]]


@pytest.mark.parametrize(
    "name, rotations, fault, channels",
    [
        ("respeaker-4", "02", "late", "0-3 of 4"),
        ("respeaker-6", "46", "suspend", "0-5 of 8"),
        ("respeaker-4-linear", "62", "suspend", "0-3 of 8"),
        ("matrix-voice", "0", "late", "0-7 of 8"),
    ],
)
def test_a_sweep_survives_a_boards_quirk(tmp_path, name, rotations, fault, channels):
    card = Card(BUILD, tmp_path, **BOARDS[name] | {"rotations": rotations}).at(6, fault)
    with Rig(card, tmp_path / "s.db", angles="-60:60:20", passes=1, arm_deg=-60) as rig:
        said = rig.acquire("--turn-speed", 360)
    assert f"Recording channels {channels}" in said and "does not hear" not in said
    assert "overrun" in said if fault == "late" else said.count("with its channels rotated") == 2
    assert len(stored(rig.db)) == 7 and max(errors_deg(rig.db)) < 3


def test_a_sweep_with_a_preset_finds_the_board_and_needs_three_stops(tmp_path):
    with Rig(Card(BUILD, tmp_path, **BOARDS["respeaker-usb"]), tmp_path / "s.db", "0:240:120", passes=1) as rig:
        said = rig.acquire("--turn-speed", 360, "--mic", "default", "--array", "respeaker-usb")
    assert "Recording from hw:CARD=Room" in said and "Recording channels 1-4 of 6" in said
    summary = json_lines("train", "--db", rig.db, "--array", "respeaker-usb", "--json")[0]
    assert (summary["verdict"], summary["full_circle"], summary["not_covered"]) == ("good", True, [])
    said = pinna("train", "--db", rig.db, "--array", "uma-8", status=1).stderr
    assert "the takes hold channels 1-4 of 6, but" in said


def test_a_sweep_with_a_preset_names_the_cure_for_other_firmware(tmp_path):
    with Rig(Card(BUILD, tmp_path, **BOARDS["respeaker-xvf3800"] | {"wiring": "mm"}), tmp_path / "s.db") as rig:
        assert "install Seeed's 6-channel firmware" in rig.acquire("--array", "respeaker-xvf3800", status=1)


def test_a_ring_that_may_have_turned_round_is_not_added_to(tmp_path):
    card = Card(BUILD, tmp_path, **BOARDS["respeaker-4"] | {"rotations": "02"}).at(4, "suspend")
    with Rig(card, tmp_path / "s.db", passes=1) as rig:
        for _ in range(2):
            said = rig.acquire(status=1)
            assert "may then exchange its channels" in said and "resumes" not in said and len(stored(rig.db)) == 2
