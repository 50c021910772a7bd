"""Stand-ins for the official images, made from this machine's programs so that nothing is pulled.

Each has the user, entrypoint and paths of the image that it stands for.
"""

import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from support import Failure, run

LABEL = "throng-test"

# With this for a compiler, the shipped Dockerfile runs unchanged around a binary that is already built.
CARGO = "mkdir -p target/release && cp /prebuilt/throng target/release/"
LDD = 'LD_TRACE_LOADED_OBJECTS=1 exec "$1"'
# Not Grafana: it shows only that Grafana's user can read what is mounted for it.
GRAFANA = """\
test -s "$GF_SECURITY_ADMIN_PASSWORD__FILE"
cat "$GF_SECURITY_ADMIN_PASSWORD__FILE" "$GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH" >/dev/null
cat /etc/grafana/provisioning/datasources/*.yml /etc/grafana/provisioning/dashboards/*.yml >/dev/null
mkdir -p /var/lib/grafana/api
echo ok >/var/lib/grafana/api/health
trap exit TERM
httpd -f -p 3000 -h /var/lib/grafana &
wait
"""


@dataclass
class StandIn:
    programs: Mapping[str, Path] = field(default_factory=dict)
    scripts: Mapping[str, str] = field(default_factory=dict)
    instructions: tuple[str, ...] = ()


def find_program(name: str) -> Path:
    found = shutil.which(name)
    if found is None:
        raise Failure(f"{name} is not on PATH; run .ci/install-tools")
    return Path(found)


def nats_stand_in(server: Path) -> StandIn:
    """Debian 13 has 2.10.27, whose Raft sender races with its start-up. The pinned image's does not.

    If the sender wins, the server sends no Raft message until it restarts. With one thread, it starts second.
    """
    has_race = "v2.10." in run(server, "--version")
    return StandIn(
        programs={"bin/nats-server": server}, instructions=("ENV GOMAXPROCS=1",) if has_race else ()
    )


def build_stand_ins(project: str, throng: Path) -> dict[str, str]:
    """Returns the variables that make the compose file use them."""
    stand_ins = {
        "busybox": StandIn(),
        "rust": StandIn(
            programs={"prebuilt/throng": throng},
            scripts={"bin/cargo": CARGO, "bin/ldd": LDD},
            instructions=("RUN mkdir -p /etc/ssl/certs && touch /etc/ssl/certs/ca-certificates.crt",),
        ),
        "nats": nats_stand_in(Path(os.environ["NATS_SERVER"])),
        "prometheus": StandIn(
            programs={"bin/prometheus": find_program("prometheus")},
            instructions=(
                "RUN mkdir /prometheus && chown 65534:65534 /prometheus",
                "USER 65534",
                'ENTRYPOINT ["/bin/prometheus"]',
            ),
        ),
        "grafana": StandIn(
            scripts={"run.sh": GRAFANA},
            instructions=(
                "RUN mkdir -p /var/lib/grafana && chown 472 /var/lib/grafana",
                "USER 472",
                'ENTRYPOINT ["/run.sh"]',
            ),
        ),
    }
    for name, stand_in in stand_ins.items():
        build(project, name, stand_in)
    return {f"{name.upper()}_IMAGE": f"{project}/{name}" for name in [*stand_ins, "throng"]}


def build(project: str, name: str, stand_in: StandIn) -> None:
    with tempfile.TemporaryDirectory() as directory:
        context = Path(directory)

        def place(path: str) -> Path:
            target = context / "root" / path.lstrip("/")
            target.parent.mkdir(parents=True, exist_ok=True)
            return target

        for path, program in {"bin/busybox": find_program("busybox"), **stand_in.programs}.items():
            shutil.copy(program, place(path))
            for library in libraries_of(program):
                shutil.copy(library, place(library))
        for path, script in stand_in.scripts.items():
            place(path).write_text(f"#!/bin/sh -e\n{script}\n")
            place(path).chmod(0o755)
        dockerfile = [
            "FROM scratch",
            # First, so that every layer made from it can be found and removed.
            f"LABEL {LABEL}={project}",
            "COPY root /",
            'RUN ["/bin/busybox", "--install", "-s", "/bin"]',
            *stand_in.instructions,
        ]
        (context / "Dockerfile").write_text("\n".join(dockerfile))
        run("docker", "build", "--force-rm", "--tag", f"{project}/{name}", context)


def libraries_of(program: Path) -> list[str]:
    # ldd fails on a static program, which has none.
    listing = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
    return re.findall(r"(/\S+) \(0x", listing)


def remove_images(project: str) -> None:
    tags = run("docker", "images", "--format", "{{.Repository}}:{{.Tag}}", f"{project}/*").split()
    if tags:
        run("docker", "rmi", *tags)
    run("docker", "image", "prune", "--force", "--filter", f"label={LABEL}={project}")
