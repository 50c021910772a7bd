//! One player: validates its reports, and derives the state that clients and regions are sent.

use smallvec::SmallVec;
use throng_proto::game::{self, error::Code};
use throng_proto::packed::PlayerState;
use throng_spatial::{PlayerId, RegionId, Segment, SpaceId, Speed, Tick, Vec2, Vec3};
use throng_wire::EntityId;

use super::Reporter;
use crate::effects::Context;
use crate::frame_merger::ViewOrigin;
use crate::peers::Introductions;
use crate::request_error::{
    RequestError, check_name, check_number, check_point, check_space, check_vector, require,
};
use crate::routing::{NearbyRegions, RoutingTable};
use crate::scene::{EntityUpdate, ReplicatedState, UpdateSource};

const LEASE_S: f32 = 5.0;
const MAX_SPEED_M_PER_S: f32 = 10_000.0;
const MAX_BOX_M: f32 = 100.0;
const DEFAULT_FACTION: &str = "players";
/// A player gets a new segment when the old segment is this far from the reported position, or when the velocity
/// has changed by this many metres a second.
const SEGMENT_ERROR_M: f32 = 0.25;
/// The duration of a player's segment. If the game server stalls, the player is drawn moving for at most this long.
const SEGMENT_S: f32 = 2.0;
/// A region that a player has left still receives the player's position for this long, so its NPCs see the player
/// move away instead of vanishing.
const NOTIFY_LEFT_REGION_S: f32 = 2.0;

/// A player report that has passed validation.
pub struct ValidReport<'a> {
    pub view_origin: ViewOrigin,
    velocity: Vec3,
    hit_box: Vec2,
    /// The faction as the world spells it, or `None` for the default faction.
    pub faction: Option<&'a str>,
    message: &'a game::Player,
}

pub struct Player {
    pub view_origin: ViewOrigin,
    /// The source id of the game server that reports the player, or `None` if that server is on another gateway.
    pub reporter: Option<u64>,
    /// The gateway of that game server.
    pub gateway: u64,
    pub(super) introductions: Introductions,
    pub(super) replicated: ReplicatedState,
    pub(super) joined: Tick,
    pub(super) expires_at: Tick,
    /// The velocity from which `replicated.motion` was computed.
    velocity: Vec3,
    for_regions: PlayerState,
    nearby: NearbyRegions,
    /// The regions that the player has recently left, each with the tick until which it is still notified.
    left_regions: SmallVec<[(RegionId, Tick); 2]>,
}

impl<'a> ValidReport<'a> {
    pub fn check(cx: &Context<'a>, report: &'a game::Player) -> Result<ValidReport<'a>, RequestError> {
        require(report.id != 0, "a player's id cannot be 0")?;
        let (space, engine) = (SpaceId(report.space), cx.world_info.catalog().engine);
        let position =
            check_point("position", report.position, check_space(&cx.world_info.spaces, space)?, engine)?;
        let velocity = check_vector("velocity", Some(report.velocity.unwrap_or_default()), engine)?;
        check_number("the length of velocity", velocity.length().min(f32::MAX), 0.0..=MAX_SPEED_M_PER_S)?;
        check_number("health_lost", report.health_lost, 0.0..=1.0)?;
        check_number("stealth", report.stealth, 0.0..=1.0)?;
        let hit_box = report.r#box.map_or(Vec2::ONE, |sides| Vec2::new(sides.x, sides.y));
        check_number("box.x", hit_box.x, 0.0..=MAX_BOX_M)?;
        check_number("box.y", hit_box.y, 0.0..=MAX_BOX_M)?;
        let fits = report.archetype.max(report.action) <= u16::MAX.into();
        require(fits, "archetype and action must be below 65,536")?;
        let faction = faction(cx, &report.faction)?;
        Ok(ValidReport {
            view_origin: ViewOrigin { space, position },
            velocity,
            hit_box,
            faction,
            message: report,
        })
    }
}

fn faction<'a>(cx: &Context<'a>, name: &str) -> Result<Option<&'a str>, RequestError> {
    if name.is_empty() || name.eq_ignore_ascii_case(DEFAULT_FACTION) {
        return Ok(None);
    }
    check_name(name)?;
    cx.world_info.faction(name).map(|name| Some(name.as_str())).ok_or_else(|| {
        RequestError::new(
            Code::UnknownName,
            format!("the world has no faction {name:?}; the Welcome lists those that it has"),
        )
    })
}

impl Player {
    pub(super) fn new(now: Tick, joined: Tick, view_origin: ViewOrigin) -> Player {
        Player {
            view_origin,
            reporter: None,
            gateway: 0,
            introductions: Introductions::new(now),
            replicated: ReplicatedState {
                motion: Segment::standing(view_origin.position, Speed(0), now),
                animation_since: now,
                ..ReplicatedState::default()
            },
            joined,
            expires_at: now,
            velocity: Vec3::ZERO,
            for_regions: PlayerState::default(),
            nearby: NearbyRegions::default(),
            left_regions: SmallVec::new(),
        }
    }

