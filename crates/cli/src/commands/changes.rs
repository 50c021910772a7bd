//! Prints the changes between two versions of a world.

use serde_json::json;
use throng_proto::coordinator::WorldChange;

use super::{counted, thousands};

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

pub fn to_json(changes: &[WorldChange]) -> serde_json::Value {
    let describe = |it: &WorldChange| {
        json!({
            "kind": it.kind, "name": it.name, "description": it.description, "npcs": it.npcs,
            "npcs_added": it.npcs_added, "npcs_removed": it.npcs_removed,
        })
    };
    let [added, removed] = totals(changes);
    json!({ "changes": changes.iter().map(describe).collect::<Vec<_>>(), "npcs_added": added, "npcs_removed": removed })
}
