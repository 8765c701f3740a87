"""The array cue, calibrated in one simulated room and used in another."""

import re
from functools import cache

import numpy as np
import pytest
import soundfile as sf
from scipy import signal

from devices import Device, write_takes
from program import json_lines, pinna
from simulated import BOARD, HEAD, LEVEL, RATE_HZ
from sounds import at_level, errors_deg, sigmas_deg, write_all

pytestmark = pytest.mark.optimised

LINE = {"capsules": 4, "body_m": 0.04, "line": 1}
AZIMUTHS_DEG = np.array([20, 100, 170, 230, 310])


@cache
def device(seed=2, radius_m=1.3, **settings):
    return Device(10, seed=seed, radius_m=radius_m, **settings)


def train(folder, takes, status=0):
    pinna("import", "--db", folder / "s.db", write_takes(folder / "takes", takes))
    done = pinna("train", "--db", folder / "s.db", status=status)
    return folder / "s.db", done.stdout + done.stderr


def locate(store, folder, sounds):
    return json_lines("locate", "--db", store, *write_all(folder / "asked", sounds))


def assert_locates(store, folder, there, azimuths_deg, within_deg, change=lambda sound: sound):
    lines = locate(store, folder, [change(there.talk(azimuth_deg)) for azimuth_deg in azimuths_deg])
    assert errors_deg(lines, azimuths_deg).max() < within_deg
    assert (errors_deg(lines, azimuths_deg) < 3 * sigmas_deg(lines)).all()
    assert all(len(line["sources"]) == 1 and line["cue"] == "array" for line in lines)


@pytest.mark.parametrize("settings", [{}, {"speed_m_s": 349}, {"radius_m": 1, "height_m": 1}])
def test_a_talker_is_found_in_another_room_in_warmer_air_and_from_above(board, tmp_path, settings):
    assert_locates(board, tmp_path, device(**BOARD, **settings), AZIMUTHS_DEG, 3)


def test_it_counts_the_sources(board, tmp_path):
    there = device(**BOARD)
    talkers = [there.talk(azimuth_deg, 3) for azimuth_deg in (40, 130, 250)]
    sounds = [talkers[0] + talkers[1], sum(talkers), talkers[0] + there.noise(250, 3, pole=0.9)]
    for line, expected_deg in zip(locate(board, tmp_path, sounds), ([40, 130], [40, 130, 250], [40, 250])):
        assert sorted(source["azimuth_deg"] for source in line["sources"]) == pytest.approx(expected_deg, abs=4)


def test_hum_hiss_and_sound_from_everywhere_or_overhead_give_no_source(board, tmp_path):
    there, time_s = device(**BOARD), np.arange(3 * RATE_HZ)[:, None] / RATE_HZ
    hum = there.with_hiss(at_level(signal.sawtooth(2 * np.pi * 50 * time_s)) * np.ones(4))
    everywhere = at_level(sum(there.noise(azimuth_deg, 3) for azimuth_deg in range(0, 360, 10)))
    overhead = device(**BOARD, radius_m=0.15, height_m=1.1).talk(60, 2)
    sounds = [hum, there.with_hiss(0 * hum), everywhere, overhead]
    assert [line["sources"] for line in locate(board, tmp_path, sounds)] == [[]] * 4


def test_a_dead_or_inverted_capsule_is_gone_round_and_named(board, tmp_path):
    there = device(**BOARD)
    sound = there.talk(20, 2)
    hiss = at_level(there.rng.standard_normal(sound.shape), -10) * [0, 0, 1, 0]
    dies_halfway = np.r_[sound[:RATE_HZ], sound[RATE_HZ:] * [1, 1, 0, 1]]
    lines = locate(board, tmp_path, [sound * [1, 1, 0, 1] + hiss, dies_halfway, sound * [1, 1, -1, 1]])
    assert errors_deg(lines, [20] * 3).max() < 3 and all(len(line["sources"]) == 1 for line in lines)
    assert [line["message"][:21] for line in lines] == ["channel 2 cannot hear"] * 2 + ["channel 2 came upside"]


def test_exchanged_or_copied_channels_give_no_azimuth_and_the_cause(board, tmp_path):
    sound = device(**BOARD).talk(20, 2)
    exchanged, copied = locate(board, tmp_path, [sound[:, [1, 0, 2, 3]], sound[:, [0, 0, 0, 0]]])
    assert exchanged["status"] == "unknown" and "another order" in exchanged["message"]
    assert copied["status"] == "unknown" and "channels 0-3 are copies" in copied["message"]


def test_a_louder_capsule_or_clipping_is_blamed_on_nothing(board, tmp_path):
    sound = device(**BOARD).talk(20, 2)
    lines = locate(board, tmp_path, [sound * [1, 2, 1, 1], np.clip(sound, -2 * sound.std(), 2 * sound.std())])
    assert errors_deg(lines, [20] * 2).max() < 3 and not any("message" in line for line in lines)


def test_only_plain_microphones_are_trusted(tmp_path):
    rng = np.random.default_rng(1)

    def wire(sound):
        hiss = rng.standard_normal(len(sound)) * LEVEL / 10
        late, wandering = np.roll(sound[:, 0], 400), sound[:, 1] * 10 ** rng.uniform(-1, 0.5)
        return np.c_[hiss, sound.mean(axis=1), sound, late, wandering + hiss / 10]

    store, said = train(tmp_path, [(a, wire(take)) for a, take in device(1, **BOARD).sweep(range(0, 360, 30))])
    assert "from channels 2-5," in said and "Channels 0,6 were left out for not hearing" in said
    assert "Channel 1 was left out for being a mix" in said and "Channel 7 was left out for having a gain" in said
    assert_locates(store, tmp_path, device(**BOARD), AZIMUTHS_DEG, 3, wire)


