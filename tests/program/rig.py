"""Sweeps through the stand-in card and controller, and checking each stored take against the simulated room."""

import re
import subprocess

import numpy as np
from controller import Controller
from program import PINNA, pinna
from simulated import RATE_HZ, responses
from stores import sql

QUICK = ["--mic", "mic", "--speaker", "speaker", "--settle", "0.25"]


class Rig(Controller):
    """A controller that knows how to run pinna on itself, its card and one store."""

    def __init__(self, card, db, angles="0:6:2", passes=2, **options):
        super().__init__(card, **options)
        self.db = db
        self.arguments = ["acquire", "--db", db, *QUICK, "--turntable", self.spec]
        self.arguments += ["--angles", angles, "--passes", passes]

    def acquire(self, *more, status=0, **options):
        """What pinna said."""
        said = pinna(*self.arguments, *more, status=status, env=self.card.env, **options).stderr
        self.between_runs()
        return said

    def launch(self, *more):
        command = [PINNA, *map(str, [*self.arguments, *more])]
        return subprocess.Popen(command, env=self.card.env, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def stored(db):
    """(azimuth, pass) of every take, in the order of storing."""
    return sql(db, "SELECT azimuth_deg, pass FROM takes JOIN clouds ON cloud = clouds.id ORDER BY takes.id")


def reported(said):
    return [(float(angle), int(number)) for angle, number in re.findall(r"Stored .*: (\S+) degrees, pass (\d+)", said)]


def there_and_back(angles, passes):
    return [(angle, n + 1) for n in range(passes) for angle in (angles[::-1] if n % 2 else angles)]


def ripples(power):
    """Of log spectra with bins of 7.8 Hz, from 300 to 7000 Hz, at length 1."""
    log = np.log(power[:, 38:896])
    ripple = log - [np.convolve(row, np.ones(31), "same") / np.convolve(row**0, np.ones(31), "same") for row in log]
    return ripple / np.linalg.norm(ripple, axis=1, keepdims=True)


def mean_power(sound, rate_hz):
    window = round(0.128 * rate_hz)
    frames = np.lib.stride_tricks.sliding_window_view(sound, window)[:: window // 4] * np.hanning(window)
    return np.mean(abs(np.fft.rfft(frames)[:, :900]) ** 2, axis=0)


def samples(blob, bits):
    if bits == 32:
        return np.frombuffer(blob, "<f4")
    words = np.pad(np.frombuffer(blob, np.uint8).reshape(-1, bits // 8), ((0, 0), (4 - bits // 8, 0)))
    return words.view("<i4").ravel() / 2**31


def assert_labels_are_true(db, tolerance_deg=0.25):
    """Finds each take's azimuth from the room's own responses, without pinna, and compares it with the label."""
    tables = "clouds JOIN takes ON cloud = clouds.id JOIN sounds ON take = takes.id"
    takes = sql(db, f"SELECT azimuth_deg, bytes, bits, rate_hz FROM {tables}")
    labels = np.array([take[0] for take in takes])
    grid = np.arange(labels.min() - 2, labels.max() + 2, 0.1)
    lags = np.fft.irfft(abs(np.fft.rfft(responses(grid), RATE_HZ)) ** 2)[:, :2048]
    taper = np.correlate(np.hanning(2048), np.hanning(2048), "full")[2047:]
    expected = 2 * np.fft.rfft(lags * taper).real - lags[:, :1] * taper[0]  # what a Hann window makes of each response
    heard = np.array([mean_power(samples(blob, bits), rate_hz) for _, blob, bits, rate_hz in takes])
    likeness = ripples(heard) @ ripples(expected).T
    assert likeness.max(axis=1).min() > 0.7
    np.testing.assert_allclose(grid[likeness.argmax(axis=1)], labels, atol=tolerance_deg, rtol=0)
