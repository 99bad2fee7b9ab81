{{- if not .Values.priorityClassName }}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: cgperf
value: 1000000
preemptionPolicy: Never
description: Keeps cgperf on a node that is short of memory, without evicting pods to start it.
{{- end }}
