//! A ring round a player on the upper floor.

use super::*;

fn ring_run(keys: &str) -> Run {
    let mut run = Run::new(&world(&format!(
        "{keys}\narchetypes: {{ guard: {{ {GUARD}, sight: 0m }} }}
spawners: [{{ archetype: guard, ring: 3m..8m, per_player: 4, groups: 4 }}]"
    )));
    run.put_player_at([30.0, 10.0, 4.0]);
    run
}

#[test]
fn a_floor_hides_a_ring() {
    let mut run = ring_run("");
    run.until(100, |run| run.npcs().iter().all(|npc| npc.is_alive()));
    for feet in run.slots().map(|slot| run.feet(slot)) {
        assert!(
            feet.z < 0.5 && (2.9..8.1).contains(&feet.truncate().distance([30.0, 10.0].into())),
            "{feet}"
        );
    }
}

#[test]
fn no_group_appears_on_a_floor_from_which_no_way_leads_to_the_player() {
    let mut run = ring_run(SHUT_STAIRS);
    run.steps(100);
    assert!(run.npcs().iter().all(|npc| npc.life == 0));
}
