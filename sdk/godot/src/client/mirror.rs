//! A `ThrongEntity` for each entity in the view, and what has happened to them in this frame.

use godot::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use throng_client::{Client, EntityId, Event, LinkEvent, SpaceId, View};

use super::entity::{Change, ThrongEntity};
use super::frame::SharedFrame;
use super::pose::Pose;
use crate::convert::godot_id;

/// A cause of signals. Signals are emitted once the view is unlocked, because a handler may call the client.
pub enum Notice {
    Connected,
    Disconnected { reason: String, will_retry: bool },
    Entered(EntityId, Gd<ThrongEntity>),
    Left(EntityId, Gd<ThrongEntity>),
    Changed(Gd<ThrongEntity>, Change),
    Died { entity: Gd<ThrongEntity>, killer: i64 },
    SpaceChanged { map: GString, space: u32 },
    DoorsMoved(PackedStringArray),
    Message(PackedByteArray),
}

#[derive(Default)]
pub struct Mirror {
    pub frame: SharedFrame,
    pub entities: FxHashMap<EntityId, Gd<ThrongEntity>>,
    pub poses: FxHashMap<EntityId, Pose>,
    /// The entities that may have a change to report, or whose pose is not steady. A frame visits no others.
    unsettled: FxHashSet<EntityId>,
    space: Option<SpaceId>,
    pub notices: Vec<Notice>,
}

impl Mirror {
    pub fn handle(&mut self, event: LinkEvent, client: Option<&mut Client>) {
        match (event, client) {
            (LinkEvent::World(event), Some(client)) => {
                let (now_us, session) = (client.now_us(), client.session());
                // The event may need a name that has only just arrived.
                self.frame.borrow_mut().update(&session, now_us);
                self.handle_world(event, session.view());
            }
            (LinkEvent::Connected, Some(client)) => {
                (self.frame, self.space) = (SharedFrame::default(), None);
                let now_us = client.now_us();
                self.frame.borrow_mut().update(&client.session(), now_us);
                self.notices.push(Notice::Connected);
            }
            (LinkEvent::Disconnected { reason, will_retry }, _) => {
                self.notices.push(Notice::Disconnected { reason: reason.to_string(), will_retry });
            }
            (LinkEvent::Failed { error, will_retry }, _) => {
                self.notices.push(Notice::Disconnected { reason: error.to_string(), will_retry });
            }
            _ => {}
        }
    }

    /// Moves on to the present time.
    pub fn advance(&mut self, client: &mut Client) {
        let now_us = client.now_us();
        self.frame.borrow_mut().update(&client.session(), now_us);
        self.unsettled.retain(|id| {
            self.entities.get(id).is_some_and(|entity| {
                let report = |change| self.notices.push(Notice::Changed(entity.clone(), change));
                let mut object = entity.clone();
                let mut object = object.bind_mut();
                let (has_more, pose) = (object.advance(report), object.pose());
                self.poses.insert(*id, pose);
                has_more || !pose.is_steady
            })
        });
    }

    pub fn remove_all(&mut self) {
        let ids: Vec<EntityId> = self.entities.keys().copied().collect();
        ids.into_iter().for_each(|id| self.remove(id));
    }

    fn handle_world(&mut self, event: Event, view: &View) {
        match event {
            Event::Entered(id) | Event::Changed(id) => self.copy(id, view),
            Event::Left(id) => self.remove(id),
            Event::Died(death) => {
                let killer = death.killer.map_or(0, |player| godot_id(player.0));
                let entity = self.entities.get(&EntityId::Npc(death.npc)).cloned();
                self.notices.extend(entity.map(|entity| Notice::Died { entity, killer }));
            }
            Event::EnteredSpace(_) => self.report_space(view),
            Event::DoorsMoved => self.report_doors(view),
            Event::Message(bytes) => self.notices.push(Notice::Message(bytes.into())),
            Event::Overflowed { lost_deaths, lost_messages, .. } => {
                if lost_deaths + lost_messages > 0 {
                    godot_warn!(
                        "Throng: a long frame lost {lost_deaths} deaths and {lost_messages} messages"
                    );
                }
                let gone: Vec<_> =
                    self.entities.keys().copied().filter(|&id| view.get(id).is_none()).collect();
                gone.into_iter().for_each(|id| self.remove(id));
                self.report_space(view);
                view.entities().for_each(|entity| self.copy(entity.id(), view));
            }
            _ => {}
        }
    }

    fn copy(&mut self, id: EntityId, view: &View) {
        let Some(state) = view.get(id) else { return };
        self.unsettled.insert(id);
        if let Some(entity) = self.entities.get_mut(&id)
            && entity.bind().has_archetype_of(state)
        {
            return entity.bind_mut().set_state(state);
        }
        // Another archetype has another scene, so the entity leaves and enters again.
        self.remove(id);
        let entity = ThrongEntity::create(state, &self.frame);
        self.entities.insert(id, entity.clone());
        self.notices.push(Notice::Entered(id, entity));
    }

    fn remove(&mut self, id: EntityId) {
        let Some(entity) = self.entities.remove(&id) else { return };
        self.poses.remove(&id);
        for change in entity.clone().bind_mut().end_telegraphs() {
            self.notices.push(Notice::Changed(entity.clone(), change));
        }
        self.notices.push(Notice::Left(id, entity));
    }

    /// Reports each space once, though an overflow has the whole view read again.
    fn report_space(&mut self, view: &View) {
        if let Some(info) = view.space_info()
            && self.space.replace(info.id) != Some(info.id)
        {
            self.notices.push(Notice::SpaceChanged { map: GString::from(&info.map), space: info.id.0 });
        }
        self.report_doors(view);
    }

    fn report_doors(&mut self, view: &View) {
        let shut = view.space_info().map(|info| info.shut_doors.iter().map(GString::from).collect());
        self.notices.extend(shut.map(Notice::DoorsMoved));
    }
}
