"""A cluster of separate processes on loopback."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

ROOT = Path(__file__).resolve().parents[2]
NODES = ("a", "b")
ANY_PORT = "127.0.0.1:0"
ENVIRONMENT = {"THRONG_SECRET": "the-secret-of-the-test-cluster"}
# Only a failing run waits this long.
PATIENCE_S = 180.0


class Failure(Exception):
    pass


def expect(condition: object, complaint: str) -> None:
    if not condition:
        raise Failure(complaint)


def wait_for(what: str, look: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + PATIENCE_S
    while not (seen := look()):
        expect(time.monotonic() < deadline, f"gave up waiting for {what}")
        time.sleep(0.05)
    return seen


class Process:
    def __init__(self, log: Path, command: tuple[str | Path, ...], environment: Mapping[str, str]) -> None:
        self.log = log
        with log.open("w") as output:
            self.child = subprocess.Popen(command, env=environment, stdout=output, stderr=subprocess.STDOUT)

    def says(self, pattern: str) -> re.Match[str]:
        def look() -> re.Match[str] | None:
            has_exited = self.child.poll() is not None
            found = re.search(pattern, self.log.read_text())
            expect(found or not has_exited, f"{self.log.stem} exited without saying {pattern!r}")
            return found

        return wait_for(f"{self.log.stem} to say {pattern!r}", look)

    def address(self, flag: str) -> str:
        return self.says(rf'listening on="{flag}" address=(\S+)\n')[1]

    def kill(self) -> None:
        """With SIGKILL."""
        self.child.kill()
        self.child.wait()


class Cluster:
    def __init__(self, binary: Path, directory: Path) -> None:
        self.binary, self.directory = binary, directory
        self.processes: dict[str, Process] = {}

    def run(self, name: str, *command: str | Path, environment: Mapping[str, str] = ENVIRONMENT) -> Process:
        self.processes[name] = Process(self.directory / f"{name}.log", command, environment)
        return self.processes[name]

    def start(self, world: Path) -> None:
        """Returns once every region is owned, and every node has some."""
        store = self.directory / "store"
        nats = self.run("nats", os.environ["NATS_SERVER"], "-a", "127.0.0.1", "-p", "-1", "-js", "-sd", store)
        nats_address = nats.says(r"client connections on (\S+)\n")[1]
        flags = ["--nats", f"nats://{nats_address}", "--http", ANY_PORT]
        coordinator = self.run(
            "coordinator", self.binary, "coordinator", *flags, "--grpc", ANY_PORT, "--world", world
        )
        self.coordinator_url = f"http://{coordinator.address('--grpc')}"
        flags += ["--coordinator", self.coordinator_url]
        for name in NODES:
            self.run(name, self.binary, "node", *flags, "--name", name)
        self.gateway_flags = [*flags, "--udp", ANY_PORT, "--grpc", ANY_PORT]
        self.gateway_address = self.start_gateway("gateway")

        def is_spread() -> bool:
            status = self.status()
            busy = [node for node in status.get("nodes", []) if node["regions"] > 0]
            return len(busy) == len(NODES) and status["regions_unowned"] == 0 and status["gateways"] == 1

        wait_for("the regions to be spread over the nodes", is_spread)

    def start_gateway(self, name: str) -> str:
        """Returns its address for game servers."""
        return self.run(name, self.binary, "gateway", *self.gateway_flags).address("--grpc")

    def throng(self, *arguments: str) -> str:
        command = [str(self.binary), *arguments]
        return subprocess.run(
            command, env=ENVIRONMENT, capture_output=True, text=True, timeout=PATIENCE_S
        ).stdout

    def status(self) -> Any:
        """Empty until the coordinator answers."""
        return json.loads(self.throng("status", "--json", "--coordinator", self.coordinator_url) or "{}")

    def stop(self) -> None:
        for process in reversed(self.processes.values()):
            process.kill()
