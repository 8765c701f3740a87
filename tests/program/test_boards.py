"""The boards that people buy, with their own names, formats and quirks on the stand-in card."""

import json
from itertools import islice

import numpy as np
import pytest

from card import BOARDS, Card
from open_air import apart_deg
from program import BUILD, json_lines, pinna
from rig import Rig, stored
from service import Running
from simulated import Talker

pytestmark = pytest.mark.optimised

TITLES = {
    "respeaker-usb": "ReSpeaker USB",
    "respeaker-xvf3800": "ReSpeaker XVF3800",
    "respeaker-2": "ReSpeaker 2-Mic",
    "respeaker-4": "ReSpeaker 4-Mic HAT",
    "respeaker-6": "ReSpeaker 6-Mic",
    "respeaker-4-linear": "ReSpeaker 4-Mic Linear",
    "uma-8": "miniDSP UMA-8",
    "matrix-voice": "MATRIX Voice",
    "ps3-eye": "PlayStation Eye",
    "azure-kinect": "Azure Kinect",
    "kinect-360": "Kinect for Xbox 360",
}
LINES = "respeaker-2", "respeaker-4-linear", "ps3-eye", "kinect-360"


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
        rig.arguments = [word for word in rig.arguments if word not in ("--mic", "mic")]
        said = rig.acquire("--turn-speed", 360, "--array", "respeaker-usb")
    assert "Recording from hw:CARD=Room" in said and "Recording channels 1-4 of 6" in said
    summary = json_lines("train", "--db", rig.db, "--json")[0]
    assert (summary["verdict"], summary["full_circle"], summary["not_covered"]) == ("good", True, [])
    said = pinna("train", "--db", rig.db, "--array", "uma-8", status=1).stderr
    assert "the takes hold channels 1-4 of 6, but" in said


def test_training_finds_the_table_that_a_sweep_was_given_from_any_folder(tmp_path, monkeypatch):
    table = tmp_path / "my, array é.csv"
    table.write_text("channel,x_mm,y_mm\n1,-32,0\n2,0,-32\n3,32,0\n4,0,32\n")
    monkeypatch.chdir(tmp_path)
    with Rig(Card(BUILD, tmp_path, **BOARDS["respeaker-usb"]), tmp_path / "s.db", "0:240:120", passes=1) as rig:
        rig.acquire("--turn-speed", 360, "--array", table.name)
    monkeypatch.chdir("/")
    assert json_lines("train", "--db", rig.db, "--json")[0]["verdict"] == "good"
    table.unlink()
    said = pinna("train", "--db", rig.db, status=1).stderr
    assert table.name in said and "--array names another, or none" in said
    assert json_lines("train", "--db", rig.db, "--array", "none", "--json")[0]["verdict"] != "good"


def test_a_sweep_with_a_preset_names_the_cure_for_other_firmware(tmp_path):
    with Rig(Card(BUILD, tmp_path, **BOARDS["respeaker-xvf3800"] | {"wiring": "mm"}), tmp_path / "s.db") as rig:
        assert "install Seeed's 6-channel firmware" in rig.acquire("--array", "respeaker-xvf3800", status=1)


def test_a_ring_that_may_have_turned_round_is_not_added_to(tmp_path):
    card = Card(BUILD, tmp_path, **BOARDS["respeaker-4"] | {"rotations": "02"}).at(4, "suspend")
    with Rig(card, tmp_path / "s.db", passes=1) as rig:
        for _ in range(2):
            said = rig.acquire(status=1)
            assert "may then exchange its channels" in said and "resumes" not in said and len(stored(rig.db)) == 2


def serving(card, *arguments):
    return Running(card.script.parent / "serve", BUILD / "pinna", "serve", *arguments, env=card.env)


def assert_answers(service, azimuth_deg, count=20):
    lines = (json.loads(service.read_line()) for _ in range(3000))
    answers_deg = list(islice((line["azimuth_deg"] for line in lines if line["status"] == "ok"), count))
    errors_deg = apart_deg(answers_deg, azimuth_deg)
    assert len(errors_deg) == count and np.median(errors_deg) < 3 and errors_deg.max() < 10


