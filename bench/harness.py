"""What the benchmarks share: running a command under measurement, and the rows of the table."""

import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class Cost:
    wall_s: float
    cpu_s: float
    peak_mb: float
    output: str = ""


@dataclass
class Row:
    job: str
    size: str
    cost: Cost
    peer: str = ""
    peer_cpu_s: float = 0  # of the same job in the same run
    note: str = ""


@dataclass
class Bench:
    build: Path
    scratch: Path  # empty, and removed after the job

    @property
    def program(self) -> Path:
        return self.build / "pinna"

    def measure(self, *command: object, **options: Any) -> Cost:
        """Runs a command to its end. GNU time reads its peak memory, which Python's own would otherwise mask."""
        usage, start = self.scratch / "usage", time.perf_counter()
        timed = ["/usr/bin/time", "-f", "%U %S %M", "-o", str(usage), *map(str, command)]
        done = subprocess.run(timed, capture_output=True, text=True, **options)
        wall_s = time.perf_counter() - start
        if done.returncode != 0:
            raise RuntimeError(f"{command[:2]} failed: {done.stderr[-500:]}")
        user_s, system_s, peak_kb = map(float, usage.read_text().split())
        return Cost(wall_s, user_s + system_s, peak_kb / 1024, done.stdout)

    def pinna(self, *arguments: object, **options: Any) -> Cost:
        return self.measure(self.program, *arguments, **options)
