"""A sweep that was cut short."""

import random
import signal
import time

import pytest
from card import Card
from program import BUILD
from rig import Rig, assert_labels_are_true, reported, stored, there_and_back
from stores import failing_disk, sql

PLANNED = there_and_back([0, 2, 4, 6], 2)


@pytest.fixture
def rig(tmp_path):
    """With three takes stored and the arm at the fourth angle."""
    with Rig(Card(BUILD, tmp_path), tmp_path / "s.db") as rig:
        rig.on_move[4] = lambda _: (rig.put(6), rig.alarm())
        rig.acquire(status=1)
        yield rig


def test_twenty_kills_lose_nothing(tmp_path):
    """Each kill comes after a drawn number of lines and a drawn pause. Any moment must do, so timing cannot fail it."""
    draw, planned, told, kills = random.Random(1), there_and_back(list(range(0, 30, 2)), 8), set(), 0
    with Rig(Card(BUILD, tmp_path), tmp_path / "s.db", angles="0:28:2", passes=8) as rig:
        rig.move_s = lambda travel_deg: 0.01
        for _ in range(20):
            with rig.launch("--seconds", 0.5) as run:
                said = "".join(run.stderr.readline() for _ in range(draw.randint(1, 5)))
                time.sleep(draw.uniform(0, 0.05))
                run.kill()
                said += run.stderr.read()
            rig.between_runs()
            told |= set(reported(said))
            assert sql(rig.db, "PRAGMA integrity_check") == [("ok",)] and told <= set(stored(rig.db))
            kills += run.returncode == -signal.SIGKILL
        if sql(rig.db, "SELECT count(*) FROM sweeps WHERE finished") == [(0,)]:
            rig.acquire("--seconds", 0.5)
        assert kills >= 18 and stored(rig.db)[: len(planned)] == planned
        assert_labels_are_true(rig.db, 0.5)  # each search adds about 0.05 degrees


@pytest.mark.parametrize("arm_deg", [4, 4.3, 6, 0, -1.75])
def test_the_arm_is_found_near_the_last_take_or_the_start(rig, arm_deg):
    rig.put(arm_deg)
    rig.acquire()
    assert stored(rig.db) == PLANNED
    assert rig.arm_deg == pytest.approx(0, abs=0.15)


@pytest.mark.parametrize("arm_deg", [1.7, 2, -2])
def test_a_likeness_across_the_rooms_axis_is_not_taken_for_the_arm(tmp_path, arm_deg):
    """At 0 degrees the arm faces a wall, and many paths keep their length as it turns."""
    with Rig(Card(BUILD, tmp_path), tmp_path / "s.db", angles="0:2:2", passes=1) as rig:
        rig.on_move[2] = Rig.alarm
        rig.acquire(status=1)
        rig.put(arm_deg)
        rig.acquire()
        assert rig.arm_deg == pytest.approx(0, abs=0.3)


def test_the_cable_is_not_wound_where_the_circles_ends_meet(tmp_path):
    with Rig(Card(BUILD, tmp_path), tmp_path / "s.db", angles="0:358:358") as rig:
        rig.on_move[3] = Rig.alarm
        rig.acquire(status=1)
        rig.put(-1.5)  # unwound by hand, and now nearer to the sound of 358 degrees than to that of 0
        assert "its cable may be wound" in rig.acquire(status=1)
        rig.put(358)
        rig.acquire()
        assert rig.arm_deg == pytest.approx(0) and min(rig.visited) > -5


def test_an_arm_that_is_elsewhere_gets_no_take(rig):
    rig.put(40)
    assert "Turn the arm back to 0 degrees by hand" in rig.acquire(status=1)
    assert stored(rig.db) == PLANNED[:3] and rig.arm_deg == pytest.approx(40)


@pytest.mark.parametrize(
    "card, words",
    [({"seed": 2}, "the room has changed"), ({"card": "Other"}, "another microphone ('Simulated microphone' at")],
)
def test_another_room_or_microphone_is_not_mixed_in(rig, tmp_path, card, words):
    rig.card = Card(BUILD, tmp_path, **card)
    rig.put(0)
    assert words in rig.acquire(status=1)
    assert stored(rig.db) == PLANNED[:3]
    assert "Sweep 2 is complete, with 4 takes" in rig.acquire("--new", "--passes", 1)


def test_an_arm_that_cannot_be_placed_by_ear_needs_the_users_word(rig):
    rig.put(4)
    rig.units_per_deg = 20  # so that turning changes the sound as little as it would without reflections
    assert "add --trust-arm" in rig.acquire(status=1)
    rig.put(0)
    rig.units_per_deg = 1
    assert "Listening" not in rig.acquire("--trust-arm")
    assert stored(rig.db) == PLANNED
    assert_labels_are_true(rig.db, 0.1)


def test_other_settings_do_not_resume(rig):
    assert "other settings (angles 0:6:2, passes 2, seconds 1)" in rig.acquire("--angles", "0:6:3", status=1)


def test_a_disk_that_fills_up_is_a_clear_stop(tmp_path):
    with Rig(Card(BUILD, tmp_path), tmp_path / "s.db") as rig:
        roomy = rig.card.env
        rig.card.env = roomy | failing_disk(DISK_FULL_AT=150)
        said = rig.acquire(status=1)
        assert "s.db" in said and "disk is full" in said and rig.arm_deg == 0
        assert 0 < len(stored(rig.db)) < 8 and stored(rig.db) == reported(said)
        rig.card.env = roomy
        rig.acquire()
        assert stored(rig.db) == PLANNED
