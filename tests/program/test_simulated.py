"""The simulator's bodies and talkers, on which other tests rely."""

import numpy as np
import pytest
import soundfile as sf

from simulated import BOARD, LEVEL, RATE_HZ, Talker, scene


def steered_power(sound, azimuths_deg):
    """SRP-PHAT for the board, from its geometry alone."""
    windows = np.lib.stride_tricks.sliding_window_view(sound, 512, axis=0)[::256] * np.hanning(512)
    spectra = np.fft.rfft(windows)[..., 10:220]
    lead_s = BOARD["body_m"] / 343 * np.cos(np.radians(np.subtract.outer(azimuths_deg, [0, 90, 180, 270])))
    steering = np.exp(-2j * np.pi * lead_s[..., None] * np.arange(10, 220) * RATE_HZ / 512)
    return (abs(np.einsum("wck,ack->awk", spectra / abs(spectra), steering)) ** 2).sum(axis=(1, 2))


def test_one_talker_stands_while_another_walks(tmp_path):
    talkers = [Talker(200, 1, sound="noise"), Talker(10, 1, turn_deg_s=20, sound="noise")]
    sound = sf.read(scene(tmp_path / "two.wav", talkers, 4, **BOARD))[0]
    for second in 0, 3:
        power = steered_power(sound[second * RATE_HZ:][:RATE_HZ], np.arange(360))
        assert power[:140].argmax() == pytest.approx(20 + 20 * second, abs=6)  # it covers 20 degrees meanwhile
        assert 140 + power[140:].argmax() == pytest.approx(200, abs=4)


@pytest.mark.parametrize("noise_seed", [0, 1])
def test_the_voice_is_about_as_loud_as_the_noise_and_pauses(tmp_path, noise_seed):
    sound = sf.read(scene(tmp_path / "voice.wav", [Talker(30, 2, 0)], 10, noise_seed=noise_seed))[0]
    assert 20 * np.log10(sound.std() / LEVEL) == pytest.approx(0, abs=3)
    levels_db = 20 * np.log10(sound.reshape(-1, 800).std(axis=1))
    assert np.ptp(np.percentile(levels_db, [5, 95])) > 25
