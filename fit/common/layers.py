"""Fitting networks, and writing their layers as core/layers.h reads them."""

from typing import Any

import torch
from torch import Tensor, nn

MATRIX_RATE, OTHER_RATE, MOMENTUM = 0.008, 0.002, 0.93


def prepare_torch() -> None:
    torch.manual_seed(1)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)


def orthogonalised(matrix: Tensor) -> Tensor:
    """All singular values brought near to 1, by the Newton-Schulz steps of Muon (Jordan and others, 2024)."""
    if len(matrix) > len(matrix.T):
        return orthogonalised(matrix.T).T
    matrix = (matrix / (matrix.norm() + 1e-12)).bfloat16().contiguous()
    for _ in range(5):
        square = matrix @ matrix.T
        square = torch.addmm(square, square, square, beta=-4.775, alpha=2.0315)
        matrix = torch.addmm(matrix, square, matrix, beta=3.4445)
    return matrix


class Optimiser:
    """Muon for the layers' matrices, and Adam for the rest."""

    def __init__(self, network: nn.Module, decay: float):
        self.network, self.decay = network, decay
        self.momenta = {p: torch.zeros_like(p) for name, p in network.named_parameters() if "weight" in name}
        self.adam = torch.optim.Adam([p for p in network.parameters() if p not in self.momenta], betas=(0.9, 0.98))

    def step(self, loss: Tensor, pace: float) -> None:
        """The pace, up to 1, scales the rates."""
        self.network.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.network.parameters(), 1, error_if_nonfinite=True)
        self.adam.param_groups[0]["lr"] = pace * OTHER_RATE
        self.adam.step()
        rate = pace * MATRIX_RATE
        for matrix, momentum in self.momenta.items():
            change = orthogonalised(matrix.grad.add(momentum.mul_(MOMENTUM).add_(matrix.grad), alpha=MOMENTUM))
            tallness = max(len(matrix) / len(matrix.T), 1)
            matrix.data.mul_(1 - rate * self.decay).sub_(change, alpha=rate * tallness**0.5)


def lstm(inputs: int, units: int) -> Any:
    """Some of its units start with a long memory."""
    layer = nn.LSTM(inputs, units)
    layer.bias_hh_l0.data[units:2 * units] = torch.linspace(-1, 3, units)
    return layer


def floats(*tensors: Tensor) -> bytes:
    return b"".join(tensor.detach().contiguous().numpy().astype("<f4").tobytes() for tensor in tensors)


def parts(layer: Any) -> tuple[list[Tensor], Tensor]:
    """The matrices, which lie side by side, and the bias."""
    if isinstance(layer, nn.LSTM):
        return [layer.weight_ih_l0.data, layer.weight_hh_l0.data], layer.bias_ih_l0 + layer.bias_hh_l0
    return [layer.weight.data], layer.bias


def dense_bytes(layer: Any) -> bytes:
    """As a DENSE_LAYER. The layer's own weights are rounded likewise, so that it stays the twin of what is written."""
    matrices, bias = parts(layer)
    scale = torch.cat(matrices, 1).abs().amax(1, keepdim=True) / 127
    whole = (torch.cat(matrices, 1) / scale).round()
    for matrix in matrices:
        matrix.div_(scale).round_().mul_(scale)
    return floats(scale, bias) + bytes(whole.to(torch.int8).numpy().tobytes())


def twin_signal(*shape: int) -> Tensor:
    """Values from -1 to 1 that tests/twin.h makes too: the quadratic residues of a prime."""
    index = torch.arange(torch.Size(shape).numel()).reshape(shape)
    return (index * index % 10007 * 31 % 10007) / 5003.0 - 1


def shared_bytes(layer: Any, outputs: int = 0) -> bytes:
    """As a SHARED_LAYER, filled up with zeros to so many outputs."""
    matrices, bias = parts(layer)
    rows = torch.cat([bias[:, None], *matrices], 1).T
    return floats(nn.functional.pad(rows, (0, max(outputs - len(bias), 0))))
