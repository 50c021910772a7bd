"""Each game server kills the demo's boss and grants its loot once, whatever goes wrong meanwhile."""

import contextlib
import math
import os
import re
import signal
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import grpc
from cluster import PATIENCE_S, ROOT, Cluster, Failure, expect, wait_for
from relay import Relay
from servers import DAMAGE, Server, server_named

sys.path.append(str(ROOT / "proto"))
api: Any
services: Any
api, services = grpc.protos_and_services("throng/game/v1/game.proto")

BOSS = "bog_matron"
# The boss's share of health at which each fault comes.
CUT_BELOW = 0.8
KILL_BELOW = 0.5
# An unacknowledged death is repeated every second.
QUIET_S = 3
LOG_LINES = 25


class Saboteur:
    """Watches the stream. The game server waits meanwhile, so no fault can come too late."""

    def __init__(self, cluster: Cluster, welcome: Any, payments: Callable[[], list[str]]) -> None:
        self.cluster, self.welcome, self.payments = cluster, welcome, payments
        self.tick = 0
        self.boss: Any = None
        self.boss_regions: set[int] = set()
        self.regions_a_side = math.isqrt(cluster.status()["regions"])
        self.attacks_by_boss = 0
        self.lost_outcome: int | None = None
        self.killed_placement: Any = None
        # With the tick at which each came.
        self.deaths: list[tuple[int, Any]] = []
        self.loses_acknowledgements = True
        # What the ledger held at each lost acknowledgement of the boss's death, one for each connection.
        self.ledger_at_losses: list[list[str]] = []

    def pass_request(self, message: bytes) -> bool:
        acknowledged = api.PlayRequest.FromString(message).acknowledged_deaths
        if self.loses_acknowledgements and any(death.id in acknowledged for _, death in self.deaths):
            self.ledger_at_losses.append(self.payments())
            return False
        return True

    def pass_response(self, message: bytes) -> bool:
        response = api.PlayResponse.FromString(message)
        self.tick = response.tick
        self.attacks_by_boss += sum(attack.archetype == BOSS for attack in response.attacks)
        for npc in (npc for nearby in response.nearby for npc in nearby.npcs if npc.archetype == BOSS):
            self.boss = npc
            self.boss_regions.add(self.region_at(npc.position))
        health = self.boss.health if self.boss else 1.0
        if health < CUT_BELOW and response.outcomes and self.lost_outcome is None:
            self.lost_outcome = response.outcomes[0].command
            return False
        if 0 < health < KILL_BELOW and self.killed_placement is None:
            placement = self.placement_of_boss()
            if placement["node"]:
                self.cluster.processes[placement["node"]].kill()
                self.killed_placement = placement
        self.deaths += [(self.tick, death) for death in response.deaths if death.archetype == BOSS]
        return True

    def region_at(self, position: Any) -> int:
        side, size = self.regions_a_side, self.welcome.max
        return int(position.y / size.y * side) * side + int(position.x / size.x * side)

    def placement_of_boss(self) -> Any:
        return self.cluster.status()["placement"][self.region_at(self.boss.position)]


def shut_every_door(gateway: str, key: str) -> Any:
    """Returns the welcome, or None if the gateway is not ready."""
    metadata = [("authorization", f"Bearer {key}")]
    channel = grpc.insecure_channel(gateway, [("grpc.enable_http_proxy", 0)])
    with channel, contextlib.suppress(grpc.RpcError):
        service = services.GameServiceStub(channel)
        request = api.PlayRequest(hello=api.Hello(name="test"))
        doors = service.GetMap(api.GetMapRequest(name="main"), metadata=metadata).map.doors
        for number, door in enumerate(doors, start=1):
            request.commands.add(command=number, door=api.DoorState(name=door.name, open=False))
        heard = api.PlayResponse()
        for response in service.Play(iter([request]), metadata=metadata, timeout=PATIENCE_S):
            heard.MergeFrom(response)
            expect(not heard.errors, f"the gateway refused: {heard.errors}")
            if len(heard.outcomes) == len(doors):
                results = {outcome.result for outcome in heard.outcomes}
                expect(results == {api.Outcome.RESULT_APPLIED}, f"doors would not shut: {heard.outcomes}")
                return heard.welcome
    return None


