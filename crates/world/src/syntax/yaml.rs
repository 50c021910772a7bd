//! Parses YAML into a tree that keeps positions. Scalars stay as they were written, because only the reader of a
//! key knows whether `no` or `1.10` is a name.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_saphyr::granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, StrInput};

use super::diagnostics::{Diagnostics, Span};
use super::names::fold;
use crate::limits;

pub struct Node {
    pub(super) span: Span,
    pub(super) content: Content,
}

pub enum Content {
    Empty,
    Text(String),
    List(Vec<Rc<Node>>),
    Map(Vec<Entry>),
}

type Entry = (Rc<Node>, Rc<Node>);

/// Parses the single document of a source. A syntax error ends parsing, since what follows it cannot be trusted.
pub fn parse(diagnostics: &Diagnostics, source: usize) -> Option<Rc<Node>> {
    let text = diagnostics.text(source);
    let events = Parser::new_from_str(text);
    let mut builder = Builder { events, text, source, anchors: HashMap::new(), expanded_bytes: 0 };
    builder.document().map_err(|(span, cause)| diagnostics.add(span, || cause)).ok()
}

type Parsed<T> = Result<T, (Span, String)>;

struct Builder<'a> {
    events: Parser<'a, StrInput<'a>>,
    text: &'a str,
    source: usize,
    /// Each anchor's node, with the size that an alias of it adds to `expanded_bytes`.
    anchors: HashMap<usize, (Rc<Node>, usize)>,
    expanded_bytes: usize,
}

impl<'a> Builder<'a> {
    fn document(&mut self) -> Parsed<Rc<Node>> {
        let mut root = None;
        while let Some((event, span)) = self.next()? {
            if !event.is_node() {
                continue;
            }
            let node = self.node(&event, span, 0)?;
            if !matches!(node.content, Content::Empty) && root.replace(node).is_some() {
                return Err((span, "a second YAML document starts here; remove the `---` above".into()));
            }
        }
        let start = Span { source: self.source, start: 0, end: 0, subject: None };
        Ok(root.unwrap_or_else(|| Rc::new(Node { span: start, content: Content::Empty })))
    }

    fn next(&mut self) -> Parsed<Option<(Event<'a>, Span)>> {
        match self.events.next().transpose() {
            Ok(event) => Ok(event.map(|(event, span)| (event, self.span(span.start, span.end)))),
            Err(error) => {
                let span = self.span(*error.marker(), *error.marker());
                let line = self.text.lines().nth(error.marker().line().saturating_sub(1)).unwrap_or_default();
                let tabbed = line.trim_start_matches(' ').starts_with('\t')
                    || matches!(error.kind(), ErrorKind::TabInPlainScalar | ErrorKind::TabInBlockIndentation);
                let hint = if tabbed {
                    "; indent with spaces, not tabs"
                } else if line.starts_with("```") {
                    "; remove the Markdown fence"
                } else {
                    ""
                };
                Err((span, format!("invalid YAML: {}{hint}", error.info())))
            }
        }
    }

    fn span(&self, start: Marker, end: Marker) -> Span {
        let offset = |marker: Marker| {
            let counted = || self.text.chars().take(marker.index()).map(char::len_utf8).sum();
            marker.byte_offset().unwrap_or_else(counted)
        };
        Span { source: self.source, start: offset(start), end: offset(end), subject: None }
    }

    fn node(&mut self, event: &Event, span: Span, depth: usize) -> Parsed<Rc<Node>> {
        if depth > limits::YAML_DEPTH {
            return Err((span, format!("this is nested deeper than the limit of {}", limits::YAML_DEPTH)));
        } else if event.tag().is_some() {
            return Err((span, "YAML tags (`!`) are not supported; in a condition, write `not`".into()));
        } else if let Some(anchor) = event.alias_id() {
            let (node, bytes) = self
                .anchors
                .get(&anchor)
                .cloned()
                .ok_or((span, "this alias is inside its own anchor".into()))?;
            self.expand(bytes, span)?;
            return Ok(node);
        }
        let bytes_before = self.expanded_bytes;
        self.expand(1 + event.scalar().map_or(0, |(text, _)| text.len()), span)?;
        let content = match event.scalar() {
            Some(("" | "~" | "null" | "Null" | "NULL", ScalarStyle::Plain { .. })) => Content::Empty,
            Some((text, _)) => Content::Text(text.trim().to_owned()),
            None if matches!(event, Event::MappingStart { .. }) => {
                Content::Map(merged(self.children(depth)?)?)
            }
            None => Content::List(self.children(depth)?),
        };
        let node = Rc::new(Node { span, content });
        if let Some(anchor) = event.anchor_id() {
            self.anchors.insert(anchor, (Rc::clone(&node), self.expanded_bytes - bytes_before));
        }
        Ok(node)
    }

    fn children(&mut self, depth: usize) -> Parsed<Vec<Rc<Node>>> {
        let mut children = Vec::new();
        while let Some((event, span)) = self.next()? {
            if matches!(event, Event::MappingEnd { .. } | Event::SequenceEnd { .. }) {
                break;
            } else if event.is_node() {
                children.push(self.node(&event, span, depth + 1)?);
            }
        }
        Ok(children)
    }

    fn expand(&mut self, bytes: usize, span: Span) -> Parsed<()> {
        self.expanded_bytes += bytes;
        if self.expanded_bytes > limits::EXPANDED_BYTES {
            let limit_kib = limits::EXPANDED_BYTES / 1024;
            return Err((span, format!("aliases expand the file past the limit of {limit_kib} KiB")));
        }
        Ok(())
    }
}

/// Pairs keys with values. A `<<` key merges in the entries of other mappings, except keys that this mapping gives
/// itself.
fn merged(keys_and_values: Vec<Rc<Node>>) -> Parsed<Vec<Entry>> {
    let name = |key: &Node| match &key.content {
        Content::Text(text) => fold(text),
        _ => String::new(),
    };
    let pairs = keys_and_values.as_chunks().0.iter().map(|[key, value]| (Rc::clone(key), Rc::clone(value)));
    let (merges, mut entries): (Vec<Entry>, Vec<Entry>) = pairs.partition(|(key, _)| name(key) == "<<");
    let mut given: HashSet<String> = entries.iter().map(|(key, _)| name(key)).collect();
    for (key, value) in &merges {
        let bases = match &value.content {
            Content::List(bases) => bases,
            _ => std::slice::from_ref(value),
        };
        for base in bases {
            let Content::Map(base) = &base.content else {
                return Err((key.span, "`<<` takes a mapping or a list of mappings".into()));
            };
            entries.extend(base.iter().filter(|(key, _)| given.insert(name(key))).cloned());
        }
    }
    Ok(entries)
}
