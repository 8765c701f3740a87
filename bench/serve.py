"""pinna serve with a 48 kHz microphone of one or four channels: its share of a core, its memory, and many clients.

The stand-in card only copies from a file here, and that work is counted as pinna's.
"""

import json
import os
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import resample_poly

from card import Card
from following import speech
from harness import Bench, Cost, Row
from simulated import BOARD, Talker, scene, sweep
from steps import record

LINES_PER_S = 10
REAL_TIME_S = 30
LONG_RUN_S = 7200
CLIENTS = 100


def calibrate(bench: Bench, store: Path, seed: int) -> None:
    record(bench, bench.scratch / "sweep", list(range(0, 360, 2)), "passes=4", f"seed={seed}")
    bench.pinna("import", "--db", store, bench.scratch / "sweep/takes.csv")
    bench.pinna("train", "--db", store)


def prepare(bench: Bench) -> None:
    """A model; a source that jumps every two seconds; and a stranger, for which the search is never cut short."""
    calibrate(bench, bench.scratch / "pinna.db", 1)
    places_deg = list(np.random.default_rng(1).uniform(0, 360, 15))
    record(bench, bench.scratch / "stays", places_deg, "passes=1", "seconds=2", "noise_seed=1")
    sound = np.concatenate([soundfile.read(path)[0] for path in sorted(bench.scratch.glob("stays/*.wav"))])
    soundfile.write(bench.scratch / "jumps.wav", resample_poly(sound, 3, 1), 48000, "FLOAT")
    soundfile.write(bench.scratch / "stranger.wav", np.random.default_rng(2).normal(0, 0.02, 480000), 48000, "FLOAT")


def prepare_array(bench: Bench) -> None:
    """A model of four channels, and two talkers in another room, of whom one walks."""
    manifest = sweep(bench.scratch / "board", range(0, 360, 5), 2, **BOARD)
    bench.pinna("import", "--db", bench.scratch / "array.db", manifest)
    bench.pinna("train", "--db", bench.scratch / "array.db")
    talkers = [Talker(200, sound=speech(bench.scratch)), Talker(0, turn_deg_s=12)]
    sound = soundfile.read(scene(bench.scratch / "talkers.wav", talkers, REAL_TIME_S, seed=2, **BOARD))[0]
    soundfile.write(bench.scratch / "talkers.wav", resample_poly(sound, 3, 1), 48000, "FLOAT")


class Service:
    def __init__(self, process: "subprocess.Popen[str]", path: Path) -> None:
        self.process, self.path = process, path

    def cpu_s(self) -> float:
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return 1e-9 * sum(int(thread.read_text().split()[0]) for thread in threads)

    def memory_mb(self, kind: str) -> float:
        return int(Path(f"/proc/{self.process.pid}/status").read_text().split(kind + ":")[1].split()[0]) / 1024

    def lines(self, stack: ExitStack) -> Iterator[str]:
        client = stack.enter_context(socket.socket(socket.AF_UNIX))
        client.connect(str(self.path))
        return stack.enter_context(client.makefile())

    def cost_since(self, wall_s: float, cpu_s: float) -> Cost:
        return Cost(time.perf_counter() - wall_s, self.cpu_s() - cpu_s, self.memory_mb("VmHWM"))


@contextmanager
def serving(bench: Bench, sound: str, speed: int, *arguments: str) -> Iterator[Service]:
    path = bench.scratch / f"{sound}.wav"
    capsules = soundfile.info(path).channels
    card = Card(bench.build, bench.scratch / "card", file=path, capsules=capsules, rate=48000, speed=speed)
    store = "pinna.db" if capsules == 1 else "array.db"
    command = [str(bench.program), "serve", f"--db={store}", "--mic=mic", "--listen=./lines", *arguments]
    with subprocess.Popen(command, cwd=bench.scratch, env=card.env, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stderr and any(line.startswith("mic:") for line in process.stderr)
            yield Service(process, Path(os.path.relpath(bench.scratch / "lines")))
        finally:
            process.terminate()


def real_time(bench: Bench, sound: str, clients: int) -> Row:
    with serving(bench, sound, 1) as service, ExitStack() as stack:
        streams = [service.lines(stack) for _ in range(clients)]
        first = [json.loads(next(stream))["seq"] for stream in streams]
        start = time.perf_counter(), service.cpu_s()
        rounds = [[next(stream) for stream in streams] for _ in range(REAL_TIME_S * LINES_PER_S)]
        cost = service.cost_since(*start)
    lost = sum(json.loads(line)["seq"] - seq - len(rounds) for line, seq in zip(rounds[-1], first))
    answered = np.mean([json.loads(lines[0])["status"] == "ok" for lines in rounds])
    note = f"{100 * cost.cpu_s / REAL_TIME_S:.2f}% of a core; {lost} lines lost; {answered:.0%} ok"
    return Row("serve", f"{REAL_TIME_S} s of {sound} in real time, clients: {clients}", cost, note=note)


def long_run(bench: Bench) -> Row:
    with serving(bench, "jumps", 0, "--http=0") as service, ExitStack() as stack:
        start, stream, memory_mb = (time.perf_counter(), service.cpu_s()), service.lines(stack), []
        for heard_s in (60, LONG_RUN_S):
            while json.loads(next(stream))["seq"] < heard_s * LINES_PER_S:
                pass
            memory_mb.append(service.memory_mb("RssAnon"))
        cost = service.cost_since(*start)
    note = f"{100 * cost.cpu_s / LONG_RUN_S:.2f}% of a core; grew by {memory_mb[1] - memory_mb[0]:.2f} MB from minute 1"
    return Row("serve", f"{LONG_RUN_S / 3600:g} hours, fed at full speed", cost, note=note)


def rows(bench: Bench) -> Iterator[Row]:
    prepare(bench)
    yield real_time(bench, "jumps", 1)
    yield real_time(bench, "stranger", 1)
    yield real_time(bench, "jumps", CLIENTS)
    yield long_run(bench)
    prepare_array(bench)
    yield real_time(bench, "talkers", 1)
