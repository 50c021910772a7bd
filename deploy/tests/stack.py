"""One Compose project made from a shipped compose file."""

import json
import os
import shlex
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support import eventually, expect, run

Json = dict[str, Any]


def compose_command() -> list[str]:
    if chosen := os.environ.get("COMPOSE"):
        return shlex.split(chosen)
    has_plugin = subprocess.run(["docker", "compose", "version"], capture_output=True).returncode == 0
    return ["docker", "compose"] if has_plugin else ["docker-compose"]


@dataclass
class Container:
    id: str
    service: str
    # As `docker inspect` gave them when this was made.
    details: Json

    @property
    def host_name(self) -> str:
        return str(self.details["Config"]["Hostname"])

    @property
    def address(self) -> str:
        (network,) = self.details["NetworkSettings"]["Networks"].values()
        return str(network["IPAddress"])

    def published(self, port: str) -> str:
        binding = self.details["NetworkSettings"]["Ports"][port][0]
        return f"{binding['HostIp']}:{binding['HostPort']}"

    def execute(self, *command: str) -> str:
        return run("docker", "exec", self.id, *command)

    @contextmanager
    def cut_off(self) -> Iterator[None]:
        """Takes it off its network, and puts it back. It runs on meanwhile, and no peer is told."""
        ((network, settings),) = self.details["NetworkSettings"]["Networks"].items()
        run("docker", "network", "disconnect", network, self.id)
        yield
        run(
            "docker",
            "network",
            "connect",
            *(f"--alias={name}" for name in settings["Aliases"]),
            network,
            self.id,
        )

    def logs(self) -> str:
        return run("docker", "logs", "--tail", "60", self.id, with_stderr=True)


class Stack:
    def __init__(self, project: str, compose_file: Path, variables: Mapping[str, str]) -> None:
        self.filter = f"label=com.docker.compose.project={project}"
        self.command = compose_command()
        inherited = {
            name: value for name, value in os.environ.items() if not name.startswith(("THRONG_", "COMPOSE_"))
        }
        # These win over an operator's deploy/.env.
        self.environment = {
            **inherited,
            "COMPOSE_PROJECT_NAME": project,
            "COMPOSE_FILE": str(compose_file),
            "COMPOSE_PROFILES": "",
            "COMPOSE_HTTP_TIMEOUT": "300",
            **variables,
        }

    def compose(self, *arguments: str) -> str:
        return run(*self.command, *arguments, environment=self.environment)

    def up(self, *services: str) -> None:
        self.compose("up", "-d", *services)
        eventually(self.expect_healthy)

    def expect_healthy(self) -> None:
        for container in self.containers():
            state = container.details["State"]
            health = state.get("Health", {}).get("Status", "healthy")
            is_done = state["Status"] == "exited" and state["ExitCode"] == 0
            expect(
                is_done or (state["Status"], health) == ("running", "healthy"),
                f"{container.service} is {state['Status']} and {health}",
            )

    def containers(self, service: str | None = None) -> list[Container]:
        ids = run("docker", "ps", "--all", "--quiet", "--filter", self.filter).split()
        found = [
            Container(details["Id"], details["Config"]["Labels"]["com.docker.compose.service"], details)
            for details in (json.loads(run("docker", "inspect", *ids)) if ids else [])
        ]
        return [container for container in found if service in (None, container.service)]

    def container(self, service: str) -> Container:
        found = self.containers(service)
        expect(len(found) == 1, f"{service} has {len(found)} containers")
        return found[0]

    def ask(self, command: str) -> Json:
        """Runs a throng command where an operator would."""
        return dict(json.loads(self.container("coordinator").execute("throng", command, "--json")))

    def print_logs(self) -> None:
        for container in self.containers():
            print(f"--- {container.details['Name']} ({container.details['State']['Status']})")
            print(container.logs())

    def remove(self) -> None:
        """Goes by label rather than through Compose, so that it works whatever state the project is in."""
        for kind, listing, removal in [
            ("container", ["--all"], ["--force", "--volumes"]),
            ("network", [], []),
            ("volume", [], []),
        ]:
            if ids := run("docker", kind, "ls", *listing, "--quiet", "--filter", self.filter).split():
                run("docker", kind, "rm", *removal, *ids)
