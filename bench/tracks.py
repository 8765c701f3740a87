"""How closely tracks follow talkers who move, in simulated rooms: with a board of four capsules that was calibrated in
another room, and with one microphone along the arm's circle."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from following import Report, ids_of, reports, share_in_two_sigma, speech
from harness import Bench, Row
from simulated import BOARD, Talker, scene, sweep

ROOMS, SECONDS = (101, 102, 103), 16


def calibrate(bench: Bench, name: str, step_deg: int, passes: int, **settings: float) -> Path:
    store = bench.scratch / f"{name}.db"
    bench.pinna("import", "--db", store, sweep(bench.scratch / name, range(0, 360, step_deg), passes, **settings))
    bench.pinna("train", "--db", store)
    return store


def follow(bench: Bench, title: str, talkers: list[Talker], stores: dict[int, Path], **body: float) -> Row:
    found: list[Report] = []
    ids = 0
    for seed, store in stores.items():
        sound = scene(bench.scratch / "scene.wav", talkers, SECONDS, seed=seed, **body)
        cost = bench.pinna("locate", "--db", store, "--every=0.1", sound)
        here = reports([json.loads(line) for line in cost.output.splitlines()], talkers)
        ids += sum(len(ids_of(here, talker)) for talker in range(len(talkers)))
        found += here
    tracks = len(stores) * len(talkers)
    note = f"told in {len(found) / (10 * SECONDS * tracks):.0%} of the lines"
    if found:
        median_deg, p90_deg = np.percentile([report.error_deg for report in found], (50, 90))
        note += f"; median {median_deg:.1f} degrees, 90% within {p90_deg:.1f}; "
        note += f"{share_in_two_sigma(found):.0%} within two sigma; {ids} ids for {tracks} talkers"
    return Row("track", f"{SECONDS} s; {title}", cost, note=note)


def rows(bench: Bench) -> Iterator[Row]:
    """The costs are those of one room."""
    reading = speech(bench.scratch)
    boards = dict.fromkeys(ROOMS, calibrate(bench, "board", 5, 2, seed=100, **BOARD))
    for deg_per_s in 0, 20, 60, 90:
        talker = Talker(40, turn_deg_s=deg_per_s, sound=reading)
        yield follow(bench, f"board, {deg_per_s} degrees a second", [talker], boards, **BOARD)
    crossing = [Talker(20, turn_deg_s=20, sound=reading), Talker(220, 1.9, turn_deg_s=-25)]
    yield follow(bench, "board, two who cross twice", crossing, boards, **BOARD)
    circles = {seed: calibrate(bench, f"circle{seed}", 2, 4, seed=seed) for seed in ROOMS}
    for deg_per_s in 0, 20, 40, 60, 90:
        talker = Talker(40, 2, 0, deg_per_s, sound=reading)
        yield follow(bench, f"one microphone, {deg_per_s} degrees a second", [talker], circles)
