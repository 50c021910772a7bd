//! Whether any player could see an NPC appear or vanish.

use std::cell::OnceCell;

use throng_spatial::{Quadtree, Rect, Vec2, Vec3};

use crate::defs::spawn_plan::Ring;
use crate::line_of_sight::{SightTarget, ViewPoints};
use crate::store::players::{Player, Players};
use crate::think::context::Env;

/// The time from the decision until the NPC is stored and a client shows it, in which a player may round a corner.
const LEAD_S: f32 = 0.6;
/// An NPC may be moved this far aside to make room, and its model may be this much wider than its body.
const BREADTH_M: f32 = 1.0;

/// The players of a region's space, at one tick. Dead, hidden and ignored players count, because they still have eyes.
pub struct Onlookers<'a> {
    env: &'a Env,
    players: &'a Players,
    /// Built at the first question, since most ticks ask none.
    index: OnceCell<(Quadtree, Vec<Onlooker<'a>>)>,
}

struct Onlooker<'a> {
    player: &'a Player,
    view_points: OnceCell<Option<ViewPoints>>,
}

impl<'a> Onlookers<'a> {
    pub fn new(env: &'a Env, players: &'a Players) -> Onlookers<'a> {
        Onlookers { env, players, index: OnceCell::new() }
    }

    /// Whether a body with its feet here is in some player's view, with no wall, obstacle or floor in between.
    pub fn can_see(&self, feet: Vec3, radius_m: f32) -> bool {
        let (Env { nav, rules, now, .. }, position) = (self.env, feet.truncate());
        let target = SightTarget { position: feet, ahead: position, breadth_m: radius_m + BREADTH_M };
        self.any(Rect::around(position, Ring::sight_m(rules.view_m)), |Onlooker { player, view_points }| {
            let build = || {
                let velocity = self.players.last_move(player.id).map(|it| it.velocity(*now, rules.rate));
                let eye = nav.player_feet(player.position, player.height_m);
                ViewPoints::new(nav.terrain(), eye, velocity.unwrap_or_default(), LEAD_S)
            };
            !nav.has_walls()
                || view_points
                    .get_or_init(build)
                    .as_ref()
                    .is_some_and(|it| it.can_see(nav.terrain(), target, &mut 0))
        })
    }

    pub fn is_any_within(&self, point: Vec2, distance_m: f32) -> bool {
        self.any(Rect::around(point, distance_m), |it| it.player.position.distance(point) < distance_m)
    }

    fn any(&self, area: Rect, accepts: impl Fn(&Onlooker) -> bool) -> bool {
        let (index, onlookers) = self.index.get_or_init(|| {
            let here = self.players.all().filter(|player| player.space == self.env.shape.space);
            let onlookers: Vec<_> =
                here.map(|player| Onlooker { player, view_points: OnceCell::new() }).collect();
            let mut index = Quadtree::default();
            index.rebuild((0..).zip(onlookers.iter().map(|it| it.player.position)));
            (index, onlookers)
        });
        let mut is_found = false;
        index.query(area, |key, _| is_found = is_found || accepts(&onlookers[key as usize]));
        is_found
    }
}
