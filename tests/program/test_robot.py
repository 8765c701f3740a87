"""Whom a robot is told to face, in a room that its four capsules were not calibrated in."""

import sys
from functools import cache

import numpy as np
import pytest
from scipy import signal

from devices import Device
from mixtures import track, utterances
from open_air import apart_deg, write
from program import BUILD, json_lines
from simulated import BOARD, LEVEL, RATE_HZ
from sounds import at_level, speech

sys.path.insert(0, str(BUILD / "python"))
from pinna import Locator  # noqa: E402

pytestmark = pytest.mark.optimised
BLOCK = RATE_HZ // 50


@cache
def room():
    return Device(2, seed=2, radius_m=1.3, **BOARD)


@cache
def own_loudspeaker():
    return Device(180, seed=2, radius_m=0.3, **BOARD).response(0)


def says(seconds, from_s, until_s, voice=0):
    """Voice 0 reads a book, and voice 1 names playing cards."""
    said = np.resize(np.concatenate(utterances()[:5]) if voice else speech()[RATE_HZ // 4 :], int(seconds * RATE_HZ))
    times_s = np.arange(len(said)) / RATE_HZ
    return np.roll(at_level(said), int(from_s * RATE_HZ)) * ((from_s <= times_s) & (times_s < until_s))


def fan(seconds):
    return at_level(signal.lfilter([1], [1, -0.9], np.random.default_rng(3).standard_normal(seconds * RATE_HZ)), -8)


def through(response, sound):
    return signal.fftconvolve(sound[:, None], response / np.sqrt((response**2).sum(0).mean()), axes=0)


def heard(*placed):
    return room().with_hiss(sum(through(room().response(deg), sound)[: len(sound)] for sound, deg in placed))


def own_voice(played, delay_s=0.04):
    """Late, and through a loudspeaker that distorts."""
    late = np.concatenate([np.zeros(int(delay_s * RATE_HZ)), np.tanh(played / LEVEL / 8) * LEVEL * 8])
    return 2 * through(own_loudspeaker(), late)[: len(played)]


def follow(board, folder, sound, *options):
    return json_lines("locate", "--db", board, "--every=0.1", *options, write(folder / "scene.wav", sound))


def faced_deg(lines, from_s=0, until_s=np.inf):
    talkers = [line["talker"] for line in lines if from_s <= line["time_s"] < until_s]
    return np.array([talker["azimuth_deg"] if talker else np.nan for talker in talkers])


def test_a_head_that_follows_the_rule_faces_the_visitor_and_does_not_hunt(board):
    """The robot talks throughout, beside a fan. The visitor talks from 4 s, pauses, and goes on elsewhere."""
    seconds, most_deg_per_s = 16, 120
    played = says(seconds, 0, seconds, voice=1)
    placed = [(fan(seconds), 250), (says(seconds, 4, 9), 100), (says(seconds, 11, 16), 20)]
    sound = np.zeros((len(played) + RATE_HZ, 4))
    sound[: len(played)] = room().with_hiss(own_voice(played))
    stream = Locator(db=board, playback=4).stream(RATE_HZ, 5, turns=True)
    yaws_deg, aim_deg = [0.0], 0.0
    for start in range(0, len(played), BLOCK):
        block = slice(start, start + BLOCK)
        for source, azimuth_deg in placed:
            part = through(room().response(azimuth_deg - yaws_deg[-1]), source[block])
            sound[start:][: len(part)] += part
        stream.turn((start + BLOCK / 2) / RATE_HZ, yaws_deg[-1])
        for line in stream.feed(np.column_stack([sound[block], played[block]])):
            aim_deg = line.talker.azimuth_deg if line.talker else aim_deg
        step_deg = most_deg_per_s * BLOCK / RATE_HZ
        yaws_deg.append(yaws_deg[-1] + np.clip((aim_deg - yaws_deg[-1] + 180) % 360 - 180, -step_deg, step_deg))
    by_second = np.reshape(yaws_deg[1:], (seconds, -1))
    assert not by_second[:4].any()
    assert apart_deg(by_second[6:11], 100).max() < 5 and apart_deg(by_second[13:], 20).max() < 5
    assert np.abs(np.diff(yaws_deg)).sum() < 100 + 80 + 30  # the two turns, and little more


def test_the_talker_holds_through_a_pause_and_passes_to_who_answers(board, tmp_path):
    lines = follow(board, tmp_path, heard((says(9, 0.5, 3), 40), (says(9, 6, 9, voice=1), 200), (fan(9), 300)))
    assert (apart_deg(faced_deg(lines, 1.3, 6), 40) < 5).all() and (apart_deg(faced_deg(lines, 7), 200) < 5).all()
    assert not any(line["talker"]["speaking"] for line in lines if 4 < line["time_s"] < 6)


def test_nobody_is_faced_for_typing_or_a_fan(board, tmp_path):
    typing = at_level(track("keyboard", 6 * RATE_HZ, 0, np.random.default_rng(0))[0])
    lines = follow(board, tmp_path, heard((typing, 120), (fan(6), 300)))
    assert np.isnan(faced_deg(lines)).all()
    assert {source["kind"] for line in lines[20:] for source in line["sources"]} == {"transient", "steady"}


@pytest.mark.parametrize("delay_s, visitor_deg", [(0.002, 0), (0.15, 130)])
def test_the_robots_voice_is_no_source_and_who_interrupts_it_is_found(board, tmp_path, delay_s, visitor_deg):
    played = says(12, 0, 10, voice=1)
    volume = np.where(np.arange(len(played)) < 3 * RATE_HZ, 0.5, 1)[:, None]
    sound = heard((says(12, 7, 12), visitor_deg)) + volume * own_voice(played, delay_s)
    lines = follow(board, tmp_path, np.column_stack([sound, played]), "--playback", 4)
    assert not any(line["sources"] or line["talker"] for line in lines if line["time_s"] < 7)
    assert (apart_deg(faced_deg(lines, 8.2), visitor_deg) < 5).all()


@pytest.fixture
def turn():
    """The microphone turns by 90 degrees from 2 to 3 s, while someone talks from 60. Its own fan is at 180."""
    yaws_deg = np.interp(np.arange(250) / 50, [2, 3], [0, 90])
    sound = np.zeros((6 * RATE_HZ, 4))
    for i, block in enumerate(says(5, 0, 5).reshape(-1, BLOCK)):
        part = through(room().response(60 - yaws_deg[i]), block)
        sound[i * BLOCK :][: len(part)] += part
    return sound[: 5 * RATE_HZ] + heard((fan(5), 180)), yaws_deg


def test_with_a_table_of_yaws_the_talker_stays_put_and_the_ignored_fan_turns_along(board, tmp_path, turn):
    (tmp_path / "yaw.csv").write_text("time_s,yaw_deg\n0,0\n2,0\n3,90\n5,90\n")
    lines = follow(board, tmp_path, turn[0], "--yaw", tmp_path / "yaw.csv", "--ignore", "165:195")
    assert (apart_deg(faced_deg(lines, 1), 60) < 6).all()
    assert {source["id"] for line in lines for source in line["sources"]} == {lines[-1]["talker"]["id"]}


def test_without_the_yaw_a_turn_gives_no_sure_wrong_azimuth(board, tmp_path, turn):
    lines = follow(board, tmp_path, turn[0], "--ignore", "165:195")
    for line in lines:
        true_deg = 60 - turn[1][round(50 * line["time_s"]) - 1]
        for source in line["sources"]:
            assert apart_deg(source["azimuth_deg"], true_deg) < max(4 * source["sigma_deg"], 10), line
    assert apart_deg(lines[-1]["talker"]["azimuth_deg"], -30) < 5


@pytest.mark.parametrize("last_reading_s", [-1, 1])
def test_what_was_heard_while_the_readings_failed_is_not_trusted_once_they_return(board, turn, last_reading_s):
    stream = Locator(db=board, ignore=[(165, 195)]).stream(RATE_HZ, 4, turns=True)
    sound, talkers = turn[0], []
    for i, yaw_deg in enumerate(turn[1]):
        if not last_reading_s < i / 50 < 3.5:
            stream.turn(i / 50, yaw_deg)
        talkers += [line.talker for line in stream.feed(sound[i * BLOCK :][:BLOCK]) if line.talker]
    assert all(apart_deg(talker.azimuth_deg, 60) < max(3 * talker.sigma_deg, 6) for talker in talkers)
    assert talkers[-1].sigma_deg < 5
