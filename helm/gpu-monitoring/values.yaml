# One image runs the operator, the agents and the uninstall Job. The README shows how to build it.
image:
  repository: gpumon
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
# For example [{name: my-registry}].
imagePullSecrets: []

operator:
  # One leads; the others stand by.
  replicas: 1
  resources:
    requests: {cpu: 50m, memory: 192Mi}
    limits: {memory: 384Mi}
  # The uninstall Job uses these two as well.
  nodeSelector: {}
  tolerations: []

# Where agents run, and their resources, are set in gpuMonitoring.spec.agent.
agent:
  # Set it to "nvidia" to have the runtime inject NVIDIA's library. By default the agent finds the
  # library on the node.
  runtimeClassName: ""
  priorityClassName: ""
  # The kubelet's --root-dir.
  kubeletRoot: /var/lib/kubelet

gpuMonitoring:
  # Set it to false to manage the resource yourself.
  create: true
  # See docs/configuration.md.
  spec: {}
