"""Turntables and their faults."""

import signal
import threading

import pytest
from card import Card
from controller import Controller
from program import BUILD, pinna
from rig import QUICK, Rig, assert_labels_are_true, stored, there_and_back

PLANNED = there_and_back([0, 2, 4, 6], 1)


def make_rig(folder, **options):
    return Rig(Card(BUILD, folder), folder / "s.db", passes=1, **options)


@pytest.mark.parametrize("marlin", [False, True])
def test_a_scaled_axis_on_a_board_that_does_not_restart(tmp_path, marlin):
    with make_rig(tmp_path, marlin=marlin, restarts=False, units_per_deg=-2.5) as rig:
        rig.locked = not marlin
        rig.acquire("--units-per-degree", -2.5, "--baud", 250000)
        assert stored(rig.db) == PLANNED and rig.arm_deg == pytest.approx(0)
        assert_labels_are_true(rig.db, 0.1)


@pytest.mark.parametrize(
    "marlin, fault, words",
    [
        (False, Controller.alarm, "raised an alarm, 'ALARM:1'"),
        (False, Controller.soft_reset, "raised an alarm, 'ALARM:3'"),
        (False, Controller.restart, "was reset"),
        (True, Controller.restart, "was reset"),
        (True, Controller.alarm, "answered 'Error:Printer halted"),
    ],
)
def test_a_fault_in_mid_move_stops_the_sweep_and_the_arm_is_found_again(tmp_path, marlin, fault, words):
    with make_rig(tmp_path, marlin=marlin) as rig:
        rig.on_move[3] = fault
        assert words in rig.acquire(status=1)
        assert stored(rig.db) == PLANNED[:2] and rig.arm_deg == 3
        rig.acquire()
        assert stored(rig.db) == PLANNED
        assert_labels_are_true(rig.db)


def test_a_reset_during_a_take_discards_it(tmp_path):
    class ResetOnArrival(Rig):
        def receive(self, character):
            super().receive(character)
            if character == "?" and self.moves == 3:
                self.restart()

    with ResetOnArrival(Card(BUILD, tmp_path), tmp_path / "s.db") as rig:
        assert "was reset" in rig.acquire(status=1)
        assert stored(rig.db) == PLANNED[:2]


@pytest.mark.parametrize("marlin", [False, True])
def test_a_stale_greeting_from_the_usb_adapter_is_no_reset(tmp_path, marlin):
    class StillBooting(Rig):
        """Its boot loader swallows the first question."""

        booting = True

        def receive(self, character):
            if not self.booting:
                super().receive(character)
            elif character in "?\n":
                self.booting = False
                self.restart()

    with StillBooting(Card(BUILD, tmp_path), tmp_path / "s.db", passes=1, marlin=marlin) as rig:
        rig.acquire()
        assert stored(rig.db) == PLANNED


def test_a_move_that_never_ends_times_out(tmp_path):
    with make_rig(tmp_path) as rig:
        rig.on_move[1] = Controller.stall
        assert "timed out" in rig.acquire("--patience", 2, status=1)
        assert stored(rig.db) == []


def test_a_move_that_marlin_clips_is_noticed(tmp_path):
    with make_rig(tmp_path, marlin=True, angles="0:-4:-2") as rig:
        rig.lowest_x = 0
        assert "stands at X0.000, not X-2.000" in rig.acquire(status=1)
        assert stored(rig.db) == [(0, 1)]


@pytest.mark.parametrize("lists_settings", [True, False])
def test_moves_that_marlin_would_drop_are_made_the_long_way(tmp_path, lists_settings):
    with make_rig(tmp_path, marlin=True, angles="0:3:1", settings={100: 5.2}) as rig:
        rig.lowest_x, rig.lists_settings = 0, lists_settings
        rig.acquire()
        assert stored(rig.db) == there_and_back([0, 1, 2, 3], 1) and rig.arm_deg == 0
        assert_labels_are_true(rig.db, 0.15)  # half a motor step, and half the grid's


def test_a_move_that_marlin_drops_all_the_same_is_noticed(tmp_path):
    with make_rig(tmp_path, marlin=True, settings={100: 5.2}) as rig:
        rig.fewest_steps = 12
        assert "stands at X0.000, not X2.000" in rig.acquire(status=1)
        assert stored(rig.db) == [(0, 1)]


