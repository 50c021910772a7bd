//! The simulated machine that a service runs on: its clock skew, pauses and network partitions.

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

/// One of a service's connections. A partition can cut each channel separately.
#[derive(Clone, Copy, Debug)]
pub enum Channel {
    BusIn,
    BusOut,
    Store,
    Grpc,
    /// Downloads of worlds, which can fail while smaller gRPC messages pass.
    Worlds,
}

impl Channel {
    pub const ALL: [Channel; 5] =
        [Channel::BusIn, Channel::BusOut, Channel::Store, Channel::Grpc, Channel::Worlds];
}

/// One service's machine. Times are true time, except those named `clock_us`, which are readings of the host's clock.
#[derive(Default)]
pub struct Host {
    pub paused_until_us: u64,
    cut_until_us: [u64; Channel::ALL.len()],
    lead_us: u64,
    /// The clock never runs backwards: after its lead is reduced, it stays at this reading until true time catches up.
    min_clock_us: u64,
}

impl Host {
    pub fn clock_us(&self, now_us: u64) -> u64 {
        self.min_clock_us.max(now_us + self.lead_us)
    }

    /// Sets how far the host's clock is ahead of true time.
    pub fn set_lead(&mut self, now_us: u64, lead_us: u64) {
        (self.min_clock_us, self.lead_us) = (self.clock_us(now_us), lead_us);
    }

    /// The true time at which the host can fire a timer that is set for `clock_us`.
    pub fn due_us(&self, clock_us: u64) -> u64 {
        let due_us = if clock_us <= self.min_clock_us { 0 } else { clock_us.saturating_sub(self.lead_us) };
        due_us.max(self.paused_until_us)
    }

    pub fn is_paused(&self, now_us: u64) -> bool {
        now_us < self.paused_until_us
    }

    pub fn cut(&mut self, channel: Channel, until_us: u64) {
        self.cut_until_us[channel as usize] = until_us.max(self.cut_until_us[channel as usize]);
    }

    pub fn is_connected(&self, channel: Channel, now_us: u64) -> bool {
        now_us >= self.cut_until_us[channel as usize]
    }

    /// Pauses the host and cuts all its channels until `until_us`.
    pub fn take_down(&mut self, until_us: u64) {
        self.paused_until_us = until_us;
        self.cut_until_us = [until_us; Channel::ALL.len()];
    }
}
