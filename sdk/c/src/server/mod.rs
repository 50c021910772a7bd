//! The game server's half of the header, over `throng-server`. The doc comments of its functions are copied there, so
//! they are written for C programmers.

mod convert;
mod polling;
mod reading;
mod sending;
mod starting;
mod state;
mod types;

pub use polling::*;
pub use reading::*;
pub use sending::*;
pub use starting::*;
pub use state::ThrongServer;
pub use types::*;
