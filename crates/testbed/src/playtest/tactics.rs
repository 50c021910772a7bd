//! Seeded players, who do what real players do to break an NPC.
//!
//! A player picks a victim and a tactic, follows the tactic for some seconds while watching the victim, and picks again.
//! Players obey walls, and hit only what they can see.

use std::ops::Range;

use throng_sim::Npc;
use throng_spatial::{Rect, Vec2, Vec3};
use throng_terrain::Terrain;
use throng_world::World;
use throng_world::scenario::{Actor, Destination, OrderStep, Scenario, routes_of};

use super::building::Builder;
use super::controls::Controls;
use super::dodging::{Dodger, harmful_telegraphs};
use super::facts::FactSchedule;
use super::ground::place_near;
use super::script::Step;
use super::waves::send_due_waves;
use crate::rng::Rng;
use crate::scenario::{PLAYER_RADIUS_M, ScenarioRun};
use crate::walls::as_place;

/// A player reacts this often.
const TURN_S: f32 = 0.5;
/// How many turns a tactic lasts.
const TURNS: Range<f32> = 16.0..50.0;
/// How far over the ground a player's bow reaches.
const BOW_M: f32 = 35.0;
/// A player who is farther than this from a new victim jumps there, rather than spend the seed walking.
const WALK_M: f32 = 40.0;
/// When the NPCs in a long sleep are woken, which shows whether they had work to do.
const WAKE_AT_S: [f32; 2] = [15.0, 70.0];
const LONG_SLEEP_S: f32 = 5.0;
const EYE_HEIGHT: Vec3 = Vec3::new(0.0, 0.0, 1.5);
const SPOT_TRIES: usize = 32;

#[derive(Clone, Copy, Default, PartialEq)]
enum Tactic {
    /// Stands somewhere near, and never hits.
    #[default]
    Watch,
    /// Stays on top of the victim, which corners a victim that flees.
    Brawl,
    WalkAway,
    Circle,
    Kite,
    HugWall,
    HideBehindWall,
    /// Becomes hidden for moments.
    Vanish,
    Perch,
    ShootAcrossGap,
    PullToLeash,
    LogOut,
    Die,
    SwapDoor,
    CrossBorder,
    CrowdControl,
    /// Gives orders to the player's pets, or to the victim's group as a quest script would.
    GiveOrders,
    /// Makes noises here and there, and never hits.
    MakeNoise,
    /// Applies the world's modifiers to the victim.
    ApplyModifiers,
}

const TACTICS: [Tactic; 19] = {
    use Tactic::*;
    [
        Watch,
        Brawl,
        WalkAway,
        Circle,
        Kite,
        HugWall,
        HideBehindWall,
        Vanish,
        Perch,
        ShootAcrossGap,
        PullToLeash,
        LogOut,
        Die,
        SwapDoor,
        CrossBorder,
        CrowdControl,
        GiveOrders,
        MakeNoise,
        ApplyModifiers,
    ]
};

#[derive(Default)]
struct Bot {
    tactic: Tactic,
    /// An index into the scenario's NPCs.
    victim: usize,
    turn: u32,
    turns: u32,
    m_per_s: f32,
    /// The turns between hits. With 0, the player hits only once, to start the fight.
    hit_every: u32,
    damage_percent: u8,
    has_hit: bool,
    /// The route that the player's orders may name.
    route: Option<String>,
}

pub struct Bots {
    rng: Rng,
    bots: Vec<Bot>,
    dodgers: Vec<Dodger>,
    facts: FactSchedule,
    builder: Option<Builder>,
    /// Building has its own stream, so a seed's other choices do not depend on it.
    building_rng: Rng,
    /// The names of the routes of the scenario's map.
    routes: Vec<String>,
}

impl Bots {
    pub fn new(mut rng: Rng, world: &World, scenario: &Scenario) -> Bots {
        let mut building_rng = Rng(!rng.0);
        Bots {
            builder: Builder::new(&mut building_rng),
            building_rng,
            bots: scenario.players.iter().map(|_| Bot::default()).collect(),
            dodgers: scenario.players.iter().map(|_| Dodger::new(&mut rng)).collect(),
            facts: FactSchedule::new(&world.rules, &mut rng),
            routes: routes_of(&world.rules, scenario.map).map(|(_, name)| name.to_owned()).collect(),
            rng,
        }
    }

