//! Every command, from a game server's request to its effect.

use game::refusal::Reason;
use game::{Control, Order, Spawn, Who, control, order, who};
use throng_proto::coordinator::RegionState;

use super::harness::*;

const RANGE: &str = "view: 60m
walls: [{ from: [100, 100], to: [120, 120] }]
archetypes:
  ox:
    health: 1000
    sight: 0m
    wander: 0m
    run: 8m/s
    leash: none
    alert: 10min
    variables: { temper: 3 }
    settings: { flee_below: 0%, stun_above: 100% }
  rock: { extends: ox, immune: all }
  hound: { extends: std.companion, sight: 0m, leash: 12m }
  bolt: { projectile: { damage: 10 }, run: 30m/s, lifetime: 2s }
spawners: [{ archetype: ox, area: [480, 250], spread: 1m, respawn: 5s }]
maps: { cellar: { size: 60m }, crypt: { instanced: true, size: 30m } }";

const WHOLE_MAP: [[f32; 2]; 2] = [[0.0, 0.0], [1000.0, 500.0]];

fn range() -> (TestServers, Option<Life>) {
    let test = TestServers::new(&format!("{TWO_REGIONS}{RANGE}"));
    let ox = first_life(test.ids()[0]);
    (test, ox)
}

fn id(life: Option<Life>) -> NpcId {
    NpcId(life.unwrap().npc)
}

fn spawn(archetype: &str, x: f32, y: f32) -> Spawn {
    Spawn { archetype: archetype.to_owned(), position: point(x, y), ..Spawn::default() }
}

fn control(kind: control::Kind, seconds: f32) -> Control {
    Control { kind: kind.into(), seconds, ..Control::default() }
}

fn threat(player: u64, amount: f32) -> Kind {
    Kind::Threat(game::Threat { player, amount })
}

fn details(test: &mut TestServers, npc: Option<Life>) -> game::npc::Details {
    test.apply(npc, Kind::ReadNpc(game::ReadNpc {})).npcs.remove(0).details.unwrap()
}

fn as_who(player: u64) -> Option<Who> {
    Some(Who { kind: Some(who::Kind::Player(player)) })
}

fn threat_of(details: &game::npc::Details, player: u64) -> f32 {
    details.threats.iter().find(|threat| threat.who == as_who(player)).map_or(0.0, |threat| threat.amount)
}

fn place(test: &TestServers, npc: Option<Life>) -> Vec2 {
    test.npc(id(npc)).motion.ground(test.cluster.now())
}

#[test]
fn damage_healing_threat_taunt_and_assist_all_show_in_a_read() {
    let (mut test, ox) = range();
    (1..=3).for_each(|id| test.report(player(id, 480.0 + id as f32, 252.0)));
    test.seconds(1);
    let damage = vec![game::Damage {
        command: 1,
        target: ox,
        amount: 300.0,
        attacker: 1,
        threat: Some(100.0),
        ..Default::default()
    }];
    test.send(PlayRequest { damage, ..Default::default() });
    test.tick();
    test.apply(ox, Kind::Heal(game::Heal { amount: 50.0 }));
    test.apply(ox, threat(2, 40.0));
    test.apply(None, Kind::Assist(game::Assist { healer: 3, healed: 1, amount: 60.0 }));
    let read = details(&mut test, ox);
    assert_eq!((read.health_points, read.target, &*read.variables[0].name), (750.0, as_who(1), "temper"));
    assert_eq!([1, 2].map(|player| threat_of(&read, player)), [100.0, 40.0]);
    assert!((1.0..=60.0).contains(&threat_of(&read, 3)), "{read:?}");

    test.apply(ox, Kind::Taunt(game::Taunt { player: 2, seconds: 3.0 }));
    test.tick();
    let read = details(&mut test, Some(Life { life: 0, ..ox.unwrap() }));
    assert_eq!((read.target, threat_of(&read, 2)), (as_who(2), 100.0));
}

#[test]
fn player_removed_and_reported_in_one_request_inherits_no_threat() {
    let (mut test, ox) = range();
    test.report(player(1, 482.0, 250.0));
    test.seconds(1);
    test.apply(ox, threat(1, 500.0));
    test.send(PlayRequest {
        removed_players: vec![1],
        players: vec![player(1, 482.0, 250.0)],
        ..Default::default()
    });
    test.seconds(1);
    assert_eq!(threat_of(&details(&mut test, ox), 1), 0.0);
}

#[test]
fn slow_that_expires_on_a_moving_npc_gives_the_client_its_new_speed() {
    let (mut test, ox) = range();
    let client = test.join_player(player(1, 440.0, 250.0));
    test.seconds(1);
    test.apply(ox, Kind::Control(Control { strength: 0.75, ..control(control::Kind::Slow, 4.0) }));
    test.apply(ox, Kind::Order(Order { kind: point(400.0, 240.0).map(order::Kind::GoTo), timeout_s: 0.0 }));
    test.internet = BAD_INTERNET;
    let speeds = [2, 4].map(|seconds| {
        test.seconds(seconds);
        let (now, truth) = (test.cluster.now(), place(&test, ox));
        let segment = test.entity_in_view(client, id(ox)).unwrap().segment();
        assert!(segment.ground(now) == truth && segment.arrival() > now);
        segment.speed().metres_per_second()
    });
    assert_eq!(speeds, [2.0, 8.0]);
}

