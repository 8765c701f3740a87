"""Prints one table of all benchmarks, each on one thread. Usage: run.py BUILD_FOLDER [JOB...]

A job is a module in this folder with a function rows(bench).
"""

import importlib
import os
import sys
import tempfile
from pathlib import Path

from harness import Bench, Row


def cells(row: Row) -> str:
    ratio = f"{row.peer_cpu_s / max(row.cost.cpu_s, 1e-3):.1f} x {row.peer}" if row.peer else ""
    costs = f"{row.cost.wall_s:.2f} | {row.cost.cpu_s:.2f} | {row.cost.peak_mb:.0f}"
    return f"| {row.job} | {row.size} | {costs} | {ratio} | {row.note} |"


def main() -> None:
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", PINNA_CONFIG=os.devnull)
    build = Path(sys.argv[1]).resolve()
    jobs = sys.argv[2:] or sorted(path.stem for path in Path(__file__).parent.glob("*.py"))
    print("| Job | Size | Wall s | CPU s | Peak MB | Speed beside a peer | Note |\n" + "|---" * 7 + "|")
    for module in map(importlib.import_module, jobs):
        if hasattr(module, "rows"):
            with tempfile.TemporaryDirectory(dir=build) as scratch:
                for row in module.rows(Bench(build, Path(scratch))):
                    print(cells(row), flush=True)


if __name__ == "__main__":
    main()
