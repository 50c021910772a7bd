//! Converts an NPC's combat state to and from its stored form.

use throng_proto::{game, log};
use throng_sim::{
    AbilityAnimation, Access, Cast, CombatState, DamageShare, HeardNoise, LingeringShape, NameHash, Sighting,
    StatusEffects, Threat,
};
use throng_spatial::{Tick, Vec3};

use super::proto_writer::ProtoWriter;
use super::shapes;
use crate::convert::{finite, player, point, read_who, write_share};

/// Writes the fields of a [`log::CombatState`].
pub fn write(out: &mut ProtoWriter, combat: &CombatState) {
    combat.target.into_iter().for_each(|target| out.who(1, target));
    out.number(2, combat.engaged);
    out.number(3, combat.is_helper);
    out.number(4, combat.newly_alerted);
    out.float(5, combat.heaviest_hit);
    for threat in &combat.threats {
        out.nested(6, |out| {
            out.who(1, threat.entity);
            out.float(2, threat.amount);
            out.number(3, threat.since.0);
            out.number(4, threat.aggro_until.0);
            out.number(5, threat.seen_until.0);
            out.number(6, threat.deprioritized_until.0);
            out.tick(7, threat.unknown_deadline);
            if let Sighting::Lost(position) | Sighting::Searching(position) = threat.sighting {
                out.message(8, &game::Vector::from(position));
            }
            out.number(9, matches!(threat.sighting, Sighting::Searching(_)));
            out.number(10, threat.sighting == Sighting::Revealed);
            out.number(11, threat.was_enemy);
        });
    }
    out.number(7, combat.alerted_until.0);
    out.number(8, combat.taunted_until.0);
    out.number(9, combat.renewed_until.0);
    out.number(10, combat.yielding_until.0);
    out.tick(11, combat.unreachable_deadline);
    out.tick(12, combat.reset_at);
    out.tick(13, combat.evading);
    if let Some(Cast { ability, victim, lands_at }) = combat.cast {
        out.nested(14, |out| {
            out.fixed(1, ability.0);
            out.who(2, victim);
            out.number(3, lands_at.0);
        });
    }
    if let Some(AbilityAnimation { ability, since, until }) = combat.animation {
        out.nested(15, |out| {
            out.fixed(1, ability.0);
            out.number(2, since.0);
            out.tick(3, until);
        });
    }
    combat.landed.iter().for_each(|key| out.fixed(16, key.0));
    combat.queued.iter().for_each(|key| out.fixed(17, key.0));
    for (key, at) in &combat.cooldowns {
        out.nested(18, |out| {
            out.fixed(1, key.0);
            out.number(2, at.0);
        });
    }
    combat.phase.iter().for_each(|key| out.fixed(19, key.0));
    out.tick(20, combat.status.stunned);
    out.tick(21, combat.status.rooted);
    out.tick(22, combat.status.silenced);
    out.tick(25, combat.status.knocked_back);
    combat.damage_shares.iter().for_each(|share| out.message(26, &write_share(share)));
    out.number(27, combat.returning);
    out.tick(28, combat.return_at);
    out.number(29, combat.in_range);
    out.number(30, combat.cornered);
    out.tick(31, combat.paused_at);
    for access in &combat.access {
        out.nested(32, |out| {
            out.who(1, access.entity);
            out.number(2, access.is_open);
            out.number(3, access.until.0);
        });
    }
    combat.aim.iter().for_each(|aim| out.message(34, &shapes::save_aim(aim)));
    combat.lingering.iter().for_each(|shape| out.message(35, &shapes::save_lingering(shape)));
    if let Some(&HeardNoise { position, distance_m, until, is_answered: answered }) = combat.noise.as_deref()
    {
        out.message(
            36,
            &log::combat_state::HeardNoise {
                position: Some(position.into()),
                distance_m,
                until_tick: until.0,
                answered,
            },
        );
    }
}

