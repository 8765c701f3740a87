"""Publishes what pinna serve hears and how it is doing, and tells it how the head is turned."""

import math
import time
from array import array

import rclpy
from audio_common_msgs.msg import AudioData
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import PoseWithCovarianceStamped
from rclpy.node import Node
from rclpy.time import Time
from std_msgs.msg import Header
from tf2_ros import Buffer, StaticTransformBroadcaster, TransformException, TransformListener
from vision_msgs.msg import Detection3DArray

from pinna_ros.link import Line, Link
from pinna_ros.messages import Scene, Triple, header_of, transform_of
from pinna_ros.voices import QUEUE, Voices

POLL_S, DIAGNOSE_S = 0.02, 1.0
STALE_S = 1.0  # pinna refuses a yaw that is older
ORIGIN = (0.0, 0.0, 0.0)
DIAGNOSED = ("status", "level_dbfs", "model")
FAULTS = {"no_mic": "The microphone is missing or dead", "no_model": "There is no trained model"}


class Head:
    """Sends pinna the microphone's yaw in the fixed frame, which its azimuths are then in."""

    def __init__(self, node: Node, link: Link, frame: str, fixed_frame: str) -> None:
        self.link, self.frame, self.fixed_frame = link, frame, fixed_frame
        self.buffer = Buffer()
        self.listener = TransformListener(self.buffer, node)
        self.microphone_m: Triple = ORIGIN
        self.sent_time: float | None = None
        self.trouble = link.trouble

    def send_yaw(self) -> None:
        try:
            latest = self.buffer.lookup_transform(self.fixed_frame, self.frame, Time())
        except TransformException as error:
            self.trouble = f"TF must lead from {self.fixed_frame} to {self.frame}: {error}"
            return
        place, q, stamp = latest.transform.translation, latest.transform.rotation, latest.header.stamp
        reading = {"yaw_deg": math.degrees(math.atan2(2 * (q.w * q.z + q.x * q.y), 1 - 2 * (q.y**2 + q.z**2)))}
        if stamp.sec or stamp.nanosec:  # a chain of static transforms has no time
            reading["time"] = stamp.sec + stamp.nanosec / 1e9
            if abs(time.time() - reading["time"]) > STALE_S:
                self.trouble = f"TF for {self.frame} has stopped, or its clock is not this machine's"
                return
        self.microphone_m = (place.x, place.y, place.z)
        if "time" not in reading or reading["time"] != self.sent_time:
            self.link.send(reading)
        self.sent_time = reading.get("time")
        self.trouble = self.link.trouble and f"{self.link.trouble}; start pinna serve with --yaw"


class Bridge:
    def __init__(self, node: Node) -> None:
        defaults = {"host": "127.0.0.1", "port": 7466, "voice_port": 0, "yaw_port": 0}
        defaults |= {"frame": "microphone", "parent_frame": "", "xyz": "0 0 0", "fixed_frame": "base_link"}
        given = {name: node.declare_parameter(name, default).value for name, default in defaults.items()}
        host, yaw_port, frame = given["host"], given["yaw_port"], given["frame"]
        self.node = node
        self.locator = Link(host, given["port"])
        self.voice = Link(host, given["voice_port"]) if given["voice_port"] else None
        self.head = Head(node, Link(host, yaw_port), frame, given["fixed_frame"]) if yaw_port else None
        self.frame = self.head.fixed_frame if self.head else frame
        self.latest: Line = {}
        self.voices = Voices(node)
        self.direction = node.create_publisher(PoseWithCovarianceStamped, "sound_direction", QUEUE)
        self.sources = node.create_publisher(Detection3DArray, "sound_sources", QUEUE)
        self.candidates = node.create_publisher(Detection3DArray, "sound_candidates", QUEUE)
        self.diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", QUEUE)
        if given["parent_frame"]:  # only on request, since a frame that the robot has already must keep its parent
            mount = transform_of(self.header_now(given["parent_frame"]), frame, read_xyz(given["xyz"]))
            self.static_frames = StaticTransformBroadcaster(node)
            self.static_frames.sendTransform(mount)
        node.create_timer(POLL_S, self.poll)
        node.create_timer(DIAGNOSE_S, self.diagnose)

    def header_now(self, frame: str) -> Header:
        return Header(stamp=self.node.get_clock().now().to_msg(), frame_id=frame)

    def poll(self) -> None:
        if self.head:
            self.head.send_yaw()
        lines = self.locator.new_lines()
        self.latest = lines[-1] if lines else self.latest
        if self.locator.trouble or (self.head and self.head.trouble):  # without the yaw, azimuths are in no known frame
            self.voices.forget(Scene(self.header_now(self.frame), ORIGIN))
        else:
            for line in lines:
                self.publish(line)
        if self.voice and (samples := self.voice.new_samples()):
            self.voices.pass_on(AudioData(data=array("B", samples)))

    def publish(self, line: Line) -> None:
        header, talker = header_of(line, self.frame), line.get("talker")
        scene = Scene(header, self.head.microphone_m if self.head else ORIGIN)
        sources = [scene.detection([source]) for source in line["sources"]]
        candidates = [scene.detection(line["candidates"])] if "candidates" in line else []
        self.sources.publish(Detection3DArray(header=header, detections=sources))
        self.candidates.publish(Detection3DArray(header=header, detections=candidates))
        if talker:
            self.direction.publish(PoseWithCovarianceStamped(header=header, pose=scene.bearing(talker)))
        self.voices.follow(line["sources"], talker, scene)

    def verdict(self) -> tuple[bytes, str]:
        """The level and the words of the worst trouble."""
        if self.locator.trouble or not self.latest:
            return DiagnosticStatus.ERROR, f"No locator: {self.locator.trouble or 'no line has come yet'}"
        if self.latest["status"] in FAULTS:
            return DiagnosticStatus.ERROR, FAULTS[self.latest["status"]]
        if self.head and self.head.trouble:
            return DiagnosticStatus.ERROR, f"No yaw: {self.head.trouble}"
        if self.latest.get("other_mic"):
            return DiagnosticStatus.WARN, "This is not the calibrated microphone"
        if "message" in self.latest:
            return DiagnosticStatus.WARN, self.latest["message"]
        if self.voice and self.voice.trouble:
            return DiagnosticStatus.WARN, f"No voice: {self.voice.trouble}; start pinna serve with --voice tcp:PORT"
        return DiagnosticStatus.OK, "Listening"

    def diagnose(self) -> None:
        level, message = self.verdict()
        status = DiagnosticStatus(level=level, message=message, name=f"{self.node.get_name()}: locator")
        status.hardware_id = "{}:{}".format(*self.locator.address)
        if self.latest and not self.locator.trouble:
            status.values = [KeyValue(key=key, value=str(self.latest[key])) for key in DIAGNOSED]
        self.diagnostics.publish(DiagnosticArray(header=self.header_now(""), status=[status]))


def read_xyz(text: str) -> Triple:
    try:
        x, y, z = map(float, text.split())
    except ValueError:
        raise SystemExit(f"xyz is '{text}'; give three numbers of metres, such as '0.1 0 1.2'") from None
    return x, y, z


def main() -> None:
    rclpy.init()
    node = Node("pinna")
    try:
        Bridge(node)  # the node's timers keep it
        rclpy.spin(node)
    except KeyboardInterrupt:
        pass
    except Exception:
        # A signal shuts the context down at any moment. Waiting or publishing then raises, and that is no failure.
        if rclpy.ok():
            raise
    finally:
        node.destroy_node()
        rclpy.try_shutdown()
