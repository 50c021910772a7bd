//! `ThrongEntity`, and the changes of one entity that become signals.

use std::collections::VecDeque;

use godot::prelude::*;
use throng_client::{Action, Entity, EntityId, FactValue, Tick, Vitals, WorldTime};

use super::frame::SharedFrame;
use super::pose::Pose;
use super::telegraph::ThrongTelegraph;
use crate::convert::godot_id;

/// More than can begin within the delay of drawing. The oldest action is dropped for another.
const MAX_UPCOMING_ACTIONS: usize = 16;

pub enum Change {
    ActionStarted(StringName),
    Health(f32),
    Respawned,
    TelegraphBegan(Gd<ThrongTelegraph>),
    TelegraphEnded(Gd<ThrongTelegraph>),
}

/// An NPC or a player in a `ThrongClient`'s view. It keeps its last state once it has left the view.
#[derive(GodotClass)]
#[class(no_init, base = RefCounted)]
pub struct ThrongEntity {
    /// The id of the NPC or of the player. An NPC and a player may have the same id.
    #[var(no_set)]
    id: i64,
    /// Whether this is a player rather than an NPC.
    #[var(no_set)]
    is_player: bool,
    /// The NPC's archetype. Empty for a player.
    #[var(no_set)]
    pub(super) archetype: StringName,
    /// The instance of the entity's scene, or null if it has no scene.
    #[var(get, no_set)]
    node: PhantomVar<Option<Gd<Node3D>>>,
    /// Where the entity is drawn in this frame.
    #[var(get, no_set)]
    transform: PhantomVar<Transform3D>,
    /// The action that the NPC is drawn doing, such as `chase`. Empty for a player.
    #[var(get, no_set)]
    action: PhantomVar<StringName>,
    /// The seconds since the action began.
    #[var(get, no_set)]
    action_time: PhantomVar<f32>,
    /// For a player, the `action` that the game server reports.
    #[var(get, no_set)]
    action_number: PhantomVar<u16>,
    /// For a player, the `archetype` that the game server reports.
    #[var(get, no_set)]
    archetype_number: PhantomVar<u16>,
    /// From 0, which is dead, to 1.
    #[var(get, no_set)]
    health: PhantomVar<f32>,
    /// Rises at each respawn.
    #[var(get, no_set)]
    life: PhantomVar<u32>,
    pub(super) instance: Option<Gd<Node3D>>,
    state: Entity,
    frame: SharedFrame,
    shown_vitals: Vitals,
    shown_action: Action,
    /// Actions that have arrived, and that the render time has yet to reach.
    upcoming_actions: VecDeque<Action>,
    /// Each with its start and its action, which identify the telegraph.
    telegraphs: Vec<((Tick, u16), Gd<ThrongTelegraph>)>,
    base: Base<RefCounted>,
}

#[godot_api]
impl ThrongEntity {
    /// The entity is now drawn doing `action`, which may be the same action again.
    #[signal]
    fn action_started(action: StringName);

    /// `health` has changed. A crash of a node can undo a health of 0: only `died` is final.
    #[signal]
    fn health_changed(health: f32);

    /// The NPC has begun to wind up an attack that has a shape.
    #[signal]
    fn telegraph_began(telegraph: Gd<ThrongTelegraph>);

    /// The NPC has died. `killer` is a player's id, or 0.
    #[signal]
    fn died(killer: i64);

    /// The entity has begun a new life.
    #[signal]
    fn respawned();

    /// The id of the player that the NPC is fighting, or 0.
    #[func]
    fn get_target_player(&self) -> i64 {
        if let Some(EntityId::Player(player)) = self.state.target() { godot_id(player.0) } else { 0 }
    }

    /// The id of the NPC that the NPC is fighting, or 0.
    #[func]
    fn get_target_npc(&self) -> i64 {
        if let Some(EntityId::Npc(npc)) = self.state.target() { godot_id(npc.0) } else { 0 }
    }

    /// The stacks of each of the NPC's public modifiers.
    #[func]
    fn get_modifiers(&self) -> Dictionary<StringName, u8> {
        let names = &self.frame.borrow().modifiers;
        self.state.modifiers().iter().map(|active| (names.name(active.modifier), active.stacks)).collect()
    }

    /// The NPC's public variables. Each is a bool, a float, or a player's id, with 0 for nobody.
    #[func]
    fn get_facts(&self) -> Dictionary<StringName, Variant> {
        let names = &self.frame.borrow().facts;
        let value = |value| match value {
            FactValue::Flag(flag) => flag.to_variant(),
            FactValue::Number(number) => number.to_variant(),
            FactValue::Player(player) => player.map_or(0, |player| godot_id(player.0)).to_variant(),
        };
        let facts = self.state.blackboard().into_iter().flat_map(|blackboard| &blackboard.facts);
        facts.map(|fact| (names.name(fact.index), value(fact.value))).collect()
    }

