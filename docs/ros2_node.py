#!/usr/bin/env python3
"""Publishes pinna's answers in ROS 2: on /sound_direction, a pose at the microphone that faces the sound."""

import json
import math
import socket
from datetime import datetime

import rclpy
from geometry_msgs.msg import PoseWithCovarianceStamped
from rclpy.executors import ExternalShutdownException

YAW_VARIANCE = 35  # the last of the 6 x 6 covariance


def pose_of(line: dict[str, float | str], frame: str) -> PoseWithCovarianceStamped:
    message = PoseWithCovarianceStamped()
    captured = datetime.strptime(str(line["time"]), "%Y-%m-%dT%H:%M:%S.%f%z")
    message.header.stamp.sec = int(captured.timestamp())
    message.header.stamp.nanosec = 1000 * captured.microsecond
    message.header.frame_id = frame
    half_turn = float(line["azimuth_rad"]) / 2
    message.pose.pose.orientation.z = math.sin(half_turn)
    message.pose.pose.orientation.w = math.cos(half_turn)
    message.pose.covariance[YAW_VARIANCE] = math.radians(float(line["sigma_deg"])) ** 2
    return message


def main() -> None:
    rclpy.init()
    node = rclpy.create_node("pinna")
    host = node.declare_parameter("host", "127.0.0.1").value
    port = node.declare_parameter("port", 7466).value
    frame = node.declare_parameter("frame", "microphone").value
    publisher = node.create_publisher(PoseWithCovarianceStamped, "sound_direction", 10)
    while rclpy.ok():
        try:
            with socket.create_connection((host, port), timeout=3) as connection, connection.makefile() as stream:
                for line in map(json.loads, stream):
                    if line["status"] == "ok":
                        publisher.publish(pose_of(line, frame))
                    rclpy.spin_once(node, timeout_sec=0)
        except (OSError, ValueError) as error:
            node.get_logger().warning(f"no locator: {error}", throttle_duration_sec=30)
        rclpy.spin_once(node, timeout_sec=1)


if __name__ == "__main__":
    try:
        main()
    except (KeyboardInterrupt, ExternalShutdownException):
        pass
