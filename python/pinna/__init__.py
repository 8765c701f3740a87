"""Finds the directions of sounds, separates voices, and takes clicks and clatter out of speech.

    samples, rate = soundfile.read("talk.wav")
    print(pinna.Locator(array="respeaker-usb").locate(samples, rate).azimuth_deg)

Samples are frames x channels, channels x frames, or one channel. Floats have a full scale of 1, and integers that of
their type. The answers are those of the pinna command.
"""

from __future__ import annotations

import json
import operator
import os
import threading
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native as native
from ._native import Error

__all__ = ["Candidate", "Error", "Line", "Locator", "Separation", "Source", "Stream", "Talker", "Voice"]
__all__ += ["Suppressor", "suppress", "VOICE_RATE_HZ"]
__version__: str = native.version().decode()

VOICE_RATE_HZ = 16000

Samples = NDArray[np.float32]
Record = TypeVar("Record")


@dataclass(frozen=True)
class Source:
    azimuth_deg: float
    azimuth_rad: float
    sigma_deg: float
    elevation_deg: float | None
    distance_m: float | None
    kind: str  # "speech", "transient" or "steady"
    level_dbfs: float
    id: int | None  # of its track


@dataclass(frozen=True)
class Candidate:
    azimuth_deg: float
    azimuth_rad: float
    sigma_deg: float
    probability: float


@dataclass(frozen=True)
class Talker:
    id: int
    azimuth_deg: float
    azimuth_rad: float
    sigma_deg: float
    elevation_deg: float | None
    speaking: bool


@dataclass(frozen=True)
class Line:
    """What was heard. The members are those of the command's JSON; what is not known is None."""

    status: str  # "ok", "silent", "unknown" or "ambiguous"
    azimuth_deg: float | None
    azimuth_rad: float | None
    sigma_deg: float | None
    time_s: float | None
    level_dbfs: float
    fit: float | None
    cue: str | None
    sources: list[Source]
    candidates: list[Candidate]
    talker: Talker | None
    message: str | None
    json: str = field(repr=False)  # the whole line
    evidence: Samples = field(repr=False, compare=False)  # for each degree from 0 to 359


@dataclass(frozen=True, eq=False)
class Voice:
    """A piece of a source's sound or, for id 0, the talker's. start counts frames at VOICE_RATE_HZ."""

    id: int
    start: int
    samples: Samples


@dataclass(frozen=True, eq=False)
class Separation:
    """Each voice is mono, aligned with the input and as long as it."""

    lines: list[Line] = field(repr=False)
    talker: Samples  # whoever has the floor
    sources: dict[int, Samples]  # by id
    rate_hz: int = VOICE_RATE_HZ


def _record(kind: type[Record], members: dict[str, Any]) -> Record:
    return kind(*map(members.get, kind.__annotations__))


def _line(text: str, evidence: Samples) -> Line:
    members = json.loads(text)
    members.update(
        sources=[_record(Source, source) for source in members["sources"]],
        candidates=[_record(Candidate, candidate) for candidate in members.get("candidates", ())],
        talker=members.get("talker") and _record(Talker, members["talker"]),
        json=text,
        evidence=evidence,
    )
    return _record(Line, members)


def _is_by_channel(samples: NDArray[Any]) -> bool:
    """No sound has so many channels, so its rows are the channels, as librosa and pyroomacoustics have them."""
    return samples.ndim == 2 and samples.shape[0] <= native.MOST_CHANNELS < samples.shape[1]


def _by_frame(samples: ArrayLike) -> NDArray[Any]:
    """A view of frames x channels."""
    array = np.asarray(samples)
    if array.ndim not in (1, 2):
        raise Error(f"the samples have the shape {array.shape}; it must be (frames,) or (frames, channels)")
    if array.dtype.kind != "f" and array.dtype.name not in ("uint8", "int8", "int16", "int32"):
        raise Error(f"the samples are of type {array.dtype}; they must be floats, or integers of 8, 16 or 32 bits")
    return array[:, None] if array.ndim == 1 else array.T if _is_by_channel(array) else array


def _floats(samples: NDArray[Any]) -> Samples:
    floats = np.ascontiguousarray(samples, np.float32)
    if samples.dtype.kind != "f":
        floats *= 0.5 ** (8 * samples.itemsize - 1)
    return floats - 1 if samples.dtype.kind == "u" else floats


def _block(samples: ArrayLike, channels: int) -> NDArray[Any]:
    block = _by_frame(samples)
    if block.shape[1] != channels:
        raise Error(f"the block has {block.shape[1]} channels, but the sound has {channels}")
    return block


