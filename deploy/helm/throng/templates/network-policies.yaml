{{- /* A rule that admits the release's own services and other peers. Takes (list $ PORT SERVICES PEERS). */}}
{{- define "throng.admit" }}
{{- $root := first . }}{{ $peers := last . }}
{{- range index . 2 }}
{{- $peers = append $peers (dict "podSelector" (dict "matchLabels" (include "throng.selector" (list $root .) | fromYaml))) }}
{{- end }}
{{- /* A rule with no peers would admit everyone. */}}
{{- if $peers }}
    - ports: [{ port: {{ index . 1 }} }]
      from: {{- toYaml $peers | nindent 8 }}
{{- end }}
{{- end }}

{{- $access := .Values.access }}
{{- $scrapers := $access.operators }}
{{- if .Values.monitoring.enabled }}
{{- $scrapers = append $scrapers (dict
  "namespaceSelector" (dict "matchLabels" (dict "kubernetes.io/metadata.name" .Values.monitoring.namespace))
  "podSelector" (dict "matchLabels" (dict "app.kubernetes.io/name" "prometheus"))) }}
{{- end }}
# The release's pods accept nothing but what the policies below add, and call only each other and DNS.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "throng.metadata" (list . "default") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "throng.releaseSelector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - podSelector:
            matchLabels: {{- include "throng.releaseSelector" . | nindent 14 }}
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
{{- range list "nats" "coordinator" "node" "gateway" }}
{{- if or (ne . "node") $scrapers }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "throng.metadata" (list $ .) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "throng.selector" (list $ .) | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- if eq . "nats" }}
    {{- include "throng.admit" (list $ 4222 (list "coordinator" "node" "gateway" "tools") list) }}
    {{- include "throng.admit" (list $ 6222 (list "nats") list) }}
    {{- else if eq . "coordinator" }}
    {{- include "throng.admit" (list $ 7410 (list "coordinator" "node" "gateway") $access.operators) }}
    {{- include "throng.admit" (list $ 7411 list $scrapers) }}
    {{- else if eq . "node" }}
    {{- include "throng.admit" (list $ 7420 list $scrapers) }}
    {{- else }}
    - ports: [{ port: 7401, protocol: UDP }]
    {{- include "throng.admit" (list $ 7402 (list "referee") $access.gameServers) }}
    {{- include "throng.admit" (list $ 7408 list $access.join) }}
    {{- include "throng.admit" (list $ 7400 list $scrapers) }}
    {{- end }}
{{- end }}
{{- end }}
