"""What the echo cue costs. It runs whenever one microphone hears a source that is off the sweep's circle."""

import json
from collections.abc import Iterator

import numpy as np

from following import speech
from harness import Bench, Row
from simulated import Talker, scene, sweep

FILES, LIVE_S = 40, 60


def talkers(bench: Bench, count: int) -> list[Talker]:
    places = np.random.default_rng(1).uniform((0, 0.8, -0.2), (360, 2.4, 0.55), (count, 3))
    return [Talker(azimuth, distance, height, sound=speech(bench.scratch)) for azimuth, distance, height in places]


def search(bench: Bench, size: str, seed: int) -> Row:
    files = [scene(bench.scratch / f"{i}.wav", [one], 2, seed=seed) for i, one in enumerate(talkers(bench, FILES))]
    cost = bench.pinna("locate", "--db", bench.scratch / "room.db", *files)
    answered = sum(json.loads(line)["status"] == "ok" for line in cost.output.splitlines())
    return Row("echo", size, cost, note=f"{1000 * cost.cpu_s / FILES:.0f} ms each, with all cues; {answered} answered")


def live(bench: Bench, size: str, seed: int) -> Row:
    file = scene(bench.scratch / "long.wav", talkers(bench, 1), LIVE_S, seed=seed)
    cost = bench.pinna("locate", "--db", bench.scratch / "room.db", "--every", 0.1, file)
    return Row("echo", size, cost, note=f"{100 * cost.cpu_s / LIVE_S:.1f}% of a core")


def train(bench: Bench, name: str, azimuths_deg: range, passes: int) -> Row:
    db = bench.scratch / f"{name}.db"
    bench.pinna("import", "--db", db, sweep(bench.scratch / name, azimuths_deg, passes))
    return Row("echo", f"train all cues on {passes * len(azimuths_deg)} takes", bench.pinna("train", "--db", db))


def rows(bench: Bench) -> Iterator[Row]:
    yield train(bench, "room", range(0, 360, 2), 4)
    yield search(bench, f"{FILES} utterances of 2 s, anywhere", seed=1)
    yield search(bench, "the same from another room: every temperature is tried", seed=2)
    yield live(bench, "following a talker for a minute", seed=1)
    yield live(bench, "a minute of a talker who is never found", seed=2)
