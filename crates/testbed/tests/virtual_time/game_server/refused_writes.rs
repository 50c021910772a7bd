//! A write to a world fact or a door takes effect if and only if its outcome is `APPLIED`, even if a push declares the
//! name in the meantime.

use std::sync::Arc;

use outcome::Result::Refused;

use super::harness::*;

/// The name of both the fact and the door.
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
fn stored_copies(test: &mut TestServers) -> usize {
    test.seconds(3);
    let has_name = |record: &[u8]| record.windows(NAME.len()).any(|bytes| bytes == NAME.as_bytes());
    (0..2).filter(|&region| test.cluster.logs.read(region).iter().any(|it| has_name(&it.record))).count()
}

#[test]
fn write_that_two_nodes_judge_differently_takes_effect_everywhere_or_nowhere() {
    for write in writes() {
        let results = ["node-1", "node-2"].map(|lagging| {
            let mut test = TestServers::new(&before());
            test.cluster.push(world(&after())).unwrap();
            // Without heartbeats, the lagging node cannot learn that it should fetch the pushed world again.
            test.cluster.control.loss = 1.0;
            let now_us = test.cluster.now_us();
            test.cluster.node(lagging).switch_world(now_us, Arc::new(world(&before())), 1);
            let result = test.execute(None, write.clone()).result();
            assert_eq!(
                stored_copies(&mut test),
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
            let mut test = TestServers::with(&first, ClusterOptions { gateways: 2, ..Default::default() });
            let command = test.command(None, write.clone());
            assert_eq!(test.submit_and_wait(&command).result(), result);
            test.cluster.push(world(&second)).unwrap();
            test.connect_server(1, "test");
            assert_eq!((test.submit_and_wait(&command).result(), stored_copies(&mut test)), (result, copies));
        }
    }
}
