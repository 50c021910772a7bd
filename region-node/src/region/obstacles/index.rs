//! A space's obstacle index, which its first region keeps. Every command about the space's obstacles comes here.
//!
//! An id says nothing of where its obstacle stands, so something must know each id's region, and must decide between two
//! commands that put one id in two regions. Asking every region would make each change wait for the whole map. The index
//! instead decides a whole command in one append, and then delivers each region its share, in order and exactly once.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use throng_proto::Address;
use throng_proto::bus::{ObstaclesAccepted, Outcomes, commands::RoutedCommand, envelope::Body, outcomes};
use throng_proto::game::{Obstacle, ObstacleChanges, Outcome, Refusal, outcome, refusal::Reason};
use throng_proto::log::{ObstacleDelivery, ObstacleIndexRecord, obstacle_index_record::Receipt};
use throng_spatial::{RegionShape, Tick};

use super::deliveries::Deliveries;
use crate::effects::Context;
use crate::log::{Site, StoredIndex, by_owner};
use crate::region::staged::Staged;

/// The most obstacles in one space.
const MAX_OBSTACLES: usize = 250_000;
/// The most obstacles with their centres in one square. A terrain is slow where thousands overlap.
const MAX_IN_SQUARE: i64 = 4096;
/// A region that refuses damage says so every second, and is believed for this long.
const REFUSAL_S: f32 = 3.0;
/// With this many changes waiting for their regions, commands are refused.
const MAX_UNDELIVERED: usize = 262_144;
/// With this many receipts, or ids in receipts, a new command waits until some have expired.
const MAX_RECEIPTS: usize = 65_536;
const MAX_RECENT_WRITES: usize = 1 << 20;
/// A receipt outlives its command by this long, in case the next owner's clock is behind.
const KEEP_RECEIPT_S: f32 = 2.0;
const PRUNE_S: f32 = 1.0;
/// An outcome waits this long for the command's regions to store their shares. The index's own log already holds them.
const DELIVERY_WAIT_S: f32 = 2.0;

/// A game server's source id, and the command's number.
pub type CommandKey = (u64, u64);

/// Of two commands that place or remove one id, the command with the greater order wins.
type WriteOrder = (u64, CommandKey);

pub struct ObstacleIndex {
    shape: RegionShape,
    /// The site of each obstacle, once all deliveries have arrived.
    owners: BTreeMap<u64, Site>,
    /// How many obstacles each square holds.
    counts: FxHashMap<u32, i64>,
    /// The regions that refuse damage, and until when.
    refusing: BTreeMap<u32, Tick>,
    unwritten_owners: BTreeSet<u64>,
    placements: u64,
    deliveries: Deliveries,
    receipts: BTreeMap<CommandKey, Receipt>,
    unstored_receipts: Staged<BTreeSet<CommandKey>>,
    /// The latest write to each id that a receipt lists. Any earlier write expires before that receipt does, so a removed
    /// obstacle needs no other tombstone.
    recent_writes: FxHashMap<u64, WriteOrder>,
    /// The commands to answer, by gateway, each with the tick at which it stops waiting for its deliveries.
    unanswered: BTreeMap<(u64, CommandKey), Tick>,
    prune_at: Tick,
}

impl ObstacleIndex {
    pub fn restore(shape: RegionShape, stored: StoredIndex) -> ObstacleIndex {
        let mut counts = FxHashMap::default();
        stored.owners.values().for_each(|site| *counts.entry(site.square).or_default() += 1);
        let mut index = ObstacleIndex {
            shape,
            owners: stored.owners,
            counts,
            refusing: BTreeMap::new(),
            unwritten_owners: BTreeSet::new(),
            placements: stored.placements,
            deliveries: Deliveries::restore(stored.channels, stored.deliveries),
            receipts: BTreeMap::new(),
            unstored_receipts: Staged::default(),
            recent_writes: FxHashMap::default(),
            unanswered: BTreeMap::new(),
            prune_at: Tick(0),
        };
        stored.receipts.into_iter().for_each(|receipt| index.add_receipt(receipt));
        index
    }

