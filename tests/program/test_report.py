import shutil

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
