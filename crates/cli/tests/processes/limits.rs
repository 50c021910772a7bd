//! Input past a stated limit is refused with the cause, by a program that has little memory and processor time.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Command;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use prost::Message;
use tempfile::TempDir;
use throng_cluster::Backend;
use throng_proto::log::{Record, record::Kind};

use crate::harness::worlds::DEN;
use crate::harness::{
    Cluster, Process, TestEnv, assert_mentions, block_on, sign, throng, ticket, wait_until,
};

const MEMORY_MIB: u32 = 512;
const CPU_S: u32 = 20;

/// Starts `program` with caps on memory and CPU time. The kernel enforces both, so a pass does not depend on how busy
/// the machine is.
fn start_capped(program: &Command, memory_mib: u32, dir: &Path) -> Process {
    start_under(&format!("-d {}", memory_mib * 1024), program, dir)
}

/// `memory_cap` is an option of `ulimit` with its value.
fn start_under(memory_cap: &str, program: &Command, dir: &Path) -> Process {
    let caps = format!("ulimit -c 0 && ulimit {memory_cap} && ulimit -t {CPU_S} && exec \"$@\"");
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &caps, "sh"]).arg(program.get_program()).args(program.get_args()).current_dir(dir);
    shell.env_clear().envs(program.get_envs().filter_map(|(name, value)| Some((name, value?))));
    // Each thread's stack counts, so the cap would otherwise depend on the number of cores.
    Process::start(shell.env("TOKIO_WORKER_THREADS", "2"))
}

