//! Every key of a world file: its type, its default and its meaning.
//!
//! A set is written `CONSTANT "name" + INCLUDED_SET { rows }`. After changing a row, regenerate the reference with
//! `UPDATE_DOCS=1 scripts/test --test world docs`.

use throng_sim::{Immunities, MIN_SEARCH_STEPS};

use super::Absent::*;
use super::Type::{self, *};
use super::{KeySet, Row, key_sets};
use crate::brain::{PACES, SELECTORS, STANCES, action_words};
use crate::coordinates::ENGINES;
use crate::spawn_options::FORMATIONS;
use crate::syntax::Unit;

const DISTANCE: Type = Amount(Unit::Distance);
const DURATION: Type = Amount(Unit::Duration);
const PERCENTAGE: Type = Amount(Unit::Percentage);
const NONE: Type = Words(&["none"]);
const PACE: Type = WordsOf(|| words(PACES));
const DO: Type = Either(&[WordsOf(|| words(&action_words())), Mapping("use")]);
const MACHINE_BRAIN: Type = Either(&[Text, Mapping("machine")]);
const TREE_BRAIN: Type = Either(&[Text, Mapping("node")]);
const PLANNER_BRAIN: Type = Either(&[Text, Mapping("planner")]);
const VALUES: Type = Named(&Scalar);
const INITIAL: Type = Either(&[Scalar, Point]);
const PLACE: Type = Either(&[Text, Point, Mapping("nearest")]);
const ASSIGNMENTS: Type = Named(&Either(&[Scalar, Point, Mapping("nearest")]));
const ATTACK_AREA: Type = Either(&[NONE, Mapping("attack_shape")]);

