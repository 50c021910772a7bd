//! What a new version of a world keeps from the version before, and how its changes are listed.

use std::collections::{BTreeSet, HashMap};

use throng_spatial::NpcId;
use throng_world::{Files, ID_FILE, UpdateOptions, World, WorldUpdate, first_id};

use crate::harness::{Random, compile};

const OLD: &str = "size: 1km
routes: { road: { waypoints: [[1, 1], [9, 9]] } }
archetypes: { wolf: { health: 80, tree: prowl }, boar: {} }
trees: { prowl: { root: { do: patrol } } }
spawners: [{ name: pack, archetype: wolf, groups: 2, size: 3 }, { archetype: boar, area: [5, 5] }]
maps: { cave: { size: 90m, spawners: [{ name: den, archetype: wolf }] } }";

/// The version after `old`, which must come out the same when it is read back from the store.
fn update(old: &World, yaml: &str) -> WorldUpdate {
    let update = compile(yaml).unwrap().update_from(old, UpdateOptions::default()).unwrap();
    let files = [("world.yaml".to_owned(), yaml.into()), (ID_FILE.to_owned(), update.world.id_file())];
    let stored = World::compile_stored(&Files::from_contents(files)).unwrap();
    let describe = |it: &World| {
        format!(
            "{:?}",
            (&it.rules.spawners, &it.rules.former_archetypes, it.regions.shapes(), &it.added_groups)
        )
    };
    assert_eq!((describe(&stored), stored.id_file()), (describe(&update.world), update.world.id_file()));
    update
}

fn edit(edits: &[(&str, &str)]) -> String {
    edits.iter().fold(OLD.to_owned(), |yaml, (from, to)| yaml.replace(from, to))
}

fn listed(edits: &[(&str, &str)]) -> Vec<String> {
    let update = update(&compile(OLD).unwrap(), &edit(edits));
    assert_eq!(update.check_live(), Ok(()));
    let lines = update.changes.iter().map(|it| {
        format!(
            "{} {}: {} {} +{} -{}",
            it.kind, it.name, it.description, it.npcs, it.npcs_added, it.npcs_removed
        )
    });
    lines.collect()
}

fn ids(world: &World) -> Vec<NpcId> {
    world.rules.npc_ids().collect()
}

#[test]
fn each_change_is_listed_with_the_npcs_that_it_touches() {
    assert_eq!(listed(&[("size: 1km", "size: 1km # a comment")]), [""; 0]);
    for (from, to, expected) in [
        ("health: 80", "health: 81", "archetype wolf: changed 7 +0 -0"),
        ("do: patrol", "do: stand", "archetype wolf: changed 7 +0 -0"),
        ("{ wolf:", "{ bear: {}, wolf:", "archetype bear: added 0 +0 -0"),
        ("groups: 2, size: 3", "groups: 3, size: 2", "spawner pack: resized from 2 x 3 to 3 x 2 4 +2 -2"),
        ("size: 3", "size: 3, area: [7, 7]", "spawner pack: moved 6 +0 -0"),
        ("size: 3", "size: 3, respawn: 1h", "spawner pack: changed 6 +0 -0"),
        ("name: pack", "name: herd, renamed_from: PACK", "spawner herd: renamed from `pack` 6 +0 -0"),
        ("[5, 5]", "[50, 50]", "spawner boar@50,50: moved 1 +0 -0"),
        ("{ archetype: boar", "{ name: hog, archetype: boar", "spawner hog: renamed from `boar@5,5` 1 +0 -0"),
        ("[9, 9]", "[9, 19]", "route road: changed 0 +0 -0"),
        ("cave: {", "grotto: { renamed_from: cave,", "map grotto: renamed from `cave` 0 +0 -0"),
        ("1km", "1km\nseed: 4", "setting seed: changed 8 +0 -0"),
    ] {
        assert_eq!(listed(&[(from, to)]), [expected]);
    }
    assert_eq!(
        listed(&[("name: pack", "name: herd")]),
        ["spawner herd: added 6 +6 -0", "spawner pack: removed 6 +0 -6"]
    );
    assert_eq!(
        listed(&[("boar", "hog"), ("hog: {}", "hog: { renamed_from: boar }")]),
        ["archetype hog: renamed from `boar`, changed 1 +0 -0"]
    );
    assert_eq!(
        listed(&[("boar: {}", "boar: { summons: 2 }")])[1],
        "spawner boar@5,5: room for summons changed from 0 to 2 2 +2 -0"
    );
}

