//! A scenario's NPCs, players and obstacles, and the names by which its steps and expectations find them.

use std::ops::Range;
use std::rc::Rc;

use throng_sim::{Archetype, Placement};
use throng_spatial::{NpcId, PlayerId, Vec2, Vec3};

use super::groups::{self, GroupSpawner};
use super::{MAX_NPCS, Reader, choose, steps};
use crate::limits;

use crate::syntax::{Fields, Value, fold};

const MAX_PLAYERS: usize = 64;
/// Keywords that may appear in place of a name, and so cannot be names.
const RESERVED: [&str; 4] = ["home", "nobody", "world", "nearest"];

/// One NPC of a scenario.
pub struct Member {
    /// The group's name, followed by `.1`, `.2` and so on if the group has several members.
    pub name: String,
    /// `None` if a step spawns the NPC.
    pub id: Option<NpcId>,
}

/// A group that the game server spawns.
pub struct Spawn {
    /// Indexes into the scenario's NPCs.
    pub members: Range<usize>,
    pub archetype: String,
    pub position: Vec3,
    pub heading: Vec2,
    pub owner: Option<PlayerId>,
}

/// An index into the scenario's NPCs or players.
#[derive(Clone, Copy)]
pub enum Actor {
    Npc(usize),
    Player(usize),
}

pub struct Player {
    pub name: String,
    pub id: PlayerId,
    /// The starting position. `None` if the player joins later.
    pub start: Option<Vec3>,
}

/// What a name in a scenario refers to.
#[derive(Clone)]
pub(super) enum ActorName<'w> {
    /// Indexes into [`Actors::npcs`], and the archetypes that those NPCs can have.
    Npcs(Range<usize>, Archetypes<'w>),
    Player(usize),
}

/// One archetype, or those of a pool or a roster. `None` if the group or the world has errors.
pub(super) type Archetypes<'w> = Option<Rc<[&'w Archetype]>>;

impl<'w> ActorName<'w> {
    pub fn npcs(self) -> Option<(Range<usize>, Archetypes<'w>)> {
        match self {
            ActorName::Npcs(members, archetypes) => Some((members, archetypes)),
            ActorName::Player(_) => None,
        }
    }
}

pub(super) struct Actors<'w> {
    pub reader: &'w Reader<'w>,
    pub npcs: Vec<Member>,
    pub players: Vec<Player>,
    pub spawners: Vec<GroupSpawner>,
    pub spawns: Vec<Spawn>,
    pub obstacles: Vec<String>,
    actor_names: Vec<(String, ActorName<'w>)>,
}

