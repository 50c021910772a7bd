//! Access control on the HTTP addresses. `scripts/test-browser` tries the same from a real browser.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use serde_json::Value;
use throng_client::{Client, GatewayAddress};
use throng_cluster::{Role, Secret};

use crate::harness::worlds::DEN;
use crate::harness::{
    ANY_PORTS, Cluster, Process, TestEnv, assert_mentions, block_on, secret, start, throng, wait_for,
};
use crate::websocket::Socket;

const ADMIN_ROUTES: [&str; 7] = [
    "GET /admin/status",
    "GET /admin/regions/0/cells",
    "GET /admin/npcs/1",
    "GET /admin/clients/1/packets",
    "POST /admin/clients/1/follow",
    "POST /admin/nodes",
    "DELETE /admin/nodes/node-1",
];

struct Response {
    status: u16,
    /// The status line and headers, in lower case.
    head: String,
    body: String,
}

impl Response {
    #[track_caller]
    fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }
}

/// Makes an HTTP request. `line` is the method and the path. The `Host` header is `address`, unless `headers` has
/// one.
fn http_request(address: &str, line: &str, headers: &[&str], body: &str) -> Response {
    let host = format!("Host: {address}");
    let host = (!headers.iter().any(|header| header.starts_with("Host:"))).then_some(host.as_str());
    let headers: String = headers.iter().copied().chain(host).flat_map(|header| [header, "\r\n"]).collect();
    let content = format!("Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    let mut stream = TcpStream::connect(address).unwrap();
    stream.write_all(format!("{line} HTTP/1.0\r\n{headers}{content}").as_bytes()).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    let (head, body) = response.split_once("\r\n\r\n").unwrap();
    Response { status: head[9..12].parse().unwrap(), head: head.to_lowercase(), body: body.to_owned() }
}

/// Starts `throng dev`. Returns the process, its HTTP address, and the header that carries its token.
fn dev(env: &TestEnv, flags: &str) -> (Process, String, String) {
    run_dev(throng(&format!("dev --bots 0 {flags} {ANY_PORTS} --world")).arg(env.world.path()))
}

fn run_dev(command: &mut Command) -> (Process, String, String) {
    let dev = Process::start(command);
    let url = dev.wait_for_output("Play and watch at http://");
    let (address, token) = url.split_once("/#token=").expect("the address has a token");
    (dev, address.to_owned(), bearer_header(token))
}

fn bearer_header(key: &str) -> String {
    format!("Authorization: Bearer {key}")
}

#[test]
fn dev_opens_admin_calls_only_to_its_own_token_or_a_private_admin_key() {
    let env = TestEnv::new(DEN);
    let line = format!("dev --bots 0 {ANY_PORTS} --world");
    let (_open, address, token) = run_dev(throng(&line).arg(env.world.path()).env_remove("THRONG_SECRET"));
    let (_private, private_address, other_token) = dev(&env, "");
    let public_key = bearer_header(&Secret::development().key(Role::Admin));
    // With no header, the request is the same as one that nginx forwards by default.
    for headers in [&[][..], &[public_key.as_str()], &[other_token.as_str()]] {
        for line in ADMIN_ROUTES {
            assert_eq!(http_request(&address, line, headers, "").status, 401, "{line} with {headers:?}");
        }
        assert_eq!(http_request(&address, "GET /viewer/access", headers, "").json()["admin"], false);
    }
    assert_eq!(http_request(&address, "GET /admin/status", &[&token], "").status, 200);
    let private_key = bearer_header(&secret().key(Role::Admin));
    assert_eq!(http_request(&private_address, "GET /admin/status", &[&private_key], "").status, 200);
}

#[test]
fn players_address_serves_play_and_nothing_else_even_to_the_admin() {
    let env = TestEnv::new(DEN);
    let (_coordinator, admin) = (env.coordinator().ready(), bearer_header(&secret().key(Role::Admin)));
    let line = "gateway --public-http 127.0.0.1:0 --udp 127.0.0.1:0 --grpc 127.0.0.1:0";
    let gateways =
        ["--guests", ""].map(|flag| Process::start(&mut env.member(&format!("{line} {flag}"))).ready());
    let [open, closed] = gateways.each_ref().map(|gateway| gateway.address("--public-http"));
    for line in ["GET /metrics", "GET /healthz", "GET /readyz"].into_iter().chain(ADMIN_ROUTES) {
        assert_eq!(http_request(&open, line, &[&admin], "").status, 404, "{line}");
    }
    assert_eq!(http_request(&open, "GET /viewer/access", &[&admin], "").json()["admin"], false);
    assert_eq!(http_request(&closed, "POST /guest", &[&admin], "{}").status, 403);
    for line in ["GET /", "GET /sdk/js/throng.js", "GET /viewer/world", "GET /viewer/maps/0"] {
        assert_eq!(http_request(&open, line, &[], "").status, 200, "{line}");
    }
    let ticket =
        || http_request(&open, "POST /guest", &[], "{}").json()["ticket"].as_str().unwrap().to_owned();
    let gateway = block_on(GatewayAddress::discover(&open)).unwrap();
    block_on(Client::connect(&gateway, &ticket())).unwrap();
    Socket::open_at(&open).log_in(&ticket());
}

#[test]
fn a_gateway_gives_nothing_but_the_page_without_the_admin_key() {
    let cluster = Cluster::start(TestEnv::new(DEN), &["a"]);
    let address = cluster.gateway.address("--http");
    let page = http_request(&address, "GET /", &[], "");
    assert_mentions(&page.head, &["200 ok", "default-src 'none'", "frame-ancestors 'none'", "nosniff"]);

    let bearer_header = |role| bearer_header(&secret().key(role));
    for headers in [&[][..], &[bearer_header(Role::Game).as_str()], &[bearer_header(Role::Ticket).as_str()]] {
        for line in ADMIN_ROUTES {
            assert_eq!(http_request(&address, line, headers, "").status, 401, "{line}");
        }
        for line in ["POST /guest", "GET /viewer/world", "GET /viewer/maps/0"] {
            assert_mentions(&http_request(&address, line, headers, "{}").body, &["--guests"]);
        }
    }
    let as_admin = |line: &str| http_request(&address, line, &[&bearer_header(Role::Admin)], "{}");
    assert_eq!(as_admin("GET /admin/status").json()["nodes"][0]["name"], "a");
    assert_eq!(as_admin("GET /viewer/world").json()["maps"][0]["name"], "main");
    assert!(as_admin("POST /guest").json()["ticket"].is_string());
    assert_mentions(&as_admin("DELETE /admin/nodes/a").body, &["only `throng dev`"]);
}

#[test]
fn a_guest_gets_a_guests_id_and_only_so_many_tickets() {
    let env = TestEnv::new(DEN);
    let (_coordinator, flags) = (env.coordinator().ready(), "--guests --udp 127.0.0.1:0 --grpc 127.0.0.1:0");
    let gateway = Process::start(&mut env.member(&format!("gateway {flags}"))).ready();
    let address = gateway.address("--http");
    let request_ticket = |body: &str| http_request(&address, "POST /guest", &[], body);
    let id = |body: &str| {
        let client = gateway.join(request_ticket(body).json()["ticket"].as_str().unwrap()).unwrap();
        client.welcome().player.0
    };
    let with_pass = r#"{"name": "<b>Zoë</b>", "pass": "0123456789abcdef"}"#;
    let ids = [id(with_pass), id(r#"{"pass": "0123456789abcdeF"}"#), id("{}"), id("{}")];
    assert_eq!(id(with_pass), ids[0]);
    assert!(
        ids.iter().all(|&id| id >= 0xFFFF << 48)
            && ids.iter().collect::<std::collections::HashSet<_>>().len() == 4
    );

    assert_mentions(&request_ticket(r#"{"player": "1"}"#).body, &["unknown field `player`"]);
    assert_mentions(&request_ticket(r#"{"pass": "1"}"#).body, &["`pass` is under 16 bytes"]);
    assert_mentions(
        &request_ticket(&format!(r#"{{"name": "{}"}}"#, "é".repeat(33))).body,
        &["`name` is over 64 bytes"],
    );
    assert_eq!(request_ticket(&" ".repeat(1025)).status, 413);
    assert_eq!(http_request(&address, "GET /admin/status", &[], "").status, 401);
    wait_for("tickets to run out", || request_ticket("{}").status, |&status| status == 429);
    wait_for("tickets to come again", || request_ticket("{}").status, |&status| status == 200);
}

#[test]
fn dev_refuses_other_sites_and_names_unless_they_are_allowed() {
    let env = TestEnv::new(DEN);
    let (_dev, address, token) = dev(&env, "--allow-origin https://play.example.com,http://localhost:5173/");
    let status = |line: &str, headers: &[&str]| http_request(&address, line, headers, "{}").status;
    let own_origin = format!("Origin: http://{address}");
    assert_eq!(status("GET /admin/status", &[&own_origin, &token]), 200);
    assert_eq!(status("GET /", &["Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document"]), 200);

    let strangers: [&[&str]; 6] = [
        &["Origin: https://example.com"],
        &["Origin: http://play.example.com"],
        &["Origin: http://127.0.0.1:1"],
        &["Origin: null"],
        &["Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: image"],
        &["Host: rebound.example.com", "Origin: http://rebound.example.com"],
    ];
    for headers in strangers {
        for line in ["GET /", "GET /ws", "GET /join", "POST /guest"].into_iter().chain(ADMIN_ROUTES) {
            assert_eq!(status(line, headers), 403, "{line} with {headers:?}");
        }
    }
    // A page's GET requests to its own origin have no `Origin` header.
    for line in ["GET /", "GET /viewer/world", "GET /admin/status"] {
        assert_eq!(status(line, &["Host: rebound.example.com"]), 403, "{line}");
    }
    assert_eq!(status("GET /join", &["Host: gateway:7400"]), 200);

    for line in ["OPTIONS /guest", "POST /guest"] {
        let allowed = http_request(&address, line, &["Origin: http://localhost:5173"], "{}");
        assert!(
            allowed.status < 300 && allowed.head.contains("allow-origin: http://localhost:5173"),
            "{line}"
        );
    }
    // An allowed origin grants no admin access.
    for header in ["Origin: https://play.example.com", "Host: play.example.com", "X-Forwarded-For: 192.0.2.1"]
    {
        assert_eq!([status("POST /guest", &[header]), status("POST /admin/nodes", &[header])], [200, 401]);
    }
}

#[test]
fn an_origin_with_a_wildcard_is_wrong_usage() {
    let gateway = start("gateway --allow-origin https://*.example.com");
    assert_mentions(&gateway.exits_with(2).log(), &["--allow-origin", "no path or wildcard"]);
}

#[test]
fn dev_loses_no_npc_when_every_node_is_killed_and_one_is_added() {
    let env = TestEnv::new(DEN);
    let (dev, address, token) = dev(&env, "");
    let get = |line: &str| http_request(&address, line, &[&token], "");
    let npcs = wait_for("NPCs", || get("GET /admin/status").json()["npcs"].as_u64(), |&npcs| npcs > Some(0));
    for name in ["node-1", "node-2"] {
        assert_eq!(get(&format!("DELETE /admin/nodes/{name}")).json()["node"], name);
    }
    assert_eq!(get("DELETE /admin/nodes/node-1").status, 409);
    dev.wait_for_output("taken for dead");
    assert_eq!(get("POST /admin/nodes").json()["node"], "node-3");
    let is_whole = |status: &Value| {
        status["regions"].as_array().unwrap().iter().all(|region| region["node"] == "node-3")
            && status["npcs"].as_u64() >= npcs
    };
    wait_for("the new node to hold it all", || get("GET /admin/status").json(), is_whole);
    assert!(!dev.stop().log().contains("panicked"));
}
