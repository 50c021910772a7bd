//! Sight and threat: whom an NPC notices, whom it forgets, and whom it goes after.

use smallvec::SmallVec;
use throng_spatial::{PlayerId, Rect, Tick, Vec2, Vec3};
use throng_terrain::Terrain;

use super::think::Mind;
use crate::{Action, Ghost, Instruction, Npc, Player, Stance, Threat, Who};

/// A region that has just taken an NPC over may not have heard of its opponents yet. It waits this long.
pub const UNHEARD_GRACE_S: f32 = 1.0;
/// Outlasts a pause in a chase, and is short enough for a new provocation to count as the later.
const CHASE_MEMORY_S: f32 = 2.5;
/// It is renewed only when this much is left, so that most ticks of a chase change nothing.
const CHASE_MEMORY_LEFT_S: f32 = 1.5;
const EYE_HEIGHT_M: f32 = 1.5;
/// Of the NPCs within its range of sight, it looks at only the nearest this many.
const MAX_GLANCES: usize = 8;

/// A player or an NPC, as another NPC sees it.
#[derive(Clone, Copy)]
pub struct Figure {
    pub who: Who,
    pub position: Vec3,
    /// From 0 to 1.
    pub health: f32,
    pub stealth: f32,
}

#[derive(Clone, Copy)]
pub struct Foe {
    pub figure: Figure,
    /// No wall is between.
    pub in_sight: bool,
}

pub enum Whereabouts {
    Known(Figure),
    Unheard,
    /// Dead, or otherwise not to be fought.
    Gone,
}