    /// Decides a command, unless it is a repeat. A command that is late, or finds no room for its receipt, gets no outcome.
    pub fn handle_command(&mut self, cx: &mut Context, gateway: u64, routed: &RoutedCommand) {
        let Some((issued_at, changes)) = routed.obstacle_changes() else { return };
        let (key @ (source, command), expires_tick) = ((routed.source, routed.number()), routed.expires_tick);
        if !self.receipts.contains_key(&key) {
            if cx.now.0 > expires_tick
                || changes.count() > ObstacleChanges::MAX_COUNT
                || self.receipts.len() >= MAX_RECEIPTS
                || self.recent_writes.len() >= MAX_RECENT_WRITES
            {
                return;
            }
            let changes = self.without_overtaken_writes(changes, (issued_at.0, key));
            let (ids, refusal) = match self.check_limits(cx, &changes) {
                Ok(()) => (self.apply(cx, key, changes), String::new()),
                Err(refusal) => (Vec::new(), refusal),
            };
            self.add_receipt(Receipt {
                source,
                command,
                issued_tick: issued_at.0,
                expires_tick,
                ids,
                refusal,
            });
            self.unstored_receipts.unwritten.insert(key);
        }
        let answer_at = *self
            .unanswered
            .entry((gateway, key))
            .or_insert(cx.after(DELIVERY_WAIT_S).min(Tick(expires_tick)));
        if self.is_answerable(cx, key, answer_at) {
            self.answer(cx);
        }
    }

    fn without_overtaken_writes(&self, changes: &ObstacleChanges, order: WriteOrder) -> ObstacleChanges {
        let is_latest = |id: &u64| self.recent_writes.get(id).is_none_or(|latest| *latest < order);
        let mut changes = changes.clone();
        changes.place.retain(|obstacle| is_latest(&obstacle.id));
        changes.remove.retain(is_latest);
        changes
    }

    fn check_limits(&self, cx: &Context, changes: &ObstacleChanges) -> Result<(), String> {
        let added = changes.place.iter().filter(|obstacle| !self.owners.contains_key(&obstacle.id)).count();
        let removed = changes.remove.iter().filter(|id| self.owners.contains_key(id)).count();
        if added > removed && self.owners.len() + added - removed > MAX_OBSTACLES {
            Err(format!(
                "space {} would have more obstacles than the limit of {MAX_OBSTACLES}",
                self.shape.space
            ))
        } else if let Some(id) = self.find_crowded(cx, changes) {
            let side_m = Site::SQUARE_M;
            Err(format!(
                "obstacle {id}: its {side_m} m square would have more obstacles than the limit of {MAX_IN_SQUARE}"
            ))
        } else if let Some(id) = self.find_refused_damage(cx, changes) {
            Err(format!(
                "obstacle {id}: its region takes no damage until its events about obstacles are acknowledged"
            ))
        } else if self.deliveries.change_count() >= MAX_UNDELIVERED {
            Err(format!(
                "{MAX_UNDELIVERED} changes to obstacles are waiting for their regions, which is the limit"
            ))
        } else {
            Ok(())
        }
    }

    fn site_of(&self, cx: &Context, obstacle: &Obstacle) -> Site {
        let region = cx.world.regions.locate(self.shape.space, obstacle.centre()).unwrap_or(self.shape.id);
        Site::new(region.0, obstacle.centre())
    }

    /// An obstacle that the changes would add to a square that has no room for it.
    fn find_crowded(&self, cx: &Context, changes: &ObstacleChanges) -> Option<u64> {
        let mut growth = FxHashMap::<u32, i64>::default();
        for site in changes.written_ids().filter_map(|id| self.owners.get(&id)) {
            *growth.entry(site.square).or_default() -= 1;
        }
        let crowded = changes.place.iter().find(|obstacle| {
            let square = self.site_of(cx, obstacle).square;
            let growth = growth.entry(square).or_default();
            *growth += 1;
            self.counts.get(&square).unwrap_or(&0) + *growth > MAX_IN_SQUARE
        });
        crowded.map(|obstacle| obstacle.id)
    }

