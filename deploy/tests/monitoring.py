"""Checks of the metrics, Prometheus, the alerts and the dashboard."""

import json
import math
import re
from typing import Any
from urllib.parse import urlencode

from stack import Container, Stack
from support import DEPLOY, ROOT, eventually, expect, fetch, run

PORTS = {"coordinator": 7411, "node": 7420, "gateway": 7400}

# Scripts rely on these names, so none may go or change its type.
PROMISED = {
    "coordinator": {
        "throng_nodes": "gauge",
        "throng_regions_unowned": "gauge",
        "throng_region_moves_total{reason}": "counter",
    },
    "node": {
        "throng_tick_duration_seconds": "histogram",
        "throng_tick_phase_seconds{phase}": "histogram",
        "throng_tick_overruns_total": "counter",
        "throng_degradation_level": "gauge",
        "throng_npcs": "gauge",
        "throng_npc_thinks_total{tier}": "counter",
        "throng_regions{state}": "gauge",
        "throng_handoffs_total{direction}": "counter",
        "throng_handoff_seconds": "histogram",
        "throng_log_append_seconds": "histogram",
    },
    "gateway": {
        "throng_clients": "gauge",
        "throng_client_sent_bytes_total": "counter",
        "throng_packets_rejected_total{reason}": "counter",
    },
}


def targets(stack: Stack) -> list[tuple[str, Container]]:
    """Each container that has metrics, with its job."""
    jobs = [(container.service.removesuffix("-2"), container) for container in stack.containers()]
    return [(job, container) for job, container in jobs if job in PORTS]


def ask_prometheus(stack: Stack, path: str, **parameters: str) -> Any:
    address = stack.container("prometheus").published("9090/tcp")
    return json.loads(fetch(f"http://{address}/api/v1/{path}?{urlencode(parameters)}"))["data"]


def query(stack: Stack, expression: str) -> list[float]:
    return [
        float(series["value"][1]) for series in ask_prometheus(stack, "query", query=expression)["result"]
    ]


def scrape(job: str, container: Container) -> str:
    return container.execute("wget", "-q", "-O", "-", f"http://127.0.0.1:{PORTS[job]}/metrics")


def count_appends(node: Container) -> int:
    (count,) = re.findall(r"^throng_log_append_seconds_count.* (\d+)$", scrape("node", node), re.MULTILINE)
    return int(count)


def check_metrics(stack: Stack) -> None:
    manual = (ROOT / "docs/operator/monitoring.md").read_text()
    for job, container in targets(stack):
        text = scrape(job, container)
        run("promtool", "check", "metrics", stdin=text)
        for metric, kind in PROMISED[job].items():
            name, _, label = metric.removesuffix("}").partition("{")
            series = rf"{name}(_count)?" + (rf'{{(.*,)?{label}="' if label else "[{ ]")
            for line in [rf"# HELP {name} \S", rf"# TYPE {name} {kind}$", series]:
                expect(re.search(f"^{line}", text, re.MULTILINE), f"the {job}'s metrics have no `{line}`")
        for name in re.findall(r"^# TYPE (\w+)", text, re.MULTILINE):
            expect(
                re.search(rf"`{name}[`{{]", manual), f"docs/operator/monitoring.md does not describe {name}"
            )


def check_scraping(stack: Stack) -> None:
    wanted = sorted(
        (job, f"{job if job == 'coordinator' else container.address}:{PORTS[job]}", "up")
        for job, container in targets(stack)
    )

    def all_are_up() -> None:
        found = sorted(
            (target["labels"]["job"], target["labels"]["instance"], target["health"])
            for target in ask_prometheus(stack, "targets")["activeTargets"]
        )
        expect(found == wanted, f"Prometheus has {found}, not {wanted}")

    eventually(all_are_up)


def check_dashboard(stack: Stack) -> str:
    panels = json.loads((DEPLOY / "grafana/dashboards/throng.json").read_text())["panels"]
    source = (DEPLOY / "grafana/provisioning/datasources/prometheus.yml").read_text()
    nodes = len(stack.containers("node"))
    for panel in panels:
        expect(f"uid: {panel['datasource']['uid']}\n" in source, f"{panel['title']} has an unknown source")
        expect(panel["targets"], f"{panel['title']} has no query")

    def all_have_data() -> None:
        for panel in panels:
            for target in panel["targets"]:
                # What Grafana puts there for a 5 s scrape interval.
                values = query(stack, target["expr"].replace("$__rate_interval", "20s"))
                count = sum(map(math.isfinite, values))
                least = nodes if "{{node}}" in target["legendFormat"] else 1
                expect(count >= least, f"{panel['title']}: {target['expr']} gives {values}")

    eventually(all_have_data)
    return f"{len(panels)} panels"


def check_alerts(stack: Stack) -> None:
    """Unit tests make their own series, so they cannot tell that a rule names one that does not exist."""
    manual = (ROOT / "docs/operator/monitoring.md").read_text()
    (group,) = ask_prometheus(stack, "rules")["groups"]
    for rule in group["rules"]:
        expect(rule["health"] == "ok", f"{rule['name']} is {rule['health']}")
        expect(f"`{rule['name']}`" in manual, f"docs/operator/monitoring.md does not describe {rule['name']}")
        selectors = re.findall(r"\b(?:throng_\w+|up\b)(?:{.*?})?", rule["query"])
        expect(selectors, f"{rule['name']} reads no metric")
        for selector in selectors:
            expect(query(stack, selector), f"{rule['name']} reads {selector}, which does not exist")
