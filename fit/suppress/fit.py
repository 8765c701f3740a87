"""Fits the suppressor's network:  fit.py ROWS_LIBRARY WEIGHTS_FILE"""

import sys
from pathlib import Path

import debian_sounds
import numpy as np
import torch
from batches import Batch, Describer, batches
from network import PAST, Network, loss
from scenes import Studio
from torch import Tensor

STEPS, COOLING_STEPS = 5600, 3400
SCENES, WHOLE_SCENES = 24, 10  # in a batch, and of those, the ones that are cleaned as files and not as streams
MATRIX_RATE, OTHER_RATE, DECAY = 0.009, 0.003, 0.02


def orthogonalised(matrix: Tensor) -> Tensor:
    """All singular values brought near to 1, by the Newton-Schulz steps of Muon (Jordan and others, 2024)."""
    if len(matrix) > len(matrix.T):
        return orthogonalised(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        square = matrix @ matrix.T
        matrix = 3.4445 * matrix + (2.0315 * square @ square - 4.775 * square) @ matrix
    return matrix


class Fitter:
    """Muon for the matrices, and Adam for the rest."""

    def __init__(self, network: Network):
        self.network, self.state = network, torch.zeros(1, SCENES, PAST)
        self.momenta = {p: torch.zeros_like(p) for p in network.parameters() if p.dim() == 2 and len(p) > 2}
        self.adam = torch.optim.Adam([p for p in network.parameters() if p not in self.momenta], betas=(0.9, 0.98))

    def step(self, batch: Batch, widths: Tensor, pace: float) -> Tensor:
        """Returns each scene's gain in SNR."""
        logits, guess, self.state = self.network(batch, self.state, WHOLE_SCENES)
        total, gains_db = loss(batch, logits, guess, widths)
        self.network.zero_grad()
        total.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 1, error_if_nonfinite=True)
        self.adam.param_groups[0]["lr"] = pace * OTHER_RATE
        self.adam.step()
        for matrix, momentum in self.momenta.items():
            change = orthogonalised(matrix.grad + 0.93 * momentum.mul_(0.93).add_(matrix.grad))
            rate = pace * MATRIX_RATE
            matrix.data.mul_(1 - rate * DECAY).sub_(change, alpha=rate * max(len(matrix) / len(matrix.T), 1) ** 0.5)
        return gains_db


def main(library: Path, weights: Path) -> None:
    torch.manual_seed(1)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    describer, fitter = Describer(library), Fitter(Network())
    source = batches(Studio(debian_sounds.load(), np.random.default_rng(1)), describer, SCENES)
    gains_db = []
    for step, batch in enumerate(source, 1):
        pace = min(step / 50, 1, (STEPS + 1 - step) / COOLING_STEPS)
        if pace <= 0:
            break
        gains_db.append(float(fitter.step(batch, torch.from_numpy(describer.widths), pace).mean()))
        if step % 500 == 0:
            print(f"step {step} of {STEPS}: {np.mean(gains_db[-500:]):.2f} dB", flush=True)
    fitter.network.save(weights)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
