"""The configuration file as people type it."""

import json
import os

import pytest
from program import pinna
from simulated import queries
from stores import small_store

NAME = "my store #1;é.db"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("config")
    small_store(folder).rename(folder / NAME)
    os.link(folder / NAME, folder / "s.db")
    return folder


def run(folder, text, *arguments, status=0):
    (folder / "p.conf").write_bytes(text if isinstance(text, bytes) else text.encode())
    return pinna(*arguments, "--config", "p.conf", cwd=folder, status=status)


@pytest.mark.parametrize(
    "text",
    [
        "db = s.db\njson = yes",
        "\ufeffDB=s.db\r\n\r\n  JSON : On\r\n",
        "# old line ends\rdb = s.db ; here\r\t--json = true # too\r",
        f'db = "{NAME}" # quoted\n[ List ]\n  json\u00a0=\u00a0\'1\'\n',
        "# " + "long " * 900 + "\ndb = " + "./" * 900 + "s.db\njson=yes\n",
        "db = other.db\njson = no\n[list]\ndb = s.db\njson = yes\n[drop]\ndb = third.db\n",
    ],
    ids=range(6),
)
def test_every_way_of_typing_gives_the_same_settings(folder, text):
    assert json.loads(run(folder, text, "list").stdout)["sweeps"][0]["takes"] == 4


def test_the_command_line_wins_and_the_environment_names_the_file(folder):
    assert run(folder, "[list]\ndb = x\njson = yes", "list", "--db=s.db", "--no-json").stdout.startswith("sweep ")
    assert "no store at x" in pinna("list", cwd=folder, env=os.environ | {"PINNA_CONFIG": "p.conf"}, status=1).stderr


@pytest.mark.parametrize(
    "text, cause",
    [
        ("chanel = 1", "line 3: 'chanel' is not an option of any command"),
        ("[list]\r\nchannel = 1", "line 4: 'channel' is not an option of list"),
        ("[lsit]\ndb = x", "line 4: [lsit] is not a command"),
        ("channel 1\nchanel = 1", "line 3: expected 'key = value'"),
        ("channel = 0.5", "line 3: channel is '0.5'"),
        ("channel = nan", "line 3: channel is 'nan'"),
        ("db = # none", "line 3: db has no value"),
        ('db = "s.db', 'line 3: a value that starts with " must end with it'),
        ("db = " + "x" * 9000, "line 3: the line is longer than 8192 bytes"),
        ("d\0b\0", "line 3: this is not UTF-8 text"),
    ],
    ids=range(10),
)
def test_a_mistake_is_named_with_its_line(folder, text, cause):
    assert "p.conf, " + cause in run(folder, "# settings\n\n" + text, "import", "m.csv", status=2).stderr


def test_numbers_may_have_a_decimal_comma_and_a_degree_sign(folder, arc):
    (sound,) = queries(folder / "query", [20])
    line = json.loads(run(folder, "offset = \u221212,5°", "locate", "--db", arc, sound).stdout)
    assert line["azimuth_deg"] == pytest.approx(7.5, abs=0.2)


@pytest.mark.parametrize(
    "text, cause",
    [("Lines_per second = 1e6", "lines-per-second is '1e6'"), ("count = 2,000", "which may mean 2 or 2000")],
)
def test_a_number_out_of_range_or_ambiguous_is_refused(folder, text, cause):
    assert cause in run(folder, text, "serve", status=2).stderr


def test_a_file_that_was_asked_for_must_be_readable(folder):
    assert "No such file" in pinna("list", "--config", folder / "none", status=2).stderr
    assert "Is a directory" in pinna("list", "--config", folder, status=2).stderr


def test_a_key_with_two_meanings_reaches_the_rarer_one_only_from_its_section(folder):
    robot = "ignore = 170:200\nyaw = 7467\n"
    (folder / "t.csv").write_text("x,y,z\n" + "".join(f"{i % 7},{i // 7},{i * i % 5}\n" for i in range(49)))
    for section, options in ("", ()), ("[embed]\nignore = z", ("--ignore", "z")):
        wanted = run(folder, "", "embed", "t.csv", *options).stdout
        assert run(folder, robot + section, "embed", "t.csv").stdout == wanted
    for text, missing in (robot, "no.wav"), ("[locate]\nyaw = no.csv", "no.csv"):
        assert missing in run(folder, text, "locate", "--array", "respeaker-usb", "no.wav", status=1).stderr
