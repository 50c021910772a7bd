//! The steps of a push. The fault simulation tests pushes on a whole cluster.

use throng_coordinator::{PushId, PushTask, Pushed, Upload};
use throng_proto::coordinator::{ReportGatewayRequest, WorldFiles, WorldVersions, world_files::File};
use tonic::Status;

use crate::harness::{Rig, WORLD};

fn start_push(rig: &mut Rig, text: &str) -> PushId {
    let files = vec![File { path: "world.yaml".to_owned(), contents: text.into() }];
    rig.coordinator.pushes.push(Upload::new(WorldFiles { files }, "")).unwrap()
}

fn compile(rig: &mut Rig, push: PushId) {
    let Some(PushTask::Compile(candidate)) = rig.coordinator.pushes.poll_task(push) else {
        panic!("the push is not ready to compile its world")
    };
    rig.coordinator.pushes.handle_compiled(candidate.compile());
    rig.run(0.1);
}

/// Stores the push's world under the version that the coordinator proposes, and returns that version.
fn store_world(rig: &mut Rig, push: PushId) -> u64 {
    let Some(PushTask::Store { stored, .. }) = rig.coordinator.pushes.poll_task(push) else {
        panic!("the push is not ready to store its world")
    };
    rig.coordinator.pushes.handle_world_stored(rig.now_us, Ok(stored.version));
    stored.version
}

fn staged_push(rig: &mut Rig) -> PushId {
    let push = start_push(rig, WORLD);
    rig.run(0.1);
    compile(rig, push);
    store_world(rig, push);
    push
}

fn reply(rig: &mut Rig, push: PushId) -> Option<Result<Pushed, Status>> {
    rig.coordinator.pushes.poll_task(push).map(|task| match task {
        PushTask::Reply(reply) => reply,
        other => panic!("{other:?}"),
    })
}

fn report_gateway(rig: &mut Rig, world_version: u64) {
    let report = ReportGatewayRequest { incarnation: 9, world_version, ..Default::default() };
    rig.coordinator.handle_gateway(rig.now_us, &report).unwrap();
}

#[test]
fn push_is_announced_once_it_is_stored_and_answered_once_the_nodes_have_switched() {
    let mut rig = Rig::new(1);
    let push = staged_push(&mut rig);
    (rig.node(1).world.staged, rig.store_is_up) = (2, false);
    rig.run(30.0);
    assert_eq!(rig.coordinator.pushes.versions(), WorldVersions { active: 1, staged: 2 });

    rig.store_is_up = true;
    rig.run(19.0);
    assert_eq!(rig.coordinator.pushes.versions(), WorldVersions { active: 2, staged: 0 });
    assert!(reply(&mut rig, push).is_none());
    assert!(rig.coordinator.pushes.roll_back().is_ok(), "a node that is slow to switch blocks no rollback");

    rig.node(1).world.active = 2;
    rig.run(0.1);
    assert_eq!(
        reply(&mut rig, push).unwrap().unwrap(),
        Pushed { version: 2, changed: true, ..Pushed::default() }
    );
}

#[test]
fn push_fails_after_fifteen_seconds_and_names_the_node_that_lacks_the_world() {
    let mut rig = Rig::new(2);
    let push = staged_push(&mut rig);
    rig.node(1).world.staged = 2;
    rig.run(14.9);
    assert!(reply(&mut rig, push).is_none());
    rig.run(0.1);
    let error = reply(&mut rig, push).unwrap().unwrap_err();
    assert_eq!(
        error.message(),
        r#"nothing was changed, as the node "2" did not take the world; see its log"#
    );
    assert_eq!(rig.coordinator.pushes.versions(), WorldVersions { active: 1, staged: 0 });
}

#[test]
fn stall_of_the_coordinator_does_not_excuse_a_gateway_from_a_push() {
    let mut rig = Rig::new(1);
    report_gateway(&mut rig, 1);
    staged_push(&mut rig);
    rig.node(1).world.staged = 2;
    rig.now_us += 5_000_000;
    for _ in 0..5 {
        rig.run(1.0);
        report_gateway(&mut rig, 1);
    }
    assert_eq!(rig.coordinator.pushes.versions().active, 1);
    report_gateway(&mut rig, 2);
    rig.run(0.1);
    assert_eq!(rig.coordinator.pushes.versions().active, 2);
}

#[test]
fn restarted_coordinator_reuses_no_version_that_the_store_has_lost() {
    let mut rig = Rig::new(1);
    rig.restart_coordinator();
    let push = start_push(&mut rig, WORLD);
    rig.run(1.0);
    rig.node(1).world = WorldVersions { active: 2, staged: 2 };
    report_gateway(&mut rig, 3);
    rig.run(2.0);
    compile(&mut rig, push);
    assert_eq!((store_world(&mut rig, push), rig.coordinator.take_repairs()), (4, 1));
}

#[test]
fn push_that_removes_an_archetype_fails_if_a_region_cannot_be_searched_for_orphans() {
    let mut rig = Rig::new(1);
    let push = start_push(&mut rig, &format!("{WORLD}archetypes: {{ imp: {{}} }}"));
    rig.run(0.1);
    compile(&mut rig, push);
    store_world(&mut rig, push);
    rig.node(1).world = WorldVersions { active: 2, staged: 2 };
    rig.run(0.3);

    // The rig's nodes answer no query.
    let push = start_push(&mut rig, WORLD);
    rig.run(0.1);
    compile(&mut rig, push);
    rig.run(15.1);
    let error = reply(&mut rig, push).unwrap().unwrap_err();
    assert!(error.message().contains("searched for orphans: 0, 1, 2, 3, 4 and 11 more"), "{error}");
    assert_eq!(rig.coordinator.pushes.versions(), WorldVersions { active: 2, staged: 0 });
}
