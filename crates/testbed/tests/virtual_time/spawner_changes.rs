//! Pushes that add, remove, rename, move and resize spawners, and that add and remove maps and archetypes.

use std::collections::BTreeSet;

use game::command::Kind;

use crate::harness::*;

const PACK: &str =
    "{ name: pack, archetype: wolf, area: [100, 250], groups: 2, size: 3, spread: 6m, respawn: 1h }";

fn with(spawners: &str) -> String {
    format!(
        "{TWO_REGIONS}archetypes:
  wolf: {{ sight: 0m, wander: 2m, corpse: 1h, settings: {{ flee_below: 0% }} }}
  imp: {{ sight: 0m, wander: 0m }}
spawners: [{spawners}]
"
    )
}

#[track_caller]
fn push(test: &mut TestGame, yaml: &str) {
    test.cluster.push(world(yaml)).unwrap();
    assert_exact(test);
}

/// The audit must be exact at every moment, even before regions have taken a push.
#[track_caller]
fn assert_exact(test: &TestGame) {
    let audit = test.cluster.audit();
    assert!(audit.is_clean() && audit.npcs >= test.ids().len() as u64, "{audit:?}");
}

/// Runs until every region has taken the last push.
fn settle(test: &mut TestGame) {
    test.until("the push has taken effect", |test| {
        assert_exact(test);
        let audit = test.cluster.audit();
        audit.arriving + audit.leaving == 0 && test.cluster.status().npcs == audit.npcs
    });
}

fn kill(test: &mut TestGame, npc: NpcId) {
    let command = test.hit(0, npc, 1, 1000.0);
    assert_eq!(test.await_outcome(command).result(), outcome::Result::Applied);
}

fn spawn_imp(test: &mut TestGame, space: u32) -> NpcId {
    let spawn = game::Spawn {
        archetype: "imp".to_owned(),
        space,
        position: Some(at(20.0, 20.0).extend(0.0).into()),
        ..Default::default()
    };
    NpcId(test.apply(Kind::Spawn(spawn)).spawned[0].npc)
}

/// Compares only which NPCs are in view, because a client's wanderers are a tick behind the server's.
fn shows_the_right_npcs(test: &mut TestGame, client: ClientIndex) -> bool {
    test.view_differences(client, 1).iter().all(|difference| difference.ends_with("to the server"))
}

fn until_dormant(test: &mut TestGame) {
    test.until("all are dormant", |test| {
        test.cluster.status().regions.iter().all(|it| it.state() == RegionState::Dormant)
    });
}

#[test]
fn added_npcs_appear_and_removed_npcs_go_whether_or_not_their_regions_are_dormant() {
    for is_dormant in [false, true] {
        let mut test = TestGame::new(&with(PACK));
        if is_dormant {
            until_dormant(&mut test);
        }
        push(&mut test, &with("{ name: east, archetype: imp, area: [900, 250], groups: 4 }"));
        settle(&mut test);
        assert_eq!(test.cluster.status().npcs, 4);
        let client = test.join(1, at(900.0, 250.0));
        test.seconds(2);
        assert_eq!((test.npcs_in_view(client), test.view_differences(client, 1)), (4, Vec::new()));
    }
}

#[test]
fn push_wakes_only_the_dormant_regions_that_it_changes() {
    let east = "{ archetype: imp, area: [900, 250] }";
    let mut test = TestGame::new(&with(&format!("{PACK}, {east}")));
    until_dormant(&mut test);
    push(&mut test, &with(east));
    settle(&mut test);
    assert_eq!(test.region(1).unwrap().state(), RegionState::Dormant);
}

#[test]
fn removed_group_finishes_its_fight_even_through_a_takeover_and_its_deaths_are_reported() {
    let mut test = TestGame::new(&with(PACK));
    let (ids, client) = (test.ids(), test.join(1, at(105.0, 250.0)));
    test.seconds(1);
    test.hit(1, ids[0], 1, 10.0);
    test.seconds(2);
    push(&mut test, &with(""));
    test.seconds(3);
    assert_eq!((test.npcs_in_view(client), test.cluster.audit().leaving), (3, 3));
    test.kill_the_owner_of(0, "fresh");
    test.seconds(3);
    assert!(test.npc(ids[0]).is_engaged());
    ids[..3].iter().for_each(|&wolf| kill(&mut test, wolf));
    settle(&mut test);
    let deaths: BTreeSet<_> =
        test.received(|response| &response.deaths).iter().map(game::Death::key).collect();
    assert_eq!((deaths.len(), test.npcs_in_view(client), test.cluster.status().npcs), (3, 0, 0));
}

