# The Helm values of e2e/demo.
image: {repository: local.test/gpumon}
nodeActions: Cordon
gpuMonitoring:
  spec:
    # These two are shorter than their defaults, so that the demo need not wait.
    agent: {interval: 1s}
    illegalProcesses: {gracePeriod: 2s}
    usage:
      cluster: demo
      poolLabel: pool
      labels: [project]
      prices:
        - {model: H100, perHour: "2.90"}
        - {model: A100, perHour: "1.60"}
        - {model: L40S, perHour: "1.10"}
