import shutil

import numpy as np
import pytest
import soundfile as sf
from scipy import signal

from program import json_lines, pinna
from recordings import ARC_DEG, Recordings, placed_deg
from simulated import RATE_HZ, Talker, queries, responses, scene
from sounds import at_level, errors_deg, heard, sigmas_deg, write_all
from stores import listed


def by_hand(span_deg, count):
    steps = np.random.default_rng(2).uniform(0.5, 1.5, count) * np.linspace(0.7, 1.3, count)
    return (np.cumsum(steps) - steps) * span_deg / steps.sum()


def test_the_summary_gives_the_error_and_the_weakest_angles(tmp_path):
    done = pinna("train", "--db", Recordings(tmp_path, ARC_DEG).store())
    assert "63 takes in 21 clouds with 21 pivots: an arc from 0.0 to 40.0 degrees in steps of 2" in done.stdout
    assert "21 of 21 answered" in done.stdout and "Weakest angles: " in done.stdout and "Suspect" not in done.stdout
    assert "Cross-validating" in done.stderr


def test_the_map_orders_and_spaces_an_arc_from_its_two_ends(tmp_path):
    azimuths_deg = by_hand(40, 40)
    recordings = Recordings(tmp_path, azimuths_deg, pivot_every=99, seconds=1)
    summary = recordings.train()
    assert list(placed_deg(summary)) == list(range(40)) and not summary["suspects"]
    errors = np.abs(list(placed_deg(summary).values()) - azimuths_deg)
    by_counting = np.abs(np.linspace(0, azimuths_deg[-1], 40) - azimuths_deg)
    assert errors.max() < 1.2 < by_counting.max() / 2
    lines = recordings.locate([3, 20, 31])
    sigmas = sigmas_deg(lines)
    assert np.all(errors_deg(lines, [3, 20, 31]) < 3 * sigmas) and sigmas[1] > sigmas[0]


@pytest.mark.optimised
def test_a_hand_made_circle_closes_with_few_pivots(tmp_path):
    azimuths_deg = by_hand(360, 150)
    recordings = Recordings(tmp_path, azimuths_deg, 2).relabel(lambda n, label: label if n % 25 == 7 else "")
    summary = recordings.train()
    errors = (np.array([placed_deg(summary)[n] for n in range(150)]) - azimuths_deg + 180) % 360 - 180
    sigmas = np.array([cloud["sigma_deg"] for cloud in sorted(summary["clouds"], key=lambda c: int(c["name"][1:]))])
    assert summary["full_circle"] and sigmas.max() < 2 and np.mean(np.abs(errors) <= 2 * sigmas + 0.2) > 0.85


@pytest.mark.parametrize(
    "azimuths_deg, pivot_every, label_of, expected_deg",
    [
        (ARC_DEG - 20, 1, lambda label: label % 360, [345, 15]),
        (ARC_DEG - 20, 99, lambda label: label % 360, [345, 15]),
        (ARC_DEG - 20, 1, lambda label: label, [-15, 15]),
        (ARC_DEG + 340, 10, lambda label: label, [345, 375]),
        (ARC_DEG + 160, 10, lambda label: (label + 180) % 360 - 180, [165, -165]),
        (ARC_DEG, 10, lambda label: 100 - label, [95, 65]),
    ],
)
def test_answers_are_in_the_frame_of_the_labels(tmp_path, azimuths_deg, pivot_every, label_of, expected_deg):
    recordings = Recordings(tmp_path, azimuths_deg, 2, pivot_every=pivot_every)
    recordings.relabel(lambda n, label: label and label_of(float(label))).train()
    lines = recordings.locate(azimuths_deg[0] + np.array([5, 35]))
    assert [line["azimuth_deg"] for line in lines] == pytest.approx(expected_deg, abs=1.5)


def test_three_clouds_give_a_sigma_that_covers_the_gaps(tmp_path):
    recordings = Recordings(tmp_path, [0, 2, 4], 4, seconds=1)
    assert not recordings.train()["suspects"]
    lines = recordings.locate([0.5, 1.5, 2.6, 3.4])
    assert np.all(errors_deg(lines, [0.5, 1.5, 2.6, 3.4]) < 2 * sigmas_deg(lines))


def test_a_hole_in_the_sweep_is_unknown(tmp_path):
    recordings = Recordings(tmp_path, [*range(0, 20, 2), *range(50, 70, 2)], 2)
    recordings.train()
    assert [line["status"] for line in recordings.locate([9, 24, 35, 46, 59])] == ["ok", *["unknown"] * 3, "ok"]


