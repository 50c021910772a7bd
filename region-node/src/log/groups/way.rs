//! Between an NPC's way and its stored form.

use throng_proto::log::{self, way};
use throng_sim::{Progress, Way};
use throng_spatial::{Speed, Tick, Vec2};

use crate::terms::{finite, ground, vector};

pub fn save(way: &Way) -> log::Way {
    let (progress, since) = match way.progress {
        Progress::Seeking(since) => (way::Progress::Seeking, since),
        Progress::Complete => (way::Progress::Unspecified, Tick(0)),
        Progress::Partial => (way::Progress::Partial, Tick(0)),
        Progress::Near => (way::Progress::Near, Tick(0)),
        Progress::Blocked => (way::Progress::Blocked, Tick(0)),
    };
    log::Way {
        goal: vector(way.goal),
        slack_m: way.slack_m,
        centimetres_per_second: way.speed.0,
        corners: way.corners.iter().flat_map(Vec2::to_array).collect(),
        progress: progress.into(),
        seeking_since_tick: since.0,
        retry_tick: way.retry_at.0,
    }
}

pub fn load(stored: &log::Way) -> Way {
    Way {
        goal: ground(stored.goal),
        slack_m: finite(stored.slack_m),
        speed: Speed(stored.centimetres_per_second),
        corners: stored
            .corners
            .as_chunks()
            .0
            .iter()
            .map(|corner| Vec2::from_array(corner.map(finite)))
            .collect(),
        progress: match stored.progress() {
            way::Progress::Unspecified => Progress::Complete,
            way::Progress::Seeking => Progress::Seeking(Tick(stored.seeking_since_tick)),
            way::Progress::Partial => Progress::Partial,
            way::Progress::Near => Progress::Near,
            way::Progress::Blocked => Progress::Blocked,
        },
        retry_at: Tick(stored.retry_tick),
    }
}
