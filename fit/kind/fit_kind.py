"""Fits the classifier of kinds:  fit_kind.py BRIDGE RECORDINGS WEIGHTS TWIN_ANSWERS"""

import sys
from pathlib import Path
from typing import Any

import debian_sounds
import numpy as np
import torch
from kind_scenes import FEATURES, TRACK_HOPS, Program, Scenes
from layers import Optimiser, dense_bytes, floats, lstm, prepare_torch, twin_signal
from sources import Sources
from torch import Tensor, nn

SUMMARY, UNITS = 96, 96
STEPS, DECAY = 21000, 0.03
SHAPES = [(64, 128), (64, 128), (12, 3 * TRACK_HOPS)]  # scenes and hops of the batches in turn: most are onsets
KEPT_BATCHES, USES = 1200, 7  # scenes are dearer than steps, so each batch is used several times
TWIN_HOPS = 40


class Classifier(nn.Module):
    """The twin of kind_decide in core/kind.c."""

    def __init__(self) -> None:
        super().__init__()
        self.summary, self.memory, self.kinds = nn.Linear(FEATURES, SUMMARY), lstm(SUMMARY, UNITS), nn.Linear(UNITS, 4)

    def forward(self, features: Tensor) -> Tensor:
        """Logits from features, by hop and scene."""
        return self.kinds(self.memory(self.summary(features).relu())[0])[..., :3]


def batch(scenes: Scenes, count: int, hops: int) -> tuple[Tensor, Tensor]:
    features, labels = zip(*(scenes.scene(hops) for _ in range(count)))
    return torch.from_numpy(np.stack(features, 1)).bfloat16(), torch.from_numpy(np.stack(labels, 1))


def fit(scenes: Scenes) -> Classifier:
    classifier, rng = Classifier(), scenes.rng
    optimiser, losses = Optimiser(classifier, DECAY), []
    kept: list[Any] = []
    for step in range(STEPS):
        if step % USES == 0:
            kept = kept[1 - KEPT_BATCHES:] + [batch(scenes, *SHAPES[step // USES % len(SHAPES)])]
        features, labels = kept[-1 if step % USES == 0 else rng.integers(len(kept))]
        with torch.autocast("cpu", torch.bfloat16):
            loss = nn.functional.cross_entropy(classifier(features).flatten(0, 1).float(), labels.flatten())
        optimiser.step(loss, min((step + 1) / 50, 1, (STEPS - step) / (0.7 * STEPS)))
        losses.append(loss.item())
        if len(losses) % (100 * USES) == 0:
            print(f"step {step + 1} of {STEPS}: {np.mean(losses[-100 * USES::USES]):.4f} on new scenes", flush=True)
    return classifier


def main(bridge: Path, sounds: Path, weights: Path, answers: Path) -> None:
    prepare_torch()
    classifier = fit(Scenes(Sources(debian_sounds.load(sounds), np.random.default_rng(1)), Program(bridge)))
    weights.write_bytes(b"".join(map(dense_bytes, classifier.children())))
    answers.write_bytes(floats(classifier(twin_signal(TWIN_HOPS, 1, FEATURES)).log_softmax(2)))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
