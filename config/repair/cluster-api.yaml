# Has Cluster API replace a machine whose GPU is broken. It matches only False, since Unknown also comes with a driver upgrade.
apiVersion: cluster.x-k8s.io/v1beta2
kind: MachineHealthCheck
metadata: {name: gpus, namespace: default}
spec:
  clusterName: my-cluster
  selector: {matchLabels: {pool: gpu}}
  checks:
    unhealthyNodeConditions: [{type: GpuHealthy, status: "False", timeoutSeconds: 600}]
  remediation:
    triggerIf: {unhealthyLessThanOrEqualTo: 10%}
