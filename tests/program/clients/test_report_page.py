"""The calibration's report in a browser."""

import numpy as np
import soundfile as sf

from browser import console_errors, select
from legibility import assert_legible
from program import pinna
from simulated import LEVEL, RATE_HZ, queries, sweep

MARKUP = "<img src=x onerror=alert(1)>&amp'"
PLOTS = ["Embedding", "Coordinate against azimuth", "Cross-validated error", "Distances between clouds"]
PLOTS += ["Most alike cloud", "Eigenvalues", "Log-sum curve"]


def marks(figure, element):
    """For each series of a plot, the page's own idea of where the middles of its marks are."""
    script = """return [...arguments[0].querySelectorAll('.series')].map(series =>
        [...series.querySelectorAll(arguments[1])].map(mark => mark.getBBox()).map(box =>
            [box.x + box.width / 2, box.y + box.height / 2]))"""
    return [np.array(series) for series in figure.parent.execute_script(script, figure, element)]


def test_the_page_shows_an_arc_across_zero_and_keeps_markup_as_text(driver, tmp_path):
    manifest = sweep(tmp_path / "takes", np.arange(-10, 31, 2) % 360, pivot_every=5)
    rows = manifest.read_text().replace(",c", f",{MARKUP}").replace(f",{MARKUP}loud", ",cloud")
    manifest.write_text(rows.replace("00050.wav", f"{MARKUP}.wav"))
    sf.write(manifest.parent / f"{MARKUP}.wav", np.random.default_rng(1).normal(0, LEVEL, RATE_HZ), RATE_HZ)
    db, page = tmp_path / f"{MARKUP}.db", tmp_path / "report.html"
    pinna("import", "--db", db, manifest)
    pinna("train", "--db", db)
    pinna("report", "--db", db, page)
    assert pinna("report", "--db", db, "-").stdout == page.read_text()

    driver.get(page.as_uri())
    figures = dict(zip((title.text for title in select(driver, "figure h3")), select(driver, "figure")))
    assert list(figures) == PLOTS
    assert select(driver, "main > :first-child")[0].text.startswith("Usable, but")
    clouds, pivots = marks(figures["Embedding"], "circle")
    assert (len(clouds), len(pivots)) == (21, 5)
    _, first, *_ = marks(figures["Coordinate against azimuth"], "circle")
    assert (np.diff(first[:, 0]) > 0).all()
    assert abs(np.sign(np.diff(first[:, 1])).sum()) == 20  # the review's Fig. 4b
    assert len(marks(figures["Cross-validated error"], "circle")[1]) >= 20
    assert "350°" in figures["Cross-validated error"].text and "-10°" not in figures["Cross-validated error"].text
    assert len(marks(figures["Eigenvalues"], "rect")[0]) == 8
    assert [len(paths) for paths in marks(figures["Log-sum curve"], "path")] == [1, 1]
    decode = "const image = new Image(); image.src = arguments[0].href.baseVal;"
    decode += "return image.decode().then(() => image.width)"
    assert driver.execute_script(decode, select(figures["Distances between clouds"], "image")[0]) == 360

    assert f"{MARKUP}.db" in select(driver, "header")[0].text
    assert f"({MARKUP}.wav) of cloud {MARKUP}" in select(driver, "table")[-1].text
    assert not select(driver, "img, script") and console_errors(driver) == []
    assert driver.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert_legible(driver)


def test_long_names_leave_room_for_the_numbers(driver, arc, tmp_path):
    name = "recorded_in_the_kitchen_" * 5
    for index, path in enumerate(queries(tmp_path, [20, 30])):
        path.rename(tmp_path / f"{name}{index}.wav")
    (tmp_path / "m.csv").write_text(f"file,azimuth_deg\n{name}0.wav,20\n{name}1.wav,209.9\n{name}2.wav,40\n")
    pinna("evaluate", "--db", arc, "--report", tmp_path / "page.html", tmp_path / "m.csv", status=1)
    driver.get((tmp_path / "page.html").as_uri())
    assert len(select(driver, "table")) == 3
    assert_legible(driver)
