//! Groups that no spawner makes: those that a game server spawns, and projectiles.

use std::sync::Arc;

use throng_spatial::{NpcId, PlayerId, Tick, Vec2, Vec3};

use super::spawn::Lineup;
use crate::receipts::CLOCK_SKEW_S;
use crate::{
    Appearance, Duty, Event, Formation, Group, Ledger, Receipt, Refusal, Rules, Shot, Simulation, Slot,
    Spawned, Who,
};

/// In one region, dead ones included until they are dissolved.
const MAX_SPAWNED_NPCS: usize = 65_536;
/// Of commands that could still be repeated.
const MAX_SPAWNS: usize = 65_536;
/// How far from the place asked for there may be ground to stand on.
const PLACE_SLACK_M: f32 = 2.0;
/// A group is spread over this much for each member.
const SPREAD_PER_MEMBER_M: f32 = 1.5;

/// A game server's call for a new group.
#[derive(Clone, Debug)]
pub struct Spawn<'a> {
    pub archetype: &'a str,
    /// Finite.
    pub position: Vec3,
    /// From 1 to [`Group::MAX_SIZE`].
    pub size: u16,
    /// Whose pet it is, or who fired it.
    pub player: Option<PlayerId>,
    pub lifetime_ticks: Option<u32>,
    pub heading: Vec2,
    /// The archetype has to be a projectile.
    pub is_shot: bool,
    /// Of a projectile, if not its archetype's.
    pub damage: Option<f32>,
}

/// A projectile that an NPC has fired in this tick.
pub struct Launch {
    pub archetype: u16,
    pub from: Vec3,
    pub heading: Vec2,
    pub shot: Shot,
}

impl Simulation {
    pub fn ledger(&self) -> &Ledger {
        &self.ledger
    }

    pub fn restore_ledger(&mut self, ledger: Ledger) {
        self.ledger = ledger;
    }

    /// Makes a group once, however often it is asked. `None` if the command has expired, or must wait for room.
    pub fn spawn(&mut self, now: Tick, receipt: Receipt, spawn: &Spawn) -> Result<Option<Spawned>, Refusal> {
        if let Some(&spawned) = self.ledger.spawns.get(&receipt.command) {
            return if spawned.size == 0 { Err(Refusal::Repeat) } else { Ok(Some(spawned)) };
        } else if now > receipt.expires_at || self.ledger.spawns.len() >= MAX_SPAWNS {
            return Ok(None);
        }
        let made = self.make_group(now, spawn);
        let (first, size) = made.as_ref().map_or((NpcId(0), 0), |&first| (first, spawn.size));
        let spawned = Spawned { first, size, expires_at: receipt.expires_at };
        self.ledger.spawns.insert(receipt.command, spawned);
        made.map(|_| Some(spawned))
    }

    fn make_group(&mut self, now: Tick, spawn: &Spawn) -> Result<NpcId, Refusal> {
        let rules = Arc::clone(&self.rules);
        let index = rules
            .find_archetype(spawn.archetype)
            .ok_or_else(|| Refusal::UnknownArchetype(spawn.archetype.into()))?;
        let (archetype, place) =
            (&rules.archetypes[usize::from(index)], self.terrain.bounds().clamp(spawn.position.truncate()));
        if spawn.is_shot && archetype.projectile.is_none() {
            return Err(Refusal::NoProjectile(archetype.name.clone()));
        }
        let shot = archetype.projectile.map(|projectile| Shot {
            shooter: spawn.player.map(Who::Player),
            credit: spawn.player,
            aimed_at: None,
            side: index,
            ability: Arc::from(archetype.name.as_str()),
            damage: spawn.damage.unwrap_or(projectile.damage),
            controls: Vec::new(),
        });
        let free =
            || self.terrain.nearest_free(place, archetype.radius_m, archetype.radius_m + PLACE_SLACK_M);
        let place = if shot.is_some() { place } else { free().ok_or(Refusal::Blocked)? };
        let z = if self.terrain.has_heights() { self.terrain.height(place) } else { spawn.position.z };
        let owner = spawn.player.filter(|_| shot.is_none());
        let expires_at = spawn.lifetime_ticks.map(|ticks| now.after(ticks));
        let duty = Duty { expires_at, heading: spawn.heading, shot, ..Duty::default() };
        self.issue(&rules, now, (index, spawn.size), place.extend(z), duty, owner).ok_or(Refusal::OverLimit)
    }

    /// A shot that there is no room for is lost.
    pub(super) fn launch_projectiles(&mut self, rules: &Rules, now: Tick) {
        for Launch { archetype, from, heading, shot } in std::mem::take(&mut self.launches) {
            self.issue(
                rules,
                now,
                (archetype, 1),
                from,
                Duty { heading, shot: Some(shot), ..Duty::default() },
                None,
            );
        }
    }

    fn issue(
        &mut self,
        rules: &Rules,
        now: Tick,
        (archetype, size): (u16, u16),
        home: Vec3,
        duty: Duty,
        owner: Option<PlayerId>,
    ) -> Option<NpcId> {
        let reserve =
            Rules::reserve([rules.archetypes[usize::from(archetype)].script.summons].into_iter(), size);
        if self.spawned_count + usize::from(size + reserve) > MAX_SPAWNED_NPCS {
            return None;
        }
        let id = self.ledger.issue(self.shape.id, size + reserve)?;
        let lineup = Lineup {
            archetypes: &vec![archetype; size.into()],
            formation: Formation::Scatter,
            spread_m: (2.0 * SPREAD_PER_MEMBER_M * f32::from(size).sqrt()).min(rules.reach_m),
            heading: None,
            is_waiting: false,
        };
        let key = self.found(rules, now, Group::new(id, home, reserve, now), &lineup);
        for slot in self.population.entry(key).slots().take(size.into()) {
            self.with_mind(rules, slot, now, |mind| {
                mind.npc_mut().duty = (duty != Duty::default()).then(|| Box::new(duty.clone()));
                mind.set_owner(owner);
                let before = Appearance { hidden: true, ..mind.npc().appearance(rules) };
                mind.begin_life();
                mind.sim.events.push(Event::Respawned { slot: slot as Slot, before });
            });
        }
        Some(id)
    }

    /// Ends the group of an NPC that was [`Event::Spent`], if it is still here. Returns the group's id.
    pub fn dissolve(&mut self, npc: NpcId) -> Option<NpcId> {
        let key = self.group_of(self.find(npc)?);
        let (group, members) = self.group(key);
        let id = group.id;
        self.ledger.dissolved += members.len() as u64;
        self.depart(key);
        self.population.remove(key);
        Some(id)
    }

    /// Reads every spawn's receipt, so call it now and then rather than for each command.
    pub fn forget_expired_spawns(&mut self, now: Tick) {
        let skew = self.rules.rate.ticks(CLOCK_SKEW_S);
        self.ledger.spawns.retain(|_, spawned| now <= spawned.expires_at.after(skew));
    }
}
