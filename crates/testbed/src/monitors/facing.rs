//! Finds NPCs that spin, and NPCs that strike with their backs to their victims.

use std::f32::consts::{PI, TAU};

use throng_sim::{Ability, EntityRef};
use throng_spatial::{Tick, Vec2};

use super::scene::{Scene, Track};
use super::telegraphs::telegraphs_of;

/// Turning this fast, in radians a second, looks natural for any length of time.
const NATURAL_TURN_PER_S: f32 = PI;
/// This much turning beyond the natural rate is a spin.
const SPIN: f32 = 3.0 * TAU;
/// A victim more than this far round from straight ahead is behind the NPC.
const BEHIND: f32 = 2.0 * PI / 3.0;
/// An NPC may finish turning this long after its blow.
const LATE_TURN_S: f32 = 0.5;
/// The direction to a victim whose centre is nearer than this means little.
const OVERLAP_M: f32 = 1.0;

/// A blow that the NPC has yet to face.
struct UnfacedBlow {
    ability: String,
    /// Facing any of these will do.
    directions: Vec<Vec2>,
    at: Tick,
}

#[derive(Default)]
pub struct FacingMonitor {
    /// The radians turned that nothing explains. Negative while the NPC has a reason to turn that it has not used.
    excess: f32,
    target_direction: Option<Vec2>,
    unfaced: Option<UnfacedBlow>,
}

impl FacingMonitor {
    /// Records a blow on a chosen victim, or the launch of a projectile.
    pub fn record_blow(&mut self, scene: &Scene, track: &Track, ability: &Ability, victim: EntityRef) {
        // A designer may have an NPC strike while it runs somewhere else. A track's first tick shows no move.
        let may_have_moved = track.has_moved() || track.began_at == scene.now;
        let is_on_the_move = may_have_moved && !["chase", "attack"].contains(&track.npc.action);
        // A pet may be put beside its owner in the tick of its blow, and then struck from somewhere else.
        let has_jumped = track.npc.ground().distance(track.before.ground())
            > track.npc.top_m_per_s * scene.tick_s() + OVERLAP_M;
        let is_judged = ability.selector.is_hostile() && !is_on_the_move && !has_jumped;
        // The trail of a victim that has died is out of date.
        let Some(victim) = scene.body(victim).filter(|body| is_judged && body.is_present) else {
            return;
        };
        let mut offsets: Vec<_> = victim.trail.iter().map(|it| it.truncate() - track.npc.ground()).collect();
        if offsets.iter().all(|offset| offset.length() > OVERLAP_M) {
            // A shape is aimed at where its victim was.
            offsets.extend(telegraphs_of(scene, track, ability).map(|telegraph| telegraph.area.direction));
            let blow = UnfacedBlow { ability: ability.name.to_string(), directions: offsets, at: scene.now };
            self.unfaced = self.unfaced.take().or(Some(blow));
            self.forget_faced_blow(track.before.facing);
            self.forget_faced_blow(track.npc.facing);
        }
    }

    fn forget_faced_blow(&mut self, facing: Vec2) {
        self.unfaced.take_if(|blow| blow.directions.iter().any(|&it| angle_between(facing, it) <= BEHIND));
    }

    pub fn check_back(&mut self, scene: &Scene, track: &Track) -> Option<String> {
        self.forget_faced_blow(track.npc.facing);
        self.unfaced.take_if(|_| track.held_at == scene.now);
        let blow = self.unfaced.take_if(|blow| scene.seconds_since(blow.at) >= LATE_TURN_S)?;
        Some(format!("used `{}` with its back to its victim, in `{}`", blow.ability, track.npc.action))
    }

    pub fn check_spin(&mut self, scene: &Scene, track: &Track) -> Option<String> {
        let npc = &track.npc;
        let target = npc.target.and_then(|target| scene.body(target));
        let direction = target.and_then(|body| (body.position().truncate() - npc.ground()).try_normalize());
        // An NPC may follow a target that circles it, turn to each victim and back, and turn on an attacker.
        let followed = std::mem::replace(&mut self.target_direction, direction).zip(direction);
        let has_cause = [track.landed_at, track.disturbed_at].contains(&scene.now);
        let explained = followed.map_or(0.0, |(before, now)| angle_between(before, now))
            + if has_cause { TAU } else { 0.0 }
            + NATURAL_TURN_PER_S * scene.tick_s();
        self.excess = (self.excess + angle_between(track.before.facing, npc.facing) - explained).max(-PI);
        (self.excess >= SPIN).then(|| {
            self.excess = 0.0;
            format!("kept turning round in `{}`", npc.action)
        })
    }
}

fn angle_between(a: Vec2, b: Vec2) -> f32 {
    if a == b { 0.0 } else { a.perp_dot(b).atan2(a.dot(b)).abs() }
}
