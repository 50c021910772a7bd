//! Converts an NPC's extras (owner, summoner, lifetime, order and projectile) to and from their stored form.

use throng_proto::log::{self, npc_extras};
use throng_sim::{ActiveOrder, CommandId, NpcExtras, ProjectileState, Rules};
use throng_spatial::Tick;

use crate::convert::{self, finite, ground, player, read_who, vector, write_who};

pub fn save(rules: &Rules, extras: &NpcExtras) -> log::NpcExtras {
    let active_order = extras.order.map(|active_order| npc_extras::ActiveOrder {
        source: active_order.command.source,
        command: active_order.command.number,
        order: Some(convert::write_order(active_order.order_kind)),
        fail_tick: active_order.fail_at.map(|at| at.0),
        unknown_tick: active_order.unknown_deadline.map(|at| at.0),
    });
    let projectile = extras.projectile.as_ref().map(|projectile| npc_extras::ProjectileState {
        shooter: projectile.shooter.map(write_who),
        credit: projectile.credit.unwrap_or_default().0,
        aimed_at: projectile.aimed_at.map(write_who),
        side: rules.archetypes[usize::from(projectile.side)].name.clone(),
        side_overrides_hash: rules.archetypes[usize::from(projectile.side)].overrides_hash,
        ability: projectile.ability.to_string(),
        damage: projectile.damage,
        climb: projectile.climb,
        swept_tick: projectile.swept_to.map(|at| at.0),
        controls: projectile
            .controls
            .iter()
            .map(|&control| convert::write_control(control, rules.rate))
            .collect(),
    });
    log::NpcExtras {
        owner: extras.owner.unwrap_or_default().0,
        summoner: extras.summoner.map(u32::from),
        expires_tick: extras.expires_at.map(|at| at.0),
        heading: vector(extras.heading),
        active_order,
        projectile,
    }
}

/// `archetype` is the NPC's own, used if a projectile's `side` no longer exists.
pub fn load(rules: &Rules, archetype: u16, stored: &log::NpcExtras) -> NpcExtras {
    let active_order = stored.active_order.and_then(|active_order| {
        Some(ActiveOrder {
            command: CommandId { source: active_order.source, number: active_order.command },
            order_kind: convert::read_order(&active_order.order?)?,
            fail_at: active_order.fail_tick.map(Tick),
            unknown_deadline: active_order.unknown_tick.map(Tick),
        })
    });
    let projectile = stored.projectile.as_ref().map(|projectile| ProjectileState {
        shooter: read_who(projectile.shooter),
        credit: player(projectile.credit),
        aimed_at: read_who(projectile.aimed_at),
        side: rules
            .find_stored_archetype(&projectile.side)
            .map_or(archetype, |side| rules.variant_or_named(side, projectile.side_overrides_hash)),
        ability: projectile.ability.as_str().into(),
        damage: finite(projectile.damage).max(0.0),
        climb: projectile.climb.map(finite),
        swept_to: projectile.swept_tick.map(Tick),
        controls: projectile
            .controls
            .iter()
            .filter_map(|control| convert::read_control(control, rules.rate))
            .collect(),
    });
    NpcExtras {
        owner: player(stored.owner),
        summoner: stored.summoner.map(|member| member as u16),
        expires_at: stored.expires_tick.map(Tick),
        heading: ground(stored.heading),
        order: active_order,
        projectile,
        own_health: None,
    }
}