    /// Takes this tick's steps in `run`, and adds them to `steps`.
    pub fn act(&mut self, run: &mut ScenarioRun, steps: &mut Vec<Step>) {
        let (rate, elapsed) = (run.world.rules.rate, run.elapsed);
        if let Some(builder) = &mut self.builder {
            builder.update(&mut Controls { run, rng: &mut self.building_rng, steps, player: 0 });
        }
        let mut controls = Controls { run, rng: &mut self.rng, steps, player: 0 };
        if WAKE_AT_S.iter().any(|&seconds| rate.ticks(seconds) == elapsed) {
            wake_sleepers(&mut controls);
        }
        self.facts.update(&mut controls);
        send_due_waves(&mut controls);
        let telegraphs = harmful_telegraphs(controls.run);
        for player in 0..self.bots.len() {
            controls.player = player;
            let is_turn = elapsed > 0 && (elapsed + player as u32).is_multiple_of(rate.ticks(TURN_S));
            if self.dodgers[player].dodge(&mut controls, &telegraphs) || !is_turn {
                continue;
            }
            let friends_victim = self.bots[(player + 1) % self.bots.len()].victim;
            let bot = &mut self.bots[player];
            match position_of(controls.run, bot.victim).filter(|_| bot.turn < bot.turns) {
                Some(victim) => bot.play(&mut controls, victim),
                None => bot.start_tactic(&mut controls, friends_victim, &self.routes),
            }
        }
    }
}

impl Bot {
    fn start_tactic(&mut self, controls: &mut Controls, friends_victim: usize, routes: &[String]) {
        match std::mem::take(self).tactic {
            Tactic::Perch => controls.set_height(0.0),
            Tactic::Vanish => controls.set_hidden(false),
            Tactic::Die => controls.set_alive(true),
            _ => {}
        }
        let Some(victim) = choose_victim(controls, friends_victim) else { return };
        let Some(place) = position_of(controls.run, victim).map(|it| as_place(controls.terrain(), it)) else {
            return;
        };
        let rng = &mut *controls.rng;
        *self = Bot {
            tactic: TACTICS[rng.below(TACTICS.len() as u64) as usize],
            victim,
            turns: rng.between(TURNS) as u32,
            m_per_s: rng.between(3.0..7.0),
            hit_every: [0, 2, 2, 3, 6][rng.below(5) as usize],
            damage_percent: [1, 3, 8, 15, 40][rng.below(5) as usize],
            route: rng.pick(routes).cloned(),
            ..Bot::default()
        };
        let can_walk_there = |terrain: &Terrain, from: Vec3| {
            from.distance(place) < WALK_M
                && terrain.walker(0.0).is_free(from)
                && terrain.walker(PLAYER_RADIUS_M).can_reach(from, place)
        };
        if !controls.position().is_some_and(|from| can_walk_there(controls.terrain(), from)) {
            let spot = controls.find_spot(place, 8.0..25.0, can_walk_there);
            controls.teleport(spot.unwrap_or(place));
        }
        if controls.rng.chance(0.3) {
            revive_one(controls);
        }
    }

    fn play(&mut self, controls: &mut Controls, victim: Vec3) {
        self.turn += 1;
        let Some(here) = controls.position() else { return };
        let is_due = !self.has_hit || self.hit_every > 0 && self.turn.is_multiple_of(self.hit_every);
        let takes_place_first =
            matches!(self.tactic, Tactic::HugWall | Tactic::Perch | Tactic::ShootAcrossGap);
        if matches!(self.tactic, Tactic::Watch | Tactic::GiveOrders | Tactic::MakeNoise)
            || takes_place_first && self.turn == 1
        {
            return self.follow_tactic(controls, here, victim);
        } else if is_due && can_shoot(controls.run, controls.player, self.victim) {
            controls.hit(self.victim, self.damage_percent);
        } else if !self.has_hit && !takes_place_first {
            return controls.travel(as_place(controls.terrain(), victim), self.m_per_s);
        }
        if !std::mem::replace(&mut self.has_hit, true) && !takes_place_first {
            // The tactic proper starts with the first hit.
            self.turn = 1;
        }
        self.follow_tactic(controls, here, victim);
    }

