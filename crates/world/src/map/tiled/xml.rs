//! Reads the XML form of a Tiled file into the shape of the JSON form.

use std::collections::BTreeMap;

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use super::document::{Element, Node, too_many_elements};
use crate::limits;
use crate::syntax::quoted;

/// Parses XML. A DOCTYPE is ignored, so no entity is ever fetched or expanded.
pub fn parse(text: &str) -> Result<Node, String> {
    let (mut reader, mut open) = (Reader::from_str(text), Vec::<OpenElement>::new());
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
                let element = OpenElement::new(&start).map_err(invalid)?;
                if element.tag != "tile" || !open.last().is_some_and(OpenElement::holds_tiles) {
                    elements_left = elements_left.checked_sub(1).ok_or_else(too_many_elements)?;
                }
                open.push(element);
                continue;
            }
            Event::End(_) => {
                let Some(mut element) = open.pop() else { continue };
                let Some(parent) = open.last_mut() else {
                    element.set("type", Node::Text(element.tag.as_str().into()));
                    return Ok(element.finish());
                };
                parent.attach(element);
                continue;
            }
            Event::Eof => {
                let within = open.last().map(|element| format!(" inside {}", quoted(&element.tag)));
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
        if let Some(element) = open.last_mut().filter(|_| !content.trim().is_empty()) {
            element.text.push_str(&content);
        }
    }
}

/// An element whose end has not been read yet.
#[derive(Default)]
struct OpenElement {
    tag: String,
    entries: BTreeMap<Box<str>, Node>,
    lists: BTreeMap<&'static str, Vec<Node>>,
    text: String,
    /// The gids of the element's `<tile>` children, with a comma after each.
    gids: String,
}

impl OpenElement {
    fn new(start: &BytesStart) -> Result<OpenElement, String> {
        let mut element =
            OpenElement { tag: start.name().as_ref().to_ascii_lowercase(), ..Default::default() };
        for attribute in start.attributes().with_checks(false) {
            if element.entries.len() == limits::MAP_KEYS {
                return Err(format!("more attributes than the limit of {}", limits::MAP_KEYS));
            }
            let attribute = attribute.map_err(|error| error.to_string())?;
            let value = quick_xml::escape::unescape(&attribute.value).map_err(|error| error.to_string())?;
            element.set(&attribute.key.as_ref().to_ascii_lowercase(), Node::Text(value.into()));
        }
        Ok(element)
    }

    fn holds_tiles(&self) -> bool {
        self.tag == "data" || self.tag == "chunk"
    }

    fn set(&mut self, key: &str, value: Node) {
        self.entries.insert(key.into(), value);
    }

    fn push(&mut self, list: &'static str, child: OpenElement) {
        self.lists.entry(list).or_default().push(child.finish());
    }

    /// Copies some of `child`'s values. Each pair is the child's key, then the key to store the value under.
    fn copy_from_child(&mut self, child: OpenElement, keys: &[(&str, &str)]) {
        let child = child.finish();
        for (from, to) in keys {
            if let Some(value) = Element(&child).get(from) {
                self.set(to, value.0.clone());
            }
        }
    }

    /// Puts a finished child where the JSON form has it. A child that the importer never reads is dropped.
    fn attach(&mut self, mut child: OpenElement) {
        let tag = child.tag.clone();
        match (self.tag.as_str(), tag.as_str()) {
            ("map" | "group", "layer" | "objectgroup" | "imagelayer" | "group") => {
                child.set("type", Node::Text(if tag == "layer" { "tilelayer" } else { &tag }.into()));
                self.push("layers", child);
            }
            ("data" | "chunk", "tile") => {
                self.gids.extend([child.entries.get("gid").map_or("0", |gid| Element(gid).as_str()), ","]);
            }
            ("map", "tileset") => self.push("tilesets", child),
            ("tileset", "tile") => self.push("tiles", child),
            ("objectgroup", "object") => self.push("objects", child),
            ("properties", "property") => self.push("properties", child),
            ("data", "chunk") => self.push("chunks", child),
            ("property" | "item", "item") => self.push("value", child),
            ("property" | "item", "properties") => self.copy_from_child(child, &[("properties", "value")]),
            (_, "properties") => self.copy_from_child(child, &[("properties", "properties")]),
            ("layer", "data") => {
                self.copy_from_child(
                    child,
                    &["encoding", "compression", "data", "chunks"].map(|key| (key, key)),
                );
            }
            ("tile", "image") => {
                self.copy_from_child(
                    child,
                    &[("source", "image"), ("width", "imagewidth"), ("height", "imageheight")],
                );
            }
            ("template", "tileset" | "object")
            | ("tile", "objectgroup")
            | ("tileset", "tileoffset" | "grid") => {
                self.set(&tag, child.finish());
            }
            ("object", "polygon" | "polyline") => {
                self.set(&tag, child.entries.remove("points").unwrap_or(Node::Text("".into())));
            }
            ("object", "ellipse" | "point" | "capsule") => self.set(&tag, Node::Literal("true".into())),
            _ => {}
        }
    }

    fn finish(self) -> Node {
        let text_key = if self.holds_tiles() { "data" } else { "value" };
        let mut entries: Vec<_> = self.entries.into_iter().collect();
        if !self.text.is_empty() {
            entries.push((text_key.into(), Node::Text(self.text.into())));
        } else if !self.gids.is_empty() {
            entries.push(("data".into(), Node::Scalars(self.gids.into())));
        }
        entries.extend(self.lists.into_iter().map(|(key, items)| (key.into(), Node::List(items.into()))));
        Node::mapping(entries)
    }
}
