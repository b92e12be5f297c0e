---
apiVersion: "v1"
kind: "ConfigMap"
metadata:
  annotations:
    gpumon.dev/started-at: "1970-01-01T00:00:00Z"
  labels:
    app.kubernetes.io/managed-by: "gpumon-operator"
    app.kubernetes.io/name: "gpumon"
    gpumon.dev/component: "metrics"
  name: "gpumon-dcgm-metrics-dfe85fc5c9"
  namespace: "gpu-operator"
data:
  dcgm-metrics.csv: |
    DCGM_FI_DEV_GPU_UTIL, gauge, Time with a kernel running (percent).
    DCGM_FI_DEV_MEM_COPY_UTIL, gauge, Time spent reading or writing memory (percent).
    DCGM_FI_DEV_ENC_UTIL, gauge, Encoder utilization (percent).
    DCGM_FI_DEV_DEC_UTIL, gauge, Decoder utilization (percent).
    DCGM_FI_DEV_FB_TOTAL, gauge, Memory including the reserved part (MiB).
    DCGM_FI_DEV_FB_FREE, gauge, Free memory (MiB).
    DCGM_FI_DEV_FB_USED, gauge, Used memory (MiB).
    DCGM_FI_DEV_FB_RESERVED, gauge, Memory reserved by the driver (MiB).
    DCGM_FI_DEV_FB_USED_PERCENT, gauge, Used share of unreserved memory (0 to 1).
    DCGM_FI_DEV_BAR1_TOTAL, gauge, BAR1 size (MiB).
    DCGM_FI_DEV_BAR1_USED, gauge, BAR1 in use (MiB).
    DCGM_FI_DEV_SM_CLOCK, gauge, SM clock (MHz).
    DCGM_FI_DEV_MEM_CLOCK, gauge, Memory clock (MHz).
    DCGM_FI_DEV_VIDEO_CLOCK, gauge, Video clock (MHz).
    DCGM_FI_DEV_APP_SM_CLOCK, gauge, Application SM clock (MHz).
    DCGM_FI_DEV_APP_MEM_CLOCK, gauge, Application memory clock (MHz).
    DCGM_FI_DEV_CLOCKS_EVENT_REASONS, gauge, Why clocks are reduced (bit mask).
    DCGM_FI_DEV_PSTATE, gauge, Performance state (0 is the fastest).
    DCGM_FI_DEV_GPU_TEMP, gauge, GPU temperature (Celsius).
    DCGM_FI_DEV_MEMORY_TEMP, gauge, Memory temperature (Celsius).
    DCGM_FI_DEV_SLOWDOWN_TEMP, gauge, Temperature at which the GPU slows down (Celsius).
    DCGM_FI_DEV_FAN_SPEED, gauge, Fan speed (percent).
    DCGM_FI_DEV_POWER_USAGE, gauge, Power draw (W).
    DCGM_FI_DEV_POWER_MGMT_LIMIT, gauge, Power limit (W).
    DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION, counter, Energy since the driver loaded (mJ).
    DCGM_FI_DEV_PCIE_REPLAY_COUNTER, counter, PCIe replays.
    DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL, gauge, NVLink throughput over all links (MB/s).
    DCGM_FI_DEV_XID_ERRORS, gauge, Code of the last XID error.
    DCGM_FI_DEV_RETIRED_SBE, counter, Pages retired for single-bit errors.
    DCGM_FI_DEV_RETIRED_DBE, counter, Pages retired for double-bit errors.
    DCGM_FI_DEV_CORRECTABLE_REMAPPED_ROWS, counter, Rows remapped for correctable errors.
    DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS, counter, Rows remapped for uncorrectable errors.
    DCGM_FI_DEV_ROW_REMAP_FAILURE, gauge, Whether remapping a row has failed.
    DCGM_FI_DEV_VGPU_LICENSE_STATUS, gauge, vGPU license status.
    DCGM_FI_DEV_COUNT, label, GPUs on the node (repeated for each GPU).
    DCGM_FI_PROF_GR_ENGINE_ACTIVE, gauge, Time with the graphics engine active (0 to 1).
    DCGM_FI_PROF_SM_ACTIVE, gauge, Time with a warp on an SM (0 to 1).
    DCGM_FI_PROF_SM_OCCUPANCY, gauge, Resident warps against the maximum (0 to 1).
    DCGM_FI_PROF_PIPE_TENSOR_ACTIVE, gauge, Cycles with the tensor pipe active (0 to 1).
    DCGM_FI_PROF_DRAM_ACTIVE, gauge, Cycles with the memory interface active (0 to 1).
    DCGM_FI_PROF_PIPE_FP64_ACTIVE, gauge, Cycles with the FP64 pipe active (0 to 1).
    DCGM_FI_PROF_PIPE_FP32_ACTIVE, gauge, Cycles with the FP32 pipe active (0 to 1).
    DCGM_FI_PROF_PIPE_FP16_ACTIVE, gauge, Cycles with the FP16 pipe active (0 to 1).
    DCGM_FI_PROF_PCIE_TX_BYTES, gauge, PCIe traffic from device to host (bytes/s).
    DCGM_FI_PROF_PCIE_RX_BYTES, gauge, PCIe traffic from host to device (bytes/s).
    DCGM_FI_PROF_NVLINK_TX_BYTES, gauge, NVLink traffic sent (bytes/s).
    DCGM_FI_PROF_NVLINK_RX_BYTES, gauge, NVLink traffic received (bytes/s).
    DCGM_FI_DRIVER_VERSION, label, Driver version.
    DCGM_FI_CUDA_DRIVER_VERSION, label, CUDA version of the driver (12040 is 12.4).
    DCGM_FI_PROCESS_NAME, label, Name of the exporter's own process.
    DCGM_FI_DEV_NAME, label, GPU model.
    DCGM_FI_DEV_BRAND, label, GPU brand.
    DCGM_FI_DEV_SERIAL, label, Serial number.
    DCGM_FI_DEV_MINOR_NUMBER, label, Minor number of the device file.
    DCGM_FI_DEV_BAR1_FREE, gauge, Free BAR1 (MiB).
    DCGM_FI_DEV_ECC_DBE_VOL_TOTAL, counter, Double-bit ECC errors.
