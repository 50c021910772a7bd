//! A Tiled file, XML or JSON, as a tree in the shape of the JSON form, so that one reader serves both.
//!
//! A general JSON tree takes 32 bytes for each number of a layer and most of a kilobyte for each object. This tree
//! takes at most about ten times the size of the file, whatever the file holds.

use std::rc::Rc;

use super::{json, xml};
use crate::limits;
use crate::syntax::quoted;

/// A value in a Tiled file. Clones of a list or a mapping share its contents.
#[derive(Clone)]
pub enum Node {
    Text(Box<str>),
    /// A number, `true` or `false`.
    Literal(Box<str>),
    /// A list that holds only texts and literals, such as a layer's tiles, with a comma after each.
    Scalars(Box<str>),
    List(Rc<[Node]>),
    /// Entries sorted by key.
    Mapping(Rc<[Entry]>),
}

pub type Entry = (Box<str>, Node);

impl Node {
    /// Builds a mapping. Of two entries with the same key, the later is kept.
    pub fn mapping(mut entries: Vec<Entry>) -> Node {
        entries.reverse();
        entries.sort_by(|one, other| one.0.cmp(&other.0));
        entries.dedup_by(|one, other| one.0 == other.0);
        Node::Mapping(entries.into())
    }
}

pub fn parse(text: &str) -> Result<Node, String> {
    // Some tools add a byte order mark to a file that already has one.
    let text = text.trim_start_matches('\u{feff}');
    match text.trim_start().chars().next() {
        Some('<') => xml::parse(text),
        Some('{') => json::parse(text),
        None => Err("the file is empty".to_owned()),
        _ if text.starts_with("version https://git-lfs") => {
            Err("this is a Git LFS pointer, not the file itself; run `git lfs pull`".to_owned())
        }
        _ => Err("this is neither the XML nor the JSON that Tiled saves".to_owned()),
    }
}

pub fn too_many_elements() -> String {
    format!("more objects, properties and other elements than the limit of {}", limits::MAP_ELEMENTS)
}

/// One map, layer, tile or object. XML gives every value as text, so text is accepted wherever a number is
/// expected.
#[derive(Clone, Copy)]
pub struct Element<'a>(pub &'a Node);

impl<'a> Element<'a> {
    pub fn get(self, key: &str) -> Option<Element<'a>> {
        let Node::Mapping(entries) = self.0 else { return None };
        let index = entries.binary_search_by(|(other, _)| (**other).cmp(key)).ok()?;
        Some(Element(&entries[index].1))
    }

    /// Empty if the key is absent.
    pub fn text(self, key: &str) -> &'a str {
        if let Some(Element(Node::Text(text))) = self.get(key) { text } else { "" }
    }

    pub fn list(self, key: &str) -> impl Iterator<Item = Element<'a>> + use<'a> {
        self.get(key).into_iter().flat_map(Element::items)
    }

    /// Empty unless the element is a list.
    pub fn items(self) -> impl Iterator<Item = Element<'a>> {
        let items: &[Node] = if let Node::List(items) = self.0 { items } else { &[] };
        items.iter().map(Element)
    }

    /// Empty unless the element is a mapping.
    pub fn entries(self) -> impl Iterator<Item = (&'a str, Element<'a>)> {
        let entries: &[Entry] = if let Node::Mapping(entries) = self.0 { entries } else { &[] };
        entries.iter().map(|(key, value)| (&**key, Element(value)))
    }

    pub fn flag(self, key: &str) -> bool {
        self.get(key).is_some_and(|value| is_true(value.as_str()))
    }

    /// 0 if the key is absent.
    pub fn number(self, key: &str) -> Result<f64, String> {
        let Some(written) = self.get(key).map(Element::as_str) else { return Ok(0.0) };
        let number = written.trim().parse().ok().filter(|number: &f64| number.abs() <= f64::from(u32::MAX));
        number.ok_or_else(|| format!("`{key}` must be a number, not {}", quoted(written)))
    }

    pub fn pair(self, first: &str, second: &str) -> Result<[f64; 2], String> {
        Ok([self.number(first)?, self.number(second)?])
    }

    /// 0 if the key is absent.
    pub fn whole<T: TryFrom<i64>>(self, key: &str) -> Result<T, String> {
        let number = self.number(key)?;
        let whole = T::try_from(number as i64).ok().filter(|_| number.fract() == 0.0);
        whole.ok_or_else(|| format!("`{key}` cannot be {number}"))
    }

    /// The element's `type`. Only Tiled 1.9 calls it `class`.
    pub fn kind(self) -> &'a str {
        [self.text("type"), self.text("class")].into_iter().find(|kind| !kind.is_empty()).unwrap_or_default()
    }

    /// The value's text. Empty for a mapping, or a list of mappings.
    pub fn as_str(self) -> &'a str {
        match self.0 {
            Node::Text(text) | Node::Literal(text) | Node::Scalars(text) => text,
            Node::List(_) | Node::Mapping(_) => "",
        }
    }
}

pub fn is_true(value: &str) -> bool {
    !["", "0", "0.0", "false", "no", "off", "none"].iter().any(|no| value.trim().eq_ignore_ascii_case(no))
}
