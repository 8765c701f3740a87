"""Training and locating, beside what one would write first: the nearest takes by log spectrum, in SciPy."""

import json
import shutil
import sys
from collections.abc import Iterator

import numpy as np
import soundfile as sf
from harness import Bench, Cost, Row
from simulated import RATE_HZ, queries, sweep
from sounds import heard, write_all

PEER = """
import csv, sys, time, numpy as np, soundfile
from scipy import signal
def fingerprint(path):
    sound, rate = soundfile.read(path, dtype="float32")
    power = signal.welch(signal.resample_poly(sound, 16000, rate), nperseg=2048, noverlap=1536, detrend=False)[1]
    level = np.log(power[13:960])
    return level - level.mean()
start = time.process_time()
takes = np.array([fingerprint(row["file"]) for row in csv.DictReader(open("takes.csv"))])
trained, energies = time.process_time(), (takes**2).sum(axis=1)
nearest = [np.argpartition(energies - 2 * takes @ fingerprint(path), 8)[:8] for path in sys.argv[1:]]
print(trained - start, time.process_time() - trained)
"""
QUERIES = 1000


def each(cost: Cost) -> str:
    answered = sum(json.loads(line)["status"] == "ok" for line in cost.output.splitlines())
    return f"{1000 * cost.cpu_s / QUERIES:.2f} ms each; {answered} answered"


def usual_and_tenfold(bench: Bench) -> Iterator[Row]:
    for clouds, passes, rate_hz in (720, 10, 48000), (180, 4, RATE_HZ):
        folder, store = bench.scratch / "room", bench.scratch / f"{clouds}.db"
        size = f"{clouds * passes} takes in {clouds} clouds at {rate_hz // 1000} kHz"
        bench.pinna("import", "--db", store, sweep(folder, np.arange(clouds) * 360 / clouds, passes, rate_hz=rate_hz))
        paths = queries(folder / "asked", np.random.default_rng(1).uniform(0, 360, QUERIES), rate_hz=rate_hz)
        train_s, locate_s = map(float, bench.measure(sys.executable, "-c", PEER, *paths, cwd=folder).output.split())
        yield Row("train", size, bench.pinna("train", "--db", store), "SciPy fingerprints", train_s)
        cost = bench.pinna("locate", "--db", store, *paths)
        yield Row("locate", f"{QUERIES} seconds; {size}", cost, "SciPy fingerprints", locate_s, each(cost))
        first = min((bench.pinna("locate", "--db", store, paths[0]) for _ in range(5)), key=lambda cost: cost.wall_s)
        yield Row("locate", f"one second; {size}", first, note=f"{1000 * first.wall_s:.0f} ms from start to exit")
        shutil.rmtree(folder)


def rows(bench: Bench) -> Iterator[Row]:
    yield from usual_and_tenfold(bench)
    store = bench.scratch / "180.db"
    strangers = write_all(bench.scratch / "strangers", heard("white", np.arange(100) * 3.6, seed=2)) * (QUERIES // 100)
    cost = bench.pinna("locate", "--db", store, *strangers)
    yield Row("locate", f"{QUERIES} seconds from another room", cost, note=each(cost))
    half_minute = np.concatenate(heard("speech", np.arange(15) * 24.3))
    for minutes in 6, 60:
        sf.write(bench.scratch / "long.wav", np.tile(half_minute, 2 * minutes), RATE_HZ)
        cost = bench.pinna("locate", "--db", store, "--every=0.1", bench.scratch / "long.wav")
        yield Row("locate --every 0.1", f"{minutes} minutes of speech", cost)
