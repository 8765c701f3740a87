"""What a microphone hears in a simulated room: each kind of source and of disturbance that pinna is to cope with."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import soundfile as sf
from numpy.typing import NDArray
from scipy import signal

from simulated import LEVEL, RATE_HZ, responses

Numbers = NDArray[Any]
SPEECH_FOLDER = Path("/usr/share/pocketsphinx/test/data")
CONDITIONS = ["white", "short", "other-speaker", "fan", "clatter", "warmer", "speech"]


@cache
def speech() -> Numbers:
    paths = sorted(SPEECH_FOLDER.glob("librivox/*.wav")) + sorted(SPEECH_FOLDER.glob("cards/*.wav"))
    return np.concatenate([sf.read(path)[0] for path in paths])


def at_level(sound: Numbers, level_db: float = 0) -> Numbers:
    return sound * float(LEVEL * 10 ** (level_db / 20) / sound.std())


def through(response: Numbers, rng: np.random.Generator, seconds: float = 1, source: Numbers | None = None) -> Numbers:
    """White noise, or some stretch of the source, once it has filled the room."""
    frames = int(seconds * RATE_HZ) + len(response) - 1
    played = rng.standard_normal(frames) if source is None else source[rng.integers(len(source) - frames) :][:frames]
    return at_level(signal.fftconvolve(played, response, "valid"))


def clatter(rng: np.random.Generator) -> Numbers:
    """A second of plates and cutlery: a few blows, each of which rings at some frequencies of its own."""
    sound, time_s = np.zeros(2 * RATE_HZ), np.arange(RATE_HZ // 2) / RATE_HZ
    for start in rng.integers(RATE_HZ * 9 // 10, size=4):
        ringing = sum(np.sin(2 * np.pi * rng.uniform(300, 7000) * time_s) for _ in range(6))
        blow = ringing * np.exp(-time_s / 0.04) + 3 * rng.standard_normal(len(time_s)) * np.exp(-time_s / 0.01)
        sound[start : start + len(blow)] += rng.uniform(0.3, 1) * blow
    return sound[:RATE_HZ]


def heard(condition: str, azimuths_deg: Any, **settings: float) -> list[Numbers]:
    """A recording from each azimuth, over the microphone's own noise. The settings are the simulated rig's."""
    rng = np.random.default_rng(list(condition.encode()))
    corner = responses([200], **settings | {"radius_m": 2.3, "height_m": -0.7})[0]
    fan = signal.lfilter([1], [1, -0.9], rng.standard_normal(4 * RATE_HZ))
    colour = signal.lfilter([1, -0.7, 0.3], [1, -0.5, 0.4], np.eye(1, 64)[0])
    record = {
        "white": lambda h: through(h, rng),
        "short": lambda h: through(h, rng, 0.25),
        "other-speaker": lambda h: through(signal.fftconvolve(h, colour), rng),
        "fan": lambda h: through(h, rng) + at_level(through(corner, rng, source=fan), -3),
        "clatter": lambda h: through(h, rng) + at_level(signal.fftconvolve(clatter(rng), corner)[:RATE_HZ], 6),
        "warmer": lambda h: through(h, rng),
        "speech": lambda h: through(h, rng, 2, speech()),
    }[condition]
    if condition == "warmer":
        settings = settings | {"speed_m_s": 346}  # 5 K
    recordings = map(record, responses(azimuths_deg, **settings))
    return [sound + at_level(rng.standard_normal(len(sound)), -30) for sound in recordings]


def write_all(folder: Path, recordings: list[Numbers], rate_hz: int = RATE_HZ, suffix: str = ".wav") -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{i:04}{suffix}" for i in range(len(recordings))]
    for path, sound in zip(paths, recordings):
        sf.write(path, signal.resample_poly(sound, rate_hz, RATE_HZ), rate_hz)
    return paths


def errors_deg(lines: list[Any], azimuths_deg: Any) -> Numbers:
    """Of pinna's lines; infinite where there is no answer."""
    found = np.array([line["azimuth_deg"] if line["status"] == "ok" else np.nan for line in lines])
    return np.where(np.isnan(found), np.inf, np.abs((found - azimuths_deg + 180) % 360 - 180))


def sigmas_deg(lines: list[Any]) -> Numbers:
    return np.array([line["sigma_deg"] if line["status"] == "ok" else np.inf for line in lines])
