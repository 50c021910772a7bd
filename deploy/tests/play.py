"""What players and operators should see of a running cluster."""

import json

from stack import Stack
from support import DEPLOY, eventually, expect, run

WORLDS = DEPLOY / "tests/worlds"
# As in those worlds.
SLOW_WORLD_NPCS = 4000
QUICK_WORLD_NPCS = 400
QUICK_RESPAWN_S = 45

BOTS = 30
MAX_SHARE = 1.5


def start_bots(stack: Stack) -> None:
    stack.compose("--profile", "bots", "up", "-d", "--no-deps", "bots")
    wait_for_bots(stack)


def wait_for_bots(stack: Stack) -> None:
    bots = stack.container("bots")
    eventually(lambda: expect(f"all {BOTS} bots are connected" in bots.logs(), "some bots have not joined"))


def stop_bots(stack: Stack, disconnects: int = 0) -> str:
    """Fails unless all are connected, and exactly so many connections were lost."""
    bots = stack.container("bots")
    expect(bots.details["RestartCount"] == 0, "the bots crashed")
    run("docker", "stop", bots.id)
    report = json.loads(run("docker", "logs", bots.id))
    run("docker", "rm", bots.id)
    outcome = report["connected"], report["disconnects"], report["deaths_repeated"]
    expect(outcome == (BOTS, disconnects, 0) and report["kills"] > 0, f"the bots report {report}")
    return f"{report['kills']} kills"


def count_dead(stack: Stack) -> int:
    """Fails if an NPC is missing or owned twice."""
    return int(stack.ask("audit")["dead"])


def wait_for_kills(stack: Stack, count: int) -> None:
    target = eventually(lambda: count_dead(stack)) + count
    eventually(lambda: expect(count_dead(stack) >= target, "the bots kill too little"))


def wait_until_even(stack: Stack, npcs: int, names: list[str] | None = None) -> float:
    """Waits until each node holds its share of the world. Returns the largest, 1 being even."""
    names = sorted(names or (container.host_name for container in stack.containers("node")))

    def largest_share() -> float:
        status = stack.ask("status")
        nodes = status["nodes"]
        expect(sorted(node["name"] for node in nodes) == names, f"the nodes are {nodes}, not {names}")
        expect(all(node["regions"] and not node["draining"] for node in nodes), f"a node is idle: {nodes}")
        expect(status["regions_unowned"] == 0, f"{status['regions_unowned']} regions are unowned")
        expect(all(region["state"] == "awake" for region in status["placement"]), "regions are on the move")
        expect(status["npcs"] == npcs, f"status counts {status['npcs']} NPCs, not {npcs}")
        largest: float = len(nodes) * max(
            max(node["regions"] / status["regions"], node["npcs"] / npcs, node["load_share"])
            for node in nodes
        )
        expect(largest <= MAX_SHARE, f"a node holds {largest:.2f} times its share: {nodes}")
        return largest

    share = eventually(largest_share)
    audit = stack.ask("audit")
    expect((audit["npcs"], audit["missing"], audit["doubled"]) == (npcs, 0, 0), f"the audit found {audit}")
    return share
