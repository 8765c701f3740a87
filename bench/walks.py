"""Prints the table of docs/array.md that shows what each stage of placing a walk earns."""

import subprocess
from typing import Any

import numpy as np
from devices import Device
from program import BUILD
from simulated import BOARD, HEAD
from sounds import Numbers

OBLONG = {"capsules": 16, "body_m": 0.06, "channels": [1, 7, 9, 15]}  # 11 by 5 cm
COLUMNS: dict[str, tuple[dict[str, Any], float]] = {
    "Board": (BOARD, 0),
    "Sphere": (HEAD, 0),
    "Oblong": (OBLONG, 0),
    "Sphere, pivots 5° off": (HEAD, 5),
}
SEEDS, SECONDS = range(101, 105), 100


def errors_by_stage(device: Device, off_deg: float) -> dict[str, Numbers]:
    """The talker stands still for each second, so that its true azimuth is plain, and lingers on two sides."""
    even_deg = device.rng.uniform(0, 360, SECONDS)
    true_deg = 5 * np.round((even_deg + 25 * np.sin(np.radians(2 * even_deg + device.rng.uniform(0, 360)))) / 5)
    labels_deg = np.arange(0, 360, 90)
    spoken_deg = np.r_[labels_deg + off_deg * device.rng.choice((-1, 1), 4), true_deg]
    sound = np.array([device.talk(azimuth_deg) for azimuth_deg in spoken_deg], np.float32)
    command = [str(word) for word in (BUILD / "walk_stages", sound.shape[2], *labels_deg, *["nan"] * SECONDS)]
    lines = subprocess.run(command, input=sound.tobytes(), stdout=subprocess.PIPE, check=True).stdout.decode()
    found = {name: np.array(cells[4:], float) for name, *cells in (line.split("\t") for line in lines.splitlines())}
    return {name: np.nan_to_num(abs((deg - true_deg + 180) % 360 - 180), nan=180) for name, deg in found.items()}


def main() -> None:
    table: dict[str, list[str]] = {}
    for body, off_deg in COLUMNS.values():
        walks = [errors_by_stage(Device(seed=seed, radius_m=1.3, height_m=0.4, **body), off_deg) for seed in SEEDS]
        for name in walks[0]:
            table.setdefault(name, []).append(f"{np.percentile([walk[name] for walk in walks], 90):.1f}°")
    print(f"| 90% of the clouds are placed within | {' | '.join(COLUMNS)} |\n" + "|---" * (1 + len(COLUMNS)) + "|")
    for name, cells in table.items():
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
