extends CharacterBody3D
## One player on the game server: walks by its client's input, strikes, is hurt and respawns.

const START := Vector3(0, 0, 43)
const SPEED := 6.0
const FULL_HEALTH := 200.0
const HEALING_PER_S := 4.0
const RESPAWN_S := 3.0
const STRIKE_BUTTON := 1
const REACH := 3.5
const DAMAGE := 20.0
const STRIKE_EVERY_S := 0.5
const CHEST := Vector3(0, 1.2, 0)

var id: int
var health := FULL_HEALTH

var _life := 0
var _dead_s := 0.0
var _cooldown_s := 0.0

@onready var _server: ThrongServer = get_parent()


func _ready() -> void:
	position = START


func _physics_process(delta: float) -> void:
	_cooldown_s -= delta
	var input := _server.get_input(id)
	if health > 0:
		health = minf(health + HEALING_PER_S * delta, FULL_HEALTH)
		_walk(input.movement * SPEED, delta)
		if input.buttons & STRIKE_BUTTON and _cooldown_s <= 0:
			_strike()
	else:
		_walk(Vector2.ZERO, delta)
		_dead_s += delta
	if _dead_s > RESPAWN_S or position.y < -20:
		_respawn()
	var fields := {
		"position": position,
		"velocity": get_real_velocity(),
		"health_lost": 1 - maxf(health, 0) / FULL_HEALTH,
		"life": _life,
	}
	_server.set_player(id, fields)


func _walk(ground_velocity: Vector2, delta: float) -> void:
	velocity = Vector3(ground_velocity.x, velocity.y, ground_velocity.y) + get_gravity() * delta
	move_and_slide()


## Strikes the nearest NPC that the player saw within reach, with no wall between.
func _strike() -> void:
	for npc in _server.get_nearby(id, true):
		var ray := PhysicsRayQueryParameters3D.create(position + CHEST, npc.position + CHEST, 1)
		if (
			npc.distance <= REACH
			and get_world_3d().direct_space_state.intersect_ray(ray).is_empty()
		):
			_server.damage(npc.id, DAMAGE, id)
			_cooldown_s = STRIKE_EVERY_S
			return


func _respawn() -> void:
	position = START
	velocity = Vector3.ZERO
	health = FULL_HEALTH
	_dead_s = 0
	_life += 1
