//! Every player in the world, as game servers on this gateway and others report them.

use std::collections::BTreeMap;

use throng_proto::bus::region_presence;
use throng_proto::game::{self, error::Code};
use throng_spatial::{
    MAX_COORDINATE_M, PlayerId, Quadtree, Rect, Segment, SpaceId, Speed, Tick, Vec2, Vec3, ViewMargins,
};
use throng_wire::{Action, EntityId};

use crate::atlas::{Atlas, Route};
use crate::effects::{Context, StreamId};
use crate::link::Eye;
use crate::scene::{EntityKey, Looks, Scene, Source, ViewerKey};

const MAX_PLAYERS: usize = 16_384;
const LEASE_S: f32 = 5.0;
const MAX_SPEED_M_PER_S: f32 = 10_000.0;
/// A player's course is sent again when it is this far from where it was reported, or when its velocity has
/// changed by as much each second.
const COURSE_ERROR_M: f32 = 0.25;
/// How far ahead a course runs. If its game server stalls, a player is drawn moving for no longer.
const COURSE_S: f32 = 2.0;
/// Regions hear of a player this far beyond the edge of its view, so a dormant one wakes well ahead of it.
const APPROACH_M: f32 = 32.0;

pub struct Player {
    pub space: SpaceId,
    pub position: Vec2,
    /// The game server that reports it, if that is on this gateway.
    pub stream: Option<StreamId>,
    looks: Looks,
    /// What `looks.motion` was made from.
    velocity: Vec3,
    hidden: bool,
    expires_at: Tick,
    route: Route,
}

#[derive(Default)]
pub struct Players {
    players: BTreeMap<PlayerId, Player>,
    /// Keyed by position in `indexed`.
    index: Quadtree,
    indexed: Vec<(PlayerId, SpaceId, bool, Looks)>,
}

impl Players {
    pub fn get(&self, id: PlayerId) -> Option<&Player> {
        self.players.get(&id)
    }

    pub fn remove(&mut self, id: PlayerId) {
        self.players.remove(&id);
    }

    /// Takes a report, or says what is wrong with it.
    pub fn report(
        &mut self,
        cx: &Context,
        scene: &mut Scene,
        report: &game::Player,
        stream: Option<StreamId>,
    ) -> Result<(), (Code, String)> {
        let (id, space) = (PlayerId(report.id), SpaceId(report.space));
        let (position, velocity) = check(cx, report)?;
        if self.players.len() >= MAX_PLAYERS && !self.players.contains_key(&id) {
            return Err((
                Code::OverLimit,
                format!("the world has {MAX_PLAYERS} players, which is its limit"),
            ));
        }
        let player = self.players.entry(id).or_insert_with(|| Player::new(cx.now, position));
        player.keep_course(cx, position, velocity);
        let looks = &mut player.looks;
        if looks.action.index != report.action as u16 {
            looks.action = Action { index: report.action as u16, since: cx.now };
        }
        (looks.health, looks.life, looks.archetype) =
            (1.0 - report.health_lost, report.life, report.archetype as u16);
        (player.space, player.position, player.hidden) = (space, position.truncate(), report.hidden);
        (player.stream, player.expires_at) = (stream, cx.after(LEASE_S));
        if scene.find(EntityId::Player(id)).is_some() {
            scene.update(EntityId::Player(id), player.looks.clone(), Source::default(), cx.now);
        }
        Ok(())
    }

    /// Drops the players whose game servers have fallen silent, and tells regions of this gateway's own.
    pub fn announce(&mut self, cx: &Context, atlas: &mut Atlas) {
        self.players.retain(|_, player| cx.now < player.expires_at);
        let summary = &cx.setting.summary;
        let radius_m = summary.view_m.max(summary.longest_sight_m) + APPROACH_M;
        for (id, player) in &mut self.players {
            if player.stream.is_none() {
                player.route = Route::default();
                continue;
            }
            atlas.steer(&mut player.route, player.space, player.position, radius_m);
            let ([x, y], targetable) =
                (player.position.to_array(), !player.hidden && player.looks.health > 0.0);
            for &region in &player.route.regions {
                atlas.presence(region).players.push(region_presence::Player {
                    id: id.0,
                    x,
                    y,
                    targetable,
                    ..Default::default()
                });
            }
        }
    }

