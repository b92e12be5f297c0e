# First: kubectl create secret generic nebius -n gpumon --from-file=token
apiVersion: gpumon.dev/v1alpha1
kind: GpuMonitoring
metadata:
  name: cluster
spec:
  forwarding:
    remoteWrite:
      url: https://write.monitoring.REGION.nebius.cloud/projects/PROJECT/prometheus/api/v1/write
      bearerTokenSecretRef: {name: nebius, key: token}
    dropUsualLabels: true
