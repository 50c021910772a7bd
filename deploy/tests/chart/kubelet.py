"""A stand-in for the scheduler, the kubelets, the cluster's DNS and its node ports."""

import itertools
import threading
import traceback
from pathlib import Path

from chart.control_plane import CORE, NAMESPACE, ControlPlane, port_number, selects
from chart.node_port import NodePort
from chart.pod import Pod
from chart.sandbox import Sandbox
from stack import Json

SYNC_INTERVAL_S = 0.3


class Kubelet:
    """Gives each new pod an address, and a machine with another address."""

    def __init__(self, plane: ControlPlane, sandbox: Sandbox, scratch: Path, network: str) -> None:
        self.plane, self.sandbox, self.scratch = plane, sandbox, scratch
        self.addresses = (f"{network}.{number}" for number in itertools.count(2))
        self.by_uid: dict[str, Pod] = {}
        self.node_ports: dict[Pod, NodePort] = {}
        self.starts_pods = True
        self.faults: set[str] = set()
        self.stopping = threading.Event()
        self.thread = threading.Thread(target=self.run)

    def pods(self, service: str | None = None) -> list[Pod]:
        if self.faults:
            # Not a Failure, which would be waited out.
            raise RuntimeError("\n".join(self.faults))
        found = [pod for pod in list(self.by_uid.values()) if service in (None, pod.service)]
        return sorted(found, key=lambda pod: pod.name)

    def run(self) -> None:
        try:
            while not self.stopping.wait(SYNC_INTERVAL_S):
                self.sync()
        except Exception:
            self.faults.add(traceback.format_exc())

    def sync(self) -> None:
        manifests = {pod["metadata"]["uid"]: pod for pod in self.plane.items("v1", "pods")}
        for uid, manifest in manifests.items():
            if uid not in self.by_uid and self.starts_pods:
                self.start(uid, manifest)
        for uid, pod in list(self.by_uid.items()):
            if pod.fault:
                self.faults.add(pod.fault)
            if uid in manifests and "deletionTimestamp" in manifests[uid]["metadata"]:
                pod.deleted.set()
                if not pod.thread.is_alive():
                    self.plane.request("DELETE", f"{CORE}/pods/{pod.name}", {"gracePeriodSeconds": 0})
                    del self.by_uid[uid]
                    if node_port := self.node_ports.pop(pod, None):
                        node_port.close()
        self.route(self.plane.items("v1", "services"))

    def start(self, uid: str, manifest: Json) -> None:
        pod = Pod(
            self.plane, self.sandbox, self.scratch, manifest, next(self.addresses), next(self.addresses)
        )
        binding = {"metadata": {"name": pod.name}, "target": {"name": f"machine-{uid}"}}
        self.plane.request("POST", f"{CORE}/pods/{pod.name}/binding", binding)
        pod.thread.start()
        self.by_uid[uid] = pod

    def route(self, services: list[Json]) -> None:
        """A Service's name resolves straight to its pods."""
        hosts = []
        for service, pod in itertools.product(services, self.by_uid.values()):
            name, spec = service["metadata"]["name"], service["spec"]
            is_selected = selects({"matchLabels": spec["selector"]}, pod.manifest["metadata"]["labels"])
            if not is_selected or not (pod.is_ready or spec.get("publishNotReadyAddresses")):
                continue
            (port,) = spec["ports"]
            target = port_number(pod.manifest, port["targetPort"])
            if spec["type"] == "NodePort" and port["protocol"] == "UDP":
                if pod not in self.node_ports:
                    self.node_ports[pod] = NodePort(
                        (pod.host_address, port["nodePort"]), (pod.address, target)
                    )
            elif port["port"] == target:
                hosts.append((pod.address, f"{name}.{NAMESPACE}.svc"))
            if spec["clusterIP"] == "None" and pod.spec.get("subdomain") == name:
                hosts.append((pod.address, f"{pod.spec['hostname']}.{name}.{NAMESPACE}.svc"))
        self.sandbox.set_hosts(hosts)

    def stop(self) -> None:
        self.stopping.set()
        if self.thread.is_alive():
            self.thread.join()
        for pod in self.by_uid.values():
            pod.kill()
            pod.deleted.set()
        for pod in self.by_uid.values():
            pod.thread.join()
        for node_port in self.node_ports.values():
            node_port.close()
