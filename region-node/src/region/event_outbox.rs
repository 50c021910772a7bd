//! Sends game servers deaths, durable events, hits on NPCs and command outcomes, each only after it is stored. Transient events are
//! sent from here too, without being stored.

use std::collections::BTreeMap;

use prost::Message;
use throng_proto::bus::{Deaths, Events, Outcomes, envelope::Body, outcomes::Outcome};
use throng_proto::game::{Death, Event, Life, NpcHit, event};
use throng_proto::log::Changes;
use throng_proto::{Address, batches};
use throng_spatial::{RegionId, Tick};

use super::staged::Staged;
use crate::effects::{Audience, Context};
use crate::log::StoredRegion;

/// With this many unacknowledged deaths or order endings, or unsent outcomes, a region takes no more commands. Other
/// events over this limit are dropped.
const MAX_WAITING: usize = 16_384;
/// The most events about obstacles that are repeated at once. Any acknowledgement settles one, so none blocks the rest.
const MAX_REPEATED_OBSTACLE_EVENTS: usize = 4096;
const REPEAT_S: f32 = 1.0;
/// A phase or signal event expires after this long. It is useless by then, and a game server that never acknowledges
/// events must not block the region.
const EVENT_EXPIRY_S: f32 = 300.0;
/// An order's ending expires after this long. Only the game server that gave the order receives it, and that server may
/// never come back.
const ORDER_EXPIRY_S: f32 = 3600.0;
/// A hit on an obstacle, or a fall, expires after this long, which allows for a game server's restart.
const OBSTACLE_EXPIRY_S: f32 = 3600.0;

#[derive(Default)]
pub struct EventOutbox {
    region: RegionId,
    epoch: u64,
    new_deaths: Staged<Vec<Death>>,
    new_events: Staged<Vec<Event>>,
    npc_hits: Staged<Vec<NpcHit>>,
    /// By gateway, game server and command, so that the retries of a long stall do not pile up.
    outcomes: Staged<BTreeMap<(u64, u64, u64), Outcome>>,
    /// Deaths that are stored, and not yet acknowledged by a game server.
    deaths: BTreeMap<(u64, u32), Death>,
    /// Deaths that are acknowledged, and not yet removed from the log.
    acknowledged_deaths: Vec<Life>,
    /// Events that are stored, and not yet acknowledged, by id.
    events: BTreeMap<u64, Event>,
    acknowledged_events: Vec<u64>,
    events_issued: u32,
    /// The value that `events_issued` starts from at the region's first event. It is random, so that a cluster on a
    /// fresh store does not reuse ids that a game server remembers from an earlier cluster.
    first_event_number: u32,
    /// How many unacknowledged events are order endings.
    orders_ended: usize,
    /// How many unacknowledged events are about obstacles.
    obstacle_events: usize,
    transient_events: Vec<Event>,
    repeat_at: Tick,
}

impl EventOutbox {
    pub fn restore(cx: &Context, region: RegionId, epoch: u64, stored: &mut StoredRegion) -> EventOutbox {
        EventOutbox {
            region,
            epoch,
            deaths: std::mem::take(&mut stored.deaths),
            orders_ended: stored.events.values().filter(|event| ends_order(event)).count(),
            obstacle_events: stored.events.values().filter(|event| event.is_about_obstacle()).count(),
            events: std::mem::take(&mut stored.events),
            events_issued: stored.events_issued,
            first_event_number: cx.node as u32,
            ..EventOutbox::default()
        }
    }

    pub fn has_room(&self) -> bool {
        self.outcomes.unwritten.len() < MAX_WAITING
            && self.deaths.len() + self.new_deaths.unwritten.len() < MAX_WAITING
            && self.orders_ended < MAX_WAITING
    }

    /// Whether an NPC's hit on an obstacle may count. Every hit that counts has an event, so a hit with no room is dropped.
    pub fn has_room_for_obstacle_hit(&self) -> bool {
        self.obstacle_events < MAX_WAITING
    }

    /// Whether the index may accept more damage to the region's obstacles. NPCs' hits alone never use up this room.
    pub fn has_room_for_obstacle_damage(&self) -> bool {
        self.obstacle_events < 2 * MAX_WAITING
    }

    /// Gives the event an id, and queues it for the next append.
    pub fn add_durable_event(&mut self, event: Event) {
        let count = self.events.len() + self.new_events.unwritten.len();
        if ends_order(&event) || event.is_about_obstacle() || count < MAX_WAITING + self.obstacle_events {
            self.obstacle_events += usize::from(event.is_about_obstacle());
            let last = if self.events_issued == 0 { self.first_event_number } else { self.events_issued };
            self.events_issued = last.checked_add(1).unwrap_or(1);
            self.orders_ended += usize::from(ends_order(&event));
            let id = u64::from(self.region.0) << u32::BITS | u64::from(self.events_issued);
            self.new_events.unwritten.push(Event { id, ..event });
        }
    }

    pub fn add_transient_event(&mut self, event: Event) {
        if self.transient_events.len() < MAX_WAITING {
            self.transient_events.push(event);
        }
    }

    pub fn send_transient_events(&mut self, cx: &mut Context) {
        let events = std::mem::take(&mut self.transient_events);
        self.announce_events(cx, Audience::Subscribers, events);
    }

    pub fn acknowledge_event(&mut self, id: u64) {
        if let Some(event) = self.events.remove(&id) {
            self.orders_ended -= usize::from(ends_order(&event));
            self.obstacle_events -= usize::from(event.is_about_obstacle());
            self.acknowledged_events.push(id);
        }
    }

    pub fn add_death(&mut self, death: Death) {
        self.new_deaths.unwritten.push(death);
    }

