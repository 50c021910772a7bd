//! One frame's copy of the view.
//!
//! The Rust client's view changes whenever a packet comes, so an entity could be gone between hearing that it entered
//! and asking where it is. Here the view is copied once a frame, and the entity events are the difference between two
//! copies. They therefore always agree with what can be read, and cannot overflow however long a frame takes.

use rustc_hash::FxHashMap;
use throng_client::{EntityId, Event, Session, SpaceInfo, View, Welcome, WorldTime};

use crate::ThrongEventKind as Kind;
use crate::boundary::Failure;
use crate::connection::Closure;
use crate::seen::{Seen, split};
use crate::{ThrongEvent, ThrongFrame, ThrongResult, ThrongState};

#[derive(Default)]
pub(crate) struct Mirror {
    pub entities: FxHashMap<EntityId, Seen>,
    /// Each with its bytes, if it is a message.
    pub events: Vec<(ThrongEvent, Vec<u8>)>,
    pub closure: Option<Closure>,
    welcome: Option<Welcome>,
    space: Option<SpaceInfo>,
    /// Only what comes from the session is kept up in it.
    readings: ThrongFrame,
}

impl Mirror {
    pub fn forget_events(&mut self) {
        self.events.clear();
    }

    pub fn close(&mut self, closure: Closure) {
        self.closure = Some(closure);
        self.events.push(plain(Kind::Closed));
    }

    /// For a new connection. The times stay, as they never run backwards.
    pub fn start_over(&mut self) {
        self.drop_entities(|_| true);
        (self.closure, self.welcome, self.space) = (None, None, None);
    }

    /// Catches up with `session`, from which `events` have just been taken.
    pub fn follow(&mut self, session: &Session, now_us: u64, events: Vec<Event>) {
        let (Some(welcome), view) = (session.welcome(), session.view()) else { return };
        self.follow_welcome(welcome);
        self.follow_space(view.space_info());
        // Entities wait for their map, so that a game can load its level before it places them.
        if self.space.is_some() {
            self.follow_entities(view);
        }
        let tick_hz = f64::from(welcome.tick_rate.hz());
        self.events.extend(events.into_iter().filter_map(|event| from_stream(event, tick_hz)));
        // Last, so that a game still has its object for an NPC that dies and leaves in one frame.
        self.drop_entities(|id| view.get(id).is_none());

        let (stats, seconds) = (session.stats(), |time: WorldTime| time.ticks() / tick_hz);
        self.readings = ThrongFrame {
            world_time_s: seconds(session.world_time(now_us)).max(self.readings.world_time_s),
            render_time_s: seconds(session.render_time(now_us)).max(self.readings.render_time_s),
            bytes_received: stats.bytes_received,
            round_trip_s: stats.round_trip.unwrap_or_default().as_secs_f32(),
            is_loading: view.is_loading().into(),
            ..ThrongFrame::default()
        };
    }

    fn follow_welcome(&mut self, welcome: &Welcome) {
        if self.welcome.is_none() {
            self.events.push(plain(Kind::Connected));
        }
        // Names are only ever added.
        let counts = |of: &Welcome| [of.archetypes.len(), of.actions.len(), of.facts.len()];
        if self.welcome.as_ref().map(counts) != Some(counts(welcome)) {
            self.welcome = Some(welcome.clone());
        }
    }

    fn follow_space(&mut self, space: Option<&SpaceInfo>) {
        if self.space.as_ref() == space {
            return;
        }
        if self.space.as_ref().map(|old| old.id) == space.map(|new| new.id) {
            self.events.push(plain(Kind::Doors));
        } else {
            self.drop_entities(|_| true);
            self.events.extend(space.map(|_| plain(Kind::Space)));
        }
        self.space = space.cloned();
    }

