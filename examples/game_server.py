"""A whole game server for Throng, on nothing but game.proto. Its one player hunts down a boss.

    pip install -r examples/requirements.txt
    throng dev --no-referee
    THRONG_GAME_KEY=$(throng key game) python examples/game_server.py

Four habits make it safe against a cut stream and a crashed node. Each is marked below.
"""

import argparse
import itertools
import math
import os
import queue
import sqlite3
import sys
import time
from collections import deque
from pathlib import Path
from typing import Any

import grpc

# grpcio-tools compiles the .proto file here, so its messages have no static types. For those, generate
# stubs ahead of time with `python -m grpc_tools.protoc --pyi_out`.
sys.path.append(str(Path(__file__).resolve().parents[1] / "proto"))
api: Any
services: Any
api, services = grpc.protos_and_services("throng/game/v1/game.proto")

Point = tuple[float, float]
Cell = tuple[int, int]

PLAYER = 1
HEALTH = 5000.0
REACH_M = 3.0
SWING_EVERY_S = 0.5


def say(line: str) -> None:
    print(line, flush=True)


class Ground:
    """The cells and doors of one map."""

    def __init__(self, chart: Any) -> None:
        self.cell_m: float = chart.cell_m
        self.areas: dict[str, Point] = {
            area.name: ((area.min.x + area.max.x) / 2, (area.min.y + area.max.y) / 2) for area in chart.areas
        }
        self.width: int = chart.width
        self.height: int = chart.height
        self.blocked = b"".join(bytes([run & 1]) * (run // 4) for run in chart.runs)
        self.starts_open: dict[str, bool] = {door.name: door.open for door in chart.doors}
        self.doors: dict[Cell, str] = {
            (door.x + x, door.y + y): door.name
            for door in chart.doors
            for x, y in itertools.product(range(door.width), range(door.height))
        }

    def cell(self, at: Point) -> Cell:
        return int(at[0] / self.cell_m), int(at[1] / self.cell_m)

    def way(self, start: Point, goal: Point) -> list[Point]:
        """The centres of the cells to walk through, last first. It ends as near the goal as it can."""
        first, last = self.cell(start), self.cell(goal)
        came_from, frontier = {first: first}, deque([first])
        while frontier and last not in came_from:
            x, y = here = frontier.popleft()
            for near in (x + 1, y), (x - 1, y), (x, y + 1), (x, y - 1):
                is_inside = 0 <= near[0] < self.width and 0 <= near[1] < self.height
                if is_inside and near not in came_from and not self.blocked[near[1] * self.width + near[0]]:
                    came_from[near] = here
                    frontier.append(near)
        way, last = [], min(came_from, key=lambda cell: math.dist(cell, last))
        while last != first:
            way.append(((last[0] + 0.5) * self.cell_m, (last[1] + 0.5) * self.cell_m))
            last = came_from[last]
        return way


class Game:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.ledger = sqlite3.connect(options.ledger)
        self.ledger.execute(
            "CREATE TABLE IF NOT EXISTS paid (cluster, npc, life, PRIMARY KEY (cluster, npc, life))"
        )
        self.ledger.execute("CREATE TABLE IF NOT EXISTS loot (player, item)")
        self.cluster_id = 0
        self.position: Point | None = None
        self.way: list[Point] = []
        self.health = HEALTH
        self.swing_at = 0
        self.last_command = 0
        self.unanswered: dict[int, Any] = {}

    def hello(self) -> Any:
        # The new stream starts by telling these afresh.
        self.boss: Any = None
        self.moved_doors: dict[str, bool] = {}
        return api.PlayRequest(hello=api.Hello(name="example", nearby_m=40))

    def begin(self, tick: int, welcome: Any, ground: Ground) -> Any:
        self.tick, self.tick_hz, self.ground = tick, welcome.tick_hz, ground
        if welcome.cluster_id != self.cluster_id:
            # A fresh cluster starts its ticks and its ids again.
            self.cluster_id, self.position, self.swing_at = welcome.cluster_id, None, 0
            self.unanswered.clear()
        # Habit 2: number commands from the clock, so that not even a restart uses a number twice.
        self.last_command = max(self.last_command, tick << 20)
        if self.position is None:
            if missing := {"start", self.options.area} - ground.areas.keys():
                sys.exit(f"the map has no area {missing.pop()}; it has {sorted(ground.areas)}")
            self.position = ground.areas["start"]
            self.way = ground.way(self.position, ground.areas[self.options.area])
        # Habit 1: once welcomed, repeat unanswered commands unchanged. Each still takes effect once.
        request = api.PlayRequest()
        for unanswered in self.unanswered.values():
            request.MergeFrom(unanswered)
        return request

    def handle(self, response: Any) -> Any:
        request = api.PlayRequest()
        seconds, self.tick = min((response.tick - self.tick) / self.tick_hz, 1.0), response.tick
        for outcome in response.outcomes:
            if self.unanswered.pop(outcome.command, None):
                say(f"command {outcome.command}: {api.Outcome.Result.Name(outcome.result)}")
        for error in response.errors:
            self.unanswered.pop(error.command, None)
            say(f"refused: {error.message}")
        self.moved_doors.update((door.name, door.open) for door in response.doors if door.space == 0)
        for nearby in response.nearby:
            if self.boss and self.boss.id in nearby.left:
                self.boss = None
            for npc in nearby.npcs:
                if npc.archetype == self.options.boss:
                    self.boss, self.boss_seen_at = npc, self.tick
        for attack in response.attacks:
            # What an attack does is the game's to say. This player is never quite killed.
            self.health = max(self.health - attack.damage, 1.0)
            say(f"hit by {attack.archetype} with {attack.ability} for {attack.damage:g}")
        for death in response.deaths:
            self.grant_loot(death)
            # Habit 3: acknowledge a death every time that it comes, and only once its loot is stored.
            request.acknowledged_deaths.append(death.id)
        request.acknowledged_events.extend(event.id for event in response.events if event.id)
        self.play(seconds, request)
        return request

    def grant_loot(self, death: Any) -> None:
        if death.killer != PLAYER:
            return
        # Habit 4: store the cluster's id, the death's id and the loot in one transaction.
        # A repeat then changes nothing.
        with self.ledger:
            row = (str(self.cluster_id), str(death.id.npc), death.id.life)
            is_new = self.ledger.execute("INSERT OR IGNORE INTO paid VALUES (?, ?, ?)", row).rowcount == 1
            if is_new:
                self.ledger.execute("INSERT INTO loot VALUES (?, ?)", (PLAYER, f"{death.archetype}'s hoard"))
        say(f"{death.archetype} died: {'loot granted' if is_new else 'heard before'}")

    def play(self, seconds: float, request: Any) -> None:
        assert self.position
        here = self.position
        if self.boss and self.boss.health > 0:
            walked_m = self.boss.speed * (self.tick - self.boss_seen_at) / self.tick_hz
            start, end = self.boss.position, self.boss.destination
            boss_at = towards((start.x, start.y), (end.x, end.y), walked_m)
            if math.dist(here, boss_at) > REACH_M:
                self.way = self.way or self.ground.way(here, boss_at)
            else:
                self.way = []
                self.swing(request)
        here = self.position = self.walk(here, self.options.speed * seconds, request)
        position = api.Vector(x=here[0], y=here[1])
        request.players.add(id=PLAYER, position=position, health_lost=1 - self.health / HEALTH)

    def walk(self, here: Point, distance_m: float, request: Any) -> Point:
        while self.way and distance_m > 0:
            door = self.ground.doors.get(self.ground.cell(self.way[-1]))
            if door and not self.moved_doors.get(door, self.ground.starts_open[door]):
                if not self.unanswered:
                    self.send(request, api.Command(door=api.DoorState(name=door, open=True)))
                    say(f"opening {door}")
                break
            leg_m = math.dist(here, self.way[-1])
            here, distance_m = towards(here, self.way[-1], distance_m), distance_m - leg_m
            if here == self.way[-1]:
                self.way.pop()
        return here

    def swing(self, request: Any) -> None:
        if self.tick >= self.swing_at:
            self.swing_at = self.tick + round(SWING_EVERY_S * self.tick_hz)
            target = api.Life(npc=self.boss.id, life=self.boss.life)
            self.send(request, api.Damage(target=target, amount=self.options.damage, attacker=PLAYER))
            say(f"striking {self.boss.archetype}, at {self.boss.health:.0%}")

    def send(self, request: Any, command: Any) -> None:
        self.last_command += 1
        command.command, command.issued_tick = self.last_command, self.tick
        field = "damage" if isinstance(command, api.Damage) else "commands"
        self.unanswered[command.command] = api.PlayRequest(**{field: [command]})
        request.MergeFrom(self.unanswered[command.command])


def towards(start: Point, goal: Point, distance_m: float) -> Point:
    if distance_m >= math.dist(start, goal):
        return goal
    share = distance_m / math.dist(start, goal)
    return start[0] + (goal[0] - start[0]) * share, start[1] + (goal[1] - start[1]) * share


def stream(game: Game, gateway: str, key: str) -> None:
    """Plays until the stream ends."""
    settings = [
        ("grpc.max_receive_message_length", 64 << 20),
        # A gateway that hangs, or whose machine dies, closes nothing. Only pings show that it has gone.
        ("grpc.keepalive_time_ms", 1000),
        ("grpc.keepalive_timeout_ms", 4000),
        ("grpc.http2.ping_timeout_ms", 4000),
        ("grpc.http2.max_pings_without_data", 0),
        # Despite its name, this is how long gRPC waits for a connection.
        ("grpc.min_reconnect_backoff_ms", 4000),
    ]
    metadata = [("authorization", f"Bearer {key}")]
    requests: queue.SimpleQueue[Any] = queue.SimpleQueue()
    requests.put(game.hello())
    with grpc.insecure_channel(gateway, settings) as channel:
        service = services.GameServiceStub(channel)
        try:
            for response in service.Play(iter(requests.get, None), metadata=metadata):
                if response.HasField("welcome"):
                    wanted = api.GetMapRequest(name=response.welcome.maps[0].name)
                    ground = Ground(service.GetMap(wanted, metadata=metadata).map)
                    requests.put(game.begin(response.tick, response.welcome, ground))
                    say(f"playing in {response.welcome.world}")
                requests.put(game.handle(response))
        finally:
            requests.put(None)


def main() -> None:
    parser = argparse.ArgumentParser(description="Hunts down a boss. Needs THRONG_GAME_KEY.")
    parser.add_argument("--gateway", default="127.0.0.1:7402", help="--grpc addresses, with commas between")
    parser.add_argument("--ledger", default=":memory:", help="an SQLite file to keep the loot in")
    parser.add_argument("--boss", default="bog_matron", help="its archetype")
    parser.add_argument("--area", default="boss_hall", help="where it lives")
    parser.add_argument("--speed", type=float, default=6.0, help="the player's, in metres a second")
    parser.add_argument("--damage", type=float, default=50.0, help="of each blow")
    options = parser.parse_args()
    key = os.environ.get("THRONG_GAME_KEY") or sys.exit(
        "set THRONG_GAME_KEY to what `throng key game` prints"
    )
    game = Game(options)
    for gateway in itertools.cycle(options.gateway.split(",")):
        try:
            stream(game, gateway, key)
        except grpc.RpcError as error:
            # A wrong key stays wrong, and ABORTED means that another server has taken this one's name.
            codes = grpc.StatusCode
            if error.code() in (codes.UNAUTHENTICATED, codes.INVALID_ARGUMENT, codes.ABORTED):
                sys.exit(f"the gateway refused: {error.details()}")
            say(f"reconnecting: {error.details()}")
        time.sleep(0.5)


if __name__ == "__main__":
    main()
