//! The machine that a service runs on: its clock, and what is wrong with it.

use std::fmt;

#[derive(Clone, Debug)]
pub enum Service {
    Node(String),
    Gateway(usize),
    Coordinator,
}

impl fmt::Display for Service {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Service::Node(name) => write!(formatter, "{name}"),
            Service::Gateway(index) => write!(formatter, "gateway-{}", index + 1),
            Service::Coordinator => write!(formatter, "coordinator"),
        }
    }
}

/// One of a service's connections, which a partition can cut by itself.
#[derive(Clone, Copy, Debug)]
pub enum Line {
    BusIn,
    BusOut,
    Store,
    Grpc,
}

impl Line {
    pub const ALL: [Line; 4] = [Line::BusIn, Line::BusOut, Line::Store, Line::Grpc];
}

/// Its times are true time, unless they are called its clock's.
#[derive(Default)]
pub struct Host {
    pub paused_until_us: u64,
    cut_until_us: [u64; Line::ALL.len()],
    lead_us: u64,
    /// Its clock never runs backwards: once its lead is cut, it waits at this reading.
    least_clock_us: u64,
}

impl Host {
    pub fn clock_us(&self, now_us: u64) -> u64 {
        self.least_clock_us.max(now_us + self.lead_us)
    }

    /// Sets how far its clock is ahead of true time.
    pub fn set_lead(&mut self, now_us: u64, lead_us: u64) {
        (self.least_clock_us, self.lead_us) = (self.clock_us(now_us), lead_us);
    }

    /// When it can act on a timer that is set for `clock_us`.
    pub fn due_us(&self, clock_us: u64) -> u64 {
        let due_us = if clock_us <= self.least_clock_us { 0 } else { clock_us.saturating_sub(self.lead_us) };
        due_us.max(self.paused_until_us)
    }

    pub fn is_paused(&self, now_us: u64) -> bool {
        now_us < self.paused_until_us
    }

    pub fn cut(&mut self, line: Line, until_us: u64) {
        self.cut_until_us[line as usize] = until_us.max(self.cut_until_us[line as usize]);
    }

    pub fn has(&self, line: Line, now_us: u64) -> bool {
        now_us >= self.cut_until_us[line as usize]
    }

    /// It neither runs nor hears until then.
    pub fn take_down(&mut self, until_us: u64) {
        self.paused_until_us = until_us;
        self.cut_until_us = [until_us; Line::ALL.len()];
    }
}
