"""The service's lines, and how it outlives its microphone and its store."""

import math
import os
import re
import shutil
import signal
import subprocess
from datetime import datetime, timezone
from pathlib import Path

import pytest

from card import Card
from program import BUILD, json_lines, pinna
from service import SANITIZER, SCHEMA, SERVE, SOURCE_DEG, Service, noisy_card, phases, serve_lines, unbroken
from simulated import BOARD, Talker, queries
from stores import sql


def test_lines_are_numbered_stamped_and_go_on_in_silence(arc, tmp_path):
    card = noisy_card(tmp_path, format="S24_3LE", rate=44100, channels=2, live_channel=1, speed=0).at(2, "gain", 0)
    before = datetime.now(timezone.utc).timestamp()
    lines = serve_lines(arc, card, 150, "--lines-per-second", 25, env={"TZ": "Asia/Tokyo"})
    for line in lines:
        SCHEMA.validate(line)
        assert before - 1 < datetime.fromisoformat(line["time"]).timestamp() < datetime.now(timezone.utc).timestamp()
    assert lines[0]["seq"] == 1 and unbroken(lines)
    assert all(abs(line["azimuth_deg"] - SOURCE_DEG) < 1 for line in lines[25:50])
    assert phases(lines[63:]) == ["silent"]  # half a second after the sound stopped


def test_offset_and_direction_give_the_robots_frame(arc, tmp_path):
    line = serve_lines(arc, noisy_card(tmp_path, speed=0), 10, "--offset", -90, "--clockwise")[-1]
    assert line["azimuth_deg"] == pytest.approx(-90 - SOURCE_DEG, abs=1)
    assert line["azimuth_rad"] == pytest.approx(math.radians(line["azimuth_deg"]), abs=1e-4)


def test_it_outlives_a_late_microphone_an_overrun_and_an_unplug(arc, tmp_path):
    card = noisy_card(tmp_path).at(0, "unplug")
    with Service(arc, card) as service:
        assert service.until(status="no_mic")["model"] == 1
        card.at(0, "plug")
        service.until(status="ok")
        for fault in ("overrun", "suspend"):
            card.at(0, fault)
            service.until(status="unknown", level_dbfs=None)
            service.until(status="ok")
        card.at(0, "unplug")
        service.until(status="no_mic")
        card.at(0, "azimuth", 44).at(0, "plug")
        assert service.until(status="ok")["azimuth_deg"] == pytest.approx(44, abs=1)  # nothing stale
    assert unbroken(service.lines)
    assert service.log.count("mic: Simulated microphone, 16000 Hz") == 2
    assert "unplugged" in service.log and "at least 2 so far" in service.log
    assert len(service.log.splitlines()) <= 8  # changes of state, and no estimates


def test_a_microphone_that_gives_only_zeros_is_no_microphone(arc, tmp_path):
    card = noisy_card(tmp_path, speed=0).rewire(1, "-").rewire(5, "0")
    with Service(arc, card, "--count", 70) as service:
        service.until(seq=70)
    assert phases(service.lines[20:29]) == ["silent"] and phases(service.lines[32:49]) == ["no_mic"]
    assert phases(service.lines[60:]) == ["ok"]
    assert re.search("mic: .* nothing but digital silence.*\nmic: Simulated microphone, 16000 Hz", service.log)


def test_speech_that_no_longer_fits_the_calibration_is_reported(arc, tmp_path):
    card = Card(BUILD, tmp_path, seed=2, speed=0).talker(0, Talker(30))  # another room
    with Service(arc, card, "--count", 600) as service:
        service.logged("^calibration: speech is heard, but no longer fits")


def test_it_finds_a_microphone_that_alsa_defines_only_once_it_is_plugged_in(arc, tmp_path):
    card, first, later = noisy_card(tmp_path), tmp_path / "alsa.conf", tmp_path / "card.conf"
    first.write_text(f'@hooks [ {{ func load files [ "{later}" ] errors false }} ]')  # as for each model of card
    with Service(arc, card, env={"ALSA_CONFIG_PATH": str(first)}) as service:
        service.until(status="no_mic")
        os.replace(card.env["ALSA_CONFIG_PATH"], later)
        service.until(status="ok")


