//! Tests of migration plans, and of rebuilding the ids of a world that has changed.

use std::path::{Path, PathBuf};

use prost::Message;
use throng_cluster::MemoryLogs;
use throng_proto::game::{Death, Event, Life};
use throng_proto::log::{self, spawn_ledger::Spawn};
use throng_world::{Files, ID_FILE};

use super::*;
use crate::log::replay;
use crate::{audit, recover_ids, state_from_logs};

const FIELD: &str = "size: 160m
regions: { columns: 4, rows: 4 }
archetypes: { rat: { sight: 0m }, hound: { sight: 0m } }
spawners:
  - { name: rats, archetype: rat, groups: 60, size: 2, spread: 2m }
";
const CAVE: &str = "maps: { cave: { size: 60m, spawners: [{ name: bats, archetype: rat, groups: 5 }] } }\n";
const AGE_US: u64 = 1_000_000_000;
/// The first id that region 15 issues.
const PET: u64 = 1 << 52 | 15 << 35;

fn files(text: &str) -> Files {
    Files::from_texts([("world.yaml".to_owned(), text.to_owned())])
}

fn compile(text: &str) -> World {
    World::compile(&files(text)).unwrap()
}

fn with_grid(text: &str, side: u32) -> String {
    text.replace("columns: 4, rows: 4", &format!("columns: {side}, rows: {side}"))
}

/// Compiles `files` with the ids of `world`, as every service does.
fn as_stored(files: &Files, world: &World) -> World {
    let own = files.contents().map(|(path, bytes)| (path.to_owned(), bytes.to_vec()));
    World::compile_stored(&Files::from_contents(own.chain([(ID_FILE.to_owned(), world.id_file())]))).unwrap()
}

fn ford_dir() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../fixtures/v1")
}

fn ford(settings: &str) -> Files {
    let files = Files::read(&ford_dir().join("world")).unwrap();
    let edit = |(path, bytes): (&str, &[u8])| match path {
        "world.yaml" => (
            path.to_owned(),
            String::from_utf8_lossy(bytes).replace("regions: { columns: 2, rows: 1 }", settings).into(),
        ),
        _ => (path.to_owned(), bytes.to_vec()),
    };
    Files::from_contents(files.contents().map(edit))
}

struct Stopped {
    world: World,
    state: StoredState,
    logs: MemoryLogs,
}

impl Stopped {
    /// A cluster that has every group of `text`, because a migration creates the groups of a cluster that has never run.
    fn new(text: &str) -> Stopped {
        let state = StoredState { origin_unix_us: 1, ..StoredState::default() };
        let mut cluster = Stopped { world: compile(text), state, logs: MemoryLogs::default() };
        cluster.migrate(&files(text));
        cluster
    }

    fn of_version_1() -> Stopped {
        let read = |path: &str| Bytes::from(std::fs::read(ford_dir().join(path)).unwrap());
        let mut logs = MemoryLogs::default();
        for region in [0, 1, 65536] {
            let (mut log, mut after) = (read(&format!("logs/{region}")), 0);
            while let Ok(length) = prost::decode_length_delimiter(&mut log) {
                after = logs.append(region, after, log.split_to(length)).unwrap();
            }
        }
        let world = World::compile_stored(&Files::read(&ford_dir().join("world")).unwrap()).unwrap();
        Stopped { world, state: StoredState::decode(read("coordinator/state")).unwrap(), logs }
    }

    fn now_unix_us(&self) -> u64 {
        self.state.origin_unix_us + AGE_US
    }

    fn plan(&self, files: &Files) -> Result<Migration, MigrationError> {
        plan_migration(
            &self.world,
            World::compile(files).unwrap(),
            &self.state,
            &self.logs.read_all(),
            self.now_unix_us(),
        )
    }

    #[track_caller]
    fn migrate(&mut self, files: &Files) -> crate::Audit {
        let Migration { update, orphans, logs, state, .. } = self.plan(files).unwrap();
        assert_eq!(orphans, []);
        (self.world, self.state) = (as_stored(files, &update.world), state);
        for MigratedLog { region, mut after, records } in logs {
            records.into_iter().for_each(|record| after = self.logs.append(region.0, after, record).unwrap());
        }
        self.audit()
    }

