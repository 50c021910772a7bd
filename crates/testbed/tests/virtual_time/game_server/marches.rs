//! One command moves many groups, and takes effect once for each, whatever region holds the group.

use std::collections::BTreeMap;

use game::event::order_ended::Result as Ending;
use game::march::{Box as MarchBox, Goal};
use game::{March, error::Code, refusal::Reason};

use super::harness::*;

/// Sixty runners stand on both sides of the border, and sixty more cross it every few seconds.
const RUNNERS: &str = "
routes: { road: { waypoints: [[485, 250], [515, 250]] } }
archetypes:
  runner: { sight: 0m, wander: 0m, walk: 10m/s, run: 10m/s, keep_apart: false, always_awake: true }
  statue: { sight: 0m, wander: 0m }
spawners:
  - { name: idlers, archetype: runner, area: { from: [400, 100], to: [600, 140] }, groups: 30, size: 2 }
  - { name: pacers, archetype: runner, route: road, groups: 60 }
  - { name: statues, archetype: statue, area: [450, 50] }";
const CAMP: Rect = Rect { min: Vec2::new(700.0, 380.0), max: Vec2::new(740.0, 420.0) };

fn start(options: ClusterOptions) -> TestServers {
    TestServers::with(&format!("{TWO_REGIONS}{RUNNERS}"), options)
}

fn corners(rect: Rect) -> MarchBox {
    MarchBox { min: point(rect.min.x, rect.min.y), max: point(rect.max.x, rect.max.y) }
}

fn runners_to(rect: Rect) -> March {
    let goal = Some(Goal::Area(corners(rect)));
    March { goal, archetype: "runner".to_owned(), report_ends: true, ..March::default() }
}

/// How many groups have reported each result for a command. A repeated event counts once.
fn endings(test: &mut TestServers, command: &Command) -> BTreeMap<Ending, usize> {
    let events = test.received(|response| &response.events).into_iter();
    let by_id: BTreeMap<u64, Ending> = events
        .filter_map(|event| match event.kind? {
            game::event::Kind::OrderEnded(ended) if ended.command == command.command => {
                Some((event.id, ended.result()))
            }
            _ => None,
        })
        .collect();
    by_id.into_values().fold(BTreeMap::new(), |mut counts, result| {
        *counts.entry(result).or_default() += 1;
        counts
    })
}

/// A group that was ordered twice would report `Replaced` too, and a group that was missed would report nothing.
#[track_caller]
fn assert_each_group_arrives_once(test: &mut TestServers, command: &Command, groups: usize) {
    test.until("every group has arrived", |test| endings(test, command).get(&Ending::Done) >= Some(&groups));
    test.seconds(2);
    assert_eq!(endings(test, command), [(Ending::Done, groups)].into());
}

#[test]
fn each_group_is_ordered_once_while_groups_cross_borders_on_a_bad_bus() {
    for (seed, churn) in [(1, false), (2, false), (3, true)] {
        let mut test = start(ClusterOptions { seed, churn, ..Default::default() });
        test.cluster.bus = BAD_BUS;
        test.seconds(2);
        let command = test.command(None, Kind::March(runners_to(CAMP)));
        assert_eq!(test.submit_and_wait(&command).result(), Applied);
        test.cluster.bus = NetworkFaults::default();
        assert_each_group_arrives_once(&mut test, &command, 90);
        assert_eq!(test.outcomes_of(&command).len(), 1);
    }
}

#[test]
fn a_march_survives_a_takeover_and_a_push_and_its_repeat_changes_nothing() {
    let mut test = start(ClusterOptions { gateways: 2, ..Default::default() });
    let command = test.command(None, Kind::March(runners_to(CAMP)));
    assert_eq!(test.submit_and_wait(&command).result(), Applied);
    test.crash_owner_of(0);
    test.connect_server(1, "test");
    assert_eq!(test.submit_and_wait(&command).result(), Applied);
    test.cluster
        .push(world(&format!("{TWO_REGIONS}{}", RUNNERS.replace("run: 10m/s", "run: 12m/s"))))
        .unwrap();
    assert_each_group_arrives_once(&mut test, &command, 90);
}

#[test]
fn a_march_wakes_dormant_regions_and_its_npcs_stay_where_they_arrive() {
    let yaml = format!(
        "{TWO_REGIONS}{}",
        RUNNERS.replace(", always_awake: true", "").replace("route: road", "area: [9, 9]")
    );
    let mut test = TestServers::new(&yaml);
    test.until("all is dormant", |test| test.cluster.groups().next().is_none());
    let march = March { spawner: "idlers".to_owned(), archetype: String::new(), ..runners_to(CAMP) };
    let command = test.command(None, Kind::March(march));
    assert_eq!(test.submit_and_wait(&command).result(), Applied);
    assert_each_group_arrives_once(&mut test, &command, 30);
    test.report(player(1, 720.0, 370.0));
    test.seconds(15);
    assert_eq!(test.read_area(0, [CAMP.min, CAMP.max].map(|it| it.to_array())).len(), 60);
}