    /// An obstacle that the changes would damage in a region that refuses damage.
    fn find_refused_damage(&self, cx: &Context, changes: &ObstacleChanges) -> Option<u64> {
        let refuses = |site: Site| self.refusing.get(&site.region).is_some_and(|&until| cx.now < until);
        let placed: FxHashMap<u64, _> =
            changes.place.iter().map(|obstacle| (obstacle.id, obstacle)).collect();
        changes.damage.iter().map(|damage| damage.id).find(|id| {
            let site = placed.get(id).map(|obstacle| self.site_of(cx, obstacle));
            site.or(self.owners.get(id).copied()).is_some_and(refuses)
        })
    }

    /// Splits the changes among their regions. Returns the ids that were placed or removed.
    fn apply(&mut self, cx: &Context, (source, command): CommandKey, changes: ObstacleChanges) -> Vec<u64> {
        let (ids, mut shares) =
            (Vec::from_iter(changes.written_ids()), BTreeMap::<u32, ObstacleChanges>::new());
        for obstacle in changes.place {
            let site = self.site_of(cx, &obstacle);
            shares.entry(site.region).or_default().place.push(obstacle);
            if let Some(from) = self.remove(obstacle.id).filter(|&from| from != site.region) {
                shares.entry(from).or_default().remove.push(obstacle.id);
            }
            self.owners.insert(obstacle.id, site);
            self.unwritten_owners.insert(obstacle.id);
            *self.counts.entry(site.square).or_default() += 1;
        }
        for id in changes.remove {
            self.remove(id).into_iter().for_each(|from| shares.entry(from).or_default().remove.push(id));
        }
        for damage in changes.damage {
            self.owners
                .get(&damage.id)
                .into_iter()
                .for_each(|site| shares.entry(site.region).or_default().damage.push(damage));
        }
        self.placements += 1;
        for (to, share) in shares {
            let (placement, changes) = (self.placements, Some(share));
            self.deliveries.add(ObstacleDelivery { to, sequence: 0, placement, source, command, changes });
        }
        ids
    }

    /// Returns the obstacle's region.
    fn remove(&mut self, id: u64) -> Option<u32> {
        let Site { region, square } = self.owners.remove(&id)?;
        self.unwritten_owners.insert(id);
        if let Some(count @ 2..) = self.counts.remove(&square) {
            self.counts.insert(square, count - 1);
        }
        Some(region)
    }

    fn add_receipt(&mut self, receipt: Receipt) {
        let order @ (_, key) = order_of(&receipt);
        for &id in &receipt.ids {
            self.recent_writes.entry(id).and_modify(|latest| *latest = order.max(*latest)).or_insert(order);
        }
        self.receipts.insert(key, receipt);
    }

    pub fn handle_accepted(&mut self, cx: &mut Context, message: &ObstaclesAccepted) {
        if !self.deliveries.accept(cx, message.by, message.sequence) {
            return;
        }
        self.refusing.remove(&message.by);
        self.refusing.extend(message.refuses_damage.then(|| (message.by, cx.after(REFUSAL_S))));
        if !message.fallen.is_empty() {
            self.remove_fallen(message.by, &message.fallen);
        }
        self.answer(cx);
    }

    /// Removes the obstacles that have fallen in a region, unless a delivery on its way there places them again.
    fn remove_fallen(&mut self, region: u32, fallen: &[u64]) {
        let rebuilt: FxHashSet<u64> = self.deliveries.placed_ids(region).collect();
        let is_down =
            |id: &u64| self.owners.get(id).is_some_and(|site| site.region == region) && !rebuilt.contains(id);
        let remove: Vec<u64> =
            fallen.iter().copied().take(ObstacleChanges::MAX_COUNT).filter(is_down).collect();
        remove.iter().for_each(|&id| _ = self.remove(id));
        if !remove.is_empty() {
            let changes = Some(ObstacleChanges { remove, ..ObstacleChanges::default() });
            self.deliveries.add(ObstacleDelivery { to: region, changes, ..ObstacleDelivery::default() });
        }
    }

