//! Spawners that follow play, in one region that is its own director.

use throng_sim::{
    Command, CommandId, Input, OrderKind, Outcome, Player, Receipt, Refusal, Slot, Value, WaveCommand,
};
use throng_spatial::{Obstacle, PlayerId, Rect, Vec2};

use crate::harness::{HOME, PLAYER, Run, compile};

const RING: &str = "ring: 60m..80m, remove_beyond: 100m, per_player: 10, groups: 25, respawn: 5s";
const FAR: Vec2 = Vec2::splat(900.0);

/// A world with a view of 50 m, whose zombies stand still unless they are hit.
fn start(spawner: &str, world: &str) -> Run {
    let yaml = format!(
        "size: 1km\nview: 50m\nfacts: {{ night: false }}\n{world}
archetypes: {{ zombie: {{ sight: 0m, wander: 0m, corpse: 2s, leash: none, settings: {{ flee_below: 0% }} }} }}
spawners: [{{ name: horde, archetype: zombie, {spawner} }}]"
    );
    Run::new(&compile(&yaml).unwrap_or_else(|error| panic!("{error}")))
}

fn living(run: &Run) -> Vec<Slot> {
    run.slots().filter(|&slot| run.sim.npc(slot).is_alive()).collect()
}

fn positions(run: &Run) -> Vec<Vec2> {
    living(run).into_iter().map(|slot| run.position(slot)).collect()
}

fn count_near(run: &Run, point: Vec2) -> usize {
    positions(run).into_iter().filter(|it| it.distance(point) < 101.0).count()
}

/// Runs until `count` NPCs are alive, and checks that the number then stays.
#[track_caller]
fn settles_at(run: &mut Run, count: usize) {
    run.until(150, |run| living(run).len() == count);
    run.steps(60);
    assert_eq!(living(run).len(), count);
}

fn set_night(run: &mut Run, is_night: bool) {
    run.sim.apply(run.now, Input::WorldFacts(&[("night".to_owned(), Value::Flag(is_night))]));
}

fn put_players(run: &mut Run, positions: &[Vec2]) {
    run.players = (1..).zip(positions).map(|(id, &at)| Player::new(PlayerId(id), at)).collect();
}

fn send_wave(run: &mut Run, number: u64, groups: Option<u16>, player: Option<PlayerId>) -> Outcome {
    let receipt = Receipt::new(CommandId { source: 9, number }, run.now.after(100));
    run.sim.apply(run.now, Input::Wave(receipt, WaveCommand { spawner: "Horde", groups, player }))
}

fn place(run: &mut Run, obstacles: &[Obstacle]) {
    run.sim.apply(run.now, Input::Obstacles { set: obstacles, removed: &[] });
}

#[track_caller]
fn assert_apart(positions: &[Vec2]) {
    for (index, one) in positions.iter().enumerate() {
        assert!(positions[..index].iter().all(|other| other.distance(*one) > 0.6), "two at {one}");
    }
}

#[test]
fn each_player_gets_its_groups_in_its_ring_and_out_of_everyones_view() {
    let (mut run, players) = (start(RING, ""), [HOME, HOME + Vec2::X * 30.0]);
    put_players(&mut run, &players);
    // A dead player gets nothing, and still has eyes.
    let spectator = Player { targetable: false, ..Player::new(PlayerId(9), HOME + Vec2::Y * 70.0) };
    run.players.push(spectator);
    settles_at(&mut run, 20);
    for at in positions(&run) {
        assert!(players.iter().any(|player| (59.9..80.1).contains(&player.distance(at))), "{at}");
        assert!(run.players.iter().all(|player| (player.position - at).abs().max_element() > 53.0), "{at}");
    }
    assert_apart(&positions(&run));
}

#[test]
fn members_with_no_room_are_not_moved_aside_into_view() {
    // The members want one spot, and the ring is hidden only in a thin band beyond the view.
    let mut run = start("ring: 55m..58m, per_player: 1, groups: 1, size: 40, spread: 1m", "");
    run.put_player(HOME);
    run.until(150, |run| living(run).len() == 40);
    for at in positions(&run) {
        assert!((at - HOME).abs().max_element() > 54.9, "{at}");
    }
    assert_apart(&positions(&run));
}

#[test]
fn large_groups_find_room_in_a_ring() {
    let mut run = start("ring: 60m..80m, per_player: 8, groups: 8, size: 40, spread: 1m", "");
    run.put_player(HOME);
    run.until(60, |run| living(run).len() == 320);
}

