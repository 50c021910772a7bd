{{- if and .Values.referee.enabled (not .Values.stopped) }}
{{- $referee := list . "referee" }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "throng.metadata" $referee | nindent 2 }}
spec:
  replicas: 1
  # Two referees would take the game API's stream from each other.
  strategy: { type: Recreate }
  selector:
    matchLabels: {{- include "throng.selector" $referee | nindent 6 }}
  template:
    metadata:
      labels: {{- include "throng.selector" $referee | nindent 8 }}
    spec:
      {{- include "throng.pod" (append $referee .Values.referee) | nindent 6 }}
      # Only this container mounts the secret. The referee gets the game key alone.
      initContainers:
        - name: key
          {{- include "throng.container" (list .Values.image .Values.referee) | nindent 10 }}
          command: [sh, -ec, throng key game >/secrets/game/key]
          env:
            - { name: THRONG_SECRET_FILE, value: /secrets/cluster/secret }
          volumeMounts:
            - { name: game, mountPath: /secrets/game }
            {{- include "throng.secretMounts" (list "cluster") | trim | nindent 12 }}
      containers:
        - name: referee
          {{- include "throng.container" (list .Values.image .Values.referee) | nindent 10 }}
          command: [throng, referee]
          env:
            - { name: THRONG_GAME_KEY_FILE, value: /secrets/game/key }
            - { name: THRONG_GATEWAY, value: "https://{{ include "throng.host" (list . "game") }}:7402" }
            - { name: THRONG_TLS_CA, value: /secrets/ca/ca.crt }
            - { name: THRONG_HTTP, value: "0.0.0.0:7430" }
            - { name: THRONG_LOG, value: {{ quote .Values.log }} }
          ports:
            - { name: http, containerPort: 7430 }
          {{- include "throng.probes" . | nindent 10 }}
          volumeMounts: {{- include "throng.secretMounts" (list "game" "ca") | trim | nindent 12 }}
      volumes:
        - name: game
          emptyDir: { medium: Memory }
        {{- include "throng.secretVolumes" (list . "cluster" "ca") | trim | nindent 8 }}
{{- end }}
