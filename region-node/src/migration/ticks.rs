//! Converts every stored tick to another tick rate.

use throng_proto::coordinator::StoredState;
use throng_proto::game::event::Kind;
use throng_proto::log::{BrainState, Changes, CombatState, Group, Npc, Receipts};
use throng_spatial::{Tick, TickRate};

/// Maps each tick to the tick of the same moment at the new rate.
pub struct TickConversion {
    from: TickRate,
    to: TickRate,
    /// World time at the migration, before and after.
    old_now_us: u64,
    new_now_us: u64,
    /// See [`StoredState::clock_offset_us`].
    clock_offset_us: u64,
}

impl TickConversion {
    /// `logged` is the latest tick in any log.
    ///
    /// Request numbers are made from ticks, and commands expire by them, so no tick may come twice. A lower rate therefore
    /// moves world time forward.
    pub fn new(
        [from, to]: [TickRate; 2],
        state: &StoredState,
        now_unix_us: u64,
        logged: Tick,
    ) -> TickConversion {
        let old_now_us = state.world_us(now_unix_us).max(from.start_us(logged));
        let (new_now_us, clock_offset_us) = if from == to {
            (old_now_us, state.clock_offset_us)
        } else {
            let age_us = now_unix_us.saturating_sub(state.origin_unix_us);
            let new_now_us = age_us.max(to.start_us(from.tick_at(old_now_us).after(1)));
            (new_now_us, new_now_us - age_us)
        };
        TickConversion { from, to, old_now_us, new_now_us, clock_offset_us }
    }

    /// The tick of the migration, at the new rate.
    pub fn now(&self) -> Tick {
        self.to.tick_at(self.new_now_us)
    }

    /// 0 and [`Tick::NEVER`] are not moments, and stay as they are.
    pub fn convert(&self, tick: u64) -> u64 {
        if self.from == self.to || tick == 0 || Tick(tick) == Tick::NEVER {
            return tick;
        }
        let rounded_us = self.from.start_us(Tick(tick)).saturating_add(self.to.period_us() / 2);
        self.to.tick_at(rounded_us.saturating_add(self.new_now_us).saturating_sub(self.old_now_us)).0.max(1)
    }

