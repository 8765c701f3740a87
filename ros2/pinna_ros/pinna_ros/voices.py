"""The people who speak, as REP 155 has them: a list of ids, and for each a frame and topics of its own."""

import time

from audio_common_msgs.msg import AudioData
from hri_msgs.msg import IdsList
from rclpy.node import Node
from std_msgs.msg import Bool
from tf2_ros import TransformBroadcaster

from pinna_ros.link import Line
from pinna_ros.messages import Scene, transform_of

QUEUE, AUDIO_QUEUE = 10, 100
KEPT_S = 10.0  # of silence, for a voice that is not the talker


class Voice:
    def __init__(self, node: Node, number: int) -> None:
        self.id = f"v{number}"  # no part of a topic's name may start with a digit
        self.is_speaking = node.create_publisher(Bool, f"/humans/voices/{self.id}/is_speaking", QUEUE)
        self.audio = node.create_publisher(AudioData, f"/humans/voices/{self.id}/audio", AUDIO_QUEUE)
        self.source: Line = {}  # what was last said of it
        self.listed_s = 0.0


class Voices:
    def __init__(self, node: Node) -> None:
        self.node = node
        self.tracked = node.create_publisher(IdsList, "/humans/voices/tracked", QUEUE)
        self.talker_audio = node.create_publisher(AudioData, "talker_audio", AUDIO_QUEUE)
        self.frames = TransformBroadcaster(node)
        self.voices: dict[int, Voice] = {}
        self.talker: Voice | None = None

    def follow(self, sources: list[Line], talker: Line | None, scene: Scene) -> None:
        listed = {source["id"]: source | {"speaking": True} for source in sources if source["kind"] == "speech"}
        if talker:
            listed[talker["id"]] = listed.get(talker["id"], {}) | talker
        for number in listed.keys() - self.voices.keys():
            self.voices[number] = Voice(self.node, number)
        for number, voice in self.voices.items():
            voice.is_speaking.publish(Bool(data=number in listed and listed[number]["speaking"]))
            if number in listed:
                voice.source, voice.listed_s = voice.source | listed[number], time.monotonic()
        self.talker = self.voices[talker["id"]] if talker else None
        self.drop([number for number, voice in self.voices.items() if time.monotonic() - voice.listed_s > KEPT_S])
        self.tracked.publish(IdsList(header=scene.header, ids=[voice.id for voice in self.voices.values()]))
        self.send_frames(scene)

    def send_frames(self, scene: Scene) -> None:
        places = {f"voice_{voice.id}": scene.place_m(voice.source) for voice in self.voices.values()}
        if self.talker:
            places["talker"] = scene.place_m(self.talker.source)
        if places:
            self.frames.sendTransform([transform_of(scene.header, *named) for named in places.items()])

    def forget(self, scene: Scene) -> None:
        """When the lines stop, as a locator that starts again counts its ids from 1."""
        if self.voices:
            self.drop(list(self.voices))
            self.follow([], None, scene)

    def drop(self, numbers: list[int]) -> None:
        for voice in map(self.voices.pop, numbers):
            voice.is_speaking.publish(Bool(data=False))
            self.node.destroy_publisher(voice.is_speaking)
            self.node.destroy_publisher(voice.audio)

    def pass_on(self, audio: AudioData) -> None:
        self.talker_audio.publish(audio)
        if self.talker:
            self.talker.audio.publish(audio)
