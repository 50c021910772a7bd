//! The 128-byte NPC.

use throng_spatial::{Facing, NpcId, PlayerId, Segment, Speed, Tick, Vec2, Vec3};

use crate::defs::archetype::Archetype;
use crate::defs::machine::State;
use crate::defs::predicate::StateIndex;
use crate::defs::rules::Rules;
use crate::defs::task::{SpotArea, Stance, Task};
use crate::defs::variable::{Value, Variable};
use crate::rng::mix;
use crate::state::brain::BrainState;
use crate::state::combat::{CombatState, Threat};
use crate::state::crowd::{CrowdState, Detour, Intent};
use crate::state::extras::{NpcExtras, OrderKind};
use crate::state::ids::EntityRef;
use crate::state::march::March;
use crate::state::modifiers::StackCause;
use crate::state::path::{NavPath, PathStatus};

pub(crate) const BUCKETS: u32 = 20;
/// A calm NPC checks for players on one tick in this many.
pub const NEAR_PERIOD: u32 = 4;
/// A calm NPC that sees nobody polls its predicates on one tick in this many.
pub const DISTANT_PERIOD: u32 = 10;

const _: () = assert!(BUCKETS.is_multiple_of(NEAR_PERIOD) && BUCKETS.is_multiple_of(DISTANT_PERIOD));

/// The whole state of an NPC: indexes into its archetype's tables, and deadlines in world time.
///
/// Handoff and recovery copy this and nothing else, so no pass may keep an NPC's state elsewhere. The struct fills two
/// cache lines, and culling reads only the first.
#[derive(Clone, Debug, Default, PartialEq)]
#[repr(C, align(64))]
pub struct Npc {
    pub motion: Segment,
    pub id: NpcId,
    /// The offset of the NPC's home from its group's home.
    pub offset: Vec2,
    /// Incremented at each respawn. 0 while the NPC waits for its first wave, or to be summoned for the first time.
    pub life: u32,
    /// 0 when dead.
    pub health: f32,
    pub archetype: u16,
    pub state: StateIndex,
    pub previous_state: StateIndex,
    /// Only while the NPC does not face along its segment: see [`Npc::facing_direction`].
    pub facing: Facing,
    pub plain_task: PlainTask,
    /// The NPC is dead, and its corpse is no longer shown.
    pub hidden: bool,
    /// The rules have changed since the NPC's last think, so its segment may no longer be valid.
    pub outdated: bool,
    pub entered_at: Tick,
    /// When the current state times out. For a dead NPC, when it respawns.
    pub done_at: Tick,
    /// When the NPC next thinks, unless something wakes it first.
    pub wake_at: Tick,
    /// `None` for a plain state machine. Otherwise the state fields above mirror those of the main layer.
    pub brain: Option<Box<BrainState>>,
    pub combat: Option<Box<CombatState>>,
    pub path: Option<Box<NavPath>>,
    pub extras: Option<Box<NpcExtras>>,
}

/// The progress of a plain state machine's action. With the NPC's state and its ticks, this is the whole of the layer's
/// state, so such an NPC needs no [`BrainState`]. Logs store each variant's number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PlainTask {
    /// The action is running, and controls movement.
    #[default]
    Moving,
    /// The action is running, and does not control movement.
    Waiting,
    /// The action starts again at the next think.
    Halted,
    Succeeded,
    /// The machine enters its initial state at the next think.
    Interrupted,
}

const _: () = assert!(size_of::<Npc>() <= 128, "a world holds a million of these");

impl Npc {
    pub fn is_alive(&self) -> bool {
        self.health > 0.0
    }

    /// `archetype` must be the NPC's.
    #[inline]
    pub fn full_health(&self, archetype: &Archetype) -> f32 {
        self.own_health().unwrap_or(archetype.health)
    }

    /// The full health, if the NPC's spawner overrides the archetype's.
    #[inline]
    pub fn own_health(&self) -> Option<f32> {
        self.extras.as_ref()?.own_health
    }

    pub fn set_own_health(&mut self, own_health: Option<f32>) {
        if own_health != self.own_health() {
            self.extras.get_or_insert_default().own_health = own_health;
        }
    }

    pub fn entity_ref(&self) -> EntityRef {
        EntityRef::Npc(self.id, self.life)
    }

    pub fn target(&self) -> Option<EntityRef> {
        self.combat.as_ref()?.target
    }

