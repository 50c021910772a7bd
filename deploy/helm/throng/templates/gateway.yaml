{{- $gateway := list . "gateway" }}
{{- $udp := .Values.gateway.udp }}
{{- include "throng.headlessService" (list . "gateway" "game" 7402) }}
{{- range $name, $port := dict "game" 7402 "join" 7408 }}
---
apiVersion: v1
kind: Service
metadata: {{- include "throng.metadata" (append $gateway $name) | nindent 2 }}
spec:
  selector: {{- include "throng.selector" $gateway | nindent 4 }}
  ports:
    - { name: {{ $name }}, port: {{ $port }}, targetPort: {{ $name }} }
{{- end }}
{{- range $index := until (int .Values.gateway.replicas) }}
---
# A client pins the certificate of the gateway that answered /join, so it must reach that gateway and no other.
apiVersion: v1
kind: Service
metadata:
  {{- include "throng.metadata" (append $gateway (printf "udp-%d" $index)) | nindent 2 }}
  {{- with $udp.annotations }}
  annotations:
    {{- range $key, $value := . }}
    {{ quote $key }}: {{ replace "{index}" (toString $index) $value | quote }}
    {{- end }}
  {{- end }}
spec:
  type: {{ $udp.type }}
  {{- /* Local keeps each player's address, by which a gateway limits logins. A fixed host may lead to any machine. */}}
  externalTrafficPolicy: {{ and (eq $udp.type "NodePort") (ne $udp.host "") | ternary "Cluster" "Local" }}
  # A gateway is not ready while NATS is down, and its clients must stay connected.
  publishNotReadyAddresses: true
  selector:
    {{- include "throng.selector" $gateway | nindent 4 }}
    statefulset.kubernetes.io/pod-name: {{ include "throng.name" $ }}-gateway-{{ $index }}
  ports:
    - name: clients
      protocol: UDP
      port: {{ add $udp.port $index }}
      targetPort: clients
      {{- if eq $udp.type "NodePort" }}
      nodePort: {{ add $udp.port $index }}
      {{- end }}
{{- end }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "throng.metadata" $gateway | nindent 2 }}
spec:
  replicas: {{ .Values.stopped | ternary 0 .Values.gateway.replicas }}
  serviceName: {{ include "throng.name" . }}-gateway
  podManagementPolicy: Parallel
  # Time for one gateway's clients to reconnect before an upgrade stops the next.
  minReadySeconds: 10
  selector:
    matchLabels: {{- include "throng.selector" $gateway | nindent 6 }}
  template:
    metadata:
      labels: {{- include "throng.selector" $gateway | nindent 8 }}
    spec:
      {{- include "throng.pod" (append $gateway .Values.gateway) | nindent 6 }}
      containers:
        - name: gateway
          {{- include "throng.container" (list .Values.image .Values.gateway) | nindent 10 }}
          command: [sh, -ec]
          args:
            - |
              index=${POD_NAME##*-}
              export THRONG_ADVERTISE="{{ $udp.host | default "${HOST_IP}" | replace "{index}" "${index}" }}:$(({{ int $udp.port }} + index))"
              exec throng gateway
          env:
            {{- include "throng.clusterEnv" . | nindent 12 }}
            {{- include "throng.tlsEnv" . | nindent 12 }}
            - name: POD_NAME
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            - name: HOST_IP
              valueFrom: { fieldRef: { fieldPath: status.hostIP } }
            # Rounded up to whole cores. By itself a gateway would count all the cores of its machine.
            - name: THRONG_THREADS
              valueFrom: { resourceFieldRef: { resource: requests.cpu, divisor: "1" } }
            - { name: THRONG_UDP, value: "0.0.0.0:7401" }
            - { name: THRONG_GRPC, value: "0.0.0.0:7402" }
            - { name: THRONG_HTTP, value: "0.0.0.0:7400" }
            - { name: THRONG_PUBLIC_HTTP, value: "0.0.0.0:7408" }
            - { name: THRONG_GUESTS, value: {{ quote .Values.gateway.guests }} }
            {{- with .Values.gateway.allowOrigins }}
            - { name: THRONG_ALLOW_ORIGIN, value: {{ join "," . | quote }} }
            {{- end }}
          ports:
            - { name: clients, containerPort: 7401, protocol: UDP }
            - { name: game, containerPort: 7402 }
            - { name: http, containerPort: 7400 }
            - { name: join, containerPort: 7408 }
          {{- include "throng.probes" . | nindent 10 }}
          volumeMounts: {{- include "throng.secretMounts" (list "cluster" "nats" "ca" "tls") | trim | nindent 12 }}
      volumes: {{- include "throng.secretVolumes" (list . "cluster" "nats" "ca" "tls") | trim | nindent 8 }}
