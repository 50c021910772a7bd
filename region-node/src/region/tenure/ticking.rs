//! A region's tick.

use std::time::Instant;

use throng_proto::coordinator::RegionState;
use throng_sim::{Shedding, Simulation};

use super::{Npcs, Tenure, Then};
use crate::effects::Context;
use crate::region::watch::{Scratch, Watch};

/// How often the groups that fight or travel are saved, and so how far a takeover can rewind them.
const SAVE_PROGRESS_S: f32 = 1.8;
const SURVEY_S: f32 = 0.4;
const DORMANT_AFTER_S: f32 = 60.0;
/// Overhang is announced in steps of this, so that it seldom changes.
const OVERHANG_STEP_M: f32 = 32.0;
/// The most players that one region follows.
const MAX_FOLLOWED: usize = 4_096;

/// What the node has decided for this tick.
#[derive(Clone, Copy)]
pub struct TickPlan {
    pub shedding: Shedding,
    /// Whether positions are due to go out.
    pub positions: bool,
    /// Whether a region with nothing to do is skipped, and in time goes dormant.
    pub may_rest: bool,
    /// Whether every group is handed to the next region.
    pub churn: bool,
    /// A count of ticks, and in how many of them each region gets one turn at work that touches all its NPCs.
    pub heavy_turn: (u64, u64),
}

impl Tenure {
    /// Returns how much work it was, in units of about ten nanoseconds.
    pub fn tick(&mut self, cx: &mut Context, plan: TickPlan, scratch: &mut Scratch) -> u64 {
        self.writer.handle_timeout(cx);
        self.interest.expire(cx.now);
        if !self.announced || self.is_quiet(cx) {
            return 0;
        }
        let (ticks_run, turns) = plan.heavy_turn;
        let is_its_turn = (ticks_run + u64::from(self.shape.id.0)).is_multiple_of(turns);
        if is_its_turn || self.adopting {
            self.adopt_world(cx);
        }
        self.links.handle_timeout(cx);
        self.tidings.handle_timeout(cx);
        if self.ends_by.is_some() {
            self.flush(cx);
            return 0;
        }
        if let Npcs::Live(herd) = &mut self.npcs {
            herd.learn(cx.now, &self.facts);
            herd.dispatch.handle_timeout(cx, &herd.sim);
        }
        self.move_doors(cx);
        if self.waits_for_gateways(cx) {
            self.stir(cx.now);
            self.flush(cx);
            return 0;
        }
        if !plan.may_rest
            || !self.interest.is_empty()
            || self.simulation().is_some_and(Simulation::is_restless)
        {
            self.stir(cx.now);
        }
        let awake = self.state(cx) == RegionState::Awake;
        let work = if awake { self.simulate(cx, plan, scratch) } else { 0 };

        let started = Instant::now();
        self.mind_borders(cx);
        let is_instance = self.shape.space.is_instance();
        if let (true, Npcs::Live(herd)) = (plan.churn && !is_instance, &mut self.npcs) {
            herd.pass_on(cx, &mut self.links, self.shape.id);
        }
        self.flush(cx);
        if self.writer.is_idle() && awake && cx.now >= self.heartbeat_at {
            self.write(cx, false);
        } else if is_its_turn
            && !is_instance
            && self.writer.is_idle()
            && self.is_idle_for(cx, DORMANT_AFTER_S)
        {
            self.try_to_sleep(cx);
        }
        cx.effects.stats.phases.log += started.elapsed();
        work
    }

    /// Runs the takeover's tick, if the tenure is new. Returns whether the NPCs have to sit this tick out.
    fn waits_for_gateways(&mut self, cx: &Context) -> bool {
        self.takeover.take_if(|takeover| takeover.is_over());
        let (Some(takeover), Npcs::Live(herd)) = (&mut self.takeover, &mut self.npcs) else { return false };
        takeover.tick(cx.now, &mut herd.sim, &self.interest);
        takeover.is_waiting()
    }

