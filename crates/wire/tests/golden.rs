//! The packets of `fixtures/v1/packets.json`, which the JavaScript client is tested against too.

use std::f32::consts::TAU;

use serde_json::{Value, json};
use throng_spatial::{Shape, Telegraph, Tick, Vec2, Vec3};
use throng_wire::{
    Addition, Change, ClientMessage, Deframer, EntityId, Entry, FactValue, InputPacket,
    MAX_CLIENT_MESSAGE_BYTES, MAX_SERVER_MESSAGE_BYTES, ServerMessage, Snapshot, SnapshotWriter, Update,
    WireError,
};

/// `read` returns what a case's bytes decode to and, where possible, the result encoded again.
fn check(group: &str, read: impl Fn(&[u8], &Value) -> Result<(Value, Option<Vec<u8>>), WireError>) {
    let golden: Value = serde_json::from_str(include_str!("../../../fixtures/v1/packets.json")).unwrap();
    let cases = golden[group].as_array().unwrap();
    assert!(!cases.is_empty());
    for case in cases {
        let (name, text) = (&case["name"], case["hex"].as_str().unwrap());
        let pairs = (0..text.len()).step_by(2).map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap());
        match read(&pairs.collect::<Vec<_>>(), case) {
            Ok((meaning, written)) => {
                assert_eq!(plain(&meaning), plain(&case["meaning"]), "{name}");
                if let Some(written) = written.filter(|_| case["lenient"] != true) {
                    assert_eq!(hex(&written), text, "{name}");
                }
            }
            Err(error) => assert_eq!(error.to_string(), case["error"], "{name}"),
        }
    }
}

