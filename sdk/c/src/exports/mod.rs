//! The functions of the header, in its order. Their doc comments are copied there, so they are written for C
//! programmers.

mod connecting;
mod playing;
mod reading;

pub use connecting::*;
pub use playing::*;
pub use reading::*;
