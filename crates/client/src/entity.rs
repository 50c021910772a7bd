use throng_spatial::{Segment, TickRate, Vec3};
use throng_wire::{Action, EntityId, Motion, Update, Vitals};

use crate::WorldTime;
use crate::track::Track;

/// An NPC or a player in view.
#[derive(Clone, Debug)]
pub struct Entity {
    id: EntityId,
    track: Track,
    action: Action,
    vitals: Vitals,
}

const _: () = assert!(size_of::<Entity>() <= 64, "a benchmark holds a million");

impl Entity {
    pub(crate) fn new(
        id: EntityId,
        motion: Motion,
        action: Action,
        vitals: Vitals,
        rate: TickRate,
    ) -> Entity {
        let segment = motion.course.at(motion.speed.unwrap_or_default(), rate);
        Entity { id, track: Track::new(segment), action, vitals }
    }

    /// Says whether anything changed: an update repeats until it is acknowledged.
    pub(crate) fn apply(&mut self, update: Update, render_time: WorldTime, rate: TickRate) -> bool {
        let before = self.segment();
        let segment = update
            .motion
            .map_or(before, |motion| motion.course.at(motion.speed.unwrap_or(before.speed()), rate));
        let (action, vitals) = (update.action.unwrap_or(self.action), update.vitals.unwrap_or(self.vitals));
        let changed = (segment, action, vitals) != (before, self.action, self.vitals);
        if vitals.life != self.vitals.life {
            self.track = Track::new(segment);
        } else if segment != before {
            self.track.push(segment, render_time, rate);
        }
        (self.action, self.vitals) = (action, vitals);
        changed
    }

    /// Who this is. It stays the same through respawns and across regions.
    pub fn id(&self) -> EntityId {
        self.id
    }

    /// The latest walk, as the server has it. It may start after the render time.
    pub fn segment(&self) -> Segment {
        *self.track.latest()
    }

    /// The latest action. It may start after the render time.
    pub fn action(&self) -> Action {
        self.action
    }

    /// The latest health, life number and archetype.
    pub fn vitals(&self) -> Vitals {
        self.vitals
    }

    /// Whether its health is 0. A node's crash can undo this: only [`Event::Died`](crate::Event::Died) is final.
    pub fn is_dead(&self) -> bool {
        self.vitals.health == 0
    }

    /// Where to draw it, in metres. Pass [`Session::render_time`](crate::Session::render_time).
    ///
    /// This is exactly the server's position as long as every segment arrives before the render time reaches it.
    /// After a late or missed one, the error fades over 0.4 s. A new life or a teleport snaps.
    ///
    /// Up to half a second before the render time is as exact. A later time is a forecast, which the next
    /// snapshot may change at a stroke.
    pub fn position_at(&self, time: WorldTime) -> Vec3 {
        self.track.position_at(time)
    }
}
