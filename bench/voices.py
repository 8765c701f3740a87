"""Separated voices: the cost, the gain in SDR, and pocketsphinx's word errors before and after.

A LibriVox reader of 25 s talks in two simulated rooms, mostly while someone as loud calls out playing cards. pinna has
the device's geometry and no calibration. The SDR needs a fixed path, so it is that of those who stand still.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile as sf
from harness import Bench, Row
from separating import file_of, readers, sdr_db, write_ring
from simulated import BOARD, RATE_HZ, Talker, scene
from sounds import SPEECH_FOLDER, Numbers

ROOMS = 11, 12
PAIR = {"capsules": 2, "body_m": -0.058, "line": 1}  # as the preset respeaker-2, which has its left capsule first
SCENES = {  # the body, and the talkers with the reader first
    "one talker": (BOARD, [Talker(30)]),
    "two talkers 100 degrees apart": (BOARD, [Talker(30), Talker(130)]),
    "two talkers 20 degrees apart": (BOARD, [Talker(30), Talker(50)]),
    "one who walks 10 degrees a second and one who stands": (BOARD, [Talker(0, turn_deg_s=10), Talker(305)]),
    "two talkers and a pair of capsules": (PAIR, [Talker(40), Talker(-40)]),
}


def word_errors(said: list[str], heard: list[str]) -> int:
    """Levenshtein's distance."""
    row = list(range(len(heard) + 1))
    for word in said:
        above, row = row, [row[0] + 1]
        for i, other in enumerate(heard):
            row.append(min(above[i] + (word != other), above[i + 1] + 1, row[i] + 1))
    return row[-1]


def error_rate(bench: Bench, sound: Numbers) -> float:
    """The recogniser gets one sentence at a time."""
    folder, start = SPEECH_FOLDER / "librivox", 0
    sentences = re.findall(r"<s> (.*) </s> \((.*)\)", (folder / "transcription").read_text())
    for _, name in sentences:
        frames = sf.info(folder / f"{name}.wav").frames
        sf.write(bench.scratch / f"{name}.wav", sound[start:start + frames] / abs(sound).max() / 2, RATE_HZ)
        start += frames
    bench.measure("pocketsphinx_batch", "-adcin", "yes", "-adchdr", 44, "-cepdir", bench.scratch, "-cepext", ".wav",
                  "-ctl", folder / "fileids", "-hyp", bench.scratch / "heard", "-logfn", "/dev/null")
    heard = [line.split("(")[0].split() for line in (bench.scratch / "heard").read_text().splitlines()]
    said = [words.split() for words, _ in sentences]
    return sum(map(word_errors, said, heard)) / sum(map(len, said))


def write_scene(folder: Path, talkers: list[Talker], said: list[Numbers], **settings: float) -> Path:
    folder.mkdir()
    for i, dry in enumerate(said):
        sf.write(folder / f"{i}.wav", dry, RATE_HZ, "FLOAT")
    cast = [replace(talker, sound=folder / f"{i}.wav") for i, talker in enumerate(talkers)]
    return scene(folder / "scene.wav", cast, len(said[0]) / RATE_HZ, **settings)


def rows(bench: Bench) -> Iterator[Row]:
    seconds = sum(sf.info(path).duration for path in SPEECH_FOLDER.glob("librivox/*.wav"))
    said = readers(seconds)
    dry_rate = error_rate(bench, said[0])
    for name, (body, talkers) in SCENES.items():
        gains_db, rates = [], []
        for room in ROOMS:
            folder = bench.scratch / f"{name}-{room}".replace(" ", "-")
            path = write_scene(folder, talkers, said, seed=room, **body)
            array = "respeaker-2" if body is PAIR else write_ring(folder / "ring.csv")
            cost = bench.pinna("separate", "--array", array, path, folder / "voices")
            lines, first = [json.loads(line) for line in cost.output.splitlines()], sf.read(path)[0][:, 0]
            files = [file_of(talker, lines, folder / "voices") for talker in talkers]
            voices = [sf.read(file)[0] if file else first for file in files]
            gains_db += [sdr_db(dry, voice) - sdr_db(dry, first)
                         for talker, dry, voice in zip(talkers, said, voices) if not talker.turn_deg_s]
            rates.append([error_rate(bench, first), error_rate(bench, voices[0])])
        before, after = np.mean(rates, axis=0)
        note = (f"{cost.cpu_s / seconds:.4f} CPU s per s; SDR {np.mean(gains_db):+.1f} dB; word errors {before:.0%} "
                f"before, {after:.0%} after, {dry_rate:.0%} dry")
        yield Row("separate", f"{seconds:.0f} s of {name}", cost, note=note)