impl Mind<'_> {
    pub fn player_figure(&self, player: &Player) -> Figure {
        figure_of(&self.sim.terrain, player)
    }

    pub fn npc_figure(&self, npc: &Npc) -> Figure {
        let health = npc.health / npc.archetype(self.rules).health;
        Figure { who: npc.who(), position: npc.motion.position(self.now), health, stealth: 0.0 }
    }

    pub fn ghost_figure(&self, ghost: &Ghost) -> Figure {
        let who = Who::Npc(ghost.id, ghost.life);
        Figure { who, position: ghost.motion.position(self.now), health: ghost.health, stealth: 0.0 }
    }

    /// Where one is whom it has known since `since`.
    #[inline]
    pub fn locate(&self, who: Who, since: Tick) -> Whereabouts {
        let (figure, is_fair_game) = match who {
            Who::Player(id) => {
                let Some(player) = self.players.and_then(|players| players.get(id)) else {
                    return Whereabouts::Unheard;
                };
                let is_here = player.space == self.sim.shape.space && player.joined_at <= since;
                (self.player_figure(player), player.targetable && is_here)
            }
            Who::Npc(id, life) => match (self.sim.find(id), self.sim.ghosts.get(id)) {
                (Some(slot), _) => {
                    let npc = self.sim.npc(slot);
                    (self.npc_figure(npc), npc.life == life && npc.is_alive() && !npc.is_evading())
                }
                (None, Some((ghost, _))) if ghost.life >= life => {
                    (self.ghost_figure(ghost), ghost.life == life && ghost.health > 0.0 && !ghost.evading)
                }
                (None, _) => return Whereabouts::Unheard,
            },
        };
        if is_fair_game { Whereabouts::Known(figure) } else { Whereabouts::Gone }
    }

    #[inline]
    pub fn has_line_between(&self, from: Vec3, to: Vec3) -> bool {
        has_line(&self.sim.terrain, from, to)
    }

    #[inline]
    pub fn has_line_to(&self, position: Vec3) -> bool {
        !self.sim.terrain.has_walls() || self.has_line_between(self.npc().motion.position(self.now), position)
    }

    /// How much higher or lower above the ground `position` is than it is itself.
    pub fn floors_apart_m(&self, position: Vec3) -> f32 {
        let above_ground = |point: Vec3| point.z - self.sim.terrain.height(point.truncate());
        (above_ground(position) - above_ground(self.npc().motion.position(self.now))).abs()
    }

    pub fn is_on_its_level(&self, position: Vec3) -> bool {
        self.archetype.sight_height_m.is_none_or(|height_m| self.floors_apart_m(position) <= height_m)
    }

    /// Whether it would notice a stranger.
    fn perceives(&self, figure: Figure) -> bool {
        let towards = figure.position.truncate() - self.here;
        let in_cone = self.archetype.cone.is_none_or(|cone| {
            let facing = Vec2::from_array(self.npc().facing.map(f32::from)).normalize_or(Vec2::X);
            towards.length() <= cone.near_m || facing.dot(towards.normalize_or_zero()) >= cone.cosine
        });
        towards.length_squared() <= (self.archetype.sight_m * (1.0 - figure.stealth)).powi(2)
            && in_cone
            && self.is_on_its_level(figure.position)
            && self.has_line_to(figure.position)
            && self.could_get_at(figure.position.truncate())
    }

    /// Keeps it from going after a stranger across a chasm, only to give up again and again.
    fn could_get_at(&self, place: Vec2) -> bool {
        let (terrain, radius_m) = (&self.sim.terrain, self.archetype.radius_m);
        !terrain.has_walls()
            || self
                .archetype
                .main_ability()
                .is_none_or(|ability| place.distance(self.here) <= ability.range_m)
            || terrain.can_reach(self.here, place, radius_m)
    }

    /// Returns false while the target that it had is unheard of, and still worth waiting for.
    #[inline]
    pub fn find_target(&mut self, stance: Stance) -> bool {
        if stance == Stance::Returning {
            return true;
        }
        if self.fight().is_some_and(|fight| !fight.threats.is_empty()) {
            self.review_threats();
            let is_free = self.archetype.prefers_nearest
                && self.npc().instruction().is_none()
                && self.fight().is_some_and(|fight| self.now >= fight.taunted_until);
            if let Some(fight) = self.fight().filter(|fight| fight.target.is_some() && !is_free) {
                return self.foe.is_some() || fight.heaviest_hit > 0.0 || fight.controls.next_end().is_some();
            }
        }
        if let Some(figure) = self.look_round() {
            let (now, fight) = (self.now, self.fight_mut());
            (fight.threat(figure.who, now).seen_until, fight.target) = (Tick::NEVER, Some(figure.who));
            self.foe = Some(Foe { figure, in_sight: true });
        }
        true
    }

    /// Keeps a target that provoked it for a moment longer, so that no long way round outlasts the alert.
    pub fn keep_target_in_mind(&mut self) {
        let target =
            self.fight().and_then(|it| it.threats.iter().find(|threat| Some(threat.who) == it.target));
        if target.is_some_and(|threat| self.now >= self.prolongs_at(threat)) {
            let until = self.after(CHASE_MEMORY_S);
            self.fight_mut().prolong_provocation(until);
        }
    }

    pub fn prolongs_at(&self, threat: &Threat) -> Tick {
        Tick(threat.provoked_until.0.saturating_sub(self.rules.rate.ticks(CHASE_MEMORY_LEFT_S).into()))
    }

    /// While it strikes `victim`, one of its group that is held up far behind does not forget the same target.
    pub fn keep_fellows_on(&mut self, victim: Who) {
        let (own, until) = (self.slot, self.now.after(self.archetype.alert_ticks));
        for slot in self.entry().slots().filter(|&slot| slot != own) {
            let fight = self.sim.population.npcs[slot].fight.as_mut();
            if let Some(fight) = fight.filter(|fight| fight.target == Some(victim)) {
                fight.prolong_provocation(until);
            }
        }
    }

    /// Drops the opponents that it has lost, and chooses among the rest.
    fn review_threats(&mut self) {
        let (now, fight) = (self.now, self.fight_mut());
        let (mut threats, old, is_taunted) =
            (std::mem::take(&mut fight.threats), fight.target, now < fight.taunted_until);
        let ordered = self
            .npc()
            .instruction()
            .and_then(|it| if let Instruction::Attack(who) = it { Some(who) } else { None });
        let (mut kept, mut best) = (None, None::<(Threat, Option<Figure>)>);
        threats.retain(|threat| {
            let Some(figure) = self.review(threat) else { return false };
            if Some(threat.who) == ordered.or(old) {
                kept = Some((*threat, figure));
            } else if best.is_none_or(|(best, _)| outranks(threat, &best, 0.0, now)) {
                best = Some((*threat, figure));
            }
            true
        });
        let chosen = match (kept, best) {
            (Some((kept, _)), Some((rival, Some(_))))
                if ordered.is_none()
                    && !is_taunted
                    && outranks(&rival, &kept, self.archetype.threat_margin, now) =>
            {
                best
            }
            _ => kept.or(best),
        };
        let figure = chosen.and_then(|(_, figure)| figure);
        self.foe = figure.map(|figure| Foe { figure, in_sight: self.has_line_to(figure.position) });
        let fight = self.fight_mut();
        (fight.threats, fight.target) = (threats, chosen.map(|(threat, _)| threat.who));
        if kept.is_none() {
            fight.taunted_until = Tick(0);
        }
    }

    /// `None` if it is to be forgotten, and `Some(None)` while it is waited for.
    fn review(&self, threat: &mut Threat) -> Option<Option<Figure>> {
        let figure = match self.locate(threat.who, threat.since) {
            Whereabouts::Known(figure)
                if figure.who.player().is_none_or(|it| Some(it) != self.npc().owner(self.rules)) =>
            {
                figure
            }
            Whereabouts::Unheard => {
                return (self.now < *threat.unheard.get_or_insert(self.after(UNHEARD_GRACE_S)))
                    .then_some(None);
            }
            Whereabouts::Known(_) | Whereabouts::Gone => return None,
        };
        threat.unheard = None;
        let distance_squared = figure.position.truncate().distance_squared(self.here);
        let sight_m = self.archetype.sight_m * (1.0 - figure.stealth);
        let is_kept = if threat.provoked_until > Tick(0) {
            let range_m = self.archetype.main_ability().map_or(0.0, |ability| ability.range_m);
            self.now < threat.provoked_until || distance_squared <= sight_m.max(range_m).powi(2)
        } else {
            threat.seen_until = if self.has_line_to(figure.position) {
                Tick::NEVER
            } else {
                threat.seen_until.min(self.now.after(self.archetype.alert_ticks.saturating_sub(1)))
            };
            distance_squared <= sight_m * sight_m && self.now < threat.seen_until
        };
        is_kept.then_some(Some(figure))
    }

    /// The nearest enemy that it perceives.
    #[inline]
    fn look_round(&mut self) -> Option<Figure> {
        let (archetype, owner) = (self.archetype, self.npc().owner(self.rules));
        let player = self.players?.nearest(self.here, archetype.sight_m, |player| {
            Some(player.id) != owner
                && player.space == self.sim.shape.space
                && self.rules.is_enemy(archetype.faction, player.faction)
                && self.perceives(self.player_figure(player))
        });
        let player = player.map(|player| self.player_figure(player));
        if archetype.hunts || owner.is_some() { self.look_for_npcs(player, owner) } else { player }
    }

    /// A pet also goes after whatever is fighting its owner, but not after a rabbit that only runs from them.
    fn look_for_npcs(&mut self, player: Option<Figure>, owner: Option<PlayerId>) -> Option<Figure> {
        let (around, mut slots) =
            (Rect::around(self.here, self.archetype.sight_m), SmallVec::<[_; 32]>::new());
        self.sim.query(self.now, around, around, |slot, _| slots.push(slot));
        let is_prey = |archetype: u16, target: Option<Who>, its_owner: Option<PlayerId>, is_hurt: bool| {
            let archetype = &self.rules.archetypes[usize::from(archetype)];
            archetype.projectile.is_none()
                && (owner.is_none() || its_owner != owner)
                && (self.rules.is_enemy(self.archetype.faction, archetype.faction)
                    || owner.is_some()
                        && target == owner.map(Who::Player)
                        && (is_hurt || archetype.ever(is_an_attack)))
        };
        let mut seen: SmallVec<[Figure; 8]> = player.into_iter().collect();
        for slot in slots {
            let (npc, key) = (self.sim.npc(slot), self.sim.group_of(slot));
            let target = npc.target().filter(|_| npc.is_engaged());
            if npc.is_alive()
                && !npc.is_evading()
                && key != self.key
                && self.sim.is_present(key)
                && is_prey(
                    npc.archetype,
                    target,
                    npc.owner(self.rules),
                    npc.health < npc.archetype(self.rules).health,
                )
            {
                seen.push(self.npc_figure(npc));
            }
        }
        self.sim.ghosts.query(around, |ghost| {
            if ghost.health > 0.0
                && !ghost.evading
                && self.sim.find(ghost.id).is_none()
                && is_prey(ghost.archetype, ghost.target, ghost.owner, ghost.health < 1.0)
            {
                seen.push(self.ghost_figure(ghost));
            }
        });
        let distance = |figure: &Figure| figure.position.truncate().distance_squared(self.here);
        seen.sort_unstable_by(|a, b| distance(a).total_cmp(&distance(b)).then(a.who.cmp(&b.who)));
        seen.into_iter().take(MAX_GLANCES).find(|&figure| self.perceives(figure)).or(player)
    }
}

