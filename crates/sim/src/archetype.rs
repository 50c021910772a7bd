//! A kind of NPC.

use throng_spatial::{Speed, Vec2};

use crate::{Ability, Action, Immunities, Key, Machine, Pace, Script, Variable};

#[derive(Clone, Debug)]
pub struct Archetype {
    pub name: String,
    /// One of [`crate::Rules::factions`].
    pub faction: u8,
    /// Some archetype's faction is an enemy of its own, so it has to look round for NPCs.
    pub hunts: bool,
    /// Full health. Above 0.
    pub health: f32,
    pub walk: Speed,
    pub run: Speed,
    /// How far it keeps from walls and from other NPCs.
    pub radius_m: f32,
    pub keeps_apart: bool,
    /// The sides of what projectiles and touches collide with.
    pub box_m: Vec2,
    pub sight_m: f32,
    pub cone: Option<Cone>,
    /// How far above or below its own floor it sees. With `None`, heights above the ground are ignored.
    pub sight_height_m: Option<f32>,
    /// How far from home a fight may take it. It may be infinite.
    pub leash_m: f32,
    pub leash: Leash,
    /// How far from home it wanders.
    pub wander_m: f32,
    /// How long a hit on its group keeps it on the attacker, in sight or not.
    pub alert_ticks: u32,
    /// How far its calls for help carry. 0 if it makes none.
    pub help_m: f32,
    /// The share by which a rival's threat must pass its target's.
    pub threat_margin: f32,
    /// The share of healing that counts as threat.
    pub healing_threat: f32,
    /// It goes for the nearest enemy that it perceives, whoever has the most threat.
    pub prefers_nearest: bool,
    pub immunities: Immunities,
    /// In the order in which they are tried. The plain attack, if it has one, is last.
    pub abilities: Vec<Ability>,
    pub script: Script,
    /// How long its corpse stays in view, unless it respawns first.
    pub corpse_ticks: u32,
    pub lifetime_ticks: Option<u32>,
    /// A projectile has no use for its brain.
    pub projectile: Option<Projectile>,
    pub touch: Option<Touch>,
    /// Keeps its region running with no player near.
    pub always_awake: bool,
    /// Pauses when its node is overloaded.
    pub minion: bool,
    /// What clients are shown while the runtime overrules its brain: indexes into the world's action names.
    pub plays_stunned: u16,
    pub plays_returning: u16,
    /// The main layer.
    pub machine: Machine,
    pub combat: Option<Machine>,
    pub variables: Vec<Variable>,
    /// The variable that holds the player whose pet it is.
    pub owner: Option<u8>,
    /// False for a plain state machine, whose NPCs are smaller and think faster.
    pub needs_memory: bool,
}

/// Where it can see, if not all round.
#[derive(Clone, Copy, Debug)]
pub struct Cone {
    /// Of half the cone's angle.
    pub cosine: f32,
    /// It notices whatever is this near, in any direction.
    pub near_m: f32,
}

#[derive(Clone, Copy, Debug)]
pub struct Leash {
    /// How long a hit on its group lets it fight on beyond the leash.
    pub renew_ticks: u32,
    /// How long it puts up with a target that it cannot get at.
    pub unreachable_ticks: Option<u32>,
    /// Its group gives up together.
    pub shared: bool,
    /// It is restored after a fight, and cannot be hurt on its way home.
    pub resets: bool,
    pub pace: Pace,
}

#[derive(Clone, Copy, Debug)]
pub struct Projectile {
    pub damage: f32,
}

/// What happens when its box meets a player's.
#[derive(Clone, Copy, Debug)]
pub struct Touch {
    pub damage: f32,
    pub dies: bool,
    pub every_ticks: u32,
}

impl Archetype {
    /// The names of [`crate::Appearance::public_facts`], in order.
    pub fn public_facts(&self) -> impl Iterator<Item = &str> {
        self.variables.iter().filter(|variable| variable.public).map(|variable| variable.name.as_str())
    }

    pub fn reads_world_facts(&self) -> bool {
        self.layers().any(|machine| machine.reads_world_facts())
    }

    /// The ability whose range it closes to: the plain attack, or else its first that is aimed at an opponent.
    pub fn main_ability(&self) -> Option<&Ability> {
        let plain = self.abilities.last().filter(|ability| ability.is_plain);
        plain.or_else(|| self.abilities.iter().find(|ability| ability.aim.is_hostile()))
    }

    pub(crate) fn ability(&self, key: Key) -> Option<&Ability> {
        self.abilities.iter().find(|ability| ability.key == key)
    }

    /// Whether any part of its brain has such an action.
    pub(crate) fn ever(&self, is_such: impl Fn(Action) -> bool) -> bool {
        self.layers().flat_map(|machine| &machine.tables().tasks).any(|task| is_such(task.action))
    }

    pub(crate) fn speed(&self, pace: Pace) -> Speed {
        match pace {
            Pace::Walk => self.walk,
            Pace::Run => self.run,
        }
    }

    pub(crate) fn layers(&self) -> impl Iterator<Item = &Machine> {
        std::iter::once(&self.machine).chain(&self.combat)
    }

    pub(crate) fn layer(&self, index: usize) -> &Machine {
        self.combat.as_ref().filter(|_| index > 0).unwrap_or(&self.machine)
    }
}
