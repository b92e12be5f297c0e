{{- if (.Values.prevention).injectVoid }}
{{- $api := "" }}
{{- range list "admissionregistration.k8s.io/v1beta1" "admissionregistration.k8s.io/v1" }}
{{- if $.Capabilities.APIVersions.Has (print . "/MutatingAdmissionPolicy") }}{{ $api = . }}{{ end }}
{{- end }}
{{- if not $api }}
{{- fail "prevention.injectVoid needs the MutatingAdmissionPolicy API, which this cluster does not serve. Kubernetes 1.36 has it on. On 1.34 and 1.35, start the API server with --feature-gates=MutatingAdmissionPolicy=true --runtime-config=admissionregistration.k8s.io/v1beta1=true." }}
{{- end }}
apiVersion: {{ $api }}
kind: MutatingAdmissionPolicy
metadata:
  name: gpumon-inject-void
  labels: {{- include "gpumon.labels" . | nindent 4 }}
spec:
  failurePolicy: Ignore
  # For the sidecars that webhooks add.
  reinvocationPolicy: IfNeeded
  matchConstraints:
    namespaceSelector:
      matchLabels:
        gpumon.dev/inject-void: "true"
      matchExpressions:
        - {{ include "gpumon.spared" . | indent 10 | trim }}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}
  variables:
    - name: entry
      expression: "{'name': 'NVIDIA_VISIBLE_DEVICES', 'value': 'void'}"
    - name: notes
      expression: object.metadata.?annotations.orValue({})
    - name: first
      expression: string(object.spec.containers[0].name)
  # A pod's env beats what a device plugin sets, so a container with any vendor's resource or a claim is left alone.
  # The entry goes first, so that one which a webhook appends still wins. An ApplyConfiguration would fail on a pod
  # that has a variable twice.
  mutations:
    {{- range list "containers" "initContainers" }}
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          object.spec.?{{ . }}.orValue([]).transformList(i, each,
            !{{ include "gpumon.fraction" $ }} && !each.?env.orValue([]).exists(entry, entry.name == variables.entry.name) &&
            !each.?resources.?claims.hasValue() &&
            !each.?resources.?limits.orValue({}).exists(name, name.contains('/') && string(each.resources.limits[name]) != '0'),
            JSONPatch{op: 'add', path: '/spec/{{ . }}/' + string(i) + (has(each.env) ? '/env/0' : '/env'),
              value: has(each.env) ? dyn(variables.entry) : dyn([variables.entry])})
    {{- end }}
---
apiVersion: {{ $api }}
kind: MutatingAdmissionPolicyBinding
metadata:
  name: gpumon-inject-void
  labels: {{- include "gpumon.labels" . | nindent 4 }}
spec:
  policyName: gpumon-inject-void
{{- end }}
