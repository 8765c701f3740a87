"""Sweeps through the stand-in card and controller: the time that a take wastes, and memory as sweeps grow."""

import shutil
from collections.abc import Iterator

from card import Card
from controller import Controller
from harness import Bench, Cost, Row

PROBE_S, SETTLE_S, MOVE_S = 1.4, 0.25, 0.2  # for a take of 1 s
STUDIO_CARD = {"format": "S24_3LE", "rate": 48000, "channels": 2}


def sweep(bench: Bench, angles: str, passes: int, move_s: float, seconds: float, **settings: object) -> Cost:
    folder = bench.scratch / "sweep"
    card = Card(bench.build, folder, **settings)
    card.played.symlink_to("/dev/null")
    with Controller(card, move_s=lambda travel_deg: move_s) as table:
        rig = ["--mic", "mic", "--speaker", "speaker", "--turntable", table.spec, "--settle", SETTLE_S]
        plan = ["--angles", angles, "--passes", passes, "--seconds", seconds]
        cost = bench.pinna("acquire", "--db", folder / "sweep.db", *rig, *plan, env=card.env)
    shutil.rmtree(folder)
    return cost


def rows(bench: Bench) -> Iterator[Row]:
    cost = sweep(bench, "0:18:2", 2, MOVE_S, 1, speed=1, **STUDIO_CARD)
    beyond_s = cost.wall_s / 20 - PROBE_S - SETTLE_S - MOVE_S
    yield Row("acquire", "20 takes in real time", cost, note=f"{beyond_s:.2f} s a take beyond probe, move and settling")
    note = "unpaced; the costs include the simulated room's"
    yield Row("acquire", "720 takes of 1 s, 48 kHz", sweep(bench, "0:358:2", 4, 0, 1, **STUDIO_CARD), note=note)
    yield Row("acquire", "7,200 takes of 0.5 s, 16 kHz", sweep(bench, "0:359.5:0.5", 10, 0, 0.5), note=note)
