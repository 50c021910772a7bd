//! Several maps, instances of one, and doors.

use game::error::{Code, Item};
use game::refusal::Reason;
use game::{DoorState, Instance};
use throng_client::SpaceId;

use super::harness::*;

const KEEP: &str = "size: 200m\ngame: { mode: siege }
doors: { Gate: { from: [30, 18], to: [31, 22] }, postern: { from: [60, 18], to: [61, 22], open: true } }
archetypes: { hen: { sight: 0m, wander: 0m }, rat: { sight: 0m, wander: 0m }, ghoul: { health: 70, sight: 0m, wander: 0m } }
spawners: [{ archetype: hen, groups: 1500 }]
maps:
  cellar: { size: [80m, 40m], regions: { columns: 2, rows: 1 }, spawners: [{ archetype: rat, groups: 4 }] }
  crypt:
    instanced: true
    size: 30m
    doors: { lid: { from: [20, 10], to: [21, 12] } }
    spawners: [{ archetype: ghoul, area: [10, 10], spread: 2m, size: 2, respawn: never }]";

fn archetypes_seen(test: &mut TestServers, client: ClientIndex) -> Vec<String> {
    let session = test.session(client);
    let npcs = session.view().entities().filter(|entity| matches!(entity.id(), EntityId::Npc(_)));
    let mut names: Vec<String> = npcs
        .map(|npc| session.welcome().unwrap().archetypes[usize::from(npc.vitals().archetype)].clone())
        .collect();
    names.sort();
    names.dedup();
    names
}

fn shut_doors(test: &mut TestServers, client: ClientIndex) -> Vec<String> {
    test.session(client).view().space_info().unwrap().shut_doors.clone()
}

fn door(space: u32, name: &str, open: bool) -> DoorState {
    DoorState { space, name: name.to_owned(), open }
}

fn create_crypt(test: &mut TestServers) -> u32 {
    test.apply(None, Kind::CreateInstance("Crypt".into())).space
}

#[test]
fn welcome_describes_the_world_and_comes_again_after_a_push() {
    let mut test = TestServers::new(KEEP);
    test.cluster.push(world(&KEEP.replace("health: 70", "health: 90"))).unwrap();
    test.seconds(1);
    let game = test.game;
    let welcomes: Vec<_> =
        test.game(game).responses.iter().filter_map(|response| response.welcome.clone()).collect();
    let ghoul_health =
        |welcome: &game::Welcome| welcome.archetypes.iter().find(|kind| kind.name == "ghoul").unwrap().health;
    assert_eq!(welcomes.iter().map(ghoul_health).collect::<Vec<_>>(), [70.0, 90.0]);
    let maps: Vec<_> = welcomes[0].maps.iter().map(|map| (&*map.name, map.size, map.instanced)).collect();
    assert_eq!(
        maps,
        [
            ("main", point(200.0, 200.0), false),
            ("cellar", point(80.0, 40.0), false),
            ("crypt", point(30.0, 30.0), true)
        ]
    );
    assert_eq!((welcomes[0].max, &*welcomes[0].settings["mode"]), (point(200.0, 200.0), "siege"));
}

#[test]
fn each_space_has_its_own_bounds() {
    let mut test = TestServers::new(KEEP);
    let players = [(1, 0), (2, 1), (3, 2)].map(|(id, space)| Player { space, ..player(id, 20.0, 100.0) });
    test.send(PlayRequest { players: players.to_vec(), ..Default::default() });
    test.tick();
    let errors: Vec<_> = test
        .received(|response| &response.errors)
        .iter()
        .map(|error| (error.item.unwrap(), error.code()))
        .collect();
    assert_eq!(errors, [2, 3].map(|id| (Item::Player(id), Code::OutsideWorld)));
}

#[test]
fn client_never_holds_one_spaces_npcs_with_another_spaces_map_however_bad_its_network() {
    let mut test = TestServers::new(KEEP);
    test.internet = BAD_INTERNET;
    let client = test.join_player(player(1, 20.0, 20.0));
    for (space, ticks) in [(0, 80), (1, 30), (0, 2), (1, 1), (0, 80), (1, 40)] {
        test.player(1).space = space;
        for _ in 0..ticks {
            test.tick();
            let view = test.session(client).view();
            let (space, info) = (view.space(), view.space_info().map(|info| info.map.clone()));
            let (map, native) = [("main", "hen"), ("cellar", "rat")][space.0 as usize];
            assert!(info.is_none_or(|info| info == map));
            assert!(archetypes_seen(&mut test, client).iter().all(|name| name == native));
        }
    }
    let view = test.session(client).view();
    assert_eq!((view.space(), view.space_info().unwrap().size, view.len()), (SpaceId(1), at(80.0, 40.0), 5));
}

#[test]
fn player_that_changes_space_leaves_other_views_at_once_and_is_never_shown_where_it_went() {
    let mut test = TestServers::new(&KEEP.replace("1500", "1"));
    let (watcher, traveller) = (test.join_player(player(1, 100.0, 100.0)), EntityId::Player(PlayerId(2)));
    test.report(player(2, 110.0, 100.0));
    test.seconds(2);
    let updates = |test: &mut TestServers| {
        let of_it = [Event::Entered, Event::Changed, Event::Left].map(|event| event(traveller));
        test.take_events(watcher).into_iter().filter(|event| of_it.contains(event)).collect::<Vec<_>>()
    };
    updates(&mut test);
    test.report(Player { space: 1, ..player(2, 5.0, 5.0) });
    test.tick();
    assert_eq!(updates(&mut test), [Event::Left(traveller)]);
    test.report(player(2, 110.0, 100.0));
    test.seconds(2);
    assert_eq!(updates(&mut test), [Event::Entered(traveller)]);
}

