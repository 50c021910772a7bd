extends "script_test.gd"
## Plays the demo's client with its keys: walks to the ogre and kills it, while the cluster fails.

const POND := AABB(Vector3(-36, -1, 26), Vector3(32, 2, 16))
const INSIDE_GATE := Vector3(0, 0, 5)

var _client: ThrongClient = preload("res://client/client.tscn").instantiate()
var _ogre: ThrongEntity
var _ogre_actions: Array[StringName] = []
var _ogre_killers: Array[int] = []
var _telegraphs: Array[ThrongTelegraph] = []
var _landed_telegraphs := 0


func _run() -> void:
	# A software renderer draws too few frames to steer by, so only the screenshot is drawn.
	RenderingServer.render_loop_enabled = false
	_client.entity_entered.connect(_on_entity_entered)
	_client.message_received.connect(_on_message_received)
	root.add_child(_client)
	process_frame.connect(_check_that_scenes_are_at_their_entities)
	await until(func() -> bool: return _player() != null)
	await _check_multimesh()
	await _check_scenes()
	await _fight()
	await _check_reconnection()


func _player() -> ThrongEntity:
	return _client.get_player(_client.player_id)


func _check_multimesh() -> void:
	var ducks: MultiMesh = _client.get_node("Ducks").multimesh
	var is_duck := func(entity: ThrongEntity) -> bool: return entity.archetype == &"duck"
	await until(func() -> bool: return _client.get_entities().filter(is_duck).size() == 4)
	expect(ducks.visible_instance_count == 4, "%d ducks are drawn" % ducks.visible_instance_count)
	var floats := ducks.buffer
	var drawn := Vector3(floats[3], floats[7], floats[11])
	var is_drawn := func(entity: ThrongEntity) -> bool:
		return is_duck.call(entity) and entity.transform.origin.distance_to(drawn) < 0.01
	expect(POND.has_point(drawn), "a duck is drawn at %s" % drawn)
	expect(_client.get_entities().any(is_drawn), "no duck is at %s" % drawn)
	expect(floats[18] == 1, "a duck's health is %f" % floats[18])


func _check_that_scenes_are_at_their_entities() -> void:
	for entity in _client.get_entities():
		if entity.node:
			var gap := entity.node.position.distance_to(entity.transform.origin)
			expect(gap < 0.01, "a scene is %f m from its %s" % [gap, entity.archetype])


## Waits for a villager's scene that faces the way that it moves.
func _check_scenes() -> void:
	var last_seen: Dictionary[int, Vector3] = {}
	while true:
		await process_frame
		for entity in _client.get_entities():
			if entity.archetype != &"villager":
				continue
			var node := entity.node
			var step: Vector3 = node.position - last_seen.get(entity.id, node.position)
			last_seen[entity.id] = node.position
			expect(is_equal_approx(node.scale.y, 0.9), "a scene has lost its scale")
			if step.length() > 0.01 and absf(step.normalized().x) > 0.5:
				if step.normalized().dot(-node.basis.z.normalized()) > 0.99:
					return


func _fight() -> void:
	while _steer(INSIDE_GATE) or _ogre == null:
		await process_frame
	Input.action_press("ui_accept")
	while _ogre.health > 0.7:
		_steer(_ogre.transform.origin)
		await process_frame
	Input.action_release("ui_accept")
	await until(func() -> bool: return _landed_telegraphs > 0)
	await _take_screenshot()
	print("in mid-fight")
	await until(func() -> bool: return FileAccess.file_exists(Arguments.value("node-killed", "")))
	Input.action_press("ui_accept")
	while _ogre_killers.is_empty():
		_steer(_ogre.transform.origin)
		await process_frame
	Input.action_release("ui_accept")
	_steer(_player().transform.origin)
	expect(&"sweep" in _ogre_actions, "the ogre's actions were %s" % [_ogre_actions])
	print("killed the ogre, %d" % _ogre.id)


func _check_reconnection() -> void:
	var id := _client.player_id
	var node := _player().node
	await _client.connected
	expect(not is_instance_valid(node), "a scene outlived its connection")
	expect(_client.player_id == id, "the guest came back as another player")
	expect(_ogre_killers == [id], "the ogre's killers were %s" % [_ogre_killers])
	await _client.message_received
	await until(func() -> bool: return _player() != null)


## Holds the arrow keys that lead to the goal. Returns whether the goal is still out of reach.
func _steer(goal: Vector3) -> bool:
	if _player() == null:
		return true
	var way := goal - _player().transform.origin
	var push := way.normalized() if way.length() > 2.8 else Vector3.ZERO
	var keys := {"ui_left": -push.x, "ui_right": push.x, "ui_up": -push.z, "ui_down": push.z}
	for key: String in keys:
		Input.action_press(key, maxf(keys[key], 0))
	return push != Vector3.ZERO


func _take_screenshot() -> void:
	var path := Arguments.value("screenshot", "")
	if path:
		_steer(_player().transform.origin)
		await until(func() -> bool: return absf(_telegraphs[-1].progress - 0.7) < 0.2)
		RenderingServer.force_draw()
		root.get_texture().get_image().save_png(path)


func _on_entity_entered(entity: ThrongEntity) -> void:
	if entity.archetype == &"ogre":
		_ogre = entity
		entity.action_started.connect(_ogre_actions.append)
		entity.died.connect(_ogre_killers.append)
		entity.telegraph_began.connect(_on_telegraph_began)


func _on_telegraph_began(telegraph: ThrongTelegraph) -> void:
	var outline := [telegraph.shape, telegraph.action, roundi(rad_to_deg(telegraph.angle))]
	expect(outline == [&"cone", &"sweep", 100], "the telegraph is %s" % [outline])
	_telegraphs.append(telegraph)
	await telegraph.ended
	if telegraph.progress > 0.5:
		_landed_telegraphs += 1


func _on_message_received(gold: PackedByteArray) -> void:
	print("gold: ", gold.get_string_from_utf8())
