//! Exchanges ghosts and hits with neighbouring regions, so that NPCs can see, help and fight one another across a
//! border. A ghost is a read-only copy of another region's NPC.

use std::collections::{BTreeMap, BTreeSet};

use prost::Message;
use throng_proto::Address;
use throng_proto::bus::{Ghosts, envelope::Body, ghosts};
use throng_sim::{Ghost, Input, Intent, NpcHit, Outcome, Rules, Simulation};
use throng_spatial::{NpcId, Rect, RegionId, RegionShape, Tick};

use super::overhangs::Overhangs;
use crate::convert::{self, finite, life, player, read_who, write_who};
use crate::effects::Context;

/// The most hits, ghosts and bytes of ghosts in one message. These keep the message within the bus's limit.
const MAX_ITEMS: usize = 2_048;
const MAX_GHOSTS: usize = 8_192;
const MAX_GHOST_BYTES: usize = 512 * 1_024;

pub struct GhostSync {
    shape: RegionShape,
    epoch: u64,
    /// The epoch and the tick of the latest ghosts from each neighbour.
    latest_received: BTreeMap<RegionId, (u64, u64)>,
    /// The neighbours that were sent ghosts last time, and so need an empty message when there are no more.
    sent_to: BTreeSet<RegionId>,
    hit_acks: BTreeMap<RegionId, Vec<ghosts::HitAck>>,
    pub overhangs: Overhangs,
}

impl GhostSync {
    pub fn new(shape: RegionShape, epoch: u64) -> GhostSync {
        let (latest_received, sent_to, hit_acks, overhangs) = Default::default();
        GhostSync { shape, epoch, latest_received, sent_to, hit_acks, overhangs }
    }

    /// Whether the message shows a fight, or NPCs that travel under an order. Calm ghosts must not wake a region, or two regions would keep each other
    /// awake.
    pub fn reports_activity(message: &Ghosts) -> bool {
        !message.hits.is_empty()
            || message.ghosts.iter().any(|ghost| ghost.target.is_some() || ghost.travelling)
    }

    /// Without `takes_hits`, the message's hits are neither applied nor acknowledged, so the neighbour repeats them.
    pub fn handle_message(&mut self, cx: &Context, sim: &mut Simulation, message: &Ghosts, takes_hits: bool) {
        let from = RegionId(message.from);
        let latest = self.latest_received.entry(from).or_default();
        if message.epoch < latest.0 {
            return;
        } else if (message.epoch, message.tick) >= *latest {
            *latest = (message.epoch, message.tick);
            let ghosts =
                message.ghosts.iter().take(MAX_GHOSTS).filter_map(|ghost| read_ghost(sim.rules(), ghost));
            sim.apply(cx.now, Input::Ghosts(from, ghosts.collect()));
        }
        let acked = message.hit_acks.iter().take(MAX_ITEMS).map(|it| (NpcId(it.attacker), it.number));
        sim.apply(cx.now, Input::HitsAcknowledged(&acked.collect()));
        if !takes_hits {
            return;
        }
        let hit_acks = self.hit_acks.entry(from).or_default();
        for hit in message.hits.iter().take(MAX_ITEMS) {
            let Some(hit) = read_hit(sim.rules(), hit) else { continue };
            if sim.apply(cx.now, Input::NpcHit(&hit)) != Outcome::NotTaken && hit_acks.len() < MAX_ITEMS {
                hit_acks.push(ghosts::HitAck { attacker: hit.attacker.0.0, number: hit.number });
            }
        }
    }

    /// Sends ghosts, hits and hit acknowledgements to neighbours. Call it after each step.
    pub fn send_updates(&mut self, cx: &mut Context, sim: &mut Simulation) {
        let mut all_areas: Option<Rect> = None;
        let ghosts = sim.ghosts_for_neighbours(cx.now, |area| {
            all_areas = Some(all_areas.map_or(area, |all| all.union(area)));
            self.overhangs.regions_in(cx, &self.shape, area)
        });
        all_areas.into_iter().for_each(|area| self.overhangs.ask(cx, &self.shape, area));
        let before = std::mem::replace(&mut self.sent_to, ghosts.keys().copied().collect());
        let mut messages: BTreeMap<RegionId, Ghosts> =
            before.into_iter().map(|to| (to, Ghosts::default())).collect();
        for (to, ghosts) in ghosts {
            let written = ghosts.iter().take(MAX_GHOSTS).map(|ghost| write_ghost(sim.rules(), ghost));
            let mut bytes = 0;
            let written = written.take_while(|ghost| {
                bytes += ghost.encoded_len();
                bytes <= MAX_GHOST_BYTES
            });
            messages.entry(to).or_default().ghosts.extend(written);
        }
        for (to, hit) in sim.unacked_hits().take(MAX_ITEMS) {
            messages.entry(to).or_default().hits.push(write_hit(sim.rules(), hit));
        }
        for (to, hit_acks) in std::mem::take(&mut self.hit_acks).into_iter().filter(|(_, it)| !it.is_empty())
        {
            messages.entry(to).or_default().hit_acks = hit_acks;
        }
        for (to, message) in messages {
            let (from, epoch, tick) = (self.shape.id.0, self.epoch, cx.now.0);
            cx.send(Address::Region(to), Body::Ghosts(Ghosts { from, to: to.0, epoch, tick, ..message }));
        }
    }
}

