//! `throng status` and `throng drain`.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::Context;
use serde_json::json;
use throng_cluster::RETRY_INTERVAL;
use throng_proto::coordinator::{DrainRequest, GatewayStatus, RegionState, RegionStatus, StatusResponse};
use throng_spatial::SpaceId;

use super::admin::Admin;
use super::audit::first_few;
use super::{counted, print, thousands};
use crate::arguments::{Drain, Status};

/// The widest region map, in characters. A map that would be wider is drawn without gaps, and then with regions
/// skipped.
const MAP_COLUMNS: usize = 100;

pub async fn status(flags: Status) -> anyhow::Result<()> {
    let status = Admin::connect(flags.coordinator)?.status().await?;
    if flags.output.json { print(to_json(&status)) } else { print(describe(&status)?.trim_end()) }
}

pub async fn drain(flags: Drain) -> anyhow::Result<()> {
    let (mut admin, name) = (Admin::connect(flags.coordinator)?, &flags.name);
    admin.call_leader(async |client| client.drain(DrainRequest { name: name.clone() }).await).await?;
    let emptied = async {
        loop {
            let status = admin.status().await?;
            let is_moving = |region: &RegionStatus| {
                region.node == *name || region.node.is_empty() && region.state() != RegionState::Damaged
            };
            if !status.regions.iter().any(is_moving) {
                return print(format!("{name} holds no regions, and gets no more until it restarts."));
            }
            tokio::time::sleep(RETRY_INTERVAL).await;
        }
    };
    tokio::time::timeout(flags.timeout, emptied)
        .await
        .with_context(|| format!("{name} is still draining; see `throng status`"))?
}

fn unowned(status: &StatusResponse) -> usize {
    status.regions.iter().filter(|region| region.node.is_empty()).count()
}

fn damaged(status: &StatusResponse) -> Vec<u32> {
    let damaged = status.regions.iter().filter(|region| region.state() == RegionState::Damaged);
    damaged.map(|region| region.shape.unwrap_or_default().region).collect()
}

fn is_instance(region: &RegionStatus) -> bool {
    SpaceId(region.shape.unwrap_or_default().space).is_instance()
}

fn to_json(status: &StatusResponse) -> serde_json::Value {
    let nodes = status.nodes.iter().map(|node| {
        json!({
            "name": node.name,
            "regions": node.regions,
            "npcs": node.npcs,
            "degradation_level": node.degradation_level,
            "tick_ms": f64::from(node.tick_us) / 1000.0,
            "load_share": node.load_share,
            "draining": node.draining,
            "cut_off": node.cut_off,
        })
    });
    let gateway_loads = status.gateway_loads.iter().map(|gateway| {
        json!({
            "udp": gateway.udp,
            "clients": gateway.clients,
            "load": (f64::from(gateway.load) * 100.0).round() / 100.0,
            "degradation_level": gateway.degradation_level,
        })
    });
    let placement = status.regions.iter().map(|region| {
        let shape = region.shape.unwrap_or_default();
        json!({
            "region": shape.region,
            "space": shape.space,
            "map": status.maps.get(shape.map as usize),
            "node": Some(&region.node).filter(|node| !node.is_empty()),
            "epoch": region.epoch,
            "state": region.state().label(),
            "npcs": region.npcs,
        })
    });
    json!({
        "world": status.world,
        "world_version": status.world_version,
        "tick": status.tick,
        "nodes": nodes.collect::<Vec<_>>(),
        "regions": status.regions.len(),
        "regions_unowned": unowned(status),
        "regions_damaged": damaged(status).len(),
        "store_error": Some(&status.store_error).filter(|error| !error.is_empty()),
        "instances": status.regions.iter().filter(|region| is_instance(region)).count(),
        "npcs": status.npcs,
        "gateways": status.gateways,
        "clients": status.clients,
        "gateway_loads": gateway_loads.collect::<Vec<_>>(),
        "placement": placement.collect::<Vec<_>>(),
    })
}

/// A node's letter on the region map. Letters repeat after 26 nodes.
fn letter(index: usize) -> char {
    char::from(b'A' + (index % 26) as u8)
}

