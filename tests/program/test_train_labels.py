"""Labels that do not belong to their takes must never become azimuths."""

import shutil

import numpy as np
import pytest

from recordings import ARC_DEG, Recordings, placed_deg
from simulated import sweep
from sounds import errors_deg, sigmas_deg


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
