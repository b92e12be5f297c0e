{{/* Ours select our pods, so the user's cannot replace them. */}}
{{- define "gpumon.labels" -}}
{{ omit (.Values.commonLabels | default dict) "gpumon.dev/component" | merge (dict "app.kubernetes.io/name" "gpumon") | toYaml }}
{{- end }}

{{/* What the metadata of every pod template has. */}}
{{- define "gpumon.podMetadata" -}}
{{- with .Values.podAnnotations -}}
annotations: {{- toYaml . | nindent 2 }}
{{ end -}}
labels: {{- include "gpumon.labels" . | nindent 2 }}
{{- end }}

{{/* Empty under Observe. Where no mode is given, the installed one stays. */}}
{{- define "gpumon.manages" -}}
{{- if .Values.mode -}}
{{ if ne .Values.mode "Observe" }}true{{ end }}
{{- else if not (lookup "apps/v1" "Deployment" .Release.Namespace "gpumon-operator" | toJson | contains "\"--mode=Observe\"") -}}
true
{{- end }}
{{- end }}

{{- define "gpumon.onOpenShift" -}}
{{ if .Capabilities.APIVersions.Has "security.openshift.io/v1" }}true{{ end }}
{{- end }}

{{/* Under helm upgrade --reuse-values, a value that is newer than the release has no default. */}}
{{- define "gpumon.nodeActions" -}}
{{ if include "gpumon.manages" . }}{{ .Values.nodeActions | default "Condition" }}{{ else }}Disabled{{ end }}
{{- end }}

{{- define "gpumon.image" -}}
{{- $tag := .Values.image.tag | default .Chart.AppVersion -}}
{{- /* Helm reads a number in a values file as a float, and would print a long one as 2.0261e+07. */ -}}
{{- if kindIs "float64" $tag }}{{ $tag = int64 $tag }}{{ end -}}
{{ printf "%s:%v%s" .Values.image.repository $tag (empty .Values.image.digest | ternary "" (print "@" .Values.image.digest)) | quote }}
{{- end }}

{{/* What the operator's pod and the Jobs' have in common. */}}
{{- define "gpumon.pod" -}}
enableServiceLinks: false
securityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
{{- with .Values.imagePullSecrets }}
imagePullSecrets: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.operator.nodeSelector }}
nodeSelector: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.operator.tolerations }}
tolerations: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.operator.affinity }}
affinity: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.operator.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
{{- end }}

{{- define "gpumon.container" -}}
image: {{ include "gpumon.image" . }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
env:
  - name: POD_NAME
    valueFrom:
      fieldRef:
        fieldPath: metadata.name
  - name: POD_NAMESPACE
    valueFrom:
      fieldRef:
        fieldPath: metadata.namespace
  - name: JAVA_TOOL_OPTIONS
    value: >-
      -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:CICompilerCount=1 -Xms24m -Xmn12m -XX:MaxRAMPercentage=55
      -XX:MinHeapFreeRatio=15 -XX:MaxHeapFreeRatio=30 -XX:-UsePerfData -XX:+ExitOnOutOfMemoryError
      {{- if ne (.Values.logLevel | default "info") "info" }}
      -Dorg.slf4j.simpleLogger.log.dev.gpumon={{ .Values.logLevel }}
      {{- end }}
  - name: MALLOC_ARENA_MAX
    value: "1"
resources: {{- toYaml .Values.operator.resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}

{{/*
A ServiceAccount with its rights. Takes a dict: name, chart (the root context), clusterRules, and optionally rules
for its own namespace, both as YAML text, and annotations.
*/}}
{{- define "gpumon.identity" -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .name }}
  namespace: {{ .chart.Release.Namespace | quote }}
  labels: {{- include "gpumon.labels" .chart | nindent 4 }}
  {{- with $.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
{{- range $kind, $rules := dict "ClusterRole" .clusterRules "Role" .rules }}
{{- if $rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $.name }}
  {{- if eq $kind "Role" }}
  namespace: {{ $.chart.Release.Namespace | quote }}
  {{- end }}
  labels: {{- include "gpumon.labels" $.chart | nindent 4 }}
  {{- with $.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
rules: {{- $rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $.name }}
  {{- if eq $kind "Role" }}
  namespace: {{ $.chart.Release.Namespace | quote }}
  {{- end }}
  labels: {{- include "gpumon.labels" $.chart | nindent 4 }}
  {{- with $.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $.name }}
subjects:
  - kind: ServiceAccount
    name: {{ $.name }}
    namespace: {{ $.chart.Release.Namespace | quote }}
{{- end }}
{{- end }}
{{- end }}