def check(cluster: Cluster, server: Server) -> None:
    began = time.monotonic()

    def passed(what: str) -> None:
        sys.stdout.write(f"ok  {time.monotonic() - began:4.0f} s  {server.name}: {what}\n")

    cluster.start(ROOT / "worlds/demo")
    key = cluster.throng("key", "game").strip()
    welcome = wait_for("the doors to shut", lambda: shut_every_door(cluster.gateway_address, key))
    ledger = cluster.directory / "ledger"
    saboteur = Saboteur(cluster, welcome, lambda: server.payments(ledger))
    relay = Relay(cluster.gateway_address, saboteur.pass_request, saboteur.pass_response)
    inherited = {
        name: value for name, value in os.environ.items() if not re.search("(?i)^throng_|proxy", name)
    }
    environment = {**inherited, "THRONG_GAME_KEY": key}
    game = cluster.run("game", *server.command(relay.address, ledger), environment=environment)

    game.says("striking")
    if server.walks:
        expect("opening " in game.log.read_text(), "it met no shut door on its way")
        passed("it walked to the boss, opening doors")

    lost = wait_for("an outcome to lose", lambda: saboteur.lost_outcome)
    game.says(rf"(?si)reconnecting.*command {lost}: \S*applied")
    passed("its stream was cut, and it repeated the command whose outcome was lost")

    killed = wait_for("the boss to be half dead", lambda: saboteur.killed_placement)
    game.says(f"{BOSS} died: loot granted")
    expect(saboteur.boss_regions == {killed["region"]}, f"the boss was in regions {saboteur.boss_regions}")
    heir = saboteur.placement_of_boss()
    expect(heir["node"] != killed["node"] and heir["epoch"] > killed["epoch"], f"{killed} became {heir}")
    expect(saboteur.attacks_by_boss and f"hit by {BOSS}" in game.log.read_text(), "the boss never hit it")
    passed(f"it took {saboteur.attacks_by_boss} attacks, and won although node {killed['node']} was killed")

    paid = [f"{welcome.cluster_id} {saboteur.boss.id} {saboteur.boss.life} {BOSS}"]
    stored = wait_for("the death to be acknowledged", lambda: saboteur.ledger_at_losses)[0]
    expect(stored == paid, f"it acknowledged the death while its ledger held {stored}")
    relay.cut()
    wait_for("the death to be acknowledged again", lambda: saboteur.ledger_at_losses[1:])
    passed("it stored the death and then acknowledged it, and did so again when that was lost")

    def count(pattern: str) -> int:
        return len(re.findall(pattern, game.log.read_text()))

    game.kill()
    taken = sum(share.damage for share in saboteur.deaths[0][1].shares if share.who.player == 1)
    hits = count("striking") - count(r"(?i)command \d+: \S*stale")
    expect(0 < taken <= hits * DAMAGE, f"{hits} hits of {DAMAGE} took {taken}")
    passed(f"none of its {hits} hits counted twice")

    gateways = f"{relay.address},{cluster.start_gateway('spare')}"
    saboteur.loses_acknowledgements = False
    game = cluster.run("restarted", *server.command(gateways, ledger), environment=environment)
    game.says(f"{BOSS} died: heard before")
    quiet_ticks = QUIET_S * welcome.tick_hz
    wait_for("the death to stop coming", lambda: saboteur.tick > saboteur.deaths[-1][0] + quiet_ticks)
    ids = {(death.id.npc, death.id.life, death.killer) for _, death in saboteur.deaths}
    expect(ids == {(saboteur.boss.id, saboteur.boss.life, 1)}, f"the deaths were {ids}")
    expect(server.payments(ledger) == paid, f"the ledger holds {server.payments(ledger)}")
    passed("it was restarted and the death came again, but it granted the loot once")

    cluster.processes["gateway"].child.send_signal(signal.SIGSTOP)
    game.says("(?s)playing in.*reconnecting.*playing in")
    passed("its gateway hung, and it went on to another")


def report_on(binary: Path, server: Server) -> str:
    """Empty if the server passes."""
    with tempfile.TemporaryDirectory() as directory:
        cluster = Cluster(binary, Path(directory))
        try:
            check(cluster, server)
        except (Failure, OSError) as failure:
            lines = []
            for name, process in cluster.processes.items():
                lines += [f"\n==> {name}", *process.log.read_text().splitlines()[-LOG_LINES:]]
            return "\n".join([*lines, f"\nFAILED: {server.name}: {failure}\n"])
        finally:
            cluster.stop()
    return ""


def main() -> int:
    binary, names = Path(sys.argv[1]).resolve(), sys.argv[2:] or ["python"]
    # A run mostly waits for world time, so several take little longer than one.
    with ThreadPoolExecutor(len(names)) as threads:
        reports = "".join(threads.map(lambda name: report_on(binary, server_named(name)), names))
    print(reports, end="")
    return 1 if reports else 0


if __name__ == "__main__":
    sys.exit(main())
