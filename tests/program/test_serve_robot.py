"""What a robot asks of serve: a recording in place of the microphone, its head's angle, and the talker's voice."""

import json
import os
import socket
import subprocess
import time

import numpy as np
import pytest
import soundfile as sf

from card import BOARDS, Card
from open_air import apart_deg, as_respeaker, heard, voice, write
from program import BUILD, json_lines, pinna
from service import SCHEMA, SERVE, Running, Service
from simulated import Talker

ARRAY = ("--array", "respeaker-usb")


@pytest.fixture
def talk(tmp_path):
    return write(tmp_path / "talk.wav", as_respeaker(heard(voice(2), 70)))


def talking_card(folder, **settings):
    talker = Talker(70, sound=write(folder / "v.wav", voice(8)))
    return Card(BUILD, folder / "card", **BOARDS["respeaker-usb"] | settings).talker(0, talker)


@pytest.fixture
def card(tmp_path):
    return talking_card(tmp_path, speed=2)


def as_written(samples):
    return np.frombuffer(samples, "<i2") / 32768


@pytest.mark.parametrize("rate_hz, lines_per_s", [(16000, 10), (44100, 7), (48000, 50)])
def test_a_replay_gives_the_lines_that_locate_gives(tmp_path, rate_hz, lines_per_s):
    path = write(tmp_path / "talk.wav", as_respeaker(heard(voice(2), np.linspace(70, 90, 32000))), rate_hz)
    live = json_lines("serve", *ARRAY, "--replay", path, "--lines-per-second", lines_per_s)
    filed = json_lines("locate", *ARRAY, "--every", repr(1 / lines_per_s), path)
    assert len(live) >= len(filed) == 2 * lines_per_s and apart_deg(filed[-1]["talker"]["azimuth_deg"], 90) < 3
    for one, other in zip(live, filed):
        SCHEMA.validate(one)
        assert {key: one[key] for key in one.keys() - {"seq", "time"}} == {
            key: other[key] for key in other.keys() - {"file", "time_s"}
        }


def test_a_replay_takes_chosen_channels_from_a_pipe(talk):
    done = pinna("serve", *ARRAY, "--replay", "-", "--channel", "1-4", input=talk.read_bytes(), text=False)
    assert apart_deg(json.loads(done.stdout.splitlines()[-1])["talker"]["azimuth_deg"], 70) < 2


def test_a_replay_from_a_stalled_pipe_can_be_stopped(talk, tmp_path):
    with Running(tmp_path, SERVE, "serve", *ARRAY, "--replay", "-", stdin=subprocess.PIPE) as service:
        service.process.stdin.write(talk.read_bytes()[:30000])
        service.process.stdin.flush()
        service.read_line()
    service.process.stdin.close()


