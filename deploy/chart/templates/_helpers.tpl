{{/* The names are fixed: a node has one data directory, and `kubectl cgperf` looks for this label. */}}
{{- define "cgperf.label" -}}
app.kubernetes.io/name: cgperf
{{- end }}

{{- define "cgperf.secret" -}}
{{ .Values.tokenSecret | default "cgperf-token" }}
{{- end }}

{{/* In base64. It is made once for all templates. */}}
{{- define "cgperf.token" -}}
{{- if not .Values.madeToken }}
{{- $old := lookup "v1" "Secret" .Release.Namespace "cgperf-token" }}
{{- $_ := set .Values "madeToken" (dig "data" "token" (randAlphaNum 48 | b64enc) $old) }}
{{- end }}
{{- .Values.madeToken }}
{{- end }}

{{- define "cgperf.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* Root owns the data directory and the kubelet's links, so using them takes no capability. */}}
{{- define "cgperf.confined" -}}
runAsUser: 0
allowPrivilegeEscalation: false
readOnlyRootFilesystem: true
{{- end }}

{{/*
Takes the chart and the name of a Prometheus's selector. kube-prometheus-stack ignores objects that
lack the label of its own release.
*/}}
{{- define "cgperf.selected" -}}
{{- $labels := deepCopy .chart.Values.monitoring.labels }}
{{- if not $labels }}
{{- range (lookup "monitoring.coreos.com/v1" "Prometheus" "" "").items }}
{{- $labels = merge $labels (dig "spec" $.selector "matchLabels" dict .) }}
{{- end }}
{{- end }}
{{- toYaml (merge $labels (include "cgperf.label" . | fromYaml)) }}
{{- end }}