#[test]
fn what_cannot_change_live_is_refused_by_name() {
    for (from, to, reason) in [
        ("1km", "900m", "size would change from 1000m by 1000m to 900m by 900m"),
        ("90m", "80m", "size of `cave` would change"),
        ("1km", "1km\nregions: { columns: 4, rows: 1 }", "region grid"),
        ("1km", "1km\ntick_rate: 20Hz", "from 10Hz to 20Hz"),
        ("1km", "1km\nview: 90m", "`view`"),
    ] {
        let refusal = update(&compile(OLD).unwrap(), &edit(&[(from, to)])).check_live().unwrap_err();
        assert!(refusal.contains(reason) && refusal.contains("throng migrate"), "{refusal}");
    }
}

#[test]
fn npcs_that_stay_keep_their_ids_and_no_id_is_ever_used_again() {
    let mut random = Random(7);
    let (mut world, mut used) = (compile("size: 1km").unwrap(), BTreeSet::new());
    let mut before = HashMap::new();
    for _ in 0..150 {
        let [summons, groups, size] = [random.below(3), random.below(4), 1 + random.below(4)];
        let pack = if random.below(8) == 0 {
            String::new()
        } else {
            format!("{{ name: pack, archetype: wolf, groups: {groups}, size: {size} }}")
        };
        world = update(
            &world,
            &format!("size: 1km\narchetypes: {{ wolf: {{ summons: {summons} }} }}\nspawners: [{pack}]"),
        )
        .world;
        let mut now = HashMap::new();
        for spawner in &world.rules.spawners {
            for number in 0..spawner.groups {
                assert_eq!(world.rules.find_group(spawner.group_id(number)), Some((0, number)));
                assert_eq!(spawner.member_ids(number).count(), usize::from(spawner.size));
                for (member, id) in spawner.member_ids(number).enumerate() {
                    let place = (number, member.checked_sub(size).ok_or(member));
                    assert!(before.get(&place).map_or_else(|| used.insert(id), |&old| old == id));
                    now.insert(place, id);
                }
            }
        }
        let gone = before.iter().filter(|(place, _)| !now.contains_key(place));
        assert!(gone.clone().all(|(_, &id)| world.rules.find_group(id).is_none()));
        before = now;
    }
    assert!(used.len() > 500);
}

#[test]
fn rename_holds_without_its_key_and_is_undone_by_the_old_files() {
    let first = compile(OLD).unwrap();
    let renames = [("pack", "herd"), ("wolf", "dog"), ("cave", "grotto")];
    let keys = [
        ("herd", "herd, renamed_from: pack"),
        ("dog: {", "dog: { renamed_from: wolf,"),
        ("grotto: {", "grotto: { renamed_from: cave,"),
    ];
    let mut world = first.clone();
    for yaml in [edit(&[renames, keys].concat()), edit(&renames), OLD.to_owned()] {
        let next = update(&world, &yaml);
        assert!(
            next.removed_archetypes.is_empty()
                && next.removed_maps.is_empty()
                && next.world.added_groups.is_empty()
        );
        world = next.world;
        assert_eq!((ids(&world), world.rules.maps.len()), (ids(&first), 2));
        assert_eq!(["wolf", "dog"].map(|name| world.rules.find_stored_archetype(name)), [Some(0); 2]);
    }
    let error = compile(&edit(&[("boar: {}", "boar: { renamed_from: wolf }")])).err().unwrap();
    assert!(error.to_string().contains("`wolf` is still among the archetypes"), "{error}");
    for (from, to) in
        [("name: pack", "name: pack, renamed_from: den"), ("name: den", "name: den, renamed_from: pack")]
    {
        let error = compile(&edit(&[(from, to)])).err().unwrap();
        assert!(error.to_string().contains("is a former name of one spawner"), "{error}");
    }
}

