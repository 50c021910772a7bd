use std::ffi::c_char;

use throng_client::{EntityId, NpcId, PlayerId};

use crate::ThrongResult::{InvalidArgument, NotFound};
use crate::boundary::{Failure, guard};
use crate::memory::{Room, handle, read_text};
use crate::types::*;
use crate::{ThrongClient, ThrongResult};

/// Gives NOT_CONNECTED before the event CONNECTED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_get_welcome(
    client: *const ThrongClient,
    welcome: *mut ThrongWelcome,
    welcome_size: usize,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, each is null or valid for the size given.
        let (client, room) = unsafe { (handle(client)?, Room::for_one(welcome, welcome_size, "welcome")?) };
        let mirror = &client.read()?.mirror;
        let welcome = mirror.welcome()?;
        room.put(ThrongWelcome {
            player: welcome.player.0,
            is_spectator: welcome.spectator.into(),
            tick_rate_hz: welcome.tick_rate.hz(),
            send_period_s: f32::from(welcome.send_every) / welcome.tick_rate.hz() as f32,
            view_m: welcome.view_m,
        })
    })
}

/// Gives NOT_FOUND before the event SPACE, and may for a moment between two spaces.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_get_space(
    client: *const ThrongClient,
    space: *mut ThrongSpace,
    space_size: usize,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, each is null or valid for the size given.
        let (client, room) = unsafe { (handle(client)?, Room::for_one(space, space_size, "space")?) };
        let mirror = &client.read()?.mirror;
        let space = mirror.space()?;
        room.put(ThrongSpace {
            id: space.id.0,
            shut_door_count: space.shut_doors.len() as u32,
            size_x_m: space.size.x,
            size_y_m: space.size.y,
        })
    })
}

/// One of this frame's events. `index` runs from 0 to below ThrongFrame.event_count.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_get_event(
    client: *const ThrongClient,
    index: u32,
    event: *mut ThrongEvent,
    event_size: usize,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, each is null or valid for the size given.
        let (client, room) = unsafe { (handle(client)?, Room::for_one(event, event_size, "event")?) };
        room.put(client.read()?.mirror.event(index)?.0)
    })
}

/// The bytes of the MESSAGE event at `index`, all or none. No NUL is added.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_get_message(
    client: *const ThrongClient,
    index: u32,
    buffer: *mut u8,
    capacity: usize,
    length: *mut usize,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, each is null or valid for the size given.
        let (client, room) = unsafe { (handle(client)?, Room::for_bytes(buffer, capacity, length)?) };
        match client.read()?.mirror.event(index)? {
            (ThrongEvent { kind: ThrongEventKind::Message, .. }, bytes) => {
                room.put_all(bytes.iter().copied())
            }
            _ => Err(NotFound.because(format!("event {index} is not a message"))),
        }
    })
}

/// Every entity in view, in no set order, as it is at the world time `time_s`. It writes all or none: there are
/// ThrongFrame.entity_count. `entity_size` is the size of one.
///
/// Pass ThrongFrame.render_time_s. Up to half a second earlier is as exact, and a later time is a forecast.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_get_entities(
    client: *const ThrongClient,
    time_s: f64,
    entities: *mut ThrongEntity,
    entity_size: usize,
    capacity: usize,
    count: *mut usize,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, each is null or valid for the size given.
        let (client, room) =
            unsafe { (handle(client)?, Room::new(entities, entity_size, capacity, count, "entities")?) };
        check_time(time_s)?;
        let mirror = &client.read()?.mirror;
        room.put_all(mirror.entities.values().map(|seen| seen.at(time_s, mirror.tick_hz())))
    })
}

/// As throng_get_entities, for one. `kind` is THRONG_KIND_NPC or THRONG_KIND_PLAYER.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_find_entity(
    client: *const ThrongClient,
    kind: u32,
    id: u64,
    time_s: f64,
    entity: *mut ThrongEntity,
    entity_size: usize,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, each is null or valid for the size given.
        let (client, room) = unsafe { (handle(client)?, Room::for_one(entity, entity_size, "entity")?) };
        check_time(time_s)?;
        let id = match kind {
            _ if kind == ThrongKind::Npc as u32 => EntityId::Npc(NpcId(id)),
            _ if kind == ThrongKind::Player as u32 => EntityId::Player(PlayerId(id)),
            _ => return Err(InvalidArgument.because(format!("`kind` is {kind}: neither NPC nor PLAYER"))),
        };
        let mirror = &client.read()?.mirror;
        room.put(mirror.entity(id)?.at(time_s, mirror.tick_hz()))
    })
}

