//! Projectiles, and NPCs that hurt by touch. Boxes are swept along the whole of a tick's motion, so nothing tunnels.

use std::sync::Arc;

use smallvec::SmallVec;
use throng_spatial::{Rect, Segment, Tick, Vec2};

use super::think::Mind;
use crate::{Event, Key, Player, Players, Rules, Shot, Simulation, Slot, Touch, Who};

/// Its neighbours' NPCs are heard of a little after a projectile is fired. For this long it is swept against
/// them from its start.
const LATE_GHOSTS_S: f32 = 0.4;
const TOUCH: &str = "touch";

impl Simulation {
    /// Deals with all motion after tick `from` up to `now`.
    pub(super) fn collide(&mut self, rules: &Rules, (from, now): (Tick, Tick), players: &Players) {
        for slot in self.colliders.slots().collect::<Vec<_>>() {
            let mut mind = Mind::new(self, rules, slot, now);
            mind.players = Some(players);
            let shot = mind.npc().duty.as_ref().and_then(|duty| duty.shot.clone());
            match (shot, mind.archetype.touch) {
                _ if !mind.npc().is_alive() => {}
                (Some(shot), _) => mind.sweep_shot(from, shot),
                (None, Some(touch)) => mind.sweep_touch(from, touch),
                (None, None) => {}
            }
            self.refile(slot);
        }
    }
}

