//! Tells clients of obstacles: where they stand, their health, their hits and their falls.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};
use throng_proto::game::{Event, ObstacleState, event};
use throng_spatial::{Footprint, Obstacle};

use crate::avatar::{Avatars, HOME};
use crate::outbox::{EVERYONE, Outbox};
use crate::rules::Rules;
use crate::spaces::Spaces;

/// Every client is sent the same obstacles, up to this many. A game with more would send each client those near it.
const MAX_SHOWN: usize = 4096;
/// This many obstacles fit in a message, with as many hits and falls.
const PER_MESSAGE: usize = 128;
/// When more clients than this join at once, as after a reconnection, all clients are sent the one list.
const MAX_OWN_LISTS: usize = 4;

#[derive(Default)]
pub struct ObstacleFeed {
    /// The ids of the obstacles that clients are sent, by space. A space stays listed when its last obstacle has gone.
    shown: BTreeMap<u32, BTreeSet<u64>>,
    /// What has happened since the last tick, by space.
    changes: BTreeMap<u32, Changes>,
}

#[derive(Default)]
struct Changes {
    changed: BTreeSet<u64>,
    hit: BTreeSet<u64>,
    fell: BTreeSet<u64>,
}

impl ObstacleFeed {
    pub fn handle_state(&mut self, state: &ObstacleState) {
        let id = state.obstacle.unwrap_or_default().id;
        let has_room = self.shown.values().map(BTreeSet::len).sum::<usize>() < MAX_SHOWN;
        let shown = self.shown.entry(state.space).or_default();
        let is_shown = if state.removed {
            shown.remove(&id)
        } else {
            shown.contains(&id) || has_room && shown.insert(id)
        };
        if is_shown {
            self.changes.entry(state.space).or_default().changed.insert(id);
        }
    }

    pub fn handle_event(&mut self, event: &Event) {
        match &event.kind {
            Some(event::Kind::ObstacleHit(hit)) => {
                self.changes.entry(event.space).or_default().hit.insert(hit.obstacle);
            }
            Some(event::Kind::ObstacleFell(hit)) => {
                self.changes.entry(event.space).or_default().fell.insert(hit.obstacle);
            }
            _ => {}
        }
    }

    pub fn step(&mut self, rules: &Rules, spaces: &Spaces, avatars: &Avatars, out: &mut Outbox) {
        if rules.siege.is_some() {
            // Clients must forget their walls even if the last wall fell while the referee was restarting.
            self.shown.entry(HOME).or_default();
        }
        self.shown.retain(|&space, _| spaces.get(space).is_some());
        for (space, changes) in std::mem::take(&mut self.changes) {
            messages(spaces, space, &changes, false).iter().for_each(|message| out.send(EVERYONE, message));
        }
        let mut newcomers = Vec::from_iter(avatars.values().filter(|it| it.is_new).map(|it| it.id));
        if newcomers.len() > MAX_OWN_LISTS {
            newcomers = vec![EVERYONE];
        }
        for (&space, shown) in self.shown.iter().filter(|_| !newcomers.is_empty()) {
            for message in
                messages(spaces, space, &Changes { changed: shown.clone(), ..Changes::default() }, true)
            {
                newcomers.iter().for_each(|&player| out.send(player, &message));
            }
        }
    }
}

/// One message or more. With `clear`, the first tells a client to forget the space's obstacles.
fn messages(spaces: &Spaces, space: u32, changes: &Changes, clear: bool) -> Vec<Value> {
    let find = |id: u64| spaces.get(space)?.terrain.obstacle(id);
    let ids = Vec::from_iter(changes.changed.iter().copied());
    let message = |part: usize| {
        let ids = || ids.iter().copied().skip(part * PER_MESSAGE).take(PER_MESSAGE);
        let effects = |ids: &BTreeSet<u64>| {
            Vec::from_iter(ids.iter().skip(part * PER_MESSAGE).take(PER_MESSAGE).map(u64::to_string))
        };
        json!({
            "type": "obstacles",
            "space": space,
            "clear": clear && part == 0,
            "set": Vec::from_iter(ids().filter_map(find).map(describe)),
            "removed": Vec::from_iter(ids().filter(|&id| find(id).is_none()).map(|id| id.to_string())),
            "hit": effects(&changes.hit),
            "fell": effects(&changes.fell),
        })
    };
    (0..ids.len().div_ceil(PER_MESSAGE).max(1)).map(message).collect()
}

fn describe(obstacle: &Obstacle) -> Value {
    let (key, extent, turn) = match obstacle.footprint {
        Footprint::Box { size, angle } => ("size", json!(size.to_array()), angle),
        Footprint::Circle { radius_m } => ("radius", json!(radius_m), 0.0),
    };
    json!({
        "id": obstacle.id.to_string(),
        "x": obstacle.centre.x,
        "y": obstacle.centre.y,
        key: extent,
        "turn": turn,
        "blocks_sight": obstacle.blocks_sight,
        "health": obstacle.health.map(|health| health.current),
        "full_health": obstacle.health.map(|health| health.full),
    })
}
