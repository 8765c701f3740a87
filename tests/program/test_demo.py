import re

from program import json_lines, pinna


def test_the_demo_finds_its_sources_and_leaves_files_to_try(tmp_path):
    (tmp_path / "pinna-demo").mkdir()
    printed = pinna("demo", cwd=tmp_path).stdout
    rows = re.findall(r"^ +([\d.]+) +([\d.]+) .* (pinna-demo-2/\S+)$", printed, re.MULTILINE)
    assert len(rows) == 12 and not any((tmp_path / "pinna-demo").iterdir())
    lines = json_lines("locate", "--db", "pinna-demo-2/store.db", *(path for _, _, path in rows), cwd=tmp_path)
    for (true_deg, printed_deg, _), line in zip(rows, lines):
        assert 0.1 < float(true_deg) % 2 < 1.9  # between the calibrated angles
        assert abs(line["azimuth_deg"] - float(true_deg)) < 0.4 and abs(line["azimuth_deg"] - float(printed_deg)) < 0.01
    assert "<svg" in (tmp_path / "pinna-demo-2" / "report.html").read_text()


def test_the_demo_overwrites_nothing(tmp_path):
    assert "cannot make the new folder" in pinna("demo", tmp_path, status=1).stderr
