# That Prometheus needs --web.enable-remote-write-receiver. The Secret is in gpumon's namespace.
apiVersion: gpumon.dev/v1alpha1
kind: GpuMonitoring
metadata:
  name: cluster
spec:
  forwarding:
    remoteWrite:
      url: https://prometheus.example.com/api/v1/write
      basicAuth: {username: gpumon, passwordSecretRef: {name: push, key: password}}
      headers: [{name: X-Scope-OrgID, valueSecretRef: {name: push, key: tenant}}]
      caSecretRef: {name: push, key: ca.crt}
      bufferMegabytes: 2000
    addLabels: {cluster: training}
    dropLabels: [modelName]
