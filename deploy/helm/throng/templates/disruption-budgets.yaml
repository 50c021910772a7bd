{{- range list "nats" "coordinator" "node" "gateway" }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "throng.metadata" (list $ .) | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "throng.selector" (list $ .) | nindent 6 }}
{{- end }}
