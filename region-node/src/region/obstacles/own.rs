//! A region's own obstacles: takes the index's deliveries, applies hits, and reports falls to the index.

use std::collections::{BTreeMap, BTreeSet};

use throng_proto::Address;
use throng_proto::bus::{ObstacleOffer, ObstaclesAccepted, envelope::Body, obstacle_hits::Hit};
use throng_proto::game::{self, Event, ObstacleChanges, event};
use throng_proto::log::{ObstacleDelivery, ObstacleRecord, PlacedObstacle};
use throng_spatial::{RegionShape, Tick};

use crate::effects::Context;
use crate::log::placed_by;
use crate::region::event_outbox::EventOutbox;
use crate::region::staged::Staged;

/// How often the index is told of fallen obstacles, and that the region refuses damage.
const REPORT_S: f32 = 1.0;

pub struct OwnObstacles {
    shape: RegionShape,
    /// By id. NPCs, neighbours and gateways see only these.
    stored: BTreeMap<u64, PlacedObstacle>,
    /// The ids in `stored` that have fallen.
    fallen: BTreeSet<u64>,
    /// `None` removes the obstacle.
    changes: Staged<BTreeMap<u64, Option<PlacedObstacle>>>,
    /// The sequence number of the last delivery that is taken, in the append in flight, and stored.
    taken: u64,
    written_taken: u64,
    stored_taken: u64,
    refuses_damage: bool,
    report_at: Tick,
}

impl OwnObstacles {
    pub fn restore(shape: RegionShape, stored: BTreeMap<u64, PlacedObstacle>, taken: u64) -> OwnObstacles {
        OwnObstacles {
            shape,
            fallen: stored.values().filter(|placed| placed.has_fallen()).map(PlacedObstacle::id).collect(),
            stored,
            changes: Staged::default(),
            taken,
            written_taken: taken,
            stored_taken: taken,
            refuses_damage: false,
            report_at: Tick(0),
        }
    }

    pub fn stored(&self) -> &BTreeMap<u64, PlacedObstacle> {
        &self.stored
    }

    /// The obstacle with every change so far, stored or not.
    fn latest(&self, id: u64) -> Option<PlacedObstacle> {
        let change = self.changes.unwritten.get(&id).or_else(|| self.changes.writing.get(&id));
        change.copied().unwrap_or_else(|| self.stored.get(&id).copied())
    }

    /// Takes the deliveries that are next in sequence.
    pub fn handle_offer(&mut self, cx: &mut Context, offer: &ObstacleOffer, events: &mut EventOutbox) {
        // The index is ahead only if NATS has lost records of this log. It no longer has those deliveries.
        self.taken = self.taken.max(offer.accepted);
        for delivery in &offer.deliveries {
            if Some(delivery.sequence) == self.taken.checked_add(1) {
                self.taken = delivery.sequence;
                self.take(cx.now, delivery, events);
            }
        }
        if offer.deliveries.first().is_some_and(|first| first.sequence <= self.stored_taken) {
            self.report(cx);
        }
    }

    fn take(&mut self, now: Tick, delivery: &ObstacleDelivery, events: &mut EventOutbox) {
        let Some(changes) = &delivery.changes else { return };
        self.changes.unwritten.extend(placed_by(delivery).map(|placed| (placed.id(), Some(placed))));
        self.changes.unwritten.extend(changes.remove.iter().map(|&id| (id, None)));
        for damage in &changes.damage {
            let Some(placed) = self.latest(damage.id) else { continue };
            let cause = Event { tick: now.0, ..Event::default() };
            self.damage(placed, damage.amount, (cause, damage.attacker), events);
        }
    }

