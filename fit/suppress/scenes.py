"""Random scenes to fit on: a voice or music, transients, steady noise, and other events of the same things."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Callable

import numpy as np
from numpy.random import Generator
from debian_sounds import RATE, Recordings, Sound, energies
from scipy import fft

EXAMPLE_FRAMES = 2 * RATE
SIMULATED_THINGS = 2500
BLOWS = 8  # of each
SHELF_TRACKS, USES = 60, 4  # a track is dear to make, so it joins several scenes


@dataclass
class Scene:
    wanted: Sound
    transients: Sound
    noise: Sound
    examples: Sound  # silent if there are none


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def gain(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def white(rng: Generator, *shape: int) -> Sound:
    return rng.standard_normal(shape, np.float32)


def add(track: Sound, start: int, sound: Sound) -> None:
    track[start:start + len(sound)] += sound[:max(len(track) - start, 0)]


def curve(rng: Generator, bins: int, spread_db: float, knots: int = 8, tilt_db: float = 0) -> Sound:
    """A random frequency response, with knots that lie closer at low frequencies."""
    levels_db = rng.normal(0, spread_db, knots) + np.linspace(0, tilt_db, knots)
    places = 0.02 * (51 ** np.linspace(0, 1, knots) - 1) * bins
    coarse = 10 ** (np.interp(np.linspace(0, bins, 1024), places, levels_db) / 20)
    return np.repeat(coarse.astype(np.float32), bins // 1024 + 1)[:bins]


def high_pass(bins: int, corner_hz: float) -> Sound:
    ratio = np.square(np.linspace(0, RATE / 2 / corner_hz, bins, dtype=np.float32))
    return np.asarray(ratio / np.sqrt(1 + ratio * ratio))


def simulated_thing(rng: Generator) -> list[Sound]:
    """Decaying modes and a burst of noise. Each blow stirs them somewhat differently, and may bounce or rattle."""
    lowest_hz, highest_hz, decay_s, tilt_db = [
        (log_uniform(rng, 80, 300), log_uniform(rng, 400, 2500), log_uniform(rng, 0.008, 0.07), -35),  # wood
        (log_uniform(rng, 300, 2500), 7900, log_uniform(rng, 0.001, 0.015), 0),  # plastic
        (log_uniform(rng, 500, 3000), 7900, log_uniform(rng, 0.01, 0.12), 0),  # china and metal
        (log_uniform(rng, 80, 1000), log_uniform(rng, 2000, 7900), log_uniform(rng, 0.002, 0.04), -10),
    ][rng.choice(4, p=[0.37, 0.18, 0.23, 0.22])]
    frames = 256 * int(min(7 * decay_s + 0.04, 0.6) * RATE / 256)
    time_s = np.arange(frames, dtype=np.float32) / RATE
    modes, variation = int(log_uniform(rng, 4, 50)), log_uniform(rng, 0.08, 1.5)
    hz = lowest_hz * (highest_hz / lowest_hz) ** rng.random((modes, 1), np.float32)
    decays_s = decay_s * rng.uniform(0.3, 1.2, (modes, 1)) * (hz / lowest_hz) ** -rng.uniform(0, 0.5)
    ringing = np.sin(2 * np.pi * hz * time_s) * np.exp(-time_s / decays_s.astype(np.float32))
    blows = (white(rng, modes) + variation * white(rng, BLOWS, modes)) @ ringing
    burst = (white(rng, frames) + 2 * variation * white(rng, BLOWS, frames)) * (
        np.exp(-time_s / log_uniform(rng, 0.0005, 0.02)) + log_uniform(rng, 0.003, 0.3) * np.exp(-time_s / decay_s))
    burst = fft.irfft(fft.rfft(burst) * curve(rng, frames // 2 + 1, 6, 20, tilt_db + rng.uniform(-20, 15)))
    blows = blows / blows.std() + gain(rng.uniform(-28, 8)) * burst / burst.std()
    blows *= np.minimum(np.linspace(4, 0, frames), 1) * np.minimum(time_s / log_uniform(rng, 1e-4, 3e-3), 1)
    bounces = rng.choice([0, 0, 0, 1, 2, 5])
    delays_s, strengths = rng.uniform(0, log_uniform(rng, 0.01, 0.15), bounces), rng.uniform(0.1, 1.2, bounces)
    tracks = np.pad(blows, ((0, 0), (0, int(1.5 * RATE * delays_s.max(initial=0)))))
    for track in tracks:
        for delay_s, strength in zip(delays_s, strengths):
            start = int(RATE * delay_s * (1 + min(variation, 0.5) * rng.uniform(-1, 1)))
            add(track, start, strength * blows[rng.integers(BLOWS)])
    return list((tracks / abs(tracks).max(axis=1, keepdims=True)).astype(np.float32))


def pops(rng: Generator, speech: Sound) -> Sound:
    """The thumps of breath on a microphone, where syllables start. They belong to the voice."""
    track, energy = np.zeros_like(speech), energies(speech)
    strength = gain(rng.uniform(-20, 3)) * speech.std()
    for hop in np.flatnonzero((energy[1:] > 12 * energy[:-1]) & (energy[1:] > 0.03 * energy.mean())):
        if rng.random() < 0.4:
            phase = np.linspace(0, 1, int(RATE * rng.uniform(0.03, 0.12)))
            waves = np.sin(rng.uniform(15, 110, (4, 1)) * 2 * np.pi / RATE * np.arange(len(phase)))
            thump = 3 * strength * (white(rng, 4) @ waves) * np.sqrt(phase) * (1 - phase) ** 3
            add(track, max(256 * hop - rng.integers(500), 0), thump)
    return track


def notes(rng: Generator, frames: int) -> Sound:
    """A tune on a plucked, struck or blown instrument."""
    track, start = np.zeros(frames, np.float32), int(rng.integers(RATE // 2))
    beat_s, decay_s, attack_s = log_uniform(rng, 0.15, 1), log_uniform(rng, 0.15, 3), log_uniform(rng, 5e-4, 0.02)
    order = np.arange(1, int(log_uniform(rng, 1.5, 14)) + 1, dtype=np.float32)[:, None]
    time_s = np.arange(int(min(3 * decay_s, 2.5 * beat_s) * RATE), dtype=np.float32) / RATE
    timbre = order ** -rng.uniform(0.5, 2) * np.exp(0.5 * white(rng, len(order), 1))
    envelopes = timbre * np.exp(-time_s / decay_s * order ** rng.random()) * np.minimum(time_s / attack_s, 1)
    envelopes *= np.minimum((time_s[-1] - time_s) / 0.03, 1)
    key_hz = log_uniform(rng, 100, 700)
    while start < frames:
        for semitones in rng.integers(0, 15, rng.choice([1, 1, 3])):
            hz = order * float(key_hz * 2 ** (semitones / 12))
            partials = envelopes * (hz < 7500) * np.sin(2 * np.pi * hz * time_s)
            add(track, start, rng.uniform(0.5, 1) * partials.sum(axis=0))
        start += int(beat_s * RATE * rng.choice([1, 1, 2]))
    return track


class Studio:
    def __init__(self, recordings: Recordings, rng: Generator):
        self.recordings, self.rng = recordings, rng
        self.simulated = [simulated_thing(rng) for _ in range(SIMULATED_THINGS)]
        self.shelves: dict[object, list[Any]] = defaultdict(list)

    def take(self, make: Callable[[int], Any], frames: int) -> Any:
        """A track from the shelf, not to be changed."""
        shelf = self.shelves[make, frames]
        if len(shelf) < 10 or self.rng.random() < 1 / USES:
            shelf[:] = shelf[1 - SHELF_TRACKS:] + [make(frames)]
        return shelf[self.rng.integers(len(shelf))]

    def pick(self, items: list[list[Sound]]) -> list[Sound]:
        return items[self.rng.integers(len(items))]

    def room(self, frames: int, chance: float, most_db: float) -> Sound:
        """The frequency response of a microphone and, by the given chance, of a room."""
        rng, bins = self.rng, frames // 2 + 1
        response = curve(rng, bins, rng.uniform(1, 5), tilt_db=rng.normal(0, 5))
        response *= high_pass(bins, log_uniform(rng, 20, 160))
        if rng.random() > chance:
            return response
        decay_s = log_uniform(rng, 0.015, 0.08)
        tail = white(rng, RATE // 2) * np.exp(-np.arange(RATE // 2, dtype=np.float32) / RATE / decay_s)
        tail[:rng.integers(20, 200)] = 0
        tail *= gain(rng.uniform(most_db - 20, most_db)) / np.linalg.norm(tail)
        tail[0] = 1
        return np.asarray(response * fft.rfft(tail, frames))

    @staticmethod
    def played(sound: Sound, frames: int, response: Sound) -> Sound:
        """Stretched or squeezed to so many frames, and filtered."""
        spectrum = fft.rfft(sound)[:len(response)]
        return np.asarray(fft.irfft(spectrum * response[:len(spectrum)], frames), np.float32)

    def source_frames(self, frames: int, spread: float) -> int:
        return int(fft.next_fast_len(int(frames * np.exp(self.rng.uniform(-spread, spread))), True))

    def speech(self, frames: int) -> Sound:
        rng, track = self.rng, np.zeros(frames + RATE, np.float32)
        voices = self.recordings.talkers if rng.random() < 0.6 else self.recordings.word_sayers
        clips, gap_s = self.pick(voices), log_uniform(rng, 0.03, 0.6)
        start = int(rng.choice([0, RATE, RATE * rng.uniform(1, 2.2)]))
        while start < len(track):
            clip = clips[rng.integers(len(clips))]
            add(track, start, gain(rng.normal(0, 2.5)) * clip)
            start += len(clip) + int(RATE * (rng.exponential(gap_s) - 0.08))
            clips = self.pick(voices) if rng.random() < 0.05 else clips
        return track[RATE:] + 1e-5 * white(rng, frames)

    def music(self, frames: int) -> Sound:
        if self.rng.random() < 0.35:
            return notes(self.rng, frames)
        piece = self.recordings.music[self.rng.integers(len(self.recordings.music))]
        return np.resize(piece[self.rng.integers(max(len(piece) - frames, 1)):][:frames], frames)

    def blows(self, blows: list[Sound], frames: int, gap_s: float, run: float) -> Sound:
        """Events come in runs of about the given number, gap_s apart."""
        rng, track = self.rng, np.zeros(frames, np.float32)
        spread_db, start = rng.uniform(1, 5), int(rng.uniform(0, min(0.8, 6 * gap_s)) * RATE)
        while start < frames - RATE // 8:
            add(track, start, gain(rng.normal(0, spread_db)) * blows[rng.integers(len(blows))])
            start += int(RATE * (gap_s * rng.uniform(0.4, 1.6) + (rng.random() < 1 / run) * rng.uniform(0.1, 1.2)))
        return track

    def transients(self, frames: int) -> tuple[Sound, Sound]:
        """One thing's track, and its examples."""
        rng = self.rng
        blows = self.pick(self.simulated if rng.random() < 0.62 else self.recordings.things)
        gap_s, run = (log_uniform(rng, 0.08, 0.3), rng.uniform(3, 15)) if rng.random() < 0.45 else (0.3, 1)
        both = frames + EXAMPLE_FRAMES
        source = self.source_frames(both, 0.35)
        split = source * frames // both
        track = np.concatenate([self.blows(blows[::2], split, gap_s, run),
                                self.blows(blows[1::2] or blows, source - split, 0.25, np.inf)])
        track = self.played(track, both, self.room(both, 0.6, 3))
        track /= abs(track[:frames]).max() + 1e-3 * abs(track).max()
        return track[:frames], track[frames:]

    def noise(self, frames: int) -> Sound:
        rng, bins, time_s = self.rng, frames // 2 + 1, np.arange(frames, dtype=np.float32) / RATE
        noise = white(rng, frames)
        if rng.random() < 0.65:
            colour = curve(rng, bins, rng.uniform(1, 6), int(rng.integers(5, 20)), rng.uniform(-40, 5))
            noise = self.played(noise, frames, colour * high_pass(bins, 50))
            noise /= noise.std()
        if rng.random() < 0.15:
            mains_hz = float(rng.choice([50, 60, 100, 120]))
            for order in range(1, rng.integers(2, 9)):
                noise += gain(rng.normal(3, 6)) / order * np.sin(2 * np.pi * mains_hz * order * time_s)
        if rng.random() < 0.2:
            noise *= 1 + rng.uniform(0, 0.5) * np.sin(log_uniform(rng, 0.5, 10) * time_s)
        return np.asarray(noise / noise.std())

    def wanted(self, frames: int) -> tuple[Sound, bool]:
        """With a power of 1, and whether it is speech."""
        rng, kind = self.rng, self.rng.random()
        source = self.source_frames(frames, 0.18)
        wanted = self.music(source) if kind < 0.11 else self.speech(source)
        if kind > 0.97:
            bed = self.music(source)
            wanted += gain(rng.uniform(-20, -5)) * wanted.std() / (bed.std() + 1e-9) * bed
        wanted = self.played(wanted, frames, self.room(frames, 0.35, -3))
        if kind >= 0.11 and rng.random() < 0.3:
            wanted += pops(rng, wanted)
        return wanted / (wanted.std() + 1e-4), kind >= 0.11

    def scene(self, frames: int) -> Scene:
        rng = self.rng
        wanted, spoken = self.take(self.wanted, frames)
        transients, examples = np.zeros(frames, np.float32), np.zeros(EXAMPLE_FRAMES, np.float32)
        struck = rng.random() < (0.76 if spoken else 0.25)
        for _ in range(rng.choice([1, 1, 1, 1, 2, 3])):
            track, others = self.take(self.transients, frames)
            level = max(abs(wanted).max(), 5) * gain(rng.triangular(-20, 1, 9))
            transients += struck * level * track
            examples += others * (rng.random() < 0.85)
        if rng.random() < 0.08:
            examples = self.take(self.transients, frames)[1]  # of something else
        examples = examples * (rng.random() < 0.7)
        clean = rng.random() < (0.1 if struck else 0.5)
        noise = self.take(self.noise, frames)
        noise = noise * gain(-rng.uniform(45, 70) if clean else -rng.triangular(5, 20, 42))
        parts = np.stack([wanted * (rng.random() > 0.02), transients, noise])
        if rng.random() < 0.12:  # a lower rate
            kept = np.linspace(0, RATE / 2, frames // 2 + 1) < rng.choice([3900, 3900, 5400, 7000])
            parts = fft.irfft(fft.rfft(parts) * kept)
        if rng.random() < 0.08:  # a mute
            start = rng.integers(frames)
            parts[:, start:start + rng.integers(RATE // 8, RATE)] *= rng.choice([0, 0.003, 0.03])
        if clean and rng.random() < 0.3:  # a noise gate, or a synthesiser's silence
            energy = np.convolve(energies(parts.sum(axis=0)), np.ones(3), "same")
            parts *= np.repeat(energy > gain(-rng.uniform(50, 90)), 256)
        if rng.random() < 0.6:  # as a stream's first window holds only a hop of sound
            parts[:, :384] = 0
        return Scene(parts[0], parts[1], parts[2], examples)