#[test]
fn stun_and_root_hold_an_npc_and_a_knockback_is_drawn_as_a_quick_slide() {
    let (mut test, ox) = range();
    let client = test.join_player(player(1, 440.0, 250.0));
    test.seconds(1);
    let mut view_checker = ViewChecker::new(&mut test, client, &[id(ox)]);
    let home = place(&test, ox);
    let knockback = Control {
        from: point(home.x + 1.0, home.y),
        distance: 8.0,
        ..control(control::Kind::Knockback, 0.0)
    };
    let knockback = test.command(ox, Kind::Control(knockback));
    test.submit(&knockback);
    let mut farthest_m = 0.0_f32;
    for _ in 0..10 {
        view_checker.watch(&mut test);
        farthest_m = farthest_m.max(home.x - place(&test, ox).x);
    }
    assert!(
        (7.9..8.1).contains(&farthest_m) && (1.0..6.0).contains(&view_checker.longest_step_m),
        "{farthest_m} {}",
        view_checker.longest_step_m
    );

    test.apply(ox, threat(1, 10.0));
    for kind in [control::Kind::Stun, control::Kind::Root] {
        test.apply(ox, Kind::Control(control(kind, 3.0)));
        let held = place(&test, ox);
        test.seconds(2);
        assert_eq!(place(&test, ox), held);
        test.seconds(2);
        assert!(place(&test, ox).x < held.x - 2.0);
    }
}

#[test]
fn spawned_group_can_be_commanded_at_once_in_any_space_and_a_dormant_region_wakes_for_it() {
    let (mut test, _) = range();
    test.until("all is dormant", |test| {
        test.cluster.status().regions.iter().all(|region| region.state() == RegionState::Dormant)
    });
    let crypt = test.apply(None, Kind::CreateInstance("crypt".into())).space;
    for space in [0, 1, crypt] {
        let spawned =
            test.apply(None, Kind::Spawn(Spawn { space, size: 3, ..spawn("OX", 15.0, 15.0) })).spawned;
        test.apply(Some(spawned[0]), Kind::Despawn(game::Despawn {}));
        test.seconds(1);
        let there = test.read_area(space, [[0.0, 0.0], [30.0, 30.0]]);
        assert_eq!(
            there.iter().map(|npc| Life { npc: npc.id, life: npc.life }).collect::<Vec<_>>(),
            spawned[1..]
        );
    }
    assert_eq!(test.received(|response| &response.deaths), []);
}

#[test]
fn command_that_does_not_suit_the_world_is_refused_with_its_reason() {
    let (mut test, _) = range();
    let rock = test.apply(None, Kind::Spawn(spawn("rock", 20.0, 20.0))).spawned.pop();
    let shot = game::Projectile {
        archetype: "ox".into(),
        position: point(1.0, 1.0),
        heading: point(1.0, 0.0),
        ..Default::default()
    };
    let cases = [
        (None, Kind::Spawn(spawn("unicorn", 20.0, 20.0)), Reason::UnknownArchetype),
        (None, Kind::Spawn(spawn("ox", 110.0, 110.0)), Reason::Blocked),
        (None, Kind::Projectile(shot), Reason::UnknownArchetype),
        (rock, Kind::Control(control(control::Kind::Stun, 1.0)), Reason::Immune),
    ];
    for (target, kind, reason) in cases {
        assert_eq!(test.execute(target, kind).refusal.map(|refusal| refusal.reason()), Some(reason));
    }
    let next_life = rock.map(|rock| Life { life: rock.life + 1, ..rock });
    assert_eq!(
        test.execute(next_life, Kind::Heal(game::Heal { amount: 1.0 })).result(),
        outcome::Result::StaleLife
    );
}

#[test]
fn projectile_fired_across_a_border_kills_in_its_players_name() {
    let (mut test, ox) = range();
    test.report(player(1, 520.0, 250.0));
    test.seconds(1);
    let (position, heading) = (point(515.0, place(&test, ox).y), point(-1.0, 0.0));
    let shot = game::Projectile {
        archetype: "bolt".into(),
        space: 0,
        position,
        heading,
        player: 1,
        damage: Some(5000.0),
    };
    assert_eq!(test.apply(None, Kind::Projectile(shot)).spawned.len(), 1);
    test.seconds(3);
    let death = test.received(|response| &response.deaths).remove(0);
    assert_eq!(
        (death.id, death.killer, death.shares[0].who, death.shares[0].damage),
        (ox, 1, as_who(1), 1000.0)
    );
}

