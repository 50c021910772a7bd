//! The phrases by which a scenario names the events that a game server receives about an NPC.

use throng_sim::{Archetype, Effect, Rules};

const PLAIN: [&str; 6] =
    ["entered combat", "left combat", "evaded", "died", "refused a command", "order ended"];
const ORDER_RESULTS: [&str; 6] = ["done", "replaced", "unreachable", "target_lost", "timed_out", "died"];
const CANCEL_REASONS: [&str; 4] = ["interrupted", "target_lost", "out_of_sight", "out_of_range"];

/// Every phrase for an event that an NPC of `archetype` could cause. `names` are the names of all NPCs and players.
pub(super) fn phrases(rules: &Rules, archetype: &Archetype, names: &[&str]) -> Vec<String> {
    let mut phrases = PLAIN.map(str::to_owned).to_vec();
    phrases.extend(ORDER_RESULTS.map(|result| format!("order {result}")));
    phrases.extend(archetype.script.phases.iter().map(|phase| format!("phase {}", phase.name)));
    phrases.extend(effects(archetype).filter_map(|effect| match effect {
        Effect::Signal(name) => Some(format!("signal {name}")),
        _ => None,
    }));
    let waypoint_actions = rules.routes.iter().flat_map(|route| &route.actions);
    phrases.extend(waypoint_actions.filter_map(|(_, it)| Some(format!("signal {}", it.signal.as_ref()?))));
    for ability in archetype.abilities.iter().map(|ability| &ability.name) {
        for verb in ["started", "landed", "cancelled"] {
            phrases.push(format!("{verb} {ability}"));
            phrases.extend(names.iter().map(|name| format!("{verb} {ability} on {name}")));
        }
        phrases.extend(CANCEL_REASONS.map(|reason| format!("cancelled {ability} because {reason}")));
    }
    for verb in ["struck"].into_iter().chain(rules.game_server_decides_hits.then_some("hit")) {
        phrases.extend(names.iter().map(|name| format!("{verb} {name}")));
        let touch = archetype.touch.as_ref().map(|_| "touch");
        for ability in archetype.abilities.iter().map(|it| &*it.name).chain(touch) {
            phrases.push(format!("{verb} with {ability}"));
            phrases.extend(names.iter().map(|name| format!("{verb} {name} with {ability}")));
        }
    }
    phrases
}

fn effects(archetype: &Archetype) -> impl Iterator<Item = &Effect> {
    let script = &archetype.script;
    [&script.on_engage, &script.on_reset, &script.on_death, &script.on_ally_death]
        .into_iter()
        .chain(script.phases.iter().map(|phase| &phase.on_entry))
        .chain(script.timers.iter().map(|timer| &timer.effects))
        .chain(archetype.abilities.iter().map(|ability| &ability.effects))
        .flatten()
}