impl Mind<'_> {
    /// Sets a projectile on its course, which ends at a wall or the edge of the map.
    pub fn take_flight(&mut self) {
        let from = self.npc().motion.position(self.now);
        let end = self.sim.terrain.sight_towards(self.here, self.horizon());
        let z = from.z + self.sim.terrain.height(end) - self.sim.terrain.height(self.here);
        self.sim.set_motion(
            self.slot,
            Segment::new(from, end.extend(z), self.archetype.run, self.now, self.rules.rate),
        );
        self.sim.population.wake(self.slot, self.now.after(1));
    }

    /// A projectile's think. It comes after the collisions of the tick in which its flight ends.
    pub fn fly_on(&mut self) {
        let expires_at = self.npc().duty.as_ref().and_then(|duty| duty.expires_at).unwrap_or(Tick::NEVER);
        let ends_at = expires_at.min(self.npc().motion.arrival());
        if self.now >= ends_at { self.vanish() } else { self.sim.population.wake(self.slot, ends_at) }
    }

    fn path_since(&self, from: Tick) -> (Vec2, Vec2) {
        (self.npc().motion.ground(from), self.here)
    }

    /// The players that it has met since `from`, each with the share of the way at which it did.
    fn players_met(&self, from: Tick, suits: impl Fn(&Player) -> bool) -> SmallVec<[(f32, Who); 4]> {
        let (path, mut met) = (self.path_since(from), SmallVec::new());
        let Some(players) = self.players else { return met };
        let reach_m = (self.archetype.box_m.max_element() + players.widest_box_m()) / 2.0;
        players.query(Rect::new(path.0, path.0).including(path.1).padded(reach_m), |player| {
            let half = (self.archetype.box_m + player.box_m) / 2.0;
            if let Some(share) = meets(path, (player.position, player.position), half)
                && player.space == self.sim.shape.space
                && suits(player)
            {
                met.push((share, Who::Player(player.id)));
            }
        });
        met
    }

    fn sweep_touch(&mut self, from: Tick, touch: Touch) {
        let key = Key::of(TOUCH);
        if self.fight().is_some_and(|fight| {
            !fight.is_ready(key, self.now) || fight.evading.is_some() || fight.controls.is_helpless()
        }) {
            return;
        }
        let met =
            self.players_met(from, |player| self.rules.is_enemy(self.archetype.faction, player.faction));
        let Some(Who::Player(player)) = first_of(met) else { return };
        let (slot, by) = (self.slot as Slot, self.npc().who());
        self.sim.events.push(Event::Struck {
            slot,
            by,
            player,
            damage: touch.damage,
            ability: Arc::from(TOUCH),
        });
        if touch.dies && !self.sim.spares_lives {
            self.die(None, None);
        } else {
            let ready_at = self.now.after(touch.every_ticks);
            self.fight_mut().set_clock(key, ready_at);
        }
    }

    fn sweep_shot(&mut self, from: Tick, shot: Shot) {
        let (rules, now, own_box) = (self.rules, self.now, self.archetype.box_m);
        let side = rules.archetypes[usize::from(shot.side)].faction;
        let may_hit = |who: Who, faction: u8| {
            Some(who) != shot.shooter
                && (Some(who) == shot.aimed_at
                    || rules.is_enemy(side, faction)
                    || rules.is_enemy(faction, side))
        };
        let mut met = self
            .players_met(from, |it| Some(it.id) != shot.credit && may_hit(Who::Player(it.id), it.faction));
        let started = self.npc().motion.start();
        let is_young = now.since(started) <= rules.rate.ticks(LATE_GHOSTS_S).into();
        let reach_m = own_box.max_element() / 2.0 + self.sim.widest_box_m;
        let drift_m = self.sim.top_speed_m_per_tick() * now.since(from) as f32;
        let around =
            |(start, end): (Vec2, Vec2)| Rect::new(start, start).including(end).padded(reach_m + drift_m);

        let (path, mut slots) = (self.path_since(from), SmallVec::<[Slot; 16]>::new());
        self.sim.query(now, around(path), around(path), |slot, _| slots.push(slot));
        let mut sweep = |who, kind: u16, owner: Option<_>, motion: &Segment, from: Tick| {
            let kind = &rules.archetypes[usize::from(kind)];
            let path = (self.npc().motion.ground(from), self.here);
            if kind.projectile.is_none()
                && (owner.is_none() || owner != shot.credit)
                && may_hit(who, kind.faction)
            {
                let share =
                    meets(path, (motion.ground(from), motion.ground(now)), (own_box + kind.box_m) / 2.0);
                met.extend(share.map(|share| (share, who)));
            }
        };
        for npc in slots
            .iter()
            .filter(|&&slot| self.sim.is_present(self.sim.group_of(slot)))
            .map(|&it| self.sim.npc(it))
        {
            if npc.is_alive() {
                sweep(npc.who(), npc.archetype, npc.owner(rules), &npc.motion, from);
            }
        }
        let ghosts_from = if is_young { started } else { from };
        self.sim.ghosts.query(around(self.path_since(ghosts_from)), |ghost| {
            if ghost.health > 0.0 && self.sim.find(ghost.id).is_none() {
                sweep(
                    Who::Npc(ghost.id, ghost.life),
                    ghost.archetype,
                    ghost.owner,
                    &ghost.motion,
                    ghosts_from,
                );
            }
        });

        let Shot { shooter, credit, ability, damage, controls, .. } = shot;
        match first_of(met) {
            Some(Who::Player(player)) => {
                let by = shooter.filter(|shooter| shooter.player().is_none()).unwrap_or(self.npc().who());
                self.sim.events.push(Event::Struck { slot: self.slot as Slot, by, player, damage, ability });
            }
            Some(Who::Npc(id, life)) => self.deal_blow((id, life), damage, (shooter, credit), controls),
            None => return,
        }
        self.vanish();
    }
}

fn first_of(met: SmallVec<[(f32, Who); 4]>) -> Option<Who> {
    met.into_iter().min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))).map(|(_, who)| who)
}

/// The share of their ways at which two boxes first touch, given half the sum of their sides.
fn meets((from, to): (Vec2, Vec2), (other_from, other_to): (Vec2, Vec2), half: Vec2) -> Option<f32> {
    let (start, end) = (from - other_from, to - other_to);
    let (mut enters, mut leaves) = (0.0_f32, 1.0_f32);
    for axis in 0..2 {
        let travel = end[axis] - start[axis];
        if travel == 0.0 && start[axis].abs() > half[axis] {
            return None;
        } else if travel != 0.0 {
            let [a, b] = [-half[axis], half[axis]].map(|side| (side - start[axis]) / travel);
            (enters, leaves) = (enters.max(a.min(b)), leaves.min(a.max(b)));
        }
    }
    (enters <= leaves).then_some(enters)
}
