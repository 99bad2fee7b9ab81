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

  # These take a pod as a whole, so that its own sidecars are not its neighbours. A container that
  # is in no pod stands for one. Times are summed over threads.
  - name: cgperf.fleet
    rules:
      - record: pod:cgperf_cpu_seconds:rate5m
        expr: |
          sum by (instance, node, namespace, workload, pod, container) (
               rate(cgperf_cpu_seconds_total{kind="pod"}[5m])
            or rate(cgperf_cpu_seconds_total{kind="container",pod=""}[5m]))
      - record: pod_cause:cgperf_lost_seconds:rate5m
        expr: |
          sum by (instance, node, namespace, workload, pod, container, cause) (
               rate(cgperf_cpu_wait_seconds_total{kind="pod"}[5m])
            or rate(cgperf_cpu_wait_seconds_total{kind="container",pod=""}[5m])
            or rate(cgperf_delay_seconds_total{kind="pod",cause!="sibling"}[5m])
            or rate(cgperf_delay_seconds_total{kind="container",pod="",cause!="sibling"}[5m])
          ) > 0.001
      - record: workload_cause:cgperf_lost_seconds:rate5m
        expr: |
          sum by (namespace, workload, cause) (
            pod_cause:cgperf_lost_seconds:rate5m{workload!=""}
            or label_replace(label_replace(pod_cause:cgperf_lost_seconds:rate5m{workload=""},
                 "workload", "$1", "container", "(.+)"), "workload", "$1", "pod", "(.+)"))
      - record: pod_culprit:cgperf_lost_seconds:rate5m
        expr: |
          sum by (instance, node, namespace, workload, pod, container, cause, culprit, culprit_name) (
            label_replace(
                 rate(cgperf_cpu_wait_culprit_seconds_total{kind="pod"}[5m])
              or rate(cgperf_cpu_wait_culprit_seconds_total{kind="container",pod=""}[5m]),
              "cause", "neighbour", "", "")
            or rate(cgperf_delay_culprit_seconds_total{kind="pod",cause=~"device|interrupts|lock"}[5m])
            or rate(cgperf_delay_culprit_seconds_total{kind="container",pod="",cause=~"device|interrupts|lock"}[5m])
          ) > 0.001
      # A culprit's workload is on the series of its own cgroup. Any other culprit goes by its name.
      - record: workload_cause:cgperf_caused_seconds:rate5m
        expr: |
          sum by (namespace, workload, cause) (
            sum by (instance, culprit, cause) (pod_culprit:cgperf_lost_seconds:rate5m)
              * on (instance, culprit) group_left (namespace, workload)
              label_replace(
                group by (instance, cgroup, namespace, workload) (last_over_time(cgperf_cpu_seconds_total{workload!="",cgroup!=""}[5m])),
                "culprit", "$1", "cgroup", "(.*)")
            or on (instance, culprit, cause)
            label_replace(
              sum by (instance, culprit, culprit_name, cause) (pod_culprit:cgperf_lost_seconds:rate5m),
              "workload", "$1", "culprit_name", "(.*)"))

      # Each loss is also held against the pod's CPU time, or many threads would add up to an alert.
      - alert: CgperfNoisyNeighbour
        expr: |
          sum without (cause) (pod_cause:cgperf_lost_seconds:rate5m{cause="neighbour"})
            > 0.25 * clamp_min(pod:cgperf_cpu_seconds:rate5m, 1)
          or
          sum by (instance, node, namespace, workload, pod, container) (
               rate(cgperf_cpu_long_wait_seconds_total{kind="pod",cause="neighbour"}[5m])
            or rate(cgperf_cpu_long_wait_seconds_total{kind="container",pod="",cause="neighbour"}[5m]))
            > 0.05 * clamp_min(pod:cgperf_cpu_seconds:rate5m, 1)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ or $labels.pod $labels.container }} on {{ $labels.instance }} waits for a CPU behind its neighbours."
          # A container's author chooses its name, so the command has a wildcard for any odd character.
          description: &command >-
            {{ $name := or $labels.pod $labels.container | reReplaceAll "[^\\w.-]" "?" -}}
            {{ if and $labels.node $labels.pod $labels.namespace -}}
            Run: kubectl cgperf why '{{ $name }}' -n '{{ $labels.namespace | reReplaceAll "[^\\w.-]" "?" }}' --node {{ $labels.node }} --last 30m
            {{- else -}}
            Run on that host: cgperf why --{{ if $labels.pod }}pod{{ else }}container{{ end }}='{{ $name }}' --last 30m
            {{- end }}
      # Waiting for replies, or for a device or a lock that no other cgroup has, is a workload's own business.
      - alert: CgperfLosingTime
        expr: |
          (
            pod_cause:cgperf_lost_seconds:rate5m{cause=~"throttled|io-limit|dirty-pages|(memory|reclaim)-.*|interrupts|steal|frozen"}
            or sum without (culprit, culprit_name) (pod_culprit:cgperf_lost_seconds:rate5m{cause=~"device|lock"})
          ) > ignoring (cause) group_left () 0.25 * clamp_min(pod:cgperf_cpu_seconds:rate5m, 1)
        for: 10m
        labels:
          severity: '{{ if match "throttled|io-limit" $labels.cause }}info{{ else }}warning{{ end }}'
        annotations:
          summary: '{{ or $labels.pod $labels.container }} on {{ $labels.instance }} loses {{ printf "%.2f" $value }} s a second: {{ $labels.cause }}.'
          description: *command
      - alert: CgperfOomKill
        expr: |
          sum by (instance, node, namespace, workload, pod, container, cause) (
            increase(cgperf_oom_kills_total{kind="container"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: >-
            A process of {{ with $labels.pod }}{{ . }}/{{ end }}{{ $labels.container }} on {{ $labels.instance }} was killed
            {{ if eq $labels.cause "oom-host" }}because the host ran out of memory{{ else }}at a memory limit{{ end }}.
          description: *command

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
