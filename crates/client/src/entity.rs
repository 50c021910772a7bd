//! One entity in a client's view.

use std::sync::Arc;

use throng_spatial::{ActiveModifier, Engine, NpcId, PlayerId, Segment, Tick, Vec2, Vec3};
use throng_wire::{Action, Addition, Blackboard, EntityId, FactValue, Motion, Update, Vitals, Welcome};

use crate::events::EventQueue;
use crate::facing::FacingTrack;
use crate::telegraphs::TelegraphList;
use crate::track::{Track, Transition};
use crate::{Event, Telegraph, WorldTime};

/// In degrees a second: the turn rate of a player, and of an archetype whose rate the gateway has not sent.
const DEFAULT_TURN_RATE: f32 = 720.0;

/// The snapshot that is being applied.
#[derive(Clone, Copy)]
pub(crate) struct Arrival<'a> {
    pub tick: Tick,
    pub render_time: WorldTime,
    pub welcome: &'a Welcome,
}

/// An NPC or a player in view.
#[derive(Clone, Debug)]
pub struct Entity {
    // The id and the action are stored as separate fields, because their padding would make the struct larger.
    number: u64,
    is_player: bool,
    /// The other fields are in Throng's own coordinates, and the public methods convert them.
    engine: Engine,
    track: Track,
    facing: FacingTrack,
    action_index: u16,
    action_since: Tick,
    vitals: Vitals,
    /// `None` instead of an empty blackboard.
    blackboard: Option<Arc<Blackboard>>,
    /// `None` until the NPC has had a target, a telegraph or a modifier.
    combat: Option<Box<Combat>>,
}

#[derive(Clone, Debug, Default)]
struct Combat {
    target: Option<EntityId>,
    telegraphs: TelegraphList,
    modifiers: Vec<ActiveModifier>,
}

const _: () = assert!(size_of::<Entity>() <= 96, "a process of bots holds hundreds of thousands");

impl Entity {
    pub(crate) fn new(
        id: EntityId,
        motion: Motion,
        action: Action,
        vitals: Vitals,
        blackboard: Option<Arc<Blackboard>>,
        addition: &Addition,
        arrival: Arrival,
    ) -> Entity {
        let segment = motion.segment.at(motion.speed.unwrap_or_default(), arrival.welcome.tick_rate);
        let (is_player, number) = match id {
            EntityId::Npc(id) => (false, id.0),
            EntityId::Player(id) => (true, id.0),
        };
        Entity {
            number,
            is_player,
            engine: arrival.welcome.engine,
            track: Track::new(segment),
            facing: FacingTrack::new(facing_angle(addition, Some(segment)).unwrap_or(0.0)),
            combat: None,
            action_index: action.index,
            action_since: action.since,
            vitals,
            blackboard: blackboard.filter(|blackboard| !blackboard.is_empty()),
        }
    }

    /// Applies an update, and returns whether anything changed. An update repeats until it is acknowledged, so it may
    /// change nothing.
    pub(crate) fn apply(
        &mut self,
        update: Update,
        addition: &Addition,
        transition: Transition,
        Arrival { tick, render_time, welcome }: Arrival,
    ) -> bool {
        let (before, rate) = (*self.track.latest(), welcome.tick_rate);
        let segment = update
            .motion
            .map_or(before, |motion| motion.segment.at(motion.speed.unwrap_or(before.speed()), rate));
        let (action, vitals) = (update.action.unwrap_or(self.action()), update.vitals.unwrap_or(self.vitals));
        let mut changed = (segment, action, vitals) != (before, self.action(), self.vitals);
        if let Some(blackboard) = update.blackboard {
            let blackboard = Some(blackboard).filter(|blackboard| !blackboard.is_empty());
            changed |= blackboard != self.blackboard;
            self.blackboard = blackboard;
        }
        let new_segment = update.motion.map(|_| segment);
        let angle = facing_angle(addition, new_segment).unwrap_or(self.facing.latest());
        let has_turned = angle != self.facing.latest();
        if vitals.life != self.vitals.life {
            (self.track, self.facing) = (Track::new(segment), FacingTrack::new(angle));
        } else {
            if segment != before {
                self.track.push(segment, transition, render_time, rate);
            }
            if has_turned {
                let turn_rate = welcome.turn_rates.get(usize::from(vitals.archetype)).copied();
                let turn_rate =
                    turn_rate.filter(|&it| it > 0.0 && !self.is_player).unwrap_or(DEFAULT_TURN_RATE);
                // An `Enter` that only repeats is no teleport.
                let transition = if segment == before { Transition::Blend } else { transition };
                let start = new_segment.map_or(tick, |segment| segment.start());
                self.facing.push((angle, turn_rate), start.into(), transition, render_time, rate);
            }
        }
        (self.action_index, self.action_since, self.vitals) = (action.index, action.since, vitals);
        changed || has_turned
    }

