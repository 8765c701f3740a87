"""Sweeps that go well, and faults of the sound card."""

import os
import re
import shutil
import socket
import subprocess

import numpy as np
import pytest
from card import Card
from program import BUILD, PINNA, json_lines, pinna
from rig import QUICK, Rig, assert_labels_are_true, reported, stored, there_and_back
from service import SOURCE_DEG, Service, noisy_card, unbroken
from simulated import BOARD, queries
from stores import sql

PLANNED = there_and_back([0, 2, 4, 6], 2)
SECOND_TAKE_S = 3  # in stream time, the middle of its steady part


@pytest.fixture
def rig(tmp_path):
    with Rig(Card(BUILD, tmp_path), tmp_path / "s.db") as rig:
        yield rig


@pytest.mark.parametrize(
    "card",
    [
        {"format": "S24_LE", "rate": 96000, "channels": 6, "live_channel": 4, "speaker_format": "FLOAT_LE"},
        {"format": "S32_LE", "ppm": -300, "speaker_format": "S24_3LE", "speaker_rate": 44100, "latency_s": 0.35},
        {"format": "FLOAT_LE", "rate": 22050, "speaker_format": "S32_LE", "latency_s": 1.3},
    ],
)
def test_any_format_latency_and_clock(tmp_path, card):
    with Rig(Card(BUILD, tmp_path, **card), tmp_path / "s.db", angles="-2:2:2", passes=1, arm_deg=-2) as rig:
        assert "Retaking" not in rig.acquire()
        assert stored(rig.db) == [(-2, 1), (0, 1), (2, 1)]
        assert_labels_are_true(rig.db, 0.1)
        assert (rig.arm_deg, min(rig.visited), max(rig.visited)) == (-2, -2, 2)


@pytest.mark.parametrize(
    "card",
    [
        {"format": "S24_3LE", "rate": 48000, "channels": 2},
        {"format": "S16_LE", "rate": 44100, "channels": 1, "ppm": 100},
        {"format": "S16_LE", "rate": 8000},
    ],
)
def test_acquire_train_locate(tmp_path, card):
    with Rig(Card(BUILD, tmp_path, **card), tmp_path / "s.db", angles="20:40:2", passes=4, arm_deg=20) as rig:
        assert "Retaking" not in rig.acquire("--train")
    between_deg = [21, 24.5, 29.3, 33, 38.6]
    lines = json_lines("locate", "--db", rig.db, *queries(tmp_path / "queries", between_deg))
    assert [line["azimuth_deg"] for line in lines] == pytest.approx(between_deg, abs=0.5)  # a quarter of the step


def test_acquire_train_and_serve_share_a_store(arc, tmp_path):
    db = shutil.copy(arc, tmp_path / "s.db")
    with Service(db, noisy_card(tmp_path, speed=1)) as service:
        service.until(status="ok", model=1)
        with Rig(Card(BUILD, tmp_path), db, angles="10:30:2", passes=4, arm_deg=10) as rig:
            trainings = []
            command = [PINNA, "train", "--db", db]
            rig.on_move[34] = lambda _: trainings.append(subprocess.Popen(command, stdout=subprocess.DEVNULL))
            rig.on_move[44] = lambda _: trainings[0].wait()
            rig.acquire("--train", "--patience", 600)
        assert trainings[0].returncode == 0
        service.until(status="ok", model=3)
    assert unbroken(service.lines)
    assert all(abs(line["azimuth_deg"] - SOURCE_DEG) < 1 for line in service.lines if line["status"] == "ok")
    assert sql(db, "PRAGMA integrity_check") == [("ok",)]
    assert sql(db, "SELECT takes FROM models WHERE in_use") == [(44,)]


def test_a_sweep_keeps_to_its_channels_through_a_dying_capsule_and_a_resumption(tmp_path):
    card = Card(BUILD, tmp_path, **BOARD, wiring="-0123p", format="S24_3LE")
    with Rig(card, tmp_path / "s.db", passes=1) as rig:
        rig.on_move[2] = lambda _: card.rewire(0, "-012hp")
        rig.on_move[4] = lambda _: card.at(0, "unplug")
        said = rig.acquire("--arm", "2,0", status=1)
        assert "Recording channels 1-4 of 6" in said and said.count("Channel 4 does not hear") == 1
        assert "it holds channels 1-4 of 6, not channels 1-2 of 6" in rig.acquire("--channel", "1,2", status=1)
        card.rewire(0, "m0123p")
        rig.acquire("--arm", 2, "--trust-arm")
    assert sql(rig.db, "SELECT channels_offered, channels_kept FROM takes") == [(6, 0b11110)] * 4
    assert sql(rig.db, "SELECT DISTINCT distance_m FROM clouds") == [(2,)]


