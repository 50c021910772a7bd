@tool
class_name ThrongSpawner
extends Marker3D
## A spawner of the world, named as this node is. Its NPCs start here, and face this node's -z.

## The kind of NPC, which a file of the world defines.
@export var archetype := ""
@export_range(1, 100, 1, "or_greater") var groups := 1
## The members of each group.
@export_range(1, 256) var size := 1
## The width of the circle that holds the homes of a group's members.
@export_range(0, 200, 0.1, "suffix:m") var spread := 6.0
## As in world files: [code]30s[/code], [code]30s..60s[/code] or [code]never[/code].
@export var respawn := "30s"
## If set, the groups start anywhere in this area instead.
@export var area: ThrongArea
## If set, the groups walk this route instead.
@export var route: ThrongRoute
## Any other keys of a spawner, such as [code]formation[/code] or [code]data[/code].
@export var other_keys: Dictionary[String, Variant] = {}
