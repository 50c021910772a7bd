//! Tests that saving and restoring changes nothing, and that replay rejects an invalid sequence of records.

use std::sync::Arc;

use prost::Message;
use throng_cluster::Entry;
use throng_proto::log::{self, Changes, Record, record::Kind};
use throng_sim::{
    Command, CommandId, CommandTarget, Input, LoadShedding, Player, Players, Receipt, Simulation, TickInput,
};
use throng_spatial::{PlayerId, RegionId, RegionShape, Tick, Vec2};
use throng_world::{Files, World};

use super::*;

fn saved(sim: &Simulation) -> Vec<log::Group> {
    sim.groups().map(|key| save_group(sim.rules(), sim.group(key))).collect()
}

/// A new simulation, built only from the bytes that a log would hold.
fn restored(sim: &Simulation, tamper: impl Fn(&mut log::Npc)) -> Simulation {
    let rules = sim.rules();
    let mut fresh = Simulation::new(Arc::clone(rules), RegionShape::new(RegionId(0), rules.bounds()), 0.0);
    for group in saved(sim).iter().rev() {
        let mut group = log::Group::decode(&group.encode_to_vec()[..]).unwrap();
        group.members.iter_mut().for_each(&tamper);
        let (group, members) = load_group(rules, &group).unwrap();
        fresh.insert(group, &members);
    }
    fresh.restore_ledger(sim.ledger().clone());
    fresh
}

/// Plays a minute of the demo world with and without restoring on every tick, and returns the first tick that differs.
fn first_difference(tamper: impl Fn(&mut log::Npc)) -> Option<u64> {
    let rules = World::compile(&Files::demo()).unwrap().rules;
    let mut sims = [0, 1]
        .map(|_| Simulation::new(Arc::clone(&rules), RegionShape::new(RegionId(0), rules.bounds()), 0.0));
    let points: Vec<_> = rules.spawn_points().collect();
    sims.iter_mut().for_each(|sim| _ = sim.apply(Tick(0), Input::Populate(&points)));
    // NPCs think in the order in which their groups were inserted, so restore both simulations to give them the same
    // order.
    sims[0] = restored(&sims[0], |_| {});
    let (ids, mut players) = (rules.npc_ids().collect::<Vec<_>>(), Players::default());
    let mut states = std::collections::BTreeSet::new();
    for tick in 1..600 {
        // Each player circles a group's home, and now and then one vanishes.
        let circling = (1..).zip(points.iter().step_by(9)).filter(|(id, _)| (id + tick / 50) % 7 != 0).map(
            |(id, point)| {
                let position = point.home.truncate()
                    + Vec2::from_angle(tick as f32 / 150.0) * (id % 5) as f32 * (tick as f32 / 20.0);
                Player::new(PlayerId(id), position)
            },
        );
        players.replace(Tick(tick), circling);
        let receipt = Receipt::new(CommandId { source: 1, number: tick }, Tick(tick + 100));
        let victim = sims[0]
            .groups()
            .map(|key| sims[0].group(key).1)
            .filter(|members| members[0].target().is_some())
            .nth(tick as usize % 20);
        let (npc, attacker) = victim.map_or((ids[0], None), |members| {
            (
                members[tick as usize % members.len()].id,
                members[0].target().and_then(throng_sim::EntityRef::player),
            )
        });
        let damage = Command::Damage {
            amount: (tick % 45) as f32,
            attacker: attacker.map(throng_sim::EntityRef::Player),
            credit: attacker,
            threat: None,
        };
        for sim in &mut sims {
            sim.apply(Tick(tick), Input::Command(CommandTarget { receipt, npc, life: 1 }, damage));
        }
        sims[1] = restored(&sims[1], &tamper);
        let thinks = sims.each_mut().map(|sim| {
            sim.step(TickInput {
                now: Tick(tick),
                players: &players,
                shedding: LoadShedding::Nothing,
                deaths_blocked: false,
            })
        });
        let everyone = |sim| -> Vec<_> { Simulation::groups(sim).map(|key| sim.group(key)).collect() };
        if thinks[0] != thinks[1] || everyone(&sims[0]) != everyone(&sims[1]) {
            return Some(tick);
        }
        states.extend(
            everyone(&sims[0])
                .iter()
                .flat_map(|(_, members)| *members)
                .map(|npc| npc.state(&rules).name.as_str()),
        );
    }
    for state in [
        "idle",
        "patrol",
        "chase",
        "attack",
        "retaliate",
        "rallying",
        "fleeing",
        "stunned",
        "returning",
        "dead",
    ] {
        assert!(states.contains(state), "no NPC was ever {state}");
    }
    None
}