def _whole_number(name: str, value: float) -> int:
    """ctypes would cut what does not fit."""
    if not (abs(value) < 2**31 and value == int(value)):
        raise Error(f"{name} is {value}; it must be a whole number of ordinary size")
    return int(value)


def _mask(channels: Iterable[int]) -> int:
    numbers = set(map(operator.index, channels))
    if not numbers or not numbers <= set(range(native.MOST_CHANNELS)):
        raise Error(f"the channels are {sorted(numbers)}; give one or more from 0 to {native.MOST_CHANNELS - 1}")
    return sum(1 << number for number in numbers)


class Stream:
    """A sound that comes in blocks. Locator.stream makes one. One thread may turn it while another feeds it."""

    def __init__(self, locator: Locator, config: native.LocatorConfig) -> None:
        self._model = locator._model
        self._lock = threading.Lock()
        self._channels: int = config.channels
        self._handle = native.Handle(native.locator_create(self._model, config), native.locator_destroy)

    def feed(self, samples: ArrayLike) -> list[Line]:
        """Takes a block of any size, and returns the lines that it completes."""
        block = _floats(_block(samples, self._channels))
        with self._lock:
            native.locator_feed(self._handle, block.ctypes.data, len(block))
            return self._lines()

    def finish(self) -> list[Line]:
        """Ends the sound, and returns the last lines."""
        with self._lock:
            native.locator_finish(self._handle)
            return self._lines()

    def turn(self, time_s: float, yaw_deg: float) -> None:
        """The microphone's angle, counter-clockwise, at a time since the sound began."""
        with self._lock:
            native.locator_turn(self._handle, time_s, yaw_deg)

    def voices(self) -> list[Voice]:
        """The pieces that the last feed or finish completed."""
        voices = []
        with self._lock:
            while pointer := native.locator_next_voice(self._handle):
                voice = pointer.contents
                samples = np.frombuffer(voice.samples, np.float32, voice.frames).copy()
                voices.append(Voice(voice.id, voice.start, samples))
        return voices

    def _lines(self) -> list[Line]:
        lines = []
        while native.locator_next_line(self._handle):
            evidence = np.frombuffer(native.locator_evidence(self._handle).contents, np.float32).copy()
            lines.append(_line(native.locator_json(self._handle).decode(), evidence))
        return lines

    def _play(self, sound: NDArray[Any], rate: float, yaw: ArrayLike | None) -> Iterator[list[Line]]:
        """A few seconds at a time, so that no copy of the whole is made, and Ctrl-C is heard."""
        readings = np.empty((0, 2)) if yaw is None else np.asarray(yaw, float)
        if yaw is not None and (readings.shape[1:] != (2,) or not len(readings)):
            raise Error(f"the yaw has the shape {readings.shape}; it must have rows of time_s and yaw_deg")
        for time_s, yaw_deg in readings.tolist():
            self.turn(time_s, yaw_deg)
        frames = 4 * int(rate)
        for start in range(0, len(sound), frames):
            yield self.feed(sound[start : start + frames])
        yield self.finish()


