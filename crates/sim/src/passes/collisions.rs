//! Collisions of projectiles, and of NPCs that hurt by touch. Boxes are swept along a tick's whole motion, so nothing
//! tunnels.

use std::sync::Arc;

use smallvec::SmallVec;
use throng_spatial::{Rect, Segment, Tick, Vec2};

use crate::think::ThinkCtx;
use crate::{EntityRef, Event, NameHash, Player, Players, ProjectileState, Rules, Simulation, Slot, Touch};

/// Ghosts arrive a little after a projectile is fired. For this long, the projectile is swept against ghosts from the
/// start of its flight.
const GHOST_DELAY_S: f32 = 0.4;
const TOUCH: &str = "touch";

impl Simulation {
    /// Finds and applies the collisions of all motion after tick `from` up to `now`.
    pub(crate) fn collide(&mut self, rules: &Rules, (from, now): (Tick, Tick), players: &Players) {
        for slot in self.colliders.slots().collect::<Vec<_>>() {
            let mut ctx = ThinkCtx::new(self, rules, slot, now);
            ctx.players = Some(players);
            let projectile = ctx.npc().extras.as_ref().and_then(|extras| extras.projectile.clone());
            match (projectile, ctx.archetype.touch) {
                _ if !ctx.npc().is_alive() => {}
                (Some(projectile), _) => ctx.sweep_projectile(from, projectile),
                (None, Some(touch)) => ctx.sweep_touch(from, touch),
                (None, None) => {}
            }
            self.update_slot_sets(slot);
        }
    }
}

