//! Vectors of `i32` and of `f64`, named as in glam, which the workspace builds for `f32` alone.

use std::ops::{Add, Mul, Neg, Sub};

use throng_spatial::Vec2;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Pair<T> {
    pub x: T,
    pub y: T,
}

pub(crate) type IVec2 = Pair<i32>;
pub(crate) type DVec2 = Pair<f64>;

/// The operator for two pairs, and for a pair and a number.
macro_rules! operator {
    ($number:ty, $name:ident, $method:ident) => {
        impl $name for Pair<$number> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Pair { x: self.x.$method(other.x), y: self.y.$method(other.y) }
            }
        }

        impl $name<$number> for Pair<$number> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: $number) -> Self {
                Pair { x: self.x.$method(other), y: self.y.$method(other) }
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

impl<T> Pair<T> {
    pub const fn new(x: T, y: T) -> Self {
        Pair { x, y }
    }

    pub fn yx(self) -> Self {
        Pair { x: self.y, y: self.x }
    }

    #[inline(always)]
    pub fn map<U>(self, change: impl Fn(T) -> U) -> Pair<U> {
        Pair { x: change(self.x), y: change(self.y) }
    }
}

impl<T> Pair<T>
where
    T: Copy + Default + PartialOrd + Add<Output = T> + Sub<Output = T> + Mul<Output = T> + Neg<Output = T>,
{
    /// Takes `other` in place of NaN.
    pub fn min(self, other: Self) -> Self {
        Pair::new(
            if self.x < other.x { self.x } else { other.x },
            if self.y < other.y { self.y } else { other.y },
        )
    }

    /// Takes `other` in place of NaN.
    pub fn max(self, other: Self) -> Self {
        Pair::new(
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
        Pair::new(-self.y, self.x)
    }

    pub fn dot(self, other: Self) -> T {
        self.x * other.x + self.y * other.y
    }

    pub fn perp_dot(self, other: Self) -> T {
        self.perp().dot(other)
    }

    /// Whether it lies in the box from zero up to `size`, its far sides left out.
    pub fn is_within(self, size: Self) -> bool {
        (T::default()..size.x).contains(&self.x) && (T::default()..size.y).contains(&self.y)
    }
}

impl IVec2 {
    pub const ZERO: IVec2 = Pair::new(0, 0);

    pub fn as_dvec2(self) -> DVec2 {
        self.map(f64::from)
    }
}

impl DVec2 {
    pub const ZERO: DVec2 = Pair::new(0.0, 0.0);

    #[inline(always)]
    pub fn of(point: Vec2) -> DVec2 {
        Pair::new(point.x.into(), point.y.into())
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
