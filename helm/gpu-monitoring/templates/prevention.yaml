{{- /* The pod, or the pod template, of object or oldObject. */}}
{{- define "gpumon.podOf" -}}
request.kind.kind == 'Pod' ? dyn({{ . }}) : request.kind.kind == 'PodTemplate' ? dyn({{ . }}).template :
        request.kind.kind == 'CronJob' ? dyn({{ . }}).spec.jobTemplate.spec.template : dyn({{ . }}).spec.template
{{- end }}

{{- /* gpumon audit says the same in Java. */}}
{{- $mode := (.Values.prevention).mode | default "Disabled" }}
{{- if and (not (include "gpumon.manages" .)) (or (eq $mode "Deny") (.Values.prevention).injectVoid) }}
{{- fail "mode: Observe changes nobody's pods, so it cannot go with prevention.mode: Deny or prevention.injectVoid." }}
{{- end }}
{{- if ne $mode "Disabled" }}
{{- if semverCompare "<1.30.0-0" .Capabilities.KubeVersion.Version }}
{{- fail (printf "prevention.mode needs Kubernetes 1.30 or newer, and this is %s." .Capabilities.KubeVersion.Version) }}
{{- end }}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gpumon-prevention
  labels: {{- include "gpumon.labels" . | nindent 4 }}
  annotations:
    gpumon.dev/kai-fractions: {{ .Values.prevention.kaiFractions | default false | quote }}
spec:
  failurePolicy: Ignore
  matchConstraints:
    namespaceSelector:
      matchExpressions:
        - {{ include "gpumon.spared" . | indent 10 | trim }}
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [pods]}
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [pods/ephemeralcontainers]}
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [podtemplates, replicationcontrollers]}
      - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [daemonsets, deployments, replicasets, statefulsets]}
      - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [cronjobs, jobs]}
  matchConditions:
    # Kubernetes' own controllers only copy a template that exists. Refusing them would stop it from scaling.
    - name: an-author
      expression: >-
        !request.userInfo.username.matches('^system:(kube-controller-manager|node:.+|serviceaccount:kube-system:(cronjob|daemon-set|deployment|job|replicaset|replication|statefulset)-controller)$')
  variables:
    - name: pod
      expression: >-
        {{ include "gpumon.podOf" "object" }}
    - name: before
      expression: >-
        {{ include "gpumon.podOf" "oldObject" }}
    - name: all
      expression: variables.pod.spec.containers + variables.pod.spec.?initContainers.orValue([])
    - name: containers
      expression: >-
        request.operation == 'CREATE' ? dyn(variables.all) :
        request.kind.kind == 'Pod' ? dyn(variables.pod.spec.?ephemeralContainers.orValue([]).filter(each,
          !variables.before.spec.?ephemeralContainers.orValue([]).exists(old, old.name == each.name))) :
        variables.all == variables.before.spec.containers + variables.before.spec.?initContainers.orValue([]) ? dyn([]) : dyn(variables.all)
    - name: notes
      expression: variables.pod.?metadata.?annotations.orValue({})
    - name: first
      expression: string(variables.pod.spec.containers[0].name)
    - name: naming
      expression: >-
        variables.containers.filter(each, each.?env.orValue([]).exists(entry, entry.name == 'NVIDIA_VISIBLE_DEVICES' &&
          (has(entry.valueFrom) ? !(has(entry.valueFrom.configMapKeyRef) && request.?subResource.orValue('') != 'ephemeralcontainers' && {{ include "gpumon.fraction" . }})
            : !(entry.?value.orValue('') in ['', 'void', 'none']))))
    - name: mounting
      expression: >-
        variables.containers.filter(each,
          each.?volumeMounts.orValue([]).exists(mount, mount.mountPath.contains('nvidia-container-devices')))
    # Kata's pgpu annotation only says which of the pod's own GPUs goes where.
    - name: injecting
      expression: >-
        variables.notes.filter(key, key.matches('^(nvidia[.])?cdi[.]k8s[.]io(/|$)') &&
          variables.notes[key].contains('nvidia.com/') && !variables.notes[key].matches('^nvidia[.]com/pgpu=[0-9]+$') &&
          (request.operation == 'CREATE' || variables.before.?metadata.?annotations[?key].orValue('') != variables.notes[key]))
  validations:
    - expression: size(variables.naming) == 0
      messageExpression: >-
        'container ' + string(variables.naming[0].name) + ' sets NVIDIA_VISIBLE_DEVICES, which takes GPUs that the scheduler did not grant. ' +
        'Remove it, and ask for a GPU with resources.limits: {nvidia.com/gpu: 1}. For no GPU, set it to void.'
    - expression: size(variables.mounting) == 0
      messageExpression: >-
        'container ' + string(variables.mounting[0].name) + ' has a mount under nvidia-container-devices, which takes GPUs that the scheduler did not grant. ' +
        'Remove it, and ask for a GPU with resources.limits: {nvidia.com/gpu: 1}.'
    - expression: size(variables.injecting) == 0
      messageExpression: >-
        'annotation ' + string(variables.injecting[0]) + ' names a GPU that the scheduler did not grant. ' +
        'Remove it, and ask for a GPU with resources.limits: {nvidia.com/gpu: 1}.'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gpumon-prevention
  labels: {{- include "gpumon.labels" . | nindent 4 }}
spec:
  policyName: gpumon-prevention
  validationActions: [{{ $mode }}, Audit]
{{- end }}