fn write_ghost(rules: &Rules, ghost: &Ghost) -> ghosts::Ghost {
    ghosts::Ghost {
        id: ghost.id.0,
        life: ghost.life,
        generation: ghost.generation,
        archetype: rules.archetypes[usize::from(ghost.archetype)].name.clone(),
        overrides_hash: rules.archetypes[usize::from(ghost.archetype)].overrides_hash,
        motion: Some(ghost.motion.into()),
        health: ghost.health,
        owner: ghost.owner.unwrap_or_default().0,
        target: ghost.target.map(write_who),
        calls_for_help: ghost.calls_for_help,
        evading: ghost.evading,
        heading: ghost.intent.heading.and_then(convert::vector),
        push: ghost.intent.push.map(convert::write_push),
        goal: Some(ghost.intent.goal)
            .filter(|&it| it != ghost.motion.to().truncate())
            .and_then(convert::vector),
        giving_way: ghost.intent.is_giving_way,
        patrolling: ghost.intent.is_patrolling,
        holds_place: ghost.intent.holds_place,
        travelling: ghost.intent.is_travelling,
        leaving: ghost.is_leaving,
        auras: aura_bits(rules)
            .filter(|(bit, _)| ghost.auras & bit != 0)
            .map(|(_, name)| name.to_owned())
            .collect(),
    }
}

/// `None` if the ghost's archetype exists only in another version of the world.
fn read_ghost(rules: &Rules, ghost: &ghosts::Ghost) -> Option<Ghost> {
    let motion = ghost.motion?.at_rate(rules.rate);
    Some(Ghost {
        id: NpcId(ghost.id),
        life: ghost.life,
        generation: ghost.generation,
        archetype: rules.variant_or_named(rules.find_archetype(&ghost.archetype)?, ghost.overrides_hash),
        motion,
        health: finite(ghost.health),
        owner: player(ghost.owner),
        target: read_who(ghost.target),
        calls_for_help: ghost.calls_for_help,
        evading: ghost.evading,
        is_leaving: ghost.leaving,
        intent: Intent {
            heading: convert::direction(ghost.heading),
            push: ghost.push.and_then(convert::read_push),
            goal: ghost.goal.map_or(motion.to(), convert::point).truncate(),
            is_giving_way: ghost.giving_way,
            is_patrolling: ghost.patrolling,
            holds_place: ghost.holds_place,
            is_travelling: ghost.travelling,
        },
        auras: aura_bits(rules)
            .filter(|(_, name)| ghost.auras.iter().any(|it| it.eq_ignore_ascii_case(name)))
            .fold(0, |all, (bit, _)| all | bit),
    })
}

/// The bit of [`Ghost::auras`] and the name of each modifier that has an aura.
fn aura_bits(rules: &Rules) -> impl Iterator<Item = (u64, &str)> {
    (0..u64::BITS).zip(&rules.auras).map(|(bit, &aura)| (1 << bit, &*rules.modifiers[usize::from(aura)].name))
}

fn write_hit(rules: &Rules, hit: &NpcHit) -> ghosts::NpcHit {
    ghosts::NpcHit {
        attacker: Some(life(hit.attacker)),
        number: hit.number,
        expires_tick: hit.expires_at.0,
        victim: Some(life(hit.victim)),
        owner: hit.owner.unwrap_or_default().0,
        blamed: hit.blamed.map(write_who),
        payload: Some(convert::write_payload(rules, &hit.payload)),
        ..ghosts::NpcHit::default()
    }
}

/// `None` if the attacker's archetype exists only in another version of the world. The neighbour then repeats the hit.
fn read_hit(rules: &Rules, hit: &ghosts::NpcHit) -> Option<NpcHit> {
    let [attacker, victim] =
        [hit.attacker, hit.victim].map(|it| it.map_or((NpcId(0), 0), |it| (NpcId(it.npc), it.life)));
    Some(NpcHit {
        attacker,
        number: hit.number,
        expires_at: Tick(hit.expires_tick),
        victim,
        owner: player(hit.owner),
        blamed: read_who(hit.blamed),
        payload: convert::read_payload(rules, hit.payload.as_ref()?, None)?,
    })
}
