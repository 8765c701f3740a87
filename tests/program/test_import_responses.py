"""Calibrating from impulse responses and recorded sine sweeps."""

from pathlib import Path

import numpy as np
import pytest
import soundfile as sf
from program import json_lines, pinna
from scipy import signal
from stores import listed, sql

RATE = 16000
SWEEP = 0.02 * signal.chirp(np.arange(RATE) / RATE, 50, 1, 7900, "logarithmic")


def response(azimuth_deg):
    """Of a source 2 m away, at a microphone with 40 mirror images."""
    random = np.random.default_rng(3)
    images = np.r_[0, random.uniform(3, 12, 40) * np.exp(2j * np.pi * random.random(40))]
    paths_m = abs(images - 2 * np.exp(1j * np.radians(azimuth_deg)))
    return (1 / paths_m) @ np.sinc(np.arange(RATE // 16) - RATE * paths_m[:, None] / 343)


def write_manifest(folder, sounds):
    for name, sound in sounds.items():
        sf.write(folder / f"{name}.wav", sound, RATE, "FLOAT")
    (folder / "m.csv").write_text("file,azimuth_deg\n" + "".join(f"{name}.wav,{name}\n" for name in sounds))
    return folder / "m.csv"


def late_and_noisy(sound, seed):
    random = np.random.default_rng(seed)
    padded = np.r_[np.zeros(random.integers(RATE)), sound, np.zeros(3 * RATE)]
    return padded + random.normal(0, 3e-4, len(padded))


@pytest.mark.parametrize(
    "measure, options, named",
    [
        (lambda h, seed: h, ["--responses"], "impulse responses"),
        (late_and_noisy, [], "impulse responses"),
        (lambda h, seed: signal.fftconvolve(h, SWEEP), [], "recorded sine sweeps"),
    ],
    ids=["short", "late and noisy", "sweep"],
)
def test_one_measurement_for_each_angle_gives_a_model(tmp_path, measure, options, named):
    db, manifest = tmp_path / "s.db", write_manifest(tmp_path, {a: measure(response(a), a) for a in range(10, 26, 2)})
    assert f"passed through the {named}" in pinna("import", "--db", db, *options, manifest).stdout
    assert "Added 0 takes; the store had 32" in pinna("import", "--db", db, *options, manifest).stdout
    pinna("train", "--db", db)
    noise = np.random.default_rng(1).normal(0, 0.05, RATE)
    sf.write(tmp_path / "query.wav", signal.fftconvolve(noise, response(17.3)), RATE)
    assert json_lines("locate", "--db", db, tmp_path / "query.wav")[0]["azimuth_deg"] == pytest.approx(17.3, abs=0.5)


def test_speech_and_what_the_user_says_are_no_responses(tmp_path):
    speech = sf.read(next(Path("/usr/share/pocketsphinx/test/data/librivox").glob("*0870.wav")))[0]
    pinna("import", "--db", tmp_path / "s.db", write_manifest(tmp_path, dict(enumerate(np.array_split(speech, 7)))))
    manifest = write_manifest(tmp_path, {0: late_and_noisy(response(0), 0)})
    pinna("import", "--db", tmp_path / "s.db", "--no-responses", manifest)
    assert listed(tmp_path / "s.db", "takes", "kind") == [("whole",)] * 8


@pytest.mark.parametrize("seconds, noise, click_s", [(1, 0.04, 0), (0.2, 0.04, 0.002), (1, 0.002, 0), (3, 0.01, 2.99)])
def test_noise_with_one_click_is_no_response(tmp_path, seconds, noise, click_s):
    sounds = np.random.default_rng(0).normal(0, noise, (5, int(seconds * RATE), 3))
    sounds[:, int(click_s * RATE)] = 0.9
    pinna("import", "--db", tmp_path / "s.db", write_manifest(tmp_path, dict(enumerate(sounds))))
    assert listed(tmp_path / "s.db", "takes", "kind") == [("whole",)] * 5


def test_a_response_without_echoes_may_lie_in_noise(tmp_path):
    manifest = write_manifest(tmp_path, {seed: late_and_noisy([0.5, -0.2], seed) for seed in range(5)})
    assert "impulse responses" in pinna("import", "--db", tmp_path / "s.db", manifest).stdout


def test_a_silent_or_copied_response_is_named(tmp_path):
    for second, cause in (np.zeros(100), "line 3: 2.wav: the response is silent"), (response(0), "the same sound as 0"):
        manifest = write_manifest(tmp_path, {0: response(0), 2: second})
        assert cause in pinna("import", "--db", tmp_path / "s.db", "--responses", manifest, status=1).stderr
        assert not (tmp_path / "s.db").exists()


@pytest.mark.parametrize("law, falling", [("linear", False), ("logarithmic", False), ("logarithmic", True)])
def test_a_sweep_leaves_no_colour_of_its_own(tmp_path, law, falling):
    sweep = signal.chirp(np.arange(RATE) / RATE, 50, 1, 7900, law)[:: -1 if falling else 1]
    pinna("import", "--db", tmp_path / "s.db", write_manifest(tmp_path, {0: sweep / 2}))
    rendered = np.frombuffer(b"".join(row[0] for row in sql(tmp_path / "s.db", "SELECT bytes FROM sounds")), "<i2")
    hertz, power = signal.welch(1.0 * rendered, RATE)
    assert np.ptp(10 * np.log10(power[(hertz > 300) & (hertz < 7000)])) < 2