#[test]
fn maps_keep_their_spaces_and_regions_whatever_is_added_or_removed() {
    let first = compile(OLD).unwrap();
    let names = |world: &World| world.rules.maps.iter().map(|map| map.name.clone()).collect::<Vec<_>>();
    let replaced = update(&first, &edit(&[("cave", "attic")]));
    assert_eq!(
        (names(&replaced.world), replaced.removed_maps),
        (["main", "", "attic"].map(str::to_owned).into(), vec![1])
    );
    assert_eq!((replaced.world.rules.spawners[2].map, replaced.world.added_groups.len()), (2, 1));
    let both = update(&replaced.world, &edit(&[("maps: {", "maps: { attic: { size: 90m },")])).world;
    assert_eq!(names(&both), ["main", "cave", "attic"]);
    assert!(
        both.regions.shapes() == replaced.world.regions.shapes()
            && both.regions.shapes().starts_with(first.regions.shapes())
    );
}

#[test]
fn spawners_whose_names_hash_alike_get_different_ids() {
    let mut names_by_id = HashMap::new();
    let mut names = (0_u64..).map(|number| format!("{:x}", number.wrapping_mul(0x9e37_79b9_7f4a_7c15)));
    let (a, b) =
        names.find_map(|name| Some((names_by_id.insert(first_id(&name), name.clone())?, name))).unwrap();
    let yaml = format!(
        "size: 1km\narchetypes: {{ a }}\nspawners: [{{ archetype: a, name: '{a}' }}, {{ archetype: a, name: '{b}' }}]"
    );
    let world = compile(&yaml).unwrap();
    assert_ne!(ids(&world)[0], ids(&world)[1]);
    assert_eq!(
        ids(&update(&world, &yaml.replace(&format!("{{ archetype: a, name: '{a}' }},"), "")).world),
        ids(&world)[1..]
    );
}

#[test]
fn ids_that_do_not_fit_the_files_are_an_error() {
    let ids = update(&compile(OLD).unwrap(), &edit(&[("size: 3", "size: 4")])).world.id_file();
    for (yaml, ids, cause) in [
        (OLD, &ids[..], "do not fit the spawner `pack`"),
        ("size: 1km", &ids, "other maps"),
        (OLD, &ids[..9 + 3], "decode"),
    ] {
        let files = Files::from_contents([
            ("world.yaml".to_owned(), yaml.into()),
            (ID_FILE.to_owned(), ids.to_vec()),
        ]);
        let error = World::compile_stored(&files).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn changes_to_modifiers_waypoints_and_hits_are_listed() {
    let old = "size: 1km
modifiers: { a: { speed: 50% }, b: { aura: { radius: 1m, allies: a } }, c: {} }
routes: { road: { waypoints: [[1, 1], { at: [9, 9], plays: dig }] } }
archetypes: { wolf: { turn: 90deg/s, modifiers: { b: always } } }";
    for (from, to, expected) in [
        ("size: 1km", "size: 1km\nnpc_hits: game_server", "setting npc_hits: changed"),
        ("50%", "60%", "modifier a: changed"),
        ("allies: a", "allies: c", "modifier b: changed"),
        ("{ a: {", "{ first: {}, a: {", "modifier first: added"),
        (", c: {}", "", "modifier c: removed"),
        ("plays: dig", "plays: saw", "route road: changed"),
        ("{ waypoints", "{ shape: one_way, waypoints", "route road: changed"),
        ("90deg", "80deg", "archetype wolf: changed"),
        ("b: always", "b: alerted", "archetype wolf: changed"),
        ("{ wolf:", "{ mole: { tree: { do: stand, plays: sniff } }, wolf:", "archetype mole: added"),
    ] {
        let changes = update(&compile(old).unwrap(), &old.replace(from, to)).changes;
        let lines = changes.iter().map(|it| format!("{} {}: {}", it.kind, it.name, it.description));
        assert_eq!(Vec::from_iter(lines), [expected]);
    }
}
