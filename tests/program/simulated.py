"""Recordings and impulse responses from the simulated rig. tests/aids/simulate.c lists the settings."""

import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from program import BUILD

RATE_HZ = 16000
LEVEL = 0.02  # of the rig's white noise, played and heard; its floor is 30 dB down


def simulate(arguments: list[Any], azimuths_deg: Iterable[float], settings: dict[str, float]) -> bytes:
    command = [BUILD / "aids" / "simulate", *arguments, *(f"{name}={value:.17g}" for name, value in settings.items())]
    lines = "".join(f"{azimuth:.17g}\n" for azimuth in azimuths_deg).encode()
    return subprocess.run(command, input=lines, stdout=subprocess.PIPE, check=True).stdout


def sweep(folder: Path, azimuths_deg: Iterable[float], passes: int = 4, **settings: float) -> Path:
    """Writes white-noise takes, with positioning errors, and returns the path of their manifest."""
    simulate(["takes", folder], azimuths_deg, {"passes": passes, **settings})
    return folder / "takes.csv"


def queries(folder: Path, azimuths_deg: Any, **settings: float) -> list[Path]:
    """Writes a white-noise recording from exactly each azimuth, and returns their paths."""
    simulate(["takes", folder], azimuths_deg, {"exact": 1, "noise_seed": 1, **settings})
    return [folder / f"{i:05}.wav" for i in range(len(azimuths_deg))]


def responses(azimuths_deg: Any, **settings: float) -> NDArray[np.float32]:
    """The impulse response from exactly each azimuth, a row each."""
    taps = simulate(["responses"], azimuths_deg, {"exact": 1, **settings})
    return np.frombuffer(taps, np.float32).reshape(len(azimuths_deg), -1)
