"""pinna acquire --walk, with a simulated talker who does as they are told."""

import re
import resource
import signal
import subprocess
from functools import partial

import numpy as np
import pytest

from card import BOARDS, Card
from program import BUILD, PINNA, json_lines, pinna
from simulated import BOARD, Talker, scene
from stores import sql


def walk(card, db, walker, *more, skipping=(), interrupt_at=None, status=0, **options):
    """What pinna said. walker is who talks during the walk itself."""
    command = [PINNA, "acquire", "--db", db, "--mic", "mic", "--walk", *more]
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    said = ""
    with subprocess.Popen(command, env=card.env, text=True, bufsize=1, **pipes, **options) as run:
        for line in run.stderr:
            said += line
            if spot := re.search(r"the spot .* \((\d+) degrees\)", line):
                card.talker(0, Talker(int(spot[1])))
                run.stdin.write("Skip\n" if int(spot[1]) in skipping else "\n")
            elif "Press Enter to start" in line:
                card.talker(0, walker)
                run.stdin.write("\n")
            elif interrupt_at and line.startswith(interrupt_at):
                run.send_signal(signal.SIGINT)
    assert run.returncode == status, said
    card.forget()
    return said


def takes(db):
    return sql(db, "SELECT azimuth_deg, start_s FROM takes JOIN clouds ON cloud = clouds.id ORDER BY takes.id")


def test_an_interrupted_walk_goes_on_and_then_locates_in_another_room(tmp_path):
    card, db = Card(BUILD, tmp_path, **BOARD, wiring="0123-0"), tmp_path / "s.db"
    said = walk(card, db, Talker(0, turn_deg_s=6), interrupt_at="40 s of speech", status=1)
    assert "Recording channels 0-3 of 6" in said and "The same command resumes it" in said
    thin_deg = re.search(r"40 s of speech; still thin near (.*) degrees", said)[1].split(", ")
    assert "300" in thin_deg and "120" not in thin_deg
    before = takes(db)
    assert [azimuth for azimuth, _ in before[:52]] == [*np.repeat([0, 90, 180, 270], 3), *[None] * 40]

    said = walk(card, db, Talker(240, turn_deg_s=6))
    assert "the spot" not in said and "no direction is thin" in said
    assert takes(db)[: len(before)] == before and (np.diff([start_s for _, start_s in takes(db)]) >= 1).all()
    assert sql(db, "SELECT finished FROM sweeps") == [(1,)]
    azimuths_deg = [20, 130, 225, 310]
    sounds = [scene(tmp_path / f"{azimuth}.wav", [Talker(azimuth)], seed=2, **BOARD) for azimuth in azimuths_deg]
    lines = json_lines("locate", "--db", db, *sounds)
    assert [line["azimuth_deg"] for line in lines] == pytest.approx(azimuths_deg, abs=6)


@pytest.mark.optimised
@pytest.mark.parametrize("capsules, more", [(2, []), (4, ["--array", "respeaker-4-linear"])])
def test_a_walk_round_a_line_calibrates_its_front(tmp_path, capsules, more):
    line = {"capsules": capsules, "body_m": 0.05, "line": 1}
    kit = BOARDS["respeaker-4-linear"] | {"places_mm": "0 -75 0 -25 0 25 0 75"}  # which starts with its slots rotated
    said = walk(Card(BUILD, tmp_path, **(kit if more else line)), tmp_path / "s.db", Talker(0, turn_deg_s=6), *more)
    assert "only its front is calibrated" in said and "no direction is thin" in said
    assert len(takes(tmp_path / "s.db")) <= 12 + (40 if more else 100)
    azimuths_deg = [-50, -20, 10, 40]
    sounds = [scene(tmp_path / f"{azimuth}.wav", [Talker(azimuth)], seed=2, **line) for azimuth in azimuths_deg]
    lines = json_lines("locate", "--db", tmp_path / "s.db", *sounds)
    assert [(line["azimuth_deg"] + 180) % 360 - 180 for line in lines] == pytest.approx(azimuths_deg, abs=6)


@pytest.mark.optimised
def test_with_a_preset_one_round_is_enough_however_the_board_is_mounted(tmp_path):
    turned = BOARDS["respeaker-usb"] | {"places_mm": "32 0 0 32 -32 0 0 -32"}
    db, ring = tmp_path / "s.db", {"capsules": 4, "body_m": 0.032}
    said = walk(Card(BUILD, tmp_path, **turned), db, Talker(0, turn_deg_s=12), "--array", "respeaker-usb")
    assert "Recording channels 1-4 of 6" in said and len(takes(db)) <= 12 + 40
    azimuths_deg = [20, 130, 225, 310]
    sounds = [scene(tmp_path / f"{azimuth}.wav", [Talker(azimuth)], seed=2, **ring) for azimuth in azimuths_deg]
    lines = json_lines("locate", "--db", db, *sounds)
    assert [line["azimuth_deg"] for line in lines] == pytest.approx(azimuths_deg, abs=4)


def test_a_fan_is_not_stored_and_silence_ends_the_walk(tmp_path):
    card, db = Card(BUILD, tmp_path, **BOARD).talker(0, Talker(45, sound="noise", gain=0.2), 1), tmp_path / "s.db"
    said = walk(card, db, Talker(0, gain=0), skipping=[180], status=1)
    assert "The walk has ended" in said and [azimuth for azimuth, _ in takes(db)][:9] == [*np.repeat([0, 90, 270], 3)]
    assert len(takes(db)) <= 10  # the room rings on into the walk's first second


@pytest.mark.parametrize("kilobytes", [300, 1000])
def test_a_limit_on_file_size_is_named(tmp_path, kilobytes):
    limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (1000 * kilobytes,) * 2)
    card = Card(BUILD, tmp_path, **BOARD)
    assert "File too large" in walk(card, tmp_path / "s.db", Talker(0), status=1, preexec_fn=limit)


def test_too_few_spots_are_refused(tmp_path):
    said = walk(Card(BUILD, tmp_path, **BOARD), tmp_path / "s.db", Talker(0), skipping=[90, 270], status=1)
    assert "at least 3 of the four spots" in said


@pytest.mark.parametrize(
    "wiring, arguments, status, words",
    [
        ("0", [], 1, "two or more channels, and microphone 'mic' gives one"),
        ("00-", [], 1, "dead or copies of one"),
        ("01", ["--turntable", "manual"], 2, "--turntable is for a sweep"),
    ],
)
def test_refusals_name_the_cause_and_store_nothing(tmp_path, wiring, arguments, status, words):
    card, db = Card(BUILD, tmp_path, **BOARD, wiring=wiring).talker(0, Talker(0)), tmp_path / "s.db"
    call = "acquire", "--db", db, "--mic", "mic", "--walk", *arguments
    assert words in pinna(*call, input="\n", env=card.env, status=status).stderr
    assert not db.exists() or takes(db) == []
