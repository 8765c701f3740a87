"""Finding which way is ahead for an array without a calibration."""

import numpy as np
import pytest

from card import BOARDS, Card
from open_air import HAT_MM, RESPEAKER_MM, apart_deg, heard, voice, write
from program import BUILD, json_lines, pinna
from service import Service

pytestmark = pytest.mark.optimised
EYE_MM = [(0, -30), (0, 10), (0, -10), (0, 30)]


def ambix(sound, azimuth_deg):
    angle = np.radians(azimuth_deg)
    return np.outer(sound, [1, np.sin(angle), 0, np.cos(angle)]) + heard(0 * sound, 0)


def orient(folder, hear, *arguments, left_deg=70, **options):
    """The card is played as fast as it is read, and comes round to the front again."""
    path = write(folder / "step.wav", np.vstack([hear(voice(3.5), 0), hear(voice(3.5, 4), left_deg)]))
    card = Card(BUILD, folder / "card", file=path, channels=4, capsules=4, speed=10)
    return pinna("orient", "--db", folder / "s.db", "--mic", "mic", *arguments, env=card.env, **options).stderr


@pytest.mark.parametrize(
    "name, places_mm, front_deg, sense",
    [
        ("capsules.csv", RESPEAKER_MM, 130, 1),
        ("respeaker-4", HAT_MM, -50, -1),
        ("ambix", None, 100, -1),
        ("ps3-eye", EYE_MM, 180, 1),
    ],
)
def test_the_offset_and_the_sense_are_found_and_kept(tmp_path, name, places_mm, front_deg, sense):
    def hear(sound, azimuth_deg):
        own_deg = front_deg + sense * azimuth_deg
        return heard(sound, own_deg, places_mm) if places_mm else ambix(sound, own_deg)

    (tmp_path / "capsules.csv").write_text("x_mm,y_mm\n" + "".join(f"{x},{y}\n" for x, y in RESPEAKER_MM))
    orient(tmp_path, hear, "--array", name, left_deg=45, cwd=tmp_path)
    asked_deg = [-30, 20] if name == "ps3-eye" else [-30, 20, 150]
    paths = [write(tmp_path / f"{azimuth_deg}.wav", hear(voice(1.5, 8), azimuth_deg)) for azimuth_deg in asked_deg]
    lines = json_lines("locate", "--db", tmp_path / "s.db", *paths)
    assert apart_deg([line["azimuth_deg"] for line in lines], asked_deg).max() < 3


def test_the_other_commands_know_a_store_that_was_only_oriented(tmp_path):
    store = tmp_path / "s.db"
    for _ in range(2):
        orient(tmp_path, heard, "--array", "respeaker-4")
    assert len(json_lines("list", "--db", store, "--json")[0]["models"]) == 2
    pinna("use", "--db", store, 1)
    pinna("backup", "--db", store, tmp_path / "copy.db")
    for command in ("report", "--db", store, "-"), ("export", "--db", store, "--map", tmp_path / "map.csv"):
        assert "only oriented" in pinna(*command, status=1).stderr


def test_nothing_is_stored_without_the_step_or_over_a_calibration(tmp_path, arc):
    assert "from the left" in orient(tmp_path, heard, "--array", "respeaker-4", left_deg=0, status=1)
    assert "no microphone" in pinna("orient", "--db", tmp_path / "s.db", "--mic", "absent", status=1).stderr
    assert json_lines("list", "--db", tmp_path / "s.db", "--json")[0]["models"] == []
    assert "has a calibration" in pinna("orient", "--db", arc, "--array", "respeaker-4", status=1).stderr


def hat(folder, rotation, gains, *azimuths_deg):
    sound = np.vstack([heard(voice(3), azimuth_deg, HAT_MM) * gains for azimuth_deg in azimuths_deg])
    path = write(folder / "hat.wav", sound)
    return Card(BUILD, folder / "hat", **BOARDS["respeaker-4"], file=path, rotations=rotation, speed=10)


@pytest.mark.parametrize("rotation", "02")
def test_unequal_gains_show_that_the_hat_has_started_turned_round(tmp_path, rotation):
    gains = np.array([1.2, 0.9, 0.85, 1.1])
    said = orient(tmp_path, lambda sound, deg: heard(sound, deg + 30, HAT_MM) * gains, "--array", "respeaker-4")
    assert "too alike" not in said
    with Service(tmp_path / "s.db", hat(tmp_path, rotation, gains, 130)) as service:
        assert apart_deg(service.until(status="ok")["azimuth_deg"], 100) < 3


@pytest.mark.parametrize("rotation", "02")
def test_where_nothing_shows_the_turn_it_asks_for_a_word_from_the_front(tmp_path, rotation):
    assert "too alike" in orient(tmp_path, lambda sound, deg: heard(sound, deg + 30, HAT_MM), "--array", "respeaker-4")
    with Service(tmp_path / "s.db", hat(tmp_path, rotation, 1, 40, 130)) as service:
        service.until(seq=60)
        assert {"ambiguous"} <= {line["status"] for line in service.lines} <= {"ambiguous", "unknown", "silent"}
        service.logged("--orient")
    with Service(tmp_path / "s.db", hat(tmp_path, rotation, 1, 40, 130), "--orient") as service:
        service.until(seq=55)
        found_deg = [line["azimuth_deg"] for line in service.lines if line["status"] == "ok"]
        assert apart_deg(found_deg[0], 10) < 3 and apart_deg(found_deg[-1], 100) < 3
