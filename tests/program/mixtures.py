"""Speech with transients in it, made from Debian's recordings and from models, and the NL paper's measures of it."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import soundfile as sf
from numpy.typing import NDArray
from scipy.signal import lfilter, resample_poly

RATE = 16000
SPEECH = Path("/usr/share/pocketsphinx/test/data")
KEYS = Path("/usr/share/buckle/wav")
KINDS = ("metronome", "knock", "clatter", "keyboard", "several")

Sound = NDArray[np.float64]


@cache
def utterances() -> list[Sound]:
    """Three speakers."""
    raw = {"samplerate": RATE, "channels": 1, "subtype": "PCM_16"}
    sounds = [sf.read(path)[0] for path in sorted(SPEECH.glob("[cl]*/*.wav"))]
    sounds += [sf.read(path, **raw)[0] for path in sorted(SPEECH.glob("*.raw"))]
    sounds = [lfilter([1, -1], [1, -0.98], sound - sound[0]) for sound in sounds]  # some have an offset
    return [0.04 * sound / sound.std() for sound in sounds]


def speech(frames: int, seed: int) -> Sound:
    pieces: list[Sound] = []
    while sum(map(len, pieces)) < frames:
        pieces.append(utterances()[(3 * seed + len(pieces)) % len(utterances())])
    return np.concatenate(pieces)[:frames]


@cache
def keystroke(key: int) -> Sound:
    """A key of a buckling-spring keyboard going down, and coming up."""
    stroke = np.zeros(RATE // 2)
    for start, name in ((0, f"{key:02x}-0.wav"), (RATE // 10, f"{key:02x}-1.wav")):
        sound, rate = sf.read(KEYS / name)
        sound = resample_poly(sound[np.argmax(abs(sound) > 0.02 * abs(sound).max()):], RATE, rate)[:RATE // 4]
        stroke[start:start + len(sound)] += sound
    return stroke


def strike(kind: str, seed: int, rng: np.random.Generator) -> Sound:
    """One event. The seed gives the object its modes, and each blow excites them somewhat differently."""
    if kind == "keyboard":
        return keystroke(int(rng.integers(0x10, 0x33)))
    modes, lowest_hz, highest_hz, decay_s, variation = {
        "metronome": (8, 900, 6000, 0.0015, 0.05),  # 60 dB down after 10 ms
        "knock": (30, 100, 1500, 0.02, 0.3),
        "clatter": (40, 600, 7500, 0.025, 1.0),
    }[kind]
    body, time_s = np.random.default_rng(seed), np.arange(int(10 * decay_s * RATE))[:, None] / RATE
    hz = np.exp(body.uniform(np.log(lowest_hz), np.log(highest_hz), modes))
    weights = body.normal(size=modes) + variation * rng.normal(size=modes)
    ringing = np.sin(2 * np.pi * hz * time_s) * np.exp(-time_s / (decay_s * body.uniform(0.4, 1.2, modes)))
    return np.asarray(ringing @ weights)


def track(kind: str, frames: int, seed: int, rng: np.random.Generator) -> tuple[Sound, list[int]]:
    """Events with peaks of about 1, and where they start."""
    if kind == "several":
        tracks = [track(each, frames, seed + i, rng) for i, each in enumerate(("knock", "metronome", "clatter"))]
        return np.sum([sound for sound, _ in tracks], axis=0), sorted(s for _, starts in tracks for s in starts)
    sound, starts = np.zeros(frames + RATE), []
    mean_gap = (0.35 if kind == "keyboard" else 0.9) * RATE
    start = int(mean_gap / 2)
    while start < frames - RATE // 10:
        event = strike(kind, seed, rng)
        sound[start:start + len(event)] += event / abs(event).max() * 10 ** rng.normal(0, 0.08)
        starts.append(start)
        start += int(mean_gap * rng.uniform(0.5, 1.5))
    return sound[:frames], starts


def windows(sound: Sound) -> Sound:
    return np.lib.stride_tricks.sliding_window_view(sound, 256)[::128]


def decibels(sound: Sound, reference: Sound) -> float:
    return float(10 * np.log10(np.sum(sound**2) / np.sum(reference**2)))


@dataclass
class Mixture:
    clean: Sound
    transient: Sound
    noisy: Sound
    examples: Sound  # other events of the kind, alone
    starts: list[int]

    def save(self, folder: Path) -> tuple[Path, Path]:
        paths = folder / "noisy.wav", folder / "examples.wav"
        for path, sound in zip(paths, (self.noisy, self.examples)):
            sf.write(path, sound, RATE)
        return paths

    def gain_db(self, output: Sound, chosen: Any) -> float:
        return decibels(windows(self.noisy - self.clean)[chosen], windows(output - self.clean)[chosen])

    def transient_gain_db(self, output: Sound) -> float:
        """The gain in SNR (eq. 42) over the windows where the transient is within 30 dB of its loudest."""
        energy = np.sum(windows(self.transient) ** 2, axis=1)
        return self.gain_db(output, energy > energy.max() / 1000)

    def free_gain_db(self, output: Sound) -> float:
        """The same where there is no transient at all."""
        return self.gain_db(output, ~windows(self.transient).any(axis=1))


def mixture(kind: str, seconds: float = 10, seed: int = 0, level: float = 0.8, noise_db: float = -20) -> Mixture:
    """The events peak at level times the speech's peak. The white noise's level is relative to the speech."""
    frames, rng = int(seconds * RATE), np.random.default_rng([seed, 1])
    clean = speech(frames, seed)
    transient, starts = track(kind, frames, seed, rng)
    transient *= level * abs(clean).max()
    noisy = clean + transient + rng.normal(0, 10 ** (noise_db / 20) * clean.std(), frames)
    return Mixture(clean, transient, noisy, 0.3 * track(kind, 8 * RATE, seed, rng)[0], starts)
