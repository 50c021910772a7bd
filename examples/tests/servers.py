"""How to start a game server and read its ledger. README.md gives the rules that a server must keep."""

import contextlib
import shlex
import sqlite3
import sys
from pathlib import Path

from cluster import ROOT

DAMAGE = 50


class Server:
    """Any command that keeps the rules."""

    walks = False

    def __init__(self, name: str) -> None:
        self.name = name

    def command(self, gateways: str, ledger: Path) -> list[str]:
        return [*shlex.split(self.name), gateways, str(ledger)]

    def payments(self, ledger: Path) -> list[str]:
        """Each is `CLUSTER_ID NPC LIFE ARCHETYPE`."""
        lines = ledger.read_text().splitlines() if ledger.exists() else []
        return [line.removeprefix("death-").replace("-", " ") for line in lines]


class PythonServer(Server):
    walks = True

    def command(self, gateways: str, ledger: Path) -> list[str]:
        flags = [f"--gateway={gateways}", f"--ledger={ledger}", f"--damage={DAMAGE}", "--speed=30"]
        return [sys.executable, "-B", str(ROOT / "examples/game_server.py"), *flags]

    def payments(self, ledger: Path) -> list[str]:
        query = "SELECT cluster, npc, life, item FROM loot LEFT JOIN paid ON player = 1"
        with contextlib.closing(sqlite3.connect(ledger)) as database:
            return [" ".join(map(str, row)).removesuffix("'s hoard") for row in database.execute(query)]


def server_named(name: str) -> Server:
    return PythonServer(name) if name == "python" else Server(name)
