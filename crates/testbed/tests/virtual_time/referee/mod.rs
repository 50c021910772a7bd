//! Games that the referee runs, and the arcade world's own rules.

mod arcade_field;
mod arcade_rounds;
mod fights;
mod harness;
mod roaming;

const ARCADE: &str = include_str!("../../../../../worlds/arcade/world.yaml");

/// worlds/arcade with some of its text replaced.
fn arcade(changes: &[(&str, &str)]) -> String {
    changes.iter().fold(ARCADE.to_owned(), |text, (old, new)| {
        assert!(text.contains(old), "worlds/arcade no longer says {old:?}");
        text.replace(old, new)
    })
}
