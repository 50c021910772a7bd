//! A JSON Schema of world files, for editors. It offers keys and keywords; only loading checks the rest.

use serde_json::{Map, Value, json};

use crate::brain::condition_words;
use crate::keys::{Absent, KeySet, Type};

/// The JSON Schema (draft 7) of any file of a world.
pub fn schema() -> String {
    let mut definitions = Map::new();
    let schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A Throng world file",
        "allOf": [type_schema(&Type::Mapping("world"), &mut definitions)],
        "definitions": definitions,
    });
    format!("{schema:#}\n")
}

/// Also adds each mapping that the type refers to, directly or not, to `definitions`.
fn type_schema(value_type: &Type, definitions: &mut Map<String, Value>) -> Value {
    let amount = |description: &str| json!({ "type": ["string", "number"], "description": description });
    let mut of = |inner| type_schema(inner, definitions);
    match *value_type {
        Type::Text => json!({ "type": "string" }),
        Type::Flag => json!({ "anyOf": [{ "type": "boolean" }, { "enum": ["yes", "no"] }] }),
        Type::Whole(minimum) => json!({ "type": "integer", "minimum": minimum }),
        Type::HitPoints => json!({ "type": "number", "minimum": 0 }),
        Type::Amount(unit) => amount(unit.description()),
        Type::Range => amount("a duration or a range, such as `2s..5s`"),
        Type::Angle => amount("an angle such as `120deg`"),
        Type::Point => {
            json!({ "type": "array", "items": amount("a distance"), "minItems": 2, "maxItems": 3 })
        }
        Type::Scalar => json!({ "type": ["string", "number", "boolean"] }),
        Type::Anything => json!({}),
        Type::Condition => {
            let operands = condition_words();
            let description = format!("a condition over variables and {}", operands.join(", "));
            json!({ "type": "string", "description": description })
        }
        Type::TiledRule => {
            json!({ "type": ["string", "object"], "description": "a rule such as `layer:walls`" })
        }
        Type::Words(words) => json!({ "enum": words }),
        Type::WordsOf(words) => json!({ "enum": words() }),
        Type::List(item) => json!({ "type": ["array", "null"], "items": of(item) }),
        Type::OneOrList(item) => {
            json!({ "anyOf": [of(item), { "type": ["array", "null"], "items": of(item) }] })
        }
        Type::Named(item) => json!({ "type": ["object", "null"], "additionalProperties": of(item) }),
        Type::Either(choices) => json!({ "anyOf": choices.iter().map(of).collect::<Value>() }),
        Type::Mapping(name) => {
            if !definitions.contains_key(name) {
                // The placeholder ends the recursion, since a tree's node holds nodes.
                definitions.insert(name.to_owned(), Value::Null);
                definitions[name] = mapping_schema(KeySet::named(name), definitions);
            }
            json!({ "$ref": format!("#/definitions/{name}") })
        }
    }
}

fn mapping_schema(set: &KeySet, definitions: &mut Map<String, Value>) -> Value {
    let (mut properties, mut required) = (Map::new(), Vec::<&str>::new());
    for row in set.all_rows() {
        // `allOf` wraps the type, because draft 7 ignores whatever stands beside a `$ref`.
        let mut property =
            json!({ "description": row.meaning, "allOf": [type_schema(&row.value_type, definitions)] });
        match row.default {
            Absent::Required => required.extend(row.keys),
            Absent::Optional => {}
            Absent::Is(yaml) => property["default"] = serde_json::from_str(yaml).unwrap_or(json!(yaml)),
            Absent::Depends(words) => {
                property["description"] = json!(format!("{} Default: {words}.", row.meaning))
            }
        }
        properties.extend(row.keys.iter().map(|&key| (key.to_owned(), property.clone())));
    }
    json!({
        "type": ["object", "null"],
        "properties": properties,
        "required": required,
        "patternProperties": { "^<<$": {} },
        "additionalProperties": false,
    })
}
