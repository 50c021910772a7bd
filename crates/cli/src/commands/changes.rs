//! Prints the changes between two versions of a world.

use serde_json::json;
use throng_proto::coordinator::WorldChange;

use super::{counted, print, thousands};

/// How many NPCs the changes add, and how many they remove.
fn totals(changes: &[WorldChange]) -> [u64; 2] {
    [
        changes.iter().map(|change| change.npcs_added).sum(),
        changes.iter().map(|change| change.npcs_removed).sum(),
    ]
}

/// A line for each of the first `limit` changes, and then a line of totals.
pub fn to_text(changes: &[WorldChange], limit: usize) -> String {
    let line = |WorldChange { kind, name, description, npcs, .. }: &WorldChange| {
        format!("  {kind} `{name}`: {description} ({})\n", counted(*npcs, "NPC"))
    };
    let mut text: String = changes.iter().take(limit).map(line).collect();
    if changes.len() > limit {
        text += &format!("  and {} more\n", thousands((changes.len() - limit) as u64));
    }
    let [added, removed] = totals(changes);
    format!(
        "{text}{}: {} added, {} removed.",
        counted(changes.len() as u64, "change"),
        counted(added, "NPC"),
        thousands(removed)
    )
}

fn to_json(changes: &[WorldChange]) -> serde_json::Value {
    let describe = |it: &WorldChange| {
        json!({
            "kind": it.kind, "name": it.name, "description": it.description, "npcs": it.npcs,
            "npcs_added": it.npcs_added, "npcs_removed": it.npcs_removed,
        })
    };
    let [added, removed] = totals(changes);
    json!({ "changes": changes.iter().map(describe).collect::<Vec<_>>(), "npcs_added": added, "npcs_removed": removed })
}

/// What a push or a migration did, or would do.
pub struct Report<'a> {
    pub changes: &'a [WorldChange],
    pub version: u64,
    pub changed: bool,
    pub is_dry_run: bool,
}

impl Report<'_> {
    /// In text, the last line is `if_changed`, or else `if_unchanged` alone.
    pub fn print(&self, as_json: bool, if_changed: &str, if_unchanged: &str) -> anyhow::Result<()> {
        let listed = || to_text(self.changes, usize::MAX);
        if as_json {
            let mut report = to_json(self.changes);
            (report["version"], report["changed"]) = (self.version.into(), self.changed.into());
            print(report)
        } else if self.is_dry_run {
            print(format!("{}\nNothing was changed, as this was a dry run.", listed()))
        } else if self.changed {
            print(format!("{}\n{if_changed}", listed()))
        } else {
            print(if_unchanged)
        }
    }
}
