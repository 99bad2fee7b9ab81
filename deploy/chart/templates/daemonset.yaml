apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: cgperf
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    matchLabels:
      {{- include "cgperf.label" . | nindent 6 }}
  # No surge: two collectors cannot share a data directory.
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  minReadySeconds: 10
  template:
    metadata:
      labels:
        {{- include "cgperf.label" . | nindent 8 }}
      annotations:
        kubectl.kubernetes.io/default-container: query
        {{- if not .Values.tokenSecret }}
        checksum/token: {{ include "cgperf.token" . | sha256sum }}
        {{- end }}
    spec:
      automountServiceAccountToken: false
      priorityClassName: {{ .Values.priorityClassName | default "cgperf" }}
      nodeSelector:
        {{- toYaml .Values.nodeSelector | nindent 8 }}
      tolerations:
        {{- toYaml .Values.tolerations | nindent 8 }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ . }}
        {{- end }}
      {{- end }}
      securityContext:
        seccompProfile: {type: {{ .Values.seccompProfile }}}
        {{- with .Values.seLinuxType }}
        seLinuxOptions: {type: {{ . }}}
        {{- end }}
      containers:
        - name: cgperf
          image: {{ include "cgperf.image" . }}
          args:
            - serve
            - --listen=:9579
            - --token-file=/etc/cgperf/token/token
            - --data-dir=/var/lib/cgperf/history
            - --cgroup-mount=/host/sys/fs/cgroup
            {{- if .Values.lean }}
            - --lean
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            # Not an argument, so that what `kubectl exec` runs finds the names too.
            - {name: CGPERF_HOST_ROOT, value: /host}
          ports:
            - name: metrics
              containerPort: 9579
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          # Patient, because a node in trouble is the worst place for a restart.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 10
            periodSeconds: 30
            failureThreshold: 6
          resources:
            {{- toYaml .Values.resources.collector | nindent 12 }}
          securityContext:
            {{- include "cgperf.confined" . | nindent 12 }}
            capabilities:
              drop: [ALL]
              add: [{{ concat (list "BPF" "PERFMON") .Values.extraCapabilities | join ", " }}]
          volumeMounts:
            - {name: socket, mountPath: /run/cgperf}
            - {name: token, mountPath: /etc/cgperf/token, readOnly: true}
            - {name: history, mountPath: /var/lib/cgperf/history}
            - name: cgroups
              mountPath: /host/sys/fs/cgroup
              readOnly: true
              {{- if semverCompare ">=1.30-0" .Capabilities.KubeVersion.Version }}
              # For cgroup v1, whose controllers are mounts of their own. It needs Kubernetes 1.30.
              recursiveReadOnly: IfPossible
              {{- end }}
            - {name: container-logs, mountPath: /host/var/log/containers, readOnly: true}
        # Queries run here, under a memory limit of their own, so none can get the collector killed.
        - name: query
          image: {{ include "cgperf.image" . }}
          command: [sh, -c, "trap exit TERM; sleep infinity & wait"]
          resources:
            {{- toYaml .Values.resources.query | nindent 12 }}
          securityContext:
            {{- include "cgperf.confined" . | nindent 12 }}
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: socket, mountPath: /run/cgperf, readOnly: true}
            - {name: history, mountPath: /var/lib/cgperf/history, readOnly: true}
      volumes:
        - name: socket
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
        - name: token
          secret: {secretName: {{ include "cgperf.secret" . }}, defaultMode: 256}
        # Up to 1 GiB, which outlives the pod and the node's reboots.
        - name: history
          hostPath: {path: /var/lib/cgperf/history, type: DirectoryOrCreate}
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        # Links whose names have each container's pod, namespace and name. The logs that they point
        # to are not mounted.
        - name: container-logs
          hostPath: {path: /var/log/containers, type: Directory}
