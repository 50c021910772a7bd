//! Between what an NPC remembers of a fight and its stored form.

use throng_proto::log::{self, fight};
use throng_sim::{Cast, Controls, Fight, Key, Share, Shown, Threat};
use throng_spatial::Tick;

use crate::terms::{finite, player, read_who, write_share, write_who};

pub fn save(fight: &Fight) -> log::Fight {
    let tick = |at: Option<Tick>| at.map(|at| at.0);
    let threat = |threat: &Threat| fight::Threat {
        who: Some(write_who(threat.who)),
        amount: threat.amount,
        since_tick: threat.since.0,
        provoked_until_tick: threat.provoked_until.0,
        seen_until_tick: threat.seen_until.0,
        shunned_until_tick: threat.shunned_until.0,
        unheard_tick: tick(threat.unheard),
    };
    let cast = |Cast { ability, victim, lands_at }| fight::Cast {
        ability: ability.0,
        victim: Some(write_who(victim)),
        lands_tick: lands_at.0,
    };
    let shown = |Shown { ability, since, until }| fight::Shown {
        ability: ability.0,
        since_tick: since.0,
        until_tick: tick(until),
    };
    log::Fight {
        target: fight.target.map(write_who),
        engaged: fight.engaged,
        answering: fight.answering,
        newly_alerted: fight.newly_alerted,
        heaviest_hit: fight.heaviest_hit,
        threats: fight.threats.iter().map(threat).collect(),
        alerted_until_tick: fight.alerted_until.0,
        taunted_until_tick: fight.taunted_until.0,
        renewed_until_tick: fight.renewed_until.0,
        yielding_until_tick: fight.yielding_until.0,
        thwarted_tick: tick(fight.thwarted),
        settling_tick: tick(fight.settling),
        evading_tick: tick(fight.evading),
        cast: fight.cast.map(cast),
        shown: fight.shown.map(shown),
        landed: fight.landed.map(|key| key.0),
        queued: fight.queued.iter().map(|key| key.0).collect(),
        clocks: fight.clocks.iter().map(|&(key, at)| fight::Clock { name: key.0, tick: at.0 }).collect(),
        phase: fight.phase.map(|key| key.0),
        stunned_tick: tick(fight.controls.stunned),
        rooted_tick: tick(fight.controls.rooted),
        silenced_tick: tick(fight.controls.silenced),
        slowed_tick: tick(fight.controls.slowed),
        slow: fight.controls.slow,
        thrown_tick: tick(fight.controls.thrown),
        shares: fight.shares.iter().map(write_share).collect(),
    }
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
