//! The time of day, in a world with the setting `day_s`.

use serde_json::json;
use throng_proto::game::command::Kind;
use throng_proto::game::{Fact, Facts, fact};

use crate::avatar::Avatars;
use crate::outbox::{EVERYONE, Outbox};
use crate::rules::Rules;

pub const HOUR_FACT: &str = "hour";
pub const HOURS: u64 = 24;
/// The hour at tick 0, so that a new world starts in the morning.
const FIRST_HOUR: u64 = 8;

/// Converts between ticks and hours. Hours count from the midnight before tick 0.
#[derive(Clone, Copy)]
pub struct Calendar {
    day_ticks: u64,
}

impl Calendar {
    /// `None` in a world without days.
    pub fn of(rules: &Rules) -> Option<Calendar> {
        rules.day_s.map(|day_s| Calendar { day_ticks: rules.ticks(day_s) })
    }

    pub fn hours_at(self, tick: u64) -> u64 {
        FIRST_HOUR + tick * HOURS / self.day_ticks
    }

    /// The tick at which an hour begins.
    pub fn tick_of(self, hours: u64) -> u64 {
        ((hours - FIRST_HOUR) * self.day_ticks).div_ceil(HOURS)
    }
}

#[derive(Default)]
pub struct Day {
    /// The hour that NPCs and clients were last told.
    announced: Option<u64>,
}

impl Day {
    /// Announces each new hour. The hour depends only on the tick, so a restarted referee agrees with the last.
    pub fn step(&mut self, rules: &Rules, avatars: &Avatars, out: &mut Outbox) {
        let Some(calendar) = Calendar::of(rules) else { return };
        let hours = calendar.hours_at(out.tick());
        let hour = hours % HOURS;
        let message = || json!({"type": "hour", "hour": hour, "tick": calendar.tick_of(hours)});
        if self.announced.replace(hour) == Some(hour) {
            avatars.values().filter(|it| it.is_new).for_each(|avatar| out.send(avatar.id, &message()));
            return;
        }
        out.send(EVERYONE, &message());
        if rules.has_hour_fact {
            let fact = Fact { name: HOUR_FACT.to_owned(), value: Some(fact::Value::Number(hour as f32)) };
            out.command(None, Kind::WriteWorldFacts(Facts { facts: vec![fact] }));
        }
    }
}