    /// Applies a report. Returns whether viewers would see any difference.
    pub(super) fn update(
        &mut self,
        cx: &Context,
        report: &ValidReport,
        faction: u16,
        reporter: Reporter,
    ) -> bool {
        let ValidReport { view_origin, velocity, hit_box, message, .. } = *report;
        let (before, is_new) = ((self.replicated.clone(), self.view_origin.space), self.for_regions.id == 0);
        self.update_segment(cx, view_origin.position, velocity);
        let replicated = &mut self.replicated;
        if replicated.animation != message.action as u16 {
            (replicated.animation, replicated.animation_since) = (message.action as u16, cx.now);
        }
        (replicated.health, replicated.life, replicated.archetype, replicated.hidden) =
            (1.0 - message.health_lost, message.life, message.archetype as u16, message.hidden);
        (self.view_origin, self.reporter, self.expires_at) =
            (view_origin, reporter.source, cx.after(LEASE_S));
        if std::mem::replace(&mut self.gateway, reporter.gateway) != reporter.gateway {
            self.introductions = Introductions::new(cx.now);
        }
        self.for_regions = PlayerState {
            id: message.id,
            space: view_origin.space.0,
            position: view_origin.position.into(),
            targetable: !message.hidden && !message.ignored && replicated.health > 0.0,
            solid: message.solid && !message.hidden && replicated.health > 0.0,
            faction,
            stealth: message.stealth,
            health_lost: message.health_lost,
            joined_tick: self.joined.0,
            box_x: hit_box.x,
            box_y: hit_box.y,
        };
        is_new || (&before.0, before.1) != (&self.replicated, view_origin.space)
    }

    /// The fields of the last report that viewers see, with the position where viewers now see the player.
    pub(super) fn to_report(&self, cx: &Context) -> game::Player {
        let ReplicatedState { motion, health, life, archetype, animation, hidden, .. } = self.replicated;
        let position = if motion.is_standing() { self.view_origin.position } else { motion.position(cx.now) };
        game::Player {
            id: self.for_regions.id,
            space: self.view_origin.space.0,
            position: Some(position.into()),
            velocity: Some(self.velocity.into()),
            health_lost: 1.0 - health,
            life,
            archetype: archetype.into(),
            action: animation.into(),
            hidden,
            ..game::Player::default()
        }
    }

    pub(super) fn entity_update(&self) -> EntityUpdate {
        let (id, source) = (
            PlayerId(self.for_regions.id),
            UpdateSource { space: self.view_origin.space, ..UpdateSource::default() },
        );
        EntityUpdate {
            id: EntityId::Player(id),
            replicated: self.replicated.clone(),
            combat: Default::default(),
            source,
        }
    }

    /// Announces the player to the regions within `radius_m` and to recently left regions. A player reported on
    /// another gateway is announced by that gateway.
    pub(super) fn announce(&mut self, cx: &Context, routing: &mut RoutingTable, radius_m: f32) {
        if self.reporter.is_none() {
            self.nearby = NearbyRegions::default();
            return;
        }
        let before = self.nearby.regions.clone();
        if routing.update_nearby(
            &mut self.nearby,
            self.view_origin.space,
            self.view_origin.position.truncate(),
            radius_m,
        ) {
            self.left_regions
                .extend(before.into_iter().map(|region| (region, cx.after(NOTIFY_LEFT_REGION_S))));
        }
        self.left_regions.retain(|(region, until)| cx.now < *until && !self.nearby.regions.contains(region));
        for &region in self.nearby.regions.iter().chain(self.left_regions.iter().map(|(region, _)| region)) {
            self.announce_to(routing, region);
        }
    }

    pub(super) fn announce_to(&self, routing: &mut RoutingTable, region: RegionId) {
        if let Some(presence) = routing.presence(region) {
            presence.players.push(self.for_regions);
        }
    }

    /// Starts a new segment only when the current segment no longer matches the reports, to send as few as
    /// possible.
    fn update_segment(&mut self, cx: &Context, position: Vec3, velocity: Vec3) {
        let rate = cx.world_info.rate;
        let at_tick = position - velocity * ((cx.now_us - rate.start_us(cx.now)) as f32 / 1e6);
        let (motion, speed) =
            (self.replicated.motion, Speed::from_metres_per_second(velocity.truncate().length()));
        let runs_out = speed.0 > 0 && motion.arrival() <= cx.after(SEGMENT_S / 4.0);
        let velocity_changed =
            velocity.distance(self.velocity) > SEGMENT_ERROR_M || speed.0 == 0 && motion.arrival() > cx.now;
        if runs_out || velocity_changed || motion.position(cx.now).distance(at_tick) > SEGMENT_ERROR_M {
            self.velocity = velocity;
            self.replicated.motion =
                Segment::new(at_tick, at_tick + velocity * SEGMENT_S, speed, cx.now, rate);
        }
    }
}
