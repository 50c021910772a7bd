//! Lets the NPCs near a noise hear it.

use throng_spatial::{Rect, Vec3};

use crate::output::Output;
use crate::store::population::Population;
use crate::think::context::Env;
use crate::think::hearing::hear;
use crate::think::with_npc;

pub fn make_noise(env: &Env, population: &mut Population, out: &mut Output, position: Vec3, radius_m: f32) {
    // A game server may send no heights, as for its players.
    let position = env.nav.player_feet(position.truncate(), position.z);
    let place = env.nav.place_under(position);
    for slot in population.query(env.now, Rect::around(position.truncate(), radius_m)) {
        let npc = &population.npcs[slot];
        let hearing_m = npc.archetype(&env.rules).hearing_m;
        if hearing_m > 0.0 && npc.motion.position(env.now).distance(position) <= radius_m.min(hearing_m) {
            with_npc(env, population, out, slot, |ctx| hear(ctx, place));
        }
    }
}
