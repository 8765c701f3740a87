"""Sweeps whose labels a test changes."""

import csv

import numpy as np

from program import json_lines, pinna
from simulated import sweep
from sounds import heard, write_all

ARC_DEG = np.arange(0, 42, 2)


class Recordings:
    """A sweep whose manifest a test can change before it trains on it. Clouds are named c0, c1... along the arc."""

    shuffled = True

    def __init__(self, folder, azimuths_deg, passes=3, **settings):
        self.folder, self.db = folder, folder / "s.db"
        with sweep(folder, azimuths_deg, passes, **{"seconds": 0.5} | settings).open() as manifest:
            self.rows = list(csv.DictReader(manifest))
        for i, row in enumerate(self.rows):
            row["cloud"] = f"c{i % len(azimuths_deg)}"

    def relabel(self, label_of):
        for row in self.rows:
            row["azimuth_deg"] = label_of(int(row["cloud"][1:]), row["azimuth_deg"])
        return self

    def store(self):
        with (self.folder / "changed.csv").open("w") as manifest:
            writer = csv.DictWriter(manifest, self.rows[0])
            writer.writeheader()
            writer.writerows(np.random.default_rng(1).permutation(self.rows) if self.shuffled else self.rows)
        pinna("import", "--db", self.db, self.folder / "changed.csv")
        return self.db

    def train(self):
        return json_lines("train", "--db", self.store(), "--json")[0]

    def refusal(self):
        return pinna("train", "--db", self.store(), status=1).stderr

    def locate(self, azimuths_deg):
        return json_lines("locate", "--db", self.db, *write_all(self.folder / "asked", heard("white", azimuths_deg)))


def placed_deg(summary):
    return {int(cloud["name"][1:]): cloud["azimuth_deg"] for cloud in summary["clouds"]}
