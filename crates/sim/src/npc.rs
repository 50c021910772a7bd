use throng_spatial::{NpcId, PlayerId, Segment, Tick, Vec2};

use crate::random::mix;
use crate::{
    Archetype, Duty, Fight, Instruction, Memory, Rules, Stance, State, StateIndex, Value, Variable, Way, Who,
};

pub(crate) const BUCKETS: u32 = 20;

/// All there is to an NPC: indexes into its archetype's tables, and deadlines in world time.
///
/// Handoff and recovery copy this and nothing else, so no system may keep anything about an NPC elsewhere.
/// It fills two cache lines, and culling reads only the first.
#[derive(Clone, Debug, Default, PartialEq)]
#[repr(C, align(64))]
pub struct Npc {
    pub motion: Segment,
    pub id: NpcId,
    /// Its own home, from its group's.
    pub offset: Vec2,
    /// Raised at each respawn. It is 0 until the first life of one that waits for a wave or a summons.
    pub life: u32,
    /// 0 when dead.
    pub health: f32,
    pub archetype: u16,
    pub state: StateIndex,
    pub previous_state: StateIndex,
    /// The way that it last walked, in 127ths. It is kept only if its sight has a cone.
    pub facing: [i8; 2],
    /// Dead, and its corpse has gone.
    pub hidden: bool,
    /// Its rules have changed since it last thought, so its course may no longer suit them.
    pub outdated: bool,
    pub entered_at: Tick,
    /// When the state's time is up. When dead, when it respawns.
    pub done_at: Tick,
    /// When it next thinks, unless something wakes it first.
    pub wake_at: Tick,
    /// `None` on a plain state machine. Otherwise the state and its times here mirror the main layer's.
    pub memory: Option<Box<Memory>>,
    pub fight: Option<Box<Fight>>,
    pub way: Option<Box<Way>>,
    pub duty: Option<Box<Duty>>,
}

const _: () = assert!(size_of::<Npc>() <= 128, "a world holds a million of these");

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

    pub fn who(&self) -> Who {
        Who::Npc(self.id, self.life)
    }

    pub fn target(&self) -> Option<Who> {
        self.fight.as_ref()?.target
    }

    pub fn is_engaged(&self) -> bool {
        self.fight.as_ref().is_some_and(|fight| fight.engaged)
    }

    pub fn is_evading(&self) -> bool {
        self.fight.as_ref().is_some_and(|fight| fight.evading.is_some())
    }

    pub fn archetype<'r>(&self, rules: &'r Rules) -> &'r Archetype {
        &rules.archetypes[usize::from(self.archetype)]
    }

    pub fn state<'r>(&self, rules: &'r Rules) -> &'r State {
        self.archetype(rules).machine.state(self.state)
    }

    /// `None` if its archetype has no phases.
    pub fn phase<'r>(&self, rules: &'r Rules) -> Option<&'r str> {
        let script = &self.archetype(rules).script;
        let index = script.phase(self.fight.as_ref().and_then(|fight| fight.phase));
        script.phases.get(index).map(|phase| &*phase.name)
    }

    /// Whose pet it is.
    pub fn owner(&self, rules: &Rules) -> Option<PlayerId> {
        match (self.archetype(rules).owner, &self.memory) {
            (Some(variable), Some(memory)) => memory.values[usize::from(variable)].entity(),
            _ => self.duty.as_ref()?.owner,
        }
    }

    /// Each declared variable with its value.
    pub fn variables(&self, rules: &Rules) -> Vec<(String, Value)> {
        Variable::save(&self.archetype(rules).variables, self.memory.as_ref().map_or(&[], |it| &it.values))
    }

    /// Its opponents, the highest threat first.
    pub fn threats(&self) -> Vec<(Who, f32)> {
        let threats = self.fight.iter().flat_map(|fight| &fight.threats);
        let mut threats: Vec<_> = threats.map(|threat| (threat.who, threat.amount)).collect();
        threats.sort_by(|a, b| b.1.total_cmp(&a.1));
        threats
    }

    #[inline]
    pub fn appearance(&self, rules: &Rules) -> Appearance {
        let (archetype, memory) = (self.archetype(rules), self.memory.as_deref());
        let playing = memory.and_then(|memory| memory.playing(archetype));
        let own = playing.unwrap_or((archetype.machine.state(self.state).plays, self.entered_at));
        let (plays, plays_since) = self.fight.as_ref().map_or(own, |fight| overruled(fight, archetype, own));
        Appearance {
            life: self.life,
            archetype: self.archetype,
            plays,
            plays_since,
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
            if let Some(fight) = &mut self.fight {
                fight.heaviest_hit = (fight.heaviest_hit / old_full * new_full).min(new_full);
            }
        }
    }

    /// Has it think at once, and look again at its course and its plans.
    pub fn outdate(&mut self) {
        (self.outdated, self.wake_at) = (true, Tick(0));
    }

    /// Where its present journey ends.
    pub(crate) fn destination(&self) -> Vec2 {
        self.way.as_ref().filter(|way| !way.is_over()).map_or(self.motion.to().truncate(), |way| way.goal)
    }

    pub(crate) fn instruction(&self) -> Option<Instruction> {
        Some(self.duty.as_ref()?.errand?.instruction)
    }

    #[inline]
    pub(crate) fn stance(&self, rules: &Rules) -> Stance {
        let brains = match &self.memory {
            None => self.state(rules).stance,
            Some(memory) => memory.stance(self.archetype(rules)),
        };
        match brains {
            _ if self.is_evading() => Stance::Returning,
            // An order has its legs, so it is not going home whatever its brain thinks.
            Stance::Returning if self.instruction().is_some() => Stance::Calm,
            _ => brains,
        }
    }

    /// Whether its region has to keep running for its sake.
    #[inline]
    pub(crate) fn is_restless(&self, rules: &Rules) -> bool {
        let has_errand = |duty: &Duty| {
            duty.shot.is_some()
                || duty.errand.is_some_and(|it| it.instruction != Instruction::Stay || it.fail_at.is_some())
        };
        self.archetype(rules).always_awake
            || self.is_alive()
                && (self.stance(rules) != Stance::Calm
                    || self.fight.as_deref().is_some_and(Fight::is_unsettled)
                    || self.duty.as_deref().is_some_and(has_errand))
    }

    /// Tells its turn in any period that divides [`BUCKETS`].
    pub(crate) fn bucket(&self) -> u8 {
        (mix(self.id.0) % u64::from(BUCKETS)) as u8
    }

    /// The first tick from `from` on that is its turn, when it gets one turn in `period`.
    /// Turns come from the id, so they are spread evenly and survive a handoff.
    pub(crate) fn turn(&self, from: Tick, period: u32) -> Tick {
        let period = u64::from(period);
        let (own, passed) = (mix(self.id.0) % period, from.0 % period);
        Tick(from.0 + if own >= passed { own - passed } else { own + period - passed })
    }
}

/// What an NPC plays and since when, given what its brain would have it play.
fn overruled(fight: &Fight, archetype: &Archetype, (plays, since): (u16, Tick)) -> (u16, Tick) {
    match fight.shown {
        _ if fight.controls.is_helpless() => (archetype.plays_stunned, since),
        _ if fight.evading.is_some() => (archetype.plays_returning, since),
        Some(shown) => match archetype.ability(shown.ability).and_then(|ability| ability.plays) {
            Some(ability) if shown.until.is_some() => (ability, shown.since),
            _ => (plays, since.max(shown.since)),
        },
        None => (plays, since),
    }
}
