<launch>
  <arg name="host" default="127.0.0.1" description="Where pinna serve runs"/>
  <arg name="port" default="7466" description="The port on which it gives its lines"/>
  <arg name="voice_port" default="0" description="The TCP port on which it gives the talker's sound, or 0"/>
  <arg name="yaw_port" default="0" description="The port on which it takes the microphone's yaw, or 0"/>
  <arg name="frame" default="microphone" description="The microphone's frame"/>
  <arg name="parent_frame" default="" description="What the microphone is fixed to, unless TF has its frame already"/>
  <arg name="xyz" default="0 0 0" description="The microphone's place in the parent frame, in metres"/>
  <arg name="fixed_frame" default="base_link" description="With a yaw port: the frame of the yaw and of all directions"/>
  <node pkg="pinna_ros" exec="pinna_node" name="pinna" output="screen">
    <param name="host" value="$(var host)"/>
    <param name="port" value="$(var port)"/>
    <param name="voice_port" value="$(var voice_port)"/>
    <param name="yaw_port" value="$(var yaw_port)"/>
    <param name="frame" value="$(var frame)"/>
    <param name="parent_frame" value="$(var parent_frame)"/>
    <param name="xyz" value="$(var xyz)"/>
    <param name="fixed_frame" value="$(var fixed_frame)"/>
  </node>
</launch>
