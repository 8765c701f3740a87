"""Each feature through the command, the C library and Python, on small and large inputs.

Each reads the same file. Only the command writes its sounds to files. The costs are the least of several runs.
"""

import os
import resource
import sys
from collections.abc import Iterator
from dataclasses import replace
from operator import attrgetter
from pathlib import Path

import numpy as np
import soundfile as sf
from devices import respeaker
from harness import Bench, Cost, Row
from mixtures import mixture
from simulated import RATE_HZ, Talker, sweep
from sounds import heard

ARRAY = "respeaker-usb"
PYTHON = """
import sys, time, numpy, soundfile
start = time.process_time()
import pinna
loaded = time.process_time()
feature, model, *paths = sys.argv[1:]
locator = model and pinna.Locator(**{"db" if model.endswith(".db") else "array": model})
for path in paths:
    samples, rate = soundfile.read(path, dtype="float32")
    if feature == "suppress":
        pinna.suppress(samples, rate)
    elif feature in ("stream", "feed"):
        take = locator.stream(rate, samples.shape[1]).feed if model else pinna.Suppressor(rate).process
        for at in range(0, len(samples), 512):
            take(samples[at : at + 512])
    else:
        getattr(locator, feature)(samples, rate)
print(start, loaded - start, time.process_time() - loaded)
"""


def timed(bench: Bench, *command: object) -> Cost:
    """To the microsecond, where GNU time gives hundredths."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    cost = bench.measure(*command, env=os.environ | {"PYTHONPATH": str(bench.build / "python")})
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return replace(cost, cpu_s=after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def compare(bench: Bench, feature: str, model: str, size: str, paths: list[Path]) -> Iterator[Row]:
    named = ["--db" if model.endswith(".db") else "--array", model]
    arguments: dict[str, list[object]] = {
        "locate": ["locate", *named, *paths],
        "track": ["locate", *named, "--every=0.1", *paths],
        "feed": ["locate", *named, "--every=0.1", *paths],  # which Python does block by block
        "separate": ["separate", *named, *paths, bench.scratch / "voices"],
        "suppress": ["suppress", *paths, bench.scratch / "cleaned.wav"],
        "stream": ["suppress", "--stream", *paths, bench.scratch / "cleaned.wav"],
    }
    ways: list[list[object]] = [
        [bench.program, *arguments[feature]],
        [bench.build / "library_host", feature, model, *paths],
        [sys.executable, "-c", PYTHON, feature, model, *paths],
    ]
    runs = [[timed(bench, *way) for way in ways] for _ in range(3)]
    command, library, python = (min(costs, key=attrgetter("cpu_s")) for costs in zip(*runs))
    numpy_s, import_s, calls_s = np.array([run[2].output.split() for run in runs], float).min(axis=0)
    starting = f", after {1e3 * numpy_s:.0f} ms to start Python and NumPy and {1e3 * import_s:.0f} ms to import pinna"
    yield Row(f"{feature}: command", size, command, note=f"{1e3 * command.cpu_s:.1f} ms")
    for way, cost, note in ("C", library, ""), ("Python", replace(python, cpu_s=calls_s), starting):
        share = f"{1e3 * cost.cpu_s:.1f} ms, or {cost.cpu_s / command.cpu_s:.0%} of the command's"
        yield Row(f"{feature}: {way}", size, cost, note=share + note)


def rows(bench: Bench) -> Iterator[Row]:
    store = bench.scratch / "circle.db"
    bench.pinna("import", "--db", store, sweep(bench.scratch / "takes", range(0, 360, 2)))
    bench.pinna("train", "--db", store)
    talkers = [Talker(40), Talker(200, sound="noise", gain=0.3)]
    talk = sf.read(respeaker(bench.scratch / "talk.wav", talkers, 20))[0]
    subjects = [
        (ARRAY, ARRAY, talk, ["locate", "track", "feed", "separate"]),
        ("one microphone", str(store), np.concatenate(heard("speech", np.arange(10) * 3.3)), ["locate", "track"]),
        ("typing", "", mixture("keyboard", 20).noisy, ["suppress", "stream"]),
    ]
    small, large = bench.scratch / "small.wav", bench.scratch / "large.wav"
    for title, model, sound, features in subjects:
        sf.write(small, sound[: 2 * RATE_HZ], RATE_HZ)
        sf.write(large, np.concatenate(6 * [sound]), RATE_HZ)
        for feature in features:
            yield from compare(bench, feature, model, f"{title}, 2 s", [small])
            yield from compare(bench, feature, model, f"{title}, {6 * len(sound) // RATE_HZ} s", [large])
        if model:
            yield from compare(bench, "locate", model, f"{title}, 100 times 2 s", 100 * [small])
