"""Labels that do not belong to their takes must never become azimuths."""

import shutil

import numpy as np
import pytest

from program import pinna
from recordings import ARC_DEG, Recordings, placed_deg
from simulated import BOARD, HEAD, sweep
from sounds import errors_deg, sigmas_deg

pytestmark = pytest.mark.optimised


@pytest.mark.parametrize("count, step_deg", [(12, 2), (21, 2), (30, 5)])
def test_shuffled_labels_are_refused(tmp_path, count, step_deg):
    azimuths_deg = step_deg * np.arange(count)
    shuffled = np.random.default_rng(5).permutation(azimuths_deg)
    refusal = Recordings(tmp_path, azimuths_deg, 2).relabel(lambda n, label: shuffled[n]).refusal()
    assert "not in the order of their azimuths" in refusal and "sorted on its own" in refusal


def test_files_in_text_order_are_refused(tmp_path):
    in_text_order = sorted(range(32), key=str)
    recordings = Recordings(tmp_path, 2 * np.arange(32), 2)
    assert "10" in recordings.relabel(lambda n, label: 2 * in_text_order.index(n)).refusal().split("text")[1]


@pytest.mark.parametrize("pivot_every", [1, 2])
def test_swapped_ends_give_no_wrong_answer(tmp_path, pivot_every):
    recordings = Recordings(tmp_path, ARC_DEG, 2, pivot_every=pivot_every)
    summary = recordings.relabel(lambda n, label: {0: 40, 20: 0}.get(n, label)).train()
    assert all(abs(azimuth - ARC_DEG[n]) < 1 for n, azimuth in placed_deg(summary).items())
    assert sum(suspect["kind"] == "pivot" for suspect in summary["suspects"]) == 2


@pytest.mark.parametrize("slip_deg", [-6, -5, 6])
def test_a_slip_half_way_is_refused(tmp_path, slip_deg):
    recordings = Recordings(tmp_path, ARC_DEG + slip_deg * (ARC_DEG > 20), 2, seconds=1)
    assert "turntable slipped" in recordings.relabel(lambda n, label: ARC_DEG[n]).refusal()


def test_a_slip_between_two_of_a_few_pivots_is_refused(tmp_path):
    azimuths_deg = np.arange(0, 102, 2)
    recordings = Recordings(tmp_path, azimuths_deg - 6 * (azimuths_deg > 50), 2, seconds=1)
    refusal = recordings.relabel(lambda n, label: "" if n % 10 else azimuths_deg[n]).refusal()
    assert "labelled 40 and 60 degrees" in refusal and "turntable slipped" in refusal


def test_a_slip_of_one_step_is_named_and_lies_within_the_sigma(tmp_path):
    recordings = Recordings(tmp_path, ARC_DEG - 1.9 * (ARC_DEG > 24), seconds=1)
    (suspect,) = recordings.relabel(lambda n, label: ARC_DEG[n]).train()["suspects"]
    assert "Pivots c12 and c13, labelled 24 and 26 degrees, sound" in suspect["message"]
    lines = recordings.locate([9, 33])
    assert np.all(errors_deg(lines, [9, 33]) < 2 * sigmas_deg(lines))


@pytest.mark.parametrize("seed, seconds", [(42, 0.5), (43, 1), (44, 0.5), (45, 1)])
def test_a_table_that_runs_ahead_is_refused_though_the_takes_are_short(tmp_path, seed, seconds):
    azimuths_deg = np.arange(0, 62, 2)
    recordings = Recordings(tmp_path, azimuths_deg, 2, seed=seed, seconds=seconds)
    recordings.rows = [row for row in recordings.rows if row["cloud"] not in ("c15", "c16", "c17")]
    assert "labelled 28 and 30" in recordings.relabel(lambda n, label: azimuths_deg[n] - 6 * (n > 15)).refusal()


def test_a_coarse_sweep_with_one_uneven_step_is_no_slip(tmp_path):
    labels_deg = np.arange(0, 120, 4)
    recordings = Recordings(tmp_path, labels_deg + 2.0 * (labels_deg == 60), seconds=1)
    assert recordings.relabel(lambda n, label: labels_deg[n]).train()["verdict"] != "unreliable"


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("step_deg, radius_m", [(1, 1), (2, 2)])
def test_a_right_arc_of_five_clouds_is_no_slip(tmp_path, seed, step_deg, radius_m):
    assert Recordings(tmp_path, step_deg * np.arange(5), 4, seconds=1, seed=seed, radius_m=radius_m).train()["clouds"]


@pytest.mark.parametrize("seed", [6, 7])
def test_a_right_arc_of_twenty_centimetres_is_no_slip(tmp_path, seed):
    assert not Recordings(tmp_path, ARC_DEG[:7], 4, seconds=1, seed=seed, radius_m=1).train()["suspects"]


