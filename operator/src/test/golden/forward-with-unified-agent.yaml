---
apiVersion: "v1"
kind: "ConfigMap"
metadata:
  labels:
    app.kubernetes.io/managed-by: "gpumon-operator"
    app.kubernetes.io/name: "gpumon"
    gpumon.dev/component: "forwarder"
  name: "gpumon-forwarder"
  namespace: "gpumon"
data:
  config.yaml: |
    ---
    status:
      host: ""
      port: 16241
    storages:
    - name: "buffer"
      plugin: "fs"
      config:
        directory: "/buffer/unified-agent"
        max_partition_size: "100mb"
        max_segment_size: "10mb"
    channels:
    - name: "cloud"
      channel:
        pipe:
        - filter:
            plugin: "transform_metric_labels"
            config:
              labels:
              - DCGM_FI_CUDA_DRIVER_VERSION: "-"
              - DCGM_FI_DEV_BRAND: "-"
              - DCGM_FI_DEV_COUNT: "-"
              - DCGM_FI_DEV_MINOR_NUMBER: "-"
              - DCGM_FI_DEV_NAME: "-"
              - DCGM_FI_DEV_SERIAL: "-"
              - DCGM_FI_DRIVER_VERSION: "-"
              - DCGM_FI_PROCESS_NAME: "-"
              - Hostname: "-"
              - container: "-"
              - device: "-"
              - gpu: "-"
              - hostname: "-"
              - modelName: "-"
              - namespace: "-"
              - pod: "-"
        - filter:
            plugin: "add_metric_labels"
            config:
              labels:
                k8s_cluster_id: "UID-of-kube-system"
        - storage_ref:
            name: "buffer"
        output:
          plugin: "yc_metrics"
          config:
            url: "https://monitoring.api.cloud.yandex.net/monitoring/v2/data/write"
            folder_id: "FOLDER"
            service: "compute"
            iam:
              cloud_meta: {}
    routes:
    - input:
        plugin: "metrics_pull"
        config:
          url: "http://127.0.0.1:9403/exporter"
          poll_period: "15s"
          format:
            prometheus: {}
      channel:
        channel_ref:
          name: "cloud"
    - input:
        plugin: "metrics_pull"
        config:
          url: "http://127.0.0.1:9403/agent"
          poll_period: "15s"
          format:
            prometheus: {}
      channel:
        channel_ref:
          name: "cloud"
---
apiVersion: "apps/v1"
kind: "DaemonSet"
metadata:
  labels:
    app.kubernetes.io/managed-by: "gpumon-operator"
    app.kubernetes.io/name: "gpumon"
    gpumon.dev/component: "forwarder"
  name: "gpumon-forwarder"
  namespace: "gpumon"
