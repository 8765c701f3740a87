"""The twin of core/suppress/network.c. Tensors are by row, scene, band and channel."""

from typing import Any

import torch
from layers import dense_bytes, floats, lstm, shared_bytes
from scenes import BANDS, FEATURES, TAPS
from torch import Tensor, nn
from torch.nn import functional

PAIRS = BANDS // 2
FINE, COARSE, BRIEF, SUMMARY, PAST, FUTURE = 32, 48, 16, 160, 160, 64
HINTS, PAIR_MEMORY, WIDENED, JOINED = 16, 32, 24, 32


def across_bands(layer: Any, values: Tensor, stride: int) -> Tensor:
    """A convolution, with one band of zeros at each end."""
    weight = layer.weight.view(layer.out_features, 1, -1, values.shape[3]).permute(0, 3, 1, 2)
    return functional.conv2d(values.permute(0, 3, 1, 2), weight, layer.bias, (1, stride), (0, 1)).permute(0, 2, 3, 1)


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.places = nn.Parameter(0.1 * torch.randn(BANDS, FINE))
        self.fine = nn.Linear(FEATURES, FINE)
        self.coarse = nn.Linear(4 * FINE, COARSE)
        self.brief = nn.Linear(COARSE, BRIEF)
        self.summary = nn.Linear(PAIRS * BRIEF, SUMMARY)
        self.past = lstm(SUMMARY, PAST)
        self.future = lstm(SUMMARY, FUTURE)
        self.hints = nn.Linear(SUMMARY + PAST + FUTURE, PAIRS * HINTS)
        self.mixed = nn.Linear(COARSE + HINTS, PAIR_MEMORY)
        self.pairs = lstm(PAIR_MEMORY, PAIR_MEMORY)
        self.widened = nn.Linear(3 * 2 * PAIR_MEMORY, 2 * WIDENED)
        self.joined = nn.Linear(FINE + WIDENED, JOINED)
        self.answers = nn.Linear(JOINED, TAPS + 1)
        self.answers.weight.data *= 0.1
        self.answers.bias.data *= 0

    def forward(self, features: Tensor, states: list[Any], whole: int) -> Tensor:
        """The answers. The states of the three memories are updated. So many of the first scenes see their future."""
        rows, scenes = features.shape[:2]
        fine = self.fine(features)
        fine = (fine + self.places.to(fine.dtype)).relu_()
        coarse = across_bands(self.coarse, fine, 2).relu()
        summary = self.summary(self.brief(coarse).flatten(2)).relu_()
        past, states[0] = self.past(summary, states[0])
        future, states[1] = self.future(summary[:, :whole].flip(0), states[1])
        future = functional.pad(future.flip(0), (0, 0, 0, scenes - whole))
        hints = self.hints(torch.cat([summary, past, future], 2)).unflatten(2, (PAIRS, HINTS))
        mixed = self.mixed(torch.cat([coarse, hints], 3)).relu_()
        memory, states[2] = self.pairs(mixed.flatten(1, 2), states[2])
        widened = across_bands(self.widened, torch.cat([mixed, memory.view_as(mixed)], 3), 1).relu()
        joined = self.joined(torch.cat([fine, widened.reshape(rows, scenes, BANDS, WIDENED)], 3)).relu_()
        return self.answers(joined).float()

    def to_bytes(self) -> bytes:
        """As struct suppressor_weights."""
        shared = self.fine, self.coarse, self.brief, self.mixed, self.pairs, self.widened, self.joined, self.answers
        dense = self.summary, self.past, self.future, self.hints
        parts = floats(self.places), *(shared_bytes(layer, 16) for layer in shared), *map(dense_bytes, dense)
        return b"".join(parts)
