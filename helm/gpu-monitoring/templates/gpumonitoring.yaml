{{- if .Values.gpuMonitoring.create }}
apiVersion: gpumon.dev/v1alpha1
kind: GpuMonitoring
metadata:
  name: cluster
  labels: {{- include "gpumon.labels" . | nindent 4 }}
spec: {{- toYaml (.Values.gpuMonitoring.spec | default dict) | nindent 2 }}
{{- end }}
