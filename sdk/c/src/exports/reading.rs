use std::ffi::c_char;

use throng_client::{Engine, EntityId, NpcId, PlayerId};

use crate::ThrongResult::{InvalidArgument, NotFound};
use crate::boundary::{Failure, guard};
use crate::entity_copy::vector;
use crate::memory::{OutBuffer, handle, read_text};
use crate::types::*;
use crate::{ThrongClient, ThrongResult};

/// Gets the gateway's reply to the login. Returns NOT_CONNECTED before the CONNECTED event.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_get_welcome(
    client: *const ThrongClient,
    welcome: *mut ThrongWelcome,
    welcome_size: usize,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, each is null or valid for the size given.
        let (client, out) =
            unsafe { (handle(client)?, OutBuffer::for_one(welcome, welcome_size, "welcome")?) };
        let frame_copy = &client.read()?.frame_copy;
        let welcome = frame_copy.welcome()?;
        out.put(ThrongWelcome {
            player: welcome.player.0,
            is_spectator: welcome.spectator.into(),
            tick_rate_hz: welcome.tick_rate.hz(),
            send_period_s: f32::from(welcome.send_every) / welcome.tick_rate.hz() as f32,
            view_m: welcome.view_m,
            engine: match welcome.engine {
                Engine::Native => ThrongEngine::Native,
                Engine::Unity => ThrongEngine::Unity,
                Engine::Unreal => ThrongEngine::Unreal,
                Engine::Godot => ThrongEngine::Godot,
                Engine::Blender => ThrongEngine::Blender,
            },
            units_per_m: welcome.engine.units_per_metre(),
        })
    })
}

/// Gets the player's space. Returns NOT_FOUND before the SPACE event, and may do so briefly between two spaces.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_get_space(
    client: *const ThrongClient,
    space: *mut ThrongSpace,
    space_size: usize,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, each is null or valid for the size given.
        let (client, out) = unsafe { (handle(client)?, OutBuffer::for_one(space, space_size, "space")?) };
        let frame_copy = &client.read()?.frame_copy;
        let space = frame_copy.space()?;
        out.put(ThrongSpace {
            id: space.id.0,
            shut_door_count: space.shut_doors.len() as u32,
            size_x_m: space.size.x,
            size_y_m: space.size.y,
            min: vector(space.min),
            max: vector(space.max),
        })
    })
}

/// Gets one of this frame's events. `index` must be less than ThrongFrame.event_count.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_get_event(
    client: *const ThrongClient,
    index: u32,
    event: *mut ThrongEvent,
    event_size: usize,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, each is null or valid for the size given.
        let (client, out) = unsafe { (handle(client)?, OutBuffer::for_one(event, event_size, "event")?) };
        out.put(client.read()?.frame_copy.event(index)?.0)
    })
}

/// Gets the bytes of the MESSAGE event at `index`, or writes nothing if they do not fit. No NUL is added.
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
        let (client, out) = unsafe { (handle(client)?, OutBuffer::for_bytes(buffer, capacity, length)?) };
        match client.read()?.frame_copy.event(index)? {
            (ThrongEvent { kind: ThrongEventKind::Message, .. }, bytes) => out.put_all(bytes.iter().copied()),
            _ => Err(NotFound.because(format!("event {index} is not a message"))),
        }
    })
}

/// Gets every entity in view at the world time `time_s`, in no particular order, or writes nothing if they do not fit.
/// There are ThrongFrame.entity_count. `entity_size` is sizeof(ThrongEntity).
///
/// Pass ThrongFrame.render_time_s. A time up to half a second earlier is also exact. A later time is extrapolated.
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
        let (client, out) =
            unsafe { (handle(client)?, OutBuffer::new(entities, entity_size, capacity, count, "entities")?) };
        check_time(time_s)?;
        let frame_copy = &client.read()?.frame_copy;
        out.put_all(
            frame_copy.entities.values().map(|entity_copy| entity_copy.at(time_s, frame_copy.tick_hz())),
        )
    })
}

/// As throng_get_entities, for one entity. `kind` is THRONG_KIND_NPC or THRONG_KIND_PLAYER.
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
        let (client, out) = unsafe { (handle(client)?, OutBuffer::for_one(entity, entity_size, "entity")?) };
        check_time(time_s)?;
        let id = match kind {
            _ if kind == ThrongKind::Npc as u32 => EntityId::Npc(NpcId(id)),
            _ if kind == ThrongKind::Player as u32 => EntityId::Player(PlayerId(id)),
            _ => return Err(InvalidArgument.because(format!("`kind` is {kind}: neither NPC nor PLAYER"))),
        };
        let frame_copy = &client.read()?.frame_copy;
        out.put(frame_copy.entity(id)?.at(time_s, frame_copy.tick_hz()))
    })
}

fn check_time(time_s: f64) -> Result<(), Failure> {
    // Large enough for any clock, and small enough for a count of ticks to fit an `f32`.
    const MAX_TIME_S: f64 = 1e30;
    match time_s.abs() <= MAX_TIME_S {
        true => Ok(()),
        false => Err(InvalidArgument.because(format!("`time_s` is {time_s:e}, which is no time"))),
    }
}

