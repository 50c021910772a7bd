//! Fuzzes the world compiler. A one-line input is a condition, which is tried in every place where a brain takes a
//! condition. A longer input is a whole world file.

use throng_world::{Files, World};

use crate::single_node;

/// The world that conditions are inserted into. It declares every name that the examples in `docs/reference/conditions-and-actions.md` use.
const TEMPLATE: &str = "
size: 40m
facts: { night: false, danger: 2 }
archetypes:
  wolf:
    abilities: { shoot: { range: 9m, damage: 1 } }
    phases: [{ name: calm }, { name: frenzy, below: 50% }]
    variables: { hungry: true, logs: 1, gap: 0m, foe: nobody }
    sensors: { hungry: { when: CONDITION } }
    machine:
      initial: idle
      death: dead
      settings: { comfort: 5m, patience: 1s..2s }
      states:
        idle: { tree: { selector: [{ when: CONDITION, do: chase }, { do: patrol }] } }
        planning: { planner: { goals: { eat: { want: CONDITION } }, actions: { hunt: { add: { logs: 1 } } } } }
        dead: {}
      transitions:
        - { from: idle, to: planning, when: CONDITION }
        - { from: planning, to: idle, when: time_in_state > 0.3s }
spawners: [{ archetype: wolf, size: 2, spread: 4m }]
";
/// How many `CONDITION` placeholders the template has. Each is tried separately, because some conditions are valid only
/// in transitions.
const PLACEHOLDERS: usize = 4;

pub fn check(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input).into_owned();
    if text.contains('\n') {
        return compile_and_run(text);
    }
    let quoted = format!("'{}'", text.replace('\'', "''"));
    let world_with_condition =
        |place| TEMPLATE.replacen("CONDITION", "target", place).replace("CONDITION", &quoted);
    (0..PLACEHOLDERS).any(|place| compile_and_run(world_with_condition(place)))
}

fn compile_and_run(text: String) -> bool {
    let files = Files::from_texts([("world.yaml".to_owned(), text)]);
    World::compile(&files).map(single_node::run_if_small).is_ok()
}

/// The docs' example conditions, and their example worlds made small enough to run.
pub fn seeds() -> Vec<Vec<u8>> {
    let pages = [
        "designer/worlds",
        "designer/brains",
        "designer/combat",
        "designer/maps",
        "reference/conditions-and-actions",
    ]
    .map(|page| crate::read(&format!("docs/{page}.md")));
    let pages = String::from_utf8(pages.concat()).unwrap();
    let worlds = pages.split("```yaml\n").skip(1).filter_map(|rest| rest.split("```").next());
    let worlds =
        worlds.map(|world| world.replace("size: 1km", "size: 50m").replace("groups: 20", "groups: 2"));
    let (_, reference) = pages.split_once("## Conditions").unwrap();
    let (reference, _) = reference.split_once("## Actions").unwrap();
    let rows = reference.lines().filter_map(|line| line.strip_prefix("| `")?.split_once(" | "));
    let conditions = rows.flat_map(|(names, rest)| {
        let comparison = match rest.split(" | ").next() {
            Some("percentage") => " < 50%",
            Some("distance") => " < 5m",
            Some("duration") => " > 1s",
            Some("none" | "as declared") => " >= 2",
            _ => "",
        };
        names
            .split('`')
            .step_by(2)
            .filter(|name| !name.is_empty())
            .map(move |name| format!("{name}{comparison}"))
    });
    let joined = "not (target.distance < comfort or logs >= 3) and world.danger != 1".to_owned();
    worlds.chain(conditions).chain([joined]).map(String::into_bytes).collect()
}
