extends "script_test.gd"
## Measures the CPU time of the client node and its children in each frame, with 5,000 NPCs in view.

const NPCS := 5000
const DURATION_MS := 10000

var _client := ThrongClient.new()
var _began_us := 0
var _frames_us := PackedInt64Array()


## Nodes are processed in tree order, so one of these on each side of the client brackets its time.
class Probe:
	extends Node
	signal processed

	func _process(_delta: float) -> void:
		processed.emit()


func _run() -> void:
	var mode := Arguments.value("mode", "")
	_add_client(mode)
	await until(func() -> bool: return _client.get_entities().size() > NPCS)
	var moving := await _count_moving()
	_add_probe(0, func() -> void: _began_us = _cpu_us())
	_add_probe(-1, func() -> void: _frames_us.append(_cpu_us() - _began_us))
	var end_ms := Time.get_ticks_msec() + DURATION_MS
	await until(func() -> bool: return Time.get_ticks_msec() > end_ms)
	_frames_us.sort()
	var report := "%s: %d NPCs moving, %d frames" % [mode, moving, _frames_us.size()]
	for percentile: int in [50, 90, 99]:
		var frame_us := _frames_us[int(_frames_us.size() * percentile / 100.0)]
		report += ", p%d %.2f ms" % [percentile, frame_us / 1000.0]
	print(report)


func _add_client(mode: String) -> void:
	var login := ThrongGuestLogin.new()
	login.gateways = [Arguments.value("http", "")]
	_client.add_child(login)
	if mode == "multimesh":
		var crowd := ThrongMultiMesh.new()
		crowd.mesh = BoxMesh.new()
		_client.add_child(crowd)
	else:
		var figure := MeshInstance3D.new()
		figure.mesh = BoxMesh.new()
		var scene := PackedScene.new()
		scene.pack(figure)
		figure.free()
		_client.scenes[&"grunt"] = scene
	var camera := Camera3D.new()
	_client.add_child(camera)
	camera.look_at_from_position(Vector3(140, 150, 300), Vector3(140, 0, 140))
	root.add_child(_client)


func _add_probe(index: int, handler: Callable) -> void:
	var probe := Probe.new()
	probe.processed.connect(handler)
	root.add_child(probe)
	root.move_child(probe, index)


func _count_moving() -> int:
	var before: Dictionary[ThrongEntity, Vector3] = {}
	for entity in _client.get_entities():
		before[entity] = entity.transform.origin
	await create_timer(0.5).timeout
	var has_moved := func(it: ThrongEntity) -> bool: return it.transform.origin != before[it]
	return before.keys().filter(has_moved).size()


## The main thread's time on a CPU, which leaves out any wait for a busy machine.
func _cpu_us() -> int:
	# Linux updates the figure when the thread sleeps.
	OS.delay_usec(1)
	var line := FileAccess.open("/proc/thread-self/schedstat", FileAccess.READ).get_line()
	return roundi(line.get_slice(" ", 0).to_int() / 1000.0)
