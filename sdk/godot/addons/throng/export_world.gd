extends SceneTree
## Exports a scene's [ThrongWorld] from the command line:
## [code]godot --headless --script addons/throng/export_world.gd -- level.tscn[/code]


func _initialize() -> void:
	quit(0 if await _export(OS.get_cmdline_user_args()) else 1)


func _export(arguments: PackedStringArray) -> bool:
	var scene: PackedScene = load(arguments[0]) as PackedScene if arguments.size() == 1 else null
	if scene == null:
		printerr("usage: godot --headless --script addons/throng/export_world.gd -- SCENE")
		return false
	root.add_child(scene.instantiate())
	# CSG nodes build their meshes at the end of their first frame.
	await process_frame
	await process_frame
	var worlds := root.find_children("*", "ThrongWorld", true, false)
	if worlds.is_empty():
		printerr("%s has no ThrongWorld node" % arguments[0])
		return false
	return worlds.all(func(world: ThrongWorld) -> bool: return world.export_world())