---
# Not a whole object: the one field that the operator applies.
apiVersion: "nvidia.com/v1"
kind: "ClusterPolicy"
metadata:
  name: "cluster-policy"
spec:
  dcgmExporter:
    config:
      name: "gpumon-dcgm-metrics-dfe85fc5c9"
---
apiVersion: "v1"
kind: "ConfigMap"
metadata:
  labels:
    app.kubernetes.io/managed-by: "gpumon-operator"
    app.kubernetes.io/name: "gpumon"
    gpumon.dev/component: "agent"
  name: "gpumon-agent"
  namespace: "gpumon"
data:
  config.yaml: |
    ---
    apiVersion: "gpumon.dev/v1alpha1"
    kind: "GpuMonitoring"
    metadata:
      name: "cluster"
    spec:
      agent:
        interval: "2s"
        nodePoolLabel: "karpenter.sh/nodepool"
      illegalProcesses:
        gracePeriod: "30s"
        extraGpuResources:
        - "example.com/gpu"
        slurmJobs: "Flag"
        exemptions:
        - name: "profiler"
          pod:
            namespace: "tools"
            selector:
              matchLabels:
                app: "profiler"
              matchExpressions:
              - key: "tier"
                operator: "NotIn"
                values:
                - "test"
          expires: "2027-01-31T00:00:00Z"
        - name: "backup"
          host:
            systemdUnit: "backup.service"
      health:
        disabledChecks:
        - "BeeGfs"
        - "PodsRunning"
        kernelErrorWindow: "30m"
        ignoredKernelErrors:
        - "ACPI Error"
        maxLoggedInUsers: 5
      usage:
        teamLabel: "example.com/team"
        poolLabel: "karpenter.sh/capacity-type"
        labels:
        - "project"
        - "kueue.x-k8s.io/queue-name"
    status:
      exporter:
        namespace: "gpu-operator"
