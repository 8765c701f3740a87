import re
import shutil

import numpy as np
import pytest
import soundfile as sf
from mixtures import RATE, mixture
from program import pinna
from stores import small_store


def test_a_report_that_cannot_be_written_names_the_cause(arc, tmp_path):
    db = tmp_path / "s.db"
    shutil.copy(arc, db)
    before = db.read_bytes()
    assert "is not a pinna report" in pinna("report", "--db", db, db, status=1).stderr
    assert db.read_bytes() == before
    assert "No such file" in pinna("report", "--db", db, tmp_path / "absent" / "r.html", status=1).stderr
    assert "No space left" in pinna("report", "--db", db, "/dev/full", status=1).stderr


def test_a_store_without_a_model_leaves_an_earlier_report(tmp_path):
    page = tmp_path / "report.html"
    page.write_text("<p>earlier")
    assert "pinna train" in pinna("report", "--db", small_store(tmp_path), page, status=1).stderr
    assert page.read_text() == "<p>earlier"


def headline(page):
    return re.search("<strong>(.*)</strong>", page.read_text())[1]


@pytest.mark.optimised
def test_the_headline_of_suppress_is_about_its_pictures(tmp_path):
    noisy, page = mixture("keyboard", 2).noisy, tmp_path / "page.html"
    late = np.r_[np.random.default_rng(0).normal(0, 0.01, 31 * RATE), noisy]
    for sound, options, words in [(noisy, [], "Transients were turned down"), (noisy, ["--depth=0"], "Almost nothing"),
                                  (late, [], "Some sound was")]:
        sf.write(tmp_path / "in.wav", sound, RATE)
        pinna("suppress", *options, "--report", page, tmp_path / "in.wav", tmp_path / "out.wav")
        assert headline(page).startswith(words)
    assert "the first 30.0 s" in page.read_text() and "No clear transient" in page.read_text()


def test_the_headline_of_embed_counts_the_shapes_coordinates(tmp_path):
    random = np.random.default_rng(0)
    turns = random.uniform(0, 2 * np.pi, 400)
    for points, words in [(np.c_[turns, np.sin(turns)], "1 coordinate gives"),
                          (np.c_[np.cos(turns), np.sin(turns)], "2 "),
                          (random.normal(size=(400, 30)), "No simple shape")]:
        np.savetxt(tmp_path / "points.csv", points, delimiter=",")
        pinna("embed", "--report", tmp_path / "page.html", tmp_path / "points.csv")
        assert headline(tmp_path / "page.html").startswith(words)
