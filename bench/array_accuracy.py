"""Prints the errors of simulated arrays: calibrated in one room, and used in two others."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from devices import Device, write_takes
from program import BUILD
from simulated import BOARD, HEAD
from sounds import Numbers, write_all

CIRCLE_DEG, FRONT_DEG = np.arange(0, 360, 5), np.arange(-90, 91, 5)
BODIES: dict[str, tuple[dict[str, Any], Numbers]] = {
    "Four on a 9 cm board": (BOARD, CIRCLE_DEG),
    "Four on a 17 cm sphere": (HEAD, CIRCLE_DEG),
    "Ring of eight, 10 cm": ({"capsules": 8, "body_m": 0.05}, CIRCLE_DEG),
    "Line of four, 12 cm": ({"capsules": 4, "body_m": 0.04, "line": 1}, FRONT_DEG),
    "Two, 2 cm apart": ({"capsules": 2, "body_m": 0.02, "line": 1}, FRONT_DEG),
}
CONDITIONS = ["One talker, 1 s", "Beside a fan", "Two talkers", "Three talkers", "45° up"]
HERE, THERE, QUERIES = 101, (102, 103), 25
Query = tuple[Numbers, Numbers, Numbers]  # the sound, the azimuths of its talkers, and those of all its sources


def pinna(*arguments: object) -> str:
    return subprocess.run([BUILD / "pinna", *map(str, arguments)], capture_output=True, text=True, check=True).stdout


def gaps_deg(some: Any, others: Any) -> Numbers:
    return np.asarray(np.abs((np.subtract.outer(some, others) + 180) % 360 - 180))


def query(room: Device, condition: str, choices_deg: Numbers) -> Query:
    count = {"Beside a fan": 2, "Two talkers": 2, "Three talkers": 3}.get(condition, 1)
    while (gaps_deg(all_deg := room.rng.choice(choices_deg, count), all_deg) < 30).sum() > count:
        pass
    if condition == "Beside a fan":
        return room.talk(all_deg[0], 2) + room.noise(all_deg[1], 2, pole=0.9), all_deg[:1], all_deg
    return np.sum([room.talk(azimuth_deg, min(count, 2)) for azimuth_deg in all_deg], axis=0), all_deg, all_deg


def cell(store: Path, queries: list[Query]) -> tuple[str, list[bool]]:
    """Also gives, for each talker that was found, whether the error is within twice its sigma."""
    lines = pinna("locate", "--db", store, *write_all(store.parent / "asked", [sound for sound, *_ in queries]))
    errors, covered, wrong = [], [], 0
    for line, (_, talkers_deg, all_deg) in zip(map(json.loads, lines.splitlines()), queries):
        found_deg = [source["azimuth_deg"] for source in line["sources"]]
        wrong += (gaps_deg(found_deg, all_deg).min(axis=1) > 10).any()
        for gaps in gaps_deg(talkers_deg, found_deg):
            if gaps.min(initial=180) <= 10:
                errors.append(gaps.min())
                covered.append(gaps.min() <= 2 * line["sources"][gaps.argmin()]["sigma_deg"])
    found = len(errors) / sum(len(talkers_deg) for _, talkers_deg, _ in queries)
    blame = f", {wrong / len(queries):.0%} wrong" if wrong else ""
    return f"{found:.0%}, {np.percentile(errors, 90):.1f}°{blame}", covered


def row(folder: Path, body: dict[str, Any], sweep_deg: Numbers) -> list[str]:
    store, takes = folder / "store.db", Device(seed=HERE, radius_m=1.5, **body).sweep(sweep_deg, 2)
    pinna("import", "--db", store, write_takes(folder, takes))
    pinna("train", "--db", store)
    level = [Device(seed=seed, radius_m=1.3, height_m=0.2, **body) for seed in THERE]
    raised = [Device(seed=seed, radius_m=0.9, height_m=0.9, **body) for seed in THERE]
    cells, covered = [], []
    for condition in CONDITIONS:
        rooms = raised if condition == "45° up" else level
        text, some = cell(store, [query(room, condition, sweep_deg) for room in rooms for _ in range(QUERIES)])
        cells.append(text)
        covered += some
    return [*cells, f"{np.mean(covered):.0%}"]


def main() -> None:
    print(f"| Capsules | {' | '.join(CONDITIONS)} | Within 2 sigma |\n" + "|---" * (2 + len(CONDITIONS)) + "|")
    for name, (body, sweep_deg) in BODIES.items():
        with tempfile.TemporaryDirectory(dir=BUILD) as folder:
            print(f"| {name} | {' | '.join(row(Path(folder), body, sweep_deg))} |", flush=True)


if __name__ == "__main__":
    main()
