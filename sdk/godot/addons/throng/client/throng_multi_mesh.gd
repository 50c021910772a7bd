class_name ThrongMultiMesh
extends MultiMeshInstance3D
## Draws the NPCs of its parent, a [ThrongClient], as instances of one mesh.
##
## A shader's [code]INSTANCE_CUSTOM[/code] holds the index of the NPC's action in [member actions]
## or -1, the seconds since the action began, the NPC's health from 0 to 1, and a number from 0 to 1
## that is always the same for the NPC.

## Stands at its origin, and faces -z.
@export var mesh: Mesh
## The archetypes to draw. If empty, every archetype that has no scene in the client is drawn.
@export var archetypes: Array[StringName] = []
## The actions that the shader tells apart.
@export var actions: Array[StringName] = []

var _client: ThrongClient


func _ready() -> void:
	_client = get_parent() as ThrongClient
	if _client == null or mesh == null:
		push_error("%s needs a ThrongClient as its parent, and a mesh" % get_path())
		set_process(false)
		return
	physics_interpolation_mode = Node.PHYSICS_INTERPOLATION_MODE_OFF
	multimesh = MultiMesh.new()
	multimesh.transform_format = MultiMesh.TRANSFORM_3D
	multimesh.use_colors = true
	multimesh.use_custom_data = true
	multimesh.mesh = mesh


func _process(_delta: float) -> void:
	_client.fill_multimesh(multimesh, archetypes, actions)
