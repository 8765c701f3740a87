"""What the tests and the benchmark of a moving source share."""

from pathlib import Path
from typing import Any

import numpy as np
import soundfile

READING = Path("/usr/share/pocketsphinx/test/data/librivox")


def error_deg(line: dict[str, Any], true_deg: float) -> float:
    """Infinite for a line without an answer."""
    return float(abs((line["azimuth_deg"] - true_deg + 180) % 360 - 180) if line["status"] == "ok" else np.inf)


def speech(folder: Path) -> Path:
    """A LibriVox reading of 25 s with its pauses, about as loud as the rig's noise."""
    samples = np.concatenate([soundfile.read(path)[0] for path in sorted(READING.glob("*.wav"))])
    soundfile.write(folder / "speech.wav", 0.02 * samples / samples.std(), 16000, "FLOAT")
    return folder / "speech.wav"