#[test]
fn players_share_the_cap() {
    let (mut run, players) = (start(RING, ""), [HOME, FAR, Vec2::splat(100.0)]);
    put_players(&mut run, &players);
    settles_at(&mut run, 25);
    assert_eq!(players.map(|player| count_near(&run, player)), [9, 8, 8]);
}

#[test]
fn groups_appear_only_behind_walls_and_where_they_can_get_to_the_player() {
    // The ground behind the west wall is open at both ends. The yard in the east is sealed.
    let walls = "walls: [{ from: [485, 470], to: [486, 530] },
        { line: [[515, 480], [545, 480], [545, 520], [515, 520], [515, 480]] }]";
    let mut run = start("ring: 20m..35m, per_player: 8, groups: 8, size: 3, spread: 8m", walls);
    run.put_player(HOME);
    settles_at(&mut run, 24);
    let terrain = run.sim.terrain();
    for at in positions(&run) {
        assert!(at.x < 485.0 && terrain.is_free(at, 0.35), "{at}");
        assert!(!terrain.sees(HOME.extend(1.5), at.extend(1.5)), "{at}");
    }
}

#[test]
fn a_group_left_behind_goes_unless_it_is_seen_or_fighting() {
    let mut run = start("ring: 60m..80m, remove_beyond: 100m, per_player: 1, groups: 3", "");
    run.put_player(HOME);
    settles_at(&mut run, 1);
    let first = living(&run)[0];
    let spectator = Player { targetable: false, ..Player::new(PlayerId(9), run.position(first)) };
    run.players = vec![Player::new(PLAYER, FAR), spectator];
    settles_at(&mut run, 2);
    assert!(run.sim.npc(first).is_alive() && count_near(&run, FAR) == 1);
    run.players.pop();
    settles_at(&mut run, 1);
    assert!(run.sim.npc(first).hidden);

    let second = living(&run)[0];
    run.put_player(HOME);
    for _ in 0..20 {
        run.hit(second, 0.1);
        run.steps(4);
    }
    assert!(run.sim.npc(second).is_alive() && run.sim.npc(second).life == 1);
}

#[test]
fn a_killed_group_is_replaced_after_the_respawn_delay() {
    let mut run = start(RING, "");
    run.put_player(HOME);
    settles_at(&mut run, 10);
    run.hit(living(&run)[0], 1000.0);
    assert!((50..70).contains(&run.until(100, |run| living(run).len() == 10)));
}

#[test]
fn spare_groups_never_think_and_let_their_region_sleep() {
    let mut run = start(&format!("{RING}, when: world.night"), "");
    run.put_player(HOME);
    run.steps(2);
    let thinks = run.think_count();
    run.steps(200);
    assert!(run.think_count() == thinks && living(&run).is_empty() && !run.sim.keeps_region_awake());
    set_night(&mut run, true);
    settles_at(&mut run, 10);
    assert!(run.sim.keeps_region_awake());
    set_night(&mut run, false);
    settles_at(&mut run, 0);
    assert!(!run.sim.keeps_region_awake());
}

#[test]
fn at_dawn_the_living_go_once_unseen_and_only_the_killed_stay_dead() {
    let mut run = start("area: [500, 500], groups: 3, when: world.night, respawn: never", "");
    run.put_player(HOME + 20.0);
    settles_at(&mut run, 0);
    set_night(&mut run, true);
    settles_at(&mut run, 3);
    run.hit(0, 1000.0);
    set_night(&mut run, false);
    settles_at(&mut run, 2);
    run.put_player(FAR);
    assert!(run.until(60, |run| living(run).len() < 2) >= 30);
    settles_at(&mut run, 0);
    set_night(&mut run, true);
    settles_at(&mut run, 2);
}

#[test]
fn a_count_grows_with_the_players_near_up_to_the_cap() {
    let mut run = start("area: [500, 500], groups: 6, min_groups: 1, per_player: 2, near: 40m", "");
    let near = HOME + 20.0;
    for (players, count) in [(&[FAR][..], 1), (&[near, HOME + 45.0], 3), (&[near; 4], 6), (&[FAR], 1)] {
        put_players(&mut run, players);
        settles_at(&mut run, count);
    }
}

