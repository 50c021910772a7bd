//! A client's view when NPCs change out of its sight, or when packets are lost.

use super::harness::*;

fn wolf(keys: &str) -> (TestServers, NpcId) {
    let spawners = "spawners: [{ archetype: wolf, area: [250, 250], spread: 1m, respawn: 10min }]";
    let test = TestServers::new(&format!(
        "{TWO_REGIONS}view: 50m\narchetypes: {{ wolf: {{ {keys} }} }}\n{spawners}"
    ));
    let wolf = test.ids()[0];
    (test, wolf)
}

fn enters_and_leaves(test: &mut TestServers, client: ClientIndex, npc: NpcId) -> Vec<Event> {
    let of_it = [Event::Entered, Event::Left].map(|event| event(EntityId::Npc(npc)));
    test.take_events(client).into_iter().filter(|event| of_it.contains(event)).collect()
}

fn drawn(test: &mut TestServers, client: ClientIndex, npc: NpcId) -> Vec2 {
    let now_us = test.cluster.now_us();
    let time = test.session(client).render_time(now_us);
    test.entity_in_view(client, npc).unwrap().position_at(time).truncate()
}

#[test]
fn npc_that_died_unseen_is_dead_in_the_first_packet_that_has_it() {
    let (mut test, wolf) = wolf("corpse: 5min");
    let client = test.join_player(player(1, 150.0, 250.0));
    test.hit(0, wolf, 1, 1000.0);
    test.seconds(3);
    assert!(test.entity_in_view(client, wolf).is_none());
    test.player(1).velocity = point(6.0, 0.0);
    test.until("it comes into view", |test| test.entity_in_view(client, wolf).is_some());
    let action = test.entity_in_view(client, wolf).filter(|corpse| corpse.is_dead()).unwrap().action();
    assert_eq!(test.session(client).welcome().unwrap().actions[usize::from(action.index)], "dead");
    test.seconds(2);
    assert!(!test.take_events(client).iter().any(|event| matches!(event, Event::Died(_))), "it is no news");
}

#[test]
fn npc_that_went_home_unseen_leaves_no_copy_where_it_was_last_seen() {
    let (mut test, wolf) = wolf("leash: 200m, wander: 0m, walk: 8m/s, run: 8m/s");
    let client = test.join_player(Player { velocity: point(-5.0, 0.0), ..player(1, 240.0, 250.0) });
    test.seconds(20);
    let last_seen = drawn(&mut test, client, wolf);
    assert!(last_seen.x < 160.0, "{last_seen}");

    // Drop every packet, so that the client misses the wolf's departure until the player is back.
    test.internet.loss = 1.0;
    test.report(player(1, 900.0, 250.0));
    test.seconds(25);
    test.report(Player { hidden: true, ..player(1, last_seen.x, last_seen.y) });
    test.seconds(1);
    assert!(test.entity_in_view(client, wolf).is_some());
    test.internet.loss = 0.0;
    test.seconds(2);
    assert_eq!(test.npcs_in_view(client), 0);

    test.player(1).position = point(220.0, 250.0);
    test.until("it is seen again", |test| test.npcs_in_view(client) == 1);
    let home = drawn(&mut test, client, wolf);
    assert!(home.distance(at(250.0, 250.0)) < 3.0, "{home}");
}

#[test]
fn npc_that_hovers_at_the_edge_of_a_view_appears_once_and_stays() {
    let (mut test, wolf) = wolf("sight: 0m, wander: 0m");
    let client = test.join_player(player(1, 190.0, 250.0));
    let edge_m = test.npc(wolf).motion.to().x - 50.0;
    for step in 0..300 {
        test.player(1).position = point(edge_m + (step as f32 / 3.0).sin() * 2.5, 250.0);
        test.tick();
    }
    assert_eq!(enters_and_leaves(&mut test, client, wolf), [Event::Entered(EntityId::Npc(wolf))]);
}

#[test]
fn client_that_loses_the_packet_in_which_an_npc_stops_still_ends_at_the_right_spot() {
    let (mut test, wolf) = wolf("sight: 0m, wander: 30m, walk: 1m/s, corpse: 5min");
    let client = test.join_player(player(1, 240.0, 250.0));
    test.until("it has far to walk", |test| {
        let now = test.cluster.now();
        test.entity_in_view(client, wolf).is_some_and(|seen| seen.segment().arrival() > now.after(40))
    });
    test.internet.loss = 1.0;
    test.hit(0, wolf, 1, 1000.0);
    test.seconds(2);
    let stopped = test.npc(wolf).motion.to().truncate();
    assert!(drawn(&mut test, client, wolf).distance(stopped) > 1.0);
    test.internet.loss = 0.0;
    test.seconds(2);
    assert_eq!(drawn(&mut test, client, wolf), stopped);
}
