//! The director's decisions: which spare groups to activate for players and for waves. `defs/spawn_plan.rs` explains the
//! design.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use throng_spatial::{NpcId, PlayerId, Segment, Tick, Vec3};

use crate::defs::spawn_plan::SpawnPlan;
use crate::defs::spawner::Spawner;
use crate::input::WaveCommand;
use crate::outcome::{Outcome, Refusal};
use crate::output::{Event, Output};
use crate::passes::spawn::MAX_SPAWNS;
use crate::rng::{Rng, RngStream};
use crate::state::group::Activation;
use crate::state::ids::{SpawnLedger, SpawnRecord};
use crate::state::receipts::Receipt;
use crate::store::director::{ActiveGroup, Director, DirectorReport};
use crate::store::players::Players;
use crate::store::population::{GroupKey, Population};
use crate::store::slot_set::Slot;
use crate::think::context::Env;

/// A new director has heard from every region after this long.
const FIRST_REPORTS_S: f32 = 1.0;
/// For this long, a new director counts each group that it has not heard of as every player's. The group's region may be
/// in the middle of a takeover.
const UNKNOWN_GROUPS_S: f32 = 10.0;

/// This region's report. `None` if there is nothing to report.
pub fn report_to_director(env: &Env, population: &Population, players: &Players) -> Option<DirectorReport> {
    let mut report = DirectorReport::default();
    let is_here = |position| env.shape.rect.contains(env.nav.bounds().clamp(position));
    for player in players.targetable().filter(|it| it.space == env.shape.space && is_here(it.position)) {
        let (place, mut is_counted) = (env.nav.place_under(player.position.extend(player.height_m)), false);
        for (_, spawner, plan) in env.rules.directed_spawners(env.shape.map).filter(|it| it.1.counts(place)) {
            is_counted = true;
            report.needs_director |=
                plan.commanded_groups.is_none() && spawner.groups > 0 && plan.is_on(&env.world_values);
        }
        report.players.extend(is_counted.then_some((player.id, place)));
    }
    let busy = population.planned_groups.busy().map(|id| population.group(population.key_of(id)).0);
    let in_rings = busy.filter(|group| group.plan(&env.rules).is_some_and(|(_, plan)| plan.ring.is_some()));
    report.groups.extend(in_rings.map(|group| ActiveGroup {
        id: group.id,
        generation: group.generation,
        player: group.activation().and_then(|it| it.player),
    }));
    (report != DirectorReport::default()).then_some(report)
}

/// Activates the groups that players lack, and the waves whose time has come. The waves that a director has slept through
/// are skipped.
pub fn direct(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    director: &mut Director,
    has_slept: bool,
) {
    director.started_at.get_or_insert(env.now);
    let from =
        director.ran_at.replace(env.now).filter(|_| !has_slept).map_or(Tick::NEVER, |last| last.after(1));
    director.remove_expired(env.now);
    director.forget_groups(|listed| population.planned_groups.is_spare(listed));
    for (index, spawner, plan) in env.rules.directed_spawners(env.shape.map) {
        let is_on = plan.commanded_groups.is_none() && plan.is_on(&env.world_values);
        let Some(first) = population.planned_groups.spare(index).next().filter(|_| is_on) else { continue };
        let (origin, players) =
            (population.group(population.key_of(first)).0.origin, counted_players(director, spawner));
        let chosen = match spawner.options.waves {
            None => lacking_players(env, population, director, (index, spawner, plan), &players),
            Some(waves) if from <= env.now && waves.next_wave_of_any(origin, from) <= env.now => {
                in_turn(env, &players, plan.grown(waves.groups, players.len()).min(spawner.groups))
            }
            Some(_) => continue,
        };
        for (key, (player, place)) in spare_groups(population, index, chosen.len()).into_iter().zip(chosen) {
            activate(env, population, out, director, key, (Some(player), place));
        }
    }
}

/// Sends a wave once, however often the command is repeated. The record's `size` is the number of groups that were sent.
pub fn send_wave(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    (director, ledger): (&mut Director, &mut SpawnLedger),
    receipt: Receipt,
    wave: &WaveCommand,
) -> Outcome {
    if let Some(record) = ledger.spawns.get(&receipt.command) {
        return if record.size == 0 {
            Outcome::Refused(Refusal::Repeat)
        } else {
            Outcome::WaveSent(record.size)
        };
    }
    let found =
        env.rules.directed_spawners(env.shape.map).find(|(_, spawner, _)| spawner.answers_to(wave.spawner));
    let needs_players = found.is_some_and(|(.., plan)| plan.ring.is_some() || plan.per_player > 0);
    if env.now > receipt.expires_at
        || ledger.spawns.len() >= MAX_SPAWNS
        || needs_players && is_new(env, director, FIRST_REPORTS_S)
    {
        return Outcome::NotTaken;
    }
    let sent = found
        .ok_or_else(|| Refusal::TakesNoWaves(wave.spawner.into()))
        .and_then(|found| activate_wave(env, population, out, director, found, wave));
    let size = *sent.as_ref().unwrap_or(&0);
    ledger
        .spawns
        .insert(receipt.command, SpawnRecord { first: NpcId(0), size, expires_at: receipt.expires_at });
    sent.map_or_else(Outcome::Refused, Outcome::WaveSent)
}