def test_a_recording_that_is_cut_short_ends_in_an_error(talk, tmp_path):
    sf.write(tmp_path / "talk.flac", *sf.read(talk))
    os.truncate(tmp_path / "talk.flac", (tmp_path / "talk.flac").stat().st_size // 4)
    assert "talk.flac" in pinna("serve", *ARRAY, "--replay", tmp_path / "talk.flac", status=1).stderr


@pytest.mark.parametrize(
    "arguments, status, cause",
    [
        (("--replay", "talk.wav"), 2, "--array"),
        ((*ARRAY, "--replay", "talk.wav", "--mic", "mic"), 2, "only one of them"),
        ((*ARRAY, "--replay", "absent.wav"), 1, "absent.wav"),
        (("--array", "respeaker", "--replay", "talk.wav"), 1, "respeaker-usb"),
        ((*ARRAY, "--replay", "talk.wav", "--yaw", "yaw.csv"), 2, "has no port"),
        ((*ARRAY, "--replay", "talk.wav", "--voice", "out.wav"), 2, "alsa:PCM"),
        ((*ARRAY, "--replay", "talk.wav", "--voice", "./talk.wav"), 1, "not a named pipe"),
        ((*ARRAY, "--replay", "talk.wav", "--voice", "-", "--stdout"), 2, "cannot both"),
    ],
)
def test_mistakes_are_named_and_harm_no_file(talk, arguments, status, cause):
    before = talk.read_bytes()
    assert cause in pinna("serve", *arguments, status=status, cwd=talk.parent).stderr
    assert talk.read_bytes() == before and list(talk.parent.iterdir()) == [talk]


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
def test_the_yaw_turns_the_frame_and_its_lack_widens_sigma(tmp_path, kind):
    card = talking_card(tmp_path, speed=1)
    with Service(tmp_path / "none.db", card, "--yaw", 0) as service, socket.socket(type=kind) as robot:
        robot.connect(("127.0.0.1", service.port("yaw")))
        assert service.until(status="ok")["sigma_deg"] > 90

        def follow(text, is_reached):
            while not is_reached(service.next()):
                robot.send(text())

        def faces(line, azimuth_deg):
            talker = line["talker"]
            return talker and talker["sigma_deg"] < 15 and apart_deg(talker["azimuth_deg"], azimuth_deg) < 4

        follow(lambda: b'nonsense\n{"yaw_deg":"x"}\n' + b"x" * 3000 + b"\n", lambda line: "not JSON" in service.log)
        follow(lambda: b'{"yaw_deg":40,"time":5}\n', lambda line: "set the clocks" in service.log)
        follow(lambda: b'{"yaw_deg":40}\r\n', lambda line: faces(line, 110))
        follow(lambda: b'{"time":%f,"yaw_deg":-330}\n' % time.time(), lambda line: faces(line, 100))
        follow(lambda: b"\n", lambda line: line["talker"]["sigma_deg"] > 60)
        service.logged("no readings are coming|not JSON")


def test_a_web_page_cannot_turn_the_head(card, tmp_path):
    with Service(tmp_path / "none.db", card, "--yaw", 0) as service:
        with socket.create_connection(("127.0.0.1", service.port("yaw"))) as browser:
            browser.sendall(b'POST / HTTP/1.1\r\nHost: x\r\n\r\n{"yaw_deg":40}\n')
            assert browser.recv(1) == b""
        service.until(status="ok")
        assert "readings are coming\n" not in service.log.replace("no readings", "")


def test_the_voice_on_standard_output_is_the_one_that_separate_writes(talk, tmp_path):
    live = as_written(pinna("serve", *ARRAY, "--replay", talk, "--voice", "-", text=False).stdout)
    pinna("separate", *ARRAY, talk, tmp_path / "voices")
    filed = sf.read(tmp_path / "voices" / "talker.wav")[0]
    lag = np.argmax(np.correlate(live[:20000], filed[:18000], "valid"))
    assert lag <= 0.064 * 16000 and np.abs(live[lag:][: len(filed)] - filed).max() < 1e-4 < filed.std()


def assert_is_the_voice(samples):
    """It is some stretch of what the talker said, but for the room's echoes."""
    said, got = np.tile(voice(8), 2), as_written(samples)
    products = np.fft.irfft(np.fft.rfft(said) * np.conj(np.fft.rfft(got, len(said))))
    start = np.argmax(np.abs(products[: len(said) // 2]))
    assert abs(np.corrcoef(said[start:][: len(got)], got)[0, 1]) > 0.5


@pytest.mark.parametrize("kind", ["tcp", "unix", "pipe"])
def test_the_voice_reaches_one_reader_after_another(card, tmp_path, kind):
    name = {"tcp": "tcp:0", "unix": f"unix:{tmp_path}/voice", "pipe": tmp_path / "voice"}[kind]

    def connect():
        if kind == "pipe":
            assert (tmp_path / "voice").stat().st_mode & 0o077 == 0
            return (tmp_path / "voice").open("rb")
        with socket.socket(socket.AF_INET if kind == "tcp" else socket.AF_UNIX) as reader:
            reader.connect(("127.0.0.1", service.port("voice")) if kind == "tcp" else str(tmp_path / "voice"))
            return reader.makefile("rb")

    with Service(tmp_path / "none.db", card, "--voice", name) as service:
        service.until(status="ok")
        for _ in range(2):
            with connect() as reader:
                assert_is_the_voice(reader.read(32000))


def test_a_reader_that_is_not_reading_holds_up_no_line_and_is_kept_no_old_sound(tmp_path):
    os.mkfifo(tmp_path / "voice")
    stuck = os.open(tmp_path / "voice", os.O_RDONLY | os.O_NONBLOCK)
    card = talking_card(tmp_path, speed=0)
    with Service(tmp_path / "none.db", card, *ARRAY, "--voice", tmp_path / "voice") as service:
        service.until(seq=150)
    assert 0 < len(os.read(stuck, 1 << 20)) <= 32000 // 10
    os.close(stuck)


def test_the_voice_is_played_at_the_loudspeakers_own_rate(tmp_path):
    card = talking_card(tmp_path, speaker_rate=48000, speed=1).at(0, "gain", 0)
    pinna("serve", "--mic", "mic", "--count", 20, "--voice", "alsa:speaker", env=card.env)
    played = np.fromfile(card.played, np.float32)
    assert len(played) > 1.5 * 48000
    assert_is_the_voice((played[::3] * 32768).astype("<i2").tobytes())


def test_the_service_ends_with_the_only_reader_of_its_voice(card):
    command = [SERVE, "serve", "--mic", "mic", "--voice", "-"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=card.env) as service:
        service.stdout.read(1000)
        service.stdout.close()
        assert service.wait() == 0


@pytest.mark.parametrize("device", [{}, BOARDS["respeaker-4"]])
def test_the_voice_needs_neither_a_model_nor_a_sure_azimuth(tmp_path, device):
    card = Card(BUILD, tmp_path / "card", **device, speed=4)
    card.talker(0, Talker(70, sound=write(tmp_path / "v.wav", voice(8))))
    samples = pinna("serve", "--mic", "mic", "--count", 50, "--voice", "-", env=card.env, text=False).stdout
    assert_is_the_voice(samples[-64000:])
    assert as_written(samples[-64000:]).std() > 0.5 * as_written(samples[:48000]).std()


def test_neither_the_voice_nor_the_yaw_nor_the_playback_makes_the_audio_thread_allocate(tmp_path):
    def allocations(count):
        (tmp_path / str(count)).mkdir()
        card = talking_card(tmp_path / str(count), rate=48000, speed=0, source="noise").talker(4, Talker(200), 1)
        env = {"LD_PRELOAD": str(BUILD / "aids/allocations.so"), "ASAN_OPTIONS": "verify_asan_link_order=0"}
        options = (*ARRAY, "--count", count, "--voice", "tcp:0", "--yaw", 0)
        with Service(tmp_path / "none.db", card, *options, env=env) as service:
            service.until(seq=count)
            service.process.wait()
        return int(service.logged(r"allocations: (\d+)")[1])

    assert 0 < allocations(30) == allocations(80)
