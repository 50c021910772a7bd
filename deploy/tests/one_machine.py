"""The life of deploy/docker-compose.yml. Each check starts from where the one before it ended."""

import json
import random
import socket
import time
from collections.abc import Mapping
from pathlib import Path

import exposure
import monitoring
from play import (
    BOTS,
    QUICK_RESPAWN_S,
    QUICK_WORLD_NPCS,
    SLOW_WORLD_NPCS,
    WORLDS,
    count_dead,
    start_bots,
    stop_bots,
    wait_for_kills,
    wait_until_even,
)
from stack import Stack
from support import DEPLOY, Check, eventually, expect, run


def free_udp_port() -> int:
    """Below the range that the kernel hands out, so that nothing takes it while the stack is down."""
    while True:
        port = random.randrange(20_000, 30_000)
        with socket.socket(type=socket.SOCK_DGRAM) as probe:
            try:
                probe.bind(("", port))
            except OSError:
                continue
            return port


class OneMachine:
    def __init__(self, project: str, images: Mapping[str, str], throng: Path) -> None:
        client_port = second_port = free_udp_port()
        while second_port == client_port:
            second_port = free_udp_port()
        addresses = [
            "JOIN_ADDRESS",
            "JOIN_ADDRESS_2",
            "ADMIN_ADDRESS",
            "GAME_ADDRESS",
            "PROMETHEUS_ADDRESS",
            "GRAFANA_ADDRESS",
        ]
        variables = {
            **images,
            **dict.fromkeys(addresses, "127.0.0.1:0"),
            "CLIENT_PORT": str(client_port),
            "CLIENT_PORT_2": str(second_port),
            "THRONG_WORLD": str(WORLDS / "slow-respawn"),
            "THRONG_NODES": "2",
            "THRONG_BOTS": str(BOTS),
            "THRONG_LOG": "info",
            "REFEREES": "1",
        }
        self.stack = Stack(project, DEPLOY / "docker-compose.yml", variables)
        self.throng = throng

    def checks(self) -> list[Check]:
        stack = self.stack
        return [
            ("one command builds the image and starts a healthy cluster", self.start),
            (
                "every metric exists from the start, and promtool accepts it",
                lambda: monitoring.check_metrics(stack),
            ),
            ("bots join and fight", self.play),
            ("it scales from 2 nodes to 4", self.scale_out),
            ("each node restarts in turn", self.restart_nodes),
            ("a node that is cut off is replaced, and joins again", self.cut_node_off),
            ("a second gateway serves clients outside Docker", self.join_second_gateway),
            ("Prometheus scrapes every service", lambda: monitoring.check_scraping(stack)),
            ("promtool accepts every service's metrics under load", lambda: monitoring.check_metrics(stack)),
            ("every dashboard query returns data", lambda: monitoring.check_dashboard(stack)),
            ("every alert reads metrics that exist", lambda: monitoring.check_alerts(stack)),
            ("only client ports are open beyond the host", lambda: exposure.check_ports(stack)),
            ("every other port is on loopback by default", lambda: exposure.check_default_addresses(stack)),
            (
                "containers are not root, and are probed and restarted",
                lambda: exposure.check_containers(stack),
            ),
            ("the viewer takes guests, who are not admins", lambda: exposure.check_viewer(stack)),
            ("the players' port has no metrics and no admin calls", self.check_listeners),
            (
                "the referee and the bots hold only their keys",
                lambda: exposure.check_key_holders(stack, ["referee", "bots"]),
            ),
            ("NATS syncs what it acknowledges", lambda: exposure.check_sync(stack, "127.0.0.1")),
            ("secrets are generated, required and not shown", lambda: exposure.check_secrets(stack)),
            ("it scales back in, and replace-nodes replaces the rest", self.replace_nodes),
            ("no bot was disconnected", self.end_play),
            ("bots and the referee come back to a gateway that was cut off", self.cut_gateway_off),
            ("down and up keep deaths and secrets", self.keep_deaths),
            ("changing the secret as the manual says keeps deaths", self.change_secret),
            ("respawn clocks run on while it is down", self.keep_clocks),
        ]

    def even_out(self) -> float:
        return wait_until_even(self.stack, SLOW_WORLD_NPCS)

    def node_ids(self) -> set[str]:
        return {node.id for node in self.stack.containers("node")}

    def start(self) -> str:
        self.stack.up()
        expect(len(self.node_ids()) == 2, "there are not 2 nodes")
        return f"largest share {self.even_out():.2f}"

    def play(self) -> None:
        start_bots(self.stack)
        wait_for_kills(self.stack, 5)

    def scale_out(self) -> str:
        before = self.node_ids()
        self.stack.environment["THRONG_NODES"] = "4"
        self.stack.up()
        after = self.node_ids()
        expect(len(after) == 4 and before < after, f"the nodes were {before} and are {after}")
        return f"largest share {self.even_out():.2f}"

    def restart_nodes(self) -> str:
        shares = []
        for node in self.node_ids():
            run("docker", "stop", node)
            code = run("docker", "inspect", "--format", "{{.State.ExitCode}}", node).strip()
            expect(code == "0", f"a node did not drain: it exited {code}")
            run("docker", "start", node)
            shares.append(self.even_out())
        wait_for_kills(self.stack, 5)
        return "largest shares " + ", ".join(f"{share:.2f}" for share in shares)

    def cut_node_off(self) -> str:
        lost, *others = self.stack.containers("node")
        with lost.cut_off():
            wait_until_even(self.stack, SLOW_WORLD_NPCS, [node.host_name for node in others])
            wait_for_kills(self.stack, 5)
            # Only then has it no connection left that could simply carry on.
            eventually(lambda: expect("lost NATS" in lost.logs(), "it has not missed NATS"))
        return f"largest share {self.even_out():.2f}"

    def join_second_gateway(self) -> None:
        self.stack.compose("--profile", "gateway-2", "up", "-d", "--no-deps", "gateway-2")
        eventually(self.stack.expect_healthy)
        url = f"http://{self.stack.container('gateway-2').published('7408/tcp')}"
        environment = {"THRONG_TICKET_KEY": exposure.read_key(self.stack, "ticket")}

        def see_npcs() -> None:
            options = ["--join", url, "--count", "3", "--duration", "3s", "--json"]
            report = json.loads(run(self.throng, "bots", *options, environment=environment))
            expect(report["connected"] == 3 and report["mean_visible"] > 0, f"the bots report {report}")

        eventually(see_npcs)

    def check_listeners(self) -> None:
        gateway = self.stack.container("gateway")
        public, operators = (f"http://{gateway.published(port)}" for port in ("7408/tcp", "7400/tcp"))
        exposure.check_listeners(self.stack, public, operators)

    def replace_nodes(self) -> str:
        self.stack.environment["THRONG_NODES"] = "2"
        self.stack.up()
        self.even_out()
        before = self.node_ids()
        run(DEPLOY / "replace-nodes", environment=self.stack.environment)
        after = self.node_ids()
        expect(len(after) == 2 and not before & after, f"the nodes were {before} and are {after}")
        return f"largest share {self.even_out():.2f}"

    def end_play(self) -> str:
        crashed = [each.service for each in self.stack.containers() if each.details["RestartCount"]]
        expect(not crashed, f"Docker had to restart {crashed}")
        return stop_bots(self.stack)

    def cut_gateway_off(self) -> str:
        start_bots(self.stack)
        bots = self.stack.container("bots")
        with self.stack.container("gateway").cut_off():
            # They wait for it only once they have noticed.
            eventually(lambda: expect("bots are waiting" in bots.logs(), "the bots have not missed it"))
        eventually(lambda: expect(f"connected reconnects={BOTS}" in bots.logs(), "some bots are not back"))
        wait_for_kills(self.stack, 5)
        self.even_out()
        return stop_bots(self.stack, disconnects=BOTS)

    def down(self, *options: str) -> None:
        self.stack.compose("--profile", "gateway-2", "down", *options)
        expect(not self.stack.containers(), "containers are left")

    def keep_deaths(self) -> str:
        secrets = exposure.read_secrets(self.stack)
        # Gateways resend damage, so the count is final only once they have gone.
        self.stack.compose("--profile", "gateway-2", "stop", "referee", "gateway", "gateway-2")
        dead = self.wait_for_steady_dead()
        self.down()
        self.stack.up()
        self.even_out()
        after = self.wait_for_steady_dead()
        expect(after == dead > 0, f"{dead} were dead, and now {after} are")
        expect(exposure.read_secrets(self.stack) == secrets, "the secrets have changed")
        return f"{dead} dead"

    def change_secret(self) -> str:
        secret, dead = exposure.read_secrets(self.stack)[0], count_dead(self.stack)
        self.down()
        self.stack.compose("run", "--rm", "-T", "--entrypoint", "rm", "secrets", "/secrets/cluster/secret")
        self.stack.compose("run", "--rm", "-T", "coordinator", "rekey")
        self.stack.up()
        self.even_out()
        expect(exposure.read_secrets(self.stack)[0] != secret, "the secret is the same")
        expect(count_dead(self.stack) == dead, "deaths were lost")
        return f"{dead} dead"

    def wait_for_steady_dead(self) -> int:
        """Counts once every region has had a few turns to log whatever it was about to."""
        goals = [(node, monitoring.count_appends(node) + 60) for node in self.stack.containers("node")]
        eventually(
            lambda: expect(
                all(monitoring.count_appends(node) >= goal for node, goal in goals), "nodes log nothing"
            )
        )
        return count_dead(self.stack)

    def keep_clocks(self) -> str:
        self.down("--volumes")
        self.stack.environment["THRONG_WORLD"] = str(WORLDS / "quick-respawn")
        self.stack.up("node", "referee")
        wait_until_even(self.stack, QUICK_WORLD_NPCS)
        start_bots(self.stack)
        wait_for_kills(self.stack, 10)
        self.stack.compose("--profile", "bots", "stop", "bots", "node")
        all_due = time.monotonic() + QUICK_RESPAWN_S
        self.stack.compose("--profile", "bots", "down")

        # With no node, nothing can respawn.
        self.stack.up("coordinator")
        time.sleep(max(0, all_due - time.monotonic()))
        dead = count_dead(self.stack)
        expect(dead > 0, "the logs hold no deaths")

        started = time.monotonic()
        self.stack.compose("up", "-d", "--no-deps", "node")
        eventually(lambda: expect(count_dead(self.stack) == 0, "the dead do not respawn"))
        took = time.monotonic() - started
        # A clock that had stood still or started again would have had most of its time to go.
        expect(took < QUICK_RESPAWN_S * 2 / 3, f"overdue NPCs took {took:.0f} s to respawn")
        self.down("--volumes")
        return f"{dead} overdue NPCs were back {took:.1f} s after their nodes started"
