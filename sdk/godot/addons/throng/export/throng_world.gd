@tool
class_name ThrongWorld
extends Node3D
## Exports the nodes below it as a Throng world.
##
## The level comes from each [NavigationRegion3D], and the rest from each [ThrongSpawner],
## [ThrongArea] and [ThrongRoute]. [code]world.yaml[/code] is written only if it is missing, and no
## file is replaced unless an export wrote it.

const LevelObj := preload("level_obj.gd")
const WorldYaml := preload("world_yaml.gd")

## The first line of each file that the next export may replace.
const HEADER := "# Exported from Godot. The next export replaces this file.\n"

## The world's directory, which is created if it is missing.
@export_dir var directory := "res://world"
@export_tool_button("Export world", "Save") var export_button: Callable:
	get:
		return export_world


## Writes the world, and returns whether it could. A problem is reported as an error.
func export_world() -> bool:
	var problems := PackedStringArray()
	var level := LevelObj.new(self, problems)
	var yaml := WorldYaml.new(self, problems)
	var files: Dictionary[String, String] = {
		"geometry.obj": HEADER + level.geometry,
		"navmesh.obj": HEADER + level.navmesh,
		"scene.yaml": HEADER + yaml.scene_text(),
	}
	for file in files:
		var path := directory.path_join(file)
		if FileAccess.file_exists(path) and not _was_exported(path):
			problems.append("%s was not written by an export: move it, or change directory" % path)
	if not FileAccess.file_exists(directory.path_join("world.yaml")):
		files["world.yaml"] = yaml.first_world_text()
		# Keeps Godot from importing the OBJ files, unless the directory already has other uses.
		if not DirAccess.dir_exists_absolute(directory):
			files[".gdignore"] = ""
	if problems.is_empty():
		_write(files, problems)
	for problem in problems:
		push_error("Throng export: " + problem)
	if problems.is_empty():
		print("Exported the world to ", ProjectSettings.globalize_path(directory))
	return problems.is_empty()


func _was_exported(path: String) -> bool:
	var file := FileAccess.open(path, FileAccess.READ)
	return file != null and file.get_line() == HEADER.strip_edges()


## Each file is renamed into place, so that [code]throng dev[/code] never loads half a file.
func _write(files: Dictionary[String, String], problems: PackedStringArray) -> void:
	DirAccess.make_dir_recursive_absolute(directory)
	for name_of_file in files:
		var path := directory.path_join(name_of_file)
		var draft := directory.path_join(".throng-export")
		var file := FileAccess.open(draft, FileAccess.WRITE)
		var error := FileAccess.get_open_error()
		if file:
			error = OK if file.store_string(files[name_of_file]) else ERR_FILE_CANT_WRITE
			file.close()
		if error == OK:
			error = DirAccess.rename_absolute(draft, path)
		if error != OK:
			problems.append("cannot write %s: %s" % [path, error_string(error)])
			return
