"""Tracks from a board with four capsules, in a room that it was not calibrated in."""

import numpy as np
import pytest
import soundfile as sf

from following import ids_of, reports, share_in_two_sigma, speech
from program import json_lines
from service import SCHEMA
from simulated import BOARD, LEVEL, RATE_HZ, Talker, scene


def track(board, path, *options):
    lines = json_lines("locate", "--db", board, "--every=0.1", *options, path)
    for line in lines[::10]:
        SCHEMA.validate(line)
    return lines


def follow(board, folder, talkers, seconds, *options):
    return reports(track(board, scene(folder / "s.wav", talkers, seconds, seed=2, **BOARD), *options), talkers)


@pytest.mark.parametrize("deg_per_s", [60, -90])
def test_a_talker_who_goes_by_is_followed_with_an_honest_sigma(board, tmp_path, deg_per_s):
    found = follow(board, tmp_path, [Talker(40, turn_deg_s=deg_per_s, sound=speech(tmp_path))], 6)
    assert len(found) > 40 and len(ids_of(found, 0)) == 1
    assert np.percentile([report.error_deg for report in found], 90) < 6 and share_in_two_sigma(found) >= 0.9


def test_two_who_cross_keep_their_ids(board, tmp_path):
    found = follow(board, tmp_path, [Talker(20, turn_deg_s=20, sound=speech(tmp_path)), Talker(180, 1.9, 0, -25)], 7)
    assert sorted(map(sorted, (ids_of(found, 0), ids_of(found, 1)))) == [[1], [2]]
    assert {report.talker for report in found if report.time_s > 5} == {0, 1}


def test_speech_comes_before_a_fan_which_can_be_ignored(board, tmp_path):
    talkers = [Talker(60, sound=speech(tmp_path)), Talker(200, 1.2, sound="noise", gain=0.5)]
    lines = track(board, scene(tmp_path / "s.wav", talkers, 4, seed=2, **BOARD))[15:]
    kinds = [[source["kind"] for source in line["sources"]] for line in lines]
    assert kinds.count(["speech", "steady"]) > len(lines) / 2 and ["steady", "speech"] not in kinds
    assert {report.talker for report in reports(track(board, tmp_path / "s.wav", "--ignore=180:220"), talkers)} == {0}


def test_a_new_talker_is_told_of_within_three_tenths_of_a_second(board, tmp_path):
    samples = sf.read(speech(tmp_path))[0]
    syllable = np.argmax(np.abs(samples) > LEVEL)
    sf.write(tmp_path / "late.wav", np.r_[np.zeros(RATE_HZ), samples[syllable:][:RATE_HZ]], RATE_HZ, "FLOAT")
    first = follow(board, tmp_path, [Talker(130, sound=tmp_path / "late.wav")], 2)[0]
    assert 1 < first.time_s <= 1.3 and first.error_deg < 5


def test_sound_of_another_layout_is_refused_and_one_channel_is_answered(board, tmp_path):
    sound = sf.read(scene(tmp_path / "s.wav", [Talker(40, 2, 0, sound="noise")], 1, **BOARD))[0]
    sf.write(tmp_path / "three.wav", sound[:, :3], RATE_HZ, "FLOAT")
    sf.write(tmp_path / "one.wav", sound[:, 0], RATE_HZ, "FLOAT")
    three, one, four = json_lines("locate", "--db", board, "three.wav", "one.wav", "s.wav", cwd=tmp_path, status=1)
    assert three["status"] == "error" and "calibrated with" in three["message"]
    assert one["cue"] == "ripple" and [one["azimuth_deg"], four["azimuth_deg"]] == pytest.approx([40, 40], abs=0.5)
    assert four["sigma_deg"] <= 1.05 * one["sigma_deg"]  # more only where the two cues disagree
