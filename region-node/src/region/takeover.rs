//! The first seconds of a tenure, in which NPCs are moved to where clients last saw them.
//!
//! The log has a wanderer only as of the last checkpoint, and nothing of the moments before a crash. Gateways know
//! exactly what their viewers have, so each tells the new owner. Storing every segment would take an append on every
//! tick. Recomputing motion would need the players' positions and the very tick of the crash.

use rustc_hash::FxHashMap;
use throng_proto::bus::RegionPresence;
use throng_proto::packed::{Packed, ShownNpc};
use throng_sim::Simulation;
use throng_spatial::{NpcId, Tick, TickRate};

use super::interest::{Interest, MAX_GATEWAYS};

/// How long the NPCs wait for a gateway. A gateway that has no viewer near the region says nothing.
const WAIT_S: f32 = 0.3;
/// How long a late gateway is still listened to.
const LISTEN_S: f32 = 5.0;
/// The log may have a segment that began this long after a gateway's last frame, and so was never sent. A segment
/// that began later still shows that the gateway was cut off.
const UNSENT_S: f32 = 2.0;
/// The most NPCs that are remembered in case a handoff brings them.
const MAX_EXPECTED: usize = 16_384;

pub struct Takeover {
    rate: TickRate,
    /// The tick of the log's last record.
    logged_at: Tick,
    /// Ticks run since gateways were told of the tenure.
    ticks: u32,
    /// How many of those ticks the NPCs wait for.
    wait_ticks: u32,
    gateways_heard: Vec<u64>,
    /// For each NPC, the start of the latest segment that any gateway has shown.
    latest_starts: FxHashMap<u64, Tick>,
    /// NPCs that were shown but are not in the log, each with its gateway's last frame. The last owner had taken
    /// them in without storing them, so their handoffs will be repeated.
    expected: Vec<(ShownNpc, Tick)>,
}

impl Takeover {
    pub fn new(rate: TickRate, logged_at: Tick) -> Takeover {
        // A gateway answers within two ticks, however long those are.
        let wait_ticks = rate.ticks(WAIT_S).max(2);
        Takeover {
            rate,
            logged_at,
            ticks: 0,
            wait_ticks,
            gateways_heard: Vec::new(),
            latest_starts: FxHashMap::default(),
            expected: Vec::new(),
        }
    }

    /// Whether the NPCs may yet be moved, and so should neither think, take commands nor be handed off.
    pub fn is_waiting(&self) -> bool {
        self.ticks <= self.wait_ticks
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

    /// Only a gateway's first presence counts, as the rest repeat it.
    pub fn handle_presence(
        &mut self,
        now: Tick,
        sim: &mut Simulation,
        interest: &Interest,
        gateway: u64,
        presence: &RegionPresence,
    ) {
        if self.gateways_heard.contains(&gateway) || self.gateways_heard.len() == MAX_GATEWAYS {
            return;
        }
        self.gateways_heard.push(gateway);
        let mut has_moved_any = false;
        for shown in ShownNpc::unpack(&presence.shown_npcs) {
            has_moved_any |= self.resume(now, sim, interest, shown, Tick(presence.shown_tick));
        }
        // The log was behind, and another gateway may have heard of the tenure a tick later.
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
        // A segment from after the log's end was chosen in this tenure, and so from a position that may be stale.
        let logged_start = npc.motion.start().min(self.logged_at);
        // In a fight the log's segment may be a knockback that was answered, which must not be undone.
        let trusted_until =
            if npc.fight.is_some() { motion.start() } else { shown_at.after(self.rate.ticks(UNSENT_S)) };
        logged_start <= trusted_until
            && !interest.is_watched(slot)
            && sim.resume_shown_motion(slot, &motion, now)
    }
}
