//! A scenario as lines of YAML, which can be added to, cut down and written out.

use std::path::Path;

use throng_spatial::{Rect, Vec3};
use throng_world::scenario::Scenario;
use throng_world::{World, write_point};

use crate::scenario::format_time;

/// The most characters of an archetype's name that go into the name of a group or a file.
const MAX_STEM_CHARS: usize = 14;

#[derive(Clone, Default)]
pub struct Script {
    /// `None` for the main map.
    pub map: Option<String>,
    pub groups: Vec<Group>,
    /// Each player's name and starting point.
    pub players: Vec<(&'static str, Vec3)>,
    /// In order of time.
    pub steps: Vec<Step>,
}

#[derive(Clone)]
pub struct Group {
    pub name: String,
    /// The group's keys, without braces.
    pub yaml: String,
    /// The owner of a group of pets, which is spawned at the start.
    pub owner: Option<&'static str>,
}

#[derive(Clone)]
pub struct Step {
    pub at: u32,
    /// The step's keys other than `at`, without braces.
    pub yaml: String,
    /// The groups, players and obstacles that the step needs.
    pub actors: Vec<String>,
    /// The obstacle that the step places.
    pub obstacle: Option<String>,
}

impl Step {
    /// Cuts a march down to the groups that `exists` accepts, unless that leaves none.
    fn keep_marchers(&mut self, exists: impl Fn(&String) -> bool) {
        let Some((names, rest)) = self.yaml.strip_prefix("march: [").and_then(|it| it.split_once(']')) else {
            return;
        };
        let (kept, dropped): (Vec<_>, Vec<_>) = names.split(", ").partition(|name| exists(&group_of(name)));
        if !kept.is_empty() {
            self.actors.retain(|actor| dropped.iter().all(|name| group_of(name) != *actor));
            self.yaml = format!("march: [{}]{rest}", kept.join(", "));
        }
    }
}

/// A member's name without its number.
pub fn group_of(name: &str) -> String {
    name.split('.').next().unwrap_or_default().to_owned()
}

impl Script {
    /// The script without the steps from the tick `end` on.
    pub fn until(&self, end: u32) -> Script {
        let mut script = self.clone();
        script.steps.retain(|step| step.at < end);
        script
    }

    /// Removes the pets and steps that name a player, a group or an obstacle which the script no longer has.
    pub fn remove_orphans(&mut self) {
        let is_player = |name: &str| self.players.iter().any(|&(player, _)| player == name);
        self.groups.retain(|group| group.owner.is_none_or(is_player));
        let obstacles: Vec<_> = self.steps.iter().filter_map(|step| step.obstacle.clone()).collect();
        let exists = |name: &String| {
            is_player(name) || obstacles.contains(name) || self.groups.iter().any(|group| group.name == *name)
        };
        for step in &mut self.steps {
            step.keep_marchers(exists);
        }
        self.steps.retain(|step| step.actors.iter().all(exists));
    }

    /// The script as a scenario that runs the monitors.
    pub fn parse(&self, world: &World) -> anyhow::Result<Scenario> {
        parse(&self.to_yaml(world, "playtest", "at: 0s, finding: any"), world)
    }

    /// The text of a scenario file with one expectation.
    pub fn to_yaml(&self, world: &World, name: &str, expectation: &str) -> String {
        let mut lines = vec!["scenarios:".to_owned(), format!("  - name: {}", quote(name))];
        lines.extend(self.map.iter().map(|map| format!("    map: {}", quote(map))));
        lines.push("    regions: world".to_owned());
        let mut section = |key: &str, entries: Vec<String>| {
            lines.extend((!entries.is_empty()).then(|| format!("    {key}:")));
            lines.extend(entries.into_iter().map(|entry| format!("      {entry}")));
        };
        section(
            "npcs",
            self.groups.iter().map(|group| format!("{}: {{ {} }}", group.name, group.yaml)).collect(),
        );
        section(
            "players",
            self.players
                .iter()
                .map(|&(name, start)| format!("{name}: {}", write_point(world.rules.engine, start)))
                .collect(),
        );
        let pets = self.groups.iter().filter(|group| group.owner.is_some());
        let spawns = pets.map(|group| format!("- {{ at: 0s, spawn: {} }}", group.name));
        let step = |it: &Step| format!("- {{ at: {}, {} }}", format_time(it.at, world.rules.rate), it.yaml);
        section("steps", spawns.chain(self.steps.iter().map(step)).collect());
        section("expect", vec![format!("- {{ {expectation} }}")]);
        lines.join("\n") + "\n"
    }
}

/// Parses a file that holds one scenario.
pub fn parse(text: &str, world: &World) -> anyhow::Result<Scenario> {
    Ok(Scenario::parse("playtest", text, Path::new("."), Some(world))?.swap_remove(0))
}

/// The nearest point within `bounds` that is short to write.
pub fn round(point: Vec3, bounds: Rect) -> Vec3 {
    let tenths = (point * 10.0).round();
    tenths.truncate().clamp((bounds.min * 10.0).ceil(), (bounds.max * 10.0).floor()).extend(tenths.z) / 10.0
}

/// A name as YAML, in quotes unless it is plainly a name.
pub fn quote(name: &str) -> String {
    let is_plain = name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.ends_with(|last: char| last.is_ascii_alphanumeric())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || "_ @".contains(it))
        && !name.eq_ignore_ascii_case("null");
    if is_plain { name.to_owned() } else { format!("'{}'", name.replace('\'', "''")) }
}

/// An archetype's name, cut down to what suits the name of a group or a file.
pub fn stem(archetype: &str) -> String {
    let letters =
        archetype.chars().map(|it| if it.is_alphanumeric() { it.to_ascii_lowercase() } else { '_' });
    letters.take(MAX_STEM_CHARS).collect()
}
