extends ThrongServer
## The demo's game server: a body for each client, and gold for each kill.

const Arguments := preload("../arguments.gd")
const Player := preload("player.gd")
const PLAYER_SCENE := preload("player.tscn")

const GOLD_PER_KILL := 10

var _players: Dictionary[int, Player] = {}
var _gold: Dictionary[int, int] = {}
var _ledger := ThrongLedger.open(Arguments.value("ledger", "user://ledger.txt"))


func _ready() -> void:
	Engine.max_fps = Engine.physics_ticks_per_second
	gateways = Arguments.value("gateways", gateways[0]).split(",")
	connected.connect(func(_is_new: bool) -> void: print("playing in ", get_welcome().world))
	failed.connect(func(_cause: String) -> void: get_tree().quit(1))
	player_joined.connect(_on_player_joined)
	player_left.connect(_on_player_left)
	player_attacked.connect(_on_player_attacked)
	npc_died.connect(_on_npc_died)
	if _ledger == null or not start():
		get_tree().quit(1)
		return
	for killer: String in _ledger.entries.values():
		_pay(int(killer))


func _on_player_joined(id: int, _player_name: String, is_spectator: bool) -> void:
	if not is_spectator and not _players.has(id):
		_players[id] = PLAYER_SCENE.instantiate()
		_players[id].id = id
		add_child(_players[id])
	_send_gold(id)


func _on_player_left(id: int) -> void:
	if _players.has(id):
		_players[id].free()
		_players.erase(id)
		remove_player(id)


func _on_player_attacked(attack: Dictionary) -> void:
	if _players.has(attack.player):
		_players[attack.player].health -= attack.damage


func _on_npc_died(death: Dictionary) -> void:
	if death.killer == 0:
		acknowledge(death.key)
		return
	match _ledger.add(death.key, str(death.killer)):
		OK:
			print("paid for ", death.archetype)
			_pay(death.killer)
			_send_gold(death.killer)
			acknowledge(death.key)
		ERR_ALREADY_EXISTS:
			acknowledge(death.key)
		_:
			redeliver(death.key)


func _pay(id: int) -> void:
	_gold[id] = _gold.get(id, 0) + GOLD_PER_KILL


func _send_gold(id: int) -> void:
	send_message(id, str(_gold.get(id, 0)).to_utf8_buffer())
