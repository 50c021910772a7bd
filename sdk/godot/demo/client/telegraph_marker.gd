extends Node3D
## Draws a telegraph on the ground: its whole shape, and a brighter part that grows until it lands.

const ARC_STEPS := 24

var _telegraph: ThrongTelegraph
var _fill: MeshInstance3D


func _init(telegraph: ThrongTelegraph) -> void:
	_telegraph = telegraph
	_add_layer(0.03)
	_fill = _add_layer(0.06)
	telegraph.ended.connect(queue_free)


func _process(_delta: float) -> void:
	transform = _telegraph.transform
	var share := maxf(_telegraph.progress, 0.01)
	_fill.scale = Vector3(1.0 if _telegraph.shape == &"line" else share, 1, share)


func _add_layer(height: float) -> MeshInstance3D:
	var material := StandardMaterial3D.new()
	material.albedo_color = Color(Color.GREEN if _telegraph.is_helpful else Color.RED, 0.35)
	material.transparency = BaseMaterial3D.TRANSPARENCY_ALPHA
	material.shading_mode = BaseMaterial3D.SHADING_MODE_UNSHADED
	material.cull_mode = BaseMaterial3D.CULL_DISABLED
	var surface := SurfaceTool.new()
	surface.begin(Mesh.PRIMITIVE_TRIANGLES)
	surface.set_material(material)
	surface.add_triangle_fan(_outline())
	var layer := MeshInstance3D.new()
	layer.mesh = surface.commit()
	layer.position.y = height
	add_child(layer)
	return layer


func _outline() -> PackedVector3Array:
	var ahead := Vector3.FORWARD * _telegraph.length
	if _telegraph.shape == &"line":
		var side := Vector3.RIGHT * _telegraph.width / 2
		return [-side, ahead - side, ahead + side, side]
	var points := PackedVector3Array([Vector3.ZERO])
	for step in ARC_STEPS + 1:
		points.append(ahead.rotated(Vector3.UP, _telegraph.angle * (float(step) / ARC_STEPS - 0.5)))
	return points
