//! Reads when a spawner's groups appear: its `waves`, and the keys with which it follows play.

use throng_sim::{FactCondition, NameHash, Ring, SpawnPlan, Toward, Waves};
use throng_spatial::TickRate;

use crate::map::CompiledMap;
use crate::syntax::{Fields, Unit, Value, unknown};
use crate::{keys, limits};

const PLAN_KEYS: [&str; 7] = ["when", "per_player", "min_groups", "near", "ring", "remove_beyond", "toward"];
/// The default `remove_beyond`, as a multiple of the ring's outer distance.
const REMOVE_BEYOND_SHARE: f32 = 1.5;

pub struct PlanReader<'a> {
    /// Compiles a spawner's `when`.
    pub compile_condition: &'a dyn Fn(Value) -> Option<FactCondition>,
    pub view_m: f32,
    pub rate: TickRate,
}

impl PlanReader<'_> {
    /// The spawner's timetable of waves, and its plan.
    pub fn read(&self, fields: &Fields, map: &CompiledMap) -> (Option<Waves>, Option<SpawnPlan>) {
        let has = |key| fields.get(key).is_some();
        let (waves, commanded_groups) =
            fields.get("waves").map(|waves| self.read_waves(waves, has("per_player"))).unwrap_or_default();
        if commanded_groups.is_none() && !PLAN_KEYS.into_iter().any(has) {
            return (waves, None);
        }
        if has("ring") {
            fields.forbid(["route", "min_groups", "near"], "`ring`");
            if let Some(respawn) = fields.get("respawn").filter(|respawn| respawn.is_word("never")) {
                respawn.report("a `ring` replaces its dead; for groups that come once, give it `waves`");
            } else if !has("per_player") && !has("waves") {
                fields.fail_missing::<()>(
                    "a `ring` needs `per_player` or `waves`, to say how many groups come",
                );
            } else if !has("groups") && !has("waves") {
                fields.fail_missing::<()>(
                    "a `ring` needs `groups`, the most that may be alive for all players",
                );
            }
        } else {
            fields.forbid(["remove_beyond"], "a spawner that has no `ring`");
            if !has("per_player") {
                fields.forbid(["min_groups", "near"], "a spawner that has no `per_player`");
            } else if has("waves") {
                fields.forbid(["min_groups"], "`waves`; give the waves `groups`");
            } else if !has("groups") {
                fields.fail_missing::<()>("`per_player` needs `groups`, the most that may be alive");
            }
        }
        if has("toward") && !has("ring") && !has("waves") {
            fields.forbid(["route"], "`toward`");
        }
        let count = |key, least| fields.or(key, 0, |count| count.whole(least..=limits::NPCS)) as u32;
        let plan = SpawnPlan {
            when: fields.get("when").and_then(self.compile_condition),
            per_player: count("per_player", 1),
            min_groups: count("min_groups", 0),
            near_m: fields.or("near", self.view_m, |near| self.read_near(near)),
            ring: fields.get("ring").and_then(|ring| self.read_ring(ring, fields, map)),
            commanded_groups,
            toward: fields.get("toward").and_then(|toward| read_toward(toward, has("ring"), map)),
        };
        (waves, Some(plan))
    }

    /// A timetable, or else the size of the waves that come on command.
    fn read_waves(&self, value: Value, grows: bool) -> (Option<Waves>, Option<u32>) {
        let Some(fields) = value.fields(keys::WAVES) else { return (None, None) };
        let groups = fields.or("groups", u64::from(!grows), |groups| groups.whole(1..=limits::NPCS)) as u32;
        let ticks = |value: Value| Some(self.rate.ticks(value.seconds()? as f32));
        let Some(every) = fields.get("every") else {
            if ["first", "count"].iter().any(|key| fields.get(key).is_some()) {
                fields.require("every");
            }
            return (None, Some(groups));
        };
        let timetable = ticks(every).map(|every_ticks| Waves {
            first_ticks: fields.or("first", every_ticks, ticks),
            every_ticks,
            groups,
            count: fields.get("count").and_then(|it| it.whole(1..=limits::REPEATS)).map(|count| count as u32),
        });
        (timetable, None)
    }

    /// A region knows only the players that could see into it.
    fn read_near(&self, near: Value) -> Option<f32> {
        match near.metres(Unit::Distance.limits())? {
            near_m if near_m <= self.view_m => Some(near_m),
            near_m => {
                near.fail(format!("`near` ({near_m}m) must fit in the world's `view` ({}m)", self.view_m))
            }
        }
    }

    fn read_ring(&self, value: Value, fields: &Fields, map: &CompiledMap) -> Option<Ring> {
        let range = value.interval(Unit::Distance)?;
        if !range.is_range() || range.max > limits::RANGE_M {
            return value.fail(format!(
                "a ring is a range of distances up to {}m, as in `40m..70m`",
                limits::RANGE_M
            ));
        }
        let (min_m, max_m, sight_m) = (range.min as f32, range.max as f32, Ring::sight_m(self.view_m));
        if max_m <= sight_m && map.terrain.as_ref().is_some_and(|terrain| !terrain.has_walls()) {
            value.warn(format!(
                "players see this whole ring, so only obstacles can hide its NPCs; reach past {}m, or lower the world's `view`",
                sight_m.ceil()
            ));
        }
        let remove_m = fields.or("remove_beyond", REMOVE_BEYOND_SHARE * max_m, |beyond| {
            match beyond.metres(Unit::Distance.limits())? {
                remove_m if remove_m > max_m => Some(remove_m),
                _ => {
                    beyond.fail(format!("`remove_beyond` must be above the ring's outer distance ({max_m}m)"))
                }
            }
        });
        Some(Ring { min_m, max_m, remove_m })
    }
}

fn read_toward(value: Value, has_ring: bool, map: &CompiledMap) -> Option<Toward> {
    let (name, areas) = (value.text()?, &map.places.areas);
    match areas.index_of(name) {
        _ if value.is_word("player") && has_ring => Some(Toward::Player),
        Some(index) => Some(Toward::Area(NameHash::of(areas.name(index)))),
        None if value.is_word("player") => {
            value.fail("only the groups of a `ring` have a player; name an area")
        }
        None if map.is_broken() => None,
        None => {
            value.fail_with(|| unknown("area", name, &areas.names().chain(["player"]).collect::<Vec<_>>()))
        }
    }
}
