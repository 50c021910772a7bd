//! Archetypes: the kinds of NPC.

use throng_spatial::{Speed, Vec2};
use throng_terrain::{Terrain, Walker};

use crate::defs::ability::Ability;
use crate::defs::control::Immunities;
use crate::defs::machine::StateMachine;
use crate::defs::modifier::Protection;
use crate::defs::name_hash::NameHash;
use crate::defs::script::Script;
use crate::defs::task::{Movement, Pace};
use crate::defs::variable::Variable;

#[derive(Clone, Debug)]
pub struct Archetype {
    /// A variant has the name of the archetype that it is compiled from: see [`crate::Rules::variants`].
    pub name: String,
    /// The index of the archetype that the world defines under `name`. Except in a variant, that is this archetype.
    pub named_index: u16,
    /// A hash of the `overrides` that a variant is compiled with. 0 if the archetype is no variant.
    pub overrides_hash: u64,
    /// A hash of the text that defines the archetype, which shows whether a push changes it.
    pub definition_hash: u64,
    /// An index into [`crate::Rules::factions`].
    pub faction: u8,
    /// The NPC has to scan for other NPCs as well as players, because some archetype's faction is its enemy, or because
    /// its brain uses [`crate::Anchor::Nearest`].
    pub scans_npcs: bool,
    /// Above 0. A spawner may override the health, so use [`crate::Npc::full_health`] for an NPC.
    pub health: f32,
    pub walk: Speed,
    pub run: Speed,
    /// How fast a standing NPC turns, in [`throng_spatial::Facing`]'s steps a second. At least 1.
    pub turn_steps_per_s: u32,
    /// The distance that the NPC keeps from walls and from other NPCs.
    pub radius_m: f32,
    pub keeps_apart: bool,
    /// No NPC walks through this one, and it walks through no NPC or player. A solid NPC also keeps apart.
    pub is_solid: bool,
    /// For each map, the cost of a metre on each surface of its level. A missing cost is 1, and an infinite cost forbids.
    pub costs: Vec<Vec<f32>>,
    /// The NPC may cross a level's links.
    pub uses_links: bool,
    /// The size of the box that projectiles and touches collide with.
    pub box_m: Vec2,
    pub sight_m: f32,
    /// The longest sight that modifiers can give the NPC: see [`crate::Modifier::max_sight_m`].
    pub max_sight_m: f32,
    /// The NPC hears no noise that is farther away. May be infinite, and is 0 for a deaf NPC.
    pub hearing_m: f32,
    pub cone: Option<SightCone>,
    /// How far above or below its own floor the NPC sees. With `None`, heights above the ground are ignored.
    pub sight_height_m: Option<f32>,
    /// How far from home the NPC may go in combat. May be infinite.
    pub leash_m: f32,
    pub leash: Leash,
    /// How far from home the NPC wanders.
    pub wander_m: f32,
    /// How long the NPC keeps an attacker as an opponent after a hit on its group, in sight or not.
    pub alert_ticks: u32,
    /// The range of the NPC's calls for help. 0 if it makes none.
    pub help_m: f32,
    /// The fraction by which a rival's threat must exceed the target's before the NPC switches target.
    pub threat_margin: f32,
    /// The fraction of healing that counts as threat.
    pub healing_threat: f32,
    /// The NPC targets the nearest enemy that it perceives, whoever has the most threat.
    pub prefers_nearest: bool,
    /// Each weight with a bit for each faction that has it, heaviest first. Weights are above 0, and every faction has
    /// one. Empty if all targets weigh the same.
    pub target_weights: Vec<(f32, u64)>,
    pub protection: Protection,
    pub immunities: Immunities,
    /// In the order in which they are tried. The plain attack, if there is one, is last.
    pub abilities: Vec<Ability>,
    pub script: Script,
    /// How long the corpse stays in view, unless the NPC respawns first.
    pub corpse_ticks: u32,
    pub lifetime_ticks: Option<u32>,
    /// Set if the archetype is a projectile, which never runs its brain.
    pub projectile: Option<Projectile>,
    pub touch: Option<Touch>,
    pub breach: Option<Breach>,
    /// The NPC keeps its region running with no player near.
    pub always_awake: bool,
    /// The NPC pauses when its node is overloaded.
    pub minion: bool,
    /// The animations shown while the runtime overrides the brain: indexes into the world's action names.
    pub stunned_animation: u16,
    pub returning_animation: u16,
    pub walking_animation: u16,
    pub idle_animation: u16,
    /// Shown at each hit on an obstacle, and names the telegraph of a plain attack that has a shape.
    pub attack_animation: u16,
    /// The main layer.
    pub machine: StateMachine,
    pub combat: Option<StateMachine>,
    pub variables: Vec<Variable>,
    /// The index of the variable that holds a pet's owner.
    pub owner: Option<u8>,
    /// False for a plain state machine, whose NPCs are smaller and think faster.
    pub needs_brain_state: bool,
    pub role: CombatRole,
}

/// How an archetype fights, which follows from its brain and its abilities.
#[derive(Clone, Copy, Debug)]
pub struct CombatRole {
    /// The index of [`Archetype::main_ability`].
    main_ability: Option<u8>,
    /// The brain can go after a target.
    pub(crate) pursues: bool,
    /// The brain can use abilities.
    pub(crate) attacks: bool,
    /// The brain runs from targets and never attacks them.
    pub is_prey: bool,
    /// The brain can turn the NPC, which therefore does not turn back to its heading by itself.
    pub(crate) turns: bool,
}

