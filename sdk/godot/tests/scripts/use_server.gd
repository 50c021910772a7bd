extends "script_test.gd"
## Uses what the demo does not: commands, signed tickets, a payload, and values that are refused.

## Beyond Godot's positive integers, as a guest's id is.
const PLAYER := -(1 << 40)
const PLACE := Vector3(30, 0, -30)

var _server := ThrongServer.new()
var _client := ThrongClient.new()


func _run() -> void:
	root.add_child(_server)
	root.add_child(_client)
	_server.gateways = [Arguments.value("grpc", "")]
	_server.start()
	await _server.connected
	expect(_server.get_welcome().engine == "ENGINE_GODOT", "the welcome lacks the engine")
	await _join()
	await _command_an_npc()
	await _shut_the_gate()
	_give_bad_values()
	_check_ledger(Arguments.value("ledger", ""))
	_client.leave()
	await next(_server.player_left, func(player: int) -> bool: return player == PLAYER)
	expect(_client.get_entities().is_empty(), "entities outlived leave()")


func _join() -> void:
	var ticket := ThrongServer.sign_ticket(OS.get_environment("THRONG_TICKET_KEY"), PLAYER, "Ada")
	_client.join(Arguments.value("http", ""), ticket)
	await next(
		_server.player_joined, func(who: Array) -> bool: return who == [PLAYER, "Ada", false]
	)
	_server.set_player(PLAYER, {"position": PLACE, "action": 7})
	_client.payload = [1, 2]
	_client.movement = Vector2.ONE
	await until(func() -> bool: return _server.get_input(PLAYER).payload == _client.payload)
	expect(_server.get_input(PLAYER).movement.is_normalized(), "a diagonal is faster")
	await until(func() -> bool: return _client.get_player(PLAYER) != null)
	expect(_client.get_player(PLAYER).action_number == 7, "the player's action was lost")


func _command_an_npc() -> void:
	var outcome := await _apply({"spawn": {"archetype": "archer", "position": PLACE}})
	var life: Dictionary = outcome.spawned[0]
	await until(func() -> bool: return not _server.get_nearby_npc(PLAYER, life.npc).is_empty())
	await until(func() -> bool: return _client.get_npc(life.npc) != null)
	var report := _server.get_nearby_npc(PLAYER, life.npc)
	expect(report.position.distance_to(PLACE) < 30, "the NPC is at %s" % report.position)
	await _apply({"target": life, "change_archetype": "guard"})
	await until(func() -> bool: return _client.get_npc(life.npc).archetype == &"guard")
	_server.damage(life, 1000, PLAYER)
	var death: Dictionary = await next(
		_server.npc_died, func(it: Dictionary) -> bool: return it.id == life
	)
	expect(death.killer == PLAYER, "the killer is %d" % death.killer)
	_server.redeliver(death.key)
	await next(_server.npc_died, func(it: Dictionary) -> bool: return it.key == death.key)
	_server.acknowledge(death.key)


func _shut_the_gate() -> void:
	_server.command({"door": {"name": "gate", "open": false}})
	await next(_client.doors_changed, func(shut: PackedStringArray) -> bool: return "gate" in shut)


func _apply(command: Dictionary) -> Dictionary:
	var number := _server.command(command)
	var outcome: Dictionary = await next(
		_server.command_settled, func(it: Dictionary) -> bool: return it.command == number
	)
	expect(outcome.result == "RESULT_APPLIED", "%s gave %s" % [command, outcome])
	return outcome


## The Python test looks for each error's text.
func _give_bad_values() -> void:
	var endless := {}
	endless.spawn = endless
	for command: Dictionary in [{"spwan": {}}, {"noise": {"position": Vector2.ONE}}, endless]:
		expect(_server.command(command) == 0, "a bad command has a number")
	endless.clear()
	_server.set_player(PLAYER, {"position": Vector3(NAN, 0, 0)})
	_server.acknowledge("nonsense")


func _check_ledger(path: String) -> void:
	FileAccess.open(path, FileAccess.WRITE).store_string("a gold coin\nb half a li")
	var ledger := ThrongLedger.open(path)
	var results := [ledger.add("a", "again"), ledger.add("b", "gem"), ledger.add("c", "x\ny")]
	expect(results == [ERR_ALREADY_EXISTS, OK, ERR_INVALID_PARAMETER], "add gave %s" % [results])
	var entries := ThrongLedger.open(path).entries
	expect(entries == {"a": "gold coin", "b": "gem"}, "the ledger has %s" % entries)
