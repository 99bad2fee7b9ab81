# The least that Prometheus needs for a collector on the same host.
rule_files:
  - rules.yml
scrape_configs:
  - job_name: cgperf
    scrape_interval: 15s
    # `namespace`, `pod` and `container` name what was counted, not the collector's own pod.
    honor_labels: true
    static_configs:
      - targets: ["127.0.0.1:9579"]
