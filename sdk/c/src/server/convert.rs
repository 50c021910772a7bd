//! Converts between the game server SDK's types and the header's.

use std::ffi::c_char;

use throng_server::game::outcome::Result as OutcomeResult;
use throng_server::{Event, NearbyNpc, game};

use crate::ThrongVector;
use crate::server::types::*;

pub(super) fn player(player: &ThrongPlayer, faction: &str) -> game::Player {
    let vector = |ThrongVector { x, y, z }| Some(game::Vector { x, y, z });
    let (x, y) = (player.box_x_m, player.box_y_m);
    game::Player {
        id: player.id,
        space: player.space,
        position: vector(player.position),
        velocity: vector(player.velocity),
        health_lost: player.health_lost,
        hidden: player.is_hidden != 0,
        archetype: player.archetype,
        action: player.action,
        life: player.life,
        faction: faction.to_owned(),
        stealth: player.stealth,
        ignored: player.is_ignored != 0,
        r#box: (x != 0.0 || y != 0.0).then_some(game::Vector { x, y, z: 0.0 }),
        relay: player.is_relayed != 0,
        solid: player.is_solid != 0,
    }
}

pub(super) fn npc(nearby: NearbyNpc<'_>) -> ThrongNpc {
    ThrongNpc {
        id: nearby.id.npc,
        life: nearby.id.life,
        health: nearby.npc.health,
        full_health: nearby.npc.full_health,
        distance_m: nearby.distance_m,
        position: vector(Some(nearby.position)),
        facing: vector(nearby.npc.facing),
        archetype: text(&nearby.npc.archetype),
        action: text(&nearby.npc.action),
    }
}

/// `None` for an event that the header does not have. `world` is the world's name.
pub(super) fn event(event: &Event, world: &str) -> Option<ThrongServerEvent> {
    use ThrongServerEventKind as Kind;

    let key = event.key().map(|key| key.to_string()).unwrap_or_default();
    let of = |kind| ThrongServerEvent { key: text(&key), ..ThrongServerEvent::empty(kind) };
    Some(match event {
        &Event::Connected { is_new_cluster } => {
            ThrongServerEvent { is_new_cluster: is_new_cluster.into(), ..of(Kind::Connected).named(world) }
        }
        Event::WorldChanged => of(Kind::WorldChanged),
        Event::Disconnected { .. } => of(Kind::Disconnected),
        Event::Failed { .. } => of(Kind::Failed),
        &Event::Joined { player, ref name, spectator, is_repeat } => ThrongServerEvent {
            player,
            is_spectator: spectator.into(),
            is_repeat: is_repeat.into(),
            ..of(Kind::Joined).named(name)
        },
        &Event::Left { player } => ThrongServerEvent { player, ..of(Kind::Left) },
        &Event::Input { player, ref input } => {
            ThrongServerEvent { player, buttons: input.buttons, npc: input.target, ..of(Kind::Input) }
        }
        Event::Attack(attack) => ThrongServerEvent {
            player: attack.player,
            damage: attack.damage,
            ..of(Kind::Attack).by(attack.attacker, &attack.archetype).named(&attack.ability)
        },
        Event::NpcHit(hit) => ThrongServerEvent {
            player: hit.player,
            damage: hit.damage,
            ..of(Kind::NpcHit).by(hit.attacker, &hit.archetype).about(hit.victim).named(&hit.ability)
        },
        Event::Death { death, .. } => ThrongServerEvent {
            player: death.killer,
            space: death.space,
            position: vector(death.position),
            ..of(Kind::Death).by(death.killer_npc, &death.archetype).about(death.id).named(&death.spawner)
        },
        Event::Npc { event, .. } => ThrongServerEvent {
            space: event.space,
            position: vector(event.position),
            archetype: text(&event.archetype),
            ..of(Kind::Npc).about(event.npc).named(match &event.kind {
                Some(game::event::Kind::Phase(name) | game::event::Kind::Signal(name)) => name,
                _ => "",
            })
        },
        Event::Outcome { outcome, .. } => {
            let (result, name) = match outcome.result() {
                OutcomeResult::Applied => (ThrongOutcome::Applied, "applied"),
                OutcomeResult::StaleLife => (ThrongOutcome::StaleLife, "stale_life"),
                OutcomeResult::Expired => (ThrongOutcome::Expired, "expired"),
                OutcomeResult::Refused | OutcomeResult::Unspecified => (ThrongOutcome::Refused, "refused"),
            };
            ThrongServerEvent {
                outcome: result,
                command: outcome.command,
                space: outcome.space,
                ..of(Kind::Outcome).about(outcome.spawned.first().copied()).named(name)
            }
        }
        Event::Error(error) => match error.item {
            Some(game::error::Item::Player(player)) => ThrongServerEvent { player, ..of(Kind::Error) },
            Some(game::error::Item::Command(command)) => ThrongServerEvent { command, ..of(Kind::Error) },
            None => of(Kind::Error),
        },
        Event::ActionRequest { request, .. } => ThrongServerEvent {
            request: request.request,
            space: request.space,
            position: vector(request.position),
            archetype: text(&request.archetype),
            ..of(Kind::ActionRequest).about(request.npc).named(&request.action)
        },
        Event::ActionCancelled(cancelled) => {
            ThrongServerEvent { request: cancelled.request, ..of(Kind::ActionCancelled).about(cancelled.npc) }
        }
        Event::View(view) => ThrongServerEvent { player: view.player, space: view.space, ..of(Kind::View) },
        Event::Door(door) => ThrongServerEvent {
            space: door.space,
            is_open: door.open.into(),
            ..of(Kind::Door).named(&door.name)
        },
        Event::Instance(instance) => ThrongServerEvent {
            space: instance.space,
            is_open: (!instance.ended).into(),
            ..of(Kind::Instance).named(&instance.map)
        },
        Event::Obstacles { .. } => of(Kind::Obstacles),
        Event::Map { name, .. } => of(Kind::Map).named(name),
        _ => return None,
    })
}