#[test]
fn pet_snaps_to_an_owner_who_jumps_a_little_and_follows_them_to_another_map_exactly_once() {
    let (mut test, _) = range();
    let (owner, stranger) =
        (test.join_player(player(1, 200.0, 250.0)), test.join_player(player(2, 200.0, 230.0)));
    let pet =
        id(test.apply(None, Kind::Spawn(Spawn { owner: 1, ..spawn("hound", 201.0, 250.0) })).spawned.pop());
    test.seconds(3);
    let mut view_checker = ViewChecker::new(&mut test, stranger, &[pet]);
    test.place(1, at(214.0, 250.0));
    (0..15).for_each(|_| view_checker.watch(&mut test));
    assert!(view_checker.longest_step_m > 10.0, "{}", view_checker.longest_step_m);

    test.scripted_players.clear();
    test.report(Player { space: 1, ..player(1, 30.0, 30.0) });
    for _ in 0..40 {
        test.tick();
        assert!(test.entity_in_view(stranger, pet).is_none_or(|pet| pet.segment().to().x > 190.0));
    }
    assert!(test.entity_in_view(owner, pet).is_some() && test.entity_in_view(stranger, pet).is_none());
    assert_eq!([0, 1].map(|space| test.read_area(space, [[0.0, 0.0], [400.0, 400.0]]).len()), [0, 1]);
}

/// The ox chases a player back and forth over the border, on a faulty bus, while nodes die and each command is
/// repeated.
fn repeat_through_faults(
    seed: u64,
    command: impl Fn(Option<Life>) -> (Option<Life>, Kind),
) -> (TestServers, Option<Life>) {
    let mut test = TestServers::with(
        &format!("{TWO_REGIONS}{RANGE}"),
        ClusterOptions { seed, gateways: 2, ..Default::default() },
    );
    let ox = first_life(test.ids()[0]);
    test.report(player(1, 478.0, 250.0));
    test.report(player(2, 500.0, 240.0));
    test.seconds(1);
    let damage = vec![game::Damage {
        command: 1,
        target: ox,
        amount: 500.0,
        attacker: 1,
        threat: Some(1000.0),
        ..Default::default()
    }];
    test.send(PlayRequest { damage, ..Default::default() });
    test.seconds(1);
    let (reporter, sender) = (test.game, test.connect_server(1, "speaker"));
    test.cluster.bus = NetworkFaults { loss: 0.1, ..BAD_BUS };
    let (mut sent, mut regions) = (Vec::new(), Vec::new());
    for tick in 0..400 {
        test.player(1).velocity = point(if tick / 80 % 2 == 0 { 6.0 } else { -6.0 }, 0.0);
        if tick % 10 == 0 && sent.len() < 30 {
            let (target, kind) = command(ox);
            sent.push(test.command(target, kind));
        }
        sent.iter()
            .rev()
            .take(2)
            .filter(|_| tick < 310 && tick % 3 == 0)
            .for_each(|command| test.submit(command));
        regions.extend(test.find(id(ox)).map(|(region, ..)| region));
        if tick == 101 || tick == 221 {
            test.crash_owner_of(regions[regions.len() - 1].0);
        }
        test.tick();
    }
    regions.dedup();
    assert!(regions.len() > 2, "{regions:?}");
    for command in &sent {
        let answers = test.outcomes_of(command);
        assert!(
            answers[0].result() == Applied && answers.iter().all(|answer| *answer == answers[0]),
            "{answers:?}"
        );
    }
    (test.cluster.bus, test.game) = (NetworkFaults::default(), reporter);
    test.player(1).velocity = None;
    test.disconnect_server(sender);
    (test, ox)
}

#[test]
fn healing_and_threat_take_effect_once_across_loss_handoffs_and_crashes() {
    for seed in 1..=3 {
        let (mut test, ox) = repeat_through_faults(seed, |ox| (ox, Kind::Heal(game::Heal { amount: 2.0 })));
        assert_eq!(details(&mut test, ox).health_points, 560.0, "seed {seed}");
        let (mut test, ox) = repeat_through_faults(seed, |ox| (ox, threat(1, 2.0)));
        assert_eq!(threat_of(&details(&mut test, ox), 1), 1060.0, "seed {seed}");
    }
}

#[test]
fn assist_counts_at_most_once_across_loss_handoffs_and_crashes() {
    let assist = |amount| Kind::Assist(game::Assist { healer: 2, healed: 1, amount });
    for seed in 1..=3 {
        let (mut test, ox) = repeat_through_faults(seed, |_| (None, assist(2.0)));
        let earned = threat_of(&details(&mut test, ox), 2);
        test.apply(None, assist(60.0));
        let due = threat_of(&details(&mut test, ox), 2) - earned;
        assert!(earned <= due && earned > due * 0.7, "{earned} of {due} with seed {seed}");
    }
}

#[test]
fn spawn_takes_effect_once_across_loss_and_crashes() {
    for seed in 1..=3 {
        let (mut test, _) = repeat_through_faults(seed, |_| (None, Kind::Spawn(spawn("rock", 499.0, 300.0))));
        assert_eq!(test.read_area(0, WHOLE_MAP).len(), 31, "seed {seed}");
        assert!(test.cluster.audit().is_clean(), "seed {seed}");
    }
}
