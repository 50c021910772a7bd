//! Builds, repairs and removes fences and walls for players, each in one square cell.
//!
//! A request names the state that a cell should have, so a request that is repeated on every tick does no more than one.

use std::collections::BTreeMap;

use glam::Vec2;
use serde_json::{Value, json};
use throng_proto::game::command::Kind;
use throng_proto::game::{ObstacleChanges, ObstacleState};
use throng_spatial::{Obstacle, Rect};

use crate::avatar::{Avatar, Avatars, HOME};
use crate::outbox::Outbox;
use crate::rules::{Rules, SiegeRules};
use crate::space_terrain::SpaceTerrain;

const CELL_M: f32 = 2.0;
const REACH_M: f32 = 30.0;
/// On a level, how far a fence or a wall reaches below and above its builder's feet.
const HEIGHTS_M: [f32; 2] = [-0.5, 2.5];
/// The upper half of the id of every fence and wall. The lower half is the cell.
const ID_PREFIX: u64 = 0x5749_4c4c;
/// The most cells that wait for Throng at once. More requests wait their turn.
const MAX_PENDING: usize = 256;
/// Throng has settled a command by then.
const PENDING_S: f32 = 12.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Tool {
    /// Cheap and weak. Sight and shots pass a fence.
    Fence,
    Wall,
    Remove,
}

impl Tool {
    fn cost(self) -> u32 {
        match self {
            Tool::Fence => 1,
            Tool::Wall => 3,
            Tool::Remove => 0,
        }
    }
}

#[derive(Clone, Copy)]
pub struct BuildRequest {
    pub tool: Tool,
    pub column: i16,
    pub row: i16,
}

impl BuildRequest {
    fn id(self) -> u64 {
        ID_PREFIX << 32 | u64::from(self.column as u16) << 16 | u64::from(self.row as u16)
    }

    fn rect(self) -> Rect {
        let min = Vec2::new(self.column.into(), self.row.into()) * CELL_M;
        Rect::new(min, min + CELL_M)
    }
}

/// What a client needs to show a preview.
pub fn describe_rules() -> Value {
    json!({
        "cell_m": CELL_M,
        "reach_m": REACH_M,
        "fence": {"cost": Tool::Fence.cost()},
        "wall": {"cost": Tool::Wall.cost()},
    })
}

#[derive(Default)]
pub struct Building {
    /// Until the stream has listed the standing obstacles, the materials that are left are unknown.
    pub is_listed: bool,
    /// The fences and walls, by id.
    standing: BTreeMap<u64, Tool>,
    /// The changes that Throng has not reported yet, by id, each with the tick at which it is given up.
    pending: BTreeMap<u64, (Tool, u64)>,
}

impl Building {
    pub fn handle_state(&mut self, state: &ObstacleState) {
        let Some(obstacle) = state.obstacle.filter(|it| state.space == HOME && it.id >> 32 == ID_PREFIX)
        else {
            return;
        };
        let tool = match (state.removed, obstacle.blocks_sight) {
            (true, _) => Tool::Remove,
            (false, true) => Tool::Wall,
            (false, false) => Tool::Fence,
        };
        match tool {
            Tool::Remove => self.standing.remove(&obstacle.id),
            _ => self.standing.insert(obstacle.id, tool),
        };
        if self.pending.get(&obstacle.id).is_some_and(|&(wanted, _)| wanted == tool) {
            self.pending.remove(&obstacle.id);
        }
    }

    /// What falls or is removed gives its materials back. A cell that is changing counts at the higher of its costs.
    pub fn materials_left(&self, siege: &SiegeRules) -> u32 {
        let pending = self.pending.iter().map(|(id, (tool, _))| self.extra_cost(*id, *tool));
        siege.materials.saturating_sub(self.standing.values().map(|tool| tool.cost()).chain(pending).sum())
    }

    fn extra_cost(&self, id: u64, tool: Tool) -> u32 {
        tool.cost().saturating_sub(self.standing.get(&id).map_or(0, |standing| standing.cost()))
    }

    /// Sends one command for all the requests that the rules allow.
    pub fn step(
        &mut self,
        rules: &Rules,
        siege: &SiegeRules,
        home: &SpaceTerrain,
        avatars: &Avatars,
        out: &mut Outbox,
    ) {
        self.pending.retain(|_, (_, until)| out.tick() < *until);
        let (mut changes, mut materials) = (ObstacleChanges::default(), self.materials_left(siege));
        let builders = avatars.values().filter(|it| it.is_playing() && it.space == HOME);
        for (builder, request) in
            builders.flat_map(|it| it.controls.builds().map(move |request| (it, request)))
        {
            let (id, cost) = (request.id(), self.extra_cost(request.id(), request.tool));
            if !self.is_listed
                || self.pending.len() == MAX_PENDING
                || self.pending.contains_key(&id)
                || cost > materials
                || request.rect().centre().distance(builder.position.truncate()) > REACH_M
            {
                continue;
            }
            match (request.tool, home.terrain.obstacle(id)) {
                (Tool::Remove, None) => continue,
                (Tool::Remove, Some(_)) => changes.remove.push(id),
                (_, standing) => {
                    let wanted = obstacle_for(request, siege, home, builder);
                    let is_allowed = standing.map_or_else(
                        || has_room(&wanted, home, builder, avatars),
                        |it| (it.health, it.blocks_sight) != (wanted.health, wanted.blocks_sight),
                    );
                    if !is_allowed {
                        continue;
                    }
                    changes.place.push(wanted.into());
                }
            }
            materials -= cost;
            self.pending.insert(id, (request.tool, out.tick() + rules.ticks(PENDING_S)));
        }
        if changes != ObstacleChanges::default() {
            out.command(None, Kind::Obstacles(ObstacleChanges { space: HOME, ..changes }));
        }
    }
}

fn obstacle_for(
    request: BuildRequest,
    siege: &SiegeRules,
    home: &SpaceTerrain,
    builder: &Avatar,
) -> Obstacle {
    let is_wall = request.tool == Tool::Wall;
    let mut obstacle = Obstacle { blocks_sight: is_wall, ..Obstacle::filling(request.id(), request.rect()) };
    if home.terrain.is_level() {
        [obstacle.low_m, obstacle.high_m] = HEIGHTS_M.map(|height_m| builder.position.z + height_m);
    }
    obstacle.with_health(if is_wall { siege.wall_health } else { siege.fence_health })
}

/// Whether the middle of the cell is free ground, and no player stands in the cell.
fn has_room(obstacle: &Obstacle, home: &SpaceTerrain, builder: &Avatar, avatars: &Avatars) -> bool {
    let is_in_the_way =
        |it: &Avatar| it.space == HOME && it.is_playing() && obstacle.area().contains(it.position);
    home.terrain.bounds().contains(obstacle.centre)
        && home.terrain.walker(0.0).is_free(obstacle.centre.extend(builder.position.z))
        && !avatars.values().any(is_in_the_way)
}