/// Gets the public facts of an NPC in view, or writes nothing if they do not fit. There are at most THRONG_MAX_FACTS.
/// `fact_size` is sizeof(ThrongFact).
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
        let (client, out) =
            unsafe { (handle(client)?, OutBuffer::new(facts, fact_size, capacity, count, "facts")?) };
        out.put_all(client.read()?.frame_copy.entity(EntityId::Npc(NpcId(npc)))?.facts())
    })
}

/// Gets one public fact of an NPC in view by its name, ignoring ASCII case.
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
        let (client, name, out) = unsafe {
            (handle(client)?, read_text(name, "name")?, OutBuffer::for_one(fact, fact_size, "fact")?)
        };
        let frame_copy = &client.read()?.frame_copy;
        let (mut facts, names) =
            (frame_copy.entity(EntityId::Npc(NpcId(npc)))?.facts(), &frame_copy.welcome()?.facts);
        let found = facts.find(|fact| {
            names.get(fact.index as usize).is_some_and(|known| known.eq_ignore_ascii_case(name))
        });
        out.put(found.ok_or_else(|| NotFound.because(format!("NPC {npc} has no public fact {name:?}")))?)
    })
}

/// Gets the telegraphs that an NPC in view has at the world time `time_s`, or writes nothing if they do not fit. There
/// are at most THRONG_MAX_TELEGRAPHS. Pass ThrongFrame.render_time_s. `telegraph_size` is sizeof(ThrongTelegraph).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_get_telegraphs(
    client: *const ThrongClient,
    npc: u64,
    time_s: f64,
    telegraphs: *mut ThrongTelegraph,
    telegraph_size: usize,
    capacity: usize,
    count: *mut usize,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, each is null or valid for the size given.
        let (client, out) = unsafe {
            (handle(client)?, OutBuffer::new(telegraphs, telegraph_size, capacity, count, "telegraphs")?)
        };
        check_time(time_s)?;
        let frame_copy = &client.read()?.frame_copy;
        let npc = frame_copy.entity(EntityId::Npc(NpcId(npc)))?;
        out.put_all(npc.telegraphs_at(time_s, frame_copy.tick_hz()).into_iter())
    })
}

/// Gets the public modifiers of an NPC in view, or writes nothing if they do not fit. There are at most
/// THRONG_MAX_MODIFIERS. `modifier_size` is sizeof(ThrongModifier).
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_get_modifiers(
    client: *const ThrongClient,
    npc: u64,
    modifiers: *mut ThrongModifier,
    modifier_size: usize,
    capacity: usize,
    count: *mut usize,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, each is null or valid for the size given.
        let (client, out) = unsafe {
            (handle(client)?, OutBuffer::new(modifiers, modifier_size, capacity, count, "modifiers")?)
        };
        let frame_copy = &client.read()?.frame_copy;
        out.put_all(frame_copy.entity(EntityId::Npc(NpcId(npc)))?.modifiers(frame_copy.tick_hz()))
    })
}

/// Gets the name at `index` in a THRONG_TABLE_. Archetypes, actions, facts and modifiers keep their names during a
/// connection, so they may be cached. A new version of the world adds names, and on a bad network a new name may be
/// NOT_FOUND briefly after an NPC first uses it.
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
        let (client, out) =
            unsafe { (handle(client)?, OutBuffer::for_bytes(buffer.cast(), capacity, length)?) };
        let frame_copy = &client.read()?.frame_copy;
        let names: &[String] = match table {
            _ if table == ThrongTable::Archetypes as u32 => &frame_copy.welcome()?.archetypes,
            _ if table == ThrongTable::Actions as u32 => &frame_copy.welcome()?.actions,
            _ if table == ThrongTable::Facts as u32 => &frame_copy.welcome()?.facts,
            _ if table == ThrongTable::Modifiers as u32 => &frame_copy.welcome()?.modifiers,
            _ if table == ThrongTable::Map as u32 => std::slice::from_ref(&frame_copy.space()?.map),
            _ if table == ThrongTable::ShutDoors as u32 => &frame_copy.space()?.shut_doors,
            _ => return Err(InvalidArgument.because(format!("`table` is {table}, which is no table"))),
        };
        let missing = || NotFound.because(format!("there is no name {index}: the table has {}", names.len()));
        out.put_text(names.get(index as usize).ok_or_else(missing)?)
    })
}

/// Gets readable text that says why the connection closed. The text is empty before the CLOSED event.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn throng_get_close_reason(
    client: *const ThrongClient,
    buffer: *mut c_char,
    capacity: usize,
    length: *mut usize,
) -> ThrongResult {
    guard(|| {
        // SAFETY: by the contract, each is null or valid for the size given.
        let (client, out) =
            unsafe { (handle(client)?, OutBuffer::for_bytes(buffer.cast(), capacity, length)?) };
        out.put_text(
            client.read()?.frame_copy.close_info.as_ref().map_or("", |close_info| &close_info.reason),
        )
    })
}