pub fn figure_of(terrain: &Terrain, player: &Player) -> Figure {
    // A game server that knows nothing of heights has its players walk on the ground.
    let floor_m = if terrain.has_heights() { terrain.height(player.position) } else { f32::NEG_INFINITY };
    Figure {
        who: Who::Player(player.id),
        position: player.position.extend(player.height_m.max(floor_m)),
        health: player.health,
        stealth: player.stealth,
    }
}

#[inline]
pub fn has_line(terrain: &Terrain, from: Vec3, to: Vec3) -> bool {
    terrain.sees(from + Vec3::Z * EYE_HEIGHT_M, to + Vec3::Z * EYE_HEIGHT_M)
}

fn is_an_attack(action: Action) -> bool {
    matches!(action, Action::Attack | Action::Strike | Action::Use(_) | Action::Chase)
}

/// Whether `rival` takes an NPC from `holder`. With no threat on either side, the latest to provoke it does.
fn outranks(rival: &Threat, holder: &Threat, margin: f32, now: Tick) -> bool {
    match (now < rival.shunned_until, now < holder.shunned_until) {
        (false, true) => true,
        (true, false) => false,
        _ if rival.amount == 0.0 && holder.amount == 0.0 => rival.provoked_until > holder.provoked_until,
        _ => rival.amount > holder.amount * (1.0 + margin),
    }
}