    fn follow_tactic(&mut self, controls: &mut Controls, here: Vec3, victim: Vec3) {
        let (there, turn, m_per_s) = (as_place(controls.terrain(), victim), self.turn, self.m_per_s);
        let (distance_m, away) = (here.distance(there), direction(there, here));
        let is_seen = |terrain: &Terrain, spot: Vec3| {
            terrain.sees(spot.with_z(terrain.floor_m(spot)) + EYE_HEIGHT, victim + EYE_HEIGHT)
        };
        match self.tactic {
            Tactic::Watch if turn == 1 => {
                let spot = controls.find_spot(there, 2.0..30.0, is_seen);
                spot.into_iter().for_each(|spot| controls.teleport(spot));
            }
            Tactic::Brawl | Tactic::CrowdControl => {
                if distance_m > 2.5 && turn % 2 == 1 {
                    controls.travel(there + away * 1.5, m_per_s);
                }
                if self.tactic == Tactic::CrowdControl && distance_m <= BOW_M && controls.rng.chance(0.25) {
                    controls.control(self.victim);
                }
            }
            Tactic::WalkAway if turn == 1 => controls.retreat(here, away, 40.0, m_per_s / 2.0),
            Tactic::Kite if distance_m < 8.0 && turn % 2 == 1 => {
                controls.retreat(here, away, 12.0, m_per_s + 2.0)
            }
            Tactic::PullToLeash if turn == 1 => {
                let archetype = controls
                    .run
                    .sample_npc(self.victim)
                    .map(|it| it.npc.archetype(&controls.run.world.rules));
                let Some((leash_m, run)) = archetype.map(|it| (it.leash_m.min(100.0), it.run)) else {
                    return;
                };
                self.turns *= 2;
                controls.retreat(here, away, leash_m + 5.0, run.metres_per_second().clamp(2.0, 12.0));
            }
            Tactic::Circle => {
                let radius_m = distance_m.clamp(2.0, 6.0);
                controls.travel(
                    there
                        + Vec2::from_angle(m_per_s * TURN_S / radius_m).rotate(away.truncate()).extend(0.0)
                            * radius_m,
                    m_per_s,
                );
            }
            Tactic::HugWall if turn == 1 => hug_wall(controls, there),
            Tactic::HideBehindWall if turn % 12 == 1 => {
                let is_cover = |terrain: &Terrain, spot| {
                    !is_seen(terrain, spot) && terrain.walker(PLAYER_RADIUS_M).can_reach(here, spot)
                };
                let spot = controls.find_spot(here, 3.0..25.0, is_cover);
                spot.into_iter().for_each(|spot| controls.travel(spot, m_per_s + 2.0));
            }
            Tactic::Vanish if turn % 12 == 6 || turn % 12 == 9 => controls.set_hidden(turn % 12 == 6),
            Tactic::Perch if turn == 1 => {
                // On a level, `here` has the floor's height already.
                let height_m = controls.terrain().floor_m(here) - here.z
                    + [2.0, 6.0, 12.0, 50.0][controls.rng.below(4) as usize];
                controls.teleport(here);
                controls.set_height(height_m);
            }
            Tactic::ShootAcrossGap if turn == 1 => {
                let is_across = |terrain: &Terrain, spot| {
                    is_seen(terrain, spot) && !terrain.walker(PLAYER_RADIUS_M).can_walk(there, spot)
                };
                let is_cut_off = |terrain: &Terrain, spot| {
                    is_across(terrain, spot) && !terrain.walker(PLAYER_RADIUS_M).can_reach(there, spot)
                };
                let spot = controls.find_spot(there, 4.0..BOW_M, is_cut_off);
                let spot = spot.or_else(|| controls.find_spot(there, 4.0..BOW_M, is_across));
                spot.into_iter().for_each(|spot| controls.teleport(spot));
            }
            Tactic::LogOut if turn == 8 => controls.log_out(),
            Tactic::Die if turn == 1 => controls.retreat(here, away, 20.0, m_per_s),
            Tactic::Die if turn == 12 => {
                self.hit_every = 0;
                controls.set_alive(false);
            }
            Tactic::SwapDoor if turn % 8 == 1 => swap_door(controls, here, m_per_s),
            Tactic::CrossBorder if turn % 10 == 1 => cross_border(controls, here, m_per_s),
            Tactic::GiveOrders if turn % 20 == 1 => {
                give_orders(controls, self.victim, here, self.route.clone())
            }
            Tactic::MakeNoise if turn == 1 || controls.rng.chance(0.1) => {
                let at = there + controls.rng.direction().extend(0.0) * controls.rng.between(0.0..30.0);
                let radius_m = [10.0, 30.0, 80.0][controls.rng.below(3) as usize];
                controls.make_noise(at, radius_m);
            }
            Tactic::ApplyModifiers if distance_m <= BOW_M && controls.rng.chance(0.25) => {
                controls.change_modifier(self.victim)
            }
            _ => {}
        }
    }
}

impl Controls<'_, '_> {
    fn terrain(&self) -> &Terrain {
        &self.run.walls.terrain
    }

    /// `None` while the player is logged out.
    pub fn position(&self) -> Option<Vec3> {
        Some(self.run.scripted_players[self.player].as_ref()?.position)
    }

