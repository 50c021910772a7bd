"""Follows docs/programmer/godot.md: writes its files, and runs its commands."""

import re
import subprocess
from pathlib import Path

from cluster import PATIENCE_S, ROOT, Cluster, Process, expect

from archive import ANY_PORTS, GODOT, Archive, dev_addresses, expect_no_problems, problems

# A block is a file if the paragraph before it ends in the file's name and a colon.
BLOCK = re.compile(r"(?s)(?:`([\w/.]+)`:\n\n)?```(\w+)\n(.*?)```")
WOLVES = 4


def guide_leads_to_a_chase_and_loot(archive: Archive, cluster: Cluster) -> None:
    programs, project = cluster.directory / "bin", cluster.directory / "wolves"
    programs.mkdir()
    (programs / "godot").symlink_to(GODOT)
    (programs / "throng").symlink_to(archive.throng)
    path = f"{programs}:{archive.environment['PATH']}"
    environment = archive.environment | ANY_PORTS | {"PATH": path, "THRONG": str(archive.root)}
    ports: dict[str, str] = {}

    def start(name: str, command: str) -> Process:
        command = re.sub(r"\b(throng dev|godot)\b", r"exec \1", command)
        return cluster.run(name, "bash", "-ec", f"cd {project}\n{command}", environment=environment)

    def call(commands: str, directory: Path) -> None:
        done = subprocess.run(
            ["bash", "-ec", commands],
            cwd=directory,
            env=environment,
            capture_output=True,
            text=True,
            timeout=PATIENCE_S,
        )
        output = done.stdout + done.stderr
        expect(done.returncode == 0 and not problems(output), f"{commands} said:\n{output}")

    for file, language, text in BLOCK.findall((ROOT / "docs/programmer/godot.md").read_text()):
        if file:
            (project / file).write_text(re.sub(r"(http://)?127\.0\.0\.1:\d+", lambda it: ports[it[0]], text))
        elif language != "sh":
            continue
        elif text.startswith("throng dev"):
            http, grpc = dev_addresses(start("dev", text))
            ports.update({"http://127.0.0.1:7400": http, "127.0.0.1:7402": grpc})
        elif "server.tscn" in text:
            server_command, server = text, start("server", text)
            server.says("Connected")
        elif "--auto" in text:
            client = start("client", text)
        elif "client.tscn" not in text:
            call(text, project if project.exists() else cluster.directory)

    client.says(r"(?s)wolf \d+: chase.*Pelts: 1\n")
    server.kill()
    restarted = start("restarted", server_command)
    client.says(rf"Pelts: [{WOLVES}-9]\n")
    keys = [line.split()[0] for line in (project / "loot.txt").read_text().splitlines()]
    expect(len(set(keys)) == len(keys) >= WOLVES, f"the ledger has {keys}")
    for process in server, restarted, client:
        expect_no_problems(process)