/// Empty if the event is no failure.
pub(super) fn reason(event: &Event) -> &str {
    match event {
        Event::Disconnected { cause } | Event::Failed { cause } | Event::Map { map: Err(cause), .. } => cause,
        Event::Error(error) => &error.message,
        Event::Outcome { outcome, .. } => outcome.refusal.as_ref().map_or("", |refusal| &refusal.message),
        _ => "",
    }
}

impl ThrongServerEvent {
    fn empty(kind: ThrongServerEventKind) -> ThrongServerEvent {
        ThrongServerEvent {
            kind,
            outcome: ThrongOutcome::None,
            player: 0,
            command: 0,
            request: 0,
            npc: 0,
            attacker_npc: 0,
            life: 0,
            attacker_life: 0,
            space: 0,
            position: ThrongVector::default(),
            damage: 0.0,
            buttons: 0,
            is_new_cluster: 0,
            is_spectator: 0,
            is_repeat: 0,
            is_open: 0,
            key: text(""),
            archetype: text(""),
            name: text(""),
        }
    }

    fn named(self, name: &str) -> ThrongServerEvent {
        ThrongServerEvent { name: text(name), ..self }
    }

    fn about(self, npc: Option<game::Life>) -> ThrongServerEvent {
        let game::Life { npc, life } = npc.unwrap_or_default();
        ThrongServerEvent { npc, life, ..self }
    }

    fn by(self, attacker: Option<game::Life>, archetype: &str) -> ThrongServerEvent {
        let game::Life { npc, life } = attacker.unwrap_or_default();
        ThrongServerEvent { attacker_npc: npc, attacker_life: life, archetype: text(archetype), ..self }
    }
}

fn vector(vector: Option<game::Vector>) -> ThrongVector {
    let game::Vector { x, y, z } = vector.unwrap_or_default();
    ThrongVector { x, y, z }
}

/// As many whole characters as leave room for the NUL.
fn text(text: &str) -> [c_char; THRONG_TEXT_BYTES] {
    let fitting = &text.as_bytes()[..text.floor_char_boundary(THRONG_TEXT_BYTES - 1)];
    std::array::from_fn(|index| fitting.get(index).map_or(0, |&byte| byte as c_char))
}
