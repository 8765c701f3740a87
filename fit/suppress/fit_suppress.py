"""Fits the suppressor's network:  fit_suppress.py BRIDGE RECORDINGS CHECKPOINT WEIGHTS TWIN_ANSWERS

It goes on from the checkpoint if there is one."""

import sys
from pathlib import Path
from typing import Any

import debian_sounds
import numpy as np
import torch
from layers import Optimiser, floats, prepare_torch, twin_signal
from losses import loss, tap_weights
from network import PAIRS, Network
from scenes import BANDS, FEATURES, TAPS, Pupil, batch_of, chunks
from sources import Sources
from torch import Tensor

STEPS, COOLING_STEPS, CHECKPOINT_STEPS, DECAY = 32000, 23000, 500, 0.02
SCENES, WHOLE_SCENES = 16, 4  # in a batch, and of those, the ones that are cleaned as files and not as streams
TWIN_ROWS = 12


def carried(states: list[Any], going_on: Tensor) -> list[Any]:
    """Some memories are not cleared between scenes, so that the network learns to run for hours."""
    past = torch.maximum(going_on, torch.rand(SCENES) < 0.15)
    kept = past, torch.rand(WHOLE_SCENES) < 0.7, past.repeat_interleave(PAIRS)
    return [state and tuple(part.detach() * keep[:, None].to(part.dtype) for part in state)
            for state, keep in zip(states, kept)]


def fit(network: Network, bridge: Path, sounds: Path, checkpoint: Path) -> None:
    first = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        network.load_state_dict(saved["network"])
        first = saved["step"]
    sources = Sources(debian_sounds.load(sounds), np.random.default_rng(first))
    pupils = [Pupil(bridge) for _ in range(SCENES)]
    optimiser, spreading, history = Optimiser(network, DECAY), torch.from_numpy(pupils[0].spreading), []
    states: list[Any] = [None] * 3
    for step, lines in zip(range(first + 1, STEPS + 1), zip(*(chunks(sources, pupil) for pupil in pupils))):
        batch = batch_of(lines)
        states = carried(states, batch.going_on)
        with torch.autocast("cpu", torch.bfloat16):
            answers = network(batch.features, states, WHOLE_SCENES)
        for pupil, share in zip(pupils, answers[..., TAPS].detach().sigmoid().unbind(1)):
            pupil.learn(share.numpy())
        total, terms = loss(batch, answers, spreading)
        optimiser.step(total, min((step - first) / 50, 1, (STEPS + 1 - step) / COOLING_STEPS))
        history.append(terms.numpy())
        if step % CHECKPOINT_STEPS == 0:
            print(f"step {step} of {STEPS}: errors {np.mean(history[-CHECKPOINT_STEPS:], 0).round(3)}", flush=True)
            torch.save({"network": network.state_dict(), "step": step}, checkpoint.with_suffix(".new"))
            checkpoint.with_suffix(".new").replace(checkpoint)


def twin_answers(network: Network) -> bytes:
    """For tests/core/suppress/test_network.c."""
    answers = network(twin_signal(TWIN_ROWS, 1, BANDS, FEATURES), [None] * 3, 1)
    return bytes(floats(torch.cat([tap_weights(answers), answers[..., TAPS:].sigmoid()], 3)))


def main(bridge: Path, sounds: Path, checkpoint: Path, weights: Path, answers: Path) -> None:
    prepare_torch()
    network = Network()
    fit(network, bridge, sounds, checkpoint)
    weights.write_bytes(network.to_bytes())
    answers.write_bytes(twin_answers(network))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
