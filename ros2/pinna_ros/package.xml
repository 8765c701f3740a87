<?xml version="1.0"?>
<package format="3">
  <name>pinna_ros</name>
  <version>0.3.0</version>
  <description>Publishes whom to face, the sources and voices that pinna hears, and the locator's health.</description>
  <maintainer email="pinna@localhost.localdomain">The pinna project</maintainer>
  <license>MIT</license>
  <exec_depend>audio_common_msgs</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>hri_msgs</exec_depend>
  <exec_depend>launch_xml</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>tf2_ros_py</exec_depend>
  <exec_depend>vision_msgs</exec_depend>
  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