def test_clouds_past_the_last_pivot_are_placed_less_surely(tmp_path):
    summary = Recordings(tmp_path, ARC_DEG).relabel(lambda n, label: label if n in (3, 10, 17) else "").train()
    assert list(placed_deg(summary).values()) == pytest.approx(ARC_DEG, abs=1.5)
    sigmas = [cloud["sigma_deg"] for cloud in summary["clouds"]]
    assert sigmas[0] > sigmas[2] > sigmas[3] == 0


@pytest.mark.parametrize("passes, rate_hz", [(1, 16000), (2, 8000), (2, 44100)])
def test_one_take_a_place_or_another_rate_will_do(tmp_path, passes, rate_hz):
    recordings = Recordings(tmp_path, ARC_DEG[:8], passes, seconds=1, rate_hz=rate_hz)
    recordings.train()
    assert errors_deg(recordings.locate([3, 8.7]), [3, 8.7]).max() < 0.5


@pytest.mark.parametrize("cloud, typed_deg", [(10, 200), (10, 31), (20, 4)])
def test_a_mistyped_pivot_is_named_and_put_where_it_belongs(tmp_path, cloud, typed_deg):
    summary = Recordings(tmp_path, ARC_DEG).relabel(lambda n, label: typed_deg if n == cloud else label).train()
    assert placed_deg(summary)[cloud] == pytest.approx(ARC_DEG[cloud], abs=0.7)
    (suspect,) = summary["suspects"]
    assert f"Pivot c{cloud} is labelled {typed_deg} degrees but sounds like" in suspect["message"]


@pytest.mark.parametrize(
    "labels, advice",
    [
        ({0: 0, 10: 20, 20: 50}, "check the labels"),
        ({0: 0, 10: 0.35, 20: 0.7}, "are right, and in degrees"),
        ({0: 0, 10: 180, 20: 360}, "which way round"),
    ],
)
def test_pivots_that_cannot_be_right_make_no_model(tmp_path, labels, advice):
    assert advice in Recordings(tmp_path, ARC_DEG).relabel(lambda n, label: labels.get(n, "")).refusal()


def test_a_cloud_that_heard_something_else_is_no_direction(tmp_path):
    recordings = Recordings(tmp_path, np.where(ARC_DEG == 20, 200, ARC_DEG), seconds=1)
    recordings.rows = [row for row in recordings.rows if row["cloud"] != "c20"]
    (suspect,) = recordings.relabel(lambda n, label: ARC_DEG[n]).train()["suspects"]
    assert "c10 does not sound like" in suspect["message"] and recordings.locate([200])[0]["status"] == "unknown"


def test_angles_read_from_an_encoder_are_not_taken_for_fine_steps(tmp_path):
    azimuths_deg = np.repeat(ARC_DEG[:8], 4) + np.random.default_rng(3).normal(0, 0.03, 32)
    recordings = Recordings(tmp_path, azimuths_deg, 1, seconds=1)
    assert recordings.train()["step_deg"] == pytest.approx(2, abs=0.2)
    assert errors_deg(recordings.locate([3, 8.7]), [3, 8.7]).max() < 0.5


def test_slices_of_a_turning_table_get_an_honest_error(tmp_path):
    scene(tmp_path / "long.wav", [Talker(0, distance_m=2, height_m=0, turn_deg_s=2, sound="noise")], 20)
    rows = [f"long.wav,{2 * start + 1},{start},{start + 1}" for start in range(20)]
    (tmp_path / "slices.csv").write_text("\n".join(["file,azimuth_deg,start_s,end_s", *rows]))
    pinna("import", "--db", tmp_path / "s.db", tmp_path / "slices.csv")
    stated_deg = json_lines("train", "--db", tmp_path / "s.db", "--json")[0]["takes_left_out"]["median_error_deg"]
    asked_deg = np.linspace(2, 38, 20)
    lines = json_lines("locate", "--db", tmp_path / "s.db", *queries(tmp_path / "asked", asked_deg))
    errors, sigmas = errors_deg(lines, asked_deg), sigmas_deg(lines)
    assert 0.4 < stated_deg / np.median(errors) < 2.5
    assert np.median(sigmas) < 3 * np.median(errors) and np.mean(errors < 2 * sigmas) >= 0.85


