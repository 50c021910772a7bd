"""Checks of the PodMonitor and the PrometheusRule."""

import json
import re
from pathlib import Path

from chart.control_plane import NAMESPACE, selects
from chart.pod import Pod
from stack import Json
from support import DEPLOY, expect, run


def check_monitor(monitor: Json, pods: list[Pod]) -> None:
    (endpoint,) = monitor["podMetricsEndpoints"]
    jobs = set()
    for pod in pods:
        labels = pod.manifest["metadata"]["labels"]
        if selects(monitor["selector"], labels):
            expect("throng_" in pod.fetch(endpoint["port"], "/metrics"), f"{pod.name} has no metrics")
            jobs.add(labels[monitor["jobLabel"]])
    expect(jobs == {"coordinator", "node", "gateway"}, f"the jobs are {jobs}")


def check_rules(monitor: Json, rules: Json, scratch: Path) -> str:
    """This release has no leader and a node that is down. Another release in the namespace is well."""
    (relabeling,) = monitor["podMetricsEndpoints"][0]["relabelings"]
    own = {"namespace": NAMESPACE, relabeling["targetLabel"]: relabeling["replacement"]}
    scope = ",".join(f'{name}="{value}"' for name, value in own.items())
    other = f'namespace="{NAMESPACE}",release="other"'

    alerts = [rule for group in rules["groups"] for rule in group["rules"] if "alert" in rule]
    shipped = re.findall(r"- alert: (\w+)", (DEPLOY / "prometheus/alerts.yml").read_text())
    expect([rule["alert"] for rule in alerts] == shipped, f"the alerts are not {shipped}")
    for rule in alerts:
        series = len(re.findall(r"\b(?:throng_\w+|up)\b", rule["expr"]))
        expect(rule["expr"].count("{" + scope) == series, f"{rule['alert']} reads other releases' series")

    inputs = {
        f"throng_coordinator_leader{{{scope}}}": "0x20",
        f"throng_coordinator_leader{{{other}}}": "1x20",
        f'up{{{scope},job="node",instance="a"}}': "0x20",
        f'up{{{other},job="node",instance="b"}}': "0x20",
        f'throng_tick_duration_seconds_sum{{{scope},pod="a"}}': "0+1.25x20",
        f'throng_tick_duration_seconds_count{{{scope},pod="a"}}': "0+40x20",
        f'throng_tick_period_seconds{{{scope},pod="a"}}': "0.125x20",
    }
    wanted = {
        'count by (release) (ALERTS{alertname="ThrongNoLeader",alertstate="firing"})': 1,
        'count by (release) (ALERTS{alertname="ThrongTargetDown",alertstate="firing"})': 1,
        'round(sum by (release) (throng_tick_load{pod="a"}) * 100)': 25,
    }
    labels = f'{{release="{own["release"]}"}}'
    test = {
        "interval": "5s",
        "input_series": [{"series": series, "values": values} for series, values in inputs.items()],
        "promql_expr_test": [
            {"expr": query, "eval_time": "90s", "exp_samples": [{"labels": labels, "value": value}]}
            for query, value in wanted.items()
        ],
    }
    (scratch / "rules.json").write_text(json.dumps(rules))
    suite = {"rule_files": ["rules.json"], "evaluation_interval": "5s", "tests": [test]}
    (scratch / "rules-test.json").write_text(json.dumps(suite))
    run("promtool", "test", "rules", scratch / "rules-test.json")
    return f"{len(alerts)} alerts"
