//! Checks that, once faults have stopped, each client's view matches the state of the regions' owners.

use std::collections::BTreeMap;

use throng_sim::Npc;
use throng_spatial::{Rect, ViewMargins};
use throng_wire::{EntityId, Vitals};

use super::{Checker, PendingViolations};
use crate::Testbed;
use crate::fault_sim::game::Player;
use crate::fault_sim::world::MAIN_REGIONS;
use crate::fault_sim::{Counter, Run};

pub fn check(testbed: &mut Testbed, player: &Player, pending: &mut PendingViolations, run: &mut Run) {
    let mut add_violation = |npc: u64, what: String| {
        pending.insert((Checker::ClientsConverge, [player.id, npc]), format!("client {}: {what}", player.id));
    };
    let (world, now) = (testbed.cluster.world.clone(), testbed.cluster.now());
    let npcs = testbed
        .cluster
        .groups_in(|region| region.0 < MAIN_REGIONS)
        .flat_map(|(_, _, members)| members)
        .filter(|npc| !npc.hidden);
    let mut npcs: BTreeMap<_, _> =
        npcs.map(|npc: &Npc| (npc.id, npc.replicated_state(&world.rules))).collect();
    let client = player.client.filter(|&client| testbed.closed(client).is_none());
    let session = client.map(|client| &*testbed.session(client)).filter(|it| !it.view().is_loading());
    let Some((view, names)) = session.and_then(|session| Some((session.view(), session.welcome()?))) else {
        return add_violation(0, "it has no view".to_owned());
    };

    // An NPC stays in a view until a cull finds it past the margin.
    let margins = ViewMargins::of(world.view_m);
    let farthest = Rect::around(player.position, margins.leave_m + margins.drift_m);
    for entity in view.entities() {
        let EntityId::Npc(id) = entity.id() else { continue };
        run.count(Counter::NpcsComparedWithViews, 1);
        let Some(replicated) =
            npcs.remove(&id).filter(|replicated| farthest.contains(replicated.motion.ground(now)))
        else {
            add_violation(id.0, format!("NPC {id} should have left its view"));
            continue;
        };
        let (Vitals { health, life, archetype }, action) = (entity.vitals(), entity.action().index);
        let (archetype, action) =
            (names.archetypes.get(usize::from(archetype)), names.actions.get(usize::from(action)));
        let seen = (entity.segment().position(now), life, health, archetype, action);
        let truth = (
            replicated.motion.position(now),
            replicated.life,
            Vitals::health_byte(replicated.health),
            Some(&world.rules.archetypes[usize::from(replicated.archetype)].name),
            world.action_names.get(usize::from(replicated.animation)),
        );
        if seen != truth {
            add_violation(id.0, format!("it has NPC {id} as {seen:?}, and its region as {truth:?}"));
        }
    }
    let in_view = Rect::around(player.position, world.view_m);
    for (id, _) in npcs.iter().filter(|(_, replicated)| in_view.contains(replicated.motion.ground(now))) {
        add_violation(id.0, format!("NPC {id} is missing from its view"));
    }
}
