//! Keeps one pet for each player, and removes orphaned pets.
//!
//! A restarted referee has forgotten its pets, so it despawns any unknown pet that it sees. Each pet is also
//! spawned with a lifetime, which removes the orphans that no player comes near.

use std::collections::{BTreeMap, BTreeSet};

use throng_proto::game::command::Kind;
use throng_proto::game::{Despawn, Life, Npc, Outcome, ReadNpc, Spawn};

use crate::avatar::Avatars;
use crate::outbox::Outbox;
use crate::rules::Rules;
use crate::spaces::Spaces;

const LIFETIME_S: f32 = 600.0;
/// The delay before replacing a pet that died or could not be spawned.
const REPLACE_S: f32 = 15.0;
const MAX_EXAMINED: usize = 65_536;

#[derive(Default)]
pub struct Pets {
    by_owner: BTreeMap<u64, Pet>,
    /// The owner of each living pet, by NPC id.
    owners: BTreeMap<u64, u64>,
    /// The NPCs of the pet archetype whose owner has been requested with `ReadNpc`.
    examined: BTreeSet<u64>,
}

struct Pet {
    /// The owner's life when the pet was spawned. A player may respawn far away, so each life gets a new pet.
    owner_life: u32,
    /// The number of the pet's `Spawn` command, until the command is answered.
    awaited: Option<u64>,
    npc: Option<Life>,
    replace_at: u64,
}

impl Pets {
    pub fn contains(&self, npc: u64) -> bool {
        self.owners.contains_key(&npc)
    }

    pub fn step(&mut self, rules: &Rules, spaces: &Spaces, avatars: &Avatars, out: &mut Outbox) {
        let tick = out.tick();
        let is_over = |owner: &u64, pet: &mut Pet| {
            let is_wanted =
                avatars.get(owner).is_some_and(|owner| owner.life == pet.owner_life && !owner.spectator);
            !is_wanted || rules.pet.is_none() || tick >= pet.replace_at
        };
        for npc in self.by_owner.extract_if(.., is_over).filter_map(|(_, pet)| pet.npc) {
            self.owners.remove(&npc.npc);
            despawn(npc, out);
        }
        let Some(archetype) = &rules.pet else { return };
        for owner in avatars.values().filter(|avatar| avatar.is_playing()) {
            self.by_owner.entry(owner.id).or_insert_with(|| {
                let spawn = Spawn {
                    archetype: archetype.clone(),
                    space: owner.space,
                    position: spaces
                        .get(owner.space)
                        .map(|space_terrain| space_terrain.point(owner.position).into()),
                    owner: owner.id,
                    lifetime_s: LIFETIME_S,
                    ..Spawn::default()
                };
                let awaited = out.command(None, Kind::Spawn(spawn));
                Pet { owner_life: owner.life, awaited, npc: None, replace_at: tick + rules.ticks(REPLACE_S) }
            });
        }
    }

    pub fn handle_spawn(&mut self, rules: &Rules, owner: u64, outcome: &Outcome, out: &mut Outbox) {
        let npc = outcome.spawned.first().copied();
        let Some(pet) = self.by_owner.get_mut(&owner).filter(|pet| pet.awaited == Some(outcome.command))
        else {
            // The pet's owner has left since the command was sent.
            return npc.into_iter().for_each(|npc| despawn(npc, out));
        };
        (pet.awaited, pet.npc) = (None, npc);
        if let Some(npc) = npc {
            pet.replace_at = out.tick() + rules.ticks(LIFETIME_S);
            self.owners.insert(npc.npc, owner);
        }
    }

    pub fn handle_death(&mut self, rules: &Rules, tick: u64, npc: u64) {
        if let Some(pet) = self.owners.remove(&npc).and_then(|owner| self.by_owner.get_mut(&owner)) {
            (pet.npc, pet.replace_at) = (None, tick + rules.ticks(REPLACE_S));
        }
    }

    /// Requests the owner of an unknown NPC of the pet archetype, which may be a wild NPC or an orphaned pet.
    pub fn handle_nearby_npc(&mut self, rules: &Rules, npc: &Npc, out: &mut Outbox) {
        if rules.pet.as_ref() == Some(&npc.archetype)
            && !self.contains(npc.id)
            && self.examined.insert(npc.id)
        {
            out.command(Some(Life { npc: npc.id, life: npc.life }), Kind::ReadNpc(ReadNpc {}));
        }
        if self.examined.len() > MAX_EXAMINED {
            self.examined.clear();
        }
    }

    pub fn handle_read_outcome(&mut self, npc: Life, outcome: &Outcome, out: &mut Outbox) {
        let owner = outcome.npcs.first().and_then(|npc| npc.details.as_ref()).map(|details| details.owner);
        let may_be_new = |owner| self.by_owner.get(&owner).is_some_and(|pet| pet.awaited.is_some());
        match owner {
            Some(0) => return,
            Some(owner) if !self.contains(npc.npc) && !may_be_new(owner) => despawn(npc, out),
            _ => {}
        }
        self.examined.remove(&npc.npc);
    }
}

fn despawn(npc: Life, out: &mut Outbox) {
    out.command(Some(npc), Kind::Despawn(Despawn {}));
}
