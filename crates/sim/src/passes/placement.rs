//! Gives each NPC that has chosen a place to stand some room of its own.
//!
//! This is a pass because a think cannot see other groups' bodies. Each NPC sees the choices of those with lower ids.

use smallvec::SmallVec;
use throng_spatial::{Rect, Vec2};

use crate::output::Output;
use crate::state::npc::Npc;
use crate::store::population::Population;
use crate::think::context::Env;
use crate::think::locomotion::{go_to, running_pace, speed_at};
use crate::think::with_npc;

/// How many places round a taken place are tried.
const PLACES: u32 = 24;
/// The angle between one place and the next, which spreads them evenly over a disc.
const GOLDEN_ANGLE: f32 = 2.399_963;

pub fn place_bodies(env: &Env, population: &mut Population, out: &mut Output) {
    for slot in population.in_id_order(out.placements.drain(..).map(|slot| slot as usize)) {
        let npc = &population.npcs[slot];
        if !npc.is_alive() || !population.is_present(slot) {
            continue;
        }
        let (wanted, radius_m) = (npc.destination(), npc.archetype(&env.rules).radius_m);
        let spacing_m = 2.0 * radius_m;
        let nearby = population.query(env.now, Rect::around(wanted, spacing_m * (PLACES as f32).sqrt()));
        let others = nearby.into_iter().chain(population.entry(population.group_of(slot)).slots());
        let others = others.filter(|&other| other != slot).map(|other| &population.npcs[other]);
        let taken: SmallVec<[Vec2; 16]> = others.filter(|npc| npc.is_alive()).map(Npc::destination).collect();
        let mut places = (0..PLACES).map(|index| {
            wanted + Vec2::from_angle(index as f32 * GOLDEN_ANGLE) * spacing_m * (index as f32).sqrt()
        });
        let is_free = |&place: &Vec2| {
            taken.iter().all(|other| other.distance(place) >= spacing_m)
                && (place == wanted
                    || env.nav.bounds().contains(place) && env.nav.can_walk(wanted, place, radius_m))
        };
        if let Some(place) = places.find(is_free).filter(|&place| place != wanted) {
            with_npc(env, population, out, slot, |ctx| {
                go_to(ctx, place, speed_at(ctx, running_pace(ctx)));
                ctx.wake_by(ctx.now.after(1));
            });
        }
    }
}
