image:
  # Where you pushed what deploy/Containerfile builds.
  repository: localhost/cgperf
  # The default is the chart's version.
  tag: ""
  pullSecrets: []

# At most 12 series for a quiet container, for large clusters.
lean: false
# More options for `cgperf serve`, such as [--retention=30d].
extraArgs: []

# A Secret of your own, with the scrapers' bearer token under the key `token`. By default the chart
# makes one and keeps it across upgrades. `helm template` cannot keep it, so set this with Argo CD.
tokenSecret: ""

networkPolicy:
  enabled: true
  # Who may connect. Any tenant can give a pod these labels, so it is the token that keeps them out.
  from:
    - namespaceSelector: {}
      podSelector:
        matchExpressions:
          - {key: app.kubernetes.io/name, operator: In, values: [prometheus, prometheus-agent]}

# The PodMonitor, the PrometheusRule and the dashboard, where the Prometheus operator's kinds exist.
monitoring:
  enabled: true
  # The labels by which your Prometheus selects the first two. By default they are read from it.
  labels: {}

# SYS_RESOURCE for Linux 5.10, which charges BPF maps to locked memory.
# SYS_ADMIN where kernel.perf_event_paranoid is above 2, and you cannot change that.
extraCapabilities: []
# Unconfined where the runtime's default profile refuses bpf or perf_event_open, as older CRI-O's does.
seccompProfile: RuntimeDefault
# spc_t where SELinux is enforcing.
seLinuxType: ""

# By default the chart makes a class that is evicted late and preempts nothing, so the pod waits on
# a node that is fully requested. system-node-critical makes room there.
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - operator: Exists

# The CPU requests are the pod's share of a saturated node, which is when it is needed. A CPU limit
# would only slow the answers.
resources:
  collector:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 512Mi}
  query:
    requests: {cpu: 100m, memory: 16Mi}
    limits: {memory: 512Mi}
