//! Converts an NPC's shaped attacks to and from their stored form.

use std::f32::consts::TAU;

use throng_proto::log::{self, aimed_shape::Kind, combat_state};
use throng_sim::{Aim, Archetype, CombatState, DashState, LingeringShape, NameHash};
use throng_spatial::{AimedShape, MAX_COORDINATE_M, Shape, Tick, Vec2};

use crate::convert::{finite, ground, point, read_who, vector, write_who};

pub fn save_aim(aim: &Aim) -> combat_state::Aim {
    let dash = aim.dash.as_ref().map(|dash| combat_state::Dash {
        start_tick: dash.starts_at.0,
        end: Some(dash.end.into()),
        swept_m: dash.swept_m,
        struck: dash.struck.iter().copied().map(write_who).collect(),
    });
    combat_state::Aim { area: Some(save_area(&aim.area)), start_tick: aim.starts_at.0, dash }
}

pub fn load_aim(stored: &combat_state::Aim) -> Option<Aim> {
    let dash = stored.dash.as_ref().map(|dash| DashState {
        starts_at: Tick(dash.start_tick),
        end: point(dash.end.unwrap_or_default()),
        swept_m: length(dash.swept_m),
        struck: dash
            .struck
            .iter()
            .take(CombatState::MAX_OPPONENTS)
            .filter_map(|&who| read_who(Some(who)))
            .collect(),
    });
    Some(Aim { area: load_area(stored.area?)?, starts_at: Tick(stored.start_tick), dash })
}

pub fn save_lingering(shape: &LingeringShape) -> combat_state::LingeringShape {
    combat_state::LingeringShape {
        ability: shape.ability.0,
        area: Some(save_area(&shape.area)),
        start_tick: shape.starts_at.0,
        landed_tick: shape.landed_at.0,
        next_hit_tick: shape.next_hit_at.0,
        end_tick: shape.ends_at.0,
    }
}

pub fn load_lingering(stored: &combat_state::LingeringShape) -> Option<LingeringShape> {
    Some(LingeringShape {
        ability: NameHash(stored.ability),
        area: load_area(stored.area?)?,
        starts_at: Tick(stored.start_tick),
        landed_at: Tick(stored.landed_tick),
        next_hit_at: Tick(stored.next_hit_tick),
        ends_at: Tick(stored.end_tick),
    })
}

/// Drops the shapes of the abilities that a push has removed, or has changed so that the shapes no longer fit them.
pub fn drop_outdated(combat: &mut CombatState, archetype: &Archetype) {
    let shaped = |name_hash| archetype.ability(name_hash)?.shaped;
    let cast = combat.cast.and_then(|cast| shaped(cast.ability));
    combat.aim.take_if(|aim| cast.is_none_or(|cast| cast.dash.is_some() != aim.dash.is_some()));
    combat.lingering.retain(|shape| shaped(shape.ability).is_some_and(|it| it.linger.is_some()));
}

fn save_area(area: &AimedShape) -> log::AimedShape {
    let (kind, length_m, width) = match area.shape {
        Shape::Cone { length_m, angle } => (Kind::Cone, length_m, angle),
        Shape::Line { length_m, width_m } => (Kind::Line, length_m, width_m),
        Shape::Circle { radius_m } => (Kind::Circle, radius_m, 0.0),
    };
    let (origin, direction) = (Some(area.origin.into()), vector(area.direction));
    log::AimedShape { kind: kind.into(), length_m, width, origin, direction }
}

fn load_area(stored: log::AimedShape) -> Option<AimedShape> {
    let (length_m, width, origin) = (length(stored.length_m), length(stored.width), stored.origin?);
    let shape = match stored.kind() {
        Kind::Unspecified => return None,
        Kind::Cone => Shape::Cone { length_m, angle: width.min(TAU) },
        Kind::Line => Shape::Line { length_m, width_m: width },
        Kind::Circle => Shape::Circle { radius_m: length_m },
    };
    let direction = Some(ground(stored.direction)).filter(|it| it.is_normalized()).unwrap_or(Vec2::X);
    Some(AimedShape { shape, origin: point(origin), direction })
}

fn length(metres: f32) -> f32 {
    finite(metres).clamp(0.0, MAX_COORDINATE_M)
}
