{{- define "gpumon.operator.clusterRules" }}
- apiGroups: [gpumon.dev]
  resources: [gpumonitorings, gpunodereports]
  verbs: [get, list, watch]
# Patching sets the finalizer.
- apiGroups: [gpumon.dev]
  resources: [gpumonitorings]
  verbs: [patch]
- apiGroups: [gpumon.dev]
  resources: [gpumonitorings/status]
  verbs: [update]
# It marks the report of an agent that is gone.
- apiGroups: [gpumon.dev]
  resources: [gpunodereports/status]
  verbs: [patch]
- apiGroups: [gpumon.dev]
  resources: [gpunamespacereports]
  verbs: [list, watch, create, patch, delete]
- apiGroups: [gpumon.dev]
  resources: [gpuusages]
  verbs: [list, create, update, delete]
# Patching labels an account that could not be counted, so that it is kept.
- apiGroups: [gpumon.dev]
  resources: [gpunodeusages]
  verbs: [list, watch, patch, deletecollection]
- apiGroups: [gpumon.dev]
  resources: [gpujobreports]
  verbs: [list, watch, create, update, delete]
- apiGroups: [gpumon.dev]
  resources: [gpucards]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [nvidia.com]
  resources: [clusterpolicies, gpuclusters]
  verbs: [get, list, watch]
# To say when an upgrade has left them behind.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: [gpucards.gpumon.dev, gpujobreports.gpumon.dev, gpumonitorings.gpumon.dev, gpunamespacereports.gpumon.dev, gpunodereports.gpumon.dev, gpunodeusages.gpumon.dev, gpuusages.gpumon.dev]
  verbs: [list]
- apiGroups: [""]
  resources: [nodes, pods, namespaces]
  verbs: [list, watch]
{{- if ne (include "gpumon.nodeActions" .) "Disabled" }}
# For the conditions GpuHealthy and GpuDegraded.
- apiGroups: [""]
  resources: [nodes/status]
  verbs: [patch]
{{- end }}
{{- if eq (include "gpumon.nodeActions" .) "Cordon" }}
- apiGroups: [""]
  resources: [nodes]
  verbs: [patch]
{{- end }}
# To learn which labels Prometheus selects, and whether the exporter is scraped already.
- apiGroups: [monitoring.coreos.com]
  resources: [prometheuses, servicemonitors, podmonitors]
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [daemonsets]
  resourceNames: [nvidia-dcgm-exporter, nvidia-dcgm-exporter-dra]
  verbs: [list, watch]
{{- if include "gpumon.manages" . }}
- apiGroups: [nvidia.com]
  resources: [clusterpolicies, gpuclusters]
  verbs: [patch]
# The metrics ConfigMap goes in the GPU Operator's namespace, which is discovered.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch, create, patch, delete]
# It restarts exporter pods where Kubernetes will not: under OnDelete, and in ConfigMapOnly mode.
- apiGroups: [""]
  resources: [pods]
  verbs: [delete]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
{{- end }}
{{- end }}
{{- define "gpumon.operator.rules" }}
# It reads its own pod to learn the agent's image.
- apiGroups: [""]
  resources: [pods]
  verbs: [get]
- apiGroups: [apps]
  resources: [daemonsets, deployments]
  verbs: [list, watch]
# Only an Event says why an agent pod was refused.
- apiGroups: [""]
  resources: [events]
  verbs: [list, watch]
# It checks the Secrets that the resource names, and watches no others.
- apiGroups: [""]
  resources: [secrets]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [gpumon-metrics-token]
  # Where owner references are policed, setting one takes the right to delete.
  verbs: [get, create, patch, delete]
- apiGroups: [apps]
  resources: [daemonsets, deployments]
  resourceNames: [gpumon-agent, gpumon-forwarder, gpumon-slurm]
  verbs: [get, create, patch, delete]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [monitoring.coreos.com]
  resources: [podmonitors]
  verbs: [get, list, watch, create, patch, delete]
# Under Observe it can only remove the rules that it wrote under Manage.
- apiGroups: [monitoring.coreos.com]
  resources: [prometheusrules]
  verbs: [get, list, watch, delete{{ if include "gpumon.manages" . }}, create, patch{{ end }}]
- apiGroups: [grafana.integreatly.org]
  resources: [grafanadashboards]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [gpumon-operator]
  verbs: [get, update, patch]
{{- end }}
{{- include "gpumon.identity" (dict "name" "gpumon-operator" "chart" .
  "clusterRules" (include "gpumon.operator.clusterRules" .) "rules" (include "gpumon.operator.rules" .)) }}