    #[func]
    fn get_node(&self) -> Option<Gd<Node3D>> {
        self.instance.as_ref().filter(|node| node.is_instance_valid()).cloned()
    }

    #[func]
    pub(super) fn get_transform(&self) -> Transform3D {
        self.pose().transform_at(self.frame.borrow().render_time)
    }

    #[func]
    fn get_action(&self) -> StringName {
        if self.is_player {
            StringName::default()
        } else {
            self.frame.borrow().actions.name(self.shown_action.index)
        }
    }

    #[func]
    fn get_action_time(&self) -> f32 {
        self.frame.borrow().seconds_since(self.shown_action.since).max(0.0)
    }

    #[func]
    fn get_action_number(&self) -> u16 {
        self.shown_action.index
    }

    #[func]
    fn get_archetype_number(&self) -> u16 {
        self.state.vitals().archetype
    }

    #[func]
    fn get_health(&self) -> f32 {
        self.pose().health
    }

    #[func]
    fn get_life(&self) -> u32 {
        self.state.vitals().life
    }
}

impl ThrongEntity {
    pub fn create(state: &Entity, frame: &SharedFrame) -> Gd<ThrongEntity> {
        let (id, is_player, archetype) = match state.id() {
            EntityId::Npc(npc) => (npc.0, false, frame.borrow().archetypes.name(state.vitals().archetype)),
            EntityId::Player(player) => (player.0, true, StringName::default()),
        };
        Gd::from_init_fn(|base| ThrongEntity {
            id: godot_id(id),
            is_player,
            archetype,
            node: PhantomVar::default(),
            transform: PhantomVar::default(),
            action: PhantomVar::default(),
            action_time: PhantomVar::default(),
            action_number: PhantomVar::default(),
            archetype_number: PhantomVar::default(),
            health: PhantomVar::default(),
            life: PhantomVar::default(),
            instance: None,
            state: state.clone(),
            frame: frame.clone(),
            shown_vitals: state.vitals(),
            shown_action: state.action(),
            upcoming_actions: VecDeque::from([state.action()]),
            telegraphs: Vec::new(),
            base,
        })
    }

    pub fn pose(&self) -> Pose {
        Pose::new(&self.state, self.shown_action, self.frame.borrow().render_time)
    }

    pub fn has_archetype_of(&self, state: &Entity) -> bool {
        self.state.vitals().archetype == state.vitals().archetype
    }

    pub fn set_state(&mut self, state: &Entity) {
        if state.action() != self.state.action() {
            if self.upcoming_actions.len() == MAX_UPCOMING_ACTIONS {
                self.upcoming_actions.pop_front();
            }
            self.upcoming_actions.push_back(state.action());
        }
        self.state.clone_from(state);
    }

    /// Reports the changes that are due in this frame. Returns whether a later frame may have more.
    pub fn advance(&mut self, mut report: impl FnMut(Change)) -> bool {
        let (render_time, vitals) = (self.frame.borrow().render_time, self.state.vitals());
        let before = std::mem::replace(&mut self.shown_vitals, vitals);
        if vitals.life != before.life {
            report(Change::Respawned);
        }
        if vitals.health != before.health {
            report(Change::Health(self.get_health()));
        }
        let is_due = |action: &mut Action| WorldTime::from(action.since) <= render_time;
        while let Some(action) = self.upcoming_actions.pop_front_if(is_due) {
            self.shown_action = action;
            report(Change::ActionStarted(self.get_action()));
        }
        self.advance_telegraphs(&mut report);
        !self.upcoming_actions.is_empty()
            || !self.telegraphs.is_empty()
            || self.state.telegraphs().next().is_some()
    }

    /// Telegraphs follow world time, so that a player who leaves a shape before it is full has dodged.
    fn advance_telegraphs(&mut self, report: &mut impl FnMut(Change)) {
        let frame = self.frame.borrow();
        let mut ended = std::mem::take(&mut self.telegraphs);
        for telegraph in self.state.telegraphs_at(frame.world_time) {
            let key = (telegraph.starts_at, telegraph.action);
            let mut object = match ended.iter().position(|(known, _)| *known == key) {
                Some(index) => ended.swap_remove(index).1,
                None => {
                    let object = ThrongTelegraph::create(&telegraph, frame.actions.name(telegraph.action));
                    report(Change::TelegraphBegan(object.clone()));
                    object
                }
            };
            object.bind_mut().update(&telegraph);
            self.telegraphs.push((key, object));
        }
        ended.into_iter().for_each(|(_, object)| report(Change::TelegraphEnded(object)));
    }

    pub fn end_telegraphs(&mut self) -> impl Iterator<Item = Change> {
        self.telegraphs.drain(..).map(|(_, object)| Change::TelegraphEnded(object))
    }
}
