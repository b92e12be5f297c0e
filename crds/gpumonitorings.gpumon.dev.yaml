# Generated from the Java types by e2e/generate.
---
apiVersion: "apiextensions.k8s.io/v1"
kind: "CustomResourceDefinition"
metadata:
  name: "gpumonitorings.gpumon.dev"
  annotations:
    gpumon.dev/release: "0.3.0"
spec:
  group: "gpumon.dev"
  names:
    kind: "GpuMonitoring"
    plural: "gpumonitorings"
    shortNames:
    - "gpumon"
    singular: "gpumonitoring"
  scope: "Cluster"
  versions:
  - name: "v1alpha1"
    schema:
      openAPIV3Schema:
        properties:
          spec:
            properties:
              agent:
                description: "The pod on each GPU node."
                properties:
                  interval:
                    description: "Time between two polls, from 1s to 5m. Default 5s.\
                      \ GPU time is measured every 5s even if this is longer."
                    maxLength: 32
                    pattern: "^([0-9]{1,6}(ms|s|m|h)){1,4}$"
                    type: "string"
                    x-kubernetes-validations:
                    - message: "must be between 1s and 5m"
                      rule: "duration(self) >= duration('1s') && duration(self) <=\
                        \ duration('5m')"
                  nodePoolLabel:
                    description: "The node label whose value becomes the metrics'\
                      \ node_pool."
                    pattern: "^$|^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$"
                    type: "string"
                  nodeSelector:
                    additionalProperties:
                      type: "string"
                      pattern: "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$"
                    description: "The nodes that get an agent. Default: those with\
                      \ one of the usual GPU labels."
                    maxProperties: 32
                    type: "object"
                  nodeSelectorTerms:
                    description: "For pools that no one label marks: a node gets an\
                      \ agent if it meets any of these selectors, and nodeSelector\
                      \ too. They replace the usual GPU labels."
                    items:
                      properties:
                        matchExpressions:
                          description: "Tests of labels that must all hold."
                          items:
                            properties:
                              key:
                                description: "The label."
                                pattern: "^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$"
                                type: "string"
                              operator:
                                description: "How it is tested."
                                enum:
                                - "DoesNotExist"
                                - "Exists"
                                - "In"
                                - "NotIn"
                                type: "string"
                              values:
                                description: "For In and NotIn."
                                items:
                                  type: "string"
                                maxItems: 64
                                type: "array"
                            required:
                            - "key"
                            - "operator"
                            type: "object"
                            x-kubernetes-validations:
                            - message: "In and NotIn need values; Exists and DoesNotExist\
                                \ take none"
                              rule: "(self.operator in ['In', 'NotIn']) == (has(self.values)\
                                \ && size(self.values) > 0)"
                          maxItems: 16
                          type: "array"
                        matchLabels:
                          additionalProperties:
                            type: "string"
                          description: "Labels that must all be there, with these\
                            \ values."
                          maxProperties: 32
                          type: "object"
                      type: "object"
                    maxItems: 16
                    type: "array"
                  resources:
                    description: "Replaces the default requests and limits."
                    properties:
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: "integer"
                          - type: "string"
                          x-kubernetes-int-or-string: true
                        type: "object"
                        description: "The most that the container may use."
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: "integer"
                          - type: "string"
                          x-kubernetes-int-or-string: true
                        type: "object"
                        description: "What the scheduler sets aside for it."
                    type: "object"
                  tolerations:
                    description: "Default: every taint is tolerated."
                    items:
                      properties:
                        effect:
                          type: "string"
                          description: "The taint's effect. Empty means every effect."
                        key:
                          type: "string"
                          description: "The taint's key. Empty means every key."
                        operator:
                          type: "string"
                          description: "Equal (default) or Exists."
                        tolerationSeconds:
                          type: "integer"
                          description: "How long a NoExecute taint is borne. Default:\
                            \ for ever."
                        value:
                          type: "string"
                          description: "The taint's value, for Equal."
                      type: "object"
                    maxItems: 32
                    type: "array"
                type: "object"
              alerts:
                description: "Built-in alerts, and your own."
                properties:
                  disabledAlerts:
                    description: "Built-in alerts to leave out."
                    items:
                      enum:
                      - "BeeGfsQuotaNearlyFull"
                      - "GpuClusterCheckFailed"
                      - "GpuCooling"
                      - "GpuCordonCapReached"
                      - "GpuCoverageLost"
                      - "GpuExporterNotServing"
                      - "GpuForwardingBacklog"
                      - "GpuForwardingRejected"
                      - "GpuHardwareThrottling"
                      - "GpuHighTemperature"
                      - "GpuIdleCapacity"
                      - "GpuIllegalProcess"
                      - "GpuLowUtilization"
                      - "GpuMaintenanceStuck"
                      - "GpuNeedsRepair"
                      - "GpuNodeCheckFailed"
                      - "GpuNodesSilent"
                      - "GpuNotRealLoad"
                      - "GpuOperatorFailing"
                      - "GpuOperatorNotScraped"
                      - "GpuRepeatOffender"
                      - "GpuRetiredPages"
                      - "GpuRolloutFailed"
                      - "GpuRowRemapFailure"
                      - "GpuStarvedOfData"
                      - "GpuStraggler"
                      - "GpuWaitingBehindIdle"
                      - "GpuWorkNotOnGpu"
                      - "GpuXidReboot"
                      - "GpuXidReplace"
                      - "GpuXidReset"
                      - "GpuXidRestartJob"
                      - "GpuXidUnknown"
                      - "SlurmBacklog"
                      - "SlurmCollectorFailing"
                      - "SlurmNodesDown"
                      - "SlurmOversized"
                      type: "string"
                    maxItems: 64
                    type: "array"
                  enabled:
                    description: "False leaves out every alert, your own too. The\
                      \ recording rules stay, for the dashboards. Default true."
                    type: "boolean"
                  rules:
                    description: "Your own alerts."
                    items:
                      properties:
                        for:
                          description: "How long it must hold. Default 5m."
                          pattern: "^([0-9]{1,6}(ms|s|m|h)){1,4}$"
                          type: "string"
                        labels:
                          additionalProperties:
                            type: "string"
                            pattern: "^.{1,256}$"
                          description: "More labels for the alert."
                          maxProperties: 16
                          type: "object"
                          x-kubernetes-validations:
                          - rule: "self.all(key, key.matches('^[A-Za-z][A-Za-z0-9_]{0,62}$'))"
                            message: "a label name is of letters, digits and underscores"
                          - rule: "!('alertname' in self) && !('severity' in self)"
                            message: "that label name is reserved"
                        metric:
                          description: "Utilization is in percent, temperature in\
                            \ Celsius and power in watts."
                          enum:
                          - "GpuMemoryCopyUtilization"
                          - "GpuMemoryTemperature"
                          - "GpuMemoryUsedPercent"
                          - "GpuPower"
                          - "GpuTemperature"
                          - "GpuUtilization"
                          - "IllegalProcesses"
                          - "NodeCpuPercent"
                          - "NodeDiskTemperature"
                          - "NodeLoggedInUsers"
                          - "NodeMemoryPercent"
                          - "PodGpuMemoryUsedPercent"
                          - "PodGpuUtilization"
                          type: "string"
                          maxLength: 32
                        name:
                          description: "The alert's name in Prometheus."
                          pattern: "^[A-Za-z][A-Za-z0-9_-]{0,62}$"
                          type: "string"
                        namespace:
                          description: "Only this namespace's pods, or the GPUs that\
                            \ they have."
                          pattern: "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$"
                          type: "string"
                        node:
                          description: "Only this node."
                          pattern: "^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$"
                          type: "string"
                        operator:
                          description: "How the metric must compare with the threshold."
                          enum:
                          - "Above"
                          - "AtLeast"
                          - "AtMost"
                          - "Below"
                          - "Equal"
                          type: "string"
                        severity:
                          description: "info, warning (default) or critical."
                          pattern: "^(info|warning|critical)$"
                          type: "string"
                        threshold:
                          description: "In the metric's unit."
                          type: "number"
                      required:
                      - "metric"
                      - "name"
                      - "operator"
                      - "threshold"
                      type: "object"
                      x-kubernetes-validations:
                      - message: "a metric of a node has no namespace"
                        rule: "!has(self.__namespace__) || !self.metric.startsWith('Node')"
                      - message: "this metric's threshold is a percentage, from 0\
                          \ to 100"
                        rule: "!self.metric.matches('Percent$|Utilization$') || (self.threshold\
                          \ >= 0.0 && self.threshold <= 100.0)"
                    maxItems: 64
                    type: "array"
                    x-kubernetes-list-type: "map"
                    x-kubernetes-list-map-keys:
                    - "name"
                  runbookBaseUrl:
                    description: "Where your people can read the runbook, docs/reference/alerts.md.\
                      \ Each built-in alert's runbook_url is this, a # and the alert's\
                      \ name in lower case."
                    pattern: "^https?://[^\\s#{}]+$"
                    type: "string"
                type: "object"
              dashboards:
                description: "Grafana's dashboards."
                properties:
                  annotations:
                    additionalProperties:
                      type: "string"
                    description: "Annotations for the dashboard ConfigMaps, such as\
                      \ the one that names a Grafana folder."
                    maxProperties: 32
                    type: "object"
                  enabled:
                    description: "Default true."
                    type: "boolean"
                  instanceSelector:
                    description: "Selects grafana-operator instances. With it, dashboards\
                      \ are GrafanaDashboard resources and not ConfigMaps."
                    properties:
                      matchExpressions:
                        description: "Tests of labels that must all hold."
                        items:
                          properties:
                            key:
                              description: "The label."
                              pattern: "^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$"
                              type: "string"
                            operator:
                              description: "How it is tested."
                              enum:
                              - "DoesNotExist"
                              - "Exists"
                              - "In"
                              - "NotIn"
                              type: "string"
                            values:
                              description: "For In and NotIn."
                              items:
                                type: "string"
                              maxItems: 64
                              type: "array"
                          required:
                          - "key"
                          - "operator"
                          type: "object"
                          x-kubernetes-validations:
                          - message: "In and NotIn need values; Exists and DoesNotExist\
                              \ take none"
                            rule: "(self.operator in ['In', 'NotIn']) == (has(self.values)\
                              \ && size(self.values) > 0)"
                        maxItems: 16
                        type: "array"
                      matchLabels:
                        additionalProperties:
                          type: "string"
                        description: "Labels that must all be there, with these values."
                        maxProperties: 32
                        type: "object"
                    type: "object"
                  labels:
                    additionalProperties:
                      type: "string"
                      pattern: "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$"
                    description: "Labels for the dashboard ConfigMaps, over grafana_dashboard=1."
                    maxProperties: 32
                    type: "object"
                type: "object"
              exporter:
                description: "What dcgm-exporter collects, and how it is told."
                properties:
                  conflictPolicy:
                    description: "Where another tool names a metrics ConfigMap: Report\
                      \ (default) stalls, and Force takes over and keeps its fields."
                    enum:
                    - "Force"
                    - "Report"
                    type: "string"
                  metrics:
                    description: "Which of DCGM's fields the exporter collects."
                    properties:
                      configMapKeyRef:
                        description: "Your own CSV, in the operator's namespace, laid\
                          \ over ours. Its key defaults to dcgm-metrics.csv."
                        properties:
                          key:
                            description: "The key within it."
                            pattern: "^[-._A-Za-z0-9]{1,253}$"
                            type: "string"
                          name:
                            description: "The ConfigMap or Secret, in the operator's\
                              \ namespace."
                            pattern: "^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$"
                            type: "string"
                        required:
                        - "name"
                        type: "object"
                      disabledGroups:
                        description: "Groups of our fields to leave out."
                        items:
                          enum:
                          - "Clocks"
                          - "Errors"
                          - "Identity"
                          - "Memory"
                          - "Power"
                          - "Profiling"
                          - "Temperature"
                          - "Utilization"
                          - "Violations"
                          type: "string"
                        maxItems: 16
                        type: "array"
                        x-kubernetes-list-type: "set"
                      extraFields:
                        description: "More fields, laid over ours and the CSV's."
                        items:
                          properties:
                            help:
                              description: "The metric's help text."
                              maxLength: 300
                              type: "string"
                            name:
                              description: "A DCGM field, such as DCGM_FI_DEV_ECC_DBE_VOL_TOTAL."
                              maxLength: 100
                              type: "string"
                            type:
                              description: "gauge, counter or label."
                              pattern: "^(gauge|counter|label)$"
                              type: "string"
                          required:
                          - "name"
                          - "type"
                          type: "object"
                        maxItems: 127
                        type: "array"
                        x-kubernetes-list-type: "map"
                        x-kubernetes-list-map-keys:
                        - "name"
                    type: "object"
                  mode:
                    description: "Managed (default) points the ClusterPolicy at our\
                      \ metrics. ConfigMapOnly keeps gpumon-dcgm-metrics for a ClusterPolicy\
                      \ in Git to name. Unmanaged leaves the exporter alone."
                    enum:
                    - "ConfigMapOnly"
                    - "Managed"
                    - "Unmanaged"
                    type: "string"
                  versionOverride:
                    description: "The exporter's version, such as 4.5.3-4.8.2, where\
                      \ its image tag does not tell."
                    pattern: "^v?([0-9]+\\.[0-9]+\\.[0-9]+-)?[0-9]{1,3}\\.[0-9]{1,3}\\\
                      .[0-9]{1,3}(-[A-Za-z].*)?$"
                    type: "string"
                type: "object"
              forwarding:
                description: "Sends GPU metrics to a cloud or a remote store. Absent\
                  \ means off."
                properties:
                  addLabels:
                    additionalProperties:
                      type: "string"
                      pattern: "^.{1,256}$"
                    description: "Labels for every series."
                    maxProperties: 16
                    type: "object"
                    x-kubernetes-validations:
                    - rule: "self.all(key, key.matches('^[A-Za-z][A-Za-z0-9_]{0,62}$'))"
                      message: "a label name is of letters, digits and underscores"
                    - rule: "!('host' in self) && !('vm_id' in self) && !('k8s_cluster_id'\
                        \ in self)"
                      message: "that label name is reserved"
                  clusterId:
                    description: "The label k8s_cluster_id. Default: the UID of namespace\
                      \ kube-system."
                    pattern: "^.{1,256}$"
                    type: "string"
                  dropLabels:
                    description: "Labels to take off. One that tells series apart\
                      \ is refused."
                    items:
                      type: "string"
                      pattern: "^[A-Za-z][A-Za-z0-9_]{0,62}$"
                    maxItems: 64
                    type: "array"
                  dropUsualLabels:
                    description: "Also takes off the exporter's fifteen descriptive\
                      \ labels. Default: only with unifiedAgent."
                    type: "boolean"
                  interval:
                    description: "Time between two scrapes, from 1s to 5m. Default\
                      \ 15s."
                    maxLength: 32
                    pattern: "^([0-9]{1,6}(ms|s|m|h)){1,4}$"
                    type: "string"
                    x-kubernetes-validations:
                    - message: "must be between 1s and 5m"
                      rule: "duration(self) >= duration('1s') && duration(self) <=\
                        \ duration('5m')"
                  remoteWrite:
                    description: "Sends by Prometheus remote write, through vmagent."
                    properties:
                      basicAuth:
                        description: "A user and password for the store."
                        properties:
                          passwordSecretRef:
                            description: "Its key defaults to password."
                            properties:
                              key:
                                description: "The key within it."
                                pattern: "^[-._A-Za-z0-9]{1,253}$"
                                type: "string"
                              name:
                                description: "The ConfigMap or Secret, in the operator's\
                                  \ namespace."
                                pattern: "^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$"
                                type: "string"
                            required:
                            - "name"
                            type: "object"
                          username:
                            description: "The user's name."
                            pattern: "^[A-Za-z0-9_.@+=|-]{1,256}$"
                            type: "string"
                        required:
                        - "passwordSecretRef"
                        - "username"
                        type: "object"
                      bearerTokenSecretRef:
                        description: "Its key defaults to token."
                        properties:
                          key:
                            description: "The key within it."
                            pattern: "^[-._A-Za-z0-9]{1,253}$"
                            type: "string"
                          name:
                            description: "The ConfigMap or Secret, in the operator's\
                              \ namespace."
                            pattern: "^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$"
                            type: "string"
                        required:
                        - "name"
                        type: "object"
                      bufferMegabytes:
                        description: "The most that a node buffers on disk, in MB.\
                          \ Default 1000."
                        maximum: 2147483647
                        minimum: 500.0
                        type: "integer"
                      caSecretRef:
                        description: "A private CA, in PEM. Its key defaults to ca.crt."
                        properties:
                          key:
                            description: "The key within it."
                            pattern: "^[-._A-Za-z0-9]{1,253}$"
                            type: "string"
                          name:
                            description: "The ConfigMap or Secret, in the operator's\
                              \ namespace."
                            pattern: "^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$"
                            type: "string"
                        required:
                        - "name"
                        type: "object"
                      headers:
                        description: "More HTTP headers, such as a tenant's id."
                        items:
                          properties:
                            name:
                              description: "The header's name."
                              pattern: "^[A-Za-z0-9_-]{1,64}$"
                              type: "string"
                            valueSecretRef:
                              description: "Its key defaults to the header's name."
                              properties:
                                key:
                                  description: "The key within it."
                                  pattern: "^[-._A-Za-z0-9]{1,253}$"
                                  type: "string"
                                name:
                                  description: "The ConfigMap or Secret, in the operator's\
                                    \ namespace."
                                  pattern: "^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$"
                                  type: "string"
                              required:
                              - "name"
                              type: "object"
                          required:
                          - "name"
                          - "valueSecretRef"
                          type: "object"
                        maxItems: 8
                        type: "array"
                        x-kubernetes-list-type: "map"
                        x-kubernetes-list-map-keys:
                        - "name"
                      url:
                        description: "The store's remote write address."
                        maxLength: 2000
                        type: "string"
                    required:
                    - "url"
                    type: "object"
                    x-kubernetes-validations:
                    - message: "set at most one of bearerTokenSecretRef and basicAuth"
                      rule: "!(has(self.bearerTokenSecretRef) && has(self.basicAuth))"
                  resources:
                    description: "Replaces the default requests and limits."
                    properties:
                      limits:
                        additionalProperties:
                          anyOf:
                          - type: "integer"
                          - type: "string"
                          x-kubernetes-int-or-string: true
                        type: "object"
                        description: "The most that the container may use."
                      requests:
                        additionalProperties:
                          anyOf:
                          - type: "integer"
                          - type: "string"
                          x-kubernetes-int-or-string: true
                        type: "object"
                        description: "What the scheduler sets aside for it."
                    type: "object"
                  unifiedAgent:
                    description: "Sends through the Nebius and Yandex Unified Agent."
                    properties:
                      folderId:
                        description: "The cloud folder that gets them."
                        pattern: "^[A-Za-z0-9_.-]{1,50}$"
                        type: "string"
                      service:
                        description: "Default compute."
                        pattern: "^[A-Za-z0-9_.-]{1,50}$"
                        type: "string"
                      url:
                        description: "The cloud's address for metrics."
                        maxLength: 2000
                        type: "string"
                    required:
                    - "folderId"
                    - "url"
                    type: "object"
                type: "object"
                x-kubernetes-validations:
                - message: "set exactly one of remoteWrite and unifiedAgent"
                  rule: "has(self.remoteWrite) != has(self.unifiedAgent)"
              health:
                description: "Checks of the nodes and the cluster."
                properties:
                  cordonOn:
                    description: "The checks of links whose failure cordons a node,\
                      \ under the chart's nodeActions: Cordon, and counts as a repeat.\
                      \ Default: none."
                    items:
                      enum:
                      - "Fabric"
                      - "InfiniBand"
                      - "NvLink"
                      - "PcieLink"
                      type: "string"
                    maxItems: 4
                    type: "array"
                  disabledChecks:
                    description: "Checks not to run."
                    items:
                      enum:
                      - "BeeGfs"
                      - "ControlPlane"
                      - "Ecc"
                      - "Fabric"
                      - "GpuDriver"
                      - "InfiniBand"
                      - "KernelErrors"
                      - "LoggedInUsers"
                      - "NodesReady"
                      - "NvLink"
                      - "PcieLink"
                      - "PodsRunning"
                      - "Power"
                      - "PowerManagement"
                      - "Recovery"
                      - "RetiredPages"
                      - "RowRemapping"
                      - "Smart"
                      - "Temperature"
                      - "WorkerNodesReady"
                      - "Xid"
                      type: "string"
                    maxItems: 32
                    type: "array"
                  ignoredKernelErrors:
                    description: "Kernel errors that contain one of these texts do\
                      \ not count."
                    items:
                      type: "string"
                      pattern: "^.{1,200}$"
                    maxItems: 64
                    type: "array"
                  kernelErrorWindow:
                    description: "How long an error in the kernel log fails KernelErrors,\
                      \ from 1m to 24h. Default 15m."
                    maxLength: 32
                    pattern: "^([0-9]{1,6}(ms|s|m|h)){1,4}$"
                    type: "string"
                    x-kubernetes-validations:
                    - message: "must be between 1m and 24h"
                      rule: "duration(self) >= duration('1m') && duration(self) <=\
                        \ duration('24h')"
                  maxCordoned:
                    anyOf:
                    - type: "integer"
                    - type: "string"
                    description: "Under the chart's nodeActions: Cordon, how many\
                      \ nodes may be cordoned at once: a number, or a percentage of\
                      \ the GPU nodes. Default 10%, and at least one node."
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: "must be a number of nodes, or a percentage like 10%"
                      rule: "type(self) == int ? self >= 0 && self <= 1000000 : self.matches('^(100|[1-9]?[0-9])%$')"
                  maxLoggedInUsers:
                    description: "More users than this fail LoggedInUsers. Default:\
                      \ no limit."
                    maximum: 2147483647
                    minimum: 0.0
                    type: "integer"
                  repeatLimit:
                    description: "This many incidents in 30 days make a card a repeat\
                      \ offender, which keeps a fault until gpumon clear. From 2 to\
                      \ 20, or 0 for never. Default 3."
                    maximum: 20.0
                    minimum: 0.0
                    type: "integer"
                    x-kubernetes-validations:
                    - message: "must be 0, or from 2 to 20"
                      rule: "self != 1"
                  uncordonAfter:
                    description: "How long a node must be healthy before gpumon lifts\
                      \ its own cordon, up to 24h. Default 10m."
                    maxLength: 32
                    pattern: "^([0-9]{1,6}(ms|s|m|h)){1,4}$"
                    type: "string"
                    x-kubernetes-validations:
                    - message: "must be at most 24h"
                      rule: "duration(self) <= duration('24h')"
                type: "object"
              illegalProcesses:
                description: "What counts as an illegal GPU process."
                properties:
                  exemptions:
                    description: "GPU use that needs no grant."
                    items:
                      properties:
                        expires:
                          description: "When the rule stops applying, such as 2027-01-31T00:00:00Z."
                          type: "string"
                          format: "date-time"
                        host:
                          description: "Exempts processes outside any pod. Set this\
                            \ or pod."
                          properties:
                            systemdUnit:
                              description: "A system unit, such as backup.service."
                              pattern: "^[A-Za-z0-9:_.@\\\\-]{1,245}\\.(service|scope)$"
                              type: "string"
                          required:
                          - "systemdUnit"
                          type: "object"
                        name:
                          description: "Names the rule in verdicts and in gpumon exemptions."
                          pattern: "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$"
                          type: "string"
                        nodeSelector:
                          additionalProperties:
                            type: "string"
                            pattern: "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$"
                          description: "Only on nodes with these labels. Default:\
                            \ every node."
                          maxProperties: 32
                          type: "object"
                        pod:
                          description: "Exempts pods. Set this or host."
                          properties:
                            name:
                              description: "Only the pod of this name."
                              pattern: "^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$"
                              type: "string"
                            namespace:
                              description: "The pods' namespace."
                              pattern: "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$"
                              type: "string"
                            selector:
                              description: "A label selector. With no selector, name\
                                \ or workload, every pod of the namespace is exempt."
                              properties:
                                matchExpressions:
                                  description: "Tests of labels that must all hold."
                                  items:
                                    properties:
                                      key:
                                        description: "The label."
                                        pattern: "^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$"
                                        type: "string"
                                      operator:
                                        description: "How it is tested."
                                        enum:
                                        - "DoesNotExist"
                                        - "Exists"
                                        - "In"
                                        - "NotIn"
                                        type: "string"
                                      values:
                                        description: "For In and NotIn."
                                        items:
                                          type: "string"
                                        maxItems: 64
                                        type: "array"
                                    required:
                                    - "key"
                                    - "operator"
                                    type: "object"
                                    x-kubernetes-validations:
                                    - message: "In and NotIn need values; Exists and\
                                        \ DoesNotExist take none"
                                      rule: "(self.operator in ['In', 'NotIn']) ==\
                                        \ (has(self.values) && size(self.values) >\
                                        \ 0)"
                                  maxItems: 16
                                  type: "array"
                                matchLabels:
                                  additionalProperties:
                                    type: "string"
                                  description: "Labels that must all be there, with\
                                    \ these values."
                                  maxProperties: 32
                                  type: "object"
                              type: "object"
                            workload:
                              description: "Only the pods of this workload, such as\
                                \ Deployment/web. A bare name stands for any kind."
                              pattern: "^([A-Za-z][A-Za-z0-9]{0,62}/)?[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$"
                              type: "string"
                          required:
                          - "namespace"
                          type: "object"
                        reason:
                          description: "Why it is allowed, for whoever reads this\
                            \ later."
                          maxLength: 1024
                          type: "string"
                      required:
                      - "name"
                      type: "object"
                      x-kubernetes-validations:
                      - message: "set exactly one of pod and host"
                        rule: "has(self.pod) != has(self.host)"
                    maxItems: 64
                    type: "array"
                    x-kubernetes-list-type: "map"
                    x-kubernetes-list-map-keys:
                    - "name"
                  extraGpuResources:
                    description: "More resource names whose limit grants a GPU."
                    items:
                      type: "string"
                      pattern: "^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$"
                    maxItems: 32
                    type: "array"
                    x-kubernetes-list-type: "set"
                  gracePeriod:
                    description: "How long a process must be illegal before it is\
                      \ flagged, up to 1h. Default 10s."
                    maxLength: 32
                    pattern: "^([0-9]{1,6}(ms|s|m|h)){1,4}$"
                    type: "string"
                    x-kubernetes-validations:
                    - message: "must be at most 1h"
                      rule: "duration(self) <= duration('1h')"
                  reservationNamespaces:
                    description: "Where KAI keeps its reservation pods, besides kai-resource-reservation\
                      \ and runai-reservation. Only administrators may be able to\
                      \ create pods there."
                    items:
                      type: "string"
                      pattern: "^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$"
                    maxItems: 32
                    type: "array"
                  slurmJobs:
                    description: "Whether a Slurm job outside any pod is allowed (default)\
                      \ or flagged."
                    enum:
                    - "Allow"
                    - "Flag"
                    type: "string"
                type: "object"
              jobs:
                description: "The jobs' reports, and the Events for their owners."
                properties:
                  idleAfter:
                    description: "How long a pod's GPU must be idle before the pod\
                      \ gets the Event GpuIdle, from 5m to 720h. Default 1h."
                    maxLength: 32
                    pattern: "^([0-9]{1,6}(ms|s|m|h)){1,4}$"
                    type: "string"
                    x-kubernetes-validations:
                    - message: "must be between 5m and 720h"
                      rule: "duration(self) >= duration('5m') && duration(self) <=\
                        \ duration('720h')"
                  retentionDays:
                    description: "For how many days after a job's end its report is\
                      \ kept. Default 30."
                    maximum: 3660.0
                    minimum: 1.0
                    type: "integer"
                type: "object"
              prometheus:
                description: "The Prometheus Operator's objects."
                properties:
                  labels:
                    additionalProperties:
                      type: "string"
                      pattern: "^([A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?)?$"
                    description: "Labels for our PodMonitors and rules. Default: those\
                      \ that your Prometheus selects, where that is plain."
                    maxProperties: 32
                    type: "object"
                  scrapeExporter:
                    description: "Whether to scrape dcgm-exporter when no other monitor\
                      \ does. Default true."
                    type: "boolean"
                type: "object"
              slurm:
                description: "Runs the Slurm collector. Absent means off."
                properties:
                  caSecretRef:
                    description: "A private CA, in PEM. Its key defaults to ca.crt."
                    properties:
                      key:
                        description: "The key within it."
                        pattern: "^[-._A-Za-z0-9]{1,253}$"
                        type: "string"
                      name:
                        description: "The ConfigMap or Secret, in the operator's namespace."
                        pattern: "^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$"
                        type: "string"
                    required:
                    - "name"
                    type: "object"
                  interval:
                    description: "Time between two polls, from 1s to 4m. Default 30s."
                    maxLength: 32
                    pattern: "^([0-9]{1,6}(ms|s|m|h)){1,4}$"
                    type: "string"
                    x-kubernetes-validations:
                    - message: "must be between 1s and 4m"
                      rule: "duration(self) >= duration('1s') && duration(self) <=\
                        \ duration('4m')"
                  tokenSecretRef:
                    description: "Read again at each poll. Its key defaults to token."
                    properties:
                      key:
                        description: "The key within it."
                        pattern: "^[-._A-Za-z0-9]{1,253}$"
                        type: "string"
                      name:
                        description: "The ConfigMap or Secret, in the operator's namespace."
                        pattern: "^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$"
                        type: "string"
                    required:
                    - "name"
                    type: "object"
                  url:
                    description: "slurmrestd's address, such as http://slurm-restapi.slurm:6820."
                    maxLength: 2000
                    type: "string"
                  user:
                    description: "The user whose token it is. It must see every job."
                    pattern: "^[A-Za-z0-9_.@+=|-]{1,256}$"
                    type: "string"
                required:
                - "tokenSecretRef"
                - "url"
                - "user"
                type: "object"
              suspend:
                description: "Stops the operator's writes. Agents go on, and deletion\
                  \ still works."
                type: "boolean"
              usage:
                description: "The ledger of GPU hours, and their prices."
                properties:
                  cluster:
                    description: "This cluster's name on bills. Default: the UID of\
                      \ the namespace kube-system."
                    pattern: "^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$"
                    type: "string"
                  currency:
                    description: "Three capital letters. Default USD."
                    pattern: "^[A-Z]{3}$"
                    type: "string"
                  enabled:
                    description: "Whether to keep the ledger. Default true."
                    type: "boolean"
                  labels:
                    description: "Labels of namespaces or pods whose values the ledger\
                      \ records, such as project."
                    items:
                      type: "string"
                      pattern: "^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$"
                    maxItems: 4
                    type: "array"
                  poolLabel:
                    description: "The node's label that names its pool. Default: spec.agent.nodePoolLabel."
                    pattern: "^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$"
                    type: "string"
                  prices:
                    description: "What an hour of one GPU costs. A model with no price\
                      \ has no cost."
                    items:
                      properties:
                        model:
                          description: "A part of the model's name, such as H100.\
                            \ The longest that fits counts."
                          pattern: "^[!-~]([ -~]{0,62}[!-~])?$"
                          type: "string"
                          maxLength: 64
                        perHour:
                          description: "A decimal number in quotes, such as \"2.90\"\
                            ."
                          pattern: "^[0-9]{1,9}(\\.[0-9]{1,6})?$"
                          type: "string"
                        pool:
                          description: "Only for the nodes of this pool, where it\
                            \ comes before any price without a pool."
                          pattern: "^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$"
                          type: "string"
                          maxLength: 63
                      required:
                      - "model"
                      - "perHour"
                      type: "object"
                    maxItems: 64
                    type: "array"
                    x-kubernetes-validations:
                    - rule: "self.all(a, self.exists_one(b, a.model == b.model &&\
                        \ (has(a.pool) ? has(b.pool) && a.pool == b.pool : !has(b.pool))))"
                      message: "a model has two prices for one pool"
                  retentionDays:
                    description: "How many days the ledger keeps. After a cut, gpumon\
                      \ ledger prune deletes the rest. Default 400."
                    maximum: 3660.0
                    minimum: 1.0
                    type: "integer"
                  sharedNamespaces:
                    description: "Namespaces that several teams use. Only there does\
                      \ a pod's own label name its team."
                    items:
                      type: "string"
                    maxItems: 256
                    type: "array"
                  teamLabel:
                    description: "The namespace's label that names its team. Without\
                      \ it, the team is the namespace. Default team."
                    pattern: "^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$"
                    type: "string"
                type: "object"
            type: "object"
            description: "What you want. Every field is optional."
          status:
            properties:
              alerts:
                description: "Your own alerts."
                items:
                  properties:
                    active:
                      description: "Whether it is delivered, and not known to be passed\
                        \ over by Prometheus. It does not mean firing."
                      type: "boolean"
                    name:
                      description: "As in spec.alerts.rules."
                      type: "string"
                    reason:
                      description: "That of the condition RulesSelected, or WriteFailed."
                      type: "string"
                  type: "object"
                maxItems: 64
                type: "array"
              conditions:
                description: "What works and what does not. gpumon status explains\
                  \ them."
                items:
                  properties:
                    lastTransitionTime:
                      type: "string"
                      description: "When its status last changed."
                    message:
                      type: "string"
                      description: "Why, and what to do."
                    observedGeneration:
                      type: "integer"
                      description: "The generation of the spec that it speaks of."
                    reason:
                      type: "string"
                      description: "Why, in one word."
                    status:
                      type: "string"
                      description: "True, False or Unknown."
                    type:
                      type: "string"
                      description: "What it is about."
                  type: "object"
                  required:
                  - "type"
                  - "status"
                type: "array"
                x-kubernetes-list-type: "map"
                x-kubernetes-list-map-keys:
                - "type"
              exporter:
                description: "The dcgm-exporter that the GPU Operator runs."
                properties:
                  clusterPolicy:
                    description: "The ClusterPolicy or GPUCluster in force."
                    type: "string"
                  configMap:
                    description: "The metrics ConfigMap that the ClusterPolicy names."
                    type: "string"
                  namespace:
                    description: "Where the exporter runs."
                    type: "string"
                  notes:
                    description: "Where the CSV differs from what was asked for."
                    items:
                      type: "string"
                    maxItems: 64
                    type: "array"
                  phase:
                    description: "How far the wanted metrics are: Idle, Conflict,\
                      \ Waiting, RollingOut, Unverified, Passed, RollingBack or RolledBack.\
                      \ Unknown while the operator cannot tell."
                    type: "string"
                  totalPods:
                    description: "Exporter pods that should run."
                    type: "integer"
                  updatedPods:
                    description: "Exporter pods that are Ready on that ConfigMap."
                    type: "integer"
                  version:
                    description: "The exporter's version, if it is known."
                    type: "string"
                type: "object"
              findings:
                description: "The oldest illegal processes. Each node's GpuNodeReport\
                  \ has more."
                items:
                  properties:
                    firstSeen:
                      description: "When it was first seen."
                      type: "string"
                    gpuUuid:
                      description: "The card's UUID."
                      type: "string"
                    node:
                      description: "Where it runs."
                      type: "string"
                    owner:
                      description: "The workload, or the host user and systemd unit."
                      type: "string"
                    pid:
                      description: "Its process id on the node."
                      type: "integer"
                    reason:
                      description: "How it got the GPU, such as Privileged."
                      type: "string"
                  type: "object"
                maxItems: 20
                type: "array"
              gpus:
                description: "GPUs that the agents report."
                type: "integer"
              illegalProcesses:
                description: "Illegal processes on the nodes that are seen. Absent\
                  \ while none is seen."
                type: "integer"
              mode:
                description: "The chart's mode: Manage or Observe."
                type: "string"
              namespace:
                description: "Where the operator and the agents run."
                type: "string"
              nodes:
                description: "How many GPU nodes are seen."
                properties:
                  fullySeen:
                    description: "Those with a Ready agent and no blind spot."
                    type: "integer"
                  notSeen:
                    description: "Those with no Ready agent, or a blind one."
                    type: "integer"
                  partlySeen:
                    description: "Those whose agent has a blind spot, but sees processes."
                    type: "integer"
                  summary:
                    description: "Fully seen nodes out of all GPU nodes."
                    type: "string"
                  total:
                    description: "All GPU nodes."
                    type: "integer"
                type: "object"
              observedGeneration:
                default: -1
                description: "The generation of the spec that the operator last acted\
                  \ on."
                type: "integer"
              version:
                description: "The operator's release. Absent before 0.2.0."
                type: "string"
            type: "object"
            default: {}
            description: "What gpumon has found. Only gpumon writes it."
        type: "object"
        x-kubernetes-validations:
        - message: "a cluster has one GpuMonitoring, and its name must be 'cluster'"
          rule: "self.metadata.name == 'cluster'"
        description: "Sets up GPU monitoring for the cluster. There is one, named\
          \ cluster."
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: "Ready"
      type: "string"
      jsonPath: ".status.conditions[?(@.type==\"Ready\")].status"
    - name: "GPUs"
      type: "integer"
      jsonPath: ".status.gpus"
    - name: "Illegal"
      type: "integer"
      jsonPath: ".status.illegalProcesses"
    - name: "Nodes seen"
      type: "string"
      jsonPath: ".status.nodes.summary"
    - name: "Exporter"
      type: "string"
      jsonPath: ".status.conditions[?(@.type==\"ExporterConfigured\")].reason"
    - name: "Healthy"
      type: "string"
      jsonPath: ".status.conditions[?(@.type==\"NodesHealthy\")].status"
    - name: "Age"
      type: "date"
      jsonPath: ".metadata.creationTimestamp"