fn dir_with(files: impl IntoIterator<Item = (impl AsRef<Path>, impl AsRef<[u8]>)>) -> TempDir {
    let dir = TempDir::new().unwrap();
    for (path, bytes) in files {
        let path = dir.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    dir
}

#[track_caller]
fn assert_refused(line: &str, dir: &TempDir, cause: &str) {
    start_capped(&throng(line), MEMORY_MIB, dir.path()).fails_saying(&[cause]);
}

fn numbered(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect()
}

fn alias_bomb() -> String {
    let level = |n| format!("k{}: &k{} [*k{n}, *k{n}, *k{n}, *k{n}]\n", n + 1, n + 1);
    format!("k0: &k0 boom\n{}", numbered(40, level))
}

fn tmx(side: u32, body: &str) -> String {
    format!(
        r#"<map orientation="orthogonal" width="{side}" height="{side}" tilewidth="1" tileheight="1">{body}</map>"#
    )
}

#[test]
fn the_cap_ends_a_program_that_needs_more() {
    let dir = dir_with([("world.yaml", "size: 4096m\nwalls: [[1, 1]]")]);
    start_capped(&throng("map info ."), MEMORY_MIB, dir.path()).exits_with(0);
    let starved = start_capped(&throng("map info ."), 24, dir.path());
    wait_until("it to be ended", || starved.exit_status().is_some());
    assert_mentions(&starved.log(), &["memory allocation"]);
}

#[test]
fn world_files_past_a_limit_are_refused() {
    let when = |condition: String| format!("archetypes: {{ a: {{ tree: {{ when: '{condition}' }} }} }}");
    let doubling =
        |n| format!("  t{n}: {{ root: {{ selector: [{{ tree: t{0} }}, {{ tree: t{0} }}] }} }}\n", n + 1);
    let doubling = numbered(14, doubling).replace("[{ tree", "[{ tree: t14 }, { tree");
    let lineage = numbered(4_000, |n| format!("  a{n}: {{ extends: a{} }}\n", n + 1));
    let big_map = |n| format!("  m{n}: {{ size: 4096m, walls: [[1, 1]] }}\n");
    for (rest, cause) in [
        (alias_bomb(), "aliases expand the file past the limit"),
        (format!("name: {}{}", "[".repeat(200), "]".repeat(200)), "deeper than the limit of 64"),
        (format!("name: {}", "[".repeat(400_000)), "limit"),
        (format!("name:\n{}x", "- ".repeat(200_000)), "limit"),
        (numbered(40_000, |n| format!("k{n}: 1\n")), "stopped after 200 problems"),
        (when("(".repeat(1_000)), "deeper than the limit of 16"),
        (when("not ".repeat(100_000)), "at most 1024 bytes"),
        (when(numbered(30, |n| format!("(hit>{n}% or health>{n}%) and ")) + "done"), "limit of 64"),
        (
            format!(
                "trees:\n{doubling}  t14: {{ root: {{ do: stand }} }}\narchetypes: {{ a: {{ tree: t0 }} }}"
            ),
            "limit of 4096",
        ),
        (format!("archetypes:\n{lineage}  a4000: {{}}"), "limit of 16"),
        ("archetypes: { a }\nspawners: [{ archetype: a, groups: 10000000, size: 256 }]".into(), "10000000"),
        ("regions: { columns: 8000, rows: 8000 }".into(), "limit of 16384"),
        ("walls: [[1, 1]]".into(), "4096"),
        (format!("maps:\n{}", numbered(255, big_map)), "limit of 33554432"),
    ] {
        assert_refused("check .", &dir_with([("world.yaml", format!("size: 65536m\n{rest}"))]), cause);
    }
    let root = || [("world.yaml".to_owned(), "size: 8m".to_owned())].into_iter();
    let others = |count, bytes| (0..count).map(move |n| (format!("{n}.yaml"), "#".repeat(bytes)));
    assert_refused("check .", &dir_with(root().chain(others(300, 1))), "limit of 256");
    let long_names = (0..3).map(|n| (format!("{n}.yaml"), format!("name: {}", "a".repeat(1_000_000))));
    assert_refused("check .", &dir_with(root().chain(long_names)), "limit of 2048 KiB");
    let deep = ("d/".repeat(20) + "a.yaml", String::new());
    assert_refused("check .", &dir_with(root().chain([deep])), "limit of 8");
}

#[test]
fn files_of_many_gigabytes_are_refused_unread() {
    for (huge, line, cause) in [
        ("world.yaml", "check .", "limit of 128 MB"),
        ("a.spawners.csv", "check .", "limit of 128 MB"),
        ("a.test.yaml", "test .", "limit of 512 KiB"),
        ("a.map", "check .", "limit of 16 MB"),
        ("a.map", "map info a.map", "limit of 16 MB"),
        ("a.scen", "map path a.map --queries a.scen", "limit of 64 MB"),
    ] {
        let dir = dir_with([("world.yaml", "map: a.map\ncell: 8m"), ("a.map", "height 1\nwidth 1\nmap\n.")]);
        File::create(dir.path().join(huge)).unwrap().set_len(64 << 30).unwrap();
        assert_refused(line, &dir, cause);
    }
}

#[test]
fn maps_past_a_limit_are_refused() {
    let json = |layers: &str| format!(r#"{{"orientation":"orthogonal","layers":[{layers}]}}"#);
    let objects = |objects: String| tmx(9, &format!("<objectgroup>{objects}</objectgroup>"));
    let entities = numbered(30, |n| format!(r#"<!ENTITY e{} "&e{n};&e{n};&e{n};">"#, n + 1));
    let far_apart = [0, 2_000_000_000].map(|at| format!(r#"<chunk x="{at}" width="1" height="1">1</chunk>"#));
    let far_apart = tmx(9, &format!(r#"<layer><data encoding="csv">{}</data></layer>"#, far_apart.concat()));
    for (map, cause) in [
        ("height 4000000000\nwidth 4000000000\nmap\n".to_owned(), "limit of 4096"),
        (tmx(4_000_000_000, ""), "the limit is 1 to 4096"),
        (far_apart.replace("<map", r#"<map infinite="1""#), "the limit is 1 to 4096"),
        (tmx(4096, &"<layer><data>?</data></layer>".repeat(1_000)), "limit of 67108864"),
        (tmx(9, &"<objectgroup/>".repeat(2_000)), "limit of 1024"),
        (tmx(9, &"<tileset/>".repeat(2_000)), "limit of 1024"),
        (tmx(9, &"<group>".repeat(1_000_000)), "deeper than the limit of 64"),
        (json(&"[".repeat(100_000)), "recursion limit"),
        (format!("<!DOCTYPE map [{entities}]>{}", tmx(9, "&e30;")), "e30"),
        (objects(r#"<object x="1"/>"#.repeat(1_000_000)), "limit of 262144"),
        (json(&(r#"{"":0},"#.repeat(2_000_000) + "0")), "limit of 262144"),
    ] {
        assert_refused("map info a.map", &dir_with([("a.map", map)]), cause);
    }
    let heights = "size: 8m\nheights: { image: a.pgm, high: 1m }";
    let dir = dir_with([("world.yaml", heights), ("a.pgm", "P5 4000000000 4000000000 255\n")]);
    assert_refused("check .", &dir, "the limit is 1 to 4097");
}

/// A cap on address space also counts memory that is reserved and never used.
fn start_in_capped_address_space(line: &str, dir: &TempDir) -> Process {
    start_under(&format!("-v {}", MEMORY_MIB * 1024), &throng(line), dir.path())
}

fn map_info_capped(map: &str) -> (Process, TempDir) {
    let dir = dir_with([("a.map", map)]);
    (start_in_capped_address_space("map info a.map --json", &dir), dir)
}

#[track_caller]
fn assert_loads(map: &str, blocked_cells: usize) {
    assert_eq!(map_info_capped(map).0.exits_with(0).json()["blocked_cells"], blocked_cells);
}

/// A Tiled JSON map with one layer, named `collision`.
fn tmj([width, height]: [usize; 2], layer: &str) -> String {
    let size = format!(r#""width":{width},"height":{height},"tilewidth":1,"tileheight":1"#);
    format!(r#"{{"orientation":"orthogonal",{size},"layers":[{{"name":"collision",{layer}}}]}}"#)
}

/// `count` copies of `item`, as a JSON list.
fn list_of(count: usize, item: &str) -> String {
    format!("[{}{item}]", format!("{item},").repeat(count - 1))
}

#[test]
fn the_largest_json_layer_loads_and_one_that_is_too_wide_is_refused() {
    let layer = format!(r#""type":"tilelayer","data":{}"#, list_of(2_800 * 2_800, "1"));
    assert_loads(&tmj([2_800, 2_800], &layer), 2_800 * 2_800);
    map_info_capped(&tmj([5_600, 1_400], &layer))
        .0
        .fails_saying(&["5600 by 1400 tiles; the limit is 1 to 4096"]);
}

#[test]
fn json_maps_full_of_anything_else_load() {
    let objects = |list: String| tmj([9, 9], &format!(r#""type":"objectgroup","objects":{list}"#));
    let keys = numbered(1_000, |n| format!(r#""{n}":1,"#));
    assert_loads(
        &objects(list_of(260_000, r#"{"x":1,"y":1,"width":1,"height":1,"name":"a","type":"b"}"#)),
        1,
    );
    assert_loads(&objects(list_of(2_000, &format!(r#"{{"properties":{{{keys}"a":1}}}}"#))), 0);
    assert_loads(&objects(format!(r#"[],"unknown":{}"#, list_of(5_000_000, r#""""#))), 0);
    let chunk = format!(r#"{{"width":8,"height":8,"data":{}}}"#, list_of(64, "1"));
    assert_loads(&tmj([9, 9], &format!(r#""type":"tilelayer","chunks":{}"#, list_of(99_000, &chunk))), 64);
}

#[test]
fn xml_maps_full_of_tiles_or_attributes_load() {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(&[vec![1], vec![0; (4 << 24) - 1]].concat()).unwrap();
    let data = format!(
        r#"<data encoding="base64" compression="zlib">{}"#,
        STANDARD.encode(encoder.finish().unwrap())
    );
    assert_loads(&tmx(4_096, &format!(r#"<layer name="collision">{data}</data></layer>"#).repeat(4)), 1);
    let attributes = numbered(9, |n| format!(r#" {}="1""#, char::from(b'a' + n as u8)));
    let objects = format!("<object{attributes}/>").repeat(250_000);
    assert_loads(&tmx(9, &format!("<objectgroup>{objects}</objectgroup>")), 0);
}

#[test]
fn a_map_of_too_many_spawners_or_waypoints_is_refused() {
    let spawners = r#"<object type="spawner" name="a"><point/></object>"#.repeat(130_000);
    let route =
        format!(r#"<object type="route"><polygon points="{}"/></object>"#, "0,0 9,9 ".repeat(1_900_000));
    for (objects, cause) in [(spawners, "limit of 16384"), (route, "limit of 16 MiB")] {
        let map = tmx(9, &format!("<objectgroup>{objects}</objectgroup>"));
        let dir = dir_with([("a.tmx", map.as_str()), ("world.yaml", "map: a.tmx\narchetypes: { a }")]);
        start_in_capped_address_space("check .", &dir).fails_saying(&[cause]);
    }
}

#[test]
fn layers_that_expand_to_gigabytes_are_refused() {
    /// Deflate's blocks are independent once flushed, so one compressed megabyte of zeros can be repeated.
    fn deflated<W: Write>(mut encoder: W, packed: fn(&W) -> &Vec<u8>) -> Vec<u8> {
        let [first, second] = [(); 2].map(|()| {
            encoder.write_all(&vec![0; 1 << 20]).and_then(|()| encoder.flush()).unwrap();
            packed(&encoder).clone()
        });
        [first.clone(), second[first.len()..].repeat(2_048)].concat()
    }
    let (zstd_header, run_of_128_kib) = (b"\x28\xb5\x2f\xfd\x00\x38".to_vec(), [0x02, 0x00, 0x10, 0x00]);
    for (compression, bomb) in [
        ("gzip", deflated(GzEncoder::new(Vec::new(), Compression::default()), GzEncoder::get_ref)),
        ("zlib", deflated(ZlibEncoder::new(Vec::new(), Compression::default()), ZlibEncoder::get_ref)),
        ("zstd", [zstd_header, run_of_128_kib.repeat(500_000)].concat()),
    ] {
        let data =
            format!(r#"<data encoding="base64" compression="{compression}">{}"#, STANDARD.encode(bomb));
        let dir = dir_with([("a.tmx", tmx(2_000, &format!("<layer>{data}</data></layer>")))]);
        assert_refused("map info a.tmx", &dir, "more than the 4000000 tiles");
    }
}

#[test]
fn scenarios_past_a_limit_are_refused() {
    let scenario = |name: usize, keys: &str| {
        format!("- {{ name: s{name}, npcs: {{ a: {{ archetype: wolf, at: [9, 9] }} }}, {keys} }}\n")
    };
    let (expect, file) = ("expect: [{ at: 1s, npc: a, alive: true }]", |list| format!("scenarios:\n{list}"));
    let with = |keys: String| file(scenario(0, &format!("{expect}, {keys}")));
    let repeated = "{ at: 0s, every: 0.1s, until: 10min, hit: a, damage: 1 },";
    for (text, cause) in [
        (alias_bomb(), "aliases expand the file past the limit"),
        (file(numbered(1_000, |n| scenario(n, expect))), "limit of 256"),
        (file(scenario(0, &expect.replace("1s", "700h"))), "600s"),
        (with(format!("players: {{ {} }}", numbered(20_000, |n| format!("p{n}: absent,")))), "limit of 64"),
        (with(format!("steps: [{}]", repeated.repeat(4_000))), "limit of 4096"),
        (with(format!("steps: [{}]", "{ at: 0s, push: { wolf: {} } },".repeat(4_000))), "limit of 4"),
    ] {
        assert_refused("test .", &dir_with([("world.yaml", DEN), ("a.test.yaml", &text)]), cause);
    }
}

#[test]
fn tickets_and_log_records_past_a_limit_are_refused() {
    let cluster = Cluster::start(TestEnv::new(DEN), &["a"]);
    let dir = cluster.world.path();
    let gateway = cluster.member("gateway --udp 127.0.0.1:0 --grpc 127.0.0.1:0");
    let gateway = start_capped(&gateway, MEMORY_MIB, dir).ready();
    for bytes in [3_000, 60_000] {
        let refusal = gateway.join(&"a".repeat(bytes)).expect_err("it was accepted").to_string();
        assert_mentions(&refusal, &["longer than"]);
    }
    gateway.join(&sign(&ticket(1))).unwrap();

    cluster.nodes["a"].stop();
    let store = block_on(Backend::existing_nats(&cluster.nats.url())).unwrap().store;
    let claims_an_exabyte = b"\x1a\xff\xff\xff\xff\xff\xff\xff\xff\x0f".to_vec();
    let nests_for_ever = b"\xfb\x07".repeat(400_000);
    for (region, body) in [(0, claims_an_exabyte), (1, nests_for_ever)] {
        let last = block_on(store.read(region)).unwrap().pop().unwrap();
        let before = Record::decode(last.record).unwrap();
        let record =
            Record { index: before.index + 1, kind: Kind::Changes.into(), body: body.into(), ..before };
        block_on(store.append(
            region,
            last.sequence,
            throng_region_node::encode_record(throng_spatial::RegionId(region), record),
        ))
        .unwrap();
    }
    let audit = start_capped(&throng(&format!("audit --nats {}", cluster.nats.url())), MEMORY_MIB, dir);
    audit.fails_saying(&["region 0", "buffer underflow", "region 1", "recursion limit"]);
}
