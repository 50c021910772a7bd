//! What the monitors may know of an NPC. No other file of the monitors reads the simulation's state.

use throng_sim::{EntityRef, Group, Npc, OrderKind, OwnHome, Placement, Rules, Stat};
use throng_spatial::{Area, NpcId, PlayerId, Telegraph, Tick, Vec2, Vec3};

use crate::walls::as_place;

/// A living NPC at one tick.
#[derive(Clone, Default)]
pub struct NpcView {
    pub id: NpcId,
    pub life: u32,
    pub group: NpcId,
    pub archetype: u16,
    pub position: Vec3,
    /// The same as `position` on a level, and at height 0 on any other map. So are `home` and `leader`.
    pub place: Vec3,
    /// The index of the level's link that the NPC is crossing.
    pub link: Option<u32>,
    /// How many ticks ahead `position` is. A hit that arrives between two ticks starts a segment at the later tick.
    pub lead_ticks: u64,
    /// The speed of the current segment, or of the last segment if the NPC stands.
    pub m_per_s: f32,
    /// The least and the most that the NPC's walk and run can be with its modifiers.
    pub least_m_per_s: f32,
    pub top_m_per_s: f32,
    /// A unit vector.
    pub facing: Vec2,
    pub telegraphs: Vec<Telegraph>,
    /// From 0 to 1.
    pub health: f32,
    /// What decides the NPC's movement, as a designer writes it: an order, `go_home` in an evade, or the brain's action.
    pub action: &'static str,
    /// The index of the action name that clients are shown.
    pub plays: u16,
    pub target: Option<EntityRef>,
    pub owner: Option<PlayerId>,
    /// The player whom an order says to follow.
    pub followed: Option<PlayerId>,
    /// The area that a march leads to.
    pub march_area: Option<Area>,
    /// The player whom a march goes after.
    pub march_player: Option<PlayerId>,
    /// The NPC is going to an obstacle, waiting for a place at it, or striking it.
    pub is_breaching: bool,
    /// Other bodies have interrupted the NPC's walk.
    pub is_held_up: bool,
    pub is_ordered: bool,
    pub is_engaged: bool,
    pub is_evading: bool,
    /// A stun or a root holds the NPC in place.
    pub is_pinned: bool,
    pub is_thrown: bool,
    pub is_casting: bool,
    /// The NPC is charging or leaping.
    pub is_dashing: bool,
    /// The NPC is invulnerable, or has a health floor.
    pub is_protected: bool,
    /// A modifier lengthens the NPC's cooldowns.
    pub has_long_cooldowns: bool,
    /// When the NPC next thinks, unless something wakes it first.
    pub wake_at: Tick,
    /// The group's home, or the NPC's own once it has travelled.
    pub home: Vec3,
    /// How far the NPC's own place may be from the group's home.
    pub offset_m: f32,
    /// An index into the rules' routes.
    pub route: Option<usize>,
    /// The route that the NPC takes by itself.
    pub own_route: Option<usize>,
    /// The NPC's spawner has a ring.
    pub is_in_ring: bool,
    /// Only a command, or its spawner's plan, can make the NPC vanish.
    pub is_withdrawable: bool,
    pub is_leader: bool,
    pub leader: Vec3,
}