#[test]
fn saving_and_restoring_every_npc_on_every_tick_changes_nothing() {
    assert_eq!(first_difference(|_| {}), None);
}

#[test]
fn forgetting_one_field_would_be_noticed() {
    assert!(
        first_difference(|npc| npc.combat.iter_mut().for_each(|combat| combat.cooldowns.clear())).is_some()
    );
}

#[test]
fn group_that_the_simulation_could_not_run_is_refused() {
    let rules = World::compile(&Files::demo()).unwrap().rules;
    let mut sim = Simulation::new(Arc::clone(&rules), RegionShape::new(RegionId(0), rules.bounds()), 0.0);
    sim.apply(Tick(0), Input::Populate(&rules.spawn_points().take(1).collect::<Vec<_>>()));
    let faults: [fn(&mut log::Group); 5] = [
        |group| group.leader = 999,
        |group| group.members.clear(),
        |group| group.members[0].id += 7,
        |group| group.members[0].health = f32::NAN,
        |group| {
            group.id = 7;
            (7..).zip(&mut group.members).for_each(|(id, npc)| npc.id = id);
        },
    ];
    for fault in faults {
        let mut group = saved(&sim).remove(0);
        fault(&mut group);
        assert!(load_group(&rules, &group).is_err());
    }
}

/// Replays `records`, each (epoch, index, kind, part, parts), and returns the group ids. Each record adds a group whose
/// id is the record's index.
fn groups_after(records: &[(u64, u64, Kind, u32, u32)]) -> Result<Vec<u64>, String> {
    let entries: Vec<Entry> = (1..)
        .zip(records)
        .map(|(sequence, &(epoch, index, kind, part, parts))| {
            let body = Changes {
                groups: vec![log::Group { id: index, ..Default::default() }],
                ..Default::default()
            }
            .encode_to_vec()
            .into();
            let record =
                Record { version: 1, epoch, index, kind: kind.into(), part, parts, body, checksum: None };
            Entry { log: 0, sequence, record: record.encode_to_vec().into() }
        })
        .collect();
    let (stored, _) = replay(&entries).map_err(|error| error.to_string())?;
    Ok(stored.unwrap_or_default().groups.into_keys().collect())
}

const START: [(u64, u64, Kind, u32, u32); 2] = [(1, 1, Kind::Claim, 0, 1), (1, 2, Kind::Checkpoint, 0, 1)];

fn groups_after_start(rest: &[(u64, u64, Kind, u32, u32)]) -> Result<Vec<u64>, String> {
    groups_after(&[&START, rest].concat())
}

#[test]
fn checkpoint_counts_only_with_its_last_part() {
    let (first, last) = ((1, 3, Kind::Checkpoint, 0, 2), (1, 4, Kind::Checkpoint, 1, 2));
    assert_eq!(groups_after_start(&[first]), Ok(vec![2]));
    assert_eq!(
        groups_after_start(&[first, (2, 4, Kind::Claim, 0, 1), (2, 5, Kind::Changes, 0, 1)]),
        Ok(vec![2, 5])
    );
    assert_eq!(groups_after_start(&[first, last]), Ok(vec![3, 4]));
}

#[test]
fn replay_skips_a_repeat_and_stops_at_a_gap() {
    assert_eq!(groups_after_start(&[(1, 3, Kind::Changes, 0, 1), START[1]]), Ok(vec![2, 3]));
    assert!(groups_after_start(&[(1, 4, Kind::Changes, 0, 1)]).unwrap_err().contains("number 3 is missing"));
}

#[test]
fn purged_log_must_start_with_a_whole_checkpoint() {
    assert_eq!(
        groups_after(&[(4, 9, Kind::Checkpoint, 0, 1), (4, 10, Kind::Changes, 0, 1)]),
        Ok(vec![9, 10])
    );
    assert_eq!(groups_after_start(&[(4, 9, Kind::Checkpoint, 0, 1)]), Ok(vec![9]));
    assert!(
        groups_after_start(&[(4, 9, Kind::Checkpoint, 0, 2)]).unwrap_err().contains("none that is whole")
    );
}

#[test]
fn only_a_claim_changes_the_epoch_and_only_upwards() {
    for record in [(2, 3, Kind::Changes, 0, 1), (1, 3, Kind::Claim, 0, 1), (0, 3, Kind::Changes, 0, 1)] {
        assert!(groups_after_start(&[record]).unwrap_err().contains("epoch"));
    }
}
