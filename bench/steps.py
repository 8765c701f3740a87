"""What step and passes earn: the error on a full circle, in three simulated rooms."""

import json
import math
import random
import shutil
from collections.abc import Iterator
from pathlib import Path

from harness import Bench, Cost, Row

ROOMS, QUERIES = (1, 2, 3), 100


def record(bench: Bench, folder: Path, azimuths_deg: list[float], *settings: str) -> None:
    lines = "".join(f"{azimuth}\n" for azimuth in azimuths_deg)
    bench.measure(bench.build / "aids" / "simulate", "takes", folder, *settings, input=lines)


def error_deg(line: str, true_deg: float) -> float:
    found_deg = json.loads(line)["azimuth_deg"]
    return math.inf if found_deg is None else abs(math.remainder(found_deg - true_deg, 360))


def try_room(bench: Bench, seed: int, step_deg: int, passes: int) -> tuple[Cost, list[float]]:
    folder, draw = bench.scratch / "room", random.Random(seed)
    db, truth_deg = folder / "s.db", [draw.uniform(0, 360) for _ in range(QUERIES)]
    record(bench, folder, list(range(0, 360, step_deg)), f"seed={seed}", f"passes={passes}")
    record(bench, folder / "queries", truth_deg, f"seed={seed}", "noise_seed=1", "exact=1")
    bench.pinna("import", "--db", db, folder / "takes.csv")
    cost = bench.pinna("train", "--db", db)
    lines = bench.pinna("locate", "--db", db, *sorted(folder.glob("queries/*.wav"))).output.splitlines()
    shutil.rmtree(folder)
    return cost, list(map(error_deg, lines, truth_deg))


def rows(bench: Bench) -> Iterator[Row]:
    for step_deg, passes in (1, 4), (2, 2), (2, 4), (2, 8), (5, 4):
        rooms = [try_room(bench, seed, step_deg, passes) for seed in ROOMS]
        errors = sorted(error for _, room_errors in rooms for error in room_errors)
        median, ninetieth = errors[len(errors) // 2], errors[len(errors) * 9 // 10]
        note = f"error {median:.2f} (median), {ninetieth:.2f} (90%); {errors.count(math.inf)} unanswered"
        yield Row("train", f"step {step_deg}, {passes} passes", rooms[0][0], note=note)
