import json
import os
import shutil

import numpy as np
import pytest
import soundfile as sf

from program import json_lines, pinna
from service import SCHEMA
from simulated import RATE_HZ
from sounds import CONDITIONS, at_level, errors_deg, heard, sigmas_deg, write_all

AZIMUTHS_DEG = np.random.default_rng(1).uniform(0, 360, 20)


def locate(db, folder, recordings, *options, **saving):
    lines = json_lines("locate", "--db", db, *options, *write_all(folder, recordings, **saving))
    for line in lines:
        SCHEMA.validate(line)
    return lines


def statuses(lines):
    return {line["status"] for line in lines}


@pytest.mark.parametrize("condition", CONDITIONS)
def test_each_condition_is_located_with_an_honest_sigma(circle, tmp_path, condition):
    lines = locate(circle, tmp_path, heard(condition, AZIMUTHS_DEG))
    errors, sigmas = errors_deg(lines, AZIMUTHS_DEG), sigmas_deg(lines)
    answered = np.isfinite(errors)
    assert np.sum(errors < 0.4) >= 18 and errors[answered].max() < 1  # the calibrated angles are 2 degrees apart
    assert np.mean((errors <= 2 * sigmas)[answered]) >= 0.85 and np.median(sigmas) < 0.3
    change_percent = 100 * (346 / 343 - 1) if condition == "warmer" else 0
    changes_percent = [line["speed_change_percent"] for line in lines if line["status"] == "ok"]
    assert np.median(changes_percent) == pytest.approx(change_percent, abs=0.03)


@pytest.mark.parametrize("rate_hz, suffix", [(8000, ".wav"), (44100, ".flac"), (48000, ".wav"), (16000, ".ogg")])
def test_other_rates_and_compression_give_the_same_azimuths(circle, tmp_path, rate_hz, suffix):
    lines = locate(circle, tmp_path, heard("speech", AZIMUTHS_DEG[:4]), rate_hz=rate_hz, suffix=suffix)
    assert errors_deg(lines, AZIMUTHS_DEG[:4]).max() < 0.5


def test_gain_and_an_offset_change_nothing(circle, tmp_path):
    sound = heard("white", [100.7])[0]
    lines = locate(circle, tmp_path, [sound, sound / 30, 8 * sound, sound + 0.4])
    assert errors_deg(lines, lines[0]["azimuth_deg"]).max() < 0.03
    levels_dbfs = 20 * np.log10(sound.std() * np.array([1, 1 / 30, 8, 1]))
    assert [line["level_dbfs"] for line in lines] == pytest.approx(levels_dbfs, abs=0.15)


@pytest.mark.optimised
@pytest.mark.parametrize("condition", ["white", "speech"])
def test_another_room_is_unknown(circle, tmp_path, condition):
    lines = locate(circle, tmp_path, heard(condition, AZIMUTHS_DEG, seed=2))
    assert statuses(lines) == {"unknown"} and max(line["fit"] for line in lines) < 0.1


def test_outside_an_arc_is_unknown_and_its_ends_are_found(arc, tmp_path):
    assert statuses(locate(arc, tmp_path / "out", heard("white", [7, 53, *range(60, 365, 6)]))) == {"unknown"}
    ends_deg = [9.7, 10, 50, 50.3]
    assert errors_deg(locate(arc, tmp_path / "ends", heard("white", ends_deg)), ends_deg).max() < 0.4


def test_sound_without_a_direction_gets_none(circle, tmp_path):
    rng, time_s = np.random.default_rng(2), np.arange(RATE_HZ) / RATE_HZ
    quiet = [np.zeros(RATE_HZ), np.full(RATE_HZ, 0.5), at_level(rng.standard_normal(RATE_HZ), -30)]
    hums = [sum(np.sin(2 * np.pi * mains_hz * k * time_s) / k for k in range(1, 40)) for mains_hz in (50, 60)]
    tones = [np.sin(2 * np.pi * hz * time_s) for hz in (440, 1000, 3137)]
    loud = [*map(at_level, hums + tones), at_level(rng.standard_normal(RATE_HZ)), np.eye(1, RATE_HZ, 5000)[0] * 0.9]
    assert statuses(locate(circle, tmp_path / "quiet", quiet)) == {"silent"}
    assert statuses(locate(circle, tmp_path / "loud", loud)) == {"unknown"}


@pytest.mark.parametrize("condition", ["white", "speech"])
def test_heavy_clipping_is_right_or_unknown(circle, tmp_path, condition):
    lines = locate(circle, tmp_path, [np.clip(3000 * sound, -1, 1) for sound in heard(condition, AZIMUTHS_DEG[:10])])
    errors = errors_deg(lines, AZIMUTHS_DEG[:10])
    assert np.isfinite(errors).any() and errors[np.isfinite(errors)].max() < 1.5


def test_two_sources_are_both_listed(circle, tmp_path):
    line = locate(circle, tmp_path, [sum(heard("white", [40, 250]))])[0]
    assert sorted(source["azimuth_deg"] for source in line["sources"]) == pytest.approx([40, 250], abs=0.5)


@pytest.mark.parametrize("change", [{"radius_m": 2.02}, {"height_m": 0.05}, {"mic_x_m": 0.02}])
def test_a_changed_geometry_lowers_the_fit_and_widens_sigma(circle, tmp_path, change):
    lines = locate(circle, tmp_path, heard("white", AZIMUTHS_DEG, **change))
    assert statuses(lines) == {"ok"} and np.median([line["fit"] for line in lines]) < 0.7
    assert np.mean(errors_deg(lines, AZIMUTHS_DEG) <= 2 * sigmas_deg(lines)) >= 0.8


