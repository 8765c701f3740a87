import re

import pytest
import soundfile as sf
from scipy.signal import resample_poly

from program import json_lines, pinna
from separating import readers, sdr_db
from service import SCHEMA

ROW = re.compile(r"^ +([\d.]+) +([\d.]+) m +([\d.]+) .* (ripple|echo|array) +(\S+)$", re.MULTILINE)
VOICE = re.compile(r"(\S+): the voice from ([\d.]+) degrees")


@pytest.mark.optimised
def test_the_demo_finds_its_sources_and_leaves_files_to_try(tmp_path):
    (tmp_path / "pinna-demo").mkdir()
    printed = pinna("demo", cwd=tmp_path).stdout
    rows = ROW.findall(printed)
    assert len(VOICE.findall(printed)) == 2
    cues = [cue for *_, cue, _ in rows]
    assert cues.count("ripple") == 4 and cues.count("echo") >= 3 and cues.count("array") == 8
    assert not any((tmp_path / "pinna-demo").iterdir())
    for true_deg, _, printed_deg, cue, path in rows:
        store = "board.db" if cue == "array" else "store.db"
        (line,) = json_lines("locate", "--db", f"pinna-demo-2/{store}", path, cwd=tmp_path)
        assert pytest.approx(float(printed_deg), abs=0.01) in [source["azimuth_deg"] for source in line["sources"]]
        assert float(printed_deg) == pytest.approx(float(true_deg), abs=0.4 if cue == "ripple" else 3)
    assert all("<svg" in (tmp_path / "pinna-demo-2" / page).read_text() for page in ("report.html", "board.html"))


@pytest.mark.optimised
def test_the_live_demos_two_talkers_keep_their_ids_when_they_cross(tmp_path):
    """They stand at 30 and 167.5 degrees for 2 s, and then walk past each other at 15 and 21 degrees a second."""
    lines = json_lines("demo", tmp_path / "demo", "--live", "--count", 80)
    for line in lines:
        SCHEMA.validate(line)
    before, after = (
        {source["id"]: source["azimuth_deg"] for line in some for source in line["sources"]}
        for some in (lines[:20], lines[70:])
    )
    left, right = sorted(before, key=before.get)
    assert after == pytest.approx({left: 120, right: 42}, abs=12)


@pytest.mark.optimised
def test_the_demo_leaves_each_of_two_voices_in_a_file(tmp_path):
    said = readers(8)
    sf.write(tmp_path / "a.wav", said[0], 16000)
    sf.write(tmp_path / "b.flac", resample_poly(said[1], 3, 1) / 4, 48000)
    printed = pinna("demo", "--voices", "new", "--say=a.wav", "--say=b.flac", cwd=tmp_path).stdout
    stands_deg = map(float, re.search(r"stand at ([\d.]+) and ([\d.]+)", printed).groups())
    found = sorted((float(azimuth_deg), path) for path, azimuth_deg in VOICE.findall(printed))
    both = sf.read(tmp_path / "new/both.wav")[0][:, 0]
    for dry, true_deg, (found_deg, path) in zip(said, stands_deg, found, strict=True):
        assert abs(found_deg - true_deg) < 3 and sdr_db(dry, sf.read(tmp_path / path)[0]) > sdr_db(dry, both) + 8
    json_lines(*printed.splitlines()[-1].split()[1:], cwd=tmp_path)


def test_the_demo_refuses_voices_that_it_cannot_play(tmp_path):
    assert "--live" in pinna("demo", "--voices", "--live", cwd=tmp_path, status=2).stderr
    assert "twice" in pinna("demo", *["--say=a.wav"] * 3, cwd=tmp_path, status=2).stderr
    assert "a.wav" in pinna("demo", "--say=a.wav", cwd=tmp_path, status=1).stderr
    assert not any(tmp_path.iterdir())


def test_the_demo_overwrites_nothing(tmp_path):
    assert "cannot make the new folder" in pinna("demo", tmp_path, status=1).stderr
