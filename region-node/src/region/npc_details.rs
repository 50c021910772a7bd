//! Describes an NPC in full, for a game server's `read_npc` command.

use throng_proto::game::{self, Fact, fact, npc::Details};
use throng_sim::{Group, Npc, Rules, Value};
use throng_spatial::{ReplicatedCombat, SpaceId, Tick};

use crate::convert::{write_threats, write_who};

pub fn npc_details(
    (group, npc): (&Group, &Npc),
    (rules, action_names): (&Rules, &[String]),
    space: SpaceId,
    now: Tick,
) -> game::Npc {
    let (archetype, replicated) = (npc.archetype(rules), npc.replicated_state(rules));
    let public = archetype.public_facts().zip(replicated.blackboard.facts);
    let (spawner, data) = group.spawner_name_and_data(rules).unwrap_or_default();
    let details = Details {
        health_points: npc.health,
        state: npc.state(rules).name.clone(),
        phase: npc.phase(rules).unwrap_or_default().to_owned(),
        target: npc.target().map(write_who),
        threats: write_threats(npc.threats()),
        variables: npc.variables(rules).into_iter().map(write_fact).collect(),
        owner: npc.owner(rules).unwrap_or_default().0,
    };
    let modifiers = npc.modifiers(rules).collect();
    let described = game::Npc::new(npc.id.0, space, &replicated, now).with_combat(
        &ReplicatedCombat { modifiers, ..npc.replicated_combat(rules) },
        |action| action_names[usize::from(action)].clone(),
        |modifier| rules.modifiers[usize::from(modifier)].name.to_string(),
    );
    game::Npc {
        archetype: archetype.name.clone(),
        action: action_names[usize::from(replicated.animation)].clone(),
        public_facts: public
            .filter_map(|(name, value)| Some(write_fact((name.to_owned(), value?))))
            .collect(),
        plan_generation: replicated.blackboard.plan_generation,
        details: Some(details),
        spawner: spawner.to_owned(),
        data: data.iter().cloned().collect(),
        full_health: npc.full_health(archetype),
        ..described
    }
}

fn write_fact((name, value): (String, Value)) -> Fact {
    let value = match value {
        Value::Flag(flag) => fact::Value::Flag(flag),
        Value::Number(number) => fact::Value::Number(number),
        Value::Entity(player) => fact::Value::Player(player.unwrap_or_default().0),
        Value::Place(place) => fact::Value::Place(game::Place { position: place.map(Into::into) }),
    };
    Fact { name, value: Some(value) }
}
