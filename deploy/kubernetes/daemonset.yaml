# Made from deploy/chart by `make manifest`. Set `image` to where you pushed what
# deploy/Containerfile builds. The pods wait until you have made the scrapers' token:
#
#   openssl rand -hex 32 | kubectl -n cgperf create secret generic cgperf-token --from-file token=/dev/stdin
apiVersion: v1
kind: Namespace
metadata:
  name: cgperf
  labels:
    # The stricter levels forbid host paths and added capabilities.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: cgperf
value: 1000000
preemptionPolicy: Never
description: Keeps cgperf on a node that is short of memory, without evicting pods to start it.
---
# Only scrapers may connect, and the pod connects to nothing.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: cgperf
  namespace: cgperf
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: cgperf
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 9579}]
      from:
        - namespaceSelector: {}
          podSelector:
            matchExpressions:
            - key: app.kubernetes.io/name
              operator: In
              values:
              - prometheus
              - prometheus-agent
---
# What `kubectl cgperf` needs in this namespace. It is bound to nobody.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: cgperf-ask
  namespace: cgperf
rules:
  - {apiGroups: [""], resources: [pods], verbs: [get, list]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [create]}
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
  # No surge: two collectors cannot share a data directory.
  updateStrategy:
    rollingUpdate: {maxUnavailable: 10%}
  minReadySeconds: 10
  template:
    metadata:
      labels:
        app.kubernetes.io/name: cgperf
      annotations:
        kubectl.kubernetes.io/default-container: query
    spec:
      automountServiceAccountToken: false
      priorityClassName: cgperf
      nodeSelector:
        kubernetes.io/os: linux
      tolerations:
        - operator: Exists
      securityContext:
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: cgperf
          image: localhost/cgperf:0.3.0
          args:
            - serve
            - --listen=:9579
            - --token-file=/etc/cgperf/token/token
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
          # Patient, because a node in trouble is the worst place for a restart.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 10
            periodSeconds: 30
            failureThreshold: 6
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 128Mi
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: [BPF, PERFMON]
          volumeMounts:
            - {name: socket, mountPath: /run/cgperf}
            - {name: token, mountPath: /etc/cgperf/token, readOnly: true}
            - {name: history, mountPath: /var/lib/cgperf/history}
            - name: cgroups
              mountPath: /host/sys/fs/cgroup
              readOnly: true
              # For cgroup v1, whose controllers are mounts of their own. It needs Kubernetes 1.30.
              recursiveReadOnly: IfPossible
            - {name: container-logs, mountPath: /host/var/log/containers, readOnly: true}
        # Queries run here, under a memory limit of their own, so none can get the collector killed.
        - name: query
          image: localhost/cgperf:0.3.0
          command: [sh, -c, "trap exit TERM; sleep infinity & wait"]
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 16Mi
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: socket, mountPath: /run/cgperf, readOnly: true}
            - {name: history, mountPath: /var/lib/cgperf/history, readOnly: true}
      volumes:
        - name: socket
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
        - name: token
          secret: {secretName: cgperf-token, defaultMode: 256}
        # Up to 1 GiB, which outlives the pod and the node's reboots.
        - name: history
          hostPath: {path: /var/lib/cgperf/history, type: DirectoryOrCreate}
        - name: cgroups
          hostPath: {path: /sys/fs/cgroup, type: Directory}
        # Links whose names have each container's pod, namespace and name. The logs that they point
        # to are not mounted.
        - name: container-logs
          hostPath: {path: /var/log/containers, type: Directory}