impl NpcView {
    /// The views of a group's living members, unless the group is a projectile.
    pub fn of_group<'a>(
        rules: &'a Rules,
        now: Tick,
        group: &'a Group,
        members: &'a [Npc],
    ) -> impl Iterator<Item = NpcView> + 'a {
        let leader = &members[usize::from(group.leader)];
        let route = group.spawner.and_then(|spawner| match rules.spawners.get(spawner as usize)?.placement {
            Placement::Route(route) => Some(route),
            Placement::Area(_) => None,
        });
        let place_of = |point| as_place(&rules.maps[0].terrain, point);
        let (home, leader_position) =
            (place_of(group.home.position(now)), place_of(leader.motion.position(now)));
        members.iter().filter(|npc| npc.is_alive() && npc.archetype(rules).projectile.is_none()).map(
            move |npc| {
                let (shown, combat) = (npc.replicated_state(rules), npc.combat.as_deref());
                let order = npc.extras.as_ref().and_then(|extras| extras.order).map(|order| order.order_kind);
                let (extras, position) = (npc.extras.as_deref(), npc.motion.position(now));
                let (home, offset_m) = match extras.and_then(|extras| extras.own_home) {
                    Some(OwnHome::At(place)) => (place, 0.0),
                    Some(OwnHome::Travelling) => (place_of(position), 0.0),
                    None => (home, npc.offset.length()),
                };
                let (archetype, protection) = (npc.archetype(rules), npc.protection(rules));
                let [walk, run] = [archetype.walk, archetype.run].map(|speed| speed.metres_per_second());
                let is_summon = extras.is_some_and(|extras| extras.summoner.is_some());
                let plan = group.plan(rules).map(|(_, plan)| plan).filter(|_| !is_summon);
                NpcView {
                    id: npc.id,
                    life: npc.life,
                    group: group.id,
                    archetype: shown.archetype,
                    position,
                    place: place_of(position),
                    link: npc.link(),
                    lead_ticks: npc.motion.start().since(now),
                    m_per_s: npc.motion.speed().metres_per_second(),
                    least_m_per_s: stat_bound(npc, rules, Stat::Speed, walk.min(run), f32::min),
                    top_m_per_s: stat_bound(npc, rules, Stat::Speed, walk.max(run), f32::max),
                    facing: npc.facing_direction(),
                    telegraphs: npc.telegraphs(rules).collect(),
                    health: shown.health,
                    action: match order {
                        _ if npc.is_evading() => "go_home",
                        Some(OrderKind::Follow(_)) => "follow",
                        Some(OrderKind::Stay) => "stay",
                        Some(OrderKind::Attack(_)) => "attack",
                        Some(OrderKind::GoTo(_)) => "go_to",
                        Some(OrderKind::Route(_)) if !npc.is_engaged() => "take_route",
                        Some(OrderKind::March(march)) if !(march.fights && npc.is_engaged()) => "march",
                        Some(OrderKind::Route(_) | OrderKind::March(_)) | None => running_action(npc, rules),
                    },
                    plays: shown.animation,
                    target: npc.target(),
                    owner: npc.owner(rules),
                    followed: if let Some(OrderKind::Follow(player)) = order { Some(player) } else { None },
                    march_area: npc.march().and_then(|march| march.area),
                    march_player: npc.march().and_then(|march| march.player),
                    is_breaching: npc.breached_obstacle().is_some(),
                    is_held_up: npc.detour().is_some(),
                    is_ordered: order.is_some(),
                    is_engaged: npc.is_engaged(),
                    is_evading: npc.is_evading(),
                    is_pinned: combat
                        .is_some_and(|it| it.status.stunned.is_some() || it.status.rooted.is_some()),
                    is_thrown: combat.is_some_and(|it| it.status.knocked_back.is_some()),
                    is_casting: combat.is_some_and(|it| it.cast.is_some()),
                    is_dashing: npc.is_dashing(now),
                    is_protected: protection.invulnerable || protection.health_floor > 0.0,
                    has_long_cooldowns: stat_bound(npc, rules, Stat::Cooldowns, 1.0, f32::max) > 1.0,
                    wake_at: npc.wake_at,
                    home,
                    offset_m,
                    route,
                    own_route: extras.and_then(|it| it.route_progress).map(|it| it.route as usize),
                    is_in_ring: plan.is_some_and(|plan| plan.ring.is_some()),
                    is_withdrawable: plan.is_some()
                        && archetype.lifetime_ticks.is_none()
                        && running_action(npc, rules) != "fly",
                    is_leader: npc.id == leader.id,
                    leader: leader_position,
                }
            },
        )
    }

    pub fn ground(&self) -> Vec2 {
        self.position.truncate()
    }
}

/// The least or the most that the NPC's modifiers can make of `base`, for a `pick` of `f32::min` or `f32::max`. Every
/// stack that goes that way counts, whatever the rule for stacking.
fn stat_bound(npc: &Npc, rules: &Rules, stat: Stat, base: f32, pick: fn(f32, f32) -> f32) -> f32 {
    let (mut sum, mut scale) = (base, 1.0);
    for stack in npc.modifier_stacks() {
        let change = rules.modifiers[usize::from(stack.modifier)].stats[stat as usize];
        sum += pick(change.add * stack.strength, 0.0);
        scale *= pick(1.0 + (change.scale - 1.0) * stack.strength, 1.0).max(0.0);
    }
    sum.max(0.0) * scale
}

/// The name of the brain's action that controls movement, as a designer writes it. `wait` if no action does.
fn running_action(npc: &Npc, rules: &Rules) -> &'static str {
    if npc.combat.as_ref().is_some_and(|combat| combat.returning) {
        return "go_home";
    }
    npc.moving_task(npc.archetype(rules))
        .filter(|task| task.action.moves)
        .map_or("wait", |task| task.action.name)
}
