{{/* What every pod's spec has. Takes (list $ SERVICE SETTINGS), where SETTINGS is the service's part of the values. */}}
{{- define "throng.pod" -}}
{{- $ := first . }}{{ $service := index . 1 }}{{ $settings := last . -}}
automountServiceAccountToken: false
# The variables that Kubernetes makes for Services would begin with THRONG_, as the program's own do.
enableServiceLinks: false
# A node takes up to 25 s to hand over or store its regions.
terminationGracePeriodSeconds: 30
securityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: { type: RuntimeDefault }
topologySpreadConstraints:
  {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
  - topologyKey: {{ . }}
    maxSkew: 1
    {{- /* Two NATS servers on one machine would be lost together, and with them the majority. */}}
    whenUnsatisfiable: {{ and (eq $service "nats") (eq . "kubernetes.io/hostname") | ternary "DoNotSchedule" "ScheduleAnyway" }}
    nodeTaintsPolicy: Honor
    labelSelector:
      matchLabels: {{- include "throng.selector" (list $ $service) | nindent 8 }}
  {{- end }}
{{- with $.Values.imagePullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- with $settings.nodeSelector }}
nodeSelector: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with $settings.tolerations }}
tolerations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* What every container has. Takes (list IMAGE SETTINGS). */}}
{{- define "throng.container" -}}
image: {{ first . | quote }}
resources: {{- toYaml (last .).resources | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
{{- end }}

{{/* Liveness never uses /readyz: it fails while NATS is down, when a node holds changes that a restart would lose. */}}
{{- define "throng.probes" -}}
startupProbe:
  httpGet: { path: /healthz, port: http }
  periodSeconds: 2
  timeoutSeconds: 3
  # A coordinator may first have to bake a level.
  failureThreshold: 900
livenessProbe:
  httpGet: { path: /healthz, port: http }
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: { path: /readyz, port: http }
  periodSeconds: 3
  timeoutSeconds: 3
  failureThreshold: 5
{{- end }}

{{/* The variables of a member of the cluster. They also serve the commands that `kubectl exec` runs there. */}}
{{- define "throng.clusterEnv" -}}
- { name: THRONG_SECRET_FILE, value: /secrets/cluster/secret }
- name: THRONG_NATS
  value: {{ include "throng.urls" (list . "nats" 3 "nats" 4222) }}
- { name: THRONG_NATS_TOKEN_FILE, value: /secrets/nats/token }
- { name: THRONG_NATS_CA, value: /secrets/ca/ca.crt }
- { name: THRONG_REPLICAS, value: "3" }
- name: THRONG_COORDINATOR
  value: {{ include "throng.urls" (list . "coordinator" .Values.coordinator.replicas "https" 7410) }}
- { name: THRONG_TLS_CA, value: /secrets/ca/ca.crt }
- { name: THRONG_LOG, value: {{ quote .Values.log }} }
{{- end }}

{{- define "throng.tlsEnv" -}}
- { name: THRONG_TLS_CERT, value: /secrets/tls/tls.crt }
- { name: THRONG_TLS_KEY, value: /secrets/tls/tls.key }
{{- end }}

{{/* Mounts each volume of a list under /secrets. */}}
{{- define "throng.secretMounts" -}}
{{- range . }}
- { name: {{ . }}, mountPath: /secrets/{{ . }}, readOnly: true }
{{- end }}
{{- end }}

{{/* Takes (list $ NAME...), where each NAME is `cluster`, `nats`, `ca` or `tls`. */}}
{{- define "throng.secretVolumes" -}}
{{- $root := first . }}
{{- $keys := dict "cluster" (list "secret") "nats" (list "token") "ca" (list "ca.crt") "tls" (list "tls.crt" "tls.key") }}
{{- range rest . }}
- name: {{ . }}
  secret:
    secretName: {{ include "throng.secretName" (list $root (eq . "ca" | ternary "tls" .)) | quote }}
    defaultMode: 288 # 0440
    items:
      {{- range get $keys . }}
      - { key: {{ . }}, path: {{ . }} }
      {{- end }}
{{- end }}
{{- end }}

{{/* The end of the spec of a pod that has the world: its volumes, which the caller may add to. */}}
{{- define "throng.worldVolumes" -}}
{{- with .Values.world.image -}}
initContainers:
  - name: world
    {{- include "throng.container" (list . $.Values.coordinator) | nindent 4 }}
    command: [cp, -RL, /world/., /copy]
    volumeMounts:
      - { name: world, mountPath: /copy }
volumes:
  - name: world
    emptyDir: {}
{{- else -}}
volumes:
  - name: world
    configMap:
      name: {{ .Values.world.configMap | default (printf "%s-demo" (include "throng.name" .)) | quote }}
{{- end }}
{{- end }}

{{/* A Service that gives each pod of a StatefulSet a DNS name. Takes (list $ SERVICE PORT_NAME PORT). */}}
{{- define "throng.headlessService" -}}
apiVersion: v1
kind: Service
metadata: {{- include "throng.metadata" (slice . 0 2) | nindent 2 }}
spec:
  clusterIP: None
  # Peers must find a pod before it is ready, and callers choose among the pods themselves.
  publishNotReadyAddresses: true
  selector: {{- include "throng.selector" (slice . 0 2) | nindent 4 }}
  ports:
    - { name: {{ index . 2 }}, port: {{ last . }}, targetPort: {{ index . 2 }} }
{{- end }}
