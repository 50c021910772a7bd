//! game.proto's messages as Godot dictionaries, by way of their JSON form.

use godot::prelude::*;
use serde_json::{Map, Value, json};

use crate::convert::{godot_id, throng_id};

/// More than any message has. A dictionary may contain itself.
const MAX_DEPTH: usize = 16;

/// game.proto has no signed integers, so a negative integer is either a float or an id of 2^63 or more. No float in a
/// valid message is below this.
const LOWEST_FLOAT: i64 = -(1 << 24);

pub fn dictionary(message: &Value) -> VarDictionary {
    let fields = message.as_object().into_iter().flatten();
    fields.map(|(name, value)| (name.to_variant(), variant(value))).collect()
}

fn variant(value: &Value) -> Variant {
    match value {
        Value::Null => Variant::nil(),
        Value::Bool(flag) => flag.to_variant(),
        Value::Number(number) => match number.as_u64() {
            Some(integer) => godot_id(integer).to_variant(),
            None => number.as_f64().unwrap_or_default().to_variant(),
        },
        Value::String(text) => text.to_variant(),
        Value::Array(items) => items.iter().map(variant).collect::<VarArray>().to_variant(),
        Value::Object(fields) => vector(fields).map_or_else(|| dictionary(value).to_variant(), Variant::from),
    }
}

fn vector(fields: &Map<String, Value>) -> Option<Vector3> {
    let axis = |name| Some(fields.get(name)?.as_f64()? as f32);
    Some(Vector3::new(axis("x")?, axis("y")?, axis("z")?))
}

/// The JSON text of a dictionary, or what is wrong with the dictionary.
pub fn text(fields: &AnyDictionary) -> Result<String, String> {
    Ok(value(&fields.to_variant(), "the dictionary", 0)?.to_string())
}

fn value(variant: &Variant, name: &str, depth: usize) -> Result<Value, String> {
    let float = |number: f64| match number.is_finite() {
        true => Ok(json!(number)),
        false => Err(format!("`{name}` is not a finite number")),
    };
    Ok(match variant.get_type() {
        _ if depth > MAX_DEPTH => return Err(format!("`{name}` is nested over {MAX_DEPTH} deep")),
        VariantType::BOOL => json!(variant.to::<bool>()),
        VariantType::INT => match variant.to::<i64>() {
            integer @ LOWEST_FLOAT.. => json!(integer),
            id => json!(throng_id(id).to_string()),
        },
        VariantType::FLOAT => float(variant.to())?,
        VariantType::STRING | VariantType::STRING_NAME => json!(variant.to_string()),
        VariantType::VECTOR3 => {
            let [x, y, z] = variant.to::<Vector3>().to_array().map(|axis| float(axis.into()));
            json!({ "x": x?, "y": y?, "z": z? })
        }
        VariantType::ARRAY => {
            let items = variant.to::<AnyArray>();
            items.iter_shared().map(|item| value(&item, name, depth + 1)).collect::<Result<_, _>>()?
        }
        VariantType::DICTIONARY => {
            let field = |(name, field): (Variant, Variant)| {
                let name = name.to_string();
                value(&field, &name, depth + 1).map(|field| (name, field))
            };
            Value::Object(variant.to::<AnyDictionary>().iter_shared().map(field).collect::<Result<_, _>>()?)
        }
        other => return Err(format!("`{name}` is a {other:?}, which no message can hold")),
    })
}