    /// Applies an addition's target, telegraphs and modifiers, and returns whether any of them changed. With `is_whole`,
    /// the entity loses those that the addition lacks.
    pub(crate) fn apply_combat(
        &mut self,
        Addition { target, telegraphs, modifiers, .. }: Addition,
        is_whole: bool,
        Arrival { tick, render_time, welcome }: Arrival,
        events: &mut EventQueue,
    ) -> bool {
        let has_any = target.is_some() || telegraphs.is_some() || modifiers.is_some();
        if self.is_player || !has_any && self.combat.is_none() {
            return false;
        }
        let (npc, combat, mut changed) = (NpcId(self.number), self.combat.get_or_insert_default(), false);
        if let Some(target) = target.or(is_whole.then_some(None)) {
            changed |= std::mem::replace(&mut combat.target, target) != target;
        }
        if let Some(modifiers) = modifiers.or(is_whole.then(Default::default)) {
            changed |= combat.modifiers != *modifiers;
            combat.modifiers = modifiers.into_owned();
        }
        if let Some(telegraphs) = telegraphs.or(is_whole.then(Default::default)) {
            let began = |&throng_spatial::Telegraph { action, starts_at, lands_at, .. }: &_| {
                events.push(Event::TelegraphBegan { npc, action, starts_at, lands_at })
            };
            changed |= combat.telegraphs.replace(
                telegraphs.into_owned(),
                tick,
                render_time,
                welcome.tick_rate,
                began,
            );
        }
        changed
    }

    /// The entity's id, which stays the same through respawns and across regions.
    pub fn id(&self) -> EntityId {
        if self.is_player {
            EntityId::Player(PlayerId(self.number))
        } else {
            EntityId::Npc(NpcId(self.number))
        }
    }

    /// The latest walk, as the server has it. It may start after the render time.
    ///
    /// The segment's `ground`, `direction` and `ends_at` take `z` for height, so they do not suit Unity or Godot.
    pub fn segment(&self) -> Segment {
        self.track.latest().in_engine(self.engine)
    }

    /// The latest action. It may start after the render time.
    pub fn action(&self) -> Action {
        Action { index: self.action_index, since: self.action_since }
    }

    /// The latest health, life number and archetype.
    pub fn vitals(&self) -> Vitals {
        self.vitals
    }

    /// The NPC's plan generation and public facts. `None` for a player, and for an NPC that has neither.
    pub fn blackboard(&self) -> Option<&Blackboard> {
        self.blackboard.as_deref()
    }

    /// The public fact with this name, ignoring ASCII case, if the entity has that fact.
    pub fn fact(&self, welcome: &Welcome, name: &str) -> Option<FactValue> {
        let is_named = |index: u16| {
            welcome.facts.get(usize::from(index)).is_some_and(|known| known.eq_ignore_ascii_case(name))
        };
        self.blackboard()?.facts.iter().find(|fact| is_named(fact.index)).map(|fact| fact.value)
    }

    /// Whether the entity's health is 0. A node's crash can undo this: only [`Event::Died`](crate::Event::Died) is
    /// final.
    pub fn is_dead(&self) -> bool {
        self.vitals.health == 0
    }

    /// Where to draw the entity. Pass [`Session::render_time`](crate::Session::render_time).
    ///
    /// This is exactly the server's position as long as every segment arrives before the render time reaches it.
    /// After a late or missed segment, the error fades over 0.4 s. A new life or a teleport snaps.
    ///
    /// Times up to half a second before the render time are equally exact. A later time gives a prediction, which the
    /// next snapshot may change abruptly.
    pub fn position_at(&self, time: WorldTime) -> Vec3 {
        self.engine.from_native(self.track.position_at(time))
    }

    /// The latest facing, as the server has it. It is a unit vector on the ground axes, and may apply only after the render time.
    pub fn facing(&self) -> Vec2 {
        self.engine.flip_ground(Vec2::from_angle(self.facing.latest()))
    }

    /// The direction in which to draw the entity facing, as a unit vector on the ground axes. Pass the render time.
    ///
    /// An NPC turns at its archetype's rate. A player faces the way that it last moved.
    pub fn facing_at(&self, time: WorldTime) -> Vec2 {
        self.engine.flip_ground(self.facing.direction_at(time))
    }

    /// [`facing_at`](Self::facing_at) as a level unit vector in three dimensions, for an engine's look-at function.
    pub fn forward_at(&self, time: WorldTime) -> Vec3 {
        self.engine.direction_from_native(self.facing.direction_at(time).extend(0.0))
    }

    /// The entity that the NPC is fighting, which may be out of view.
    pub fn target(&self) -> Option<EntityId> {
        self.combat.as_ref()?.target
    }

    /// The NPC's latest telegraphs, as the server has them. They may start after the render time, and their `progress`
    /// is 0.
    pub fn telegraphs(&self) -> impl Iterator<Item = Telegraph> {
        self.combat.iter().flat_map(|combat| combat.telegraphs.latest(self.engine))
    }

    /// The NPC's telegraphs that have begun by `time`, and are neither over nor interrupted. Pass the render time.
    pub fn telegraphs_at(&self, time: WorldTime) -> impl Iterator<Item = Telegraph> {
        self.combat.iter().flat_map(move |combat| combat.telegraphs.at(time, self.engine))
    }

    /// The NPC's public modifiers. Each has an index into the welcome's modifier names.
    pub fn modifiers(&self) -> &[ActiveModifier] {
        self.combat.as_ref().map_or(&[], |combat| &combat.modifiers)
    }
}

/// The facing that an entry gives, or that follows from the entry's segment.
fn facing_angle(addition: &Addition, segment: Option<Segment>) -> Option<f32> {
    let of_walk = || segment.filter(|segment| !segment.is_standing()).map(|segment| segment.direction());
    addition.facing.map(|facing| facing.direction()).or_else(of_walk).map(Vec2::to_angle)
}
