//! The events that a game polls, and their bounded queue.

use std::collections::VecDeque;

use throng_spatial::{NpcId, SpaceId, Tick};
use throng_wire::{Death, EntityId};

const MAX_EVENTS: usize = 4096;
const MAX_MESSAGE_BYTES: usize = 4 << 20;

/// Something that happened. The view is already up to date, so an entity named here may since have left it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// An entity came into view.
    Entered(EntityId),
    /// An entity went out of view.
    Left(EntityId),
    /// An entity's segment, action, vitals, blackboard, facing, target, telegraphs or modifiers changed.
    Changed(EntityId),
    /// An NPC has a new telegraph, or has come into view with one. [`Entity::telegraphs_at`](crate::Entity::telegraphs_at)
    /// gives the telegraph once the render time reaches `starts_at`.
    #[non_exhaustive]
    TelegraphBegan {
        /// The NPC that attacks.
        npc: NpcId,
        /// An index into the welcome's action names.
        action: u16,
        /// When the wind-up began.
        starts_at: Tick,
        /// When the attack first hits.
        lands_at: Tick,
    },
    /// The player has been placed, or has changed space. Every entity of the old space has already `Left`, and
    /// [`View::space_info`](crate::View::space_info) describes the new one.
    EnteredSpace(SpaceId),
    /// [`SpaceInfo::shut_doors`](crate::SpaceInfo::shut_doors) has changed.
    DoorsMoved,
    /// An NPC in view died. This comes once for each life, and nothing undoes it.
    Died(Death),
    /// The game server sent these bytes.
    Message(Vec<u8>),
    /// Events were not polled in time. Read the whole view afresh: this stands in for every `Entered`, `Left`,
    /// `Changed`, `TelegraphBegan`, `EnteredSpace` and `DoorsMoved` that had not been polled.
    ///
    /// The queue holds 4,096 events and 4 MiB of messages. Deaths and messages are lost only when they alone
    /// fill it, the newest first.
    #[non_exhaustive]
    Overflowed {
        /// How many `Died` events were lost.
        lost_deaths: u64,
        /// How many `Message` events were lost.
        lost_messages: u64,
    },
}

impl Event {
    fn is_view_change(&self) -> bool {
        !matches!(self, Event::Died(_) | Event::Message(_) | Event::Overflowed { .. })
    }

    fn message_bytes(&self) -> usize {
        if let Event::Message(bytes) = self { bytes.len() } else { 0 }
    }
}

#[derive(Default)]
pub(crate) struct EventQueue {
    events: VecDeque<Event>,
    message_bytes: usize,
    overflow: Option<DroppedCounts>,
}

#[derive(Default)]
struct DroppedCounts {
    deaths: u64,
    messages: u64,
}

impl EventQueue {
    pub fn push(&mut self, event: Event) {
        if self.overflow.is_none() && !self.has_room_for(&event) {
            self.events.retain(|event| !event.is_view_change());
            self.overflow = Some(DroppedCounts::default());
        }
        let has_room = self.has_room_for(&event);
        match (&mut self.overflow, &event) {
            (Some(_), _) if event.is_view_change() => {}
            (Some(lost), Event::Died(_)) if !has_room => lost.deaths += 1,
            (Some(lost), Event::Message(_)) if !has_room => lost.messages += 1,
            _ => {
                self.message_bytes += event.message_bytes();
                self.events.push_back(event);
            }
        }
    }

    pub fn pop(&mut self) -> Option<Event> {
        if let Some(lost) = self.overflow.take() {
            return Some(Event::Overflowed { lost_deaths: lost.deaths, lost_messages: lost.messages });
        }
        self.events.pop_front().inspect(|event| self.message_bytes -= event.message_bytes())
    }

    fn has_room_for(&self, event: &Event) -> bool {
        self.events.len() < MAX_EVENTS && self.message_bytes + event.message_bytes() <= MAX_MESSAGE_BYTES
    }
}
