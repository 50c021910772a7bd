//! Each invalid item in a request gets its own typed error, and the rest of the request applies.

use game::error::{Code, Item};
use game::{Control, Order, control, order};

use super::harness::*;

const NAN: f32 = f32::NAN;

fn one_wolf() -> TestServers {
    TestServers::new(&format!(
        "{TWO_REGIONS}archetypes: {{ wolf: {{ sight: 0m }} }}\nspawners: [{{ archetype: wolf, area: [200, 200] }}]"
    ))
}

#[track_caller]
fn assert_errors(test: &mut TestServers, expected: impl Iterator<Item = (Item, Code, &'static str)>) {
    let (errors, expected) = (test.received(|response| &response.errors), Vec::from_iter(expected));
    for (error, (item, code, word)) in errors.iter().zip(&expected) {
        assert!(
            error.item == Some(*item) && error.code() == *code && error.message.contains(word),
            "{error:?} for {item:?}"
        );
    }
    assert_eq!(errors.len(), expected.len());
}

#[test]
fn each_invalid_command_has_its_code_and_names_its_field() {
    use Code::*;
    let mut test = one_wolf();
    let wolf = first_life(test.ids()[0]);
    let control = |kind: control::Kind, control| Kind::Control(Control { kind: kind.into(), ..control });
    let order = |kind, timeout_s| Kind::Order(Order { kind, timeout_s });
    let go_to = |x| order(point(x, 1.0).map(order::Kind::GoTo), 0.0);
    let spawn = game::Spawn { archetype: "wolf".into(), position: point(1.0, 1.0), ..Default::default() };
    let shot = game::Projectile {
        archetype: "wolf".into(),
        position: point(1.0, 1.0),
        heading: point(1.0, 0.0),
        ..Default::default()
    };
    let read = |space, min, max| {
        Kind::ReadArea(game::ReadArea { space, min: point(min, 0.0), max: point(max, 9.0) })
    };
    let blank = Control::default;
    let modifier = |seconds, strength| {
        Kind::Modifier(game::Modifier { name: "slow".into(), seconds, strength, ..Default::default() })
    };
    let noise = |x, radius| Kind::Noise(game::Noise { space: 0, position: point(x, 1.0), radius });
    let place = |x| {
        let value = Some(game::fact::Value::Place(game::Place { position: point(x, 1.0) }));
        game::Facts { facts: vec![game::Fact { name: "spot".into(), value }] }
    };
    let cases = [
        (wolf, Kind::Modifier(game::Modifier::default()), Invalid, "name"),
        (wolf, modifier(Some(-1.0), None), Invalid, "seconds"),
        (wolf, modifier(None, Some(0.0)), Invalid, "above 0"),
        (wolf, modifier(None, Some(1001.0)), Invalid, "strength"),
        (wolf, Kind::Revive(game::Revive { health: 1.5 }), Invalid, "health"),
        (wolf, order(Some(order::Kind::Route(String::new())), 0.0), Invalid, "name"),
        (wolf, noise(1.0, 1.0), Invalid, "no target"),
        (None, noise(1.0, 0.0), Invalid, "radius"),
        (None, noise(1.0, 1001.0), Invalid, "radius"),
        (None, noise(-1.0, 1.0), OutsideWorld, "position"),
        (wolf, Kind::WriteFacts(place(NAN)), NotANumber, "spot"),
        (None, Kind::WriteWorldFacts(place(1001.0)), OutsideWorld, "spot"),
        (wolf, Kind::Heal(game::Heal { amount: NAN }), NotANumber, "amount"),
        (wolf, Kind::Heal(game::Heal { amount: -1.0 }), Invalid, "at least 0"),
        (None, Kind::Heal(game::Heal { amount: 1.0 }), Invalid, "target"),
        (wolf, Kind::Threat(game::Threat { player: 1, amount: f32::INFINITY }), NotANumber, "amount"),
        (wolf, Kind::Threat(game::Threat { player: 0, amount: -1.0 }), Invalid, "player"),
        (wolf, Kind::Taunt(game::Taunt { player: 1, seconds: -1.0 }), Invalid, "seconds"),
        (None, Kind::Assist(game::Assist { healer: 1, healed: 2, amount: NAN }), NotANumber, "amount"),
        (wolf, Kind::Assist(game::Assist { healer: 1, healed: 2, amount: 1.0 }), Invalid, "no target"),
        (wolf, Kind::Control(Control { kind: 99, ..blank() }), Invalid, "kind"),
        (wolf, control(control::Kind::Stun, Control { seconds: NAN, ..blank() }), NotANumber, "seconds"),
        (wolf, control(control::Kind::Slow, Control { strength: 1.5, ..blank() }), Invalid, "strength"),
        (wolf, control(control::Kind::Knockback, Control { distance: 3.0, ..blank() }), Invalid, "from"),
        (wolf, order(None, 0.0), Invalid, "kind"),
        (wolf, order(Some(order::Kind::Follow(1)), NAN), NotANumber, "timeout_s"),
        (wolf, order(Some(order::Kind::Attack(game::Who::default())), 0.0), Invalid, "victim"),
        (wolf, go_to(NAN), NotANumber, "go_to"),
        (wolf, go_to(1001.0), OutsideWorld, "go_to"),
        (None, Kind::Despawn(game::Despawn {}), Invalid, "target"),
        (Some(Life::default()), Kind::ReadNpc(game::ReadNpc {}), Invalid, "target"),
        (None, read(0, NAN, 1.0), NotANumber, "min"),
        (None, read(0, 5.0, 1.0), Invalid, "max.x"),
        (None, read(0, -1000.0, 1001.0), Invalid, "2000"),
        (None, read(0, 1100.0, 1200.0), OutsideWorld, "outside"),
        (None, read(1, 0.0, 1.0), OutsideWorld, "no space 1"),
        (
            None,
            Kind::Spawn(game::Spawn { position: point(1.0, -1.0), ..spawn.clone() }),
            OutsideWorld,
            "position",
        ),
        (None, Kind::Spawn(game::Spawn { position: None, ..spawn.clone() }), Invalid, "position"),
        (None, Kind::Spawn(game::Spawn { space: 70_000, ..spawn.clone() }), OutsideWorld, "space 70000"),
        (None, Kind::Spawn(game::Spawn { size: 257, ..spawn.clone() }), Invalid, "size"),
        (None, Kind::Spawn(game::Spawn { heading: point(NAN, 0.0), ..spawn.clone() }), NotANumber, "heading"),
        (None, Kind::Spawn(game::Spawn { lifetime_s: 1e30, ..spawn }), Invalid, "lifetime_s"),
        (
            None,
            Kind::Projectile(game::Projectile { heading: point(0.0, 0.0), ..shot.clone() }),
            Invalid,
            "heading",
        ),
        (None, Kind::Projectile(game::Projectile { damage: Some(NAN), ..shot }), NotANumber, "damage"),
        (
            None,
            Kind::Door(game::DoorState { space: 3, name: "gate".into(), open: true }),
            OutsideWorld,
            "no space 3",
        ),
        (None, Kind::CreateInstance("x".repeat(65)), Invalid, "name"),
    ];
    let commands: Vec<Command> =
        cases.iter().map(|(target, kind, ..)| test.command(*target, kind.clone())).collect();
    let damage = vec![game::Damage { command: 1, target: wolf, amount: 5.0, ..Default::default() }];
    test.send(PlayRequest { commands: commands.clone(), damage, ..Default::default() });
    test.seconds(12);
    assert_errors(
        &mut test,
        commands
            .iter()
            .zip(cases)
            .map(|(command, (.., code, word))| (Item::Command(command.command), code, word)),
    );
    assert_eq!((test.received(|response| &response.outcomes).len(), test.outcome(1)), (1, Some(Applied)));
}

#[test]
fn each_invalid_player_has_its_code_and_names_its_field() {
    let mut test = one_wolf();
    let good = |id| player(id, 200.0, 200.0);
    let cases = [
        (good(0), Code::Invalid, "id"),
        (Player { position: None, ..good(1) }, Code::Invalid, "position"),
        (player(2, f32::INFINITY, 1.0), Code::NotANumber, "position"),
        (player(3, 1.0, 501.0), Code::OutsideWorld, "position"),
        (Player { space: 1, ..good(4) }, Code::OutsideWorld, "no space 1"),
        (Player { velocity: point(NAN, 0.0), ..good(5) }, Code::NotANumber, "velocity"),
        (Player { velocity: point(f32::MAX, f32::MAX), ..good(6) }, Code::Invalid, "velocity"),
        (Player { health_lost: NAN, ..good(7) }, Code::NotANumber, "health_lost"),
        (Player { stealth: 1.1, ..good(8) }, Code::Invalid, "stealth"),
        (Player { r#box: point(1.0, -1.0), ..good(9) }, Code::Invalid, "box.y"),
        (Player { faction: "elves".into(), ..good(10) }, Code::UnknownName, "\"elves\""),
    ];
    let players = cases
        .iter()
        .map(|(player, ..)| player.clone())
        .chain([Player { faction: "Players".into(), ..good(11) }]);
    test.send(PlayRequest { players: players.collect(), ..Default::default() });
    test.seconds(1);
    assert_errors(
        &mut test,
        cases.into_iter().map(|(player, code, word)| (Item::Player(player.id), code, word)),
    );
    assert_eq!(test.received(|response| &response.nearby)[0].player, 11);
}