    #[track_caller]
    fn audit(&self) -> crate::Audit {
        let audit = audit(&self.world, &self.state, &self.logs.read_all());
        assert!(audit.is_clean(), "{audit:?}");
        audit
    }

    fn region(&self, id: u32) -> StoredRegion {
        replay(&self.logs.read(id)).unwrap().0.unwrap()
    }

    fn regions(&self) -> impl Iterator<Item = StoredRegion> {
        self.state.regions.iter().map(|stored| self.region(stored.region))
    }

    /// Every group by id, as its world loads and saves it.
    fn groups(&self) -> BTreeMap<u64, Group> {
        let mut regions = self.state.regions.iter().map(|it| it.region).zip(self.regions()).collect();
        let resave = |group: Group| {
            let (loaded, members) = load_group(&self.world.rules, &group).unwrap();
            (group.id, save_group(&self.world.rules, (&loaded, &members)))
        };
        take_groups(&mut regions).into_values().flatten().map(resave).collect()
    }

    fn edit(&mut self, id: u32, change: impl FnOnce(&mut StoredRegion)) {
        let (mut stored, position) =
            replay(&self.logs.read(id)).map(|(stored, end)| (stored.unwrap(), end)).unwrap();
        change(&mut stored);
        let record = checkpoint_records(RegionId(id), position, &stored.into_changes()).remove(0);
        self.logs.append(id, position.sequence, record).unwrap();
    }

    /// Adds an NPC to region 15, as a game server's spawn command does.
    fn spawn(&mut self, archetype: &str) {
        self.edit(15, |stored| {
            let place = Some(log::Segment {
                from_x: 150.0,
                from_y: 150.0,
                to_x: 150.0,
                to_y: 150.0,
                ..Default::default()
            });
            let npc = log::Npc {
                id: PET,
                life: 1,
                health: 1.0,
                archetype: archetype.to_owned(),
                motion: place,
                ..Default::default()
            };
            stored.groups.insert(PET, Group { id: PET, home: place, members: vec![npc], ..Group::default() });
            let receipt = Some(log::group::Receipt { expires_tick: stored.tick + 50, ..Default::default() });
            stored.ledger = log::SpawnLedger {
                issued: 1,
                deleted: 0,
                spawns: vec![Spawn { receipt, first_npc: PET, size: 1 }],
            };
        });
    }
}

/// The value of each field whose name ends in `tick`, with that name, in order.
fn ticks_in(message: &impl std::fmt::Debug) -> Vec<(String, u64)> {
    let text = format!("{message:?}").replace("Some(", "");
    let words: Vec<&str> =
        text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|it| !it.is_empty()).collect();
    let ticks = words.windows(2).filter(|pair| pair[0].ends_with("tick") && pair[0] != "numbered_tick");
    ticks.filter_map(|pair| Some((pair[0].to_owned(), pair[1].parse().ok()?))).collect()
}

#[test]
fn every_tick_field_of_a_log_is_converted() {
    let (fields, source) =
        (include_str!("../../../proto/throng/region/v1/log.proto"), include_str!("ticks.rs"));
    let names: Vec<&str> =
        fields.lines().filter_map(|line| line.split_once(" = ")?.0.rsplit(' ').next()).collect();
    for name in names.iter().filter(|name| name.ends_with("tick")) {
        let count = names.iter().filter(|other| *other == name).count();
        assert!(source.matches(&format!(".{name}")).count() >= count, "ticks.rs leaves out a `{name}`");
    }
}

#[test]
fn every_clock_keeps_its_real_time_at_another_tick_rate() {
    let clocks = |cluster: &Stopped| {
        let kept = cluster.regions().map(|it| (it.deaths, it.events, it.ledger));
        let (first, kept): (_, Vec<_>) = (cluster.region(0), kept.collect());
        ticks_in(&(cluster.groups(), kept, first.doors.last(), first.world_facts, &cluster.state.receipts))
    };
    let mut cluster = Stopped::of_version_1();
    cluster.migrate(&ford("regions: { columns: 1, rows: 1 }"));
    let before = clocks(&cluster);
    assert!(before.iter().filter(|(_, tick)| *tick > 0).count() > 60);
    cluster.migrate(&ford("regions: { columns: 1, rows: 1 }\ntick_rate: 30Hz"));
    let tripled = before.iter().map(|(name, tick)| (name.clone(), tick.saturating_mul(3)));
    assert_eq!(clocks(&cluster), tripled.collect::<Vec<_>>());

    // Back at the lower rate, world time moves forward so that no tick comes twice.
    cluster.migrate(&ford("regions: { columns: 1, rows: 1 }"));
    let now = cluster.world.rules.rate.tick_at(cluster.state.world_us(cluster.now_unix_us())).0;
    assert_eq!((now, cluster.region(0).tick), (30_001, 30_001));
    let shift = |tick: u64| if tick == 0 { 0 } else { tick.saturating_add(now - 10_000) };
    assert_eq!(
        clocks(&cluster),
        before.into_iter().map(|(name, tick)| (name, shift(tick))).collect::<Vec<_>>()
    );
}

