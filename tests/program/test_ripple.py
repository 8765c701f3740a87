"""Sweeps and sounds that could make the ripple cue give a wrong azimuth, too small a sigma or too few sources."""

import re

import numpy as np
import pytest
from scipy import fft, signal

import following
from program import json_lines, pinna
from simulated import RATE_HZ, Talker, responses, scene
from sounds import at_level, errors_deg, heard, sigmas_deg, speech, through, write_all

pytestmark = pytest.mark.optimised


def trained(folder, labels_deg, rooms, record, passes=3):
    """A store from an impulse response for each label, and what training said of the ripple cue."""
    takes = [(label, record(label, response)) for label, response in zip(labels_deg, rooms) for _ in range(passes)]
    paths = write_all(folder / "takes", [sound for _, sound in takes])
    rows = [f"{path},{label:.4f}\n" for path, (label, _) in zip(paths, takes)]
    (folder / "takes.csv").write_text("file,azimuth_deg\n" + "".join(rows))
    pinna("import", "--db", folder / "s.db", folder / "takes.csv")
    said = pinna("train", "--db", folder / "s.db").stdout
    return folder / "s.db", "".join(line for line in said.splitlines() if "ripple cue" in line)


def locate(db, folder, recordings):
    return json_lines("locate", "--db", db, *write_all(folder, recordings))


def white(rng):
    return lambda _, response: through(response, rng) + at_level(rng.standard_normal(RATE_HZ), -30)


def test_places_along_a_line_get_an_honest_sigma(tmp_path):
    """Equal steps of 9 cm, labelled as a loudspeaker 0.6 m from the line would see them."""
    along_m, rng = np.arange(61) * 0.03, np.random.default_rng(1)
    labels_deg, rooms = np.degrees(np.arctan(along_m / 0.6)), responses(20 + np.degrees(along_m / 2))
    db, _ = trained(tmp_path, labels_deg[::3], rooms[::3], white(rng))
    between = np.arange(61) % 3 > 0
    lines = locate(db, tmp_path / "asked", [through(response, rng) for response in rooms[between]])
    errors = errors_deg(lines, labels_deg[between])
    assert np.mean(errors <= 2 * sigmas_deg(lines)) >= 0.95 and np.quantile(errors, 0.9) < 0.5


def test_a_sweep_that_replays_one_noise_serves_for_other_sound(tmp_path):
    labels_deg, asked_deg, rng = np.arange(10, 70, 2.0), np.linspace(12, 66, 20), np.random.default_rng(9)

    def replay(_, response):
        return through(response, np.random.default_rng(0)) + at_level(rng.standard_normal(RATE_HZ), -30)

    db, _ = trained(tmp_path, labels_deg, responses(labels_deg), replay)
    assert errors_deg(locate(db, tmp_path / "asked", heard("white", asked_deg)), asked_deg).max() < 0.5


def test_a_source_that_goes_round_is_placed_where_it_is_and_not_where_its_echoes_began(circle, tmp_path):
    path = scene(tmp_path / "round.wav", [Talker(30, 2, 0, turn_deg_s=45, sound="noise")], 5)
    lines = [line for line in json_lines("locate", "--db", circle, "--every", 0.1, path) if line["status"] == "ok"]
    behind_deg = [30 + 45 * line["time_s"] - line["azimuth_deg"] for line in lines]
    assert len(lines) >= 30 and abs(np.median(behind_deg)) < 0.7  # the echoes' 30 ms would be 1.35 degrees


def test_a_runner_who_is_heard_only_now_and_then_is_not_taken_to_stand_still(circle, tmp_path):
    talkers = [Talker(30, 2, 0, turn_deg_s=90, sound=following.speech(tmp_path))]
    lines = json_lines("locate", "--db", circle, "--every", 0.1, scene(tmp_path / "run.wav", talkers, 12))
    found = following.reports(lines, talkers)
    assert len(found) >= 20 and following.share_in_two_sigma(found) >= 0.9 and len(following.ids_of(found, 0)) == 1


def beside_a_head(azimuths_deg):
    """One ear without echoes: a shadow that takes the treble, and two reflections that change with direction."""
    hz, angle = fft.rfftfreq(256, 1 / RATE_HZ), np.radians(azimuths_deg)[:, None]
    shadow = (1 + 1j * hz / 1300 * (1.05 + np.cos(angle))) / (1 + 1j * hz / 1300)
    delays_s = 1e-4 * (1 + 0.3 * np.sin(angle)), 5e-4 * (1 + 0.1 * np.cos(angle - 1))
    echoes = 1 + sum(gain * np.exp(-2j * np.pi * hz * delay_s) for gain, delay_s in zip((0.4, 0.15), delays_s))
    return np.roll(fft.irfft(shadow * echoes), 32, axis=1)


def test_without_echoes_a_colour_does_not_pass_for_a_direction(tmp_path):
    labels_deg, rng = np.arange(0, 180, 3.0), np.random.default_rng(2)
    db, _ = trained(tmp_path, labels_deg, beside_a_head(labels_deg), white(rng))
    asked_deg = np.linspace(5, 170, 30)
    sounds = [white(rng)(None, response) for response in beside_a_head(asked_deg)]
    assert np.sum(errors_deg(locate(db, tmp_path / "white", sounds), asked_deg) < 5) >= 20
    muffled = [at_level(signal.lfilter([1], [1, -rng.uniform(0.05, 0.3)], sound)) for sound in sounds]
    hissed = [sound + at_level(rng.standard_normal(RATE_HZ), -rng.uniform(3, 15)) for sound in sounds]
    errors = errors_deg(locate(db, tmp_path / "coloured", muffled + hissed), np.tile(asked_deg, 2))
    assert np.sum(np.isfinite(errors) & (errors > 7)) <= 1