fn check_time(time_s: f64) -> Result<(), Failure> {
    // Far enough for any clock, and near enough for a count of ticks to fit an `f32`.
    const MAX_TIME_S: f64 = 1e30;
    match time_s.abs() <= MAX_TIME_S {
        true => Ok(()),
        false => Err(InvalidArgument.because(format!("`time_s` is {time_s:e}, which is no time"))),
    }
}

/// The public facts of an NPC in view, all or none. There are at most THRONG_MAX_FACTS. `fact_size` is the size of one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_get_facts(
    client: *const ThrongClient,
    npc: u64,
    facts: *mut ThrongFact,
    fact_size: usize,
    capacity: usize,
    count: *mut usize,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, each is null or valid for the size given.
        let (client, room) =
            unsafe { (handle(client)?, Room::new(facts, fact_size, capacity, count, "facts")?) };
        room.put_all(client.read()?.mirror.entity(EntityId::Npc(NpcId(npc)))?.facts())
    })
}

/// One public fact of an NPC in view, by its name in any ASCII letter case.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_find_fact(
    client: *const ThrongClient,
    npc: u64,
    name: *const c_char,
    fact: *mut ThrongFact,
    fact_size: usize,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, `name` is null or a C string, and the rest are null or valid for the size given.
        let (client, name, room) =
            unsafe { (handle(client)?, read_text(name, "name")?, Room::for_one(fact, fact_size, "fact")?) };
        let mirror = &client.read()?.mirror;
        let (mut facts, names) =
            (mirror.entity(EntityId::Npc(NpcId(npc)))?.facts(), &mirror.welcome()?.facts);
        let found = facts.find(|fact| {
            names.get(fact.index as usize).is_some_and(|known| known.eq_ignore_ascii_case(name))
        });
        room.put(found.ok_or_else(|| NotFound.because(format!("NPC {npc} has no public fact {name:?}")))?)
    })
}

/// The name at `index` in a THRONG_TABLE_. An archetype's, action's or fact's never changes, so it may be kept. A new
/// version of the world adds names, and on a bad network one may be NOT_FOUND for a moment after an NPC first uses it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_get_name(
    client: *const ThrongClient,
    table: u32,
    index: u32,
    buffer: *mut c_char,
    capacity: usize,
    length: *mut usize,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, each is null or valid for the size given.
        let (client, room) = unsafe { (handle(client)?, Room::for_bytes(buffer.cast(), capacity, length)?) };
        let mirror = &client.read()?.mirror;
        let names: &[String] = match table {
            _ if table == ThrongTable::Archetypes as u32 => &mirror.welcome()?.archetypes,
            _ if table == ThrongTable::Actions as u32 => &mirror.welcome()?.actions,
            _ if table == ThrongTable::Facts as u32 => &mirror.welcome()?.facts,
            _ if table == ThrongTable::Map as u32 => std::slice::from_ref(&mirror.space()?.map),
            _ if table == ThrongTable::ShutDoors as u32 => &mirror.space()?.shut_doors,
            _ => return Err(InvalidArgument.because(format!("`table` is {table}, which is no table"))),
        };
        let missing = || NotFound.because(format!("there is no name {index}: the table has {}", names.len()));
        room.put_text(names.get(index as usize).ok_or_else(missing)?)
    })
}

/// Why the connection closed, for people. It is empty before the event CLOSED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_get_close_reason(
    client: *const ThrongClient,
    buffer: *mut c_char,
    capacity: usize,
    length: *mut usize,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, each is null or valid for the size given.
        let (client, room) = unsafe { (handle(client)?, Room::for_bytes(buffer.cast(), capacity, length)?) };
        room.put_text(client.read()?.mirror.closure.as_ref().map_or("", |closure| &closure.reason))
    })
}
