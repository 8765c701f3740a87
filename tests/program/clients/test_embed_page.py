"""The report of pinna embed in a browser, and what all reports share."""

import numpy as np

from browser import console_errors, select
from legibility import assert_legible
from embedding import as_text
from program import pinna

CENTRES = """return [...arguments[0].querySelectorAll('circle')].map(dot => dot.getBoundingClientRect())
    .map(box => [box.x + box.width / 2, box.y + box.height / 2])"""


def test_the_map_is_the_one_that_is_printed(driver, tmp_path):
    angles = np.sort(np.random.default_rng(0).uniform(0, 2 * np.pi, 300))
    table, page = tmp_path / "<img src=x>.csv", tmp_path / "map.html"
    table.write_text(as_text(np.c_[np.cos(angles), np.sin(angles), np.sin(3 * angles) / 5]))
    printed = pinna("embed", table, "--report", page).stdout
    assert printed == pinna("embed", table).stdout
    driver.get(page.as_uri())
    drawn = np.array(driver.execute_script(CENTRES, select(driver, "figure")[0])) * [1, -1]
    for column in range(2):
        assert np.corrcoef(drawn[:, column], np.loadtxt(printed.split(), delimiter=",")[:, column])[0, 1] > 0.9999
    assert table.name in select(driver, "header")[0].text and not select(driver, "img")
    assert console_errors(driver) == []
    assert_legible(driver)


def test_the_calibrations_report_is_legible(driver, arc, tmp_path):
    pinna("report", "--db", arc, tmp_path / "report.html")
    driver.get((tmp_path / "report.html").as_uri())
    assert select(driver, "td")
    assert_legible(driver)
