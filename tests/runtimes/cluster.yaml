# What the cluster has before cgperf is installed.
# A second node, whose kubelet never answers.
apiVersion: v1
kind: Node
metadata:
  name: down
  labels: {kubernetes.io/os: linux, kubernetes.io/hostname: down}
status:
  addresses: [{type: InternalIP, address: 10.9.0.2}]
  allocatable: {cpu: 2, memory: 4Gi, pods: 110}
  capacity: {cpu: 2, memory: 4Gi, pods: 110}
---
# One throttled pod on each node.
apiVersion: apps/v1
kind: Deployment
metadata: {name: checkout}
spec:
  replicas: 2
  selector: {matchLabels: {app: checkout}}
  template:
    metadata: {labels: {app: checkout}}
    spec:
      tolerations: [{operator: Exists}]
      terminationGracePeriodSeconds: 0
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: checkout}}}
      containers:
        - name: api
          image: localhost/busybox:1
          command: [/bin/hotspots, split, "9999"]
          resources: {limits: {cpu: 100m}}
---
# What someone on call has for their own workloads.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: look}
rules:
  - {apiGroups: ["", apps], resources: [pods, deployments], verbs: [get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: look}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: look}
subjects: [{kind: Group, name: on-call}]