spec:
  selector:
    matchLabels:
      gpumon.dev/component: "forwarder"
  template:
    metadata:
      annotations:
        gpumon.dev/config-hash: "08f9b0dfff"
      labels:
        app.kubernetes.io/managed-by: "gpumon-operator"
        app.kubernetes.io/name: "gpumon"
        gpumon.dev/component: "forwarder"
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
            - matchExpressions:
              - key: "nvidia.com/gpu.present"
                operator: "Exists"
              - key: "nvidia.com/gpu.present"
                operator: "NotIn"
                values:
                - "false"
            - matchExpressions:
              - key: "nvidia.com/gpu.count"
                operator: "Exists"
              - key: "nvidia.com/gpu.count"
                operator: "NotIn"
                values:
                - "0"
            - matchExpressions:
              - key: "cloud.google.com/gke-accelerator"
                operator: "Exists"
              - key: "cloud.google.com/gke-accelerator"
                operator: "NotIn"
                values:
                - "none"
            - matchExpressions:
              - key: "feature.node.kubernetes.io/amd-gpu"
                operator: "Exists"
              - key: "feature.node.kubernetes.io/amd-gpu"
                operator: "NotIn"
                values:
                - "false"
            - matchExpressions:
              - key: "amd.com/gpu.device-id"
                operator: "Exists"
              - key: "amd.com/gpu.device-id"
                operator: "NotIn"
                values:
                - "none"
            - matchExpressions:
              - key: "karpenter.k8s.aws/instance-gpu-count"
                operator: "Exists"
              - key: "karpenter.k8s.aws/instance-gpu-count"
                operator: "NotIn"
                values:
                - "0"
            - matchExpressions:
              - key: "eks.amazonaws.com/instance-gpu-count"
                operator: "Exists"
              - key: "eks.amazonaws.com/instance-gpu-count"
                operator: "NotIn"
                values:
                - "0"
            - matchExpressions:
              - key: "karpenter.azure.com/sku-gpu-count"
                operator: "Exists"
              - key: "karpenter.azure.com/sku-gpu-count"
                operator: "NotIn"
                values:
                - "0"
            - matchExpressions:
              - key: "kubernetes.azure.com/accelerator"
                operator: "Exists"
              - key: "kubernetes.azure.com/accelerator"
                operator: "NotIn"
                values:
                - "none"
            - matchExpressions:
              - key: "feature.node.kubernetes.io/pci-10de.present"
                operator: "Exists"
              - key: "feature.node.kubernetes.io/pci-10de.present"
                operator: "NotIn"
                values:
                - "false"
            - matchExpressions:
              - key: "feature.node.kubernetes.io/pci-0302_10de.present"
                operator: "Exists"
              - key: "feature.node.kubernetes.io/pci-0302_10de.present"
                operator: "NotIn"
                values:
                - "false"
            - matchExpressions:
              - key: "feature.node.kubernetes.io/pci-0300_10de.present"
                operator: "Exists"
              - key: "feature.node.kubernetes.io/pci-0300_10de.present"
                operator: "NotIn"
                values:
                - "false"
      containers:
      - command:
        - "unified_agent"
        - "--config"
        - "/etc/forwarder/config.yaml"
        image: "cr.yandex/yc/unified-agent:25.03.80"
        name: "unified-agent"
        readinessProbe:
          tcpSocket:
            port: 16241
        resources:
          limits:
            memory: "500M"
          requests:
            cpu: "20m"
            memory: "128Mi"
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - "ALL"
          readOnlyRootFilesystem: true
        volumeMounts:
        - mountPath: "/etc/forwarder"
          name: "config"
          readOnly: true
        - mountPath: "/buffer"
          name: "buffer"
          subPath: "gpumon-buffer/data"
      - args:
        - "forwarder"
        - "--relay=127.0.0.1:9403"
        - "--namespace=gpumon"
        - "--most-labels=12"
        - "--exporter-namespace=gpu-operator"
        - "--dropped=DCGM_FI_CUDA_DRIVER_VERSION"
        - "--dropped=DCGM_FI_DEV_BRAND"
        - "--dropped=DCGM_FI_DEV_COUNT"
        - "--dropped=DCGM_FI_DEV_MINOR_NUMBER"
        - "--dropped=DCGM_FI_DEV_NAME"
        - "--dropped=DCGM_FI_DEV_SERIAL"
        - "--dropped=DCGM_FI_DRIVER_VERSION"
        - "--dropped=DCGM_FI_PROCESS_NAME"
        - "--dropped=Hostname"
        - "--dropped=container"
        - "--dropped=device"
        - "--dropped=gpu"
        - "--dropped=hostname"
        - "--dropped=modelName"
        - "--dropped=namespace"
        - "--dropped=pod"
        - "--metrics-token-file=/metrics-token/token"
        env:
        - name: "NODE_NAME"
          valueFrom:
            fieldRef:
              apiVersion: "v1"
              fieldPath: "spec.nodeName"
        - name: "JAVA_TOOL_OPTIONS"
          value: "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Xms8m -XX:-UsePerfData\
            \ -XX:+ExitOnOutOfMemoryError -Xmx48m"
        image: "gpumon:test"
        name: "relay"
        resources:
          limits:
            memory: "192Mi"
          requests:
            cpu: "20m"
            memory: "96Mi"
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - "ALL"
          readOnlyRootFilesystem: true
        volumeMounts:
        - mountPath: "/metrics-token"
          name: "metrics-token"
          readOnly: true
      enableServiceLinks: false
      initContainers:
      - args:
        - "forwarder"
        - "--make-buffer=/buffer"
        env:
        - name: "NODE_NAME"
          valueFrom:
            fieldRef:
              apiVersion: "v1"
              fieldPath: "spec.nodeName"
        - name: "JAVA_TOOL_OPTIONS"
          value: "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Xms8m -XX:-UsePerfData\
            \ -XX:+ExitOnOutOfMemoryError -Xmx48m"
        image: "gpumon:test"
        name: "make-buffer"
        resources:
          limits:
            memory: "192Mi"
          requests:
            cpu: "20m"
            memory: "96Mi"
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop:
            - "ALL"
          readOnlyRootFilesystem: true
          runAsNonRoot: false
          runAsUser: 0
        volumeMounts:
        - mountPath: "/buffer"
          name: "buffer"
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: "RuntimeDefault"
      serviceAccountName: "gpumon-forwarder"
      tolerations:
      - operator: "Exists"
      volumes:
      - configMap:
          name: "gpumon-forwarder"
        name: "config"
      - hostPath:
          path: "/var/lib/gpumon"
          type: "DirectoryOrCreate"
        name: "buffer"
      - name: "metrics-token"
        secret:
          optional: true
          secretName: "gpumon-metrics-token"
  updateStrategy:
    rollingUpdate:
      maxUnavailable: "10%"
    type: "RollingUpdate"
