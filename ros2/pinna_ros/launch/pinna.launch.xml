<launch>
  <arg name="host" default="127.0.0.1" description="Where pinna serve runs"/>
  <arg name="port" default="7466" description="The port on which it gives its lines"/>
  <arg name="frame" default="microphone" description="The frame of its azimuths"/>
  <node pkg="pinna_ros" exec="pinna_node" name="pinna" output="screen">
    <param name="host" value="$(var host)"/>
    <param name="port" value="$(var port)"/>
    <param name="frame" value="$(var frame)"/>
  </node>
</launch>
