"""Fits how far each of the array's fixes is to be believed:  fit_confidence.py ROWS WEIGHTS TWIN_ANSWERS"""

import sys
from pathlib import Path

import numpy as np
import torch
from array_scenes import FEATURES
from layers import Optimiser, dense_bytes, floats, prepare_torch, twin_signal
from numpy.typing import NDArray
from torch import Tensor, nn

UNITS, STEPS, BATCH, DECAY = 32, 20000, 2048, 0.02
NEAR_DEG = 12  # the fixes within this of a source give its bias
STRAY_DEG = 180  # an echo or chance lies anywhere in so many degrees about the nearest source
WIDEST_DEG = 6  # of the noise of a right fix: a wider scatter is that of echoes
FREEDOM = 5  # of Student's distribution, which the errors of the right fixes follow
HELD_OUT_SHARE, TWIN_ROWS = 0.1, 8


def with_shared_error(rows: NDArray[np.float32]) -> NDArray[np.float64]:
    """Puts in the last column the error that all the right fixes of a source's scene have in common."""
    sigma_deg, error_deg, source = rows[:, -3], rows[:, -2], rows[:, -1].astype(int)
    weight = (abs(error_deg) < NEAR_DEG) / sigma_deg**2 + 1e-12
    shared_deg = np.bincount(source, weight * error_deg)[source] / np.bincount(source, weight)[source]
    return np.column_stack([rows[:, :-1], shared_deg])


def log_density(error_deg: Tensor, scale_deg: Tensor) -> Tensor:
    return torch.distributions.StudentT(FREEDOM, 0, scale_deg).log_prob(error_deg)


def nats(network: nn.Module, rows: Tensor) -> Tensor:
    """The outputs are the log odds, and the logarithms of the noise and of the bias over the match's sigma."""
    log_odds, log_noise, log_bias, _ = network(rows[:, :FEATURES]).T
    sigma_deg, error_deg, shared_deg = rows[:, FEATURES:].T
    noise_deg = sigma_deg * log_noise.exp()
    right = nn.functional.logsigmoid(log_odds) + log_density(error_deg, noise_deg)
    either = torch.logaddexp(right, nn.functional.logsigmoid(-log_odds) - np.log(STRAY_DEG))
    is_right = (right - either).exp().detach() * (error_deg.abs() < NEAR_DEG)
    return torch.stack([((noise_deg / WIDEST_DEG).log().relu() - either).mean(),
                        -(is_right * log_density(shared_deg, sigma_deg * log_bias.exp())).mean()])


def main(rows: Path, weights: Path, answers: Path) -> None:
    prepare_torch()
    devices = [torch.from_numpy(with_shared_error(device)).float() for device in np.load(rows).values() if len(device)]
    held_out = int(HELD_OUT_SHARE * len(devices))
    unseen, seen = torch.cat(devices[:held_out]), torch.cat(devices[held_out:])
    layers = [nn.Linear(FEATURES, UNITS), nn.Linear(UNITS, UNITS), nn.Linear(UNITS, 4)]
    network = nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])
    optimiser = Optimiser(network, DECAY)
    for step in range(STEPS):
        batch = seen[torch.randint(len(seen), (BATCH,))]
        optimiser.step(nats(network, batch) @ torch.tensor([1, 0.3]), min((step + 1) / 50, 1 - step / STEPS))
    weights.write_bytes(b"".join(map(dense_bytes, layers)))
    answers.write_bytes(floats(network(twin_signal(TWIN_ROWS, FEATURES))))
    print(f"{len(seen)} fixes of {len(devices) - held_out} devices; nats of the errors and of the bias:")
    print(f"{nats(network, seen).data.numpy()} fitted, and {nats(network, unseen).data.numpy()} on other devices")
    log_odds = network(unseen[:, :FEATURES])[:, 0]
    for low in range(-4, 7, 2):
        errors_deg = unseen[(log_odds >= low) & (log_odds < low + 2), FEATURES + 1].abs()
        print(f"log odds {low} to {low + 2}: {(errors_deg < NEAR_DEG).float().mean():.1%} of {len(errors_deg)} near")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
