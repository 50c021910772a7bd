{{- $nats := list . "nats" }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "throng.metadata" $nats | nindent 2 }}
data: {{- (.Files.Glob "files/nats.conf").AsConfig | nindent 2 }}
---
{{ include "throng.headlessService" (list . "nats" "clients" 4222) }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "throng.metadata" $nats | nindent 2 }}
spec:
  replicas: 3
  serviceName: {{ include "throng.name" . }}-nats
  # No server is ready until a majority runs.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "throng.selector" $nats | nindent 6 }}
  template:
    metadata:
      labels: {{- include "throng.selector" $nats | nindent 8 }}
      annotations:
        checksum/config: {{ .Files.Get "files/nats.conf" | sha256sum | quote }}
    spec:
      {{- include "throng.pod" (append $nats .Values.nats) | nindent 6 }}
      containers:
        - name: nats
          {{- include "throng.container" (list .Values.nats.image .Values.nats) | nindent 10 }}
          command: [sh, -ec]
          args:
            - |
              token=`cat /secrets/nats/token`
              export NATS_TOKEN="'$token'"
              export NATS_ROUTES="['{{ include "throng.urls" (list . "nats" 3 "nats" 6222) | replace "://" "://route:$token@" | replace "," "', '" }}']"
              exec nats-server --config /etc/nats/nats.conf
          # NATS parses its variables as it does its file, so strings need quotes.
          env:
            - name: POD_NAME
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            - { name: NATS_NAME, value: '"$(POD_NAME)"' }
            - { name: NATS_HOST, value: '"0.0.0.0"' }
            - { name: NATS_ADVERTISE, value: '"$(POD_NAME).{{ include "throng.host" $nats }}:6222"' }
            - { name: NATS_SYNC_INTERVAL, value: '"{{ .Values.nats.syncInterval }}"' }
          ports:
            - { name: clients, containerPort: 4222 }
            - { name: routes, containerPort: 6222 }
            - { name: monitor, containerPort: 8222 }
          startupProbe:
            httpGet: { path: "/healthz?js-enabled-only=true", port: monitor }
            periodSeconds: 2
            timeoutSeconds: 3
            failureThreshold: 900
          livenessProbe:
            httpGet: { path: "/healthz?js-enabled-only=true", port: monitor }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # It passes once every stream has caught up, so that an upgrade or an eviction keeps a majority.
          readinessProbe:
            httpGet: { path: /healthz, port: monitor }
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 5
          volumeMounts:
            - { name: config, mountPath: /etc/nats, readOnly: true }
            - { name: data, mountPath: /nats-data }
            {{- include "throng.secretMounts" (list "nats" "ca" "tls") | trim | nindent 12 }}
      volumes:
        - name: config
          configMap: { name: {{ include "throng.name" . }}-nats }
        {{- include "throng.secretVolumes" (list . "nats" "ca" "tls") | trim | nindent 8 }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.nats.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: { storage: {{ .Values.nats.storageSize }} }
