//! Checks that the logs end with each obstacle's last write, that an obstacle which is gone stays gone, that the reported
//! hits add up to the health lost, and that every copy ends the same as the logs.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use throng_proto::game::{self, Event, ObstacleChanges, event::Kind, outcome::Result};
use throng_proto::log::{ObstacleRecord, PlacedObstacle};
use throng_spatial::{Obstacle, SpaceId};

use super::logs::RecordDelta;
use super::{Checker, PendingViolations};
use crate::Cluster;
use crate::fault_sim::obstacles::OBSTACLE_IDS;
use crate::fault_sim::world::MAIN_REGIONS;
use crate::fault_sim::{Counter, Run};

/// An obstacle's id, and the command that placed it.
type Placement = (u64, u64);

struct SentCommand {
    issued_tick: u64,
    changes: ObstacleChanges,
    is_stored: bool,
}

#[derive(Default)]
pub struct Obstacles {
    /// By number.
    commands: BTreeMap<u64, SentCommand>,
    /// By id: the `issued_tick` and the number of the last stored command to place or remove the obstacle.
    last_writes: BTreeMap<u64, (u64, u64)>,
    /// By region and id.
    stored: BTreeMap<(u32, u64), PlacedObstacle>,
    indexed: BTreeSet<u64>,
    /// The placements that no log may take up: they have left a log, or a later write was stored before them.
    gone: BTreeSet<Placement>,
    /// The stored events by id, each with whether the game server has received it.
    events: BTreeMap<u64, (Event, bool)>,
    damage: BTreeMap<Placement, f32>,
    fallen: BTreeSet<Placement>,
    /// For each counted hit: its NPC and its tick, or 0 and the number of its command.
    hits: BTreeSet<(u64, u64)>,
}

impl Obstacles {
    pub fn register(&mut self, command: u64, issued_tick: u64, changes: ObstacleChanges) {
        self.commands.insert(command, SentCommand { issued_tick, changes, is_stored: false });
    }

    pub fn handle_delta(&mut self, region: u32, delta: &RecordDelta, run: &mut Run) {
        for event in delta.events.iter().filter(|event| event.is_about_obstacle()) {
            if let Entry::Vacant(entry) = self.events.entry(event.id) {
                entry.insert((event.clone(), false));
                self.count_event(event, run);
            }
        }
        let empty = ObstacleRecord::default();
        let record = delta.obstacles.as_ref().unwrap_or(&empty);
        self.handle_index(record, delta.is_checkpoint, run);
        let before: Vec<Placement> = self.placements_in(region).collect();
        self.stored.retain(|&(held_by, id), _| {
            held_by != region || !(delta.is_checkpoint || record.removed.contains(&id))
        });
        self.stored.extend(record.placed.iter().map(|&placed| ((region, placed.id()), placed)));
        let after: Vec<Placement> = self.placements_in(region).collect();
        for placement @ (id, command) in after.iter().copied() {
            if self.gone.contains(&placement) {
                let what = format!("region {region} has brought back obstacle {id} of command {command}");
                run.fail(Checker::ObstaclesLast, what);
            }
            let is_move =
                !before.contains(&placement) && self.stored.keys().any(|&it| it.1 == id && it.0 != region);
            run.count(Counter::ObstaclesMovedAcrossBorders, usize::from(is_move));
            self.check_health(placement, self.stored[&(region, id)], run);
        }
        self.gone.extend(before.into_iter().filter(|placement| !after.contains(placement)));
    }

    fn placements_in(&self, region: u32) -> impl Iterator<Item = Placement> {
        self.stored.range((region, 0)..=(region, u64::MAX)).map(|(&(_, id), placed)| (id, placed.command))
    }

    fn handle_index(&mut self, record: &ObstacleRecord, is_checkpoint: bool, run: &mut Run) {
        let Some(index) = &record.index else { return };
        if is_checkpoint {
            self.indexed.clear();
        }
        self.indexed.extend(index.owners.iter().flat_map(|owner| &owner.ids));
        self.indexed.retain(|id| !index.removed.contains(id));
        // One record does not show the order in which its commands arrived.
        let earlier_writes = self.last_writes.clone();
        for command in index.receipts.iter().map(|receipt| receipt.command) {
            let sent = self.commands.get_mut(&command).expect("the game server sent it");
            if std::mem::replace(&mut sent.is_stored, true) {
                continue;
            }
            run.count(Counter::ObstacleCommandsStored, 1);
            let write = (sent.issued_tick, command);
            for id in sent.changes.written_ids() {
                if earlier_writes.get(&id) > Some(&write) {
                    run.count(Counter::ObstacleWritesOvertaken, 1);
                    self.gone.insert((id, command));
                }
                self.last_writes.entry(id).and_modify(|last| *last = write.max(*last)).or_insert(write);
            }
        }
    }

