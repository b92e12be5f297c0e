{{- /*
An upgrade that lowers nodeActions or mode takes the operator's rights before it can undo anything. So a Job does that,
with rights that last only as long as it runs. Takes a dict: chart, args, and clusterRules as YAML text.
*/}}
{{- define "gpumon.releaseJob" }}
{{- $name := print "gpumon-" (first .args) }}
{{- $hook := dict "helm.sh/hook" "post-upgrade" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
---
{{ include "gpumon.identity" (dict "name" $name "chart" .chart "clusterRules" .clusterRules "annotations" $hook) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .chart.Release.Namespace | quote }}
  labels: {{- include "gpumon.labels" .chart | nindent 4 }}
  annotations: {{- merge (dict "helm.sh/hook-weight" "1") $hook | toYaml | nindent 4 }}
spec:
  backoffLimit: 1
  activeDeadlineSeconds: 280
  template:
    metadata: {{- include "gpumon.podMetadata" .chart | nindent 6 }}
    spec:
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      {{- include "gpumon.pod" .chart | nindent 6 }}
      containers:
        - name: {{ first .args }}
          args: {{ toJson .args }}
          {{- include "gpumon.container" .chart | nindent 10 }}
{{- end }}

{{- define "gpumon.releaseNodes.clusterRules" }}
- apiGroups: [""]
  resources: [nodes]
  verbs: [list, patch]
- apiGroups: [""]
  resources: [nodes/status]
  verbs: [patch]
{{- end }}

{{- define "gpumon.releaseExporter.clusterRules" }}
- apiGroups: [nvidia.com]
  resources: [clusterpolicies, gpuclusters]
  verbs: [get, list, patch]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch, patch, delete]
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch, delete]
- apiGroups: [apps]
  resources: [daemonsets]
  resourceNames: [nvidia-dcgm-exporter, nvidia-dcgm-exporter-dra]
  verbs: [list, watch]
{{- end }}

{{- $running := lookup "apps/v1" "Deployment" .Release.Namespace "gpumon-operator" }}
{{- $actions := include "gpumon.nodeActions" . }}
{{- $higher := get (dict "Disabled" "Condition|Cordon" "Condition" "Cordon") $actions }}
{{- if and $higher (regexMatch (printf "\"--node-actions=(%s)\"" $higher) (toJson $running)) }}
{{- include "gpumon.releaseJob" (dict "chart" . "clusterRules" (include "gpumon.releaseNodes.clusterRules" .)
  "args" (eq $actions "Condition" | ternary (list "release-nodes" "--keep-condition") (list "release-nodes"))) }}
{{- end }}
{{- if and $running (not (include "gpumon.manages" .)) (not (contains "\"--mode=Observe\"" (toJson $running))) }}
{{- include "gpumon.releaseJob" (dict "chart" . "clusterRules" (include "gpumon.releaseExporter.clusterRules" .) "args" (list "release-exporter")) }}
{{- end }}
