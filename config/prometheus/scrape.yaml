# For a Prometheus without the Prometheus Operator: add these to its scrape_configs. It needs the
# right to list and watch pods. Leave out the second job if the exporter is scraped already, as it
# is where Services are found by their prometheus.io/scrape annotation.
scrape_configs:
  - job_name: gpumon
    honor_labels: true
    kubernetes_sd_configs:
      - role: pod
        selectors: [{role: pod, label: app.kubernetes.io/name=gpumon}]
    relabel_configs:
      - {source_labels: [__meta_kubernetes_pod_container_port_name], regex: metrics, action: keep}
  - job_name: dcgm-exporter
    kubernetes_sd_configs:
      - role: pod
        selectors: [{role: pod, label: "app in (nvidia-dcgm-exporter, nvidia-dcgm-exporter-dra)"}]
    relabel_configs:
      - {source_labels: [__meta_kubernetes_pod_container_port_name], regex: metrics, action: keep}