#[test]
fn removed_group_goes_even_if_its_fight_with_other_npcs_never_ends() {
    let brawl = |spawners: &str| {
        format!(
            "{TWO_REGIONS}archetypes:
  guard: {{ extends: std.guard, health: 1000000, always_awake: true }}
  troll: {{ health: 1000000 }}
spawners: [{{ archetype: troll, area: [100, 250] }}, {spawners}]"
        )
    };
    let mut test = TestGame::new(&brawl("{ archetype: guard, area: [105, 250] }"));
    test.seconds(3);
    push(&mut test, &brawl(""));
    test.seconds(10);
    assert_eq!(test.cluster.audit().leaving, 1);
    test.seconds(10);
    assert_eq!(test.cluster.audit().leaving, 0);
}

#[test]
fn summon_whose_archetype_is_removed_vanishes_and_does_not_become_its_summoner() {
    let lair = format!(
        "{TWO_REGIONS}archetypes:
  witch: {{ summons: 1, timers: [{{ after: 1s, summon: bat }}] }}
  bat: {{}}
spawners: [{{ archetype: witch, area: [100, 250] }}]"
    );
    let mut test = TestGame::new(&lair);
    let client = test.join(1, at(103.0, 250.0));
    test.seconds(4);
    assert_eq!(test.npcs_in_view(client), 2);
    push(&mut test, &lair.replace("  bat: {}\n", "").replace(", timers: [{ after: 1s, summon: bat }]", ""));
    test.seconds(3);
    assert_eq!(test.npcs_in_view(client), 1);
}

#[test]
fn spawner_that_comes_back_by_rollback_repeats_no_id() {
    let mut test = TestGame::new(&with(PACK));
    let mut used = BTreeSet::new();
    for _ in 0..3 {
        let ids = test.ids();
        assert!(ids.len() == 6 && ids.iter().all(|&id| used.insert(id)));
        kill(&mut test, ids[0]);
        push(&mut test, &with(""));
        test.cluster.roll_back().unwrap();
        settle(&mut test);
    }
}

#[test]
fn resized_group_keeps_its_members_ids_wounds_and_respawn_clocks() {
    let mut test = TestGame::new(&with(PACK));
    let (ids, client) = (test.ids(), test.join(1, at(130.0, 250.0)));
    test.seconds(1);
    kill(&mut test, ids[4]);
    test.hit(0, ids[3], 1, 40.0);
    test.seconds(1);
    let (respawn_at, health) = (test.npc(ids[4]).done_at, test.npc(ids[3]).health);
    let mut view_checker = ViewChecker::new(&mut test, client, &ids[..2]);
    for (size, summons, shown) in [(5, 0, 10), (2, 0, 4), (2, 3, 4), (4, 1, 8)] {
        let yaml = with(&PACK.replace("size: 3", &format!("size: {size}")))
            .replace("wolf: {", &format!("wolf: {{ summons: {summons},"));
        push(&mut test, &yaml);
        (0..20).for_each(|_| view_checker.watch(&mut test));
        assert_eq!((test.cluster.audit().npcs, test.npcs_in_view(client)), (2 * size * (1 + summons), shown));
        assert_eq!((test.npc(ids[4]).done_at, test.npc(ids[3]).health), (respawn_at, health));
        assert!(shows_the_right_npcs(&mut test, client));
    }
    test.kill_the_owner_of(0, "fresh");
    let newest = *test.ids().iter().filter(|&&id| test.npc(id).is_alive()).max().unwrap();
    kill(&mut test, newest);
    settle(&mut test);
}

#[test]
fn group_that_shrinks_in_a_fight_loses_its_members_only_afterwards() {
    let mut test = TestGame::new(&with(PACK));
    let (ids, client) = (test.ids(), test.join(1, at(105.0, 250.0)));
    test.seconds(1);
    test.hit(1, ids[2], 1, 10.0);
    test.seconds(1);
    push(&mut test, &with(&PACK.replace("size: 3", "size: 1")));
    test.seconds(3);
    assert_eq!(test.npcs_in_view(client), 3 + 1);
    let mut view_checker = ViewChecker::new(&mut test, client, &[ids[0], ids[3]]);
    test.place(1, at(200.0, 250.0));
    (0..300).for_each(|_| view_checker.watch(&mut test));
    assert!(test.npcs_in_view(client) == 2 && shows_the_right_npcs(&mut test, client));
    settle(&mut test);
}