    fn each<'a>(&self, ticks: impl IntoIterator<Item = &'a mut u64>) {
        ticks.into_iter().for_each(|tick| *tick = self.convert(*tick));
    }

    fn each_set<const N: usize>(&self, ticks: [&mut Option<u64>; N]) {
        self.each(ticks.into_iter().flatten());
    }

    pub fn convert_state(&self, state: &mut StoredState) {
        state.clock_offset_us = self.clock_offset_us;
        self.each(state.receipts.iter_mut().map(|receipt| &mut receipt.expires_tick));
    }

    /// Converts all of a checkpoint but its groups.
    pub fn convert_checkpoint(&self, changes: &mut Changes) {
        changes.tick = self.now().0;
        self.each(changes.deaths.iter_mut().map(|death| &mut death.tick));
        self.each(changes.world_facts.iter_mut().map(|write| &mut write.issued_tick));
        self.each(changes.doors.iter_mut().map(|write| &mut write.issued_tick));
        self.each(changes.marches.iter_mut().map(|march| &mut march.expires_tick));
        let spawns = changes.ledger.iter_mut().flat_map(|ledger| &mut ledger.spawns);
        self.each(spawns.flat_map(|spawn| &mut spawn.receipt).map(|receipt| &mut receipt.expires_tick));
        let indexes = changes.obstacles.iter_mut().flat_map(|obstacles| &mut obstacles.index);
        let receipts = indexes.flat_map(|index| &mut index.receipts);
        self.each(receipts.flat_map(|receipt| [&mut receipt.issued_tick, &mut receipt.expires_tick]));
        for event in &mut changes.events {
            self.each([&mut event.tick]);
            if let Some(Kind::AbilityStarted(it) | Kind::AbilityLanded(it) | Kind::AbilityCancelled(it)) =
                &mut event.kind
            {
                self.each([&mut it.lands_tick]);
            }
        }
    }

    pub fn convert_group(&self, group: &mut Group) {
        self.each([&mut group.origin_tick]);
        self.each_set([&mut group.depart_tick, &mut group.change_delayed_tick, &mut group.unwanted_tick]);
        self.each(group.home.iter_mut().map(|home| &mut home.start_tick));
        self.each(group.receipts.iter_mut().map(|receipt| &mut receipt.expires_tick));
        group.packed_receipts.iter_mut().for_each(|receipts| self.convert_receipts(receipts));
        group.members.iter_mut().for_each(|npc| self.convert_npc(npc));
    }

    fn convert_receipts(&self, receipts: &mut Receipts) {
        self.each_set([&mut receipts.lost_until_tick]);
        self.each(receipts.earlier.iter_mut().map(|earlier| &mut earlier.last_expires_tick));
        for batch in &mut receipts.batches {
            let (mut old, mut new) = (0_u64, 0);
            for step in &mut batch.expiry_steps {
                old = old.wrapping_add_signed(*step);
                let previous = std::mem::replace(&mut new, self.convert(old));
                *step = new.wrapping_sub(previous) as i64;
            }
        }
    }

    fn convert_npc(&self, npc: &mut Npc) {
        self.each([&mut npc.entered_tick]);
        self.each_set([&mut npc.done_tick, &mut npc.wake_tick]);
        self.each(npc.motion.iter_mut().map(|motion| &mut motion.start_tick));
        self.each(npc.path.iter_mut().flat_map(|path| [&mut path.seeking_since_tick, &mut path.retry_tick]));
        npc.brain.iter_mut().for_each(|brain| self.convert_brain(brain));
        npc.combat.iter_mut().for_each(|combat| self.convert_combat(combat));
        let Some(extras) = npc.extras.as_deref_mut() else { return };
        self.each_set([&mut extras.expires_tick]);
        extras
            .active_order
            .iter_mut()
            .for_each(|it| self.each_set([&mut it.fail_tick, &mut it.unknown_tick]));
        extras.projectile.iter_mut().for_each(|projectile| self.each_set([&mut projectile.swept_tick]));
        extras
            .modifiers
            .iter_mut()
            .for_each(|it| self.each_set([&mut it.end_tick, &mut it.next_change_tick]));
        extras.route_progress.iter_mut().for_each(|progress| self.each_set([&mut progress.arrived_tick]));
        if let Some(crowd) = &mut extras.crowd {
            self.each_set([&mut crowd.gives_way_until_tick]);
            crowd.detour.iter_mut().for_each(|detour| self.each_set([&mut detour.waiting_since_tick]));
        }
    }

    fn convert_brain(&self, brain: &mut BrainState) {
        self.each([&mut brain.replan_ready_tick]);
        for layer in &mut brain.layers {
            if let Some(state) = &mut layer.state {
                self.each([&mut state.entered_tick]);
                self.each_set([&mut state.done_tick]);
            }
            for task in &mut layer.running {
                if task.external && self.from != self.to {
                    task.numbered_tick.get_or_insert(task.started_tick);
                }
                self.each([&mut task.started_tick]);
                self.each_set([&mut task.done_tick, &mut task.fail_tick]);
            }
            layer.plans.iter_mut().for_each(|plan| self.each_set([&mut plan.review_tick]));
            // Every counter is a tick, except the rounds of a `repeat`, and a latch, which is 1.
            let timers =
                layer.counters.iter_mut().filter(|it| it.value > 1 && !it.name.starts_with("repeat:"));
            self.each(timers.map(|counter| &mut counter.value));
        }
    }

    fn convert_combat(&self, combat: &mut CombatState) {
        self.each([
            &mut combat.alerted_until_tick,
            &mut combat.taunted_until_tick,
            &mut combat.renewed_until_tick,
            &mut combat.yielding_until_tick,
        ]);
        self.each_set([
            &mut combat.unreachable_deadline_tick,
            &mut combat.reset_tick,
            &mut combat.evading_tick,
            &mut combat.stunned_tick,
            &mut combat.rooted_tick,
            &mut combat.silenced_tick,
            &mut combat.slowed_tick,
            &mut combat.thrown_tick,
            &mut combat.return_tick,
            &mut combat.paused_tick,
        ]);
        for threat in &mut combat.threats {
            self.each([
                &mut threat.since_tick,
                &mut threat.provoked_until_tick,
                &mut threat.seen_until_tick,
                &mut threat.deprioritized_until_tick,
            ]);
            self.each_set([&mut threat.unknown_tick]);
        }
        if let Some(animation) = &mut combat.animation {
            self.each([&mut animation.since_tick]);
            self.each_set([&mut animation.until_tick]);
        }
        self.each(combat.cast.iter_mut().map(|cast| &mut cast.lands_tick));
        self.each(combat.cooldowns.iter_mut().map(|cooldown| &mut cooldown.tick));
        self.each(combat.access.iter_mut().map(|access| &mut access.until_tick));
        self.each(combat.weaker_slows.iter_mut().map(|slow| &mut slow.end_tick));
        self.each(combat.noise.iter_mut().map(|noise| &mut noise.until_tick));
        if let Some(aim) = &mut combat.aim {
            self.each(aim.dash.iter_mut().map(|dash| &mut dash.start_tick).chain([&mut aim.start_tick]));
        }
        for it in &mut combat.lingering {
            self.each([&mut it.start_tick, &mut it.landed_tick, &mut it.next_hit_tick, &mut it.end_tick]);
        }
    }
}