pub fn load(stored: &log::CombatState) -> CombatState {
    let threats = stored.threats.iter().take(CombatState::MAX_OPPONENTS).filter_map(|threat| {
        Some(Threat {
            entity: read_who(threat.who)?,
            amount: finite(threat.amount),
            since: Tick(threat.since_tick),
            aggro_until: Tick(threat.provoked_until_tick),
            seen_until: Tick(threat.seen_until_tick),
            deprioritized_until: Tick(threat.deprioritized_until_tick),
            unknown_deadline: threat.unknown_tick.map(Tick),
            sighting: match threat.last_known.map(|position| Vec3::from(position).map(finite)) {
                Some(position) if threat.searching => Sighting::Searching(position),
                Some(position) => Sighting::Lost(position),
                None if threat.revealed => Sighting::Revealed,
                None => Sighting::Seen,
            },
            was_enemy: threat.was_enemy,
        })
    });
    let cast = stored.cast.and_then(|cast| {
        Some(Cast {
            ability: NameHash(cast.ability),
            victim: read_who(cast.victim)?,
            lands_at: Tick(cast.lands_tick),
        })
    });
    let animation = stored.animation.map(|animation| AbilityAnimation {
        ability: NameHash(animation.ability),
        since: Tick(animation.since_tick),
        until: animation.until_tick.map(Tick),
    });
    let shares = stored.shares.iter().map(|it| DamageShare {
        entity: read_who(it.who),
        owner: player(it.owner),
        damage: finite(it.damage),
    });
    let access = stored.access.iter().take(CombatState::MAX_REMEMBERED).filter_map(|access| {
        Some(Access { entity: read_who(access.who)?, is_open: access.open, until: Tick(access.until_tick) })
    });
    let noise = stored.noise.and_then(|noise| {
        Some(HeardNoise {
            position: point(noise.position?),
            distance_m: finite(noise.distance_m),
            until: Tick(noise.until_tick),
            is_answered: noise.answered,
        })
    });
    CombatState {
        target: read_who(stored.target),
        engaged: stored.engaged,
        is_helper: stored.is_helper,
        newly_alerted: stored.newly_alerted,
        heaviest_hit: finite(stored.heaviest_hit),
        threats: threats.collect(),
        alerted_until: Tick(stored.alerted_until_tick),
        taunted_until: Tick(stored.taunted_until_tick),
        renewed_until: Tick(stored.renewed_until_tick),
        yielding_until: Tick(stored.yielding_until_tick),
        unreachable_deadline: stored.unreachable_deadline_tick.map(Tick),
        reset_at: stored.reset_tick.map(Tick),
        evading: stored.evading_tick.map(Tick),
        cast,
        animation,
        landed: stored.landed.map(NameHash),
        queued: stored.queued.iter().copied().map(NameHash).collect(),
        cooldowns: stored
            .cooldowns
            .iter()
            .map(|cooldown| (NameHash(cooldown.name), Tick(cooldown.tick)))
            .collect(),
        phase: stored.phase.map(NameHash),
        status: StatusEffects {
            stunned: stored.stunned_tick.map(Tick),
            rooted: stored.rooted_tick.map(Tick),
            silenced: stored.silenced_tick.map(Tick),
            knocked_back: stored.thrown_tick.map(Tick),
        },
        damage_shares: shares.collect(),
        returning: stored.returning,
        return_at: stored.return_tick.map(Tick),
        in_range: stored.in_range,
        cornered: stored.cornered,
        paused_at: stored.paused_tick.map(Tick),
        access: access.collect(),
        aim: stored.aim.as_ref().and_then(shapes::load_aim).map(Box::new),
        lingering: stored
            .lingering
            .iter()
            .filter_map(shapes::load_lingering)
            .take(LingeringShape::LIMIT)
            .collect(),
        noise: noise.map(Box::new),
    }
}