impl CombatRole {
    pub fn of<'a>(layers: impl Iterator<Item = &'a StateMachine>, abilities: &[Ability]) -> CombatRole {
        let actions: Vec<_> =
            layers.flat_map(|machine| &machine.tables().tasks).map(|task| task.action).collect();
        let has = |movement| actions.iter().any(|action| action.movement == movement);
        let hostile = || (0..).zip(abilities).filter(|(_, ability)| ability.selector.is_hostile());
        let main_ability = if has(Movement::Approach) && !has(Movement::Chase) {
            hostile().min_by(|(_, a), (_, b)| b.range_m.total_cmp(&a.range_m))
        } else {
            hostile().find(|(_, ability)| ability.is_plain).or(hostile().next())
        };
        let attacks = actions.iter().any(|action| action.attacks);
        CombatRole {
            main_ability: main_ability.map(|(index, _)| index),
            pursues: has(Movement::Chase) || has(Movement::Approach),
            attacks,
            is_prey: has(Movement::Escape) && !attacks,
            turns: has(Movement::Turn),
        }
    }
}

/// The field of view of an NPC that cannot see in all directions.
#[derive(Clone, Copy, Debug)]
pub struct SightCone {
    /// The cosine of half the cone's angle.
    pub cosine: f32,
    /// Within this distance the NPC sees in every direction.
    pub near_m: f32,
}

#[derive(Clone, Copy, Debug)]
pub struct Leash {
    /// How long a hit on its group lets the NPC keep fighting beyond the leash.
    pub renew_ticks: u32,
    /// How long the target may stay unreachable before the NPC evades.
    pub unreachable_ticks: Option<u32>,
    /// The whole group evades together.
    pub shared: bool,
    /// The NPC is reset after combat, and cannot be hurt on its way home.
    pub resets: bool,
    pub pace: Pace,
}

#[derive(Clone, Copy, Debug)]
pub struct Projectile {
    pub damage: f32,
}

/// What happens when the NPC's box touches a player's.
#[derive(Clone, Copy, Debug)]
pub struct Touch {
    pub damage: f32,
    pub dies: bool,
    pub every_ticks: u32,
}

/// How the NPC breaks the obstacles in its way.
#[derive(Clone, Copy, Debug)]
pub struct Breach {
    /// Above 0.
    pub damage: f32,
    /// At least 1.
    pub every_ticks: u32,
    /// How far the NPC could run in the time that it needs for one point of an obstacle's health.
    pub m_per_health: f32,
}

impl Breach {
    /// Names the cooldown and the animation of a hit on an obstacle. Logs store it, and it is no ability's hash.
    pub(crate) const NAME: NameHash = NameHash(1);
}

impl Archetype {
    /// The names of [`crate::PublicBlackboard::facts`], in order.
    pub fn public_facts(&self) -> impl Iterator<Item = &str> {
        self.variables.iter().filter(|variable| variable.public).map(|variable| variable.name.as_str())
    }

    /// The walking queries for an NPC of this archetype. `terrain` is that of the map with this index.
    #[inline]
    pub fn walker<'a>(&'a self, terrain: &'a Terrain, map: u16) -> Walker<'a> {
        let costs = self.costs.get(usize::from(map)).map_or(&[][..], Vec::as_slice);
        terrain.walker(self.radius_m).with_costs(costs).with_links(self.uses_links)
    }

    /// What a point of an obstacle's health adds to the cost of a path. Infinite if the NPC cannot breach.
    #[inline]
    pub(crate) fn breach_m_per_health(&self) -> f32 {
        self.breach.map_or(f32::INFINITY, |breach| breach.m_per_health)
    }

    pub fn reads_world_facts(&self) -> bool {
        self.layers().any(|machine| machine.reads_world_facts())
    }

    /// The ability whose range the NPC closes to: the plain attack, or else the first hostile ability. A brain that finds
    /// a line of fire and never chases closes to its longest range.
    #[inline]
    pub fn main_ability(&self) -> Option<&Ability> {
        self.abilities.get(usize::from(self.role.main_ability?))
    }

    /// Whether the NPC has any way to take part in a fight.
    pub(crate) fn is_armed(&self) -> bool {
        !self.abilities.is_empty() || self.touch.is_some()
    }

    /// How far a pet goes to defend its owner from an attacker that it cannot see.
    pub(crate) fn defence_m(&self) -> f32 {
        self.leash_m.min(60.0)
    }

    /// How far from the NPC's body its abilities can hit.
    pub(crate) fn ability_extent_m(&self) -> f32 {
        self.abilities.iter().map(Ability::extent_m).fold(0.0, f32::max)
    }

    pub(crate) fn target_weight(&self, faction: u8) -> f32 {
        let mut weights = self.target_weights.iter();
        weights.find(|(_, factions)| factions >> (faction % 64) & 1 == 1).map_or(1.0, |&(weight, _)| weight)
    }

    pub(crate) fn can_move(&self) -> bool {
        self.walk.max(self.run).0 > 0
    }

    pub fn ability(&self, name_hash: NameHash) -> Option<&Ability> {
        self.abilities.iter().find(|ability| ability.name_hash == name_hash)
    }

    pub(crate) fn speed(&self, pace: Pace) -> Speed {
        match pace {
            Pace::Walk => self.walk,
            Pace::Run => self.run,
        }
    }

    pub(crate) fn layers(&self) -> impl Iterator<Item = &StateMachine> {
        std::iter::once(&self.machine).chain(&self.combat)
    }

    pub(crate) fn layer(&self, index: usize) -> &StateMachine {
        self.combat.as_ref().filter(|_| index > 0).unwrap_or(&self.machine)
    }
}
