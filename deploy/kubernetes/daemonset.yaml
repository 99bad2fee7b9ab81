# cgperf on every node. It needs no access to the API server, the runtime's socket, or the host's
# network or processes. Set `image` to where you pushed what deploy/Containerfile builds.
apiVersion: v1
kind: Namespace
metadata:
  name: cgperf
  labels:
    # The stricter levels forbid host paths and added capabilities.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: cgperf
  namespace: cgperf
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: cgperf
  template:
    metadata:
      labels:
        app.kubernetes.io/name: cgperf
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9579"
    spec:
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      containers:
        - name: cgperf
          image: localhost/cgperf:0.2.0
          args:
            - serve
            - --listen=:9579
            - --data-dir=/var/lib/cgperf/history
            - --cgroup-mount=/host/sys/fs/cgroup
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
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 10m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            # Root owns the data directory and the kubelet's links, so using them takes no further capability.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile:
              type: RuntimeDefault
            capabilities:
              drop: [ALL]
              # On Debian's and Ubuntu's nodes, first set kernel.perf_event_paranoid to 2.
              add: [BPF, PERFMON]
          volumeMounts:
            - {name: socket, mountPath: /run/cgperf}
            - {name: history, mountPath: /var/lib/cgperf/history}
            - name: cgroups
              mountPath: /host/sys/fs/cgroup
              readOnly: true
              # For cgroup v1, whose controllers are mounts of their own. Delete before Kubernetes 1.30.
              recursiveReadOnly: IfPossible
            - {name: container-logs, mountPath: /host/var/log/containers, readOnly: true}
      volumes:
        - name: socket
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
        # Up to 1 GiB, which outlives the pod and the node's reboots.
        - name: history
          hostPath: {path: /var/lib/cgperf/history, type: DirectoryOrCreate}
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        # Links whose names have each container's pod, namespace and name. The logs that they point
        # to are not mounted.
        - name: container-logs
          hostPath: {path: /var/log/containers, type: Directory}
