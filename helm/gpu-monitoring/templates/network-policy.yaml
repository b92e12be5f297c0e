{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: gpumon
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gpumon.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: gpumon}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: metrics}]
      {{- with .Values.networkPolicy.from }}
      from:
        # The forwarder scrapes the agent.
        - podSelector: {matchLabels: {gpumon.dev/component: forwarder}}
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
