//! What goes in each packet to one client.

use bytes::Bytes;
use throng_spatial::Tick;
use throng_wire::{Change, Course, Entry, Header, MAX_SLOTS, Motion, SnapshotWriter, Update, Vitals};

use super::backlog::{Backlog, Ranking};
use super::flights::Flights;
use crate::effects::Context;
use crate::merge::Eye;
use crate::scene::{Entity, EntityKey, Fields, News, Viewer};

/// This many entries always fit unless they have blackboards.
const ALWAYS_FIT: usize = 12;
/// This many nearly always do, so they are ranked only if they turn out not to.
const USUALLY_FIT: usize = 48;
const KEEP_ALIVE_US: u64 = 1_000_000;

/// Working space that all clients' packets share.
pub struct Packer {
    writer: SnapshotWriter,
    /// By slot, what the packets in flight to the client at hand have that it may lack.
    unacknowledged: [Fields; MAX_SLOTS],
    ranking: Ranking,
}

impl Default for Packer {
    fn default() -> Packer {
        let (writer, ranking) = Default::default();
        Packer { writer, unacknowledged: [Fields::NONE; _], ranking }
    }
}

/// How far a view that was empty has been filled.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Loading {
    /// Some region has yet to say what it holds.
    Asking,
    /// All had spoken by this packet. Later arrivals do not count, or a crowded view would never be done.
    Sending(u64),
    Done,
}

pub struct Link {
    pub flights: Flights,
    /// `None` while packets hold all the news.
    backlog: Option<Box<Backlog>>,
    keep_alive_at_us: u64,
    loading: Loading,
}

impl Link {
    pub fn new() -> Link {
        Link { flights: Flights::new(), backlog: None, keep_alive_at_us: 0, loading: Loading::Asking }
    }

    pub fn begin_loading(&mut self) {
        // The client hears at once, even if there is nothing else to say.
        (self.loading, self.keep_alive_at_us) = (Loading::Asking, 0);
    }

    pub fn awaits_regions(&self) -> bool {
        self.loading == Loading::Asking
    }

    /// Returns whether the next packet completes the view.
    fn advance_loading<'a>(
        &mut self,
        fresh: &[News],
        entity: impl Fn(EntityKey) -> &'a Entity,
        heard_all: bool,
    ) -> bool {
        let packet = self.flights.next_packet();
        let has_just_heard = self.awaits_regions() && heard_all;
        if has_just_heard {
            self.loading = Loading::Sending(packet);
        }
        let Loading::Sending(heard_by) = self.loading else { return false };
        let is_plain =
            |news: &News| news.fields.has(Fields::LEFT) || entity(news.entity).looks.blackboard.is_none();
        let all_fits = self.backlog.is_none() && fresh.len() <= ALWAYS_FIT && fresh.iter().all(is_plain);
        let awaits_entry = has_just_heard && fresh.iter().any(|news| news.fields.has(Fields::PRESENCE))
            || self.backlog.as_ref().is_some_and(|backlog| backlog.has_entry_from(heard_by));
        if all_fits || !awaits_entry {
            self.loading = Loading::Done;
        }
        self.loading == Loading::Done
    }

    /// The next packet, if there is anything to say. `heard_all` is whether every region in view has spoken.
    pub fn next_packet<'a>(
        &mut self,
        cx: &mut Context,
        (viewer, entity): (&mut Viewer, impl Fn(EntityKey) -> &'a Entity),
        (eye, target): (Eye, Option<EntityKey>),
        heard_all: bool,
        packer: &mut Packer,
    ) -> Option<Bytes> {
        let just_loaded = self.advance_loading(&viewer.news, &entity, heard_all);
        if viewer.news.is_empty()
            && self.backlog.is_none()
            && !just_loaded
            && cx.now_us < self.keep_alive_at_us
        {
            return None;
        }
        let (packet, loading) = (self.flights.next_packet(), self.loading != Loading::Done);
        let header = Header { sequence: packet as u16, tick: cx.now, loading, space: eye.space };
        let Packer { writer, unacknowledged, ranking } = packer;
        self.flights.unacknowledged().for_each(|news| unacknowledged[usize::from(news.slot)] |= news.fields);
        let (centre, slots) = (eye.position.truncate(), viewer.slot_count());
        let mut fill = |all: &[News]| {
            writer.begin(header, centre, slots);
            let fits = |news: &&News| {
                let fields = news.fields.with(unacknowledged[usize::from(news.slot)], true);
                writer
                    .push(&Entry { slot: news.slot, change: change(fields, || entity(news.entity), cx.now) })
            };
            all.iter().take_while(fits).count()
        };
        let fresh = &viewer.news[..];
        let sent = if self.backlog.is_none() && fresh.len() <= USUALLY_FIT && fill(fresh) == fresh.len() {
            fresh
        } else {
            let backlog = self.backlog.get_or_insert_default();
            backlog.aim_at(target);
            backlog.add(packet, slots, fresh);
            backlog.rank(packet, (centre, cx.now), &entity, ranking);
            let sent = fill(&ranking.offered);
            backlog.remove(&ranking.offered, sent);
            self.backlog.take_if(|backlog| backlog.is_empty());
            &ranking.offered[..sent]
        };
        self.flights.unacknowledged().for_each(|news| unacknowledged[usize::from(news.slot)] = Fields::NONE);
        cx.effects.stats.packets_full += u64::from(self.backlog.is_some());
        self.flights.launch(cx.now_us, sent);
        viewer.clear_news();
        self.keep_alive_at_us = cx.now_us + KEEP_ALIVE_US;
        Some(Bytes::copy_from_slice(writer.finish()))
    }
}

/// `news` is how the slot may differ from what the client has acknowledged.
#[inline]
fn change<'a>(news: Fields, entity: impl FnOnce() -> &'a Entity, now: Tick) -> Change {
    if news.has(Fields::LEFT) {
        return Change::Leave;
    }
    let entity = entity();
    let looks = &entity.looks;
    let (course, speed) = (Course::of(&looks.motion), looks.motion.speed());
    let vitals = || Vitals {
        health: Vitals::health_byte(looks.health),
        life: entity.life,
        archetype: looks.archetype,
    };
    if news.has(Fields::PRESENCE) {
        // A newcomer has no use for a walk that is over.
        let course = if looks.motion.arrival() < now {
            Course { from: course.to, start: now, ..course }
        } else {
            course
        };
        Change::Enter {
            id: entity.id(),
            motion: Motion { course, speed: Some(speed) },
            action: looks.action(),
            vitals: vitals(),
            blackboard: looks.blackboard.clone(),
        }
    } else {
        Change::Update(Update {
            motion: news
                .has(Fields::MOTION)
                .then_some(Motion { course, speed: news.has(Fields::SPEED).then_some(speed) }),
            action: news.has(Fields::ACTION).then_some(looks.action()),
            vitals: news.has(Fields::VITALS).then(vitals),
            blackboard: news.has(Fields::BLACKBOARD).then(|| looks.blackboard.clone().unwrap_or_default()),
        })
    }
}
