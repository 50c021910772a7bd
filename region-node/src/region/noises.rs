//! Lets a region's NPCs hear each of the game servers' noises once, with nothing stored.

use std::collections::BTreeMap;

use throng_proto::bus::commands::RoutedCommand;
use throng_proto::game::Noise;
use throng_sim::{CommandId, Input, Simulation};
use throng_spatial::Tick;

use crate::convert::{finite, point};
use crate::effects::Context;

/// Over this limit a region answers no new noise.
const MAX_REMEMBERED: usize = 65_536;
/// A noise is remembered for as long as any other command can be repeated, because a repeat with no `issued_tick` seems new.
const REMEMBER_S: f32 = 10.0;

pub struct Noises {
    /// The last tick that an earlier owner stored. That owner's NPCs may have heard any noise up to this tick.
    inherited_until: Tick,
    /// The noises that this owner has made, each with the tick at which it is forgotten.
    made: BTreeMap<CommandId, Tick>,
}

impl Noises {
    pub fn new(inherited_until: Tick) -> Noises {
        Noises { inherited_until, made: BTreeMap::new() }
    }

    /// Makes the noise, unless it is a repeat. Returns false, and does nothing, if the noise is late or may have been heard
    /// under an earlier owner. A noise from a gateway whose clock is ahead waits, so that a later owner can tell that too.
    pub fn make(&mut self, cx: &Context, sim: &mut Simulation, routed: &RoutedCommand) -> bool {
        let command = CommandId { source: routed.source, number: routed.number() };
        let Some((issued_at, &Noise { position: Some(position), radius, .. })) = routed.noise() else {
            return false;
        };
        if self.made.contains_key(&command) {
            return true;
        } else if issued_at <= self.inherited_until
            || !(issued_at..=Tick(routed.expires_tick)).contains(&cx.now)
            || self.made.len() >= MAX_REMEMBERED
        {
            return false;
        }
        self.made.insert(command, cx.after(REMEMBER_S));
        let radius_m = finite(radius).clamp(0.0, Noise::MAX_RADIUS_M);
        sim.apply(cx.now, Input::Noise { position: point(position), radius_m });
        true
    }

    pub fn remove_expired(&mut self, now: Tick) {
        self.made.retain(|_, expires_at| now <= *expires_at);
    }
}
