"""What the tests and the benchmark of a moving source share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from simulated import Talker

READING = Path("/usr/share/pocketsphinx/test/data/librivox")


def error_deg(line: dict[str, Any], true_deg: float) -> float:
    """Infinite for a line without an answer."""
    return float(abs((line["azimuth_deg"] - true_deg + 180) % 360 - 180) if line["status"] == "ok" else np.inf)


def speech(folder: Path) -> Path:
    """A LibriVox reading of 25 s with its pauses, about as loud as the rig's noise."""
    samples = np.concatenate([soundfile.read(path)[0] for path in sorted(READING.glob("*.wav"))])
    soundfile.write(folder / "speech.wav", 0.02 * samples / samples.std(), 16000, "FLOAT")
    return folder / "speech.wav"


@dataclass
class Report:
    """One source of one line, and the talker that it is nearest to."""

    time_s: float
    talker: int
    error_deg: float
    next_error_deg: float  # from the talker who is second nearest
    source: dict[str, Any]


def reports(lines: list[dict[str, Any]], talkers: list[Talker]) -> list[Report]:
    found = []
    for line in lines:
        true_deg = np.array([talker.azimuth_deg + talker.turn_deg_s * line["time_s"] for talker in talkers])
        for source in line["sources"]:
            errors_deg = np.abs((source["azimuth_deg"] - true_deg + 180) % 360 - 180)
            nearest_deg, next_deg, *_ = sorted([*errors_deg, np.inf])
            found.append(Report(line["time_s"], int(errors_deg.argmin()), nearest_deg, next_deg, source))
    return found


def ids_of(found: list[Report], talker: int) -> set[int]:
    """Leaves out the moments in which it could be either of two talkers."""
    return {r.source["id"] for r in found if r.talker == talker and r.error_deg < 10 and r.next_error_deg > 20}


def share_in_two_sigma(found: list[Report]) -> float:
    return float(np.mean([report.error_deg <= 2 * report.source["sigma_deg"] for report in found]))
