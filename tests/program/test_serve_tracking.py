"""How soon and how closely the lines follow a source. Line n ends at n / 10 s of stream time."""

import numpy as np
import pytest

from following import error_deg, speech
from service import SOURCE_DEG, noisy_card, serve_lines


@pytest.mark.parametrize("kind, stay_lines, allowed_lines", [("noise", 15, 5), ("speech", 35, 25)])
def test_nine_of_ten_jumps_are_found_in_time(circle, tmp_path, kind, stay_lines, allowed_lines):
    places_deg = np.random.default_rng(5).uniform(0, 360, 11)
    card = noisy_card(tmp_path, source=speech(tmp_path) if kind == "speech" else kind, rate=48000, speed=0)
    for jump, azimuth_deg in enumerate(places_deg):
        card.at(jump * stay_lines / 10, "azimuth", azimuth_deg)
    lines = serve_lines(circle, card, len(places_deg) * stay_lines)
    found = 0
    for jump in range(1, len(places_deg)):
        stay, (old_deg, new_deg) = lines[jump * stay_lines :][:stay_lines], places_deg[jump - 1 : jump + 1]
        found += any(error_deg(line, new_deg) <= 1 for line in stay[:allowed_lines])
        for age, line in enumerate(stay, 1):  # never a third place, and the old one only for as long as is allowed
            nearest_deg = min(error_deg(line, new_deg), error_deg(line, old_deg) if age < allowed_lines else np.inf)
            assert line["status"] != "ok" or nearest_deg < 3, line
    assert found >= 9


@pytest.mark.parametrize("deg_per_s", [5, -5])
def test_a_turning_source_is_followed_within_two_degrees(circle, tmp_path, deg_per_s):
    lines = serve_lines(circle, noisy_card(tmp_path, speed=0).at(2, "turn", deg_per_s), 80)
    errors_deg = [error_deg(line, SOURCE_DEG + deg_per_s * max(line["seq"] / 10 - 2, 0)) for line in lines[10:]]
    assert max(errors_deg) <= 2
    assert np.mean([error <= 3 * line["sigma_deg"] for error, line in zip(errors_deg, lines[10:])]) >= 0.9


def test_evidence_accumulates_while_the_source_stays_put(circle, tmp_path):
    card = noisy_card(tmp_path, source=speech(tmp_path), speed=0)
    sigmas_deg = [line["sigma_deg"] for line in serve_lines(circle, card, 60) if line["status"] == "ok"]
    assert np.median(sigmas_deg[-10:]) < sigmas_deg[0]