impl<'w> Actors<'w> {
    pub fn read(reader: &'w Reader<'w>, scenario: &Fields) -> Actors<'w> {
        let (npcs, players, spawners, spawns, obstacles, actor_names) = Default::default();
        let mut actors = Actors { reader, npcs, players, spawners, spawns, obstacles, actor_names };
        for (name, start) in scenario.get("players").map(Value::entries).unwrap_or_default() {
            if actors.players.len() == MAX_PLAYERS {
                name.report(format!("more players than the limit of {MAX_PLAYERS}"));
                break;
            }
            actors.add_player(name, start);
        }
        let spawned = steps::spawned(scenario.get("steps"));
        if let Some(npcs) = scenario.require("npcs") {
            let groups = npcs.entries();
            if groups.is_empty() && (npcs.is_map() || npcs.as_text().is_none() && npcs.as_list().is_none()) {
                npcs.report("a scenario needs at least one NPC");
            }
            for (name, group) in groups {
                actors.add_group(name, group, spawned.iter().any(|it| name.is_word(it)));
                if actors.npcs.len() > MAX_NPCS {
                    name.report(format!("more NPCs than the limit of {MAX_NPCS}"));
                    break;
                }
            }
        }
        for name in steps::placed(scenario.get("steps")) {
            if actors.find_obstacle(name).is_none() {
                actors.obstacles.extend(actors.new_name(name).map(str::to_owned));
            }
        }
        actors
    }

    fn new_name<'a>(&self, key: Value<'a>) -> Option<&'a str> {
        let name = key.name()?;
        if name.contains('.') {
            key.fail("a name cannot hold `.`, which picks a member of a group")
        } else if RESERVED.contains(&fold(name).as_str())
            || self.actor_names.iter().any(|(it, _)| key.is_word(it))
        {
            key.fail(format!("`{name}` already means something in this scenario; rename this one"))
        } else {
            Some(name)
        }
    }

    fn add_player(&mut self, name: Value, start: Value) {
        let start = if start.is_word("absent") {
            None
        } else if start.as_list().is_some() {
            self.reader.coordinates().point(start)
        } else {
            start.mismatch("a point `[x, y]` or `absent`")
        };
        let (Some(name), index) = (self.new_name(name), self.players.len()) else { return };
        self.actor_names.push((name.to_owned(), ActorName::Player(index)));
        self.players.push(Player { name: name.to_owned(), id: PlayerId(index as u64 + 1), start });
    }

    /// A group with errors keeps its name, so that references to it cause no further errors.
    fn add_group(&mut self, key: Value, group: Value, is_spawned: bool) {
        let (Some(name), fields) = (self.new_name(key), group.fields(groups::KEYS)) else { return };
        let first = self.npcs.len();
        let first_id = NpcId((first as u64 + 1) << limits::SPAWNER_NPC_BITS);
        let read = fields.as_ref().and_then(|fields| GroupSpawner::read(self.reader, fields, name, first_id));
        let archetypes: Archetypes = self.reader.world.zip(read.as_ref()).map(|(world, read)| {
            read.spawner.archetypes().map(|index| &world.rules.archetypes[usize::from(index)]).collect()
        });
        let ids: Vec<_> = match &read {
            Some(read) => read.ids().take(MAX_NPCS + 1).map(|id| (!is_spawned).then_some(id)).collect(),
            None => vec![None; fields.as_ref().map_or(1, groups::apparent_size)],
        };
        if self.npcs.iter().any(|npc| npc.id.is_some() && ids.binary_search(&npc.id).is_ok()) {
            key.report("an earlier group already holds these NPCs");
        }
        let members = first..first + ids.len();
        match fields {
            Some(fields) if is_spawned => {
                self.add_spawn(&fields, members.clone(), read.zip(archetypes.clone()))
            }
            fields => {
                fields.inspect(|it| it.forbid(["owner"], "a group that no `spawn` step brings in"));
                self.spawners.extend(read);
            }
        }
        self.actor_names.push((name.to_owned(), ActorName::Npcs(members.clone(), archetypes.clone())));
        for (index, id) in members.clone().zip(ids) {
            let mut member = name.to_owned();
            if members.len() > 1 {
                member = format!("{name}.{}", index - first + 1);
                self.actor_names
                    .push((member.clone(), ActorName::Npcs(index..index + 1, archetypes.clone())));
            }
            self.npcs.push(Member { name: member, id });
        }
    }

    fn add_spawn(
        &mut self,
        fields: &Fields,
        members: Range<usize>,
        like: Option<(GroupSpawner, Rc<[&Archetype]>)>,
    ) {
        fields.forbid(
            [
                "spawner",
                "pool",
                "members",
                "area",
                "route",
                "groups",
                "spread",
                "respawn",
                "formation",
                "variables",
            ],
            "a group that a step spawns",
        );
        let owner = fields.get("owner").and_then(|owner| self.player_id(owner));
        if let Some((GroupSpawner { spawner, .. }, archetypes)) = like
            && let Placement::Area(area) = spawner.placement
        {
            let height_m =
                if self.reader.coordinates().has_floors { area.high_m } else { spawner.options.floor_m };
            let (archetype, position) = (archetypes[0].name.clone(), area.rect.min.extend(height_m));
            self.spawns.push(Spawn { members, archetype, position, heading: spawner.options.heading, owner });
        }
    }

    fn find(&self, name: Value, what: &str, fits: impl Fn(&ActorName) -> bool) -> Option<ActorName<'w>> {
        let (names, actor_names): (Vec<&str>, Vec<&ActorName>) = self
            .actor_names
            .iter()
            .filter(|(_, actor_name)| fits(actor_name))
            .map(|(name, actor_name)| (name.as_str(), actor_name))
            .unzip();
        choose(name, what, &names).map(|index| actor_names[index].clone())
    }

    pub fn find_any(&self, name: Value) -> Option<ActorName<'w>> {
        self.find(name, "NPC or player", |_| true)
    }

    /// Looks up a group, or one member of a group.
    pub fn group(&self, name: Value) -> Option<(Range<usize>, Archetypes<'w>)> {
        self.find(name, "NPC", |actor_name| matches!(actor_name, ActorName::Npcs(..)))?.npcs()
    }

    /// Looks up a whole group, and returns its index in `spawns`.
    pub fn spawn(&self, name: Value) -> Option<usize> {
        let (members, archetypes) = self.group(name)?;
        let index = archetypes.map(|_| self.spawns.iter().position(|spawn| spawn.members == members))?;
        index.or_else(|| name.fail("`spawn` takes a whole group that has `at`"))
    }

    /// Looks up a whole group whose spawner takes waves on command, and returns the spawner's name and first NPC's id.
    pub fn wave_spawner(&self, name: Value) -> Option<(String, NpcId)> {
        self.group(name)?.1?;
        let found =
            self.spawners.iter().map(|it| &it.spawner).find(|it| name.is_word(&it.name) && it.is_directed());
        found.map(|spawner| (spawner.name.clone(), spawner.first_id)).or_else(|| {
            name.fail("`wave` takes a whole group whose `spawner` has a `ring`, or `waves` without `every`")
        })
    }

    /// The id of the obstacle with this name. Reports nothing if there is none.
    pub fn find_obstacle(&self, name: Value) -> Option<u64> {
        self.obstacles.iter().position(|it| name.is_word(it)).map(|index| index as u64 + 1)
    }

    pub fn obstacle(&self, name: Value) -> Option<u64> {
        let names: Vec<_> = self.obstacles.iter().map(String::as_str).collect();
        choose(name, "obstacle", &names).map(|index| index as u64 + 1)
    }

    pub fn is_player(&self, name: Value) -> bool {
        self.players.iter().any(|player| name.is_word(&player.name))
    }

    pub fn player_id(&self, name: Value) -> Option<PlayerId> {
        self.player(name).map(|index| self.players[index].id)
    }

    pub fn player(&self, name: Value) -> Option<usize> {
        choose(name, "player", &self.players.iter().map(|player| &*player.name).collect::<Vec<_>>())
    }

    pub fn player_or_nobody(&self, name: Value) -> Option<Option<PlayerId>> {
        if name.is_word("nobody") { Some(None) } else { self.player_id(name).map(Some) }
    }

    /// Looks up a player or a single NPC.
    pub fn actor(&self, name: Value) -> Option<Actor> {
        match self.find_any(name)? {
            ActorName::Player(player) => Some(Actor::Player(player)),
            ActorName::Npcs(members, _) if members.len() == 1 => Some(Actor::Npc(members.start)),
            ActorName::Npcs(members, _) => {
                name.fail(format!("this is a group; name one member, as `{}`", self.npcs[members.start].name))
            }
        }
    }

    /// The name of a player or of one NPC as the scenario spells it, or `nobody`.
    pub fn name_or_nobody(&self, name: Value) -> Option<String> {
        if name.is_word("nobody") {
            return Some("nobody".to_owned());
        }
        Some(match self.actor(name)? {
            Actor::Npc(npc) => self.npcs[npc].name.clone(),
            Actor::Player(player) => self.players[player].name.clone(),
        })
    }

    pub fn names(&self) -> Vec<&str> {
        self.npcs
            .iter()
            .map(|npc| &*npc.name)
            .chain(self.players.iter().map(|player| &*player.name))
            .collect()
    }
}
