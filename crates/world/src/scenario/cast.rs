//! A scenario's NPCs and players, and the names by which its steps and expectations find them.

use std::ops::Range;

use throng_sim::{Archetype, Manner, Placement, Rules, Spawner};
use throng_spatial::{NpcId, PlayerId, Rect, Vec2};

use super::{Reader, choose};
use crate::limits;
use crate::places::read_point;
use crate::syntax::{Fields, Unit, Value, fold};

const GROUP_KEYS: &[&str] = &["archetype", "at", "route", "size", "spread", "respawn"];
const MAX_NPCS: usize = 64;
const MAX_PLAYERS: usize = 64;
const DEFAULT_SPREAD_M: f32 = 4.0;
/// These stand where a name could.
const RESERVED: [&str; 3] = ["home", "nobody", "world"];

/// One NPC.
pub struct Member {
    /// Its group's, with `.1`, `.2` and so on if that has several.
    pub name: String,
    pub id: NpcId,
}

pub struct Player {
    pub name: String,
    pub id: PlayerId,
    /// `None` if it joins later.
    pub start: Option<Vec2>,
}

/// What a name stands for.
#[derive(Clone)]
pub(super) enum Role<'w> {
    /// Indexes of [`Cast::npcs`]. The archetype is unknown if it or the world is broken.
    Npcs(Range<usize>, Option<&'w Archetype>),
    Player(usize),
}

pub(super) struct Cast<'w> {
    pub reader: &'w Reader<'w>,
    pub npcs: Vec<Member>,
    pub players: Vec<Player>,
    pub spawners: Vec<Spawner>,
    roles: Vec<(String, Role<'w>)>,
}

