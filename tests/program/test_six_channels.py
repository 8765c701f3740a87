"""A card like a ReSpeaker, from acquire to a client of serve: a processed channel, four capsules and the playback."""

import json
import socket

import pytest

from card import Card
from program import BUILD
from rig import Rig
from service import SCHEMA, Service
from simulated import BOARD, Talker

CARD = BOARD | {"wiring": "m0123p", "format": "S24_3LE", "rate": 48000}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("six")
    with Rig(Card(BUILD, folder, **CARD), folder / "s.db", angles="0:350:10", passes=1) as rig:
        assert "left out: 5 (the playback)" in rig.acquire("--arm", 2, "--seconds", 0.5, "--train")
    return rig.db


def error_deg(source, true_deg):
    return abs((source["azimuth_deg"] - true_deg + 180) % 360 - 180)


def received(store, card, count):
    """The lines that a client gets while the card's time runs. The card waits for the client, unplugged."""
    with Service(store, card, "--listen", 0) as service:
        with socket.create_connection(("127.0.0.1", service.port("listen"))) as client, client.makefile() as stream:
            stream.readline()
            card.at(0, "plug")
            lines = []
            while len(lines) < count:
                SCHEMA.validate(line := json.loads(stream.readline()))
                lines += [line] * (line["status"] != "no_mic")
    return lines, service.log


def test_two_talkers_in_another_room_reach_a_client(store, tmp_path):
    card = Card(BUILD, tmp_path, **CARD, seed=2, speed=4).at(0, "unplug")
    lines, _ = received(store, card.talker(0, Talker(40, 1.2), 0).talker(0, Talker(205, 2), 1), 60)
    sources = [source for line in lines for source in line["sources"]]
    for azimuth_deg in 40, 205:
        near = [source for source in sources if error_deg(source, azimuth_deg) < 5]
        assert len(near) > len(lines) / 2 and len({source["id"] for source in near}) == 1
    strays = [source for source in sources if min(error_deg(source, 40), error_deg(source, 205)) > 10]
    assert len(strays) < len(sources) / 20  # the sweep is coarse and brief, to be quick


def test_a_capsule_that_has_died_is_reported_and_gives_no_wrong_azimuth(store, tmp_path):
    card = Card(BUILD, tmp_path, **CARD | {"wiring": "m01h3p"}, seed=2, speed=4).at(0, "unplug")
    lines, log = received(store, card.talker(0, Talker(130)), 40)
    assert all(error_deg(source, 130) < 10 for line in lines for source in line["sources"])
    assert "calibration: " in log and "channel 3" in log


def test_another_layout_is_reported(store, tmp_path):
    card = Card(BUILD, tmp_path, **CARD | {"wiring": "012"}, speed=4).at(0, "unplug")
    lines, log = received(store, card.talker(0, Talker(130)), 10)
    assert {line["status"] for line in lines} == {"unknown"} and "calibration: the microphone: it gives channels" in log
