//! Between what an NPC remembers of a fight and its stored form.

use throng_proto::log;
use throng_sim::{Cast, Controls, Fight, Key, Share, Shown, Threat};
use throng_spatial::Tick;

use super::fields::Fields;
use crate::terms::{finite, player, read_who, write_share};

/// As a [`log::Fight`].
pub fn write(fields: &mut Fields, fight: &Fight) {
    fight.target.into_iter().for_each(|target| fields.who(1, target));
    fields.number(2, fight.engaged);
    fields.number(3, fight.answering);
    fields.number(4, fight.newly_alerted);
    fields.float(5, fight.heaviest_hit);
    for threat in &fight.threats {
        fields.nested(6, |fields| {
            fields.who(1, threat.who);
            fields.float(2, threat.amount);
            fields.number(3, threat.since.0);
            fields.number(4, threat.provoked_until.0);
            fields.number(5, threat.seen_until.0);
            fields.number(6, threat.shunned_until.0);
            fields.tick(7, threat.unheard);
        });
    }
    fields.number(7, fight.alerted_until.0);
    fields.number(8, fight.taunted_until.0);
    fields.number(9, fight.renewed_until.0);
    fields.number(10, fight.yielding_until.0);
    fields.tick(11, fight.thwarted);
    fields.tick(12, fight.settling);
    fields.tick(13, fight.evading);
    if let Some(Cast { ability, victim, lands_at }) = fight.cast {
        fields.nested(14, |fields| {
            fields.fixed(1, ability.0);
            fields.who(2, victim);
            fields.number(3, lands_at.0);
        });
    }
    if let Some(Shown { ability, since, until }) = fight.shown {
        fields.nested(15, |fields| {
            fields.fixed(1, ability.0);
            fields.number(2, since.0);
            fields.tick(3, until);
        });
    }
    fight.landed.iter().for_each(|key| fields.fixed(16, key.0));
    fight.queued.iter().for_each(|key| fields.fixed(17, key.0));
    for (key, at) in &fight.clocks {
        fields.nested(18, |fields| {
            fields.fixed(1, key.0);
            fields.number(2, at.0);
        });
    }
    fight.phase.iter().for_each(|key| fields.fixed(19, key.0));
    fields.tick(20, fight.controls.stunned);
    fields.tick(21, fight.controls.rooted);
    fields.tick(22, fight.controls.silenced);
    fields.tick(23, fight.controls.slowed);
    fields.float(24, fight.controls.slow);
    fields.tick(25, fight.controls.thrown);
    fight.shares.iter().for_each(|share| fields.message(26, &write_share(share)));
}

pub fn load(stored: &log::Fight) -> Fight {
    let threats = stored.threats.iter().take(Fight::MAX_OPPONENTS).filter_map(|threat| {
        Some(Threat {
            who: read_who(threat.who)?,
            amount: finite(threat.amount),
            since: Tick(threat.since_tick),
            provoked_until: Tick(threat.provoked_until_tick),
            seen_until: Tick(threat.seen_until_tick),
            shunned_until: Tick(threat.shunned_until_tick),
            unheard: threat.unheard_tick.map(Tick),
        })
    });
    let cast = stored.cast.and_then(|cast| {
        Some(Cast {
            ability: Key(cast.ability),
            victim: read_who(cast.victim)?,
            lands_at: Tick(cast.lands_tick),
        })
    });
    let shown = stored.shown.map(|shown| Shown {
        ability: Key(shown.ability),
        since: Tick(shown.since_tick),
        until: shown.until_tick.map(Tick),
    });
    let shares = stored.shares.iter().map(|it| Share {
        who: read_who(it.who),
        owner: player(it.owner),
        damage: finite(it.damage),
    });
    Fight {
        target: read_who(stored.target),
        engaged: stored.engaged,
        answering: stored.answering,
        newly_alerted: stored.newly_alerted,
        heaviest_hit: finite(stored.heaviest_hit),
        threats: threats.collect(),
        alerted_until: Tick(stored.alerted_until_tick),
        taunted_until: Tick(stored.taunted_until_tick),
        renewed_until: Tick(stored.renewed_until_tick),
        yielding_until: Tick(stored.yielding_until_tick),
        thwarted: stored.thwarted_tick.map(Tick),
        settling: stored.settling_tick.map(Tick),
        evading: stored.evading_tick.map(Tick),
        cast,
        shown,
        landed: stored.landed.map(Key),
        queued: stored.queued.iter().copied().map(Key).collect(),
        clocks: stored.clocks.iter().map(|clock| (Key(clock.name), Tick(clock.tick))).collect(),
        phase: stored.phase.map(Key),
        controls: Controls {
            stunned: stored.stunned_tick.map(Tick),
            rooted: stored.rooted_tick.map(Tick),
            silenced: stored.silenced_tick.map(Tick),
            slowed: stored.slowed_tick.map(Tick),
            slow: finite(stored.slow).clamp(0.0, 1.0),
            thrown: stored.thrown_tick.map(Tick),
        },
        shares: shares.collect(),
    }
}

#[cfg(test)]
mod tests {
    use prost::Message;
    use throng_sim::Who;
    use throng_spatial::{NpcId, PlayerId};

    use super::*;

    #[test]
    fn every_field_is_read_as_it_was_written() {
        let (player, npc, at) =
            (Who::Player(PlayerId(1)), Who::Npc(NpcId(u64::MAX), 2), |tick| Some(Tick(tick)));
        let threat = |who| Threat {
            who,
            amount: 3.0,
            since: Tick(4),
            provoked_until: Tick(5),
            seen_until: Tick::NEVER,
            shunned_until: Tick(6),
            unheard: at(0),
        };
        let fight = Fight {
            target: Some(npc),
            engaged: true,
            answering: false,
            newly_alerted: true,
            heaviest_hit: 7.0,
            threats: [player, npc].map(threat).into_iter().collect(),
            alerted_until: Tick(8),
            taunted_until: Tick(9),
            renewed_until: Tick(10),
            thwarted: at(11),
            settling: at(12),
            evading: at(13),
            yielding_until: Tick(14),
            cast: Some(Cast { ability: Key(15), victim: player, lands_at: Tick(16) }),
            shown: Some(Shown { ability: Key(17), since: Tick(18), until: at(19) }),
            landed: Some(Key(0)),
            queued: vec![Key(20), Key(21)],
            clocks: [(Key(22), Tick(23)), (Key(24), Tick::NEVER)].into_iter().collect(),
            phase: Some(Key(25)),
            controls: Controls {
                stunned: at(26),
                rooted: at(27),
                silenced: at(28),
                slowed: at(29),
                slow: 0.5,
                thrown: at(30),
            },
            // So many that the length takes three bytes.
            shares: vec![Share { who: Some(npc), owner: Some(PlayerId(31)), damage: 32.0 }; 1000],
        };
        for fight in [Fight { answering: true, ..Fight::default() }, fight] {
            let mut bytes = Vec::new();
            Fields(&mut bytes).nested(16, |fields| write(fields, &fight));
            assert_eq!(load(&log::Npc::decode(&bytes[..]).unwrap().fight.unwrap()), fight);
        }
    }
}
