//! Decides whether a write to world facts or to a door is accepted.
//!
//! Such a write goes to every node, and during a push nodes have different worlds. If each node decided alone, one node
//! could refuse a write that another applies. So a write takes two rounds. In the first, nodes only propose a verdict.
//! The gateway takes the first proposal and sends the write again with that verdict, which every node then follows,
//! whatever its world.

use std::collections::BTreeMap;

use throng_proto::bus::{Verdict, commands::RoutedCommand};
use throng_proto::game::{DoorState, Fact, Refusal, outcome, refusal::Reason};
use throng_sim::{Map, Rules};
use throng_spatial::Tick;

use crate::facts::named_values;
use crate::region::{find_door, outcome_of};

/// Over this limit verdicts are not remembered, so a write is decided afresh if a game server repeats it through
/// another gateway.
const MAX_VERDICTS: usize = 65_536;

/// The verdicts that gateways have chosen for writes that could still be repeated.
#[derive(Default)]
pub struct Verdicts {
    /// By game server and command, each with the tick at which its write expires.
    chosen: BTreeMap<(u64, u64), (Verdict, Tick)>,
}

impl Verdicts {
    /// The verdict that this node has to follow, if a gateway has chosen one. Remembers the verdict that `routed`
    /// carries.
    pub fn chosen(&mut self, routed: &RoutedCommand) -> Option<Verdict> {
        let key = (routed.source, routed.number());
        if let Some(verdict) = routed.verdict.as_ref().filter(|_| self.chosen.len() < MAX_VERDICTS) {
            self.chosen.entry(key).or_insert_with(|| (verdict.clone(), Tick(routed.expires_tick)));
        }
        self.chosen.get(&key).map(|(verdict, _)| verdict).or(routed.verdict.as_ref()).cloned()
    }

    pub fn remove_expired(&mut self, now: Tick) {
        self.chosen.retain(|_, (_, expires_at)| now <= *expires_at);
    }
}

pub fn facts_verdict(rules: &Rules, routed: &RoutedCommand, facts: &[Fact]) -> Verdict {
    let checked = rules.check_world_facts(&named_values(facts));
    Verdict { refusal: outcome_of(routed, checked.map(|()| outcome::Result::Applied)).refusal }
}

pub fn door_verdict(map: &Map, door: &DoorState) -> Verdict {
    let refusal = find_door(&map.terrain, &door.name).is_none().then(|| Refusal {
        reason: Reason::UnknownDoor.into(),
        message: format!("the map `{}` has no door `{:.64}`", map.name, door.name),
    });
    Verdict { refusal }
}