---
apiVersion: "apps/v1"
kind: "DaemonSet"
metadata:
  labels:
    app.kubernetes.io/managed-by: "gpumon-operator"
    app.kubernetes.io/name: "gpumon"
    gpumon.dev/component: "agent"
  name: "gpumon-agent"
  namespace: "gpumon"
spec:
  selector:
    matchLabels:
      gpumon.dev/component: "agent"
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: "gpumon-operator"
        app.kubernetes.io/name: "gpumon"
        gpumon.dev/component: "agent"
    spec:
      containers:
      - args:
        - "agent"
        - "--listen=:9402"
        - "--config=/etc/gpumon/config.yaml"
        - "--kubelet-socket=/pod-resources/kubelet.sock"
        - "--host-root=/host"
        - "--metrics-token-file=/metrics-token/token"
        env:
        - name: "NODE_NAME"
          valueFrom:
            fieldRef:
              apiVersion: "v1"
              fieldPath: "spec.nodeName"
        - name: "POD_NAME"
          valueFrom:
            fieldRef:
              apiVersion: "v1"
              fieldPath: "metadata.name"
        - name: "JAVA_TOOL_OPTIONS"
          value: "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Xms8m -XX:-UsePerfData\
            \ -XX:+ExitOnOutOfMemoryError -Xmn2m  -Xss512k -XX:CICompilerCount=1 -XX:CompileThresholdScaling=8\
            \ -XX:MinHeapFreeRatio=15 -XX:MaxHeapFreeRatio=30 -Dsun.reflect.inflationThreshold=2147483647\
            \ -Djna.tmpdir=/tmp -Xmx96m"
        - name: "MALLOC_ARENA_MAX"
          value: "1"
        - name: "NVIDIA_VISIBLE_DEVICES"
          value: "all"
        - name: "NVIDIA_DRIVER_CAPABILITIES"
          value: "utility"
        - name: "NVIDIA_MIG_MONITOR_DEVICES"
          value: "all"
        image: "gpumon:test"
        livenessProbe:
          failureThreshold: 3
          httpGet:
            path: "/healthz"
            port: "metrics"
          periodSeconds: 20
          timeoutSeconds: 5
        name: "agent"
        ports:
        - containerPort: 9402
          name: "metrics"
          protocol: "TCP"
        readinessProbe:
          failureThreshold: 3
          httpGet:
            path: "/readyz"
            port: "metrics"
          periodSeconds: 10
          timeoutSeconds: 5
        resources:
          limits:
            memory: "0.25Gi"
          requests:
            cpu: "0.05"
            memory: "128Mi"
        securityContext:
          privileged: true
          readOnlyRootFilesystem: true
          runAsGroup: 0
          runAsUser: 0
        startupProbe:
          failureThreshold: 90
          httpGet:
            path: "/readyz"
            port: "metrics"
          periodSeconds: 2
          timeoutSeconds: 5
        terminationMessagePolicy: "FallbackToLogsOnError"
        volumeMounts:
        - mountPath: "/pod-resources"
          name: "pod-resources"
          readOnly: true
        - mountPath: "/etc/gpumon"
          name: "config"
          readOnly: true
        - mountPath: "/tmp"
          name: "tmp"
        - mountPath: "/host"
          mountPropagation: "HostToContainer"
          name: "host"
          readOnly: true
        - mountPath: "/metrics-token"
          name: "metrics-token"
          readOnly: true
      enableServiceLinks: false
      hostPID: true
      nodeSelector:
        nvidia.com/gpu.present: "true"
      runtimeClassName: "nvidia"
      serviceAccountName: "gpumon-agent"
      terminationGracePeriodSeconds: 5
      tolerations:
      - effect: "NoSchedule"
        key: "nvidia.com/gpu"
        operator: "Exists"
      volumes:
      - configMap:
          name: "gpumon-agent"
        name: "config"
      - emptyDir: {}
        name: "tmp"
      - hostPath:
          path: "/var/lib/kubelet/pod-resources"
          type: "DirectoryOrCreate"
        name: "pod-resources"
      - name: "metrics-token"
        secret:
          optional: true
          secretName: "gpumon-metrics-token"
      - hostPath:
          path: "/"
          type: "Directory"
        name: "host"
  updateStrategy:
    rollingUpdate:
      maxUnavailable: "10%"
    type: "RollingUpdate"
