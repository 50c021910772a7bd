//! One player: what its reports may say, and what clients and regions are told of it.

use smallvec::SmallVec;
use throng_proto::game::{self, error::Code};
use throng_proto::packed::PlayerState;
use throng_spatial::{PlayerId, RegionId, Segment, SpaceId, Speed, Tick, Vec2, Vec3};
use throng_wire::EntityId;

use crate::atlas::{Atlas, Route};
use crate::effects::Context;
use crate::fault::{self, Fault};
use crate::merge::Eye;
use crate::scene::{Looks, Source, Word};

const LEASE_S: f32 = 5.0;
const MAX_SPEED_M_PER_S: f32 = 10_000.0;
const MAX_BOX_M: f32 = 100.0;
const DEFAULT_FACTION: &str = "players";
/// A player's course is sent again when it is this far from where it was reported, or when its velocity has
/// changed by as much each second.
const COURSE_ERROR_M: f32 = 0.25;
/// How far ahead a course runs. If its game server stalls, a player is drawn moving for no longer.
const COURSE_S: f32 = 2.0;
/// A region that a player has left hears where it went for this long. Its NPCs so see it gone rather than vanished.
const TRAIL_S: f32 = 2.0;

/// A report in which nothing is wrong.
pub struct Report<'a> {
    pub eye: Eye,
    velocity: Vec3,
    hit_box: Vec2,
    /// As the world spells it. `None` for the default.
    pub faction: Option<&'a str>,
    rest: &'a game::Player,
}

pub struct Player {
    pub eye: Eye,
    /// The source of the game server that reports it, if that is on this gateway.
    pub reporter: Option<u64>,
    looks: Looks,
    life: u32,
    pub(super) hidden: bool,
    pub(super) joined: Tick,
    pub(super) expires_at: Tick,
    /// What `looks.motion` was made from.
    velocity: Vec3,
    for_regions: PlayerState,
    route: Route,
    /// The regions that it has lately left, and until when each is told of it.
    trail: SmallVec<[(RegionId, Tick); 2]>,
}

impl<'a> Report<'a> {
    pub fn check(cx: &Context<'a>, report: &'a game::Player) -> Result<Report<'a>, Fault> {
        fault::require(report.id != 0, "a player's id cannot be 0")?;
        let space = SpaceId(report.space);
        let position = fault::point("position", report.position, fault::space(&cx.setting.spaces, space)?)?;
        let velocity = fault::vector("velocity", Some(report.velocity.unwrap_or_default()))?;
        fault::number("the length of velocity", velocity.length().min(f32::MAX), 0.0..=MAX_SPEED_M_PER_S)?;
        fault::number("health_lost", report.health_lost, 0.0..=1.0)?;
        fault::number("stealth", report.stealth, 0.0..=1.0)?;
        let hit_box = report.r#box.map_or(Vec2::ONE, |sides| Vec2::new(sides.x, sides.y));
        fault::number("box.x", hit_box.x, 0.0..=MAX_BOX_M)?;
        fault::number("box.y", hit_box.y, 0.0..=MAX_BOX_M)?;
        let fits = report.archetype.max(report.action) <= u16::MAX.into();
        fault::require(fits, "archetype and action must be below 65,536")?;
        let faction = faction(cx, &report.faction)?;
        Ok(Report { eye: Eye { space, position }, velocity, hit_box, faction, rest: report })
    }
}

fn faction<'a>(cx: &Context<'a>, name: &str) -> Result<Option<&'a str>, Fault> {
    if name.is_empty() || name.eq_ignore_ascii_case(DEFAULT_FACTION) {
        return Ok(None);
    }
    fault::name(name)?;
    cx.setting.faction(name).map(|name| Some(name.as_str())).ok_or_else(|| {
        Fault::new(
            Code::UnknownName,
            format!("the world has no faction {name:?}; the Welcome lists those that it has"),
        )
    })
}

impl Player {
    pub(super) fn new(now: Tick, joined: Tick, eye: Eye) -> Player {
        Player {
            eye,
            reporter: None,
            looks: Looks {
                motion: Segment::standing(eye.position, Speed(0), now),
                action_index: 0,
                action_since: now,
                health: 1.0,
                archetype: 0,
                blackboard: None,
            },
            life: 0,
            hidden: false,
            joined,
            expires_at: now,
            velocity: Vec3::ZERO,
            for_regions: PlayerState::default(),
            route: Route::default(),
            trail: SmallVec::new(),
        }
    }

    /// Returns whether viewers would see any difference.
    pub(super) fn update(
        &mut self,
        cx: &Context,
        report: &Report,
        faction: u16,
        reporter: Option<u64>,
    ) -> bool {
        let Report { eye, velocity, hit_box, rest, .. } = *report;
        let (before, is_new) = ((self.looks.clone(), self.life, self.eye.space), self.for_regions.id == 0);
        self.keep_course(cx, eye.position, velocity);
        let looks = &mut self.looks;
        if looks.action_index != rest.action as u16 {
            (looks.action_index, looks.action_since) = (rest.action as u16, cx.now);
        }
        (looks.health, self.life, looks.archetype) =
            (1.0 - rest.health_lost, rest.life, rest.archetype as u16);
        (self.eye, self.hidden, self.reporter, self.expires_at) =
            (eye, rest.hidden, reporter, cx.after(LEASE_S));
        self.for_regions = PlayerState {
            id: rest.id,
            space: eye.space.0,
            position: eye.position.into(),
            targetable: !rest.hidden && !rest.ignored && looks.health > 0.0,
            faction,
            stealth: rest.stealth,
            health_lost: rest.health_lost,
            joined_tick: self.joined.0,
            box_x: hit_box.x,
            box_y: hit_box.y,
        };
        is_new || (&before.0, before.1, before.2) != (&self.looks, self.life, eye.space)
    }

    pub(super) fn word(&self) -> Word {
        let (id, source) =
            (PlayerId(self.for_regions.id), Source { space: self.eye.space, ..Source::default() });
        Word { id: EntityId::Player(id), life: self.life, looks: self.looks.clone(), source }
    }

    /// Tells the regions within `radius_m`, and those that it has lately left, unless another gateway does.
    pub(super) fn announce(&mut self, cx: &Context, atlas: &mut Atlas, radius_m: f32) {
        if self.reporter.is_none() {
            self.route = Route::default();
            return;
        }
        let before = self.route.regions.clone();
        if atlas.steer(&mut self.route, self.eye.space, self.eye.position.truncate(), radius_m) {
            self.trail.extend(before.into_iter().map(|region| (region, cx.after(TRAIL_S))));
        }
        self.trail.retain(|(region, until)| cx.now < *until && !self.route.regions.contains(region));
        for &region in self.route.regions.iter().chain(self.trail.iter().map(|(region, _)| region)) {
            self.announce_to(atlas, region);
        }
    }

    pub(super) fn announce_to(&self, atlas: &mut Atlas, region: RegionId) {
        if let Some(presence) = atlas.presence(region) {
            presence.players.push(self.for_regions);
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
