//! 2D vectors of `i32` and `f64`, with glam's names. The workspace builds glam for `f32` only.

use std::ops::{Add, Mul, Neg, Sub};

use throng_spatial::Vec2;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Vector2<T> {
    pub x: T,
    pub y: T,
}

pub(crate) type IVec2 = Vector2<i32>;
pub(crate) type DVec2 = Vector2<f64>;

/// Implements an operator for two vectors, and for a vector and a scalar.
macro_rules! operator {
    ($number:ty, $name:ident, $method:ident) => {
        impl $name for Vector2<$number> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Vector2 { x: self.x.$method(other.x), y: self.y.$method(other.y) }
            }
        }

        impl $name<$number> for Vector2<$number> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: $number) -> Self {
                Vector2 { x: self.x.$method(other), y: self.y.$method(other) }
            }
        }
    };
}

operator!(i32, Add, add);
operator!(i32, Sub, sub);
operator!(i32, Mul, mul);
operator!(f64, Add, add);
operator!(f64, Sub, sub);
operator!(f64, Mul, mul);

impl<T> Vector2<T> {
    pub const fn new(x: T, y: T) -> Self {
        Vector2 { x, y }
    }

    pub fn yx(self) -> Self {
        Vector2 { x: self.y, y: self.x }
    }

    #[inline(always)]
    pub fn map<U>(self, change: impl Fn(T) -> U) -> Vector2<U> {
        Vector2 { x: change(self.x), y: change(self.y) }
    }
}

impl<T> Vector2<T>
where
    T: Copy + Default + PartialOrd + Add<Output = T> + Sub<Output = T> + Mul<Output = T> + Neg<Output = T>,
{
    /// The minimum of each component. If either is NaN, the result is `other`'s.
    pub fn min(self, other: Self) -> Self {
        Vector2::new(
            if self.x < other.x { self.x } else { other.x },
            if self.y < other.y { self.y } else { other.y },
        )
    }

    /// The maximum of each component. If either is NaN, the result is `other`'s.
    pub fn max(self, other: Self) -> Self {
        Vector2::new(
            if self.x > other.x { self.x } else { other.x },
            if self.y > other.y { self.y } else { other.y },
        )
    }

    pub fn min_element(self) -> T {
        self.min(self.yx()).x
    }

    pub fn max_element(self) -> T {
        self.max(self.yx()).x
    }

    pub fn abs(self) -> Self {
        self.max(self.map(T::neg))
    }

    /// A quarter turn from x towards y.
    pub fn perp(self) -> Self {
        Vector2::new(-self.y, self.x)
    }

    pub fn dot(self, other: Self) -> T {
        self.x * other.x + self.y * other.y
    }

    pub fn perp_dot(self, other: Self) -> T {
        self.perp().dot(other)
    }

    /// Whether each component is at least zero and less than that of `size`.
    pub fn is_within(self, size: Self) -> bool {
        (T::default()..size.x).contains(&self.x) && (T::default()..size.y).contains(&self.y)
    }
}

impl IVec2 {
    pub const ZERO: IVec2 = Vector2::new(0, 0);

    pub fn as_dvec2(self) -> DVec2 {
        self.map(f64::from)
    }
}

impl DVec2 {
    pub const ZERO: DVec2 = Vector2::new(0.0, 0.0);

    #[inline(always)]
    pub fn of(point: Vec2) -> DVec2 {
        Vector2::new(point.x.into(), point.y.into())
    }

    pub fn as_vec2(self) -> Vec2 {
        Vec2::new(self.x as f32, self.y as f32)
    }

    /// Rounds towards zero.
    pub fn as_ivec2(self) -> IVec2 {
        self.map(|number| number as i32)
    }

    pub fn length(self) -> f64 {
        self.dot(self).sqrt()
    }

    pub fn is_finite(self) -> bool {
        self.x.is_finite() && self.y.is_finite()
    }
}