/// Normalises JSON to one kind of number and no absent fields, as JavaScript would have it.
fn plain(value: &Value) -> Value {
    match value {
        Value::Number(number) => number.as_f64().into(),
        Value::Array(items) => items.iter().map(plain).collect(),
        Value::Object(fields) => fields
            .iter()
            .filter(|(_, field)| !field.is_null())
            .map(|(key, field)| (key, plain(field)))
            .collect(),
        other => other.clone(),
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn unframe(bytes: &[u8], max_bytes: usize) -> Result<Vec<u8>, WireError> {
    let mut deframer = Deframer::new(max_bytes);
    deframer.push(bytes);
    Ok(deframer.next_message()?.expect("a case is a whole message").to_vec())
}

fn point(point: Vec3) -> Value {
    json!({ "x": point.x, "y": point.y, "z": point.z })
}

fn describe_fields(Update { motion, action, vitals, blackboard }: Update) -> Value {
    let value = |value| match value {
        FactValue::Flag(flag) => json!(flag),
        FactValue::Number(number) => json!(number),
        FactValue::Player(player) => json!(player.unwrap_or_default().0.to_string()),
    };
    json!({
        "motion": motion.map(|it| json!({
            "from": point(it.segment.from),
            "to": point(it.segment.to),
            "start": it.segment.start.0,
            "speed": it.speed.map(|speed| speed.0),
        })),
        "action": action.map(|it| json!({ "index": it.index, "since": it.since.0 })),
        "vitals": vitals.map(|it| json!({ "health": it.health, "life": it.life, "archetype": it.archetype })),
        "blackboard": blackboard.map(|it| json!({
            "planGeneration": it.plan_generation,
            "facts": Value::from_iter(
                it.facts.iter().map(|fact| json!({ "index": fact.index, "value": value(fact.value) }))
            ),
        })),
    })
}

fn describe_telegraph(it: &Telegraph) -> Value {
    let steps = |radians: f32| (radians / TAU * 4096.0).round();
    let (shape, length, angle, width) = match it.area.shape {
        Shape::Circle { radius_m } => ("circle", radius_m, None, None),
        Shape::Cone { length_m, angle } => ("cone", length_m, Some(steps(angle)), None),
        Shape::Line { length_m, width_m } => ("line", length_m, None, Some(width_m)),
    };
    json!({
        "shape": shape, "helpful": it.is_helpful, "action": it.action,
        "origin": { "x": it.area.origin.x, "y": it.area.origin.y, "z": it.area.origin.z },
        "length": length, "angle": angle, "width": width,
        "direction": steps(it.area.direction.to_angle()).rem_euclid(4096.0),
        "starts": it.starts_at.0, "lands": it.lands_at.0, "ends": it.ends_at.0,
    })
}

fn describe_addition(entry: &mut Value, Addition { facing, target, telegraphs, modifiers }: Addition) {
    entry["facing"] = json!(facing.map(|facing| facing.0));
    entry["target"] = json!(target.map(|target| match target {
        Some(EntityId::Player(id)) => json!({ "isPlayer": true, "id": id.0.to_string() }),
        Some(EntityId::Npc(id)) => json!({ "isPlayer": false, "id": id.0.to_string() }),
        None => json!({ "isPlayer": false, "id": "0" }),
    }));
    entry["telegraphs"] = json!(telegraphs.map(|all| Value::from_iter(all.iter().map(describe_telegraph))));
    entry["modifiers"] = json!(modifiers.map(|all| Value::from_iter(all.iter().map(|it| {
        json!({ "index": it.modifier, "stacks": it.stacks, "ends": it.ends_at.map(|tick| tick.0) })
    }))));
}

fn describe_entry(Entry { slot, change }: Entry) -> Value {
    let (kind, mut entry) = match change {
        Change::Leave => ("leave", json!({})),
        Change::Update(update) => ("update", describe_fields(update)),
        Change::Enter { id, motion, action, vitals, blackboard } => {
            let (motion, action, vitals) = (Some(motion), Some(action), Some(vitals));
            let mut entry = describe_fields(Update { motion, action, vitals, blackboard });
            (entry["isPlayer"], entry["id"]) = match id {
                EntityId::Npc(id) => (false.into(), id.0.to_string().into()),
                EntityId::Player(id) => (true.into(), id.0.to_string().into()),
            };
            ("enter", entry)
        }
    };
    (entry["kind"], entry["slot"]) = (kind.into(), slot.into());
    entry
}

#[test]
fn golden_snapshots_are_read_and_written() {
    check("snapshots", |bytes, case| {
        let Snapshot { header, entries, additions } =
            Snapshot::decode(bytes, Tick(case["now"].as_u64().unwrap()))?;
        let written = case["slots"].as_u64().map(|slots| {
            let origin = Vec2::from_array(serde_json::from_value(case["origin"].clone()).unwrap());
            let mut writer = SnapshotWriter::default();
            writer.begin(header, origin, slots as usize);
            for (index, entry) in entries.iter().enumerate() {
                let addition = additions.iter().find(|(of, _)| *of == index).cloned().unwrap_or_default().1;
                assert!(writer.push_with(entry, &addition));
            }
            writer.finish().to_vec()
        });
        let mut entries = Vec::from_iter(entries.into_iter().map(describe_entry));
        additions.into_iter().for_each(|(index, addition)| describe_addition(&mut entries[index], addition));
        let meaning = json!({
            "sequence": header.sequence,
            "tick": header.tick.0,
            "loading": header.loading,
            "space": header.space.0,
            "entries": entries,
        });
        Ok((meaning, written))
    });
}

fn unless_empty<T>(table: Vec<T>) -> Option<Vec<T>> {
    Some(table).filter(|table| !table.is_empty())
}

fn describe_message(message: ServerMessage) -> Value {
    match message {
        ServerMessage::Welcome(it) => json!({ "kind": "welcome", "welcome": {
            "player": it.player.0.to_string(),
            "spectator": it.spectator,
            "tickRate": it.tick_rate.hz(),
            "sendEvery": it.send_every,
            "worldUs": it.world_us,
            "viewM": it.view_m,
            "bounds": {
                "minX": it.bounds.min.x, "minY": it.bounds.min.y, "maxX": it.bounds.max.x, "maxY": it.bounds.max.y,
            },
            "engine": Some(it.engine.name()).filter(|name| !name.is_empty()),
            "archetypes": it.archetypes,
            "actions": it.actions,
            "facts": it.facts,
            "modifiers": unless_empty(it.modifiers),
            "turnRates": unless_empty(it.turn_rates),
        }}),
        ServerMessage::Pong { client_us, world_us } => {
            json!({ "kind": "pong", "clientUs": client_us, "worldUs": world_us })
        }
        ServerMessage::Death(it) => json!({ "kind": "death", "death": {
            "npc": it.npc.0.to_string(),
            "life": it.life,
            "killer": it.killer.unwrap_or_default().0.to_string(),
            "tick": it.tick.0,
        }}),
        ServerMessage::Game(payload) => json!({ "kind": "game", "payload": hex(&payload) }),
        ServerMessage::Names(it) => json!({ "kind": "names", "names": {
            "archetypes": it.archetypes,
            "actions": it.actions,
            "facts": it.facts,
            "modifiers": unless_empty(it.modifiers),
            "turnRates": unless_empty(it.turn_rates),
        }}),
        ServerMessage::Space(it) => {
            let has_corners = (it.min, it.max) != (Vec3::ZERO, it.size.extend(0.0));
            json!({ "kind": "space", "space": {
                "id": it.id.0, "map": it.map, "sizeX": it.size.x, "sizeY": it.size.y, "shutDoors": it.shut_doors,
                "min": has_corners.then(|| point(it.min)), "max": has_corners.then(|| point(it.max)),
            }})
        }
    }
}

#[test]
fn golden_messages_from_the_gateway_are_read_and_written() {
    check("from_gateway", |bytes, _| {
        match ServerMessage::decode(&unframe(bytes, MAX_SERVER_MESSAGE_BYTES)?) {
            Err(WireError::UnknownKind) => Ok((json!({ "kind": "unknown" }), None)),
            message => message.map(|message| (describe_message(message.clone()), Some(message.encode()))),
        }
    });
}

#[test]
fn golden_messages_from_a_client_are_read_and_written() {
    check("from_client", |bytes, _| {
        let message = ClientMessage::decode(&unframe(bytes, MAX_CLIENT_MESSAGE_BYTES)?)?;
        let meaning = match &message {
            ClientMessage::Login { version, ticket } => {
                json!({ "kind": "login", "version": version, "ticket": ticket })
            }
            ClientMessage::Ping { client_us } => json!({ "kind": "ping", "clientUs": client_us }),
            ClientMessage::Replan(npc) => json!({ "kind": "replan", "npc": npc.0.to_string() }),
        };
        Ok((meaning, Some(message.encode())))
    });
}

#[test]
fn golden_input_packets_are_read_and_written() {
    check("inputs", |bytes, _| {
        let packet = InputPacket::decode(bytes)?;
        let InputPacket { sequence, acks, input, render_delay_ms, .. } = &packet;
        let meaning = json!({
            "sequence": sequence,
            "latest": acks.latest,
            "mask": acks.mask,
            "x": input.movement[0],
            "y": input.movement[1],
            "buttons": input.buttons,
            "target": input.target.unwrap_or_default().0.to_string(),
            "payload": hex(&input.payload),
            "renderDelayMs": render_delay_ms,
        });
        Ok((meaning, Some(packet.encode())))
    });
}
