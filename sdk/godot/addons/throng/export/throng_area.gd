@tool
class_name ThrongArea
extends Area3D
## An area of the world, named as this node is.
##
## The area is the upright box that holds the box shapes of this node's [CollisionShape3D] children.


## The box in global coordinates. It has no volume if there is no box shape.
func get_box() -> AABB:
	var box := AABB()
	for child: CollisionShape3D in find_children("*", "CollisionShape3D", false, false):
		if child.shape is BoxShape3D:
			var size: Vector3 = child.shape.size
			var part := child.global_transform * AABB(-size / 2, size)
			box = box.merge(part) if box.has_volume() else part
	return box
