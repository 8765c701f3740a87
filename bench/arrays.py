"""The array cue beside SRP-PHAT in NumPy and beside pyroomacoustics, and its cost from 2 to 16 channels.

pyroomacoustics runs if this Python has it, or the one that PYROOMACOUSTICS_PYTHON names; conda-forge packages it.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from devices import Device, write_takes
from harness import Bench, Row
from sounds import errors_deg, write_all

PEER = Path(__file__).parent / "peers" / "directions.py"
RADIUS_M, FILES, REPEATS, SECONDS = 0.046, 36, 5, 2


def peers() -> list[tuple[str, str]]:
    """Each one's Python and name."""
    python = os.environ.get("PYROOMACOUSTICS_PYTHON", sys.executable)
    installed = subprocess.run([python, "-c", "import pyroomacoustics"], capture_output=True).returncode == 0
    return [(sys.executable, "SRP-PHAT")] + [(python, name) for name in ("SRP", "NormMUSIC") if installed]


def p90_deg(lines: list[object], azimuths_deg: object) -> float:
    return float(np.quantile(errors_deg(lines, azimuths_deg), 0.9, method="higher"))


def rows(bench: Bench) -> Iterator[Row]:
    for channels in 2, 4, 8, 16:
        folder, body = bench.scratch / str(channels), {"capsules": channels, "body_m": RADIUS_M}
        here, there = Device(10, **body), Device(10, seed=2, radius_m=1.3, **body)
        # Two capsules lie along the x axis, and can tell the directions apart only on one side of it.
        sweep_deg = np.arange(0, 360 if channels > 2 else 181, 10)
        azimuths_deg = np.resize(sweep_deg, FILES)
        bench.pinna("import", "--db", folder.with_suffix(".db"), write_takes(folder, here.sweep(sweep_deg, 1)))
        trained = bench.pinna("train", "--db", folder.with_suffix(".db"))
        yield Row("train", f"{len(sweep_deg)} takes of {channels} channels", trained)

        paths = write_all(folder / "asked", [there.talk(azimuth_deg, SECONDS) for azimuth_deg in azimuths_deg])
        cost = bench.pinna("locate", "--db", folder.with_suffix(".db"), *paths * REPEATS)
        seconds, lines = FILES * REPEATS * SECONDS, [json.loads(line) for line in cost.output.splitlines()[:FILES]]
        size = f"{seconds} seconds of speech in {channels} channels"
        note = f"{cost.cpu_s / seconds:.4f} CPU s per s; 90% within {p90_deg(lines, azimuths_deg):.1f} degrees"
        for python, name in peers():
            theirs = json.loads(bench.measure(python, PEER, name, RADIUS_M, *paths).output)
            lines = [{"status": "ok", "azimuth_deg": azimuth_deg} for azimuth_deg in theirs["azimuths_deg"]]
            label = f"NumPy {name}" if name == "SRP-PHAT" else f"pyroomacoustics {name}"
            their_note = f"{note}, and the peer {p90_deg(lines, azimuths_deg):.1f}"
            yield Row("locate", size, cost, label, REPEATS * theirs["cpu_s"], their_note)
