//! The state that a group's members share: leader, home and receipts.

use throng_spatial::{NpcId, Segment, Tick, Vec3};

use crate::defs::rules::Rules;
use crate::state::npc::Npc;
use crate::state::receipts::Receipts;

/// What the members of a group share. The group is the unit of handoff, so none of this spans machines.
#[derive(Clone, Debug, PartialEq)]
#[repr(C)]
pub struct Group {
    /// The first member's id. The other members' ids follow in order, unless a push has resized the group.
    pub id: NpcId,
    /// Incremented at each handoff, which orders the updates of a later owner after those of an earlier owner.
    pub generation: u32,
    /// `None` for a group spawned by a command, fired as a projectile or removed by a push. Its members do not respawn.
    pub spawner: Option<u32>,
    /// The group's index among its spawner's groups.
    pub number: u32,
    /// When the group was created. Its spawner's waves count from this tick.
    pub origin: Tick,
    /// How many of the last members exist only when they are summoned.
    pub reserve: u16,
    /// The leader's index among the members. The leader is alive unless all members are dead.
    pub leader: u16,
    /// On a route, the waypoint that the group is moving to or pausing at.
    pub waypoint: u32,
    /// The home stands still, unless the group is moving along a route.
    pub home: Segment,
    /// When the pause at the waypoint ends. [`Tick::NEVER`] until the group arrives.
    pub depart_at: Tick,
    /// The commands that have taken effect or been refused, and could still be repeated.
    pub receipts: Receipts,
    /// `None` for the many groups that no push has changed.
    pub push_state: Option<Box<PushState>>,
}

/// What pushes have done to a group, and have yet to do.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PushState {
    pub pending_change: Option<PendingChange>,
    /// When a fight first delayed the pending change.
    pub delayed_since: Option<Tick>,
    /// Each member that a push has removed from the group had a lower id. The group never gains such an id again, though
    /// the active world lists the id again if NATS loses that push.
    pub removed_below: NpcId,
}

/// A change that a push has made to a group's spawner, and that the group takes once it is calm.
#[derive(Clone, Debug, PartialEq)]
pub enum PendingChange {
    /// The group's members are no longer those that its spawner lists.
    Resized,
    /// The spawner's place or formation has changed, and perhaps its size too.
    Moved,
    /// The world no longer has the group. Game servers still get its spawner's name and data.
    Removed { spawner: String, data: Vec<(String, String)> },
}

impl Group {
    pub const MAX_SIZE: u16 = 256;

    pub fn pending_change(&self) -> Option<&PendingChange> {
        self.push_state.as_ref()?.pending_change.as_ref()
    }

    /// See [`PushState::removed_below`].
    pub fn removed_below(&self) -> NpcId {
        self.push_state.as_ref().map_or(NpcId(0), |state| state.removed_below)
    }

    pub fn set_push_state(&mut self, state: PushState) {
        self.push_state = (state != PushState::default()).then(|| Box::new(state));
    }

    /// The segment that decides the group's region: its leader's, or its home once all members are dead.
    pub(crate) fn anchor<'a>(&'a self, members: &'a [Npc]) -> &'a Segment {
        let leader = &members[usize::from(self.leader)];
        if leader.is_alive() { &leader.motion } else { &self.home }
    }

    /// The name and the `data` of the group's spawner, even if a push has removed the spawner. `None` if the group never had
    /// a spawner.
    pub fn spawner_name_and_data<'a>(
        &'a self,
        rules: &'a Rules,
    ) -> Option<(&'a str, &'a [(String, String)])> {
        if let Some(PendingChange::Removed { spawner, data }) = self.pending_change() {
            return Some((spawner, data));
        }
        let spawner = &rules.spawners[self.spawner? as usize];
        Some((&spawner.name, spawner.options.details.as_ref().map_or(&[], |details| &details.data)))
    }

    /// The reserve that a roster needs, given each member's [`crate::Script::summons`].
    pub fn reserve_for_roster(summons: impl ExactSizeIterator<Item = u16>) -> u16 {
        let room = Group::MAX_SIZE.saturating_sub(summons.len() as u16);
        summons.fold(0, u16::saturating_add).min(room)
    }

    /// The reserve that a group of `size` needs, given each possible archetype's [`crate::Script::summons`].
    pub fn reserve_for(summons: impl Iterator<Item = u16>, size: u16) -> u16 {
        summons.max().unwrap_or(0).saturating_mul(size).min(Group::MAX_SIZE.saturating_sub(size))
    }

    /// A group with no spawner.
    pub(crate) fn new(id: NpcId, home: Vec3, reserve: u16, now: Tick) -> Group {
        Group {
            id,
            generation: 0,
            spawner: None,
            number: 0,
            origin: now,
            reserve,
            leader: 0,
            home: Segment::standing(home, Default::default(), now),
            waypoint: 0,
            depart_at: Tick::NEVER,
            receipts: Receipts::default(),
            push_state: None,
        }
    }
}