    fn follow_entities(&mut self, view: &View) {
        for entity in view.entities() {
            let id = entity.id();
            match self.entities.get_mut(&id).map(|seen| seen.follow(entity)) {
                None => {
                    self.entities.insert(id, Seen::new(entity));
                    self.events.push((about(Kind::Entered, id), Vec::new()));
                }
                Some(0) => {}
                Some(changes) => {
                    self.events.push((ThrongEvent { changes, ..about(Kind::Changed, id) }, Vec::new()));
                }
            }
        }
    }

    fn drop_entities(&mut self, has_left: impl Fn(EntityId) -> bool) {
        let left = self.entities.extract_if(|&id, _| has_left(id));
        self.events.extend(left.map(|(id, _)| (about(Kind::Left, id), Vec::new())));
    }

    pub fn frame(&self) -> ThrongFrame {
        ThrongFrame {
            state: match (&self.closure, &self.welcome) {
                (Some(_), _) => ThrongState::Closed,
                (None, Some(_)) => ThrongState::Connected,
                (None, None) => ThrongState::Connecting,
            },
            close_cause: self.closure.as_ref().map(|closure| closure.cause).unwrap_or_default(),
            is_loading: self.readings.is_loading | u32::from(self.space.is_none()),
            entity_count: self.entities.len() as u32,
            event_count: self.events.len() as u32,
            ..self.readings
        }
    }

    pub fn welcome(&self) -> Result<&Welcome, Failure> {
        self.welcome.as_ref().ok_or_else(|| ThrongResult::NotConnected.because("no login has been accepted"))
    }

    /// Before the welcome there are no entities, and any rate will do.
    pub fn tick_hz(&self) -> f64 {
        self.welcome.as_ref().map_or(1.0, |welcome| welcome.tick_rate.hz().into())
    }

    pub fn space(&self) -> Result<&SpaceInfo, Failure> {
        self.space.as_ref().ok_or_else(|| ThrongResult::NotFound.because("the player is in no space yet"))
    }

    pub fn entity(&self, id: EntityId) -> Result<&Seen, Failure> {
        self.entities.get(&id).ok_or_else(|| {
            ThrongResult::NotFound.because(match id {
                EntityId::Npc(id) => format!("NPC {id} is not in view"),
                EntityId::Player(id) => format!("player {id} is not in view"),
            })
        })
    }

    pub fn event(&self, index: u32) -> Result<&(ThrongEvent, Vec<u8>), Failure> {
        self.events.get(index as usize).ok_or_else(|| {
            let count = self.events.len();
            ThrongResult::NotFound.because(format!("there is no event {index}: this frame has {count}"))
        })
    }
}

fn plain(kind: Kind) -> (ThrongEvent, Vec<u8>) {
    (ThrongEvent { kind, ..ThrongEvent::default() }, Vec::new())
}

fn about(kind: Kind, id: EntityId) -> ThrongEvent {
    let (entity_kind, entity_id) = split(id);
    ThrongEvent { kind, entity_kind, entity_id, ..ThrongEvent::default() }
}

/// `None` for what the view tells.
fn from_stream(event: Event, tick_hz: f64) -> Option<(ThrongEvent, Vec<u8>)> {
    let blank = ThrongEvent::default();
    match event {
        Event::Died(death) => {
            let (killer, time_s) = (death.killer.unwrap_or_default().0, death.tick.0 as f64 / tick_hz);
            let who = about(Kind::Died, EntityId::Npc(death.npc));
            Some((ThrongEvent { killer, time_s, life: death.life, ..who }, Vec::new()))
        }
        Event::Message(bytes) => {
            Some((ThrongEvent { kind: Kind::Message, message_bytes: bytes.len() as u32, ..blank }, bytes))
        }
        Event::Overflowed { lost_deaths, lost_messages, .. } if lost_deaths + lost_messages > 0 => {
            let lost_count = u32::try_from(lost_deaths + lost_messages).unwrap_or(u32::MAX);
            Some((ThrongEvent { kind: Kind::Overflowed, lost_count, ..blank }, Vec::new()))
        }
        _ => None,
    }
}
