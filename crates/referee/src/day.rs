//! The time of day, in a world with the setting `day_s`.

use serde_json::json;
use throng_proto::game::command::Kind;
use throng_proto::game::{Fact, Facts, fact};

use crate::avatar::Avatars;
use crate::outbox::{EVERYONE, Outbox};
use crate::rules::Rules;

pub const HOUR_FACT: &str = "hour";
const HOURS: u64 = 24;
/// The hour at tick 0, so that a new world starts in the morning.
const FIRST_HOUR: u64 = 8;

#[derive(Default)]
pub struct Day {
    /// The hour that NPCs and clients were last told.
    announced: Option<u64>,
}

impl Day {
    /// Announces each new hour. The hour depends only on the tick, so a restarted referee agrees with the last.
    pub fn step(&mut self, rules: &Rules, avatars: &Avatars, out: &mut Outbox) {
        let Some(day_s) = rules.day_s else { return };
        let day_ticks = rules.ticks(day_s);
        let hours_passed = out.tick * HOURS / day_ticks;
        let hour = (FIRST_HOUR + hours_passed) % HOURS;
        let message =
            || json!({"type": "hour", "hour": hour, "tick": (hours_passed * day_ticks).div_ceil(HOURS)});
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
