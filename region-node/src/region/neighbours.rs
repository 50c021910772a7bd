//! Ghosts and blows between regions, by which NPCs see, help and fight one another across a border.

use std::collections::{BTreeMap, BTreeSet};

use throng_proto::Address;
use throng_proto::bus::{Ghosts, envelope::Body, ghosts};
use throng_sim::{Blow, Ghost, Rules, Simulation};
use throng_spatial::{NpcId, Rect, RegionId, RegionShape, Tick};

use super::overhangs::Overhangs;
use crate::effects::Context;
use crate::terms::{self, finite, life, player, read_who, write_who};

/// Of ghosts, and of blows, in one message. That keeps it within the bus's limit.
const MAX_ITEMS: usize = 2_048;

pub struct Neighbours {
    shape: RegionShape,
    epoch: u64,
    /// The epoch and the tick of the latest ghosts from each.
    heard: BTreeMap<RegionId, (u64, u64)>,
    /// Those that were last shown any, and so have to be told when there are none.
    shown: BTreeSet<RegionId>,
    answers: BTreeMap<RegionId, Vec<ghosts::Answer>>,
    pub overhangs: Overhangs,
}

impl Neighbours {
    pub fn new(shape: RegionShape, epoch: u64) -> Neighbours {
        let (heard, shown, answers, overhangs) = Default::default();
        Neighbours { shape, epoch, heard, shown, answers, overhangs }
    }

    /// Whether it tells of a fight. Calm ghosts are no reason to run, or two regions would keep each other awake.
    pub fn is_stirring(message: &Ghosts) -> bool {
        !message.blows.is_empty() || message.ghosts.iter().any(|ghost| ghost.target.is_some())
    }

    pub fn hear(&mut self, cx: &Context, sim: &mut Simulation, message: &Ghosts) {
        let from = RegionId(message.from);
        let latest = self.heard.entry(from).or_default();
        if message.epoch < latest.0 {
            return;
        } else if (message.epoch, message.tick) >= *latest {
            *latest = (message.epoch, message.tick);
            let ghosts =
                message.ghosts.iter().take(MAX_ITEMS).filter_map(|ghost| read_ghost(sim.rules(), ghost));
            sim.hear_ghosts(cx.now, from, ghosts.collect());
        }
        let answered = message.answers.iter().take(MAX_ITEMS).map(|it| (NpcId(it.attacker), it.number));
        sim.settle_blows(&answered.collect());
        let answers = self.answers.entry(from).or_default();
        for blow in message.blows.iter().take(MAX_ITEMS) {
            let blow = read_blow(sim.rules(), blow);
            if sim.take_blow(cx.now, &blow) && answers.len() < MAX_ITEMS {
                answers.push(ghosts::Answer { attacker: blow.attacker.0.0, number: blow.number });
            }
        }
    }

    /// To be called after each step.
    pub fn tell(&mut self, cx: &mut Context, sim: &mut Simulation) {
        let mut all_areas: Option<Rect> = None;
        let ghosts = sim.ghosts_for_neighbours(cx.now, |area| {
            all_areas = Some(all_areas.map_or(area, |all| all.union(area)));
            self.overhangs.regions_in(cx, &self.shape, area)
        });
        all_areas.into_iter().for_each(|area| self.overhangs.ask(cx, &self.shape, area));
        let before = std::mem::replace(&mut self.shown, ghosts.keys().copied().collect());
        let mut messages: BTreeMap<RegionId, Ghosts> =
            before.into_iter().map(|to| (to, Ghosts::default())).collect();
        for (to, ghosts) in ghosts {
            let written = ghosts.iter().take(MAX_ITEMS).map(|ghost| write_ghost(sim.rules(), ghost));
            messages.entry(to).or_default().ghosts.extend(written);
        }
        for (to, blow) in sim.owed_blows().take(MAX_ITEMS) {
            messages.entry(to).or_default().blows.push(write_blow(sim.rules(), blow));
        }
        for (to, answers) in std::mem::take(&mut self.answers).into_iter().filter(|(_, it)| !it.is_empty()) {
            messages.entry(to).or_default().answers = answers;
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
        motion: Some(ghost.motion.into()),
        health: ghost.health,
        owner: ghost.owner.unwrap_or_default().0,
        target: ghost.target.map(write_who),
        calls_for_help: ghost.calls_for_help,
        evading: ghost.evading,
    }
}

/// `None` if its archetype is of another version of the world.
fn read_ghost(rules: &Rules, ghost: &ghosts::Ghost) -> Option<Ghost> {
    Some(Ghost {
        id: NpcId(ghost.id),
        life: ghost.life,
        generation: ghost.generation,
        archetype: rules.find_archetype(&ghost.archetype)?,
        motion: ghost.motion?.at_rate(rules.rate),
        health: finite(ghost.health),
        owner: player(ghost.owner),
        target: read_who(ghost.target),
        calls_for_help: ghost.calls_for_help,
        evading: ghost.evading,
    })
}

fn write_blow(rules: &Rules, blow: &Blow) -> ghosts::Blow {
    ghosts::Blow {
        attacker: Some(life(blow.attacker)),
        number: blow.number,
        expires_tick: blow.expires_at.0,
        victim: Some(life(blow.victim)),
        damage: blow.damage,
        owner: blow.owner.unwrap_or_default().0,
        blamed: blow.blamed.map(write_who),
        effects: blow.controls.iter().map(|&control| terms::write_control(control, rules.rate)).collect(),
    }
}

fn read_blow(rules: &Rules, blow: &ghosts::Blow) -> Blow {
    let [attacker, victim] =
        [blow.attacker, blow.victim].map(|it| it.map_or((NpcId(0), 0), |it| (NpcId(it.npc), it.life)));
    Blow {
        attacker,
        number: blow.number,
        expires_at: Tick(blow.expires_tick),
        victim,
        damage: finite(blow.damage).max(0.0),
        owner: player(blow.owner),
        blamed: read_who(blow.blamed),
        controls: blow
            .effects
            .iter()
            .filter_map(|control| terms::read_control(control, rules.rate))
            .collect(),
    }
}