    /// A random place on free ground that `accepts`, at a distance from `centre` within `distance_m`.
    pub fn find_spot(
        &mut self,
        centre: Vec3,
        distance_m: Range<f32>,
        accepts: impl Fn(&Terrain, Vec3) -> bool,
    ) -> Option<Vec3> {
        (0..SPOT_TRIES).find_map(|_| {
            let distance_m = |rng: &mut Rng| rng.between(distance_m.clone());
            Some(place_near(&self.run.walls.terrain, centre, distance_m, self.rng)).filter(|&spot| {
                self.terrain().walker(PLAYER_RADIUS_M).is_free(spot) && accepts(self.terrain(), spot)
            })
        })
    }

    /// Goes about `distance_m` in about the direction `away`.
    fn retreat(&mut self, here: Vec3, away: Vec3, distance_m: f32, m_per_s: f32) {
        let goal = here + away * distance_m;
        let spot = self.find_spot(goal, 0.0..distance_m / 2.0, |terrain, spot| {
            terrain.walker(PLAYER_RADIUS_M).can_reach(here, spot)
        });
        self.travel(spot.unwrap_or(goal), m_per_s);
    }
}

/// A unit vector over the ground.
fn direction(from: Vec3, to: Vec3) -> Vec3 {
    (to - from).truncate().normalize_or(Vec2::X).extend(0.0)
}

/// Whether a game server would allow the player to hit the NPC.
pub fn can_shoot(run: &ScenarioRun, player: usize, npc: usize) -> bool {
    let (id, terrain) = (run.scenario.players[player].id, &run.walls.terrain);
    let from = run.scripted_players[player].as_ref().map(|it| it.view(id, terrain).position);
    from.zip(position_of(run, npc)).is_some_and(|(from, to)| {
        from.truncate().distance(to.truncate()) <= BOW_M && terrain.sees(from + EYE_HEIGHT, to + EYE_HEIGHT)
    })
}

/// The position of a living NPC.
fn position_of(run: &ScenarioRun, npc: usize) -> Option<Vec3> {
    run.sample_npc(npc)
        .filter(|sample| sample.npc.is_alive())
        .map(|sample| sample.npc.motion.position(run.now()))
}

/// A living NPC that is nobody's pet. Often it is a friend's victim, so that several players fight one NPC.
fn choose_victim(controls: &mut Controls, friends_victim: usize) -> Option<usize> {
    let run = &*controls.run;
    let is_wild = |&npc: &usize| run.scenario.npcs[npc].id.is_some() && position_of(run, npc).is_some();
    let wild: Vec<usize> = (0..run.ids.len()).filter(is_wild).collect();
    Some(friends_victim)
        .filter(|npc| is_wild(npc) && controls.rng.chance(0.35))
        .or_else(|| controls.rng.pick(&wild).copied())
}

/// Revives a dead NPC that is nobody's pet, whether or not its corpse is still shown.
fn revive_one(controls: &mut Controls) {
    let run = &*controls.run;
    let is_dead = |npc| run.sample_npc(npc).is_some_and(|it| !it.npc.is_alive() && it.npc.life > 0);
    let dead: Vec<_> =
        (0..run.ids.len()).filter(|&npc| run.scenario.npcs[npc].id.is_some() && is_dead(npc)).collect();
    if let Some(&npc) = controls.rng.pick(&dead) {
        let percent = [10, 50, 100][controls.rng.below(3) as usize];
        controls.revive(npc, percent);
    }
}

fn wake_sleepers(controls: &mut Controls) {
    let (now, long_sleep) = (controls.run.now(), controls.run.world.rules.rate.ticks(LONG_SLEEP_S));
    let sleeps =
        |npc: &Npc| npc.is_alive() && npc.motion.arrival() <= now && npc.wake_at > now.after(long_sleep);
    for npc in 0..controls.run.ids.len() {
        if controls.run.sample_npc(npc).is_some_and(|it| sleeps(it.npc)) {
            controls.interrupt(npc);
        }
    }
}

/// Stands at the nearest of a few obstacles round the victim: against it, slightly inside it as a game server's
/// rounding allows, or just behind it if it is thin.
fn hug_wall(controls: &mut Controls, victim: Vec3) {
    let rays = [(); 8].map(|()| controls.rng.direction().extend(0.0));
    let faces = rays.map(|ray| {
        (controls.terrain().walker(0.0).walk_towards(victim, (victim + ray * BOW_M).truncate()), ray)
    });
    let nearest = faces.into_iter().min_by(|a, b| a.0.distance(victim).total_cmp(&b.0.distance(victim)));
    let Some((face, ray)) = nearest.filter(|(face, _)| face.distance(victim) < BOW_M - 1.0) else { return };
    let behind = [1.0, 1.5, 2.5].map(|depth_m| controls.round(face + ray * depth_m));
    let behind = behind.into_iter().find(|&spot| controls.terrain().walker(PLAYER_RADIUS_M).is_free(spot));
    let spot =
        behind.filter(|_| controls.rng.chance(0.3)).unwrap_or(face + ray * controls.rng.between(-0.4..0.3));
    controls.teleport(spot);
}

