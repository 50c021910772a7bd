//! The telegraphs of one NPC, as a client draws them.

use throng_spatial::{AimedShape, Engine, Shape, Telegraph as Sent, Tick, TickRate, Vec2, Vec3};

use crate::WorldTime;
use crate::timeline::HISTORY_S;

/// The most telegraphs that are kept after the server has dropped them.
const MAX_DROPPED: usize = Sent::LIMIT;

/// The ground that an NPC's attack is about to hit, or is still hitting.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Telegraph {
    /// The outline, seen from above.
    pub shape: Shape,
    /// A circle's centre, a cone's point, or the middle of a line's near end. It is on the floor.
    pub origin: Vec3,
    /// A unit vector along a cone or a line, on the ground axes.
    pub direction: Vec2,
    /// The action that the ability plays: an index into the welcome's action names.
    pub action: u16,
    /// When the wind-up began. With `action`, it identifies the telegraph among those of its NPC.
    pub starts_at: Tick,
    /// When the attack first hits.
    pub lands_at: Tick,
    /// When the attack is over. Later than `lands_at` for a charge, and for a shape that lingers.
    pub ends_at: Tick,
    /// The shape helps the NPC's allies, and hurts nobody.
    pub is_helpful: bool,
    /// The share of the wind-up that has passed: 0 at `starts_at`, and 1 from `lands_at` on.
    pub progress: f32,
    engine: Engine,
}

impl Telegraph {
    fn new(sent: &Sent, progress: f32, engine: Engine) -> Telegraph {
        let Sent { area, action, starts_at, lands_at, ends_at, is_helpful } = *sent;
        let (shape, origin, direction) =
            (area.shape, engine.from_native(area.origin), engine.flip_ground(area.direction));
        Telegraph {
            shape,
            origin,
            direction,
            action,
            starts_at,
            lands_at,
            ends_at,
            is_helpful,
            progress,
            engine,
        }
    }

    /// The distance over the ground from `point` to the shape, which is 0 inside the shape. `point` is on the ground
    /// axes, as [`Engine::ground`] gives it.
    pub fn distance_m(&self, point: Vec2) -> f32 {
        // The distance is the same in a mirror image, so only the units need converting.
        let [origin, point] =
            [self.engine.ground(self.origin), point].map(|it| it / self.engine.units_per_metre());
        AimedShape { shape: self.shape, origin: origin.extend(0.0), direction: self.direction }
            .distance_m(point)
    }
}

/// The server drops a telegraph before the render time reaches that moment, so the list also holds dropped telegraphs.
#[derive(Clone, Debug, Default)]
pub(crate) struct TelegraphList {
    current: Vec<Sent>,
    /// Each with the tick of the snapshot that dropped it. Oldest first.
    dropped: Vec<(Sent, Tick)>,
}

impl TelegraphList {
    /// Applies the list in the snapshot of `tick`, and calls `began` for each telegraph that is new. Returns whether
    /// the list has changed.
    pub fn replace(
        &mut self,
        list: Vec<Sent>,
        tick: Tick,
        render_time: WorldTime,
        rate: TickRate,
        began: impl FnMut(&Sent),
    ) -> bool {
        if list == self.current {
            return false;
        }
        let is_same = |a: &Sent, b: &Sent| (a.starts_at, a.action) == (b.starts_at, b.action);
        self.dropped.extend(self.current.drain(..).map(|old| (old, tick)));
        list.iter().filter(|new| !self.dropped.iter().any(|(old, _)| is_same(old, new))).for_each(began);
        let horizon = render_time.ticks() - HISTORY_S * f64::from(rate.hz());
        self.dropped.retain(|(old, at)| at.0 as f64 >= horizon && !list.iter().any(|new| is_same(old, new)));
        self.dropped.drain(..self.dropped.len().saturating_sub(MAX_DROPPED));
        self.current = list;
        true
    }

    pub fn latest(&self, engine: Engine) -> impl Iterator<Item = Telegraph> {
        self.current.iter().map(move |sent| Telegraph::new(sent, 0.0, engine))
    }

    pub fn at(&self, time: WorldTime, engine: Engine) -> impl Iterator<Item = Telegraph> {
        let dropped = self.dropped.iter().filter(move |&&(_, at)| time < at.into()).map(|(sent, _)| sent);
        let is_shown =
            move |sent: &&Sent| WorldTime::from(sent.starts_at) <= time && time <= sent.ends_at.into();
        dropped.chain(&self.current).filter(is_shown).map(move |sent| {
            let share = (time.ticks() - sent.starts_at.0 as f64) / sent.lands_at.since(sent.starts_at) as f64;
            Telegraph::new(sent, if time < sent.lands_at.into() { share as f32 } else { 1.0 }, engine)
        })
    }
}
