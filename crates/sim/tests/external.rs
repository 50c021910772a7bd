//! Actions that the game server executes.

use throng_sim::Value::Flag;
use throng_sim::{Event, Input, Outcome};

use crate::harness::Run;

const SMITH: &str = "
variables: { ore: false, sword: false },
planner: { dispatch: external, retry: 5s, goals: { arm: { want: sword } }, actions: {
  mine: { set: { ore: true }, timeout: 3s },
  forge: { needs: ore, set: { sword: true } } } }";

fn requests(run: &Run) -> Vec<(&str, u64)> {
    let requests = run.events.iter().filter_map(|(_, event)| match event {
        Event::Requested { slot: 0, life: 1, action, request } => Some((action.as_str(), *request)),
        _ => None,
    });
    requests.collect()
}

fn reply(run: &mut Run, request: u64, succeeded: bool) -> Outcome {
    let outcome =
        run.sim.apply(run.now.after(1), Input::Reply { npc: run.sim.npc(0).id, life: 1, request, succeeded });
    run.step();
    outcome
}

#[test]
fn each_step_waits_for_the_game_server_whose_first_reply_alone_counts() {
    let mut run = Run::lone(SMITH, "");
    run.steps(10);
    let [("mine", mine)] = requests(&run)[..] else { panic!("{:?}", run.events) };
    run.sim.apply(
        run.now.after(1),
        Input::Reply { npc: run.sim.npc(0).id, life: 1, request: mine, succeeded: true },
    );
    for succeeded in [false, true] {
        assert!(matches!(reply(&mut run, mine, succeeded), Outcome::Applied(_)));
    }
    let [_, ("forge", forge)] = requests(&run)[..] else { panic!("{:?}", run.events) };
    assert_eq!(run.variable("sword"), Flag(false));
    reply(&mut run, forge, true);
    assert_eq!((run.variable("sword"), run.events.len()), (Flag(true), 2));
}

#[test]
fn a_request_that_is_never_answered_is_cancelled_and_made_again_under_a_new_number() {
    let mut run = Run::lone(SMITH, "");
    assert_eq!(run.until(100, |run| run.events.len() == 2), 30);
    let request = requests(&run)[0].1;
    assert_eq!(run.events[1].1, Event::Cancelled { slot: 0, life: 1, request });
    assert_eq!(run.until(100, |run| run.events.len() == 3), 50);
    reply(&mut run, request, true);
    assert!(requests(&run)[1].1 > request && run.variable("ore") == Flag(false));
}

#[test]
fn a_refused_request_fails_its_leaf_and_death_cancels_one() {
    let leaves = "[{ do: external, name: knock }, { do: external, name: kick }]";
    let mut run = Run::lone(&format!("tree: {{ reactive: false, selector: {leaves} }}"), "");
    run.step();
    let knock = requests(&run)[0].1;
    reply(&mut run, knock, false);
    let ("kick", request) = requests(&run)[1] else { panic!("{:?}", run.events) };
    run.hit(0, 100.0);
    assert_eq!(run.events[3].1, Event::Cancelled { slot: 0, life: 1, request });
    assert_eq!(reply(&mut run, request, true), Outcome::StaleLife);
}
