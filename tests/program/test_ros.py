"""The ROS 2 node, on the stand-in of ros.py."""

import json
import math
import socket
import sys

import pytest

from program import ROOT
from service import SOURCE_DEG, Running, Service, noisy_card


def node(folder, port):
    return Running(folder / "node", sys.executable, "-B", ROOT / "tests/program/ros.py", port)


def published(running, topic, wanted=lambda message: True):
    while (item := json.loads(running.read_line()))[0] != topic or not wanted(item[1]):
        pass
    return item[1]


def diagnosed(running, level, words):
    def matches(message):
        return message["status"][0]["level"] == level and words in message["status"][0]["message"]

    return published(running, "/diagnostics", matches)


def yaw_deg(pose):
    return math.degrees(2 * math.atan2(pose["orientation"]["z"], pose["orientation"]["w"]))


def test_silence_a_dead_microphone_and_a_missing_locator_all_differ(arc, tmp_path):
    card = noisy_card(tmp_path)
    with Service(arc, card, "--listen", 0) as service, node(tmp_path, service.port("listen")) as running:
        assert yaw_deg(published(running, "sound_direction")["pose"]["pose"]) == pytest.approx(SOURCE_DEG, abs=1)
        card.at(0, "gain", 0)
        published(running, "sound_sources", lambda message: not message["detections"])
        diagnosed(running, 0, "Listening")
        card.rewire(0, "-")
        diagnosed(running, 2, "microphone is missing or dead")
        service.process.terminate()
        service.process.wait()
        diagnosed(running, 2, "No locator")


def test_every_source_is_published_with_its_id_kind_and_place(tmp_path):
    talker = {"azimuth_rad": math.pi / 2, "sigma_deg": 2, "distance_m": 2, "kind": "speech", "id": 7}
    fan = {"azimuth_rad": 0, "sigma_deg": 1, "distance_m": None, "kind": "steady", "id": 2}
    line = talker | {"time": "2001-09-09T01:46:40.250Z", "status": "ok", "sources": [talker, fan]}
    with socket.create_server(("127.0.0.1", 0)) as server, node(tmp_path, server.getsockname()[1]) as running:
        with server.accept()[0] as connection:
            connection.sendall(json.dumps(line | {"level_dbfs": -30, "model": 1, "other_mic": True}).encode() + b"\n")
            message = published(running, "sound_sources")
            diagnosed(running, 1, "not the calibrated microphone")
    assert message["header"] == {"stamp": {"sec": 10**9, "nanosec": 250 * 10**6}, "frame_id": "microphone"}
    first, second = (detection["results"][0] for detection in message["detections"])
    assert [detection["id"] for detection in message["detections"]] == ["7", "2"]
    assert (first["hypothesis"]["class_id"], second["hypothesis"]["class_id"]) == ("speech", "steady")
    assert first["pose"]["pose"]["position"] == pytest.approx({"x": 0, "y": 2, "z": 0})
    assert yaw_deg(first["pose"]["pose"]) == pytest.approx(90)
    assert first["pose"]["covariance"][35] == pytest.approx(math.radians(2) ** 2)
    assert second["pose"]["pose"]["position"] == {"x": 0, "y": 0, "z": 0}
