"""Transient suppression beside OM-LSA alone, speexdsp, ffmpeg and RNNoise, on speech and keystrokes from Debian's
packages and on modelled ticks, knocks and clatter."""

import shutil
from functools import partial
from pathlib import Path
from typing import Callable, Iterator

import numpy as np
import soundfile as sf
from harness import Bench, Cost, Row
from mixtures import KINDS, RATE, Sound, mixture
from scipy.signal import resample_poly

SECONDS, SEEDS = 20, (100, 101, 102)
MODES: dict[str, list[str]] = {
    "from examples": ["--examples=examples.wav"],
    "from examples, no graph": ["--examples=examples.wav", "--no-graph"],
    "from examples, stream": ["--examples=examples.wav", "--stream"],
    "blind": [],
    "blind, no graph": ["--no-graph"],
    "blind, stream": ["--stream"],
    "OM-LSA alone": ["--stationary-only"],
}

Program = Callable[[Bench], tuple[Cost, Sound]]  # cleans noisy.wav in the scratch folder


def advanced(sound: Sound, delay: int) -> Sound:
    return np.pad(sound[delay:], (0, delay))


def pinna(options: list[str], bench: Bench) -> tuple[Cost, Sound]:
    cost = bench.pinna("suppress", *options, "noisy.wav", "out.wav", cwd=bench.scratch)
    return cost, sf.read(bench.scratch / "out.wav")[0]


def ffmpeg(filters: str, delay: int, bench: Bench) -> tuple[Cost, Sound]:
    cost = bench.measure("ffmpeg", "-nostdin", "-y", "-i", "noisy.wav", "-af", filters, "out.wav", cwd=bench.scratch)
    return cost, advanced(sf.read(bench.scratch / "out.wav")[0], delay)


def speex(bench: Bench) -> tuple[Cost, Sound]:
    sf.read(bench.scratch / "noisy.wav", dtype="int16")[0].tofile(bench.scratch / "in.raw")
    cost = bench.measure(bench.build / "peers/speex", "in.raw", "out.raw", cwd=bench.scratch)
    return cost, advanced(np.fromfile(bench.scratch / "out.raw", np.int16) / 32768, 320)


def rnnoise(module: Path, bench: Bench) -> tuple[Cost, Sound]:
    """The resampling is not timed."""
    resample_poly(32768 * sf.read(bench.scratch / "noisy.wav")[0], 3, 1).astype("f").tofile(bench.scratch / "in.raw")
    script = Path(__file__).resolve().parent / "peers/rnnoise.mjs"
    cost = bench.measure("node", script, module, "in.raw", "out.raw", cwd=bench.scratch)
    return cost, advanced(resample_poly(np.fromfile(bench.scratch / "out.raw", "f") / 32768, 1, 3), 320)


def compare(bench: Bench, program: Program) -> tuple[Cost, str]:
    """The mean cost of a recording, and the gains in SNR."""
    costs, free_gains = [], []
    gains = np.zeros((len(KINDS), len(SEEDS)))
    for k, s in np.ndindex(gains.shape):
        case = mixture(KINDS[k], SECONDS, SEEDS[s] + k * len(SEEDS))
        case.save(bench.scratch)
        cost, output = program(bench)
        costs.append((cost.wall_s, cost.cpu_s, cost.peak_mb))
        gains[k, s] = case.transient_gain_db(output)
        free_gains.append(case.free_gain_db(output))
    each = ", ".join(f"{kind} {gain:.1f}" for kind, gain in zip(KINDS, gains.mean(axis=1)))
    note = f"{gains.mean():.1f} dB in transients ({each}), {np.mean(free_gains):.1f} between"
    wall_s, cpu_s, peak_mb = np.mean(costs, axis=0)
    return Cost(wall_s, cpu_s, peak_mb), note


def lengths(bench: Bench) -> Iterator[Row]:
    case = mixture("keyboard", 120, SEEDS[0])
    case.save(bench.scratch)
    for minutes, rate_hz in (6, RATE), (60, RATE), (6, 48000):
        with sf.SoundFile(bench.scratch / "noisy.wav", "w", rate_hz, 1) as file:
            for _ in range(minutes // 2):
                file.write(resample_poly(case.noisy, rate_hz, RATE))
        for mode in "from examples", "from examples, stream", "blind":
            cost = bench.pinna("suppress", *MODES[mode], "noisy.wav", "out.wav", cwd=bench.scratch)
            size = f"{minutes} min of typing at {rate_hz // 1000} kHz"
            yield Row(f"suppress, {mode}", size, cost, note=f"{cost.cpu_s / 60 / minutes:.4f} CPU s per s")


def rows(bench: Bench) -> Iterator[Row]:
    size, module = f"{SECONDS} s", bench.build / "peers/node_modules/@shiguredo/rnnoise-wasm/dist/rnnoise.js"
    peers: dict[str, Program] = {
        "speexdsp": speex,
        "ffmpeg afftdn": partial(ffmpeg, "afftdn", 400),
        "ffmpeg adeclick": partial(ffmpeg, "adeclick=w=100:a=2:b=10", 0),
    }
    if module.exists() and shutil.which("node"):
        peers["RNNoise"] = partial(rnnoise, module)
    else:
        yield Row("RNNoise", size, Cost(0, 0, 0), note="left out: npm could not install it")
    for peer, program in peers.items():  # the last is the one to compare with: it removes transients best
        peer_cost, note = compare(bench, program)
        yield Row(peer, size, peer_cost, note=note)
    for mode, options in MODES.items():
        cost, note = compare(bench, partial(pinna, options))
        yield Row(f"suppress, {mode}", size, cost, peer, peer_cost.cpu_s, note)
    yield from lengths(bench)