def test_it_waits_for_a_model_and_swaps_models_without_a_gap(arc, tmp_path):
    store = tmp_path / "late.db"
    with Service(store, noisy_card(tmp_path)) as service:
        assert service.until(status="no_model", seq=5)["level_dbfs"] == pytest.approx(-34, abs=4)
        assert not store.exists()
        shutil.copy(arc, store)
        service.until(status="ok", model=1)
        first_answer = len(service.lines)
        pinna("train", "--db", store)
        service.until(model=2)
        pinna("use", "--db", store, 1)
        service.until(model=1)
    assert unbroken(service.lines)
    assert phases(service.lines[first_answer:]) == ["ok"]


def test_a_store_that_is_copied_over_is_taken_up_though_its_model_has_the_same_number(arc, circle, tmp_path):
    store = shutil.copy(arc, tmp_path / "pinna.db")
    with Service(store, noisy_card(tmp_path).at(0, "azimuth", 200)) as service:
        service.until(seq=10, status="unknown", model=1)
        shutil.copy(circle, store)
        assert service.until(status="ok", model=1)["azimuth_deg"] == pytest.approx(200, abs=1)


def test_a_damaged_or_missing_store_leaves_the_model_in_use(arc, tmp_path):
    store, damaged = shutil.copy(arc, tmp_path / "pinna.db"), shutil.copy(arc, tmp_path / "damaged.db")
    sql(damaged, "UPDATE models SET checksum = checksum + 1")
    with Service(store, noisy_card(tmp_path)) as service:
        service.until(status="ok")
        first_answer = len(service.lines)
        os.replace(damaged, store)
        service.logged("model: keeping number 1: .*damaged")
        os.remove(store)
        service.logged("model: keeping number 1: .*no store")
        service.until(seq=len(service.printed.splitlines()) + 5)
    assert phases(service.lines[first_answer:]) == ["ok"]


@pytest.mark.parametrize("name, reported", [("Simulated microphone", None), ("UMIK-1", True)])
def test_another_microphone_than_the_calibrated_one_is_reported(arc, tmp_path, name, reported):
    store = shutil.copy(arc, tmp_path / "pinna.db")
    sql(store, "UPDATE models SET microphone = 'Simulated microphone'")
    with Service(store, noisy_card(tmp_path, card=name)) as service:
        assert service.until(status="ok").get("other_mic") == reported
    assert ("this is 'UMIK-1', but the model was calibrated with 'Simulated" in service.log) == bool(reported)
    assert ("calibrate with this one" in service.log) == bool(reported)


@pytest.mark.skipif(SANITIZER != "check", reason="counts through the address sanitizer")
@pytest.mark.parametrize("cue", ["ripple", "echo", "array"])
def test_the_audio_thread_stops_allocating_once_it_runs(request, tmp_path, cue):
    store = request.getfixturevalue({"ripple": "arc", "echo": "circle", "array": "board"}[cue])
    microphone, distance_m = BOARD if cue == "array" else {}, 1.3 if cue == "echo" else 2

    def allocations(count):
        card = Card(BUILD, tmp_path / str(count) / "card", rate=48000, speed=0, **microphone)
        for time_s, azimuth_deg in (0, SOURCE_DEG), (4, 40), (6, 200):
            card.talker(time_s, Talker(azimuth_deg, distance_m, 0, sound="noise"))
        card.talker(8, Talker(0, gain=0))
        env = {"LD_PRELOAD": str(BUILD / "aids/allocations.so"), "ASAN_OPTIONS": "verify_asan_link_order=0"}
        with Service(store, card, "--count", count, "--http", 0, env=env) as service:
            service.until(status="ok", cue=cue)
            service.until(seq=count)
            service.process.wait()
        return int(service.logged(r"allocations: (\d+)")[1])

    assert 0 < allocations(30) == allocations(100)


