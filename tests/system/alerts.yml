# For `promtool test rules`: every alert fires for the instance "ill", and none for "well".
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
      - {series: 'cgperf_cpu_wait_seconds_total{kind="container",container="crowded",cause="neighbour",instance="ill"}', values: 0+20x30}
      - {series: 'cgperf_cpu_long_wait_seconds_total{kind="container",container="stalled",cause="neighbour",instance="ill"}', values: 0+5x30}
      - {series: 'cgperf_cpu_wait_seconds_total{kind="container",container="a",cause="neighbour",instance="well"}', values: 0+5x30}
      - {series: 'cgperf_cpu_long_wait_seconds_total{kind="container",container="a",cause="neighbour",instance="well"}', values: 0+1x30}
      - {series: 'cgperf_cpu_wait_seconds_total{kind="container",container="a",cause="throttled",instance="well"}', values: 0+50x30}
      - {series: 'cgperf_cpu_long_wait_seconds_total{kind="container",container="a",cause="throttled",instance="well"}', values: 0+50x30}
    promql_expr_test:
      - expr: count by (instance, alertstate) (ALERTS)
        eval_time: 30m
        exp_samples:
          - {labels: '{instance="ill",alertstate="firing"}', value: 9}