    fn count_event(&mut self, event: &Event, run: &mut Run) {
        let is_first = match event.kind {
            Some(Kind::ObstacleHit(hit)) => {
                *self.damage.entry((hit.obstacle, hit.command)).or_default() += hit.damage;
                run.count(Counter::ObstacleHitsByNpcs, usize::from(event.npc.is_some()));
                self.hits.insert(event.npc.map_or((0, hit.player), |life| (life.npc, event.tick)))
            }
            Some(Kind::ObstacleFell(hit)) => {
                run.count(Counter::ObstaclesFallen, 1);
                self.fallen.insert((hit.obstacle, hit.command))
            }
            _ => true,
        };
        if !is_first {
            run.fail(Checker::ObstacleHitsCountOnce, format!("{event:?} is stored under a second id"));
        }
    }

    /// The obstacle as a command placed it. `None` if the command removed it.
    fn as_placed(&self, (id, command): Placement) -> Option<game::Obstacle> {
        self.commands[&command].changes.place.iter().copied().find(|obstacle| obstacle.id == id)
    }

    /// The obstacle with the health that the stored hits leave it.
    fn after_hits(&self, placement: Placement) -> Option<game::Obstacle> {
        let (obstacle, damage) = (self.as_placed(placement)?, self.damage.get(&placement).unwrap_or(&0.0));
        Some(game::Obstacle { health: obstacle.health.map(|health| health - damage), ..obstacle })
    }

    fn check_health(&self, placement: Placement, placed: PlacedObstacle, run: &mut Run) {
        let (expected, has_fallen) = (self.after_hits(placement), self.fallen.contains(&placement));
        if placed.obstacle != expected || placed.has_fallen() != has_fallen {
            let what =
                format!("{placed:?} is stored, but its events leave {expected:?}, fallen: {has_fallen}");
            run.fail(Checker::ObstacleHitsCountOnce, what);
        }
    }

    pub fn handle_outcome(&self, command: u64, result: Result, run: &mut Run) {
        let is_stored = self.commands[&command].is_stored;
        if result != Result::Applied || !is_stored {
            run.fail(
                Checker::ObstaclesLast,
                format!("command {command} is answered {result:?}, stored: {is_stored}"),
            );
        }
    }

    pub fn handle_event(&mut self, event: &Event, run: &mut Run) {
        match self.events.get_mut(&event.id) {
            Some((stored, is_received)) if stored == event => *is_received = true,
            _ if event.is_about_obstacle() => {
                run.fail(Checker::ObstacleHitsCountOnce, format!("{event:?} was sent, and is not stored"))
            }
            _ => {}
        }
    }

    /// `followed` is what the game server's stream has been told, by id.
    pub fn check(
        &self,
        cluster: &Cluster,
        followed: &BTreeMap<u64, game::Obstacle>,
        pending: &mut PendingViolations,
    ) {
        for (&id, _) in self.events.iter().filter(|(_, (_, is_received))| !is_received) {
            pending
                .insert((Checker::ObstacleHitsCountOnce, [id, 0]), format!("event {id} is never received"));
        }
        for id in OBSTACLE_IDS {
            let placement = self.last_writes.get(&id).map(|&(_, command)| (id, command));
            let expected =
                placement.filter(|it| !self.fallen.contains(it)).and_then(|it| self.after_hits(it));
            // NPCs may still be striking the obstacle, and a copy that is one hit behind is no violation.
            let subject = id << u32::BITS | u64::from(expected.unwrap_or_default().health().to_bits());
            let mut add_violation = |checker, place: u32, what: String| {
                pending.insert((checker, [subject, place.into()]), format!("{what}, and not {expected:?}"));
            };
            let owner = expected.and_then(|it| cluster.world.regions.locate(SpaceId(0), it.centre()));
            let is_indexed = self.indexed.contains(&id);
            for region in 0..MAIN_REGIONS {
                let stored = self.stored.get(&(region, id)).and_then(|placed| placed.obstacle);
                if stored != expected.filter(|_| owner.is_some_and(|owner| owner.0 == region)) {
                    add_violation(
                        Checker::ObstaclesLast,
                        region,
                        format!("log {region} has {stored:?} for {id}"),
                    );
                }
            }
            if is_indexed != expected.is_some() {
                add_violation(
                    Checker::ObstaclesLast,
                    MAIN_REGIONS,
                    format!("the index lists {id}: {is_indexed}"),
                );
            }
            // Every region is within the world's `reach` of every obstacle.
            let simulations = cluster.node_processes().flat_map(|(_, node)| node.core.simulations());
            for (region, sim) in simulations.filter(|(region, _)| region.0 < MAIN_REGIONS) {
                let copy = sim.terrain().obstacle(id).copied();
                if copy != expected.and_then(|it| Obstacle::try_from(&it).ok()) {
                    add_violation(
                        Checker::ObstacleCopiesConverge,
                        region.0,
                        format!("region {region} has {copy:?}"),
                    );
                }
            }
            if followed.get(&id) != expected.as_ref() {
                let what = format!("the game server has {:?}", followed.get(&id));
                add_violation(Checker::ObstacleCopiesConverge, MAIN_REGIONS, what);
            }
        }
    }
}