---
apiVersion: "v1"
kind: "ConfigMap"
metadata:
  annotations:
    grafana_folder: "GPUs"
  labels:
    app.kubernetes.io/managed-by: "gpumon-operator"
    app.kubernetes.io/name: "gpumon"
    gpumon.dev/component: "dashboard"
    grafana_dashboard: "1"
    team: "platform"
  name: "gpumon-dashboard-cluster"
  namespace: "gpumon"
data:
  gpumon-cluster.json: ...
---
apiVersion: "v1"
kind: "ConfigMap"
metadata:
  annotations:
    grafana_folder: "GPUs"
  labels:
    app.kubernetes.io/managed-by: "gpumon-operator"
    app.kubernetes.io/name: "gpumon"
    gpumon.dev/component: "dashboard"
    grafana_dashboard: "1"
    team: "platform"
  name: "gpumon-dashboard-nodes"
  namespace: "gpumon"
data:
  gpumon-nodes.json: ...
---
apiVersion: "v1"
kind: "ConfigMap"
metadata:
  annotations:
    grafana_folder: "GPUs"
  labels:
    app.kubernetes.io/managed-by: "gpumon-operator"
    app.kubernetes.io/name: "gpumon"
    gpumon.dev/component: "dashboard"
    grafana_dashboard: "1"
    team: "platform"
  name: "gpumon-dashboard-pods"
  namespace: "gpumon"
data:
  gpumon-pods.json: ...
---
apiVersion: "v1"
kind: "ConfigMap"
metadata:
  annotations:
    grafana_folder: "GPUs"
  labels:
    app.kubernetes.io/managed-by: "gpumon-operator"
    app.kubernetes.io/name: "gpumon"
    gpumon.dev/component: "dashboard"
    grafana_dashboard: "1"
    team: "platform"
  name: "gpumon-dashboard-efficiency"
  namespace: "gpumon"
data:
  gpumon-efficiency.json: ...
---
apiVersion: "v1"
kind: "ConfigMap"
metadata:
  annotations:
    grafana_folder: "GPUs"
  labels:
    app.kubernetes.io/managed-by: "gpumon-operator"
    app.kubernetes.io/name: "gpumon"
    gpumon.dev/component: "dashboard"
    grafana_dashboard: "1"
    team: "platform"
  name: "gpumon-dashboard-hosts"
  namespace: "gpumon"
data:
  gpumon-hosts.json: ...
---
apiVersion: "v1"
kind: "ConfigMap"
metadata:
  annotations:
    grafana_folder: "GPUs"
  labels:
    app.kubernetes.io/managed-by: "gpumon-operator"
    app.kubernetes.io/name: "gpumon"
    gpumon.dev/component: "dashboard"
    grafana_dashboard: "1"
    team: "platform"
  name: "gpumon-dashboard-scheduler"
  namespace: "gpumon"
data:
  gpumon-scheduler.json: ...
---
apiVersion: "monitoring.coreos.com/v1"
kind: "PodMonitor"
metadata:
  labels:
    app.kubernetes.io/managed-by: "gpumon-operator"
    app.kubernetes.io/name: "gpumon"
    gpumon.dev/component: "monitor"
    release: "kube-prometheus-stack"
  name: "gpumon-agent"
  namespace: "gpumon"
spec:
  namespaceSelector:
    matchNames:
    - "gpumon"
  selector:
    matchLabels:
      gpumon.dev/component: "agent"
  podMetricsEndpoints:
  - port: "metrics"
    honorLabels: true
    authorization:
      credentials:
        name: "gpumon-metrics-token"
        key: "token"
