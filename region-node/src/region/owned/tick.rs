//! A region's tick.

use std::time::Instant;

use throng_proto::coordinator::RegionState;
use throng_sim::{LoadShedding, Simulation, SpawnerInput, TickInput};

use super::{AfterCheckpoint, LoadState, OwnedRegion};
use crate::effects::Context;
use crate::region::director::{director_of, send_report};
use crate::region::watch::{Scratch, Watch};

/// How often the groups that fight or travel are saved, and so how far a takeover can rewind them.
const SAVE_PROGRESS_S: f32 = 1.8;
const BORDER_SCAN_S: f32 = 0.4;
const DORMANT_AFTER_S: f32 = 60.0;
/// The overhang is rounded up to a multiple of this, so that it seldom needs announcing.
const OVERHANG_STEP_M: f32 = 32.0;
/// The most players that one region follows.
const MAX_FOLLOWED: usize = 4_096;

/// What the node has decided for this tick.
#[derive(Clone, Copy)]
pub struct TickPlan {
    pub shedding: LoadShedding,
    /// Whether NPC positions are due to be sent.
    pub positions: bool,
    /// Whether an idle region skips its ticks, and eventually goes dormant.
    pub may_sleep: bool,
    /// Whether every group is handed to the next region.
    pub churn: bool,
    /// The node's count of ticks run, and a period in ticks. Once in each period a region may do work that touches all
    /// its NPCs, such as switching worlds or going dormant.
    pub maintenance_slot: (u64, u64),
}

impl OwnedRegion {
    /// Runs one tick. Returns the work done, in units of about ten nanoseconds.
    pub fn tick(&mut self, cx: &mut Context, plan: TickPlan, scratch: &mut Scratch) -> u64 {
        self.writer.handle_timeout(cx);
        self.interest.expire(cx.now);
        if !self.announced || self.is_suspended(cx) {
            return 0;
        }
        let (ticks_run, slots) = plan.maintenance_slot;
        let is_maintenance_slot = (ticks_run + u64::from(self.shape.id.0)).is_multiple_of(slots);
        if is_maintenance_slot || self.switching_world {
            self.switch_world(cx);
        }
        self.handoff_channels.handle_timeout(cx);
        self.event_outbox.handle_timeout(cx);
        if self.ends_by.is_some() {
            self.flush(cx);
            return 0;
        }
        if let LoadState::Live(loaded) = &mut self.load_state {
            loaded.apply_world_facts(cx.now, &self.facts);
            loaded.action_outbox.handle_timeout(cx, &loaded.sim);
        }
        let waits_for_obstacles = self.tick_obstacles(cx, plan);
        if self.waits_for_gateways(cx) || waits_for_obstacles {
            self.keep_awake(cx.now);
            self.flush(cx);
            return 0;
        }
        self.move_doors(cx);
        self.apply_obstacle_changes(cx);
        self.apply_spawner_changes(cx);
        if !plan.may_sleep
            || !self.interest.is_empty()
            || self.simulation().is_some_and(Simulation::keeps_region_awake)
        {
            self.keep_awake(cx.now);
        }
        let awake = self.state(cx) == RegionState::Awake;
        let has_slept = std::mem::replace(&mut self.has_slept, !awake);
        if awake {
            self.run_spawners(cx, has_slept);
        }
        let work = if awake { self.simulate(cx, plan, scratch) } else { 0 };

        let started = Instant::now();
        self.update_borders(cx);
        let is_instance = self.shape.space.is_instance();
        if let (true, LoadState::Live(loaded)) = (plan.churn && !is_instance, &mut self.load_state) {
            loaded.hand_off_all(cx, &mut self.handoff_channels, &self.shape);
        }
        self.flush(cx);
        if self.writer.is_idle() && awake && cx.now >= self.heartbeat_at {
            self.write(cx, false);
        } else if is_maintenance_slot
            && !is_instance
            && !self.switching_world
            && self.writer.is_idle()
            && self.is_idle_for(cx, DORMANT_AFTER_S)
        {
            self.try_to_go_dormant(cx);
        }
        cx.effects.stats.phases.log += started.elapsed();
        work
    }

    /// Runs the takeover's tick, if a takeover is in progress. Returns whether the NPCs are paused for this tick.
    fn waits_for_gateways(&mut self, cx: &Context) -> bool {
        self.takeover.take_if(|takeover| takeover.is_over());
        let (Some(takeover), LoadState::Live(loaded)) = (&mut self.takeover, &mut self.load_state) else {
            return false;
        };
        takeover.tick(cx.now, &mut loaded.sim, &self.interest);
        takeover.is_waiting()
    }

    /// Applies door changes. A door that moves nearby wakes the region, because NPCs in a skipped region keep walking
    /// without thinking.
    fn move_doors(&mut self, cx: &Context) {
        let LoadState::Live(loaded) = &mut self.load_state else { return };
        let near =
            self.shape.rect.padded(cx.world.border_margin_m + self.overhang_m + cx.world.rules.reach_m);
        let moved = self.doors.apply_changes(cx.now, &mut loaded.sim);
        if moved.into_iter().any(|door| door.overlaps(near)) {
            self.keep_awake(cx.now);
        }
    }

