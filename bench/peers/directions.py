"""The usual ways to find one source with a ring of capsules. Usage: directions.py METHOD RADIUS_M FILE...

METHOD is SRP-PHAT, which is written here, or one of pyroomacoustics. Each is told where the capsules are, and searches
whole degrees on pinna's band and window, at half overlap. The time leaves out the imports and the setting up.
"""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft
from scipy.io import wavfile

RATE_HZ, WINDOW, BINS = 16000, 256, np.arange(4, 124)
Numbers = NDArray[Any]


def spectra(path: str) -> Numbers:
    """Channels x bins x frames."""
    sound = np.ascontiguousarray(wavfile.read(path)[1].T, np.float32)
    frames = sliding_window_view(sound, WINDOW, axis=1)[:, :: WINDOW // 2] * np.hanning(WINDOW).astype(np.float32)
    return np.asarray(fft.rfft(frames)).transpose(0, 2, 1)


def srp_phat(capsules_m: Numbers, azimuths_rad: Numbers) -> Callable[[Numbers], float]:
    first, second = np.triu_indices(capsules_m.shape[1], 1)
    leads_s = capsules_m.T @ np.array([np.cos(azimuths_rad), np.sin(azimuths_rad)]) / 343
    turns = np.multiply.outer(BINS * RATE_HZ / WINDOW, leads_s[first] - leads_s[second])
    steering = np.exp(-2j * np.pi * turns).reshape(-1, len(azimuths_rad)).astype(np.complex64)

    def locate(heard: Numbers) -> float:
        phases = heard.transpose(1, 0, 2)[BINS]
        phases /= np.abs(phases) + 1e-9
        cross = (phases @ phases.conj().transpose(0, 2, 1))[:, first, second]
        return float(azimuths_rad[(cross.ravel() @ steering).real.argmax()])

    return locate


def by_pyroomacoustics(name: str, capsules_m: Numbers, azimuths_rad: Numbers) -> Callable[[Numbers], float]:
    import pyroomacoustics

    finder = pyroomacoustics.doa.algorithms[name](capsules_m, RATE_HZ, WINDOW, azimuth=azimuths_rad)

    def locate(heard: Numbers) -> float:
        finder.locate_sources(heard, freq_bins=BINS)
        return float(np.append(finder.azimuth_recon, np.nan)[0])

    return locate


def main(method: str, radius_m: str, *paths: str) -> None:
    channels = len(spectra(paths[0]))
    bearings_rad = 2 * np.pi * np.arange(channels) / channels
    capsules_m = float(radius_m) * np.array([np.cos(bearings_rad), np.sin(bearings_rad)])
    grid_rad = np.radians(np.arange(360 if channels > 2 else 181))
    own = method == "SRP-PHAT"
    locate = srp_phat(capsules_m, grid_rad) if own else by_pyroomacoustics(method, capsules_m, grid_rad)
    start = time.process_time()
    azimuths_deg = [float(np.degrees(locate(spectra(path)))) for path in paths]
    print(json.dumps({"cpu_s": time.process_time() - start, "azimuths_deg": azimuths_deg}))


if __name__ == "__main__":
    main(*sys.argv[1:])
