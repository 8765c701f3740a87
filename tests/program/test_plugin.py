"""The LADSPA plug-in gives what suppress --stream gives, in a strict host and in ffmpeg."""

import json
import subprocess

import numpy as np
import pytest
import soundfile as sf
from mixtures import RATE, decibels, mixture
from program import BUILD, pinna
from scipy.signal import resample_poly

pytestmark = pytest.mark.optimised  # as the plug-in is; another build rounds differently, and so picks other neighbours

PLUGIN = BUILD / "pinna_ladspa.so"


@pytest.fixture(scope="module")
def noisy():
    return mixture("keyboard", 2).noisy


def streamed(tmp_path, sound, rate, *options):
    sf.write(tmp_path / "in.wav", sound, rate, "FLOAT")
    pinna("suppress", "--stream", *options, tmp_path / "in.wav", tmp_path / "out.wav")
    return sf.read(tmp_path / "out.wav")[0]


def hosted(sound, rate, largest_block):
    """The output of two activations, and the host's findings."""
    done = subprocess.run([BUILD / "aids/plugin_host", PLUGIN, str(rate), str(largest_block)], check=True,
                          input=sound.astype(np.float32).tobytes(), capture_output=True)
    return np.frombuffer(done.stdout, np.float32).reshape(2, -1), json.loads(done.stderr)


@pytest.mark.parametrize("rate, largest_block", [(8000, 1), (44100, 300), (96000, 20000)])
def test_any_blocks_give_the_stream_after_the_stated_latency(noisy, tmp_path, rate, largest_block):
    sound = resample_poly(noisy, rate, RATE)
    (first, again), findings = hosted(sound, rate, largest_block)
    before_any_run, latency = findings["latency"]
    assert before_any_run == latency
    expected = streamed(tmp_path, sound, rate)[:-latency]
    assert 0 < latency <= 0.048 * rate and decibels(expected, first[latency:] - expected) > 50
    assert np.array_equal(first, again)


@pytest.mark.parametrize("rate", [8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 47250, 48000, 64000, 88200,
                                  96000, 176400, 192000, 352800, 384000])
def test_it_neither_allocates_nor_locks_nor_loads_blas_and_outlives_nan(noisy, rate):
    sound = resample_poly(noisy[:RATE], rate, RATE)
    sound[rate // 2:][:2] = np.nan, np.inf
    output, findings = hosted(sound, rate, 1024)
    assert (findings["forbidden_calls"], findings["blas"]) == (0, 0) and np.isfinite(output).all()


def test_no_rate_makes_the_transforms_allocate():
    """The hop is a multiple of 4 frames, and changes at most every 500 Hz."""
    for rate in range(4000, 384001, 500):
        assert not hosted(np.zeros(rate // 100), rate, 4096)[1]["forbidden_calls"], rate


@pytest.mark.parametrize("controls, options", [("", []), (":c=c0=12|c1=1", ["--depth=12", "--transients-only"])])
def test_in_ffmpeg(noisy, tmp_path, controls, options):
    expected = streamed(tmp_path, np.c_[noisy, noisy[::-1]], RATE, *options)
    chain = f"ladspa=file={PLUGIN}:plugin=pinna_suppress_stereo:latency=1{controls}"
    raw = subprocess.check_output([*"ffmpeg -v error -i in.wav -f f32le -af".split(), chain, "-"], cwd=tmp_path)
    output = np.frombuffer(raw, np.float32).reshape(-1, 2)
    assert output.shape == expected.shape and decibels(expected, output - expected) > 50
