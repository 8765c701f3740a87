"""One microphone and a source anywhere in the room."""

import re

import numpy as np
import pytest
import soundfile as sf

from odd_rooms import ROOMS, hear, places, prism, responses, write
from program import json_lines, pinna
from simulated import RATE_HZ, Talker, scene
from sounds import errors_deg, heard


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


@pytest.mark.optimised
def test_a_moved_microphone_gives_no_mirror_images(circle, tmp_path):
    azimuths_deg = np.arange(5, 360, 15)
    files = write(tmp_path / "moved", heard("white", azimuths_deg, mic_x_m=0.1))
    errors = errors_deg(json_lines("locate", "--db", circle, *files), azimuths_deg)
    assert (errors[np.isfinite(errors)] < 10).all()


def test_a_conversation_is_followed_without_stale_answers(circle, tmp_path):
    talkers = talkers_anywhere(3, "voice")
    turns = [sf.read(scene(tmp_path / "turn.wav", [one], 3, noise_seed=i))[0] for i, one in enumerate(talkers)]
    sf.write(tmp_path / "all.wav", np.concatenate(turns), RATE_HZ)
    lines = json_lines("locate", "--db", circle, "--every", 0.2, tmp_path / "all.wav")
    for turn, talker in enumerate(talkers):
        errors = errors_deg(lines[15 * turn + 2 : 15 * turn + 15], talker.azimuth_deg)  # from 0.6 s into the turn
        assert np.isfinite(errors).sum() >= 3 and errors[np.isfinite(errors)].max() < 1


def test_the_report_draws_the_room(circle, tmp_path):
    pinna("report", "--db", circle, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "Where a talker can be found" in page and "a radius of 2.00 m" in page
    assert len(re.findall(r"<td[^>]*>wall<", page)) == 4


def train_in(folder, surfaces, azimuths_deg, circles, with_distance=True):
    """Sweeps each circle, which is a radius and a height, twice. Returns the store and what train printed."""
    rng = np.random.default_rng(1)
    stops = [(azimuth_deg, *circle) for circle in circles for azimuth_deg in azimuths_deg]
    impulses = responses(surfaces, places(*np.transpose(stops)), rng)
    files = write(folder / "takes", [hear(response, rng, 0.7) for _ in range(2) for response in impulses])
    rows = [
        f"{file},{a}" + (f",{np.hypot(r, z)},{np.degrees(np.arctan2(z, r))}" if with_distance else ",,")
        for file, (a, r, z) in zip(files, 2 * stops)
    ]
    (folder / "takes.csv").write_text("\n".join(["file,azimuth_deg,distance_m,elevation_deg", *rows]))
    pinna("import", "--db", folder / "room.db", folder / "takes.csv")
    done = pinna("train", "--db", folder / "room.db")
    return folder / "room.db", " ".join((done.stdout + done.stderr).split())


def locate_in(db, folder, surfaces, sources):
    rng = np.random.default_rng(1)  # the same furniture
    sounds = [hear(response, rng) for response in responses(surfaces, sources, rng)]
    return json_lines("locate", "--db", db, *write(folder / "asked", sounds))


def assert_found_in(db, folder, surfaces):
    talkers = talkers_anywhere(6, "noise")
    sources = np.concatenate([places([one.azimuth_deg], one.distance_m, one.height_m) for one in talkers])
    assert_placed(locate_in(db, folder, surfaces, sources), talkers, least=5)


@pytest.mark.optimised
@pytest.mark.parametrize("room", [name for name in ROOMS if name != "box"])
def test_no_shape_of_room_is_assumed_and_the_arm_is_heard(tmp_path, room):
    db, _ = train_in(tmp_path, ROOMS[room], range(0, 360, 5), [(1.5, 0)], with_distance=False)
    assert_found_in(db, tmp_path, ROOMS[room])


@pytest.mark.optimised
def test_circles_of_several_radii_and_heights_train_together(tmp_path):
    db, _ = train_in(tmp_path, ROOMS["box"], range(0, 360, 10), [(1, 0), (1.5, 0.4), (2, 0)])
    assert_found_in(db, tmp_path, ROOMS["box"])


def test_a_room_without_walls_leaves_the_cue_off_and_says_why(tmp_path):
    _, printed = train_in(tmp_path, ROOMS["box"][-2:-1], range(0, 360, 10), [(1.5, 0)])
    assert re.search("Too few echoes|too faint", printed)


@pytest.mark.optimised
@pytest.mark.parametrize("off_centre_m", [0, 0.02])
def test_a_source_behind_half_a_sweep_is_not_taken_for_its_mirror_image(tmp_path, off_centre_m):
    south_m, north_m = -2.9 - off_centre_m, 2.9 - off_centre_m
    surfaces = prism([(-2.7, south_m), (3.6, south_m), (3.6, north_m), (-2.7, north_m)])
    db, printed = train_in(tmp_path, surfaces, range(0, 181, 3), [(1.5, 0)])
    assert re.search("Move the microphone at least 20 cm towards (90|270) degrees", printed)
    behind_deg = np.arange(200, 350, 25)
    errors = errors_deg(locate_in(db, tmp_path, surfaces, places(behind_deg, 1.5)), behind_deg)
    assert (errors[np.isfinite(errors)] < 1).all()
