"""Recordings and impulse responses from the simulated rig. tests/aids/simulate.c lists the settings."""

import subprocess
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from program import BUILD

RATE_HZ = 16000
LEVEL = 0.02  # of the rig's white noise, played and heard; its floor is 30 dB down

# Bodies, as settings. body_m is a ring's radius or, with line=1, the spacing along the y axis.
BOARD = {"capsules": 4, "body_m": 0.046}
HEAD = {"capsules": 4, "body_m": 0.085, "sphere": 1}


@dataclass
class Talker:
    """Someone in the room, who is kept 0.2 m from its walls. The height counts from the microphone's."""

    azimuth_deg: float
    distance_m: float = 1.5
    height_m: float = 0.2
    turn_deg_s: float = 0
    recede_m_s: float = 0
    gain: float = 1
    sound: str | Path = "voice"  # synthetic babble; or "noise"; or a mono file at the room's rate, which is looped

    def __str__(self) -> str:
        return " ".join(map(str, astuple(self)))


def simulate(arguments: list[Any], items: Iterable[float | Talker], settings: dict[str, float]) -> bytes:
    command = [BUILD / "aids" / "simulate", *arguments, *(f"{name}={value:.17g}" for name, value in settings.items())]
    lines = "".join(f"{item}\n" for item in items).encode()
    return subprocess.run(command, input=lines, stdout=subprocess.PIPE, check=True).stdout


def sweep(folder: Path, azimuths_deg: Iterable[float], passes: int = 4, **settings: float) -> Path:
    """Writes white-noise takes, with positioning errors, and returns the path of their manifest."""
    simulate(["takes", folder], azimuths_deg, {"passes": passes, **settings})
    return folder / "takes.csv"


def queries(folder: Path, azimuths_deg: Any, **settings: float) -> list[Path]:
    """Writes a white-noise recording from exactly each azimuth, and returns their paths."""
    simulate(["takes", folder], azimuths_deg, {"exact": 1, "noise_seed": 1, **settings})
    return [folder / f"{i:05}.wav" for i in range(len(azimuths_deg))]


def scene(path: Path, talkers: Iterable[Talker], seconds: float = 2, **settings: float) -> Path:
    """Writes a recording of up to four talkers at once. noise_seed gives them other voices."""
    simulate(["scene", path], talkers, {"seconds": seconds, **settings})
    return path


def responses(azimuths_deg: Any, **settings: float) -> NDArray[np.float32]:
    """The impulse response from exactly each azimuth: azimuths x taps or, with a body, azimuths x capsules x taps."""
    taps = simulate(["responses"], azimuths_deg, {"exact": 1, **settings})
    capsules = [int(settings["capsules"])] if "capsules" in settings else []
    return np.frombuffer(taps, np.float32).reshape(len(azimuths_deg), *capsules, -1)
