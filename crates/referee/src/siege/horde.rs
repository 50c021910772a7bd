//! Sends for each night's horde, and counts how many of the horde are alive.

use throng_proto::game::command::Kind;
use throng_proto::game::{Outcome, ReadArea, Wave, outcome, refusal};

use crate::avatar::HOME;
use crate::outbox::Outbox;
use crate::rules::Rules;
use crate::space_terrain::SpaceTerrain;

/// How often the horde is counted, and how often a wave that could not start is asked for again.
const REPEAT_S: f32 = 1.0;
/// The horde is counted within this distance of where players start. One read covers at most twice that.
const COUNTED_WITHIN_M: f32 = 999.0;

#[derive(Default)]
pub struct Horde {
    pub alive: usize,
    /// Set by day, so that a referee that starts in the night does not send for that night's horde a second time.
    is_wave_due: bool,
    next_command_at: u64,
}

impl Horde {
    pub fn step_day(&mut self) {
        *self = Horde { is_wave_due: true, ..Horde::default() };
    }

    pub fn step_night(
        &mut self,
        rules: &Rules,
        spawner: &str,
        groups: u32,
        home: &SpaceTerrain,
        out: &mut Outbox,
    ) {
        if out.tick() < self.next_command_at {
            return;
        }
        self.next_command_at = out.tick() + rules.ticks(REPEAT_S);
        if std::mem::take(&mut self.is_wave_due) {
            out.command(
                None,
                Kind::Wave(Wave { spawner: spawner.to_owned(), space: HOME, groups, ..Wave::default() }),
            );
        }
        let (min, max) = home.box_round_start(COUNTED_WITHIN_M);
        out.command(
            None,
            Kind::ReadArea(ReadArea { space: HOME, min: Some(min.into()), max: Some(max.into()) }),
        );
    }

    /// A spawner with a `when` refuses until its region has the new hour.
    pub fn handle_wave_outcome(&mut self, outcome: &Outcome) {
        self.is_wave_due |=
            outcome.refusal.as_ref().is_some_and(|it| it.reason() == refusal::Reason::SpawnerInactive);
    }

    pub fn handle_read_outcome(&mut self, rules: &Rules, outcome: &Outcome) {
        if let Some(siege) = &rules.siege
            && outcome.result() == outcome::Result::Applied
        {
            let horde = outcome.npcs.iter().filter(|npc| npc.spawner.eq_ignore_ascii_case(&siege.horde));
            self.alive = horde.filter(|npc| npc.health > 0.0).count();
        }
    }
}