#[test]
fn all_that_a_store_of_version_1_holds_survives_another_grid_and_tick_rate() {
    let summary = |cluster: &Stopped| {
        let (groups, mut requests) = (cluster.groups(), Vec::new());
        let mut sim =
            Simulation::new(Arc::clone(&cluster.world.rules), cluster.world.regions.shapes()[0], 0.0);
        for (group, members) in groups.values().map(|group| load_group(&cluster.world.rules, group).unwrap())
        {
            sim.insert(group, &members);
            requests
                .extend(sim.open_requests(sim.find(members[0].id).unwrap()).map(|request| request.number));
        }
        let npcs = groups.into_values().flat_map(|group| group.members);
        let npcs: Vec<_> = npcs
            .map(|npc| (npc.id, npc.life, npc.health, npc.state, npc.extras.map(|it| it.owner)))
            .collect();
        let deaths: Vec<_> = cluster.regions().flat_map(|it| it.deaths.into_keys()).collect();
        let events: Vec<_> = cluster.regions().flat_map(|it| it.events.into_keys()).collect();
        assert_eq!((requests.len(), deaths.len(), events.len()), (1, 1, 3));
        (npcs, requests, deaths, events, cluster.audit().npcs)
    };
    let mut cluster = Stopped::of_version_1();
    let before = summary(&cluster);
    assert_eq!(cluster.audit().in_handoff, 1);
    assert_eq!(cluster.migrate(&ford("regions: { columns: 3, rows: 2 }\ntick_rate: 4Hz")).in_handoff, 0);
    assert_eq!(summary(&cluster), before);
    for shape in cluster.world.regions.shapes() {
        let stored = cluster.region(shape.id.0);
        assert!(stored.doors[0].door.as_ref().unwrap().open && stored.world_facts.len() == 1);
        let is_inside = |group| shape.rect.contains(anchor(&cluster.world.rules, Tick(stored.tick), group));
        assert!(stored.groups.values().all(is_inside));
    }
    assert_eq!(cluster.region(65536).groups.len(), 1);
}

#[test]
fn retired_region_keeps_its_counters_for_a_later_grid_and_gives_up_its_events() {
    let (mut cluster, event) = (Stopped::new(FIELD), 15 << 32 | 7);
    cluster.spawn("hound");
    cluster.edit(15, |stored| {
        (stored.events, stored.events_issued) = ([(event, Event { id: event, ..Event::default() })].into(), 7)
    });
    assert_eq!(cluster.migrate(&files(&with_grid(FIELD, 2))).npcs, 121);
    assert!(cluster.region(15).is_retired() && cluster.region(0).events.contains_key(&event));
    assert!(cluster.region(3).groups.contains_key(&PET) && cluster.region(3).ledger.spawns.len() == 1);

    assert_eq!(cluster.migrate(&files(&with_grid(FIELD, 8))).npcs, 121);
    let revived = cluster.region(15);
    assert_eq!((revived.ledger.issued, revived.events_issued, revived.events.len()), (1, 7, 1));
}

#[test]
fn smaller_map_keeps_every_npc_inside_it() {
    let mut cluster = Stopped::new(FIELD);
    cluster.spawn("hound");
    assert_eq!(cluster.migrate(&files(&FIELD.replace("160m", "70m"))).npcs, 121);
    let npcs = cluster.groups().into_values().flat_map(|group| group.members);
    let places: Vec<_> = npcs.map(|npc| npc.motion.map(|it| it.to_x.max(it.to_y)).unwrap()).collect();
    assert!(places.iter().all(|&place| place <= 70.0));
    assert!(places.iter().filter(|&&place| place == 70.0).count() < 10, "they do not line the edge");
}

