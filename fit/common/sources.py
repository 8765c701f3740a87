"""Random sources to fit on, each by itself: voices, music, struck things, noise and machines."""

import itertools
import math

import numpy as np
from debian_sounds import BLOW_RATE, RATE, Recordings, Sound, energies
from numpy.random import Generator
from scipy import fft
from scipy.signal import resample_poly

BLOWS = 16  # of each thing
SHELVED_THINGS, USES = 300, 8  # a thing is dear to make, so it is struck in several scenes
NOISE = np.random.default_rng(0).standard_normal(1 << 24, np.float32)  # cutting is quicker than drawing


def log_uniform(rng: Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** rng.random())


def gain(decibels: float) -> float:
    return float(10 ** (decibels / 20))


def white(rng: Generator, *shape: int) -> Sound:
    count = math.prod(shape)
    start = rng.integers(len(NOISE) - count)
    return NOISE[start:start + count].reshape(shape).copy()


def seconds(frames: int) -> Sound:
    return np.arange(frames, dtype=np.float32) / RATE


def add(track: Sound, start: int, sound: Sound) -> None:
    track[start:start + len(sound)] += sound[:max(len(track) - start, 0)]


def curve(rng: Generator, bins: int, spread_db: float, knots: int = 8, tilt_db: float = 0) -> Sound:
    """A random frequency response, with knots that lie closer at low frequencies."""
    levels_db = rng.normal(0, spread_db, knots) + np.linspace(0, tilt_db, knots)
    places = 0.02 * (51 ** np.linspace(0, 1, knots) - 1) * bins
    repeats = bins // 1024 + 1
    coarse = 10 ** (np.interp(np.arange(0, bins, repeats), places, levels_db) / 20)
    return np.repeat(coarse.astype(np.float32), repeats)[:bins]


def high_pass(bins: int, corner_hz: float) -> Sound:
    ratio = np.square(np.linspace(0, RATE / 2 / corner_hz, bins, dtype=np.float32))
    return np.asarray(ratio / np.sqrt(1 + ratio * ratio))


def played(sound: Sound, frames: int, response: Sound) -> Sound:
    """Stretched or squeezed to so many frames, and filtered."""
    spectrum = fft.rfft(sound)[:len(response)]
    return np.asarray(fft.irfft(spectrum * response[:len(spectrum)], frames), np.float32)