@pytest.mark.parametrize("name", [name for name in BOARDS if name != "respeaker-4"])
def test_each_board_goes_from_no_store_to_a_right_azimuth(tmp_path, name):
    azimuth_deg = -25 if name in LINES else 140
    with serving(Card(BUILD, tmp_path, **BOARDS[name], speed=20).talker(0, Talker(azimuth_deg))) as service:
        assert_answers(service, azimuth_deg)
        service.logged(f"recognised the {TITLES[name]}")


def test_so_does_the_ring_that_starts_turned_round_after_a_word_from_the_front(tmp_path):
    card = Card(BUILD, tmp_path, **BOARDS["respeaker-4"], rotations="2", speed=20).talker(0, Talker(0))
    with serving(card, "--orient") as service:
        assert_answers(service, 0)
        card.talker(0, Talker(140))
        while apart_deg(json.loads(service.read_line())["azimuth_deg"] or 0, 0) < 10:
            pass
        assert_answers(service, 140)
        service.logged(f"recognised the {TITLES['respeaker-4']}")


@pytest.mark.parametrize("name, rotation", [("respeaker-6", "6"), ("respeaker-4", "2")])
def test_a_calibration_gives_no_wrong_answer_when_the_next_start_is_rotated(tmp_path, name, rotation):
    with Rig(Card(BUILD, tmp_path, **BOARDS[name]), tmp_path / "s.db", "0:300:60", passes=1) as rig:
        rig.acquire("--turn-speed", 360, "--train")
    card = Card(BUILD, tmp_path, **BOARDS[name] | {"rotations": rotation}, speed=20).talker(0, Talker(140))
    lines = json_lines("serve", "--db", rig.db, "--mic", "mic", "--count", 50, env=card.env)
    assert all(apart_deg(line["azimuth_deg"], 140) < 10 for line in lines if line["status"] == "ok")
    assert ("ambiguous" if name == "respeaker-4" else "ok") in [line["status"] for line in lines]


def test_a_calibration_finds_its_board_again_without_mic(tmp_path):
    with Rig(Card(BUILD, tmp_path, **BOARDS["respeaker-usb"]), tmp_path / "s.db", "0:300:60", passes=1) as rig:
        rig.acquire("--turn-speed", 360, "--train")
    card = Card(BUILD, tmp_path, **BOARDS["respeaker-usb"], speed=20).talker(0, Talker(140))
    with serving(card, "--db", rig.db) as service:
        assert_answers(service, 140)


@pytest.mark.parametrize("rotation", "246")
@pytest.mark.parametrize("wiring, arguments", [("0h2345qq", ()), ("012345qq", ("--channel", "0-5"))])
def test_a_rotation_is_undone_despite_a_dead_capsule_or_a_choice_of_channels(tmp_path, rotation, wiring, arguments):
    board = BOARDS["respeaker-6"] | {"rotations": rotation, "wiring": wiring}
    with serving(Card(BUILD, tmp_path, **board, speed=20).talker(0, Talker(70)), *arguments) as service:
        assert_answers(service, 70)


def test_a_board_that_is_plugged_in_later_takes_the_place_of_the_default(tmp_path):
    card = Card(BUILD, tmp_path, **BOARDS["respeaker-usb"], speed=4).talker(0, Talker(70))
    config = tmp_path / "asound.conf"
    with_board = config.read_text().splitlines(keepends=True)
    webcam = [line.replace("pcm.mic.", "pcm.default.") for line in with_board if line.startswith("pcm.mic.")]
    webcam += ['pcm.default.!card "Webcam"\n', 'pcm.default.!usb_id ""\n']
    config.write_text("".join([line for line in with_board if "hw" not in line.split()[0]] + webcam))
    with serving(card) as service:
        service.logged("plug in a board")
        config.with_name("new.conf").write_text("".join(with_board + webcam))
        config.with_name("new.conf").replace(config)
        assert_answers(service, 70)
