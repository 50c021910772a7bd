//! Compiles the `.proto` files with protox, so that building needs no `protoc`.

use std::path::PathBuf;

use prost::Message;

const FILES: [&str; 4] = [
    "throng/bus/v1/bus.proto",
    "throng/coordinator/v1/coordinator.proto",
    "throng/game/v1/game.proto",
    "throng/region/v1/log.proto",
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo:rerun-if-changed=throng");
    let descriptors = protox::compile(FILES, ["."])?;
    let out_dir = PathBuf::from(std::env::var("OUT_DIR")?);
    std::fs::write(out_dir.join("descriptors.bin"), descriptors.encode_to_vec())?;
    tonic_prost_build::configure()
        .bytes(".throng.region")
        // One message has these fields for each of hundreds of regions. As `Bytes` they share the message's buffer.
        .bytes(".throng.bus.v1.RegionPresence")
        .bytes(".throng.bus.v1.RegionFrame")
        // A level is tens of megabytes, which clones then share.
        .bytes(".throng.coordinator.v1.WorldSummary.levels")
        .bytes(".throng.game.v1.Level.baked")
        // Sorted, so that the same message always has the same bytes.
        .btree_map(".throng.bus.v1.Spawner.data")
        .btree_map(".throng.game.v1.Death.data")
        .btree_map(".throng.game.v1.Npc.data")
        .btree_map(".throng.game.v1.NpcHit.data")
        .btree_map(".throng.game.v1.NpcHit.victim_data")
        .btree_map(".throng.region.v1.Group.data")
        // Boxed because most NPCs have none of these fields, and a checkpoint holds many NPCs.
        .boxed(".throng.region.v1.Npc.combat")
        .boxed(".throng.region.v1.Npc.path")
        .boxed(".throng.region.v1.Npc.extras")
        .type_attribute(".throng.coordinator.v1.RecordId", "#[derive(PartialOrd, Ord)]")
        .include_file("packages.rs")
        .compile_fds(descriptors)?;
    Ok(())
}
