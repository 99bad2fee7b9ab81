# For `promtool test rules`. The collector's own alerts fire for the instance "ill", and none for "well".
rule_files:
  - ../../deploy/prometheus/rules.yml
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="cgperf",instance="ill"}', values: 0x30}
      - {series: 'up{job="cgperf",instance="well"}', values: 1x30}
      - {series: 'cgperf_cpu_seconds_total{cgroup="/",instance="ill"}', values: 0+60x30}
      - {series: 'cgperf_cpu_seconds_total{cgroup="/",instance="well"}', values: 0+60x30}
      - {series: 'cgperf_lost_cpu_seconds_total{instance="ill"}', values: 0+1x30}
      - {series: 'cgperf_lost_cpu_seconds_total{instance="well"}', values: 0+0.1x30}
      - {series: 'cgperf_read_errors_total{instance="ill"}', values: 0+1x30}
      - {series: 'cgperf_read_errors_total{instance="well"}', values: 5x30}
      - {series: 'cgperf_folds_total{instance="ill"}', values: 0+1x30}
      - {series: 'cgperf_folds_total{instance="well"}', values: 5x30}
      - {series: 'cgperf_config_last_reload_successful{instance="ill"}', values: 0x30}
      - {series: 'cgperf_config_last_reload_successful{instance="well"}', values: 1x30}
      - {series: 'cgperf_recording{instance="ill"}', values: 0x30}
      - {series: 'cgperf_recording{instance="well"}', values: 1x30}
      - {series: 'cgperf_event_coverage_ratio{cgroup="/",event="e",instance="ill"}', values: 0.05x30}
      - {series: 'cgperf_event_coverage_ratio{cgroup="/",event="e",instance="well"}', values: 0.5x30}
    promql_expr_test:
      - expr: count by (instance, alertstate) (ALERTS)
        eval_time: 30m
        exp_samples:
          - {labels: '{instance="ill",alertstate="firing"}', value: 7}

  - name: waits behind neighbours
    interval: 1m
    input_series:
      - {series: 'cgperf_cpu_seconds_total{kind="pod",instance="n1",node="n1",namespace="shop",workload="crowded",pod="crowded-1"}', values: 0+30x30}
      - {series: 'cgperf_cpu_wait_seconds_total{kind="pod",instance="n1",node="n1",namespace="shop",workload="crowded",pod="crowded-1",cause="neighbour"}', values: 0+20x30}
      - {series: 'cgperf_cpu_seconds_total{kind="pod",instance="n1",node="n1",namespace="shop",workload="stalled",pod="stalled-1"}', values: 0+6x30}
      - {series: 'cgperf_cpu_long_wait_seconds_total{kind="pod",instance="n1",node="n1",namespace="shop",workload="stalled",pod="stalled-1",cause="neighbour"}', values: 0+5x30}
      # 32 threads that each run half of the time, and wait for 0.8% of it.
      - {series: 'cgperf_cpu_seconds_total{kind="pod",instance="n1",node="n1",namespace="shop",workload="wide",pod="wide-1"}', values: 0+960x30}
      - {series: 'cgperf_cpu_wait_seconds_total{kind="pod",instance="n1",node="n1",namespace="shop",workload="wide",pod="wide-1",cause="neighbour"}', values: 0+15.4x30}
      - {series: 'cgperf_cpu_long_wait_seconds_total{kind="pod",instance="n1",node="n1",namespace="shop",workload="wide",pod="wide-1",cause="neighbour"}', values: 0+5x30}
      # A container that waits behind its own sidecar.
      - {series: 'cgperf_cpu_seconds_total{kind="pod",instance="n1",node="n1",namespace="shop",workload="meshed",pod="meshed-1"}', values: 0+30x30}
      - {series: 'cgperf_cpu_wait_seconds_total{kind="pod",instance="n1",node="n1",namespace="shop",workload="meshed",pod="meshed-1",cause="self"}', values: 0+30x30}
      - {series: 'cgperf_cpu_seconds_total{kind="container",instance="n1",node="n1",namespace="shop",workload="meshed",pod="meshed-1",container="app"}', values: 0+15x30}
      - {series: 'cgperf_cpu_wait_seconds_total{kind="container",instance="n1",node="n1",namespace="shop",workload="meshed",pod="meshed-1",container="app",cause="neighbour"}', values: 0+20x30}
      # A container in no pod, with a name that a shell would act on.
      - {series: 'cgperf_cpu_seconds_total{kind="container",instance="h:9579",container="a'';$(b)"}', values: 0+30x30}
      - {series: 'cgperf_cpu_wait_seconds_total{kind="container",instance="h:9579",container="a'';$(b)",cause="neighbour"}', values: 0+20x30}
    alert_rule_test:
      - alertname: CgperfNoisyNeighbour
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, node: n1, namespace: shop, workload: crowded, pod: crowded-1}
            exp_annotations:
              summary: "crowded-1 on n1 waits for a CPU behind its neighbours."
              description: "Run: kubectl cgperf why 'crowded-1' -n 'shop' --node n1 --last 30m"
          - exp_labels: {severity: warning, instance: n1, node: n1, namespace: shop, workload: stalled, pod: stalled-1}
            exp_annotations:
              summary: "stalled-1 on n1 waits for a CPU behind its neighbours."
              description: "Run: kubectl cgperf why 'stalled-1' -n 'shop' --node n1 --last 30m"
          - exp_labels: {severity: warning, instance: "h:9579", container: "a';$(b)"}
            exp_annotations:
              summary: "a';$(b) on h:9579 waits for a CPU behind its neighbours."
              description: "Run on that host: cgperf why --container='a????b?' --last 30m"

  - name: other lost time, and kills
    interval: 1m
    input_series:
      - {series: 'cgperf_cpu_seconds_total{kind="pod",instance="n1",node="n1",namespace="shop",workload="web",pod="web-1"}', values: 0+12x30}
      - {series: 'cgperf_cpu_wait_seconds_total{kind="pod",instance="n1",node="n1",namespace="shop",workload="web",pod="web-1",cause="throttled"}', values: 0+48x30}
      - {series: 'cgperf_delay_seconds_total{kind="pod",instance="n1",node="n1",namespace="shop",workload="web",pod="web-1",cause="memory-limit"}', values: 0+30x30}
      - {series: 'cgperf_delay_seconds_total{kind="pod",instance="n1",node="n1",namespace="shop",workload="web",pod="web-1",cause="device"}', values: 0+60x30}
      - {series: 'cgperf_delay_culprit_seconds_total{kind="pod",instance="n1",node="n1",namespace="shop",workload="web",pod="web-1",cause="device",culprit="/b",culprit_name="b"}', values: 0+24x30}
      # None of these is a fault.
      - {series: 'cgperf_cpu_seconds_total{kind="pod",instance="n1",node="n1",namespace="shop",workload="batch",pod="batch-1"}', values: 0+12x30}
      - {series: 'cgperf_delay_seconds_total{kind="pod",instance="n1",node="n1",namespace="shop",workload="batch",pod="batch-1",cause="device"}', values: 0+50x30}
      - {series: 'cgperf_delay_seconds_total{kind="pod",instance="n1",node="n1",namespace="shop",workload="batch",pod="batch-1",cause="reply"}', values: 0+600x30}
      - {series: 'cgperf_delay_seconds_total{kind="pod",instance="n1",node="n1",namespace="shop",workload="batch",pod="batch-1",cause="sibling"}', values: 0+60x30}
      - {series: 'cgperf_delay_seconds_total{kind="pod",instance="n1",node="n1",namespace="shop",workload="batch",pod="batch-1",cause="steal"}', values: 0+1x30}
      - {series: 'cgperf_oom_kills_total{kind="container",instance="n1",node="n1",namespace="shop",workload="batch",pod="batch-1",container="app",cause="oom-limit"}', values: 3x30}
      # The container is gone soon after its kill.
      - {series: 'cgperf_oom_kills_total{kind="container",instance="n1",node="n1",namespace="shop",workload="web",pod="web-1",container="app",cause="oom-limit"}', values: _x24 0 1 1 stale}
    alert_rule_test:
      - alertname: CgperfLosingTime
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: info, instance: n1, node: n1, namespace: shop, workload: web, pod: web-1, cause: throttled}
            exp_annotations:
              summary: "web-1 on n1 loses 0.80 s a second: throttled."
              description: "Run: kubectl cgperf why 'web-1' -n 'shop' --node n1 --last 30m"
          - exp_labels: {severity: warning, instance: n1, node: n1, namespace: shop, workload: web, pod: web-1, cause: memory-limit}
            exp_annotations:
              summary: "web-1 on n1 loses 0.50 s a second: memory-limit."
              description: "Run: kubectl cgperf why 'web-1' -n 'shop' --node n1 --last 30m"
          - exp_labels: {severity: warning, instance: n1, node: n1, namespace: shop, workload: web, pod: web-1, cause: device}
            exp_annotations:
              summary: "web-1 on n1 loses 0.40 s a second: device."
              description: "Run: kubectl cgperf why 'web-1' -n 'shop' --node n1 --last 30m"
      - alertname: CgperfOomKill
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, node: n1, namespace: shop, workload: web, pod: web-1, container: app, cause: oom-limit}
            exp_annotations:
              summary: "A process of web-1/app on n1 was killed at a memory limit."
              description: "Run: kubectl cgperf why 'web-1' -n 'shop' --node n1 --last 30m"

  - name: workloads across nodes
    interval: 1m
    input_series:
      - {series: 'cgperf_cpu_wait_seconds_total{kind="pod",instance="n1",namespace="shop",workload="web",pod="web-n1",cause="neighbour"}', values: 0+30x10}
      - {series: 'cgperf_cpu_wait_culprit_seconds_total{kind="pod",instance="n1",namespace="shop",workload="web",pod="web-n1",culprit="/job",culprit_name="job"}', values: 0+15x10}
      - {series: 'cgperf_cpu_seconds_total{cgroup="/job",kind="container",instance="n1",namespace="data",workload="etl",pod="etl-n1"}', values: 0+60x10}
      - {series: 'cgperf_cpu_wait_seconds_total{kind="pod",instance="n2",namespace="shop",workload="web",pod="web-n2",cause="neighbour"}', values: 0+30x10}
      - {series: 'cgperf_cpu_wait_culprit_seconds_total{kind="pod",instance="n2",namespace="shop",workload="web",pod="web-n2",culprit="/job",culprit_name="job"}', values: 0+15x10}
      - {series: 'cgperf_cpu_seconds_total{cgroup="/job",kind="container",instance="n2",namespace="data",workload="etl",pod="etl-n2"}', values: 0+60x10}
      - {series: 'cgperf_delay_culprit_seconds_total{kind="pod",instance="n2",namespace="shop",workload="web",pod="web-n2",cause="device",culprit="/backup",culprit_name="backup.service"}', values: 0+15x10}
      - {series: 'cgperf_delay_seconds_total{kind="container",instance="n3",container="db",cause="lock"}', values: 0+15x10}
    promql_expr_test:
      - expr: 0 + workload_cause:cgperf_lost_seconds:rate5m
        eval_time: 10m
        exp_samples:
          - {labels: '{namespace="shop",workload="web",cause="neighbour"}', value: 1}
          - {labels: '{workload="db",cause="lock"}', value: 0.25}
      - expr: 0 + workload_cause:cgperf_caused_seconds:rate5m
        eval_time: 10m
        exp_samples:
          - {labels: '{namespace="data",workload="etl",cause="neighbour"}', value: 0.5}
          - {labels: '{workload="backup.service",cause="device"}', value: 0.25}