    /// A unit vector. A walker faces along its segment, and keeps that facing on arrival.
    pub fn facing_direction(&self) -> Vec2 {
        self.held_facing().map_or_else(|| self.motion.direction(), Facing::direction)
    }

    /// Whether the NPC is charging or leaping.
    pub fn is_dashing(&self, now: Tick) -> bool {
        let dash = self.combat.as_ref().and_then(|combat| combat.aim.as_ref()?.dash.as_ref());
        dash.is_some_and(|dash| now >= dash.starts_at)
    }

    pub fn is_engaged(&self) -> bool {
        self.combat.as_ref().is_some_and(|combat| combat.engaged)
    }

    /// Whether the NPC is engaged, or has been provoked and is about to be.
    pub(crate) fn is_fighting(&self) -> bool {
        self.combat
            .as_ref()
            .is_some_and(|combat| combat.engaged || combat.threats.iter().any(Threat::is_provoked))
    }

    pub fn is_evading(&self) -> bool {
        self.combat.as_ref().is_some_and(|combat| combat.evading.is_some())
    }

    pub fn archetype<'r>(&self, rules: &'r Rules) -> &'r Archetype {
        &rules.archetypes[usize::from(self.archetype)]
    }

    pub fn state<'r>(&self, rules: &'r Rules) -> &'r State {
        self.archetype(rules).machine.state(self.state)
    }

    /// The name of the current phase. `None` if the archetype has no phases.
    pub fn phase<'r>(&self, rules: &'r Rules) -> Option<&'r str> {
        let script = &self.archetype(rules).script;
        let index = script.phase(self.combat.as_ref().and_then(|combat| combat.phase));
        script.phases.get(index).map(|phase| &*phase.name)
    }

    /// The player whose pet this NPC is.
    pub fn owner(&self, rules: &Rules) -> Option<PlayerId> {
        match (self.archetype(rules).owner, &self.brain) {
            (Some(variable), Some(brain)) => brain.values[usize::from(variable)].entity(),
            _ => self.extras.as_ref()?.owner,
        }
    }

    /// Each declared variable with its value.
    pub fn variables(&self, rules: &Rules) -> Vec<(String, Value)> {
        Variable::save(&self.archetype(rules).variables, self.brain.as_ref().map_or(&[], |it| &it.values))
    }

    /// The NPC's opponents, highest threat first.
    pub fn threats(&self) -> Vec<(EntityRef, f32)> {
        let threats = self.combat.iter().flat_map(|combat| &combat.threats);
        let mut threats: Vec<_> = threats.map(|threat| (threat.entity, threat.amount)).collect();
        threats.sort_by(|a, b| b.1.total_cmp(&a.1));
        threats
    }

    /// Whether the NPC's segment is a step aside for another NPC. The step may be over.
    pub(crate) fn is_stepping_aside(&self) -> bool {
        self.combat.as_ref().is_some_and(|combat| {
            combat.yielding_until > self.motion.start() && combat.yielding_until == self.motion.arrival()
        })
    }

    /// Keeps the NPC's fraction of full health when full health changes.
    pub fn rescale_health(&mut self, old_full: f32, new_full: f32) {
        if old_full != new_full && self.is_alive() {
            self.health = (self.health / old_full * new_full).max(f32::MIN_POSITIVE).min(new_full);
            if let Some(combat) = &mut self.combat {
                combat.heaviest_hit = (combat.heaviest_hit / old_full * new_full).min(new_full);
            }
        }
    }

    /// Makes the NPC think at once, and recheck its segment and its plans.
    pub fn mark_outdated(&mut self) {
        (self.outdated, self.wake_at) = (true, Tick(0));
    }

    /// The end of the NPC's current path, or of its segment if it has no path. See `Nav::place_of` for its height.
    pub(crate) fn destination(&self) -> Vec3 {
        self.path.as_ref().filter(|path| !path.is_over()).map_or_else(|| self.walk_end(), |path| path.goal)
    }

    /// The straight walk that other bodies have interrupted.
    #[inline]
    pub fn detour(&self) -> Option<&Detour> {
        self.extras.as_ref()?.crowd.detour.as_ref()
    }

    /// The end of the NPC's straight walk, which is the end of its segment unless it has a detour.
    #[inline]
    pub(crate) fn walk_end(&self) -> Vec3 {
        self.detour().map_or(self.motion.to(), |detour| detour.end)
    }

    #[inline]
    pub(crate) fn walk_speed(&self) -> Speed {
        self.detour().map_or(self.motion.speed(), |detour| detour.speed)
    }

    /// When the NPC's straight walk is over. Never while it has a detour: the crowd pass wakes the NPC when that ends.
    #[inline]
    pub(crate) fn walk_ends_at(&self) -> Tick {
        if self.detour().is_some() { Tick::NEVER } else { self.motion.arrival() }
    }

    /// For how long the NPC has stood because other bodies are in its way.
    pub fn held_up_ticks(&self, now: Tick) -> u64 {
        self.detour().and_then(|detour| detour.waiting_since).map_or(0, |since| now.since(since))
    }

    /// Corpses and projectiles block nothing.
    pub(crate) fn has_body(&self, rules: &Rules) -> bool {
        self.is_alive() && self.archetype(rules).projectile.is_none()
    }

    /// Whether the brain's action `patrol` moves the NPC.
    fn is_patrolling(&self, archetype: &Archetype) -> bool {
        self.order_kind().is_none()
            && self.combat.as_ref().is_none_or(|it| !it.engaged && it.evading.is_none() && !it.returning)
            && self.moving_task(archetype).is_some_and(|task| task.action.spot_area == Some(SpotArea::Home))
    }

    pub(crate) fn is_travelling(&self, archetype: &Archetype) -> bool {
        // A marcher that fights where it waits has to be free to step off another fighter.
        archetype.keeps_apart
            && !(self.is_engaged() && self.march().is_some_and(|march| march.is_waiting))
            && (matches!(self.order_kind(), Some(OrderKind::GoTo(_) | OrderKind::March(_)))
                || self.breached_obstacle().is_some())
    }

    /// Whether the crowd pass has to run for this NPC, even with no solid body near.
    #[inline]
    pub(crate) fn is_in_crowd(&self, archetype: &Archetype) -> bool {
        let is_held_up = |extras: &NpcExtras| extras.crowd != CrowdState::default();
        archetype.is_solid
            || archetype.breach.is_some() && self.is_travelling(archetype)
            || self
                .extras
                .as_deref()
                .is_some_and(|extras| is_held_up(extras) || self.is_travelling(archetype))
    }

    pub(crate) fn intent(&self, rules: &Rules) -> Intent {
        let (archetype, crowd) = (self.archetype(rules), self.extras.as_ref().map(|extras| &extras.crowd));
        let area = self.march().filter(|_| !self.is_engaged()).and_then(|march| march.area);
        // Marchers belong to one crowd until they are in their area, where each has a place of its own.
        let area = area.filter(|area| !area.rect.contains(self.motion.to().truncate()));
        let towards =
            |place: Vec3| (place - self.motion.to()).truncate().normalize_or(self.motion.direction());
        Intent {
            heading: self.detour().map(|detour| towards(detour.next_place())),
            goal: area.map_or_else(|| self.destination().truncate(), |area| area.rect.centre()),
            push: crowd.and_then(|crowd| crowd.push),
            is_giving_way: crowd.is_some_and(|crowd| crowd.gives_way_until.is_some()),
            is_patrolling: self.is_patrolling(archetype),
            holds_place: self.detour().is_none()
                && (!archetype.can_move()
                    || self.order_kind() == Some(OrderKind::Stay)
                    || self.path.as_ref().is_some_and(|path| !path.is_over())
                    || self.combat.as_ref().is_some_and(|it| it.engaged || it.status.next_end().is_some())),
            is_travelling: self.is_travelling(archetype),
        }
    }

    /// The index of the level's link that the NPC is crossing.
    #[inline]
    pub fn link(&self) -> Option<u32> {
        Some(self.extras.as_ref()?.crossing?.link)
    }

    #[inline]
    pub(crate) fn is_crossing(&self) -> bool {
        self.link().is_some()
    }

    /// The NPC's feet, or the far end of the link that the NPC is crossing.
    #[inline]
    pub(crate) fn footing(&self, now: Tick) -> Vec3 {
        if self.is_crossing() { self.motion.to() } else { self.motion.position(now) }
    }

    pub(crate) fn has_order(&self) -> bool {
        self.extras.as_ref().is_some_and(|extras| extras.order.is_some())
    }

    /// The NPC's march, even while the NPC has broken it off for a fight.
    #[inline]
    pub fn march(&self) -> Option<March> {
        if let OrderKind::March(march) = self.extras.as_ref()?.order?.order_kind { Some(march) } else { None }
    }

    /// The id of the obstacle that the NPC is walking to, waiting at or striking.
    #[inline]
    pub fn breached_obstacle(&self) -> Option<u64> {
        if let PathStatus::Breaching(id) = self.path.as_ref()?.status { Some(id) } else { None }
    }

    /// The order that the NPC is executing. An NPC breaks off a route, or a march that allows it, for a fight and for its
    /// way back after an evade.
    pub(crate) fn order_kind(&self) -> Option<OrderKind> {
        let order_kind = self.extras.as_ref()?.order?.order_kind;
        let is_broken_off =
            matches!(order_kind, OrderKind::Route(_) | OrderKind::March(March { fights: true, .. }))
                && (self.is_engaged() || self.is_evading());
        (!is_broken_off).then_some(order_kind)
    }

    /// The task that would control movement if nothing overrode the brain.
    #[inline]
    pub fn moving_task<'a>(&self, archetype: &'a Archetype) -> Option<&'a Task> {
        match &self.brain {
            None => archetype.machine.state(self.state).task.map(|task| archetype.machine.task(task)),
            Some(brain) => brain.tasks(archetype).map(|(task, _)| task).find(|task| task.action.moves),
        }
    }

    /// The distance within which the NPC can notice another: its sight, or as far as a pet defends its owner.
    pub(crate) fn notice_m(&self, rules: &Rules) -> f32 {
        let archetype = self.archetype(rules);
        self.sight_m(rules, archetype).max(if self.owner(rules).is_some() {
            archetype.defence_m()
        } else {
            0.0
        })
    }

    /// The player that the NPC's order tracks at any distance.
    #[inline]
    pub(crate) fn followed_player(&self) -> Option<PlayerId> {
        match self.extras.as_ref()?.order?.order_kind {
            OrderKind::Follow(player) => Some(player),
            OrderKind::March(march) => march.player,
            _ => None,
        }
    }

    pub(crate) fn ordered_victim(&self) -> Option<EntityRef> {
        if let OrderKind::Attack(victim) = self.order_kind()? { Some(victim) } else { None }
    }

    /// Whether the NPC scans for enemy NPCs as well as for players.
    pub(crate) fn looks_for_npcs(&self, rules: &Rules) -> bool {
        self.archetype(rules).scans_npcs || self.owner(rules).is_some()
    }

    pub(crate) fn calls_for_help(&self, rules: &Rules) -> bool {
        self.archetype(rules).help_m > 0.0
            && self.combat.as_ref().is_some_and(|it| it.engaged && !it.is_helper)
    }

    #[inline(always)]
    pub(crate) fn stance(&self, rules: &Rules) -> Stance {
        let brain_stance = match &self.brain {
            None => self.state(rules).stance,
            Some(brain) => brain.stance(self.archetype(rules)),
        };
        match brain_stance {
            _ if self.is_evading() => Stance::Returning,
            // An order controls the NPC's movement, so the NPC is not going home, whatever its brain chose.
            Stance::Returning if self.order_kind().is_some() => Stance::Calm,
            _ => brain_stance,
        }
    }

    /// Whether the region has to keep running for this NPC.
    #[inline]
    pub(crate) fn keeps_region_awake(&self, rules: &Rules) -> bool {
        let is_busy = |extras: &NpcExtras| {
            extras.projectile.is_some()
                || extras.modifiers.0.iter().any(|it| {
                    it.next_change_at <= it.until && it.until != Tick::NEVER && it.cause != StackCause::Aura
                })
                || extras.order.is_some_and(|it| it.order_kind != OrderKind::Stay || it.fail_at.is_some())
        };
        self.archetype(rules).always_awake
            || self.is_alive()
                && (self.stance(rules) != Stance::Calm
                    || self.combat.as_deref().is_some_and(CombatState::is_active)
                    || self.extras.as_deref().is_some_and(is_busy))
    }

    /// The NPC's stagger bucket, which gives its staggered tick in any period that divides [`BUCKETS`].
    pub(crate) fn bucket(&self) -> u8 {
        (mix(self.id.0) % u64::from(BUCKETS)) as u8
    }

    /// The first tick at or after `from` on which the NPC does a job that it does once in every `period` ticks. The tick is
    /// derived from the id, so NPCs are spread evenly and a handoff changes nothing.
    pub(crate) fn next_staggered_tick(&self, from: Tick, period: u32) -> Tick {
        let period = u64::from(period);
        let (own, passed) = (mix(self.id.0) % period, from.0 % period);
        Tick(from.0 + if own >= passed { own - passed } else { own + period - passed })
    }
}
