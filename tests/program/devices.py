"""What a device of several capsules hears of real speech in a simulated room, and calibrations made from it."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import soundfile as sf
from scipy import signal

from simulated import LEVEL, RATE_HZ, Talker, responses, scene
from sounds import Numbers, at_level, speech, write_all

Take = tuple[float | None, Numbers]  # a label, and frames x channels


class Device:
    """A body in a room. It hears sources at multiples of step_deg, and keeps only some channels if told to."""

    def __init__(self, step_deg: float = 5, channels: Any = slice(None), **settings: float) -> None:
        self.step_deg, self.rng = step_deg, np.random.default_rng(int(settings.get("seed", 1)))
        self.responses = responses(np.arange(0, 360, step_deg), **settings)[:, channels]

    def response(self, azimuth_deg: float) -> Numbers:
        """Taps x channels."""
        return np.array(self.responses[round(azimuth_deg / self.step_deg) % len(self.responses)].T)

    def with_hiss(self, sound: Numbers) -> Numbers:
        return sound + self.rng.standard_normal(sound.shape) * LEVEL / 30

    def noise(self, azimuth_deg: float, seconds: float = 1, pole: float = 0) -> Numbers:
        """White or, with a pole near 1, like a fan."""
        response = self.response(azimuth_deg)
        played = signal.lfilter([1], [1, -pole], self.rng.standard_normal(int(seconds * RATE_HZ) + len(response) - 1))
        return self.with_hiss(at_level(signal.fftconvolve(played[:, None], response, "valid", axes=0)))

    def talk(self, azimuth_deg: float, seconds: float = 1) -> Numbers:
        """The loudest of three stretches of speech, so that it is not a pause."""
        response = self.response(azimuth_deg)
        frames = int(seconds * RATE_HZ) + len(response) - 1
        starts = self.rng.integers(len(speech()) - frames, size=3)
        played = max((speech()[start:][:frames] for start in starts), key=lambda stretch: float(stretch.std()))
        return self.with_hiss(at_level(signal.fftconvolve(played[:, None], response, "valid", axes=0)))

    def sweep(self, azimuths_deg: Iterable[float], seconds: float = 0.5) -> list[Take]:
        return [(azimuth_deg, self.noise(azimuth_deg, seconds)) for azimuth_deg in azimuths_deg]

    def walk(self, path_deg: Numbers) -> Numbers:
        """Speech without a break, from one azimuth each quarter of a second: seconds x frames x channels."""
        step, (channels, taps) = RATE_HZ // 4, self.responses.shape[1:]
        voice, sound = np.resize(speech(), (len(path_deg), step, 1)), np.zeros((len(path_deg) * step + taps, channels))
        for i, azimuth_deg in enumerate(path_deg):
            sound[i * step :][: step + taps - 1] += signal.fftconvolve(voice[i], self.response(azimuth_deg), axes=0)
        return self.with_hiss(at_level(sound[:-taps])).reshape(-1, RATE_HZ, channels)

    def pivots(self, labels_deg: Sequence[float], off_deg: Sequence[float] = (0, 0, 0, 0)) -> list[Take]:
        return [(label, self.talk(label + off, 2)) for label, off in zip(labels_deg, off_deg)]


def write_takes(folder: Path, takes: Sequence[Take]) -> Path:
    """Returns the path of their manifest. A take without a label is a cloud of its own."""
    paths = write_all(folder, [sound for _, sound in takes])
    rows = [f"{path.name},{'' if label is None else label},{path.stem}\n" for path, (label, _) in zip(paths, takes)]
    (folder / "takes.csv").write_text("file,azimuth_deg,cloud\n" + "".join(rows))
    return folder / "takes.csv"


def respeaker(path: Path, talkers: Iterable[Talker], seconds: float = 2) -> Path:
    """Writes a scene as a ReSpeaker USB gives it: a mix, four capsules from 180 degrees on, and silent playback."""
    capsules = np.roll(sf.read(scene(path, talkers, seconds, capsules=4, body_m=0.032))[0], 2, axis=1)
    sf.write(path, np.c_[capsules.mean(axis=1), capsules, np.zeros(len(capsules))], RATE_HZ)
    return path
