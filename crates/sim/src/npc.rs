use std::num::NonZeroU64;

use throng_spatial::{NpcId, PlayerId, Segment, Tick, Vec2};

use crate::random::mix;
use crate::{Archetype, Memory, Rules, Stance, State, StateIndex, Value, Variable};

/// All there is to an NPC: indexes into its archetype's tables, and deadlines in world time.
///
/// Handoff and recovery copy this and nothing else, so no system may keep anything about an NPC elsewhere.
#[derive(Clone, Debug, PartialEq)]
pub struct Npc {
    pub motion: Segment,
    pub id: NpcId,
    /// Its own home, from its group's.
    pub offset: Vec2,
    /// Raised at each respawn, from 1.
    pub life: u32,
    /// 0 when dead.
    pub health: f32,
    /// The heaviest single hit since it last thought.
    pub heaviest_hit: f32,
    pub archetype: u16,
    pub state: StateIndex,
    pub previous_state: StateIndex,
    pub entered_at: Tick,
    /// When the state's time is up. When dead, when it respawns.
    pub done_at: Tick,
    /// When it next thinks, unless something wakes it first.
    pub wake_at: Tick,
    pub target: Option<NonZeroU64>,
    /// While its target is unheard of, the tick at which it gives up. Otherwise [`Tick::NEVER`].
    pub give_up_at: Tick,
    pub alerted_until: Tick,
    pub attack_ready_at: Tick,
    pub newly_alerted: bool,
    /// Dead, and its corpse has gone.
    pub hidden: bool,
    /// Its rules have changed since it last thought, so its course may no longer suit them.
    pub outdated: bool,
    /// `None` on a plain state machine. Otherwise the state and its times here mirror the main layer's.
    pub memory: Option<Box<Memory>>,
}

const _: () = assert!(size_of::<Npc>() <= 144, "a world holds a million of these");

/// What may be known of an NPC from outside: where it is and what it plays, never why.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Appearance {
    pub life: u32,
    pub archetype: u16,
    /// An index into the world's action names.
    pub plays: u16,
    /// When that began. Each strike begins it again.
    pub plays_since: Tick,
    /// From 0, dead, to 1.
    pub health: f32,
    pub motion: Segment,
    pub hidden: bool,
    /// Raised whenever it makes a different plan. 0 if it never has.
    pub plan_generation: u32,
    /// The values of [`Archetype::public_facts`], then `None`s.
    pub public_facts: [Option<Value>; Variable::MAX_PUBLIC],
}

impl Npc {
    pub fn is_alive(&self) -> bool {
        self.health > 0.0
    }

    pub fn target(&self) -> Option<PlayerId> {
        self.target.map(|id| PlayerId(id.get()))
    }

    pub fn archetype<'r>(&self, rules: &'r Rules) -> &'r Archetype {
        &rules.archetypes[usize::from(self.archetype)]
    }

    pub fn state<'r>(&self, rules: &'r Rules) -> &'r State {
        self.archetype(rules).machine.state(self.state)
    }

    #[inline]
    pub fn appearance(&self, rules: &Rules) -> Appearance {
        let archetype = self.archetype(rules);
        let struck_at = Tick(self.attack_ready_at.0.saturating_sub(u64::from(archetype.attack.every_ticks)));
        let memory = self.memory.as_deref();
        let playing = memory.and_then(|memory| memory.playing(archetype));
        let (plays, since) = playing.unwrap_or((archetype.machine.state(self.state).plays, self.entered_at));
        Appearance {
            life: self.life,
            archetype: self.archetype,
            plays,
            plays_since: since.max(struck_at),
            health: self.health / archetype.health,
            motion: self.motion,
            hidden: self.hidden,
            plan_generation: memory.map_or(0, |memory| memory.plan_generation),
            public_facts: memory.map(|memory| memory.public_values(archetype)).unwrap_or_default(),
        }
    }

    /// Keeps its share of health when full health changes.
    pub fn rescale_health(&mut self, old_full: f32, new_full: f32) {
        if old_full != new_full && self.is_alive() {
            self.health = (self.health / old_full * new_full).max(f32::MIN_POSITIVE).min(new_full);
            self.heaviest_hit = (self.heaviest_hit / old_full * new_full).min(new_full);
        }
    }

    /// Has it think at once, and look again at its course and its plans.
    pub fn outdate(&mut self) {
        (self.outdated, self.wake_at) = (true, Tick(0));
    }

    #[inline]
    pub(crate) fn stance(&self, rules: &Rules) -> Stance {
        match &self.memory {
            None => self.state(rules).stance,
            Some(memory) => memory.stance(self.archetype(rules)),
        }
    }

    pub(crate) fn owner(&self, archetype: &Archetype) -> Option<PlayerId> {
        self.memory.as_ref()?.values[usize::from(archetype.owner?)].entity()
    }

    /// Whether its region has to keep running for its sake.
    pub(crate) fn is_restless(&self, rules: &Rules) -> bool {
        self.archetype(rules).always_awake || self.is_alive() && self.stance(rules) != Stance::Calm
    }

    /// The first tick from `from` on that is its turn, when it gets one turn in `period`.
    /// Turns come from the id, so they are spread evenly and survive a handoff.
    pub(crate) fn turn(&self, from: Tick, period: u32) -> Tick {
        let period = u64::from(period);
        Tick(from.0 + (mix(self.id.0) % period + period - from.0 % period) % period)
    }
}
