"""Random scenes for the suppressor: a voice or music, transients, steady noise, and other events of the same things."""

import ctypes
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Iterator, Sequence

import numpy as np
import torch
from debian_sounds import RATE, Sound, energies
from scipy import fft
from sources import Sources, gain, high_pass, log_uniform, played, pops, reverberation, sharpened

BANDS, BINS, FEATURES, TAPS, LANES = 64, 257, 36, 5, 8
HOP, WINDOW, ROWS_AHEAD = 128, 512, 2
CHUNK_ROWS = 100
OVERLAP = WINDOW - HOP
EXAMPLE_FRAMES = 2 * RATE
DESCRIBED_ROW = np.dtype([("power", "f4", BANDS), ("features", "f4", (BANDS, FEATURES)),
                          ("taps", "f4", (TAPS, 2 * BINS)), ("level", "f4"), ("muted", "?")], align=True)
TAPER = np.hanning(WINDOW + 1)[:-1].astype(np.float32)


@dataclass
class Scene:
    wanted: Sound
    transients: Sound
    noise: Sound
    examples: Sound  # silent if there are none
    rate_hz: int  # that the program is told of; the sounds are at RATE all the same


def unit(sound: Sound) -> Sound:
    return np.asarray(sound / (sound.std() + 1e-4))


