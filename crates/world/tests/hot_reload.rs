//! Which changes can be pushed to a running cluster.

use throng_world::World;

use crate::harness::compile;

const OLD: &str = "size: 1km
archetypes: { wolf: { health: 80 }, boar: {} }
spawners: [{ name: pack, archetype: wolf, groups: 2, size: 3 }]";

fn check(from: &str, to: &str) -> Result<(), String> {
    World::check_live_change(&compile(OLD).unwrap(), &compile(&OLD.replace(from, to)).unwrap())
}

#[test]
fn numbers_brains_places_and_unused_archetypes_may_change_live() {
    for (from, to) in
        [("health: 80", "tree: { do: patrol }"), (", boar: {}", ""), ("size: 3", "size: 3, area: [5, 5]")]
    {
        assert_eq!(check(from, to), Ok(()));
    }
}

#[test]
fn what_cannot_change_live_is_refused_by_name() {
    for (from, to, reason) in [
        ("1km", "900m", "size would change from 1000m by 1000m to 900m by 900m"),
        ("1km", "1km\nregions: { columns: 4, rows: 1 }", "region grid"),
        ("1km", "1km\ntick_rate: 20Hz", "from 10Hz to 20Hz"),
        ("groups: 2, size: 3", "groups: 3, size: 2", "`pack` would change from 2 groups of 3 to 3 of 2"),
        ("name: pack", "name: herd", "`pack` would go"),
        ("3 }]", "3 }, archetype: boar]", "`boar@world` would add NPCs"),
        ("wolf", "dog", "the archetype `wolf` would go while the spawner `pack` uses it"),
    ] {
        let refusal = check(from, to).unwrap_err();
        assert!(refusal.contains(reason), "{refusal}");
    }
}

#[test]
fn a_push_cannot_change_the_room_for_summons_or_leave_no_archetype() {
    let refusal = |before: &str, after: &str| {
        let [before, after] = [before, after].map(|keys| compile(&format!("size: 1km\n{keys}")).unwrap());
        World::check_live_change(&before, &after).unwrap_err()
    };
    let boss = |keys| format!("archetypes: {{ boss: {{ {keys} }} }}\nspawners: [{{ archetype: boss }}]");
    assert!(refusal(&boss(""), &boss("summons: 3")).contains("room for summons"));
    assert!(refusal("archetypes: { imp: {} }", "").contains("every archetype would go"));
}
