//! Once faults are over, each client has just what the owners have.

use std::collections::BTreeMap;

use throng_sim::Npc;
use throng_spatial::{Rect, ViewMargins};
use throng_wire::{EntityId, Vitals};

use super::{Checker, Complaints};
use crate::Testbed;
use crate::simulation::game::Player;
use crate::simulation::{Count, Run};

pub fn complain(testbed: &mut Testbed, player: &Player, complaints: &mut Complaints, run: &mut Run) {
    let mut complain = |npc: u64, what: String| {
        complaints
            .insert((Checker::ClientsConverge, [player.id, npc]), format!("client {}: {what}", player.id));
    };
    let (world, now) = (testbed.cluster.world.clone(), testbed.cluster.now());
    let npcs = testbed.cluster.groups().flat_map(|(_, _, members)| members).filter(|npc| !npc.hidden);
    let mut npcs: BTreeMap<_, _> = npcs.map(|npc: &Npc| (npc.id, npc.appearance(&world.rules))).collect();
    let client = player.client.filter(|&client| testbed.closed(client).is_none());
    let session = client.map(|client| &*testbed.session(client)).filter(|it| !it.view().is_loading());
    let Some((view, names)) = session.and_then(|session| Some((session.view(), session.welcome()?))) else {
        return complain(0, "it has no view".to_owned());
    };

    // An NPC stays in a view until a cull finds it past the margin.
    let margins = ViewMargins::of(world.view_m);
    let farthest = Rect::around(player.position, margins.leave_m + margins.drift_m);
    for entity in view.entities() {
        let EntityId::Npc(id) = entity.id() else { continue };
        run.count(Count::NpcsComparedWithViews, 1);
        let Some(looks) = npcs.remove(&id).filter(|looks| farthest.contains(looks.motion.ground(now))) else {
            complain(id.0, format!("NPC {id} should have left its view"));
            continue;
        };
        let (Vitals { health, life, archetype }, action) = (entity.vitals(), entity.action().index);
        let (archetype, action) =
            (names.archetypes.get(usize::from(archetype)), names.actions.get(usize::from(action)));
        let seen = (entity.segment().position(now), life, health, archetype, action);
        let truth = (
            looks.motion.position(now),
            looks.life,
            Vitals::health_byte(looks.health),
            Some(&world.rules.archetypes[usize::from(looks.archetype)].name),
            world.action_names.get(usize::from(looks.plays)),
        );
        if seen != truth {
            complain(id.0, format!("it has NPC {id} as {seen:?}, and its region as {truth:?}"));
        }
    }
    let in_view = Rect::around(player.position, world.view_m);
    for (id, _) in npcs.iter().filter(|(_, looks)| in_view.contains(looks.motion.ground(now))) {
        complain(id.0, format!("NPC {id} is missing from its view"));
    }
}