---
apiVersion: "monitoring.coreos.com/v1"
kind: "PodMonitor"
metadata:
  labels:
    app.kubernetes.io/managed-by: "gpumon-operator"
    app.kubernetes.io/name: "gpumon"
    gpumon.dev/component: "monitor"
    release: "kube-prometheus-stack"
  name: "gpumon-operator"
  namespace: "gpumon"
spec:
  namespaceSelector:
    matchNames:
    - "gpumon"
  selector:
    matchLabels:
      gpumon.dev/component: "operator"
  podMetricsEndpoints:
  - port: "metrics"
    honorLabels: true
---
apiVersion: "monitoring.coreos.com/v1"
kind: "PodMonitor"
metadata:
  labels:
    app.kubernetes.io/managed-by: "gpumon-operator"
    app.kubernetes.io/name: "gpumon"
    gpumon.dev/component: "monitor"
    release: "kube-prometheus-stack"
  name: "gpumon-dcgm-exporter"
  namespace: "gpumon"
spec:
  namespaceSelector:
    matchNames:
    - "gpu-operator"
  selector:
    matchLabels:
      app: "nvidia-dcgm-exporter"
  podMetricsEndpoints:
  - port: "metrics"
    honorLabels: false
---
apiVersion: "monitoring.coreos.com/v1"
kind: "PrometheusRule"
metadata:
  labels:
    app.kubernetes.io/managed-by: "gpumon-operator"
    app.kubernetes.io/name: "gpumon"
    gpumon.dev/component: "rules"
    release: "kube-prometheus-stack"
  name: "gpumon-rules"
  namespace: "gpumon"
spec:
  groups:
  ...
  - name: "gpumon.user"
    rules:
    - alert: "TooHot"
      expr: "max by(UUID,node,gpu)(gpumon_gpu_temperature_celsius) > 83 unless on(node)\
        \ max_over_time(gpumon_maintenance[10m]) > 0"
      for: "300s"
      labels:
        severity: "warning"
      annotations:
        summary: "GpuTemperature of GPU {{ $labels.gpu }} on {{ $labels.node }} is\
          \ {{ $value | printf \"%.4g\" }} (> 83)."
        description: "It is {{ $value | humanize }}.{{ range $name, $text := $labels\
          \ }} {{ $name }}={{ $text }}{{ end }}"
    - alert: "ResearchIsIdle"
      expr: "label_replace((avg by(node,pod_namespace,pod_name)(sum by(node,pod_namespace,pod_name,UUID)(max\
        \ by(node,pod_namespace,pod_name,container_name,UUID,GPU_I_ID)(gpumon_container_sm_utilization_ratio{node=\"\
        gpu-node-1\",pod_namespace=\"research\"}))) * 100 < 12.5) * on(pod_namespace)\
        \ group_left(team) group by(pod_namespace,team)(label_replace(topk by(pod_namespace)(1,max_over_time(timestamp(gpumon_namespace_team_info)[1h:1m])),\
        \ \"team\", \"$1\", \"billing_team\", \"(.+)\")) or ignoring(team) avg by(node,pod_namespace,pod_name)(sum\
        \ by(node,pod_namespace,pod_name,UUID)(max by(node,pod_namespace,pod_name,container_name,UUID,GPU_I_ID)(gpumon_container_sm_utilization_ratio{node=\"\
        gpu-node-1\",pod_namespace=\"research\"}))) * 100 < 12.5, \"namespace\", \"\
        $1\", \"pod_namespace\", \"(.+)\") unless on(node) max_over_time(gpumon_maintenance[10m])\
        \ > 0"
      for: "300s"
      labels:
        severity: "warning"
        team: "research"
      annotations:
        summary: "PodGpuUtilization of pod {{ $labels.pod_namespace }}/{{ $labels.pod_name\
          \ }} on {{ $labels.node }} is {{ $value | printf \"%.4g\" }} (< 12.5)."
        description: "It is {{ $value | humanize }}.{{ range $name, $text := $labels\
          \ }} {{ $name }}={{ $text }}{{ end }}"
