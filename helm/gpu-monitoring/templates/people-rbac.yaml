{{- /* For people. They are not aggregated into view or edit: findings name other teams' workloads. */}}
{{- range $name, $verbs := dict "gpumon-view" "get, list, watch" "gpumon-edit" "get, list, watch, create, update, patch, delete" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels: {{- include "gpumon.labels" $ | nindent 4 }}
rules:
  - apiGroups: [gpumon.dev]
    resources: [gpumonitorings]
    verbs: [{{ $verbs }}]
  - apiGroups: [gpumon.dev]
    resources: [gpunodereports]
    {{- /* Patching is for gpumon clear. It cannot change a report's status. */}}
    verbs: [get, list, watch{{ if eq $name "gpumon-edit" }}, patch{{ end }}]
  - apiGroups: [gpumon.dev]
    resources: [gpucards, gpunamespacereports, gpujobreports, gpuusages, gpunodeusages]
    verbs: [get, list, watch]
  # To tell a misspelt namespace from an empty one, and to read the teams' labels.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list]
  # For gpumon version.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [list]
  # For gpumon status, to tell whether the operator runs.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [gpumon-operator]
    verbs: [get]
{{- end }}
---
# The ClusterRole's other half. The commands then see for themselves whether an agent's pod is Ready.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gpumon-view
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gpumon.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
---
# For those who bill. The ledger's export also has the GpuCards, which name no tenant.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gpumon-usage
  labels: {{- include "gpumon.labels" . | nindent 4 }}
rules:
  - apiGroups: [gpumon.dev]
    resources: [gpucards, gpuusages, gpunodeusages]
    verbs: [get, list, watch]
---
# Whoever may view a namespace may read its reports, which name nothing of any other.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gpumon-tenant
  labels:
    {{- include "gpumon.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [gpumon.dev]
    resources: [gpunamespacereports, gpujobreports]
    verbs: [get, list, watch]
---
# For the live figures of gpumon top and ps. In a ClusterRole, this would open every pod's ports.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gpumon-live
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gpumon.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods/proxy]
    verbs: [get]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [gpumon-metrics-token]
    verbs: [get]
