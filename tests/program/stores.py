"""Small stores, and reading them without pinna."""

import os
import sqlite3
import subprocess
from contextlib import closing

import numpy as np
import soundfile as sf
from program import BUILD, PINNA, json_lines, pinna

RATE = 8000
HEADER = "file,azimuth_deg,cloud\n"


def noise(seed, seconds=0.25):
    return np.random.default_rng(seed).uniform(-0.5, 0.5, int(seconds * RATE))


def recordings(folder, count, first_seed=0, seconds=0.25):
    """Writes N.wav for each seed, two to a cloud, and returns their manifest."""
    folder.mkdir(exist_ok=True)
    seeds = range(first_seed, first_seed + count)
    for seed in seeds:
        sf.write(folder / f"{seed}.wav", noise(seed, seconds), RATE, "PCM_24")
    manifest = folder / f"from{first_seed}.csv"
    manifest.write_text(HEADER + "".join(f"{seed}.wav,{seed // 2 * 2.5},c{seed // 2}\n" for seed in seeds))
    return manifest


def small_store(folder):
    pinna("import", "--db", folder / "s.db", recordings(folder, 4))
    return folder / "s.db"


def listed(db, kind, *columns):
    rows = json_lines("list", "--db", db, "--json", kind)[0][kind]
    return [tuple(row[column] for column in columns) for row in rows]


def sql(db, statement, *values):
    with closing(sqlite3.connect(db)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def failing_disk(**settings):
    """What to add to pinna's environment. tests/aids/failing_disk.c has the settings."""
    return {
        "LD_PRELOAD": str(BUILD / "aids/failing_disk.so"),
        "ASAN_OPTIONS": os.environ["ASAN_OPTIONS"] + ":verify_asan_link_order=0",
    } | {name: str(value) for name, value in settings.items()}


def on_failing_disk(folder, arguments, **settings):
    environment = os.environ | failing_disk(**settings)
    return subprocess.run([PINNA, *arguments], cwd=folder, env=environment, capture_output=True, text=True)


def unprivileged(*arguments, **options):
    """Root keeps its identity, but loses the right to pass over permissions."""
    drop = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []
    return subprocess.run([*drop, PINNA, *arguments], capture_output=True, text=True, **options)


def flip_bit_within(db, blob):
    """Damages the file where it holds the blob's start, behind SQLite's back."""
    content = bytearray(db.read_bytes())
    content[content.index(blob[:64])] ^= 1
    db.write_bytes(content)