fn describe(status: &StatusResponse) -> Result<String, std::fmt::Error> {
    let (npcs, regions) = (counted(status.npcs, "NPC"), counted(status.regions.len() as u64, "region"));
    let (clients, gateways) =
        (counted(status.clients.into(), "client"), counted(status.gateways.into(), "gateway"));
    let mut text = format!("World {:?}: {npcs} in {regions}, {clients} on {gateways}\n", status.world);
    if unowned(status) > 0 {
        writeln!(text, "Unowned: {}", counted(unowned(status) as u64, "region"))?;
    }
    if let damaged @ [_, ..] = &damaged(status)[..] {
        writeln!(text, "Regions with damaged logs: {}. See `throng audit`", first_few(damaged))?;
    }
    if !status.store_error.is_empty() {
        writeln!(text, "NATS is failing, so nothing can be stored: {}", status.store_error)?;
    }
    let width = status.nodes.iter().map(|node| node.name.chars().count()).max().unwrap_or(0).max(4);
    writeln!(text, "\n   {:width$}  REGIONS       NPCS  LOAD       TICK  LEVEL", "NODE")?;
    for (index, node) in status.nodes.iter().enumerate() {
        let (npcs, load, tick_ms) =
            (thousands(node.npcs), node.load_share * 100.0, f64::from(node.tick_us) / 1000.0);
        write!(
            text,
            "{}  {:width$}  {:7}  {npcs:>9}  {load:3.0}%  {tick_ms:6.1} ms",
            letter(index),
            node.name,
            node.regions
        )?;
        let suffix = match (node.draining, node.regions) {
            _ if node.cut_off => "  no NATS",
            (false, _) => "",
            (true, 0) => "  drained",
            (true, _) => "  draining",
        };
        writeln!(text, "  {:5}{suffix}", node.degradation_level)?;
    }
    if let Some(width) = status.gateway_loads.iter().map(|gateway| gateway.udp.chars().count().max(7)).max() {
        writeln!(text, "\n   {:width$}  CLIENTS  LOAD  LEVEL", "GATEWAY")?;
        for GatewayStatus { udp, clients, load, degradation_level } in &status.gateway_loads {
            writeln!(text, "   {udp:width$}  {clients:7}  {:3.0}%  {degradation_level:5}", load * 100.0)?;
        }
    }
    write!(
        text,
        "\n{}A capital is an awake region, a small letter a resting one, . unowned and ! damaged.",
        maps(status)
    )?;
    Ok(text)
}

/// Draws each map's regions in their positions. An instanced map's instances are drawn as a block.
fn maps(status: &StatusResponse) -> String {
    let mut by_map = BTreeMap::<u32, Vec<&RegionStatus>>::new();
    for region in &status.regions {
        by_map.entry(region.shape.unwrap_or_default().map).or_default().push(region);
    }
    let draw = |(&map, regions): (&u32, &Vec<&RegionStatus>)| {
        let name = status.maps.get(map as usize).map_or("", String::as_str);
        let marks = regions.iter().map(|region| mark(status, region));
        if is_instance(regions[0]) {
            let rows: Vec<_> = marks.collect::<Vec<_>>().chunks(MAP_COLUMNS).map(<[char]>::to_vec).collect();
            return format!("Instances of {name:?}: {}\n{}\n", thousands(regions.len() as u64), grid(&rows));
        }
        // Coordinates are never negative, so their bit patterns sort in numeric order.
        let mut rows = BTreeMap::<u32, Vec<char>>::new();
        for (region, mark) in regions.iter().zip(marks) {
            rows.entry(region.shape.unwrap_or_default().min_y.to_bits()).or_default().push(mark);
        }
        let heading = if by_map.len() > 1 { format!("Map {name:?}\n") } else { String::new() };
        format!("{heading}{}\n", grid(&rows.into_values().collect::<Vec<_>>()))
    };
    by_map.iter().map(draw).collect()
}

fn mark(status: &StatusResponse, region: &RegionStatus) -> char {
    let holder = status.nodes.iter().position(|node| node.name == region.node).map(letter);
    match (holder, region.state()) {
        (_, RegionState::Damaged) => '!',
        (None, _) => '.',
        (Some(letter), RegionState::Skipped | RegionState::Dormant | RegionState::Ending) => {
            letter.to_ascii_lowercase()
        }
        (Some(letter), _) => letter,
    }
}

fn grid(rows: &[Vec<char>]) -> String {
    let columns = rows.iter().map(Vec::len).max().unwrap_or(1);
    let (step, gap) = (columns.div_ceil(MAP_COLUMNS), if columns * 2 <= MAP_COLUMNS { " " } else { "" });
    let line = |row: &Vec<char>| row.iter().step_by(step).map(char::to_string).collect::<Vec<_>>().join(gap);
    rows.iter().step_by(step).map(|row| format!("   {}\n", line(row))).collect()
}
