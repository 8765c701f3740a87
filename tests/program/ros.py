"""A stand-in for as much of ROS 2 as pinna's node uses. Usage: ros.py [PARAMETER=VALUE]... It runs the node, and prints
what is published. TF gives the transform in the file tf.json of the working folder.

Debian has ROS 2's parser of message definitions, but not its generator for Python. So the classes are made here from
the parsed definitions and, like the generated ones, refuse unknown fields and other types."""

import json
import re
import signal
import sys
import time
from array import array
from pathlib import Path
from types import ModuleType, SimpleNamespace

from rosidl_adapter.parser import parse_message_string

from program import ROOT

# The definitions that Debian lacks, or has only in ROS 1's form. The others are the same in both.
DEFINITIONS = {
    "builtin_interfaces/Time": "int32 sec; uint32 nanosec",
    "std_msgs/Header": "builtin_interfaces/Time stamp; string frame_id",
    "audio_common_msgs/AudioData": "uint8[] data",
    "hri_msgs/IdsList": "Header header; string[] ids",
    "vision_msgs/ObjectHypothesis": "string class_id; float64 score",
    "vision_msgs/ObjectHypothesisWithPose": "ObjectHypothesis hypothesis; geometry_msgs/PoseWithCovariance pose",
    "vision_msgs/BoundingBox3D": "geometry_msgs/Pose center; geometry_msgs/Vector3 size",
    "vision_msgs/Detection3D": "Header header; ObjectHypothesisWithPose[] results; BoundingBox3D bbox; string id",
    "vision_msgs/Detection3DArray": "Header header; Detection3D[] detections",
}
PRIMITIVES = {"bool": False, "byte": b"\0", "float64": 0.0, "int32": 0, "uint8": 0, "uint32": 0, "string": ""}


def class_of(kind):
    if not kind.pkg_name:
        return type(PRIMITIVES[kind.type])
    return getattr(sys.modules[f"{'std_msgs' if kind.type == 'Header' else kind.pkg_name}.msg"], kind.type)


class Message:
    FIELDS = {}

    def __init__(self, **values):
        for name, kind in self.FIELDS.items():
            blank = class_of(kind)() if kind.pkg_name else PRIMITIVES[kind.type]
            setattr(self, name, [blank] * (kind.array_size or 0) if kind.is_array else blank)
        for name, value in values.items():
            setattr(self, name, value)

    def __setattr__(self, name, value):
        kind = self.FIELDS[name]
        assert all(isinstance(item, class_of(kind)) for item in (value if kind.is_array else [value])), name
        vars(self)[name] = value


class Package(ModuleType):
    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        package = self.__name__.removesuffix(".msg")
        own = DEFINITIONS.get(f"{package}/{name}", "").replace("; ", "\n")
        parsed = parse_message_string(package, name, own or Path(f"/usr/share/{package}/msg/{name}.msg").read_text())
        members = {constant.name: bytes([constant.value]) for constant in parsed.constants}
        members["FIELDS"] = {field.name: field.type for field in parsed.fields}
        return vars(self).setdefault(name, type(name, (Message,), members))


def show(topic, sent):
    def plain(value):
        return list(value) if isinstance(value, array) else value[0] if isinstance(value, bytes) else vars(value)

    assert ok()  # as in rclpy, a signal shuts the context down at any moment
    print(json.dumps([topic, sent], default=plain), flush=True)


class Node:
    def __init__(self, name):
        self.get_name, self.timers = lambda: name, []

    def declare_parameter(self, name, default):
        given = dict(argument.split("=") for argument in sys.argv[1:])
        return SimpleNamespace(value=type(default)(given.get(name, default)))

    def create_publisher(self, kind, topic, depth):
        def publish(sent):
            assert isinstance(sent, kind)
            show(topic, sent)

        assert re.fullmatch(r"(/?[A-Za-z_]\w*)(/[A-Za-z_]\w*)*", topic), topic
        return SimpleNamespace(publish=publish)

    def destroy_publisher(self, publisher):
        del publisher.publish

    def create_timer(self, period_s, callback):
        self.timers.append(callback)

    def get_clock(self):
        return SimpleNamespace(now=lambda: SimpleNamespace(to_msg=sys.modules["builtin_interfaces.msg"].Time))

    def destroy_node(self):
        pass


class Time:
    pass


class TransformException(Exception):
    pass


class Buffer:
    def lookup_transform(self, target_frame, source_frame, latest):
        """The file has the frames, the translation, the rotation and the age, which is null for a static transform."""
        known = json.loads(Path("tf.json").read_text()) if Path("tf.json").exists() else {}
        if known.get("frames") != [target_frame, source_frame]:
            raise TransformException("no such frames")
        geometry = sys.modules["geometry_msgs.msg"]
        found = geometry.TransformStamped()
        found.transform.translation = geometry.Vector3(**known["translation"])
        found.transform.rotation = geometry.Quaternion(**known["rotation"])
        if known["age_s"] is not None:
            stamp = found.header.stamp
            stamp.sec, stamp.nanosec = divmod(int(1e9 * (time.time() - known["age_s"])), 10**9)
        return found


class TransformListener:
    def __init__(self, buffer, node):
        pass


class TransformBroadcaster:
    TOPIC = "/tf"

    def __init__(self, node):
        pass

    def sendTransform(self, sent):
        show(self.TOPIC, sent if isinstance(sent, list) else [sent])


class StaticTransformBroadcaster(TransformBroadcaster):
    TOPIC = "/tf_static"


signals = []


def init():
    signal.signal(signal.SIGTERM, lambda number, frame: signals.append(number))


def ok():
    return not signals


def spin(node):
    while ok():
        time.sleep(0.02)
        for callback in node.timers:
            callback()


def try_shutdown():
    signals.append(0)


if __name__ == "__main__":
    for name in "rclpy", "rclpy.node", "rclpy.time", "tf2_ros":
        sys.modules[name] = sys.modules[__name__]
    for name in {"diagnostic_msgs", "geometry_msgs", *(name.split("/")[0] for name in DEFINITIONS)}:
        sys.modules[f"{name}.msg"] = Package(f"{name}.msg")
    sys.path.append(str(ROOT / "ros2/pinna_ros"))
    from pinna_ros.node import main

    main()