fn words<T>(table: &[(&'static str, T)]) -> Vec<&'static str> {
    table.iter().map(|(word, _)| *word).collect()
}

key_sets! {
    WORLD "world" + ROOT_ONLY + PLACES + DEFINITIONS {
        "version": Whole(0), Is("1"), "The file format. Newer formats are refused.";
    }
    /// The keys that only `world.yaml` may give.
    ROOT_ONLY "root" + TERRAIN {
        "name": Text, Is("world"), "The world's name.";
        "seed": Whole(0), Is("0"), "Decides every random choice.";
        "engine": WordsOf(|| words(&ENGINES)), Optional, "`unity`, `unreal`, `godot` or `blender`. Every point and direction is then `[x, y, z]`, as that engine's editor shows it. A `level` needs this key.";
        "tick_rate": Amount(Unit::Rate), Is("10Hz"), "1 to 120.";
        "send_rate": Amount(Unit::Rate), Depends("the tick rate"), "Packets to each client. Must divide the tick rate.";
        "view": DISTANCE, Is("150m"), "Half the width of the box that a client sees. Caps the range of attacks on players at 80% of it.";
        "visibility": Words(&["box", "sight"]), Is("box"), "With `sight`, clients are not sent NPCs behind walls.";
        "npc_hits": Words(&["direct", "game_server"]), Is("direct"), "With `game_server`, game servers decide the damage of NPCs' hits on NPCs, as they do for hits on players.";
        "path_budget": Whole(MIN_SEARCH_STEPS), Is("200000"), "Steps of path search per region per tick.";
        "game": VALUES, Optional, "A flat mapping of text, passed unread to game servers.";
        "reach": DISTANCE, Is("200m"), "A member farther than this from its leader teleports to the leader.";
        "border_margin": DISTANCE, Depends("`32m`, or a quarter of a region's shorter side if less"), "How far past a border a group goes before its handoff. At most half that side.";
    }
    DEFINITIONS "definitions" {
        "maps": Named(&Mapping("map")), Optional, "The maps besides the main map, by name.";
        "facts": Named(&INITIAL), Optional, "The world facts that game servers set, with their initial values.";
        "factions": Named(&Mapping("faction")), Optional, "The factions, by name.";
        "modifiers": Named(&Mapping("modifier")), Optional, "Buffs, debuffs and auras, by name.";
        "machines": Named(&Mapping("machine")), Optional, "State machines that archetypes use by name.";
        "trees": Named(&Mapping("tree")), Optional, "Behaviour trees that brains use by name.";
        "planners": Named(&Mapping("planner")), Optional, "Goal planners that brains use by name.";
        "archetypes": Named(&Mapping("archetype")), Optional, "The kinds of NPC, by name.";
    }
    FACTION "faction" {
        "enemies": OneOrList(&Text), Optional, "The factions that this faction attacks on sight.";
    }
    MODIFIER "modifier" + PROTECTION {
        "speed" | "sight": Scalar, Optional, "Changes walking and running speed, or sight range. `125%` and `+25%` scale the number, and a signed amount such as `+1m/s` adds to it.";
        "damage_dealt" | "damage_taken": Scalar, Optional, "Changes the damage of each hit, as in `-30%` or `+2`.";
        "cooldowns": Scalar, Optional, "Changes each cooldown as it starts, as in `50%` or `-1s`.";
        "health": Scalar, Optional, "Repeated healing or damage, with a sign: points, as in `-5`, or a percentage of full health, as in `+2%`.";
        "every": DURATION, Is("1s"), "The time between changes of `health`.";
        "for": DURATION, Depends("until removed"), "How long each application lasts.";
        "stacks": Either(&[Whole(1), Words(&["per_source"])]), Is("1"), "How many applications count together, up to 32. With `per_source`, one from each source counts.";
        "aura": Mapping("aura"), Optional, "Keeps another modifier on the NPCs nearby.";
        "public": Flag, Is("false"), "Sends the modifier to clients.";
    }
    /// The keys that archetypes share with modifiers.
    PROTECTION "protection" {
        "invulnerable": Flag, Is("false"), "The NPC takes no damage.";
        "health_floor": PERCENTAGE, Is("0%"), "Damage cannot take the NPC below this percentage of health.";
    }
    AURA "aura" {
        "radius": DISTANCE, Required, "How far the aura reaches.";
        "allies": Text, Optional, "The modifier that the NPC, its group and its faction get. It cannot have an aura.";
        "enemies": Text, Optional, "Instead of `allies`, the modifier that enemy NPCs get.";
    }

    MAP "map" + TERRAIN + PLACES {
        "instanced": Flag, Optional, "Makes an entry of `maps` a template for instances.";
        "renamed_from": OneOrList(&Text), Optional, "The map's former names, so that a push keeps the map and its NPCs.";
    }
    TERRAIN "terrain" + TILED_RULES {
        "size": Either(&[DISTANCE, Point]), Optional, "The side of a square, or `[width, height]`, rounded up to whole cells if the map has cells.";
        "map": Text, Optional, "The path of a Tiled or Moving AI file, from the world's directory.";
        "grid": OneOrList(&Text), Optional, "Rows of text: `.` open, `#` or `@` wall, `~` pit, `%` screen.";
        "level": Either(&[Text, Mapping("level")]), Optional, "The path of a 3D level in an OBJ, glTF, GLB or Detour file, or a mapping with its `file` and settings.";
        "cell": DISTANCE, Is("1m"), "The side of a cell.";
        "regions": Mapping("regions"), Depends("one for each 500 m, up to 128 by 128"), "As in `{ columns: 4, rows: 4 }`.";
        "walls" | "pits" | "screens" | "clear": List(&Either(&[Mapping("shape"), Point])), Optional, "Shapes laid over the cells.";
        "doors": Named(&Mapping("door")), Optional, "Boxes that are walls while shut.";
        "links": Named(&Mapping("link")), Optional, "A level's ladders, jumps and drops, by name.";
        "surfaces": Named(&Mapping("surface")), Optional, "The parts of a level that archetypes give `costs` to, by name. A later surface overrides an earlier one.";
        "heights": Either(&[Mapping("heights"), List(&List(&DISTANCE))]), Optional, "The ground's heights.";
        "objects": List(&Mapping("object")), Optional, "Rules that convert Tiled objects.";
    }
    LEVEL "level" {
        "file": Text, Required, "The path of the level's file, from the world's directory.";
        "kind": Words(&["geometry", "navmesh"]), Is("geometry"), "Throng bakes `geometry`. A `navmesh` is walkable as it stands, and so is any Detour file.";
        "axes": OneOrList(&Text), Depends("what the engine's exporter writes"), "The file's axes that give the editor's x, y and z, as in `-x y z`.";
        "unit": DISTANCE, Depends("`1m`, or `1cm` for Unreal's OBJ and Detour files"), "The length of one unit in the file.";
        "headroom": DISTANCE, Is("1.8m"), "The lowest ceiling that NPCs walk under.";
        "step": DISTANCE, Is("0.5m"), "The highest step that NPCs climb.";
        "slope": Angle, Is("48deg"), "The steepest slope that NPCs walk on.";
        "cell": DISTANCE, Depends("half a body's radius, from 0.05 m to 0.3 m, and more on very large levels"), "The size of the smallest detail that a bake sees. Larger cells bake faster.";
    }
    LINK "link" {
        "from" | "to": Point, Required, "The link's ends, each within 1.5 m of the navigation mesh.";
        "one_way": Flag, Is("false"), "The link leads only from `from` to `to`, like a drop.";
        "plays": Text, Depends("the link's name"), "The action name that clients receive while an NPC crosses.";
        "speed": Amount(Unit::Speed), Depends("the NPC's own"), "How fast an NPC crosses.";
    }
    SURFACE "surface" {
        "objects": OneOrList(&Text), Optional, "Names of objects, nodes or materials in the level's file, in which `*` matches any text. In a Detour file, area ids.";
        "boxes": OneOrList(&Mapping("box")), Optional, "Boxes that hold the surface.";
    }
    TILED_RULES "tiled" {
        "blocked": OneOrList(&TiledRule), Optional, "Makes cells walls.";
        "walkable": OneOrList(&TiledRule), Optional, "Exempts cells from `blocked`, like a bridge.";
        "see_through": OneOrList(&TiledRule), Optional, "Makes blocked cells pits.";
        "opaque": OneOrList(&TiledRule), Optional, "Makes cells stop sight, blocked or not.";
    }
    PLACES "places" {
        "areas": Named(&Either(&[Mapping("box"), Point])), Optional, "Named boxes and points, for spawners, brains and game servers.";
        "routes": Named(&Mapping("route")), Optional, "Named routes, for spawners and brains.";
        "spawners": List(&Mapping("spawner")), Optional, "Where groups of NPCs appear.";
    }
    REGIONS "regions" {
        "columns" | "rows": Whole(1), Required, "The number of regions across the map, and down it.";
    }
    AREA "box" {
        "from" | "to": Point, Required, "Opposite corners of the box.";
    }
    SHAPE "shape" {
        "from" | "to": Point, Optional, "Opposite corners of a box, which covers every cell that it overlaps.";
        "line": List(&Point), Optional, "The points of a line, which covers every cell that it passes through.";
        "polygon": List(&Point), Optional, "The corners of a polygon, which covers the cells whose centres are inside.";
    }
    DOOR "door" + AREA {
        "open": Flag, Is("false"), "Whether the door starts open.";
    }
    HEIGHTS "heights" {
        "image": Text, Required, "The path of a greyscale PNG or PGM image, which is stretched over the map.";
        "low": DISTANCE, Is("0m"), "The height of black.";
        "high": DISTANCE, Required, "The height of white.";
    }
    OBJECT_RULE "object" {
        "take": TiledRule, Required, "The objects to convert.";
        "as": Words(&["spawner", "route", "area", "door", "nothing"]), Required, "What each object becomes.";
        "with": Named(&Anything), Optional, "Keys for the result, in which `$count` inserts the object's property `count`.";
    }
    ROUTE "route" {
        "waypoints": List(&Either(&[Point, Mapping("waypoint")])), Required, "Two or more points or mappings, each at least 1 m from the previous point.";
        "shape": Words(&["loop", "there_and_back", "one_way"]), Is("loop"), "`loop`, `there_and_back`, or `one_way`, which only `take_route` can follow.";
        "pause": DURATION, Optional, "The wait at each waypoint.";
    }
    WAYPOINT "waypoint" {
        "at": Point, Required, "The waypoint's position.";
        "pause": DURATION, Depends("the route's"), "The wait at this waypoint.";
        "plays": Text, Optional, "The action name that clients receive during the pause.";
        "heading": Point, Optional, "The direction in which the NPC faces during the pause.";
        "signal": Text, Optional, "Sends this name to game servers on arrival.";
    }

    SPAWNER "spawner" {
        "archetype": Text, Optional, "Required, unless `pool` or `members` is given.";
        "pool": Named(&Whole(1)), Optional, "Weighted archetypes, as in `{ wolf: 5, bear: 1 }`. Each respawn draws again.";
        "members": List(&Mapping("members")), Optional, "A fixed roster that replaces `archetype`, `pool` and `size`. The first member leads.";
        "name": Text, Optional, "Identifies the spawner from one version of the world to the next.";
        "renamed_from": OneOrList(&Text), Optional, "The spawner's former names, so that a push keeps its NPCs.";
        "area": Either(&[Text, Mapping("box"), Point]), Depends("the whole map"), "An area's name, a box or a point.";
        "route": Text, Optional, "A route that replaces `area`. `walk` and `run` must be above 0.";
        "groups" | "size": Whole(0), Is("1"), "The number of groups, and of members in each. `groups` is also the most that are ever alive.";
        "spread": DISTANCE, Is("30m"), "The width of the circle that holds the members' homes. At most `reach`.";
        "respawn": Range, Is("30s"), "A range of delays, or `never`.";
        "formation": WordsOf(|| words(&FORMATIONS)), Is("scatter"), "`scatter`, `line`, `column`, `wedge` or `ring`, `spread` wide. On a route, formations face forwards.";
        "heading": Point, Depends("`[1, 0]`"), "The direction in which the NPCs face and `fly`.";
        "floor": DISTANCE, Is("0m"), "The NPCs' height above the ground. Not on a level.";
        "waves": Mapping("waves"), Optional, "Replaces `respawn`. Not for routes.";
        "when": Condition, Optional, "A condition on world facts, such as `world.night`. While it is false nothing appears, and the living go once unseen and out of combat.";
        "per_player": Whole(1), Optional, "The groups that are kept alive for each player, or with `waves`, that each player adds to a wave.";
        "min_groups": Whole(0), Depends("`0`"), "With `per_player`, the groups that are kept alive with no player near.";
        "near": DISTANCE, Depends("the world's `view`"), "With `per_player` and no `ring`, players within this distance count. At most `view`.";
        "ring": Text, Optional, "Groups appear out of sight, at this range of distances from a player in the `area`, as in `40m..70m`.";
        "remove_beyond": DISTANCE, Depends("1.5 times the ring's outer distance"), "With `ring`, a group this far from its player goes once unseen and out of combat.";
        "toward": Text, Optional, "The NPCs march to this area, or with a `ring` to their `player`, and fight on the way.";
        "variables": Named(&INITIAL), Optional, "First values for variables that the spawner's archetypes declare. An area's name means that area on the spawner's map.";
        "overrides": Mapping("archetype"), Optional, "Archetype keys, applied as if each of the spawner's archetypes were extended with them.";
        "data": Named(&Scalar), Optional, "Text that game servers get with each NPC and each death.";
    }
    MEMBER "members" {
        "archetype": Text, Required, "The archetype of every life of these members.";
        "count": Whole(1), Is("1"), "The number of such members.";
    }
    WAVES "waves" {
        "every": DURATION, Optional, "The time between waves. Without it, waves come only on a game server's command.";
        "first": DURATION, Depends("as `every`"), "The time from the start of the world or instance to the first wave.";
        "groups": Whole(1), Depends("`1`, or none but those of `per_player`"), "The groups in each wave.";
        "count": Whole(1), Optional, "The number of waves, if they are to end.";
    }

    ARCHETYPE "archetype" + ARCHETYPE_COMBAT + PROTECTION + ARCHETYPE_SECTIONS + OTHER_BRAINS {
        "extends": Text, Optional, "The archetype to inherit from.";
        "renamed_from": OneOrList(&Text), Optional, "The archetype's former names, so that a push keeps its NPCs. Not inherited.";
        "health": HitPoints, Is("100"), "Full health.";
        "walk": Amount(Unit::Speed), Is("2m/s"), "Walking speed.";
        "run": Amount(Unit::Speed), Is("4m/s"), "Running speed.";
        "turn": Text, Is("720deg/s"), "How fast the NPC turns while it stands.";
        "hearing": Either(&[DISTANCE, NONE]), Depends("any noise that reaches the NPC"), "The farthest that the NPC hears a noise, or `none` for a deaf NPC.";
        "modifiers": Named(&Condition), Optional, "Each modifier that the NPC has while a condition holds, or `always`. `none` removes an inherited entry.";
        "radius": DISTANCE, Is("0.4m"), "The body's radius for paths and ranges, 0.1 m to 16 m.";
        "costs": Named(&Scalar), Optional, "What a metre costs on each of a level's surfaces, as in `{ ground: 3, road: 1, water: never }`. A surface that is left out costs 1.";
        "links": Flag, Is("true"), "The NPC uses a level's links.";
        "keep_apart": Flag, Is("true"), "The NPC makes room for other NPCs.";
        "solid": Flag, Is("false"), "No NPC walks through it, and it walks through no NPC or player. It keeps apart, whatever `keep_apart` says.";
        "wander": DISTANCE, Is("15m"), "How far from home the NPC patrols.";
        "corpse": DURATION, Is("30s"), "How long the corpse stays, unless the NPC respawns first.";
        "lifetime": DURATION, Depends("`10s` for projectiles, else unlimited"), "After this long, the NPC vanishes without dying.";
        "always_awake": Flag, Is("false"), "Keeps the region running with no player near.";
        "minion": Flag, Is("false"), "The NPC pauses when its node is overloaded.";
        "machine": MACHINE_BRAIN, Is("stock"), "The main brain, named or inline. `tree` or `planner` replaces it.";
    }
    ARCHETYPE_COMBAT "archetype_combat" {
        "faction": Text, Is("monsters"), "A built-in faction, or an entry of `factions`.";
        "alert": DURATION, Is("5s"), "How long the NPC remembers an attacker of its group, and searches for a hidden target.";
        "attack": Either(&[NONE, Mapping("attack")]), Optional, "The plain attack, or `none`. The game server decides what damage does to a player.";
        "summons": Whole(0), Depends("`8` if the archetype summons"), "The most living summons that the NPC may have.";
        "projectile": Either(&[NONE, Mapping("projectile")]), Optional, "Makes the archetype a projectile. The firing ability's damage takes precedence.";
        "touch": Either(&[NONE, Mapping("touch")]), Optional, "Hurts enemy players on contact. With `dies`, contact kills the NPC.";
        "breach": Either(&[NONE, Mapping("breach")]), Optional, "The NPC breaks through obstacles that have health, where that is quicker than going round.";
        "box": OneOrList(&DISTANCE), Depends("twice `radius`"), "The collision box: a side, or `[width, height]`.";
    }
    /// The archetype's keys that the manual explains in sections of their own.
    ARCHETYPE_SECTIONS "archetype_sections" {
        "combat": Either(&[NONE, Mapping("combat")]), Optional, "A second layer of the brain, which runs during fights.";
        "settings": VALUES, Optional, "Values for the settings that the brain declares.";
        "variables": Named(&Either(&[Scalar, Point, Mapping("variable")])), Optional, "Each NPC's own variables, with their initial values.";
        "sensors": Named(&Mapping("sensor")), Optional, "Variables that are refreshed on a timer.";
        "sight": Either(&[DISTANCE, Mapping("sight")]), Optional, "How far the NPC sees, or `none` for a blind NPC.";
        "threat": Mapping("threat"), Optional, "How the NPC chooses its target.";
        "leash": Either(&[DISTANCE, Mapping("leash")]), Optional, "How far from home the NPC gives up a fight, or `none`.";
        "help": DISTANCE, Is("0m"), "How far the NPC's call for help carries.";
        "immune": OneOrList(&Either(&[Words(&Immunities::NAMES), Words(&["all", "none"])])), Optional, "The kinds of crowd control that do not affect the NPC.";
        "abilities": Named(&Either(&[NONE, Mapping("ability")])), Optional, "The NPC's abilities by name, where `none` removes an inherited ability.";
        "phases": List(&Mapping("phase")), Optional, "The phases of a fight, which begin as health falls.";
        "timers": OneOrList(&Mapping("timer")), Optional, "Effects at set times in a fight.";
        "on": Mapping("on"), Optional, "Effects at the events of a fight.";
    }
    SIGHT "sight" {
        "range": DISTANCE, Is("30m"), "Shortened by a player's percentage of stealth. A target is lost at 110% of it.";
        "cone": Angle, Is("360deg"), "The full angle, centred on the last walking direction, or at first on `heading`.";
        "near": DISTANCE, Is("2m"), "Within this distance the NPC sees all around.";
        "height": DISTANCE, Depends("any"), "The NPC cannot see or strike anyone whose height above the ground differs by more.";
    }
    THREAT "threat" {
        "margin": PERCENTAGE, Is("10%"), "The lead in threat that an opponent must exceed to become the target.";
        "nearest": Flag, Is("false"), "Targets the nearest visible enemy, ignoring threat. Taunts and orders still apply.";
        "weights": Named(&PERCENTAGE), Depends("`100%` each"), "How much each faction's members weigh as targets, as in `{ players: 300% }`.";
        "healing": PERCENTAGE, Is("50%"), "The share of healing that becomes threat, split among the NPCs fighting the healed player.";
    }
    LEASH "leash" {
        "range": DISTANCE, Is("60m"), "The NPC gives up this far from home, unless it is fleeing. Also limits detours. Must exceed `wander`.";
        "renew": DURATION, Is("5s"), "A hit or taunt on the group suspends `range` for this long.";
        "unreachable": DURATION, Is("5s"), "The NPC gives up after this long unable to reach its target, or `never`.";
        "shared": Flag, Is("true"), "The group gives up together.";
        "reset": Flag, Is("true"), "With `false`, the NPC keeps its wounds and can always be hit and killed.";
        "pace": PACE, Is("run"), "`run` or `walk`, for going home.";
    }
    ATTACK "attack" {
        "range": OneOrList(&DISTANCE), Is("2m"), "How far the attack reaches between the bodies' edges, or `[shortest, longest]`.";
        "every": DURATION, Is("1.5s"), "The time between attacks.";
        "damage": HitPoints, Is("10"), "Health that an NPC loses. For players, the game server decides.";
        "windup": DURATION, Optional, "How long the attack takes to land.";
        "projectile": Text, Optional, "The archetype that carries the hit.";
        "lead": PERCENTAGE, Optional, "The share of a moving victim's travel that the projectile's aim allows for.";
        "shape": ATTACK_AREA, Optional, "The attack hits whoever is inside this shape when it lands.";
    }
    PROJECTILE "projectile" {
        "damage": HitPoints, Is("10"), "The damage of a hit, unless the firing ability gives its own.";
    }
    BREACH "breach" {
        "damage": HitPoints, Is("10"), "The damage of each hit on an obstacle. Hits come as often as the plain attack, or else once a second.";
    }
    TOUCH "touch" {
        "damage": HitPoints, Is("10"), "The damage of each contact.";
        "every": DURATION, Is("1s"), "The time between contacts that do damage.";
        "dies": Flag, Is("false"), "The NPC dies on contact.";
    }

    ABILITY "ability" + COMMON_EFFECTS {
        "range": OneOrList(&DISTANCE), Depends("`2m`; `10m` for a charge or a leap; `30m` for a projectile or an ally"), "A distance between the bodies' edges, or `[shortest, longest]`. Needs a line of sight too.";
        "target": WordsOf(|| words(&SELECTORS)), Optional, "Chooses the victim.";
        "radius": DISTANCE, Optional, "Also hits opponents and enemy players this near the victim, with no wall between.";
        "windup": DURATION, Optional, "How long the cast takes.";
        "cooldown": Range, Is("5s"), "A range, counted from landing or interruption.";
        "first": DURATION, Optional, "How far into a fight the ability is first ready.";
        "below": PERCENTAGE, Optional, "Usable only under this percentage of health.";
        "interruptible": Flag, Is("true"), "With `false`, the cast survives interrupts and silences, but not stuns or knockbacks.";
        "plays": Text, Depends("the ability's name"), "What clients see, until 0.5 s after landing.";
        "damage": HitPoints, Is("0"), "Health that an NPC loses. For players, the game server decides.";
        "heal": PERCENTAGE, Optional, "The percentage of full health that `self` or an `ally` regains.";
        "stun" | "root" | "silence": DURATION, Optional, "A duration. Affects only NPCs.";
        "slow": Mapping("slow"), Optional, "As in `{ by: 40%, for: 3s }`. Affects only NPCs.";
        "knockback": DISTANCE, Optional, "A distance. Affects only NPCs.";
        "projectile": Text, Optional, "The archetype that carries the hit.";
        "lead": PERCENTAGE, Optional, "The share of a moving victim's travel that the projectile's aim allows for.";
        "shape": ATTACK_AREA, Optional, "The ability is aimed as its wind-up begins, and hits whoever is inside when it lands. Not with `radius` or `projectile`. `none` removes an inherited shape.";
        "charge": Amount(Unit::Speed), Optional, "The NPC runs along its `line` at this speed, and hits each enemy as it passes.";
        "leap": Amount(Unit::Speed), Optional, "The NPC jumps into its `circle` at this speed, and the ability lands with it.";
        "linger": Mapping("linger"), Optional, "The shape stays, and hits again and again.";
        "apply" | "remove": OneOrList(&Text), Optional, "Modifiers for the NPCs that are hit, or else for the ally or the caster. `remove` comes first.";
    }
    ATTACK_SHAPE "attack_shape" {
        "cone": Angle, Optional, "The full angle of a cone, which starts at the NPC and is as long as the range.";
        "line": DISTANCE, Optional, "The width of a line, which starts at the NPC and is as long as the range.";
        "circle": DISTANCE, Optional, "The radius of a circle round the victim.";
    }
    LINGER "linger" {
        "for": DURATION, Required, "How long the shape stays after it lands.";
        "every": DURATION, Is("1s"), "The time between hits.";
    }
    SLOW "slow" {
        "by": PERCENTAGE, Required, "The share of its speed that the victim loses.";
        "for": DURATION, Required, "How long the victim is slowed.";
    }
    PHASE "phase" {
        "name": Text, Required, "The phase's name.";
        "below": PERCENTAGE, Optional, "The phase begins under this percentage of health. Not for the first phase.";
        "use": OneOrList(&Text), Depends("as in the previous phase"), "The abilities that are chosen automatically.";
        "enter": OneOrList(&Mapping("effect")), Optional, "Effects when the phase begins.";
        "timers": OneOrList(&Mapping("timer")), Optional, "Timers for this phase only.";
    }
    TIMER "timer" + EFFECT {
        "after": Range, Depends("as `every`"), "How far into the fight or phase the effects first happen.";
        "every": Range, Optional, "The time between repeats.";
    }
    HANDLERS "on" {
        "engage" | "reset" | "death": OneOrList(&Mapping("effect")), Optional, "Effects when the NPC starts to fight, resets or dies.";
        "ally_death": OneOrList(&Mapping("effect")), Optional, "Effects when another member of the group dies.";
    }
    EFFECT "effect" + COMMON_EFFECTS {
        "use": Text, Optional, "Starts an ability as soon as possible, ignoring its cooldown. Not in abilities, `death` or `reset`.";
        "heal": PERCENTAGE, Optional, "Restores a percentage of health. Not on `death` or `reset`.";
        "apply" | "remove": OneOrList(&Text), Optional, "Modifiers for the NPC itself. Not on `death`.";
    }
    COMMON_EFFECTS "common_effects" {
        "signal": Text, Optional, "Sends this name to game servers.";
        "summon": Text, Optional, "Spawns this archetype within a few metres.";
        "count": Whole(1), Is("1"), "How many NPCs to `summon`.";
        "dismiss": Flag, Optional, "With `true`, removes the NPC's summons.";
        "set" | "add": ASSIGNMENTS, Optional, "Change variables.";
    }

    COMBAT_LAYER "combat" + OTHER_BRAINS {
        "machine": MACHINE_BRAIN, Optional, "The layer's state machine, named or inline.";
    }
    OTHER_BRAINS "other_brains" {
        "tree": TREE_BRAIN, Optional, "A behaviour tree, named or inline, instead of `machine`.";
        "planner": PLANNER_BRAIN, Optional, "A goal planner, named or inline, instead of `machine`.";
    }
    VARIABLE "variable" {
        "initial": INITIAL, Required, "`true`, `false`, `nobody`, `nowhere`, a point, an area or a number, which also fixes the variable's type and unit.";
        "public": Flag, Is("false"), "Sends the variable to clients. Not for a place.";
    }
    SENSOR "sensor" {
        "when": Condition, Optional, "The condition whose result a true-or-false variable holds.";
        "read": PLACE, Optional, "The quantity, player or place that any other variable holds.";
        "every": DURATION, Is("0.5s"), "The time between readings.";
    }
    /// The keys that go with `do`, and mean the same in a state, a tree and a planner.
    TASK "task" {
        "pace": PACE, Optional, "`walk` or `run`.";
        "stance": WordsOf(|| words(STANCES)), Optional, "A `calm` NPC sleeps, a `combat` NPC thinks every tick, and a `returning` NPC ignores players and alerts.";
        "for": Range, Optional, "The action succeeds after this duration or range.";
        "plays": Text, Optional, "The action name that clients receive.";
        "distance": DISTANCE, Optional, "The distance for `go_to`, `follow`, `keep_away` or `take_cover`.";
        "who": Text, Optional, "Whom to `follow`: `owner`, `leader`, `target` or a variable.";
        "to": PLACE, Optional, "The place for `go_to` or `face`.";
        "route": Text, Optional, "The route for `take_route`.";
        "spots": List(&Mapping("spot")), Optional, "Rules for where to stand.";
    }
    /// In a tree, `timeout` is a decorator instead.
    TIMED_TASK "timed_task" + TASK {
        "timeout": DURATION, Optional, "The action fails after this long.";
    }
    USE "use" {
        "use": Text, Required, "The ability to use.";
    }
    NEAREST "nearest" {
        "nearest": Text, Required, "The faction whose nearest living NPC, within sight range, is the place.";
    }
    SPOT "spot" {
        "from": PLACE, Required, "A place, such as `target`, `home`, an area or a variable. The rule is ignored while that place is unknown.";
        "at_least" | "at_most": DISTANCE, Optional, "The allowed distance from that place.";
        "needs": Words(&["cover", "line_of_fire"]), Optional, "`cover` allows only spots hidden from that place, and `line_of_fire` only visible spots.";
        "prefer": Words(&["near", "far", "cover", "line_of_fire"]), Optional, "`near`, `far`, `cover` or `line_of_fire`.";
        "weight": Whole(1), Is("2"), "1 to 8. The best spot is 100 times as likely as the worst with 2, and 1,000 times with 3.";
    }

    MACHINE "machine" {
        "initial": Text, Required, "The state in which the NPC starts.";
        "death": Text, Optional, "The state of a dead NPC, which a main brain must have.";
        "settings": VALUES, Optional, "Named amounts, with defaults that an archetype may override.";
        "states": Named(&Mapping("state")), Required, "The states, by name.";
        "transitions": List(&Mapping("transition")), Optional, "The moves between states.";
    }
    STATE "state" + TIMED_TASK {
        "do": DO, Optional, "The action that the NPC performs in this state.";
        "tree": TREE_BRAIN, Optional, "A tree to run instead of `do`.";
        "planner": PLANNER_BRAIN, Optional, "A planner to run instead of `do`.";
        "with": VALUES, Optional, "Values for the settings of a named tree or planner.";
        "set" | "add": ASSIGNMENTS, Optional, "Change variables on entering the state.";
        "combat": Flag, Is("true"), "With `false`, the combat layer does not run in this state.";
    }
    TRANSITION "transition" {
        "from": OneOrList(&Text), Required, "The states to leave, or `any`.";
        "to": Text, Required, "The state to enter.";
        "when": Condition, Required, "The condition for the move.";
        "priority": Whole(0), Is("0"), "Higher priorities are tried first, and equal priorities in the file's order.";
    }

    TREE "tree" {
        "settings": VALUES, Optional, "Named amounts, with defaults that `with` or an archetype may override.";
        "root": Mapping("node"), Required, "The tree's top node.";
    }
    NODE "node" + NODE_KINDS + DECORATORS + TASK {
        "name": Text, Optional, "The node's name in explanations, and what an external action asks for.";
        "reactive": Flag, Is("true"), "With `false`, a `sequence` or `selector` does not check its earlier children again.";
        "with": VALUES, Optional, "Values for the settings of a named tree or planner.";
    }
    NODE_KINDS "node_kinds" {
        "do": DO, Optional, "Runs an action until it succeeds or fails.";
        "set" | "add": ASSIGNMENTS, Optional, "Alone, these change variables and succeed.";
        "sequence" | "selector": List(&Mapping("node")), Optional, "Run their children in order.";
        "parallel": List(&Mapping("node")), Optional, "Runs all children at once. Fails when any fails, and succeeds when all have. Only one child may move the NPC.";
        "race": List(&Mapping("node")), Optional, "Like `parallel`, but succeeds when any child does.";
        "tree": TREE_BRAIN, Optional, "Runs a named tree's `root`.";
        "planner": PLANNER_BRAIN, Optional, "Runs a plan and succeeds at its end. Fails if there is no plan.";
    }
    /// The keys that wrap any node, outermost first.
    DECORATORS "decorators" {
        "invert": Flag, Optional, "`true` swaps success and failure.";
        "when": Condition, Optional, "The node halts and fails whenever the condition is false. Alone, a true condition succeeds.";
        "cooldown": Range, Optional, "For this duration or range after starting, the node fails instead of starting again.";
        "chance": PERCENTAGE, Optional, "The node runs in this percentage of tries. After failing, it gets no new try until an action finishes or the tree stops reaching the node.";
        "timeout": DURATION, Optional, "The node fails after this long. On an action, each round of `repeat` is timed separately.";
        "repeat": Either(&[Whole(1), Words(&["forever"])]), Optional, "A count, or `forever`. Stops at a failure, or at a round that takes no time.";
    }

    PLANNER "planner" + PLANNER_TUNING {
        "goals": Named(&Mapping("goal")), Required, "What the NPC wants, by name.";
        "actions": Named(&Mapping("action")), Required, "The steps that a plan may take, by name.";
        "settings": VALUES, Optional, "Named amounts, with defaults that `with` or an archetype may override.";
    }
    PLANNER_TUNING "planner_tuning" {
        "hold": DURATION, Is("0.5s"), "The least time before a new plan replaces an action. Stuns, death, and outer transitions or branches ignore it.";
        "margin": Whole(0), Is("0"), "The lead in priority that another goal must exceed to take over.";
        "retry": DURATION, Is("2s"), "How long a failed action is left out of plans.";
        "replan": DURATION, Is("5s"), "How often to plan again while a goal is unmet.";
        "search": Whole(2), Is("256"), "The most states that the A* search expands for one goal.";
        "dispatch": Words(&["self", "external"]), Is("self"), "With `external`, actions without `do` are external.";
    }
    GOAL "goal" {
        "want": Condition, Required, "The condition that a plan should make true.";
        "when": Condition, Optional, "The goal counts only while this condition is true.";
        "priority": Whole(0), Is("0"), "Goals of higher priority are planned for first.";
    }
    PLANNER_ACTION "action" + TIMED_TASK {
        "do": DO, Is("wait"), "The action, with its keys. A `wait` without `for` or `gives` lasts one tick.";
        "needs": Condition, Optional, "The condition for running.";
        "gives": Condition, Optional, "Clauses, joined by `and`, that the action should make true. The action succeeds once they are.";
        "set" | "add": ASSIGNMENTS, Optional, "Changes made on success, which the planner foresees.";
        "cost": Whole(1), Is("1"), "A whole number.";
    }
}
