"""--array: a table of capsules as people type it, for locate, evaluate and train."""

import numpy as np
import pytest

from program import json_lines, pinna
from simulated import BOARD, Talker, queries, scene, sweep

CLEAN = "channel,x_m,y_m,z_m\n0,0.046,0,0\n1,0,0.046,0\n2,-0.046,0,0\n3,0,-0.046,0\n"


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    return scene(tmp_path_factory.mktemp("typed") / "speech.wav", [Talker(70)], seconds=1, **BOARD)


def table(folder, text):
    (folder / "capsules.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / "capsules.csv"


def test_a_table_or_a_preset_needs_no_store(speech, tmp_path):
    line = json_lines("locate", "--array", table(tmp_path, CLEAN), speech)[0]
    assert line["azimuth_deg"] == pytest.approx(70, abs=2 * line["sigma_deg"]) and 1 < line["sigma_deg"] < 3
    # This HAT has its capsules the other way round, and the first behind.
    assert json_lines("locate", "--array", "ReSpeaker-4", speech)[0]["azimuth_deg"] == pytest.approx(110, abs=4)


@pytest.mark.optimised
@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n") + ",,,\r\n",
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("-", "\u2212"),
        "# My robot\n\nChannel, X (mm), Y (mm), Note\n3, 0, -46, right\n1, 0, 46, left\n0, 46, 0,\n2, -46, 0,\n",
        "x y\n4.6cm 0\n0 4.6cm\n-4.6cm 0\n0 -4.6cm\n",
        "mic,x [m],y [m],z [m]\n2,-4.6e-2,0,0\n1,0,+.046,0\n0,0.046,0,0\n3,0,-0.046,0",
        "ch,x_mm,y_mm,height_mm\n1,100,146,900\n0,146,100,900\n2,54,100,900\n3,100,54,900\n",
        "x_in,y_in\n1.811,0\n0,1.811\n-1.811,0\n0,-1.811\n",
        "channel,x_m,y_m\n1,0.046,0\n2,0,0.046\n3,-0.046,0\n4,0,-0.046\n",
    ],
)
def test_a_table_as_people_type_it(speech, tmp_path, text):
    clean_deg = json_lines("locate", "--array", table(tmp_path, CLEAN), speech)[0]["azimuth_deg"]
    line = json_lines("locate", "--array", table(tmp_path, text), speech)[0]
    assert line["azimuth_deg"] == pytest.approx(clean_deg, abs=0.02)


@pytest.mark.parametrize(
    "text, cause",
    [
        (CLEAN.replace("0.046", "46"), "If the numbers are millimetres or centimetres"),
        (CLEAN.replace("0.046", "4.6"), "If the numbers are millimetres or centimetres"),
        (CLEAN.replace("_m", "_mm"), "under a millimetre apart"),
        ("channel,x_m,y_m\n0,0,0\n", "has 1 row of capsules, and an array needs at least 2"),
        ("channel,x_m,y_m\n", "has 0 rows"),
        (CLEAN.replace("\n2,", "\n1,"), "line 4: channel 1 has a row already"),
        (CLEAN.replace("\n2,", "\n,"), "line 4: the channel is missing"),
        (CLEAN.replace("\n2,", "\n#N/A,"), "#N/A"),
        (CLEAN.replace("\n2,", "\n#REF!,"), "#REF!"),
        (CLEAN.replace("0,0.046,0,0", "0,0,046,0,0"), "write numbers with a point"),
        (CLEAN.split("\n", 1)[1], "has no header such as 'channel,x_m,y_m,z_m'"),
        (CLEAN + "4,0,0,0.01\n", "it gives channels 0-3 of 4, but the model of the array needs channels 0-4"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(speech, tmp_path, text, cause):
    done = pinna("locate", "--array", table(tmp_path, text), speech, status=1)
    assert cause in done.stderr + done.stdout


def test_an_unknown_name_gets_the_known_ones(speech):
    assert "respeaker-usb" in pinna("locate", "--array", "respeaker", speech, status=1).stderr


def test_evaluate_needs_no_store(tmp_path):
    queries(tmp_path, [10, 100, 200, 300], **BOARD)
    summary = json_lines("evaluate", "--array", table(tmp_path, CLEAN), "--json", tmp_path / "takes.csv")[0]
    assert summary["answered"] == 4 and summary["p90_deg"] < 4


@pytest.mark.optimised
@pytest.mark.parametrize(
    "stops_deg, text, words",
    [
        ([0, 120, 240], CLEAN, "Good: nothing needs recording again"),
        ([0, 40, 80], CLEAN, "Not covered: 120 to 320 degrees"),
        (range(0, 360, 60), "x_mm,y_mm\n0,46\n46,0\n-46,0\n0,-46\n", "so they were not used"),
    ],
)
def test_training_starts_from_a_table_that_the_sound_bears_out(speech, tmp_path, stops_deg, text, words):
    pinna("import", "--db", tmp_path / "s.db", sweep(tmp_path / "takes", stops_deg, passes=1, seed=2, **BOARD))
    assert words in pinna("train", "--db", tmp_path / "s.db", "--array", table(tmp_path, text)).stdout
    assert json_lines("locate", "--db", tmp_path / "s.db", speech)[0]["azimuth_deg"] == pytest.approx(70, abs=2)


def test_a_line_answers_for_its_front_and_never_with_an_echo(tmp_path):
    """Towards its ends it may say unknown."""
    asked_deg = np.arange(-70, 71, 10)
    line = {"seed": 3, "capsules": 4, "body_m": 0.05, "line": 1}
    paths = [scene(tmp_path / f"{deg}.wav", [Talker(deg)], **line) for deg in asked_deg]
    lines = json_lines("locate", "--array", "respeaker-4-linear", "--clockwise", *paths)  # its channels run rightwards
    for deg, found in zip(asked_deg, lines):
        assert abs(deg) > 50 or found["sources"]
        assert all(abs(source["azimuth_deg"] - deg) < 2 * source["sigma_deg"] for source in found["sources"])