fn activate_wave(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    director: &mut Director,
    (index, spawner, plan): (u32, &Spawner, &SpawnPlan),
    wave: &WaveCommand,
) -> Result<u16, Refusal> {
    director.remove_expired(env.now);
    let mut players = counted_players(director, spawner);
    players.retain(|&(id, _)| plan.ring.is_none() || wave.player.is_none_or(|wanted| id == wanted));
    let own_size = plan.grown(spawner.wave_groups().unwrap_or(0), players.len());
    let wanted = wave.groups.map_or(own_size, u32::from);
    if !plan.is_on(&env.world_values) {
        return Err(Refusal::SpawnerInactive("its `when` is false"));
    } else if wanted == 0 || plan.ring.is_some() && players.is_empty() {
        return Err(Refusal::SpawnerInactive("it has no player to send the wave to"));
    }
    let spare = spare_groups(population, index, wanted.min(u16::MAX.into()) as usize);
    if spare.is_empty() {
        return Err(Refusal::NoSpareGroups);
    }
    let mut chosen = in_turn(env, &players, spare.len() as u32).into_iter().filter(|_| plan.ring.is_some());
    for &key in &spare {
        let group = population.group(key).0;
        let rng = &mut Rng::new(env.rules.seed, group.id, env.now, RngStream::Home);
        let in_area = || (None, env.rules.draw_home(spawner, rng, group.number).0);
        let target = chosen.next().map_or_else(in_area, |(player, place)| (Some(player), place));
        activate(env, population, out, director, key, target);
    }
    Ok(spare.len() as u16)
}

fn is_new(env: &Env, director: &Director, seconds: f32) -> bool {
    director.started_at.is_none_or(|at| env.now < at.after(env.rules.rate.ticks(seconds)))
}

fn counted_players(director: &Director, spawner: &Spawner) -> Vec<(PlayerId, Vec3)> {
    director.players().filter(|&(_, place)| spawner.counts(place)).collect()
}

/// At most `most` spare groups of the spawner at `index`.
fn spare_groups(population: &Population, index: u32, most: usize) -> Vec<GroupKey> {
    population.planned_groups.spare(index).take(most).map(|id| population.key_of(id)).collect()
}

/// A player for each spare group that is needed. The player with the fewest groups is always served next.
fn lacking_players(
    env: &Env,
    population: &Population,
    director: &Director,
    (index, spawner, plan): (u32, &Spawner, &SpawnPlan),
    players: &[(PlayerId, Vec3)],
) -> Vec<(PlayerId, Vec3)> {
    let (mut counts, spare) = (BTreeMap::<PlayerId, u32>::new(), || population.planned_groups.spare(index));
    director
        .groups_of(index)
        .filter_map(|it| it.player)
        .for_each(|player| *counts.entry(player).or_default() += 1);
    let unknown = match is_new(env, director, UNKNOWN_GROUPS_S) {
        true => spawner.groups.saturating_sub((director.groups_of(index).count() + spare().count()) as u32),
        false => 0,
    };
    let count_of = |(index, (id, _)): (usize, &(PlayerId, Vec3))| {
        Reverse((unknown + counts.get(id).unwrap_or(&0), index))
    };
    let mut queue: BinaryHeap<_> = players.iter().enumerate().map(count_of).collect();
    let next = || {
        let Reverse((count, index)) = queue.pop().filter(|Reverse((count, _))| *count < plan.per_player)?;
        queue.push(Reverse((count + 1, index)));
        Some(players[index])
    };
    spare().zip(std::iter::from_fn(next)).map(|(_, player)| player).collect()
}

/// A player for each of `groups`. The first is drawn, so that small waves do not always go to the same players.
fn in_turn(env: &Env, players: &[(PlayerId, Vec3)], groups: u32) -> Vec<(PlayerId, Vec3)> {
    let first =
        Rng::new(env.rules.seed, NpcId(0), env.now, RngStream::Ground).below(players.len().max(1) as u64);
    players.iter().copied().cycle().skip(first as usize).take(groups as usize).collect()
}

/// Gives a spare group a home at `place`. The group appears once it has reached the region that holds its home.
fn activate(
    env: &Env,
    population: &mut Population,
    out: &mut Output,
    director: &mut Director,
    key: GroupKey,
    (player, place): (Option<PlayerId>, Vec3),
) {
    let entry = population.entry_mut(key);
    let group = &mut entry.group;
    group.edit_extras(|extras| extras.activation = Some(Activation { player, is_waiting: true }));
    group.home = Segment::standing(env.nav.clamp(place), group.home.speed(), env.now);
    let known = ActiveGroup { id: group.id, generation: group.generation, player };
    group.spawner.into_iter().for_each(|index| director.record_group((index, group.number), known));
    out.events.push(Event::NeedsSave { slot: entry.slots().start as Slot });
    out.mark_maybe_outside(key, entry);
    population.update_planned_group(&env.rules, key);
}
