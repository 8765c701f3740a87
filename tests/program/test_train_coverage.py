"""What `train` and the report say of the directions that a sweep covers, and the map that the model keeps."""

import csv
import io
import re
import shutil

import numpy as np
import pytest

from program import json_lines, pinna
from recordings import ARC_DEG, Recordings
from simulated import BOARD, HEAD, Talker, queries, scene, sweep
from stores import listed, sql

pytestmark = pytest.mark.optimised


def without(circle, folder, azimuths_deg):
    """A copy of the store that has lost the clouds at these azimuths."""
    db = shutil.copy(circle, folder / "s.db")
    clouds = listed(db, "clouds", "cloud", "azimuth_deg")
    pinna("drop", "--db", db, "clouds", *(cloud for cloud, at_deg in clouds if at_deg in azimuths_deg))
    return db


def exported_map(db):
    rows = list(csv.DictReader(io.StringIO(pinna("export", "--db", db, "--map", "-").stdout)))
    return {name: np.array([row[name] for row in rows], str if name == "cloud" else float) for name in rows[0]}


def test_a_hole_and_a_coarse_stretch_are_named(circle, tmp_path):
    db = without(circle, tmp_path, {*range(100, 140), *(set(range(200, 260)) - {200, 220, 240})})
    assert "The takes have changed" in pinna("report", "--db", db, "-").stdout
    for text in pinna("train", "--db", db).stdout, pinna("report", "--db", db, "-").stdout:
        assert "Usable, but" in text and "Not covered: 100 to 138 degrees" in text and "have changed" not in text
        assert "Not covered between the recorded angles: 200 to 260 degrees" in text


def test_an_arc_is_good_only_within_itself(tmp_path):
    summary = Recordings(tmp_path, ARC_DEG, seconds=1).train()
    assert summary["verdict"] == "good" and summary["not_covered"] == [{"from_deg": 42, "to_deg": 358}]


def test_takes_are_counted_as_they_were_recorded(tmp_path):
    recordings = Recordings(tmp_path, ARC_DEG[:8], 1, seconds=1)
    recordings.train()
    assert "<b>8</b><span>takes" in pinna("report", "--db", recordings.db, "-").stdout


def test_the_ripple_takes_the_best_covered_circle(tmp_path):
    rows = ["file,azimuth_deg,distance_m"]
    for radius_m, azimuths_deg in (1, ARC_DEG[::4]), (2, ARC_DEG), (1.5, ARC_DEG[::2]):
        manifest = sweep(tmp_path / str(radius_m), azimuths_deg, 2, radius_m=radius_m, seconds=0.5)
        rows += [f"{radius_m}/{row.rsplit(',', 1)[0]},{radius_m}" for row in manifest.read_text().split()[1:]]
    (tmp_path / "all.csv").write_text("\n".join(rows))
    pinna("import", "--db", tmp_path / "s.db", tmp_path / "all.csv")
    (summary,) = json_lines("train", "--db", tmp_path / "s.db", "--json")
    assert len(summary["clouds"]) == 21 and summary["takes_left_out"]["answered"] == 21 and not summary["suspects"]


def test_a_circle_is_a_ring_in_the_map(circle):
    table = exported_map(circle)
    assert list(table)[:5] == ["cloud", "azimuth_deg", "pivot", "psi1", "psi2"] and table["pivot"].sum() == 180
    phases = np.unwrap(np.arctan2(table["psi2"], table["psi1"]))
    assert np.abs(np.abs(phases - phases[0]) - np.radians(2 * np.arange(180))).max() < 0.1
    assert "from the recordings alone" in pinna("report", "--db", circle, "-").stdout


def test_the_map_is_the_same_with_two_labels_as_with_all(tmp_path):
    """And it is the review's Fig. 4b: the first coordinate never turns back."""
    maps = []
    for pivot_every in 1, 99:
        recordings = Recordings(tmp_path / str(pivot_every), ARC_DEG, 2, pivot_every=pivot_every)
        assert recordings.train()["labelled_links"] == 0
        maps.append(exported_map(recordings.db))
    assert maps[0]["psi1"] == pytest.approx(maps[1]["psi1"], abs=1e-4) and maps[1]["pivot"].sum() == 2
    assert np.all(np.diff(maps[0]["psi1"]) < 0)


def test_new_sound_is_extended_to_its_place_in_the_map(arc, tmp_path):
    table, asked_deg = exported_map(arc), [15, 28.6, 43]
    lines = json_lines("locate", "--db", arc, "--coordinates", *queries(tmp_path, asked_deg))
    for j in 0, 1:
        between_clouds = np.interp(asked_deg, table["azimuth_deg"], table[f"psi{j + 1}"])
        assert [line["coordinates"][j] for line in lines] == pytest.approx(between_clouds, abs=0.06)


@pytest.mark.parametrize("body", [{}, BOARD], ids=["one microphone", "array"])
def test_clouds_without_any_label_give_a_map_and_never_an_azimuth(tmp_path, body):
    """The review's own experiment."""
    recordings = Recordings(tmp_path, ARC_DEG, **body).relabel(lambda n, label: "")
    summary = recordings.train()
    assert summary["step_deg"] is None and {cloud["azimuth_deg"] for cloud in summary["clouds"]} == {None}
    assert "A map without degrees" in pinna("train", "--db", recordings.db).stdout
    rows = list(csv.DictReader(io.StringIO(pinna("export", "--db", recordings.db, "--map", "-").stdout)))
    assert {row["azimuth_deg"] for row in rows} == {""}
    psi1 = np.array([float(row["psi1"]) for row in sorted(rows, key=lambda row: int(row["cloud"][1:]))])
    assert abs(np.sign(np.diff(psi1)).sum()) == 20
    sounds = queries(tmp_path / "asked", [9, 20.6, 33], **body)
    lines = json_lines("locate", "--db", recordings.db, "--coordinates", *sounds)
    between_clouds = np.interp([9, 20.6, 33], ARC_DEG, psi1)
    assert [line["coordinates"][0] for line in lines] == pytest.approx(between_clouds, abs=0.06)
    for line in lines + json_lines("locate", "--db", recordings.db, "--every", 0.5, sounds[0]):
        assert (line["status"], line["azimuth_deg"], line["sources"]) == ("unknown", None, [])
        assert "no degrees" in line["message"]
    assert "no degrees" in pinna("report", "--db", recordings.db, "-", status=1).stderr


