# Has medik8s reboot a node whose GPU is broken, through Self Node Remediation. A reboot does not end NeedsReplace or
# NeedsInspect, so keep the alerts GpuXidReplace and GpuRepeatOffender on.
apiVersion: remediation.medik8s.io/v1alpha1
kind: NodeHealthCheck
metadata: {name: gpus}
spec:
  selector: {matchLabels: {nvidia.com/gpu.present: "true"}}
  minHealthy: 90%
  unhealthyConditions: [{type: GpuHealthy, status: "False", duration: 10m}]
  remediationTemplate:
    apiVersion: self-node-remediation.medik8s.io/v1alpha1
    kind: SelfNodeRemediationTemplate
    namespace: NAMESPACE-OF-THAT-OPERATOR
    name: self-node-remediation-automatic-strategy-template
