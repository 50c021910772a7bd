extends SceneTree
## The base of a test that runs in Godot. The Python test fails on any error in Godot's output.

const Arguments := preload("res://arguments.gd")


func _initialize() -> void:
	Engine.max_fps = 60
	await process_frame
	await _run()
	print("finished")
	quit()


func _run() -> void:
	await process_frame


func expect(condition: bool, complaint: String) -> void:
	if not condition:
		push_error(complaint)


func until(condition: Callable) -> void:
	while not condition.call():
		await process_frame


## Waits for the signal, and returns its first argument that passes the test.
func next(source: Signal, test: Callable) -> Variant:
	var argument: Variant = await source
	while not test.call(argument):
		argument = await source
	return argument
