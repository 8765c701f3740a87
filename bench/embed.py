"""pinna embed beside scikit-learn's SpectralEmbedding, on noisy closed curves.

The peer runs in the Python that SKLEARN_PYTHON names, or else in this one. Its time leaves out starting Python and
reading the points; pinna's includes reading and writing CSV.
"""

import io
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, Iterator

import numpy as np

from harness import Bench, Row

NEIGHBOURS, DIMENSIONS = 32, 10


def closed_curve(count: int, columns: int, noise: float) -> tuple[Any, Any]:
    """Random angles, and points on a curve of four harmonics. noise is the length of each point's Gaussian error."""
    random = np.random.default_rng(count)
    angles = random.uniform(0, 2 * np.pi, count)
    orders = np.arange(1, 5)
    curve = np.hstack([np.cos(np.outer(angles, orders)) / orders, np.sin(np.outer(angles, orders)) / orders])
    axes = np.linalg.qr(random.normal(size=(columns, 8)))[0]
    return angles, curve @ axes.T + random.normal(0, noise / columns**0.5, (count, columns))


def error_deg(coordinates: Any, angles: Any) -> float:
    """The RMS error of the phase of the first two coordinates, after the best turn and mirroring."""
    phase = np.arctan2(coordinates[:, 1], coordinates[:, 0])
    turns = (np.exp(1j * (way * phase - angles)) for way in (1, -1))
    return min(float(np.degrees(np.angle(turn / turn.mean())).std()) for turn in turns)


def openblas_kernels(bench: Bench) -> str:
    """Those that pinna's OpenBLAS picks, which the peer's own copy is then told to use."""
    said = subprocess.run([bench.program, "--version"], env=os.environ | {"OPENBLAS_VERBOSE": "2"}, capture_output=True)
    return "".join(re.findall(r"Core: (\w+)", said.stderr.decode())[:1])


def compare(bench: Bench, count: int, columns: int, noise: float, with_peer: bool) -> Row:
    angles, points = closed_curve(count, columns, noise)
    table, array = bench.scratch / "points.csv", bench.scratch / "points.npy"
    np.savetxt(table, points, "%.6g", ",")
    cost = bench.pinna("embed", table, "--neighbours", NEIGHBOURS, "--dimensions", DIMENSIONS)
    error = error_deg(np.loadtxt(io.StringIO(cost.output), delimiter=","), angles)
    row = Row("embed", f"{count:,} points in {columns} dimensions, noise {noise}", cost, note=f"{error:.2f}° RMS")
    if with_peer:
        np.save(array, points)
        python = os.environ.get("SKLEARN_PYTHON", sys.executable)
        alike = os.environ | {"OPENBLAS_CORETYPE": openblas_kernels(bench)}
        peer = bench.measure(python, "-B", __file__, array, env=alike)
        version, cpu_s = peer.output.split()
        row.peer, row.peer_cpu_s = f"scikit-learn {version}", float(cpu_s)
        row.note += f"; the peer {error_deg(np.load(array), angles):.2f}° in {peer.peak_mb:.0f} MB"
    return row


def rows(bench: Bench) -> Iterator[Row]:
    yield compare(bench, 20_000, 256, 0.1, with_peer=True)
    yield compare(bench, 20_000, 256, 0.8, with_peer=True)
    yield compare(bench, 200_000, 16, 0.02, with_peer=False)  # the peer takes minutes


def run_peer(array: Path) -> None:
    import sklearn
    from sklearn.manifold import SpectralEmbedding

    points = np.load(array)
    start_s = time.process_time()
    coordinates = SpectralEmbedding(DIMENSIONS, n_neighbors=NEIGHBOURS, random_state=0).fit_transform(points)
    print(sklearn.__version__, time.process_time() - start_s)
    np.save(array, coordinates)


if __name__ == "__main__":
    run_peer(Path(sys.argv[1]))
