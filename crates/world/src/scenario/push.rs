//! Compiles the world that a `push` step changes to.

use std::path::Path;

use throng_sim::Rules;

use super::Reader;
use crate::syntax::{self, Diagnostics, Source, Value};
use crate::{Files, World};

/// `value` is the path of another world, or a mapping from names of archetypes and modifiers to keys that override the world's own.
pub(super) fn read(reader: &Reader, value: Value) -> Option<World> {
    let (world, dir) = (reader.world?, reader.dir);
    let pushed = match value.as_text() {
        Some(path) => {
            let path = Path::new(&*reader.path).with_file_name(path);
            Files::read(&path).and_then(|files| World::compile(&files)).map_err(|error| error.to_string())
        }
        None => {
            let archetypes = world.rules.named_archetypes().iter().map(|it| it.name.as_str());
            // The first modifier is built in.
            let modifiers = world.rules.modifiers.iter().skip(1).map(|it| &*it.name);
            let names: Vec<&str> = archetypes.chain(modifiers).collect();
            let what = if world.rules.modifiers.len() > 1 { "archetype or modifier" } else { "archetype" };
            let known = |(name, _): (Value, Value)| super::choose(name, what, &names);
            value.entries().into_iter().map(known).collect::<Option<Vec<_>>>()?;
            // The levels are baked again only if the changes add a radius.
            let files = Files::read(dir).and_then(|files| files.with_baked_levels(world));
            let files = value.check(files.map_err(|error| error.to_string()))?;
            // Drop the errors' locations, which point into generated text.
            World::compile(&overridden(&files, &world.rules, value))
                .map_err(|error| causes(&error.to_string()))
        }
    };
    value.check(pushed.map_err(|cause| format!("the pushed world is broken: {cause}")))
}

/// A name that is both an archetype's and a modifier's means the archetype.
fn overridden(files: &Files, rules: &Rules, changes: Value) -> Files {
    let modifier_changes = |name: &str| changes.peek(name).filter(|_| rules.find_archetype(name).is_none());
    let rewritten = files.texts().filter_map(|(path, text)| {
        let diagnostics = Diagnostics::new(vec![Source::new(path, text)]);
        let document = syntax::parse(&diagnostics, 0)?;
        let document = Value::new(&document, &diagnostics);
        document.peek("archetypes").or(document.peek("modifiers"))?;
        let text = mapping(document.entries(), |key, value| {
            if key.is_word("archetypes") {
                definitions(value, |name| changes.peek(name))
            } else if key.is_word("modifiers") {
                definitions(value, modifier_changes)
            } else {
                flow(value)
            }
        });
        Some((path.to_owned(), text))
    });
    files.with_texts(rewritten)
}

fn definitions<'a>(written: Value, changes_to: impl Fn(&str) -> Option<Value<'a>>) -> String {
    mapping(written.entries(), |name, own| {
        let Some(changed) = name.as_text().and_then(&changes_to) else { return flow(own) };
        let is_kept = |(key, _): &(Value, Value)| key.as_text().and_then(|key| changed.peek(key)).is_none();
        let kept = own.entries().into_iter().filter(is_kept);
        let entries: Vec<_> = kept
            .chain(changed.entries())
            .map(|(key, value)| format!("{}: {}", flow(key), flow(value)))
            .collect();
        format!("{{{}}}", entries.join(",\n "))
    })
}

fn mapping<'a>(
    entries: Vec<(Value<'a>, Value<'a>)>,
    write: impl Fn(Value<'a>, Value<'a>) -> String,
) -> String {
    let entries: Vec<_> =
        entries.into_iter().map(|(key, value)| format!("{}: {}", flow(key), write(key, value))).collect();
    format!("{{{}}}", entries.join(",\n "))
}

/// Writes `value` as flow-style YAML, which needs no indentation.
fn flow(value: Value) -> String {
    match (value.as_text(), value.as_list()) {
        (Some(text), _) => serde_json::Value::from(text).to_string(),
        (_, Some(items)) => format!("[{}]", items.into_iter().map(flow).collect::<Vec<_>>().join(", ")),
        _ if value.is_map() => mapping(value.entries(), |_, value| flow(value)),
        _ => "null".to_owned(),
    }
}

/// What follows `path:line:column: ` in each problem.
fn causes(problems: &str) -> String {
    let first_lines = problems.split("\n\n").filter_map(|problem| problem.lines().next());
    first_lines.map(|line| line.split_once(": ").map_or(line, |it| it.1)).collect::<Vec<_>>().join("; ")
}
