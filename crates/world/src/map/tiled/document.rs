//! Reads a Tiled file of either form into the shape of its JSON form, so that one reader serves both.

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use serde_json::{Map, Value};

use crate::limits;
use crate::syntax::quoted;
use crate::text::decode_leniently;

type Entries = Map<String, Value>;

pub fn parse(bytes: &[u8]) -> Result<Value, String> {
    let text = decode_leniently(bytes);
    match text.trim_start().chars().next() {
        Some('<') => from_xml(&text),
        Some('{') if text.matches(['{', '[']).nth(limits::MAP_ELEMENTS).is_some() => Err(too_many_elements()),
        Some('{') => serde_json::from_str(&text).map_err(|error| match error.is_eof() {
            true => format!("the file is cut short: it ends at line {} with its JSON open", error.line()),
            false => format!("this is not valid JSON: {error}"),
        }),
        None => Err("the file is empty".to_owned()),
        _ if text.starts_with("version https://git-lfs") => {
            Err("this is a Git LFS pointer, not the file itself; run `git lfs pull`".to_owned())
        }
        _ => Err("this is neither the XML nor the JSON that Tiled saves".to_owned()),
    }
}

fn too_many_elements() -> String {
    format!("more objects, properties and other elements than the limit of {}", limits::MAP_ELEMENTS)
}

/// A DOCTYPE is passed over, so no entity is ever fetched or expanded.
fn from_xml(text: &str) -> Result<Value, String> {
    let (mut reader, mut open) = (Reader::from_str(text), Vec::<(String, Entries)>::new());
    reader.config_mut().expand_empty_elements = true;
    let line = |at: u64| 1 + text.bytes().take(at as usize).filter(|&byte| byte == b'\n').count();
    let mut elements_left = limits::MAP_ELEMENTS;
    loop {
        let event = reader.read_event();
        let invalid = |cause: String| {
            format!("this is not valid XML at line {}: {cause}", line(reader.buffer_position()))
        };
        let content = match event.map_err(|error| invalid(error.to_string()))? {
            Event::Start(_) if open.len() == limits::MAP_DEPTH => {
                return Err(format!("elements nest deeper than the limit of {}", limits::MAP_DEPTH));
            }
            Event::Start(start) => {
                let (tag, entries) = begin(&start).map_err(invalid)?;
                if tag != "tile"
                    || open.last().is_none_or(|(parent, _)| parent != "data" && parent != "chunk")
                {
                    elements_left = elements_left.checked_sub(1).ok_or_else(too_many_elements)?;
                }
                open.push((tag, entries));
                continue;
            }
            Event::End(_) => {
                let Some((tag, mut entries)) = open.pop() else { continue };
                let Some((parent_tag, parent)) = open.last_mut() else {
                    entries.insert("type".to_owned(), tag.into());
                    return Ok(entries.into());
                };
                attach(parent_tag, parent, &tag, entries);
                continue;
            }
            Event::Eof => {
                let within = open.last().map(|(tag, _)| format!(" inside {}", quoted(tag)));
                let (line, within) = (line(u64::MAX), within.unwrap_or_default());
                return Err(format!("the file is cut short: it ends at line {line}{within}"));
            }
            Event::Text(text) => text.to_string(),
            Event::CData(text) => text.to_string(),
            Event::GeneralRef(name) => {
                let written = format!("&{};", &*name);
                quick_xml::escape::unescape(&written)
                    .map_err(|error| invalid(error.to_string()))?
                    .into_owned()
            }
            _ => continue,
        };
        let (key, entries) = match open.last_mut() {
            _ if content.trim().is_empty() => continue,
            Some((tag, entries)) if tag == "data" || tag == "chunk" => ("data", entries),
            Some((tag, entries)) if tag == "property" => ("value", entries),
            _ => continue,
        };
        if let Value::String(so_far) = entries.entry(key).or_insert_with(|| "".into()) {
            so_far.push_str(&content);
        }
    }
}

fn begin(start: &BytesStart) -> Result<(String, Entries), String> {
    let mut entries = Entries::new();
    for attribute in start.attributes().with_checks(false) {
        let attribute = attribute.map_err(|error| error.to_string())?;
        let value = quick_xml::escape::unescape(&attribute.value).map_err(|error| error.to_string())?;
        entries.insert(attribute.key.as_ref().to_ascii_lowercase(), value.into());
    }
    Ok((start.name().as_ref().to_ascii_lowercase(), entries))
}

