//! Builds synthetic values, which no YAML file contains, so that the YAML readers can read them.

use std::rc::Rc;

use super::Value;
use super::diagnostics::Span;
use super::yaml::{Content, Node};
use crate::limits;

/// Builds values whose problems are all reported at one location.
#[derive(Clone, Copy)]
pub struct ValueBuilder {
    pub(super) span: Span,
}

impl ValueBuilder {
    pub fn text(self, text: &str) -> Rc<Node> {
        self.node(Content::Text(text.trim().into()))
    }

    pub fn list(self, items: Vec<Rc<Node>>) -> Rc<Node> {
        self.node(Content::List(items.into()))
    }

    pub fn mapping(self, entries: Vec<(String, Rc<Node>)>) -> Rc<Node> {
        self.keyed(entries.into_iter().map(|(key, value)| (self.text(&key), value)).collect())
    }

    /// A mapping whose keys have locations of their own.
    pub fn keyed(self, entries: Vec<(Rc<Node>, Rc<Node>)>) -> Rc<Node> {
        self.node(Content::Map(entries.into()))
    }

    /// Copies `value`, applying `change` to each text in it. `None` if `change` fails or `bytes_left` runs out.
    pub fn copy(
        self,
        value: Value,
        change: &dyn Fn(&str) -> Option<String>,
        bytes_left: &mut usize,
    ) -> Option<Rc<Node>> {
        let text = value.as_text().map(change);
        let bytes = limits::BYTES_PER_PART + text.iter().flatten().map(String::len).sum::<usize>();
        *bytes_left = bytes_left.saturating_sub(bytes);
        if *bytes_left == 0 {
            return None;
        }
        let mut copy = |value| self.copy(value, change, bytes_left);
        Some(match (text, value.as_list()) {
            (Some(text), _) => self.text(&text?),
            (_, Some(items)) => self.list(items.into_iter().map(copy).collect::<Option<_>>()?),
            _ => {
                let entries = value.entries().into_iter().map(|(key, value)| copy(key).zip(copy(value)));
                self.keyed(entries.collect::<Option<_>>()?)
            }
        })
    }

    fn node(self, content: Content) -> Rc<Node> {
        Rc::new(Node { span: self.span, content })
    }
}

impl Node {
    pub fn as_text(&self) -> Option<&str> {
        match &self.content {
            Content::Text(text) => Some(text),
            _ => None,
        }
    }
}
