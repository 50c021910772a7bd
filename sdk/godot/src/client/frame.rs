//! The clock and the name tables that all entities of one connection share.

use std::cell::RefCell;
use std::rc::Rc;

use godot::prelude::*;
use throng_client::{Session, Tick, WorldTime};

pub type SharedFrame = Rc<RefCell<Frame>>;

/// The times are read once a frame, so that everything in a frame is drawn at the same time.
#[derive(Default)]
pub struct Frame {
    pub render_time: WorldTime,
    pub world_time: WorldTime,
    seconds_per_tick: f64,
    pub archetypes: NameTable,
    pub actions: NameTable,
    pub facts: NameTable,
    pub modifiers: NameTable,
}

impl Frame {
    pub fn update(&mut self, session: &Session, now_us: u64) {
        (self.render_time, self.world_time) = (session.render_time(now_us), session.world_time(now_us));
        let Some(welcome) = session.welcome() else { return };
        self.seconds_per_tick = 1.0 / f64::from(welcome.tick_rate.hz());
        self.archetypes.extend(&welcome.archetypes);
        self.actions.extend(&welcome.actions);
        self.facts.extend(&welcome.facts);
        self.modifiers.extend(&welcome.modifiers);
    }

    /// The seconds from `tick` to the render time, which are negative if `tick` has yet to be drawn.
    pub fn seconds_since(&self, tick: Tick) -> f32 {
        ((self.render_time.ticks() - WorldTime::from(tick).ticks()) * self.seconds_per_tick) as f32
    }
}

#[derive(Default)]
pub struct NameTable(Vec<StringName>);

impl NameTable {
    /// A push only ever adds names to a connection's table.
    fn extend(&mut self, names: &[String]) {
        let known = self.0.len();
        self.0.extend(names.iter().skip(known).map(StringName::from));
    }

    /// Empty for an index that the gateway has not named.
    pub fn name(&self, index: u16) -> StringName {
        self.0.get(usize::from(index)).cloned().unwrap_or_default()
    }

    pub fn names(&self) -> &[StringName] {
        &self.0
    }
}
