//! `throng map info`.

use serde_json::json;
use throng_terrain::Cell;
use throng_world::{CellEffect, MapFile, MapRule};

use super::Loaded;
use crate::commands::{print, thousands};

pub(super) fn info(loaded: &Loaded, as_json: bool) -> anyhow::Result<()> {
    let grid = loaded.grid()?;
    let count = |stops: fn(Cell) -> bool| grid.cells.iter().filter(|&&cell| stops(cell)).count() as u64;
    let (blocked, opaque) = (count(Cell::stops_walking), count(Cell::stops_sight));
    let origin = if let Loaded::File(file) = loaded { file.origin } else { [0, 0] };
    let mut facts = json!({
        "width": grid.width, "height": grid.height, "origin": origin, "blocked_cells": blocked, "opaque_cells": opaque,
    });
    let mut lines = vec![
        (
            "Size",
            format!("{} by {} cells, the first at {}, {}", grid.width, grid.height, origin[0], origin[1]),
        ),
        (
            "Blocked",
            format!("{} cells stop walking, and {} stop sight", thousands(blocked), thousands(opaque)),
        ),
    ];
    match loaded {
        Loaded::File(file) => {
            let passed_over: Vec<String> = file.unused_rules.iter().map(MapRule::to_string).collect();
            for (key, effect) in CellEffect::KEYS {
                facts["rules"][key] = json!(rules_for(file, effect));
            }
            facts["detected"] = json!(file.is_detected);
            facts["passed_over"] = json!(passed_over);
            facts["layers"] = json!(file.layers);
            facts["objects"] = json!(file.objects);
            let counted = |(kind, count): (&String, _)| {
                format!("{count} {}", if kind.is_empty() { "of no type" } else { kind })
            };
            lines.extend([
                ("Rule", blocked_by(file)),
                ("Not used", joined(passed_over)),
                ("Layers", joined(file.layers.clone())),
                ("Objects", joined(file.objects.iter().map(counted))),
            ]);
        }
        Loaded::World(world, index) => {
            let areas: Vec<String> =
                world.rules.maps[*index].areas.iter().map(|(name, _)| name.clone()).collect();
            let doors: Vec<String> = grid.doors.iter().map(|door| door.name.clone()).collect();
            (facts["cell_m"], facts["areas"], facts["doors"]) =
                (json!(grid.cell_m), json!(areas), json!(doors));
            lines.extend([
                ("Cell", format!("{} m", grid.cell_m)),
                ("Areas", joined(areas)),
                ("Doors", joined(doors)),
            ]);
        }
        Loaded::Level(..) => {}
    }
    if as_json { print(facts) } else { print_lines(&lines) }
}

/// Prints each text that is not empty after its heading.
pub(super) fn print_lines(lines: &[(&str, String)]) -> anyhow::Result<()> {
    lines
        .iter()
        .filter(|(_, text)| !text.is_empty())
        .try_for_each(|(heading, text)| print(format!("{heading:9} {text}")))
}

fn rules_for(file: &MapFile, wanted: CellEffect) -> Vec<String> {
    file.rules.iter().filter(|(effect, _)| *effect == wanted).map(|(_, rule)| rule.to_string()).collect()
}

/// Joins names with commas. The names come from the map file, so control characters are replaced to protect the
/// terminal.
pub(super) fn joined(names: impl IntoIterator<Item = String>) -> String {
    names.into_iter().collect::<Vec<_>>().join(", ").replace(char::is_control, "\u{fffd}")
}

pub(super) fn blocked_by(file: &MapFile) -> String {
    let [blocked, walkable] =
        [CellEffect::Blocked, CellEffect::Walkable].map(|effect| joined(rules_for(file, effect)));
    let except = if walkable.is_empty() { walkable } else { format!(", except {walkable}") };
    match (file.is_tiled, file.is_detected) {
        (false, _) => "as the Moving AI grid says".to_owned(),
        _ if blocked.is_empty() => "nothing, as no convention was detected; give a --blocked rule".to_owned(),
        (_, true) => format!("{blocked}{except} (detected)"),
        (_, false) => format!("{blocked}{except}"),
    }
}
