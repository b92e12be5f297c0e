{{- /*
An upgrade that lowers nodeActions takes the operator's rights before it can undo anything. So a Job does that, with
rights that last only as long as it runs.
*/}}
{{- define "gpumon.release.clusterRules" }}
- apiGroups: [""]
  resources: [nodes]
  verbs: [list, patch]
- apiGroups: [""]
  resources: [nodes/status]
  verbs: [patch]
{{- end }}
{{- $running := lookup "apps/v1" "Deployment" .Release.Namespace "gpumon-operator" | toJson }}
{{- $higher := get (dict "Disabled" "Condition|Cordon" "Condition" "Cordon") (include "gpumon.nodeActions" .) }}
{{- if and $higher (regexMatch (printf "\"--node-actions=(%s)\"" $higher) $running) }}
{{- $hook := dict "helm.sh/hook" "post-upgrade" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- include "gpumon.identity" (dict "name" "gpumon-release-nodes" "namespace" .Release.Namespace
  "clusterRules" (include "gpumon.release.clusterRules" .) "annotations" $hook) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: gpumon-release-nodes
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gpumon.labels" . | nindent 4 }}
  annotations: {{- merge (dict "helm.sh/hook-weight" "1") $hook | toYaml | nindent 4 }}
spec:
  backoffLimit: 1
  activeDeadlineSeconds: 280
  template:
    metadata:
      labels: {{- include "gpumon.labels" . | nindent 8 }}
    spec:
      serviceAccountName: gpumon-release-nodes
      restartPolicy: Never
      {{- include "gpumon.pod" . | nindent 6 }}
      containers:
        - name: release-nodes
          args: [release-nodes{{ if eq (include "gpumon.nodeActions" .) "Condition" }}, --keep-condition{{ end }}]
          {{- include "gpumon.container" . | nindent 10 }}
{{- end }}
