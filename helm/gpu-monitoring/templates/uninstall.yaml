{{- /* Helm removes the operator before the resource, whose finalizer would then never be lifted. */}}
{{- define "gpumon.uninstall.clusterRules" }}
- apiGroups: [gpumon.dev]
  resources: [gpumonitorings]
  verbs: [get, delete]
- apiGroups: [gpumon.dev]
  resources: [gpunodereports]
  verbs: [deletecollection]
# To say which nodes stay cordoned.
- apiGroups: [""]
  resources: [nodes]
  verbs: [list]
{{- end }}
{{- define "gpumon.uninstall.rules" }}
- apiGroups: [""]
  resources: [pods]
  verbs: [list]
- apiGroups: [""]
  resources: [pods]
  resourceNames: [gpumon-test]
  verbs: [delete]
- apiGroups: [apps]
  resources: [deployments]
  resourceNames: [gpumon-operator]
  verbs: [get]
# Where owner references are policed, setting one takes the right to delete.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [gpumon-operator]
  verbs: [get, patch, delete]
{{- end }}
{{- include "gpumon.identity" (dict "name" "gpumon-uninstall" "chart" .
  "clusterRules" (include "gpumon.uninstall.clusterRules" .) "rules" (include "gpumon.uninstall.rules" .)) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: gpumon-uninstall
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gpumon.labels" . | nindent 4 }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-output-log-policy: hook-succeeded,hook-failed
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 1
  activeDeadlineSeconds: 280
  template:
    metadata: {{- include "gpumon.podMetadata" . | nindent 6 }}
    spec:
      serviceAccountName: gpumon-uninstall
      restartPolicy: Never
      {{- include "gpumon.pod" . | nindent 6 }}
      containers:
        - name: uninstall
          args: [uninstall, --namespace=$(POD_NAMESPACE)]
          {{- include "gpumon.container" . | nindent 10 }}
