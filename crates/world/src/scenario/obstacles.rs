//! Parses the steps that place, damage and remove obstacles, and the checks on an obstacle.

use std::ops::RangeInclusive;

use throng_spatial::{Footprint, Obstacle, Vec2};

use super::actors::Actors;
use super::{Bound, Check, SourceLocation, StepKind};
use crate::quantities::{read_degrees, read_points};
use crate::syntax::{Fields, Unit, Value};

/// The keys of an expectation that only an obstacle takes. An obstacle also takes `health`.
pub(super) const CHECK_KEYS: [&str; 3] = ["stands", "hits", "falls"];
/// On a level, the height of an obstacle whose `area` is flat.
pub const DEFAULT_OBSTACLE_HEIGHT_M: f32 = 3.0;
const RADIUS_M: RangeInclusive<f64> = Obstacle::MIN_SIDE_M as f64..=Obstacle::MAX_SIDE_M as f64 / 2.0;

/// A check of one obstacle, as the game server knows it.
pub enum ObstacleCheck {
    Stands(bool),
    HealthPoints(Bound),
    /// A share of full health.
    HealthShare(Bound),
    Hits(Bound),
    Falls(Bound),
}

/// Reads a `place` step.
pub(super) fn read_placement(actors: &Actors, name: Value, fields: &Fields) -> Option<StepKind> {
    let (id, written) = (actors.find_obstacle(name), fields.require("area")?);
    let area = match written.as_text() {
        Some(_) => actors.reader.area(written).map(|(_, area)| area),
        None => actors.reader.coordinates().area(written),
    };
    let health =
        fields.get("health").and_then(|it| it.amount(Unit::Plain, 0.01..=Obstacle::MAX_HEALTH.into()));
    let blocks_sight = fields.or("blocks_sight", true, Value::flag);
    let (area, size) = (area?, area?.rect.size());
    let footprint = match fields.get("radius") {
        Some(_) if size != Vec2::ZERO => {
            return written.fail("with `radius`, `area` is the circle's centre: a point");
        }
        Some(radius) => {
            fields.forbid(["turn"], "a circle");
            Footprint::Circle { radius_m: radius.metres(RADIUS_M)? }
        }
        None if size == Vec2::ZERO => {
            return written.fail("give a box with `from` and `to`, or add a `radius`");
        }
        None => Footprint::Box { size, angle: fields.or("turn", 0.0, read_degrees).to_radians() },
    };
    let high_m = if area.low_m == area.high_m { area.low_m + DEFAULT_OBSTACLE_HEIGHT_M } else { area.high_m };
    let obstacle = Obstacle {
        low_m: area.low_m,
        high_m,
        blocks_sight,
        ..Obstacle::new(id?, area.rect.centre(), footprint)
    };
    let obstacle = health.map_or(obstacle, |full| obstacle.with_health(full as f32));
    written.check(obstacle.check().map_err(|error| error.to_string()))?;
    Some(StepKind::PlaceObstacle(obstacle))
}

/// Reads a `hit` step on the obstacle `id`.
pub(super) fn read_hit(actors: &Actors, id: u64, fields: &Fields) -> Option<StepKind> {
    fields.forbid(["threat"], "a hit on an obstacle");
    let by = fields.get("by").and_then(|by| actors.player_or_nobody(by)).flatten();
    Some(StepKind::DamageObstacle { id, amount: read_points(fields.require("damage")?)?, by })
}

pub(super) fn read_checks(
    actors: &Actors,
    name: Value,
    fields: &Fields,
) -> Option<Vec<(Check, SourceLocation)>> {
    let id = actors.obstacle(name);
    let written: Vec<_> =
        CHECK_KEYS.into_iter().chain(["health"]).filter_map(|key| Some((key, fields.get(key)?))).collect();
    if written.is_empty() {
        return fields.fail_missing("say what to expect, with `stands`, `health`, `hits` or `falls`");
    }
    let read = |(key, value): (&str, Value)| {
        let check = match key {
            "stands" => ObstacleCheck::Stands(value.flag()?),
            "hits" => ObstacleCheck::Hits(Bound::read_count(value)?),
            "falls" => ObstacleCheck::Falls(Bound::read_count(value)?),
            _ if value.as_text().is_some_and(|text| text.contains('%')) => {
                ObstacleCheck::HealthShare(Bound::read(value, Unit::Percentage)?)
            }
            _ => ObstacleCheck::HealthPoints(Bound::read(value, Unit::Plain)?),
        };
        Some((Check::Obstacle(check, id?), actors.reader.location(value)))
    };
    let checks: Vec<_> = written.into_iter().map(read).collect();
    checks.into_iter().collect()
}
