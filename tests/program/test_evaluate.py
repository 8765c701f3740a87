"""Scoring a model on a labelled manifest."""

import html
import json
import re

import numpy as np
import pytest
import soundfile as sf
from program import json_lines, pinna
from simulated import queries, sweep

AZIMUTHS_DEG = [0.6, 2.5, 3.3, 4.9, 6.1, 7.7, 9.2]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate")
    pinna("import", "--db", folder / "s.db", sweep(folder / "room", range(0, 12, 2), 3, seconds=0.25))
    pinna("train", "--db", folder / "s.db")
    for i, path in enumerate(queries(folder / "asked", [*AZIMUTHS_DEG, 200], seconds=0.5)):
        path.rename(folder / f"{i}.wav")
    sf.write(folder / "<b>&silent.wav", np.zeros(8000), 16000)
    return folder


def evaluate(folder, rows, *options, header="file,azimuth_deg", status=0):
    (folder / "m.csv").write_text("\n".join([header, *rows]))
    return pinna("evaluate", "--db=s.db", *options, "m.csv", cwd=folder, status=status)


def test_the_figures_are_those_of_locates_own_lines(folder):
    labels = np.add(AZIMUTHS_DEG, [0, -360, 0, 20, 0, 0, 0])
    rows = [f"{i}.wav,{label}" for i, label in enumerate(labels)] + ["7.wav,200", "<b>&silent.wav,3"]
    result = json.loads(evaluate(folder, rows, "--json").stdout)
    lines = json_lines("locate", "--db=s.db", *(f"{i}.wav" for i in range(7)), cwd=folder)
    errors = (np.array([line["azimuth_deg"] for line in lines]) - labels + 180) % 360 - 180
    sigmas = np.array([line["sigma_deg"] for line in lines])
    score = {
        "answered": 7,
        "wrong": 1,
        "median_deg": np.median(abs(errors)),
        "p90_deg": np.quantile(abs(errors), 0.9),
        "bias_deg": np.median(errors),
        "sigma_deg": np.median(sigmas),
        "within_2_sigma": np.mean(abs(errors) <= 2 * sigmas),
    }
    for scored in result, *result["cues"]:
        assert {name: scored[name] for name in score} == pytest.approx(score, abs=0.002)
    assert result["sounds"] == 9 and result["unanswered"] == {"silent": 1, "unknown": 1, "ambiguous": 0, "error": 0}
    assert [cue["cue"] for cue in result["cues"]] == ["ripple"]
    assert [worst["file"] for worst in result["worst"]] == [f"{i}.wav" for i in np.argsort(-abs(errors))[:5]]
    assert [file["error_deg"] for file in result["files"][:7]] == pytest.approx(errors, abs=0.002)
    assert json.loads(evaluate(folder, rows, "--json", "--tolerance=25").stdout)["wrong"] == 0

    table = evaluate(folder, rows, "--report=page.html").stdout
    assert "answered 7 of 9 sounds; silent: 1; unknown: 1." in table and "Wrong by more than 5 degrees: 1." in table
    assert "bias_deg" in table and "nan" not in table and "start_s" not in table
    page = (folder / "page.html").read_text()
    assert "7 of 9" in page and "Error against sigma" in page and "<b>&silent.wav" in html.unescape(page)
    assert "<b>&" not in page


def test_the_curve_of_errors_has_a_step_for_each_answer(folder):
    labels = np.add(AZIMUTHS_DEG[:6], [0, 0, 0, 0, 0, 180])
    page = evaluate(folder, [f"{i}.wav,{label}" for i, label in enumerate(labels)], "--report=-").stdout
    path = re.search(r'How large the errors are.*?<path [^>]* d="M([^"]*)"', page, re.S)[1]
    across, down = np.array([point.split() for point in path.split("L")], float).T
    assert 100 - down[across < across.max()].min() == pytest.approx(100 * 5 / 6, abs=0.01) and down.min() == 0
    label, found = re.search(r">5.wav</td><td>([\d.]+)°</td><td>([\d.]+)°", page).groups()
    assert (float(label), float(found)) == pytest.approx((187.7, 7.7), abs=0.5)


def test_slices_score_as_their_files_do(folder):
    sounds = [sf.read(folder / f"{i}.wav")[0] for i in range(7)]
    sf.write(folder / "long.wav", np.concatenate(sounds), 16000, "FLOAT")
    order = [3, 0, 6, 1]
    files = evaluate(folder, [f"{i}.wav,{AZIMUTHS_DEG[i]}" for i in order], "--json")
    rows = [f"long.wav,{AZIMUTHS_DEG[i]},{i / 2},{i / 2 + 0.5}" for i in order]
    slices = evaluate(folder, rows, "--json", header="file,azimuth_deg,start_s,end_s")
    found = [[file["azimuth_deg"] for file in json.loads(done.stdout)["files"]] for done in (files, slices)]
    assert found[0] == found[1] == pytest.approx([AZIMUTHS_DEG[i] for i in order], abs=1)


def test_a_source_answers_only_the_nearest_label_of_its_sound(folder):
    files = json.loads(evaluate(folder, ["1.wav,90", "1.wav,2.5", "1.wav,2.5"], "--json").stdout)["files"]
    assert [file["status"] for file in files] == ["unknown", "ok", "ok"]


def test_what_cannot_be_scored_is_named(folder):
    header, rows = "file,azimuth_deg,cloud", ["gone.wav,1,", "1.wav,,a", "7.wav,200,"]
    done = evaluate(folder, rows, "--json", "--report=none.html", header=header, status=1)
    assert "m.csv, line 2: gone.wav: No such file" in done.stderr and "Left out 1 row" in done.stderr
    assert [json.loads(done.stdout)[name] for name in ("sounds", "answered", "p90_deg")] == [2, 0, None]
    assert "gone.wav: No such file" in (folder / "none.html").read_text()
    assert "gives no sound an azimuth" in evaluate(folder, ["1.wav,,a"], header=header, status=1).stderr
    assert "is not a pinna report" in evaluate(folder, ["1.wav,1"], "--report=0.wav", status=1).stderr


def test_the_page_and_the_json_cannot_share_standard_output(folder):
    refused = pinna("evaluate", "--array", "respeaker-usb", "m.csv", "--json", "--report", "-", cwd=folder, status=2)
    assert "cannot both go to standard output" in refused.stderr
