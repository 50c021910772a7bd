//! What a map's director knows of the players and the active groups in other regions.
//!
//! None of it is stored. Regions repeat their reports, and a lost report only delays a group or makes one too many for a
//! player. The cap does not depend on reports.

use std::collections::BTreeMap;

use throng_spatial::{NpcId, PlayerId, Tick, Vec3};

use crate::defs::rules::Rules;

/// A player who is not reported for this long has gone. Several reports in a row may be lost.
const PLAYER_LEASE_S: f32 = 2.0;
/// Four times the most players that a gateway takes.
const MAX_PLAYERS: usize = 65_536;

/// One region's report to its map's director.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DirectorReport {
    /// The players in the region that a directed spawner counts, each with its place.
    pub players: Vec<(PlayerId, Vec3)>,
    /// The region's active groups whose spawners have a ring.
    pub groups: Vec<ActiveGroup>,
    /// A spawner may have to activate groups for these players, so the director must be awake.
    pub needs_director: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ActiveGroup {
    pub id: NpcId,
    pub generation: u32,
    /// The player that the group counts for.
    pub player: Option<PlayerId>,
}

#[derive(Default)]
pub struct Director {
    /// Each player's place, and when the entry expires.
    players: BTreeMap<PlayerId, (Vec3, Tick)>,
    /// The latest that is known of each active group, by its spawner's index and its number.
    groups: BTreeMap<(u32, u32), ActiveGroup>,
    /// When the director first ran. Reports that were sent before then may have been missed.
    pub started_at: Option<Tick>,
    pub ran_at: Option<Tick>,
}

impl Director {
    pub fn receive(&mut self, rules: &Rules, now: Tick, report: &DirectorReport) {
        if self.players.len() >= MAX_PLAYERS {
            self.remove_expired(now);
        }
        let expires_at = now.after(rules.rate.ticks(PLAYER_LEASE_S));
        for &(id, place) in &report.players {
            if self.players.len() < MAX_PLAYERS || self.players.contains_key(&id) {
                self.players.insert(id, (place, expires_at));
            }
        }
        for (listed, &group) in report.groups.iter().filter_map(|it| Some((rules.find_group(it.id)?, it))) {
            // A late report may come from a region that the group has since left.
            if self.groups.get(&listed).is_none_or(|known| group.generation >= known.generation) {
                self.record_group(listed, group);
            }
        }
    }

    pub fn record_group(&mut self, listed: (u32, u32), group: ActiveGroup) {
        self.groups.insert(listed, group);
    }

    /// Forgets each group that `is_spare`, given its spawner's index and its number.
    pub fn forget_groups(&mut self, is_spare: impl Fn((u32, u32)) -> bool) {
        self.groups.retain(|&listed, _| !is_spare(listed));
    }

    pub fn remove_expired(&mut self, now: Tick) {
        self.players.retain(|_, &mut (_, expires_at)| now < expires_at);
    }

    /// In order of id.
    pub fn players(&self) -> impl Iterator<Item = (PlayerId, Vec3)> {
        self.players.iter().map(|(&id, &(place, _))| (id, place))
    }

    /// The known groups of the spawner at this index.
    pub fn groups_of(&self, spawner: u32) -> impl Iterator<Item = &ActiveGroup> {
        self.groups.range((spawner, 0)..=(spawner, u32::MAX)).map(|(_, group)| group)
    }
}