#[test]
fn timed_waves_grow_with_the_players_and_wait_for_their_condition() {
    let waves = "waves: { first: 5s, every: 20s, groups: 1 }, per_player: 2, when: world.night";
    for place in ["area: [500, 500]", "ring: 60m..80m"] {
        let mut run = start(&format!("{place}, {waves}"), "");
        put_players(&mut run, &[HOME + 20.0, HOME - 20.0]);
        run.steps(150);
        set_night(&mut run, true);
        run.steps(90);
        assert_eq!(living(&run), [0; 0], "{place}");
        settles_at(&mut run, 5);
    }
}

#[test]
fn a_wave_of_hundreds_is_sent_once_spreads_out_and_stops_at_the_cap() {
    let mut run = start(
        "area: [500, 500], groups: 350, waves: { groups: 300 }",
        "walls: [{ from: [502, 490], to: [504, 510] }]",
    );
    assert_eq!(
        [1, 1].map(|number| send_wave(&mut run, number, None, None)),
        [Outcome::WaveSent(300), Outcome::WaveSent(300)]
    );
    run.until(30, |run| living(run).len() == 300);
    assert_apart(&positions(&run));
    assert!(positions(&run).into_iter().all(|at| run.sim.terrain().is_free(at, 0.35)));
    assert_eq!(send_wave(&mut run, 2, Some(80), None), Outcome::WaveSent(50));
    assert_eq!(send_wave(&mut run, 3, None, None), Outcome::Refused(Refusal::NoSpareGroups));
    run.hit(0, 1000.0);
    run.steps(30);
    assert_eq!(send_wave(&mut run, 3, None, None), Outcome::Refused(Refusal::Repeat));
    assert_eq!(send_wave(&mut run, 4, None, None), Outcome::WaveSent(1));
}

#[test]
fn a_wave_in_a_ring_needs_its_condition_and_a_player() {
    let mut run = start("ring: 60m..80m, waves: {}, per_player: 3, when: world.night", "");
    put_players(&mut run, &[HOME, FAR]);
    assert_eq!(
        send_wave(&mut run, 1, None, None),
        Outcome::NotTaken,
        "the director has yet to hear of players"
    );
    run.steps(15);
    assert!(matches!(send_wave(&mut run, 1, None, None), Outcome::Refused(Refusal::SpawnerInactive(_))));
    set_night(&mut run, true);
    assert!(matches!(
        send_wave(&mut run, 2, None, Some(PlayerId(7))),
        Outcome::Refused(Refusal::SpawnerInactive(_))
    ));
    assert_eq!(send_wave(&mut run, 3, None, None), Outcome::WaveSent(6));
    assert_eq!(send_wave(&mut run, 4, Some(4), Some(PLAYER)), Outcome::WaveSent(4));
    settles_at(&mut run, 10);
    assert_eq!([HOME, FAR].map(|player| count_near(&run, player)), [7, 3]);
    assert!(matches!(
        send_wave(&mut start("groups: 3", ""), 1, None, None),
        Outcome::Refused(Refusal::TakesNoWaves(_))
    ));
}

#[test]
fn obstacles_hide_a_ring_and_only_breachers_come_for_a_player_who_is_walled_in() {
    let sides =
        [[-5.0, -5.0, 5.0, -4.0], [-5.0, 4.0, 5.0, 5.0], [-5.0, -5.0, -4.0, 5.0], [4.0, -5.0, 5.0, 5.0]];
    let wall = |(id, [a, b, c, d]): (u64, [f32; 4])| Obstacle {
        blocks_sight: true,
        ..Obstacle::filling(id, Rect::new(HOME + Vec2::new(a, b), HOME + Vec2::new(c, d))).with_health(100.0)
    };
    for (breach, count) in [("none", 0), ("{ damage: 5 }", 4)] {
        let mut run = start(
            &format!("ring: 20m..30m, per_player: 4, groups: 4, overrides: {{ breach: {breach} }}"),
            "",
        );
        run.put_player(HOME);
        settles_at(&mut run, 0);
        place(&mut run, &(1..).zip(sides).map(wall).collect::<Vec<_>>());
        settles_at(&mut run, count);
    }
}