def wanted_sound(sources: Sources, frames: int, spoken: bool, repeats: bool) -> Sound:
    """With a power of 1."""
    rng, length = sources.rng, sources.other_length(frames, 0.22 if spoken else 0.5)
    if spoken:
        lead = int(rng.choice([-rng.integers(RATE), 0, rng.integers(min(2 * RATE, length // 2))], p=[0.45, 0.2, 0.35]))
        wanted = np.pad(sources.speech(length - lead, 0.02, repeats), (max(lead, 0), 0))[-length:]
        wanted = sharpened(rng, wanted) if rng.random() < 0.4 else wanted
        if length > 6 * RATE and rng.random() < 0.15:  # the talker rests
            rest = rng.integers(RATE, 4 * RATE)
            pause = 256 * int(np.argmin(energies(wanted[:length - rest])[RATE // 256:])) + RATE
            wanted = np.concatenate([wanted[:pause], np.zeros(rest, np.float32), wanted[pause:length - rest]])
    else:
        wanted = sources.music(length)
    if rng.random() < (0.05 if spoken else 0.25):  # another talker, music behind a talker, or a song
        other = sources.music(length) if spoken and rng.random() < 0.4 else sources.speech(length, 0)
        wanted = unit(wanted) + gain(rng.uniform(-20, -5) if spoken else rng.uniform(-6, 6)) * unit(other)
    response = sources.microphone(frames)
    if not spoken and rng.random() < 0.4:  # a strong bass
        response = np.asarray(1 + gain(rng.uniform(0, 25)) * (1 - high_pass(len(response), log_uniform(rng, 60, 250))))
    if rng.random() < 0.5:
        response = response * reverberation(rng, frames, log_uniform(rng, 0.01, 0.11), rng.triangular(-25, -17, 8))
    wanted = played(wanted, frames, response)
    if spoken and rng.random() < 0.3:
        wanted += pops(rng, wanted)
    if frames < 3 * RATE and rng.random() < 0.5:  # the stream starts within a vowel or a note
        energy = energies(wanted[:frames // 2]).astype(float) + 1e-12
        start = 256 * rng.choice(len(energy), p=energy / energy.sum())
        wanted = np.pad(wanted, (0, start), "reflect")[start:]
    return unit(wanted)


def struck_thing(sources: Sources, frames: int) -> tuple[Sound, Sound]:
    """One thing's track, with a peak of 1, and its examples."""
    rng, blows, both = sources.rng, sources.thing(), frames + EXAMPLE_FRAMES
    lead = rng.integers(RATE if rng.random() < 0.55 else frames * 3 // 4)
    track = np.concatenate([np.zeros(lead, np.float32), sources.strike(blows[::2], frames - lead),
                            sources.strike(blows[1::2], EXAMPLE_FRAMES - RATE // 4)])
    track = np.pad(track, (0, fft.next_fast_len(both, True) - len(track)))
    response = sources.microphone(len(track))
    if rng.random() < 0.7:
        response = response * reverberation(rng, len(track), log_uniform(rng, 0.012, 0.11), rng.uniform(-15, 12))
    track = played(track, len(track), response)
    track /= abs(track[:frames]).max() + 1e-3 * abs(track).max()
    return track[:frames], track[frames:both]


def mishandled(rng: np.random.Generator, parts: Sound, clean: bool, rate_hz: int) -> Sound:
    """What may befall all parts of a sound together."""
    frames = parts.shape[1]
    if rate_hz < RATE:
        parts = fft.irfft(fft.rfft(parts) * (np.linspace(0, RATE, frames // 2 + 1) < 0.97 * rate_hz))
    while rng.random() < 0.14:  # a mute, which the program passes over if it is silent, or a turn of the volume
        start, depth = rng.integers(frames), rng.choice([0, 0, 0, 0, 0.003, 0.03, 0.3])
        parts[:, start:start + (rng.integers(RATE // 8, 2 * RATE) if depth else 7 * HOP)] *= depth
    if clean and rng.random() < 0.3:  # a noise gate, or a synthesiser's silence
        energy = np.convolve(energies(parts.sum(axis=0)), np.ones(3), "same")
        parts *= np.repeat(energy > gain(-rng.uniform(50, 90)), 256)
    if rng.random() < 0.7:  # as a stream's first window holds only a hop of sound
        parts[:, :OVERLAP] = 0
    return parts


def make_scene(sources: Sources, frames: int) -> Scene:
    rng, spoken = sources.rng, sources.rng.random() < 0.84
    struck = rng.random() < (0.8 if spoken else 0.05)
    wanted = wanted_sound(sources, frames, spoken, rng.random() < (0.02 if struck else 0.25))
    transients, examples = np.zeros(frames, np.float32), np.zeros(EXAMPLE_FRAMES, np.float32)
    for _ in range(rng.choice([1, 1, 1, 1, 1, 1, 2, 3])):
        track, others = struck_thing(sources, frames)
        transients += struck * max(abs(wanted).max(), 5) * gain(rng.triangular(-18, 3, 10)) * track
        examples += others * (rng.random() < 0.93)
    if rng.random() < 0.05:
        examples = struck_thing(sources, frames)[1]  # of something else
    clean = rng.random() < (0.07 if struck else 0.5 if spoken else 0.75)
    noise = sources.noise(frames) * gain(-rng.uniform(45, 70) if clean else -rng.triangular(5, 20, 40))
    rate_hz = RATE if rng.random() < 0.87 else int(rng.choice([4000, 4000, 8000, 8000, 8000, 11025, 14000]))
    parts = mishandled(rng, np.stack([wanted * (rng.random() > 0.06 * spoken), transients, noise]), clean, rate_hz)
    return Scene(parts[0], parts[1], parts[2], examples * (rng.random() < 0.3), rate_hz if rng.random() < 0.7 else RATE)


@dataclass
class Chunk:
    """CHUNK_ROWS rows of a scene. In a batch, the first four are by row and scene, and the rest by scene."""

    power: Any
    features: Any
    taps: Any
    transient_share: Any
    wanted: Any  # the samples that those rows cover in full
    usual_error: Any  # the power that good work leaves in this scene
    going_on: Any  # 0 at a scene's start


class Pupil:
    """The program's separator, by way of fit/common/bridge.c, with the twin in the place of its network."""

    def __init__(self, library: Path):
        self.library = ctypes.CDLL(str(library))
        self.library.bridge_start.restype = ctypes.c_void_p
        self.separator, self.rows = ctypes.c_void_p(), np.empty(0, DESCRIBED_ROW)
        self.spreading = np.empty((BANDS // LANES, BINS, LANES), np.float32)
        for unit, spread in zip(np.split(np.eye(BANDS, dtype=np.float32), BANDS // LANES, 1), self.spreading):
            self.library.bridge_spread(np.ascontiguousarray(unit).ctypes, spread.ctypes)
        self.spreading = self.spreading.transpose(0, 2, 1).reshape(BANDS, BINS)
        self.pooling = (self.spreading * (np.arange(BINS) >= 2)).T
        self.widths = self.pooling.sum(axis=0)

    def start(self, examples: Sound, rate_hz: int) -> None:
        self.separator = ctypes.c_void_p(self.library.bridge_start(self.separator, rate_hz, True))
        if examples.any():
            self.learn(np.ones_like(self.describe(examples)["power"]))
        self.separator = ctypes.c_void_p(self.library.bridge_start(self.separator, rate_hz, False))

    def describe(self, sound: Sound) -> Any:
        """A row for each window, ROWS_AHEAD late."""
        self.rows = np.empty((len(sound) - OVERLAP) // HOP, DESCRIBED_ROW)
        self.library.bridge_describe(self.separator, sound.ctypes, len(self.rows), self.rows.ctypes)
        return self.rows

    def learn(self, transient_share: Sound) -> None:
        share = np.ascontiguousarray(transient_share)
        self.library.bridge_learn(self.separator, len(self.rows), self.rows.ctypes, share.ctypes)

    def band_powers(self, sound: Sound) -> Sound:
        spectra = fft.rfft(np.lib.stride_tricks.sliding_window_view(sound, WINDOW)[::HOP] * TAPER)
        return np.asarray((spectra.real**2 + spectra.imag**2) @ self.pooling / self.widths)


def chunks(sources: Sources, pupil: Pupil) -> Iterator[Chunk]:
    """The pupil must learn from each before the next is taken."""
    rng, step = sources.rng, CHUNK_ROWS * HOP
    while True:
        frames = int(rng.choice([1, 2, 4, 6, 9, 12], p=[0.25, 0.15, 0.15, 0.15, 0.18, 0.12])) * 128 * HOP
        scene = make_scene(sources, frames)
        noisy = scene.wanted + scene.noise + scene.transients
        wanted, transients, noise = (np.pad(part, (ROWS_AHEAD * HOP, 0))
                                     for part in (scene.wanted, scene.transients, scene.noise))
        transient_power = pupil.band_powers(transients)
        share = transient_power / (transient_power + pupil.band_powers(np.add(wanted, noise)) + 1e-9)
        usual_error = np.float32(3e-4 + 0.3 * noise.var() + 0.08 * transients.var())
        pupil.start(scene.examples, scene.rate_hz)
        for start in range(0, frames - step - OVERLAP, step):
            rows = pupil.describe(noisy[start:start + step + OVERLAP])
            yield Chunk(rows["power"], rows["features"], rows["taps"], share[start // HOP:][:CHUNK_ROWS],
                        wanted[start + OVERLAP:start + step], usual_error, np.float32(start > 0))


def batch_of(lines: Sequence[Chunk]) -> Chunk:
    return Chunk(*(torch.from_numpy(np.stack([getattr(line, field.name) for line in lines], int(index < 4)))
                   for index, field in enumerate(fields(Chunk))))
