# The nodes' service account needs the right to write metrics to this folder.
apiVersion: gpumon.dev/v1alpha1
kind: GpuMonitoring
metadata:
  name: cluster
spec:
  forwarding:
    unifiedAgent:
      url: https://monitoring.api.cloud.yandex.net/monitoring/v2/data/write
      folderId: FOLDER
      service: compute
