{{- if and .Values.monitoring.enabled (.Capabilities.APIVersions.Has "monitoring.coreos.com/v1/PodMonitor") }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: cgperf
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "cgperf.selected" (dict "chart" . "selector" "podMonitorSelector") | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "cgperf.label" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      honorLabels: true
      authorization:
        credentials: {name: {{ include "cgperf.secret" . }}, key: token}
      relabelings:
        - {action: replace, targetLabel: job, replacement: cgperf}
        - {action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_node_name]}
        - {action: replace, targetLabel: node, sourceLabels: [__meta_kubernetes_pod_node_name]}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: cgperf
  namespace: {{ .Release.Namespace }}
  labels:
    {{- include "cgperf.selected" (dict "chart" . "selector" "ruleSelector") | nindent 4 }}
spec:
  {{- .Files.Get "files/rules.yml" | nindent 2 }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: cgperf-dashboard
  namespace: {{ .Release.Namespace }}
  labels:
    grafana_dashboard: "1"
data:
  cgperf.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
