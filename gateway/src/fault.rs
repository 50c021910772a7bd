//! What is wrong with one item of a game server's request, and the checks that several kinds of item share.

use std::ops::RangeInclusive;

use throng_proto::game::error::{Code, Item};
use throng_proto::game::{Error, Vector};
use throng_spatial::{MAX_COORDINATE_M, Rect, SpaceId, Vec3};
use throng_wire::MAX_NAME_BYTES;

use crate::spaces::Spaces;

pub struct Fault {
    code: Code,
    message: String,
}

impl Fault {
    pub fn new(code: Code, message: impl Into<String>) -> Fault {
        Fault { code, message: message.into() }
    }

    pub fn of(self, item: Item) -> Error {
        Error { code: self.code.into(), message: self.message, item: Some(item) }
    }
}

pub fn require(holds: bool, message: &str) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(Fault::new(Code::Invalid, message)) }
}

pub fn name(name: &str) -> Result<(), Fault> {
    if (1..=MAX_NAME_BYTES).contains(&name.len()) {
        return Ok(());
    }
    Err(Fault::new(Code::Invalid, format!("a name must be from 1 to {MAX_NAME_BYTES} bytes")))
}

pub fn number(field: &str, value: f32, range: RangeInclusive<f32>) -> Result<(), Fault> {
    let (least, most) = (*range.start(), *range.end());
    if !value.is_finite() {
        Err(Fault::new(Code::NotANumber, format!("{field} is {value}")))
    } else if range.contains(&value) {
        Ok(())
    } else if most == f32::MAX {
        Err(Fault::new(Code::Invalid, format!("{field} is {value}, and must be at least {least}")))
    } else {
        Err(Fault::new(Code::Invalid, format!("{field} is {value}, and must be from {least} to {most}")))
    }
}

pub fn vector(field: &str, vector: Option<Vector>) -> Result<Vec3, Fault> {
    match vector.map(Vec3::from) {
        None => Err(Fault::new(Code::Invalid, format!("{field} is missing"))),
        Some(vector) if vector.is_finite() => Ok(vector),
        Some(vector) => Err(Fault::new(Code::NotANumber, format!("{field} is {vector}"))),
    }
}

/// Its bounds.
pub fn space(spaces: &Spaces, space: SpaceId) -> Result<Rect, Fault> {
    spaces.bounds(space).ok_or_else(|| {
        let message = if spaces.may_yet_hear_of(space) {
            format!("the gateway has just started, and has yet to hear whether there is a space {space}")
        } else {
            format!("the world has no space {space}")
        };
        Fault::new(Code::OutsideWorld, message)
    })
}

pub fn point(field: &str, point: Option<Vector>, bounds: Rect) -> Result<Vec3, Fault> {
    let (point, Rect { min, max }) = (vector(field, point)?, bounds);
    if bounds.contains(point.truncate()) && point.z.abs() <= MAX_COORDINATE_M {
        return Ok(point);
    }
    let message = format!("{field} {point} is outside the world, which runs from {min} to {max}");
    Err(Fault::new(Code::OutsideWorld, message))
}
