"""Stand-ins for the chart's images: a process sees the image's files, its mounts, and nothing else."""

import os
from collections.abc import Mapping
from pathlib import Path

from images import find_program
from stack import Json
from support import DEPLOY, run

# The tag of a world's image is its number of NPCs.
WORLD_IMAGE = "registry.example/world"
WORLD_SIZES = (60, 80)
# So light that a debug build leaves the processor to Kubernetes.
WORLD = """\
version: 1
name: calm
seed: 1
size: 600m
regions: { columns: 3, rows: 2 }
archetypes:
  rat: { health: 10 }
spawners:
  - { name: rats, archetype: rat, groups: NPCS }
"""


class Sandbox:
    def __init__(self, scratch: Path, throng: Path) -> None:
        busybox, nats = find_program("busybox"), os.environ["NATS_SERVER"]
        self.bin = scratch / "bin"
        self.bin.mkdir()
        for applet in set(run(busybox, "--list").split()) - {"busybox"}:
            (self.bin / applet).symlink_to("/sbin/busybox")
        # Mounted at /etc. Names resolve only through its `hosts`.
        self.etc = scratch / "etc"
        (self.etc / "nats").mkdir(parents=True)
        (self.etc / "nsswitch.conf").write_text("hosts: files\n")
        self.common = ["--ro-bind", str(self.bin), "/bin", "--ro-bind", str(self.etc), "/etc"]
        self.common += ["--ro-bind", str(busybox), "/sbin/busybox", "--proc", "/proc", "--dev", "/dev"]
        for libraries in ("/lib", "/lib64", "/usr/lib"):
            self.common += ["--ro-bind-try", libraries, libraries]
        # images.py says why 2.10 needs one thread.
        one_thread = ["--setenv", "GOMAXPROCS", "1"] if "v2.10." in run(nats, "--version") else []
        self.images = {
            "throng": [
                *("--ro-bind", str(DEPLOY / "image"), "/usr/bin"),
                *("--ro-bind", str(throng), "/usr/libexec/throng"),
            ],
            "nats": ["--ro-bind", nats, "/usr/bin/nats-server", *one_thread],
        }
        for npcs in WORLD_SIZES:
            world = scratch / f"world-{npcs}"
            world.mkdir()
            (world / "world.yaml").write_text(WORLD.replace("NPCS", str(npcs)))
            self.images[f"{WORLD_IMAGE}:{npcs}"] = ["--ro-bind", str(world), "/world"]

    def set_hosts(self, hosts: list[tuple[str, str]]) -> None:
        """Takes pairs of an address and a name."""
        (self.etc / "hosts.new").write_text("".join(f"{address} {name}\n" for address, name in hosts))
        (self.etc / "hosts.new").replace(self.etc / "hosts")

    def command(self, pod: Json, container: Json, volumes: Mapping[str, Path]) -> list[str]:
        """The start of a command line that runs a program as process 1 of the container."""
        image, user = container["image"], pod["spec"]["securityContext"]
        files = self.images.get(image) or self.images[image.partition(":")[0]]
        command = [str(find_program("bwrap")), "--die-with-parent", "--unshare-pid", "--as-pid-1"]
        command += ["--unshare-user", "--uid", str(user["runAsUser"]), "--gid", str(user["runAsGroup"])]
        command += ["--cap-drop", "ALL", "--unshare-uts", "--hostname", pod["metadata"]["name"]]
        command += [*self.common, *files, "--setenv", "PATH", "/usr/bin:/bin"]
        for mount in container.get("volumeMounts", []):
            kind = "--ro-bind" if mount.get("readOnly") else "--bind"
            command += [kind, str(volumes[mount["name"]]), mount["mountPath"]]
        return [*command, "--remount-ro", "/", "--chdir", "/"]
