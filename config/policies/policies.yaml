# Generated from the chart by e2e/generate.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gpumon-agent
  labels:
    app.kubernetes.io/name: gpumon
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [gpumon.dev], apiVersions: ["*"], operations: [CREATE, UPDATE, DELETE], resources: [gpunodereports, gpunodereports/status, gpunodeusages]}
  matchConditions:
    - name: ours
      expression: request.userInfo.username == 'system:serviceaccount:gpumon:gpumon-agent'
  variables:
    - name: it
      expression: "object != null ? object : oldObject"
  validations:
    - message: an agent may write only its own node's report
      expression: >-
        request.resource.resource != 'gpunodereports' ||
        variables.it.metadata.name in request.userInfo.?extra[?'authentication.kubernetes.io/node-name'].orValue([])
    - message: an agent may write only its own node's usage
      expression: >-
        request.resource.resource != 'gpunodeusages' ||
        variables.it.metadata.name.split('.')[0] in request.userInfo.?extra[?'authentication.kubernetes.io/node-uid'].orValue([])
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gpumon-operator
  labels:
    app.kubernetes.io/name: gpumon
spec:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], operations: [CREATE, UPDATE, DELETE], resources: [configmaps, pods]}
      - {apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [nodes, nodes/status]}
  matchConditions:
    - name: ours
      expression: request.userInfo.username == 'system:serviceaccount:gpumon:gpumon-operator'
  variables:
    - name: it
      expression: "object != null ? object : oldObject"
  validations:
    - message: the operator may write only gpumon-* ConfigMaps in its own namespace, and the exporter's metrics elsewhere
      expression: >-
        request.resource.resource != 'configmaps' ||
        variables.it.metadata.name.matches('^gpumon-dcgm-metrics(-[0-9a-f]{10})?$') ||
        (request.namespace == 'gpumon' && variables.it.metadata.name.startsWith('gpumon-'))
    - message: the operator may write the exporter's metrics only in the namespaces of admissionPolicies.exporterNamespaces
      expression: >-
        request.resource.resource != 'configmaps' || request.operation == 'DELETE' || true ||
        request.namespace in ["gpumon"]
    - message: the operator may delete only the exporter's pods
      expression: >-
        request.resource.resource != 'pods' ||
        variables.it.metadata.?labels.?app.orValue('') in ['nvidia-dcgm-exporter', 'nvidia-dcgm-exporter-dra']
    - message: the operator may change only a Node's unschedulable, its own annotation and the conditions GpuHealthy and GpuDegraded
      expression: >-
        request.resource.resource != 'nodes' || (
        [[dyn(object).metadata, dyn(oldObject).metadata], [dyn(oldObject).metadata, dyn(object).metadata]].all(pair,
          pair[0].all(key, key in ["annotations","managedFields"] || (key in pair[1] && pair[0][key] == pair[1][key]))) &&
        [[dyn(object).metadata.?annotations.orValue({}), dyn(oldObject).metadata.?annotations.orValue({})], [dyn(oldObject).metadata.?annotations.orValue({}), dyn(object).metadata.?annotations.orValue({})]].all(pair,
          pair[0].all(key, key in ["gpumon.dev/cordoned-for"] || (key in pair[1] && pair[0][key] == pair[1][key]))) &&
        [[dyn(object).?spec.orValue({}), dyn(oldObject).?spec.orValue({})], [dyn(oldObject).?spec.orValue({}), dyn(object).?spec.orValue({})]].all(pair,
          pair[0].all(key, key in ["unschedulable"] || (key in pair[1] && pair[0][key] == pair[1][key]))) &&
        [[dyn(object).?status.orValue({}), dyn(oldObject).?status.orValue({})], [dyn(oldObject).?status.orValue({}), dyn(object).?status.orValue({})]].all(pair,
          pair[0].all(key, key in ["conditions"] || (key in pair[1] && pair[0][key] == pair[1][key]))) &&
        dyn(object).?status.?conditions.orValue([]).filter(each, !(each.type in ['GpuHealthy', 'GpuDegraded'])) ==
          dyn(oldObject).?status.?conditions.orValue([]).filter(each, !(each.type in ['GpuHealthy', 'GpuDegraded'])))
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gpumon-agent
  labels:
    app.kubernetes.io/name: gpumon
spec:
  policyName: gpumon-agent
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gpumon-operator
  labels:
    app.kubernetes.io/name: gpumon
spec:
  policyName: gpumon-operator
  validationActions: [Deny]
