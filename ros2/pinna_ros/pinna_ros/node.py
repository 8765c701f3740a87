"""Publishes what pinna serve hears, and how it is doing."""

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseWithCovarianceStamped
from rclpy.node import Node
from vision_msgs.msg import Detection3DArray

from pinna_ros.locator import Line, Locator
from pinna_ros.messages import bearing_of, detection_of, diagnosis_of, header_of

QUEUE = 10
POLL_S, DIAGNOSE_S = 0.02, 1.0


class Bridge:
    def __init__(self, node: Node) -> None:
        self.node = node
        host = node.declare_parameter("host", "127.0.0.1").value
        self.locator = Locator(host, node.declare_parameter("port", 7466).value)
        self.frame = node.declare_parameter("frame", "microphone").value
        self.latest: Line = {}
        self.direction = node.create_publisher(PoseWithCovarianceStamped, "sound_direction", QUEUE)
        self.sources = node.create_publisher(Detection3DArray, "sound_sources", QUEUE)
        self.diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", QUEUE)
        node.create_timer(POLL_S, self.pass_lines_on)
        node.create_timer(DIAGNOSE_S, self.diagnose)

    def pass_lines_on(self) -> None:
        for line in self.locator.new_lines():
            self.latest, header = line, header_of(line, self.frame)
            detections = [detection_of(source, header) for source in line["sources"]]
            self.sources.publish(Detection3DArray(header=header, detections=detections))
            if line["status"] == "ok":
                self.direction.publish(PoseWithCovarianceStamped(header=header, pose=bearing_of(line)))

    def diagnose(self) -> None:
        diagnosis = diagnosis_of(self.latest, self.locator.trouble)
        diagnosis.name = f"{self.node.get_name()}: locator"
        diagnosis.hardware_id = "{}:{}".format(*self.locator.address)
        message = DiagnosticArray(status=[diagnosis])
        message.header.stamp = self.node.get_clock().now().to_msg()
        self.diagnostics.publish(message)


def main() -> None:
    rclpy.init()
    node = Node("pinna")
    bridge = Bridge(node)
    try:
        rclpy.spin(node)
    except KeyboardInterrupt:
        pass
    except Exception:
        # A signal shuts the context down at any moment. Waiting or publishing then raises, and that is no failure.
        if rclpy.ok():
            raise
    finally:
        bridge.locator.close()
        node.destroy_node()
        rclpy.try_shutdown()
