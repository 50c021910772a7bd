//! Converts the state of an NPC that other bodies hold up to and from its stored form.

use throng_proto::log::{self, crowd_state};
use throng_sim::{CrowdState, Detour};
use throng_spatial::{Speed, Tick};

use crate::convert::{point, read_push, write_push};

pub fn save(crowd: &CrowdState) -> Option<log::CrowdState> {
    (*crowd != CrowdState::default()).then(|| log::CrowdState {
        detour: crowd.detour.as_ref().map(|detour| crowd_state::Detour {
            end: Some(detour.end.into()),
            centimetres_per_second: detour.speed.0,
            corners: detour.corners.iter().map(|&corner| corner.into()).collect(),
            outdated: detour.is_outdated,
            waiting_since_tick: detour.waiting_since.map(|at| at.0),
            idle: detour.is_idle,
            strayed: detour.has_strayed,
        }),
        push: crowd.push.map(write_push),
        gives_way_until_tick: crowd.gives_way_until.map(|at| at.0),
    })
}

pub fn load(stored: &log::CrowdState) -> CrowdState {
    CrowdState {
        detour: stored.detour.as_ref().map(|detour| Detour {
            end: point(detour.end.unwrap_or_default()),
            speed: Speed(detour.centimetres_per_second.max(1)),
            corners: detour.corners.iter().copied().map(point).collect(),
            is_outdated: detour.outdated,
            waiting_since: detour.waiting_since_tick.map(Tick),
            is_idle: detour.idle,
            has_strayed: detour.strayed,
        }),
        push: stored.push.and_then(read_push),
        gives_way_until: stored.gives_way_until_tick.map(Tick),
    }
}