#[test]
fn a_march_within_a_box_leaves_alone_the_groups_that_enter_the_box_later() {
    let mut test = start(ClusterOptions::default());
    let east = Rect::new(at(500.0, 0.0), at(1000.0, 200.0));
    let to_east = March {
        spawner: "statues".to_owned(),
        archetype: String::new(),
        ..runners_to(Rect::around(at(520.0, 50.0), 2.0))
    };
    test.apply(None, Kind::March(to_east));
    let statue = *test.ids().last().unwrap();
    test.until("it nears the border", |test| test.npc(statue).motion.ground(test.cluster.now()).x > 495.0);
    test.apply(
        None,
        Kind::March(March { within: Some(corners(east)), archetype: String::new(), ..runners_to(CAMP) }),
    );
    test.seconds(12);
    let (region, _, members) = test.find(statue).unwrap();
    assert!(region == RegionId(1) && members[0].march().is_none() && members[0].motion.to().y < 60.0);
}

#[test]
fn a_march_works_in_an_instance() {
    let crypt =
        "maps: { crypt: { instanced: true, size: 60m, spawners: [{ archetype: runner, area: [5, 5] }] } }";
    let mut test = TestServers::new(&format!("{TWO_REGIONS}{crypt}{RUNNERS}"));
    let space = test.apply(None, Kind::CreateInstance("crypt".to_owned())).space;
    let command =
        test.command(None, Kind::March(March { space, ..runners_to(Rect::around(at(50.0, 50.0), 3.0)) }));
    assert_eq!(test.submit_and_wait(&command).result(), Applied);
    assert_each_group_arrives_once(&mut test, &command, 1);
}

#[test]
fn a_bad_march_is_an_error_or_is_refused() {
    let mut test = start(ClusterOptions::default());
    let good = runners_to(CAMP);
    let area = |min, max| Some(Goal::Area(MarchBox { min, max }));
    for (march, code) in [
        (March { goal: None, ..good.clone() }, Code::Invalid),
        (March { goal: Some(Goal::Player(0)), ..good.clone() }, Code::Invalid),
        (March { archetype: String::new(), ..good.clone() }, Code::Invalid),
        (March { goal: area(point(9.0, 9.0), point(1.0, 1.0)), ..good.clone() }, Code::Invalid),
        (March { goal: area(point(f32::NAN, 9.0), point(1.0, 1.0)), ..good.clone() }, Code::NotANumber),
        (March { goal: area(point(5e3, 5e3), point(6e3, 6e3)), ..good.clone() }, Code::OutsideWorld),
        (March { within: Some(MarchBox::default()), ..good.clone() }, Code::Invalid),
        (March { space: 7, ..good.clone() }, Code::OutsideWorld),
        (March { timeout_s: -1.0, ..good.clone() }, Code::Invalid),
        (March { npcs: vec![1; 16_385], ..good.clone() }, Code::OverLimit),
    ] {
        test.clear_responses();
        let command = test.command(None, Kind::March(march));
        test.submit(&command);
        test.tick();
        assert_eq!(
            test.received(|response| &response.errors).iter().map(|it| it.code()).collect::<Vec<_>>(),
            [code]
        );
    }
    let refusal =
        test.execute(None, Kind::March(March { spawner: "nobody".to_owned(), ..good.clone() })).refusal;
    assert_eq!(refusal.unwrap().reason(), Reason::UnknownSpawner);

    let everywhere = Rect::around(Vec2::ZERO, f32::MAX);
    let command = test
        .command(None, Kind::March(March { within: Some(corners(everywhere)), ..runners_to(everywhere) }));
    assert_eq!(test.submit_and_wait(&command).result(), Applied);
    test.until("a group has arrived", |test| !endings(test, &command).is_empty());
}

#[test]
fn long_lists_are_limited_while_they_are_under_way() {
    let mut test = start(ClusterOptions::default());
    let long = Kind::March(March { npcs: vec![1; 16_384], ..runners_to(CAMP) });
    test.cluster.bus.loss = 1.0;
    for _ in 0..33 {
        let command = test.command(None, long.clone());
        test.submit(&command);
    }
    test.tick();
    let errors = test.received(|response| &response.errors);
    assert_eq!(errors.iter().map(|it| it.code()).collect::<Vec<_>>(), [Code::OverLimit]);
}
