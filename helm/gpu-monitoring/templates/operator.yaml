apiVersion: apps/v1
kind: Deployment
metadata:
  name: gpumon-operator
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gpumon.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.operator.replicas }}
  selector:
    matchLabels:
      gpumon.dev/component: operator
  template:
    metadata: {{- include "gpumon.podMetadata" . | nindent 6 }}
        gpumon.dev/component: operator
    spec:
      serviceAccountName: gpumon-operator
      {{- include "gpumon.pod" . | nindent 6 }}
      containers:
        - name: operator
          args:
            - operator
            - --listen=:8080
            - --namespace=$(POD_NAMESPACE)
            - --node-actions={{ include "gpumon.nodeActions" . }}
            - {{ print "--kubelet-root=" .Values.agent.kubeletRoot | quote }}
            - {{ print "--remote-write-image=" .Values.forwarder.remoteWriteImage | quote }}
            - {{ print "--unified-agent-image=" .Values.forwarder.unifiedAgentImage | quote }}
            {{- if include "gpumon.onOpenShift" . }}
            - --buffer-host-path=
            - --assigned-user
            {{- else }}
            - {{ print "--buffer-host-path=" .Values.forwarder.bufferHostPath | quote }}
            {{- end }}
            {{- if not (include "gpumon.manages" .) }}
            - --mode=Observe
            {{- end }}
            {{- range $flag, $map := dict "--pod-label" .Values.commonLabels "--pod-annotation" .Values.podAnnotations }}
            {{- range $key, $value := $map }}
            {{- /* The kubelet would expand $(NAME). */}}
            - {{ print $flag "=" $key "=" $value | replace "$" "$$" | quote }}
            {{- end }}
            {{- end }}
            {{- if eq (toString .Values.metricsAuth) "false" }}
            - --no-metrics-auth
            {{- end }}
            {{- if not .Values.agent.privileged }}
            - --agent-unprivileged
            {{- end }}
            {{- with .Values.agent.runtimeClassName }}
            - {{ print "--agent-runtime-class=" . | quote }}
            {{- end }}
            {{- with .Values.agent.priorityClassName }}
            - {{ print "--agent-priority-class=" . | quote }}
            {{- end }}
          {{- include "gpumon.container" . | nindent 10 }}
          ports:
            - name: metrics
              containerPort: 8080
          startupProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 5
