"""Checks of what the installed objects allow, and of each check's power to fail."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

from chart.control_plane import NAMESPACE, selects, service_of
from stack import Json
from support import Failure, expect

MEMBERS = {"coordinator", "node", "gateway"}
# Callers from outside the release, each with its namespace and labels.
OUTSIDERS = {
    "stranger": (NAMESPACE, {}),
    "game server": (NAMESPACE, {"throng/game-server": "true"}),
    "foreign game server": ("other", {"throng/game-server": "true"}),
    "prometheus": ("monitoring", {"app.kubernetes.io/name": "prometheus"}),
}
CALLERS = {
    ("nats", 4222): MEMBERS,
    ("nats", 6222): {"nats"},
    ("coordinator", 7410): MEMBERS,
    ("coordinator", 7411): {"prometheus"},
    ("node", 7420): {"prometheus"},
    ("gateway", 7400): {"prometheus"},
    ("gateway", 7401): {"nats", "referee", *MEMBERS, *OUTSIDERS},
    ("gateway", 7402): {"referee", "game server"},
}
SECRET_FILES = {
    "nats": {"token", "tls.key"},
    "coordinator": {"secret", "token", "tls.key"},
    "node": {"secret", "token"},
    "gateway": {"secret", "token", "tls.key"},
    "referee": set(),
}


@dataclass
class Objects:
    # One pod of each service.
    pods: dict[str, Json]
    services: list[Json]
    policies: list[Json]

    def container(self, service: str) -> Json:
        container: Json = self.pods[service]["spec"]["containers"][0]
        return container


def check_pods(objects: Objects) -> None:
    """The API server has already enforced the restricted Pod Security Standard."""
    for service, pod in objects.pods.items():
        spec, container = pod["spec"], objects.container(service)
        for each in [container, *spec.get("initContainers", [])]:
            expect(each["securityContext"].get("readOnlyRootFilesystem"), f"{service} can write its root")
        expect(spec["automountServiceAccountToken"] is False, f"{service} can call the API server")
        expect(not spec["enableServiceLinks"], f"{service} gets variables from Services")
        expect(container["livenessProbe"]["httpGet"]["path"] != "/readyz", f"{service} restarts with NATS")
        mounted = {mount["name"] for mount in container["volumeMounts"]}
        held = {
            item["key"]
            for volume in spec["volumes"]
            if volume["name"] in mounted
            for item in volume.get("secret", {}).get("items", [])
        }
        expect(held - {"ca.crt", "tls.crt"} == SECRET_FILES[service], f"{service} holds {held}")
    expect(objects.pods["node"]["spec"]["terminationGracePeriodSeconds"] > 25, "a node has no time to drain")


def check_services(objects: Objects) -> None:
    for service in objects.services:
        protocols = {port["protocol"] for port in service["spec"]["ports"]}
        is_private = service["spec"]["type"] == "ClusterIP"
        expect(is_private or protocols == {"UDP"}, f"{service['metadata']['name']} is open to the outside")


def check_policies(objects: Objects) -> None:
    callers = OUTSIDERS | {name: (NAMESPACE, pod["metadata"]["labels"]) for name, pod in objects.pods.items()}
    for service, pod in objects.pods.items():
        policies = [
            policy["spec"]
            for policy in objects.policies
            if selects(policy["spec"]["podSelector"], pod["metadata"]["labels"])
        ]
        expect(any("Ingress" in policy["policyTypes"] for policy in policies), f"{service} has no policy")
        rules = [rule for policy in policies for rule in policy.get("ingress", [])]
        for port in objects.container(service)["ports"]:
            number = port["containerPort"]
            admitted = {name for name in callers if any(admits(rule, port, *callers[name]) for rule in rules)}
            expect(admitted == CALLERS.get((service, number), set()), f"{service}:{number} admits {admitted}")


def admits(rule: Json, port: Json, namespace: str, labels: Json) -> bool:
    def is_caller(peer: Json) -> bool:
        own = {"matchLabels": {"kubernetes.io/metadata.name": NAMESPACE}}
        in_namespace = selects(peer.get("namespaceSelector", own), {"kubernetes.io/metadata.name": namespace})
        return in_namespace and selects(peer.get("podSelector", {}), labels)

    wanted = {"port": port["containerPort"], "protocol": port["protocol"]}
    is_open = not rule.get("ports") or wanted in rule["ports"]
    return is_open and (not rule.get("from") or any(map(is_caller, rule["from"])))


def check_all(objects: Objects) -> None:
    check_pods(objects)
    check_services(objects)
    check_policies(objects)


def expect_failure(complaint: str, attempt: Callable[..., object], *arguments: object) -> None:
    try:
        attempt(*arguments)
    except Failure as failure:
        expect(complaint in str(failure), f"wanted a failure with `{complaint}`, not: {failure}")
    else:
        raise Failure(f"wanted a failure with `{complaint}`, but there was none")


def check_that_faults_are_found(objects: Objects) -> str:
    def nats_rule(it: Objects) -> Json:
        rule: Json = next(policy for policy in it.policies if service_of(policy) == "nats")["spec"][
            "ingress"
        ][0]
        return rule

    faults: dict[str, Callable[[Objects], object]] = {
        "can write its root": lambda it: it.container("node")["securityContext"].clear(),
        "can call the API": lambda it: it.pods["nats"]["spec"].update(automountServiceAccountToken=True),
        "restarts with NATS": lambda it: it.container("node")["livenessProbe"]["httpGet"].update(
            path="/readyz"
        ),
        "referee holds": lambda it: it.container("referee")["volumeMounts"].append({"name": "cluster"}),
        "no time to drain": lambda it: it.pods["node"]["spec"].update(terminationGracePeriodSeconds=10),
        "open to the outside": lambda it: it.services[0]["spec"].update(type="LoadBalancer"),
        "nats:4222 admits": lambda it: nats_rule(it).pop("from"),
        "has no policy": lambda it: it.policies.clear(),
    }
    for complaint, cause in faults.items():
        broken = copy.deepcopy(objects)
        cause(broken)
        expect_failure(complaint, check_all, broken)
    return f"{len(faults)} faults"