#[test]
fn moved_spawners_npcs_walk_across_the_border_with_nobody_watching() {
    let mut test = TestGame::new(&with(&PACK.replace("[100,", "[400,")));
    let ids = test.ids();
    ids[3..].iter().for_each(|&wolf| kill(&mut test, wolf));
    until_dormant(&mut test);
    push(&mut test, &with(&PACK.replace("[100,", "[600,")));
    let x = |test: &TestGame, npc| test.find(npc).map(|_| test.npc(npc).motion.ground(test.cluster.now()).x);
    let ticks = test.until("they are home", |test| ids[..3].iter().all(|&wolf| x(test, wolf) > Some(590.0)));
    assert!(ticks > 400, "200 m took only {ticks} ticks");
    let (region, dead_group, members) = test.find(ids[3]).unwrap();
    assert!(region == RegionId(1) && dead_group.home.to().x == 600.0 && !members[0].is_alive());
    assert_eq!(test.ids(), ids);
    settle(&mut test);
}

#[test]
fn group_in_a_handoff_is_removed_once_and_a_group_whose_node_dies_is_added_once() {
    let roaming = with("{ name: roaming, archetype: wolf, groups: 20, size: 2 }");
    for ticks in 0..4 {
        let mut test = TestGame::with(&roaming, ClusterOptions { churn: true, ..Default::default() });
        test.seconds(1);
        push(&mut test, &roaming.replace("roaming", "other").replace("20", "30"));
        (0..ticks).for_each(|_| test.tick());
        test.kill_the_owner_of(0, "fresh");
        settle(&mut test);
        assert_eq!(test.cluster.audit().npcs, 60);
    }
}

#[test]
fn push_that_would_orphan_spawned_npcs_names_them_and_a_rename_keeps_them() {
    let mut test = TestGame::new(&with(PACK));
    let imp = spawn_imp(&mut test, 0);
    until_dormant(&mut test);
    let refusal = test.cluster.push(world(&with(PACK).replace("imp:", "sprite:"))).unwrap_err().to_string();
    assert!(
        refusal.contains(&format!("archetype `imp`: {imp}.")) && refusal.contains("renamed_from"),
        "{refusal}"
    );

    let archetype = |test: &mut TestGame| {
        test.place(1, at(20.0, 20.0));
        test.seconds(2);
        test.npc(imp).archetype(&test.cluster.world.rules).name.clone()
    };
    push(&mut test, &with(PACK).replace("imp: {", "sprite: { renamed_from: imp,"));
    assert_eq!(archetype(&mut test), "sprite");
    test.cluster.roll_back().unwrap();
    test.kill_the_owner_of(0, "fresh");
    assert!(archetype(&mut test) == "imp" && test.npc(imp).is_alive());
}

#[test]
fn npc_that_is_spawned_while_its_archetype_is_being_removed_returns_with_a_rollback() {
    let mut test = TestGame::new(&with(PACK));
    test.place(1, at(20.0, 20.0));
    let imp = spawn_imp(&mut test, 0);
    // The node takes a world that the coordinator would have refused, had the spawn come a moment sooner.
    let (first, owner, now_us) = (test.cluster.world.clone(), test.owner(0), test.cluster.now_us());
    let without =
        world(&with(PACK).replace("imp:", "sprite:")).update_from(&first, Default::default()).unwrap().world;
    test.cluster.control.loss = 1.0;
    test.cluster.node(&owner).switch_world(now_us, without.into(), 2);
    (0..3).for_each(|_| test.tick());
    assert!(test.find(imp).is_none() && test.cluster.audit().is_clean());
    test.cluster.control.loss = 0.0;
    test.until("the node is back on the first world", |test| test.find(imp).is_some());
    assert!(test.npc(imp).is_alive());
}