@pytest.mark.parametrize("kind", ["buzz", "fan"])
def test_a_hum_in_part_of_a_sweep_is_no_direction(tmp_path, kind):
    labels_deg, rng, time_s = np.arange(10, 70, 2.0), np.random.default_rng(3), np.arange(RATE_HZ) / RATE_HZ
    corner = responses([200], radius_m=2.3, height_m=-0.7)[0]

    def hum():
        tones = sum(np.sin(2 * np.pi * 100 * k * time_s + rng.uniform(0, 7)) / k**0.3 for k in range(1, 70))
        return at_level(tones, -3) if kind == "buzz" else at_level(through(corner, rng), -1)

    def record(label_deg, response):
        return white(rng)(label_deg, response) + (30 <= label_deg < 46) * hum()

    db, note = trained(tmp_path, labels_deg, responses(labels_deg), record)
    alone = [hum() + at_level(rng.standard_normal(RATE_HZ), -15) for _ in range(3)]
    beside = [sound + hum() for sound in heard("white", [120, 170, 250])]
    assert {line["status"] for line in locate(db, tmp_path / "hum", alone + beside)} == {"unknown"}
    before, within, after = errors_deg(locate(db, tmp_path / "clean", heard("white", [21, 37, 55])), [21, 37, 55])
    assert max(before, after) < 0.5 and not 0.5 < within < np.inf
    assert "A hum or a fan was heard from about 3" in note


def test_echoes_that_stand_still_along_a_rooms_axis_are_no_fan(tmp_path):
    labels_deg, rng = np.arange(60, 122, 2.0), np.random.default_rng(8)
    rooms, still = responses(labels_deg), responses([200])[0]
    still = np.where(np.arange(len(still)) > 0.03 * RATE_HZ, still, 0)
    rooms = [room + 1.2 * still * np.exp(-(((at - 90) / 10) ** 2)) for at, room in zip(labels_deg, rooms)]
    assert "hum" not in trained(tmp_path, labels_deg, rooms, white(rng))[1]


def test_each_stretch_is_judged_by_its_own_step(tmp_path):
    labels_deg = np.r_[10:40:2.0, 40:89:12.0]
    db, _ = trained(tmp_path, labels_deg, responses(labels_deg), white(np.random.default_rng(4)))
    fine_deg, coarse_deg = np.linspace(12.5, 37, 8), np.linspace(41, 87, 30)
    assert sigmas_deg(locate(db, tmp_path / "fine", heard("white", fine_deg))).max() < 0.4
    lines = locate(db, tmp_path / "coarse", heard("white", coarse_deg))
    errors, sigmas = errors_deg(lines, coarse_deg), sigmas_deg(lines)
    assert np.mean(errors < 6) >= 0.85 and np.all((errors <= 3 * sigmas)[np.isfinite(errors)])


def test_half_a_circle_along_the_rooms_centre_line_gives_no_side(tmp_path):
    labels_deg = np.arange(0, 182, 2.0)
    rooms = responses(labels_deg, centred=1)
    db, note = trained(tmp_path, labels_deg, rooms, white(np.random.default_rng(5)))
    lines = locate(db, tmp_path / "asked", heard("white", [-100, -33, 33], centred=1))
    assert {line["status"] for line in lines} <= {"ambiguous", "unknown"}
    assert re.search("Move the microphone 20 cm towards -?90 degrees", note)


def test_a_talker_comes_before_a_fan_on_the_circle_and_nothing_else_is_listed(circle, tmp_path):
    rng, talkers_deg = np.random.default_rng(6), np.arange(8) * 43.7
    rumble = signal.lfilter([1], [1, -0.9], rng.standard_normal(4 * RATE_HZ))
    pairs = zip(responses(talkers_deg), responses(talkers_deg + 101))
    sounds = [through(talker, rng, 2, speech()) + at_level(through(fan, rng, 2, rumble), -10) for talker, fan in pairs]
    for talker_deg, line in zip(talkers_deg, locate(circle, tmp_path, sounds)):
        talker, fan = line["sources"]
        assert (talker["kind"], fan["kind"]) == ("speech", "steady")
        assert errors_deg([line, fan | {"status": "ok"}], [talker_deg, talker_deg + 101]).max() < 1
        assert talker["level_dbfs"] - fan["level_dbfs"] == pytest.approx(10, abs=5)


def test_two_talkers_are_two_sources(circle, tmp_path):
    rng, first_deg = np.random.default_rng(7), np.arange(8) * 43.7
    pairs = zip(responses(first_deg), responses(first_deg + 77))
    lines = locate(circle, tmp_path, [sum(through(place, rng, 2, speech()) for place in pair) for pair in pairs])
    found = [(one["azimuth_deg"], at) for at, line in zip(first_deg, lines) for one in line["sources"]]
    apart_deg = [(azimuth_deg - at + 2) % 360 - 2 for azimuth_deg, at in found]
    assert len(apart_deg) >= 13 and all(min(abs(apart), abs(apart - 77)) < 1.5 for apart in apart_deg)