    /// Applies an NPC's hit, unless the obstacle has been placed again since, or the hit could not be reported.
    pub fn apply_hit(&mut self, struck_at: Tick, hit: &Hit, events: &mut EventOutbox) {
        let placed = self.latest(hit.obstacle).filter(|placed| placed.placement == hit.placement);
        if let Some(placed) = placed.filter(|_| events.has_room_for_obstacle_hit()) {
            let cause = Event {
                tick: struck_at.0,
                npc: hit.attacker,
                archetype: hit.archetype.clone(),
                ..Event::default()
            };
            self.damage(placed, hit.damage, (cause, 0), events);
        }
    }

    /// The new health and its events go in the same append, so a takeover keeps both or neither.
    fn damage(
        &mut self,
        placed: PlacedObstacle,
        amount: f32,
        (cause, player): (Event, u64),
        events: &mut EventOutbox,
    ) {
        let Some(obstacle @ game::Obstacle { id, position, health: Some(before), .. }) = placed.obstacle
        else {
            return;
        };
        if !(amount > 0.0 && before > 0.0) {
            return;
        }
        // Rounding would otherwise lose a small hit on a very strong obstacle.
        let health = (before - amount).min(before.next_down()).max(0.0);
        let obstacle = Some(game::Obstacle { health: Some(health), ..obstacle });
        self.changes.unwritten.insert(id, Some(PlacedObstacle { obstacle, ..placed }));
        let hit = event::ObstacleHit {
            obstacle: id,
            damage: before - health,
            health,
            player,
            command: placed.command,
        };
        let event = |kind| Event { space: self.shape.space.0, position, kind: Some(kind), ..cause.clone() };
        events.add_durable_event(event(event::Kind::ObstacleHit(hit)));
        if health == 0.0 {
            events.add_durable_event(event(event::Kind::ObstacleFell(hit)));
        }
    }

    /// Tells the index what is stored.
    fn report(&mut self, cx: &mut Context) {
        self.report_at = cx.after(REPORT_S);
        let fallen = self.fallen.iter().copied().take(ObstacleChanges::MAX_COUNT).collect();
        if let Some(to) = cx.world.regions.first_in(self.shape.space) {
            let message = ObstaclesAccepted {
                by: self.shape.id.0,
                sequence: self.stored_taken,
                fallen,
                to: to.0,
                refuses_damage: self.refuses_damage,
            };
            cx.send(Address::Region(to), Body::ObstaclesAccepted(message));
        }
    }

    pub fn handle_timeout(&mut self, cx: &mut Context, events: &EventOutbox) {
        let refused = std::mem::replace(&mut self.refuses_damage, !events.has_room_for_obstacle_damage());
        let is_due = (self.refuses_damage || !self.fallen.is_empty()) && cx.now >= self.report_at;
        if is_due || refused != self.refuses_damage {
            self.report(cx);
        }
    }

    pub fn has_pending(&self) -> bool {
        !self.changes.unwritten.is_empty() || self.taken > self.written_taken
    }

    pub fn write(&mut self, record: &mut ObstacleRecord, is_checkpoint: bool) {
        self.changes.write();
        (record.taken, self.written_taken) = (self.taken, self.taken);
        let changes = &self.changes.writing;
        record.placed.extend(changes.values().flatten());
        if is_checkpoint {
            record
                .placed
                .extend(self.stored.iter().filter(|(id, _)| !changes.contains_key(id)).map(|(_, it)| *it));
        } else {
            record.removed.extend(changes.iter().filter(|(_, it)| it.is_none()).map(|(&id, _)| id));
        }
    }

    /// Returns the ids whose changes are now stored.
    pub fn commit(&mut self, cx: &mut Context) -> Vec<u64> {
        let changes = self.changes.commit();
        for (&id, &change) in &changes {
            _ = if let Some(placed) = change {
                self.stored.insert(id, placed)
            } else {
                self.stored.remove(&id)
            };
            _ = if change.is_some_and(|it| it.has_fallen()) {
                self.fallen.insert(id)
            } else {
                self.fallen.remove(&id)
            };
        }
        if std::mem::replace(&mut self.stored_taken, self.written_taken) != self.written_taken {
            self.report(cx);
        }
        changes.into_keys().collect()
    }
}
