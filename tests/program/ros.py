"""A stand-in for as much of ROS 2 as pinna's node uses. Run as a program, it runs the node and prints what is
published. Like rclpy's, its messages refuse unknown fields and other types, and a signal shuts its context down."""

import json
import signal
import sys
import time
from copy import deepcopy
from types import SimpleNamespace

from program import ROOT


def message(**defaults):
    class Message:
        OK, WARN, ERROR = b"\0", b"\1", b"\2"

        def __init__(self, **fields):
            vars(self).update(deepcopy(defaults))
            for name, value in fields.items():
                setattr(self, name, value)

        def __setattr__(self, name, value):
            assert isinstance(value, type(defaults[name])), name
            vars(self)[name] = value

    return Message


Time = message(sec=0, nanosec=0)
Header = message(stamp=Time(), frame_id="")
Pose = message(position=message(x=0.0, y=0.0, z=0.0)(), orientation=message(x=0.0, y=0.0, z=0.0, w=1.0)())
PoseWithCovariance = message(pose=Pose(), covariance=[0.0] * 36)
PoseWithCovarianceStamped = message(header=Header(), pose=PoseWithCovariance())
ObjectHypothesisWithPose = message(hypothesis=message(class_id="", score=0.0)(), pose=PoseWithCovariance())
Detection3D = message(header=Header(), results=[], bbox=message(center=Pose())(), id="")
Detection3DArray = message(header=Header(), detections=[])
KeyValue = message(key="", value="")
DiagnosticStatus = message(level=b"\0", name="", message="", hardware_id="", values=[])
DiagnosticArray = message(header=Header(), status=[])

signals = []


class Node:
    def __init__(self, name):
        self.get_name, self.timers = lambda: name, []

    def declare_parameter(self, name, default):
        return SimpleNamespace(value=int(sys.argv[1]) if name == "port" else default)

    def create_publisher(self, kind, topic, depth):
        def publish(sent):
            assert ok() and isinstance(sent, kind)
            print(json.dumps([topic, sent], default=lambda v: v[0] if isinstance(v, bytes) else vars(v)), flush=True)

        return SimpleNamespace(publish=publish)

    def create_timer(self, period_s, callback):
        self.timers.append(callback)

    def get_clock(self):
        return SimpleNamespace(now=lambda: SimpleNamespace(to_msg=Time))

    def destroy_node(self):
        pass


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
    for package in "rclpy", "rclpy.node", "diagnostic_msgs.msg", "geometry_msgs.msg", "std_msgs.msg", "vision_msgs.msg":
        sys.modules[package] = sys.modules[__name__]
    sys.path.append(str(ROOT / "ros2/pinna_ros"))
    from pinna_ros.node import main

    main()
