"""Photographs the demo's report and live page for the README. Usage: screenshots.py PINNA FOLDER"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from browser import chromium, resize, select

WIDTH = 1000
WANDERING_S = 57  # the live page's chart is then nearly full, and the talkers are apart
FREEZE_ON_TWO_SOURCES = """if (document.querySelectorAll('.needle').length < 2) return false;
    document.getElementById = () => { throw new Error('frozen'); };
    return true"""


def photograph_report(driver: Any, pinna: str, demo: Path, path: Path) -> None:
    subprocess.run([pinna, "demo", str(demo)], stdout=subprocess.DEVNULL, check=True)
    driver.get((demo / "report.html").as_uri())
    resize(driver, WIDTH, round(select(driver, "table")[0].rect["y"]))
    driver.save_screenshot(str(path))


def photograph_live_page(driver: Any, pinna: str, demo: Path, path: Path) -> None:
    command = [pinna, "demo", str(demo), "--live", "--http", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as service:
        try:
            resize(driver, WIDTH, 676)
            driver.get(next(line for line in service.stderr or [] if "page: http" in line).split()[-1])
            time.sleep(WANDERING_S)
            while not driver.execute_script(FREEZE_ON_TWO_SOURCES) and service.poll() is None:
                time.sleep(0.1)
            driver.save_screenshot(str(path))
        finally:
            service.terminate()


def main() -> None:
    pinna, folder = sys.argv[1], Path(sys.argv[2])
    with tempfile.TemporaryDirectory() as scratch, chromium(WIDTH, 900) as driver:
        photograph_report(driver, pinna, Path(scratch, "report"), folder / "report.png")
        photograph_live_page(driver, pinna, Path(scratch, "live"), folder / "live.png")


if __name__ == "__main__":
    main()
