"""Prints core/echo/constants.h: logistic regressions of whether the echo search's azimuth is right.

The sounds are noise and speech in simulated rooms: from the room itself, at times in warmer air, from it with the
microphone moved, and from other rooms. Usage: confidence.py TERMS_PROGRAM
"""

import subprocess
import sys
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy import fft, signal

from odd_rooms import places
from sounds import speech

Numbers = NDArray[np.float64]
RATE_HZ, TAPS, FINE, SPEED_M_S = 16000, 3072, 8, 343.0
ROOMS, SOURCES, MOST_BOUNCES, SCATTERERS = 30, 30, 6, 2500
WARMING = 0.003  # the deviation of the speed of sound on another day: 2 K
LOG_ODDS, LEAD, STRETCH = 1, 2, 5  # as in enum echo_term


@dataclass
class Room:
    """A box whose walls scatter much of what they reflect, and whose furniture weakens each echo by chance."""

    seed: int
    moved_m: Numbers
    warmer: float = 0  # the share by which sound is faster

    def paths(self) -> tuple[Numbers, Numbers, Numbers]:
        """The places that sound reaches the microphone through, the way from there, and the gain."""
        rng = np.random.default_rng(self.seed)
        before_m = np.r_[rng.uniform(2.5, 3.8, 2), rng.uniform(1, 1.3)] + self.moved_m
        after_m = np.r_[rng.uniform(2.5, 3.8, 2), rng.uniform(1.3, 2)] - self.moved_m
        cells = np.array(list(product(range(-MOST_BOUNCES, MOST_BOUNCES + 1), repeat=3)))
        cells = cells[abs(cells).sum(axis=1) <= MOST_BOUNCES]
        images_m = cells * (before_m + after_m) + cells % 2 * (after_m - before_m)
        gains = (rng.uniform(0.45, 0.75, 3) ** abs(cells)).prod(axis=1)
        detours_m = rng.uniform(1, 50, SCATTERERS)
        scattered = rng.normal(0, rng.uniform(0.12, 0.22), SCATTERERS) * np.exp(-detours_m / rng.uniform(15, 25))
        points_m = np.r_[images_m, rng.uniform(-before_m, after_m, (SCATTERERS, 3))]
        return points_m, np.r_[0 * gains, detours_m], np.r_[gains, scattered]

    def responses(self, sources_m: Numbers, rng: np.random.Generator, turn_deg: float = 0) -> Numbers:
        """The sources face the microphone to within about turn_deg, and send 10 dB less backwards."""
        points_m, detours_m, gains = self.paths()
        shadows = np.random.default_rng(self.seed).normal(0, 1.2, (len(gains), 4))
        echo = np.linalg.norm(points_m, axis=1) > 1e-9
        fine = np.zeros((len(sources_m), TAPS * FINE))
        for row, source_m in zip(fine, sources_m):
            away = places(np.degrees(np.arctan2(source_m[1], source_m[0])) + rng.normal(0, turn_deg, 1), 1)[0]
            length_m = np.linalg.norm(points_m - source_m, axis=1)
            behind = (1 + (points_m - source_m) @ away / length_m) / 2
            hidden = echo * np.clip(np.sin(shadows @ np.r_[source_m, 2]), 0, 0.8)
            path_m = np.maximum(length_m + detours_m, np.linalg.norm(source_m))
            taps = np.rint(path_m / SPEED_M_S / (1 + self.warmer) * RATE_HZ * FINE).astype(int)
            heard = gains * (1 - hidden) * 10 ** (-behind / 2) / path_m
            row[:] = np.bincount(taps, heard, len(row))[: len(row)]
        return np.array(fft.irfft(fft.rfft(fine)[:, : TAPS // 2 + 1]))


def play(response: Numbers, rng: np.random.Generator, seconds: float, voice: Numbers | None = None) -> Numbers:
    frames = int(seconds * RATE_HZ) + TAPS
    played = rng.standard_normal(frames) if voice is None else voice[rng.integers(len(voice) - frames) :][:frames]
    sound = signal.fftconvolve(played, response, "valid")
    return np.array(sound / sound.std() + 0.03 * rng.standard_normal(len(sound)))


def trials(program: str, seed: int, voice: Numbers, walls: bool) -> Numbers:
    """A row for each sound: whether it was placed rightly, and the terms. Without walls, half a circle is swept."""
    rng = np.random.default_rng([seed, 1])
    home, sweep_deg = Room(seed, np.zeros(3)), np.arange(0, 360, 2) if walls else np.arange(0, 181, 5)
    sounds = [(a, play(h, rng, 4)) for a, h in zip(sweep_deg, home.responses(places(sweep_deg, 2.0), rng))]
    warmer, other = replace(home, warmer=rng.normal(0, WARMING)), replace(home, seed=seed + ROOMS)
    moved = [replace(home, moved_m=places([rng.uniform(0, 360)], rng.uniform(0.1, 0.5))[0]) for _ in range(3)]
    # Loose mirrors cannot show that the microphone has moved, so their odds are for one that has not.
    for room in home, home, home, warmer, other, *(moved if walls else [replace(home)]):
        drawn = rng.uniform((0, 0.8, -0.2), (360, 2.2, 0.55), (SOURCES, 3))
        drawn[:: 1 if not walls and (room is home or room is warmer) else 3, 1:] = 2, 0  # on the circle
        for index, response in enumerate(room.responses(places(*drawn.T), rng, 30)):
            sound = play(response, rng, rng.uniform(1.5, 5), voice) if index % 2 else play(response, rng, 1)
            sounds.append((drawn[index, 0] if room.seed == seed else np.nan, sound))
    data = b"".join(np.r_[azimuth_deg, len(sound), sound].astype(np.float32).tobytes() for azimuth_deg, sound in sounds)
    command = [program, str(len(sweep_deg)), str(int(walls))]
    rows = np.loadtxt(subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout.splitlines())
    rows[:, 1] = abs((rows[:, 1] - [azimuth_deg for azimuth_deg, _ in sounds[len(sweep_deg) :]] + 180) % 360 - 180) <= 6
    return rows[rows[:, 0] == walls, 1:]


def regress(right: Numbers, terms: Numbers) -> Numbers:
    weights = np.zeros(terms.shape[1])
    ridge = 0.1 * np.eye(len(weights))
    for _ in range(30):
        chance = 1 / (1 + np.exp(-terms @ weights))
        slope = terms.T @ (right - chance) - ridge @ weights
        weights += np.linalg.solve(terms.T * (chance * (1 - chance)) @ terms + ridge, slope)
    return weights


def main() -> None:
    voice = speech()
    print(f"/* Weights of enum echo_term. Written by 'make constants-echo', from {ROOMS} simulated rooms. */")
    print("#ifndef CORE_ECHO_CONSTANTS_H\n#define CORE_ECHO_CONSTANTS_H\n")
    for name, walls in ("IN_ROOM", True), ("ON_CIRCLE", False):
        rows = np.concatenate([trials(sys.argv[1], seed, voice, walls) for seed in range(ROOMS)])
        used = walls | np.isin(np.arange(rows.shape[1] - 1), (0, LOG_ODDS, LEAD, STRETCH))
        weights = ", ".join(f"{weight:.3f}F" for weight in regress(rows[:, 0], np.where(used, rows[:, 1:], 0)) + 0.0)
        print(f"static const float ECHO_WEIGHTS_{name}[] = {{\n    {weights},\n}};")
    print("\n#endif")


if __name__ == "__main__":
    main()
