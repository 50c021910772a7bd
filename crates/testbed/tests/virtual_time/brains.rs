//! Every kind of brain keeps its state when its node is replaced.

use throng_sim::LayerExplanation;

use crate::harness::*;

/// One archetype per kind of brain. After a hit, each does a 1 s step and then a 40 s `vigil`. The first step reveals a
/// brain that has restarted.
const BRAINS: &str = "
archetypes:
  machine:
    machine:
      initial: calm
      death: dead
      states:
        calm: {}
        startled: { stance: combat, for: 1s }
        vigil: { stance: combat, for: 40s }
        dead: {}
      transitions:
        - { from: calm, to: startled, when: alerted }
        - { from: startled, to: vigil, when: done }
        - { from: vigil, to: calm, when: done }
  tree:
    tree: &watchful
      selector:
        - reactive: false
          sequence:
            - when: alerted
            - { do: stand, stance: combat, for: 1s }
            - { do: stand, stance: combat, for: 40s, plays: vigil }
        - do: stand
  planner:
    variables: { step: 0 }
    planner:
      goals: { watch: { want: step >= 3, when: health < 100% } }
      actions:
        startle: { do: stand, for: 1s, needs: step == 0, set: { step: 1 } }
        vigil: { do: stand, for: 40s, needs: step == 1, set: { step: 2 } }
        relax: { do: stand, for: 1s, needs: step == 2, set: { step: 3 } }
  layers:
    tree: { do: stand }
    combat: { tree: *watchful }
spawners:
  - { archetype: machine, area: [200, 200] }
  - { archetype: tree, area: [210, 200] }
  - { archetype: planner, area: [220, 200] }
  - { archetype: layers, area: [230, 200] }
";

/// Each NPC's animation and its start tick, with the NPC's states, running leaves and plans.
fn brain_states(test: &mut TestGame) -> Vec<(String, u64, Vec<LayerExplanation>)> {
    let (world, owner, now_us) = (test.cluster.world.clone(), test.owner(0), test.cluster.now_us());
    let brain_state = |id| {
        let replicated = test.npc(id).replicated_state(&world.rules);
        let mut layers = test.cluster.node(&owner).explain(now_us, id).unwrap().1.layers;
        layers.iter_mut().for_each(|layer| layer.rejected.clear());
        (world.action_names[usize::from(replicated.animation)].clone(), replicated.animation_since.0, layers)
    };
    world.rules.npc_ids().map(brain_state).collect()
}

fn every_kind_carries_on_after(end_node: fn(&mut Cluster, &str)) {
    let options = ClusterOptions { nodes: 1, ..ClusterOptions::default() };
    let mut test = TestGame::with(&format!("{TWO_REGIONS}{BRAINS}"), options);
    test.place(1, at(215.0, 210.0));
    test.seconds(1);
    for npc in test.ids() {
        test.hit(1, npc, 1, 1.0);
    }
    test.seconds(6);
    let before = brain_states(&mut test);
    assert!(before.iter().all(|(plays, ..)| plays == "vigil"), "{before:?}");

    end_node(&mut test.cluster, "node-1");
    test.seconds(4);
    assert_eq!(test.cluster.groups().count(), 0);
    test.cluster.start_node("node-1");
    test.seconds(30);
    assert_eq!(brain_states(&mut test), before);

    test.seconds(3);
    let after = brain_states(&mut test);
    assert!(after.iter().all(|(plays, ..)| plays != "vigil"), "the vigil did not end on time: {after:?}");
}

#[test]
fn every_kind_of_brain_keeps_its_action_and_plan_when_its_node_is_stopped() {
    every_kind_carries_on_after(Cluster::stop_node);
}

#[test]
fn every_kind_of_brain_keeps_its_action_and_plan_when_its_node_is_killed() {
    every_kind_carries_on_after(Cluster::kill_node);
}
