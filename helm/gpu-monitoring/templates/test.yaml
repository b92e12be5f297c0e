{{- if .Values.gpuMonitoring.create }}
apiVersion: v1
kind: Pod
metadata:
  name: gpumon-test
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gpumon.labels" . | nindent 4 }}
  # It stays for its log, until the next test or the uninstall.
  annotations: {{- merge (dict "helm.sh/hook" "test") (.Values.podAnnotations | default dict) | toYaml | nindent 4 }}
spec:
  serviceAccountName: gpumon-operator
  restartPolicy: Never
  {{- include "gpumon.pod" . | nindent 2 }}
  containers:
    - name: test
      args: [status, --wait=2m]
      {{- include "gpumon.container" . | nindent 6 }}
{{- end }}
