"""One release of the chart, from its installation to its removal."""

import base64
import json
import signal
import subprocess
from pathlib import Path

from chart import alerts, safety
from chart.control_plane import CHART, CORE, ControlPlane
from chart.kubelet import Kubelet
from chart.pod import Pod
from chart.safety import expect_failure
from chart.sandbox import WORLD_IMAGE, WORLD_SIZES
from stack import Json
from support import Check, Failure, eventually, expect, http_status, run

REFUSALS = {
    "node.replicas=3": "'replicas' not allowed",
    "existingSecrets.cluster=Not_A_Name": "/existingSecrets/cluster",
    "nats.syncInterval=never": "/nats/syncInterval",
    "node.resources.requests.cpu=null": "/node/resources/requests",
    "node.minReplicas=9": "is above node.maxReplicas",
    "node.scaleOn=tick": "needs monitoring.enabled",
    "gateway.udp.type=LoadBalancer": "needs gateway.udp.host",
    "world.image=world:1,world.configMap=world": "not both",
}
# Every value that the release itself leaves at its default.
OTHER_VALUES = {
    "imagePullSecrets": ["registry"],
    "world": {"configMap": "world"},
    "existingSecrets": {"cluster": "mine", "nats": "mine", "tls": "mine"},
    "access": {"join": [{"namespaceSelector": {}}], "operators": [{"ipBlock": {"cidr": "10.0.0.0/8"}}]},
    "nats": {"storageClass": "ssd"},
    "node": {"scaleOn": "tick", "nodeSelector": {"pool": "npcs"}, "tolerations": [{"operator": "Exists"}]},
    "gateway": {
        "guests": True,
        "allowOrigins": ["https://play.example.com"],
        "udp": {
            "type": "LoadBalancer",
            "port": 7401,
            "host": "play-{index}.example.com",
            "annotations": {"hostname": "play-{index}.example.com"},
        },
    },
    "referee": {"enabled": False},
    "monitoring": {"enabled": True, "labels": {"release": "prometheus"}},
}


