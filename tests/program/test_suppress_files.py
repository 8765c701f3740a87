"""What pinna suppress does with files, pipes, sound cards and the store, and when they fail."""

import io
import os
import signal
import subprocess
import time

import numpy as np
import pytest
import soundfile as sf
from card import Card
from mixtures import RATE, decibels, mixture
from program import BUILD, PINNA, pinna
from scipy.signal import correlate, resample_poly
from stores import failing_disk, flip_bit_within, listed, sql

BOTH_WAYS = pytest.mark.parametrize("way", ["--no-stream", "--stream"])


@pytest.fixture
def case(tmp_path, monkeypatch):
    """noisy.wav and examples.wav, in the working folder."""
    monkeypatch.chdir(tmp_path)
    case = mixture("keyboard", 2)
    case.examples = case.examples[:2 * RATE]
    case.save(tmp_path)
    return case


def read(path):
    return sf.read(path)[0]


def cleaned(*options, sound=None, rate=RATE, subtype="FLOAT"):
    if sound is not None:
        sf.write("noisy.wav", sound, rate, subtype)
    pinna("suppress", *options, "noisy.wav", "out.wav")
    return read("out.wav")


@BOTH_WAYS
@pytest.mark.parametrize("rate, channels, subtype", [(4000, 1, "PCM_16"), (11025, 3, "PCM_24"), (192000, 1, "FLOAT")])
def test_the_output_has_the_inputs_form(case, way, rate, channels, subtype):
    sound = np.outer(resample_poly(case.noisy, rate, RATE)[:-3], [1, 0, -0.5][:channels])
    output = cleaned(way, "--examples=examples.wav", "--residual=rest.flac", sound=sound, rate=rate, subtype=subtype)
    info = sf.info("out.wav")
    assert (info.samplerate, info.channels, info.frames, info.subtype) == (rate, channels, len(sound), subtype)
    assert abs(output + read("rest.flac") - read("noisy.wav")).max() < 1e-4
    first, clean = output.reshape(sound.shape)[:, 0], resample_poly(case.clean, rate, RATE)[:-3]
    assert decibels(sound[:, 0] - clean, first - clean) > (1 if rate >= 8000 else -0.5)  # and so it is aligned
    if channels == 3:
        assert not output[:, 1].any() and decibels(first, first + 2 * output[:, 2]) > 30