    pub fn add_npc_hit(&mut self, hit: NpcHit) {
        if self.npc_hits.unwritten.len() < MAX_WAITING {
            self.npc_hits.unwritten.push(hit);
        }
    }

    pub fn add_outcome(&mut self, gateway: u64, outcome: Outcome) {
        let command = outcome.outcome.as_ref().map_or(0, |outcome| outcome.command);
        self.outcomes.unwritten.insert((gateway, outcome.source, command), outcome);
    }

    pub fn acknowledge_death(&mut self, life: Life) {
        if self.deaths.remove(&(life.npc, life.life)).is_some() {
            self.acknowledged_deaths.push(life);
        }
    }

    /// Whether game servers have acknowledged every death and durable event, with nothing left to write.
    pub fn is_fully_acknowledged(&self) -> bool {
        self.is_delivered()
            && self.new_deaths.writing.is_empty()
            && self.new_events.writing.is_empty()
            && !self.has_pending()
    }

    fn is_delivered(&self) -> bool {
        self.deaths.is_empty() && self.events.is_empty()
    }

    pub fn has_pending(&self) -> bool {
        !(self.new_deaths.unwritten.is_empty()
            && self.outcomes.unwritten.is_empty()
            && self.new_events.unwritten.is_empty()
            && self.acknowledged_deaths.is_empty()
            && self.acknowledged_events.is_empty())
    }

    pub fn write(&mut self, changes: &mut Changes, is_checkpoint: bool) {
        self.new_deaths.write();
        self.new_events.write();
        self.npc_hits.write();
        self.outcomes.write();
        changes.acknowledged_deaths = std::mem::take(&mut self.acknowledged_deaths);
        changes.deaths.extend(self.new_deaths.writing.iter().cloned());
        changes.acknowledged_events = std::mem::take(&mut self.acknowledged_events);
        changes.events.extend(self.new_events.writing.iter().cloned());
        changes.events_issued = self.events_issued;
        if is_checkpoint {
            changes.events.extend(self.events.values().cloned());
            changes.deaths.extend(self.deaths.values().cloned());
        }
    }

    pub fn commit(&mut self, cx: &mut Context) {
        let (deaths, events) = (self.new_deaths.commit(), self.new_events.commit());
        cx.effects.npc_hits.extend(self.npc_hits.commit());
        let outcomes: Vec<_> =
            self.outcomes.commit().into_iter().map(|((gateway, ..), outcome)| (gateway, outcome)).collect();
        for same_gateway in outcomes.chunk_by(|a, b| a.0 == b.0) {
            for outcomes in
                batches(same_gateway.iter().map(|(_, outcome)| outcome.clone()), Message::encoded_len)
            {
                cx.send(Address::Gateway(same_gateway[0].0), Body::Outcomes(Outcomes { outcomes }));
            }
        }
        if self.is_delivered() {
            self.repeat_at = cx.after(REPEAT_S);
        }
        self.send_transient_events(cx);
        self.events.extend(events.iter().map(|event| (event.id, event.clone())));
        self.announce_events(cx, Audience::Subscribers, events);
        self.deaths.extend(deaths.iter().map(|death| (death.key(), death.clone())));
        self.announce_deaths(cx, Audience::Subscribers, deaths);
    }

    pub fn handle_timeout(&mut self, cx: &mut Context) {
        if cx.now < self.repeat_at || self.is_delivered() {
            return;
        }
        self.repeat_at = cx.after(REPEAT_S);
        let has_expired = |event: &&Event| {
            let expiry_s = match event {
                event if ends_order(event) => ORDER_EXPIRY_S,
                event if event.is_about_obstacle() => OBSTACLE_EXPIRY_S,
                _ => EVENT_EXPIRY_S,
            };
            cx.now > Tick(event.tick).after(cx.world.rules.rate.ticks(expiry_s))
        };
        let expired: Vec<u64> = self.events.values().filter(has_expired).map(|event| event.id).collect();
        expired.into_iter().for_each(|id| self.acknowledge_event(id));
        // Repeat everything, not only the first batch, or items that wait for an absent game server would block the
        // rest.
        let (of_obstacles, others): (Vec<_>, Vec<_>) =
            self.events.values().partition(|it| it.is_about_obstacle());
        let events = others.into_iter().chain(of_obstacles.into_iter().take(MAX_REPEATED_OBSTACLE_EVENTS));
        let (now, repeat_ticks) = (cx.now, cx.world.rules.rate.ticks(REPEAT_S));
        let audience_of = |tick| {
            if now >= Tick(tick).after(repeat_ticks) { Audience::AllGateways } else { Audience::Subscribers }
        };
        for audience in [Audience::AllGateways, Audience::Subscribers] {
            let deaths = self.deaths.values().filter(|death| audience_of(death.tick) == audience);
            self.announce_deaths(cx, audience, deaths.cloned());
            self.announce_events(
                cx,
                audience,
                events.clone().filter(|it| audience_of(it.tick) == audience).cloned(),
            );
        }
    }

    fn announce_events(&self, cx: &mut Context, audience: Audience, events: impl IntoIterator<Item = Event>) {
        for events in batches(events, Message::encoded_len) {
            let message = Events { region: self.region.0, epoch: self.epoch, events };
            cx.announce(self.region, audience, Body::Events(message));
        }
    }

    fn announce_deaths(&self, cx: &mut Context, audience: Audience, deaths: impl IntoIterator<Item = Death>) {
        for deaths in batches(deaths, Message::encoded_len) {
            cx.announce(self.region, audience, Body::Deaths(Deaths { region: self.region.0, deaths }));
        }
    }
}

fn ends_order(event: &Event) -> bool {
    matches!(event.kind, Some(event::Kind::OrderEnded(_)))
}
