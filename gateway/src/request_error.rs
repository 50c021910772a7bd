//! The error for one item of a game server's request, and the checks that several kinds of item share.

use std::fmt::Display;
use std::ops::RangeInclusive;

use throng_proto::game::error::{Code, Item};
use throng_proto::game::{Error, Vector};
use throng_spatial::{Engine, MAX_COORDINATE_M, Rect, SpaceId, Vec3};
use throng_wire::MAX_NAME_BYTES;

use crate::spaces::Spaces;

pub struct RequestError {
    code: Code,
    message: String,
}

impl RequestError {
    pub fn new(code: Code, message: impl Into<String>) -> RequestError {
        RequestError { code, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> RequestError {
        RequestError::new(Code::Invalid, message)
    }

    pub fn over_limit(message: String) -> RequestError {
        RequestError::new(Code::OverLimit, message)
    }

    /// The same error, about one part of the item.
    pub fn within(self, part: impl Display) -> RequestError {
        RequestError::new(self.code, format!("{part}: {}", self.message))
    }

    pub fn for_item(self, item: Item) -> Error {
        Error { code: self.code.into(), message: self.message, item: Some(item) }
    }
}

pub fn require(holds: bool, message: &str) -> Result<(), RequestError> {
    if holds { Ok(()) } else { Err(RequestError::invalid(message)) }
}

pub fn check_name(name: &str) -> Result<(), RequestError> {
    if (1..=MAX_NAME_BYTES).contains(&name.len()) {
        return Ok(());
    }
    Err(RequestError::invalid(format!("a name must be from 1 to {MAX_NAME_BYTES} bytes")))
}

pub fn check_number(field: &str, value: f32, range: RangeInclusive<f32>) -> Result<(), RequestError> {
    let (least, most) = (*range.start(), *range.end());
    if !value.is_finite() {
        Err(RequestError::new(Code::NotANumber, format!("{field} is {value}")))
    } else if range.contains(&value) {
        Ok(())
    } else if most == f32::MAX {
        Err(RequestError::invalid(format!("{field} is {value}, and must be at least {least}")))
    } else {
        Err(RequestError::invalid(format!("{field} is {value}, and must be from {least} to {most}")))
    }
}

/// `vector` has been converted, so the error shows it in the `engine`'s coordinates again.
pub fn check_vector(field: &str, vector: Option<Vector>, engine: Engine) -> Result<Vec3, RequestError> {
    match vector.map(Vec3::from) {
        None => Err(RequestError::invalid(format!("{field} is missing"))),
        Some(vector) if vector.is_finite() => Ok(vector),
        Some(vector) => {
            Err(RequestError::new(Code::NotANumber, format!("{field} is {}", engine.from_native(vector))))
        }
    }
}

/// Checks that a space exists, and returns its bounds.
pub fn check_space(spaces: &Spaces, space: SpaceId) -> Result<Rect, RequestError> {
    spaces.bounds(space).ok_or_else(|| {
        let message = if spaces.may_be_unlisted_instance(space) {
            format!("the gateway has just started, and has yet to hear whether there is a space {space}")
        } else {
            format!("the world has no space {space}")
        };
        RequestError::new(Code::OutsideWorld, message)
    })
}

pub fn check_point(
    field: &str,
    point: Option<Vector>,
    bounds: Rect,
    engine: Engine,
) -> Result<Vec3, RequestError> {
    let point = check_vector(field, point, engine)?;
    if bounds.contains(point.truncate()) && point.z.abs() <= MAX_COORDINATE_M {
        return Ok(point);
    }
    let (point, Rect { min, max }) = (engine.from_native(point), engine.rect_from_native(bounds));
    let axes = if engine.is_y_up() { " in x and z" } else { "" };
    let message = format!("{field} {point} is outside the world, which runs from {min} to {max}{axes}");
    Err(RequestError::new(Code::OutsideWorld, message))
}
