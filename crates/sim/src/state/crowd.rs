//! The state of an NPC that other bodies hold up, and what its neighbours can tell of it.

use throng_spatial::{Segment, Speed, Tick, Vec2, Vec3};

/// The default is an NPC that no body is in the way of.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CrowdState {
    pub detour: Option<Detour>,
    pub push: Option<Push>,
    /// The NPC has made way for another, and does not press on before this tick.
    pub gives_way_until: Option<Tick>,
}

/// A straight walk that bodies have interrupted.
///
/// While an NPC has a detour, the crowd pass chooses its segments. Thinks take the NPC to be still on its way to `end`, so
/// no rule mistakes a wait for an arrival or for a blocked path.
#[derive(Clone, Debug, PartialEq)]
pub struct Detour {
    pub end: Vec3,
    pub speed: Speed,
    /// The corners of a way round standing bodies, in reverse order.
    pub corners: Vec<Vec3>,
    /// A think has changed the walk so much that the NPC's segment no longer serves.
    pub is_outdated: bool,
    /// The NPC has taken a step since the straight line to its next place was last tested against the walls.
    pub has_strayed: bool,
    /// Set while the NPC stands.
    pub waiting_since: Option<Tick>,
    /// The NPC has stood for so long that clients are shown it idle.
    pub is_idle: bool,
}

/// A request that the bodies next to an NPC get out of its way.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Push {
    /// A unit vector.
    pub direction: Vec2,
    /// 0 if the NPC wants to go that way itself. Otherwise the NPC has been pushed, and this is how many bodies the request has
    /// passed through.
    pub depth: u8,
}

/// What other bodies need to know of an NPC besides its segment. A ghost carries it across a border.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Intent {
    /// The direction in which an NPC with a detour wants to go.
    pub heading: Option<Vec2>,
    /// Where the NPC is going in the end.
    pub goal: Vec2,
    pub push: Option<Push>,
    pub is_giving_way: bool,
    /// The NPC is only wandering or patrolling, and lets any other NPC go first.
    pub is_patrolling: bool,
    /// The NPC has a reason to be where it is, and makes way for nobody.
    pub holds_place: bool,
    /// The NPC keeps apart, and is breaching or under an order to go somewhere. Two such NPCs block each other, solid or not.
    pub is_travelling: bool,
}

/// A change of direction with a cosine below this makes a detour's segment outdated.
const SAME_WAY_COSINE: f32 = 0.85;
/// A way round bodies still serves while the end of the walk moves by less than this.
const SAME_END_M: f32 = 1.0;

impl Detour {
    pub(crate) fn new(end: Vec3, speed: Speed) -> Detour {
        Detour {
            end,
            speed,
            corners: Vec::new(),
            is_outdated: false,
            has_strayed: false,
            waiting_since: None,
            is_idle: false,
        }
    }

    /// The place that the NPC makes for next.
    pub(crate) fn next_place(&self) -> Vec3 {
        self.corners.last().copied().unwrap_or(self.end)
    }

    /// Replaces the walk of an NPC that is at `position`.
    pub(crate) fn redirect(&mut self, position: Vec2, end: Vec3, speed: Speed) {
        let end = Segment::standing(end, speed, Tick(0)).to();
        let [old, new] = [self.end, end].map(|end| (end.truncate() - position).normalize_or_zero());
        self.is_outdated |= speed != self.speed || old.dot(new) < SAME_WAY_COSINE;
        if end.distance(self.end) > SAME_END_M {
            self.corners.clear();
        }
        (self.end, self.speed) = (end, speed);
    }
}
