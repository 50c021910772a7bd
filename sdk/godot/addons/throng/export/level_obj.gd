@tool
extends RefCounted
## The navigation regions below a node, as the text of two OBJ files.

## The triangles that Godot would bake the regions from. Each child of a region is an object.
var geometry := ""
## The regions' navigation meshes. A region that has not been baked is baked for the export.
var navmesh := ""

var _geometry_vertices := 0
var _navmesh_vertices := 0


func _init(root: Node, problems: PackedStringArray) -> void:
	for region: NavigationRegion3D in root.find_children("*", "NavigationRegion3D", true, false):
		if not region.enabled:
			continue
		if region.navigation_mesh == null:
			problems.append("%s has no Navigation Mesh" % root.get_path_to(region))
			continue
		_add_geometry(region)
		_add_navmesh(region)
	if _geometry_vertices + _navmesh_vertices == 0:
		problems.append("%s needs a NavigationRegion3D with the level below it" % root.name)


func _add_geometry(region: NavigationRegion3D) -> void:
	var settings := region.navigation_mesh
	var parts: Array[Node] = [region]
	if settings.geometry_source_geometry_mode == NavigationMesh.SOURCE_GEOMETRY_ROOT_NODE_CHILDREN:
		parts = region.get_children()
	for part in parts:
		var source := _parse(settings, part)
		var coordinates := source.get_vertices()
		var indices := source.get_indices()
		var triangles: Array[PackedInt32Array] = []
		for first in range(0, indices.size(), 3):
			triangles.append(indices.slice(first, first + 3))
		var vertices := PackedVector3Array()
		for first in range(0, coordinates.size(), 3):
			vertices.append(
				Vector3(coordinates[first], coordinates[first + 1], coordinates[first + 2])
			)
		geometry += _object(part, vertices, triangles, _geometry_vertices)
		_geometry_vertices += vertices.size()


func _add_navmesh(region: NavigationRegion3D) -> void:
	var mesh := region.navigation_mesh
	if mesh.get_polygon_count() == 0:
		mesh = mesh.duplicate()
		NavigationServer3D.bake_from_source_geometry_data(mesh, _parse(mesh, region))
	var polygons: Array[PackedInt32Array] = []
	for index in mesh.get_polygon_count():
		polygons.append(mesh.get_polygon(index))
	navmesh += _object(region, mesh.get_vertices(), polygons, _navmesh_vertices)
	_navmesh_vertices += mesh.get_vertices().size()


func _parse(settings: NavigationMesh, root: Node) -> NavigationMeshSourceGeometryData3D:
	var source := NavigationMeshSourceGeometryData3D.new()
	if root is Node3D:
		NavigationServer3D.parse_source_geometry_data(settings, source, root)
	return source


## The vertices are relative to the node. OBJ numbers vertices from 1, through the whole file.
func _object(
	node: Node, vertices: PackedVector3Array, faces: Array[PackedInt32Array], earlier_vertices: int
) -> String:
	if faces.is_empty():
		return ""
	var lines := PackedStringArray(["o " + node.name])
	for at: Vector3 in node.global_transform * vertices:
		lines.append("v %.4f %.4f %.4f" % [at.x, at.y, at.z])
	for face in faces:
		var line := "f"
		for corner in face:
			line += " %d" % (earlier_vertices + corner + 1)
		lines.append(line)
	return "\n".join(lines) + "\n"
