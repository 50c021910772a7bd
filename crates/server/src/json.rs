//! Commands and events in protobuf's JSON form, for languages that have no protobuf library.

use std::sync::LazyLock;

use prost::Message;
use prost_reflect::{DescriptorPool, DynamicMessage, MessageDescriptor, SerializeOptions};
use serde_json::{Value, json};
use throng_proto::game;

use crate::error::ensure;
use crate::{Error, Event, Session};

const MAX_JSON_BYTES: usize = 16 << 20;

static MESSAGES: LazyLock<DescriptorPool> = LazyLock::new(|| {
    DescriptorPool::decode(throng_proto::DESCRIPTORS).expect("the build made the descriptors")
});

/// A message of `game.proto` in protobuf's JSON form. Fields have the names of `game.proto`, and zeroes are written out.
pub trait Json: Message + Default {
    /// The message's name in `game.proto`.
    const NAME: &str;

    /// Writes 64-bit integers as strings, because many JSON parsers would round them.
    fn to_json(&self) -> String {
        Integers::AsStrings.message(self).to_string()
    }

    /// Writes 64-bit integers as numbers.
    fn to_value(&self) -> Value {
        Integers::AsNumbers.message(self)
    }

    /// Takes integers as strings or as numbers, and refuses an unknown field.
    fn from_json(text: &str) -> Result<Self, Error> {
        from_value(parse(text)?)
    }
}

macro_rules! implement_json {
    ($($name:ident)+) => {
        $(impl Json for game::$name {
            const NAME: &str = stringify!($name);
        })+
    };
}

implement_json!(
    ActionCancelled ActionRequest Attack Command Damage Death DoorState Error Event GetMapRequest Input Instance Map
    Nearby Npc NpcHit ObstacleState Outcome Player View Welcome
);

impl Session {
    /// Gives any command: a `Command` of `game.proto` without its number and tick, such as
    /// `{"target": {"npc": "7", "life": 1}, "heal": {"amount": 5}}`. The kind may also be `damage`, with a `Damage`.
    pub fn command_json(&mut self, text: &str) -> Result<u64, Error> {
        let mut value = parse(text)?;
        let damage = value.as_object_mut().and_then(|fields| fields.remove("damage"));
        let game::Command { target, kind, .. } = from_value(value)?;
        match (kind, damage.map(from_value::<game::Damage>).transpose()?) {
            (Some(kind), None) => self.command(target, kind),
            (None, Some(damage)) => self.damage(game::Damage { target: damage.target.or(target), ..damage }),
            _ => Err(Error::Invalid(
                "a command needs exactly one kind, such as `damage` or `spawn`".to_owned(),
            )),
        }
    }
}

impl Event {
    /// An object with the event's [name](Self::name) as `type`, any [key](Self::key) as `key`, and the fields of the event
    /// and of its message. 64-bit integers are strings.
    pub fn to_json(&self) -> String {
        Integers::AsStrings.event(self).to_string()
    }

    /// As [`to_json`](Self::to_json), but 64-bit integers are numbers.
    pub fn to_value(&self) -> Value {
        Integers::AsNumbers.event(self)
    }
}

/// How to write 64-bit integers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Integers {
    AsStrings,
    AsNumbers,
}

impl Integers {
    fn event(self, event: &Event) -> Value {
        let id = |id: &u64| if self == Integers::AsStrings { json!(id.to_string()) } else { json!(id) };
        let mut value = match event {
            Event::Connected { is_new_cluster } => json!({"is_new_cluster": is_new_cluster}),
            Event::WorldChanged => json!({}),
            Event::Disconnected { cause } | Event::Failed { cause } => json!({"cause": cause}),
            Event::Joined { player, name, spectator, is_repeat } => {
                json!({"player": id(player), "name": name, "spectator": spectator, "is_repeat": is_repeat})
            }
            Event::Left { player } => json!({"player": id(player)}),
            Event::Input { player, input } => {
                let mut value = self.message(input);
                value["player"] = id(player);
                value
            }
            Event::Attack(attack) => self.message(attack),
            Event::NpcHit(hit) => self.message(hit),
            Event::Death { death, .. } => self.message(death),
            Event::Npc { event, .. } => self.message(event),
            Event::Outcome { outcome, .. } => self.message(outcome),
            Event::Error(error) => self.message(error),
            Event::ActionRequest { request, .. } => self.message(request),
            Event::ActionCancelled(cancelled) => self.message(cancelled),
            Event::Nearby(nearby) => self.message(nearby),
            Event::View(view) => self.message(view),
            Event::Door(door) => self.message(door),
            Event::Instance(instance) => self.message(instance),
            Event::Obstacles { changes, are_listed } => {
                let changes = Value::from_iter(changes.iter().map(|state| self.message(state)));
                json!({"changes": changes, "are_listed": are_listed})
            }
            Event::Map { name, map: Ok(map) } => json!({"name": name, "map": self.message(map)}),
            Event::Map { name, map: Err(cause) } => json!({"name": name, "cause": cause}),
        };
        value["type"] = event.name().into();
        if let Some(key) = event.key() {
            value["key"] = key.to_string().into();
        }
        value
    }

    fn message<T: Json>(self, message: &T) -> Value {
        let options = SerializeOptions::new()
            .use_proto_field_name(true)
            .skip_default_fields(false)
            .stringify_64_bit_integers(self == Integers::AsStrings);
        let mut dynamic = DynamicMessage::new(descriptor::<T>());
        dynamic.transcode_from(message).expect("a message fits its own descriptor");
        dynamic
            .serialize_with_options(serde_json::value::Serializer, &options)
            .expect("every message has a JSON form")
    }
}

fn descriptor<T: Json>() -> MessageDescriptor {
    MESSAGES.get_message_by_name(&format!("throng.game.v1.{}", T::NAME)).expect("game.proto has the message")
}

fn parse(text: &str) -> Result<Value, Error> {
    ensure!(text.len() <= MAX_JSON_BYTES, "the JSON is over {MAX_JSON_BYTES} bytes long");
    serde_json::from_str(text).map_err(|error| Error::Invalid(format!("that is not JSON: {error}")))
}

fn from_value<T: Json>(value: Value) -> Result<T, Error> {
    let invalid = |cause: String| Error::Invalid(format!("that is no {} of game.proto: {cause}", T::NAME));
    let dynamic =
        DynamicMessage::deserialize(descriptor::<T>(), value).map_err(|error| invalid(error.to_string()))?;
    dynamic.transcode_to().map_err(|error| invalid(error.to_string()))
}
