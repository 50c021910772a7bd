//! The action table: everything that a brain can choose to do.
//!
//! To add an action, add a row. The world compiler, the schema and the reference all read this table.

use throng_spatial::{Tick, Vec2};

use crate::defs::task::{
    Action, ActionArgument, ActionDef, Movement, Pace, Precondition, SpotArea, Stance, Task,
};
use crate::output::CancelReason;
use crate::state::layer::Status;
use crate::think::casting::{cancel_cast, current_cast, use_ability, use_any_ability};
use crate::think::context::ThinkCtx;
use crate::think::fleeing::flee;
use crate::think::flight::fly;
use crate::think::hearing::{
    bolt, investigate, investigate_status, noise_deadline, noise_direction, noise_status,
    stop_answering_noise,
};
use crate::think::home::halt_route;
use crate::think::homing::{go_home, is_home, wander};
use crate::think::locomotion::{has_arrived, is_movement_overridden, stand};
use crate::think::patrol::follow_route;
use crate::think::pursuit::{chase, keep_pace};
use crate::think::reach::{attack_ready_at, is_target_in_range, target_distance_m};
use crate::think::threat::alert;
use crate::think::travel::{
    face_direction, face_status, go_to_deadline, go_to_place, go_to_status, route_deadline, route_status,
    stop_going_to, stop_taking_route, task_route, walk_route,
};

/// How often a member that stands still checks its place in a moving formation.
const ROUTE_CHECK_S: f32 = 0.5;

pub struct ActionRow {
    def: ActionDef,
    /// Called once, when the brain chooses the action.
    pub start: fn(&mut ThinkCtx),
    /// Uses abilities, at each think.
    pub attack: fn(&mut ThinkCtx, &Task),
    /// Moves the NPC, at each think in which the action controls movement. The flag is true in the first such think.
    pub update: fn(&mut ThinkCtx, bool),
    /// Whether the action has succeeded or failed, even before it starts. The flag says whether the action controls movement.
    pub status: fn(&ThinkCtx, &Task, bool) -> Status,
    /// The direction to which the action turns a standing NPC.
    pub faces: Option<fn(&ThinkCtx, &Task) -> Option<Vec2>>,
    /// When the action next needs a think. A past tick means never.
    pub deadline: fn(&ThinkCtx, &Task) -> Tick,
    /// Called when the action ends or loses control of movement.
    pub stop: fn(&mut ThinkCtx, &Task),
}

/// The defaults of a calm action.
const CALM: ActionDef = ActionDef {
    name: "",
    meaning: "",
    pace: Pace::Walk,
    stance: Stance::Calm,
    plays: None,
    distance_m: None,
    moves: true,
    needs: Precondition::Nothing,
    attacks: false,
    movement: Movement::Other,
    spot_area: None,
    argument: None,
    is_external: false,
};

/// The defaults of an action that is aimed at the target.
const COMBAT: ActionDef =
    ActionDef { pace: Pace::Run, stance: Stance::Combat, needs: Precondition::Target, ..CALM };

/// The default functions: the NPC stands for ever.
const STANDS: ActionRow = ActionRow {
    def: CALM,
    start: |_| {},
    attack: |_, _| {},
    update: |ctx, _| stand(ctx),
    status: |_, _, _| Status::Running,
    faces: None,
    deadline: |_, _| Tick::NEVER,
    stop: |_, _| {},
};

