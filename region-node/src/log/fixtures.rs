//! Tests that logs written by earlier releases are still read correctly.

use std::path::Path;

use bytes::Bytes;
use prost::Message;
use throng_cluster::Entry;
use throng_proto::log::{Record, record::Kind};
use throng_sim::{EntityRef, Modifier, Npc, Value};
use throng_spatial::PlayerId;
use throng_world::{Files, World};

use super::*;

const PLAYER: PlayerId = PlayerId(1);

fn entries(mut log: Bytes) -> Vec<Entry> {
    let records =
        std::iter::from_fn(|| prost::decode_length_delimiter(&mut log).ok().map(|it| log.split_to(it)));
    records.zip(1..).map(|(record, sequence)| Entry { log: 0, sequence, record }).collect()
}

#[test]
fn log_of_version_1_holds_what_it_did() {
    let dir = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures/v1");
    let rules = World::compile(&Files::read(&dir.join("world")).unwrap()).unwrap().rules;
    let log = entries(std::fs::read(dir.join("logs/0")).unwrap().into());
    let kinds: Vec<_> = log.iter().map(|it| Record::decode(it.record.clone()).unwrap().kind()).collect();
    assert!(kinds.contains(&Kind::Checkpoint) && kinds.last() == Some(&Kind::Changes));
    let stored = replay(&log).unwrap().0.unwrap();
    let npcs: Vec<Npc> = stored.groups.values().flat_map(|it| load_group(&rules, it).unwrap().1).collect();
    let all = |name: &'static str| {
        npcs.iter().filter(|npc| npc.archetype(&rules).name == *name).collect::<Vec<_>>()
    };
    let saved_brain = |npc: &Npc| npc.brain.as_ref().unwrap().save(npc.archetype(&rules));
    let player = Some(EntityRef::Player(PLAYER));

    let wolves = all("wolf");
    assert_eq!(wolves.iter().map(|wolf| wolf.health).collect::<Vec<_>>(), [0.0, 60.0, 80.0]);
    let states = wolves.iter().map(|wolf| &wolf.archetype(&rules).machine.state(wolf.state).name);
    assert_eq!(states.collect::<Vec<_>>(), ["dead", "rallying", "retaliate"]);
    let combat = wolves[1].combat.as_ref().unwrap();
    assert_eq!((combat.target, combat.threats[0].amount), (player, 20.0));
    let slows = wolves[1].modifier_stacks().iter().map(|stack| (stack.modifier, stack.strength));
    assert_eq!(Vec::from_iter(slows), [(Modifier::SLOW, 0.9)]);
    let deaths: Vec<_> = stored.deaths.values().map(|death| (death.key(), death.killer)).collect();
    assert_eq!(deaths, [((wolves[0].id.0, 1), PLAYER.0)]);

    let archer = saved_brain(all("archer")[0]);
    assert!(archer.variables.contains(&("alarms".to_owned(), Value::Number(1.0))));
    assert!(archer.variables.contains(&("foe".to_owned(), Value::Entity(Some(PLAYER)))));
    let cooldowns: Vec<_> = archer.layers[0].counters.iter().map(|(name, _)| name).collect();
    assert!(cooldowns.iter().any(|name| name.contains("active/selector/hold")), "{cooldowns:?}");
    assert_eq!(archer.layers[1].running[0].path, "active/strike");

    let trapper = saved_brain(all("trapper")[0]);
    let (plan, request) = (&trapper.layers[0].plans[0], &trapper.layers[0].running[0]);
    assert_eq!(
        (plan.goal.as_deref(), &*request.task, request.is_external),
        (Some("be_warm"), "light_fire", true)
    );

    let lich = all("lich")[0];
    assert_eq!(
        (lich.health, lich.combat.as_ref().unwrap().phase),
        (400.0, Some(throng_sim::NameHash::of("undying")))
    );
    assert_eq!(all("skeleton")[0].extras.as_ref().unwrap().summoner, Some(0));
    assert_eq!(all("frost")[0].extras.as_ref().unwrap().projectile.as_ref().unwrap().aimed_at, player);
    assert_eq!(all("hound")[0].owner(&rules), Some(PLAYER));

    let leaving = stored.outbox[&(1, 1)].group.as_ref().unwrap();
    let (group, runners) = load_group(&rules, leaving).unwrap();
    assert!(group.generation == 1 && runners[0].extras.as_ref().unwrap().order.is_some());
    assert_eq!(
        (stored.handoff_counters[&1].sent, stored.handoff_counters[&1].accepted, stored.events.len()),
        (1, 0, 3)
    );
    assert_eq!(stored.world_facts[0].fact.as_ref().unwrap().name, "night");
    assert!(stored.doors[0].door.as_ref().is_some_and(|door| door.name == "gate" && door.open));
}