def test_one_noise_file_played_for_every_take_serves_for_speech(tmp_path):
    recordings, rng = Recordings(tmp_path, ARC_DEG), np.random.default_rng(4)
    played = rng.standard_normal(2 * RATE_HZ)
    for n, response in enumerate(responses(np.tile(ARC_DEG, 3) + rng.normal(0, 0.1, 63))):
        sf.write(tmp_path / f"{n:05}.wav", at_level(signal.fftconvolve(played, response)[RATE_HZ:][:RATE_HZ]), RATE_HZ)
    assert not recordings.train()["suspects"]
    asked_deg = np.linspace(1.3, 38, 10)
    paths = write_all(tmp_path / "asked", heard("speech", asked_deg))
    assert np.sum(errors_deg(json_lines("locate", "--db", recordings.db, *paths), asked_deg) < 0.6) >= 9


def test_long_takes_serve_for_short_sounds(tmp_path):
    recordings = Recordings(tmp_path, ARC_DEG[:8], 2, seconds=6)
    recordings.train()
    paths = write_all(tmp_path / "asked", heard("short", [3, 5.2, 8.7]))
    assert errors_deg(json_lines("locate", "--db", recordings.db, *paths), [3, 5.2, 8.7]).max() < 0.6


@pytest.mark.optimised
def test_mirror_images_outside_the_arc_of_a_short_arm_are_unknown(tmp_path):
    recordings = Recordings(tmp_path, range(0, 121, 6), 4, seconds=1, radius_m=0.5)
    recordings.train()
    paths = write_all(tmp_path / "asked", heard("white", range(135, 346, 6), radius_m=0.5))
    assert "ripple" not in {line["cue"] for line in json_lines("locate", "--db", recordings.db, *paths)}


def test_takes_that_do_not_belong_are_named_and_left_out(tmp_path):
    recordings = Recordings(tmp_path, ARC_DEG, 4)
    shutil.copy(write_all(tmp_path / "other", heard("white", [170]))[0], tmp_path / "00005.wav")
    sf.write(tmp_path / "00030.wav", np.zeros(RATE_HZ), RATE_HZ)
    messages = sorted(suspect["message"].split("(")[1] for suspect in recordings.train()["suspects"])
    assert [message.rsplit("/")[-1] for message in messages] == [
        "00005.wav) of cloud c5 is unlike the cloud's other takes, and was left out.",
        "00030.wav) of cloud c9 is silent, and was left out.",
    ]


def test_two_strays_in_one_cloud_do_not_hide_each_other_or_blame_the_rest(tmp_path):
    recordings = Recordings(tmp_path, ARC_DEG, 5)
    names = [f"{5 + turn * len(ARC_DEG):05}.wav" for turn in (0, 2)]
    for path, name in zip(write_all(tmp_path / "other", heard("white", [170, 250])), names):
        shutil.copy(path, tmp_path / name)
    messages = [suspect["message"] for suspect in recordings.train()["suspects"]]
    assert len(messages) == 2 and all(f"{name}) of cloud c5 is unlike" in " ".join(messages) for name in names)


def test_a_cloud_that_fits_nowhere_is_left_out(tmp_path):
    summary = Recordings(tmp_path, [*ARC_DEG, 130]).relabel(lambda n, label: label if n < 21 else "").train()
    assert 21 not in placed_deg(summary) and "Cloud c21 could not be placed" in summary["suspects"][0]["message"]


@pytest.mark.parametrize(
    "azimuths_deg, label_of, advice",
    [
        ([0, 2], lambda n, label: label, "only 2 of the 3 or more places needed; record"),
        ([0, 2, 4], lambda n, label: "" if n else label, "give one to at least 3"),
        ([0] * 6, lambda n, label: 2 * n, "check that the loudspeaker moved"),
        (range(0, 200, 20), lambda n, label: label if n in (0, 9) else "", "at most 10 cm from one cloud to the next"),
    ],
)
def test_too_little_to_train_on_says_what_to_record(tmp_path, azimuths_deg, label_of, advice):
    assert advice in Recordings(tmp_path, azimuths_deg, exact=1).relabel(label_of).refusal()


def test_a_failed_training_leaves_the_current_model(arc, tmp_path):
    recordings = Recordings(tmp_path, [0, 2])
    shutil.copy(arc, recordings.db)
    recordings.refusal()
    assert listed(recordings.db, "models", "model", "in_use") == [(1, True)]
    assert errors_deg(recordings.locate([31]), 31) < 0.4
