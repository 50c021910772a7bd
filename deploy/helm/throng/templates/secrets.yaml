{{- $running := dig "spec" "replicas" 0 (lookup "apps/v1" "StatefulSet" .Release.Namespace (printf "%s-coordinator" (include "throng.name" .))) }}
{{- range $kind, $existing := .Values.existingSecrets }}
{{- if not $existing }}
{{- $name := include "throng.secretName" (list $ $kind) }}
{{- $data := (lookup "v1" "Secret" $.Release.Namespace $name).data }}
{{- if and $running (not $data) }}
{{- fail (printf "the Secret %s is missing, and a new one would lock the running pods out; restore it, or name yours in existingSecrets.%s" $name $kind) }}
{{- end }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "throng.metadata" (list $ "secret" $kind) | nindent 2 }}
  annotations:
    # NATS's volumes outlast the release, and the store opens only with its secret.
    helm.sh/resource-policy: keep
# A tool that renders the chart without the cluster generates other values. The API server then refuses them.
immutable: true
data:
  {{- if $data }}
  {{- toYaml $data | nindent 2 }}
  {{- else if eq $kind "tls" }}
  {{- $hosts := list "localhost" (include "throng.host" (list $ "game")) (printf "%s-game" (include "throng.name" $)) }}
  {{- range list "nats" "coordinator" "gateway" }}
  {{- $hosts = append $hosts (printf "*.%s" (include "throng.host" (list $ .))) }}
  {{- end }}
  {{- $authority := genCA "Throng authority" 3650 }}
  {{- $certificate := genSignedCert "Throng" (list "127.0.0.1") $hosts 3650 $authority }}
  ca.crt: {{ b64enc $authority.Cert }}
  tls.crt: {{ b64enc $certificate.Cert }}
  tls.key: {{ b64enc $certificate.Key }}
  {{- else }}
  {{ eq $kind "nats" | ternary "token" "secret" }}: {{ randAlphaNum 64 | b64enc }}
  {{- end }}
{{- end }}
{{- end }}