#[test]
fn each_added_group_is_created_once_even_if_the_cluster_never_starts_between_migrations() {
    let mut cluster = Stopped::new(FIELD);
    let added = cluster.migrate(&files(&with_grid(FIELD, 3).replace("groups: 60", "groups: 70")));
    assert_eq!((added.npcs, added.arriving), (140, 20));
    let added = cluster.migrate(&files(&with_grid(FIELD, 5).replace("groups: 60", "groups: 75")));
    assert_eq!((added.npcs, added.arriving, cluster.groups().len()), (150, 10, 70));
}

#[test]
fn removed_map_loses_its_regions_but_not_its_deaths_and_no_space_id_changes() {
    let maps = "maps: { cave: { size: 60m, spawners: [{ archetype: rat }] }, den: { size: 50m, spawners: [{ archetype: rat }] } }";
    let mut cluster = Stopped::new(&format!("{FIELD}{maps}"));
    let death = Death { id: Some(Life { npc: 9, life: 1 }), space: 1, ..Death::default() };
    cluster.edit(16, |stored| _ = stored.deaths.insert(death.key(), death));
    let audit = cluster.migrate(&files(&format!(
        "{FIELD}maps: {{ den: {{ size: 50m, spawners: [{{ archetype: rat }}] }} }}"
    )));
    assert_eq!((audit.npcs, audit.leaving, cluster.region(0).deaths.len()), (121, 0, 1));
    assert_eq!(
        cluster.world.regions.shapes().last().map(|shape| (shape.id, shape.space)),
        Some((RegionId(16), SpaceId(2)))
    );
}

#[test]
fn orphans_are_found_and_parked_groups_are_kept() {
    let mut cluster = Stopped::new(FIELD);
    cluster.spawn("hound");
    let orphans = cluster.plan(&files(&FIELD.replace("hound", "cat"))).unwrap().orphans;
    assert_eq!(
        orphans,
        [SpawnedNpcs { region: 15, archetype: "hound".to_owned(), count: 1, ids: vec![PET] }]
    );

    cluster.spawn("unicorn");
    cluster.migrate(&files(&with_grid(FIELD, 1)));
    assert_eq!(cluster.region(0).groups[&PET].members[0].archetype, "unicorn");
}

#[test]
fn damaged_log_and_missing_group_are_refused() {
    let mut cluster = Stopped::new(FIELD);
    cluster.edit(5, |stored| stored.groups.clear());
    assert!(matches!(cluster.plan(&files(FIELD)), Err(MigrationError::Miscounted(_))));
    cluster.logs.append(5, cluster.logs.last(5).unwrap().sequence, "junk".into()).unwrap();
    assert!(cluster.plan(&files(FIELD)).err().unwrap().to_string().contains("throng recover 5"));
}

/// A cluster whose spawners and maps have changed twice, and its world. The files list `attic` before `cave`.
fn changed_cluster() -> (Stopped, String) {
    let mut cluster = Stopped::new(&format!("{FIELD}{CAVE}"));
    let grown =
        FIELD.replace("groups: 60", "groups: 90") + "  - { name: dogs, archetype: hound, groups: 3 }\n";
    let text =
        grown + &CAVE.replace("{ cave", "{ attic: { size: 40m, spawners: [{ archetype: rat }] }, cave");
    (0..2).for_each(|_| _ = cluster.migrate(&files(&text)));
    (cluster, text)
}