def test_a_sweep_that_was_begun_with_one_channel_of_two_is_resumed_with_one(tmp_path):
    with Rig(Card(BUILD, tmp_path, **BOARD, wiring="01"), tmp_path / "s.db", passes=1) as rig:
        rig.on_move[3] = Rig.alarm
        rig.acquire("--channel", 0, status=1)
        sql(rig.db, "UPDATE takes SET channels_offered = 1")  # as version 0.1 left it
        rig.acquire()
    assert sql(rig.db, "SELECT channels_kept FROM takes") == [(1,)] * 4


def test_the_arm_is_found_by_ear_with_several_channels(tmp_path):
    with Rig(Card(BUILD, tmp_path, **BOARD, wiring="m0123h"), tmp_path / "s.db", passes=1) as rig:
        rig.on_move[3] = Rig.alarm
        rig.acquire(status=1)
        assert float(re.search(r"it stood at (\S+)", rig.acquire())[1]) == pytest.approx(3, abs=0.2)


def test_the_sweep_keeps_its_device_and_tells_systemd(rig, tmp_path):
    rig.card.gain_control.touch()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(tmp_path / "notify"))
        rig.card.env["NOTIFY_SOCKET"] = str(tmp_path / "notify")
        said = rig.acquire("--passes", 1)
        statuses = [systemd.recv(999, socket.MSG_DONTWAIT).decode() for _ in said.splitlines()]
    assert statuses[2].startswith("STATUS=Stored take 2 of 4: 2 degrees") and statuses[2].endswith("min left")
    assert not rig.card.gain_control.exists()
    assert sql(rig.db, "SELECT plan, microphone, rate_hz, mixer, finished FROM sweeps") == [
        ("angles 0:6:2, passes 1, seconds 1", "Simulated microphone", 16000, "Mic 12 of 16, Auto Gain Control off", 1)
    ]


def test_the_probe_is_modest_white_noise_with_soft_edges(rig):
    rig.acquire("--angles", "0:0:1", "--passes", 1)
    probe = np.trim_zeros(np.fromfile(rig.card.played, np.float32))
    assert len(probe) == pytest.approx(1.4 * 16000, abs=10)
    assert 20 * np.log10(probe.std()) == pytest.approx(-26, abs=0.2)
    assert np.mean(probe**4) / probe.var() ** 2 == pytest.approx(3, abs=0.2)
    assert abs(np.corrcoef(probe[1:], probe[:-1])[0, 1]) < 0.03
    assert max(abs(probe[:10]).max(), abs(probe[-10:]).max()) < probe.std() / 10


@pytest.mark.parametrize(
    "events, cause",
    [
        ([(0, "overrun")], "overrun"),
        ([(0, "underrun")], "underrun"),
        ([(0, "suspend")], "suspended"),
        ([(0, "drop", 16)], "samples went missing"),
        ([(0, "blank", 16)], "samples went missing"),
        ([(0, "knock", 0.15)], "a knock"),
        ([(0, "gain", 0), (0.1, "gain", 1)], "a dropout"),
        ([(-1, "gain", 0), (2, "gain", 1)], "not heard"),
        ([(-1, "gain", 12), (0.4, "gain", 1)], "clips"),
        ([(-1.2, "background", 0.02), (0.5, "background", 0)], "too much background"),
    ],
)
def test_a_flawed_take_is_made_again(rig, events, cause):
    for after_s, *event in events:
        rig.card.at(SECOND_TAKE_S + after_s, *event)
    lines = rig.acquire("--passes", 1).splitlines()
    assert "take 1 of 4" in lines[1] and lines[2].startswith("Retaking") and cause in lines[2]
    assert stored(rig.db) == PLANNED[:4]
    assert_labels_are_true(rig.db, 0.1)


