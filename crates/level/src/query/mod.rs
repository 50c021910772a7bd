//! Questions about where a body can stand and go.

mod funnel;
mod islands;
mod path;
mod reach;
mod search;
mod walk;
mod walker;

pub use funnel::Corner;
pub use islands::{Island, Polygon};
pub use path::{Outcome, Path, Pathfinder};
pub use walk::Walk;
pub use walker::{Filter, TOLERANCE_M, Walker};
