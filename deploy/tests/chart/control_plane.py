"""A real etcd, API server and controller manager, and Helm pointed at them."""

import json
import os
import secrets
import ssl
import subprocess
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any

from images import find_program
from stack import Json
from support import DEPLOY, Failure, eventually, run

CHART = DEPLOY / "helm/throng"
NAMESPACE = "play"
CORE = f"/api/v1/namespaces/{NAMESPACE}"
CONTROLLERS = (
    "deployment,replicaset,statefulset,disruption,horizontalpodautoscaling,garbagecollector,serviceaccount"
)


class ControlPlane:
    def __init__(self, scratch: Path, address: str, throng: Path) -> None:
        self.scratch, self.address = scratch, address
        self.url = f"https://{address}:6443"
        self.token = secrets.token_hex(16)
        self.processes: list[subprocess.Popen[bytes]] = []
        run(throng, "certs", scratch / "certs", address)
        self.certs = scratch / "certs" / address
        self.opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}),
            urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=self.certs / "ca.pem")),
        )
        kubeconfig = scratch / "kubeconfig"
        self.environment = {"PATH": os.environ["PATH"], "HOME": str(scratch), "KUBECONFIG": str(kubeconfig)}
        # Less garbage collection, for less processor time.
        self.environment["GOGC"] = "400"
        cluster = {"server": self.url, "certificate-authority": str(self.certs / "ca.pem")}
        kubeconfig.touch(0o600)
        kubeconfig.write_text(
            json.dumps(
                {
                    "apiVersion": "v1",
                    "kind": "Config",
                    "clusters": [{"name": "test", "cluster": cluster}],
                    "users": [{"name": "test", "user": {"token": self.token}}],
                    "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
                    "current-context": "test",
                }
            )
        )

    def spawn(self, program: str, *arguments: str) -> None:
        with (self.scratch / f"{program}.log").open("w") as log:
            command = [str(find_program(program)), *arguments]
            self.processes.append(subprocess.Popen(command, env=self.environment, stdout=log, stderr=log))

    def start(self) -> str:
        etcd = f"http://{self.address}:2379"
        self.spawn(
            "etcd",
            f"--data-dir={self.scratch}/etcd",
            f"--listen-client-urls={etcd}",
            f"--advertise-client-urls={etcd}",
            f"--listen-peer-urls=http://{self.address}:2380",
            "--unsafe-no-fsync",
        )
        (self.scratch / "tokens").write_text(f"{self.token},test,test,system:masters\n")
        self.spawn(
            "kube-apiserver",
            f"--etcd-servers={etcd}",
            f"--bind-address={self.address}",
            f"--advertise-address={self.address}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.96.0.0/24",
            f"--tls-cert-file={self.certs}/cert.pem",
            f"--tls-private-key-file={self.certs}/key.pem",
            f"--token-auth-file={self.scratch}/tokens",
            "--anonymous-auth=false",
            # The cache needs a later etcd than conda-forge's.
            "--watch-cache=false",
            "--service-account-issuer=test",
            f"--service-account-key-file={self.certs}/cert.pem",
            f"--service-account-signing-key-file={self.certs}/key.pem",
        )
        eventually(lambda: self.request("GET", "/readyz"))
        # The API server then refuses any pod that is not of the strictest standard.
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        self.request("POST", "/api/v1/namespaces", {"metadata": {"name": NAMESPACE, "labels": labels}})
        for kind in ("PodMonitor", "PrometheusRule"):
            self.define_monitoring_kind(kind)
        self.spawn(
            "kube-controller-manager",
            f"--kubeconfig={self.environment['KUBECONFIG']}",
            f"--controllers={CONTROLLERS}",
            "--leader-elect=false",
            "--secure-port=0",
            "--horizontal-pod-autoscaler-sync-period=2s",
        )
        eventually(lambda: self.get(f"{CORE}/serviceaccounts/default"))
        return str(self.get("/version")["gitVersion"])

    def define_monitoring_kind(self, kind: str) -> None:
        """Not the Prometheus Operator's own definition: this takes any fields."""
        plural, group = f"{kind.lower()}s", "monitoring.coreos.com"
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        spec = {
            "group": group,
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
        }
        definition = {"metadata": {"name": f"{plural}.{group}"}, "spec": spec}
        self.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", definition)
        eventually(lambda: self.items(f"{group}/v1", plural))

    def stop(self) -> None:
        for process in reversed(self.processes):
            process.kill()
            process.wait()

    def request(self, method: str, path: str, body: Json | None = None) -> str:
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": content_type}
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        try:
            with self.opener.open(request, timeout=30) as response:
                return str(response.read().decode())
        except urllib.error.HTTPError as error:
            raise Failure(f"{method} {path} gives {error.code}: {error.read().decode()}") from None

    def get(self, path: str) -> Any:
        return json.loads(self.request("GET", path))

    def items(self, api_version: str, plural: str) -> list[Json]:
        prefix = CORE if api_version == "v1" else f"/apis/{api_version}/namespaces/{NAMESPACE}"
        return list(self.get(f"{prefix}/{plural}")["items"])

    def helm(self, *arguments: str | Path) -> str:
        return run(find_program("helm"), f"--namespace={NAMESPACE}", *arguments, environment=self.environment)


def selects(selector: Json, labels: Json) -> bool:
    """Whether a label selector matches. Of the operators, the chart uses only `In`."""
    return selector.get("matchLabels", {}).items() <= labels.items() and all(
        rule["operator"] == "In" and labels.get(rule["key"]) in rule["values"]
        for rule in selector.get("matchExpressions", [])
    )


def service_of(pod: Json) -> str:
    return str(pod["metadata"]["labels"]["app.kubernetes.io/component"])


def port_number(pod: Json, port: str | int) -> int:
    if isinstance(port, int):
        return port
    for declared in pod["spec"]["containers"][0].get("ports", []):
        if declared["name"] == port:
            return int(declared["containerPort"])
    raise Failure(f"{pod['metadata']['name']} has no port named {port}")
