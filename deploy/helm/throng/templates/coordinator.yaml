{{- $coordinator := list . "coordinator" }}
{{- include "throng.headlessService" (list . "coordinator" "grpc" 7410) }}
---
# A StatefulSet, because nodes and gateways need the name of every coordinator: a standby refuses their calls.
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "throng.metadata" $coordinator | nindent 2 }}
spec:
  replicas: {{ .Values.stopped | ternary 0 .Values.coordinator.replicas }}
  serviceName: {{ include "throng.name" . }}-coordinator
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "throng.selector" $coordinator | nindent 6 }}
  template:
    metadata:
      labels: {{- include "throng.selector" $coordinator | nindent 8 }}
    spec:
      {{- include "throng.pod" (append $coordinator .Values.coordinator) | nindent 6 }}
      containers:
        - name: coordinator
          {{- include "throng.container" (list .Values.image .Values.coordinator) | nindent 10 }}
          command: [throng, coordinator, --world, /world]
          env:
            {{- include "throng.clusterEnv" . | nindent 12 }}
            {{- include "throng.tlsEnv" . | nindent 12 }}
            - { name: THRONG_GRPC, value: "0.0.0.0:7410" }
            - { name: THRONG_HTTP, value: "0.0.0.0:7411" }
          ports:
            - { name: grpc, containerPort: 7410 }
            - { name: http, containerPort: 7411 }
          {{- include "throng.probes" . | nindent 10 }}
          volumeMounts:
            - { name: world, mountPath: /world, readOnly: true }
            {{- include "throng.secretMounts" (list "cluster" "nats" "ca" "tls") | trim | nindent 12 }}
      {{- include "throng.worldVolumes" . | nindent 6 }}
        {{- include "throng.secretVolumes" (list . "cluster" "nats" "ca" "tls") | trim | nindent 8 }}