def test_a_cue_that_cannot_be_built_says_why_and_leaves_the_others(tmp_path):
    summary = Recordings(tmp_path, range(0, 360, 15), 1, pivot_every=6, **BOARD).train()
    cues = {cue["name"]: cue for cue in summary["cues"]}
    assert cues["array"]["on"] and not cues["ripple"]["on"] and "small steps" in cues["ripple"]["note"]
    assert len(summary["clouds"]) == 24


def test_the_report_admits_that_labels_joined_a_coarse_sweep(tmp_path):
    recordings = Recordings(tmp_path, range(0, 200, 20), 2)
    assert recordings.train()["labelled_links"] >= 6
    page = pinna("report", "--db", recordings.db, "-").stdout
    assert "Labels joined" in page and "half-way between the clouds" in page


def test_a_map_on_standard_output_is_alone_there(arc, tmp_path):
    done = pinna("export", "--db", arc, "--map", "-", tmp_path / "takes")
    assert done.stdout == pinna("export", "--db", arc, "--map", "-").stdout and "Wrote" in done.stderr


def test_the_map_replaces_only_a_map(arc, tmp_path):
    (tmp_path / "takes.csv").write_text("file,azimuth_deg\n")
    assert "a map" in pinna("export", "--db", arc, "--map", tmp_path / "takes.csv", status=1).stderr
    for _ in range(2):
        pinna("export", "--db", arc, "--map", tmp_path / "map.csv")
    assert "FOLDER" in pinna("export", "--db", arc, status=2).stderr


def test_two_close_capsules_are_told_that_they_lie_on_a_line(tmp_path):
    db = Recordings(tmp_path, np.arange(0, 360, 10), 1, seed=46, capsules=2, body_m=0.02, line=1).store()
    verdict = re.split("^(?:Usable, but|Do not rely)", pinna("train", "--db", db).stdout, flags=re.M)[1]
    assert "on a line" in verdict


@pytest.mark.parametrize("azimuths_deg, body", [([10, 12, 14], {}), ([0, 120, 240], BOARD)])
def test_three_clouds_are_too_few(tmp_path, azimuths_deg, body):
    assert Recordings(tmp_path, azimuths_deg, **body).train()["verdict"] == "unreliable"


def test_the_advice_for_a_hole_leads_to_a_whole_circle(circle, tmp_path):
    db = without(circle, tmp_path, range(100, 140))
    assert "'pinna use sweeps'" in pinna("train", "--db", db).stdout
    band = re.search(r'<rect x="([\d.]+)%" width="([\d.]+)%" height="100%"', pinna("report", "--db", db, "-").stdout)
    assert 3.6 * np.cumsum([float(band[1]), float(band[2])]) == pytest.approx([98, 140], abs=0.5)
    pinna("import", "--db", db, sweep(tmp_path / "hole", range(100, 140, 2), noise_seed=5))
    text = pinna("train", "--db", db).stdout
    assert "Usable, but" in text and "which this model leaves out" in pinna("report", "--db", db, "-").stdout
    pinna(*re.search("run 'pinna (use sweeps [^']+)'", text)[1].split(), "--db", db)
    (summary,) = json_lines("train", "--db", db, "--json")
    assert summary["verdict"] == "good" and summary["full_circle"]


def test_an_arc_may_be_joined_from_many_sweeps(tmp_path):
    db = tmp_path / "s.db"
    pinna("import", "--db", db, sweep(tmp_path / "arc", range(0, 12, 2), 3, seconds=0.25))
    for _ in range(39):
        sql(db, "INSERT INTO sweeps (kind, plan) VALUES ('imported', '')")
    assert "39, 40: 18 takes" in pinna("use", "--db", db, "sweeps", *range(1, 41)).stdout
    pinna("train", "--db", db)
    sql(db, "UPDATE models SET sweeps = substr(sweeps, 1, 127)")  # as earlier versions stored it
    pinna("report", "--db", db, "-")


def test_an_arc_that_is_swept_again_is_still_good(arc, tmp_path):
    db = shutil.copy(arc, tmp_path / "s.db")
    pinna("import", "--db", db, sweep(tmp_path / "again", range(10, 52, 2), noise_seed=5))
    assert "Good within its arc" in pinna("train", "--db", db).stdout


def test_slices_of_a_table_that_turns_too_fast_for_one_microphone_are_not_usable(tmp_path):
    scene(tmp_path / "turn.wav", [Talker(0, 2, 0, turn_deg_s=20, sound="noise")], 36, seed=42, **HEAD)
    rows = [f"turn.wav,{(10 * n + 5) % 360},{n / 2},{(n + 1) / 2}" for n in range(72)]
    (tmp_path / "slices.csv").write_text("\n".join(["file,azimuth_deg,start_s,end_s", *rows]))
    pinna("import", "--db", tmp_path / "s.db", "--channel", 0, tmp_path / "slices.csv")
    assert json_lines("train", "--db", tmp_path / "s.db", "--json")[0]["verdict"] == "unreliable"