@pytest.mark.parametrize("options", [{"settings": {110: 60}}, {"settings": {13: 1}}, {"boot_s": 8}])
def test_a_capped_feed_reports_in_inches_and_a_slow_start_are_allowed_for(tmp_path, options):
    with make_rig(tmp_path, angles="0:2:2", **options) as rig:
        rig.acquire("--turn-speed", 100, "--patience", 1.5 if options.get("settings") == {110: 60} else 10)
        assert stored(rig.db) == PLANNED[:2]


def test_a_controller_that_lists_no_settings_is_taken_as_it_is(tmp_path):
    with make_rig(tmp_path, angles="0:2:2") as rig:
        rig.lists_settings = False
        rig.acquire()
        assert stored(rig.db) == PLANNED[:2]


@pytest.mark.parametrize("settings, cure", [({1: 25}, "$1=255"), ({20: 1, 22: 1}, "$20=0"), ({22: 5}, "$22=0")])
def test_settings_that_would_spoil_a_sweep_are_refused_before_any_move(tmp_path, settings, cure):
    with make_rig(tmp_path, settings=settings) as rig:
        assert cure in rig.acquire(status=1) and rig.moves == 0
        assert cure in pinna("doctor", *QUICK, "--turntable", rig.spec, env=rig.card.env, status=1).stdout


@pytest.mark.parametrize("marlin, number", [(False, signal.SIGINT), (True, signal.SIGTERM)])
def test_a_signal_stops_the_table_and_a_second_sweep_is_refused(tmp_path, marlin, number):
    with make_rig(tmp_path, marlin=marlin) as rig:
        moving = threading.Event()
        rig.on_move[3] = lambda _: (rig.stall(), moving.set())
        with rig.launch("--patience", 600) as first:
            moving.wait()
            with rig.launch() as second:
                assert "another sweep is running" in second.communicate()[1]
            with rig.launch("--db", tmp_path / "other.db") as third:
                assert "in use by another program" in third.communicate()[1]
            first.send_signal(number)
            assert "pinna: interrupted" in first.communicate()[1] and first.returncode == 1
        rig.between_runs()
        assert (rig.halts, rig.arm_deg, stored(rig.db)) == (1, 3, PLANNED[:2])


def test_a_signal_cuts_the_probe_short(tmp_path):
    with Rig(Card(BUILD, tmp_path, speed=0.1), tmp_path / "s.db") as rig, rig.launch("--seconds", 10) as run:
        while not rig.card.played.exists() or rig.card.played.stat().st_size < 4 * 6000:
            threading.Event().wait(0.01)
        run.terminate()
        assert "pinna: interrupted" in run.communicate()[1]
        assert rig.card.played.stat().st_size < 4 * 160000 and stored(rig.db) == []


def script(folder, body):
    path = folder / "turn $(the) table;"
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return f"command:{path}"


def test_a_program_moves_the_table_and_is_checked_by_ear_on_resuming(tmp_path):
    with make_rig(tmp_path, angles="-2:4:2") as rig:
        turn = f'echo "0 $1 azimuth" >> {rig.card.script}'
        failing = script(tmp_path, f'[ "$1" = 2 ] && exit 3\n{turn}')
        assert "exited with status 3 on the way to 2 degrees" in rig.acquire("--turntable", failing, status=1)
        slipped = script(tmp_path, turn.replace("$1", "$(($1 + 1))"))
        assert "0 degrees sounds different now" in rig.acquire("--turntable", slipped, status=1)
        rig.acquire("--turntable", script(tmp_path, turn))
        assert stored(rig.db) == there_and_back([-2, 0, 2, 4], 1)
        assert_labels_are_true(rig.db, 0.1)


def test_a_program_that_hangs_is_ended_with_its_children(tmp_path):
    with make_rig(tmp_path) as rig:
        hanging = script(tmp_path, "sleep 1000")  # left alive, it would hold pinna's standard error open
        said = rig.acquire("--turntable", hanging, "--turn-speed", 360, "--patience", 0.5, status=1)
        assert "did not end within 2.5 s" in said