#[test]
fn no_wave_respawn_or_new_group_appears_inside_an_obstacle() {
    let rock = Obstacle::filling(1, Rect::around(HOME, 6.0));
    let assert_outside = |run: &Run, count: usize| {
        assert_eq!(positions(run).into_iter().filter(|&at| rock.distance_m(at) > 0.3).count(), count);
        assert_apart(&positions(run));
    };
    let area = "area: { from: [492, 492], to: [508, 508] }";
    for (keys, count) in
        [("waves: { groups: 200 }", 200), ("waves: { first: 1s, every: 1h, groups: 20 }", 20)]
    {
        let mut run = start(&format!("{area}, {keys}"), "");
        place(&mut run, &[rock]);
        send_wave(&mut run, 1, None, None);
        run.until(40, |run| living(run).len() == count);
        assert_outside(&run, count);
    }

    let mut run = start("area: [500, 500], size: 3, spread: 4m, respawn: 1s", "");
    (0..3).for_each(|slot| run.hit(slot, 1000.0));
    place(&mut run, &[rock]);
    run.until(20, |run| living(run).len() == 3);
    assert_outside(&run, 3);
    let points: Vec<_> = run.sim.rules().spawn_points().collect();
    run.sim.apply(run.now, Input::AddGroups(&points));
    run.step();
    assert_outside(&run, 3);
}

#[test]
fn groups_march_to_their_own_player_or_to_an_area() {
    let (mut run, players) =
        (start("ring: 60m..80m, per_player: 3, groups: 6, toward: player", ""), [HOME, HOME + 90.0]);
    put_players(&mut run, &players);
    let beside =
        |run: &Run, player: Vec2| positions(run).into_iter().filter(|at| at.distance(player) < 6.0).count();
    run.until(300, |run| players.map(|player| beside(run, player)) == [3, 3]);

    let base = "areas: { base: { from: [540, 490], to: [560, 510] } }";
    let mut run = start("area: [500, 500], groups: 2, respawn: 1s, toward: base", base);
    let has_arrived = |run: &mut Run| positions(run).into_iter().filter(|at| at.x >= 540.0).count() == 2;
    run.until(200, has_arrived);
    run.hit(0, 1000.0);
    run.until(20, |run| run.sim.npc(0).is_alive());
    assert!(run.position(0).x < 510.0, "it respawns at its spawner");
    run.until(200, has_arrived);
}

#[test]
fn a_spare_npc_that_is_revived_joins_the_nearest_player_and_is_withdrawn_like_any_other() {
    let mut run = start("ring: 60m..80m, waves: {}, groups: 1", "");
    run.put_player(HOME);
    run.steps(15);
    send_wave(&mut run, 1, None, None);
    settles_at(&mut run, 1);
    run.hit(0, 1000.0);
    run.until(50, |run| !run.sim.keeps_region_awake());
    let target = run.command_target(0);
    run.sim.apply(run.now, Input::Command(target, Command::Revive(1.0)));
    settles_at(&mut run, 1);
    assert_eq!(send_wave(&mut run, 2, None, None), Outcome::Refused(Refusal::NoSpareGroups));
    run.put_player(FAR);
    settles_at(&mut run, 0);
    assert_eq!(send_wave(&mut run, 3, None, None), Outcome::WaveSent(1));
}

#[test]
fn a_player_brings_about_its_count_anywhere_in_a_large_area() {
    let mut run = start("groups: 1500, per_player: 4, near: 50m", "");
    let mut total = 0;
    for step in 1..9_u8 {
        let player = Vec2::splat(110.0 * f32::from(step));
        run.put_player(player);
        run.steps(10);
        total += positions(&run).into_iter().filter(|at| at.distance(player) <= 50.0).count();
    }
    assert!((20..45).contains(&total), "{total} at eight places");
}

#[test]
fn a_group_under_orders_is_not_left_behind_and_a_pet_outlasts_the_night() {
    let owned = "overrides: { variables: { owner: nobody } }";
    let mut run = start(&format!("ring: 60m..80m, per_player: 2, groups: 2, when: world.night, {owned}"), "");
    run.put_player(HOME);
    set_night(&mut run, true);
    settles_at(&mut run, 2);
    let stay = Input::Command(
        run.command_target(1),
        Command::Order { order_kind: Some(OrderKind::Stay), timeout_ticks: None },
    );
    run.sim.apply(run.now, stay);
    run.write("owner", Value::Entity(Some(PlayerId(7))));
    run.put_player(FAR);
    run.steps(100);
    assert_eq!([0, 1].map(|slot| (run.sim.npc(slot).life, run.sim.npc(slot).is_alive())), [(1, true); 2]);
    set_night(&mut run, false);
    settles_at(&mut run, 1);
    run.hit(0, 1000.0);
    set_night(&mut run, true);
    settles_at(&mut run, 2);
    assert_eq!(run.variable("owner"), Value::Entity(None));
}