def thread_ticks(process_id):
    """The CPU time of each thread that pinna did not name, but for the first."""
    threads = (task for task in Path(f"/proc/{process_id}/task").iterdir() if task.name != str(process_id))
    facts = ((task.name, (task / "stat").read_text().split()) for task in threads)
    return {name: (stat[2], int(stat[13]) + int(stat[14])) for name, stat in facts if stat[1] == "(pinna)"}


@pytest.mark.skipif(SANITIZER != "check", reason="the thread sanitizer has a thread of its own")
@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT])
def test_openblas_threads_neither_spin_nor_swallow_a_signal(circle, tmp_path, ending):
    card = noisy_card(tmp_path, seed=2)  # sound from another room calls for the largest products
    with Service(circle, card, env={"OPENBLAS_NUM_THREADS": "2"}) as service:
        service.until(seq=1)
        service.while_alive(lambda: all(state == "S" for state, _ in thread_ticks(service.process.pid).values()))
        asleep = thread_ticks(service.process.pid)
        service.until(seq=service.lines[-1]["seq"] + 40)
        assert thread_ticks(service.process.pid) == asleep
        service.process.send_signal(ending)
        service.process.wait()


def test_it_ends_quietly_with_its_reader_and_loudly_on_a_full_disk(arc, tmp_path):
    command, env = [SERVE, "serve", "--db", arc, "--mic", "mic"], noisy_card(tmp_path).env
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
    assert process.returncode == 0
    with open("/dev/full", "w") as full:
        done = subprocess.run(command, env=env, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "pinna: standard output: No space left on device" in done.stderr


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        (["--listen", "localhost"], 2, "has no port"),
        (["--http", "http://localhost:80"], 2, "is not an address"),
        (["--udp", "70000"], 2, "above 65535"),
        (["--listen=0"] * 17, 2, "at most 16 times"),
        (["--lines-per-second", 0], 2, "from 1 to 50"),
        (["--no-stdout"], 1, "no other output"),
        (["--listen", "./" + "x" * 200], 1, "at most 107 bytes"),
        (["--mqtt", 0, "--mqtt-topic", "a/#"], 1, "neither + nor #"),
        (["--mqtt", 0, "--mqtt-password-file", "x"], 1, "needs a user"),
        (["--mqtt", 0, "--mqtt-user", "a", "--mqtt-password-file", "absent"], 1, "absent: No such file"),
        (["--mqtt", 0, "--mqtt-ca", "absent"], 1, "absent: No such file"),
    ],
)
def test_a_mistake_is_named_at_the_start(tmp_path, arguments, status, words):
    assert words in pinna("serve", "--db", "x.db", *arguments, status=status, cwd=tmp_path).stderr


def test_the_lines_of_locate_keep_to_the_schema_too(arc, tmp_path):
    sounds = *queries(tmp_path / "sounds", [SOURCE_DEG, 200]), tmp_path / "absent.wav"
    lines = json_lines("locate", "--db", arc, *sounds, status=1)
    lines += json_lines("locate", "--db", arc, "--every", 0.25, *sounds, status=1)
    for line in lines:
        SCHEMA.validate(line)
    assert {"ok", "unknown", "error"} <= set(phases(lines))
    assert not any(SCHEMA.is_valid(lines[0] | flaw) for flaw in ({"status": "silent"}, {"sigma_deg": None}))


@pytest.mark.optimised
def test_the_live_demo_follows_its_wandering_talker(tmp_path):
    """The talker stands at 30 degrees for 2 s, and then walks at 5 degrees a second. A start takes 0.5 s to hear."""
    assert "--http needs --live" in pinna("demo", tmp_path / "demo", "--http", 0, status=2).stderr
    lines = json_lines("demo", tmp_path / "demo", "--live", "--one-mic", "--count", 40)
    for line in lines[10:]:
        SCHEMA.validate(line)
        assert line["talker"]["azimuth_deg"] == pytest.approx(30 + 5 * max(line["seq"] / 10 - 2, 0), abs=3)
