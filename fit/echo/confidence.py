"""Prints core/echo/constants.h: a logistic regression of whether the best find's azimuth is right.

The sounds are noise and speech in simulated rooms, from the room itself, from it with the microphone moved, and from
other rooms. Usage: confidence.py TERMS_PROGRAM
"""

import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import soundfile
from scipy import signal

from following import speech
from odd_rooms import RATE_HZ, TAPS, hear, places, prism, responses

ROOMS, SOURCES, SWEEP_DEG = 16, 40, np.arange(0, 360, 4)


def draw_room(seed: int, moved_m: Any = (0, 0)) -> Any:
    """Walls that scatter much of what they reflect, so that some talkers are hard to find."""
    rng = np.random.default_rng(seed)
    (west, south), (east, north) = -rng.uniform(2.6, 3.8, 2) - moved_m, rng.uniform(2.6, 3.8, 2) - moved_m
    corners = [(west, south), (east, south), (east, north), (west, north)]
    surfaces = prism(corners, -rng.uniform(1, 1.3), rng.uniform(1.3, 2))
    for surface in surfaces:
        surface.reflection = rng.uniform(0.25, 0.65)
    return surfaces


def talk(response: Any, rng: np.random.Generator, voice: Any) -> Any:
    frames = int(rng.uniform(1.5, 4) * RATE_HZ) + TAPS
    sound = signal.fftconvolve(voice[rng.integers(len(voice) - frames) :][:frames], response, "valid")
    return sound / sound.std() + 0.03 * rng.standard_normal(len(sound))


def trials(program: str, seed: int, voice: Any) -> Any:
    """A row for each sound: whether it was placed rightly, and the terms."""
    rng = np.random.default_rng([seed, 1])
    sweep = responses(draw_room(seed), places(SWEEP_DEG, 2.0), rng)
    sounds = [(azimuth_deg, hear(response, rng, 2)) for azimuth_deg, response in zip(SWEEP_DEG, sweep)]
    moved_m = places([rng.uniform(0, 360)], 0.3)[0, :2]
    for room, count in ((draw_room(seed), 2), (draw_room(seed, moved_m), 1), (draw_room(seed + ROOMS), 1)):
        drawn = rng.uniform((0, 0.8, -0.2), (360, 2.2, 0.55), (count * SOURCES // 2, 3))
        for azimuth_deg, response in zip(drawn[:, 0], responses(room, places(*drawn.T), rng)):
            sounds += [(azimuth_deg, hear(response, rng)), (azimuth_deg, talk(response, rng, voice))]
    data = b"".join(np.r_[azimuth_deg, len(sound), sound].astype(np.float32).tobytes() for azimuth_deg, sound in sounds)
    printed = subprocess.run([program, str(len(sweep))], input=data, stdout=subprocess.PIPE, check=True).stdout
    rows = np.loadtxt(printed.decode().splitlines())
    rows[:, 0] = abs((rows[:, 0] - [azimuth_deg for azimuth_deg, _ in sounds[len(sweep) :]] + 180) % 360 - 180) <= 10
    rows[2 * SOURCES :, 0] = 0  # a stranger is right only by luck
    return rows


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        voice = soundfile.read(speech(Path(folder)))[0]
    rows = np.concatenate([trials(sys.argv[1], seed, voice) for seed in range(ROOMS)])
    right, terms, weights = rows[:, 0], np.c_[np.ones(len(rows)), rows[:, 1:]], np.zeros(4)
    for _ in range(30):
        chance = 1 / (1 + np.exp(-terms @ weights))
        weights += np.linalg.solve(terms.T * (chance * (1 - chance)) @ terms + np.eye(4), terms.T @ (right - chance))
    print(f"/* Written by 'make constants-echo', from {len(rows)} sounds in {ROOMS} simulated rooms. */")
    print("#ifndef CORE_ECHO_CONSTANTS_H\n#define CORE_ECHO_CONSTANTS_H\n")
    for name, weight in zip(("AT_ZERO", "PER_LOG_ODDS", "PER_LEAD", "PER_UNEXPLAINED"), weights):
        print(f"static const float CONFIDENCE_{name} = {weight:.2f}F;")
    print("\n#endif")


if __name__ == "__main__":
    main()
