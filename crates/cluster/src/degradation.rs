//! The degradation level of a node or a gateway, which rises at once and falls with a backoff.

const SHORTEST_WAIT_SAMPLES: u32 = 10;
const LONGEST_WAIT_SAMPLES: u32 = 640;
/// If the level rises this soon after a step down, the load was low only because of the shedding.
const RELAPSE_SAMPLES: u32 = 100;

pub struct DegradationLevel {
    level: u8,
    /// Consecutive samples that called for a lower level.
    calm_samples: u32,
    wait_samples: u32,
    samples_since_step_down: u32,
}

impl Default for DegradationLevel {
    fn default() -> DegradationLevel {
        DegradationLevel {
            level: 0,
            calm_samples: 0,
            wait_samples: SHORTEST_WAIT_SAMPLES,
            samples_since_step_down: u32::MAX,
        }
    }
}

impl DegradationLevel {
    pub fn get(&self) -> u8 {
        self.level
    }

    /// Records the level that the latest sample of the load calls for.
    pub fn update(&mut self, called_for: u8) {
        self.samples_since_step_down = self.samples_since_step_down.saturating_add(1);
        self.calm_samples = if called_for < self.level { self.calm_samples + 1 } else { 0 };
        if called_for > self.level {
            if self.samples_since_step_down <= RELAPSE_SAMPLES {
                self.wait_samples = (self.wait_samples * 2).min(LONGEST_WAIT_SAMPLES);
            }
            (self.level, self.samples_since_step_down) = (called_for, u32::MAX);
        } else if self.calm_samples >= self.wait_samples {
            (self.level, self.calm_samples, self.samples_since_step_down) = (self.level - 1, 0, 0);
        } else if self.samples_since_step_down == RELAPSE_SAMPLES {
            self.wait_samples = SHORTEST_WAIT_SAMPLES;
        }
    }
}
