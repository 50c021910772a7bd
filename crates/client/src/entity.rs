//! One entity in a client's view.

use std::sync::Arc;

use throng_spatial::{NpcId, PlayerId, Segment, Tick, TickRate, Vec3};
use throng_wire::{Action, Blackboard, EntityId, FactValue, Motion, Update, Vitals, Welcome};

use crate::WorldTime;
use crate::track::{Track, Transition};

/// An NPC or a player in view.
#[derive(Clone, Debug)]
pub struct Entity {
    // The id and the action are stored as separate fields, because their padding would take the struct over 64 bytes.
    number: u64,
    is_player: bool,
    track: Track,
    action_index: u16,
    action_since: Tick,
    vitals: Vitals,
    /// `None` instead of an empty blackboard.
    blackboard: Option<Arc<Blackboard>>,
}

const _: () = assert!(size_of::<Entity>() <= 64, "a benchmark holds a million");

impl Entity {
    pub(crate) fn new(
        id: EntityId,
        motion: Motion,
        action: Action,
        vitals: Vitals,
        blackboard: Option<Arc<Blackboard>>,
        rate: TickRate,
    ) -> Entity {
        let segment = motion.segment.at(motion.speed.unwrap_or_default(), rate);
        let (is_player, number) = match id {
            EntityId::Npc(id) => (false, id.0),
            EntityId::Player(id) => (true, id.0),
        };
        Entity {
            number,
            is_player,
            track: Track::new(segment),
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
        transition: Transition,
        render_time: WorldTime,
        rate: TickRate,
    ) -> bool {
        let before = self.segment();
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
        if vitals.life != self.vitals.life {
            self.track = Track::new(segment);
        } else if segment != before {
            self.track.push(segment, transition, render_time, rate);
        }
        (self.action_index, self.action_since, self.vitals) = (action.index, action.since, vitals);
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
    pub fn segment(&self) -> Segment {
        *self.track.latest()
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

    /// Where to draw the entity, in metres. Pass [`Session::render_time`](crate::Session::render_time).
    ///
    /// This is exactly the server's position as long as every segment arrives before the render time reaches it.
    /// After a late or missed segment, the error fades over 0.4 s. A new life or a teleport snaps.
    ///
    /// Times up to half a second before the render time are equally exact. A later time gives a prediction, which the
    /// next snapshot may change abruptly.
    pub fn position_at(&self, time: WorldTime) -> Vec3 {
        self.track.position_at(time)
    }
}