/// Puts a finished element where the JSON form has it. One that means nothing to us is dropped.
fn attach(parent_tag: &str, parent: &mut Entries, tag: &str, mut child: Entries) {
    let (list, item) = match (parent_tag, tag) {
        ("map" | "group", "layer" | "objectgroup" | "imagelayer" | "group") => {
            child.insert("type".to_owned(), if tag == "layer" { "tilelayer" } else { tag }.into());
            ("layers", child.into())
        }
        ("data" | "chunk", "tile") => ("data", child.remove("gid").unwrap_or(0.into())),
        ("map", "tileset") => ("tilesets", child.into()),
        ("tileset", "tile") => ("tiles", child.into()),
        ("objectgroup", "object") => ("objects", child.into()),
        ("properties", "property") => ("properties", child.into()),
        ("data", "chunk") => ("chunks", child.into()),
        ("layer", "data") | (_, "properties") => return parent.append(&mut child),
        _ => {
            let value = match (parent_tag, tag) {
                ("template", "tileset" | "object") | ("tile", "objectgroup") => child.into(),
                ("object", "polygon" | "polyline") => child.remove("points").unwrap_or("".into()),
                ("object", "ellipse" | "point" | "capsule") => true.into(),
                ("tileset", "image") => child.remove("source").unwrap_or_default(),
                _ => return,
            };
            parent.insert(tag.to_owned(), value);
            return;
        }
    };
    if let Value::Array(items) = parent.entry(list).or_insert_with(|| Value::Array(Vec::new())) {
        items.push(item);
    }
}

/// One map, layer, tile or object. XML gives every value as text, so text serves wherever a number does.
#[derive(Clone, Copy)]
pub struct Element<'a>(pub &'a Value);

impl<'a> Element<'a> {
    pub fn get(self, key: &str) -> Option<Element<'a>> {
        self.0.get(key).filter(|value| !value.is_null()).map(Element)
    }

    /// Empty if it is absent.
    pub fn text(self, key: &str) -> &'a str {
        self.0.get(key).and_then(Value::as_str).unwrap_or_default()
    }

    pub fn list(self, key: &str) -> impl Iterator<Item = Element<'a>> + use<'a> {
        self.0.get(key).and_then(Value::as_array).into_iter().flatten().map(Element)
    }

    pub fn flag(self, key: &str) -> bool {
        self.get(key).is_some_and(|value| is_true(&value.written()))
    }

    /// 0 if it is absent.
    pub fn number(self, key: &str) -> Result<f64, String> {
        let Some(value) = self.get(key) else { return Ok(0.0) };
        let number = value.0.as_f64().or_else(|| value.0.as_str()?.trim().parse().ok());
        number
            .filter(|number| number.abs() <= f64::from(u32::MAX))
            .ok_or_else(|| format!("`{key}` must be a number, not {}", quoted(&value.written())))
    }

    /// 0 if it is absent.
    pub fn whole<T: TryFrom<i64>>(self, key: &str) -> Result<T, String> {
        let number = self.number(key)?;
        let whole = T::try_from(number as i64).ok().filter(|_| number.fract() == 0.0);
        whole.ok_or_else(|| format!("`{key}` cannot be {number}"))
    }

    /// Tiled 1.9 alone calls it `class`.
    pub fn kind(self) -> &'a str {
        [self.text("type"), self.text("class")].into_iter().find(|kind| !kind.is_empty()).unwrap_or_default()
    }

    /// Its custom properties, each as text. JSON from before Tiled 1.2 has them as a mapping.
    pub fn properties(self) -> Vec<(String, String)> {
        match self.0.get("properties") {
            Some(Value::Object(entries)) => {
                entries.iter().map(|(name, value)| (name.clone(), Element(value).written())).collect()
            }
            _ => {
                let value =
                    |property: Element| property.get("value").map(Element::written).unwrap_or_default();
                self.list("properties").map(|it| (it.text("name").to_owned(), value(it))).collect()
            }
        }
    }

    pub fn written(self) -> String {
        self.0.as_str().map_or_else(|| self.0.to_string(), str::to_owned)
    }
}

pub fn is_true(value: &str) -> bool {
    !["", "0", "0.0", "false", "no", "off", "none"].iter().any(|no| value.trim().eq_ignore_ascii_case(no))
}
