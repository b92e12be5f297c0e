{{- define "gpumon.forwarder.clusterRules" }}
# It reads its node's providerID, and follows the exporter's and the agent's pods.
- apiGroups: [""]
  resources: [nodes]
  verbs: [get]
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch]
{{- end }}
{{- include "gpumon.identity" (dict "name" "gpumon-forwarder" "chart" .
  "clusterRules" (include "gpumon.forwarder.clusterRules" .)) }}
