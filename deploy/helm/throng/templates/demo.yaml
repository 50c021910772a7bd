{{- if not (or .Values.world.image .Values.world.configMap) }}
{{- if not (.Files.Get "files/demo/world.yaml") }}
{{- fail "files/demo must be a symbolic link to worlds/demo; clone with `git clone -c core.symlinks=true`, or give world.image" }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "throng.metadata" (list . "coordinator" "demo") | nindent 2 }}
binaryData: {{- (.Files.Glob "files/demo/*").AsSecrets | nindent 2 }}
{{- end }}
