"""Checks of what the containers may do, and who can reach them."""

import json

from stack import Stack
from support import Failure, expect, fetch, http_status, run

SECRET_FILES = [
    ("coordinator", "/secrets/cluster/secret"),
    ("nats", "/secrets/nats/token"),
    ("grafana", "/secrets/grafana/password"),
]


def read_secrets(stack: Stack) -> list[str]:
    return [stack.container(service).execute("cat", path).strip() for service, path in SECRET_FILES]


def read_key(stack: Stack, role: str) -> str:
    return stack.container("gateway").execute("throng", "key", role).strip()


def check_listeners(stack: Stack, public_url: str, operators_url: str) -> None:
    key = read_key(stack, "admin")
    for path, on_public in [("join", 200), ("metrics", 404), ("readyz", 404), ("admin/status", 404)]:
        found = [http_status(f"{url}/{path}", key) for url in (public_url, operators_url)]
        expect(found == [on_public, 200], f"/{path} gives players and operators {found}")


def check_key_holders(stack: Stack, services: list[str]) -> None:
    """Searches all that each service is given for the secret, for other roles' keys and for a private key."""
    secret = stack.container("gateway").execute(
        "sh", "-c", 'echo "${THRONG_SECRET:-$(cat "$THRONG_SECRET_FILE")}"'
    )
    credentials = {role: read_key(stack, role) for role in ("cluster", "admin", "game", "ticket")}
    credentials |= {"secret": secret.strip(), "private key": "PRIVATE KEY"}
    for service in services:
        given = stack.container(service).execute("sh", "-c", "env; find /secrets -type f -exec cat {} +")
        held = [name for name, text in credentials.items() if text in given]
        expect(held == [{"referee": "game", "bots": "ticket"}[service]], f"{service} holds {held}")


def check_sync(stack: Stack, host: str) -> None:
    report = stack.container("nats").execute("wget", "-q", "-O", "-", f"http://{host}:8222/jsz")
    config = json.loads(report)["config"]
    expect(config.get("sync_always"), f"NATS runs with {config}")


def check_ports(stack: Stack) -> None:
    beyond_the_host = {
        (container.service, port)
        for container in stack.containers()
        for port, bindings in (container.details["NetworkSettings"]["Ports"] or {}).items()
        for binding in bindings or []
        if binding["HostIp"] != "127.0.0.1"
    }
    client_ports = {
        ("gateway", f"{stack.environment['CLIENT_PORT']}/udp"),
        ("gateway-2", f"{stack.environment['CLIENT_PORT_2']}/udp"),
    }
    expect(beyond_the_host == client_ports, f"open beyond the host: {beyond_the_host}")


def check_default_addresses(stack: Stack) -> None:
    """The run replaces these to get free ports, so they are read from the file."""
    environment = {name: "" if "_ADDRESS" in name else value for name, value in stack.environment.items()}
    configuration = run(*stack.command, "--profile", "gateway-2", "config", environment=environment)
    published = sum(
        port.endswith("/tcp")
        for container in stack.containers()
        for port in container.details["HostConfig"]["PortBindings"] or {}
    )
    # Compose 1 prints the short form of a port, and Compose 2 the long.
    on_loopback = configuration.count("- 127.0.0.1:") + configuration.count("host_ip: 127.0.0.1")
    expect(on_loopback == published, f"{on_loopback} of {published} TCP ports are on loopback by default")


def check_viewer(stack: Stack) -> None:
    url = f"http://{stack.container('gateway').published('7408/tcp')}"
    expect("<title>Throng</title>" in fetch(url), "the gateway serves no viewer")
    access = json.loads(fetch(f"{url}/viewer/access"))
    expect(access["guests"] and not access["admin"], f"a visitor with no key has {access}")


def check_containers(stack: Stack) -> None:
    for container in stack.containers():
        service, config, host = (
            container.service,
            container.details["Config"],
            container.details["HostConfig"],
        )
        expect(config["User"].partition(":")[0] not in ("", "0", "root"), f"{service} runs as root")
        expect(host["LogConfig"]["Config"].get("max-size"), f"{service}'s log is unbounded")
        if service != "secrets":
            expect(host["RestartPolicy"]["Name"] == "unless-stopped", f"{service} would not restart")
        if service not in ("secrets", "bots"):
            expect("Health" in container.details["State"], f"{service} has no health check")


def check_secrets(stack: Stack) -> None:
    secrets = read_secrets(stack)
    expect(len(set(secrets)) == len(secrets) and min(map(len, secrets)) >= 64, "the secrets are weak")
    for container in stack.containers():
        shown = str(container.details) + container.logs()
        expect(not any(secret in shown for secret in secrets), f"{container.service} shows a secret")
    try:
        stack.container("coordinator").execute("env", "THRONG_NATS_TOKEN_FILE=", "throng", "audit")
    except Failure as failure:
        expect("refused the credentials" in str(failure), str(failure))
    else:
        raise Failure("NATS asks for no token")
