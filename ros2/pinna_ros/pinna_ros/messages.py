"""pinna's lines as ROS messages. A float field refuses an integer, which is what JSON makes of 90.0."""

import math
from dataclasses import dataclass
from datetime import datetime

from geometry_msgs.msg import Point, PoseWithCovariance, Quaternion, TransformStamped, Vector3
from std_msgs.msg import Header
from vision_msgs.msg import Detection3D, ObjectHypothesisWithPose

from pinna_ros.link import Line

Triple = tuple[float, float, float]

POSE_AXES, PITCH, YAW = 6, 4, 5  # of the covariance, after x, y, z and roll

# A line has a sigma only for the azimuth. These are nominal, and on the wide side.
ELEVATION_SIGMA_RAD, UNHEARD_ELEVATION_SIGMA_RAD = math.radians(15), math.radians(30)
DISTANCE_SIGMA_SHARE = 0.1
UNHEARD_DISTANCE_M = 1.5  # and its sigma


def header_of(line: Line, frame: str) -> Header:
    captured = datetime.strptime(line["time"], "%Y-%m-%dT%H:%M:%S.%f%z")
    header = Header(frame_id=frame)
    header.stamp.sec, header.stamp.nanosec = int(captured.timestamp()), 1000 * captured.microsecond
    return header


def transform_of(header: Header, child: str, place_m: Triple) -> TransformStamped:
    message = TransformStamped(header=header, child_frame_id=child)
    message.transform.translation = Vector3(x=place_m[0], y=place_m[1], z=place_m[2])
    message.transform.rotation = Quaternion(w=1.0)
    return message


@dataclass
class Scene:
    """Places a line's sources, its talker or its candidates in the frame of its azimuths."""

    header: Header
    microphone_m: Triple

    def bearing(self, source: Line) -> PoseWithCovariance:
        """A pose at the microphone whose x axis points at the source. ROS counts pitch downwards."""
        elevation, elevation_sigma = elevation_of(source)
        half_yaw, half_pitch = source["azimuth_rad"] / 2, -elevation / 2
        bearing = PoseWithCovariance()
        bearing.pose.position = point_of(self.microphone_m)
        bearing.pose.orientation = Quaternion(
            x=-math.sin(half_yaw) * math.sin(half_pitch),
            y=math.cos(half_yaw) * math.sin(half_pitch),
            z=math.sin(half_yaw) * math.cos(half_pitch),
            w=math.cos(half_yaw) * math.cos(half_pitch),
        )
        bearing.covariance[POSE_AXES * PITCH + PITCH] = elevation_sigma**2
        bearing.covariance[POSE_AXES * YAW + YAW] = math.radians(source["sigma_deg"]) ** 2
        return bearing

    def place_m(self, source: Line) -> Triple:
        distance_m, (outward, _, _) = distance_of(source)[0], axes_of(source)
        x, y, z = (start + distance_m * part for start, part in zip(self.microphone_m, outward))
        return x, y, z

    def hypothesis(self, source: Line) -> ObjectHypothesisWithPose:
        """The bearing, moved out to the source. Its place is in doubt along the ray, and across it in two ways."""
        result = ObjectHypothesisWithPose(pose=self.bearing(source))
        result.hypothesis.class_id = source.get("kind", "")
        result.hypothesis.score = float(source.get("probability", 1))
        result.pose.pose.position = point_of(self.place_m(source))
        (distance_m, distance_sigma_m), (elevation, elevation_sigma) = distance_of(source), elevation_of(source)
        sideways_sigma_m = distance_m * math.cos(elevation) * math.radians(source["sigma_deg"])
        for sigma_m, axis in zip((distance_sigma_m, sideways_sigma_m, distance_m * elevation_sigma), axes_of(source)):
            for row in range(3):
                for column in range(3):
                    result.pose.covariance[POSE_AXES * row + column] += sigma_m**2 * axis[row] * axis[column]
        return result

    def detection(self, alternatives: list[Line]) -> Detection3D:
        """Of one sound, with its likeliest place first."""
        results = [self.hypothesis(source) for source in alternatives]
        detection = Detection3D(header=self.header, results=results, id=str(alternatives[0].get("id", "")))
        detection.bbox.center = results[0].pose.pose
        return detection


def point_of(place_m: Triple) -> Point:
    return Point(x=place_m[0], y=place_m[1], z=place_m[2])


def elevation_of(source: Line) -> tuple[float, float]:
    """In radians, with its sigma."""
    heard_deg = source.get("elevation_deg")
    return (0.0, UNHEARD_ELEVATION_SIGMA_RAD) if heard_deg is None else (math.radians(heard_deg), ELEVATION_SIGMA_RAD)


def distance_of(source: Line) -> tuple[float, float]:
    """In metres, with its sigma."""
    heard_m = source.get("distance_m")
    return (heard_m, DISTANCE_SIGMA_SHARE * heard_m) if heard_m else (UNHEARD_DISTANCE_M, UNHEARD_DISTANCE_M)


def axes_of(source: Line) -> tuple[Triple, Triple, Triple]:
    """The unit vectors along which its distance, its azimuth and its elevation grow."""
    x, y, elevation = math.cos(source["azimuth_rad"]), math.sin(source["azimuth_rad"]), elevation_of(source)[0]
    level, up = math.cos(elevation), math.sin(elevation)
    return (x * level, y * level, up), (-y, x, 0.0), (-x * up, -y * up, level)
