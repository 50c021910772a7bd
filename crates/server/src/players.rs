//! The game's players, each reported when it changes and again before its lease ends.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use throng_proto::game::{PlayRequest, Player};
use throng_wire::MAX_NAME_BYTES;

use crate::Error;
use crate::error::ensure;
use crate::outbox::Room;

/// As many as one gateway allows.
const MAX_PLAYERS: usize = 262_144;

struct Entry {
    player: Player,
    /// `None` until the player's first report.
    reported_tick: Option<u64>,
}

#[derive(Default)]
pub struct Players {
    entries: BTreeMap<u64, Entry>,
    /// The players to report. Each is in `entries`.
    due: BTreeSet<u64>,
    /// Where the next request starts in `due`, so that no player is left out for ever when requests are full.
    next_due: u64,
    removed: VecDeque<u64>,
}

impl Players {
    pub fn get(&self, id: u64) -> Option<&Player> {
        self.entries.get(&id).map(|entry| &entry.player)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Player> {
        self.entries.values().map(|entry| &entry.player)
    }

    pub fn set(&mut self, player: Player) -> Result<(), Error> {
        let id = player.id;
        ensure!(id != 0, "a player's `id` must not be 0");
        ensure!(
            player.faction.len() <= MAX_NAME_BYTES,
            "player {id}'s `faction` is over {MAX_NAME_BYTES} bytes"
        );
        let is_full = self.entries.len() == MAX_PLAYERS;
        match self.entries.get_mut(&id) {
            Some(entry) if entry.player == player => return Ok(()),
            Some(entry) => entry.player = player,
            None if is_full => return Err(Error::Full("players")),
            None => _ = self.entries.insert(id, Entry { player, reported_tick: None }),
        }
        self.due.insert(id);
        Ok(())
    }

    pub fn remove(&mut self, id: u64) {
        self.release(id);
        // A removal that is dropped only waits for the player's lease to end.
        if self.removed.len() < MAX_PLAYERS {
            self.removed.push_back(id);
        }
    }

    pub fn release(&mut self, id: u64) {
        self.entries.remove(&id);
        self.due.remove(&id);
    }

    pub fn handle_new_stream(&mut self) {
        self.due = self.entries.keys().copied().collect();
    }

    /// Reports again each player whose last report was at or before `tick`.
    pub fn renew_reported_by(&mut self, tick: u64) {
        let old = self.entries.iter().filter(|(_, entry)| entry.reported_tick.is_some_and(|at| at <= tick));
        self.due.extend(old.map(|(&id, _)| id));
    }

    pub fn fill(&mut self, tick: u64, request: &mut PlayRequest, room: &mut Room) {
        while let Some(id) = self.removed.pop_front_if(|id| room.take(id)) {
            request.removed_players.push(id);
        }
        let start = std::mem::take(&mut self.next_due);
        while let Some(&id) = self.due.range(start..).next().or(self.due.first()) {
            let entry = self.entries.get_mut(&id).expect("a due player has an entry");
            if !room.take(&entry.player) {
                self.next_due = id;
                return;
            }
            entry.reported_tick = Some(tick);
            request.players.push(entry.player.clone());
            self.due.remove(&id);
        }
    }
}
