extends Node3D
## Draws one NPC or player. A real game would play an animation for each action.

@export var color := Color.WHITE

## The client sets this before [method _ready].
var entity: ThrongEntity

@onready var _body: MeshInstance3D = $Body
@onready var _label: Label3D = $Label


func _ready() -> void:
	var material := StandardMaterial3D.new()
	material.albedo_color = color
	_body.material_override = material
	entity.action_started.connect(_show_state.unbind(1))
	entity.health_changed.connect(_show_state.unbind(1))
	_show_state()


func _show_state() -> void:
	var is_dead := entity.health == 0
	_label.text = "" if is_dead else "%s %d%%" % [entity.action, ceili(entity.health * 100)]
	_body.rotation.x = PI / 2 if is_dead else 0.0
	_body.position.y = 0.4 if is_dead else 0.9
