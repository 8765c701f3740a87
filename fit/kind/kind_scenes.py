"""Random scenes for the classifier of kinds: one source in a room, as a beam and a mask or a microphone give it."""

import ctypes
from pathlib import Path
from typing import Any

import numpy as np
from debian_sounds import RATE, Sound
from numpy.random import Generator
from scipy import fft
from scipy.ndimage import maximum_filter1d, uniform_filter, uniform_filter1d
from sources import Sources, curve, gain, high_pass, log_uniform, played, reverberation, seconds, white

SPEECH, TRANSIENT, STEADY, UNLABELLED = 0, 1, 2, -100
SHARES = [0.35, 0.18, 0.47]  # of the scenes, by kind
BINS, HOP, FEATURES = 257, 256, 128
TRACK_HOPS = 256
HELD_HOPS, FORGOTTEN_HOPS = 90, 200  # a kind lasts so long after its sound, and has surely ended after so long
SHELVED_TRACKS, USES = 300, 2  # a track is dear to make, so it joins several scenes
WINDOW = np.hanning(2 * HOP + 1)[:-1].astype(np.float32)


class Program:
    """fit/common/bridge.c."""

    def __init__(self, library: Path):
        self.library = ctypes.CDLL(str(library))

    def speak(self, seed: int, frames: int) -> Sound:
        samples = np.empty(frames, np.float32)
        self.library.bridge_speak(seed, frames, samples.ctypes)
        return samples

    def hear(self, power: Sound, probabilities: Sound | None = None) -> Sound:
        """Returns each hop's features. Fills in the probabilities, if they are given."""
        power, features = np.ascontiguousarray(power, np.float32), np.empty((len(power), FEATURES), np.float32)
        self.library.bridge_classify(len(power), power.ctypes, features.ctypes, getattr(probabilities, "ctypes", None))
        return features

    def classify(self, power: Sound) -> Sound:
        probabilities = np.empty((len(power), 3), np.float32)
        self.hear(power, probabilities)
        return probabilities


def spectrogram(sound: Sound) -> Any:
    return fft.rfft(np.lib.stride_tricks.sliding_window_view(np.pad(sound, (HOP, 0)), 2 * HOP)[::HOP] * WINDOW)


def power_of(spectra: Any) -> Sound:
    return np.asarray(spectra.real**2 + spectra.imag**2)


def levelled(spectra: Any) -> Any:
    """With a power of 1 while it sounds, judged an eighth of a second at a time."""
    energy = uniform_filter1d(power_of(spectra).mean(axis=1).astype(float), 8) + 1e-30
    return spectra * float(np.sum(energy) / np.sum(energy**2)) ** 0.5


def switching(rng: Generator, frames: int, shortest_s: float) -> tuple[Sound, Any]:
    """A gate that starts open, and for each frame the number of the time that it has opened."""
    lengths_s = np.array([log_uniform(rng, shortest_s, 2), log_uniform(rng, 0.04, 1.3)])
    lengths_s = lengths_s * np.exp(rng.choice([0, 0.2, 0.5]) * rng.uniform(-1, 1, (80, 2)))
    piece = np.searchsorted(np.cumsum(lengths_s), seconds(frames))
    gate = uniform_filter1d((piece % 2 == 0).astype(np.float32), int(log_uniform(rng, 8, 1200)), mode="constant")
    return gate, piece // 2


def wander(rng: Generator, frames: int, per_second: float) -> Sound:
    knots = rng.normal(size=int(frames / RATE * per_second) + 2)
    return np.asarray(np.interp(seconds(frames) * per_second, np.arange(len(knots)), knots), np.float32)


def harmonics(rng: Generator, pitch_hz: Sound, count: int) -> Sound:
    """Those under half the rate at the highest pitch, with strengths that fall off unevenly."""
    order = np.arange(1, max(min(count, int(0.55 * RATE / pitch_hz.max())), 1) + 1)
    strengths = order ** -rng.uniform(0, 1.6) * np.exp(rng.choice([0, 0.4, 1]) * rng.normal(size=len(order)))
    strengths[1::2] *= rng.choice([1, 1, 1, 0.05])
    period = fft.irfft(np.r_[0, strengths * np.exp(2j * np.pi * rng.choice([0, 1]) * rng.random(len(order)))], 8192)
    return np.asarray(period[(np.cumsum(pitch_hz, dtype=float) * 8192 / RATE).astype(int) % 8192] / period.std(),
                      np.float32)


