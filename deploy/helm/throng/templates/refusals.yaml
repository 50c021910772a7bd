{{- /* What values.schema.json cannot refuse, or could not explain. */}}
{{- $name := include "throng.name" . }}
{{- if not (regexMatch "^[a-z][a-z0-9-]{0,39}$" $name) }}
{{- fail (printf "the release's name makes names that begin with %q; that must start with a letter, have no dot, and be at most 40 characters" $name) }}
{{- end }}
{{- if and .Values.world.image .Values.world.configMap }}
{{- fail "give world.image or world.configMap, not both" }}
{{- end }}
{{- if gt (int .Values.node.minReplicas) (int .Values.node.maxReplicas) }}
{{- fail "node.minReplicas is above node.maxReplicas" }}
{{- end }}
{{- if and (eq .Values.node.scaleOn "tick") (not .Values.monitoring.enabled) }}
{{- fail "node.scaleOn=tick needs monitoring.enabled, which records throng_tick_load" }}
{{- end }}
{{- with .Values.gateway.udp }}
{{- if and (eq .type "LoadBalancer") (not .host) }}
{{- fail "gateway.udp.type=LoadBalancer needs gateway.udp.host, such as play-{index}.example.com, for gateways to advertise" }}
{{- end }}
{{- end }}
