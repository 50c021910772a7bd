//! What goes in each packet to one client.

use bytes::Bytes;
use throng_spatial::{Tick, Vec2};
use throng_wire::{Change, Course, Entry, Header, MAX_SLOTS, Motion, SnapshotWriter, Update, Vitals};

use super::flights::Flights;
use crate::effects::Context;
use crate::merge::Eye;
use crate::scene::{Entity, EntityKey, Fields, News, Viewer};

/// This many entries always fit unless they have blackboards.
const ALWAYS_FIT: usize = 12;
/// This many nearly always do, so they are ranked only if they turn out not to.
const USUALLY_FIT: usize = 48;
/// No more than this many are ranked and sent, as few packets could hold them.
const MOST_RANKED: usize = 256;
/// Nearer than this, distance stops mattering to priority.
const NEAR_M: f32 = 10.0;
/// Not knowing of something at all is worse than knowing an old course of it.
const ENTERING_WEIGHT: f32 = 4.0;
/// In a crowd thousands of far things have waited long, and would hold up those that a player is fighting.
const MELEE_M: f32 = 16.0;
const MELEE_WEIGHT: f32 = 4.0;
const KEEP_ALIVE_US: u64 = 1_000_000;

/// Working space that all clients' packets share.
pub struct Packer {
    writer: SnapshotWriter,
    /// By slot, what the packets in flight to the client at hand have that it may lack.
    unacknowledged: [Fields; MAX_SLOTS],
}

impl Default for Packer {
    fn default() -> Packer {
        Packer { writer: SnapshotWriter::default(), unacknowledged: [Fields::NONE; _] }
    }
}

/// How far a view that was empty has been filled.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Loading {
    /// Some region has yet to say what it holds.
    Asking,
    /// All had spoken by this tick. Later arrivals do not count, or a crowded view would never be done.
    Sending(Tick),
    Done,
}

pub struct Link {
    pub flights: Flights,
    keep_alive_at_us: u64,
    loading: Loading,
}

impl Link {
    pub fn new() -> Link {
        Link { flights: Flights::new(), keep_alive_at_us: 0, loading: Loading::Asking }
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
        now: Tick,
        viewer: &Viewer,
        entity: impl Fn(EntityKey) -> &'a Entity,
        heard_all: bool,
    ) -> bool {
        if self.awaits_regions() && heard_all {
            self.loading = Loading::Sending(now);
        }
        let Loading::Sending(heard_at) = self.loading else { return false };
        let is_awaited = |news: &News| news.fields.has(Fields::PRESENCE) && news.since <= heard_at;
        let is_plain =
            |news: &News| news.fields.has(Fields::LEFT) || entity(news.entity).looks.blackboard.is_none();
        if viewer.news.len() <= ALWAYS_FIT && viewer.news.iter().all(is_plain)
            || !viewer.news.iter().any(is_awaited)
        {
            self.loading = Loading::Done;
        }
        self.loading == Loading::Done
    }

