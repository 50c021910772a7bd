//! Converts an NPC's path to and from its stored form.

use throng_proto::log::{self, nav_path};
use throng_sim::{NavPath, PathStatus};
use throng_spatial::{Speed, Tick, Vec3};
use throng_terrain::Corner;

use crate::convert::{finite, point};

pub fn save(path: &NavPath) -> log::NavPath {
    let (status, since) = match path.status {
        PathStatus::Requested(since) => (nav_path::Status::Seeking, since),
        PathStatus::Complete => (nav_path::Status::Unspecified, Tick(0)),
        PathStatus::Partial => (nav_path::Status::Partial, Tick(0)),
        PathStatus::Near => (nav_path::Status::Near, Tick(0)),
        PathStatus::Blocked => (nav_path::Status::Blocked, Tick(0)),
        PathStatus::Breaching(_) => (nav_path::Status::Breaching, Tick(0)),
        PathStatus::CrowdedOut => (nav_path::Status::CrowdedOut, Tick(0)),
    };
    let has_heights = path.corners.iter().any(|corner| corner.at.z != 0.0);
    let has_links = path.corners.iter().any(|corner| corner.link.is_some());
    log::NavPath {
        goal: Some(path.goal.into()),
        slack_m: path.slack_m,
        target_height_m: path.target_height_m,
        centimetres_per_second: path.speed.0,
        corners: path.corners.iter().flat_map(|corner| [corner.at.x, corner.at.y]).collect(),
        corner_heights: path.corners.iter().filter(|_| has_heights).map(|corner| corner.at.z).collect(),
        corner_links: path
            .corners
            .iter()
            .filter(|_| has_links)
            .map(|it| it.link.map_or(0, |link| link + 1))
            .collect(),
        status: status.into(),
        seeking_since_tick: since.0,
        retry_tick: path.retry_at.0,
        obstacle: if let PathStatus::Breaching(id) = path.status { id } else { 0 },
        beyond_m: path.beyond_m,
    }
}

pub fn load(stored: &log::NavPath) -> NavPath {
    let corner = |(index, &[x, y]): (usize, &[f32; 2])| Corner {
        at: Vec3::new(x, y, stored.corner_heights.get(index).copied().unwrap_or(0.0)).map(finite),
        link: stored.corner_links.get(index).and_then(|link| link.checked_sub(1)),
    };
    NavPath {
        goal: point(stored.goal.unwrap_or_default()),
        slack_m: finite(stored.slack_m),
        target_height_m: stored.target_height_m.map(finite),
        speed: Speed(stored.centimetres_per_second),
        corners: stored.corners.as_chunks().0.iter().enumerate().map(corner).collect(),
        status: match stored.status() {
            nav_path::Status::Unspecified => PathStatus::Complete,
            nav_path::Status::Seeking => PathStatus::Requested(Tick(stored.seeking_since_tick)),
            nav_path::Status::Partial => PathStatus::Partial,
            nav_path::Status::Near => PathStatus::Near,
            nav_path::Status::Blocked => PathStatus::Blocked,
            nav_path::Status::Breaching => PathStatus::Breaching(stored.obstacle),
            nav_path::Status::CrowdedOut => PathStatus::CrowdedOut,
        },
        retry_at: Tick(stored.retry_tick),
        beyond_m: stored.beyond_m.map(finite),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_keeps_its_heights_and_links_and_stores_neither_if_it_has_none() {
        let mut path = NavPath {
            goal: Vec3::new(1.0, -2.0, 4.0),
            slack_m: 2.0,
            target_height_m: None,
            speed: Speed(300),
            corners: vec![
                Vec3::new(1.0, -2.0, 4.0).into(),
                Corner { at: Vec3::new(5.0, -2.0, 4.0), link: Some(0) },
                Vec3::new(6.0, -2.0, 0.0).into(),
            ],
            status: PathStatus::Complete,
            retry_at: Tick(7),
            beyond_m: None,
        };
        assert_eq!(load(&save(&path)), path);

        path.corners.drain(..2);
        let stored = save(&path);
        assert!(stored.corner_heights.is_empty() && stored.corner_links.is_empty());
        assert_eq!(load(&stored), path);
    }
}
