{{- if not .Values.stopped }}
{{- $node := list . "node" }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "throng.metadata" $node | nindent 2 }}
spec:
  # There is no `replicas`: the autoscaler owns the number, and an upgrade must not reset it.
  # A new node is ready before an old one drains, so the cluster never has less room than it had.
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels: {{- include "throng.selector" $node | nindent 6 }}
  template:
    metadata:
      labels: {{- include "throng.selector" $node | nindent 8 }}
    spec:
      {{- include "throng.pod" (append $node .Values.node) | nindent 6 }}
      containers:
        - name: node
          {{- include "throng.container" (list .Values.image .Values.node) | nindent 10 }}
          command: [throng, node]
          env:
            {{- include "throng.clusterEnv" . | nindent 12 }}
            - { name: THRONG_HTTP, value: "0.0.0.0:7420" }
            - name: THRONG_NAME
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            # Rounded up to whole cores. By itself a node would count all the cores of its machine.
            - name: THRONG_THREADS
              valueFrom: { resourceFieldRef: { resource: requests.cpu, divisor: "1" } }
          ports:
            - { name: http, containerPort: 7420 }
          {{- include "throng.probes" . | nindent 10 }}
          volumeMounts: {{- include "throng.secretMounts" (list "cluster" "nats" "ca") | trim | nindent 12 }}
      volumes: {{- include "throng.secretVolumes" (list . "cluster" "nats" "ca") | trim | nindent 8 }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {{- include "throng.metadata" $node | nindent 2 }}
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: {{ include "throng.name" . }}-node }
  minReplicas: {{ .Values.node.minReplicas }}
  maxReplicas: {{ .Values.node.maxReplicas }}
  metrics:
    {{- if eq .Values.node.scaleOn "cpu" }}
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: {{ .Values.node.targetPercent }} }
    {{- else }}
    - type: Pods
      pods:
        metric: { name: throng_tick_load }
        target: { type: AverageValue, averageValue: {{ mul .Values.node.targetPercent 10 }}m }
    {{- end }}
  # Each change moves regions, so the load must settle before the next.
  behavior:
    scaleUp:
      stabilizationWindowSeconds: 30
      policies:
        - { type: Percent, value: 100, periodSeconds: 60 }
    scaleDown:
      stabilizationWindowSeconds: 600
      policies:
        - { type: Pods, value: 1, periodSeconds: 120 }
{{- end }}