static ACTIONS: &[ActionRow] = &[
    ActionRow {
        def: ActionDef {
            name: "stand",
            meaning: "Stands still.",
            plays: Some("idle"),
            movement: Movement::Idle,
            ..CALM
        },
        ..STANDS
    },
    ActionRow {
        def: ActionDef {
            name: "wait",
            meaning: "Does nothing, and lets another action move it.",
            moves: false,
            ..CALM
        },
        ..STANDS
    },
    ActionRow {
        def: ActionDef {
            name: "patrol",
            meaning: "Walks to a random point near home, and succeeds there. With a route, follows the route endlessly.",
            plays: Some("patrol"),
            spot_area: Some(SpotArea::Home),
            ..CALM
        },
        update: patrol,
        status: |ctx, _, moves| {
            Status::success_if(
                moves && has_arrived(ctx) && ctx.route().is_none() && !is_movement_overridden(ctx),
            )
        },
        deadline: patrol_deadline,
        stop: |ctx, _| halt_route(ctx),
        ..STANDS
    },
    ActionRow {
        def: ActionDef {
            name: "go_home",
            meaning: "Goes home, running if it has a route. Succeeds within `wander` of home.",
            stance: Stance::Returning,
            plays: Some("returning"),
            ..CALM
        },
        update: go_home,
        status: |ctx, _, _| Status::success_if(is_home(ctx)),
        deadline: |ctx, _| ctx.npc().motion.arrival(),
        ..STANDS
    },
    ActionRow {
        def: ActionDef {
            name: "go_to",
            meaning: "Goes `to` a [place](../designer/places.md), and succeeds within `distance` of it. Fails if the place is unknown or cut off.",
            plays: Some("patrol"),
            distance_m: Some(0.0),
            movement: Movement::Travel,
            argument: Some(ActionArgument::Place),
            ..CALM
        },
        update: |ctx, _| go_to_place(ctx),
        status: go_to_status,
        deadline: go_to_deadline,
        stop: stop_going_to,
        ..STANDS
    },
    ActionRow {
        def: ActionDef {
            name: "take_route",
            meaning: "Follows that `route` from where it left off. Succeeds at the end of a one-way route. Fails if the next waypoint is cut off.",
            plays: Some("patrol"),
            movement: Movement::Travel,
            argument: Some(ActionArgument::Route),
            ..CALM
        },
        update: |ctx, _| match ctx.task.and_then(|task| task_route(ctx, task)) {
            Some(route) => walk_route(ctx, route),
            None => stand(ctx),
        },
        status: |ctx, task, _| {
            task_route(ctx, task).map_or(Status::Failure, |route| route_status(ctx, route))
        },
        deadline: |ctx, _| route_deadline(ctx),
        stop: stop_taking_route,
        ..STANDS
    },
    ActionRow {
        def: ActionDef {
            name: "face",
            meaning: "Stands and turns `to` a place, by default the target. Succeeds once it faces the place, or with `for`, after that long.",
            plays: Some("idle"),
            movement: Movement::Turn,
            argument: Some(ActionArgument::Place),
            ..CALM
        },
        status: |ctx, task, _| face_status(ctx, task),
        faces: Some(face_direction),
        ..STANDS
    },
    ActionRow {
        def: ActionDef {
            name: "investigate",
            meaning: "Goes to the noise that it has heard, within its leash, and then forgets the noise. Fails without a noise.",
            plays: Some("patrol"),
            ..CALM
        },
        update: investigate,
        status: |ctx, _, moves| investigate_status(ctx, moves),
        faces: Some(|ctx, _| noise_direction(ctx)),
        deadline: |ctx, _| noise_deadline(ctx),
        stop: |ctx, _| stop_answering_noise(ctx),
        ..STANDS
    },
    ActionRow {
        def: ActionDef {
            name: "bolt",
            meaning: "Runs up to 16 m from the noise that it has heard, and then forgets the noise. Fails without a noise.",
            pace: Pace::Run,
            plays: Some("fleeing"),
            ..CALM
        },
        update: bolt,
        status: |ctx, _, moves| noise_status(ctx, moves),
        deadline: |ctx, _| noise_deadline(ctx),
        stop: |ctx, _| stop_answering_noise(ctx),
        ..STANDS
    },
    ActionRow {
        def: ActionDef {
            name: "follow",
            meaning: "Stays within `distance` of `who`: `owner` (the default), `leader`, `target` or a variable.",
            pace: Pace::Run,
            plays: Some("follow"),
            distance_m: Some(3.0),
            needs: Precondition::Anchor,
            spot_area: Some(SpotArea::Anchor),
            ..CALM
        },
        ..STANDS
    },
    ActionRow {
        def: ActionDef {
            name: "chase",
            meaning: "Pursues the target, using abilities but not the plain attack.",
            plays: Some("chase"),
            attacks: true,
            movement: Movement::Chase,
            ..COMBAT
        },
        attack: |ctx, _| use_any_ability(ctx, false),
        update: |ctx, _| chase(ctx),
        ..STANDS
    },
    ActionRow {
        def: ActionDef {
            name: "flee",
            meaning: "Runs from the target. If cornered, slips past or strikes back.",
            plays: Some("fleeing"),
            movement: Movement::Escape,
            spot_area: Some(SpotArea::AwayFromTarget),
            ..COMBAT
        },
        attack: fight_back,
        update: |ctx, _| flee(ctx),
        ..STANDS
    },
    ActionRow {
        def: ActionDef {
            name: "keep_away",
            meaning: "Runs from the target, and succeeds at `distance`.",
            plays: Some("keep_away"),
            distance_m: Some(10.0),
            movement: Movement::Escape,
            spot_area: Some(SpotArea::AwayFromTarget),
            ..COMBAT
        },
        update: |ctx, _| flee(ctx),
        status: |ctx, task, _| Status::success_if(target_distance_m(ctx) >= task.distance_m),
        ..STANDS
    },
    ActionRow {
        def: ActionDef {
            name: "attack",
            meaning: "Uses an ability, or else the plain attack. Stands, unless it needs to keep pace for a blow.",
            plays: Some("attack"),
            attacks: true,
            ..COMBAT
        },
        update: |ctx, _| keep_pace(ctx, ctx.archetype.main_ability()),
        attack: |ctx, _| use_any_ability(ctx, true),
        deadline: |ctx, _| attack_ready_at(ctx),
        ..STANDS
    },
    ActionRow {
        def: ActionDef {
            name: "strike",
            meaning: "Attacks, but lets another action move it.",
            plays: Some("attack"),
            moves: false,
            attacks: true,
            ..COMBAT
        },
        attack: |ctx, _| use_any_ability(ctx, true),
        deadline: |ctx, _| attack_ready_at(ctx),
        ..STANDS
    },
    ActionRow {
        def: ActionDef {
            name: "use",
            meaning: "Uses that ability, which must be ready and have a victim. Succeeds when the ability lands.",
            needs: Precondition::Ability,
            attacks: true,
            ..COMBAT
        },
        attack: |ctx, task| task.ability.into_iter().for_each(|ability| use_ability(ctx, ability)),
        status: |ctx, task, moves| {
            Status::success_if(moves && ctx.combat().is_some_and(|combat| combat.landed == task.ability))
        },
        stop: stop_using,
        ..STANDS
    },
    ActionRow {
        def: ActionDef {
            name: "find_line_of_fire",
            meaning: "Approaches until the target is in range and in sight.",
            plays: Some("chase"),
            movement: Movement::Approach,
            ..COMBAT
        },
        update: |ctx, _| if is_target_in_range(ctx) { stand(ctx) } else { chase(ctx) },
        ..STANDS
    },
    ActionRow {
        def: ActionDef {
            name: "take_cover",
            meaning: "Hides from the target, within `distance`.",
            plays: Some("take_cover"),
            distance_m: Some(10.0),
            spot_area: Some(SpotArea::Cover),
            ..COMBAT
        },
        ..STANDS
    },
    ActionRow {
        def: ActionDef {
            name: "fly",
            meaning: "Goes straight along its `heading`. Vanishes, without dying, at a wall or the map's edge.",
            pace: Pace::Run,
            plays: Some("fly"),
            movement: Movement::Fly,
            ..CALM
        },
        update: |ctx, starting| {
            if starting || has_arrived(ctx) {
                fly(ctx)
            }
        },
        deadline: |ctx, _| ctx.npc().motion.arrival(),
        ..STANDS
    },
    ActionRow {
        def: ActionDef {
            name: "rally",
            meaning: "Alerts its group to its target, once.",
            plays: Some("rallying"),
            moves: false,
            ..COMBAT
        },
        start: rally,
        ..STANDS
    },
    ActionRow {
        def: ActionDef {
            name: "external",
            meaning: "Asks [the game server](../designer/brains.md#external-actions) to act, and waits for the reply.",
            moves: false,
            is_external: true,
            ..CALM
        },
        ..STANDS
    },
];

