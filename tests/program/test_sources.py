"""What a line says of its sources, in every frame."""

import numpy as np
import pytest
import soundfile as sf

from following import speech
from mixtures import keystroke
from program import json_lines, pinna
from service import SCHEMA
from simulated import RATE_HZ, Talker, responses, scene
from sounds import at_level, errors_deg, heard, sigmas_deg, through, write_all

FRAMES = [[], ["--offset=90"], ["--clockwise"], ["--offset=-33", "--clockwise"]]


def valid(lines):
    for line in lines:
        SCHEMA.validate(line)
    return lines


@pytest.mark.parametrize("every", [[], ["--every=0.25"]])
@pytest.mark.parametrize("frame", FRAMES)
def test_a_line_without_an_answer_has_no_azimuth_in_any_frame(circle, tmp_path, frame, every):
    sounds = [np.zeros(RATE_HZ), heard("white", [77], seed=2)[0], heard("white", [77])[0]]
    paths = [*write_all(tmp_path, sounds), tmp_path / "absent.wav"]
    lines = valid(json_lines("locate", "--db", circle, *frame, *every, *paths, status=1))
    assert {line["status"] for line in lines} == {"silent", "unknown", "ok", "error"}
    for line in lines:
        assert (line["azimuth_deg"] is None) == (line["status"] != "ok") == (not line["sources"])
        for first in line["sources"][:1]:
            assert (line["azimuth_deg"], line["sigma_deg"]) == (first["azimuth_deg"], first["sigma_deg"])


def test_speech_typing_and_noise_are_told_apart(circle, tmp_path):
    rng, places_deg = np.random.default_rng(1), np.arange(8) * 43.7
    typing = np.zeros(11 * RATE_HZ)
    for start in np.cumsum(rng.integers(RATE_HZ // 8, RATE_HZ // 3, 30)):
        typing[start:][: RATE_HZ // 2] += keystroke(int(rng.integers(0x10, 0x33)))
    sounds = {
        "speech": heard("speech", places_deg),
        "steady": heard("white", places_deg),
        "transient": [through(response, rng, 2, typing[: 6 * RATE_HZ]) for response in responses(places_deg)],
    }
    for kind, recordings in sounds.items():
        lines = valid(json_lines("locate", "--db", circle, *write_all(tmp_path / kind, recordings)))
        assert [[source["kind"] for source in line["sources"]] for line in lines] == [[kind]] * len(places_deg)
        assert all(line["sources"][0]["level_dbfs"] == pytest.approx(line["level_dbfs"], abs=1) for line in lines)


@pytest.mark.parametrize(
    "options, left_deg",
    [
        (["--ignore=90:110"], [5, 300]),
        (["--ignore=350:10"], [100, 300]),
        (["--ignore=-70,5 : -50", "--ignore=0:10"], [100]),
        (["--ignore=110:90"], [100]),
        (["--offset=90", "--clockwise", "--ignore=-20:0"], [85, 150]),
    ],
)
def test_an_ignored_sector_is_in_the_robots_frame_and_may_cross_zero(circle, tmp_path, options, left_deg):
    lines = valid(json_lines("locate", "--db", circle, *options, *write_all(tmp_path, heard("white", [5, 100, 300]))))
    assert [line["azimuth_deg"] for line in lines if line["status"] != "silent"] == pytest.approx(left_deg, abs=0.5)


@pytest.mark.parametrize("sector", ["170", "a:b", "10:10", "0:360", "1:2:3"])
def test_a_sector_that_is_none_is_named(circle, sector):
    assert f"'{sector}'" in pinna("locate", "--db", circle, f"--ignore={sector}", "x.wav", status=2).stderr


@pytest.mark.optimised
@pytest.mark.parametrize("deg_per_s", [20, -40, 60])
def test_a_talker_who_walks_along_the_circle_has_an_honest_sigma_or_no_answer(circle, tmp_path, deg_per_s):
    talker = Talker(40, distance_m=2, height_m=0, turn_deg_s=deg_per_s, sound=speech(tmp_path))
    lines = valid(json_lines("locate", "--db", circle, "--every=0.1", scene(tmp_path / "s.wav", [talker], 12)))
    errors = errors_deg(lines, 40 + deg_per_s * np.array([line["time_s"] for line in lines]))
    answered = np.isfinite(errors)
    assert np.sum(errors > 2 * sigmas_deg(lines)) <= 0.1 * answered.sum()
    assert abs(deg_per_s) > 40 or (answered.mean() > 0.4 and np.median(errors[answered]) < 3)


def test_a_source_keeps_its_id_through_a_pause(circle, tmp_path):
    here, there = heard("white", [30.5, 201])
    hush = at_level(np.random.default_rng(3).standard_normal(3 * RATE_HZ), -30)
    sf.write(tmp_path / "s.wav", np.r_[here, hush, there, hush, here], RATE_HZ)
    lines = valid(json_lines("locate", "--db", circle, "--every=0.5", tmp_path / "s.wav"))
    assert [source["id"] for line in lines for source in line["sources"]] == [1, 1, 2, 2, 1, 1]


def test_clatter_off_the_circle_does_not_take_the_place_of_the_source_that_it_hides(circle, tmp_path):
    rng, (corner,) = np.random.default_rng(4), responses([200], radius_m=2.3, height_m=0.3)
    blows = [rng.standard_normal(400) * np.exp(-np.arange(400) / 80) for _ in range(4)]
    blows = [np.pad(at_level(np.convolve(blow, corner), 35), (2000, RATE_HZ))[:RATE_HZ] for blow in blows]
    sounds = [(hidden + blow) / 100 for hidden, blow in zip(heard("white", [77] * 4, seed=2), blows)]
    lines = json_lines("locate", "--db", circle, *write_all(tmp_path, sounds))
    assert {line["status"] for line in lines} == {"unknown"}
