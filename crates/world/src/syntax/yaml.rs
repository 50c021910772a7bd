//! Parses YAML into a tree that keeps positions. Scalars stay as they were written, because only the reader of a
//! key knows whether `no` or `1.10` is a name.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_saphyr::granit_parser::{ErrorKind, Event, Marker, Parser, ScalarStyle, StrInput};

use super::Value;
use super::diagnostics::{Diagnostics, Span};
use super::names::fold;
use crate::limits;

pub struct Node {
    pub(super) span: Span,
    pub(super) content: Content,
}

pub enum Content {
    Empty,
    Text(Box<str>),
    List(Box<[Rc<Node>]>),
    Map(Box<[Entry]>),
}

type Entry = (Rc<Node>, Rc<Node>);

/// The size of parsed YAML. Lists of spawners have limits of their own, because they may be far larger than the rest of
/// a world, whose readers are not all linear.
#[derive(Clone, Copy, Default)]
pub struct ParsedSize {
    values: usize,
    /// The size of the values outside lists of spawners, with no alias expanded.
    definition_bytes: usize,
    /// The size of the lists of spawners, with every alias expanded.
    spawner_bytes: usize,
}

/// Parses the single document of a source. A syntax error ends parsing, since what follows it cannot be trusted.
pub fn parse(diagnostics: &Diagnostics, source: usize) -> Option<Rc<Node>> {
    let start = Span::Text { source: source as u32, start: 0, end: 0, subject: None };
    let mut builder =
        Builder { size: diagnostics.parsed_size.get(), ..Builder::new(diagnostics.text(source), start) };
    let document = builder.document();
    diagnostics.parsed_size.set(builder.size);
    document.map_err(|(span, cause)| diagnostics.add(span, || cause)).ok()
}

/// Parses YAML that is written in the table's cell at `cell`.
pub fn parse_cell(cell: Value, text: &str) -> Option<Rc<Node>> {
    let mut builder = Builder::new(text, cell.span);
    let document = cell.check(builder.document().map_err(|(_, cause)| cause))?;
    // Aliases in every row could multiply the work of reading a table.
    if builder.anchors.is_empty() {
        Some(document)
    } else {
        cell.fail("a cell cannot hold a YAML anchor (`&`)")
    }
}

type Parsed<T> = Result<T, (Span, String)>;

struct Builder<'a> {
    events: Parser<'a, StrInput<'a>>,
    text: &'a str,
    /// The start of the source, or the cell that holds the text.
    origin: Span,
    /// Each anchor's node, with the size that an alias of it adds to `expanded_bytes`.
    anchors: HashMap<usize, (Rc<Node>, usize)>,
    expanded_bytes: usize,
    /// The part of `expanded_bytes` that is outside lists of spawners.
    expanded_definition_bytes: usize,
    is_in_spawners: bool,
    /// The size of this text so far, and of the sources before it.
    size: ParsedSize,
}

impl<'a> Builder<'a> {
    fn new(text: &'a str, origin: Span) -> Builder<'a> {
        Builder {
            events: Parser::new_from_str(text),
            text,
            origin,
            anchors: HashMap::new(),
            expanded_bytes: 0,
            expanded_definition_bytes: 0,
            is_in_spawners: false,
            size: ParsedSize::default(),
        }
    }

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
        Ok(root.unwrap_or_else(|| Rc::new(Node { span: self.origin, content: Content::Empty })))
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
        let Span::Text { source, subject, .. } = self.origin else { return self.origin };
        let offset = |marker: Marker| {
            let counted = || self.text.chars().take(marker.index()).map(char::len_utf8).sum();
            marker.byte_offset().unwrap_or_else(counted) as u32
        };
        Span::Text { source, start: offset(start), end: offset(end), subject }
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
        let bytes = 1 + event.scalar().map_or(0, |(text, _)| text.len());
        self.expand(bytes, span)?;
        self.count_value(bytes, span)?;
        let content = match event.scalar() {
            Some(("" | "~" | "null" | "Null" | "NULL", ScalarStyle::Plain { .. })) => Content::Empty,
            Some((text, _)) => Content::Text(text.trim().into()),
            None if matches!(event, Event::MappingStart { .. }) => {
                Content::Map(merged(self.children(depth, true)?)?.into())
            }
            None => Content::List(self.children(depth, false)?.into()),
        };
        let node = Rc::new(Node { span, content });
        if let Some(anchor) = event.anchor_id() {
            self.anchors.insert(anchor, (Rc::clone(&node), self.expanded_bytes - bytes_before));
        }
        Ok(node)
    }

    fn children(&mut self, depth: usize, is_mapping: bool) -> Parsed<Vec<Rc<Node>>> {
        let mut children: Vec<Rc<Node>> = Vec::new();
        // Spawners are listed at the top of a file, and in each entry of `maps`.
        let may_list_spawners = is_mapping && matches!(depth, 0 | 2) && !self.is_in_spawners;
        while let Some((event, span)) = self.next()? {
            if matches!(event, Event::MappingEnd { .. } | Event::SequenceEnd { .. }) {
                break;
            } else if event.is_node() {
                if may_list_spawners {
                    let key = children.as_chunks::<2>().1.first().and_then(|key| key.as_text());
                    self.is_in_spawners = key.is_some_and(|key| key.eq_ignore_ascii_case("spawners"));
                }
                children.push(self.node(&event, span, depth + 1)?);
                self.is_in_spawners &= !may_list_spawners;
            }
        }
        Ok(children)
    }

    /// Counts a value that is written out, or that an alias stands for.
    fn expand(&mut self, bytes: usize, span: Span) -> Parsed<()> {
        self.expanded_bytes += bytes;
        let (total, limit) = match self.is_in_spawners {
            true => (&mut self.size.spawner_bytes, limits::WORLD_BYTES),
            false => (&mut self.expanded_definition_bytes, limits::DEFINITION_BYTES),
        };
        *total += bytes;
        if *total <= limit {
            return Ok(());
        }
        let cause = if self.is_in_spawners {
            format!("aliases expand the spawners past the limit of {} MB", limit / 1_000_000)
        } else {
            format!(
                "values and aliases expand the file past the limit of {} KiB, spawners aside",
                limit / 1024
            )
        };
        Err((span, cause))
    }

    /// Counts a value that is written out.
    fn count_value(&mut self, bytes: usize, span: Span) -> Parsed<()> {
        self.size.values += 1;
        self.size.definition_bytes += if self.is_in_spawners { 0 } else { bytes };
        let cause = if self.size.values > limits::YAML_VALUES {
            let limit = limits::YAML_VALUES;
            format!(
                "the world's YAML has more keys and values than the limit of {limit}; move spawners to a table"
            )
        } else if self.size.definition_bytes > limits::DEFINITION_BYTES {
            let limit_kib = limits::DEFINITION_BYTES / 1024;
            format!("the world's YAML is larger than the limit of {limit_kib} KiB, spawners aside")
        } else {
            return Ok(());
        };
        Err((span, cause))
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
    let is_merge = |(key, _): &Entry| key.as_text() == Some("<<");
    let (merges, mut entries): (Vec<Entry>, Vec<Entry>) = pairs.partition(is_merge);
    if merges.is_empty() {
        return Ok(entries);
    }
    let mut given: HashSet<String> = entries.iter().map(|(key, _)| name(key)).collect();
    for (key, value) in &merges {
        let bases = match &value.content {
            Content::List(bases) => &bases[..],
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
