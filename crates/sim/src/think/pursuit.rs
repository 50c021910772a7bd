//! Going after a target.

use crate::think::context::ThinkCtx;
use crate::think::fleeing::flee;
use crate::think::home::home_position;
use crate::think::locomotion::{move_to_moving_goal, stand};
use crate::think::reachability::check_path_to_target;
use crate::think::threat::extend_aggro;

pub fn chase(ctx: &mut ThinkCtx) {
    let Some(target_position) = ctx.target_position() else { return stand(ctx) };
    let ability = ctx.archetype.main_ability();
    if ability.is_some_and(|ability| target_position.distance(ctx.position) < ability.min_range_m) {
        return flee(ctx);
    }
    let range_m = ability.map_or(0.0, |ability| ability.range_m);
    move_to_moving_goal(ctx, target_position, range_m);
    check_path_to_target(ctx);
    let is_within_leash = target_position.distance(home_position(ctx))
        <= ctx.archetype.leash_m.min(ctx.rules.reach_m) + range_m;
    if is_within_leash && ctx.archetype.run.0 > 0 {
        extend_aggro(ctx);
    }
}
