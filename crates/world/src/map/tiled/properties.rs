//! Custom properties, and the members of those whose type is a class.

use super::document::{Element, Node, is_true};
use crate::limits;

/// The custom properties of a layer, object or tile, then those that it inherits.
#[derive(Clone, Default)]
pub struct Properties(Vec<Node>);

#[derive(Clone, Copy)]
pub struct Property<'a> {
    name: &'a str,
    /// The type, such as `bool` or `object`. JSON gives no type for a member of a class.
    kind: &'a str,
    value: Option<Element<'a>>,
}

impl Properties {
    pub fn of(owner: Element) -> Result<Properties, String> {
        Properties::from_list(owner.get("properties"))
    }

    pub fn from_list(list: Option<Element>) -> Result<Properties, String> {
        fn count(list: Option<Element>) -> usize {
            read(list).map(|property| 1 + count(property.value)).sum()
        }
        if count(list) > limits::MAP_PROPERTIES {
            return Err(format!("more properties than the limit of {}", limits::MAP_PROPERTIES));
        }
        Ok(Properties(list.map(|list| vec![list.0.clone()]).unwrap_or_default()))
    }

    pub fn then(self, inherited: &Properties) -> Properties {
        Properties([&self.0[..], &inherited.0].concat())
    }

    /// Looks up `path`: a property's name, or a member of a class such as `body.solid`.
    pub fn get(&self, path: &str) -> Option<Property<'_>> {
        self.0.iter().find_map(|list| find(Some(Element(list)), path))
    }

    /// Calls `visit` with the path and value of each property and each class member.
    pub fn for_each(&self, visit: &mut dyn FnMut(&str, Property)) {
        fn walk(list: Option<Element>, prefix: &str, visit: &mut dyn FnMut(&str, Property)) {
            for property in read(list).filter(|it| prefix.len() + it.name.len() <= limits::MAP_NAME_BYTES) {
                let path = format!("{prefix}{}", property.name);
                visit(&path, property);
                walk(property.value, &(path + "."), visit);
            }
        }
        self.0.iter().for_each(|list| walk(Some(Element(list)), "", visit));
    }
}

impl<'a> Property<'a> {
    /// Empty for a class or a list.
    pub fn text(self) -> &'a str {
        self.value.map_or("", Element::as_str)
    }

    /// Whether the value is a class, or a list with items.
    pub fn is_compound(self) -> bool {
        self.kind == "class"
            || matches!(self.value, Some(Element(Node::Mapping(_))))
            || read(self.value).next().is_some()
    }

    /// Whether the property counts as true. Tiled saves only the members that differ from the class's defaults, so
    /// a class with no saved members is true.
    pub fn is_true(self) -> bool {
        if !self.is_compound() {
            return is_true(self.text());
        }
        let is_false = |member: Property| match member.is_compound() {
            true => !member.is_true(),
            false => member.text() == "false",
        };
        read(self.value).next().is_none() || !read(self.value).all(is_false)
    }

    /// The id of the object that the property refers to, which is 0 if no object was chosen.
    pub fn reference(self) -> Option<u32> {
        self.text().trim().parse().ok().filter(|_| self.kind == "object")
    }
}

/// Properties are a list, except in JSON from before Tiled 1.2 and in a JSON class, where they are a mapping.
fn read(list: Option<Element<'_>>) -> impl Iterator<Item = Property<'_>> {
    let listed = list.into_iter().flat_map(Element::items).map(|item| Property {
        name: item.text("name"),
        kind: item.text("type"),
        value: item.get("value"),
    });
    let keyed = list.into_iter().flat_map(Element::entries);
    listed.chain(keyed.map(|(name, value)| Property { name, kind: "", value: Some(value) }))
}

fn find<'a>(list: Option<Element<'a>>, path: &str) -> Option<Property<'a>> {
    let named = |name: &str| read(list).find(|property| is_same(property.name, name));
    named(path).or_else(|| {
        let mut splits = path.match_indices('.').map(|(dot, _)| (&path[..dot], &path[dot + 1..]));
        let member = splits.find_map(|(class, rest)| find(named(class)?.value, rest))?;
        // JSON writes a member that refers to an object as a bare number.
        let is_bare = member.kind.is_empty() && matches!(member.value, Some(Element(Node::Literal(_))));
        Some(if is_bare { Property { kind: "object", ..member } } else { member })
    })
}

pub fn is_same(one: &str, other: &str) -> bool {
    one.chars().flat_map(char::to_lowercase).eq(other.chars().flat_map(char::to_lowercase))
}
