"""The suppressor's four modes beside OM-LSA alone, speexdsp, ffmpeg and RNNoise, on 20 s and on an hour, at 16 and
48 kHz. The voices and the keys come from Debian's packages and the blows from a model; the network has heard none of
the voices. An hour of RNNoise takes five minutes, so that is timed once: it works at 48 kHz whatever it is given."""

import shutil
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Callable, Iterator

import numpy as np
import soundfile as sf
from harness import Bench, Cost, Row
from mixtures import KINDS, RATE, Mixture, Sound, mixture
from scipy.signal import resample_poly

SECONDS, SEEDS = 20, (101, 102, 103)
LONG_SECONDS, LOOP_SECONDS = 3600, 120
RATES_HZ = 16000, 48000
MODES: dict[str, list[str]] = {
    "from examples": ["--examples=examples.wav"],
    "blind": [],
    "from examples, stream": ["--examples=examples.wav", "--stream"],
    "blind, stream": ["--stream"],
}
ABLATIONS = {f"{mode}, no graph": [*options, "--no-graph"] for mode, options in MODES.items()}
ABLATIONS["OM-LSA alone"] = ["--stationary-only"]


@dataclass
class Recording:
    """A mixture, played over and over. The programs' input and output are not timed as they are made and read."""

    case: Mixture
    rate_hz: int
    times: int = 1

    def write(self, path: Path, rate_hz: int) -> None:
        sound = resample_poly(self.case.noisy, rate_hz, RATE)
        with sf.SoundFile(path, "w", rate_hz, 1, "PCM_16") as file:
            for _ in range(self.times):
                file.write(sound)

    def read(self, path: Path, rate_hz: int, delay_s: float = 0) -> Sound:
        """The last time that the mixture was played, as it came out."""
        raw = {"samplerate": rate_hz, "channels": 1, "subtype": "PCM_16"} if path.suffix == ".raw" else {}
        frames, delay = len(self.case.noisy) * rate_hz // RATE, round(delay_s * rate_hz)
        sound = sf.read(path, frames, (self.times - 1) * frames + delay, fill_value=0, **raw)[0]
        return np.asarray(resample_poly(sound, RATE, rate_hz))


Program = Callable[[Bench, Recording], tuple[Cost, Sound]]


def pinna(options: list[str], bench: Bench, recording: Recording) -> tuple[Cost, Sound]:
    recording.case.save(bench.scratch)
    recording.write(bench.scratch / "noisy.wav", recording.rate_hz)
    cost = bench.pinna("suppress", *options, "noisy.wav", "out.wav", cwd=bench.scratch)
    return cost, recording.read(bench.scratch / "out.wav", recording.rate_hz)


def ffmpeg(filters: str, delay_s: float, bench: Bench, recording: Recording) -> tuple[Cost, Sound]:
    recording.write(bench.scratch / "noisy.wav", recording.rate_hz)
    cost = bench.measure("ffmpeg", "-nostdin", "-y", "-i", "noisy.wav", "-af", filters, "out.wav", cwd=bench.scratch)
    return cost, recording.read(bench.scratch / "out.wav", recording.rate_hz, delay_s)


def on_raw_samples(command: list[object], rate_hz: int, bench: Bench, recording: Recording) -> tuple[Cost, Sound]:
    recording.write(bench.scratch / "in.raw", rate_hz)
    cost = bench.measure(*command, "in.raw", "out.raw", cwd=bench.scratch)
    return cost, recording.read(bench.scratch / "out.raw", rate_hz, 0.02)


def speex(bench: Bench, recording: Recording) -> tuple[Cost, Sound]:
    return on_raw_samples([bench.build / "peers/speex", recording.rate_hz], recording.rate_hz, bench, recording)


def rnnoise(module: Path, bench: Bench, recording: Recording) -> tuple[Cost, Sound]:
    script = Path(__file__).resolve().parent / "peers/rnnoise.mjs"
    return on_raw_samples(["node", script, module], 48000, bench, recording)


def score(bench: Bench, program: Program, recordings: dict[str, list[Recording]]) -> tuple[Cost, str]:
    """The mean cost of a recording, and the gains in SNR for each kind of transient."""
    costs, free_gains = [], []
    gains = dict.fromkeys(recordings, 0.0)
    for kind, of_kind in recordings.items():
        for recording in of_kind:
            cost, output = program(bench, recording)
            costs.append((cost.wall_s, cost.cpu_s, cost.peak_mb))
            gains[kind] += recording.case.transient_gain_db(output) / len(of_kind)
            free_gains.append(recording.case.free_gain_db(output))
    wall_s, cpu_s, peak_mb = np.mean(costs, axis=0)
    each = ", ".join(f"{kind} {gain:.1f}" for kind, gain in gains.items())
    note = f"{np.mean(list(gains.values())):.1f} dB in transients ({each}), {np.mean(free_gains):.1f} between"
    return Cost(wall_s, cpu_s, peak_mb), f"{note}; {cpu_s * RATE / len(output) / recording.times:.4f} CPU s per s"


def compare(bench: Bench, size: str, recordings: dict[str, list[Recording]], peers: dict[str, Program],
            modes: dict[str, list[str]]) -> Iterator[Row]:
    """The times are set against the last peer's."""
    for peer, program in peers.items():
        peer_cost, note = score(bench, program, recordings)
        yield Row(peer, size, peer_cost, note=note)
    for mode, options in modes.items():
        cost, note = score(bench, partial(pinna, options), recordings)
        yield Row(f"suppress, {mode}", size, cost, peer, peer_cost.cpu_s, note)


def short_rows(bench: Bench, peers: dict[str, Program]) -> Iterator[Row]:
    for rate_hz in RATES_HZ:
        recordings = {kind: [Recording(mixture(kind, SECONDS, seed + k * len(SEEDS)), rate_hz) for seed in SEEDS]
                      for k, kind in enumerate(KINDS)}
        modes = MODES | ABLATIONS if rate_hz == RATE else MODES
        yield from compare(bench, f"{SECONDS} s at {rate_hz // 1000} kHz", recordings, peers, modes)


def long_rows(bench: Bench, peers: dict[str, Program]) -> Iterator[Row]:
    case = mixture("keyboard", LOOP_SECONDS, SEEDS[0])
    for rate_hz in RATES_HZ:
        recordings = {"keyboard": [Recording(case, rate_hz, LONG_SECONDS // LOOP_SECONDS)]}
        timed = {name: peer for name, peer in peers.items() if name != "RNNoise" or rate_hz == 48000}
        yield from compare(bench, f"{LONG_SECONDS // 60} min at {rate_hz // 1000} kHz", recordings, timed, MODES)


def rows(bench: Bench) -> Iterator[Row]:
    module = bench.build / "peers/node_modules/@shiguredo/rnnoise-wasm/dist/rnnoise.js"
    peers: dict[str, Program] = {"speexdsp": speex, "ffmpeg afftdn": partial(ffmpeg, "afftdn", 0.025)}
    if module.exists() and shutil.which("node"):
        peers["RNNoise"] = partial(rnnoise, module)
    else:
        yield Row("RNNoise", "", Cost(0, 0, 0), note="left out: npm could not install it")
    declicker: dict[str, Program] = {"ffmpeg adeclick": partial(ffmpeg, "adeclick=w=100:a=2:b=10", 0)}
    yield from short_rows(bench, declicker | peers)
    yield from long_rows(bench, peers)
