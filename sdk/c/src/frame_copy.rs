//! One frame's copy of the view.
//!
//! The Rust client's view changes whenever a packet arrives, so an entity could be gone between its `Entered` event
//! and a query for its position. Here the view is copied once a frame, and the entity events are the difference
//! between two copies. The events therefore always agree with what can be read, and cannot overflow however long a
//! frame takes.

use rustc_hash::FxHashMap;
use throng_client::{Engine, EntityId, Event, Session, SpaceInfo, Telegraph, View, Welcome, WorldTime};

use crate::ThrongEventKind as Kind;
use crate::boundary::Failure;
use crate::connection::CloseInfo;
use crate::entity_copy::{EntityCopy, split};
use crate::{ThrongEvent, ThrongFrame, ThrongResult, ThrongState};

/// Added to the start of a telegraph for its event, so that rounding cannot put the event's time before the start.
const JUST_INSIDE_TICKS: f64 = 0.001;

#[derive(Default)]
pub(crate) struct FrameCopy {
    pub entities: FxHashMap<EntityId, EntityCopy>,
    /// This frame's events, each with its bytes if it is a message.
    pub events: Vec<(ThrongEvent, Vec<u8>)>,
    pub close_info: Option<CloseInfo>,
    welcome: Option<Welcome>,
    space: Option<SpaceInfo>,
    /// The frame's fields that come from the session. `frame()` fills in the others.
    session_fields: ThrongFrame,
}

impl FrameCopy {
    pub fn clear_events(&mut self) {
        self.events.clear();
    }

    pub fn close(&mut self, close_info: CloseInfo) {
        self.close_info = Some(close_info);
        self.events.push(plain_event(Kind::Closed));
    }

    /// Resets the copy for a new connection. The times are kept, because they must never run backwards.
    pub fn reset(&mut self) {
        self.drop_entities(|_| true);
        (self.close_info, self.welcome, self.space) = (None, None, None);
    }

    /// Updates the copy from `session`. `events` are those just polled from the session.
    pub fn update_from(&mut self, session: &Session, now_us: u64, events: Vec<Event>) {
        let (Some(welcome), view) = (session.welcome(), session.view()) else { return };
        self.update_welcome(welcome);
        self.update_space(view.space_info());
        // Entities are held back until their space is described, so that a game can load its level before it places
        // them.
        if self.space.is_some() {
            self.update_entities(view, welcome.engine);
        }
        let tick_hz = f64::from(welcome.tick_rate.hz());
        self.events.extend(events.into_iter().filter_map(|event| from_stream(event, tick_hz)));
        // Report departures last, so that a game still has its object for an NPC that dies and leaves in one frame.
        self.drop_entities(|id| view.get(id).is_none());

        let (stats, seconds) = (session.stats(), |time: WorldTime| time.ticks() / tick_hz);
        self.session_fields = ThrongFrame {
            world_time_s: seconds(session.world_time(now_us)).max(self.session_fields.world_time_s),
            render_time_s: seconds(session.render_time(now_us)).max(self.session_fields.render_time_s),
            bytes_received: stats.bytes_received,
            round_trip_s: stats.round_trip.unwrap_or_default().as_secs_f32(),
            is_loading: view.is_loading().into(),
            ..ThrongFrame::default()
        };
    }

    fn update_welcome(&mut self, welcome: &Welcome) {
        if self.welcome.is_none() {
            self.events.push(plain_event(Kind::Connected));
        }
        // Names are only ever added, so comparing the counts detects any change.
        let counts =
            |of: &Welcome| [of.archetypes.len(), of.actions.len(), of.facts.len(), of.modifiers.len()];
        if self.welcome.as_ref().map(counts) != Some(counts(welcome)) {
            self.welcome = Some(welcome.clone());
        }
    }

    fn update_space(&mut self, space: Option<&SpaceInfo>) {
        if self.space.as_ref() == space {
            return;
        }
        if self.space.as_ref().map(|old| old.id) == space.map(|new| new.id) {
            self.events.push(plain_event(Kind::Doors));
        } else {
            self.drop_entities(|_| true);
            self.events.extend(space.map(|_| plain_event(Kind::Space)));
        }
        self.space = space.cloned();
    }

    fn update_entities(&mut self, view: &View, engine: Engine) {
        let tick_hz = self.tick_hz();
        for entity in view.entities() {
            let id = entity.id();
            let is_new = |it: &Telegraph| self.entities.get(&id).is_none_or(|old| !old.has_telegraph(it));
            let begun: Vec<_> = entity.telegraphs().filter(is_new).collect();
            match self.entities.get_mut(&id).map(|entity_copy| entity_copy.update_from(entity)) {
                None => {
                    self.entities.insert(id, EntityCopy::new(entity, engine));
                    self.events.push((entity_event(Kind::Entered, id), Vec::new()));
                }
                Some(0) => {}
                Some(changes) => {
                    self.events
                        .push((ThrongEvent { changes, ..entity_event(Kind::Changed, id) }, Vec::new()));
                }
            }
            for telegraph in begun {
                let time_s = (telegraph.starts_at.0 as f64 + JUST_INSIDE_TICKS) / tick_hz;
                self.events.push((ThrongEvent { time_s, ..entity_event(Kind::Telegraph, id) }, Vec::new()));
            }
        }
    }

    fn drop_entities(&mut self, has_left: impl Fn(EntityId) -> bool) {
        let left = self.entities.extract_if(|&id, _| has_left(id));
        self.events.extend(left.map(|(id, _)| (entity_event(Kind::Left, id), Vec::new())));
    }

    pub fn frame(&self) -> ThrongFrame {
        ThrongFrame {
            state: match (&self.close_info, &self.welcome) {
                (Some(_), _) => ThrongState::Closed,
                (None, Some(_)) => ThrongState::Connected,
                (None, None) => ThrongState::Connecting,
            },
            close_cause: self.close_info.as_ref().map(|close_info| close_info.cause).unwrap_or_default(),
            is_loading: self.session_fields.is_loading | u32::from(self.space.is_none()),
            entity_count: self.entities.len() as u32,
            event_count: self.events.len() as u32,
            ..self.session_fields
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

    pub fn entity(&self, id: EntityId) -> Result<&EntityCopy, Failure> {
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

fn plain_event(kind: Kind) -> (ThrongEvent, Vec<u8>) {
    (ThrongEvent { kind, ..ThrongEvent::default() }, Vec::new())
}

fn entity_event(kind: Kind, id: EntityId) -> ThrongEvent {
    let (entity_kind, entity_id) = split(id);
    ThrongEvent { kind, entity_kind, entity_id, ..ThrongEvent::default() }
}

/// Converts an event of the Rust client. `None` for changes of the view, which come from comparing copies instead.
fn from_stream(event: Event, tick_hz: f64) -> Option<(ThrongEvent, Vec<u8>)> {
    let blank = ThrongEvent::default();
    match event {
        Event::Died(death) => {
            let (killer, time_s) = (death.killer.unwrap_or_default().0, death.tick.0 as f64 / tick_hz);
            let who = entity_event(Kind::Died, EntityId::Npc(death.npc));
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
