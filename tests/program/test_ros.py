"""The ROS 2 node, on the stand-in of ros.py: with the real locator, and with made-up lines."""

import json
import re
import socket
import sys
from contextlib import contextmanager
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from following import speech
from program import ROOT
from service import SCHEMA, SOURCE_DEG, Running, Service, free_port, noisy_card

PACKAGE = ROOT / "ros2/pinna_ros"


def node(folder, status=0, **parameters):
    arguments = (f"{name}={value}" for name, value in parameters.items())
    command = sys.executable, "-B", ROOT / "tests/program/ros.py", *arguments
    return Running(folder / "node", *command, status=status, cwd=folder)


def published(running, topic, wanted=lambda message: True):
    while (item := json.loads(running.read_line()))[0] != topic or not wanted(item[1]):
        pass
    return item[1]


def diagnosed(running, level, words):
    def matches(message):
        return message["status"][0]["level"] == level and words in message["status"][0]["message"]

    return published(running, "/diagnostics", matches)


def sound(running, topic):
    return np.frombuffer(bytes(published(running, topic)["data"]), "<i2")


def vector(message):
    return list(message.values())


def yaw_and_pitch_deg(pose):
    return Rotation.from_quat(vector(pose["orientation"])).as_euler("ZYX", degrees=True)[:2].tolist()


def put_in_tf(folder, yaw_deg, age_s):
    """A head that also nods."""
    rotation = dict(zip("xyzw", Rotation.from_euler("ZY", [yaw_deg, 15], degrees=True).as_quat()))
    known = {"frames": ["base_link", "microphone"], "translation": {"x": 0.1, "y": 0.0, "z": 1.2}}
    (folder / "tf.new").write_text(json.dumps(known | {"rotation": rotation, "age_s": age_s}))
    (folder / "tf.new").replace(folder / "tf.json")


def test_silence_a_dead_microphone_and_a_missing_locator_all_differ(arc, tmp_path):
    card = noisy_card(tmp_path)
    with Service(arc, card, "--listen", 0) as service, node(tmp_path, port=service.port("listen")) as running:
        (noise,) = published(running, "sound_sources", lambda message: message["detections"])["detections"]
        assert yaw_and_pitch_deg(noise["bbox"]["center"]) == pytest.approx([SOURCE_DEG, 0], abs=1)
        card.at(0, "gain", 0)
        published(running, "sound_sources", lambda message: not message["detections"])
        diagnosed(running, 0, "Listening")
        card.rewire(0, "-")
        diagnosed(running, 2, "microphone is missing or dead")
        service.process.terminate()
        service.process.wait()
        diagnosed(running, 2, "No locator")
        assert "sound_direction" not in running.printed and "/tf" not in running.printed


def test_the_talker_is_placed_in_the_fixed_frame_with_the_yaw_from_tf_and_is_heard(arc, tmp_path):
    card = noisy_card(tmp_path, source=speech(tmp_path), speed=1).at(0, "gain", 0)
    put_in_tf(tmp_path, 90, age_s=0.01)
    with Service(arc, card, "--listen", 0, "--yaw", 0, "--voice", "tcp:0") as service:
        ports = {"port": service.port("listen"), "yaw_port": service.port("yaw"), "voice_port": service.port("voice")}
        with node(tmp_path, **ports) as running:
            service.logged("readings are coming$")
            card.at(0, "gain", 1)
            direction = published(running, "sound_direction")
            (name,) = published(running, "/humans/voices/tracked")["ids"]
            while sound(running, f"/humans/voices/{name}/audio").std() < 100:
                pass
            samples = np.concatenate([sound(running, "talker_audio") for _ in range(5)])
    assert direction["header"]["frame_id"] == "base_link"
    assert vector(direction["pose"]["pose"]["position"]) == [0.1, 0, 1.2]
    assert yaw_and_pitch_deg(direction["pose"]["pose"]) == pytest.approx([90 + SOURCE_DEG, 0], abs=1)
    assert 0 < samples.std() < 3000  # the speech has 650; bytes that were out of step would give 19,000


def source(number, azimuth_deg, kind="speech", elevation_deg=None, distance_m=None):
    direction = {"azimuth_deg": azimuth_deg, "azimuth_rad": np.radians(azimuth_deg), "sigma_deg": 2}
    place = {"elevation_deg": elevation_deg, "distance_m": distance_m}
    return direction | place | {"id": number, "kind": kind, "level_dbfs": -30}


def line(*sources, talker=None, speaking=True, **members):
    made = {"seq": 1, "time": "2001-09-09T01:46:40.250Z", "status": "ok" if sources else "silent", "level_dbfs": -30}
    made |= {name: sources[0][name] if sources else None for name in ("azimuth_deg", "azimuth_rad", "sigma_deg")}
    made |= {"fit": 1, "speed_change_percent": None, "model": 1, "cue": "array", "sources": list(sources)}
    kept = "id", "azimuth_deg", "azimuth_rad", "sigma_deg", "elevation_deg"
    made |= {"talker": talker and {name: talker[name] for name in kept} | {"speaking": speaking}} | members
    SCHEMA.validate(made)
    return json.dumps(made).encode() + b"\n"


@contextmanager
def made_up_locator(folder, **parameters):
    with socket.create_server(("127.0.0.1", 0)) as server:
        with node(folder, port=server.getsockname()[1], **parameters) as running, server.accept()[0] as connection:
            yield running, connection