impl Action {
    pub fn all() -> impl Iterator<Item = Action> {
        (0..).zip(ACTIONS).map(|(row, action)| Action { row, def: &action.def })
    }

    /// # Panics
    /// If the table has no such action.
    pub fn named(name: &str) -> Action {
        Action::all().find(|action| action.name == name).expect("the action is in the table")
    }
}

/// The row that holds the functions of a task's action.
#[inline]
pub fn action_row(task: &Task) -> &'static ActionRow {
    &ACTIONS[usize::from(task.action.row)]
}

fn patrol(ctx: &mut ThinkCtx, starting: bool) {
    match ctx.route() {
        Some(route) => follow_route(ctx, route),
        None if starting => wander(ctx),
        None => {}
    }
}

fn patrol_deadline(ctx: &ThinkCtx, _: &Task) -> Tick {
    let (arrival, group) = (ctx.npc().walk_ends_at(), ctx.shared());
    match ctx.route() {
        // The member stands where the formation will pass, or waits for a door.
        Some(_) if arrival <= ctx.now && ctx.now < group.home.arrival() => {
            ctx.after(ROUTE_CHECK_S).min(group.home.arrival())
        }
        Some(_) if arrival <= ctx.now && ctx.is_leader() => group.depart_at.max(ctx.now.after(1)),
        _ => arrival,
    }
}

/// A cornered NPC that cannot get away uses its attacks, if its brain ever does.
fn fight_back(ctx: &mut ThinkCtx, _: &Task) {
    if ctx.archetype.role.attacks && ctx.combat().is_some_and(|combat| combat.cornered) && has_arrived(ctx) {
        use_any_ability(ctx, true);
    }
}

/// A shape that has been aimed still lands. Otherwise a dodge could let the NPC aim again at once.
fn stop_using(ctx: &mut ThinkCtx, task: &Task) {
    if current_cast(ctx).is_some_and(|ability| {
        Some(ability.name_hash) == task.ability && ability.interruptible && ability.shaped.is_none()
    }) {
        cancel_cast(ctx, CancelReason::Interrupted);
    }
}

fn rally(ctx: &mut ThinkCtx) {
    if let Some(target) = ctx.npc().target() {
        alert(ctx, target, ctx.now.after(1));
    }
}
