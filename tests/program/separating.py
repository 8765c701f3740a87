"""What the tests and the benchmark of separated voices share."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import soundfile as sf
from scipy import linalg, signal

from simulated import BOARD, RATE_HZ, Talker
from sounds import SPEECH_FOLDER, Numbers, at_level


def readers(seconds: float) -> list[Numbers]:
    """Two people's dry speech."""
    said = [np.concatenate([sf.read(path)[0] for path in sorted(SPEECH_FOLDER.glob(f"{name}/*.wav"))])
            for name in ("librivox", "cards")]
    return [at_level(np.resize(speech, round(seconds * RATE_HZ))) for speech in said]


def write_ring(path: Path) -> Path:
    """The geometry of the simulated BOARD."""
    places = BOARD["body_m"] * np.exp(2j * np.pi * np.arange(BOARD["capsules"]) / BOARD["capsules"])
    rows = [f"{channel},{place.real:.5f},{place.imag:.5f},0\n" for channel, place in enumerate(places)]
    path.write_text("channel,x_m,y_m,z_m\n" + "".join(rows))
    return path


def sdr_db(dry: Numbers, heard: Numbers, taps: int = 640) -> float:
    """The power of what a filter of 40 ms can make of the dry voice, over that of the rest (Vincent, Gribonval and
    Fevotte, 2006). The filter takes in the flight across the room and the first echoes."""
    own, shared = (signal.fftconvolve(sound, dry[::-1])[len(dry) - 1:][:taps] for sound in (dry, heard))
    explained = shared @ linalg.solve_toeplitz(own * np.r_[1 + 1e-9, np.ones(taps - 1)], shared)
    return float(10 * np.log10(explained / (heard @ heard - explained)))


def file_of(talker: Talker, lines: list[dict[str, Any]], folder: Path) -> Path | None:
    """That of the id which the lines put most often within 10 degrees of the talker."""
    ids: Counter[int] = Counter()
    for line in lines:
        true_deg = talker.azimuth_deg + talker.turn_deg_s * line["time_s"]
        ids.update(one["id"] for one in line["sources"] if abs((one["azimuth_deg"] - true_deg + 180) % 360 - 180) < 10)
    return folder / f"{ids.most_common(1)[0][0]}.wav" if ids else None
