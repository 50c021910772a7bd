//! Carries each region's reports to the region that directs the spawners of its map.

use prost::Message;
use throng_proto::bus::{self, director_report, envelope::Body};
use throng_proto::{Address, batches};
use throng_sim::{ActiveGroup, DirectorReport, spare_home};
use throng_spatial::{NpcId, RegionId, RegionShape, Vec3};
use throng_world::World;

use crate::convert::player;
use crate::effects::Context;

/// The director of a region's space. An instance is its own director.
pub fn director_of(world: &World, shape: &RegionShape) -> RegionId {
    let bounds = world.rules.maps.get(usize::from(shape.map)).map(|map| map.terrain.bounds());
    let found = bounds.and_then(|bounds| world.regions.locate(shape.space, spare_home(bounds).truncate()));
    found.unwrap_or(shape.id)
}

pub fn send_report(cx: &mut Context, to: RegionId, report: &DirectorReport) {
    let blank =
        || bus::DirectorReport { to: to.0, needs_director: report.needs_director, ..Default::default() };
    let groups = report.groups.iter().map(|&ActiveGroup { id, generation, player }| director_report::Group {
        id: id.0,
        generation,
        player: player.unwrap_or_default().0,
    });
    let players = report
        .players
        .iter()
        .map(|&(id, place)| director_report::Player { id: id.0, place: Some(place.into()) });
    let of_groups =
        batches(groups, |it| 4 + it.encoded_len()).map(|groups| bus::DirectorReport { groups, ..blank() });
    let of_players =
        batches(players, |it| 4 + it.encoded_len()).map(|players| bus::DirectorReport { players, ..blank() });
    of_groups.chain(of_players).for_each(|part| cx.send(Address::Region(to), Body::DirectorReport(part)));
}

pub fn read_report(report: &bus::DirectorReport) -> DirectorReport {
    let players = report.players.iter().filter_map(|it| player(it.id).zip(it.place.map(Vec3::from)));
    let groups = report.groups.iter().map(|it| ActiveGroup {
        id: NpcId(it.id),
        generation: it.generation,
        player: player(it.player),
    });
    DirectorReport {
        players: players.filter(|(_, place)| place.is_finite()).collect(),
        groups: groups.collect(),
        needs_director: report.needs_director,
    }
}
