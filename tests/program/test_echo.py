"""One microphone and a source anywhere in the room."""

import numpy as np

from program import json_lines
from simulated import Talker, scene
from sounds import errors_deg


def talkers_anywhere(count, sound):
    rng = np.random.default_rng(3)
    places = rng.uniform((0, 0.8, -0.2), (360, 2.4, 0.55), (count, 3))
    return [Talker(*place, sound=sound) for place in places]


def locate(db, folder, talkers, seconds, **settings):
    files = [scene(folder / f"{i}.wav", [one], seconds, noise_seed=i, **settings) for i, one in enumerate(talkers)]
    return json_lines("locate", "--db", db, *files)


def assert_placed(lines, talkers, least):
    errors = errors_deg(lines, np.array([talker.azimuth_deg for talker in talkers]))
    assert np.isfinite(errors).sum() >= least
    for line, talker, error in zip(lines, talkers, errors):
        if line["status"] == "ok":
            assert error < min(1, 4 * line["sigma_deg"])
            assert abs(line["sources"][0]["distance_m"] - np.hypot(talker.distance_m, talker.height_m)) < 0.03


def test_noise_and_speech_are_placed_off_the_circle_with_their_distance(circle, tmp_path):
    for sound, seconds in (("noise", 1), ("voice", 3)):
        talkers = talkers_anywhere(8, sound)
        assert_placed(locate(circle, tmp_path, talkers, seconds), talkers, least=7)


def test_a_warmer_room_is_recognised(circle, tmp_path):
    talkers = talkers_anywhere(5, "noise")
    lines = locate(circle, tmp_path, talkers, 1, speed_m_s=347)
    assert_placed(lines, talkers, least=5)
    assert np.allclose([line["speed_change_percent"] for line in lines], 100 * (347 / 343 - 1), atol=0.1)


def test_a_source_in_another_room_is_unknown(circle, tmp_path):
    lines = locate(circle, tmp_path, talkers_anywhere(10, "noise"), 1, seed=77)
    assert {line["status"] for line in lines} == {"unknown"}
