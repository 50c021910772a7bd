//! What `throng status` shows.

use serde_json::Value;

use crate::harness::worlds::{MEADOW, SHEEP};
use crate::harness::{Cluster, TestEnv, assert_mentions, wait_for};

#[test]
fn table_and_map_agree_with_the_json() {
    let cluster = Cluster::start(TestEnv::new(MEADOW), &["east", "west"]);
    cluster.admin("drain west").exits_with(0);
    let _third = cluster.node("north");
    let holds_some = |status: &Value| {
        status["nodes"][1]["regions"].as_u64() > Some(3) && status["nodes"][2]["name"] == "west"
    };
    let is_settled = |status: &Value| status["regions_unowned"] == 0 && holds_some(status);
    let owners = |status: &Value| {
        status["placement"]
            .as_array()
            .unwrap()
            .iter()
            .map(|region| region["node"].clone())
            .collect::<Vec<_>>()
    };
    let look = || (cluster.status(), cluster.admin("status").exits_with(0).stdout(), cluster.status());
    let (status, text, _) = wait_for("the regions to stay put", look, |(before, _, after)| {
        is_settled(before) && owners(before) == owners(after)
    });
    assert_eq!([&status["regions"], &status["npcs"], &status["clients"]], [16, SHEEP, 0]);
    assert_mentions(&text, &[r#"World "meadow": 200 NPCs in 16 regions, 0 clients"#]);

    let blocks: Vec<Vec<Vec<&str>>> = text
        .split("\n\n")
        .map(|block| block.lines().map(|line| line.split_whitespace().collect()).collect())
        .collect();
    let (table, gateways, map) = (&blocks[1], &blocks[2], &blocks[3]);
    let (udp, join) = (cluster.gateway.address("--udp"), cluster.gateway.get("/join").1);
    assert_eq!(
        [&gateways[0][..], &gateways[1][..2]],
        [&["GATEWAY", "CLIENTS", "LOAD", "LEVEL"][..], &[&udp, "0"]]
    );
    for gateway in [&status["gateway_loads"][0], &serde_json::from_str(&join).unwrap()] {
        assert!(gateway["udp"] == udp && gateway["clients"] == 0, "{gateway}");
        assert!(gateway["load"].is_f64() && gateway["degradation_level"].is_u64(), "{gateway}");
    }
    assert_eq!(table[0], ["NODE", "REGIONS", "NPCS", "LOAD", "TICK", "LEVEL"]);
    assert_eq!(table.len(), 4, "{text}");
    for (row, node) in table[1..].iter().zip(status["nodes"].as_array().unwrap()) {
        let cells = [node["name"].as_str().unwrap(), &node["regions"].to_string(), &node["npcs"].to_string()];
        assert_eq!(row[1..4], cells, "{text}");
        assert!(node["degradation_level"].is_u64());
    }
    assert_eq!(table[3].last(), Some(&"drained"), "{text}");

    assert_eq!(map.iter().map(Vec::len).collect::<Vec<_>>(), [4; 4], "{text}");
    for (letter, holder) in map.concat().into_iter().zip(owners(&status)) {
        let row = table.iter().find(|row| row[0].eq_ignore_ascii_case(letter)).unwrap();
        assert_eq!(holder, row[1], "{text}");
    }
}

#[test]
fn regions_with_no_node_are_shown_as_unowned() {
    let env = TestEnv::new(MEADOW);
    let _coordinator = env.coordinator().ready();
    let text = env.admin("status").exits_with(0).stdout();
    assert_mentions(&text, &["Unowned: 16 regions", &"   . . . .\n".repeat(4)]);
}
