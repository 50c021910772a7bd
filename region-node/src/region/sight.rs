//! Which of the NPCs in one viewer's box its client is told of, where walls hide things.

use throng_sim::{Simulation, Slot};
use throng_spatial::{Tick, Vec2, Vec3};

use super::eyes::{Eyes, Quarry};
use super::stage::Stage;
use super::watch::Scratch;
use crate::effects::Context;

/// How often a hidden NPC is looked for. One that is shown is looked for half as often.
const RETEST_S: f32 = 0.2;
/// From a player's moving until its client has the answer: to the game server, to this node, and back.
const LATENCY_S: f32 = 0.25;
/// An NPC is shown for this long after it was last seen, so that it does not flicker behind a pillar.
const GRACE_S: f32 = 1.0;
/// A viewer that went faster than this was teleported, and has no course.
const JUMP_M_PER_S: f32 = 40.0;
/// What a line of sight costs, in the units of a region's load.
const WORK_PER_RAY: usize = 10;

/// An NPC in the box.
struct Pair {
    slot: Slot,
    life: u32,
    is_shown: bool,
    test_at: Tick,
    hide_at: Tick,
    /// The last question, as the outlook and the quarry, and its answer. Nothing else could change that.
    last: ((u32, Quarry), bool),
}

#[derive(Default)]
pub struct Sight {
    pairs: Vec<Pair>,
    eyes: Option<Eyes>,
    /// The place and velocity that `eyes` were made for, and the revision of the doors.
    stance: Option<(Vec3, Vec2)>,
    doors: u64,
    /// Rises whenever `eyes` are made, from 1.
    outlook: u32,
    /// Where the viewer was a moment ago, and when.
    waymark: Option<(Vec2, Tick)>,
    velocity: Vec2,
}

impl Sight {
    pub fn shown(&self) -> impl Iterator<Item = Slot> {
        self.pairs.iter().filter(|pair| pair.is_shown).map(|pair| pair.slot)
    }

    /// Takes from `scratch` who entered and left the box, and leaves there who entered and left the view.
    /// Returns how much work that was.
    pub fn filter(
        &mut self,
        cx: &Context,
        place: Vec3,
        sim: &Simulation,
        stage: &Stage,
        scratch: &mut Scratch,
    ) -> usize {
        self.follow_box(scratch);
        let (now, rate, terrain) = (cx.now, cx.world.rules.rate, sim.terrain());
        let retest = rate.ticks(RETEST_S).max(cx.world.send_every);
        let blind_s = retest as f32 / rate.hz() as f32;
        self.follow_viewer(cx, place.truncate(), retest);
        let door_moved = std::mem::replace(&mut self.doors, terrain.revision()) != terrain.revision();
        if door_moved || self.stance != Some((place, self.velocity)) {
            self.stance = Some((place, self.velocity));
            self.eyes = Eyes::new(terrain, place, self.velocity, blind_s + LATENCY_S);
            self.outlook = self.outlook.wrapping_add(1);
        }
        let (then, mut rays) = (cx.after(blind_s + LATENCY_S), 0);
        for pair in &mut self.pairs {
            // One that has respawned is somewhere else, and gets no grace.
            let is_reborn = pair.is_shown && pair.life != sim.npc(pair.slot).life;
            // Behind a veil it is not shown where it is.
            if (now < pair.test_at && !is_reborn && !door_moved) || stage.preserves(pair.slot) {
                continue;
            }
            let npc = sim.npc(pair.slot);
            let kind = npc.archetype(sim.rules());
            let breadth_m = kind.radius_m + kind.run.metres_per_second() * blind_s;
            let quarry = Quarry { here: npc.motion.position(now), ahead: npc.motion.ground(then), breadth_m };
            if pair.last.0 != (self.outlook, quarry) {
                let is_found = self.eyes.as_ref().is_some_and(|eyes| eyes.find(terrain, quarry, &mut rays));
                pair.last = ((self.outlook, quarry), is_found);
            }
            if pair.last.1 {
                pair.hide_at = cx.after(GRACE_S);
            }
            let is_shown = pair.last.1 || (pair.is_shown && !is_reborn && now < pair.hide_at);
            if std::mem::replace(&mut pair.is_shown, is_shown) != is_shown {
                if is_shown { &mut scratch.entered } else { &mut scratch.left }.push(pair.slot);
            }
            // On ticks of its own, so that NPCs that came together are not looked for together.
            let period = u64::from(retest) * if pair.last.1 { 2 } else { 1 };
            (pair.life, pair.test_at) =
                (npc.life, Tick(now.0 + period - (now.0 + u64::from(pair.slot)) % period));
        }
        self.pairs.len() / 4 + rays * WORK_PER_RAY
    }

    fn follow_box(&mut self, scratch: &mut Scratch) {
        if !scratch.left.is_empty() {
            scratch.left.sort_unstable();
            let gone = self.pairs.extract_if(.., |pair| scratch.left.binary_search(&pair.slot).is_ok());
            scratch.left = gone.filter(|pair| pair.is_shown).map(|pair| pair.slot).collect();
        }
        self.pairs.extend(scratch.entered.drain(..).map(|slot| Pair {
            slot,
            life: 0,
            is_shown: false,
            test_at: Tick(0),
            hide_at: Tick(0),
            last: Default::default(),
        }));
    }

    /// Its course is measured over several ticks, since its reports do not come evenly.
    fn follow_viewer(&mut self, cx: &Context, place: Vec2, ticks: u32) {
        let (from, since) = *self.waymark.get_or_insert((place, cx.now));
        if cx.now >= since.after(ticks) {
            let velocity = (place - from) * cx.world.rules.rate.hz() as f32 / cx.now.since(since) as f32;
            self.velocity = if velocity.length() <= JUMP_M_PER_S { velocity } else { Vec2::ZERO };
            self.waymark = Some((place, cx.now));
        }
    }
}
