use throng_sim::LayerExplanation;

use crate::harness::*;

/// A hit sets each kind on a vigil of 40 s, which follows a first step so that starting afresh would show.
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

/// What each NPC plays and since which tick, with its states, running leaves and plans.
fn doings(play: &mut Play) -> Vec<(String, u64, Vec<LayerExplanation>)> {
    let (world, owner, now_us) = (play.cluster.world.clone(), play.owner(0), play.cluster.now_us());
    let doing = |id| {
        let looks = play.npc(id).appearance(&world.rules);
        let mut layers = play.cluster.node(&owner).explain(now_us, id).unwrap().1.layers;
        layers.iter_mut().for_each(|layer| layer.rejected.clear());
        (world.action_names[usize::from(looks.plays)].clone(), looks.plays_since.0, layers)
    };
    world.rules.npc_ids().map(doing).collect()
}

fn every_kind_carries_on_after(end_node: fn(&mut Cluster, &str)) {
    let options = ClusterOptions { nodes: 1, ..ClusterOptions::default() };
    let mut play = Play::with(&format!("{TWO_REGIONS}{BRAINS}"), options);
    play.place(1, at(215.0, 210.0));
    play.seconds(1);
    for npc in play.ids() {
        play.hit(1, npc, 1, 1.0);
    }
    play.seconds(6);
    let before = doings(&mut play);
    assert!(before.iter().all(|(plays, ..)| plays == "vigil"), "{before:?}");

    end_node(&mut play.cluster, "node-1");
    play.seconds(4);
    assert_eq!(play.cluster.groups().count(), 0);
    play.cluster.start_node("node-1");
    play.seconds(30);
    assert_eq!(doings(&mut play), before);

    play.seconds(3);
    let after = doings(&mut play);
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
