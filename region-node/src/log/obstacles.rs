//! What a region's log holds about obstacles, and how records change it.

use std::collections::BTreeMap;

use throng_proto::log::obstacle_index_record::{Channel, Owner, Receipt};
use throng_proto::log::{
    ObstacleCopy, ObstacleDelivery, ObstacleIndexRecord, ObstacleRecord, PlacedObstacle,
};
use throng_spatial::Vec2;

/// Where the index has an obstacle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub region: u32,
    /// See [`Owner::square`].
    pub square: u32,
}

impl Site {
    pub const SQUARE_M: f32 = 16.0;

    pub fn new(region: u32, centre: Vec2) -> Site {
        let [column, row] =
            (centre / Site::SQUARE_M).floor().to_array().map(|it| u32::from(it as i32 as u16));
        Site { region, square: column << u16::BITS | row }
    }
}

/// The state that [`ObstacleRecord`]s build up. The maps of obstacles are by id.
#[derive(Debug, Default)]
pub struct StoredObstacles {
    pub placed: BTreeMap<u64, PlacedObstacle>,
    pub taken: u64,
    pub copies: BTreeMap<u64, ObstacleCopy>,
    pub index: Option<StoredIndex>,
}

/// The state that [`ObstacleIndexRecord`]s build up.
#[derive(Debug, Default)]
pub struct StoredIndex {
    /// By id.
    pub owners: BTreeMap<u64, Site>,
    /// By receiving region and sequence number.
    pub deliveries: BTreeMap<(u32, u64), ObstacleDelivery>,
    pub channels: BTreeMap<u32, Channel>,
    /// May include receipts that have expired.
    pub receipts: Vec<Receipt>,
    pub placements: u64,
}

impl StoredObstacles {
    pub(super) fn apply(&mut self, record: ObstacleRecord) {
        self.placed.extend(record.placed.into_iter().map(|placed| (placed.id(), placed)));
        record.removed.iter().for_each(|id| _ = self.placed.remove(id));
        self.taken = record.taken;
        self.copies
            .extend(record.copies.into_iter().map(|copy| (copy.placed.unwrap_or_default().id(), copy)));
        record.removed_copies.iter().for_each(|id| _ = self.copies.remove(id));
        if let Some(index) = record.index {
            self.index.get_or_insert_default().apply(index);
        }
    }

    /// The record of a checkpoint that holds this state.
    pub(super) fn into_record(self) -> ObstacleRecord {
        ObstacleRecord {
            placed: self.placed.into_values().collect(),
            taken: self.taken,
            copies: self.copies.into_values().collect(),
            index: self.index.map(|index| ObstacleIndexRecord {
                owners: by_owner(index.owners),
                removed: Vec::new(),
                deliveries: index.deliveries.into_values().collect(),
                channels: index.channels.into_values().collect(),
                receipts: index.receipts,
                placements: index.placements,
            }),
            ..ObstacleRecord::default()
        }
    }
}

impl StoredIndex {
    fn apply(&mut self, record: ObstacleIndexRecord) {
        for Owner { region, ids, square } in record.owners {
            self.owners.extend(ids.into_iter().map(|id| (id, Site { region, square })));
        }
        record.removed.iter().for_each(|id| _ = self.owners.remove(id));
        self.deliveries.extend(record.deliveries.into_iter().map(|it| ((it.to, it.sequence), it)));
        for channel @ Channel { region, accepted, .. } in record.channels {
            self.deliveries.extract_if((region, 0)..=(region, accepted), |_, _| true).for_each(drop);
            self.channels.insert(region, channel);
        }
        self.receipts.extend(record.receipts);
        self.placements = record.placements;
    }

    /// Adds a delivery to the end of its region's channel.
    pub fn deliver(&mut self, delivery: ObstacleDelivery) {
        let region = delivery.to;
        let channel = self.channels.entry(region).or_insert(Channel { region, sent: 0, accepted: 0 });
        channel.sent += 1;
        self.deliveries
            .insert((region, channel.sent), ObstacleDelivery { sequence: channel.sent, ..delivery });
    }
}

/// The stored form of pairs of an obstacle's id and its site.
pub fn by_owner(owners: impl IntoIterator<Item = (u64, Site)>) -> Vec<Owner> {
    let mut ids = BTreeMap::<Site, Vec<u64>>::new();
    owners.into_iter().for_each(|(id, site)| ids.entry(site).or_default().push(id));
    ids.into_iter().map(|(Site { region, square }, ids)| Owner { region, ids, square }).collect()
}

/// The counters of a record, which must be in range.
pub(super) fn counters(record: &ObstacleRecord) -> impl Iterator<Item = u64> {
    let of_index = record.index.iter().flat_map(|index| {
        let channels = index.channels.iter().flat_map(|channel| [channel.sent, channel.accepted]);
        channels.chain(index.deliveries.iter().map(|delivery| delivery.sequence)).chain([index.placements])
    });
    of_index.chain(record.placed.iter().map(|placed| placed.placement)).chain([record.taken])
}

/// The obstacles that a delivery places, as their region stores them.
pub fn placed_by(delivery: &ObstacleDelivery) -> impl Iterator<Item = PlacedObstacle> {
    delivery.changes.iter().flat_map(|changes| &changes.place).map(|&obstacle| {
        let (health, full_health) = (obstacle.health, obstacle.full_health);
        let (health, full_health) = (health.or(full_health), full_health.or(health));
        PlacedObstacle {
            obstacle: Some(throng_proto::game::Obstacle { health, full_health, ..obstacle }),
            placement: delivery.placement,
            command: delivery.command,
        }
    })
}