impl<'w> Cast<'w> {
    pub fn read(reader: &'w Reader<'w>, scenario: &Fields) -> Cast<'w> {
        let mut cast =
            Cast { reader, npcs: Vec::new(), players: Vec::new(), spawners: Vec::new(), roles: Vec::new() };
        if let Some(npcs) = scenario.require("npcs") {
            let groups = npcs.entries();
            if groups.is_empty() && (npcs.is_map() || npcs.as_text().is_none() && npcs.as_list().is_none()) {
                npcs.report("a scenario needs at least one NPC");
            }
            for (name, group) in groups {
                cast.add_group(name, group);
                if cast.npcs.len() > MAX_NPCS {
                    name.report(format!("more NPCs than the limit of {MAX_NPCS}"));
                    break;
                }
            }
        }
        for (name, start) in scenario.get("players").map(Value::entries).unwrap_or_default() {
            if cast.players.len() == MAX_PLAYERS {
                name.report(format!("more players than the limit of {MAX_PLAYERS}"));
                break;
            }
            cast.add_player(name, start);
        }
        cast
    }

    fn new_name<'a>(&self, key: Value<'a>) -> Option<&'a str> {
        let name = key.name()?;
        if name.contains('.') {
            key.fail("a name cannot hold `.`, which picks a member of a group")
        } else if RESERVED.contains(&fold(name).as_str()) || self.roles.iter().any(|(it, _)| key.is_word(it))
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
            read_point(start, self.reader.bounds())
        } else {
            start.mismatch("a point `[x, y]` or `absent`")
        };
        let (Some(name), index) = (self.new_name(name), self.players.len()) else { return };
        self.roles.push((name.to_owned(), Role::Player(index)));
        self.players.push(Player { name: name.to_owned(), id: PlayerId(index as u64 + 1), start });
    }

    /// A broken group keeps its name, so that references to it raise no further problem.
    fn add_group(&mut self, name: Value, group: Value) {
        let (Some(name), fields) = (self.new_name(name), group.fields(GROUP_KEYS)) else { return };
        let size = fields.as_ref().map_or(1, |it| it.or("size", 1, |size| size.whole(1..=MAX_NPCS as u64)));
        let first = self.npcs.len();
        let first_id = NpcId((first as u64 + 1) << limits::SPAWNER_NPC_BITS);
        let spawner = fields.and_then(|fields| self.spawner(&fields, name, first_id, size as u16));
        let archetype = (self.reader.world.zip(spawner.as_ref()))
            .map(|(world, spawner)| &world.rules.archetypes[usize::from(spawner.archetype)]);
        self.spawners.extend(spawner);
        self.roles.push((name.to_owned(), Role::Npcs(first..first + size as usize, archetype)));
        for number in 0..size {
            let (mut member, index) = (name.to_owned(), self.npcs.len());
            if size > 1 {
                member = format!("{name}.{}", number + 1);
                self.roles.push((member.clone(), Role::Npcs(index..index + 1, archetype)));
            }
            self.npcs.push(Member { name: member, id: NpcId(first_id.0 + number) });
        }
    }

    fn spawner(&self, fields: &Fields, name: &str, first_id: NpcId, size: u16) -> Option<Spawner> {
        let rules = self.reader.world.map(|world| &*world.rules);
        let reach_m = rules.map_or(limits::RANGE_M as f32, |rules| rules.reach_m);
        let spread_m =
            fields.or("spread", DEFAULT_SPREAD_M.min(reach_m), |it| it.metres(0.0..=reach_m.into()));
        let respawn = fields.get("respawn").filter(|respawn| !respawn.is_word("never"));
        let respawn = respawn.and_then(|respawn| respawn.interval(Unit::Duration));
        let archetype = fields.require("archetype").zip(rules).and_then(|(archetype, rules)| {
            choose(archetype, "archetype", &rules.archetypes.iter().map(|it| &*it.name).collect::<Vec<_>>())
        });
        let placement = match fields.one_of(&["at", "route"])? {
            None => return fields.lacks("say where it starts, with `at` or `route`"),
            Some(("at", at)) => {
                read_point(at, self.reader.bounds()).map(|at| Placement::Area(Rect::new(at, at)))?
            }
            Some((_, route)) => {
                let index =
                    choose(route, "route", &rules?.routes.iter().map(|it| &*it.name).collect::<Vec<_>>())?;
                let Archetype { name, walk, run, .. } = &rules?.archetypes[archetype?];
                if walk.0.min(run.0) == 0 {
                    return route
                        .fail(format!("to follow a route, `{name}` needs `walk` and `run` above 0m/s"));
                }
                Placement::Route(index)
            }
        };
        let (archetype, rate) = (archetype? as u16, rules?.rate);
        let (name, respawn) = (name.to_owned(), respawn.map(|respawn| respawn.ticks(rate)));
        let reserve =
            Rules::reserve([rules?.archetypes[usize::from(archetype)].script.summons].into_iter(), size);
        let (size, manner) = (size + reserve, Manner { reserve, ..Manner::default() });
        Some(Spawner {
            name,
            first_id,
            archetype,
            placement,
            groups: 1,
            size,
            spread_m,
            respawn,
            map: 0,
            manner,
        })
    }

    fn find(&self, name: Value, what: &str, fits: impl Fn(&Role) -> bool) -> Option<Role<'w>> {
        let (names, roles): (Vec<&str>, Vec<&Role>) = self
            .roles
            .iter()
            .filter(|(_, role)| fits(role))
            .map(|(name, role)| (name.as_str(), role))
            .unzip();
        choose(name, what, &names).map(|index| roles[index].clone())
    }

    pub fn anyone(&self, name: Value) -> Option<Role<'w>> {
        self.find(name, "NPC or player", |_| true)
    }

    /// A group, or one of its members.
    pub fn group(&self, name: Value) -> Option<(Range<usize>, Option<&'w Archetype>)> {
        match self.find(name, "NPC", |role| matches!(role, Role::Npcs(..)))? {
            Role::Npcs(members, archetype) => Some((members, archetype)),
            Role::Player(_) => None,
        }
    }

    pub fn player(&self, name: Value) -> Option<usize> {
        choose(name, "player", &self.players.iter().map(|player| &*player.name).collect::<Vec<_>>())
    }

    pub fn player_or_nobody(&self, name: Value) -> Option<Option<PlayerId>> {
        if name.is_word("nobody") {
            Some(None)
        } else {
            self.player(name).map(|it| Some(self.players[it].id))
        }
    }

    /// The one NPC of `members`, which `name` stands for.
    pub fn single(&self, name: Value, members: Range<usize>) -> Option<usize> {
        match members.len() {
            1 => Some(members.start),
            _ => {
                name.fail(format!("this is a group; name one member, as `{}`", self.npcs[members.start].name))
            }
        }
    }
}
