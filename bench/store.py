"""Importing, exporting and backing up, beside a Python script that only copies the samples into SQLite."""

import shutil
import sys
from pathlib import Path
from typing import Iterator

import numpy as np
import soundfile as sf
from harness import Bench, Row

PEER = """
import csv, sqlite3, sys, soundfile
db = sqlite3.connect(sys.argv[1])
db.executescript(sys.argv[2] + "; PRAGMA synchronous = FULL; CREATE TABLE takes (cloud, rate, samples)")
for row in csv.DictReader(open("takes.csv")):
    samples, rate = soundfile.read(row["file"], dtype="float32")
    db.execute("INSERT INTO takes VALUES (?, ?, ?)", (row["cloud"], rate, samples))
db.commit()
db.close()
"""
SIZES = [  # takes of one second, clouds, rate, channels, samples
    (720, 180, 16000, 1, "PCM_24"),
    (7200, 720, 48000, 1, "PCM_24"),
    (720, 180, 16000, 8, "PCM_16"),
    (720, 180, 48000, 8, "PCM_24"),
    (720, 180, 16000, 8, "FLOAT"),
]


def write_takes(folder: Path, takes: int, clouds: int, rate_hz: int, channels: int, subtype: str) -> None:
    folder.mkdir()
    random = np.random.default_rng(1)
    lines = ["file,azimuth_deg,cloud\n"]
    for take in range(takes):
        sf.write(folder / f"{take}.wav", random.uniform(-0.1, 0.1, (rate_hz, channels)), rate_hz, subtype)
        lines.append(f"{take}.wav,{take % clouds * 360 / clouds},c{take % clouds}\n")
    (folder / "takes.csv").write_text("".join(lines))


def peer_cpu_s(bench: Bench, folder: Path, pragma: str) -> float:
    cost = bench.measure(sys.executable, "-c", PEER, "peer.db", f"PRAGMA {pragma}", cwd=folder)
    (folder / "peer.db").unlink()
    return cost.cpu_s


def rows(bench: Bench) -> Iterator[Row]:
    for takes, clouds, rate_hz, channels, subtype in SIZES:
        folder, size = bench.scratch / "takes", f"{takes} x {channels} channels, {rate_hz // 1000} kHz, {subtype}"
        write_takes(folder, takes, clouds, rate_hz, channels, subtype)
        peer, tuned = (peer_cpu_s(bench, folder, pragma) for pragma in ("journal_mode = WAL", "page_size = 16384"))
        cost = bench.pinna("import", "--db=s.db", "takes.csv", cwd=folder)
        stored_mb = (folder / "s.db").stat().st_size / 1e6
        note = f"store of {stored_mb:.0f} MB; without the peer's log {tuned / cost.cpu_s:.1f} x"
        yield Row("import", size, cost, "soundfile + sqlite3", peer, note)
        yield Row("import again", size, bench.pinna("import", "--db=s.db", "takes.csv", cwd=folder))
        yield Row("backup", size, bench.pinna("backup", "--db=s.db", "copy.db", cwd=folder))
        yield Row("export", size, bench.pinna("export", "--db=s.db", "out", cwd=folder))
        shutil.rmtree(folder)
