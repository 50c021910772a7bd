//! What a client makes of its packets when NPCs change out of its sight, or packets go missing.

use super::studio::*;

fn wolf(keys: &str) -> (Studio, NpcId) {
    let spawners = "spawners: [{ archetype: wolf, area: [250, 250], spread: 1m, respawn: 10min }]";
    let studio =
        Studio::new(&format!("{TWO_REGIONS}view: 50m\narchetypes: {{ wolf: {{ {keys} }} }}\n{spawners}"));
    let wolf = studio.ids()[0];
    (studio, wolf)
}

fn comings_and_goings(studio: &mut Studio, client: ClientIndex, npc: NpcId) -> Vec<Event> {
    let of_it = [Event::Entered, Event::Left].map(|event| event(EntityId::Npc(npc)));
    studio.take_events(client).into_iter().filter(|event| of_it.contains(event)).collect()
}

fn drawn(studio: &mut Studio, client: ClientIndex, npc: NpcId) -> Vec2 {
    let now_us = studio.cluster.now_us();
    let time = studio.session(client).render_time(now_us);
    studio.seen(client, npc).unwrap().position_at(time).truncate()
}

#[test]
fn npc_that_died_unseen_is_dead_in_the_first_packet_that_has_it() {
    let (mut studio, wolf) = wolf("corpse: 5min");
    let client = studio.enter(player(1, 150.0, 250.0));
    studio.hit(0, wolf, 1, 1000.0);
    studio.seconds(3);
    assert!(studio.seen(client, wolf).is_none());
    studio.player(1).velocity = point(6.0, 0.0);
    studio.until("it comes into view", |studio| studio.seen(client, wolf).is_some());
    let action = studio.seen(client, wolf).filter(|corpse| corpse.is_dead()).unwrap().action();
    assert_eq!(studio.session(client).welcome().unwrap().actions[usize::from(action.index)], "dead");
    studio.seconds(2);
    assert!(!studio.take_events(client).iter().any(|event| matches!(event, Event::Died(_))), "it is no news");
}

#[test]
fn npc_that_went_home_unseen_leaves_no_copy_where_it_was_last_seen() {
    let (mut studio, wolf) = wolf("leash: 200m, wander: 0m, walk: 8m/s, run: 8m/s");
    let client = studio.enter(Player { velocity: point(-5.0, 0.0), ..player(1, 240.0, 250.0) });
    studio.seconds(20);
    let last_seen = drawn(&mut studio, client, wolf);
    assert!(last_seen.x < 160.0, "{last_seen}");

    // The client hears nothing of the wolf's leaving until the player is back.
    studio.internet.loss = 1.0;
    studio.report(player(1, 900.0, 250.0));
    studio.seconds(25);
    studio.report(Player { hidden: true, ..player(1, last_seen.x, last_seen.y) });
    studio.seconds(1);
    assert!(studio.seen(client, wolf).is_some());
    studio.internet.loss = 0.0;
    studio.seconds(2);
    assert_eq!(studio.npcs_seen(client), 0);

    studio.player(1).position = point(220.0, 250.0);
    studio.until("it is seen again", |studio| studio.npcs_seen(client) == 1);
    let home = drawn(&mut studio, client, wolf);
    assert!(home.distance(at(250.0, 250.0)) < 3.0, "{home}");
}

#[test]
fn npc_that_hovers_at_the_edge_of_a_view_appears_once_and_stays() {
    let (mut studio, wolf) = wolf("sight: 0m, wander: 0m");
    let client = studio.enter(player(1, 190.0, 250.0));
    let edge_m = studio.npc(wolf).motion.to().x - 50.0;
    for step in 0..300 {
        studio.player(1).position = point(edge_m + (step as f32 / 3.0).sin() * 2.5, 250.0);
        studio.tick();
    }
    assert_eq!(comings_and_goings(&mut studio, client, wolf), [Event::Entered(EntityId::Npc(wolf))]);
}

#[test]
fn client_that_loses_the_packet_in_which_an_npc_stops_still_ends_at_the_right_spot() {
    let (mut studio, wolf) = wolf("sight: 0m, wander: 30m, walk: 1m/s, corpse: 5min");
    let client = studio.enter(player(1, 240.0, 250.0));
    studio.until("it has far to walk", |studio| {
        let now = studio.cluster.now();
        studio.seen(client, wolf).is_some_and(|seen| seen.segment().arrival() > now.after(40))
    });
    studio.internet.loss = 1.0;
    studio.hit(0, wolf, 1, 1000.0);
    studio.seconds(2);
    let stopped = studio.npc(wolf).motion.to().truncate();
    assert!(drawn(&mut studio, client, wolf).distance(stopped) > 1.0);
    studio.internet.loss = 0.0;
    studio.seconds(2);
    assert_eq!(drawn(&mut studio, client, wolf), stopped);
}