def test_a_line_cannot_tell_front_from_back_unless_only_its_front_is_calibrated(tmp_path):
    here, there = device(1, **LINE), device(**LINE)
    store, said = train(tmp_path, here.sweep(range(0, 360, 30)))
    (line,) = locate(store, tmp_path, [there.talk(30)])
    assert "cannot tell front from back" in said and line["status"] == "ambiguous"
    assert sorted(candidate["azimuth_deg"] for candidate in line["candidates"]) == pytest.approx([30, 150], abs=3)
    (tmp_path / "front").mkdir()
    store, _ = train(tmp_path / "front", here.sweep(range(-90, 91, 30)))
    assert_locates(store, tmp_path, there, np.array([-40, 0, 30]), 3)


def test_sound_from_outside_an_arc_is_refused_and_the_report_shows_the_cue(tmp_path):
    store, _ = train(tmp_path, device(1, **HEAD).sweep(range(0, 121, 20)))
    assert_locates(store, tmp_path, device(**HEAD), np.array([0, 50, 120]), 2.5)
    outside = [device(**HEAD).talk(azimuth_deg) for azimuth_deg in (140, 200, 270, 340)]
    assert [line["sources"] for line in locate(store, tmp_path, outside)] == [[]] * 4
    pinna("report", "--db", store, tmp_path / "report.html")
    assert "The device is sharpest near" in (tmp_path / "report.html").read_text()


def test_two_exchanged_labels_do_not_spoil_a_coarse_sweep(tmp_path):
    takes = device(1, **BOARD).sweep(range(0, 360, 30))
    store, _ = train(tmp_path, [({60: 180, 180: 60}.get(label, label), take) for label, take in takes])
    assert_locates(store, tmp_path, device(**BOARD), np.array([60, 180]), 3)


def test_two_rounds_of_four_stops_cover_the_circle_as_one_does(tmp_path):
    here = device(1, **BOARD)
    store, _ = train(tmp_path, here.sweep([0, 90, 180, 270]) + here.sweep([0, 90, 180, 270]))
    assert_locates(store, tmp_path, device(**BOARD), np.array([40, 140, 230, 310]), 4)


def test_takes_at_8_khz_give_the_true_size(tmp_path):
    """The bins above their band hold only what leaks from below, which is no delay at all."""
    manifest = write_takes(tmp_path / "takes", device(1, **BOARD).sweep(range(0, 360, 30)))
    for path in manifest.parent.glob("*.wav"):
        sf.write(path, signal.resample_poly(sf.read(path)[0], 1, 2), RATE_HZ // 2)
    pinna("import", "--db", tmp_path / "s.db", manifest)
    span_cm = int(re.search(r"span about (\d+) cm", pinna("train", "--db", tmp_path / "s.db").stdout)[1])
    assert span_cm == pytest.approx(200 * BOARD["body_m"], abs=1.5)  # it is rounded, and reverberation shortens it


def walked(here, path_deg, labels_deg=(0, 90, 180, 270), off_deg=(0, 0, 0, 0), noise=0):
    seconds = here.walk(np.asarray(path_deg))
    return here.pivots(labels_deg, off_deg) + [(None, second) for second in seconds + noise]


ROUND_DEG = np.arange(160) * 2.25


@pytest.mark.parametrize("case", ["pauses and a turn back", "a fan and a second voice", "pivots that are off"])
def test_a_walk_calibrates_despite(tmp_path, case):
    here = device(1, **HEAD)
    if case == "pauses and a turn back":
        takes = walked(here, np.interp(np.arange(200), [0, 60, 100, 120, 200], [0, 200, 200, 130, 360]))
    elif case == "a fan and a second voice":
        noise = np.array([0.3 * here.noise(140, pole=0.9) + 0.5 * here.talk(300) * (i % 3 == 0) for i in range(40)])
        takes = walked(here, ROUND_DEG, noise=noise)
    else:
        takes = walked(here, ROUND_DEG, (5, 85, 185, 275), (-5, 5, -5, -5))
    store, _ = train(tmp_path, takes)
    assert_locates(store, tmp_path, device(**HEAD), AZIMUTHS_DEG, 8 if case == "pivots that are off" else 5)


def test_a_walk_of_half_a_circle_calibrates_that_half(tmp_path):
    store, _ = train(tmp_path, walked(device(1, **BOARD), np.linspace(-90, 90, 120), (270, 0, 90)))
    assert_locates(store, tmp_path, device(**BOARD), np.array([20, 70, 310]), 5)
    assert locate(store, tmp_path, [device(**BOARD).talk(180)])[0]["sources"] == []


@pytest.mark.parametrize(
    "path_deg, off_deg, words",
    [
        (np.full(120, 40), (0, 0, 0, 0), "walk round the device"),
        (np.r_[0:100:60j, 180:280:60j], (0, 0, 0, 0), "no speech from between"),
        (ROUND_DEG, (0, 0, 40, 0), "the direction named 180 degrees"),
        (ROUND_DEG, (0, 90, -90, 0), "not sound in the order of their labels"),
    ],
)
def test_an_unsound_walk_is_refused_with_what_to_do(tmp_path, path_deg, off_deg, words):
    assert words in train(tmp_path, walked(device(1, **BOARD), path_deg, off_deg=off_deg), status=1)[1]