    /// Prepares for [`Self::cull`].
    pub fn reindex(&mut self) {
        self.indexed.clear();
        self.indexed.extend(
            self.players.iter().map(|(&id, player)| (id, player.space, player.hidden, player.looks.clone())),
        );
        self.index.rebuild((0..).zip(self.players.values().map(|player| player.position)));
    }

    /// Makes `held`, which is sorted, the players that a viewer sees: its own, and those near it that are not hidden.
    pub fn cull(
        &self,
        cx: &Context,
        scene: &mut Scene,
        viewer: ViewerKey,
        (own, Eye { space, centre }): (PlayerId, Eye),
        held: &mut Vec<EntityKey>,
    ) {
        let margins = ViewMargins::of(cx.setting.summary.view_m);
        let (before, inner) = (std::mem::take(held), Rect::around(centre, margins.enter_m));
        self.index.query(Rect::around(centre, margins.leave_m), |key, position| {
            let (id, its_space, hidden, ref looks) = self.indexed[key as usize];
            let known = scene.find(EntityId::Player(id));
            let was_held = known.is_some_and(|entity| before.binary_search(&entity).is_ok());
            if its_space == space && (id == own || !hidden) && (was_held || inner.contains(position)) {
                let entity = known.unwrap_or_else(|| {
                    scene.update(EntityId::Player(id), looks.clone(), Source::default(), cx.now)
                });
                if was_held || scene.hold(viewer, entity, cx.now) {
                    held.push(entity);
                }
            }
        });
        held.sort_unstable();
        for entity in before.into_iter().filter(|entity| held.binary_search(entity).is_err()) {
            scene.release(viewer, entity, cx.now);
        }
    }
}

fn check(cx: &Context, report: &game::Player) -> Result<(Vec3, Vec3), (Code, String)> {
    let invalid = |cause: &str| Err((Code::Invalid, cause.to_owned()));
    let Some(position) = report.position.map(Vec3::from).filter(|position| position.is_finite()) else {
        return invalid("the position is missing, or not a number");
    };
    let velocity = Vec3::from(report.velocity.unwrap_or_default());
    if report.id == 0 {
        invalid("a player's id cannot be 0")
    } else if !(0.0..=MAX_SPEED_M_PER_S).contains(&velocity.length()) {
        invalid(&format!("the velocity is not a number, or is over {MAX_SPEED_M_PER_S} m/s"))
    } else if !(0.0..=1.0).contains(&report.health_lost) {
        invalid("health_lost must be from 0 to 1")
    } else if report.archetype.max(report.action) > u16::MAX.into() {
        invalid("archetype and action must be below 65,536")
    } else if !cx.setting.has_space(SpaceId(report.space)) {
        Err((Code::OutsideWorld, format!("the world has no space {}", report.space)))
    } else if !cx.setting.bounds.contains(position.truncate()) || position.z.abs() > MAX_COORDINATE_M {
        let Rect { min, max } = cx.setting.bounds;
        Err((Code::OutsideWorld, format!("{position} is outside the world, which runs from {min} to {max}")))
    } else {
        Ok((position, velocity))
    }
}

impl Player {
    fn new(now: Tick, position: Vec3) -> Player {
        let motion = Segment::standing(position, Speed(0), now);
        Player {
            space: SpaceId(0),
            position: position.truncate(),
            stream: None,
            looks: Looks {
                motion,
                action: Action { index: 0, since: now },
                health: 1.0,
                life: 0,
                archetype: 0,
                blackboard: None,
            },
            velocity: Vec3::ZERO,
            hidden: false,
            expires_at: now,
            route: Route::default(),
        }
    }

    /// Turns a stream of reports into as few segments as will do.
    fn keep_course(&mut self, cx: &Context, position: Vec3, velocity: Vec3) {
        let rate = cx.setting.rate;
        let at_tick = position - velocity * ((cx.now_us - rate.start_us(cx.now)) as f32 / 1e6);
        let (motion, speed) =
            (self.looks.motion, Speed::from_metres_per_second(velocity.truncate().length()));
        let runs_out = speed.0 > 0 && motion.arrival() <= cx.after(COURSE_S / 4.0);
        let turned =
            velocity.distance(self.velocity) > COURSE_ERROR_M || speed.0 == 0 && motion.arrival() > cx.now;
        if runs_out || turned || motion.position(cx.now).distance(at_tick) > COURSE_ERROR_M {
            self.velocity = velocity;
            self.looks.motion = Segment::new(at_tick, at_tick + velocity * COURSE_S, speed, cx.now, rate);
        }
    }
}
