"""The demo's client kills an ogre on the demo's server, though a node and then a gateway are killed."""

import json
import os
import re

from cluster import Cluster, expect

from archive import Archive, expect_no_problems, finish, problems

GOLD_PER_KILL = 10
REFUSALS = ["spwan", "`position` is a VECTOR2", "nested over", "`position` is not a finite", "acknowledge"]


def demo_pays_once_despite_faults(archive: Archive, cluster: Cluster) -> None:
    # The player must outlive any wait for the cluster.
    for file in archive.demo / "ogre.yaml", archive.keep / "world.yaml":
        (archive.keep / file.name).write_text(re.sub(r"damage: \d+", "damage: 0.5", file.read_text()))
    cluster.start(archive.keep)
    flags = [*cluster.gateway_flags, "--guests"]
    gateways = [cluster.run(name, archive.throng, "gateway", *flags) for name in ("first", "second")]
    ledger, node_killed = cluster.directory / "ledger.txt", cluster.directory / "node-killed"

    addresses = ",".join(gateway.address("--grpc") for gateway in gateways)
    command = archive.godot("server/server.tscn", "--", f"--gateways={addresses}", f"--ledger={ledger}")
    key = {"THRONG_GAME_KEY": cluster.throng("key", "game").strip()}
    server = cluster.run("server", *command, environment=archive.environment | key)
    server.says("playing in keep")

    urls = ",".join(f"http://{gateway.address('--http')}" for gateway in gateways)
    screenshot = os.environ.get("THRONG_SCREENSHOT", "")
    arguments = [f"--gateways={urls}", f"--node-killed={node_killed}", f"--screenshot={screenshot}"]
    command = archive.script("play_demo", *arguments, window=bool(screenshot))
    client = cluster.run("client", *command, environment=archive.environment)

    client.says("in mid-fight")
    explanation = cluster.throng("explain", "ogre", "--json", "--coordinator", cluster.coordinator_url)
    cluster.processes[json.loads(explanation)["node"]].kill()
    node_killed.touch()
    ogre = int(client.says(r"killed the ogre, (-?\d+)")[1]) % 2**64
    server.says("paid for ogre")

    gateways[0].kill()
    finish(client)
    keys = [line.split()[0] for line in ledger.read_text().splitlines()]
    expect(sum(f"-{ogre}-" in key for key in keys) == 1, f"the ogre is {ogre}, and the ledger has {keys}")
    gold = int(re.findall(r"gold: (\d+)", client.log.read_text())[-1])
    expect(gold == GOLD_PER_KILL * len(set(keys)), f"{keys} paid {gold} gold")
    expect_no_problems(server)
    expect_no_problems(client)


def server_gives_commands_and_refuses_bad_values(archive: Archive, cluster: Cluster) -> None:
    http, grpc = archive.start_dev(cluster, archive.keep, "--no-referee")
    keys = {
        f"THRONG_{role.upper()}_KEY": archive.call(archive.throng, "key", role)[1].split()[0]
        for role in ("game", "ticket")
    }
    command = archive.script(
        "use_server", f"--http={http}", f"--grpc={grpc}", f"--ledger={cluster.directory}/ledger"
    )
    script = cluster.run("script", *command, environment=archive.environment | keys)
    finish(script)
    errors = problems(script.log.read_text())
    is_as_expected = len(errors) == len(REFUSALS) and all(map(str.__contains__, errors, REFUSALS))
    expect(is_as_expected, f"the errors were {errors}")
