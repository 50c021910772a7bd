{{- if .Values.monitoring.enabled }}
{{- $metadata := include "throng.metadata" (list . "monitoring") | fromYaml }}
{{- $_ := set $metadata "labels" (merge (dict) .Values.monitoring.labels $metadata.labels) }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  # The alerts and the dashboard know the jobs as coordinator, node and gateway.
  jobLabel: app.kubernetes.io/component
  selector:
    matchLabels: {{- include "throng.releaseSelector" . | nindent 6 }}
    matchExpressions:
      - { key: app.kubernetes.io/component, operator: In, values: [coordinator, node, gateway] }
  podMetricsEndpoints:
    - port: http
      interval: 5s
      relabelings:
        - { action: replace, targetLabel: release, replacement: {{ quote .Release.Name }} }
---
{{- $groups := (.Files.Get "files/alerts.yml" | fromYaml).groups }}
{{- if not $groups }}
{{- fail "files/alerts.yml must be a symbolic link to deploy/prometheus/alerts.yml; clone with `git clone -c core.symlinks=true`" }}
{{- end }}
{{- /* One Prometheus may watch several releases, so each rule is narrowed to this release's series. */}}
{{- $scope := printf "namespace=%q,release=%q" .Release.Namespace .Release.Name }}
{{- range $group := $groups }}
{{- $_ := set $group "interval" "5s" }}
{{- range $group.rules }}
{{- $narrowed := regexReplaceAll `\b(throng_\w+|up)\b(?:\{([^}]*)\})?` .expr (printf "${1}{%s,${2}}" $scope) }}
{{- $_ := set . "expr" (replace ",}" "}" $narrowed) }}
{{- $_ := set . "labels" (merge (dict "namespace" $.Release.Namespace "release" $.Release.Name) .labels) }}
{{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata: {{- toYaml $metadata | nindent 2 }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
    - name: throng-scaling
      interval: 15s
      rules:
        # The share of the period that a node's mean tick takes.
        - record: throng_tick_load
          expr: |
            rate(throng_tick_duration_seconds_sum{ {{- $scope -}} }[1m])
              / rate(throng_tick_duration_seconds_count{ {{- $scope -}} }[1m])
              / throng_tick_period_seconds{ {{- $scope -}} }
{{- end }}
