extends SceneTree
## The game server that scripts/test-game-server runs. Its arguments are GATEWAYS and LEDGER.

const PLAYER := 1
const BOSS := "bog_matron"

var _server := ThrongServer.new()
var _ledger := ThrongLedger.open(OS.get_cmdline_user_args()[1])


func _initialize() -> void:
	Engine.max_fps = 30
	_server.gateways = OS.get_cmdline_user_args()[0].split(",")
	_server.nearby_distance = 40
	_server.connected.connect(func(_is_new: bool) -> void: print("playing in the demo"))
	_server.disconnected.connect(func(cause: String) -> void: print("reconnecting: ", cause))
	_server.player_attacked.connect(func(hit: Dictionary) -> void: print("hit by ", hit.archetype))
	_server.command_settled.connect(_on_command_settled)
	_server.npc_died.connect(_on_npc_died)
	root.add_child(_server)
	_server.start()
	_server.set_player(PLAYER, {"position": Vector3(410, 427, 0)})
	while true:
		await create_timer(0.5).timeout
		for npc in _server.get_nearby(PLAYER):
			if npc.archetype == BOSS:
				print("striking")
				_server.damage(npc.id, 50, PLAYER)


func _on_command_settled(outcome: Dictionary) -> void:
	print("command %d: %s" % [outcome.command, outcome.result])


func _on_npc_died(death: Dictionary) -> void:
	if death.killer == PLAYER:
		match _ledger.add(death.key, death.archetype):
			OK:
				print(death.archetype, " died: loot granted")
			ERR_ALREADY_EXISTS:
				print(death.archetype, " died: heard before")
			_:
				_server.redeliver(death.key)
				return
	_server.acknowledge(death.key)
