//! Games that the referee runs, and the arcade world's own rules.

mod arcade_field;
mod arcade_rounds;
mod fights;
mod harness;
mod roaming;
mod siege;

const ARCADE: &str = include_str!("../../../../../worlds/arcade/world.yaml");

/// worlds/arcade with some of its text replaced.
fn arcade(changes: &[(&str, &str)]) -> String {
    replaced(ARCADE, changes)
}

fn replaced(world: &str, changes: &[(&str, &str)]) -> String {
    changes.iter().fold(world.to_owned(), |text, (old, new)| {
        assert!(text.contains(old), "the world no longer says {old:?}");
        text.replace(old, new)
    })
}
