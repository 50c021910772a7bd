//! Summoned NPCs.

use throng_sim::Event;
use throng_spatial::Vec2;

use crate::harness::{HOME, Run, compile};

fn summoner(archetypes: &str) -> Run {
    let yaml = format!(
        "size: 1km\narchetypes: {{ {archetypes} }}\nspawners: [{{ archetype: boss, area: [500, 500], respawn: never }}]"
    );
    Run::new(&compile(&yaml).unwrap())
}

fn alive(run: &Run) -> Vec<u32> {
    run.slots().filter(|&slot| run.sim.npc(slot).is_alive()).collect()
}

#[test]
fn a_summoned_npc_despawns_when_its_summoner_resets() {
    let mut run =
        summoner("boss: { run: 1m/s, on: { engage: { summon: imp } } }, imp: { run: 8m/s, leash: 30m }");
    run.put_player(HOME + Vec2::X * 10.0);
    run.until(10, |run| alive(run).len() == 2);
    run.until(200, |run| {
        run.put_player(run.position(1) + Vec2::X * 10.0);
        run.sim.npc(0).is_evading()
    });
    run.players.clear();
    run.steps(100);
    assert_eq!(alive(&run), [0]);
}

#[test]
fn slimes_that_split_as_they_die_each_end_in_a_death() {
    let mut run = summoner(
        "boss: { sight: 0m, corpse: 0s, leash: none, summons: 4, on: { death: { summon: boss, count: 2 } } }",
    );
    for round in 0..12 {
        let (victim, before) = (alive(&run)[round % alive(&run).len()], run.npcs());
        run.hit(victim, 100.0);
        run.steps(2);
        let others = before
            .iter()
            .zip(run.npcs())
            .filter(|(npc, _)| npc.is_alive() && npc.id != before[victim as usize].id);
        assert!(others.into_iter().all(|(was, is)| is.is_alive() && is.life == was.life), "round {round}");
    }
    assert_eq!(run.events.iter().filter(|(_, event)| matches!(event, Event::Died { .. })).count(), 12);
}
