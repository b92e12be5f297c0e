{{- /*
RBAC cannot say "only this node's report" or "only names that start with gpumon-". Takes a dict:
name, account, chart (the root context), and rules and validations as YAML text.
*/}}
{{- define "gpumon.policy" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ .name }}
  labels: {{- include "gpumon.labels" .chart | nindent 4 }}
spec:
  matchConstraints:
    resourceRules: {{- .rules | trim | nindent 6 }}
  matchConditions:
    - name: ours
      expression: request.userInfo.username == 'system:serviceaccount:{{ .chart.Release.Namespace }}:{{ .account }}'
  variables:
    - name: it
      expression: "object != null ? object : oldObject"
  validations: {{- .validations | trim | nindent 4 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ .name }}
  labels: {{- include "gpumon.labels" .chart | nindent 4 }}
spec:
  policyName: {{ .name }}
  validationActions: [Deny]
{{- end }}

{{- define "gpumon.agent.policyRules" }}
- {apiGroups: [gpumon.dev], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: [gpunodereports, gpunodereports/status, gpunodeusages]}
{{- end }}
{{- define "gpumon.agent.validations" }}
- message: an agent may write only its own node's report
  expression: >-
    request.resource.resource != 'gpunodereports' ||
    variables.it.metadata.name in request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
- message: an agent may write only its own node's usage
  expression: >-
    request.resource.resource != 'gpunodeusages' ||
    variables.it.metadata.name.split('.')[0] in request.userInfo.?extra[?'authentication.kubernetes.io/node-uid'].orValue([])
{{- end }}

{{- define "gpumon.operator.policyRules" }}
- {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE, DELETE], resources: [configmaps, pods]}
- {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes, nodes/status]}
{{- end }}
{{- /* That one map of a Node is as it was, except for some keys. Takes a list: its path, and those keys. */}}
{{- define "gpumon.unchanged" }}
{{- $path := first . -}}
[[dyn(object){{ $path }}, dyn(oldObject){{ $path }}], [dyn(oldObject){{ $path }}, dyn(object){{ $path }}]].all(pair,
      pair[0].all(key, key in {{ rest . | toJson }} || (key in pair[1] && pair[0][key] == pair[1][key])))
{{- end }}
{{- define "gpumon.operator.validations" }}
- message: the operator may write only gpumon-* ConfigMaps in its own namespace, and the exporter's metrics elsewhere
  expression: >-
    request.resource.resource != 'configmaps' ||
    variables.it.metadata.name.matches('^gpumon-dcgm-metrics(-[0-9a-f]{10})?$') ||
    (request.namespace == '{{ .Release.Namespace }}' && variables.it.metadata.name.startsWith('gpumon-'))
- message: the operator may write the exporter's metrics only in the namespaces of admissionPolicies.exporterNamespaces
  expression: >-
    request.resource.resource != 'configmaps' || request.operation == 'DELETE' || {{ empty .Values.admissionPolicies.exporterNamespaces }} ||
    request.namespace in {{ append .Values.admissionPolicies.exporterNamespaces .Release.Namespace | toJson }}
- message: the operator may delete only the exporter's pods
  expression: >-
    request.resource.resource != 'pods' ||
    variables.it.metadata.?labels.?app.orValue('') in ['nvidia-dcgm-exporter', 'nvidia-dcgm-exporter-dra']
- message: the operator may change only a Node's unschedulable, its own annotation and the conditions GpuHealthy and GpuDegraded
  expression: >-
    request.resource.resource != 'nodes' || (
    {{ include "gpumon.unchanged" (list ".metadata" "annotations" "managedFields") }} &&
    {{ include "gpumon.unchanged" (list ".metadata.?annotations.orValue({})" "gpumon.dev/cordoned-for") }} &&
    {{ include "gpumon.unchanged" (list ".?spec.orValue({})" "unschedulable") }} &&
    {{ include "gpumon.unchanged" (list ".?status.orValue({})" "conditions") }} &&
    dyn(object).?status.?conditions.orValue([]).filter(each, !(each.type in ['GpuHealthy', 'GpuDegraded'])) ==
      dyn(oldObject).?status.?conditions.orValue([]).filter(each, !(each.type in ['GpuHealthy', 'GpuDegraded'])))
{{- end }}

{{- if and .Values.admissionPolicies.enabled (semverCompare ">=1.32.0-0" .Capabilities.KubeVersion.Version) }}
{{- range $who := list "agent" "operator" }}
{{- include "gpumon.policy" (dict "name" (print "gpumon-" $who) "account" (print "gpumon-" $who) "chart" $
  "rules" (include (print "gpumon." $who ".policyRules") $) "validations" (include (print "gpumon." $who ".validations") $)) }}
{{- end }}
{{- end }}
