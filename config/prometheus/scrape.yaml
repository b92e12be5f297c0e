# For a Prometheus without the Prometheus Operator: add these to its scrape_configs. It needs the
# right to list and watch pods. Leave out the last job if the exporter is scraped already, as it
# is where Services are found by their prometheus.io/scrape annotation.
#
# Our pods ask for a token. Copy it to Prometheus's namespace, and mount that Secret at /etc/gpumon:
#   kubectl get secret gpumon-metrics-token -n gpumon -o jsonpath='{.data.token}' | base64 -d |
#     kubectl create secret generic gpumon-metrics-token -n monitoring --from-file=token=/dev/stdin
scrape_configs:
  - job_name: gpumon
    honor_labels: true
    authorization: {credentials_file: /etc/gpumon/token}
    kubernetes_sd_configs:
      - role: pod
        # Only gpumon's own namespace: any pod can have these labels, and would be sent the token.
        namespaces: {names: [gpumon]}
        selectors: [{role: pod, label: "app.kubernetes.io/name=gpumon,gpumon.dev/component!=forwarder"}]
    relabel_configs:
      - {source_labels: [__meta_kubernetes_pod_container_port_name], regex: metrics, action: keep}
  - job_name: gpumon-forwarder
    honor_labels: true
    # vmagent takes the token as a password.
    basic_auth: {username: gpumon, password_file: /etc/gpumon/token}
    kubernetes_sd_configs:
      - role: pod
        namespaces: {names: [gpumon]}
        selectors: [{role: pod, label: gpumon.dev/component=forwarder}]
    relabel_configs:
      - {source_labels: [__meta_kubernetes_pod_container_port_name], regex: metrics, action: keep}
  - job_name: dcgm-exporter
    kubernetes_sd_configs:
      - role: pod
        selectors: [{role: pod, label: "app in (nvidia-dcgm-exporter, nvidia-dcgm-exporter-dra)"}]
    relabel_configs:
      - {source_labels: [__meta_kubernetes_pod_container_port_name], regex: metrics, action: keep}