@pytest.mark.parametrize("seed", [2, 4])
def test_an_arc_that_starts_just_before_a_centre_line_is_no_slip(tmp_path, seed):
    assert not Recordings(tmp_path, ARC_DEG - 3, 2, seconds=1, seed=seed, radius_m=1, centred=1).train()["suspects"]


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_label_that_is_typed_far_past_the_end_is_no_slip(tmp_path, seed):
    recordings = Recordings(tmp_path, 3 * np.arange(20), 2, seconds=1, seed=seed, radius_m=1.5)
    (suspect,) = recordings.relabel(lambda n, label: 130 if n == 16 else label).train()["suspects"]
    assert "Pivot c16 is labelled 130 degrees but sounds like 4" in suspect["message"]


CIRCLE_DEG = np.arange(0, 360, 15)


@pytest.mark.parametrize(
    "true_deg, cause",
    [
        (CIRCLE_DEG - 30 * (CIRCLE_DEG > 160), "labelled 150 and 165 degrees, but"),
        (np.where((CIRCLE_DEG >= 90) & (CIRCLE_DEG <= 180), 270 - CIRCLE_DEG, CIRCLE_DEG), "labels"),
        (CIRCLE_DEG[sorted(range(24), key=str)], "10 comes before 2"),
        (np.random.default_rng(5).permutation(CIRCLE_DEG), "sorted on its own"),
    ],
    ids=["slipped", "reversed", "text order", "shuffled"],
)
def test_an_array_shows_wrong_labels_at_wide_steps(tmp_path, true_deg, cause):
    recordings = Recordings(tmp_path, true_deg, 1, **BOARD)
    assert cause in recordings.relabel(lambda n, label: CIRCLE_DEG[n]).refusal()


@pytest.mark.parametrize("step_deg", [10, 30, 60])
def test_an_array_with_labels_some_degrees_off_is_not_blamed(tmp_path, step_deg):
    labels_deg = np.arange(0, 360, step_deg)
    true_deg = labels_deg + np.random.default_rng(step_deg).uniform(-3, 3, len(labels_deg))
    summary = Recordings(tmp_path, true_deg, 1, **HEAD).relabel(lambda n, label: labels_deg[n]).train()
    assert len(summary["clouds"]) == len(labels_deg) and not summary["suspects"]


@pytest.mark.parametrize("step_deg", [3, 20])
def test_mirror_images_in_a_symmetric_room_say_nothing_against_the_labels(tmp_path, step_deg):
    summary = Recordings(tmp_path, np.arange(0, 360, step_deg), 2, centred=1).train()
    assert len(summary["clouds"]) == 360 // step_deg and not summary["suspects"]


def test_a_fault_in_an_arrays_sweep_is_not_retried_as_a_walk(tmp_path):
    labels = {0: 0, 10: 20, 20: 50}
    refusal = Recordings(tmp_path, ARC_DEG, **BOARD).relabel(lambda n, label: labels.get(n, "")).refusal()
    assert "check the labels" in refusal and "walk" not in refusal


def test_every_place_recorded_as_two_clouds_is_no_fault(tmp_path):
    summary = Recordings(tmp_path, np.repeat(np.arange(0, 90, 1), 2), 2, seconds=1).train()
    assert not summary["suspects"] and "hum" not in summary["cues"][1]["note"]


def test_sweeps_at_two_heights_are_told_apart(tmp_path):
    low, high = (Recordings(tmp_path / f"{z}", ARC_DEG[:12], 2, height_m=z, noise_seed=10 * z) for z in (0, 0.4))
    for row in high.rows:
        row |= {"file": high.folder / row["file"], "cloud": "high " + row["cloud"]}
    low.rows += high.rows
    assert "give elevation_deg or distance_m" in low.refusal()
    low.db = tmp_path / "labelled.db"
    for row in low.rows:
        row["elevation_deg"] = 11 * row["cloud"].startswith("high")
    assert "2 distances or elevations" in pinna("train", "--db", low.store()).stdout
    assert errors_deg(low.locate([7]), 7) < 0.5


def slip_after(folder, passes):
    """Four passes over nine angles, of which the later ones are 4 degrees off."""
    recordings = Recordings(folder, ARC_DEG[:9], 4, seconds=1)
    recordings.shuffled = False
    sweep(folder / "slipped", ARC_DEG[:9] + 4, noise_seed=2)
    for n in range(9 * passes, 36):
        shutil.copy(folder / "slipped" / f"{n:05}.wav", folder)
    return recordings


@pytest.mark.parametrize("passes", [1, 2])
def test_passes_after_a_slip_do_not_outvote_the_first(tmp_path, passes):
    assert "slipped by about 4 degrees between passes" in slip_after(tmp_path, passes).refusal()


def test_a_slipped_last_pass_is_left_out(tmp_path):
    recordings = slip_after(tmp_path, 3)
    assert len(recordings.train()["suspects"]) == 9 and errors_deg(recordings.locate([7]), 7) < 0.5