    /// Runs the spawners that follow play. They wait after a takeover, so that no NPC comes or goes in sight of a player
    /// whom the region has yet to hear of.
    fn run_spawners(&mut self, cx: &mut Context, has_slept: bool) {
        let LoadState::Live(loaded) = &mut self.load_state else { return };
        if !loaded.sim.has_planned_spawners() {
            return;
        } else if self.takeover.as_ref().is_some_and(|takeover| takeover.awaits_players()) {
            return self.keep_awake(cx.now);
        }
        let (director, players) = (director_of(cx.world, &self.shape), self.interest.players(cx.now));
        let input = SpawnerInput { now: cx.now, players, is_director: director == self.shape.id, has_slept };
        loaded.sim.run_spawners(input).into_iter().for_each(|report| send_report(cx, director, &report));
    }

    fn simulate(&mut self, cx: &mut Context, plan: TickPlan, scratch: &mut Scratch) -> u64 {
        let LoadState::Live(loaded) = &mut self.load_state else { return 0 };
        let started = Instant::now();
        if self.interest.watches().next().is_some() {
            // Rebuilds the index now if the step would, so that the rebuild is timed on its own.
            loaded.sim.approximate_positions(cx.now);
        }
        let indexed = Instant::now();

        let thinks = loaded.sim.step(TickInput {
            now: cx.now,
            players: self.interest.players(cx.now),
            shedding: plan.shedding,
            deaths_blocked: !self.event_outbox.has_room(),
        });
        loaded.route_sim_events(cx.now, &mut self.interest, &mut self.event_outbox);
        if let Some(obstacles) = &mut self.obstacles {
            obstacles.route_hits(cx, std::mem::take(&mut loaded.obstacle_hits), &mut self.event_outbox);
        }
        self.event_outbox.send_transient_events(cx);
        self.ghost_sync.send_updates(cx, &mut loaded.sim);
        let stepped = Instant::now();

        // Arrivals, departures and new viewers do not wait for the next frame of positions.
        let layout_version = loaded.committed.layout_version(&loaded.sim);
        let positions = plan.positions
            || layout_version != self.published_layout_version
            || self.interest.watches().any(Watch::needs_keyframe);
        let culled = self.interest.publish(cx, loaded, scratch, positions);
        if positions {
            self.published_layout_version = layout_version;
            loaded.committed.clear_changed();
            loaded.sim.recycle();
        }
        let stats = &mut cx.effects.stats;
        stats.thinks += thinks;
        stats.phases.index += indexed - started;
        stats.phases.ai += stepped - indexed;
        stats.phases.cull += stepped.elapsed();
        10 * (thinks.combat + thinks.returning + thinks.near + thinks.distant)
            + 3 * thinks.path_steps
            + culled as u64
    }

    /// Saves progress and scans for handoffs, when due. A skipped region does this too, because its NPCs keep walking
    /// though they do not think.
    fn update_borders(&mut self, cx: &mut Context) {
        let LoadState::Live(loaded) = &mut self.load_state else { return };
        if cx.now >= self.save_progress_at {
            self.save_progress_at = cx.next_turn(self.shape.id, SAVE_PROGRESS_S);
            loaded.save_progress(cx.now);
            self.noises.remove_expired(cx.now);
        }
        if cx.now >= self.border_scan_at {
            self.border_scan_at = cx.next_turn(self.shape.id, BORDER_SCAN_S);
            let overhang_m = loaded.scan_borders(cx, &mut self.handoff_channels);
            let followed =
                loaded.sim.followed_players().into_iter().take(MAX_FOLLOWED).map(|player| player.0).collect();
            self.set_overhang(cx, overhang_m);
            if std::mem::replace(&mut self.followed, followed) != self.followed {
                cx.effects.changed_ownerships.push(self.shape.id);
            }
        }
    }

    fn set_overhang(&mut self, cx: &mut Context, overhang_m: f32) {
        let rounded_m = (overhang_m / OVERHANG_STEP_M).ceil() * OVERHANG_STEP_M;
        if rounded_m > std::mem::replace(&mut self.overhang_m, rounded_m) {
            cx.effects.changed_ownerships.push(self.shape.id);
        }
    }

    /// Stores the NPCs to free their memory, unless some are on their way to another region.
    fn try_to_go_dormant(&mut self, cx: &mut Context) {
        let LoadState::Live(loaded) = &mut self.load_state else { return };
        if let Some(overhang_m) =
            loaded.overhang_at_rest().filter(|_| self.handoff_channels.oldest_us().is_none())
        {
            self.set_overhang(cx, overhang_m.max(self.overhang_m));
            self.after_checkpoint = AfterCheckpoint::GoDormant;
            self.write(cx, true);
        }
    }
}
