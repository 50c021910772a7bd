//! The checks on a command that changes obstacles.

use rustc_hash::FxHashSet;
use throng_proto::game::{self, ObstacleChanges, obstacle::Shape};
use throng_spatial::{Engine, MAX_COORDINATE_M, Obstacle, Rect, SpaceId};

use crate::request_error::{RequestError, check_number, check_point, check_space, check_vector, require};
use crate::spaces::Spaces;

pub fn validate_obstacles(spaces: &Spaces, changes: &ObstacleChanges) -> Result<(), RequestError> {
    let (bounds, most) = (check_space(spaces, SpaceId(changes.space))?, ObstacleChanges::MAX_COUNT);
    if !(1..=most).contains(&changes.count()) {
        let message = format!("the command has {} changes, and must have from 1 to {most}", changes.count());
        return Err(RequestError::invalid(message));
    }
    let about = |id: u64| move |error: RequestError| error.within(format_args!("obstacle {id}"));
    let mut written = FxHashSet::default();
    for id in changes.written_ids() {
        require(id != 0, "an obstacle's id cannot be 0")?;
        require(written.insert(id), "it is placed or removed twice").map_err(about(id))?;
    }
    for obstacle in &changes.place {
        validate_obstacle(obstacle, bounds, spaces.catalog().engine).map_err(about(obstacle.id))?;
    }
    for damage in &changes.damage {
        require(damage.id != 0, "an obstacle's id cannot be 0")?;
        check_number("amount", damage.amount, 0.0..=f32::MAX).map_err(about(damage.id))?;
    }
    Ok(())
}

fn validate_obstacle(obstacle: &game::Obstacle, bounds: Rect, engine: Engine) -> Result<(), RequestError> {
    check_point("position", obstacle.position, bounds, engine)?;
    check_number("height", obstacle.height, 0.0..=2.0 * MAX_COORDINATE_M)?;
    let (least_m, most_m) = (Obstacle::MIN_SIDE_M, Obstacle::MAX_SIDE_M);
    match obstacle.shape {
        None => return Err(RequestError::invalid("it has no shape that this gateway knows")),
        Some(Shape::Circle(circle)) => check_number("radius", circle.radius, least_m / 2.0..=most_m / 2.0)?,
        Some(Shape::Box(shape)) => {
            check_number("length", shape.length, least_m..=most_m)?;
            check_number("width", shape.width, least_m..=most_m)?;
            if shape.direction.is_some() {
                let ground = check_vector("direction", shape.direction, engine)?.truncate();
                require(ground.try_normalize().is_some(), "direction must point some way over the ground")?;
            }
        }
    }
    check_number("health", obstacle.health(), 0.0..=Obstacle::MAX_HEALTH)?;
    check_number("full_health", obstacle.full_health(), 0.0..=Obstacle::MAX_HEALTH)?;
    Obstacle::try_from(obstacle).map(drop).map_err(|error| RequestError::invalid(error.to_string()))
}
