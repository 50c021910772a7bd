//! How the main and combat layers share an NPC's movement.

use throng_sim::{Pathing, Player, Value};
use throng_spatial::{PlayerId, Vec2};

use crate::harness::{HOME, Run};

const OWNER: PlayerId = PlayerId(9);

/// A follower of [`OWNER`], who shoots with `spots`.
fn companion(spots: &str) -> Run {
    let keys = format!(
        "attack: {{ range: 30m }}, tree: {{ do: follow, distance: 8m }},
         combat: {{ tree: {{ do: strike, spots: [{spots}] }} }}"
    );
    let mut run = Run::lone(&keys, "");
    run.write("owner", Value::Entity(Some(OWNER)));
    run
}

fn place(run: &mut Run, owner: Vec2, enemy: Vec2) {
    run.put_player(enemy);
    run.players.push(Player::new(OWNER, owner));
}

#[test]
fn a_companion_follows_its_owner_shoots_and_still_keeps_its_distance() {
    let mut run = companion("{ from: target, at_least: 12m }");
    for stop in 1..10 {
        let owner = HOME + Vec2::Y * 15.0 * stop as f32;
        let enemy = owner + Vec2::X * 8.0;
        place(&mut run, owner, enemy);
        run.steps(80);
        assert!(run.position(0).distance(owner) <= 8.2 && run.position(0).distance(enemy) >= 11.8);
        assert_eq!(run.running_tasks(), "follow strike");
    }
    assert!(run.strikes().len() > 40);
}

#[test]
fn an_owner_is_never_a_target() {
    let mut run = companion("");
    place(&mut run, HOME + Vec2::X, Vec2::ZERO);
    run.steps(50);
    assert!(run.strikes().is_empty() && run.sim.npc(0).target().is_none());
}

#[test]
fn a_preference_biases_the_choice_of_spot() {
    let mean_distance = |prefer: &str| {
        let mut run = companion(&format!("{{ from: target, prefer: {prefer}, weight: 4 }}"));
        let distances = (1..=20).map(|stop| {
            let owner = HOME + Vec2::Y * 20.0 * stop as f32;
            place(&mut run, owner, owner + Vec2::X * 10.0);
            run.steps(100);
            run.position(0).distance(owner + Vec2::X * 10.0)
        });
        distances.sum::<f32>() / 20.0
    };
    assert!(mean_distance("far") > mean_distance("near") + 5.0);
}

#[test]
fn when_combat_vetoes_every_spot_the_main_layer_still_moves_the_npc() {
    let mut run = companion("{ from: target, at_least: 100m }");
    let owner = HOME + Vec2::X * 20.0;
    place(&mut run, owner, owner);
    run.steps(80);
    assert!(run.position(0).distance(owner) <= 8.2);
    assert_eq!(run.explain(0).pathing, Pathing::Searching);
}

#[test]
fn the_combat_layer_takes_over_movement_and_gives_it_back() {
    let mut run = Run::lone("tree: { do: patrol }, combat: { tree: { do: chase } }", "");
    let player = HOME + Vec2::X * 25.0;
    run.put_player(player);
    run.until(100, |run| run.position(0).distance(player) < 1.0);
    run.players.clear();
    run.until(200, |run| run.position(0).distance(HOME) <= 15.0);
    assert_eq!(run.running_tasks(), "patrol");
}

#[test]
fn a_stun_suspends_the_combat_layer() {
    for main in ["machine: stock", "tree: { do: stand }"] {
        let keys = "attack: { every: 100ms }, settings: { stun_time: 2s }, combat: { tree: { do: strike } }";
        let mut run = Run::lone(&format!("{main}, {keys}"), "");
        run.put_player(HOME);
        run.hit(0, 40.0);
        assert_eq!(run.until(100, |run| !run.strikes().is_empty()), 20);
    }
}

#[test]
fn followers_keep_up_with_their_leader_and_sleep_between_its_moves() {
    let lead = "sequence: [do: patrol, { do: stand, for: 20s }]";
    let keys = format!("tree: {{ selector: [{{ do: follow, who: leader }}, {lead}] }}");
    let mut run = Run::pack(&keys, "size: 4");
    for _ in 0..5 {
        run.until(400, |run| run.running_tasks() == "stand");
        run.steps(100);
        assert!(run.slots().all(|slot| run.position(slot).distance(run.position(0)) <= 3.2));
        run.until(400, |run| run.running_tasks() == "patrol");
    }
    assert!(run.think_count() < 40, "{}", run.think_count());
}
