//! The players near a region, indexed by id and by position.

use smallvec::SmallVec;
use throng_spatial::{PlayerId, Quadtree, Rect, SpaceId, Tick, TickRate, Vec2, Vec3, prefetch};

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Player {
    pub id: PlayerId,
    pub position: Vec2,
    /// False for dead and hidden players, whom NPCs drop at once.
    pub targetable: bool,
    /// No NPC walks through the player. False for dead and hidden players.
    pub is_solid: bool,
    pub space: SpaceId,
    pub height_m: f32,
    /// An index into [`crate::Rules::factions`].
    pub faction: u8,
    /// The fraction of sight range that NPCs lose against this player.
    pub stealth: f32,
    /// From 0 to 1.
    pub health: f32,
    /// Threat from before this tick belongs to the player's earlier visit, and is dropped.
    pub joined_at: Tick,
    pub box_m: Vec2,
}

impl Player {
    /// A player on the main map, with full health and default attributes.
    pub fn new(id: PlayerId, position: Vec2) -> Player {
        Player {
            id,
            position,
            targetable: true,
            is_solid: false,
            space: SpaceId(0),
            height_m: 0.0,
            faction: 0,
            stealth: 0.0,
            health: 1.0,
            joined_at: Tick(0),
            box_m: Vec2::ONE,
        }
    }
}

/// A player who has not moved for this long is standing, whatever the rate of the game server's reports.
const STANDING_S: f32 = 0.35;
/// A move faster than this is a teleport, and says nothing of where the player will go next.
const TELEPORT_M_PER_S: f32 = 20.0;

/// A player's latest move.
#[derive(Clone, Copy)]
pub struct Move {
    pub from: Vec3,
    ended_at: Tick,
    per_tick: Vec2,
}

impl Move {
    /// In metres a second.
    pub fn velocity(&self, now: Tick, rate: TickRate) -> Vec2 {
        let velocity = self.per_tick * rate.hz() as f32;
        if self.is_recent(now, rate) && velocity.length() <= TELEPORT_M_PER_S { velocity } else { Vec2::ZERO }
    }

    pub fn is_recent(&self, now: Tick, rate: TickRate) -> bool {
        now.since(self.ended_at) < rate.ticks(STANDING_S).into()
    }
}

/// The players near one region.
#[derive(Default)]
pub struct Players {
    by_id: Vec<Player>,
    /// One for each of `by_id`.
    moves: Vec<Move>,
    /// The targetable players, keyed by index in `by_id`.
    index: Quadtree,
    widest_box_m: f32,
    has_solid: bool,
}

impl Players {
    /// Replaces all players. If several have one id, the first is kept.
    pub fn replace(&mut self, now: Tick, players: impl Iterator<Item = Player>) {
        let before = self.by_id.drain(..).map(|it| (it.id, it.position.extend(it.height_m)));
        let previous: SmallVec<[_; 64]> = before.zip(self.moves.drain(..)).collect();
        self.by_id.extend(players);
        self.by_id.sort_by_key(|player| player.id);
        self.by_id.dedup_by_key(|player| player.id);
        self.moves.extend(self.by_id.iter().map(|player| {
            let found = previous.binary_search_by_key(&player.id, |&((id, _), _)| id);
            match found.map(|index| previous[index]) {
                Ok(((_, before), last)) if before.truncate() == player.position => last,
                Ok(((_, before), last)) => Move {
                    from: before,
                    ended_at: now,
                    per_tick: (player.position - before.truncate()) / now.since(last.ended_at).max(1) as f32,
                },
                Err(_) => Move {
                    from: player.position.extend(player.height_m),
                    ended_at: now,
                    per_tick: Vec2::ZERO,
                },
            }
        }));
        self.widest_box_m = self.by_id.iter().map(|player| player.box_m.max_element()).fold(0.0, f32::max);
        self.has_solid = self.by_id.iter().any(|player| player.is_solid);
        let targetable = (0..).zip(&self.by_id).filter(|(_, player)| player.targetable);
        self.index.rebuild(targetable.map(|(key, player)| (key, player.position)));
    }

    pub fn prefetch(&self) {
        prefetch(&*self.by_id);
        prefetch(&*self.moves);
        self.index.prefetch_cells();
    }

    pub(crate) fn all(&self) -> impl Iterator<Item = &Player> {
        self.by_id.iter()
    }

    pub(crate) fn targetable(&self) -> impl Iterator<Item = &Player> {
        self.by_id.iter().filter(|player| player.targetable)
    }

    /// The players that a solid NPC cannot walk through.
    pub(crate) fn with_bodies(&self) -> impl Iterator<Item = &Player> {
        self.by_id.iter().filter(|player| player.targetable || player.is_solid)
    }

    pub(crate) fn has_solid(&self) -> bool {
        self.has_solid
    }

    pub(crate) fn widest_box_m(&self) -> f32 {
        self.widest_box_m
    }

    pub(crate) fn get(&self, id: PlayerId) -> Option<&Player> {
        self.by_id.binary_search_by_key(&id, |player| player.id).ok().map(|index| &self.by_id[index])
    }

    pub(crate) fn last_move(&self, id: PlayerId) -> Option<&Move> {
        self.by_id.binary_search_by_key(&id, |player| player.id).ok().map(|index| &self.moves[index])
    }

    /// Calls `visit` for each targetable player in `area`, whatever their space.
    pub(crate) fn query<'a>(&'a self, area: Rect, mut visit: impl FnMut(&'a Player)) {
        self.index.query(area, |key, _| visit(&self.by_id[key as usize]));
    }

    /// The nearest targetable player within `range_m` that passes `accepts`. A tie goes to the lowest id.
    pub(crate) fn nearest(
        &self,
        from: Vec2,
        range_m: f32,
        accepts: impl Fn(&Player) -> bool,
    ) -> Option<&Player> {
        let mut best = (range_m * range_m, u32::MAX);
        self.index.query(Rect::around(from, range_m), |key, position| {
            let candidate = (position.distance_squared(from), key);
            if candidate < best && accepts(&self.by_id[key as usize]) {
                best = candidate;
            }
        });
        self.by_id.get(best.1 as usize)
    }
}
