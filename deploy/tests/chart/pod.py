"""One pod, run as processes from what the API server holds for it."""

import base64
import json
import math
import os
import re
import signal
import subprocess
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from chart.control_plane import CORE, ControlPlane, port_number, service_of
from chart.sandbox import Sandbox
from stack import Json
from support import Failure, expect, fetch, run

PROBE_INTERVAL_S = 0.5


class Pod:
    def __init__(
        self, plane: ControlPlane, sandbox: Sandbox, scratch: Path, manifest: Json, address: str, host: str
    ) -> None:
        self.plane, self.sandbox, self.scratch, self.manifest = plane, sandbox, scratch, manifest
        self.address, self.host_address = address, host
        self.name: str = manifest["metadata"]["name"]
        self.service = service_of(manifest)
        self.spec: Json = manifest["spec"]
        (self.container,) = self.spec["containers"]
        self.log = scratch / f"{self.name}@{address}.log"
        self.volumes: dict[str, Path] = {}
        self.pid: int | None = None
        self.is_ready = self.was_killed = False
        # Why a real kubelet would have restarted it, or failed to start it.
        self.fault: str | None = None
        self.exit_status: int | None = None
        self.stopped_in_s = math.inf
        self.deleted = threading.Event()
        self.thread = threading.Thread(target=self.live)

    def live(self) -> None:
        try:
            self.volumes = {volume["name"]: self.make_volume(volume) for volume in self.spec["volumes"]}
            for container in self.spec.get("initContainers", []):
                self.execute(*self.arguments(container), container=container)
            self.run_container()
        except Exception as error:
            self.fault = f"{self.name}: {error}"
        self.is_ready = False

    def make_volume(self, volume: Json) -> Path:
        claim = volume.get("persistentVolumeClaim")
        owner: str = claim["claimName"] if claim else f"{self.address}-{volume['name']}"
        directory = self.scratch / "volumes" / owner
        directory.mkdir(parents=True, exist_ok=True)
        files: dict[str, bytes] = {}
        if source := volume.get("secret"):
            data = self.plane.get(f"{CORE}/secrets/{source['secretName']}")["data"]
            files = {item["path"]: base64.b64decode(data[item["key"]]) for item in source["items"]}
        elif source := volume.get("configMap"):
            stored = self.plane.get(f"{CORE}/configmaps/{source['name']}")
            files = {name: text.encode() for name, text in stored.get("data", {}).items()}
            files |= {name: base64.b64decode(text) for name, text in stored.get("binaryData", {}).items()}
        # As a kubelet lays them out: links into a hidden directory.
        for name, content in files.items():
            (directory / "..data").mkdir(exist_ok=True)
            (directory / "..data" / name).write_bytes(content)
            (directory / name).symlink_to(f"..data/{name}")
        return directory

    def environment(self, container: Json) -> dict[str, str]:
        variables: dict[str, str] = {}
        for variable in container.get("env", []):
            source = variable.get("valueFrom", {})
            if "fieldRef" in source:
                fields = {"metadata.name": self.name, "status.hostIP": self.host_address}
                value = fields[source["fieldRef"]["fieldPath"]]
            elif "resourceFieldRef" in source:
                kind, resource = source["resourceFieldRef"]["resource"].split(".")
                cores = container["resources"][kind][resource]
                value = str(math.ceil(float(cores.replace("m", "e-3"))))
            else:
                # The one change to what the chart rendered, because the pods share a network.
                value = expand(variable.get("value", ""), variables).replace("0.0.0.0", self.address)
            variables[variable["name"]] = value
        return variables

    def arguments(self, container: Json) -> list[str]:
        variables = self.environment(container)
        return [expand(word, variables) for word in container["command"] + container.get("args", [])]

    def execute(self, *command: str, container: Json | None = None) -> str:
        """As `kubectl exec` does."""
        container = container or self.container
        sandbox = self.sandbox.command(self.manifest, container, self.volumes)
        return run(*sandbox, *command, environment=self.environment(container))

    def run_container(self) -> None:
        reader, writer = os.pipe()
        sandbox = self.sandbox.command(self.manifest, self.container, self.volumes)
        with self.log.open("w") as log:
            process = subprocess.Popen(
                [*sandbox, "--info-fd", str(writer), *self.arguments(self.container)],
                env=self.environment(self.container),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[writer],
            )
        os.close(writer)
        try:
            with os.fdopen(reader) as info:
                self.pid = json.load(info)["child-pid"]
            self.probe_until_deleted(process)
            signalled_at = time.monotonic()
            self.send(signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                process.wait(self.spec["terminationGracePeriodSeconds"])
            self.stopped_in_s = time.monotonic() - signalled_at
            expect(process.poll() is not None, "it outlasted its grace period")
        finally:
            self.pid = None
            process.kill()
            self.exit_status = process.wait()

    def probe_until_deleted(self, process: subprocess.Popen[bytes]) -> None:
        """Repeats a failing probe oftener than a kubelet would, but allows it as long to fail."""
        probes = {kind: self.container.get(f"{kind}Probe") for kind in ("startup", "liveness", "readiness")}
        passed_at = {kind: math.inf if probe is None else -math.inf for kind, probe in probes.items()}

        def holds(kind: str, periods: int | None = None) -> bool:
            """Whether it has passed in so many periods, or else in as many as it may fail."""
            probe = probes[kind]
            allowed_s = probe["periodSeconds"] * (periods or probe["failureThreshold"]) if probe else 0
            return time.monotonic() - passed_at[kind] < allowed_s

        while not self.deleted.wait(PROBE_INTERVAL_S):
            if process.poll() is not None:
                self.pid = None
                expect(self.was_killed, f"it exited {process.returncode}")
                self.report(is_ready=False)
                continue
            for kind, probe in probes.items():
                if not holds(kind, periods=1) and self.passes(probe):
                    passed_at[kind] = time.monotonic()
            has_started = min(passed_at.values()) > -math.inf
            expect(not has_started or holds("liveness"), "its liveness probe fails")
            self.report(is_ready=has_started and holds("readiness"))

    def passes(self, probe: Json) -> bool:
        try:
            self.fetch(probe["httpGet"]["port"], probe["httpGet"]["path"])
        except OSError:
            return False
        return True

    def report(self, is_ready: bool) -> None:
        if is_ready != self.is_ready:
            now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
            condition = {"type": "Ready", "status": str(is_ready), "lastTransitionTime": now}
            status = {"phase": "Running", "conditions": [condition]}
            self.plane.request("PATCH", f"{CORE}/pods/{self.name}/status", {"status": status})
            self.is_ready = is_ready

    def url(self, port: str | int) -> str:
        return f"http://{self.address}:{port_number(self.manifest, port)}"

    def fetch(self, port: str | int, path: str) -> str:
        return fetch(self.url(port) + path)

    def metric(self, series: str) -> float:
        found = re.search(rf"^{re.escape(series)} (\S+)$", self.fetch("http", "/metrics"), re.MULTILINE)
        if not found:
            raise Failure(f"{self.name} has no {series}")
        return float(found[1])

    def send(self, number: signal.Signals) -> None:
        if pid := self.pid:
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def kill(self) -> None:
        """It stays down until it is deleted."""
        self.was_killed = True
        self.send(signal.SIGKILL)


def expand(text: str, variables: dict[str, str]) -> str:
    """Replaces $(NAME) and $$ as Kubernetes does."""
    return re.sub(r"\$\$|\$\((\w+)\)", lambda it: variables.get(it[1], it[0]) if it[1] else "$", text)
