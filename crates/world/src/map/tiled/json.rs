//! Reads the JSON form of a Tiled file.

use std::fmt::{self, Write};

use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::error::Category;

use super::document::{Node, too_many_elements};
use crate::limits;

pub fn parse(text: &str) -> Result<Node, String> {
    if text.matches(['{', '[']).nth(limits::MAP_ELEMENTS).is_some() {
        return Err(too_many_elements());
    }
    serde_json::from_str(text).map_err(|error| match error.classify() {
        Category::Eof => {
            format!("the file is cut short: it ends at line {} with its JSON open", error.line())
        }
        Category::Data => error.to_string(),
        _ => format!("this is not valid JSON: {error}"),
    })
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Node, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

fn literal<E>(value: impl ToString) -> Result<Node, E> {
    Ok(Node::Literal(value.to_string().into()))
}

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        literal("null")
    }

    fn visit_bool<E>(self, value: bool) -> Result<Node, E> {
        literal(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<Node, E> {
        literal(value)
    }

    fn visit_u64<E>(self, value: u64) -> Result<Node, E> {
        literal(value)
    }

    fn visit_f64<E>(self, value: f64) -> Result<Node, E> {
        literal(serde_json::Value::from(value))
    }

    fn visit_str<E>(self, value: &str) -> Result<Node, E> {
        Ok(Node::Text(value.into()))
    }

    /// Tiled never mixes mappings and scalars in a list. In a list that does, the scalars are dropped.
    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Node, A::Error> {
        let (mut nested, mut scalars) = (Vec::new(), String::new());
        while let Some(item) = list.next_element()? {
            match item {
                Node::Text(text) | Node::Literal(text) => _ = write!(scalars, "{text},"),
                _ => nested.push(item),
            }
        }
        let is_flat = nested.is_empty() && !scalars.is_empty();
        Ok(if is_flat { Node::Scalars(scalars.into()) } else { Node::List(nested.into()) })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut mapping: A) -> Result<Node, A::Error> {
        let mut entries = Vec::new();
        while let Some((key, value)) = mapping.next_entry::<Box<str>, Option<Node>>()? {
            if entries.len() == limits::MAP_KEYS {
                return Err(A::Error::custom(format!("more keys than the limit of {}", limits::MAP_KEYS)));
            }
            entries.extend(value.map(|value| (key, value)));
        }
        Ok(Node::mapping(entries))
    }
}
