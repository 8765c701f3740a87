"""What pinna suppress leaves alone, and its controls."""

from pathlib import Path

import numpy as np
import pytest
import soundfile as sf
from mixtures import RATE, decibels, mixture, speech
from program import pinna
from scipy.ndimage import uniform_filter
from scipy.signal import butter, resample_poly, sosfiltfilt, stft
from suppression import ALL_MODES, BLIND_MODES, EXAMPLES, events, suppressed

pytestmark = pytest.mark.optimised

VOICES = sorted(Path("/usr/share/sounds/alsa").glob("[FRS]*.wav"))  # at 48 kHz


@pytest.fixture
def case(tmp_path):
    case = mixture("keyboard", 3, seed=2)
    case.examples = case.examples[:2 * RATE]
    case.save(tmp_path)
    return case


def passed_db(folder, mode, sound, rate=RATE):
    return decibels(sound, suppressed(folder, *mode, sound=sound, rate=rate) - sound)


def noise(sound, decibels_down):
    return np.random.default_rng(0).normal(0, sound.std() * 10 ** (-decibels_down / 20), len(sound))


@ALL_MODES
def test_clean_speech_passes(case, tmp_path, mode):
    assert passed_db(tmp_path, mode, speech(5 * RATE, 2)) > 25


@BLIND_MODES
def test_a_phrase_that_repeats_is_no_transient(tmp_path, mode):
    sound = np.tile(np.pad(resample_poly(sf.read(VOICES[6])[0], 1, 3), (0, 4000)), 4)
    assert passed_db(tmp_path, mode, sound + noise(sound, 40)) > 30
    assert len(events(tmp_path)[0]) <= bool(mode)  # a stream's first word has no speech to be measured against


@BLIND_MODES
def test_consonants_and_the_treble_of_sibilants_stay(tmp_path, mode):
    sound = np.concatenate([sf.read(path)[0] for path in VOICES[3:]])
    output = suppressed(tmp_path, *mode, sound=sound, rate=48000)
    treble = butter(8, 8500, "high", fs=48000, output="sos")
    assert decibels(sound, output - sound) > 30 and len(events(tmp_path)[0]) <= 1
    assert decibels(sosfiltfilt(treble, sound), sosfiltfilt(treble, output - sound)) > 20


def tune_of(order, tonic_hz, damping):
    time_s, tune = np.arange(RATE)[:, None] / RATE, np.zeros(5 * RATE)
    for beat, semitones in enumerate([0, 4, 7, 12, 7, 4, 0, 5]):
        partials = np.sin(2 * np.pi * order * tonic_hz * 2 ** (semitones / 12) * time_s)
        partials *= np.exp(-time_s * damping * (5 + order))
        tune[beat * RATE // 2:][:RATE] += 0.2 * partials @ (1 / order)
    return tune


@BLIND_MODES
@pytest.mark.parametrize("order, tonic_hz, damping", [(np.arange(1, 9), 220, 1), (np.array([1, 3, 6.2]), 523, 2)],
                         ids=["plucked", "xylophone"])
def test_music_keeps_its_attacks(tmp_path, mode, order, tonic_hz, damping):
    assert passed_db(tmp_path, mode, tune_of(order, tonic_hz, damping)) > 20


@BLIND_MODES
def test_both_sides_of_a_stereo_scene_get_the_same_gains(case, tmp_path, mode):
    """The talker is in the middle, and the keys are far to the left."""
    left, right = case.noisy, case.clean + 0.1 * case.transient + noise(case.clean, 25)
    output = suppressed(tmp_path, *mode, sound=np.c_[left, right])
    before, after = (abs(stft(sound, nperseg=512)[2]) ** 2 for sound in ([left, right], output.T))
    before, after = (uniform_filter(power, (1, 5, 3)) + 1e-14 for power in (before, after))
    gains_db, audible = 10 * np.log10(after / before), after.sum(axis=0) > after.max() / 1000
    assert np.quantile(abs(gains_db[0] - gains_db[1])[audible & (before[0] < 2 * before[1])], 0.99) < 3
    assert decibels(case.transient, output[:, 0] - case.clean) > 5


@BLIND_MODES
def test_unrelated_channels_are_cleaned_each_by_itself(case, tmp_path, mode):
    alone = suppressed(tmp_path, *mode)
    beside = suppressed(tmp_path, *mode, sound=np.c_[case.noisy, speech(len(alone), 1)])[:, 0]
    assert case.transient_gain_db(beside) > case.transient_gain_db(alone) - 0.5 > 8


@BLIND_MODES
@pytest.mark.parametrize("wild", [[1e6], [-3e4] * 50, 1e9 * np.sin(np.arange(1600.) ** 2)],
                         ids=["one", "a step", "garbage"])
def test_wild_samples_are_soon_forgotten(tmp_path, mode, wild):
    case = mixture("keyboard", 7, seed=2)
    sound, later = case.noisy.copy(), slice(4 * RATE, None)
    usual = suppressed(tmp_path, *mode, sound=sound)
    sound[RATE:][:len(wild)] = wild
    output = suppressed(tmp_path, *mode, sound=sound)
    assert abs(output[RATE + len(wild) + RATE // 20:]).max() < 1
    assert decibels((output - case.clean)[later], (usual - case.clean)[later]) < 1


@BLIND_MODES
def test_a_constant_offset_passes_and_changes_nothing_else(case, tmp_path, mode):
    quiet = 0.05 * case.noisy
    usual = suppressed(tmp_path, *mode, sound=quiet)
    assert decibels(usual, suppressed(tmp_path, *mode, sound=quiet - 0.05) + 0.05 - usual) > 25


@BLIND_MODES
def test_transients_only_leaves_noise_and_held_notes(case, tmp_path, mode):
    time_s = np.arange(len(case.clean)) / RATE
    tones = 0.02 * np.sin(2 * np.pi * 440 * time_s) + 0.01 * np.sin(2 * np.pi * 50 * time_s)
    steady = case.noisy - case.transient + tones
    assert passed_db(tmp_path, [*mode, "--transients-only"], steady - case.clean) > 30
    output = suppressed(tmp_path, *mode, "--transients-only", sound=steady + case.transient)
    assert decibels(case.transient, output - steady) > 6


@BLIND_MODES
@pytest.mark.parametrize("depth_db", [0, 12])
def test_the_depth_is_how_far_clicks_and_noise_fall(case, tmp_path, mode, depth_db):
    unwanted = case.noisy - case.clean
    output = suppressed(tmp_path, *mode, f"--depth={depth_db}", sound=unwanted)
    assert depth_db - 0.5 < decibels(unwanted, output) < depth_db + 0.01


def test_speech_in_the_examples_is_left_out(case, tmp_path):
    usual_db = case.transient_gain_db(suppressed(tmp_path, *EXAMPLES))
    sf.write(tmp_path / "examples.wav", np.concatenate([case.clean, case.examples, case.clean]), RATE)
    assert "Left out" in pinna("suppress", *EXAMPLES, "noisy.wav", "out.wav", cwd=tmp_path).stderr
    assert case.transient_gain_db(sf.read(tmp_path / "out.wav")[0]) > usual_db - 1


def test_examples_that_are_all_speech_are_refused(case, tmp_path):
    sf.write(tmp_path / "examples.wav", speech(4 * RATE, 2), RATE)
    assert "holds speech" in pinna("suppress", *EXAMPLES, "noisy.wav", "out.wav", cwd=tmp_path, status=1).stderr