def reverberation(rng: Generator, frames: int, decay_s: float, level_db: float) -> Sound:
    """The frequency response of a room, whose first echoes stand apart. The level is relative to the direct sound."""
    time_s = seconds(min(int(7 * decay_s * RATE), frames))
    density = np.minimum(0.003 + np.square(time_s / log_uniform(rng, 0.01, 0.1)), 1)
    tail = white(rng, len(time_s)) * np.exp(-time_s / decay_s) * (rng.random(len(time_s)) < density) / np.sqrt(density)
    tail[:rng.integers(10, 150)] = 0
    tail *= gain(level_db) / (np.linalg.norm(tail) + 1e-9)
    return np.asarray(1 + fft.rfft(tail, frames) * curve(rng, frames // 2 + 1, 2, 5, rng.uniform(-10, 0)))


def impacts(rng: Generator, material: int) -> Sound:
    """BLOWS impacts on one body. Each stirs its modes, and its dense ringing, somewhat differently."""
    lowest_hz, highest_hz, decay_s, tilt_db = [
        (log_uniform(rng, 70, 300), log_uniform(rng, 400, 2500), log_uniform(rng, 0.008, 0.08), -40),  # wood
        (log_uniform(rng, 300, 2500), 7900, log_uniform(rng, 0.001, 0.015), 0),  # plastic
        (log_uniform(rng, 300, 3000), 7900, log_uniform(rng, 0.01, 0.15), -3),  # china and metal
        (log_uniform(rng, 80, 1000), log_uniform(rng, 2000, 7900), log_uniform(rng, 0.002, 0.04), -12),
    ][material]
    frames = fft.next_fast_len(int(min(7 * decay_s + 0.03, 0.5) * RATE), True) // 2 * 2
    time_s, bins = seconds(frames), frames // 2 + 1
    modes, variation = int(log_uniform(rng, 3, 50)), log_uniform(rng, 0.08, 2)
    hz = lowest_hz * (highest_hz / lowest_hz) ** rng.random((modes, 1), np.float32)
    decays_s = decay_s * rng.uniform(0.3, 1.2, (modes, 1)) * (hz / lowest_hz) ** -rng.uniform(0, 0.6)
    ringing = np.sin(2 * np.pi * hz * time_s) * np.exp(-time_s / decays_s.astype(np.float32))
    ringing *= (hz / lowest_hz) ** (tilt_db / 40 * rng.random())
    blows = (white(rng, modes) + variation * white(rng, BLOWS, modes)) @ ringing
    spectra = fft.rfft(blows / blows.std())
    for fade_s, brighter_db in (log_uniform(rng, 0.0003, 0.008), 15), (decay_s * rng.uniform(0.4, 1.2), 0):
        burst = (white(rng, frames) + variation * white(rng, BLOWS, frames)) * np.exp(-time_s / fade_s)
        colour = curve(rng, bins, rng.uniform(3, 8), 20, 1.3 * tilt_db + brighter_db + rng.uniform(-20, 10))
        burst = fft.rfft(burst) * colour * high_pass(bins, lowest_hz * rng.uniform(0.3, 1))
        spectra += burst * (gain(rng.uniform(-25, 8)) * frames**0.5 / burst.std())
    spectra *= np.stack([curve(rng, bins, 3 * min(variation, 1), 6) for _ in range(BLOWS)])
    blows = np.roll(fft.irfft(spectra), 16, 1) * np.minimum(np.linspace(4, 0, frames, dtype=np.float32), 1)
    blows *= np.minimum(time_s / log_uniform(rng, 5e-4, 4e-3), 1)
    return np.asarray(blows / abs(blows).max(axis=1, keepdims=True))


def simulated_thing(rng: Generator) -> list[Sound]:
    """Each blow is one impact or several, as when a key is touched, strikes and comes up, or a plate rattles."""
    material = int(rng.choice(4, p=[0.3, 0.25, 0.23, 0.22]))
    count = int(rng.choice([1, 1, 1, 1, 2] if material == 0 else [1, 1, 2, 3, 4, 7, 12]))
    bodies = [impacts(rng, material)]
    if count > 1 and rng.random() < 0.6:
        bodies.append(impacts(rng, int(rng.choice([material, 1, 3]))))
    delays_s = np.r_[0, rng.uniform(0, log_uniform(rng, 0.008, 0.18), count - 1)]
    levels_db, looseness = rng.normal(0, 7, count), log_uniform(rng, 0.02, 1)
    tracks = np.zeros((BLOWS, max(body.shape[1] for body in bodies) + int(2 * RATE * delays_s.max())), np.float32)
    for blow, track in enumerate(tracks):
        for index, (delay_s, level_db) in enumerate(zip(delays_s, levels_db)):
            add(track, int(RATE * delay_s * (1 + looseness * rng.uniform(-1, 1))),
                gain(level_db + 5 * looseness * rng.normal()) * bodies[index % len(bodies)][(blow + index) % BLOWS])
    return list(tracks / abs(tracks).max(axis=1, keepdims=True))


def pops(rng: Generator, speech: Sound) -> Sound:
    """The thumps of breath on a microphone, where syllables start. They belong to the voice."""
    track, energy = np.zeros_like(speech), energies(speech)
    strength = gain(rng.uniform(-24, 0)) * speech.std()
    for hop in np.flatnonzero((energy[1:] > 12 * energy[:-1]) & (energy[1:] > 0.03 * energy.mean())):
        if rng.random() < 0.4:
            phase = np.linspace(0, 1, int(RATE * rng.uniform(0.03, 0.12)))
            waves = np.sin(rng.uniform(15, 90, (4, 1)) * 2 * np.pi / RATE * np.arange(len(phase)))
            thump = 3 * strength * (white(rng, 4) @ waves) * np.sqrt(phase) * (1 - phase) ** 3
            add(track, max(256 * hop - rng.integers(500), 0), thump)
    return track


def sharpened(rng: Generator, speech: Sound) -> Sound:
    """With the bursts of its plosives made stronger, as a close microphone or a brisk talker makes them."""
    energy = np.square(np.diff(speech, prepend=0)[:len(speech) // 64 * 64]).reshape(-1, 64).mean(axis=1)
    before = np.convolve(energy, np.ones(5) / 5)[:len(energy) - 1]
    emphasis, most_db = np.zeros_like(speech), rng.uniform(4, 16)
    onsets = np.flatnonzero((energy[1:] > 10 * before) & (energy[1:] > 1e-3 * energy.mean()))
    for onset in onsets[np.diff(onsets, prepend=-99) > 8]:
        fade = np.exp(-np.arange(1000) / log_uniform(rng, 60, 300))
        add(emphasis, 64 * onset, (gain(rng.uniform(0, most_db)) - 1) * np.r_[np.linspace(0, 1, 64), fade])
    return np.asarray(speech * (1 + emphasis))


def notes(rng: Generator, frames: int, blow: Sound) -> Sound:
    """A tune on a string or a pipe, whose partials are harmonic, or on bars, whose partials are not. A
    mallet may be heard too."""
    track, start = np.zeros(frames, np.float32), int(rng.integers(RATE // 2))
    beat_s, decay_s, attack_s = log_uniform(rng, 0.12, 1), log_uniform(rng, 0.07, 2), log_uniform(rng, 1e-4, 0.02)
    ratios = [np.arange(1, log_uniform(rng, 1.5, 14)), [1, 3, 6], [1, 4, 10], [1, 2.76, 5.4]]
    order = np.array(ratios[rng.choice(4, p=[0.55, 0.15, 0.15, 0.15])], np.float32)[:, None]
    time_s = seconds(int(min(5 * decay_s, 2.5 * beat_s) * RATE))
    timbre = order ** -rng.uniform(0.5, 2) * np.exp(0.5 * white(rng, len(order), 1))
    envelopes = timbre * np.exp(-time_s / decay_s * order ** rng.random()) * np.minimum(time_s / attack_s, 1)
    envelopes *= np.minimum((time_s[-1] - time_s) / 0.03, 1)
    pitches_hz = log_uniform(rng, 100, 1000) * 2 ** (rng.choice(15, 6, replace=False) / 12)
    keys = [(envelopes * (hz * order < 7500) * np.sin(2 * np.pi * hz * order * time_s)).sum(axis=0)
            for hz in pitches_hz.tolist()]
    mallet = rng.choice([0, 1]) * gain(rng.uniform(-20, 0)) * abs(keys[0]).max() * blow[:RATE // 20]
    while start < frames:
        add(track, start, mallet * np.linspace(1, 0, len(mallet)))
        for key in rng.integers(len(keys), size=rng.choice([1, 1, 1, 3])):
            add(track, start, rng.uniform(0.5, 1) * keys[key])
        start += int(beat_s * RATE * rng.choice([1, 1, 2]))
    return track


class Sources:
    """Tracks of a given length at RATE, at no particular level."""

    def __init__(self, recordings: Recordings, rng: Generator):
        self.recordings, self.rng = recordings, rng
        self.shelf = [simulated_thing(rng) for _ in range(SHELVED_THINGS)]

    def pick(self, groups: list[list[Sound]]) -> list[Sound]:
        """A larger group is somewhat likelier."""
        weights = np.cumsum(np.sqrt([len(group) for group in groups]))
        return groups[np.searchsorted(weights, self.rng.uniform(0, weights[-1]))]

    def excerpt(self, pieces: list[Sound], frames: int) -> Sound:
        piece = pieces[self.rng.integers(len(pieces))]
        return np.resize(piece[self.rng.integers(max(len(piece) - frames, 1)):][:frames], frames)

    def other_length(self, frames: int, spread: float) -> int:
        """From which to stretch a track, so that its pitch changes by up to this natural logarithm."""
        return int(fft.next_fast_len(int(frames * np.exp(self.rng.uniform(-spread, spread))), True))

    def microphone(self, frames: int) -> Sound:
        rng, bins = self.rng, frames // 2 + 1
        response = curve(rng, bins, rng.uniform(1, 5), int(rng.integers(5, 16)), rng.normal(0, 5))
        return response * high_pass(bins, log_uniform(rng, 20, 160))

    def speech(self, frames: int, synthetic_share: float, repeats: bool = False) -> Sound:
        """It starts at once. It may be one phrase, over and over."""
        rng, track, start = self.rng, np.zeros(frames, np.float32), 0
        voices = self.recordings.talkers if rng.random() < 0.5 else self.recordings.word_sayers
        voices = self.recordings.synthesisers if rng.random() < synthetic_share else voices
        clips, gap_s = self.pick(voices), log_uniform(rng, 0.03, 0.6)
        clips = [min((clips[i] for i in rng.integers(len(clips), size=3)), key=len)] if repeats else clips
        while start < frames:
            clip = clips[rng.integers(len(clips))]
            add(track, start, gain(rng.normal(0, 2.5)) * clip)
            start += len(clip) + int(RATE * (rng.exponential(gap_s) - 0.08))
            clips = self.pick(voices) if rng.random() < 0.05 else clips
        return track if rng.random() < 0.5 else -track

    def music(self, frames: int) -> Sound:
        rng, choice = self.rng, self.rng.random()
        if choice < 0.18:
            return notes(rng, frames, self.pick(self.shelf)[0])
        if choice < 0.48:
            return np.resize(self.recordings.tunes[rng.integers(len(self.recordings.tunes))], frames)
        music = self.excerpt(self.recordings.music, frames)
        if choice < 0.7:
            music += gain(rng.uniform(-12, 3)) * music.std() * self.drums(frames)
        return music

    def drums(self, frames: int) -> Sound:
        """A few of them, each on its own beats of a bar. The track has a power of 1."""
        rng, track = self.rng, np.zeros(frames, np.float32)
        beats = np.arange(rng.integers(RATE // 8), frames, int(RATE * rng.uniform(0.11, 0.35)))
        for _ in range(rng.integers(1, 4)):
            blow = gain(rng.normal(0, 5)) * self.pick(self.recordings.things)[0]
            blow = resample_poly(blow, RATE, BLOW_RATE)
            for start in beats[np.resize(np.roll([True, *(rng.random(3) < 0.3)], rng.integers(4)), len(beats))]:
                add(track, start, blow)
        return np.asarray(track / (track.std() + 1e-6))

    def thing(self) -> list[Sound]:
        """Its blows. A recorded thing is made larger or smaller, and each of its blows a little different."""
        rng, choice = self.rng, self.rng.random()
        if choice < 0.65:
            if rng.random() < 1 / USES:
                self.shelf = self.shelf[1:] + [simulated_thing(rng)]
            return self.pick(self.shelf)
        blows = self.pick(self.recordings.keyboards if choice < 0.77 else self.recordings.things)
        stretch, spread_db = RATE / BLOW_RATE * np.exp(rng.normal(0, 0.3)), rng.uniform(0, 4)
        varied = []
        for index in rng.integers(len(blows), size=BLOWS):
            size = fft.next_fast_len(len(blows[index]) + 256, True)
            frames = fft.next_fast_len(int(size * stretch * np.exp(rng.normal(0, spread_db / 100))), True)
            blow = played(np.pad(blows[index], (64, size - 64 - len(blows[index]))), frames,
                          curve(rng, frames // 2 + 1, spread_db))
            varied.append(blow / abs(blow).max())
        return varied

    def strike(self, blows: list[Sound], frames: int) -> Sound:
        """Singly, or in runs, as in typing or knocking. It starts at once, and no blow comes twice exactly."""
        rng, track, start = self.rng, np.zeros(frames, np.float32), 0
        gap_s, run = (log_uniform(rng, 0.08, 0.3), rng.uniform(3, 15)) if rng.random() < 0.55 else (0.3, 1)
        spread_db, unevenness = rng.uniform(1, 5), rng.uniform(0.02, 0.7)
        detuning, order = log_uniform(rng, 0.001, 0.03), itertools.cycle(rng.permutation(len(blows)))
        while start < frames - RATE // 8:
            blow = blows[next(order)]
            blow = np.interp(np.arange(0, len(blow), 1 + detuning * rng.normal()), np.arange(len(blow)), blow)
            add(track, start, gain(rng.normal(0, spread_db)) * blow)
            pause_s = (rng.random() < 1 / run) * rng.uniform(0.1, 1.2 if run == 1 else 2)
            start += int(RATE * (gap_s * (1 + unevenness * rng.uniform(-1, 1)) + pause_s))
        return track

    def noise(self, frames: int) -> Sound:
        """Steady, with a power of 1."""
        rng, bins = self.rng, frames // 2 + 1
        noise = white(rng, frames)
        if rng.random() < 0.6:
            colour = curve(rng, bins, rng.uniform(1, 6), int(rng.integers(5, 20)), rng.uniform(-40, 5))
            noise = played(noise, frames, colour * high_pass(bins, 50))
            noise /= noise.std()
        if rng.random() < 0.12:
            phase = 2 * np.pi * float(rng.choice([50, 60, 100, 120])) * seconds(frames)
            for order in range(1, rng.integers(2, 9)):
                noise += gain(rng.normal(3, 6)) / order * np.sin(order * phase)
        if rng.random() < 0.15:
            noise *= 1 + rng.uniform(0, 0.5) * np.sin(log_uniform(rng, 0.5, 10) * seconds(frames))
        return np.asarray(noise / noise.std())
