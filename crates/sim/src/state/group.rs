//! The state that a group's members share: leader, home and receipts.

use throng_spatial::{NpcId, PlayerId, Segment, Tick, Vec3};

use crate::defs::rules::Rules;
use crate::defs::spawn_plan::{SpawnPlan, spare_home};
use crate::defs::spawner::Spawner;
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
    /// `None` for the many groups that no push has changed, and whose spawners do not follow play.
    pub extras: Option<Box<GroupExtras>>,
}

/// The state that most groups do not have.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct GroupExtras {
    pub push_state: PushState,
    /// Set while a directed spawner's group is not spare.
    pub activation: Option<Activation>,
    /// Since when the group's spawner has had no use for it, and nobody has noticed it.
    pub unwanted_since: Option<Tick>,
}

/// What a director has sent a group for.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Activation {
    /// The player that the group counts for. Only with a ring.
    pub player: Option<PlayerId>,
    /// The group has yet to appear.
    pub is_waiting: bool,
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
        self.extras.as_ref()?.push_state.pending_change.as_ref()
    }

    /// See [`PushState::removed_below`].
    pub fn removed_below(&self) -> NpcId {
        self.extras.as_ref().map_or(NpcId(0), |extras| extras.push_state.removed_below)
    }

    pub fn set_push_state(&mut self, state: PushState) {
        self.edit_extras(|extras| extras.push_state = state);
    }

    /// Edits the group's extras, and keeps none if they are then empty.
    pub fn edit_extras<T>(&mut self, edit: impl FnOnce(&mut GroupExtras) -> T) -> T {
        let mut extras = self.extras.take().map_or_else(GroupExtras::default, |extras| *extras);
        let result = edit(&mut extras);
        self.extras = (extras != GroupExtras::default()).then(|| Box::new(extras));
        result
    }

    pub fn activation(&self) -> Option<Activation> {
        self.extras.as_ref()?.activation
    }

    pub(crate) fn unwanted_since(&self) -> Option<Tick> {
        self.extras.as_ref()?.unwanted_since
    }

    /// The group's spawner with its plan, if the spawner follows play.
    pub fn plan<'r>(&self, rules: &'r Rules) -> Option<(&'r Spawner, &'r SpawnPlan)> {
        let spawner = &rules.spawners[self.spawner? as usize];
        Some((spawner, spawner.options.plan.as_deref()?))
    }

    /// Whether the group is a directed spawner's, and not in use.
    pub fn is_spare(&self, members: &[Npc], rules: &Rules) -> bool {
        self.plan(rules).is_some_and(|(_, plan)| plan.is_directed())
            && self.activation().is_none()
            && members.iter().all(|npc| npc.hidden)
    }

    /// Whether the group's home is where the spare groups of its spawner's map wait.
    pub(crate) fn has_spare_home(&self, rules: &Rules, spawner: &Spawner) -> bool {
        let home = spare_home(rules.maps[usize::from(spawner.map)].terrain.bounds());
        self.home.is_standing() && self.home.ends_at(home.truncate())
    }

    /// Whether the group's region has to keep running, or else a director might never get the group back.
    pub(crate) fn needs_review(&self, members: &[Npc], rules: &Rules) -> bool {
        self.plan(rules).filter(|(_, plan)| plan.is_directed()).is_some_and(|(spawner, plan)| {
            match members.iter().any(Npc::is_alive) {
                true => plan.ring.is_some() || plan.when.is_some(),
                false => !(self.is_spare(members, rules) && self.has_spare_home(rules, spawner)),
            }
        })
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
            extras: None,
        }
    }
}
