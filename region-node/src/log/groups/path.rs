//! Converts an NPC's path to and from its stored form.

use throng_proto::log::{self, nav_path};
use throng_sim::{NavPath, PathStatus};
use throng_spatial::{Speed, Tick, Vec2};

use crate::convert::{finite, ground, vector};

pub fn save(path: &NavPath) -> log::NavPath {
    let (status, since) = match path.status {
        PathStatus::Requested(since) => (nav_path::Status::Seeking, since),
        PathStatus::Complete => (nav_path::Status::Unspecified, Tick(0)),
        PathStatus::Partial => (nav_path::Status::Partial, Tick(0)),
        PathStatus::Near => (nav_path::Status::Near, Tick(0)),
        PathStatus::Blocked => (nav_path::Status::Blocked, Tick(0)),
    };
    log::NavPath {
        goal: vector(path.goal),
        slack_m: path.slack_m,
        target_height_m: path.target_height_m,
        centimetres_per_second: path.speed.0,
        corners: path.corners.iter().flat_map(Vec2::to_array).collect(),
        status: status.into(),
        seeking_since_tick: since.0,
        retry_tick: path.retry_at.0,
    }
}

pub fn load(stored: &log::NavPath) -> NavPath {
    NavPath {
        goal: ground(stored.goal),
        slack_m: finite(stored.slack_m),
        target_height_m: stored.target_height_m.map(finite),
        speed: Speed(stored.centimetres_per_second),
        corners: stored
            .corners
            .as_chunks()
            .0
            .iter()
            .map(|corner| Vec2::from_array(corner.map(finite)))
            .collect(),
        status: match stored.status() {
            nav_path::Status::Unspecified => PathStatus::Complete,
            nav_path::Status::Seeking => PathStatus::Requested(Tick(stored.seeking_since_tick)),
            nav_path::Status::Partial => PathStatus::Partial,
            nav_path::Status::Near => PathStatus::Near,
            nav_path::Status::Blocked => PathStatus::Blocked,
        },
        retry_at: Tick(stored.retry_tick),
    }
}