impl ThinkCtx<'_> {
    /// Starts a projectile's segment, which ends at a wall or the edge of the map.
    pub fn start_flight(&mut self) {
        let from = self.npc().motion.position(self.now);
        let end = self.sim.terrain.sight_towards(self.position, self.map_exit_point());
        let z = from.z + self.sim.terrain.height(end) - self.sim.terrain.height(self.position);
        self.sim.set_motion(
            self.slot,
            Segment::new(from, end.extend(z), self.archetype.run, self.now, self.rules.rate),
        );
        self.sim.population.wake(self.slot, self.now.after(1));
    }

    /// A projectile's think. In the tick in which the flight ends, this runs after the collision pass.
    pub fn tick_projectile(&mut self) {
        let expires_at =
            self.npc().extras.as_ref().and_then(|extras| extras.expires_at).unwrap_or(Tick::NEVER);
        let ends_at = expires_at.min(self.npc().motion.arrival());
        if self.now >= ends_at { self.despawn() } else { self.sim.population.wake(self.slot, ends_at) }
    }

    fn path_since(&self, from: Tick) -> (Vec2, Vec2) {
        (self.npc().motion.ground(from), self.position)
    }

    /// The players that the NPC has touched since `from`, each with the fraction of the motion at which it did.
    fn players_hit(&self, from: Tick, accepts: impl Fn(&Player) -> bool) -> SmallVec<[(f32, EntityRef); 4]> {
        let (path, mut contacts) = (self.path_since(from), SmallVec::new());
        let Some(players) = self.players else { return contacts };
        let reach_m = (self.archetype.box_m.max_element() + players.widest_box_m()) / 2.0;
        players.query(Rect::new(path.0, path.0).including(path.1).padded(reach_m), |player| {
            let half = (self.archetype.box_m + player.box_m) / 2.0;
            if let Some(share) = time_of_impact(path, (player.position, player.position), half)
                && player.space == self.sim.shape.space
                && accepts(player)
            {
                contacts.push((share, EntityRef::Player(player.id)));
            }
        });
        contacts
    }

    fn sweep_touch(&mut self, from: Tick, touch: Touch) {
        let name_hash = NameHash::of(TOUCH);
        if self.combat().is_some_and(|combat| {
            !combat.is_ready(name_hash, self.now)
                || combat.evading.is_some()
                || combat.status.is_incapacitated()
        }) {
            return;
        }
        let contacts =
            self.players_hit(from, |player| self.rules.is_enemy(self.archetype.faction, player.faction));
        let Some(EntityRef::Player(player)) = first_contact(contacts) else { return };
        let (slot, by) = (self.slot as Slot, self.npc().entity_ref());
        self.sim.events.push(Event::AttackedPlayer {
            slot,
            by,
            player,
            damage: touch.damage,
            ability: Arc::from(TOUCH),
        });
        if touch.dies && !self.sim.deaths_blocked {
            self.die(None, None);
        } else {
            let ready_at = self.now.after(touch.every_ticks);
            self.combat_mut().set_cooldown_end(name_hash, ready_at);
        }
    }

    fn sweep_projectile(&mut self, from: Tick, projectile: ProjectileState) {
        let (rules, now, own_box) = (self.rules, self.now, self.archetype.box_m);
        let side = rules.archetypes[usize::from(projectile.side)].faction;
        let may_hit = |entity: EntityRef, faction: u8| {
            Some(entity) != projectile.shooter
                && (Some(entity) == projectile.aimed_at
                    || rules.is_enemy(side, faction)
                    || rules.is_enemy(faction, side))
        };
        let mut contacts = self.players_hit(from, |it| {
            Some(it.id) != projectile.credit && may_hit(EntityRef::Player(it.id), it.faction)
        });
        let started = self.npc().motion.start();
        let is_young = now.since(started) <= rules.rate.ticks(GHOST_DELAY_S).into();
        let reach_m = own_box.max_element() / 2.0 + self.sim.widest_box_m;
        let drift_m = self.sim.top_speed_m_per_tick() * now.since(from) as f32;
        let around =
            |(start, end): (Vec2, Vec2)| Rect::new(start, start).including(end).padded(reach_m + drift_m);

        let (path, mut slots) = (self.path_since(from), SmallVec::<[Slot; 16]>::new());
        self.sim.query(now, around(path), around(path), |slot, _| slots.push(slot));
        let mut sweep = |entity, kind: u16, owner: Option<_>, motion: &Segment, from: Tick| {
            let kind = &rules.archetypes[usize::from(kind)];
            let path = (self.npc().motion.ground(from), self.position);
            if kind.projectile.is_none()
                && (owner.is_none() || owner != projectile.credit)
                && may_hit(entity, kind.faction)
            {
                let share = time_of_impact(
                    path,
                    (motion.ground(from), motion.ground(now)),
                    (own_box + kind.box_m) / 2.0,
                );
                contacts.extend(share.map(|share| (share, entity)));
            }
        };
        for npc in slots
            .iter()
            .filter(|&&slot| self.sim.is_present(self.sim.group_of(slot)))
            .map(|&it| self.sim.npc(it))
        {
            if npc.is_alive() {
                sweep(npc.entity_ref(), npc.archetype, npc.owner(rules), &npc.motion, from);
            }
        }
        let ghosts_from = if is_young { started } else { from };
        self.sim.ghosts.query(around(self.path_since(ghosts_from)), |ghost| {
            if ghost.health > 0.0 && self.sim.find(ghost.id).is_none() {
                sweep(
                    EntityRef::Npc(ghost.id, ghost.life),
                    ghost.archetype,
                    ghost.owner,
                    &ghost.motion,
                    ghosts_from,
                );
            }
        });

        let ProjectileState { shooter, credit, ability, damage, controls, .. } = projectile;
        match first_contact(contacts) {
            Some(EntityRef::Player(player)) => {
                let by =
                    shooter.filter(|shooter| shooter.player().is_none()).unwrap_or(self.npc().entity_ref());
                self.sim.events.push(Event::AttackedPlayer {
                    slot: self.slot as Slot,
                    by,
                    player,
                    damage,
                    ability,
                });
            }
            Some(EntityRef::Npc(id, life)) => self.queue_hit((id, life), damage, (shooter, credit), controls),
            None => return,
        }
        self.despawn();
    }
}

fn first_contact(contacts: SmallVec<[(f32, EntityRef); 4]>) -> Option<EntityRef> {
    contacts.into_iter().min_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1))).map(|(_, entity)| entity)
}

/// The fraction of their motions at which two boxes first touch. `half` is half the sum of their sizes.
fn time_of_impact((from, to): (Vec2, Vec2), (other_from, other_to): (Vec2, Vec2), half: Vec2) -> Option<f32> {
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