class Release:
    def __init__(self, plane: ControlPlane, kubelet: Kubelet, scratch: Path, throng: Path) -> None:
        self.plane, self.kubelet, self.scratch, self.throng = plane, kubelet, scratch, throng
        self.counts = {"nats": 3, "coordinator": 2, "node": 2, "gateway": 2, "referee": 1}
        self.npcs = WORLD_SIZES[0]

    def checks(self) -> list[Check]:
        return [
            ("the chart passes helm lint, and refuses bad values", self.check_values),
            ("the API server starts", self.plane.start),
            ("it takes the optional values, and no new secret for running pods", self.check_other_values),
            ("an installation brings up a cluster", self.install),
            ("the pods, Services and network policies are closed", self.check_objects),
            ("the secrets are hidden, NATS syncs, and guests are off", self.check_settings),
            ("the monitor finds the metrics, and the alerts see only this release", self.check_monitoring),
            ("a bot plays through each gateway's advertised address", self.check_bots),
            ("an evicted node drains, and the budget keeps the other", self.check_eviction),
            ("a killed node fails the check of draining", self.check_killed_node),
            ("a standby coordinator takes over", self.check_takeover),
            ("an upgrade replaces the pods and the world, and keeps the secrets", self.check_upgrade),
            ("a stopped cluster takes a new secret, and migrates to the demo", self.check_stopping),
            ("removing the release keeps the store and its secrets", self.uninstall),
        ]

    def upgrade(self, values: str) -> None:
        self.plane.helm("upgrade", "throng", CHART, "--reset-then-reuse-values", "--set", values)

    def secrets(self) -> dict[str, Json]:
        found = self.plane.items("v1", "secrets")
        return {secret["metadata"]["name"]: secret["data"] for secret in found if secret["type"] == "Opaque"}

    def ask(self, command: str) -> Json:
        coordinators = [pod for pod in self.kubelet.pods("coordinator") if pod.is_ready]
        expect(coordinators, "no coordinator is ready")
        return dict(json.loads(coordinators[0].execute("throng", command, "--json")))

    def expect_pods(self, counts: dict[str, int]) -> None:
        pods = self.kubelet.pods()
        wanted = sorted(service for service, count in counts.items() for _ in range(count))
        expect(sorted(pod.service for pod in pods) == wanted, f"the pods are {[pod.name for pod in pods]}")
        waiting = [pod.name for pod in pods if not pod.is_ready or pod.deleted.is_set()]
        expect(not waiting, f"{waiting} are not ready")

    def expect_regions_on(self, nodes: list[Pod]) -> None:
        status = self.ask("status")
        owners = sorted(node["name"] for node in status["nodes"] if node["regions"])
        expect(owners == [node.name for node in nodes], f"the nodes are {status['nodes']}")
        expect(status["regions_unowned"] == 0, f"{status['regions_unowned']} regions are unowned")

    def count_npcs(self) -> int:
        """Fails unless every pod is ready, every node has regions, and no NPC is missing or owned twice."""
        self.expect_pods(self.counts)
        self.expect_regions_on(self.kubelet.pods("node"))
        return int(self.ask("audit")["npcs"])

    def wait_until_whole(self) -> None:
        eventually(lambda: expect(self.count_npcs() == self.npcs, f"there are not {self.npcs} NPCs"))

    def check_values(self) -> str:
        self.plane.helm("lint", "--strict", CHART)
        for values, complaint in REFUSALS.items():
            expect_failure(complaint, self.plane.helm, "template", "throng", CHART, "--set", values)
        expect_failure("at most 40 characters", self.plane.helm, "template", "x" * 40, CHART)
        version = run(self.throng, "--version").split()[1]
        expect(
            f"appVersion: {version}\n" in (CHART / "Chart.yaml").read_text(), f"appVersion is not {version}"
        )
        return f"{len(REFUSALS) + 1} refusals"

    def check_other_values(self) -> None:
        """Installs a packaged chart, in which the links have become files. No pod is run."""
        (self.scratch / "values.json").write_text(json.dumps(OTHER_VALUES))
        self.plane.helm("package", CHART, "--destination", self.scratch)
        (package,) = self.scratch.glob("throng-*.tgz")
        self.plane.helm("install", "other", package, "--values", self.scratch / "values.json")
        expect(not self.secrets(), "it generated a secret that it was given")
        second = self.plane.get(f"{CORE}/services/other-throng-udp-1")
        found = second["metadata"]["annotations"]["hostname"], second["spec"]["ports"][0]["port"]
        expect(found == ("play-1.example.com", 7402), f"the second load balancer has {found}")
        without_secret = "upgrade", "other", package, "--reuse-values", "--set", "existingSecrets.cluster="
        expect_failure("other-throng-cluster is missing", self.plane.helm, *without_secret)
        self.plane.helm("uninstall", "other")
        eventually(lambda: expect(not self.plane.items("v1", "pods"), "its pods remain"))

    def install(self) -> str:
        self.plane.helm(
            "install",
            "throng",
            CHART,
            "--set",
            f"monitoring.enabled=true,world.image={WORLD_IMAGE}:{self.npcs}",
        )
        self.kubelet.thread.start()
        self.wait_until_whole()
        return f"{len(self.kubelet.pods())} pods"

    def check_objects(self) -> str:
        objects = safety.Objects(
            {pod.service: pod.manifest for pod in self.kubelet.pods()},
            self.plane.items("v1", "services"),
            self.plane.items("networking.k8s.io/v1", "networkpolicies"),
        )
        safety.check_all(objects)
        return f"the checks find {safety.check_that_faults_are_found(objects)}"

    def check_settings(self) -> None:
        stored = self.secrets()
        secrets = [
            base64.b64decode(stored[name][key]).decode()
            for name, key in [("throng-cluster", "secret"), ("throng-nats", "token")]
        ]
        expect(len(set(secrets)) == 2 and min(map(len, secrets)) >= 64, "the secrets are weak")
        for pod in self.kubelet.pods():
            shown = str(pod.manifest) + pod.log.read_text()
            expect(not any(secret in shown for secret in secrets), f"{pod.name} shows a secret")
        change = {"data": {"secret": "b3RoZXI="}}
        expect_failure("immutable", self.plane.request, "PATCH", f"{CORE}/secrets/throng-cluster", change)

        node, gateway = self.kubelet.pods("node")[0], self.kubelet.pods("gateway")[0]
        without_token = "env", "THRONG_NATS_TOKEN_FILE=", "throng", "audit"
        eventually(lambda: expect_failure("refused the credentials", node.execute, *without_token))
        for nats in self.kubelet.pods("nats"):
            report = json.loads(nats.fetch("monitor", "/varz"))
            expect(report["tls_required"] and report["cluster"]["tls_verify"], f"{nats.name} needs no TLS")
            expect(report["jetstream"]["config"].get("sync_always"), f"{nats.name} does not sync")
        expect(not json.loads(gateway.fetch("join", "/viewer/access"))["guests"], "guests may play")
        expect(http_status(f"{gateway.url('join')}/metrics") == 404, "players can read the metrics")

    def check_monitoring(self) -> str:
        (monitor,) = self.plane.items("monitoring.coreos.com/v1", "podmonitors")
        (rules,) = self.plane.items("monitoring.coreos.com/v1", "prometheusrules")
        alerts.check_monitor(monitor["spec"], self.kubelet.pods())
        return alerts.check_rules(monitor["spec"], rules["spec"], self.scratch)

    def check_bots(self) -> str:
        return ", ".join(self.play_through(gateway) for gateway in self.kubelet.pods("gateway"))

    def play_through(self, gateway: Pod) -> str:
        advertised = str(json.loads(gateway.fetch("join", "/join"))["udp"])
        node_port = self.kubelet.node_ports[gateway]
        host, port = node_port.listener.getsockname()
        expect(advertised == f"{host}:{port}", f"{gateway.name} advertises {advertised}, not {host}:{port}")
        forwarded = node_port.forwarded
        key = gateway.execute("throng", "key", "ticket").strip()
        log = self.scratch / "bots.log"
        with log.open("w") as errors:
            bots = subprocess.Popen(
                [self.throng, "bots", "--json", "--count=1", f"--join={gateway.url('join')}"],
                env={"THRONG_TICKET_KEY": key},
                stdout=subprocess.PIPE,
                stderr=errors,
            )
        try:
            eventually(lambda: expect("bots are connected" in log.read_text(), "the bot has not joined"))
            bots.send_signal(signal.SIGTERM)
            report = json.loads(bots.communicate(timeout=60)[0])
        finally:
            bots.kill()
            bots.wait()
        expect(report["connected"] == 1, f"the bot reports {report}")
        expect(node_port.forwarded > forwarded, "the bot did not use the node port")
        return advertised

    def evict(self, pod: Pod) -> None:
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.name}}
        self.plane.request("POST", f"{CORE}/pods/{pod.name}/eviction", eviction)

    def delete(self, pod: Pod) -> None:
        self.plane.request("DELETE", f"{CORE}/pods/{pod.name}")

    def count_moves(self, reason: str) -> float:
        series = f'throng_region_moves_total{{reason="{reason}"}}'
        return sum(pod.metric(series) for pod in self.kubelet.pods("coordinator"))

    def expect_clean_exit(self, node: Pod) -> None:
        """The kubelet has a fault if the node outlasts its grace period."""
        eventually(lambda: expect(node not in self.kubelet.pods(), f"{node.name} still runs"))
        expect(node.exit_status == 0, f"{node.name} did not drain: it exited {node.exit_status}")

    def evict_one_of_two_nodes(self) -> Pod:
        first, second = self.kubelet.pods("node")
        # So that the replacement is not ready when the second eviction is asked for.
        self.kubelet.starts_pods = False
        eventually(lambda: self.evict(first))
        self.expect_clean_exit(first)
        expect_failure("disruption budget", self.evict, second)
        self.kubelet.starts_pods = True
        self.wait_until_whole()
        return first

    def check_eviction(self) -> str:
        for _ in range(3):
            drained, failed_over = self.count_moves("drain"), self.count_moves("failover")
            self.wait_until_whole()
            node = self.evict_one_of_two_nodes()
            if regions := self.count_moves("drain") - drained:
                return f"{regions:.0f} regions in {node.stopped_in_s:.1f} s"
            # A machine that stalls for 1.5 s takes a node's regions away, which leaves it none to hand over.
            expect(self.count_moves("failover") > failed_over, f"{node.name} handed over no region")
        raise Failure("the regions fail over instead of being handed over")

    def check_killed_node(self) -> None:
        node = self.kubelet.pods("node")[0]
        node.kill()
        self.delete(node)
        expect_failure("did not drain", self.expect_clean_exit, node)
        self.wait_until_whole()

    def check_takeover(self) -> None:
        def find_leader() -> Pod:
            leaders = [
                pod for pod in self.kubelet.pods("coordinator") if pod.metric("throng_coordinator_leader")
            ]
            expect(len(leaders) == 1, f"{len(leaders)} coordinators lead")
            return leaders[0]

        leader = eventually(find_leader)
        (standby,) = (pod for pod in self.kubelet.pods("coordinator") if pod is not leader)
        leader.kill()
        eventually(lambda: expect(standby.metric("throng_coordinator_leader"), "the standby does not lead"))
        eventually(lambda: expect(standby.metric("throng_nodes") == 2, "the nodes have not found it"))
        eventually(lambda: self.expect_regions_on(self.kubelet.pods("node")))
        self.delete(leader)
        eventually(lambda: expect(leader not in self.kubelet.pods(), "the old leader remains"))
        self.wait_until_whole()

    def check_upgrade(self) -> None:
        secrets, old_pods = self.secrets(), set(self.kubelet.pods())
        self.counts["node"], self.npcs = 3, WORLD_SIZES[1]
        images = f"image=throng:next,nats.image=nats:next,world.image={WORLD_IMAGE}:{self.npcs}"
        self.upgrade(f"{images},node.minReplicas=3")
        eventually(lambda: expect(not old_pods & set(self.kubelet.pods()), "old pods remain"))
        self.wait_until_whole()
        expect(self.secrets() == secrets, "the secrets have changed")

    def check_stopping(self) -> None:
        old_secret = self.secrets()["throng-cluster"]
        self.upgrade("stopped=true")
        eventually(lambda: self.expect_pods({"nats": 3, "tools": 1}))
        (old_tools,) = self.kubelet.pods("tools")
        self.plane.request("DELETE", f"{CORE}/secrets/throng-cluster")
        self.upgrade("world.image=")
        expect(self.secrets()["throng-cluster"] != old_secret, "the secret is as it was")
        eventually(lambda: expect(old_tools not in self.kubelet.pods(), "the old tools pod remains"))
        eventually(lambda: self.expect_pods({"nats": 3, "tools": 1}))
        (tools,) = self.kubelet.pods("tools")
        # Each refuses until the last leader's lease has run out.
        eventually(lambda: tools.execute("throng", "rekey"))
        eventually(lambda: tools.execute("throng", "migrate", "/world"))

        self.upgrade("stopped=false,node.minReplicas=2")
        self.counts["node"] = 2
        eventually(lambda: expect(self.count_npcs() > self.npcs, "the world is not the demo"))
        eventually(lambda: self.kubelet.pods("coordinator")[0].execute("throng", "push", "/world"))

    def uninstall(self) -> None:
        secrets = self.secrets()
        self.plane.helm("uninstall", "throng")
        expect(self.secrets() == secrets, "the secrets are gone")
        claims = [claim["metadata"] for claim in self.plane.items("v1", "persistentvolumeclaims")]
        kept = [it for it in claims if it["name"].startswith("data-throng-") and "ownerReferences" not in it]
        expect(len(kept) == 3, f"the claims are {claims}")
