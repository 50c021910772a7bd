use std::sync::Arc;

use throng_spatial::{PlayerId, Tick, Vec2};

use crate::{CommandId, Control, Who};

/// What binds an NPC that was summoned, spawned, fired or given an order. Most have none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Duty {
    /// Whose pet it is, if its archetype has no variable for that.
    pub owner: Option<PlayerId>,
    /// The member of its group that summoned it.
    pub summoner: Option<u16>,
    pub expires_at: Option<Tick>,
    /// The way that it flies. Zero leaves that to its spawner.
    pub heading: Vec2,
    pub errand: Option<Errand>,
    pub shot: Option<Shot>,
}

/// An order that is being carried out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Errand {
    pub command: CommandId,
    pub instruction: Instruction,
    pub fail_at: Option<Tick>,
    /// The region has not heard of whom it names, and it ends then.
    pub unheard: Option<Tick>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Instruction {
    Follow(PlayerId),
    Stay,
    Attack(Who),
    GoTo(Vec2),
}

/// What a projectile carries.
#[derive(Clone, Debug, PartialEq)]
pub struct Shot {
    pub shooter: Option<Who>,
    /// The player who is credited: the shooter, or its owner.
    pub credit: Option<PlayerId>,
    /// It hits this one whatever their faction.
    pub aimed_at: Option<Who>,
    /// The archetype whose faction decides who else it hits.
    pub side: u16,
    pub ability: Arc<str>,
    pub damage: f32,
    pub controls: Vec<Control>,
}