    fn is_answerable(&self, cx: &Context, key: CommandKey, answer_at: Tick) -> bool {
        !self.unstored_receipts.contains(&key) && (cx.now >= answer_at || !self.deliveries.holds(key))
    }

    /// Sends the outcomes that are due.
    fn answer(&mut self, cx: &mut Context) {
        let (mut unanswered, mut by_gateway) =
            (std::mem::take(&mut self.unanswered), BTreeMap::<u64, Vec<_>>::new());
        for ((gateway, key), _) in unanswered.extract_if(.., |&(_, key), at| self.is_answerable(cx, key, *at))
        {
            let outcome = self.receipts.get(&key).map(outcome_of);
            by_gateway.entry(gateway).or_default().push(outcomes::Outcome {
                source: key.0,
                outcome,
                region: self.shape.id.0,
            });
        }
        self.unanswered = unanswered;
        for (gateway, outcomes) in by_gateway {
            for outcomes in throng_proto::batches(outcomes, prost::Message::encoded_len) {
                cx.send(Address::Gateway(gateway), Body::Outcomes(Outcomes { outcomes }));
            }
        }
    }

    pub fn handle_timeout(&mut self, cx: &mut Context) {
        self.deliveries.handle_timeout(cx);
        self.answer(cx);
        if cx.now < self.prune_at {
            return;
        }
        self.prune_at = cx.after(PRUNE_S);
        let keep_ticks = cx.world.rules.rate.ticks(KEEP_RECEIPT_S);
        let has_expired = |key: &CommandKey, receipt: &mut Receipt| {
            cx.now > Tick(receipt.expires_tick).after(keep_ticks) && !self.unstored_receipts.contains(key)
        };
        for (_, receipt) in self.receipts.extract_if(.., has_expired) {
            for id in &receipt.ids {
                if self.recent_writes.get(id) == Some(&order_of(&receipt)) {
                    self.recent_writes.remove(id);
                }
            }
        }
    }

    pub fn has_pending(&self) -> bool {
        !self.unstored_receipts.unwritten.is_empty() || !self.unwritten_owners.is_empty()
    }

    /// `None` if there is nothing to write.
    pub fn write(&mut self, is_checkpoint: bool) -> Option<ObstacleIndexRecord> {
        let has_pending = self.has_pending();
        let mut record =
            ObstacleIndexRecord { placements: self.placements, ..ObstacleIndexRecord::default() };
        let changed = std::mem::take(&mut self.unwritten_owners);
        if is_checkpoint {
            record.owners = by_owner(self.owners.iter().map(|(&id, &site)| (id, site)));
            record.receipts = self.receipts.values().cloned().collect();
        } else {
            record.owners = by_owner(changed.iter().filter_map(|id| Some((*id, *self.owners.get(id)?))));
            record.removed = changed.into_iter().filter(|id| !self.owners.contains_key(id)).collect();
            let keys = self.unstored_receipts.unwritten.iter();
            record.receipts = keys.filter_map(|key| self.receipts.get(key)).cloned().collect();
        }
        self.unstored_receipts.write();
        self.deliveries.write(&mut record, is_checkpoint);
        (is_checkpoint || has_pending || !record.channels.is_empty()).then_some(record)
    }

    pub fn commit(&mut self, cx: &mut Context) {
        self.unstored_receipts.commit();
        self.deliveries.commit(cx);
        self.answer(cx);
    }
}

fn order_of(receipt: &Receipt) -> WriteOrder {
    (receipt.issued_tick, (receipt.source, receipt.command))
}

fn outcome_of(receipt: &Receipt) -> Outcome {
    let refusal = (!receipt.refusal.is_empty())
        .then(|| Refusal { reason: Reason::OverLimit.into(), message: receipt.refusal.clone() });
    let result = if refusal.is_some() { outcome::Result::Refused } else { outcome::Result::Applied };
    Outcome { command: receipt.command, result: result.into(), refusal, ..Outcome::default() }
}