def whine(rng: Generator, frames: int) -> Sound:
    """A motor or a servo, whose pitch may wobble, wander, step and run up, and a siren."""
    gate, run = switching(rng, frames, 0.2)
    if rng.random() < 0.2:
        gate[:], run[:] = 1, 0
    wobble = np.sin(2 * np.pi * log_uniform(rng, 0.2, 9) * seconds(frames) + rng.uniform(0, 7))
    running_up = uniform_filter1d(gate, (width := int(log_uniform(rng, 500, 8000))), mode="constant",
                                  origin=(width - 1) // 2) - 1
    changes = [log_uniform(rng, 0.01, 0.35) * wobble,
               log_uniform(rng, 0.01, 0.25) * wander(rng, frames, rng.uniform(1, 8)),
               rng.normal(0, 0.2, run[-1] + 1)[run], rng.uniform(0.1, 1) * running_up,
               log_uniform(rng, 0.002, 0.02) * wander(rng, frames, 60)]
    pitch_hz = log_uniform(rng, 70, 1400) * np.exp(sum((rng.random() < 0.45) * change for change in changes))
    sound = harmonics(rng, pitch_hz, int(log_uniform(rng, 3, 80)))
    if rng.random() < 0.3:  # a gear
        sound += gain(rng.uniform(-15, 0)) * harmonics(rng, pitch_hz * rng.uniform(1.2, 5), 4)
    sound += gain(rng.uniform(-40, 0)) * white(rng, frames)
    sound *= gate * (1 + rng.choice([0, 0, 0.2, 0.4]) * wander(rng, frames, log_uniform(rng, 2, 40)))
    return played(sound, frames, curve(rng, frames // 2 + 1, rng.uniform(0, 8), int(rng.integers(6, 30))))


def beeps(rng: Generator, frames: int) -> Sound:
    """One tone or two at once, which may trill, and may change from beep to beep."""
    gate, run = switching(rng, frames, 0.06)
    steps = rng.choice([0, 1]) * rng.integers(12, size=81)[run]
    steps = steps + rng.choice([0, 0, 2, 4]) * (seconds(frames) * rng.uniform(5, 25) % 1 < 0.5)
    pitch_hz = log_uniform(rng, 250, 3200) * 2 ** (steps / 12)
    tones = [harmonics(rng, pitch_hz * ratio, int(rng.choice([1, 1, 3, 15]))) for ratio in (1, rng.uniform(0.5, 0.95))]
    return np.asarray(gate * (tones[0] + (rng.random() < 0.3) * tones[1]))


def in_room(sources: Sources, sound: Sound, frames: int) -> Any:
    """The levelled spectrogram of a track that is stretched to so many frames."""
    rng, padded = sources.rng, frames * 5 // 4
    response = sources.microphone(padded)
    if rng.random() < 0.85:
        response = response * reverberation(rng, padded, rng.uniform(0.15, 0.9) / 6.9, rng.uniform(-12, 9))
    length = fft.next_fast_len(len(sound) * 5 // 4, True)
    return levelled(spectrogram(played(np.pad(sound, (0, length - len(sound))), padded, response)[:frames]))


def masked(rng: Generator, mixture: Any, own: Sound, others: Sound) -> Any:
    """By a mask that follows the source's true share more or less well, and so leaves holes and musical noise."""
    doubt = uniform_filter(white(rng, *own.shape), (rng.integers(1, 4), rng.integers(1, 5)))
    logit = rng.uniform(0, 1) * np.log((own + 1e-9) / (gain(rng.uniform(0, 30)) * others + 1e-9))
    logit += rng.uniform(0.3, 2.5) / doubt.std() * doubt + rng.uniform(-0.5, 2)
    return mixture * (0.5 + 0.5 * np.tanh(logit / 2) + log_uniform(rng, 0.003, 0.2))


def heard(rng: Generator, kind: int, main: Any, leak: Any | None, separated: bool) -> tuple[Sound, Any]:
    """The power spectrogram of a levelled source with hiss and another source behind it, and its labels."""
    hiss_db = rng.uniform(8, 35) if separated or rng.random() < 0.6 else rng.uniform(35, 90)
    colour = curve(rng, BINS, rng.uniform(0, 4), 8, rng.choice([0, 1]) * rng.uniform(-35, 5))
    colour *= gain(-hiss_db) / np.sqrt(2 * np.mean(colour**2))
    others = colour * white(rng, len(main), 2 * BINS).view(np.complex64)
    if leak is not None:
        others += gain(-rng.uniform(2 if kind == SPEECH else 7, 22)) * leak
    own = power_of(main)
    mixture = masked(rng, main + others, own, power_of(others)) if separated else main + others
    sounding = own.mean(axis=1) > max(0.02, gain(-2 * hiss_db))
    held, remembered = (maximum_filter1d(sounding, hops, mode="constant", origin=(hops - 1) // 2)
                        for hops in (HELD_HOPS, FORGOTTEN_HOPS))
    return power_of(mixture), np.where(held, kind, np.where(remembered | (leak is not None), UNLABELLED, STEADY))


class Scenes:
    def __init__(self, sources: Sources, program: Program):
        self.sources, self.program, self.rng = sources, program, sources.rng
        self.shelves = [[self.track(kind) for _ in range(SHELVED_TRACKS)] for kind in (SPEECH, TRANSIENT, STEADY)]

    def steady(self, frames: int) -> Sound:
        rng, sources, choice = self.rng, self.sources, self.rng.random()
        if choice < 0.36:
            return whine(rng, frames)
        if choice < 0.44:
            return beeps(rng, frames)
        if choice < 0.81:
            return sources.music(frames)
        sound = sources.noise(frames) if choice < 0.94 else sources.excerpt(sources.recordings.machines, frames)
        return sound * switching(rng, frames, 0.2)[0] if rng.random() < 0.5 else sound

    def track(self, kind: int) -> Any:
        rng, sources, frames = self.rng, self.sources, TRACK_HOPS * HOP
        length = sources.other_length(frames, 0.25)
        if kind == SPEECH and rng.random() < 0.07:
            sound = self.program.speak(int(rng.integers(1000, 1 << 30)), length)
        elif kind == SPEECH:
            sound = sources.speech(length, 0.1)
        else:
            sound = sources.strike(sources.thing(), length) if kind == TRANSIENT else self.steady(length)
        return in_room(sources, sound + 1e-9 * white(rng, length), frames)

    def take(self, kind: int) -> Any:
        if self.rng.random() < 1 / USES:
            self.shelves[kind] = self.shelves[kind][1:] + [self.track(kind)]
        return self.shelves[kind][self.rng.integers(SHELVED_TRACKS)]

    def segment(self, kind: int, hops: int, separated: bool) -> tuple[Sound, Any]:
        rng, track = self.rng, self.take(kind)
        if rng.random() < 0.3:
            main = np.roll(track, -rng.integers(TRACK_HOPS), 0)[:hops]
        else:
            main = np.pad(track, ((max(rng.integers(-8, 32), 0), 0), (0, 0)))[:hops]
        if rng.random() < 0.06:  # it falls silent
            main[rng.integers(hops):] = 0
        other = (kind + rng.integers(1, 3)) % 3 if kind == SPEECH or rng.random() < 0.3 else SPEECH
        leak = np.roll(self.take(other), rng.integers(TRACK_HOPS), 0)[:hops] if rng.random() < 0.55 else None
        return heard(rng, kind, main, leak, separated)

    def scene(self, hops: int) -> tuple[Sound, Any]:
        """Its features and labels. In a long one, sources take turns."""
        rng, separated = self.rng, self.rng.random() < 0.65
        kind, powers, labels = rng.choice(3, p=SHARES), [], []
        for start in range(0, hops, TRACK_HOPS):
            former, kind = kind, kind if rng.random() < 0.5 else rng.choice(3, p=SHARES)
            power, label = self.segment(kind, min(hops - start, TRACK_HOPS), separated)
            if start:  # the former source's kind may linger until this one is heard
                lingering = int(np.argmax(label != STEADY) if kind != STEADY else HELD_HOPS * (former != kind))
                label[:lingering] = UNLABELLED
            powers.append(power * gain(rng.normal(0, 6)))
            labels.append(label)
        power, label = np.concatenate(powers), np.concatenate(labels)
        power *= np.square(high_pass(BINS, log_uniform(rng, 30, 350)))
        if rng.random() < 0.25:
            power[:, rng.choice([110, 120, 128, 128, 176, 224]):] *= rng.choice([0, 1e-4])
        if rng.random() < 0.1:  # digital silence, at the start or later
            start = int(rng.choice([0, rng.integers(hops)]))
            silence = slice(start, start + int(rng.integers(40)))
            power[silence], label[silence] = 0, UNLABELLED if start else STEADY
        if rng.random() < 0.02:  # or from some time on
            start = int(rng.choice([0, rng.integers(hops)]))
            power[start:], label[start:] = 0, STEADY
            label[start:start + min(start, FORGOTTEN_HOPS)] = UNLABELLED
        return self.program.hear(power), label
