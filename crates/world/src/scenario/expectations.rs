//! Of whom something is expected, and when.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use super::cast::Cast;
use super::checks::{self, Check, NPC_KEYS};
use super::{Bound, MAX_SECONDS, Place};
use crate::syntax::{Fields, Unit, Value};

/// When, and of whom. The rest of an expectation's keys are [`NPC_KEYS`].
const FRAME_KEYS: &[&str] = &["at", "by", "throughout", "never", "from", "npc", "player", "seen_by"];
static KEYS: LazyLock<Vec<&str>> = LazyLock::new(|| [FRAME_KEYS, &NPC_KEYS].concat());
const MAX_EXPECTATIONS: usize = 256;

pub struct Expectation {
    pub timing: Timing,
    /// The first tick that is looked at, and from which things are counted.
    pub from: u32,
    pub until: u32,
    /// For each NPC or player concerned, the checks that are to hold together, and where each is written.
    pub subjects: Vec<Vec<(Check, Place)>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Timing {
    /// Every subject meets it at the last tick.
    At,
    /// Every subject meets it, all at once, at some tick.
    By,
    /// Every subject meets it at every tick.
    Throughout,
    /// No subject meets it at any tick.
    Never,
}

pub(super) fn read(cast: &Cast, list: Value) -> Vec<Expectation> {
    if list.is_empty() {
        list.report("a scenario needs at least one expectation");
    }
    let read_one = |value: Value| {
        let fields = value.fields(&KEYS)?;
        let ((timing, ticks), subjects) = read_timing(cast, &fields).zip(read_subjects(cast, &fields))?;
        Some(Expectation { timing, from: ticks.start, until: ticks.end, subjects })
    };
    list.list("expectations", MAX_EXPECTATIONS).into_iter().filter_map(read_one).collect()
}

fn read_timing(cast: &Cast, fields: &Fields) -> Option<(Timing, Range<u32>)> {
    let Some((key, value)) = fields.one_of(&["at", "by", "throughout", "never"])? else {
        return fields.lacks("say when, with `at`, `by`, `throughout` or `never`");
    };
    if let "at" | "by" = key {
        let (from, until) = (fields.or("from", 0, |from| cast.reader.time(from)), cast.reader.time(value)?);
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
    Some((timing, cast.reader.ticks(span.min)..cast.reader.ticks(span.max)))
}

fn read_subjects(cast: &Cast, fields: &Fields) -> Option<Vec<Vec<(Check, Place)>>> {
    match fields.one_of(&["npc", "player"])? {
        None => fields.lacks("say of whom, with `npc` or `player`"),
        Some(("player", name)) => {
            fields
                .forbid(NPC_KEYS.into_iter().filter(|&key| key != "attacks").chain(["seen_by"]), "`player`");
            let (player, attacks) = (cast.player(name), fields.require("attacks")?);
            let check = Check::AttacksOn(Bound::read(attacks, Unit::Plain)?, player?);
            Some(vec![vec![(check, cast.reader.place(attacks))]])
        }
        Some((_, name)) => {
            if NPC_KEYS.into_iter().all(|key| fields.get(key).is_none()) {
                return fields.lacks(&format!("say what to expect, with any of: {}", NPC_KEYS.join(", ")));
            }
            let group = cast.group(name);
            let checks = checks::read(cast, group.as_ref().and_then(|(_, archetype)| *archetype), fields);
            let viewer = fields.get("seen_by").and_then(|player| cast.player(player));
            let ask = |check, npc| match viewer {
                Some(player) => Check::Shown(check, npc, player),
                None => Check::Npc(check, npc),
            };
            let of =
                |npc| checks.iter().map(|(it, place)| (ask(Arc::clone(it), npc), place.clone())).collect();
            Some(group?.0.map(of).collect())
        }
    }
}
