extends StaticBody3D
## The level of worlds/keep, read from the world's own file so that the two never differ.

const Arguments := preload("arguments.gd")

const STONE := Color(0.6, 0.58, 0.55)
## For each start of an object's name.
const COLORS: Dictionary[String, Color] = {
	"Grass": Color(0.3, 0.45, 0.24),
	"Road": Color(0.55, 0.47, 0.34),
	"Pond": Color(0.22, 0.42, 0.62),
	"Bridge": Color(0.45, 0.32, 0.2),
	"Tower": Color(0.45, 0.32, 0.2),
	"Crate": Color(0.45, 0.32, 0.2),
}


func _ready() -> void:
	var beside_demo := ProjectSettings.globalize_path("res://").path_join("../../../worlds/keep")
	var path := Arguments.value("world", beside_demo).path_join("keep.obj")
	if not FileAccess.file_exists(path):
		push_error("%s is missing: name the directory worlds/keep with -- --world=DIR" % path)
		get_tree().quit(1)
		return
	var visual := MeshInstance3D.new()
	visual.mesh = _read_obj(path)
	add_child(visual)
	var collision := CollisionShape3D.new()
	collision.shape = visual.mesh.create_trimesh_shape()
	add_child(collision)


func _read_obj(path: String) -> ArrayMesh:
	var material := StandardMaterial3D.new()
	material.vertex_color_use_as_albedo = true
	material.vertex_color_is_srgb = true
	var surface := SurfaceTool.new()
	surface.begin(Mesh.PRIMITIVE_TRIANGLES)
	surface.set_material(material)
	surface.set_smooth_group(-1)
	var vertices := PackedVector3Array()
	for line in FileAccess.get_file_as_string(path).split("\n", false):
		var words := line.strip_edges().split(" ")
		match words[0]:
			"o":
				surface.set_color(_color_of(words[1]))
			"v":
				vertices.append(Vector3(float(words[1]), float(words[2]), float(words[3])))
			"f":
				# Godot's triangles run clockwise, and OBJ's the other way.
				for last in range(3, words.size()):
					for word: String in [words[1], words[last], words[last - 1]]:
						surface.add_vertex(vertices[int(word) - 1])
	surface.generate_normals()
	return surface.commit()


func _color_of(object: String) -> Color:
	for start in COLORS:
		if object.begins_with(start):
			return COLORS[start]
	return STONE