@BOTH_WAYS
def test_silence_and_very_short_files_lose_nothing(case, way):
    assert np.array_equal(cleaned(way, sound=np.zeros(RATE)), np.zeros(RATE))
    for frames in 1, 100, 129, 1000:
        sound = case.clean[RATE // 2:][:frames]
        output = cleaned(way, "--examples=examples.wav", sound=sound)
        assert len(output) == frames and np.sum((output - sound) ** 2) < 0.05 * np.sum(sound**2)


@BOTH_WAYS
def test_the_level_does_not_matter(case, way):
    usual = cleaned(way, "--examples=examples.wav")
    for scale in 1e-3, 2.0**31:
        assert decibels(usual, cleaned(way, "--examples=examples.wav", sound=scale * case.noisy) / scale - usual) > 25


@BOTH_WAYS
def test_odd_sounds_give_finite_output_that_does_not_clip(case, way):
    rng, n = np.random.default_rng(0), np.arange(RATE)
    impulses, square = 0.98 * (n % 2000 == 500), 0.98 * np.sign(np.sin(n / 20))
    overdriven, burst = np.clip(30 * case.noisy, -0.98, 0.98), rng.uniform(-0.98, 0.98, RATE) * (n > 8000)
    for sound in impulses, square, overdriven, burst, 0.5 + 0 * n, impulses * 1e-30:
        assert abs(cleaned(way, sound=sound)).max() < 0.999


def test_a_recording_may_end_with_a_block(case):
    for frames in 3760 * 32 + np.array([-160, -1, 0, 1]):  # a block, in hops of 32 frames
        sound = 0.1 * np.sin(np.arange(frames)) * np.sin(np.arange(frames) / 1000).clip(0) ** 2
        sound += np.random.default_rng(1).normal(0, 1e-4, frames)
        assert decibels(sound, cleaned(sound=sound, rate=4000) - sound) > 25


@BOTH_WAYS
def test_in_place_and_through_pipes(case, tmp_path, way):
    expected = cleaned(way)
    piped = pinna("suppress", way, "-", "-", input=(tmp_path / "noisy.wav").read_bytes(), text=False).stdout
    assert np.array_equal(read(io.BytesIO(piped)), expected)
    pinna("suppress", way, "noisy.wav", "noisy.wav")
    assert np.array_equal(read("noisy.wav"), expected)


def test_a_stream_answers_before_its_pipe_ends(case, tmp_path):
    header, hop_bytes = 44, 2 * 128
    command = [PINNA, "suppress", "--stream", "-", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        process.stdin.write((tmp_path / "noisy.wav").read_bytes()[:header + 6 * hop_bytes])
        process.stdin.flush()
        assert len(process.stdout.read(header + hop_bytes)) == header + hop_bytes
        process.kill()


def microphone(tmp_path, **settings):
    return Card(BUILD, tmp_path / "card", **{"file": tmp_path / "noisy.wav", "speed": 0} | settings)


def test_from_a_microphone(case, tmp_path):
    expected = cleaned("--stream", "--examples=examples.wav")
    pinna("suppress", "--examples=examples.wav", "--duration=2", "alsa:mic", "live.wav", env=microphone(tmp_path).env)
    assert decibels(expected, read("live.wav") - expected) > 30


@pytest.mark.parametrize("rate", [16000, 48000])
def test_to_a_loudspeaker(case, tmp_path, rate):
    expected = resample_poly(cleaned("--stream"), rate, RATE)
    card = microphone(tmp_path, speaker_rate=rate)
    pinna("suppress", "noisy.wav", "alsa:speaker", env=card.env)
    played = np.fromfile(card.played, np.float32)
    assert np.argmax(correlate(played, expected, "valid")) == 0
    assert decibels(expected, played[:len(expected)] - expected) > 25


def test_what_a_microphone_gave_is_kept_when_it_fails(case, tmp_path):
    card = microphone(tmp_path).at(0.3, "overrun").at(1, "unplug")
    message = pinna("suppress", "alsa:mic", "live.wav", env=card.env, status=1).stderr
    assert "lost sound 1 time" in message and "unplugged" in message
    assert 0.5 < sf.info("live.wav").duration < 1.1


def test_ctrl_c_ends_a_microphones_file_in_good_order(case, tmp_path):
    command, partial = [PINNA, "suppress", "alsa:mic", "live.wav"], tmp_path / "live.wav.pinna-partial"
    with subprocess.Popen(command, env=microphone(tmp_path, speed=4).env) as process:
        while process.poll() is None and not (partial.exists() and partial.stat().st_size > 10000):
            time.sleep(0.02)
        process.send_signal(signal.SIGINT)
    assert process.returncode == 0 and read("live.wav").any()


def test_examples_are_kept_under_a_name(case, tmp_path):
    db, name = tmp_path / "s.db", "desk'; DROP TABLE transients; --"
    keep = ["suppress", "--db", db, "--transients", name, "--examples"]
    for _ in range(2):
        pinna(*keep, "examples.wav")
    assert listed(db, "transients", "transient", "name", "seconds") == [(1, name, 2)]
    assert np.array_equal(cleaned("--db", db, "--transients", name), cleaned("--examples=examples.wav"))
    sf.write("others.wav", case.transient, RATE)
    assert "has other transients named" in pinna(*keep, "others.wav", status=1).stderr
    use = ["suppress", "--db", db, "noisy.wav", "out.wav", "--transients"]
    assert "no transients named 'door'" in pinna(*use, "door", status=1).stderr
    flip_bit_within(db, sql(db, "SELECT substr(bytes, 6001) FROM transients")[0][0])
    assert "damaged" in pinna(*use, name, status=1).stderr
    assert "damaged" in pinna("backup", "--db", db, "copy.db", status=1).stderr
    pinna("drop", "--db", db, "transient", 1)
    assert listed(db, "transients", "name") == []


def test_one_example_is_enough(case):
    sf.write("one.wav", case.transient[case.starts[0]:][:1200], RATE)
    assert case.transient_gain_db(cleaned("--examples=one.wav")) > 4


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("arguments, status, words", [
    ("noisy.wav", 2, "needs IN and OUT"),
    ("--transients=x noisy.wav out.wav", 2, "needs --db"),
    ("--channel=1 noisy.wav out.wav", 2, "--channel is for a microphone"),
    ("--duration=1 - out.wav", 2, "--duration is for a microphone"),
    ("--capture-rate=8000 noisy.wav out.wav", 2, "--capture-rate is for a microphone"),
    ("alsa:file:noisy.wav out.wav", 1, "has ALSA overwrite a file"),
    ("alsa:plug:file:noisy.wav out.wav", 1, "has ALSA overwrite a file"),
    ("noisy.wav alsa:tee:null,examples.wav", 1, "has ALSA overwrite a file"),
    ("--residual=./noisy.wav noisy.wav out.wav", 2, "IN and --residual are both"),
    ("--examples=examples.wav noisy.wav examples.wav", 2, "OUT and --examples are both"),
    ("--events=- noisy.wav -", 2, "OUT and --events are both"),
    ("--examples=silent.wav noisy.wav out.wav", 1, "silent.wav: there is no transient"),
    ("--examples=silent.wav --db=s.db --transients=x", 1, "no transient"),
    ("--examples=long.wav noisy.wav out.wav", 1, "120 s"),
    ("wide.wav out.wav", 1, "1536000 samples a second"),
    ("nan.wav out.wav", 1, "NaN"),
    ("--stream nan.wav out.wav", 1, "NaN"),
    ("--report=absent/r.html noisy.wav out.wav", 1, "absent/r.html"),
    ("noisy.wav out.txt", 1, "must end in"),
])
def test_a_refusal_names_the_cause_and_changes_nothing(case, tmp_path, arguments, status, words):
    sf.write("out.wav", case.clean, RATE)
    sf.write("silent.wav", np.zeros(RATE), RATE)
    sf.write("long.wav", np.zeros(121 * 4000), 4000)
    sf.write("wide.wav", np.zeros((10, 33)), 48000)
    sf.write("nan.wav", np.append(case.noisy, np.nan), RATE, "FLOAT")
    before = contents(tmp_path)
    assert words in pinna("suppress", *arguments.split(), status=status).stderr
    assert contents(tmp_path) == before


def test_a_kill_before_the_end_leaves_the_input_whole(case, tmp_path):
    before = read("noisy.wav")
    pinna("suppress", "noisy.wav", "noisy.wav", env=os.environ | failing_disk(DISK_KILLS_AT=1), status=-signal.SIGKILL)
    assert np.array_equal(read("noisy.wav"), before)


def test_a_full_disk_is_named(case):
    assert "No space left" in pinna("suppress", "--events=/dev/full", "noisy.wav", "out.wav", status=1).stderr
    assert "No space left" in pinna("suppress", "noisy.wav", "/dev/full", status=1).stderr
