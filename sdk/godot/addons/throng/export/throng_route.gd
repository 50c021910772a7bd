@tool
class_name ThrongRoute
extends Path3D
## A route of the world, named as this node is. The curve's points are the waypoints.

@export_enum("loop", "there_and_back", "one_way") var shape := "loop"
## The wait at each waypoint.
@export_range(0, 60, 0.1, "or_greater", "suffix:s") var pause := 0.0


## The waypoints in global coordinates.
func get_waypoints() -> PackedVector3Array:
	var waypoints := PackedVector3Array()
	for index in curve.point_count if curve else 0:
		waypoints.append(to_global(curve.get_point_position(index)))
	return waypoints
