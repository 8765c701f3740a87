"""pinna report on simulated circles. Its cost depends on the clouds alone, so each has few takes."""

import subprocess
from typing import Iterator

from harness import Bench, Row


def rows(bench: Bench) -> Iterator[Row]:
    for clouds in 180, 720, 1800:
        folder, db, page = (bench.scratch / f"{clouds}{ending}" for ending in ("", ".db", ".html"))
        azimuths = "".join(f"{360 * cloud / clouds}\n" for cloud in range(clouds))
        simulate = [str(bench.build / "aids" / "simulate"), "takes", str(folder), "passes=2"]
        subprocess.run(simulate, input=azimuths, text=True, check=True)
        bench.pinna("import", "--db", db, folder / "takes.csv")
        bench.pinna("train", "--db", db)
        cost = bench.pinna("report", "--db", db, page)
        yield Row("report", f"{clouds} clouds", cost, note=f"page of {page.stat().st_size / 1e3:.0f} kB")