#[test]
fn door_that_moves_is_told_to_the_clients_there_and_to_every_game_server_present_or_future() {
    let mut test =
        TestServers::with(&KEEP.replace("1500", "1"), ClusterOptions { gateways: 2, ..Default::default() });
    let (here, below) = (
        test.join_player(player(1, 20.0, 20.0)),
        test.join_player(Player { space: 1, ..player(2, 20.0, 20.0) }),
    );
    let (first, other) = (test.game, test.connect_server(1, "other"));
    test.seconds(1);
    assert_eq!(shut_doors(&mut test, here), ["Gate"]);
    test.take_events(below);

    test.cluster.bus = BAD_BUS;
    let (stale, open) = (
        test.command(None, Kind::Door(door(0, "gate", false))),
        test.command(None, Kind::Door(door(0, "gate", true))),
    );
    assert_eq!([open, stale].map(|command| test.submit_and_wait(&command).result()), [Applied; 2]);
    test.apply(None, Kind::Door(door(0, "postern", false)));
    test.seconds(5);
    assert_eq!(shut_doors(&mut test, here), ["postern"]);
    assert!(!test.take_events(below).contains(&Event::DoorsMoved));
    let late = test.connect_server(0, "late");
    test.tick();
    for game in [first, other, late] {
        let mut doors = test.received_by(game, |response| &response.doors);
        doors.sort_by_key(|door| door.name.clone());
        assert_eq!(doors, [door(0, "Gate", true), door(0, "postern", false)]);
    }
    assert_eq!(
        test.execute(None, Kind::Door(door(1, "gate", true))).refusal.unwrap().reason(),
        Reason::UnknownDoor
    );
}

#[test]
fn each_instance_has_its_own_npcs_players_and_doors_from_the_moment_that_it_is_answered() {
    let mut test = TestServers::new(KEEP);
    test.cluster.bus = BAD_BUS;
    let entered = [1, 2].map(|id| {
        let space = create_crypt(&mut test);
        (space, test.join_player(Player { space, ..player(id, 5.0, 5.0) }))
    });
    test.apply(None, Kind::Door(door(entered[0].0, "lid", true)));
    test.seconds(8);
    assert_eq!(test.received(|response| &response.errors), []);
    let begun = entered.map(|(space, _)| Instance { space, map: "crypt".into(), ended: false });
    assert_eq!(test.received(|response| &response.instances), begun);
    assert_eq!(entered.map(|(_, client)| shut_doors(&mut test, client).len()), [0, 1]);
    let seen =
        entered.map(|(_, client)| test.session(client).view().entities().map(Entity::id).collect::<Vec<_>>());
    assert!(
        seen[0].len() == 3 && seen[1].len() == 3 && seen[0].iter().all(|id| !seen[1].contains(id)),
        "{seen:?}"
    );

    test.connect_server(0, "late");
    test.tick();
    assert_eq!(test.received(|response| &response.instances), begun);
}

#[test]
fn ended_instance_loses_its_players_and_their_game_server_is_told_but_loses_no_death() {
    let mut test = TestServers::new(KEEP);
    let space = create_crypt(&mut test);
    let client = test.join_player(Player { space, ..player(1, 5.0, 5.0) });
    test.seconds(2);
    let ghoul = test.read_area(space, [[0.0, 0.0], [30.0, 30.0]]).remove(0);
    let hit = test.hit(1, NpcId(ghoul.id), ghoul.life, 1000.0);
    test.until("it is dead", |test| test.outcome(hit) == Some(Applied));
    test.players.clear();
    let destroy = test.command(None, Kind::DestroyInstance(space));
    test.submit(&destroy);
    test.seconds(2);
    assert_eq!(test.outcomes_of(&destroy)[0].result(), Applied);
    assert_eq!(
        test.received(|response| &response.instances).pop(),
        Some(Instance { space, map: "crypt".into(), ended: true })
    );
    let error = test.received(|response| &response.errors).remove(0);
    assert_eq!((error.item, error.code()), (Some(Item::Player(1)), Code::OutsideWorld));
    assert!(test.session(client).view().is_empty());

    test.clear_responses();
    test.seconds(2);
    let acknowledged_deaths = vec![test.received(|response| &response.deaths)[0].id.unwrap()];
    test.send(PlayRequest { acknowledged_deaths, ..Default::default() });
    test.seconds(3);
    assert!(test.cluster.status().regions.iter().all(|region| region.shape.unwrap().region != space));
    test.report(Player { space: 1, ..player(1, 5.0, 5.0) });
    test.seconds(1);
    assert_eq!(archetypes_seen(&mut test, client), ["rat"]);
}

#[test]
fn repeated_command_makes_one_instance_and_a_wrong_one_is_refused() {
    let mut test = TestServers::new(KEEP);
    test.cluster.bus = BAD_BUS;
    let create = test.command(None, Kind::CreateInstance("crypt".into()));
    assert_eq!(test.submit_and_wait(&create), test.submit_and_wait(&create));
    test.seconds(5);
    assert_eq!(test.received(|response| &response.instances).len(), 1);
    let reasons = [Kind::CreateInstance("cellar".into()), Kind::DestroyInstance(1)]
        .map(|kind| test.execute(None, kind).refusal.unwrap().reason());
    assert_eq!(reasons, [Reason::UnknownMap, Reason::UnknownInstance]);
}
