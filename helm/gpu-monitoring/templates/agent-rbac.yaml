{{- define "gpumon.agent.clusterRules" }}
- apiGroups: [""]
  resources: [nodes, pods]
  verbs: [list, watch]
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims]
  verbs: [get]
- apiGroups: [resource.k8s.io]
  resources: [resourceslices]
  verbs: [list]
# After a restore, it gives its report an owner again. Where owner references are policed, that takes the right to delete.
- apiGroups: [gpumon.dev]
  resources: [gpunodereports]
  verbs: [list, watch, create, update, delete]
- apiGroups: [gpumon.dev]
  resources: [gpunodereports/status]
  verbs: [update]
- apiGroups: [gpumon.dev]
  resources: [gpunodeusages]
  verbs: [create, patch]
# They say which of its cards are repeat offenders, and which faults were repaired.
- apiGroups: [gpumon.dev]
  resources: [gpucards]
  verbs: [list, watch]
# It hands in a short pod's record early only if the pod's job has a report.
- apiGroups: [gpumon.dev]
  resources: [gpujobreports]
  verbs: [get]
{{- end }}
{{- define "gpumon.agent.rules" }}
{{- if include "gpumon.onOpenShift" . }}
# No lesser one admits the host's PID namespace and its files.
- apiGroups: [security.openshift.io]
  resources: [securitycontextconstraints]
  resourceNames: [privileged]
  verbs: [use]
{{- end }}
{{- end }}
{{- include "gpumon.identity" (dict "name" "gpumon-agent" "chart" .
  "clusterRules" (include "gpumon.agent.clusterRules" .) "rules" (include "gpumon.agent.rules" .)) }}
