//! The nats-server commands in the manual. `scripts/test-deploy` checks the servers that the compose files start.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::harness::{Port, Process};

#[test]
fn every_nats_command_in_the_manual_syncs_what_it_acknowledges() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let list = |dir: &Path| fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let pages = list(&root.join("docs"))
        .flat_map(|path| if path.is_dir() { list(&path).collect() } else { vec![path] });
    let pages =
        pages.chain([root.join("README.md")]).filter(|path| path.extension().is_some_and(|it| it == "md"));
    let text: String = pages.map(|path| fs::read_to_string(path).unwrap()).collect();
    // Each command, with the line before it, which writes its configuration.
    let lines = Vec::from_iter(text.lines());
    let recipes = Vec::from_iter(lines.array_windows().filter(|[_, line]| line.starts_with("nats-server -")));
    assert!(!recipes.is_empty());
    for [before, line] in recipes {
        let directory = tempfile::tempdir().unwrap();
        if let Some((configuration, name)) =
            before.strip_prefix("echo '").and_then(|rest| rest.split_once("' >"))
        {
            fs::write(directory.path().join(name), configuration).unwrap();
        }
        let reserved = Port::reserve();
        let address = reserved.to_string();
        let port = address.replace("127.0.0.1:", "");
        let flags = line.split_whitespace().skip(1).take_while(|&word| word != "&");
        let mut command =
            Command::new(std::env::var_os("NATS_SERVER").unwrap_or_else(|| "nats-server".into()));
        command.args(flags).args(["--port", "-1", "--http_port", &port]).current_dir(&directory);
        let server = Process::start(&mut command);
        server.wait_for_output("Server is ready");

        let mut monitor = TcpStream::connect(&address).unwrap();
        monitor.write_all(b"GET /jsz HTTP/1.0\r\n\r\n").unwrap();
        let mut response = String::new();
        monitor.read_to_string(&mut response).unwrap();
        let report: Value = serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap();
        assert_eq!(report["config"]["sync_always"], true, "`{line}` gives {report}");
    }
}
