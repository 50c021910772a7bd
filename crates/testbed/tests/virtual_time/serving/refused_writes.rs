//! A write to a world fact or a door takes effect just if it is `APPLIED`, though a push declares its name meanwhile.

use std::sync::Arc;

use outcome::Result::Refused;

use super::studio::*;

/// Of both the fact and the door.
const NAME: &str = "portcullis";

fn before() -> String {
    format!(
        "{TWO_REGIONS}walls: [{{ from: [10, 0], to: [11, 20] }}]
archetypes: {{ post: {{ wander: 0m }} }}\nspawners: [{{ archetype: post, area: [200, 200] }}]\n"
    )
}

fn after() -> String {
    format!("{}facts: {{ {NAME}: false }}\ndoors: {{ {NAME}: {{ from: [10, 9], to: [11, 11] }} }}", before())
}

fn writes() -> [Kind; 2] {
    let fact = game::Fact { name: NAME.to_owned(), value: Some(game::fact::Value::Flag(true)) };
    let door = game::DoorState { space: 0, name: NAME.to_owned(), open: true };
    [Kind::WriteWorldFacts(game::Facts { facts: vec![fact] }), Kind::Door(door)]
}

/// How many regions have stored the write, once it has had time to spread.
fn stored_copies(studio: &mut Studio) -> usize {
    studio.seconds(3);
    let has_name = |record: &[u8]| record.windows(NAME.len()).any(|bytes| bytes == NAME.as_bytes());
    (0..2).filter(|&region| studio.cluster.logs.read(region).iter().any(|it| has_name(&it.record))).count()
}

#[test]
fn write_that_two_nodes_judge_differently_takes_effect_everywhere_or_nowhere() {
    for write in writes() {
        let results = ["node-1", "node-2"].map(|lagging| {
            let mut studio = Studio::new(&before());
            studio.cluster.push(world(&after())).unwrap();
            let now_us = studio.cluster.now_us();
            studio.cluster.node(lagging).adopt(now_us, Arc::new(world(&before())), 1);
            let result = studio.ask(None, write.clone()).result();
            assert_eq!(
                stored_copies(&mut studio),
                if result == Applied { 2 } else { 0 },
                "{result:?} {write:?}"
            );
            result
        });
        assert!(results.contains(&Applied) && results.contains(&Refused), "{results:?}");
    }
}

#[test]
fn write_that_is_repeated_through_another_gateway_after_a_push_keeps_its_outcome() {
    for write in writes() {
        for (first, second, result, copies) in
            [(before(), after(), Refused, 0), (after(), before(), Applied, 2)]
        {
            let mut studio = Studio::with(&first, ClusterOptions { gateways: 2, ..Default::default() });
            let command = studio.command(None, write.clone());
            assert_eq!(studio.settle(&command).result(), result);
            studio.cluster.push(world(&second)).unwrap();
            studio.open(1, "test");
            assert_eq!((studio.settle(&command).result(), stored_copies(&mut studio)), (result, copies));
        }
    }
}
