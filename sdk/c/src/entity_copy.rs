//! One entity, as of the last update.

use std::collections::VecDeque;

use throng_client::{Engine, Entity, EntityId, Fact, FactValue, Segment, Shape, Telegraph, Vec3, WorldTime};

use crate::types::*;

/// Earlier segments are kept because the render time is a few ticks behind the latest segment.
const MAX_EARLIER_SEGMENTS: usize = 8;

pub(crate) struct EntityCopy {
    entity: Entity,
    engine: Engine,
    /// Newest first.
    earlier_segments: VecDeque<Segment>,
}

impl EntityCopy {
    pub fn new(entity: &Entity, engine: Engine) -> EntityCopy {
        EntityCopy { entity: entity.clone(), engine, earlier_segments: VecDeque::new() }
    }

    /// Copies `new`, and returns the `THRONG_CHANGED_` bits for what differed.
    pub fn update_from(&mut self, new: &Entity) -> u32 {
        let old = &self.entity;
        let changes = [
            (THRONG_CHANGED_MOTION, old.segment() != new.segment()),
            (THRONG_CHANGED_ACTION, old.action() != new.action()),
            (THRONG_CHANGED_HEALTH, old.vitals().health != new.vitals().health),
            (THRONG_CHANGED_LIFE, old.vitals().life != new.vitals().life),
            (THRONG_CHANGED_ARCHETYPE, old.vitals().archetype != new.vitals().archetype),
            (THRONG_CHANGED_FACTS, old.blackboard() != new.blackboard()),
            (THRONG_CHANGED_FACING, old.facing() != new.facing() && old.segment() == new.segment()),
            (THRONG_CHANGED_TARGET, old.target() != new.target()),
            (THRONG_CHANGED_TELEGRAPHS, old.telegraphs().ne(new.telegraphs())),
            (THRONG_CHANGED_MODIFIERS, old.modifiers() != new.modifiers()),
        ];
        let changes = changes.iter().filter(|(_, differs)| *differs).map(|(bit, _)| bit).sum();
        if changes & THRONG_CHANGED_LIFE != 0 {
            self.earlier_segments.clear();
        } else if changes & THRONG_CHANGED_MOTION != 0 {
            self.earlier_segments.truncate(MAX_EARLIER_SEGMENTS - 1);
            self.earlier_segments.push_front(old.segment());
        }
        if changes != 0 {
            self.entity = new.clone();
        }
        changes
    }

    pub fn has_telegraph(&self, other: &Telegraph) -> bool {
        self.entity.telegraphs().any(|it| (it.starts_at, it.action) == (other.starts_at, other.action))
    }

    pub fn at(&self, time_s: f64, tick_hz: f64) -> ThrongEntity {
        let EntityCopy { entity, .. } = self;
        let ((kind, id), action, vitals) = (split(entity.id()), entity.action(), entity.vitals());
        let time = WorldTime::from_ticks(time_s * tick_hz);
        let (target_kind, target_id) = entity.target().map(split).unwrap_or_default();
        ThrongEntity {
            id,
            action_start_s: action.since.0 as f64 / tick_hz,
            kind,
            position: vector(entity.position_at(time)),
            velocity: vector(self.velocity_at(time_s, tick_hz)),
            health: f32::from(vitals.health) / f32::from(u8::MAX),
            archetype: vitals.archetype.into(),
            action: action.index.into(),
            life: vitals.life,
            plan_generation: entity.blackboard().map_or(0, |blackboard| blackboard.plan_generation),
            facing: vector(entity.forward_at(time)),
            target_kind,
            target_id,
            telegraph_count: entity.telegraphs_at(time).count() as u32,
            modifier_count: entity.modifiers().len() as u32,
        }
    }

    /// The velocity comes from the segment, not from two positions, so that a teleport or a correction does not turn
    /// the character round.
    fn velocity_at(&self, time_s: f64, tick_hz: f64) -> Vec3 {
        let segments = std::iter::once(self.entity.segment()).chain(self.earlier_segments.iter().copied());
        let mut with_ages =
            segments.map(|segment| (segment, (time_s - segment.start().0 as f64 / tick_hz) as f32));
        let Some((segment, age_s)) = with_ages.find(|(_, age_s)| *age_s >= 0.0) else { return Vec3::ZERO };
        let (delta, speed) = (segment.to() - segment.from(), segment.speed().metres_per_second());
        let length_m = self.engine.ground(delta).length() / self.engine.units_per_metre();
        if age_s * speed < length_m { delta * (speed / length_m) } else { Vec3::ZERO }
    }

    pub fn facts(&self) -> impl ExactSizeIterator<Item = ThrongFact> {
        self.entity.blackboard().map_or(&[][..], |blackboard| &blackboard.facts).iter().map(flatten)
    }

    pub fn telegraphs_at(&self, time_s: f64, tick_hz: f64) -> Vec<ThrongTelegraph> {
        let telegraphs = self.entity.telegraphs_at(WorldTime::from_ticks(time_s * tick_hz));
        telegraphs.map(|telegraph| flatten_telegraph(&telegraph, tick_hz)).collect()
    }

    pub fn modifiers(&self, tick_hz: f64) -> impl ExactSizeIterator<Item = ThrongModifier> {
        self.entity.modifiers().iter().map(move |active| ThrongModifier {
            end_s: active.ends_at.map_or(0.0, |tick| tick.0 as f64 / tick_hz),
            index: active.modifier.into(),
            stacks: active.stacks.into(),
        })
    }
}

pub(crate) fn vector(Vec3 { x, y, z }: Vec3) -> ThrongVector {
    ThrongVector { x, y, z }
}

fn flatten_telegraph(telegraph: &Telegraph, tick_hz: f64) -> ThrongTelegraph {
    let (shape, length_m, width_m, angle_radians) = match telegraph.shape {
        Shape::Circle { radius_m } => (ThrongShape::Circle, radius_m, 0.0, 0.0),
        Shape::Cone { length_m, angle } => (ThrongShape::Cone, length_m, 0.0, angle),
        Shape::Line { length_m, width_m } => (ThrongShape::Line, length_m, width_m, 0.0),
    };
    let [start_s, lands_s, end_s] =
        [telegraph.starts_at, telegraph.lands_at, telegraph.ends_at].map(|tick| tick.0 as f64 / tick_hz);
    ThrongTelegraph {
        start_s,
        lands_s,
        end_s,
        shape,
        origin: vector(telegraph.origin),
        direction_x: telegraph.direction.x,
        direction_y: telegraph.direction.y,
        length_m,
        width_m,
        angle_radians,
        progress: telegraph.progress,
        action: telegraph.action.into(),
        is_helpful: telegraph.is_helpful.into(),
    }
}

pub(crate) fn split(id: EntityId) -> (ThrongKind, u64) {
    match id {
        EntityId::Npc(id) => (ThrongKind::Npc, id.0),
        EntityId::Player(id) => (ThrongKind::Player, id.0),
    }
}

fn flatten(fact: &Fact) -> ThrongFact {
    let blank = ThrongFact { index: fact.index.into(), ..ThrongFact::default() };
    match fact.value {
        FactValue::Flag(flag) => ThrongFact { kind: ThrongFactKind::Flag, flag: flag.into(), ..blank },
        FactValue::Number(number) => ThrongFact { kind: ThrongFactKind::Number, number, ..blank },
        FactValue::Player(player) => {
            ThrongFact { kind: ThrongFactKind::Player, player: player.unwrap_or_default().0, ..blank }
        }
    }
}
