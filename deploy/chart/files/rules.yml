# Recording and alerting rules for cgperf. Its series include descendants, so each sum here takes
# one kind of cgroup.
groups:
  - name: cgperf.records
    rules:
      - record: instance:cgperf_cpu_seconds:rate5m
        expr: sum by (instance) (rate(cgperf_cpu_seconds_total{cgroup="/"}[5m]))
      - record: namespace:cgperf_cpu_seconds:rate5m
        expr: sum by (namespace) (rate(cgperf_cpu_seconds_total{kind="container"}[5m]))
      - record: namespace_event:cgperf_events:rate5m
        expr: sum by (namespace, event) (rate(cgperf_events_total{kind="container"}[5m]))
      - record: container:cgperf_instructions_per_cycle:ratio_rate5m
        expr: |
          sum by (instance, namespace, pod, container) (rate(cgperf_events_total{kind="container",event="instructions"}[5m]))
          /
          (sum by (instance, namespace, pod, container) (rate(cgperf_events_total{kind="container",event="cycles"}[5m])) > 0)

  - name: cgperf.alerts
    rules:
      - alert: CgperfDown
        expr: up{job="cgperf"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: cgperf on {{ $labels.instance }} cannot be scraped.
      - alert: CgperfLosingCounts
        expr: |
          sum by (instance) (rate(cgperf_lost_cpu_seconds_total[10m]))
          > 0.01 * sum by (instance) (rate(cgperf_cpu_seconds_total{cgroup="/"}[10m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of the CPU time on {{ $labels.instance }} is charged to no cgroup.
      - alert: CgperfReadErrors
        expr: increase(cgperf_read_errors_total[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Counters on {{ $labels.instance }} cannot be read, so its totals are too low.
      - alert: CgperfSeriesFolded
        expr: increase(cgperf_folds_total[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Cgroups on {{ $labels.instance }} have no series; raise --max-series or select fewer.
      - alert: CgperfReloadFailed
        expr: cgperf_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: cgperf on {{ $labels.instance }} refused its new configuration; its log says why.
      - alert: CgperfNotRecording
        expr: cgperf_recording == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: cgperf on {{ $labels.instance }} cannot write its history; its log says why.
      - alert: CgperfLowCoverage
        expr: min by (instance, event) (cgperf_event_coverage_ratio{cgroup="/"}) < 0.1
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.event }} on {{ $labels.instance }} has a counter under 10% of the time."
      - alert: CgperfNoisyNeighbour
        expr: |
          sum by (instance, namespace, pod, container) (rate(cgperf_cpu_wait_seconds_total{kind="container",cause="neighbour"}[5m])) > 0.25
          or
          sum by (instance, namespace, pod, container) (rate(cgperf_cpu_long_wait_seconds_total{kind="container",cause="neighbour"}[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.container }} on {{ $labels.instance }} waits for a CPU behind its neighbours."
          description: "On that host, `cgperf blame --last 15m {{ $labels.container }}` names them."
