---
apiVersion: "apps/v1"
kind: "Deployment"
metadata:
  labels:
    app.kubernetes.io/managed-by: "gpumon-operator"
    app.kubernetes.io/name: "gpumon"
    gpumon.dev/component: "slurm"
  name: "gpumon-slurm"
  namespace: "gpumon"
spec:
  replicas: 1
  selector:
    matchLabels:
      gpumon.dev/component: "slurm"
  strategy:
    type: "Recreate"
  template:
    metadata:
      labels:
        app.kubernetes.io/managed-by: "gpumon-operator"
        app.kubernetes.io/name: "gpumon"
        gpumon.dev/component: "slurm"
    spec:
      automountServiceAccountToken: false
      containers:
      - args:
        - "slurm"
        - "--listen=:9404"
        - "--url=http://slurm-restapi.slurm:6820"
        - "--user=monitor"
        - "--interval=30s"
        - "--token-file=/secrets/token"
        - "--metrics-token-file=/metrics-token/token"
        env:
        - name: "JAVA_TOOL_OPTIONS"
          value: "-XX:+UseSerialGC -XX:TieredStopAtLevel=1 -Xms8m -XX:-UsePerfData\
            \ -XX:+ExitOnOutOfMemoryError -Xmx128m"
        image: "gpumon:test"
        livenessProbe:
          failureThreshold: 5
          httpGet:
            path: "/healthz"
            port: "metrics"
          periodSeconds: 30
          timeoutSeconds: 5
        name: "collector"
        ports:
        - containerPort: 9404
          name: "metrics"
          protocol: "TCP"
        readinessProbe:
          failureThreshold: 1
          httpGet:
            path: "/readyz"
            port: "metrics"
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          limits:
            memory: "256Mi"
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
        - mountPath: "/secrets"
          name: "secrets"
          readOnly: true
        - mountPath: "/metrics-token"
          name: "metrics-token"
          readOnly: true
      enableServiceLinks: false
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: "RuntimeDefault"
      volumes:
      - name: "secrets"
        projected:
          sources:
          - secret:
              items:
              - key: "token"
                path: "token"
              name: "slurm"
      - name: "metrics-token"
        secret:
          optional: true
          secretName: "gpumon-metrics-token"
---
apiVersion: "monitoring.coreos.com/v1"
kind: "PodMonitor"
metadata:
  labels:
    app.kubernetes.io/managed-by: "gpumon-operator"
    app.kubernetes.io/name: "gpumon"
    gpumon.dev/component: "monitor"
  name: "gpumon-slurm"
  namespace: "gpumon"
spec:
  namespaceSelector:
    matchNames:
    - "gpumon"
  selector:
    matchLabels:
      gpumon.dev/component: "slurm"
  podMetricsEndpoints:
  - port: "metrics"
    honorLabels: true
    authorization:
      credentials:
        name: "gpumon-metrics-token"
        key: "token"
