"""What bare capsules hear of distant sources in the open. It shares no code with pinna's simulator."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import soundfile as sf
from scipy import signal

from simulated import LEVEL, RATE_HZ
from sounds import Numbers, at_level, speech

RESPEAKER_MM = [(-32, 0), (0, -32), (32, 0), (0, 32)]
HAT_MM = [(-40.5, 0), (0, 40.5), (40.5, 0), (0, -40.5)]
FINE = 8  # samples for each of the sound's, between which a straight line will do


def voice(seconds: float, from_s: float = 0.3) -> Numbers:
    return at_level(speech()[int(from_s * RATE_HZ) :][: int(seconds * RATE_HZ)])


def fine(sound: Numbers) -> Numbers:
    return np.asarray(signal.resample_poly(sound, FINE, 1))


def arriving(fine_sound: Numbers, azimuth_deg: Any, places_mm: Sequence[Any], frames: Numbers) -> Numbers:
    """These frames x capsules. The azimuth is one number, or one for each frame."""
    ahead = np.stack([np.cos(np.radians(azimuth_deg)), np.sin(np.radians(azimuth_deg))], -1)
    leads = np.atleast_2d(ahead) @ np.transpose(places_mm) / 343e3 * RATE_HZ
    at = np.clip(FINE * (frames[:, None] + leads), 0, len(fine_sound) - 2)
    whole = at.astype(int)
    return np.asarray(fine_sound[whole] + (at - whole) * (fine_sound[whole + 1] - fine_sound[whole]))


def heard(sound: Numbers, azimuth_deg: Any, places_mm: Sequence[Any] = RESPEAKER_MM) -> Numbers:
    clean = arriving(fine(sound), azimuth_deg, places_mm, np.arange(len(sound)))
    return np.asarray(clean + np.random.default_rng(0).standard_normal(clean.shape) * LEVEL / 50)


def as_respeaker(capsules: Numbers, played: Any = 0) -> Numbers:
    """The six channels of the USB board."""
    return np.column_stack([capsules.mean(1), capsules, played + np.zeros(len(capsules))])


def write(path: Path, sound: Numbers, rate_hz: int = RATE_HZ) -> Path:
    sf.write(path, signal.resample_poly(sound, rate_hz, RATE_HZ), rate_hz, "PCM_16")
    return path


def apart_deg(one_deg: Any, other_deg: Any) -> Any:
    return np.abs((np.subtract(one_deg, other_deg) + 180) % 360 - 180)
