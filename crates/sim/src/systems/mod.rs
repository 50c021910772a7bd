//! What happens to NPCs, whatever their brains. A tick is `hit`s, then `notice`, then `think`.

mod actions;
mod borders;
mod damage;
mod explain;
mod layers;
mod orders;
mod routes;
mod schedule;
mod senses;
mod spawn;
mod spots;
mod think;
mod trail;

pub use borders::Survey;
pub use damage::{Hit, HitOutcome};
pub use explain::{Explanation, LayerExplanation, Rejection, Tier};
pub use orders::{OpenRequest, Order, Refusal};
pub use schedule::{Shedding, Thinks};
pub use spawn::SpawnPoint;
pub(crate) use trail::Trail;