/// Runs through the nearest door, and moves the door on arriving.
fn swap_door(controls: &mut Controls, here: Vec3, m_per_s: f32) {
    let (terrain, here_xy) = (controls.terrain(), here.truncate());
    let doorways = (0..terrain.door_count()).map(|index| (index, terrain.doorway(index)));
    let distance_m = |bounds: &Rect| bounds.clamp(here_xy).distance(here_xy);
    let Some((index, doorway)) =
        doorways.min_by(|a, b| distance_m(&a.1.rect).total_cmp(&distance_m(&b.1.rect)))
    else {
        return;
    };
    let (name, is_open, bounds) = (terrain.door_name(index).to_owned(), terrain.is_open(index), doorway.rect);
    let is_clear = controls
        .run
        .scripted_players
        .iter()
        .flatten()
        .all(|it| !bounds.padded(1.5).contains(it.position.truncate()));
    if !is_open || is_clear && distance_m(&bounds) < 12.0 {
        controls.move_door(name, !is_open);
    }
    if !is_open || distance_m(&bounds) >= 12.0 {
        let across = if bounds.size().x < bounds.size().y { Vec2::X } else { Vec2::Y };
        let beyond =
            across * (bounds.centre() - here_xy).dot(across).signum() * (bounds.size().min_element() + 4.0);
        let floor_m = if doorway.has_heights() { doorway.low_m } else { 0.0 };
        controls.travel((bounds.centre() + beyond).extend(floor_m), m_per_s + 2.0);
    }
}

/// Goes over the nearest border between regions, far enough for a chaser to be handed off.
fn cross_border(controls: &mut Controls, here: Vec3, m_per_s: f32) {
    let world = &controls.run.world;
    let borders =
        world.regions.shapes().iter().flat_map(|shape| [0, 1].map(|axis| (axis, shape.rect.min[axis])));
    let distance_m = |&(axis, at): &(usize, f32)| (at - here[axis]).abs();
    let Some((axis, at)) = borders
        .filter(|&(axis, at)| at > world.rules.bounds().min[axis])
        .min_by(|a, b| distance_m(a).total_cmp(&distance_m(b)))
    else {
        return;
    };
    let mut goal = here;
    goal[axis] = at + (at - here[axis]).signum() * (world.border_margin_m + 6.0);
    let spot = controls.find_spot(goal, 0.0..4.0, |_, _| true);
    controls.travel(spot.unwrap_or(goal), m_per_s);
}

fn give_orders(controls: &mut Controls, victim: usize, here: Vec3, route: Option<String>) {
    let (run, id) = (&*controls.run, controls.id());
    let living = || {
        (0..run.ids.len()).filter_map(|npc| Some((npc, run.sample_npc(npc).filter(|it| it.npc.is_alive())?)))
    };
    let mut npcs: Vec<_> =
        living().filter(|(_, it)| it.npc.owner(&run.world.rules) == Some(id)).map(|(npc, _)| npc).collect();
    let are_pets = !npcs.is_empty() && controls.rng.chance(0.7);
    if !are_pets {
        let group = run.sample_npc(victim).map(|it| it.group.id);
        npcs = living().filter(|(_, it)| Some(it.group.id) == group).map(|(npc, _)| npc).take(8).collect();
    }
    let goal = here + controls.rng.direction().extend(0.0) * controls.rng.between(0.0..25.0);
    let order = match controls.rng.below(8) {
        0 => OrderStep::Stay,
        1 => OrderStep::Follow(id),
        2 if are_pets => OrderStep::Attack(Actor::Npc(victim)),
        2 => OrderStep::Attack(Actor::Player(controls.player)),
        3 => OrderStep::Release,
        4 | 5 => route.map_or(OrderStep::Release, OrderStep::Route),
        _ => OrderStep::GoTo(Destination::Point(controls.round(goal))),
    };
    let seconds = [8.0, 30.0][controls.rng.below(2) as usize];
    npcs.into_iter().for_each(|npc| controls.order(npc, order.clone(), seconds));
    if let OrderStep::Follow(_) | OrderStep::Stay = order {
        controls.retreat(here, direction(here, goal), 25.0, 3.0);
    }
}
