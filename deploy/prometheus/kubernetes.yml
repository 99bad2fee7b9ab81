# For a Prometheus in the cluster that no operator runs. Mount a copy of the Secret cgperf-token.
rule_files:
  - rules.yml
scrape_configs:
  - job_name: cgperf
    honor_labels: true
    authorization: {credentials_file: /etc/prometheus/cgperf/token}
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [cgperf]}
        selectors: [{role: pod, label: app.kubernetes.io/name=cgperf}]
    relabel_configs:
      - {action: keep, source_labels: [__meta_kubernetes_pod_container_port_name], regex: metrics}
      - {target_label: instance, source_labels: [__meta_kubernetes_pod_node_name]}
      - {target_label: node, source_labels: [__meta_kubernetes_pod_node_name]}
