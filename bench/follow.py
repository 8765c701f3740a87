"""How soon and how closely pinna serve follows a source, in simulated rooms. Line n ends at n / 10 s of stream time."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from card import Card
from following import error_deg, speech
from harness import Bench, Cost, Row
from serve import calibrate

ROOMS, JUMPS, STAY_LINES, TURN_LINES, TURN_DEG_PER_S = (7, 8, 9, 10), 25, 30, 200, 5


def listen(bench: Bench, card: Card, seed: int, count: int) -> tuple[Cost, list[dict[str, Any]]]:
    cost = bench.pinna("serve", "--db", bench.scratch / f"{seed}.db", "--mic=mic", "--count", count, env=card.env)
    return cost, [json.loads(line) for line in cost.output.splitlines()]


def card_in(bench: Bench, seed: int, kind: str) -> Card:
    source = speech(bench.scratch) if kind == "speech" else kind
    return Card(bench.build, bench.scratch / "card", source=source, seed=seed, rate=48000, speed=0)


def jumps(bench: Bench, kind: str) -> Row:
    delays_s = []
    for seed in ROOMS:
        card, places_deg = card_in(bench, seed, kind), np.random.default_rng(seed).uniform(0, 360, JUMPS + 1)
        for jump, azimuth_deg in enumerate(places_deg):
            card.at(jump * STAY_LINES / 10, "azimuth", azimuth_deg)
        cost, lines = listen(bench, card, seed, len(places_deg) * STAY_LINES)
        for jump, azimuth_deg in enumerate(places_deg[1:], 1):
            ages = (line["seq"] - jump * STAY_LINES for line in lines if error_deg(line, azimuth_deg) <= 1)
            delays_s.append(next((age / 10 for age in ages if 0 < age <= STAY_LINES), np.inf))
    median_s, most_s, longest_s = np.quantile(delays_s, [0.5, 0.9, 1], method="higher")
    note = f"within 1 degree after {median_s} s; 90% by {most_s} s, all by {longest_s} s"
    return Row("follow", f"{JUMPS} jumps of {kind} a room", cost, note=note)


def turn(bench: Bench, kind: str) -> Row:
    answers = []
    for seed in ROOMS:
        cost, lines = listen(bench, card_in(bench, seed, kind).at(2, "turn", TURN_DEG_PER_S), seed, 20 + TURN_LINES)
        answered = (line for line in lines if line["seq"] > 20 and line["status"] == "ok")
        answers += [(error_deg(line, TURN_DEG_PER_S * (line["seq"] / 10 - 2)), line["sigma_deg"]) for line in answered]
    errors_deg, sigmas_deg = np.transpose(answers)
    note = (
        f"{len(answers) / len(ROOMS) / TURN_LINES:.0%} ok; off by {np.median(errors_deg):.2f} degrees, at most "
        f"{errors_deg.max():.2f}; {np.mean(errors_deg <= 2 * sigmas_deg):.0%} within two sigma"
    )
    return Row("follow", f"{kind} turning at {TURN_DEG_PER_S} degrees a second", cost, note=note)


def rows(bench: Bench) -> Iterator[Row]:
    """The costs are those of one room, with the stand-in's own work."""
    for seed in ROOMS:
        calibrate(bench, bench.scratch / f"{seed}.db", seed)
    for kind in ("noise", "speech"):
        yield jumps(bench, kind)
        yield turn(bench, kind)
