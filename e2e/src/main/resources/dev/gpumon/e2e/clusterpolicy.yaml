# Not the usual name, nor will it be in the usual namespace: both must be discovered.
apiVersion: nvidia.com/v1
kind: ClusterPolicy
metadata:
  name: site-policy
spec:
  dcgmExporter:
    enabled: true
    repository: local.test
    image: dcgm-exporter
    # The version that exits on the commonly copied metrics file.
    version: 4.5.1-4.8.0
    env:
      - {name: DCGM_EXPORTER_INTERVAL, value: "5000"}
  # The CRD requires these.
  daemonsets: {updateStrategy: RollingUpdate}
  dcgm: {}
  devicePlugin: {}
  driver: {}
  gfd: {}
  nodeStatusExporter: {}
  operator: {defaultRuntime: containerd}
  toolkit: {}
