{{/* The start of every object's name. */}}
{{- define "throng.name" -}}
{{ .Release.Name }}{{ if not (contains "throng" .Release.Name) }}-throng{{ end }}
{{- end }}

{{/* The labels that select one service's pods. Takes (list $ SERVICE). */}}
{{- define "throng.selector" -}}
{{ include "throng.releaseSelector" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{- define "throng.releaseSelector" -}}
app.kubernetes.io/name: throng
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* An object's name and labels. Takes (list $ SERVICE), or (list $ SERVICE SUFFIX) if the name ends otherwise. */}}
{{- define "throng.metadata" -}}
{{- $ := first . -}}
name: {{ include "throng.name" $ }}-{{ last . }}
namespace: {{ $.Release.Namespace | quote }}
labels:
  {{- include "throng.selector" (slice . 0 2) | nindent 2 }}
  app.kubernetes.io/managed-by: {{ $.Release.Service }}
  app.kubernetes.io/version: {{ $.Chart.AppVersion | quote }}
{{- end }}

{{/* A Service's DNS name. The pod's search path adds the cluster's domain. Takes (list $ SUFFIX). */}}
{{- define "throng.host" -}}
{{ include "throng.name" (first .) }}-{{ last . }}.{{ (first .).Release.Namespace }}.svc
{{- end }}

{{/* The URL of each pod of a StatefulSet, with commas between. Takes (list $ SERVICE COUNT SCHEME PORT). */}}
{{- define "throng.urls" -}}
{{- $root := first . }}{{ $service := index . 1 }}{{ $scheme := index . 3 }}{{ $port := index . 4 }}
{{- range $index := until (int (index . 2)) }}
{{- if $index }},{{ end }}
{{- $scheme }}://{{ include "throng.name" $root }}-{{ $service }}-{{ $index }}.{{ include "throng.host" (list $root $service) }}:{{ $port }}
{{- end }}
{{- end }}

{{/* Takes (list $ KIND), where KIND is a key of existingSecrets. */}}
{{- define "throng.secretName" -}}
{{ get (first .).Values.existingSecrets (last .) | default (printf "%s-%s" (include "throng.name" (first .)) (last .)) }}
{{- end }}
