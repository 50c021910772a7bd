{{- if .Values.stopped }}
{{- $tools := list . "tools" }}
# Where an operator runs the commands that need a stopped cluster.
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "throng.metadata" $tools | nindent 2 }}
spec:
  replicas: 1
  strategy: { type: Recreate }
  selector:
    matchLabels: {{- include "throng.selector" $tools | nindent 6 }}
  template:
    metadata:
      labels: {{- include "throng.selector" $tools | nindent 8 }}
      annotations:
        # Each upgrade replaces the pod, so that it has the current secret and world.
        throng/revision: {{ quote .Release.Revision }}
    spec:
      {{- include "throng.pod" (append $tools .Values.coordinator) | nindent 6 }}
      containers:
        - name: tools
          {{- include "throng.container" (list .Values.image .Values.coordinator) | nindent 10 }}
          command: [sh, -c, "trap 'exit 0' TERM; while true; do sleep 3600 & wait; done"]
          env: {{- include "throng.clusterEnv" . | nindent 12 }}
          volumeMounts:
            - { name: world, mountPath: /world, readOnly: true }
            {{- include "throng.secretMounts" (list "cluster" "nats" "ca") | trim | nindent 12 }}
      {{- include "throng.worldVolumes" . | nindent 6 }}
        {{- include "throng.secretVolumes" (list . "cluster" "nats" "ca") | trim | nindent 8 }}
{{- end }}
