"""pinna's lines as ROS messages. A float field refuses an integer, which is what JSON makes of 90.0."""

import math
from datetime import datetime

from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import PoseWithCovariance
from std_msgs.msg import Header
from vision_msgs.msg import Detection3D, ObjectHypothesisWithPose

from pinna_ros.locator import Line

YAW_VARIANCE = 35  # the last of the 6 x 6 covariance
FAULTS = {"no_mic": "The microphone is missing or dead", "no_model": "There is no trained model"}


def header_of(line: Line, frame: str) -> Header:
    captured = datetime.strptime(line["time"], "%Y-%m-%dT%H:%M:%S.%f%z")
    header = Header(frame_id=frame)
    header.stamp.sec, header.stamp.nanosec = int(captured.timestamp()), 1000 * captured.microsecond
    return header


def bearing_of(source: Line) -> PoseWithCovariance:
    """A pose at the microphone that faces the source."""
    bearing = PoseWithCovariance()
    bearing.pose.orientation.z = math.sin(source["azimuth_rad"] / 2)
    bearing.pose.orientation.w = math.cos(source["azimuth_rad"] / 2)
    bearing.covariance[YAW_VARIANCE] = math.radians(source["sigma_deg"]) ** 2
    return bearing


def detection_of(source: Line, header: Header) -> Detection3D:
    """The same pose, moved to the source's place if its distance is known."""
    result = ObjectHypothesisWithPose(pose=bearing_of(source))
    result.hypothesis.class_id, result.hypothesis.score = source["kind"], 1.0
    distance_m = source["distance_m"] or 0.0
    result.pose.pose.position.x = distance_m * math.cos(source["azimuth_rad"])
    result.pose.pose.position.y = distance_m * math.sin(source["azimuth_rad"])
    detection = Detection3D(header=header, results=[result], id=str(source.get("id", "")))
    detection.bbox.center = result.pose.pose
    return detection


def diagnosis_of(line: Line, trouble: str) -> DiagnosticStatus:
    """trouble is that of the connection; without any, line is the latest."""
    if trouble:
        return DiagnosticStatus(level=DiagnosticStatus.ERROR, message=f"No locator: {trouble}")
    if line["status"] in FAULTS:
        level, message = DiagnosticStatus.ERROR, FAULTS[line["status"]]
    elif line.get("other_mic"):
        level, message = DiagnosticStatus.WARN, "This is not the calibrated microphone"
    elif "message" in line:
        level, message = DiagnosticStatus.WARN, line["message"]
    else:
        level, message = DiagnosticStatus.OK, "Listening"
    values = [KeyValue(key=key, value=str(line[key])) for key in ("status", "level_dbfs", "model")]
    return DiagnosticStatus(level=level, message=message, values=values)
