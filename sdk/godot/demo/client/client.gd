extends ThrongClient
## The demo's client: the arrow keys walk, and space strikes.

const Arguments := preload("../arguments.gd")
const TelegraphMarker := preload("telegraph_marker.gd")

const STRIKE_BUTTON := 1
const CAMERA_OFFSET := Vector3(0, 12, 8)
const HELP := "Arrow keys walk, and space strikes. Gold: %s"

@onready var _camera: Camera3D = $Camera
@onready var _status: Label = $Status


# The login reads its gateways in its own _ready, which comes before this node's.
func _enter_tree() -> void:
	var login: ThrongGuestLogin = $GuestLogin
	login.gateways = Arguments.value("gateways", login.gateways[0]).split(",")


func _ready() -> void:
	connected.connect(func() -> void: _status.text = "Waiting for the game server")
	disconnected.connect(func(reason: String, _will_retry: bool) -> void: _status.text = reason)
	message_received.connect(_on_message_received)
	telegraph_began.connect(_on_telegraph_began)


func _process(_delta: float) -> void:
	movement = Input.get_vector("ui_left", "ui_right", "ui_up", "ui_down")
	buttons = STRIKE_BUTTON if Input.is_action_pressed("ui_accept") else 0
	var player := get_player(player_id)
	if player:
		var at := player.transform.origin
		_camera.look_at_from_position(at + CAMERA_OFFSET, at + Vector3.FORWARD * 2)


func _on_message_received(gold: PackedByteArray) -> void:
	_status.text = HELP % gold.get_string_from_utf8()


func _on_telegraph_began(_entity: ThrongEntity, telegraph: ThrongTelegraph) -> void:
	add_child(TelegraphMarker.new(telegraph))
