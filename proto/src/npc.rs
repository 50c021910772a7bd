//! Describes an NPC's replicated state to game servers.

use throng_spatial::{Facing, ReplicatedCombat, ReplicatedState, Shape, SpaceId, Target, Telegraph, Tick};

use crate::game::{self, telegraph, who};

impl game::Npc {
    /// Describes an NPC at `now`. The caller fills in its archetype, action and blackboard, which need name tables.
    pub fn new<B>(id: u64, space: SpaceId, state: &ReplicatedState<B>, now: Tick) -> game::Npc {
        let facing = state.facing.map_or_else(|| state.motion.direction(), Facing::direction);
        game::Npc {
            id,
            life: state.life,
            health: state.health,
            space: space.0,
            position: Some(state.motion.position(now).into()),
            destination: Some(state.motion.to().into()),
            speed: state.motion.speed().metres_per_second(),
            action_tick: state.animation_since.0,
            facing: Some(facing.extend(0.0).into()),
            ..game::Npc::default()
        }
    }

    /// Adds the NPC's target, telegraphs and modifiers. The functions give the name at an index.
    pub fn with_combat(
        self,
        combat: &ReplicatedCombat,
        action_name: impl Fn(u16) -> String,
        modifier_name: impl Fn(u16) -> String,
    ) -> game::Npc {
        let target = combat.target.map(|target| match target {
            Target::Player(player) => who::Kind::Player(player.0),
            Target::Npc(npc, life) => who::Kind::Npc(game::Life { npc: npc.0, life }),
        });
        let modifiers = combat.modifiers.iter().map(|active| game::ActiveModifier {
            name: modifier_name(active.modifier),
            stacks: active.stacks.into(),
            end_tick: active.ends_at.map(|tick| tick.0),
        });
        game::Npc {
            target: target.map(|kind| game::Who { kind: Some(kind) }),
            telegraphs: combat.telegraphs.iter().map(|it| describe(it, action_name(it.action))).collect(),
            modifiers: modifiers.collect(),
            ..self
        }
    }
}

fn describe(telegraph: &Telegraph, action: String) -> game::Telegraph {
    let shape = match telegraph.area.shape {
        Shape::Cone { length_m, angle } => {
            telegraph::Shape::Cone(telegraph::Cone { length: length_m, degrees: angle.to_degrees() })
        }
        Shape::Line { length_m, width_m } => {
            telegraph::Shape::Line(telegraph::Line { length: length_m, width: width_m })
        }
        Shape::Circle { radius_m } => telegraph::Shape::Circle(telegraph::Circle { radius: radius_m }),
    };
    game::Telegraph {
        action,
        origin: Some(telegraph.area.origin.into()),
        direction: Some(telegraph.area.direction.extend(0.0).into()),
        shape: Some(shape),
        start_tick: telegraph.starts_at.0,
        lands_tick: telegraph.lands_at.0,
        end_tick: telegraph.ends_at.0,
        helpful: telegraph.is_helpful,
    }
}
