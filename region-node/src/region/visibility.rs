//! Filters the NPCs in one viewer's box by line of sight, in worlds where walls hide NPCs.

use throng_sim::{SightTarget, Simulation, Slot, ViewPoints};
use throng_spatial::{Rect, Tick, Vec2, Vec3};

use super::committed_view::CommittedView;
use super::watch::Scratch;
use crate::effects::Context;

/// How often a hidden NPC is tested. A visible NPC is tested half as often.
const RETEST_S: f32 = 0.2;
/// The time from a player's move until its client has the resulting update: to the game server, to this node, and back.
const LATENCY_S: f32 = 0.25;
/// An NPC is shown for this long after it was last seen, so that it does not flicker behind a pillar.
const GRACE_S: f32 = 1.0;
/// A viewer that moved faster than this was teleported, so its velocity counts as zero.
const TELEPORT_M_PER_S: f32 = 40.0;
/// The cost of one line-of-sight test, in the units of a region's load.
const WORK_PER_RAY: usize = 10;

/// The visibility of one NPC in the viewer's box.
struct VisibilityEntry {
    slot: Slot,
    life: u32,
    is_shown: bool,
    test_at: Tick,
    hide_at: Tick,
    /// The last test's inputs (view revision and target) and its result. The result depends on nothing else, so it can
    /// be reused.
    last_test: ((u32, SightTarget), bool),
}

impl VisibilityEntry {
    fn untested(slot: Slot, is_shown: bool) -> VisibilityEntry {
        VisibilityEntry {
            slot,
            life: 0,
            is_shown,
            test_at: Tick(0),
            hide_at: Tick(0),
            last_test: Default::default(),
        }
    }
}

#[derive(Default)]
pub struct Visibility {
    entries: Vec<VisibilityEntry>,
    view_points: Option<ViewPoints>,
    /// The position and velocity that `view_points` were built for.
    viewer_state: Option<(Vec3, Vec2)>,
    /// The terrain's revision at the last call of `filter`. It changes with each door and obstacle.
    terrain_revision: u64,
    /// Rises whenever `view_points` are rebuilt, starting from 1.
    view_revision: u32,
    /// Where the viewer was a moment ago, and when.
    last_position: Option<(Vec2, Tick)>,
    velocity: Vec2,
}

impl Visibility {
    /// Starts to filter a box whose NPCs, the `shown`, the viewer already has.
    pub fn showing(shown: Vec<Slot>) -> Visibility {
        let entries = shown.into_iter().map(|slot| VisibilityEntry::untested(slot, true)).collect();
        Visibility { entries, ..Visibility::default() }
    }

    pub fn shown(&self) -> impl Iterator<Item = Slot> {
        self.entries.iter().filter(|entry| entry.is_shown).map(|entry| entry.slot)
    }

    /// On entry, `scratch` lists the NPCs that entered and left the box. On return, it lists those that entered and
    /// left the view. Returns the work done, in units of load.
    pub fn filter(
        &mut self,
        cx: &Context,
        point: Vec3,
        sim: &Simulation,
        committed: &CommittedView,
        scratch: &mut Scratch,
    ) -> usize {
        self.apply_box_changes(scratch);
        let (now, rate, terrain) = (cx.now, cx.world.rules.rate, sim.terrain());
        let retest = rate.ticks(RETEST_S).max(cx.world.send_every);
        let retest_s = retest as f32 / rate.hz() as f32;
        self.update_velocity(cx, point.truncate(), retest);
        // This covers the view's margins, the NPCs' telegraphs, and the points ahead of the viewer that it looks from.
        let in_sight = Rect::around(point.truncate(), 2.0 * cx.world.view_m + TELEPORT_M_PER_S);
        let walls_changed = terrain
            .has_changed_in(in_sight, std::mem::replace(&mut self.terrain_revision, terrain.revision()));
        if walls_changed || self.viewer_state != Some((point, self.velocity)) {
            self.viewer_state = Some((point, self.velocity));
            self.view_points = ViewPoints::new(terrain, point, self.velocity, retest_s + LATENCY_S);
            self.view_revision = self.view_revision.wrapping_add(1);
        }
        let (then, mut rays) = (cx.after(retest_s + LATENCY_S), 0);
        for entry in &mut self.entries {
            // A respawned NPC is somewhere else, so it gets no grace period.
            let has_respawned = entry.is_shown && entry.life != sim.npc(entry.slot).life;
            // A wind-up is short, so its telegraph cannot wait for the next test.
            let may_have_new_telegraph = || {
                !entry.is_shown
                    && committed.has_changed(entry.slot)
                    && sim.npc(entry.slot).telegraphs(sim.rules()).next().is_some()
            };
            // Skip an NPC whose state is held, because viewers do not see it at its real position.
            if (now < entry.test_at && !has_respawned && !walls_changed && !may_have_new_telegraph())
                || committed.is_held_visible(entry.slot)
            {
                continue;
            }
            let npc = sim.npc(entry.slot);
            let kind = npc.archetype(sim.rules());
            let breadth_m = kind.radius_m + kind.run.metres_per_second() * retest_s;
            let target =
                SightTarget { position: npc.motion.position(now), ahead: npc.motion.ground(then), breadth_m };
            if entry.last_test.0 != (self.view_revision, target) {
                let is_found = self
                    .view_points
                    .as_ref()
                    .is_some_and(|view_points| view_points.can_see(terrain, target, &mut rays));
                entry.last_test = ((self.view_revision, target), is_found);
            }
            let is_found = entry.last_test.1
                || self.view_points.as_ref().is_some_and(|view_points| {
                    npc.telegraphs(sim.rules()).any(|it| view_points.can_notice(terrain, &it.area, &mut rays))
                });
            if is_found {
                entry.hide_at = cx.after(GRACE_S);
            }
            let is_shown = is_found || (entry.is_shown && !has_respawned && now < entry.hide_at);
            if std::mem::replace(&mut entry.is_shown, is_shown) != is_shown {
                if is_shown { &mut scratch.entered } else { &mut scratch.left }.push(entry.slot);
            }
            // Stagger tests by slot, so that NPCs that arrived together are not tested together.
            let period = u64::from(retest) * if is_found { 2 } else { 1 };
            (entry.life, entry.test_at) =
                (npc.life, Tick(now.0 + period - (now.0 + u64::from(entry.slot)) % period));
        }
        self.entries.len() / 4 + rays * WORK_PER_RAY
    }

    fn apply_box_changes(&mut self, scratch: &mut Scratch) {
        if !scratch.left.is_empty() {
            scratch.left.sort_unstable();
            let gone = self.entries.extract_if(.., |entry| scratch.left.binary_search(&entry.slot).is_ok());
            scratch.left = gone.filter(|entry| entry.is_shown).map(|entry| entry.slot).collect();
        }
        self.entries.extend(scratch.entered.drain(..).map(|slot| VisibilityEntry::untested(slot, false)));
    }

    /// Measures the viewer's velocity over several ticks, because its position reports arrive unevenly.
    fn update_velocity(&mut self, cx: &Context, point: Vec2, ticks: u32) {
        let (from, since) = *self.last_position.get_or_insert((point, cx.now));
        if cx.now >= since.after(ticks) {
            let velocity = (point - from) * cx.world.rules.rate.hz() as f32 / cx.now.since(since) as f32;
            self.velocity = if velocity.length() <= TELEPORT_M_PER_S { velocity } else { Vec2::ZERO };
            self.last_position = Some((point, cx.now));
        }
    }
}
