# Generated from the chart by e2e/generate.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gpumon-operator
  namespace: "gpumon"
  labels:
    app.kubernetes.io/name: gpumon
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gpumon-operator
  labels:
    app.kubernetes.io/name: gpumon
rules:
  - apiGroups: [gpumon.dev]
    resources: [gpumonitorings, gpunodereports]
    verbs: [get, list, watch]
  # Patching sets the finalizer.
  - apiGroups: [gpumon.dev]
    resources: [gpumonitorings]
    verbs: [patch]
  - apiGroups: [gpumon.dev]
    resources: [gpumonitorings/status]
    verbs: [update]
  # It marks the report of an agent that is gone.
  - apiGroups: [gpumon.dev]
    resources: [gpunodereports/status]
    verbs: [patch]
  - apiGroups: [gpumon.dev]
    resources: [gpunamespacereports]
    verbs: [list, watch, create, patch, delete]
  - apiGroups: [gpumon.dev]
    resources: [gpuusages]
    verbs: [list, create, update, delete]
  # Patching labels an account that could not be counted, so that it is kept.
  - apiGroups: [gpumon.dev]
    resources: [gpunodeusages]
    verbs: [list, watch, patch, deletecollection]
  - apiGroups: [gpumon.dev]
    resources: [gpujobreports]
    verbs: [list, watch, create, update, delete]
  - apiGroups: [gpumon.dev]
    resources: [gpucards]
    verbs: [get, list, watch, create, update, delete]
  - apiGroups: [nvidia.com]
    resources: [clusterpolicies, gpuclusters]
    verbs: [get, list, watch]
  # To say when an upgrade has left them behind.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [gpucards.gpumon.dev, gpujobreports.gpumon.dev, gpumonitorings.gpumon.dev, gpunamespacereports.gpumon.dev, gpunodereports.gpumon.dev, gpunodeusages.gpumon.dev, gpuusages.gpumon.dev]
    verbs: [list]
  - apiGroups: [""]
    resources: [nodes, pods, namespaces]
    verbs: [list, watch]
  # For the conditions GpuHealthy and GpuDegraded.
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
  # To learn which labels Prometheus selects, and whether the exporter is scraped already.
  - apiGroups: [monitoring.coreos.com]
    resources: [prometheuses, servicemonitors, podmonitors]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [daemonsets]
    resourceNames: [nvidia-dcgm-exporter, nvidia-dcgm-exporter-dra]
    verbs: [list, watch]
  - apiGroups: [nvidia.com]
    resources: [clusterpolicies, gpuclusters]
    verbs: [patch]
  # The metrics ConfigMap goes in the GPU Operator's namespace, which is discovered.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, patch, delete]
  # It restarts exporter pods where Kubernetes will not: under OnDelete, and in ConfigMapOnly mode.
  - apiGroups: [""]
    resources: [pods]
    verbs: [delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gpumon-operator
  labels:
    app.kubernetes.io/name: gpumon
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gpumon-operator
subjects:
  - kind: ServiceAccount
    name: gpumon-operator
    namespace: "gpumon"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gpumon-operator
  namespace: "gpumon"
  labels:
    app.kubernetes.io/name: gpumon
rules:
  # It reads its own pod to learn the agent's image.
  - apiGroups: [""]
    resources: [pods]
    verbs: [get]
  - apiGroups: [apps]
    resources: [daemonsets, deployments]
    verbs: [list, watch]
  # Only an Event says why an agent pod was refused.
  - apiGroups: [""]
    resources: [events]
    verbs: [list, watch]
  # It checks the Secrets that the resource names, and watches no others.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, watch]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [gpumon-metrics-token]
    # Where owner references are policed, setting one takes the right to delete.
    verbs: [get, create, patch, delete]
  - apiGroups: [apps]
    resources: [daemonsets, deployments]
    resourceNames: [gpumon-agent, gpumon-forwarder, gpumon-slurm]
    verbs: [get, create, patch, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [monitoring.coreos.com]
    resources: [podmonitors]
    verbs: [get, list, watch, create, patch, delete]
  # Under Observe it can only remove the rules that it wrote under Manage.
  - apiGroups: [monitoring.coreos.com]
    resources: [prometheusrules]
    verbs: [get, list, watch, delete, create, patch]
  - apiGroups: [grafana.integreatly.org]
    resources: [grafanadashboards]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [gpumon-operator]
    verbs: [get, update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gpumon-operator
  namespace: "gpumon"
  labels:
    app.kubernetes.io/name: gpumon
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: gpumon-operator
subjects:
  - kind: ServiceAccount
    name: gpumon-operator
    namespace: "gpumon"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gpumon-agent
  namespace: "gpumon"
  labels:
    app.kubernetes.io/name: gpumon
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gpumon-agent
  labels:
    app.kubernetes.io/name: gpumon
rules:
  - apiGroups: [""]
    resources: [nodes, pods]
    verbs: [list, watch]
  - apiGroups: [resource.k8s.io]
    resources: [resourceclaims]
    verbs: [get]
  - apiGroups: [resource.k8s.io]
    resources: [resourceslices]
    verbs: [list]
  # After a restore, it gives its report an owner again. Where owner references are policed, that takes the right to delete.
  - apiGroups: [gpumon.dev]
    resources: [gpunodereports]
    verbs: [list, watch, create, update, delete]
  - apiGroups: [gpumon.dev]
    resources: [gpunodereports/status]
    verbs: [update]
  - apiGroups: [gpumon.dev]
    resources: [gpunodeusages]
    verbs: [create, patch]
  # They say which of its cards are repeat offenders, and which faults were repaired.
  - apiGroups: [gpumon.dev]
    resources: [gpucards]
    verbs: [list, watch]
  # It hands in a short pod's record early only if the pod's job has a report.
  - apiGroups: [gpumon.dev]
    resources: [gpujobreports]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gpumon-agent
  labels:
    app.kubernetes.io/name: gpumon
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gpumon-agent
subjects:
  - kind: ServiceAccount
    name: gpumon-agent
    namespace: "gpumon"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: gpumon-forwarder
  namespace: "gpumon"
  labels:
    app.kubernetes.io/name: gpumon
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gpumon-forwarder
  labels:
    app.kubernetes.io/name: gpumon
rules:
  # It reads its node's providerID, and follows the exporter's and the agent's pods.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gpumon-forwarder
  labels:
    app.kubernetes.io/name: gpumon
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: gpumon-forwarder
subjects:
  - kind: ServiceAccount
    name: gpumon-forwarder
    namespace: "gpumon"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gpumon-edit
  labels:
    app.kubernetes.io/name: gpumon
rules:
  - apiGroups: [gpumon.dev]
    resources: [gpumonitorings]
    verbs: [get, list, watch, create, update, patch, delete]
  - apiGroups: [gpumon.dev]
    resources: [gpunodereports]
    verbs: [get, list, watch, patch]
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gpumon-view
  labels:
    app.kubernetes.io/name: gpumon
rules:
  - apiGroups: [gpumon.dev]
    resources: [gpumonitorings]
    verbs: [get, list, watch]
  - apiGroups: [gpumon.dev]
    resources: [gpunodereports]
    verbs: [get, list, watch]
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
---
# For those who bill. The ledger's export also has the GpuCards, which name no tenant.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gpumon-usage
  labels:
    app.kubernetes.io/name: gpumon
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
    app.kubernetes.io/name: gpumon
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [gpumon.dev]
    resources: [gpunamespacereports, gpujobreports]
    verbs: [get, list, watch]
---
# The ClusterRole's other half. The commands then see for themselves whether an agent's pod is Ready.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gpumon-view
  namespace: "gpumon"
  labels:
    app.kubernetes.io/name: gpumon
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
---
# For the live figures of gpumon top and ps. In a ClusterRole, this would open every pod's ports.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gpumon-live
  namespace: "gpumon"
  labels:
    app.kubernetes.io/name: gpumon
rules:
  - apiGroups: [""]
    resources: [pods/proxy]
    verbs: [get]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [gpumon-metrics-token]
    verbs: [get]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: gpumon-operator
  namespace: "gpumon"
  labels:
    app.kubernetes.io/name: gpumon
spec:
  replicas: 1
  selector:
    matchLabels:
      gpumon.dev/component: operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: gpumon
        gpumon.dev/component: operator
    spec:
      serviceAccountName: gpumon-operator
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: operator
          args:
            - operator
            - --listen=:8080
            - --namespace=$(POD_NAMESPACE)
            - --node-actions=Condition
            - "--kubelet-root=/var/lib/kubelet"
            - "--remote-write-image=victoriametrics/vmagent:v1.144.0"
            - "--unified-agent-image=cr.yandex/yc/unified-agent:25.03.80"
            - "--buffer-host-path=/var/lib/gpumon"
          image: "gpumon:0.3.0"
          imagePullPolicy: IfNotPresent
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
            - name: MALLOC_ARENA_MAX
              value: "1"
          resources:
            limits:
              memory: 384Mi
            requests:
              cpu: 50m
              memory: 192Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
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
