"""The example game server kills the demo's boss and grants its loot once, whatever goes wrong meanwhile."""

import contextlib
import math
import signal
import sqlite3
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import grpc
from cluster import PATIENCE_S, ROOT, Cluster, Failure, expect, wait_for
from relay import Relay, Verdict

sys.path.append(str(ROOT / "proto"))
api: Any
services: Any
api, services = grpc.protos_and_services("throng/game/v1/game.proto")

BOSS = "bog_matron"
BLOWS = 30
# The boss's share of health at which each fault comes.
CUT_BELOW = 0.8
KILL_BELOW = 0.5
# An unacknowledged death is repeated every second.
QUIET_S = 3
LOG_LINES = 25


class Saboteur:
    """Watches the responses. The game server waits meanwhile, so no fault can come too late."""

    def __init__(self, cluster: Cluster, welcome: Any) -> None:
        self.cluster, self.welcome = cluster, welcome
        self.tick = 0
        self.boss: Any = None
        self.boss_regions: set[int] = set()
        self.regions_a_side = math.isqrt(cluster.status()["regions"])
        self.attacks_by_boss = 0
        self.lost_outcome: int | None = None
        self.killed_placement: Any = None
        # With the tick at which each came.
        self.deaths: list[tuple[int, Any]] = []

    def judge(self, message: bytes) -> Verdict:
        response = api.PlayResponse.FromString(message)
        self.tick = response.tick
        self.attacks_by_boss += sum(attack.archetype == BOSS for attack in response.attacks)
        for npc in (npc for nearby in response.nearby for npc in nearby.npcs if npc.archetype == BOSS):
            self.boss = npc
            self.boss_regions.add(self.region_at(npc.position))
        health = self.boss.health if self.boss else 1.0
        if health < CUT_BELOW and response.outcomes and self.lost_outcome is None:
            self.lost_outcome = response.outcomes[0].command
            return Verdict.CUT
        if 0 < health < KILL_BELOW and self.killed_placement is None:
            placement = self.placement_of_boss()
            if placement["node"]:
                self.cluster.processes[placement["node"]].kill()
                self.killed_placement = placement
        had_died = bool(self.deaths)
        self.deaths += [(self.tick, death) for death in response.deaths if death.archetype == BOSS]
        return Verdict.DEAFEN if self.deaths and not had_died else Verdict.PASS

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


def check(cluster: Cluster) -> None:
    began = time.monotonic()

    def passed(what: str) -> None:
        print(f"ok  {time.monotonic() - began:4.0f} s  {what}")

    cluster.start(ROOT / "worlds/demo")
    key = cluster.throng("key", "game").strip()
    welcome = wait_for("the doors to shut", lambda: shut_every_door(cluster.gateway_address, key))
    health = [kind.health for kind in welcome.archetypes if kind.name == BOSS]
    expect(health, f"the demo has no {BOSS}")
    damage = math.ceil(health[0] / BLOWS)
    saboteur = Saboteur(cluster, welcome)
    relay, ledger = Relay(cluster.gateway_address, saboteur.judge), cluster.directory / "ledger.db"
    flags = [f"--gateway={relay.address}", f"--ledger={ledger}", f"--damage={damage}", "--speed=30"]
    example = ROOT / "examples/game_server.py"
    game = cluster.run("game", sys.executable, "-B", example, *flags, environment={"THRONG_GAME_KEY": key})

    game.says(f"striking {BOSS}")
    expect("opening " in game.log.read_text(), "it met no shut door on its way")
    passed("it walked to the boss, opening doors")

    lost = wait_for("an outcome to lose", lambda: saboteur.lost_outcome)
    game.says(f"(?s)reconnecting.*command {lost}: RESULT_APPLIED")
    passed("its stream was cut, and it repeated the command whose outcome was lost")

    killed = wait_for("the boss to be half dead", lambda: saboteur.killed_placement)
    game.says(f"{BOSS} died: loot granted")
    relay.cut()
    expect(saboteur.boss_regions == {killed["region"]}, f"the boss was in regions {saboteur.boss_regions}")
    heir = saboteur.placement_of_boss()
    expect(heir["node"] != killed["node"] and heir["epoch"] > killed["epoch"], f"{killed} became {heir}")
    expect(saboteur.attacks_by_boss and f"hit by {BOSS}" in game.log.read_text(), "the boss never hit it")
    passed(f"it took {saboteur.attacks_by_boss} attacks, and won although node {killed['node']} was killed")

    game.says(f"(?s){BOSS} died.*reconnecting.*{BOSS} died")
    quiet_ticks = QUIET_S * welcome.tick_hz
    wait_for("the death to stop coming", lambda: saboteur.tick > saboteur.deaths[-1][0] + quiet_ticks)
    ids = {(death.id.npc, death.id.life, death.killer) for _, death in saboteur.deaths}
    expect(ids == {(saboteur.boss.id, saboteur.boss.life, 1)}, f"the deaths were {ids}")
    passed("its acknowledgement was lost, so the death came again, until it was acknowledged")

    with contextlib.closing(sqlite3.connect(ledger)) as database:
        loot = database.execute("SELECT player, item FROM loot").fetchall()
    expect(loot == [(1, f"{BOSS}'s hoard")], f"the loot is {loot}")
    taken = sum(share.damage for share in saboteur.deaths[0][1].shares if share.who.player == 1)
    log = game.log.read_text()
    blows = log.count("striking ") - log.count("RESULT_STALE_LIFE")
    expect(0 < taken <= blows * damage, f"{blows} blows of {damage} took {taken}")
    passed(f"it granted the loot once, and none of its {blows} blows counted twice")

    game.kill()
    gateways = f"--gateway={cluster.gateway_address},{cluster.start_gateway('spare')}"
    game = cluster.run("game", sys.executable, "-B", example, gateways, environment={"THRONG_GAME_KEY": key})
    game.says("playing in")
    cluster.processes["gateway"].child.send_signal(signal.SIGSTOP)
    game.says("(?s)playing in.*reconnecting.*playing in")
    passed("its gateway hung, and it went on to another")


def main() -> int:
    with tempfile.TemporaryDirectory() as directory:
        cluster = Cluster(Path(sys.argv[1]).resolve(), Path(directory))
        try:
            check(cluster)
        except Failure as failure:
            for name, process in cluster.processes.items():
                print(f"\n==> {name}", *process.log.read_text().splitlines()[-LOG_LINES:], sep="\n")
            print(f"\nFAILED: {failure}")
            return 1
        finally:
            cluster.stop()
    return 0


if __name__ == "__main__":
    sys.exit(main())
