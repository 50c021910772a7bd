//! The first seconds after a takeover, in which NPCs are moved to where clients last saw them.
//!
//! The log has a wandering NPC only as of the last checkpoint, and nothing of the moments before a crash. Gateways know
//! exactly what their viewers have received, so each gateway sends that to the new owner. The alternatives cost more:
//! storing every segment would take an append on every tick, and recomputing motion would need the players' positions
//! and the exact tick of the crash.

use rustc_hash::FxHashMap;
use throng_proto::MAX_GATEWAYS;
use throng_proto::bus::RegionPresence;
use throng_proto::packed::{Packed, ShownNpc};
use throng_sim::{Input, Outcome, Simulation};
use throng_spatial::{NpcId, Tick, TickRate};

use super::interest::Interest;

/// How long the NPCs are paused to wait for a gateway. A gateway with no viewer near the region sends nothing.
const WAIT_S: f32 = 0.3;
/// By this time every gateway that is running has reported its players.
const PLAYERS_S: f32 = 2.0;
/// How long a late gateway's shown NPCs are still accepted.
const LISTEN_S: f32 = 5.0;
/// The log may have a segment that began up to this long after a gateway's last frame, and so was never sent. A segment
/// that began even later means that the gateway was cut off.
const UNSENT_S: f32 = 2.0;
/// The most NPCs that are remembered in case a handoff brings them.
const MAX_EXPECTED: usize = 16_384;

pub struct Takeover {
    rate: TickRate,
    /// The tick of the log's last record.
    logged_at: Tick,
    /// Ticks run since the new epoch was announced to gateways.
    ticks: u32,
    /// The NPCs are paused until `ticks` exceeds this.
    wait_ticks: u32,
    gateways_reported: Vec<u64>,
    /// For each NPC, the start of the latest segment that any gateway has shown.
    latest_starts: FxHashMap<u64, Tick>,
    /// NPCs that were shown but are not in the log, each with the tick of its gateway's last frame. The previous owner
    /// took their handoffs without storing them, so the handoffs will be repeated.
    expected: Vec<(ShownNpc, Tick)>,
}

impl Takeover {
    pub fn new(rate: TickRate, logged_at: Tick) -> Takeover {
        // A gateway answers within two ticks, however long a tick is.
        let wait_ticks = rate.ticks(WAIT_S).max(2);
        Takeover {
            rate,
            logged_at,
            ticks: 0,
            wait_ticks,
            gateways_reported: Vec::new(),
            latest_starts: FxHashMap::default(),
            expected: Vec::new(),
        }
    }

    /// Whether the NPCs may yet be moved, and so should not think, be handed off, or be changed by a command, a neighbour's
    /// hit or a door. An NPC that died now would die where the log has it, rather than where it was seen.
    pub fn is_waiting(&self) -> bool {
        self.ticks <= self.wait_ticks
    }

    /// Whether the region may not yet know of every player near it.
    pub fn awaits_players(&self) -> bool {
        self.ticks <= self.rate.ticks(PLAYERS_S)
    }

    pub fn is_over(&self) -> bool {
        self.ticks > self.rate.ticks(LISTEN_S)
    }

    pub fn tick(&mut self, now: Tick, sim: &mut Simulation, interest: &Interest) {
        self.ticks += 1;
        let has_arrived = |(shown, _): &mut (ShownNpc, Tick)| sim.find(NpcId(shown.id)).is_some();
        for (shown, shown_at) in self.expected.extract_if(.., has_arrived).collect::<Vec<_>>() {
            self.resume(now, sim, interest, shown, shown_at);
        }
    }

    /// Resumes the NPCs that a gateway has shown. Only a gateway's first presence is used, because later presences
    /// repeat it.
    pub fn handle_presence(
        &mut self,
        now: Tick,
        sim: &mut Simulation,
        interest: &Interest,
        gateway: u64,
        presence: &RegionPresence,
    ) {
        if self.gateways_reported.contains(&gateway) || self.gateways_reported.len() == MAX_GATEWAYS {
            return;
        }
        self.gateways_reported.push(gateway);
        let mut has_moved_any = false;
        for shown in ShownNpc::unpack(&presence.shown_npcs) {
            has_moved_any |= self.resume(now, sim, interest, shown, Tick(presence.shown_tick));
        }
        // If any NPC moved, the log was behind, so wait one more tick for a gateway that learned of the takeover later.
        self.wait_ticks = self.wait_ticks.min(self.ticks + u32::from(has_moved_any));
    }

    /// Returns whether the NPC was moved.
    fn resume(
        &mut self,
        now: Tick,
        sim: &mut Simulation,
        interest: &Interest,
        shown: ShownNpc,
        shown_at: Tick,
    ) -> bool {
        let Some(slot) = sim.find(NpcId(shown.id)) else {
            self.expected.extend((self.expected.len() < MAX_EXPECTED).then_some((shown, shown_at)));
            return false;
        };
        let (npc, generation) = (sim.npc(slot), sim.group(sim.group_of(slot)).0.generation);
        let motion = shown.motion.at_rate(self.rate);
        if (npc.life, generation) != (shown.life, shown.generation)
            || self.latest_starts.get(&shown.id).is_some_and(|&latest| latest >= motion.start())
        {
            return false;
        }
        self.latest_starts.insert(shown.id, motion.start());
        // A segment that starts after the log's end was chosen by this owner, from a position that may be stale.
        let logged_start = npc.motion.start().min(self.logged_at);
        // In combat, the log's segment may be a knockback whose outcome was already sent, which must not be undone.
        let trusted_until =
            if npc.combat.is_some() { motion.start() } else { shown_at.after(self.rate.ticks(UNSENT_S)) };
        logged_start <= trusted_until
            && !interest.is_watched(slot)
            && sim.apply(now, Input::ShownMotion(npc.id, &motion)) != Outcome::NotTaken
    }
}
