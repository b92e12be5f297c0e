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
    global:
      external_labels:
        cluster: "training"
        k8s_cluster_id: "UID-of-kube-system"
      scrape_interval: "15000ms"
    scrape_configs:
    - job_name: "dcgm-exporter"
      honor_labels: true
      kubernetes_sd_configs:
      - role: "pod"
        namespaces:
          names:
          - "gpu-operator"
        selectors:
        - role: "pod"
          label: "app=nvidia-dcgm-exporter"
          field: "spec.nodeName=%{NODE_NAME}"
      relabel_configs:
      - action: "keep"
        regex: "metrics"
        source_labels:
        - "__meta_kubernetes_pod_container_port_name"
      - target_label: "instance"
        replacement: "%{NODE_NAME}"
      metric_relabel_configs:
      - action: "labeldrop"
        regex: "modelName"
    - job_name: "gpumon-agent"
      honor_labels: true
      kubernetes_sd_configs:
      - role: "pod"
        namespaces:
          names:
          - "gpumon"
        selectors:
        - role: "pod"
          label: "gpumon.dev/component=agent"
          field: "spec.nodeName=%{NODE_NAME}"
      relabel_configs:
      - action: "keep"
        regex: "metrics"
        source_labels:
        - "__meta_kubernetes_pod_container_port_name"
      - target_label: "instance"
        replacement: "%{NODE_NAME}"
      metric_relabel_configs:
      - action: "labeldrop"
        regex: "modelName"
      authorization:
        credentials_file: "/metrics-token/token"
    - job_name: "gpumon-forwarder"
      basic_auth:
        username: "gpumon"
        password_file: "/metrics-token/token"
      static_configs:
      - targets:
        - "127.0.0.1:8429"
      relabel_configs:
      - target_label: "instance"
        replacement: "%{NODE_NAME}"
      metric_relabel_configs:
      - action: "keep"
        regex: "vmagent_remotewrite_(pending_data_bytes|packets_dropped_total|requests_total)"
        source_labels:
        - "__name__"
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
        gpumon.dev/config-hash: "c590d2d3f9"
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
      - args:
        - "-remoteWrite.url=https://prometheus.example.com/api/v1/write"
        - "-remoteWrite.tmpDataPath=/buffer/vmagent"
        - "-remoteWrite.maxDiskUsagePerURL=2000MB"
        - "-remoteWrite.relabelConfig=/node/relabel.json"
        - "-remoteWrite.queues=1"
        - "-promscrape.noStaleMarkers"
        - "-promscrape.config=/etc/forwarder/config.yaml"
        - "-promscrape.kubernetesSDCheckInterval=5s"
        - "-httpListenAddr=:8429"
        - "-enableTCP6"
        - "-loggerLevel=WARN"
        - "-envflag.enable"
        - "-httpAuth.username=gpumon"
        - "-remoteWrite.basicAuth.passwordFile=/secrets/basicAuth.passwordFile"
        - "-remoteWrite.tlsCAFile=/secrets/tlsCAFile"
        env:
        - name: "NODE_NAME"
          valueFrom:
            fieldRef:
              apiVersion: "v1"
              fieldPath: "spec.nodeName"
        - name: "secret_flags"
          value: "remoteWrite.headers"
        - name: "remoteWrite_forcePromProto"
          value: "true"
        - name: "httpAuth_password"
          valueFrom:
            secretKeyRef:
              key: "token"
              name: "gpumon-metrics-token"
        - name: "remoteWrite_basicAuth_username"
          value: "gpumon"
        - name: "HEADER_0"
          valueFrom:
            secretKeyRef:
              key: "tenant"
              name: "push"
        - name: "remoteWrite_headers"
          value: "X-Scope-OrgID:$(HEADER_0)"
        image: "victoriametrics/vmagent:v1.144.0"
        name: "vmagent"
        ports:
        - containerPort: 8429
          name: "metrics"
          protocol: "TCP"
        readinessProbe:
          failureThreshold: 3
          httpGet:
            path: "/health"
            port: "metrics"
          periodSeconds: 2
          timeoutSeconds: 5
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
        - mountPath: "/node"
          name: "node"
          readOnly: true
        - mountPath: "/buffer"
          name: "buffer"
          subPath: "gpumon-buffer/data"
        - mountPath: "/metrics-token"
          name: "metrics-token"
          readOnly: true
        - mountPath: "/secrets"
          name: "secrets"
          readOnly: true
      enableServiceLinks: false
      initContainers:
      - args:
        - "forwarder"
        - "--write-relabeling=/node/relabel.json"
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
        name: "node-labels"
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
        - mountPath: "/node"
          name: "node"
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
      - emptyDir: {}
        name: "node"
      - name: "secrets"
        projected:
          sources:
          - secret:
              items:
              - key: "password"
                path: "basicAuth.passwordFile"
              name: "push"
          - secret:
              items:
              - key: "ca.crt"
                path: "tlsCAFile"
              name: "push"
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
---
apiVersion: "monitoring.coreos.com/v1"
kind: "PodMonitor"
metadata:
  labels:
    app.kubernetes.io/managed-by: "gpumon-operator"
    app.kubernetes.io/name: "gpumon"
    gpumon.dev/component: "monitor"
  name: "gpumon-forwarder"
  namespace: "gpumon"
spec:
  namespaceSelector:
    matchNames:
    - "gpumon"
  selector:
    matchLabels:
      gpumon.dev/component: "forwarder"
  podMetricsEndpoints:
  - port: "metrics"
    honorLabels: true
    basicAuth:
      username:
        name: "gpumon-metrics-token"
        key: "username"
      password:
        name: "gpumon-metrics-token"
        key: "token"