def test_an_unplug_stops_the_sweep_with_the_arm_home_and_it_resumes(rig):
    rig.on_move[4] = lambda _: rig.card.at(0, "unplug")
    said = rig.acquire(status=1)
    assert "'mic': unplugged" in said and "The same command resumes it" in said
    assert stored(rig.db) == reported(said) == PLANNED[:3] and rig.arm_deg == 0
    assert "--new would start another" in rig.acquire()
    assert stored(rig.db) == PLANNED
    assert_labels_are_true(rig.db, 0.1)


def test_a_muted_loudspeaker_stops_the_sweep_before_the_arm_moves(rig):
    rig.card.at(0, "gain", 0)
    assert "no first take: the probe was not heard" in rig.acquire(status=1)
    assert sql(rig.db, "SELECT * FROM sweeps") == [] and set(rig.visited) == {0}


def test_a_loudspeaker_that_dies_stops_the_sweep(rig):
    rig.on_move[2] = lambda _: rig.card.at(0, "gain", 0)
    assert "10 takes in a row have failed" in rig.acquire("--angles", "0:30:2", "--seconds", 0.5, status=1)
    assert stored(rig.db) == [(0, 1)] and rig.arm_deg == 0


def test_what_could_not_be_recorded_is_listed_and_made_up_later(rig):
    for move, gain in {6: 0, 7: 1, 9: 0}.items():
        rig.on_move[move] = lambda _, gain=gain: rig.card.at(0, "gain", gain)
    said = rig.acquire()
    assert said.count("Skipping 4 degrees, pass 2") == 2 and said.count("Missing") == 1
    assert "Missing: 4 degrees, pass 2" in said and "lacks 1 of its takes" in said
    assert reported(rig.acquire()) == [(4, 2)]
    assert_labels_are_true(rig.db, 0.1)


def test_a_finished_sweep_is_followed_by_another(rig):
    for sweep in 1, 2:
        assert f"Sweep {sweep} is complete, with 4 takes" in rig.acquire("--passes", 1, "--seconds", 0.5)
    assert sql(rig.db, "SELECT id FROM training_sweeps") == [(2,)]


def test_a_loudspeaker_carried_by_hand(tmp_path):
    card, db = Card(BUILD, tmp_path), tmp_path / "s.db"
    call = ["acquire", "--db", db, *QUICK, "--turntable", "manual", "--passes", 2]
    said = pinna(*call, input=" 12,5°\r\n\nnorth\n\n\n", env=card.env, status=1).stderr
    assert "'north' is not an angle" in said and "standard input ended" in said
    assert "complete, with 8 takes" in pinna(*call, input="\n\n12.5\n\nDone\n", env=card.env).stderr
    clouds = "SELECT azimuth_deg, count(*) FROM clouds JOIN takes ON cloud = clouds.id GROUP BY cloud"
    assert sql(db, clouds) == [(12.5, 4), (None, 2), (None, 2)]


def test_a_plan_followed_by_hand(tmp_path):
    call = ["acquire", "--db", tmp_path / "s.db", *QUICK, "--turntable", "manual", "--angles", "0:90:90", "--passes", 1]
    said = pinna(*call, input="\n\n", env=Card(BUILD, tmp_path).env).stderr
    assert said.index("at 90 degrees") < said.index("Stored take 2") and stored(tmp_path / "s.db") == [(0, 1), (90, 1)]


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        (["--turntable", "grbl"], 2, "must be gcode:PORT, command:PROGRAM or manual"),
        (["--turntable", "gcode:x"], 2, "--angles is required"),
        (["--angles", "0:2:358"], 2, "the order is first:last:step"),
        (["--mic", "nothing"], 1, "microphone 'nothing': cannot be opened"),
        (["--channel", "1"], 1, "has no channel 1"),
        (["--turntable", f"gcode:{os.devnull}", "--angles", "0:9:1"], 1, "not a serial port"),
    ],
)
def test_refusals_name_the_cause(tmp_path, arguments, status, words):
    call = ["acquire", "--db", tmp_path / "s.db", *QUICK, "--turntable", "manual", *arguments]
    assert words in pinna(*call, env=Card(BUILD, tmp_path).env, status=status).stderr
