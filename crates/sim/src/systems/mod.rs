//! What happens to NPCs, whatever their brains. A tick is `hit`s, then `notice`, then `think`.

mod actions;
mod borders;
mod damage;
mod routes;
mod schedule;
mod spawn;
mod think;

pub use borders::Survey;
pub use damage::{Hit, HitOutcome};
pub use schedule::{Shedding, Thinks};
pub use spawn::SpawnPoint;
