class_name ThrongGuestLogin
extends HTTPRequest
## Joins its parent, a [ThrongClient], with guest tickets, and again whenever the client reconnects.
##
## [code]throng dev[/code] gives guest tickets, and so does a gateway with [code]--guests[/code].
## A game with accounts has its own backend sign tickets, and calls [method ThrongClient.join].

const RETRY_S := 1.0
const TIMEOUT_S := 5.0
const MAX_RESPONSE_BYTES := 16384

## The URLs of the gateways, which are tried in turn.
@export var gateways := PackedStringArray(["http://127.0.0.1:7400"])
## The name that the game server is given.
@export var player_name := ""

## Decides the guest's player id. Store it to be the same player in the next session.
var guest_pass := Crypto.new().generate_random_bytes(16).hex_encode()

var _client: ThrongClient
var _attempt := 0


func _ready() -> void:
	_client = get_parent() as ThrongClient
	if _client == null or gateways.is_empty():
		push_error("%s needs a ThrongClient as its parent, and a URL in gateways" % get_path())
		return
	timeout = TIMEOUT_S
	body_size_limit = MAX_RESPONSE_BYTES
	request_completed.connect(_on_request_completed)
	_client.ticket_needed.connect(_request_ticket.unbind(1))
	_request_ticket()


func _gateway() -> String:
	return gateways[_attempt % gateways.size()].trim_suffix("/")


func _request_ticket() -> void:
	cancel_request()
	var body := JSON.stringify({"name": player_name, "pass": guest_pass})
	request(_gateway() + "/guest", ["Content-Type: application/json"], HTTPClient.METHOD_POST, body)


func _on_request_completed(
	result: int, status: int, _headers: PackedStringArray, body: PackedByteArray
) -> void:
	var gateway := _gateway()
	_attempt += 1
	var text := body.get_string_from_utf8()
	var answer: Variant = JSON.parse_string(text) if status == HTTPClient.RESPONSE_OK else null
	if answer is Dictionary and answer.get("ticket") is String:
		_client.join(gateway, answer.ticket)
		return
	var cause := "HTTP %d %s" % [status, text] if result == RESULT_SUCCESS else "no answer"
	push_warning("ThrongGuestLogin: no ticket from %s: %s" % [gateway, cause])
	get_tree().create_timer(RETRY_S).timeout.connect(_request_ticket)
