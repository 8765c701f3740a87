"""How well pinna locates in three simulated rooms, with 100 recordings from random azimuths in each."""

import csv
import json
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from harness import Bench, Row
from program import BUILD
from simulated import sweep
from sounds import CONDITIONS, Numbers, heard, write_all

STAGES = ["All stages", "Fixed metric", "No metric", "No stretch", "No quiet moments", "No classes", "No extension"]
STAGES += ["Read from the map"]
ROOMS = (11, 12, 13)
AZIMUTHS_DEG = np.random.default_rng(7).uniform(0, 360, 100)
CHANGES = [
    *((f"source {cm} cm nearer", {"radius_m": 2 - cm / 100}) for cm in (2, 5, 10, 30)),
    *((f"source {cm} cm higher", {"height_m": cm / 100}) for cm in (2, 5, 10, 30)),
    *((f"microphone moved {cm} cm", {"mic_x_m": cm / 100}) for cm in (1, 2, 5, 10)),
    *((f"one wall absorbs {share:.0%}", {"east_absorption": share}) for share in (0.5, 0.95)),
    *((f"{kelvin} K warmer", {"speed_m_s": 343 + 0.6 * kelvin}) for kelvin in (8, 12)),
]
HEADER = "| Answered | By echo | Median error | 90% within | Off by over 5° | Median sigma | Within 2 sigma | Fit |"


def run(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


def trained(manifest: Path) -> Path:
    store = manifest.with_suffix(".db")
    run(BUILD / "pinna", "import", "--db", store, manifest)
    run(BUILD / "pinna", "train", "--db", store)
    return store


def recorded(store: Path, seed: int, condition: str, azimuths_deg: Numbers, **change: float) -> list[Path]:
    return write_all(store.parent / "asked", heard(condition, azimuths_deg, seed=seed, **change))


def score(store: Path, paths: Sequence[Path], azimuths_deg: Numbers) -> Any:
    manifest = store.with_name("asked.csv")
    with manifest.open("w") as file:
        csv.writer(file).writerows([("file", "azimuth_deg"), *zip(paths, azimuths_deg)])
    return json.loads(run(BUILD / "pinna", "evaluate", "--db", store, "--json", "--tolerance=5", manifest))


def scores(stores: Sequence[Path], condition: str, azimuths_deg: Numbers = AZIMUTHS_DEG, **change: float) -> list[Any]:
    return [
        score(store, recorded(store, seed, condition, azimuths_deg, **change), azimuths_deg)
        for seed, store in zip(ROOMS, stores)
    ]


def table_row(name: str, rooms: list[Any]) -> str:
    """Counts are of all rooms together; each other figure is that of the room where it is worst."""
    answered, fit = sum(room["answered"] for room in rooms), min(room["fit"] or 0 for room in rooms)
    if not answered:
        return f"| {name} | 0 | 0 | | | 0 | | | {fit:.2f} |"
    rooms = [room for room in rooms if room["answered"]]
    median, p90, sigma = (max(room[figure] for room in rooms) for figure in ("median_deg", "p90_deg", "sigma_deg"))
    wrong, covered = sum(room["wrong"] for room in rooms), min(room["within_2_sigma"] for room in rooms)
    by_echo = sum(cue["answered"] for room in rooms for cue in room["cues"] if cue["cue"] == "echo")
    counts = f"{answered} | {by_echo}"
    return f"| {name} | {counts} | {median:.2f}° | {p90:.2f}° | {wrong} | {sigma:.2f}° | {covered:.0%} | {fit:.2f} |"


def stage_errors(stores: Sequence[Path], condition: str) -> list[float]:
    texts = (
        run(BUILD / "stages", store, *recorded(store, seed, condition, AZIMUTHS_DEG))
        for seed, store in zip(ROOMS, stores)
    )
    found_deg = np.array([line.split() for text in texts for line in text.splitlines()], float)
    errors_deg = np.abs((found_deg.T - np.tile(AZIMUTHS_DEG, len(ROOMS)) + 180) % 360 - 180)
    return list(np.quantile(errors_deg, 0.9, axis=1))


def only_pivots(manifest: Path) -> Path:
    header, *takes = csv.reader(manifest.read_text().splitlines())
    with manifest.with_name("pivots.csv").open("w") as pivots:
        csv.writer(pivots).writerows([header, *(take for take in takes if take[header.index("azimuth_deg")])])
    return manifest.with_name("pivots.csv")


def by_hand(folder: Path) -> list[Path]:
    """Uneven steps of 1 to 3 degrees, and an azimuth for every fifteenth cloud."""
    steps = np.random.default_rng(8).uniform(0.5, 1.5, 180)
    azimuths_deg = (np.cumsum(steps) - steps) * 360 / steps.sum()
    return [sweep(folder / f"hand{seed}", azimuths_deg, seed=seed, pivot_every=15) for seed in ROOMS]


def circles(folder: Path) -> list[Path]:
    return [trained(sweep(folder / f"circle{seed}", range(0, 360, 2), seed=seed)) for seed in ROOMS]


def print_stages(stores: Sequence[Path]) -> None:
    print("\n| Sound | " + " | ".join(STAGES) + " |\n" + "|---" * (1 + len(STAGES)) + "|")
    for condition in CONDITIONS:
        print(f"| {condition} |" + "".join(f" {error:.2f}° |" for error in stage_errors(stores, condition)), flush=True)


def print_tables(folder: Path) -> None:
    stores = circles(folder)
    print(f"| Sound {HEADER}\n" + "|---" * 9 + "|")
    for condition in CONDITIONS:
        print(table_row(condition, scores(stores, condition)), flush=True)
    for condition in "white", "speech":
        print(table_row(f"{condition}, from another room", scores(stores[1:] + stores[:1], condition)), flush=True)
    print(f"\n| Change {HEADER}\n" + "|---" * 9 + "|")
    for name, change in CHANGES:
        print(table_row(name, scores(stores, "white", AZIMUTHS_DEG, **change)), flush=True)

    print_stages(stores)

    print(f"\n| Calibration {HEADER}\n" + "|---" * 9 + "|")
    manifests = by_hand(folder)
    print(table_row("the map, with 13 pivots", scores([*map(trained, manifests)], "white")))
    print(table_row("those pivots alone", scores([trained(only_pivots(path)) for path in manifests], "white")))
    arcs = [trained(sweep(folder / f"arc{seed}", range(60), seed=seed)) for seed in ROOMS]
    inside_deg, outside_deg = AZIMUTHS_DEG * 59 / 360, 60 + AZIMUTHS_DEG * 299 / 360
    print(table_row("an arc of 60°, from inside", scores(arcs, "white", inside_deg)))
    print(table_row("the same, from outside", scores(arcs, "white", outside_deg)))


def rows(bench: Bench) -> Iterator[Row]:
    """What each stage earns, for the benchmark's table."""
    stores = circles(bench.scratch)
    cost = bench.pinna("locate", "--db", stores[0], *recorded(stores[0], ROOMS[0], "speech", AZIMUTHS_DEG))
    errors = ", ".join(f"{name.lower()} {error:.2f}" for name, error in zip(STAGES, stage_errors(stores, "speech")))
    yield Row("locate", "100 utterances of 2 s", cost, note=f"90% within: {errors}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
        print_tables(Path(scratch))
