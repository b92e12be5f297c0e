{{- if .Values.gpuMonitoring.create }}
apiVersion: gpumon.dev/v1alpha1
kind: GpuMonitoring
metadata:
  name: cluster
  labels: {{- include "gpumon.labels" . | nindent 4 }}
  annotations:
    # Argo CD creates it last and deletes it first, while the operator is there to lift its finalizer.
    argocd.argoproj.io/sync-wave: "1"
spec: {{- toYaml (.Values.gpuMonitoring.spec | default dict) | nindent 2 }}
{{- end }}