def test_every_source_is_published_with_its_id_kind_place_and_doubt(tmp_path):
    with made_up_locator(tmp_path, parent_frame="head", xyz="0.1 0 1") as (running, connection):
        (mount,) = published(running, "/tf_static")
        connection.sendall(line(source(7, 90, distance_m=2), source(2, 40, "steady", elevation_deg=30), other_mic=True))
        message = published(running, "sound_sources")
        diagnosed(running, 1, "not the calibrated microphone")
    assert (mount["header"]["frame_id"], mount["child_frame_id"]) == ("head", "microphone")
    assert [vector(part) for part in mount["transform"].values()] == [[0.1, 0, 1], [0, 0, 0, 1]]
    assert message["header"] == {"stamp": {"sec": 10**9, "nanosec": 250 * 10**6}, "frame_id": "microphone"}
    near, fan = (detection["results"][0] for detection in message["detections"])
    assert [detection["id"] for detection in message["detections"]] == ["7", "2"]
    assert (near["hypothesis"]["class_id"], fan["hypothesis"]["class_id"]) == ("speech", "steady")
    assert vector(near["pose"]["pose"]["position"]) == pytest.approx([0, 2, 0])
    sigmas = [2 * np.radians(2), 0.2, 2 * np.radians(30), 0, np.radians(30), np.radians(2)]
    assert near["pose"]["covariance"] == pytest.approx(np.diag(sigmas).ravel() ** 2)
    turn = Rotation.from_euler("ZY", [40, -30], degrees=True).as_matrix()
    assert yaw_and_pitch_deg(fan["pose"]["pose"]) == pytest.approx([40, -30])
    assert vector(fan["pose"]["pose"]["position"]) == pytest.approx(turn @ [1.5, 0, 0])
    along_and_across = 1.5 * np.diag([1, np.radians(2) * np.cos(np.pi / 6), np.radians(15)])
    assert np.reshape(fan["pose"]["covariance"], (6, 6))[:3, :3] == pytest.approx(turn @ along_and_across**2 @ turn.T)


def test_voices_and_the_direction_follow_the_talker_through_a_pause(tmp_path):
    other, visitor, fan = source(1, 0), source(7, 90, distance_m=2), source(2, 180, "steady")
    with made_up_locator(tmp_path) as (running, connection):
        for heard in [other, visitor, fan], []:
            connection.sendall(line(*heard, talker=visitor, speaking=bool(heard)))
            assert yaw_and_pitch_deg(published(running, "sound_direction")["pose"]["pose"]) == pytest.approx([90, 0])
            assert published(running, "/humans/voices/v7/is_speaking") == {"data": bool(heard)}
            assert sorted(published(running, "/humans/voices/tracked")["ids"]) == ["v1", "v7"]
            frames = {sent["child_frame_id"]: sent["transform"]["translation"] for sent in published(running, "/tf")}
            places = {name: np.round(vector(place), 6).tolist() for name, place in frames.items()}
            assert places == {"voice_v1": [1.5, 0, 0], "voice_v7": [0, 2, 0], "talker": [0, 2, 0]}
        connection.close()
        assert published(running, "/humans/voices/tracked")["ids"] == []


def test_an_ambiguous_sound_is_one_detection_with_two_hypotheses(tmp_path):
    members = "azimuth_deg", "azimuth_rad", "sigma_deg", "probability"
    candidates = [dict(zip(members, (deg, np.radians(deg), 2, odds))) for deg, odds in ((30, 0.6), (150, 0.4))]
    with made_up_locator(tmp_path) as (running, connection):
        connection.sendall(line(status="ambiguous", candidates=candidates))
        assert published(running, "sound_sources")["detections"] == []
        (detection,) = published(running, "sound_candidates")["detections"]
    found = [[yaw_and_pitch_deg(one["pose"]["pose"])[0], one["hypothesis"]["score"]] for one in detection["results"]]
    assert np.allclose(found, [[30, 0.6], [150, 0.4]])


def test_no_direction_is_published_until_pinna_has_the_yaw(tmp_path):
    yaw_port, talking = free_port(), line(source(1, 20), talker=source(1, 20))
    with made_up_locator(tmp_path, yaw_port=yaw_port, voice_port=free_port()) as (running, connection):
        connection.sendall(talking)
        diagnosed(running, 2, "TF must lead from base_link to microphone")
        for age_s, words in (5, "TF for microphone has stopped"), (None, "start pinna serve with --yaw"):
            put_in_tf(tmp_path, -135, age_s)
            connection.sendall(talking)
            diagnosed(running, 2, words)
        assert "sound_direction" not in running.printed
        with socket.create_server(("127.0.0.1", yaw_port)) as server, server.accept()[0].makefile() as readings:
            assert json.loads(readings.readline()) == {"yaw_deg": pytest.approx(-135)}
            connection.sendall(talking)
            published(running, "sound_direction")
            diagnosed(running, 1, "start pinna serve with --voice")


def test_a_wrong_place_for_the_microphone_is_named(tmp_path):
    with node(tmp_path, status=1, parent_frame="head", xyz="0,0,1") as running:
        running.process.wait()
    assert "xyz is '0,0,1'; give three numbers" in running.log


def test_the_package_declares_all_that_the_node_imports():
    code = "".join(path.read_text() for path in (PACKAGE / "pinna_ros").glob("*.py"))
    imported = set(re.findall(r"^(?:from|import) (\w+)", code, re.MULTILINE)) - sys.stdlib_module_names
    declared = ElementTree.parse(PACKAGE / "package.xml").iter("exec_depend")
    assert imported - {entry.text.removesuffix("_py") for entry in declared} == {"pinna_ros"}
