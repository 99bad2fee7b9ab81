{{- if not .Values.tokenSecret }}
apiVersion: v1
kind: Secret
metadata:
  name: cgperf-token
  namespace: {{ .Release.Namespace }}
data:
  token: {{ include "cgperf.token" . }}
{{- end }}
{{- if .Values.networkPolicy.enabled }}
---
# Only scrapers may connect, and the pod connects to nothing.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cgperf
  namespace: {{ .Release.Namespace }}
spec:
  podSelector:
    matchLabels:
      {{- include "cgperf.label" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- /* A rule with an empty list would admit everyone. */}}
  {{- with .Values.networkPolicy.from }}
  ingress:
    - ports: [{port: 9579}]
      from:
        {{- toYaml . | nindent 8 }}
  {{- end }}
{{- end }}
---
# What `kubectl cgperf` needs in this namespace. It is bound to nobody.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cgperf-ask
  namespace: {{ .Release.Namespace }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [create]}
