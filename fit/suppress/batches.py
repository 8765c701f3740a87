"""Scenes as the network sees them, a second at a time."""

import ctypes
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Iterator

import numpy as np
import torch
from debian_sounds import Sound
from scenes import Scene, Studio

BANDS, FEATURES, LEADING_FEATURES, HOP = 64, 20, 5, 128
CHUNK_ROWS = 126
STRIDE = 3  # rows overlap so much that every third is enough to judge by
DICTIONARY_ROWS = 64


@dataclass
class Batch:
    """Each has a line per scene. The first three have all rows, and the next three every STRIDE-th."""

    leading: Any
    rise: Any
    going_on: Any  # 0 at a scene's start
    features: Any
    power: Any
    truth: Any
    dictionary: Any  # loudness per band of rows of transients
    origin: Any  # of those: 1 for examples, -1 for the sound itself, and 0 if there are none


class Describer:
    def __init__(self, library: Path):
        self.library = ctypes.CDLL(str(library))
        self.library.rows_describe.restype = self.library.rows_measure.restype = ctypes.c_bool
        self.widths = np.empty(BANDS, np.float32)
        self.library.rows_widths(self.widths.ctypes)

    def describe(self, scene: Scene, rows: int) -> tuple[Sound, Sound]:
        kept = scene.wanted + scene.noise
        sounds = [np.ascontiguousarray(sound, np.float32) for sound in (kept + scene.transients, scene.wanted, kept)]
        features = np.empty((rows, 2 + FEATURES, BANDS), np.float32)
        truths = np.empty((rows // STRIDE, 4, BANDS), np.float32)
        if not self.library.rows_describe(*(s.ctypes for s in sounds), rows, STRIDE, features.ctypes, truths.ctypes):
            raise MemoryError
        return features, truths

    def dictionary(self, examples: Sound, wanted_power: Sound, rough: bool, rng: np.random.Generator) -> Sound:
        """As if from clean examples or, if rough, from estimates that are few, mixed with speech and often mistaken."""
        power = np.empty((len(examples) // HOP - 3, BANDS), np.float32)
        if not self.library.rows_measure(examples.ctypes, len(power), power.ctypes):
            raise MemoryError
        energy = power @ self.widths
        power = power[energy >= energy.max() / 400]
        power = power[rng.choice(min(len(power), rng.integers(3, 100)) if rough else len(power), DICTIONARY_ROWS)]
        if rough:
            speech = wanted_power[rng.choice(len(wanted_power), DICTIONARY_ROWS)]
            power += speech * (power.mean(1, keepdims=True) / (speech.mean() + 1) * 10 ** rng.uniform(-3.5, -1))
            mistakes = rng.choice([0, 0, 0, 2, 8, 24, DICTIONARY_ROWS])
            power[:mistakes] = speech[rng.integers(min(rng.integers(2, 30), DICTIONARY_ROWS), size=mistakes)]
            power *= np.exp(rng.uniform(0.1, 0.8) * rng.standard_normal(power.shape, np.float32))
        loudness = np.sqrt(np.sqrt(power)) + 1e-9
        return np.asarray(loudness / np.linalg.norm(loudness, axis=1, keepdims=True))


def chunks(studio: Studio, describer: Describer) -> Iterator[Batch]:
    """Scene after scene, each with its wanted sound at about one level."""
    while True:
        count = int(studio.rng.choice([3, 4, 5, 8]))
        scene = studio.scene(128 * HOP * count)
        features, truths = describer.describe(scene, count * CHUNK_ROWS)
        origin = studio.rng.choice([-1, 1]) * scene.examples.any()
        dictionary = describer.dictionary(scene.examples, truths[:, 1], origin < 0, studio.rng)
        learnt_after = studio.rng.integers(2) if origin < 0 else 0
        for index, (rows, truth) in enumerate(zip(np.split(features, count), np.split(truths, count))):
            yield Batch(rows[:, 2:2 + LEADING_FEATURES], rows[:, 1], np.float32(index > 0), rows[::STRIDE, 2:],
                        rows[::STRIDE, 0], truth, dictionary, np.float32(origin * (index >= learnt_after)))


def batches(studio: Studio, describer: Describer, scenes: int) -> Iterator[Batch]:
    for lines in zip(*(chunks(studio, describer) for _ in range(scenes))):
        yield Batch(*(torch.from_numpy(np.stack([getattr(line, f.name) for line in lines])) for f in fields(Batch)))
