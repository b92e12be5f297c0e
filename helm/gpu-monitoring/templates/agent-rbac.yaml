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
- apiGroups: [gpumon.dev]
  resources: [gpunodereports]
  verbs: [list, watch, create]
- apiGroups: [gpumon.dev]
  resources: [gpunodereports/status]
  verbs: [update]
- apiGroups: [gpumon.dev]
  resources: [gpunodeusages]
  verbs: [create, patch]
{{- end }}
{{- include "gpumon.identity" (dict "name" "gpumon-agent" "namespace" .Release.Namespace
  "clusterRules" (include "gpumon.agent.clusterRules" .)) }}
