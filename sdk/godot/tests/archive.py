"""The files of a release archive, and Godot's processes on them."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from cluster import PATIENCE_S, ROOT, Cluster, Process, expect

GODOT = os.environ["GODOT"]


class Archive:
    def __init__(self, throng: Path, library: Path, directory: Path) -> None:
        self.root, self.throng = directory / "throng", directory / "throng/throng"
        self.demo, self.keep = self.root / "sdk/godot/demo", self.root / "worlds/keep"
        # Godot keeps its settings and user:// under HOME.
        self.environment = {**os.environ, "HOME": str(directory)}
        subprocess.run([ROOT / "scripts/package-godot", self.demo.parent, library], check=True)
        self.throng.symlink_to(throng)
        shutil.copytree(ROOT / "worlds/keep", self.keep)
        shutil.copytree(Path(__file__).with_name("scripts"), self.demo / "tests")
        code, output = self.call(*self.godot("--import"))
        expect(code == 0 and not problems(output), f"the demo's import said:\n{output}")

    def godot(self, *arguments: str, window: bool = False) -> list[str]:
        display = ["--audio-driver", "Dummy"] if window else ["--headless"]
        return [GODOT, *display, "--path", str(self.demo), *arguments]

    def script(self, name: str, *arguments: str, window: bool = False) -> list[str]:
        return self.godot("--script", f"tests/{name}.gd", "--", *arguments, window=window)

    def call(self, *command: str | Path) -> tuple[int, str]:
        done = subprocess.run(
            command, env=self.environment, capture_output=True, text=True, timeout=PATIENCE_S
        )
        return done.returncode, done.stdout + done.stderr

    def start_dev(self, cluster: Cluster, world: Path, *flags: str) -> tuple[str, str]:
        """Runs `throng dev`, and returns its URL for clients and its address for game servers."""
        command: list[str | Path] = [self.throng, "dev", "--world", world, "--bots=0", *flags]
        return dev_addresses(cluster.run("dev", *command, environment=ANY_PORTS))


ANY_PORTS = dict.fromkeys(["THRONG_HTTP", "THRONG_UDP", "THRONG_GRPC"], "127.0.0.1:0")


def dev_addresses(dev: Process) -> tuple[str, str]:
    return dev.says(r"Clients +(\S+)/join")[1], dev.says(r"Game servers +http://(\S+)\n")[1]


def problems(output: str) -> list[str]:
    return re.findall(r"(?m)^(?:SCRIPT )?ERROR: (.*)", output)


def expect_no_problems(process: Process) -> None:
    found = problems(process.log.read_text())
    expect(not found, f"{process.log.stem} reported {found}")


def finish(process: Process) -> None:
    """Waits for a test script to reach its end, and for Godot to exit cleanly."""
    process.says("(?m)^finished$")
    code = process.child.wait(PATIENCE_S)
    expect(code == 0, f"{process.log.stem} exited with {code}")
