# Every field but forwarding and slurm, which have samples of their own. None is required: see docs/reference/configuration.md.
apiVersion: gpumon.dev/v1alpha1
kind: GpuMonitoring
metadata:
  name: cluster
spec:
  suspend: false
  exporter:
    mode: Managed
    conflictPolicy: Report
    versionOverride: 4.5.1-4.8.0
    metrics:
      disabledGroups: [Violations]
      extraFields:
        - {name: DCGM_FI_DEV_ECC_DBE_VOL_TOTAL, type: counter, help: Double-bit ECC errors.}
      configMapKeyRef: {name: my-metrics, key: dcgm-metrics.csv}
  agent:
    nodeSelector:
      nvidia.com/gpu.present: "true"
    tolerations:
      - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
    resources:
      requests: {cpu: "0.05", memory: 128Mi}
      limits: {memory: 0.25Gi}
    interval: 2s
    nodePoolLabel: karpenter.sh/nodepool
  illegalProcesses:
    gracePeriod: 30s
    extraGpuResources: [example.com/gpu]
    slurmJobs: Flag
    exemptions:
      - name: profiler
        pod:
          namespace: tools
          selector:
            matchLabels: {app: profiler}
            matchExpressions:
              - {key: tier, operator: NotIn, values: [test]}
        expires: "2027-01-31T00:00:00Z"
      - name: backup
        host: {systemdUnit: backup.service}
  dashboards:
    enabled: true
    labels: {team: platform}
    annotations: {grafana_folder: GPUs}
  prometheus:
    labels: {release: kube-prometheus-stack}
    scrapeExporter: true
  alerts:
    disabledAlerts: [GpuIdleCapacity]
    rules:
      - {name: TooHot, metric: GpuTemperature, operator: Above, threshold: 83, for: 5m, severity: warning}
      - name: ResearchIsIdle
        metric: PodGpuUtilization
        operator: Below
        threshold: 12.5
        namespace: research
        node: gpu-node-1
        labels: {team: research}
  health:
    disabledChecks: [BeeGfs, PodsRunning]
    kernelErrorWindow: 30m
    ignoredKernelErrors: ["ACPI Error"]
    maxLoggedInUsers: 5
    maxCordoned: 5%
    uncordonAfter: 30m
  usage:
    teamLabel: example.com/team
    sharedNamespaces: [notebooks]
    currency: EUR
    cluster: frankfurt
    poolLabel: karpenter.sh/capacity-type
    labels: [project, kueue.x-k8s.io/queue-name]
    prices: [{model: H100, perHour: "2.90"}, {model: H100, pool: spot, perHour: "1.10"}]
    retentionDays: 800
  jobs:
    retentionDays: 60
    idleAfter: 2h
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: my-metrics
  namespace: gpumon
data:
  dcgm-metrics.csv: |
    DCGM_FI_DEV_BAR1_FREE, gauge, Free BAR1 (MiB).