class Locator:
    """Locates with the current model of a store, or with an array: a preset's name or a table of capsules.

    The other arguments are the command's options. Several threads may use one Locator at once.
    """

    def __init__(
        self,
        db: str | os.PathLike[str] | None = None,
        array: str | os.PathLike[str] | None = None,
        *,
        channels: Iterable[int] | None = None,
        playback: int | None = None,
        offset_deg: float = 0,
        clockwise: bool = False,
        ignore: Iterable[tuple[float, float]] = (),
    ) -> None:
        self._settings = {
            "used": 0 if channels is None else _mask(channels),
            "has_playback": playback is not None,
            "playback_channel": _whole_number("playback", playback or 0),
            "offset_deg": offset_deg,
            "clockwise": clockwise,
            "ignored": " ".join(f"{first}:{last}" for first, last in ignore).encode(),
        }
        paths = [None if path is None else os.fsencode(path) for path in (db, array)]
        self._model = native.Handle(native.model_load(*paths), native.model_destroy)
        self._idle: list[Stream] = []  # for whole sounds; a restart is quicker than a new one

    def stream(
        self, rate: float, channels: int, *, every_s: float = 0.1, voices: bool = False, turns: bool = False
    ) -> Stream:
        """For live sound. With turns, Stream.turn must say how the microphone is turned."""
        return self._open(rate, channels, every_s=every_s, voices=voices, turns=turns)

    def locate(self, samples: ArrayLike, rate: float) -> Line:
        """One line for all of a sound, whose sources stand still."""
        sound = _by_frame(samples)
        try:
            stream = self._idle.pop()
        except IndexError:
            stream = self._open(rate, sound.shape[1], whole=True)
        else:
            stream._channels = _whole_number("channels", sound.shape[1])
            native.locator_restart(stream._handle, _whole_number("the rate", rate), stream._channels)
        *_, (line,) = stream._play(sound, rate, None)
        self._idle.append(stream)
        return line

    def track(
        self, samples: ArrayLike, rate: float, *, every_s: float = 0.1, yaw: ArrayLike | None = None
    ) -> list[Line]:
        """A line for each every_s of a sound. yaw has rows of time_s and yaw_deg, if the microphone turned."""
        sound = _by_frame(samples)
        stream = self.stream(rate, sound.shape[1], every_s=every_s, turns=yaw is not None)
        return [line for lines in stream._play(sound, rate, yaw) for line in lines]

    def separate(
        self, samples: ArrayLike, rate: float, *, every_s: float = 0.1, yaw: ArrayLike | None = None
    ) -> Separation:
        """The lines of track, with each source's sound and the talker's."""
        sound = _by_frame(samples)
        stream = self.stream(rate, sound.shape[1], every_s=every_s, voices=True, turns=yaw is not None)
        room = int(len(sound) * VOICE_RATE_HZ / rate) + 1
        voices: defaultdict[int, Samples] = defaultdict(lambda: np.zeros(room, np.float32))
        lines, frames = [], 0
        for completed in stream._play(sound, rate, yaw):
            lines += completed
            for voice in stream.voices():
                end = voice.start + len(voice.samples)
                voices[voice.id][voice.start : end] = voice.samples
                frames = max(frames, end)
        ids = {source.id for line in lines for source in line.sources if source.id} | voices.keys() - {0}
        return Separation(lines, voices[0][:frames], {id: voices[id][:frames] for id in sorted(ids)})

    def _open(self, rate: float, channels: int, **mode: float) -> Stream:
        shape = _whole_number("the rate", rate), _whole_number("channels", channels)
        return Stream(self, native.LocatorConfig(*shape, **mode, **self._settings))


def _suppressor_config(
    rate: float, channels: int, examples: ArrayLike | None, depth_db: float, transients_only: bool
) -> native.SuppressorConfig:
    depth_db = depth_db or 1e-30  # to the library, 0 is the default
    shape = _whole_number("the rate", rate), _whole_number("channels", channels)
    config = native.SuppressorConfig(*shape, depth_db, transients_only)
    if examples is not None:
        config.keeps_alive = heard = _floats(_by_frame(examples))
        if heard.shape[1] != 1:
            raise Error(f"the examples have {heard.shape[1]} channels; give one of them")
        config.examples, config.example_frames = heard.ctypes.data, len(heard)
    return config


def _shaped_like(given: NDArray[Any], by_frame: Samples) -> Samples:
    return by_frame.T if _is_by_channel(given) else by_frame.reshape(given.shape)


def suppress(
    samples: ArrayLike,
    rate: float,
    *,
    examples: ArrayLike | None = None,
    depth_db: float = 60,
    transients_only: bool = False,
) -> Samples:
    """The sound without its transients and noise, aligned and in the same shape.

    examples is one channel of the transients alone, at the same rate.
    """
    given = np.asarray(samples)
    sound = _floats(_by_frame(given))
    cleaned = np.empty_like(sound)
    config = _suppressor_config(rate, sound.shape[1], examples, depth_db, transients_only)
    native.suppress(config, sound.ctypes.data, cleaned.ctypes.data, len(sound))
    return _shaped_like(given, cleaned)


class Suppressor:
    """suppress for live sound, which comes out delay_frames late."""

    def __init__(
        self,
        rate: float,
        channels: int = 1,
        *,
        examples: ArrayLike | None = None,
        depth_db: float = 60,
        transients_only: bool = False,
    ) -> None:
        config = _suppressor_config(rate, channels, examples, depth_db, transients_only)
        self._lock, self._channels = threading.Lock(), channels
        self._handle = native.Handle(native.suppressor_create(config), native.suppressor_destroy)
        self.delay_frames: int = native.suppressor_delay_frames(self._handle)

    def process(self, samples: ArrayLike) -> Samples:
        """Takes a block of any size, and returns one of the same shape."""
        given = np.asarray(samples)
        block = _floats(_block(given, self._channels))
        cleaned = np.empty_like(block)
        with self._lock:
            native.suppressor_process(self._handle, block.ctypes.data, cleaned.ctypes.data, len(block))
        return _shaped_like(given, cleaned)
