//! Parses expectations: their subjects and their timing.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use super::actors::Actors;
use super::checks::{self, Check, NPC_KEYS};
use super::{Bound, MAX_SECONDS, SourceLocation, findings, obstacles};
use crate::syntax::{Fields, Unit, Value};

/// The keys for timing and subject. The rest of an expectation's keys are [`NPC_KEYS`], a player's `damage`,
/// and an obstacle's checks.
const TIMING_AND_SUBJECT_KEYS: &[&str] =
    &["at", "by", "throughout", "never", "from", "npc", "player", "obstacle", "finding", "seen_by", "share"];
static KEYS: LazyLock<Vec<&str>> =
    LazyLock::new(|| [TIMING_AND_SUBJECT_KEYS, &NPC_KEYS, &["damage"], &obstacles::CHECK_KEYS].concat());
const MAX_EXPECTATIONS: usize = 256;

pub struct Expectation {
    pub timing: Timing,
    /// The first tick that is checked. Counts, such as of attacks, start at this tick too.
    pub from: u32,
    pub until: u32,
    /// For each NPC or player concerned, the checks that must hold together, and where each check is written.
    pub subjects: Vec<Vec<(Check, SourceLocation)>>,
    /// The share of the subjects that must pass their checks. With a share, the timing applies to the group as one
    /// subject.
    pub share: Option<(Bound, SourceLocation)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Timing {
    /// Every subject passes its checks at the last tick.
    At,
    /// At some tick, all subjects pass their checks at once.
    By,
    /// Every subject passes its checks at every tick.
    Throughout,
    /// No subject passes its checks at any tick.
    Never,
}

pub(super) fn read(actors: &Actors, list: Value) -> Vec<Expectation> {
    if list.is_empty() {
        list.report("a scenario needs at least one expectation");
    }
    let read_one = |value: Value| {
        let fields = value.fields(&KEYS)?;
        let ((timing, ticks), subjects) = read_timing(actors, &fields).zip(read_subjects(actors, &fields))?;
        let share = fields.get("share");
        let share =
            share.and_then(|it| Some((Bound::read(it, Unit::Percentage)?, actors.reader.location(it))));
        Some(Expectation { timing, from: ticks.start, until: ticks.end, subjects, share })
    };
    list.list("expectations", MAX_EXPECTATIONS).into_iter().filter_map(read_one).collect()
}

fn read_timing(actors: &Actors, fields: &Fields) -> Option<(Timing, Range<u32>)> {
    let Some((key, value)) = fields.one_of(&["at", "by", "throughout", "never"])? else {
        return fields.fail_missing("say when, with `at`, `by`, `throughout` or `never`");
    };
    if let "at" | "by" = key {
        let (from, until) =
            (fields.or("from", 0, |from| actors.reader.time(from)), actors.reader.time(value)?);
        if from > until {
            return value.fail(format!("`{key}` cannot be earlier than `from`"));
        }
        return Some((if key == "at" { Timing::At } else { Timing::By }, from..until));
    }
    fields.forbid(["from"], &format!("`{key}`"));
    if !value.as_text().is_some_and(|text| text.contains("..")) {
        return value.mismatch("a span such as `0s..10s`");
    }
    let span = value.interval(Unit::Duration)?;
    if span.max > MAX_SECONDS {
        return value.fail(format!("this ends later than the limit of {MAX_SECONDS}s"));
    }
    let timing = if key == "never" { Timing::Never } else { Timing::Throughout };
    Some((timing, actors.reader.ticks(span.min)..actors.reader.ticks(span.max)))
}

fn read_subjects(actors: &Actors, fields: &Fields) -> Option<Vec<Vec<(Check, SourceLocation)>>> {
    let subject = fields.one_of(&["npc", "player", "obstacle", "finding"])?;
    if let Some((key, _)) = subject.filter(|&(key, _)| key != "obstacle") {
        fields.forbid(obstacles::CHECK_KEYS, &format!("`{key}`"));
    }
    match subject {
        None => fields
            .fail_missing("say of whom, with `npc` or `player`, name an `obstacle`, or look for a `finding`"),
        Some(("obstacle", name)) => {
            fields.forbid(
                NPC_KEYS.into_iter().filter(|&key| key != "health").chain(["seen_by", "share", "damage"]),
                "`obstacle`",
            );
            Some(vec![obstacles::read_checks(actors, name, fields)?])
        }
        Some(("finding", _)) => {
            fields.forbid(
                NPC_KEYS.into_iter().filter(|&key| key != "archetype").chain(["seen_by", "share", "damage"]),
                "`finding`",
            );
            Some(vec![vec![findings::read(actors, fields)?]])
        }
        Some(("player", name)) => {
            fields.forbid(
                NPC_KEYS.into_iter().filter(|&key| key != "attacks").chain(["seen_by", "share"]),
                "`player`",
            );
            let player = actors.player(name);
            if fields.get("attacks").or(fields.get("damage")).is_none() {
                return fields.fail_missing("say what to expect, with `attacks` or `damage`");
            }
            let read = |key, check: fn(Bound, usize) -> Check| {
                let amount = fields.get(key)?;
                Some((check(Bound::read(amount, Unit::Plain)?, player?), actors.reader.location(amount)))
            };
            let checks = [read("attacks", Check::AttacksOn), read("damage", Check::DamageTo)];
            Some(vec![checks.into_iter().flatten().collect()])
        }
        Some((_, name)) => {
            fields.forbid(["damage"], "`npc`");
            if NPC_KEYS.into_iter().all(|key| fields.get(key).is_none()) {
                return fields
                    .fail_missing(&format!("say what to expect, with any of: {}", NPC_KEYS.join(", ")));
            }
            let group = actors.group(name);
            let checks = checks::read(actors, group.as_ref().and_then(|(_, it)| it.as_deref()), fields);
            let viewer = fields.get("seen_by").and_then(|player| actors.player(player));
            let ask = |check, npc| match viewer {
                Some(player) => Check::Shown(check, npc, player),
                None => Check::Npc(check, npc),
            };
            let of = |npc| {
                checks.iter().map(|(it, location)| (ask(Arc::clone(it), npc), location.clone())).collect()
            };
            Some(group?.0.map(of).collect())
        }
    }
}