def test_a_microphone_moved_across_the_line_of_sight_does_not_pass_for_another_angle(circle, tmp_path):
    across_deg = np.r_[80:100:2.3, 260:280:2.3]
    lines = locate(circle, tmp_path, heard("white", across_deg, mic_x_m=0.05))
    errors, by_ripple = errors_deg(lines, across_deg), [line["cue"] == "ripple" for line in lines]
    assert np.median(errors) > 1 and np.mean((errors <= 2 * sigmas_deg(lines))[by_ripple]) > 0.8


@pytest.mark.parametrize("change", [{"radius_m": 1.7}, {"height_m": 0.3}])
def test_a_source_far_off_the_circle_is_found_by_its_echoes(circle, tmp_path, change):
    lines = locate(circle, tmp_path, heard("white", AZIMUTHS_DEG[:5], **change))
    assert {line["cue"] for line in lines} == {"echo"} and errors_deg(lines, AZIMUTHS_DEG[:5]).max() < 0.5


def test_the_robots_frame(circle, tmp_path):
    sound = heard("white", [300])
    own, turned = locate(circle, tmp_path, sound)[0], locate(circle, tmp_path, sound, "--offset=90", "--clockwise")[0]
    assert (own["azimuth_deg"], own["azimuth_rad"]) == pytest.approx((300, np.radians(-60)), abs=0.2)
    assert turned["azimuth_deg"] == pytest.approx(450 - own["azimuth_deg"], abs=0.002)
    assert turned["azimuth_rad"] == pytest.approx(np.radians(turned["azimuth_deg"]), abs=1e-4)


def test_a_bad_file_gets_its_own_line_and_the_rest_go_on(circle, tmp_path):
    sound = heard("white", [77])[0]
    good = write_all(tmp_path, [sound])[0]
    (tmp_path / "empty.wav").touch()
    (tmp_path / "text.wav").write_text("not sound\n" * 99)
    (tmp_path / "cut.wav").write_bytes(good.read_bytes()[:20000])
    sf.write(tmp_path / "nan.wav", np.r_[sound, np.nan], RATE_HZ, "FLOAT")
    sf.write(tmp_path / "brief.wav", sound[:1600], RATE_HZ)
    bad = ["missing.wav", "empty.wav", "text.wav", "cut.wav", "nan.wav", "brief.wav"]
    lines = json_lines("locate", "--db", circle, *bad, good, cwd=tmp_path, status=1)
    for name, line in zip(bad, lines):
        SCHEMA.validate(line)
        assert (line["file"], line["status"]) == (name, "error") and name in line["message"]
    assert "only 0.1 s long" in lines[5]["message"] and lines[6]["azimuth_deg"] == pytest.approx(77, abs=0.3)


def test_samples_far_past_full_scale_are_located_or_refused(circle, tmp_path):
    sound = heard("white", [77])[0]
    for exponent in 5, 37:
        sf.write(tmp_path / f"{exponent}.wav", sound * 10.0**exponent, RATE_HZ, "FLOAT")
    large, absurd = json_lines("locate", "--db", circle, "5.wav", "37.wav", cwd=tmp_path, status=1)
    assert large["azimuth_deg"] == pytest.approx(77, abs=0.3) and absurd["status"] == "error"


@pytest.mark.parametrize("bits", [16, 24, 32])
def test_floats_that_count_in_integer_steps_are_located_alike_or_blamed_on_their_scale(circle, tmp_path, bits):
    sound = heard("white", [77])[0]
    sound /= abs(sound).max()
    for name, scale in ("unit.wav", 1), ("steps.wav", 2.0**(bits - 1)):
        sf.write(tmp_path / name, sound * scale, RATE_HZ, "FLOAT")
    unit, steps = json_lines("locate", "--db", circle, "unit.wav", "steps.wav", cwd=tmp_path, status=int(bits > 16))
    if bits == 16:
        assert steps["azimuth_deg"] == pytest.approx(unit["azimuth_deg"], abs=0.002)
    else:
        assert steps["status"] == "error" and "steps.wav has a sample" in steps["message"]


def test_any_file_name_gives_valid_json(circle, tmp_path):
    names = ['Tür "1".wav', "two\nlines.wav", os.fsdecode(b"T\xfcr.wav")]
    for name in names:
        shutil.copy(write_all(tmp_path, heard("white", [77]))[0], tmp_path / name)
    lines = json_lines("locate", "--db", circle, *names, cwd=tmp_path)
    assert [line["file"] for line in lines] == [*names[:2], "T?r.wav"]


@pytest.mark.parametrize("every_s", [0.1, 0.5])
def test_a_track_from_a_pipe_follows_jumps_and_repeats_nothing_in_silence(circle, tmp_path, every_s):
    first, second = heard("white", [30.5, 201])
    hiss = at_level(np.random.default_rng(3).standard_normal(RATE_HZ), -30)
    path = write_all(tmp_path, [np.r_[first, second, hiss]], rate_hz=48000)[0]
    done = pinna("locate", "--db", circle, "--every", every_s, "-", input=path.read_bytes(), text=False)
    track = {line["time_s"]: line for line in map(json.loads, done.stdout.splitlines())}
    assert list(track) == pytest.approx(every_s * np.arange(1, round(3 / every_s) + 1))
    assert errors_deg([track[time_s] for time_s in (0.5, 1, 1.5, 2)], [30.5, 30.5, 201, 201]).max() < 0.5
    assert statuses([track[2.5], track[3]]) == {"silent"}
    SCHEMA.validate(track[1])
