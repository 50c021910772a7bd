//! The siege: players build by day, and a horde comes by night.
//!
//! The night follows from the tick, and the walls and the horde are read back from Throng. So a restarted referee goes
//! on with the same siege.

mod building;
mod horde;

use serde_json::{Value, json};

use self::building::Building;
pub use self::building::{BuildRequest, Tool, describe_rules};
use self::horde::Horde;
use crate::avatar::{Avatars, HOME};
use crate::day::{Calendar, HOURS};
use crate::outbox::{EVERYONE, Outbox};
use crate::rules::Rules;
use crate::spaces::Spaces;

const DAWN_HOUR: u64 = 6;
const DUSK_HOUR: u64 = 20;

#[derive(Default)]
pub struct Siege {
    pub building: Building,
    pub horde: Horde,
    last_sent: Value,
}

impl Siege {
    pub fn step(&mut self, rules: &Rules, spaces: &Spaces, avatars: &Avatars, out: &mut Outbox) {
        let (Some(siege), Some(calendar), Some(home)) = (&rules.siege, Calendar::of(rules), spaces.get(HOME))
        else {
            return;
        };
        let days_passed = (calendar.hours_at(out.tick()) - DAWN_HOUR) / HOURS;
        let [dusk_at, dawn_at] =
            [DUSK_HOUR, HOURS + DAWN_HOUR].map(|hour| calendar.tick_of(days_passed * HOURS + hour));
        let is_night = out.tick() >= dusk_at;
        let wave = siege.wave(days_passed);
        if is_night {
            self.horde.step_night(rules, &siege.horde, wave, home, out);
        } else {
            self.horde.step_day();
            self.building.step(rules, siege, home, avatars, out);
        }
        let message = json!({
            "type": "siege",
            "night": days_passed + 1,
            "is_night": is_night,
            "ends_at": if is_night { dawn_at } else { dusk_at },
            "wave": wave,
            "horde": self.horde.alive,
            "materials": self.building.materials_left(siege),
        });
        if message == self.last_sent {
            avatars.values().filter(|it| it.is_new).for_each(|avatar| out.send(avatar.id, &message));
        } else {
            out.send(EVERYONE, &message);
            self.last_sent = message;
        }
    }
}