    /// The next packet, if there is anything to say. `heard_all` is whether every region in view has spoken.
    pub fn next_packet<'a>(
        &mut self,
        cx: &mut Context,
        (viewer, entity): (&mut Viewer, impl Fn(EntityKey) -> &'a Entity),
        eye: Eye,
        heard_all: bool,
        packer: &mut Packer,
    ) -> Option<Bytes> {
        let just_loaded = self.advance_loading(cx.now, viewer, &entity, heard_all);
        if viewer.news.is_empty() && !just_loaded && cx.now_us < self.keep_alive_at_us {
            return None;
        }
        let header = Header {
            sequence: self.flights.next_packet() as u16,
            tick: cx.now,
            loading: self.loading != Loading::Done,
            space: eye.space,
        };
        let (Packer { writer, unacknowledged }, centre) = (packer, eye.position.truncate());
        self.flights.unacknowledged().for_each(|news| unacknowledged[usize::from(news.slot)] |= news.fields);
        let slots = viewer.slot_count();
        let mut fill = |all: &[News]| {
            all.iter()
                .filter(|news| !news.fields.has(Fields::LEFT))
                .for_each(|news| entity(news.entity).warm_looks());
            writer.begin(header, centre, slots);
            let fits = |news: &&News| {
                let fields = news.fields.with(unacknowledged[usize::from(news.slot)], true);
                writer
                    .push(&Entry { slot: news.slot, change: change(fields, || entity(news.entity), cx.now) })
            };
            all.iter().take_while(fits).count()
        };
        let mut sent = if viewer.news.len() <= USUALLY_FIT { fill(&viewer.news) } else { 0 };
        if sent < viewer.news.len() {
            let ranked = rank(&mut viewer.news, |news| urgency(news, &entity, centre, cx.now));
            sent = fill(&viewer.news[..ranked]);
        }
        self.flights.unacknowledged().for_each(|news| unacknowledged[usize::from(news.slot)] = Fields::NONE);
        cx.effects.stats.packets_full += u64::from(sent < viewer.news.len());
        self.flights.launch(cx.now_us, &viewer.news[..sent]);
        viewer.news.drain(..sent);
        if viewer.news.capacity() > 4 * viewer.news.len().max(USUALLY_FIT) {
            viewer.news.shrink_to(USUALLY_FIT);
        }
        self.keep_alive_at_us = cx.now_us + KEEP_ALIVE_US;
        Some(Bytes::copy_from_slice(writer.finish()))
    }
}

/// Near things come first. Waiting raises urgency without limit, so nothing waits for ever.
fn urgency<'a>(news: &News, entity: impl Fn(EntityKey) -> &'a Entity, centre: Vec2, now: Tick) -> f32 {
    // Leaving costs two bytes, and until it is told the client draws a ghost.
    if news.fields.has(Fields::LEFT) {
        return f32::INFINITY;
    }
    let weight = if news.fields.has(Fields::PRESENCE) { ENTERING_WEIGHT } else { 1.0 };
    let distance_squared = entity(news.entity).looks.motion.ground(now).distance_squared(centre);
    let weight = if distance_squared <= MELEE_M * MELEE_M { weight * MELEE_WEIGHT } else { weight };
    weight * (1 + now.since(news.since)) as f32 / (distance_squared + NEAR_M * NEAR_M)
}

/// Puts the most urgent first, in order, and returns how many those are.
fn rank(all: &mut Vec<News>, urgency: impl Fn(&News) -> f32) -> usize {
    // The bits of a positive float are in the order of its value.
    let mut keys: Vec<u64> =
        (0..).zip(&*all).map(|(index, news)| u64::from(!urgency(news).to_bits()) << 32 | index).collect();
    let ranked = keys.len().min(MOST_RANKED);
    if ranked < keys.len() {
        keys.select_nth_unstable(ranked);
    }
    keys[..ranked].sort_unstable();
    *all = keys.into_iter().map(|key| all[key as u32 as usize]).collect();
    ranked
}

/// `news` is how the slot may differ from what the client has acknowledged.
#[inline]
fn change<'a>(news: Fields, entity: impl FnOnce() -> &'a Entity, now: Tick) -> Change {
    if news.has(Fields::LEFT) {
        return Change::Leave;
    }
    let Entity { id, looks, .. } = entity();
    let (course, speed) = (Course::of(&looks.motion), looks.motion.speed());
    let vitals =
        || Vitals { health: Vitals::health_byte(looks.health), life: looks.life, archetype: looks.archetype };
    if news.has(Fields::PRESENCE) {
        // A newcomer has no use for a walk that is over.
        let course = if looks.motion.arrival() < now {
            Course { from: course.to, start: now, ..course }
        } else {
            course
        };
        Change::Enter {
            id: *id,
            motion: Motion { course, speed: Some(speed) },
            action: looks.action,
            vitals: vitals(),
            blackboard: looks.blackboard.clone(),
        }
    } else {
        Change::Update(Update {
            motion: news
                .has(Fields::MOTION)
                .then_some(Motion { course, speed: news.has(Fields::SPEED).then_some(speed) }),
            action: news.has(Fields::ACTION).then_some(looks.action),
            vitals: news.has(Fields::VITALS).then(vitals),
            blackboard: news.has(Fields::BLACKBOARD).then(|| looks.blackboard.clone().unwrap_or_default()),
        })
    }
}
