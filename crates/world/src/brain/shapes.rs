//! Reads the keys that make an attack dodgeable: `shape`, `charge`, `leap` and `linger`.

use throng_sim::{Dash, Linger, Shaped, TargetSelector};
use throng_spatial::{Shape, Speed, TickRate};

use crate::quantities::{read_degrees, read_ticks};
use crate::syntax::{Fields, Unit, Value};
use crate::{keys, limits};

const MIN_DASH_M_PER_S: f64 = 0.1;

/// The value of a `shape` key, unless it is `none`, which removes an inherited shape.
pub fn given_shape(value: Option<Value>) -> Option<Value> {
    value.filter(|shape| !shape.is_word("none"))
}

/// The length of a cone or a line is left at 0, because the simulation takes it from the ability's range.
pub fn read_shape(value: Value) -> Option<Shape> {
    let fields = value.fields(keys::ATTACK_SHAPE)?;
    let (kind, size) = fields
        .one_of(&["cone", "line", "circle"])?
        .or_else(|| fields.fail_missing("a shape needs `cone`, `line` or `circle`"))?;
    let metres = || size.metres(0.1..=limits::RANGE_M);
    Some(match kind {
        "cone" => Shape::Cone { length_m: 0.0, angle: read_degrees(size)?.to_radians() },
        "line" => Shape::Line { length_m: 0.0, width_m: metres()? },
        _ => Shape::Circle { radius_m: metres()? },
    })
}

/// Reads an ability's shape, with the keys that depend on the shape.
pub fn read_shaped(fields: &Fields, selector: TargetSelector, rate: TickRate) -> Option<Shaped> {
    let Some(shape) = given_shape(fields.get("shape")) else {
        fields.forbid(["charge", "leap", "linger"], "an ability with no `shape`");
        return None;
    };
    fields.forbid(["radius", "projectile"], "a `shape`, which decides who is hit");
    let (shape, linger) = (read_shape(shape), fields.get("linger").and_then(|it| read_linger(it, rate)));
    let dash = fields.one_of(&["charge", "leap"])?.and_then(|(key, speed)| {
        let metres_per_second = speed.amount(Unit::Speed, MIN_DASH_M_PER_S..=limits::SPEED_M_PER_S)?;
        let dash_speed = Speed::from_metres_per_second(metres_per_second as f32);
        match (key, shape?) {
            _ if matches!(selector, TargetSelector::Itself | TargetSelector::Ally) => {
                speed.fail(format!("`{key}` needs an opponent as its `target`, not `self` or an `ally`"))
            }
            ("charge", Shape::Line { .. }) => Some(Dash::Charge(dash_speed)),
            ("leap", Shape::Circle { .. }) => Some(Dash::Leap(dash_speed)),
            ("charge", _) => speed.fail("`charge` needs a line, as in `shape: { line: 2m }`"),
            _ => speed.fail("`leap` needs a circle, as in `shape: { circle: 3m }`"),
        }
    });
    Some(Shaped { shape: shape?, dash, linger })
}

fn read_linger(value: Value, rate: TickRate) -> Option<Linger> {
    let fields = value.fields(keys::LINGER)?;
    let every_ticks = fields.or("every", rate.ticks(1.0), |every| read_ticks(every, rate));
    Some(Linger { ticks: read_ticks(fields.require("for")?, rate)?, every_ticks })
}
