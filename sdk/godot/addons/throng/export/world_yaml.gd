@tool
extends RefCounted
## The spawners, areas and routes below a node, as world files. Values are JSON, which is YAML too.

const FIRST_WORLD := """# No export changes this file. Each replaces scene.yaml and the OBJ files.
name: %s
engine: godot
# Throng bakes its own navigation mesh from this geometry, whose walls also stop sight.
# To walk on Godot's mesh instead, write: level: { file: navmesh.obj, kind: navmesh }
level: geometry.obj
"""

var _root: Node
var _problems: PackedStringArray
var _areas: Dictionary[String, Dictionary] = {}
var _routes: Dictionary[String, Dictionary] = {}
var _spawners: Dictionary[String, Dictionary] = {}


func _init(root: Node, problems: PackedStringArray) -> void:
	_root = root
	_problems = problems
	for node in root.find_children("*", "Node3D", true, false):
		if node is ThrongArea:
			_add(_areas, node, _area(node))
		elif node is ThrongRoute:
			_add(_routes, node, _route(node))
		elif node is ThrongSpawner:
			# The path, because each instance of a scene has spawners of the same names.
			_spawners[str(root.get_path_to(node))] = _spawner(node)


func scene_text() -> String:
	var spawners := PackedStringArray()
	for path in _spawners:
		spawners.append("- " + JSON.stringify({"name": path}.merged(_spawners[path]), "", false))
	var text := _section("areas", _entries(_areas)) + _section("routes", _entries(_routes))
	return text + _section("spawners", spawners)


## A world.yaml that makes each spawner's archetype a plain fighter.
func first_world_text() -> String:
	var archetypes := PackedStringArray()
	for spawner: Dictionary in _spawners.values():
		var line := "%s: { extends: std.melee }" % JSON.stringify(spawner.get("archetype"))
		if spawner.has("archetype") and line not in archetypes:
			archetypes.append(line)
	return FIRST_WORLD % JSON.stringify(_root.name) + _section("archetypes", archetypes)


func _add(entries: Dictionary[String, Dictionary], node: Node, keys: Dictionary) -> void:
	_require(not entries.has(node.name), node, "has the same name as another node of its kind")
	entries[node.name] = keys


func _area(area: ThrongArea) -> Dictionary:
	var box := area.get_box()
	_require(box.has_volume(), area, "needs a CollisionShape3D child with a BoxShape3D")
	return {"from": _point(box.position), "to": _point(box.end)}


func _route(route: ThrongRoute) -> Dictionary:
	var keys := {"shape": route.shape, "waypoints": Array(route.get_waypoints()).map(_point)}
	_require(keys.waypoints.size() >= 2, route, "needs a curve with two points or more")
	if route.pause > 0:
		keys.pause = "%.2fs" % route.pause
	return keys


func _spawner(spawner: ThrongSpawner) -> Dictionary:
	var keys := {"archetype": spawner.archetype} if spawner.archetype else {}
	var place: Node = spawner.route if spawner.route else spawner.area
	if place:
		_require(_root.is_ancestor_of(place), spawner, "names a node that is not exported")
		_require(not (spawner.route and spawner.area), spawner, "has both an area and a route")
		keys["route" if spawner.route else "area"] = place.name
	else:
		keys.area = _point(spawner.global_position)
	var forward := -spawner.global_basis.z * Vector3(1, 0, 1)
	if not forward.is_zero_approx():
		keys.heading = _point(forward.normalized())
	keys.groups = spawner.groups
	# A roster of members replaces the size.
	if not spawner.other_keys.has("members"):
		keys["size"] = spawner.size
	keys.spread = snappedf(spawner.spread, 0.001)
	# Waves replace the respawn.
	if not spawner.other_keys.has("waves"):
		keys.respawn = spawner.respawn
	keys.merge(spawner.other_keys, true)
	_require(
		"archetype" in keys or "pool" in keys or "members" in keys, spawner, "needs an archetype"
	)
	return keys


func _require(condition: bool, node: Node, complaint: String) -> void:
	if not condition:
		_problems.append("%s %s" % [_root.get_path_to(node), complaint])


func _point(at: Vector3) -> Array[float]:
	return [snappedf(at.x, 0.001), snappedf(at.y, 0.001), snappedf(at.z, 0.001)]


func _entries(entries: Dictionary[String, Dictionary]) -> PackedStringArray:
	var lines := PackedStringArray()
	for name in entries:
		lines.append("%s: %s" % [JSON.stringify(name), JSON.stringify(entries[name], "", false)])
	return lines


func _section(key: String, lines: PackedStringArray) -> String:
	return "" if lines.is_empty() else "%s:\n  %s\n" % [key, "\n  ".join(lines)]