#[test]
fn added_map_is_playable_and_a_removed_map_keeps_its_space_and_its_unacknowledged_deaths() {
    let cave = format!(
        "{}maps: {{ cave: {{ size: 90m, spawners: [{{ archetype: wolf, groups: 5 }}] }} }}",
        with(PACK)
    );
    let mut test = TestGame::new(&with(PACK));
    let client = test.join(1, at(45.0, 45.0));
    push(&mut test, &cave);
    settle(&mut test);
    test.place_in(1, 1, at(45.0, 45.0));
    test.seconds(3);
    assert_eq!(test.npcs_in_view(client), 5);

    let (wolf, imp) = (test.ids()[6], spawn_imp(&mut test, 1));
    let refusal = test.cluster.push(world(&with(PACK))).unwrap_err().to_string();
    assert!(refusal.contains(&format!("on the map `cave`: {imp}")), "{refusal}");
    [wolf, imp].into_iter().for_each(|npc| kill(&mut test, npc));
    push(&mut test, &cave.replace("cave", "attic"));
    test.seconds(40);
    settle(&mut test);
    test.clear_responses();
    test.seconds(2);
    assert!(test.received(|response| &response.deaths).iter().any(|death| death.key() == (wolf.0, 1)));
    assert!(!test.received(|response| &response.errors).is_empty(), "the player is on no map");
    let status = test.cluster.status();
    assert!(
        status.maps == ["main", "", "attic"] && status.regions.len() == 3 && status.npcs == 11,
        "{status:?}"
    );
}

#[test]
fn running_instance_follows_its_spawners_and_keeps_its_map_from_being_removed() {
    let crypt = |spawners: &str| {
        format!("{}maps: {{ crypt: {{ instanced: true, size: 40m, spawners: [{spawners}] }} }}", with(""))
    };
    let mut test = TestGame::new(&crypt(
        "{ name: a, archetype: imp, size: 2, spread: 4m }, { name: b, archetype: imp, groups: 2 }",
    ));
    let space = test.apply(Kind::CreateInstance("crypt".to_owned())).space;
    test.place_in(space, 1, at(1.0, 1.0));
    let ids = |test: &TestGame| {
        BTreeSet::from_iter(test.cluster.groups().flat_map(|(_, _, members)| members).map(|npc| npc.id))
    };
    test.seconds(1);
    let before = ids(&test);
    push(
        &mut test,
        &crypt(
            "{ name: d, renamed_from: a, archetype: imp, size: 3, spread: 4m }, { name: c, archetype: imp, groups: 4 }",
        ),
    );
    test.seconds(3);
    test.kill_the_owner_of(space, "fresh");
    test.seconds(3);
    assert_eq!((ids(&test).len(), ids(&test).intersection(&before).count()), (7, 2));
    assert!(test.cluster.audit().is_clean());
    let refusal = test.cluster.push(world(&with(""))).unwrap_err().to_string();
    assert!(refusal.contains(&format!("instances of the map `crypt`: {space}")), "{refusal}");
}

#[test]
fn dead_npc_respawns_sooner_or_never_when_its_spawner_says_so() {
    let mut test = TestGame::new(&with(PACK));
    let wolf = test.ids()[0];
    test.place(1, at(130.0, 250.0));
    kill(&mut test, wolf);
    push(&mut test, &with(&PACK.replace("1h", "never")));
    test.seconds(1);
    assert_eq!(test.npc(wolf).done_at, throng_spatial::Tick::NEVER);
    push(&mut test, &with(&PACK.replace("1h", "5s")));
    test.seconds(5);
    assert_eq!(test.npc(wolf).life, 2);
}

#[test]
fn npc_that_awaits_its_first_wave_appears_when_the_waves_are_removed() {
    let mut test = TestGame::new(&with(&PACK.replace("respawn: 1h", "waves: { every: 1h }")));
    let client = test.join(1, at(130.0, 250.0));
    push(&mut test, &with(&PACK.replace("1h", "never")));
    test.seconds(2);
    assert_eq!(test.npcs_in_view(client), 6);
}

#[test]
fn dormant_npcs_keep_a_renamed_archetype_whose_old_name_is_then_reused() {
    let mut test = TestGame::new(&with(PACK));
    let renamed = with(PACK).replace("wolf", "dog");
    until_dormant(&mut test);
    push(&mut test, &renamed.replace("dog: {", "dog: { renamed_from: wolf,"));
    test.seconds(1);
    until_dormant(&mut test);
    push(&mut test, &renamed.replace("imp:", "wolf:"));
    test.place(1, at(130.0, 250.0));
    test.seconds(2);
    assert_eq!(test.npc(test.ids()[0]).archetype(&test.cluster.world.rules).name, "dog");
}
