"""Finding which way is ahead for an array without a calibration."""

import numpy as np
import pytest

from card import BOARDS, Card
from open_air import HAT_MM, RESPEAKER_MM, apart_deg, heard, voice, write
from program import BUILD, json_lines, pinna
from service import Service
from simulated import Talker

pytestmark = pytest.mark.optimised
HAT = {"card": BOARDS["respeaker-4"]["card"]}
EYE_MM = [(0, -30), (0, 10), (0, -10), (0, 30)]


def ambix(sound, azimuth_deg):
    angle = np.radians(azimuth_deg)
    return np.outer(sound, [1, np.sin(angle), 0, np.cos(angle)]) + heard(0 * sound, 0)


def orient(folder, hear, *arguments, left_deg=70, card={}, **options):
    """The card is played as fast as it is read, and comes round to the front again."""
    path = write(folder / "step.wav", np.vstack([hear(voice(3.5), 0), hear(voice(3.5, 4), left_deg)]))
    card = Card(BUILD, folder / "card", file=path, channels=4, capsules=4, speed=10, **card)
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
    assert "to the left" in orient(tmp_path, heard, "--array", "respeaker-4", left_deg=0, status=1)
    assert "absent" in pinna("orient", "--db", tmp_path / "s.db", "--mic", "absent", status=1).stderr
    assert json_lines("list", "--db", tmp_path / "s.db", "--json")[0]["models"] == []
    (tmp_path / "pinna.conf").write_text("offset = 30\n")
    assert "offset" in pinna("orient", "--db", tmp_path / "s.db", "--config", tmp_path / "pinna.conf", status=1).stderr
    assert "--array" in orient(tmp_path, heard, status=1)
    assert "has a calibration" in pinna("orient", "--db", arc, "--array", "respeaker-4", status=1).stderr


def hat(folder, rotation, gains, *azimuths_deg):
    sound = np.vstack([heard(voice(3), azimuth_deg, HAT_MM) * gains for azimuth_deg in azimuths_deg])
    path = write(folder / "hat.wav", sound)
    return Card(BUILD, folder / "hat", **BOARDS["respeaker-4"], file=path, rotations=rotation, speed=10)


@pytest.mark.parametrize("rotation", "02")
def test_unequal_gains_show_that_the_hat_has_started_turned_round(tmp_path, rotation):
    gains = np.array([1.2, 0.9, 0.85, 1.1])
    said = orient(tmp_path, lambda sound, deg: heard(sound, deg + 30, HAT_MM) * gains, card=HAT)
    assert "too alike" not in said
    with Service(tmp_path / "s.db", hat(tmp_path, rotation, gains, 130)) as service:
        assert apart_deg(service.until(status="ok")["azimuth_deg"], 100) < 3


@pytest.mark.parametrize("rotation", "02")
def test_where_nothing_shows_the_turn_it_asks_for_a_word_from_the_front(tmp_path, rotation):
    assert "too alike" in orient(tmp_path, lambda sound, deg: heard(sound, deg + 30, HAT_MM), card=HAT)
    with Service(tmp_path / "s.db", hat(tmp_path, rotation, 1, 40, 130)) as service:
        service.until(seq=60)
        assert {"ambiguous"} <= {line["status"] for line in service.lines} <= {"ambiguous", "unknown", "silent"}
        service.logged("--orient")
    with Service(tmp_path / "s.db", hat(tmp_path, rotation, 1, 40, 130), "--orient") as service:
        service.until(seq=55)
        found_deg = [line["azimuth_deg"] for line in service.lines if line["status"] == "ok"]
        assert apart_deg(found_deg[0], 10) < 3 and apart_deg(found_deg[-1], 100) < 3


def board_card(folder, name, **settings):
    return Card(BUILD, folder / name, **BOARDS[name] | {"speed": 10} | settings)


def answers_deg(card, count, *arguments):
    lines = json_lines("serve", "--count", count, *arguments, env=card.env)
    return np.array([line["azimuth_deg"] if line["status"] == "ok" else np.nan for line in lines]), lines[-1]


def test_an_orientation_or_a_preset_is_not_applied_to_another_board(tmp_path):
    card = board_card(tmp_path, "uma-8").talker(0, Talker(0)).talker(5, Talker(60))
    pinna("orient", "--db", tmp_path / "s.db", env=card.env)
    other = board_card(tmp_path, "matrix-voice").talker(0, Talker(70))
    for model in ("--db", tmp_path / "s.db"), ("--array", "uma-8"):
        found_deg, last = answers_deg(other, 20, *model)
        assert np.isnan(found_deg).all() and "MATRIX" in last["message"]


def test_a_restart_of_capture_starts_the_step_again(tmp_path):
    card = board_card(tmp_path, "respeaker-4", rotations="02").talker(0, Talker(0)).at(5, "suspend")
    said = pinna("orient", "--db", tmp_path / "s.db", env=card.talker(10, Talker(60)).env).stderr
    assert said.count("in front of the device") == 2 and "counter-clockwise" in said


@pytest.mark.parametrize("fault, goes_on", [("late", True), ("suspend", False)])
def test_only_the_users_own_start_trusts_the_first_talker(tmp_path, fault, goes_on):
    card = board_card(tmp_path, "respeaker-4").talker(0, Talker(0)).talker(4, Talker(160)).at(6, fault)
    found_deg, _ = answers_deg(card, 110, "--orient", "--array", "respeaker-4")
    assert not (apart_deg(found_deg[55:], 160) > 10).any() and np.isfinite(found_deg[80:]).any() == goes_on


def test_a_table_of_the_hats_capsules_is_doubted_as_its_preset_is(tmp_path):
    (tmp_path / "hat.csv").write_text("x_mm,y_mm\n" + "".join(f"{x},{y}\n" for x, y in HAT_MM))
    card = board_card(tmp_path, "respeaker-4", rotations="2").talker(0, Talker(70))
    assert np.isnan(answers_deg(card, 30, "--array", tmp_path / "hat.csv")[0]).all()
