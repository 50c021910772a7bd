//! Fights in the referee's game: hits at real latency, armour, noise, the hour, and dodging.

use throng_proto::game::client_event::Event as ClientEvent;
use throng_referee::Referee;

use super::harness::TestMatch;
use crate::harness::*;

/// Players start at (50, 50).
const FIELD: &str = "size: [100, 100]\nareas: { start: { from: [49.9, 49.9], to: [50.1, 50.1] } }\n";
const STRIKE: u16 = 1;
const SHOOT: u16 = 2;

fn npc(test: &TestMatch, archetype: &str) -> Npc {
    let cluster = &test.testbed.cluster;
    let mut npcs = cluster.groups().flat_map(|(_, _, members)| members);
    npcs.find(|npc| npc.archetype(&cluster.world.rules).name == archetype).unwrap().clone()
}

/// Where player 1's client draws the only NPC.
fn drawn_npc(test: &mut TestMatch) -> Vec2 {
    let now_us = test.testbed.cluster.now_us();
    let session = test.testbed.session(test.players[&1].client);
    let npc = session.view().entities().find(|it| matches!(it.id(), EntityId::Npc(_))).unwrap();
    npc.position_at(session.render_time(now_us)).truncate()
}

/// The swings that a new referee lands, given the responses so far with each view delay multiplied by `scale`.
fn swings_landed(test: &mut TestMatch, scale: f32) -> usize {
    let welcome = test.testbed.game(test.referee).responses[0].welcome.clone().unwrap();
    let (mut referee, maps) = (Referee::default(), test.testbed.referee_maps(0, &welcome));
    let replay = |mut response: PlayResponse| {
        response
            .welcome
            .iter()
            .for_each(|welcome| referee.handle_welcome(response.tick, welcome, maps.clone()));
        for client in &mut response.clients {
            if let Some(ClientEvent::Input(input)) = &mut client.event {
                input.view_delay_s *= scale;
            }
        }
        referee.handle(response).damage.len()
    };
    test.testbed.game(test.referee).responses.iter().cloned().map(replay).sum()
}

#[test]
fn swing_at_a_running_npc_that_looked_in_reach_lands_at_real_latency() {
    for delay_us in [75_000, 150_000, 300_000] {
        let mut test = TestMatch::new(&format!(
            "{FIELD}
routes: {{ track: {{ waypoints: [[5, 51], [95, 51]] }} }}
archetypes:
  hare: {{ health: 100, walk: 10m/s, run: 10m/s, sight: 0m, attack: none, tree: {{ do: take_route, route: track }} }}
spawners: [{{ archetype: hare, area: [5, 51] }}]"
        ));
        test.testbed.internet = NetworkFaults { delay_us, ..NetworkFaults::default() };
        test.join(1);
        test.seconds(15);
        test.until("the hare is about to pass", |test| drawn_npc(test).x < 30.0);
        while drawn_npc(&mut test).x < 50.5 {
            test.testbed.run_for(5_000);
        }
        assert!(drawn_npc(&mut test).distance(test.position(1)) < 2.0);
        test.press(1, STRIKE);
        test.seconds(2);
        assert_eq!(npc(&test, "hare").health, 80.0, "{delay_us} us each way");
        assert_eq!([1.0, 0.0].map(|scale| swings_landed(&mut test, scale)), [1, 0], "{delay_us} us each way");
    }
}

#[test]
fn armour_halves_a_shot_and_the_shots_noise_brings_a_guard() {
    let mut test = TestMatch::new(&format!(
        "{FIELD}
npc_hits: game_server
game: {{ shot: bolt, noise_m: 30 }}
archetypes:
  bolt: {{ projectile: {{ damage: 10 }}, run: 30m/s, lifetime: 1s }}
  knight: {{ health: 100, sight: 0m, attack: none, tree: {{ do: stand }} }}
  guard: {{ sight: 0m, attack: none, tree: {{ selector: [{{ do: investigate }}, {{ do: stand }}] }} }}
spawners:
  - {{ archetype: knight, area: [56, 50], data: {{ armour: 100 }} }}
  - {{ archetype: guard, area: [50, 25] }}"
    ));
    test.join(1);
    test.seconds(3);
    let guard_y = |test: &TestMatch| npc(test, "guard").motion.ground(test.testbed.cluster.now()).y;
    assert!(guard_y(&test) < 27.0);
    test.press(1, SHOOT);
    test.think();
    test.press(1, 0);
    test.seconds(2);
    assert_eq!(npc(&test, "knight").health, 95.0);
    test.until("the guard comes to the noise", |test| guard_y(test) > 45.0);
    assert_eq!(test.received(|response| &response.errors), []);
}

#[test]
fn npcs_and_clients_follow_the_hour_through_a_restart() {
    let mut test = TestMatch::new(&format!(
        "{FIELD}
game: {{ day_s: 48 }}
facts: {{ hour: 0 }}
archetypes:
  owl:
    sight: 0m
    attack: none
    tree: {{ selector: [{{ when: world.hour >= 20, do: go_to, to: [60, 60] }}, {{ do: stand }}] }}
spawners: [{{ archetype: owl, area: [40, 40] }}]"
    ));
    test.join(1);
    test.until("it is noon", |test| test.latest(1, "hour")["hour"] == 12);
    test.testbed.close_game(test.referee);
    test.referee = test.testbed.start_referee(0);
    let seconds = test.until("the owl sets out", |test| !npc(test, "owl").motion.is_standing());
    assert!((15.5..17.0).contains(&seconds), "{seconds} s");
    assert_eq!(test.latest(1, "hour")["hour"], 20);
}

#[test]
fn bots_step_out_of_telegraphs_that_hit_a_player_who_stands() {
    for shape in ["circle: 3m", "line: 3m", "cone: 20deg"] {
        let yaml = format!(
            "size: [24, 24]
game: {{ health: 1000000 }}
archetypes:
  ogre:
    health: 1000000
    sight: 40m
    attack: {{ range: 35m, windup: 1.5s, every: 3s, damage: 1, shape: {{ {shape} }} }}
    settings: {{ flee_below: 0% }}
spawners: [{{ archetype: ogre, area: [12, 12] }}]"
        );
        let (mut standing, mut bot) = (TestMatch::new(&yaml), TestMatch::with_bots(&yaml, 1));
        standing.join(1);
        let [hits_standing, hits_on_bot] = [&mut standing, &mut bot].map(|test| {
            test.seconds(120);
            test.received(|response| &response.attacks).len()
        });
        assert!(hits_standing >= 30 && hits_on_bot <= 3, "{shape}: {hits_standing} and {hits_on_bot}");
    }
}
