//! Questions about where a body can stand and go.

mod breach;
mod flow;
mod funnel;
mod islands;
mod outward;
mod path;
mod reach;
mod search;
mod walk;
mod walker;

pub use flow::{FlowSearch, Leg, LegEnd};
pub use funnel::Corner;
pub use islands::{Island, Polygon};
pub use path::{Outcome, Path, Pathfinder};
pub use walk::Walk;
pub use walker::{BreachCosts, Filter, TOLERANCE_M, Walker};
