//! Programs that need one role run on that role's key, without the secret.

use std::process::Command;

use throng_cluster::Role;

use crate::harness::worlds::DEN;
use crate::harness::{Cluster, Process, SECRET, TestEnv, secret, throng, wait_until};

fn with_only(variable: &str, value: &str, line: &str) -> Command {
    let mut command = throng(line);
    command.env_clear().env(variable, value);
    command
}

#[test]
fn each_tool_runs_on_its_roles_key_alone() {
    let cluster = Cluster::start(TestEnv::new(DEN), &["a", "b"]);
    let (coordinator, world) = (&cluster.coordinator_port, cluster.world.path());
    let admin = |line: &str| {
        let line = format!("{line} --coordinator {coordinator}");
        Process::start(&mut with_only("THRONG_ADMIN_KEY", &secret().key(Role::Admin), &line))
    };
    std::fs::write(world.join("world.yaml"), DEN.replace("health: 40", "health: 41")).unwrap();
    for line in ["status", &format!("push {}", world.display()), "rollback"] {
        admin(line).exits_with(0);
    }
    wait_until("the wolf to be explained", || {
        let explain = admin("explain wolf");
        wait_until("`explain` to end", || explain.exit_status().is_some());
        explain.stdout().contains("wolf")
    });
    admin("drain a").exits_with(0);

    let key_file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&key_file, secret().key(Role::Game) + "\r\n").unwrap();
    let line = format!("referee --http 127.0.0.1:0 --gateway {}", cluster.gateway.address("--grpc"));
    let _referee =
        Process::start(&mut with_only("THRONG_GAME_KEY_FILE", key_file.path().to_str().unwrap(), &line))
            .ready();

    let signing = |line: &str| with_only("THRONG_TICKET_KEY", &secret().key(Role::Ticket), line);
    let line = format!("bots --count 1 --join {}", cluster.gateway.address("--http"));
    Process::start(&mut signing(&line)).wait_for_output("bots are connected");
    // A key wins over a secret.
    let ticket = Process::start(signing("ticket").env("THRONG_SECRET", "the-secret-of-another-cluster"));
    cluster.gateway.join(ticket.exits_with(0).stdout().trim()).unwrap();

    let line = format!("status --coordinator {coordinator}");
    Process::start(&mut with_only("THRONG_ADMIN_KEY", &secret().key(Role::Game), &line))
        .fails_saying(&["not this cluster's admin key"]);
}

#[test]
fn unfit_key_is_named_but_not_shown() {
    let (empty, key) = (tempfile::NamedTempFile::new().unwrap(), secret().key(Role::Ticket));
    for (variable, value, cause) in [
        ("THRONG_TICKET_KEY", SECRET, "64 hex digits"),
        ("THRONG_TICKET_KEY_FILE", empty.path().to_str().unwrap(), "64 hex digits"),
        ("THRONG_TICKET_KEY_FILE", &key, "takes the name of a file"),
    ] {
        let ticket = Process::start(&mut with_only(variable, value, "ticket"));
        ticket.fails_saying(&["THRONG_TICKET_KEY", cause]);
        assert!(!ticket.log().contains(value));
    }
}