#[test]
fn lost_ids_are_rebuilt_from_the_logs() {
    let (mut cluster, text) = changed_cluster();
    let ids = |world: &World| (world.rules.npc_ids().collect::<Vec<_>>(), world.regions.shapes().to_vec());
    let (mut world, entries) = (compile(&text), cluster.logs.read_all());
    let recovered = recover_ids(&mut world, &entries).unwrap().unwrap();
    assert!(recovered.added.is_empty() && recovered.removed.is_empty(), "{recovered:?}");
    let world = as_stored(&files(&text), &world);
    assert_eq!(ids(&world), ids(&cluster.world));
    assert!(world.rules.id_counter.next > cluster.world.rules.id_counter.next);
    assert!(world.rules.spawners.iter().all(|spawner| spawner.assigned_ids.len() <= 2));

    // From a directory that is not quite the lost world, only what differs is replaced.
    let text = text.replace("name: dogs", "name: curs").replace("size: 2,", "size: 3,");
    let mut world = compile(&text);
    let recovered = recover_ids(&mut world, &entries).unwrap().unwrap();
    assert_eq!(
        (recovered.removed, recovered.added),
        ([("dogs".to_owned(), 3)].into(), [("curs".to_owned(), 3)].into())
    );
    cluster.world = as_stored(&files(&text), &world);
    cluster.state = state_from_logs(&cluster.world, &entries, cluster.now_unix_us()).unwrap();
    let audit = cluster.audit();
    assert_eq!((audit.npcs, audit.arriving, audit.leaving), (279, 93, 3));
}

#[test]
fn ids_are_not_rebuilt_for_a_world_that_the_logs_contradict_or_that_needs_none() {
    let (cluster, text) = changed_cluster();
    let refusal =
        |text: &str| recover_ids(&mut compile(text), &cluster.logs.read_all()).unwrap_err().to_string();
    assert!(refusal(&text.replace("attic", "loft")).contains("which space the map `loft` is"));
    assert!(refusal(&text.replace("columns: 4, rows: 4", "columns: 8, rows: 2")).contains("which space"));
    assert!(refusal(&format!("tick_rate: 20Hz\n{text}")).contains("tick rate was 10Hz"));
    assert!(recover_ids(&mut compile(FIELD), &Stopped::new(FIELD).logs.read_all()).unwrap().is_none());
    let mut old = Stopped::of_version_1();
    assert!(recover_ids(&mut old.world, &old.logs.read_all()).unwrap().is_none());
}

#[test]
fn obstacles_follow_their_centres_and_their_deliveries_are_finished() {
    use throng_proto::game::{ObstacleChanges, ObstacleDamage};
    use throng_spatial::{Footprint, Obstacle, Vec2};

    use crate::log::{StoredIndex, StoredObstacles, placed_by};

    let post =
        |id, x| Obstacle::new(id, Vec2::new(x, 10.0), Footprint::Circle { radius_m: 1.0 }).with_health(9.0);
    let delivery = |to, changes| log::ObstacleDelivery { to, changes: Some(changes), ..Default::default() };
    let placing =
        |to, id, x| delivery(to, ObstacleChanges { place: vec![post(id, x).into()], ..Default::default() });
    let damage = vec![ObstacleDamage { id: 2, amount: 1.0, attacker: 0 }];
    // Region 1 has taken its first delivery. Obstacle 1 is then moved to region 3, and obstacle 2 is placed and damaged.
    let (mut index, first) = (StoredIndex::default(), placing(1, 1, 50.0));
    let owner = StoredObstacles {
        placed: placed_by(&first).map(|it| (1, it)).collect(),
        taken: 1,
        ..Default::default()
    };
    let removal = delivery(1, ObstacleChanges { remove: vec![1], ..Default::default() });
    let damaging = delivery(1, ObstacleChanges { damage: damage.clone(), ..Default::default() });
    [first, removal, placing(3, 1, 150.0), placing(1, 2, 79.0), damaging]
        .into_iter()
        .for_each(|it| index.deliver(it));
    let old = [(0, StoredObstacles { index: Some(index), ..Default::default() }), (1, owner)].into();

    let world = compile(&with_grid(FIELD, 2));
    let new = regrid(old, &world, SpaceId(0), |centre| nearest_region(&world, SpaceId(0), centre));
    let ids = |region| {
        let stored = &new[&RegionId(region)];
        (Vec::from_iter(stored.placed.keys().copied()), Vec::from_iter(stored.copies.keys().copied()))
    };
    assert_eq!([0, 1, 2].map(ids), [(vec![2], vec![]), (vec![1], vec![2]), (vec![], vec![])]);
    let index = new[&RegionId(0)].index.as_ref().unwrap();
    assert_eq!(Vec::from_iter(index.owners.iter().map(|(&id, site)| (id, site.region))), [(1, 1), (2, 0)]);
    let queued = index.deliveries.iter().map(|(&key, it)| (key, it.changes.clone().unwrap().damage));
    assert_eq!(Vec::from_iter(queued), [((0, 1), damage)]);
}