#[cfg(test)]
mod tests {
    use prost::Message;
    use throng_sim::{Aim, DashState, EntityRef};
    use throng_spatial::{AimedShape, NpcId, PlayerId, Shape, Vec2};

    use super::*;

    #[test]
    fn every_field_is_read_as_it_was_written() {
        let (player, npc, at) =
            (EntityRef::Player(PlayerId(1)), EntityRef::Npc(NpcId(u64::MAX), 2), |tick| Some(Tick(tick)));
        let threat = |(who, sighting)| Threat {
            sighting,
            was_enemy: true,
            entity: who,
            amount: 3.0,
            since: Tick(4),
            aggro_until: Tick(5),
            seen_until: Tick::NEVER,
            deprioritized_until: Tick(6),
            unknown_deadline: at(0),
        };
        let area =
            |shape| AimedShape { shape, origin: Vec3::new(1.0, 2.0, 3.0), direction: Vec2::from_angle(1.0) };
        let combat = CombatState {
            target: Some(npc),
            engaged: true,
            is_helper: false,
            newly_alerted: true,
            heaviest_hit: 7.0,
            threats: [
                (player, Sighting::Seen),
                (npc, Sighting::Revealed),
                (npc, Sighting::Lost(Vec3::X)),
                (npc, Sighting::Searching(Vec3::Z)),
            ]
            .map(threat)
            .into_iter()
            .collect(),
            returning: true,
            return_at: at(33),
            in_range: true,
            cornered: true,
            paused_at: at(34),
            access: [Access { entity: player, is_open: true, until: Tick(35) }].into(),
            aim: Some(Box::new(Aim {
                area: area(Shape::Line { length_m: 36.0, width_m: 37.0 }),
                starts_at: Tick(38),
                dash: Some(DashState {
                    starts_at: Tick(39),
                    end: Vec3::new(0.0, 1.0, 4.0),
                    swept_m: 40.0,
                    struck: vec![npc, player],
                }),
            })),
            lingering: [Shape::Cone { length_m: 41.0, angle: 1.5 }, Shape::Circle { radius_m: 42.0 }]
                .map(|shape| LingeringShape {
                    ability: NameHash(43),
                    area: area(shape),
                    starts_at: Tick(44),
                    landed_at: Tick(45),
                    next_hit_at: Tick(46),
                    ends_at: Tick(47),
                })
                .into(),
            noise: Some(Box::new(HeardNoise {
                position: Vec3::new(1.0, 0.0, 3.0),
                distance_m: 49.0,
                until: Tick(48),
                is_answered: true,
            })),
            alerted_until: Tick(8),
            taunted_until: Tick(9),
            renewed_until: Tick(10),
            unreachable_deadline: at(11),
            reset_at: at(12),
            evading: at(13),
            yielding_until: Tick(14),
            cast: Some(Cast { ability: NameHash(15), victim: player, lands_at: Tick(16) }),
            animation: Some(AbilityAnimation { ability: NameHash(17), since: Tick(18), until: at(19) }),
            landed: Some(NameHash(0)),
            queued: [NameHash(20), NameHash(21)].into(),
            cooldowns: [(NameHash(22), Tick(23)), (NameHash(24), Tick::NEVER)].into_iter().collect(),
            phase: Some(NameHash(25)),
            status: StatusEffects { stunned: at(26), rooted: at(27), silenced: at(28), knocked_back: at(30) },
            // Enough shares that the length prefix takes three bytes.
            damage_shares: vec![
                DamageShare { entity: Some(npc), owner: Some(PlayerId(31)), damage: 32.0 };
                1000
            ],
        };
        for combat in [CombatState { is_helper: true, ..CombatState::default() }, combat] {
            let mut bytes = Vec::new();
            ProtoWriter(&mut bytes).nested(16, |out| write(out, &combat));
            assert_eq!(load(&log::Npc::decode(&bytes[..]).unwrap().combat.unwrap()), combat);
        }
    }
}
