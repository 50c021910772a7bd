//! An overloaded node. The test adds load until the node is overloaded, however fast the machine is.

use throng_proto::game::{Damage, PlayRequest};
use throng_world::{Files, World};

use crate::harness::{Cluster, Game, Process, TestEnv, wait_for};

const PACKS: usize = 512;
const PACK_SIZE: usize = 256;
const HERO: u64 = 1;
const TICKS: &str = "throng_tick_duration_seconds_count";
const COMBAT_THINKS: &str = r#"throng_npc_thinks_total{tier="combat"}"#;

/// A pack costs nothing until it is hit, and then fights for as long as its attacker is there. Each think evaluates
/// thousands of transitions, so the node overloads with few enough NPCs for NATS to keep up.
fn world() -> String {
    let idle_transitions = "      - { from: fighting, to: calm, when: health < 1% }\n".repeat(4000);
    format!(
        "
size: 400m
regions: {{ columns: 4, rows: 4 }}
tick_rate: 50Hz
view: 400m
archetypes:
  brute: {{ machine: brooding, sight: 0m, alert: 1h }}
spawners:
  - {{ archetype: brute, groups: {PACKS}, size: {PACK_SIZE}, spread: 2m }}
machines:
  brooding:
    initial: calm
    death: dead
    states: {{ calm: {{}}, fighting: {{ stance: combat }}, dead: {{}} }}
    transitions:
      - {{ from: calm, to: fighting, when: alerted and target }}
      - {{ from: fighting, to: calm, when: not target }}
{idle_transitions}"
    )
}

fn run_ticks(node: &Process, ticks: u64) {
    let until = node.metric(TICKS) + ticks;
    wait_for("the node to tick", || node.metric(TICKS), |&count| count >= until);
}

/// Every degradation level that the node has moved to. They come from its log, because a scrape could miss a level.
fn levels(node: &Process) -> Vec<u8> {
    let log = node.log();
    let changes = log.lines().filter(|line| line.contains("degradation level changed"));
    changes.filter_map(|line| line.split_once(" to=")?.1.get(..1)?.parse().ok()).collect()
}

#[test]
fn overloaded_node_degrades_keeps_its_fights_going_and_recovers_without_flapping() {
    let cluster = Cluster::start(TestEnv::exclusive(&world()), &["a"]);
    let (node, game) = (&cluster.nodes["a"], Game::connect(&cluster.gateway, "test", 0.0));
    let level = || node.metric("throng_degradation_level");
    game.keep_reporting(vec![Game::player(HERO, 200.0, 200.0)]);
    let awake = || node.metric(r#"throng_regions{state="awake"}"#);
    wait_for("the hero to wake every region", awake, |&regions| regions == 16);
    wait_for("the node to be at ease", level, |&level| level == 0);

    let rules = World::compile(&Files::read(cluster.world.path()).unwrap()).unwrap().rules;
    let leaders = (1..).zip(rules.npc_ids().step_by(PACK_SIZE));
    let mut hits =
        leaders.map(|(command, npc)| Damage { attacker: HERO, ..Game::damage(command, npc.0, 1.0) });
    let mut packs = 0;
    while level() < 3 {
        let more: Vec<Damage> = hits.by_ref().take(16 + packs / 2).collect();
        assert!(!more.is_empty(), "this machine is too fast for {PACKS} packs");
        packs += more.len();
        game.apply_damage(more);
        run_ticks(node, 15);
    }
    assert!(node.metric("throng_tick_overruns_total") > 0);
    wait_for(
        "the coordinator to hear",
        || cluster.status(),
        |status| status["nodes"][0]["degradation_level"] != 0,
    );

    // A scrape is not one instant, so each count of thinks is read between two counts of ticks.
    let sample = || (node.metric(TICKS), node.metric(COMBAT_THINKS), node.metric(TICKS));
    let first = sample();
    run_ticks(node, 50);
    let (last, fighters) = (sample(), (packs * PACK_SIZE) as u64);
    let (thinks, ticks) = (last.1 - first.1, last.0 - first.2 - 1..=last.2 - first.0 + 1);
    assert!(
        thinks % fighters == 0 && ticks.contains(&(thinks / fighters)),
        "{thinks} by {fighters} in {ticks:?}"
    );
    assert!(level() > 0);

    game.keep_reporting(Vec::new());
    game.send(PlayRequest { removed_players: vec![HERO], ..Default::default() });
    let recent_thinks = || {
        let before = node.metric(COMBAT_THINKS);
        run_ticks(node, 2);
        node.metric(COMBAT_THINKS) - before
    };
    wait_for("the fights to end", recent_thinks, |&thinks| thinks == 0);
    let last_under_load = levels(node).len() - 1;
    wait_for("the node to recover", level, |&level| level == 0);
    run_ticks(node, 150);
    let descent = &levels(node)[last_under_load..];
    assert!(descent.windows(2).all(|step| step[1] + 1 == step[0]) && descent.ends_with(&[0]), "{descent:?}");
}
