# Manage, or Observe. With Observe you get findings, top and usage, but gpumon does not change the
# exporter or the Nodes, and creates no alert rules or Events. The operator has no rights to do so.
# Left empty, a new install is Manage and an upgrade keeps the installed mode.
mode: ""

# One image runs the operator, the agents and the Jobs. The chart that e2e/publish pushes names its own.
image:
  repository: gpumon
  # Default: the chart's appVersion.
  tag: ""
  # Such as sha256:0123... If it is set, it selects the image, and the tag is only informative.
  digest: ""
  pullPolicy: IfNotPresent
# For example [{name: my-registry}].
imagePullSecrets: []

# For the chart's objects and for every pod, the agents too.
commonLabels: {}
# For every pod, the agents too.
podAnnotations: {}
# debug, info, warn or error, for the operator and the pods that it runs.
logLevel: info

# The routes that name pods, processes and users need the token in the Secret gpumon-metrics-token, which
# the operator makes. With false, any pod may read them: docs/reference/security.md.
metricsAuth: true

# What happens to a node with a broken GPU: Disabled, Condition (it gets GpuHealthy=False) or Cordon
# (it also takes no new pods). The operator gets only the rights that this needs: docs/tasks/node-actions.md.
nodeActions: Condition

# Stops pods from taking GPUs that they did not ask for: docs/tasks/prevention.md. Run gpumon audit first.
prevention:
  # What happens to a workload that names GPUs in NVIDIA_VISIBLE_DEVICES: Disabled, Warn or Deny.
  mode: Disabled
  # Both policies leave these alone, as they do ours and the GPU stack's.
  exemptNamespaces: []
  # Set it where KAI or Run:ai hands out fractions, which it does through that variable.
  kaiFractions: false
  # In namespaces labelled gpumon.dev/inject-void=true, containers that ask for no device get
  # NVIDIA_VISIBLE_DEVICES=void. It needs the MutatingAdmissionPolicy API.
  injectVoid: false

operator:
  # One leads; the others stand by.
  replicas: 1
  # Enough for 5,000 nodes: docs/maintainers/benchmarks.md. The heap is a share of the limit.
  resources:
    requests: {cpu: 50m, memory: 192Mi}
    limits: {memory: 384Mi}
  # The chart's Jobs and its test use these four as well.
  nodeSelector: {}
  tolerations: []
  affinity: {}
  priorityClassName: ""

# Where agents run, and their resources, are set in gpuMonitoring.spec.agent.
agent:
  # Set it to "nvidia" to have the runtime inject NVIDIA's library. By default the agent finds the
  # library on the node.
  runtimeClassName: ""
  priorityClassName: ""
  # Set it to false to drop every capability and the mount of the node's root. It then needs
  # runtimeClassName, and sees less: docs/reference/security.md.
  privileged: true
  # The kubelet's --root-dir.
  kubeletRoot: /var/lib/kubelet

# Used once gpuMonitoring.spec.forwarding is set. imagePullSecrets apply to these images too.
forwarder:
  remoteWriteImage: victoriametrics/vmagent:v1.144.0
  unifiedAgentImage: cr.yandex/yc/unified-agent:25.03.80
  # A folder of each node. The buffer is a subfolder that only root may enter, and outlives its pod.
  # With "" it is an emptyDir: the pod is then "restricted", and a new pod starts with nothing.
  # On OpenShift it is always an emptyDir.
  bufferHostPath: /var/lib/gpumon

# These policies let each agent write only its own report, and the operator only its own objects.
# They are not installed before Kubernetes 1.32.
admissionPolicies:
  enabled: true
  # Where the operator may write the exporter's metrics ConfigMaps. Empty allows any namespace, so
  # that the GPU Operator's is found by itself.
  exporterNamespaces: []

# Lets only these peers reach our pods. Empty allows any peer, but still only on the metrics port.
networkPolicy:
  enabled: false
  # For example [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}}].
  from: []

gpuMonitoring:
  # Set it to false to manage the resource yourself.
  create: true
  # See docs/reference/configuration.md.
  spec: {}