    /// Moves its NPCs to the node's world. It waits until all is stored, so that no death is still veiled.
    fn adopt_world(&mut self, cx: &Context) {
        let Npcs::Live(herd) = &mut self.npcs else { return };
        self.adopting = herd.world_version != cx.world_version;
        if self.adopting && self.writer.is_idle() && !herd.has_news() {
            *herd = herd.transplant(cx, &self.shape);
            herd.recall_departed(&self.links);
            self.doors.tell_all(cx.now, &mut herd.sim);
            self.interest.restart();
            self.adopting = false;
        }
    }

    /// NPCs in a skipped region walk on without thinking, so a door that moves near them is a reason to run.
    fn move_doors(&mut self, cx: &Context) {
        let Npcs::Live(herd) = &mut self.npcs else { return };
        let near =
            self.shape.rect.padded(cx.world.border_margin_m + self.overhang_m + cx.world.rules.reach_m);
        let moved = self.doors.tell(cx.now, &mut herd.sim);
        if moved.into_iter().any(|door| door.overlaps(near)) {
            self.stir(cx.now);
        }
    }

    fn simulate(&mut self, cx: &mut Context, plan: TickPlan, scratch: &mut Scratch) -> u64 {
        let Npcs::Live(herd) = &mut self.npcs else { return 0 };
        let started = Instant::now();
        if self.interest.watches().next().is_some() {
            herd.sim.refresh_index(cx.now);
        }
        let indexed = Instant::now();
        herd.sim.spare_lives(!self.tidings.has_room());
        let thinks = herd.sim.step(cx.now, self.interest.players(), plan.shedding);
        herd.report(cx.now, &mut self.interest, &mut self.tidings);
        self.tidings.send_fleeting_events(cx);
        self.neighbours.tell(cx, &mut herd.sim);
        let thought = Instant::now();

        // Arrivals, departures and new viewers do not wait for the next frame of positions.
        let layout = herd.stage.layout(&herd.sim);
        let positions = plan.positions
            || layout != self.published_layout
            || self.interest.watches().any(Watch::needs_keyframe);
        let culled = self.interest.publish(cx, herd, scratch, positions);
        if positions {
            self.published_layout = layout;
            herd.stage.clear_changed();
            herd.sim.recycle();
        }
        let stats = &mut cx.effects.stats;
        stats.thinks += thinks;
        stats.phases.index += indexed - started;
        stats.phases.ai += thought - indexed;
        stats.phases.cull += thought.elapsed();
        10 * (thinks.combat + thinks.returning + thinks.near + thinks.distant)
            + 3 * thinks.path_steps
            + culled as u64
    }

    /// A skipped region does this too: its NPCs do not think, but they walk on to where they were going.
    fn mind_borders(&mut self, cx: &mut Context) {
        let Npcs::Live(herd) = &mut self.npcs else { return };
        if cx.now >= self.save_progress_at {
            self.save_progress_at = cx.next_turn(self.shape.id, SAVE_PROGRESS_S);
            herd.save_progress(cx.now);
        }
        if cx.now >= self.survey_at {
            self.survey_at = cx.next_turn(self.shape.id, SURVEY_S);
            let overhang_m = herd.survey(cx, &mut self.links);
            let followed =
                herd.sim.followed_players().into_iter().take(MAX_FOLLOWED).map(|player| player.0).collect();
            self.set_overhang(cx, overhang_m);
            if std::mem::replace(&mut self.followed, followed) != self.followed {
                cx.effects.holdings.extend(self.holding(cx));
            }
        }
    }

    fn set_overhang(&mut self, cx: &mut Context, overhang_m: f32) {
        let rounded_m = (overhang_m / OVERHANG_STEP_M).ceil() * OVERHANG_STEP_M;
        if rounded_m > std::mem::replace(&mut self.overhang_m, rounded_m) {
            cx.effects.holdings.extend(self.holding(cx));
        }
    }

    /// Stores the NPCs to free their memory, unless some are on their way to another region.
    fn try_to_sleep(&mut self, cx: &mut Context) {
        let Npcs::Live(herd) = &mut self.npcs else { return };
        if let Some(overhang_m) = herd.overhang_at_rest().filter(|_| self.links.oldest_us().is_none()) {
            self.set_overhang(cx, overhang_m.max(self.overhang_m));
            self.then = Then::Sleep;
            self.write(cx, true);
        }
    }
}
